"""Prove two expressions equal for all sizes, by reducing their difference to zero."""

from functools import partial, reduce

from sympy import Expr, exp, log

from derive.core.elementary import ELEMENTARY, Cosh, Sigmoid, Sinh, Softplus, Tanh
from derive.core.formula import Formula
from derive.core.memory import memoized
from derive.core.nodes import Partial, map_parts, names, rewrite, sort_key
from derive.engine.identities import Identity, solved_forms
from derive.engine.length import length
from derive.engine.normal import Reach, expand, term_count
from derive.engine.polynomial import ONE, Polynomial, add, as_expr, divide, multiply, single, term
from derive.engine.rules import apply_rules
from derive.engine.special_cases import split_exponentials, split_logarithms
from derive.errors import FormulaError

_LONGEST = 600  # symbols; past this, or this many terms, the attempt is given up
_MOST_TERMS = 400
_expand = partial(expand, reach=Reach.EVERYTHING)


def proves(left: Expr, right: Expr, formula: Formula) -> bool:
    """True if the sides are equal wherever both are defined and the assumptions hold. False says nothing."""
    if not formula.recurrence_of.keys().isdisjoint(d.name for d in formula.needed(names(left - right))):
        return False
    try:
        difference = _without_derivatives(left - right, formula)
        if _is_zero(difference, formula):
            return True
        return _is_zero(_unfolded(difference, formula, set(formula.defined)), formula)
    except FormulaError:  # too large
        return False


def _without_derivatives(expr: Expr, formula: Formula) -> Expr:
    def worked_out(part: Expr) -> Expr | None:
        if not isinstance(part, Partial):
            return None
        following = formula.downstream(part.wrt.name, part.held) - {part.wrt.name}
        of = _unfolded(_without_derivatives(part.of, formula), formula, following)
        return apply_rules(Partial(of, part.wrt), formula)[-1].after

    return rewrite(expr, worked_out)


def _unfolded(expr: Expr, formula: Formula, wanted: set[str]) -> Expr:
    for definition in reversed(formula.definitions):
        if definition.name in wanted and definition.name in names(expr):
            expr = definition.unfold(expr)
            if length(expr) > _LONGEST:
                raise FormulaError("too large to prove")
    return expr


def _is_zero(expr: Expr, formula: Formula) -> bool:
    expr = _canonical(expr)
    for assumption in formula.assumptions:
        for pattern, value in solved_forms(assumption.left, assumption.right):
            expr = _canonical(Identity(pattern, value, "", "").apply(expr))
    return _vanishes(_expand(expr))


def _vanishes(polynomial: Polynomial) -> bool:
    """Multiply by each bracket in a denominator until none is left."""
    for _ in range(8):
        below = [(b, e) for m in polynomial for b, e in m if b.is_Add and e.is_Rational and e < 0]
        if not below:
            break
        base, exponent = min(below, key=lambda item: (-length(item[0]), item[1], sort_key(item[0])))
        cleared = multiply(polynomial, single({base: -exponent}))
        polynomial = _expand(_canonical(as_expr(cleared)))
    return not polynomial


@memoized
def _canonical(expr: Expr) -> Expr:
    """Multiplied out at every depth, with exp and log split over their arguments."""
    if expr.func in (Sigmoid, Softplus, Tanh, Sinh, Cosh):
        return _canonical(ELEMENTARY[expr.func].standard(*expr.args).rewrite(exp))
    expr = map_parts(expr, _canonical)
    if expr.func is exp:
        expr = split_exponentials(expr)
    elif expr.func is log:
        expr = split_logarithms(expr)
    if term_count(expr) > _MOST_TERMS:
        raise FormulaError("too large to prove")
    return as_expr(add(_powers_multiplied_out(dict(m), c) for m, c in _expand(expr).items()))


def _powers_multiplied_out(powers: dict[Expr, Expr], coefficient: Expr) -> Polynomial:
    whole = {b: e.floor() for b, e in powers.items() if b.is_Add and e.is_Rational and e >= 1}
    if sum(whole.values()) > 6:
        raise FormulaError("too large to prove")
    product = reduce(multiply, (_expand(base) for base, times in whole.items() for _ in range(times)), ONE)
    rest = single(divide(powers.items(), whole), coefficient)
    return _expand(as_expr(multiply(product, rest))) if whole else _expand(term(coefficient, powers.items()))
