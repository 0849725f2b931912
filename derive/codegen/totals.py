"""Sums over indices. Deltas and guards are resolved first, so that the work is no larger than the job."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, Mul, S, fraction, together

from derive.codegen import operations as ops
from derive.codegen import running
from derive.codegen.context import Context
from derive.codegen.positions import Clock, affine, family, is_inside, new_axis
from derive.codegen.selecting import comparison
from derive.codegen.terms import Term, axes_of
from derive.codegen.value import Value
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Index,
    Label,
    Total,
    complement,
    first_of,
    free_indices,
    fresh,
    in_order,
    rename,
)
from derive.core.ranges import ends, gap_of, is_whole, step_of

_Indices = Sequence[Index]


def total(context: Context, body: Expr, over: _Indices) -> Value:
    """Nested sums are taken together, so that the contraction can choose their order."""
    while isinstance(body, Total):
        index, body = body.open()
        over = [*over, index]
    return _total(context, *_by_offsets(context, body, over))


def _total(context: Context, body: Expr, over: _Indices) -> Value:
    if not over or body == 0:
        return context.value(body)
    for step in _STEPS:
        if found := step(context, body, over):
            return _total(context, *found)
    whole, factors = context.arithmetic.total(context.powers(body), over), Mul.make_args(body)
    for factor in factors:
        if factor.is_Add and not whole.best.growth and _spreads(factor, factors, over):
            spread = context.arithmetic.sum(
                [total(context, body / factor * term, over) for term in factor.args]
            )
            costly = whole.best if whole.best.exponent else None
            return replace(Value.of(spread.plain, spread.singular), costly=costly)
    return whole


def _spreads(bracket: Add, factors: Sequence[Expr], over: _Indices) -> bool:
    """Whether the bracket would be the one array with all its axes: then it pays to multiply it out."""
    if comparison(bracket):
        return False
    axes = free_indices(bracket)
    arrays = [part for term in bracket.args for part in Mul.make_args(term) if not isinstance(part, Delta)]
    arrays += [factor for factor in factors if factor != bracket]
    return not axes.isdisjoint(over) and not any(axes <= free_indices(array) for array in arrays)


# Each step gives a simpler sum: its body and its indices.
_Sum = tuple[Expr, _Indices] | None


def _without(over: _Indices, *indices: Index) -> list[Index]:
    return [index for index in over if index not in indices]


def _solutions(factor: Expr) -> list[tuple[Index, Expr]]:
    """The indices that a delta fixes, each with its value."""
    left, right, relation = comparison(factor) or (S.Zero, S.Zero, "")
    if relation != "=" or not is_whole(gap := left - right):
        return []
    steps = {index: step_of(gap, index) for index in in_order(free_indices(gap))}
    return [(index, (index - gap * step).expand()) for index, step in steps.items() if step in (1, -1)]


def _on_axis(context: Context, position: Expr, size: Expr, body: Expr) -> Expr:
    """The guards that keep a position on an axis, unless the body is 0 beyond it anyway."""
    entries = [factor for factor in Mul.make_args(body) if isinstance(factor, Entry)]
    if len(entries) == len(Mul.make_args(body.as_coeff_Mul()[1])) and any(
        (position, size) in zip(entry.indices, context.axes(entry.name), strict=True)
        and entry.name not in context.formula.recurrence_of
        for entry in entries
    ):
        return S.One
    return S.One if is_inside(position, size) else Mul(*ends(position, size))


def _cases_of_nothing(context: Context, body: Expr, over: _Indices) -> _Sum:
    for factor in Mul.make_args(body):
        if isinstance(factor, Cases) and S.Zero in factor.args[1:]:
            condition, then, otherwise = factor.args
            return body / factor * (condition * then + complement(condition) * otherwise), over
    return None


def _substituted(context: Context, body: Expr, over: _Indices) -> _Sum:
    """Σ_t δ(t, p) f_t = f_p, unless p would run over a longer axis than t does and mostly miss it."""
    for factor in Mul.make_args(body):
        solutions = _solutions(factor)
        for index, position in sorted(
            (s for s in solutions if s[0] in over), key=lambda s: -over.index(s[0])
        ):
            free = free_indices(position).difference(over)
            is_alike = all(family(other.size) == family(index.size) for other in free)
            can_scatter = any(other not in over for other, _ in solutions)
            if (
                is_inside(position, index.size)
                or not can_scatter
                or (is_alike and not position.has(Label) and len(free) == 1)
            ):
                rest = rename(body / factor, {index: position})
                return rest * _on_axis(context, position, index.size, rest), _without(over, index)
    return None


def _by_the_short_axis(context: Context, body: Expr, over: _Indices) -> _Sum:
    """Σ_t g_t w_{j − 2t} = Σ_t Σ_k δ(j, 2t + k) g_t w_k, and the same for g_{(j − k)/2}."""
    for factor in Mul.make_args(body):
        for axis, position in enumerate(factor.indices if isinstance(factor, Entry) else ()):
            size, indices = context.axes(factor.name)[axis], free_indices(position)
            free = indices.difference(over)
            if len(indices) != 2 or len(free) != 1 or not affine(position) or is_inside(position, size):
                continue
            above, below = fraction(together(position))
            families = {family(index.size) for index in indices}
            is_short = len(families) == 1 and family(size) not in families
            is_solvable = (
                step_of(above, *free) in (1, -1) and factor.name not in context.formula.recurrence_of
            )
            if (is_short or below != 1) and is_solvable:
                own = fresh(size)
                entry = factor.at(*factor.indices[:axis], own, *factor.indices[axis + 1 :])
                return body / factor * entry * Delta(below * own, above), [own, *over]
    return None


def _scattered(context: Context, body: Expr, over: _Indices) -> _Sum:
    """Σ_n δ(c, y_n) f_n adds each f_n at its place."""
    targets: dict[Index, Expr] = {}
    for factor in Mul.make_args(body):
        for index, position in _solutions(factor):
            taken = {*over, *targets}.union(*map(free_indices, targets.values()))
            inner = free_indices(position)
            if index not in taken and not inner.isdisjoint(over) and inner.isdisjoint(targets):
                targets[index], body = position, body / factor
                break
    if not targets:
        return None
    sources = in_order(frozenset().union(*map(free_indices, targets.values())))
    outside = Mul(*(factor for factor in Mul.make_args(body) if free_indices(factor).isdisjoint(over)))
    amounts = total(context, rename(body / outside, targets), _without(over, *sources))
    targets |= {index: index for index in sources if index not in over}
    return outside * context.hold(_scatter(context, amounts, sources, targets)), []


def _scatter(context: Context, amounts: Value, sources: list[Index], targets: dict[Index, Expr]) -> Value:
    graph, arithmetic = context.graph, context.arithmetic
    places = [graph.arranged(graph.whole(at - first_of(i.size)), sources) for i, at in targets.items()]

    def scatter(op: ops.Operation, term: Term) -> Term:
        others = [index for index in graph.viewed(term).indices if index not in sources]
        arrays = [graph.arranged(term, sources + others), *places]
        return graph.call(op, arrays, [*targets, *others], shape=tuple(index.size for index in targets))

    result = Value.of(scatter(ops.SCATTER, amounts.plain), amounts.singular)
    if not (scaled := amounts.best).exponent:
        return result
    logits = arithmetic.masked_exponent(scaled)
    peak = scatter(ops.SCATTER_PEAK, logits)
    gap = graph.apply(ops.SUBTRACT, logits, peak.renamed(targets))
    shares = arithmetic.times(arithmetic.mantissa(scaled), Value.of(graph.apply(ops.EXP, gap)))
    factors, exponent = {scatter(ops.SCATTER, shares.plain): S.One}, {peak: S.One}
    return replace(result, costly=replace(result, factors=factors, exponent=exponent, growth=scaled.growth))


def _by_offsets(context: Context, body: Expr, over: _Indices) -> tuple[Expr, _Indices]:
    """A sum between two bounds that move together runs over the offset from the lower one."""
    gaps = {factor: gap for factor in Mul.make_args(body) if (gap := gap_of(factor)) is not None}
    axes = [size for entry in context.formula.entries.values() for size in entry.shape if not size.is_Integer]
    for index in list(over) if len(gaps) > 1 else ():
        lows, highs = ([f for f, gap in gaps.items() if step_of(gap, index) == step] for step in (1, -1))
        if len(lows) != 1 or len(highs) != 1 or not {*lows, *highs} <= {*Mul.make_args(body)}:
            continue
        width, start = (gaps[lows[0]] + gaps[highs[0]] + 1).expand(), (index - gaps[lows[0]]).expand()
        is_narrow = not free_indices(width) and not width.has(Label, Clock, *map(family, axes), *axes)
        if free_indices(start) and is_narrow and width.is_positive:
            offset = fresh(new_axis(width, S.Zero))
            body = rename(body / lows[0] / highs[0], {index: start + offset})
            body *= _on_axis(context, start + offset, index.size, body)
            over = [*_without(over, index), offset]
    return body, over


def _all_but_one(context: Context, body: Expr, over: _Indices) -> _Sum:
    """Σ_{k≠i} f_k, without an array over both k and i, and without taking f_i from a total."""
    for factor in Mul.make_args(body):
        left, right, relation = comparison(factor) or (S.Zero, S.Zero, "")
        for index, other in ((left, right), (right, left)) if relation == "neq" else ():
            if index not in over or not is_whole(other) or not is_inside(other, index.size):
                continue
            inner, outer = running.dependent(body / factor, index)
            if index in free_indices(other) or free_indices(other) <= free_indices(inner):
                continue
            value = context.value(inner)
            if index in axes_of(value.exponent):
                others = context.arithmetic.total_without(value, index, other)
            else:
                before, after = (
                    running.sum_up_to(context, value, index, other - step, step) for step in (1, -1)
                )
                others = context.arithmetic.sum([before, after])
            return outer * context.hold(others), _without(over, index)
    return None


def _running(context: Context, body: Expr, over: _Indices) -> _Sum:
    for index in reversed(over):
        inner, outer = running.dependent(body, index)
        if found := running.over_a_part(context, Total, inner, index):
            return outer * context.hold(found), _without(over, index)
    return None


_STEPS = _cases_of_nothing, _substituted, _by_the_short_axis, _scattered, _all_but_one, _running
