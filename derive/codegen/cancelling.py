"""Sums in which two terms would cancel, in forms that keep their digits."""

from dataclasses import replace
from itertools import permutations

from sympy import Expr, Mul, S, sqrt

from derive.codegen import complements, normal
from derive.codegen import operations as ops
from derive.codegen.context import Context
from derive.codegen.terms import axes_of
from derive.codegen.value import Growth, Value
from derive.core.elementary import Erf, NormalCdf
from derive.core.nodes import Entry, Total, free_indices, height, in_order

_MOST_PAIRED = 8  # terms of a sum among which a cancelling pair is looked for


def added(context: Context, expr: Expr) -> Value:
    """Pairs of terms that would cancel are replaced by forms that do not."""
    opened = _opened(context, expr)
    if abs(opened.as_coeff_Add()[0]) < abs(expr.as_coeff_Add()[0]) and not _is_mixed(context, opened):
        return context.value(opened)  # as in 1 − q, for q = 1 − p
    shares = _probabilities(context, opened)
    if len(shares) > 1 and (mixture := _mixture(context, expr, opened, shares)):
        return mixture
    terms, values = list(expr.args), []
    for first, second in permutations(terms, 2) if len(terms) <= _MOST_PAIRED else ():
        unpaired = first in terms and second in terms
        if unpaired and (both := _pair(context, first, second) or _without_own_term(context, first, second)):
            values.append(both)
            terms = [term for term in terms if term not in (first, second)]
    if not values and len(shares) == 1 and (mixture := _mixture(context, expr, opened, shares)):
        return mixture
    result = context.arithmetic.sum([*map(context.value, terms), *values])
    for first, second in permutations(terms) if len(terms) == 2 and not values else ():
        if difference := context.arithmetic.logistic_difference(context.value(first), context.value(-second)):
            return replace(result, costly=difference)
    return result


def _is_mixed(context: Context, expr: Expr) -> bool:
    return len(_probabilities(context, expr)) > 1


def _opened(context: Context, expr: Expr) -> Expr:
    """With the names written out that stand for a sum with a constant or a probability in it."""
    if expr.is_Add or expr.is_Mul:
        return expr.func(*(_opened(context, part) for part in expr.args))
    body = context.unfolded(expr)
    is_flat = body is not expr and not height(body) and len(body.atoms(Entry)) <= _MOST_PAIRED
    if is_flat and any(factor.is_Add for factor in Mul.make_args(body)):
        return body if body.as_coeff_Add()[0] or _probabilities(context, body) else expr
    return expr


def _probabilities(context: Context, expr: Expr) -> list[Expr]:
    """Each occurrence of one in the sums and products of the expression."""
    if expr.is_Add or (expr.is_Mul and not complements.of_probability(context, expr)):
        return [share for part in expr.args for share in _probabilities(context, part)]
    return [expr] if not expr.is_number and complements.of_probability(context, expr) else []


def _mixture(context: Context, expr: Expr, opened: Expr, shares: list[Expr]) -> Value | None:
    """a + b p = a (1 − p) + (a + b) p. Where weights of 0 and 1 leave only one of those, it is exact."""
    share, arithmetic = shares[0], context.arithmetic
    if len(set(shares)) > 1 or _degree(opened, share) != 1:
        return None
    low, high = (opened.xreplace({share: end}) for end in (S.Zero, S.One))
    if (high.is_number and high != 0) or low == 0 or any(context.value(w).best.exponent for w in (low, high)):
        return None
    if arithmetic.runs_along(context.value(share)) and not expr.as_coeff_Add()[0]:
        return None  # p − y of a softmax is too common to slow down, and rounding y would do as much harm
    rest, value = complements.of_probability(context, share), context.value(share)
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


def _degree(expr: Expr, share: Expr) -> int:
    if expr == share or not (expr.is_Add or expr.is_Mul):
        return 1 if expr == share else 2 * expr.has(share)
    return (max if expr.is_Add else sum)([_degree(part, share) for part in expr.args])


def _pair(context: Context, first: Expr, second: Expr) -> Value | None:
    """first + second, if that is first times 1 − share for a share that may be nearly 1."""
    share, arithmetic = -second / first, context.arithmetic
    rest = complements.of_any(context, share)
    if not rest and share.as_coeff_Mul()[0] > 0 and context.value(second).best.exponent:
        rest = complements.of_probability(context, share)
    if not rest and all(
        factor.is_number or factor in Mul.make_args(second) for factor in Mul.make_args(first)
    ):
        rest = complements.by_its_log(context, share)
    if rest:
        return arithmetic.product([*context.powers(first), (rest, S.One)])
    (number, upper), (other, lower) = (
        (n, context.unfolded(f)) for n, f in (first.as_coeff_Mul(), second.as_coeff_Mul())
    )
    if number == -other > 0 and upper.func is lower.func and upper.func in (NormalCdf, Erf):
        scale, times = (sqrt(2), 2) if upper.func is Erf else (1, 1)
        gap = normal.between(context, scale * upper.args[0], scale * lower.args[0])
        return arithmetic.times(context.value(times * number), gap)
    return None


def _without_own_term(context: Context, first: Expr, second: Expr) -> Value | None:
    """first + second, if second holds a sum in which one term may be huge, and first cancels that term:
    h_j - p_j sum(h) = h_j (1 - p_j) - p_j sum(h without h_j)."""
    for factor in Mul.make_args(second):
        if not isinstance(total := context.unfolded(factor), Total):
            continue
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
