"""Sums in which two terms would cancel, in forms that keep their digits."""

from dataclasses import replace
from itertools import permutations

from sympy import Expr, Mul, S

from derive.codegen.context import Context
from derive.codegen.terms import axes_of
from derive.codegen.value import Growth, Value
from derive.core.elementary import Sigmoid, Tanh
from derive.core.nodes import Total, free_indices, in_order

_MOST_PAIRED = 8  # terms of a sum among which a cancelling pair is looked for


def added(context: Context, expr: Expr) -> Value:
    """Pairs of terms that would cancel are replaced by forms that do not."""
    terms, values = list(expr.args), []
    for first, second in permutations(terms, 2) if len(terms) <= _MOST_PAIRED else ():
        unpaired = first in terms and second in terms
        if unpaired and (
            both := _complement(context, first, second) or _without_own_term(context, first, second)
        ):
            values.append(both)
            terms = [term for term in terms if term not in (first, second)]
    result = context.arithmetic.sum([*map(context.value, terms), *values])
    for first, second in permutations(terms) if len(terms) == 2 and not values else ():
        if difference := context.arithmetic.logistic_difference(context.value(first), context.value(-second)):
            return replace(result, costly=difference)
    return result


def _complement(context: Context, first: Expr, second: Expr) -> Value | None:
    """first + second, if that is first times 1 - p, 1 +- tanh or 1 - tanh^2."""
    share = -second / first
    sign, factor = share.as_coeff_Mul()
    base, power = factor.as_base_exp()
    base, rest = context.unfolded(base), None
    if isinstance(base, Tanh) and (sign, power) in ((1, 1), (-1, 1), (1, 2)):
        x = 2 * sign * base.args[0]
        exact = context.value(2 * Sigmoid(-x) if power == 1 else 4 * Sigmoid(x) * Sigmoid(-x))
        plain = context.arithmetic.sum([context.value(S.One), context.value(-share)]).plain
        rest = replace(exact, plain=plain, linear={plain: S.One}, costly=exact)
    elif sign > 0 and context.value(second).exponent:
        rest = context.arithmetic.complement(context.value(share))
    return rest and context.arithmetic.product([*context.powers(first), (rest, S.One)])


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
            left = None if first == -term else _complement(context, first, term)
            if left or first == -term:
                others = context.arithmetic.total_without(summand, index, own)
                right = context.arithmetic.product([*context.powers(weight), (others, S.One)])
                return context.arithmetic.sum([left, right]) if left else right
    return None
