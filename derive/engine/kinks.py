"""The two sides of a kink, and whether they meet so smoothly that it is none."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sympy import Add, Expr, S

from derive.core.elementary import ELEMENTARY, Absolute, Maximum, Minimum, Sign
from derive.core.formula import Formula
from derive.core.nodes import (
    COMPARISONS,
    Entry,
    Guard,
    Partial,
    free_indices,
    map_parts,
    moving_names,
    sort_key,
    walk,
)
from derive.core.ranges import is_whole
from derive.engine.length import length
from derive.engine.proof import proves
from derive.engine.rules import apply_rules

_LONGEST = 60  # symbols; in more, no proof is tried
_PIVOT = Entry("?")


def edge_of(part: Expr) -> Expr | None:
    """What is 0 at the kink or jump, in one of its two signs."""
    gap = _gap(part)
    return None if gap is None else max(gap, -gap, key=lambda form: (-length(form), sort_key(form)))


def _gap(part: Expr) -> Expr | None:
    if isinstance(part, Guard):
        return None if is_whole(gap := part.args[0] - part.args[1]) else gap
    row = ELEMENTARY.get(part.func)
    return row.kink(*part.args) if row and row.kink else None


def on_side(expr: Expr, edge: Expr, side: int) -> Expr:
    """`expr` where the edge has this sign."""
    gap = _gap(expr)
    sign = 0 if gap is None else side if gap == edge else -side if gap == -edge else 0
    if sign and isinstance(expr, Guard):
        return S(int(COMPARISONS[expr.relation](sign, 0)))
    if sign and expr.func in (Maximum, Minimum):
        is_second = (sign > 0) == (expr.func is Maximum)
        return on_side(expr.args[is_second], edge, side)
    if sign and expr.func in (Absolute, Sign):
        return sign * on_side(expr.args[0], edge, side) if expr.func is Absolute else S(sign)
    return map_parts(expr, lambda part: on_side(part, edge, side))


def without_false_kinks(expr: Expr, formula: Formula) -> Iterator[Expr]:
    """One formula for both sides, where several kinks on one edge cancel, as those of max and abs may."""
    edges = Counter(edge for part in set(walk(expr)) if (edge := edge_of(part)) is not None)
    for edge in sorted((edge for edge, count in edges.items() if count > 1), key=sort_key):
        if length(expr) <= _LONGEST and free_indices(edge) <= free_indices(expr):
            sides = [on_side(expr, edge, side) for side in (1, -1)]
            if proves(sides[0], sides[1], replace(formula, definitions=(), recurrences=())):
                yield min(sides, key=length)


def is_smooth(expr: Expr, edge: Expr, order: int) -> bool:
    """True if the sides and their derivatives up to this order agree on the edge. False says nothing."""
    pivots = [term.as_coeff_Mul() for term in Add.make_args(edge) if moving_names(term)]
    if not pivots or length(expr) > _LONGEST:
        return False
    coefficient, pivot = pivots[0]
    root = pivot - edge / coefficient
    if root.has(pivot):
        return False
    jump = (on_side(expr, edge, 1) - on_side(expr, edge, -1)).xreplace({pivot: _PIVOT})
    nothing = Formula({}, ())
    for _ in range(order + 1):
        at_edge = jump.xreplace({_PIVOT: root})
        if at_edge.has(S.NaN, S.ComplexInfinity) or not proves(at_edge, S.Zero, nothing):
            return False
        jump = apply_rules(Partial(jump, _PIVOT), nothing)[-1].after
    return True
