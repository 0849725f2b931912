"""Sums with deltas in them: an index is substituted, or the terms are scattered to their places."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, Mul, S, fraction, together

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.positions import affine, family, is_inside
from derive.codegen.selecting import comparison
from derive.codegen.terms import Term
from derive.codegen.value import Value
from derive.core.nodes import (
    Delta,
    Entry,
    Index,
    Label,
    Total,
    first_of,
    free_indices,
    fresh,
    in_order,
    rename,
    without,
)
from derive.core.ranges import ends, is_whole, step_of

SumIndices = Sequence[Index]
Sum = tuple[Expr, SumIndices]  # its body and its indices


def all_but(over: SumIndices, *indices: Index) -> list[Index]:
    return [index for index in over if index not in indices]


def solutions(factor: Expr) -> list[tuple[Index, Expr]]:
    """The indices that a delta fixes, each with its value."""
    left, right, relation = comparison(factor) or (S.Zero, S.Zero, "")
    if relation != "=" or not is_whole(gap := left - right):
        return []
    steps = {index: step_of(gap, index) for index in in_order(free_indices(gap))}
    return [(index, (index - gap * step).expand()) for index, step in steps.items() if step in (1, -1)]


def on_axis(context: LoweringContext, position: Expr, size: Expr, body: Expr) -> Expr:
    """The guards that keep a position on an axis, unless the body is 0 beyond it anyway."""
    entries = [factor for factor in Mul.make_args(body) if isinstance(factor, Entry)]
    if len(entries) == len(Mul.make_args(body.as_coeff_Mul()[1])) and any(
        (position, size) in zip(entry.indices, context.axes(entry.name), strict=True)
        and entry.name not in context.formula.recurrence_of
        for entry in entries
    ):
        return S.One
    return S.One if is_inside(position, size) else Mul(*ends(position, size))


def substituted(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    """Σ_t δ(t, p) f_t = f_p, unless p would run over a longer axis than t does and mostly miss it."""
    choices = []
    for factor in Mul.make_args(body):
        fixed = dict(solutions(factor))
        for index in (index for index in reversed(over) if index in fixed):
            free, inside = free_indices(fixed[index]).difference(over), is_inside(fixed[index], index.size)
            is_alike = [family(other.size) for other in free] == [family(index.size)]
            if inside or set(fixed) <= set(over) or (is_alike and not fixed[index].has(Label)):
                choices.append((inside, factor, index, fixed[index]))
    if not choices:
        return None
    _, factor, index, position = max(choices, key=lambda choice: choice[0])
    rest = rename(without(body, [factor]), {index: position})
    return rest * on_axis(context, position, index.size, rest), all_but(over, index)


def by_the_short_axis(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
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
                return without(body, [factor]) * entry * Delta(below * own, above), [own, *over]
    return None


def scattered(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    """Σ_n δ(c, y_n) f_n adds each f_n at its place."""
    targets: dict[Index, Expr] = {}
    for factor in Mul.make_args(body):
        for index, position in solutions(factor):
            taken = {*over, *targets}.union(*map(free_indices, targets.values()))
            inner = free_indices(position)
            if index not in taken and not inner.isdisjoint(over) and inner.isdisjoint(targets):
                targets[index], body = position, without(body, [factor])
                break
    if not targets:
        return None
    sources = in_order(frozenset().union(*map(free_indices, targets.values())))
    outside = Mul(*(factor for factor in Mul.make_args(body) if free_indices(factor).isdisjoint(over)))
    inside = rename(without(body, Mul.make_args(outside)), targets)
    amounts = context.value(Total.over(inside, *all_but(over, *sources)))
    targets |= {index: index for index in sources if index not in over}
    return outside * context.hold(_scatter(context, amounts, sources, targets)), []


def _scatter(
    context: LoweringContext, amounts: Value, sources: list[Index], targets: dict[Index, Expr]
) -> Value:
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
