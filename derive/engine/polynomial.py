"""Polynomials whose variables are any opaque factors, and whose exponents are any expressions."""

from collections.abc import Iterable

from sympy import Add, Expr, Mul, Rational, S, exp

from derive.core.memory import memoized
from derive.core.nodes import sort_key

Powers = dict[Expr, Expr]  # each base with its exponent
Monomial = frozenset[tuple[Expr, Expr]]
Polynomial = dict[Monomial, Rational]  # each monomial with its coefficient; never changed once built

ONE: Polynomial = {frozenset(): S.One}


@memoized
def split_power(factor: Expr) -> tuple[Expr, Expr]:
    """Base and exponent, where e^{-2x} is e^x to the power -2."""
    if factor.func is exp:
        multiple, rest = factor.args[0].as_coeff_Mul()
        return exp(rest), multiple
    return factor.args if factor.is_Pow else (factor, S.One)


def power(base: Expr, exponent: Expr) -> Expr:
    return exp(exponent * base.args[0]) if base.func is exp else base**exponent


def split_term(term: Expr) -> tuple[Rational, Powers]:
    coefficient, rest = term.as_coeff_Mul()
    factors = () if rest is S.One else Mul.make_args(rest)
    return coefficient, merge(map(split_power, factors))


def merge(pairs: Iterable[tuple[Expr, Expr]]) -> Powers:
    """The product of powers."""
    powers: Powers = {}
    for base, exponent in pairs:
        powers[base] = powers[base] + exponent if base in powers else exponent
    return {base: exponent for base, exponent in powers.items() if exponent is not S.Zero}


def divide(powers: Iterable[tuple[Expr, Expr]], divisor: Powers, times: Expr = S.One) -> Powers:
    return merge([*powers, *((base, -times * exponent) for base, exponent in divisor.items())])


def term(coefficient: Rational, powers: Iterable[tuple[Expr, Expr]]) -> Expr:
    return _term(coefficient, frozenset(powers))


@memoized
def _term(coefficient: Rational, powers: Monomial) -> Expr:
    return Mul(coefficient, *(power(base, exponent) for base, exponent in powers))


def as_expr(polynomial: Polynomial) -> Expr:
    return Add(*(term(coefficient, monomial) for monomial, coefficient in polynomial.items()))


def collect(terms: Iterable[tuple[Monomial, Rational]]) -> Polynomial:
    total: Polynomial = {}
    for monomial, coefficient in terms:
        total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient is not S.Zero}


def add(polynomials: Iterable[Polynomial]) -> Polynomial:
    return collect(item for polynomial in polynomials for item in polynomial.items())


def multiply(first: Polynomial, second: Polynomial) -> Polynomial:
    return collect(
        (frozenset(merge([*a, *b]).items()), x * y) for a, x in first.items() for b, y in second.items()
    )


def single(powers: Powers, coefficient: Rational = S.One) -> Polynomial:
    return {frozenset(powers.items()): coefficient}


def exact_quotient(dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
    """By long division in a factor that only one term of the divisor has. None if something remains."""
    leads = [
        (base, exponent, monomial)
        for monomial in divisor
        for base, exponent in monomial
        if exponent.is_Rational and sum(base in dict(other) for other in divisor) == 1
    ]
    if not leads:
        return None
    base, exponent, lead = min(leads, key=lambda lead: sort_key(lead[0]))

    def degree(monomial: Monomial) -> Expr:
        return dict(monomial).get(base, S.Zero) / exponent

    if not all(degree(monomial).is_Rational for monomial in dividend):
        return None
    lowest = min(map(degree, dividend), default=S.Zero)
    quotient: list[Polynomial] = []
    while dividend:
        top = max(dividend, key=degree)
        if degree(top) < lowest + 1 or len(quotient) > 200:
            return None
        quotient.append(single(divide(top, dict(lead)), dividend[top] / divisor[lead]))
        dividend = add([dividend, multiply(multiply(quotient[-1], single({}, S.NegativeOne)), divisor)])
    return add(quotient)
