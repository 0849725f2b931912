"""Sums over indices. Deltas and guards are resolved first, so that the work is no larger than the job."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, Mul, S

from derive.codegen import fractions, running
from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.positions import Clock, family, is_inside, new_axis
from derive.codegen.records import over_records
from derive.codegen.scattering import (
    Sum,
    SumIndices,
    all_but,
    by_the_short_axis,
    on_axis,
    scattered,
    solutions,
    substituted,
)
from derive.codegen.selecting import comparison, conditions_and_rest
from derive.codegen.terms import axes_of
from derive.codegen.value import Growth, Value
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Guard,
    Inverse,
    Label,
    Product,
    Total,
    complement,
    free_indices,
    fresh,
    names,
    rename,
    walk,
    without,
)
from derive.core.ranges import gap_of, is_never_negative, is_whole, step_of


def total(context: LoweringContext, body: Expr, over: SumIndices) -> Value:
    """Nested sums are taken together, so that the contraction can choose their order."""
    while isinstance(body, Total):
        index, body = body.open()
        over = [*over, index]
    return _total(context, *_by_offsets(context, body, over))


def _total(context: LoweringContext, body: Expr, over: SumIndices) -> Value:
    if not over or body == 0:
        return context.value(body)
    for step in _STEPS:
        if simpler := step(context, body, over):
            return _total(context, *simpler)
    whole, factors = context.arithmetic.total(context.powers(body), over), Mul.make_args(body)
    held = _beside_a_scan(context, factors, over)
    for bracket in (factor for factor in factors if factor.is_Add and _spreads(factor, held, over)):
        # A factor that may be huge must meet the bracket whole, which may be tiny or 0 there.
        rest = without(body, [bracket])
        huge = [f for f in Mul.make_args(rest) if context.value(f).singular or context.value(f).best.growth]
        is_scan = any(gap_of(factor) is not None for factor in factors)  # whose sums are in float64
        may_meet = any(_may_meet(context, factor, bracket, over) for factor in huge if factor in held)
        grows = any(context.value(f).best.growth == Growth.EXPONENTIAL for f in huge if f in held)
        if is_scan and not may_meet and whole.best.growth and not grows:
            # One over a running total of exponentials: each scan keeps its exponent, for a factor outside.
            # It must be the same in all, or its rounding would show where they cancel.
            entries = {entry: context.hold(context.plain(entry)) for entry in _scaled_names(context, bracket)}
            parts = [total(context, rest * term.xreplace(entries), over) for term in bracket.args]
            return context.arithmetic.sum(parts)
        if not whole.best.growth and not may_meet:
            terms = bracket.args if is_scan else _centred(context, bracket, over)
            parts = [total(context, rest * term, over) for term in terms]
            spread, costly = context.arithmetic.sum(parts), whole.best if whole.best.exponent else None
            return replace(Value.of(spread.plain, spread.singular), costly=costly)
        for index in free_indices(bracket).intersection(over).difference(*map(free_indices, huge)):
            inner, outer = running.dependent(body, index)
            if inner != body:
                return _total(
                    context, outer * context.hold(total(context, inner, [index])), all_but(over, index)
                )
    return whole


def _scaled_names(context: LoweringContext, bracket: Add) -> list[Entry]:
    factors = (factor for term in bracket.args for factor in Mul.make_args(term))
    return [factor for factor in factors if isinstance(factor, Entry) and context.value(factor).best.exponent]


def _beside_a_scan(context: LoweringContext, factors: Sequence[Expr], over: SumIndices) -> Sequence[Expr]:
    """The factors, less those that a scan never holds as arrays: its one bound, a discount, and exponentials
    that fall apart into a part for each end."""
    bounds = [factor for factor in factors if gap_of(factor) is not None]
    if len(bounds) != 1 or len(pair := free_indices(bounds[0])) != 2 or len(pair.intersection(over)) != 1:
        return factors

    def is_absorbed(factor: Expr) -> bool:
        if factor.is_Add or not pair <= free_indices(factor):
            return False
        if not any(map(free_indices, factor.atoms(Entry))):
            return factor in bounds or pair <= free_indices(factor.as_base_exp()[1])
        value = context.value(factor)
        return bool(value.exponent) and not any(pair <= t.axes for t in (*value.factors, *value.exponent))

    return [factor for factor in factors if not is_absorbed(factor)]


def _spreads(bracket: Add, factors: Sequence[Expr], over: SumIndices) -> bool:
    """Whether the bracket would be the one array with all its axes: then it pays to multiply it out."""
    if comparison(bracket):
        return False
    axes = free_indices(bracket)
    others = frozenset().union(*(free_indices(factor) for factor in factors if factor != bracket))
    if any(isinstance(term.as_coeff_Mul()[1], Inverse) for term in bracket.args):  # so that each is a solve
        return not axes.isdisjoint(over) and not axes <= others
    arrays = [part for term in bracket.args for part in Mul.make_args(term) if not isinstance(part, Delta)]
    arrays += [factor for factor in factors if factor != bracket]
    return not axes.isdisjoint(over) and not any(axes <= free_indices(array) for array in arrays)


def _may_meet(context: LoweringContext, pole: Expr, bracket: Add, over: SumIndices) -> bool:
    """Whether the factor may be infinite just where the bracket is 0, as one over a distance is."""
    shared = free_indices(pole) & free_indices(bracket)
    batch = frozenset.intersection(*map(free_indices, bracket.args)).difference(over)
    bodies = [pole, *(definition.body for definition in context.formula.needed(names(pole)))]
    powers = (part for body in bodies for part in walk(body) if part.is_Pow)
    is_root = any(
        not part.exp.is_Integer and any(inner.is_Add for inner in walk(part.base)) for part in powers
    )
    return not shared.isdisjoint(over) and (len(shared - batch) > 1 or is_root)


def _split_fraction(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    factors = Mul.make_args(body)
    for axes in dict.fromkeys(map(free_indices, factors)):
        part = Mul(*(factor for factor in factors if free_indices(factor) <= axes))
        if part.is_Mul and fractions.apart(context, part) is not None:
            return without(body, [f for f in factors if free_indices(f) <= axes]) * context.hold(
                context.value(part)
            ), over
    return None


def _centred(context: LoweringContext, bracket: Add, over: SumIndices) -> Sequence[Expr]:
    """The terms of a bracket. Those of x_n − c_k are moved towards 0 together, or their sums would cancel."""
    terms = sorted(bracket.args, key=lambda term: len(free_indices(term).intersection(over)))
    (first, point), (second, other) = (term.as_coeff_Mul() for term in (terms[0], terms[-1]))
    if len(terms) != 2 or first != -second or not (isinstance(point, Entry) and isinstance(other, Entry)):
        return terms
    graph, sides = context.graph, [context.graph.viewed(context.plain(entry)) for entry in (point, other)]
    shared = [index for index in sides[1].indices if index in sides[0].axes]
    orders = [[*(index for index in side.indices if index not in shared), *shared] for side in sides]
    arrays = list(map(graph.arranged, sides, orders))
    centre = graph.call(ops.CENTRE, arrays[:1], shared, kept=len(shared)).node
    moved = (
        graph.call(ops.MOVED, [array, centre], order) for array, order in zip(arrays, orders, strict=True)
    )
    return [number * context.hold(term) for number, term in zip((first, second), moved, strict=True)]


def _cases_of_nothing(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    for factor in Mul.make_args(body):
        if isinstance(factor, Cases) and S.Zero in factor.args[1:]:
            condition, then, otherwise = factor.args
            return without(body, [factor]) * (condition * then + complement(condition) * otherwise), over
    return None


def _merged(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    """An inner sum joins the outer one if its deltas, or the product that it holds, need to see both."""
    for factor in Mul.make_args(body):
        inner, indices = factor, []
        while isinstance(inner, Total):
            index, inner = inner.open()
            indices.append(index)
        parts = Mul.make_args(inner) if indices else ()
        is_fixed = any(index in over for part in parts for index, _ in solutions(part))
        if (
            is_fixed
            or any(map(running.has_a_gap, parts))
            or _hides_a_scan(without(body, [factor]), parts, over)
        ):
            return without(body, [factor]) * inner, [*over, *indices]
    return None


def _hides_a_scan(rest: Expr, parts: Sequence[Expr], over: SumIndices) -> bool:
    """Whether it is Σ_{s≥t} γ^(s−t) Σ_n a_nt b_ns or its like, which is a scan for each n."""
    arrays = [free_indices(entry) for entry in rest.atoms(Entry)]
    pairs = (free_indices(factor) for factor in Mul.make_args(rest) if parts and gap_of(factor) is not None)
    return any(
        len(pair) == 2
        and pair <= {*over} & free_indices(Mul(*parts))
        and all(map(pair.isdisjoint, arrays))
        and not any(pair <= free_indices(part) for part in parts)
        for pair in pairs
    )


def _around_the_gap(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    """Where guards put j between s and t, the product from s to t without j is one before j and one after."""
    gaps = {factor: gap for factor in Mul.make_args(body) if (gap := gap_of(factor)) is not None}
    for factor in filter(running.has_a_gap, Mul.make_args(body)):
        index, inner = factor.open()
        conditions, rest = conditions_and_rest(inner, S.One)
        (skip,) = (condition for condition in conditions if gap_of(condition) is None)
        (place,) = set((comparison(skip) or ())[:2]) - {index}
        bounds = {step_of(gap_of(bound), index): bound for bound in conditions if bound != skip}
        needs = [rename(gap_of(bound), {index: place}) for bound in bounds.values()]
        if (
            len(conditions) == 3
            and set(bounds) == {1, -1}
            and all(any(is_never_negative(need - gap) for gap in gaps.values()) for need in needs)
        ):
            sides = Guard(index, place, "<") * bounds[1], Guard(place, index, "<") * bounds[-1]
            implied = [guard for guard, gap in gaps.items() if is_never_negative(gap - sum(needs))]
            return without(body, [factor, *implied]) * Mul(
                *(Product.over(Cases(side, rest, S.One), index) for side in sides)
            ), over
    return None


def _by_offsets(context: LoweringContext, body: Expr, over: SumIndices) -> tuple[Expr, SumIndices]:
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
            body = rename(without(body, [*lows, *highs]), {index: start + offset})
            body *= on_axis(context, start + offset, index.size, body)
            over = [*all_but(over, index), offset]
    return body, over


def _all_but_one(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    """Σ_{k≠i} f_k, without an array over both k and i, and without taking f_i from a total."""
    for factor in Mul.make_args(body):
        left, right, relation = comparison(factor) or (S.Zero, S.Zero, "")
        for index, other in ((left, right), (right, left)) if relation == "neq" else ():
            if index not in over or not is_whole(other) or not is_inside(other, index.size):
                continue
            inner, outer = running.dependent(without(body, [factor]), index)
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
            return outer * context.hold(others), all_but(over, index)
    return None


def _running(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    for index in reversed(over):
        inner, outer = running.dependent(body, index)
        if found := running.over_a_part(context, Total, inner, index):
            return outer * context.hold(found), all_but(over, index)
    return None


# Each gives a simpler sum, or nothing.
_STEPS = (
    _cases_of_nothing,
    _merged,
    _around_the_gap,
    substituted,
    by_the_short_axis,
    scattered,
    _all_but_one,
    over_records,
    _running,
    _split_fraction,
)
