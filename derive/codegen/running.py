"""Sums, products and maxima over a part of an axis that moves with another index, in linear time."""

from collections.abc import Callable
from dataclasses import replace
from math import comb
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Mul, S, exp

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.positions import is_inside, new_axis
from derive.codegen.selecting import comparison, conditions_and_rest
from derive.codegen.terms import Term, axes_of, named
from derive.codegen.value import Value
from derive.core.nodes import (
    Cases,
    Guard,
    Index,
    Largest,
    Product,
    Reduction,
    Total,
    first_of,
    free_indices,
    fresh,
    in_order,
    rename,
    without,
)
from derive.core.ranges import ends, gap_of, is_never_negative, is_whole, step_of

_NEUTRAL = {Total: S.Zero, Product: S.One, Largest: S.NegativeInfinity}


class _Part(NamedTuple):
    """The first so many entries along an index, in some order."""

    index: Index
    sorted: Callable[[Term], Term]  # brings an array into that order
    count: Index  # runs from 0 to the length of the axis
    at_count: Callable[[Term], Term]  # reads an array over `count` where each part ends


def dependent(product: Expr, index: Index) -> tuple[Expr, Expr]:
    """The factors that have the index, and the others."""
    factors = Mul.make_args(product)
    inner = [factor for factor in factors if index in free_indices(factor)]
    return Mul(*inner), Mul(*(factor for factor in factors if factor not in inner))


def has_a_gap(expr: Expr) -> bool:
    """Whether it is a product between bounds that skips one factor, as the derivative of one does."""
    if not isinstance(expr, Product):
        return False
    conditions = conditions_and_rest(expr.body, S.One)[0]
    others = [comparison(condition) for condition in conditions if gap_of(condition) is None]
    skips = [found for found in others if found and found[2] == "neq" and expr.index in found[:2]]
    return len(others) == len(skips) == 1 < len(conditions)


def over_a_part(context: LoweringContext, kind: type[Reduction], body: Expr, index: Index) -> Value | None:
    """The reduction, if a guard moves with an index that the rest of the body can be freed of."""
    conditions, rest = conditions_and_rest(body, _NEUTRAL[kind])
    for condition in conditions:
        if not (found := comparison(condition)) or index not in free_indices(condition):
            continue
        others = Mul(*(other for other in conditions if other != condition))
        inner = others * rest if kind is Total else Cases(others, rest, _NEUTRAL[kind])
        moving = free_indices(condition) - {index}
        if found[2] == "neq" and kind is Product and index in found[:2] and not moving <= free_indices(inner):
            sides = [Product.over(Cases(Guard(*found[:2], r), inner, S.One), index) for r in "<>"]
            return _with_its_log(context, context.value(Mul(*sides)), inner, index, *({*found[:2]} - {index}))
        if not moving or found[2] not in ("<", "leq"):
            continue
        bound = _bound(condition, index)
        if kind is Total and bound and (discounted := _discounted(context, inner, index, *bound)):
            return discounted
        part = _up_to(context, index, *bound) if bound else _by_keys(context, index, *found)
        if not part:
            continue
        value, outside = context.value(inner), None
        if kind is Total and moving <= value.axes:
            value, outside = context.arithmetic.separated(value, index)
        if not moving <= value.axes:
            result = _REDUCE[kind](context, value, part)
            return context.arithmetic.times(result, outside) if outside else result
    return None


def _with_its_log(
    context: LoweringContext, others: Value, factor: Expr, index: Index, skipped: Expr
) -> Value:
    """A product of all but one positive factor is also the whole over that one, whose exponents cancel."""
    arithmetic, own = context.arithmetic, context.value(factor).best
    if not arithmetic.is_positive(own) or not is_inside(skipped, index.size):
        return others
    whole = context.value(Product.over(factor, index)).best
    quotient = arithmetic.product([(whole, S.One), (own.renamed({index: skipped}), S.NegativeOne)])
    return replace(
        others, costly=replace(quotient.with_plain(others.plain), growth=whole.growth, singular=False)
    )


def _bound(condition: Expr, index: Index) -> tuple[Expr, int] | None:
    """For a guard on whole numbers: the last value of the index, and 1, or its first, and −1."""
    small, big, relation = comparison(condition) or (S.Zero, S.Zero, "")
    gap = big - small - int(relation == "<")
    if relation not in ("<", "leq") or not is_whole(gap) or (step := step_of(gap, index)) not in (1, -1):
        return None
    return (index - step * gap).expand(), -int(step)


def _counter(index: Index) -> Index:
    return fresh(new_axis(index.size + 1, S.Zero))


def _up_to(context: LoweringContext, index: Index, bound: Expr, direction: int) -> _Part:
    graph, count, first = context.graph, _counter(index), first_of(index.size)
    mirrored = index if direction > 0 else 2 * first + index.size - 1 - index
    number = (bound - first + 1 if direction > 0 else first + index.size - bound).expand()

    def at_count(term: Term) -> Term:
        if is_inside(number, count.size):
            return term.renamed({count: number})
        clipped = graph.apply(ops.CLIP, *map(graph.whole, (number, 0, index.size)))
        return graph.take(term, {count: clipped})

    return _Part(index, lambda term: term.renamed({index: mirrored}), count, at_count)


def _by_keys(context: LoweringContext, index: Index, small: Expr, big: Expr, relation: str) -> _Part | None:
    """For a guard on values, such as t_j ≥ t_i, the entries are sorted by their keys."""
    key, bound = (small, big) if index in free_indices(small) else (-big, -small)
    if free_indices(key) != {index} or index in free_indices(bound):
        return None
    graph, count, limit = context.graph, _counter(index), context.graph.viewed(context.plain(bound))
    keys = graph.arranged(context.plain(key), [index])
    order = graph.call(ops.ORDER, [keys], [index])
    rank = graph.call(
        ops.RANK,
        [keys, order.node, graph.arranged(limit, limit.indices)],
        limit.indices,
        ties=relation == "leq",
    )
    # A comparison with NaN is NaN, and so is what depends on it.
    known = graph.reduce(ops.PRODUCT, [graph.apply(ops.SAME, *[Term(keys, (index,))] * 2)], [index])
    known = graph.apply(ops.DIVIDE, known, graph.apply(ops.SAME, limit, limit))

    def sort(term: Term) -> Term:
        own = fresh(index.size)
        return graph.take(term.renamed({index: own}), {own: order}) if index in term.axes else term

    return _Part(
        index, sort, count, lambda term: graph.apply(ops.DIVIDE, graph.take(term, {count: rank}), known)
    )


def _accumulated(context: LoweringContext, op: ops.Operation, term: Term, part: _Part) -> Term:
    """Over `part.count`, for a term that is in order."""
    others = [index for index in context.graph.viewed(term).indices if index != part.index]
    return context.graph.call(
        op, [context.graph.arranged(term, [*others, part.index])], [*others, part.count]
    )


def _running(context: LoweringContext, op: ops.Operation, term: Term, part: _Part) -> Term:
    return part.at_count(_accumulated(context, op, part.sorted(term), part))


def scan(context: LoweringContext, gain: Term, term: Term, index: Index, direction: int = 1) -> Term:
    """h_t = gain_t h_{t−1} + term_t, from 0. With a direction of −1 it reads h_{t+1}."""
    axes = [index, *in_order(axes_of([gain, term]) - {index})]
    arrays = [context.graph.arranged(operand, axes) for operand in (gain, term)]
    return context.graph.call(ops.SCAN, arrays, axes, backwards=direction < 0)


def sum_up_to(context: LoweringContext, value: Value, index: Index, bound: Expr, direction: int) -> Value:
    return _sum(context, value, _up_to(context, index, bound, direction))


def _sum(context: LoweringContext, value: Value, part: _Part) -> Value:
    """A sum of exponentials takes its running maximum out, and rescales what it has whenever that grows."""
    graph, arithmetic, index = context.graph, context.arithmetic, part.index
    result = Value.of(_running(context, ops.RUNNING_SUM, value.plain, part), value.singular)
    if index not in axes_of((scaled := value.best).exponent):
        return result
    logits = part.sorted(arithmetic.masked_exponent(scaled))
    peaks = named(_accumulated(context, ops.RUNNING_PEAK, logits, part), "peaks")
    place = index - first_of(index.size)
    before, after = (peaks.renamed({part.count: place + k}) for k in (0, 1))
    gain, exps = (graph.apply(ops.EXP, graph.apply(ops.SUBTRACT, term, after)) for term in (before, logits))
    terms = arithmetic.times(Value.of(part.sorted(arithmetic.mantissa(scaled).plain)), Value.of(exps))
    totals = scan(context, gain, terms.plain, index).renamed({index: part.count + first_of(index.size) - 1})
    factors, exponent = {part.at_count(graph.viewed(totals)): S.One}, {part.at_count(peaks): S.One}
    found = replace(result, factors=factors, exponent=exponent, growth=scaled.growth)
    return found if scaled.growth else replace(result, costly=found)


def _product(context: LoweringContext, value: Value, part: _Part) -> Value:
    return context.arithmetic.product_of_many(
        value,
        lambda term: _running(context, ops.RUNNING_PRODUCT, term, part),
        lambda logs: _sum(context, logs, part),
    )


def _largest(context: LoweringContext, value: Value, part: _Part) -> Value:
    return Value.of(_running(context, ops.RUNNING_MAXIMUM, value.plain, part))


_REDUCE = {Total: _sum, Product: _product, Largest: _largest}


def _discounted(
    context: LoweringContext, body: Expr, index: Index, bound: Expr, direction: int
) -> Value | None:
    """Σ_{j≤b} w_j γ^(b−j) = H_b, where H_t = γ H_{t−1} + w_t. The same goes for the product of a_k over
    j < k ≤ b in place of the power. A polynomial in b − j takes one more scan for each degree."""
    moving = free_indices(bound) - {index}
    joint = [factor for factor in Mul.make_args(body) if not moving.isdisjoint(free_indices(factor))]
    reach = ends(bound, index.size)[direction > 0]
    if not joint or reach != 1:  # the scan is 0 before its start, but does not go on past its end
        return None
    distance = Dummy()
    gain = rest = beside = degrees = S.One
    for factor in joint:
        if isinstance(factor, Product) and (between := _between(factor, index, bound, direction)):
            gain, beside = gain * between[0], beside * between[1]
            continue
        apart = rename(factor, {index: bound - direction * distance})
        base, power = apart.as_base_exp()
        if apart.free_symbols == {distance} and apart.is_polynomial(distance):
            degrees *= apart
        elif (
            not base.has(distance)
            and (line := _line(power, distance))
            and moving.isdisjoint(free_indices(base) | free_indices(line[0]))
        ):
            raised = exp if base is S.Exp1 else base.__pow__
            gain, rest = gain * raised(line[0]), rest * raised(line[1])
        else:
            return None
    if degrees != 1 and index in free_indices(gain):
        return None
    # C(d, m) γ^(d−m) is the answer of m + 1 scans in a row, m steps later.
    weights, terms = [degrees.subs(distance, d) for d in range(degrees.as_poly(distance).degree() + 1)], []
    scanned = context.plain(without(body, joint) * beside)
    for m in range(len(weights)):
        scanned = scan(context, context.plain(gain), scanned, index, direction)
        difference = sum((-1) ** (m - k) * comb(m, k) * weights[k] for k in range(m + 1))
        terms.append(difference * gain**m * rename(context.hold(scanned), {index: bound - direction * m}))
    return context.value(Add(*((rest * term).powsimp() for term in terms)))


def _line(expr: Expr, variable: Expr) -> tuple[Expr, Expr] | None:
    """The slope and the value at 0."""
    start, moving = expr.expand(deep=False).as_independent(variable, as_Add=True)
    slope = Add(*(term / variable for term in Add.make_args(moving)))
    return None if slope.has(variable) else (slope, start)


def _between(product: Product, index: Index, bound: Expr, direction: int) -> tuple[Expr, Expr] | None:
    """For a product from near `index` to near `bound`: the factor that each step adds, and those beside
    `index` that the scan lacks."""
    own, body = product.open()
    conditions, factor = conditions_and_rest(body, S.One)
    limits = {found[1]: found[0] for condition in conditions if (found := _bound(condition, own))}
    if len(conditions) != 2 or len(limits) != 2 or free_indices(factor) & {index, *free_indices(bound)}:
        return None
    near, far = limits[-direction] - index, (limits[direction] - bound).expand()
    if not (near.is_Integer and far.is_Integer and is_never_negative(direction * (far - near) + 1)):
        return None

    def at(position: Expr) -> Expr:
        return Cases(Mul(*ends(position, own.size)), rename(factor, {own: position}), S.One)

    return at(index + far), Mul(*(at(index + k) for k in range(near, far + direction, direction)))
