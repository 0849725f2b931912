"""How long an expression is on the page: the measure by which forms of a result are compared."""

from sympy import Expr, Mul, S

from derive.core.elementary import Sigmoid
from derive.core.memory import memoized
from derive.core.nodes import (
    Delta,
    Determinant,
    Entry,
    Guard,
    Inverse,
    Reduction,
    names,
    parts,
    walk,
    without,
)
from derive.core.order import signed
from derive.core.ranges import gap_of
from derive.core.typesetting import fraction_parts

_NESTED_BRACKET = 4  # a (b (c + d) + e) saves a symbol, but is harder to read than its flat form
_DENOMINATOR = 40  # one that could have cancelled is a division by zero in waiting


@memoized
def length(expr: Expr) -> int:
    """About the number of symbols printed, brackets aside."""
    if isinstance(expr, Entry):
        return len(expr.args)
    if isinstance(expr, Delta):
        return 3
    if isinstance(expr, Inverse | Determinant):
        return 1 + length(expr.args[0].body.body)
    if isinstance(expr, Reduction):
        limits = [factor for factor in Mul.make_args(expr.body) if gap_of(factor) is not None]
        return 2 + len(limits) + length(without(expr.body, limits))
    if expr.is_Add:
        terms = [signed(term) for term in expr.args]
        return sum(length(term) + 1 for _, term in terms) - (not all(negative for negative, _ in terms))
    negative, rest = signed(expr)
    above, below = fraction_parts(rest)
    if negative or below or len(above) > 1:
        return negative + bool(below) + max(1, sum(map(length, above))) + sum(map(length, below))
    if expr.is_Pow:
        return length(expr.base) + (1 if expr.exp == S.Half else length(expr.exp))
    # σ counts double, so that the user's own a (1 − a) wins over a σ(−z).
    return 1 + (expr.func is Sigmoid) + sum(map(length, parts(expr)))


@memoized
def reading_cost(expr: Expr) -> int:
    """The length, with penalties for forms that are short but bad."""
    products = [
        part for part in walk(expr) if part.is_Mul and not any(isinstance(f, Guard) for f in part.args)
    ]
    brackets = [part for product in products for part in product.args if part.is_Add]
    inner = (factor for bracket in brackets for term in bracket.args for factor in term.args if term.is_Mul)
    below = {part.base for part in walk(expr) if part.is_Pow and part.exp.is_negative}
    bars = sum(part.is_Pow and part.exp.is_negative is True for bracket in brackets for part in walk(bracket))
    nested = sum(factor.is_Add for factor in inner)
    return length(expr) + _NESTED_BRACKET * nested + _DENOMINATOR * len(set(map(names, below))) + bool(bars)
