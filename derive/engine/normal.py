"""The normal form: a polynomial in which each sum is over one product, and no delta is left to collapse."""

from enum import Enum, auto
from math import prod

from sympy import Expr, Rational, S

from derive.core.conditions import is_condition, is_exclusion
from derive.core.elementary import Absolute, Cosh, Sign, Sinh, Tanh
from derive.core.memory import memoized
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Group,
    Guard,
    Index,
    Inverse,
    Total,
    free_indices,
    names,
    rename,
    sort_key,
)
from derive.engine.deltas import best_solution, simplest_delta, substitution
from derive.engine.inverses import cancelled, plainest
from derive.engine.piecewise import guarded_terms, simpler_conditions, without_idle_guards
from derive.engine.polynomial import (
    ONE,
    Polynomial,
    Powers,
    add,
    exact_quotient,
    merge,
    multiply,
    single,
    split_term,
    term,
)
from derive.engine.sums import depending_on, flatten, nest

MOST_TERMS = 48  # past this many terms, brackets without a delta are left unexpanded


class Reach(Enum):
    """Which brackets are multiplied out."""

    EVERYTHING = auto()
    ALL = auto()  # but the 1 − δ of a sum over k ≠ i, since taking a term off again would lose digits
    LARGE = auto()  # all but those like (1 − y) and (x − μ)
    DELTAS = auto()  # only those that hide a delta


def normal(expr: Expr) -> Polynomial:
    return expand(expr, Reach.ALL if term_count(expr) <= MOST_TERMS else Reach.DELTAS)


@memoized
def term_count(expr: Expr) -> int:
    """At most how many terms `expr` has when multiplied out."""
    if expr.is_Add or expr.is_Mul:
        return (sum if expr.is_Add else prod)(map(term_count, expr.args))
    if isinstance(expr, Cases):
        return sum(map(term_count, expr.args[1:]))
    return term_count(expr.args[0]) if isinstance(expr, Total | Group) else 1


@memoized
def expand(expr: Expr, reach: Reach = Reach.ALL) -> Polynomial:
    """Multiply out the brackets within reach. Powers and function arguments stay as they are."""
    if expr.is_Rational:
        return single({}, expr) if expr else {}
    if expr.is_Add:
        if is_exclusion(expr) and expr.has(Guard):
            return _settle(single({expr: S.One}), reach)
        return _cancel(without_idle_guards(add(expand(part, reach) for part in expr.args)), reach)
    if isinstance(expr, Cases) and _is_bracket(expr, reach):
        return expand(guarded_terms(expr), reach)
    if isinstance(expr, Group):
        return expand(expr.args[0], reach)
    if isinstance(expr, Total):
        index, body = expr.open()
        return _sum_over([index], expand(body, reach), reach)
    coefficient, powers = without_content(*split_term(expr))
    brackets = [base for base, exponent in powers.items() if exponent == 1 and _is_bracket(base, reach)]
    rest = single({base: exponent for base, exponent in powers.items() if base not in brackets}, coefficient)
    product = rest
    for bracket in sorted(brackets, key=lambda bracket: (-term_count(bracket), -len(names(bracket)))):
        product = _times_bracket(product, bracket, reach)
    return _cancel(_settle(product, reach), reach)


def without_content(coefficient: Rational, powers: Powers) -> tuple[Rational, Powers]:
    """x/2 − μ/2, which SymPy makes of (x − μ)/2, as a number times x − μ."""
    pairs = []
    for base, exponent in powers.items():
        numbers = (
            {abs(part.as_coeff_Mul()[0]) for part in base.args} if base.is_Add and exponent == 1 else set()
        )
        content = numbers.pop() if len(numbers) == 1 else S.One
        coefficient *= content
        pairs.append((base if content == 1 else base / content, exponent))
    return coefficient, merge(pairs)


def _times_bracket(polynomial: Polynomial, bracket: Expr, reach: Reach) -> Polynomial:
    """A term that already has a power of the bracket takes it whole: (1 − p)^g (1 − p) = (1 − p)^(g + 1)."""
    whole = {
        monomial: coefficient
        for monomial, coefficient in polynomial.items()
        if bracket.is_Add and any(base in (bracket, -bracket) for base, _ in monomial)
    }
    others = {monomial: coefficient for monomial, coefficient in polynomial.items() if monomial not in whole}
    return add([multiply(whole, single({bracket: S.One})), multiply(others, expand(bracket, reach))])


def _is_bracket(base: Expr, reach: Reach) -> bool:
    if isinstance(base, Cases):
        return base.args[2] is not S.NegativeInfinity and (reach is not Reach.DELTAS or base.has(Delta))
    if not base.is_Add:
        return isinstance(base, Total | Group)
    if is_exclusion(base):
        return reach is Reach.EVERYTHING and not base.has(Guard)
    if reach is Reach.EVERYTHING:
        return True
    is_small = len(base.args) == 2 and all(
        t.is_Number or isinstance(t.as_coeff_Mul()[1], Entry) for t in base.args
    )
    return base.has(Delta) or reach is Reach.ALL or (reach is Reach.LARGE and not is_small)


def _settle(polynomial: Polynomial, reach: Reach) -> Polynomial:
    """Simplify what multiplying has brought together in each term."""
    settled = []
    for monomial, coefficient in polynomial.items():
        simpler = _simpler_product(dict(monomial), reach)
        unchanged = {monomial: coefficient}
        settled.append(unchanged if simpler is None else expand(coefficient * simpler, reach))
    return add(settled)


def _simpler_product(powers: Powers, reach: Reach) -> Expr | None:
    for base, exponent in powers.items():
        others = [item for item in powers.items() if item[0] != base]
        if not exponent.is_Integer:
            continue
        is_compound = base.is_Rational or base.is_Mul or base.is_Pow
        if base.is_Add and -base in powers:  # (a − 1)/(1 − a)
            return term(S.NegativeOne**exponent, merge([*others, (-base, exponent)]).items())
        if is_compound or (base.is_Add and exponent == 1 and _is_bracket(base, reach)):
            return term(S.One, powers.items())
        if exponent > 1 and is_condition(base):
            return term(S.One, [*others, (base, S.One)])
        if base.func is Sign and exponent == 1 and (times := powers.get(Absolute(*base.args), S.Zero)).is_odd:
            return (
                term(S.One, merge([*others, (Absolute(*base.args), -times)]).items()) * base.args[0] ** times
            )
        if isinstance(base, Inverse) and (plain := plainest(base)) != base:
            return term(S.One, others) * plain**exponent
        if base.func is Sinh and powers.get(Cosh(*base.args)) == -exponent:
            return (
                term(S.One, merge([*others, (Cosh(*base.args), exponent)]).items())
                * Tanh(*base.args) ** exponent
            )
        if isinstance(base, Delta) and exponent == 1:  # δ_ij f_j = δ_ij f_i
            if (simpler := simplest_delta(base)) != base:
                return simpler * term(S.One, others)
            moves = substitution(base)
            moved = [(b, e) for b, e in others if not isinstance(b, Delta)]
            if any(moves.keys() & (free_indices(b) | free_indices(e)) for b, e in moved):
                deltas = [item for item in powers.items() if isinstance(item[0], Delta)]
                return rename(term(S.One, moved), moves) * term(S.One, deltas)
    return simpler_conditions(powers)


def _cancel(polynomial: Polynomial, reach: Reach) -> Polynomial:
    """Cancel a bracket in a denominator against the terms above it, where that leaves fewer terms."""
    if len(polynomial) < 2 or reach not in (Reach.ALL, Reach.EVERYTHING):
        return polynomial
    denominators = {
        (base, exponent)
        for monomial in polynomial
        for base, exponent in monomial
        if base.is_Add and exponent.is_Rational and exponent < 0 and term_count(base) <= 4
    }
    for base, lowest in sorted(denominators, key=lambda item: (item[1], sort_key(item[0]))):
        divisor, over, rest = expand(base), [], {}
        for monomial, coefficient in polynomial.items():
            powers = dict(monomial)
            gap = powers.pop(base, S.Zero) - lowest
            if gap == 0 or (gap == 1 and lowest != -1):
                over.append(multiply(single(powers, coefficient), divisor if gap else ONE))
            else:
                rest[monomial] = coefficient
        numerator = add(over)
        quotient = exact_quotient(numerator, divisor)
        left = (numerator, lowest) if quotient is None else (quotient, lowest + 1)
        shorter = add([rest, multiply(left[0], single(merge([(base, left[1])])))])
        if len(shorter) < len(polynomial):
            return _cancel(_settle(shorter, reach), reach)
    return polynomial


def _sum_over(indices: list[Index], polynomial: Polynomial, reach: Reach) -> Polynomial:
    sums = []
    for monomial, coefficient in polynomial.items():
        bound, powers = flatten(indices, dict(monomial))
        deltas = [base for base, exponent in powers.items() if isinstance(base, Delta) and exponent == 1]
        if solution := best_solution(deltas, bound):
            gone, body = (
                solution.index,
                rename(term(coefficient, powers.items()), {solution.index: solution.value}),
            )
            body *= solution.guards
        elif found := _inverse_times_matrix(bound, powers):
            gone, body = found[0], coefficient * found[1]
        else:
            sums.append(single(nest(bound, powers), coefficient))
            continue
        sums.append(_sum_over([index for index in bound if index != gone], expand(body, reach), reach))
    return add(sums)


def _inverse_times_matrix(bound: list[Index], powers: Powers) -> tuple[Index, Expr] | None:
    """The index between a matrix and its inverse, and what the sum over it leaves of the product."""
    for index in bound if any(isinstance(base, Inverse) for base in powers) else ():
        factors = depending_on(index, powers)
        if (delta := cancelled(index, factors)) is not None:
            return index, delta * term(S.One, (item for item in powers.items() if item[0] not in factors))
    return None
