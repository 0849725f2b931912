"""Quotients in which a zero above would hide one below.

A factor of 0 wins over a division, which is right for y/p at y = 0. It would be wrong for the same derivative
over a common denominator, (p − y)/(p (1 − p)), so such a quotient is taken apart again.
"""

from sympy import Add, Expr, Mul, S

from derive.codegen.lowering_context import LoweringContext
from derive.core.nodes import Cases, Entry, names, without


def apart(context: LoweringContext, product: Expr) -> Expr | None:
    """The product as a sum or cases, if the base of a denominator cancels in a part of another factor."""
    factors = Mul.make_args(product)
    poles = [
        f.base for f in factors if f.is_Pow and f.exp.is_Integer and f.exp < 0 and _entry_in(f.base) != 0
    ]
    for base in (base for base in poles if not context.value(base).best.exponent):
        entry = _entry_in(base)
        for factor in factors:
            body = context.unfolded(factor)
            inner = next((part for part in Mul.make_args(body) if _cancels(part, base, entry)), None)
            if inner is None or factor == base:
                continue
            if 1 - base in poles and inner.is_Add:  # 1/(p (1 − p)) = 1/p + 1/(1 − p)
                sides = (_times(product, other) for other in (base, 1 - base))
                return Add(*sides)
            rest = _times(without(product, [factor]), without(body, [inner]))
            if isinstance(inner, Cases):
                return Cases(inner.args[0], *(_times(rest, branch) for branch in inner.args[1:]))
            if inner == base:
                return _times(rest, inner)
            root, slope = (S.Zero, 1) if base == entry else (S.One, -1)
            at_root, beyond = (inner.xreplace({entry: root + step}) for step in (0, 1))
            return _times(rest, at_root) + _times(rest, base, slope * (beyond - at_root).expand(deep=False))
    return _over_others(context, product)


def _over_others(context: LoweringContext, product: Expr) -> Expr | None:
    """The same for a root or a sum below, which a term above has as a factor."""
    factors = Mul.make_args(product)
    poles = {
        f.base for f in factors if f.is_Pow and f.exp.is_negative and not _entry_in(f.base) and names(f.base)
    }
    for factor in factors if poles else ():
        terms = Add.make_args(context.unfolded(factor))
        bases = {
            f.as_base_exp()[0]
            for term in terms
            for f in Mul.make_args(term)
            if f.as_base_exp()[1].is_positive
        }
        shared = [context.value(base) for base in bases & poles]
        if len(terms) > 1 and any(
            context.arithmetic.shifts.may_vanish(v.plain.node) and not v.best.exponent for v in shared
        ):
            return Add(*(_times(without(product, [factor]), term) for term in terms))
    return None


def _times(*products: Expr) -> Expr:
    return Mul(*(factor for product in products for factor in Mul.make_args(product)))


def _entry_in(base: Expr) -> Expr:
    """p, for p or 1 − p. Otherwise 0."""
    return next((side for side in (base, 1 - base) if isinstance(side, Entry)), S.Zero)


def _cancels(part: Expr, base: Expr, entry: Expr) -> bool:
    if isinstance(part, Cases):
        return any(
            _cancels(factor, base, entry) for branch in part.args[1:] for factor in Mul.make_args(branch)
        )
    return part == base or (part.is_Add and degree(part, entry) == 1)


def degree(expr: Expr, part: Expr) -> int:
    """In a part of it: 0, 1, or more for anything else."""
    if expr == part or not (expr.is_Add or expr.is_Mul):
        return 1 if expr == part else 2 * expr.has(part)
    degrees = [degree(inner, part) for inner in expr.args]
    return max(degrees) if expr.is_Add else sum(degrees)
