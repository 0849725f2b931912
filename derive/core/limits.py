"""Which conditions of a sum, product or maximum are written as its limits."""

from dataclasses import dataclass, field

from sympy import Expr, Mul, S

from derive.core.conditions import is_condition
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Guard,
    Index,
    Largest,
    Product,
    Reduction,
    free_indices,
    walk,
    without,
)
from derive.core.ranges import ends, gap_of, step_of


@dataclass
class Limits:
    """`body` is taken from `lower` to `upper`, or to the ends of the axis, where the `conditions` hold."""

    body: Expr
    lower: Expr | None = None
    upper: Expr | None = None
    conditions: list[Expr] = field(default_factory=list)


def limits_of(expr: Reduction) -> Limits:
    index = expr.index
    conditions, body, must_move = _taken_apart(expr)
    limits, staying = Limits(body), []
    for condition in conditions:
        gap = gap_of(condition)
        step = None if gap is None else step_of(gap, index)
        if step in (1, -1) and not _stays_on_axis(index - step * gap, index, step):
            limits.conditions.append(condition)
        elif step == 1 and limits.lower is None:
            limits.lower = index - gap
        elif step == -1 and limits.upper is None:
            limits.upper = index + gap
        elif must_move or (index in free_indices(condition) and _names_a_set(condition, index)):
            limits.conditions.append(condition)
        else:
            staying.append(condition)
    limits.body = Mul(*staying, *Mul.make_args(body)) if staying else body
    return limits


def _stays_on_axis(limit: Expr, index: Index, step: Expr) -> bool:
    """Whether it can stand in place of the end of the axis."""
    before, past = ends(limit, index.size)
    return not free_indices(limit) or (before if step == 1 else past) == 1


def _taken_apart(expr: Reduction) -> tuple[list[Expr], Expr, bool]:
    """The conditions, what stands where they hold, and whether they make sense only as limits."""
    body = expr.body
    if not isinstance(expr, Product | Largest):
        guards = list(filter(is_condition, Mul.make_args(body)))
        return guards, without(body, guards), False
    neutral = S.One if isinstance(expr, Product) else S.NegativeInfinity
    conditions: list[Expr] = []
    for delta in (part for part in walk(body) if isinstance(part, Delta) and expr.index in part.args):
        factors = Mul.make_args(expr.body - delta)
        if neutral == 1 and 1 - delta in factors:  # δ + (1 − δ) f
            conditions, body = [1 - delta], Mul(*(f for f in factors if f != 1 - delta))
    while isinstance(body, Cases) and body.args[2] == neutral:
        conditions, body = [*conditions, *Mul.make_args(body.args[0])], body.args[1]
    return conditions, body, True


def _names_a_set(condition: Expr, index: Index) -> bool:
    """As k ≠ i and t_j ≥ t_i do. An indicator such as that of z_j > 0 reads better as a factor."""
    if isinstance(delta := 1 - condition, Delta):
        return index in delta.args
    if not isinstance(condition, Guard):
        return False
    left, right = condition.args[:2]
    return isinstance(left, Entry) and isinstance(right, Entry) and left.name == right.name
