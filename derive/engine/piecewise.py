"""Cases as guarded terms, which the algebra can work with, and the way back.

A guard protects the factors beside it: where it is 0 they need have no value. So nothing that may lack a
value is ever moved out from under one.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from sympy import Expr, Mul, S

from derive.core.conditions import always_has_value, are_opposite, implies, is_condition, opposite, simplest
from derive.core.elementary import ELEMENTARY, Maximum, Minimum
from derive.core.nodes import (
    Along,
    Cases,
    Delta,
    Guard,
    free_indices,
    open_parts,
    rewrite,
    sort_key,
    without,
)
from derive.core.ranges import gap_of
from derive.engine.polynomial import (
    Monomial,
    Polynomial,
    Powers,
    add,
    multiply,
    power,
    single,
    split_term,
    term,
)


def guarded_terms(expr: Cases) -> Expr:
    condition, then, otherwise = expr.args
    if not all(map(is_condition, Mul.make_args(condition))):
        condition = Guard(condition, 0, ">")
    return condition * then + opposite(condition) * otherwise


def with_zero_case(expr: Expr) -> Expr:
    """A product with guards on values, as cases of which one is 0."""
    if isinstance(expr, Cases):
        return Cases(expr.args[0], expr.args[1], with_zero_case(expr.args[2]))
    guards = [f for f in Mul.make_args(expr) if isinstance(f, Guard) and gap_of(f) is None]
    rest = without(expr, guards)
    if len(guards) == 1 and isinstance(rest, Cases):
        return Cases(opposite(guards[0]), S.Zero, rest)
    return Cases(Mul(*guards), rest, S.Zero)


def with_indicators(expr: Expr) -> Expr:
    def change(part: Expr) -> Expr | None:
        is_number = isinstance(part, Cases) and part.args[2] is not S.NegativeInfinity
        return with_indicators(guarded_terms(part)) if is_number else None

    return rewrite(expr, change)


def simpler_conditions(powers: Powers) -> Expr | None:
    """The product, if a condition in it has a simpler form, follows from another or contradicts one."""
    conditions = sorted((base for base, e in powers.items() if e == 1 and is_condition(base)), key=sort_key)

    def replaced(condition: Expr, value: Expr) -> Expr:
        return value * term(S.One, (item for item in powers.items() if item[0] != condition))

    for condition in (condition for condition in conditions if not isinstance(condition, Delta)):
        simpler = simplest(condition) if isinstance(condition, Guard) else opposite(1 - condition)
        if simpler != condition:
            return replaced(condition, simpler)
        is_idle = any(_rectifies(base, condition) for base, e in powers.items() if e.is_positive)
        if is_idle and always_has_value(replaced(condition, S.One)):
            return replaced(condition, S.One)
        for other in (other for other in conditions if other != condition and isinstance(other, Guard)):
            if implies(other, opposite(condition)):
                return S.Zero
            if (decided := _decided(condition, other)) is not None:
                return replaced(condition, decided)
            if implies(other, condition):
                return replaced(condition, S.One)
            if condition.is_Add and (
                known := [part for part in Mul.make_args(1 - condition) if implies(other, part)]
            ):
                return replaced(condition, 1 - without(1 - condition, known))
    return None


def _rectifies(factor: Expr, condition: Expr) -> bool:
    """Whether the factor is 0 wherever the condition is, as max(0, x) is for x > 0."""
    return factor.func is Maximum and 0 in factor.args and implies(Guard(sum(factor.args), 0, ">"), condition)


def _decided(expr: Expr, guard: Guard) -> Expr | None:
    """Where a ≥ b is known, max(a, b) is a."""
    for choice in sorted(expr.atoms(Maximum, Minimum), key=sort_key):
        for argument, slope in zip(choice.args, ELEMENTARY[choice.func].slopes(*choice.args), strict=True):
            if implies(guard, slope):
                return expr.xreplace({choice: argument})
    return None


def _conditions(monomial: Monomial) -> set[Expr]:
    return {base for base, exponent in monomial if exponent == 1 and is_condition(base)}


def _opposite_pairs(polynomial: Polynomial) -> Iterator[tuple[Expr, Expr]]:
    """The δ and 1 − δ of a sum over k ≠ i are no pair: they are not read as cases."""
    if any(isinstance(base, Guard) or (base.is_Add and base.has(Guard)) for m in polynomial for base, _ in m):
        conditions = sorted(set().union(*map(_conditions, polynomial)), key=sort_key)
        for first, second in combinations(conditions, 2):
            is_pair = are_opposite(first, second) or are_opposite(second, first)
            if is_pair and (first.has(Guard) or second.has(Guard)):
                yield first, second


def _joinable(polynomial: Polynomial) -> Iterator[tuple[Expr, Expr, Expr]]:
    """Two conditions that exclude each other, and the one that holds where either does."""
    yield from ((first, second, S.One) for first, second in _opposite_pairs(polynomial))
    guards = {base for monomial in polynomial for base, _ in monomial if gap_of(base) is not None}
    for guard in sorted(guards, key=sort_key):
        left, right = guard.args[:2]
        if guard.relation == "<" and Guard(right, left, "<") in guards:
            yield guard, Guard(right, left, "<"), 1 - Delta(left, right)


def without_idle_guards(polynomial: Polynomial) -> Polynomial:
    """A term on both sides of a condition needs neither guard. For j < i and j > i, it needs j ≠ i."""
    for first, second, either in _joinable(polynomial):
        for monomial, coefficient in polynomial.items():
            bare = monomial - {(first, S.One)}
            twin = bare | {(second, S.One)}
            if bare != monomial and twin != monomial and polynomial.get(twin) == coefficient:
                joined = multiply({bare: coefficient}, single(split_term(either)[1]))
                return without_idle_guards(
                    add([polynomial, {monomial: -coefficient, twin: -coefficient}, joined])
                )
    return polynomial


class Branch(NamedTuple):
    condition: Expr
    terms: Polynomial  # those that are 0 elsewhere, still with their guards

    @property
    def value(self) -> Polynomial:
        return add({monomial - {(self.condition, S.One)}: c} for monomial, c in self.terms.items())


def branches(polynomial: Polynomial) -> tuple[Branch, Branch] | None:
    """The two sides of the condition that sorts the most terms."""

    def branch(condition: Expr) -> Branch:
        inside = (m for m in polynomial if any(implies(own, condition) for own in _conditions(m)))
        return Branch(condition, {monomial: polynomial[monomial] for monomial in inside})

    found = [(branch(first), branch(second)) for first, second in _opposite_pairs(polynomial)]
    found = [pair for pair in found if pair[0].terms.keys().isdisjoint(pair[1].terms)]
    return max(
        found,
        key=lambda pair: (sum(len(b.terms) for b in pair), -min(len(b.terms) for b in pair)),
        default=None,
    )


def safe_to_draw_out(common: Powers, polynomial: Polynomial) -> Powers:
    """Those of the common factors that have a value even where every term's own guard is 0."""
    own = [_conditions(monomial) - common.keys() for monomial in polynomial]
    if not all(own) or not any(condition.has(Guard) for conditions in own for condition in conditions):
        return common
    if any({first} in own and {second} in own for first, second in _opposite_pairs(polynomial)):
        return common
    is_per_entry = all(free_indices(condition) for conditions in own for condition in conditions)
    return {
        base: exponent
        for base, exponent in common.items()
        if always_has_value(power(base, exponent)) or (is_per_entry and not free_indices(base))
    }


def protects(expr: Expr) -> bool:
    """Whether the parts of `expr` need a value only where some condition holds."""
    conditions = filter(is_condition, expr.args) if expr.is_Mul else ()
    return isinstance(expr, Cases) or any(not isinstance(condition, Delta) for condition in conditions)


def parts_with_values(expr: Expr, is_protected: bool = False) -> Iterator[Expr]:
    """The subexpressions that could be worked out on their own, at every index. Matrices stay whole."""
    if not is_protected or always_has_value(expr):
        yield expr
    if not isinstance(expr, Along):
        for part in open_parts(expr):
            yield from parts_with_values(part, is_protected or protects(expr))
