"""Guards and deltas as conditions: their one form, their opposites, and what they protect."""

from sympy import Expr, Mul, S, exp, log

from derive.core.contents import has
from derive.core.elementary import ELEMENTARY, precise
from derive.core.memory import memoized
from derive.core.nodes import (
    COMPARISONS,
    Cases,
    Delta,
    Entry,
    Guard,
    Index,
    Inverse,
    Total,
    complement,
    first_of,
    free_indices,
    last_of,
    map_parts,
    parts,
    rename,
)
from derive.core.ranges import at_least_zero, gap_of, is_never_negative, is_whole


def is_exclusion(factor: Expr) -> bool:
    """Whether it is 1 minus a product of guards and deltas."""
    may_be = factor.is_Add and has(factor, Delta, Guard)
    return may_be and all(isinstance(part, Delta | Guard) for part in Mul.make_args(1 - factor))


def is_condition(factor: Expr) -> bool:
    """Whether the factor is 0 or 1, and selects."""
    return isinstance(factor, Delta | Guard) or is_exclusion(factor)


def simplest(guard: Guard) -> Expr:
    """A guard on whole numbers in its one form, which for an equality is a delta."""
    if (gap := gap_of(guard)) is not None:
        return at_least_zero(gap)
    if all(map(is_whole, guard.args[:2])):
        return Delta(*guard.args[:2]) if guard.relation == "=" else 1 - Delta(*guard.args[:2])
    return guard


def with_simplest_guards(expr: Expr) -> Expr:
    if not expr.has(Guard):
        return expr
    expr = map_parts(expr, with_simplest_guards)
    return simplest(expr) if isinstance(expr, Guard) else expr


@memoized
def opposite(condition: Expr) -> Expr:
    """1 where the condition is 0. An index that is not the first or last is after or before it."""
    if isinstance(condition, Delta):
        for index, other in condition.args, condition.args[::-1]:
            if isinstance(index, Index) and other == first_of(index.size):
                return at_least_zero(index - other - 1)
            if isinstance(index, Index) and other == last_of(index.size):
                return at_least_zero(other - index - 1)
    other = complement(condition)
    return simplest(other) if isinstance(other, Guard) else other


@memoized
def implies(first: Expr, second: Expr) -> bool:
    """True if the second condition holds wherever the first does. False says nothing."""
    if first == second:
        return True
    if (gap := gap_of(first)) is not None:
        if (other := gap_of(second)) is not None:
            return is_never_negative(other - gap)
        if isinstance(delta := 1 - second, Delta):
            apart = delta.args[0] - delta.args[1]
            return is_never_negative(apart - gap - 1) or is_never_negative(-apart - gap - 1)
    if not (isinstance(first, Guard) and isinstance(second, Guard)):
        return False
    for sign in (1, -1):  # both compare one quantity, each with its own number
        offset = sign * (second.args[0] - second.args[1]) - (first.args[0] - first.args[1])
        if offset.is_Rational:
            samples = {at + side for at in (S.Zero, -offset) for side in (-1, 0, 1)} | {-offset / 2}
            holds, follows = COMPARISONS[first.relation], COMPARISONS[second.relation]
            return all(follows(sign * (x + offset), 0) for x in samples if holds(x, 0))
    return False


def are_opposite(first: Expr, second: Expr) -> bool:
    other = opposite(first)
    return implies(other, second) and implies(second, other)


@memoized
def always_has_value(expr: Expr) -> bool:
    """Whether it can be worked out anywhere, so that it needs no guard to protect it."""
    if isinstance(expr, Inverse):
        return False
    if expr.is_Pow and not (expr.exp.is_Integer and expr.exp > 0) and not _is_positive(expr.base):
        return False
    if expr.func is log and not _is_positive(expr.args[0]):
        return False
    if expr.func in ELEMENTARY and expr.func is not log and not _is_defined_everywhere(expr.func):
        return False
    return all(map(always_has_value, parts(expr)))


def _is_positive(expr: Expr) -> bool:
    if isinstance(expr, Total):  # it must have a term, as a sum over k ≤ i has at k = i
        index, body = expr.open()
        places = [first_of(index.size), *(i for i in free_indices(expr) if i.size == index.size)]
        return any(_is_positive(with_simplest_guards(rename(body, {index: at}))) for at in places)
    if expr.is_Add or expr.is_Mul:
        return all(map(_is_positive, parts(expr)))
    return expr.func is exp or (not expr.has(Entry, Cases, Guard) and expr.is_positive is True)


@memoized
def _is_defined_everywhere(function: type) -> bool:
    """Judged by its values at the places where functions have poles and ends."""
    row = ELEMENTARY[function]
    try:
        values = [row.value(*[precise.mpf(x)] * row.arity) for x in (-2, -1, 0, 1, 2)]
    except (ValueError, ArithmeticError):
        return False
    return all(precise.isfinite(value) and not precise.im(value) for value in values)
