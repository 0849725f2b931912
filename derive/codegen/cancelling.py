"""Sums in which two terms would cancel, in forms that keep their digits."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from sympy import Expr, Mul, S, exp, sqrt

from derive.codegen import complements, normal_tails
from derive.codegen import operations as ops
from derive.codegen.fractions import degree
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.terms import axes_of
from derive.codegen.value import Growth, Value
from derive.core.elementary import Absolute, Erf, NormalCdf, Sigmoid, Tanh
from derive.core.nodes import (
    Cases,
    Delta,
    Index,
    Label,
    Largest,
    Total,
    free_indices,
    in_order,
    rename,
    without,
)

_DEEPEST_OPENED = 2  # definitions. Through a whole network, the expression would double with each layer
_MOST_PAIRED = 8  # terms of a sum among which a cancelling pair is looked for
_LESS_THE_START = {exp: lambda u: exp(u) - 1, Sigmoid: lambda u: Tanh(u / 2) / 2}  # f(u) − f(0)


def added(context: LoweringContext, expr: Expr) -> Value:
    """Terms that would cancel are replaced by forms that do not."""
    opened = _opened(context, expr)
    shares = _probabilities(context, opened)
    if len(shares) > 1 and (mixture := _mixture(context, expr, opened, shares)):
        return mixture
    if abs(opened.as_coeff_Add()[0]) < abs(expr.as_coeff_Add()[0]) and not expr.has(Tanh, Erf):
        return context.value(opened)  # as in 1 − q, for q = 1 − p
    terms, values = list(expr.args), []
    pairs = permutations(terms, 2) if len(terms) <= _MOST_PAIRED else ()
    for first, second in sorted(pairs, key=lambda pair: not _divides(*pair)):
        unpaired = first in terms and second in terms
        if unpaired and (
            both := _pair(context, first, second)
            or _without_own_term(context, first, second)
            or _less_its_mean(context, first, second)
            or _less_its_plain_mean(context, first, second)
        ):
            values.append(both)
            terms = [term for term in terms if term not in (first, second)]
    if (
        not values
        and len(shares) == 1
        and complements.of_probability(context, shares[0])
        and (mixture := _mixture(context, expr, opened, shares))
    ):
        return mixture
    result = context.arithmetic.sum([*map(context.value, terms), *values])
    for first, second in permutations(terms) if len(terms) == 2 and not values else ():
        if difference := context.arithmetic.logistic_difference(context.value(first), context.value(-second)):
            return replace(result, costly=difference)
    return result


def _opened(context: LoweringContext, expr: Expr, depth: int = _DEEPEST_OPENED) -> Expr:
    """With the names written out that stand for a sum with a constant or a probability in it."""
    expr = complements.recognised(expr)
    if expr.is_Add or expr.is_Mul:
        return expr.func(*(_opened(context, part, depth) for part in expr.args))
    body = context.unfolded(expr) if depth else expr
    if body is not expr and body.is_Add and (body.as_coeff_Add()[0] or _probabilities(context, body)):
        return _opened(context, body, depth - 1)
    return expr


def _rest(context: LoweringContext, share: Expr) -> Value | None:
    """1 − share, if the share is known to lie between 0 and 1."""
    if share not in context.rests and not share.is_number and not share.is_Add:
        value, rest = context.value(share).best, complements.of_probability(context, share)
        is_bounded = context.arithmetic.is_positive(value) and not value.growth
        context.rests[share] = rest or (complements.by_its_log(context, share) if is_bounded else None)
    return context.rests.get(share)


def _probabilities(context: LoweringContext, expr: Expr) -> list[Expr]:
    """Each occurrence of one in the sums and products of the expression."""
    is_quotient = expr.is_Mul and any(factor.is_Pow and factor.exp.is_negative for factor in expr.args)
    if expr.is_Add or (expr.is_Mul and not (is_quotient and complements.of_probability(context, expr))):
        return [share for part in expr.args for share in _probabilities(context, part)]
    return [expr] if _rest(context, expr) else []


def _mixture(context: LoweringContext, expr: Expr, opened: Expr, shares: list[Expr]) -> Value | None:
    """a + b p = a (1 − p) + (a + b) p. Where weights of 0 and 1 leave only one of those, it is exact."""
    share, arithmetic = shares[0], context.arithmetic
    if len(set(shares)) > 1 or degree(opened, share) != 1:
        return None
    low, high = (opened.xreplace({share: end}) for end in (S.Zero, S.One))
    if (high.is_number and high != 0) or low == 0 or any(context.value(w).best.exponent for w in (low, high)):
        return None
    value = context.value(share)
    if (
        arithmetic.runs_along(value) or isinstance(context.unfolded(share), Total)
    ) and not expr.as_coeff_Add()[0]:
        return None  # p − y of a softmax is too common to slow down, and rounding y would do as much harm
    rest = _rest(context, share)
    assert rest
    weights = [(context.value(weight), part) for weight, part in ((low, rest), (high, value)) if weight != 0]
    careful, scaled = (
        arithmetic.sum(
            [arithmetic.times(weight, part.best if is_scaled else part) for weight, part in weights]
        )
        for is_scaled in (False, True)
    )
    careful = careful if careful.exponent else replace(careful, costly=scaled)
    quick = arithmetic.sum([*map(context.value, expr.args)]).plain
    return careful.with_plain(
        context.graph.shortcut(quick, careful.plain, ops.Trouble.SATURATED, value.plain)
    )


def _divides(first: Expr, second: Expr) -> bool:
    return all(factor.is_number or factor in Mul.make_args(second) for factor in Mul.make_args(first))


def _pair(context: LoweringContext, first: Expr, second: Expr) -> Value | None:
    """first + second, if that is first times 1 − share for a share that may be nearly 1."""
    share, arithmetic = -second / first, context.arithmetic
    if share.as_coeff_Mul()[0] < 0 < -context.unfolded(-share).as_coeff_Mul()[0]:  # 1 + g, for g = −p
        share = -context.unfolded(-share)
    rest = complements.of_any(context, share)
    if not rest and share.as_coeff_Mul()[0] > 0 and context.value(second).best.exponent:
        rest = complements.of_probability(context, share)
    if not rest and _divides(first, second):
        is_one_less = not first.is_number and context.unfolded(share).as_coeff_Add()[0] == 1
        rest = context.value(1 - share) if is_one_less else complements.by_its_log(context, share)
    if rest:
        return arithmetic.product([*context.powers(first), (rest, S.One)])
    (number, upper), (other, lower) = (
        (n, context.unfolded(f)) for n, f in (first.as_coeff_Mul(), second.as_coeff_Mul())
    )
    if number == -other > 0 and upper.func is lower.func and upper.func in (NormalCdf, Erf):
        scale, times = (sqrt(2), 2) if upper.func is Erf else (1, 1)
        gap = normal_tails.between(context, scale * upper.args[0], scale * lower.args[0])
        return arithmetic.times(context.value(times * number), gap)
    return None


def _sums_in(context: LoweringContext, product: Expr) -> Iterator[tuple[Expr, Total]]:
    """Each factor that is a sum or the name of one, with that sum."""
    for factor in Mul.make_args(product):
        if isinstance(total := context.unfolded(factor), Total):
            yield factor, total


def _without_own_term(context: LoweringContext, first: Expr, second: Expr) -> Value | None:
    """first + second, if second holds a sum in which one term may be huge, and first cancels that term:
    h_j - p_j sum(h) = h_j (1 - p_j) - p_j sum(h without h_j)."""
    for factor, total in _sums_in(context, second):
        index, body = total.open()
        summand, weight = context.value(body), second / factor
        if summand.growth < Growth.RECIPROCAL or index not in axes_of(summand.exponent):
            continue
        candidates = in_order(free_indices(first) - free_indices(total))
        for own in (other for other in candidates if other.size == index.size):
            term = weight * total.open(own)[1]
            left = None if first == -term else _pair(context, first, term)
            if left or first == -term:
                others = context.arithmetic.total_without(summand, index, own)
                right = context.arithmetic.product([*context.powers(weight), (others, S.One)])
                return context.arithmetic.sum([left, right]) if left else right
    return None


def _less_its_mean(context: LoweringContext, first: Expr, second: Expr) -> Value | None:
    """first + second, if that is a multiple of w_i − Σ_k p_k w_k for a softmax p. Where one p_k is nearly 1,
    the mean rounds to its w_k, so the mean of what is left is taken away too."""
    for factor, total in () if context.is_balanced else _sums_in(context, second):
        below = [
            f for f in Mul.make_args(second) if f.is_Pow and f.exp == -1 and f not in Mul.make_args(first)
        ]
        index, body = total.open()
        if not (found := complements.weighted_shares(context, Total.over(Mul(body, *below), index))):
            continue
        (index, weight, share), scale = found, -without(second, [factor, *below])
        places = [*in_order(free_indices(first) - free_indices(total)), *first.atoms(Label)]
        for own in (place for place in places if place.size == index.size):
            if first == Mul(*Mul.make_args(scale), rename(weight, {index: own})):
                is_product = not free_indices(weight) <= free_indices(share)
                if is_product and free_indices(own) <= free_indices(share):
                    return context.value(
                        -scale * Total.over(_less_one(context, share, index, own) * weight, index)
                    )
                mean = context.hold(context.plain(Total.over(share * weight, index)))
                quick = context.hold(Value.of(context.plain(weight - mean), singular=True))
                left = context.value(rename(quick, {index: own}))
                careful = context.arithmetic.sum([left, context.value(-Total.over(share * quick, index))])
                softmax = context.arithmetic.softmax(context.value(share))
                assert softmax
                plain = context.graph.shortcut(left.plain, careful.plain, ops.Trouble.TINY, softmax.excess)
                return context.arithmetic.times(context.value(scale), careful.with_plain(plain))
    return None


def _less_one(context: LoweringContext, share: Expr, index: Index, own: Expr) -> Expr:
    """p_k − δ(k, own). With it, w_own − Σ_k p_k w_k is one matrix product, in which nothing cancels."""
    delta = Delta(index, own)
    both = share - delta if own.has(Label) else Cases(delta, -context.hold(context.plain(1 - share)), share)
    return context.hold(context.plain(both))


def _less_its_plain_mean(context: LoweringContext, first: Expr, second: Expr) -> Value | None:
    """first + second, if that is a multiple of f(u_i) − Σ_k f(u_k) / N. Where every u_k is small, f(0) would
    round their differences away, so it is taken from all the terms first."""
    for factor, total in _sums_in(context, second):
        index, body = total.open()
        function, scale = context.unfolded(body), -without(second, [factor]) * index.size
        if function.func not in _LESS_THE_START:
            continue
        for own in in_order(free_indices(first) - free_indices(total)):
            if own.size == index.size and first == Mul(*Mul.make_args(scale), rename(body, {index: own})):
                reach = context.plain(Largest.over(Absolute(function.args[0]), index))
                is_small = context.graph.apply(ops.LESS, reach, context.graph.constant(1))
                sides = map(context.plain, (_LESS_THE_START[function.func](*function.args), body))
                moved = context.hold(context.graph.apply(ops.WHERE, is_small, *sides))
                centred = rename(moved, {index: own}) - Total.over(moved, index) / index.size
                usual = context.arithmetic.sum([context.value(first), context.value(second)])
                return usual.with_plain(context.plain(scale * context.hold(context.plain(centred))))
    return None
