"""What a delta says about its indices, which may be shifted, scaled or picked by a label."""

from collections.abc import Iterator
from typing import NamedTuple

from sympy import Add, Expr, Mul, S

from derive.core.memory import memoized
from derive.core.nodes import Delta, Index, Label, free_indices, in_order, sort_key
from derive.core.ranges import ends, is_derived, is_never_negative, on_axis, step_of


class Solution(NamedTuple):
    """The delta is 1 just where `index` = `value`, and `guards` say that this lies on the index's axis."""

    index: Index
    value: Expr
    guards: Expr


def solve(left: Expr, right: Expr, index: Index) -> Solution | None:
    for side, other in (left, right), (right, left):
        if side == index and index not in free_indices(other):
            return Solution(index, other, on_axis(other, index.size))
    gap = left - right
    if any(index in free_indices(label) for label in gap.atoms(Label)):
        return None
    if (step := step_of(gap, index)) not in (1, -1):
        return None
    value = index - step * gap
    if index in free_indices(value):
        value = value.expand()
    return Solution(index, value, Mul(*ends(value, index.size)))


def best_solution(deltas: list[Delta], bound: list[Index]) -> Solution | None:
    """Which sum to work out first: one that needs no guard, or else that over a convolution's output."""
    found = []
    for solution in _solutions(deltas, bound):
        if solution.guards == 1:
            return solution
        found.append(solution)
    return min(found, key=lambda solution: not is_derived(solution.index.size), default=None)


def _solutions(deltas: list[Delta], bound: list[Index]) -> Iterator[Solution]:
    for delta in sorted(deltas, key=sort_key):
        for index in (index for side in delta.args for index in in_order(free_indices(side))):
            if index in bound and (solution := solve(delta.args[0], delta.args[1], index)):
                yield solution


def substitution(delta: Delta) -> dict[Index, Expr]:
    """The index that the factors beside a delta do without: δ_ij f_j = δ_ij f_i, and δ_jy f_j = δ_jy f_y."""
    first, second = delta.args
    if isinstance(first, Index) and isinstance(second, Index):
        return {second: first} if first.size == second.size else {}
    for index, other in (first, second), (second, first):
        is_fixed = isinstance(other, Label) or not free_indices(other)
        if isinstance(index, Index) and is_fixed and index not in free_indices(other):
            return {index: other}
    return {}


@memoized
def simplest_delta(delta: Delta) -> Expr:
    """0 if the sides never meet. Two positions in blocks are equal if their blocks and places in them are."""
    if all(side.is_Atom or isinstance(side, Label) for side in delta.args):
        return delta
    gap = (delta.args[0] - delta.args[1]).expand()
    if is_never_negative(gap - 1) or is_never_negative(-gap - 1):
        return S.Zero
    steps = {abs(step) for index in free_indices(gap) if (step := step_of(gap, index))} - {S.One}
    for block in sorted(steps, key=sort_key):
        whole = Add(*(term / block for term in Add.make_args(gap) if (term / block).as_numer_denom()[1] == 1))
        rest = (gap - block * whole).expand()
        if is_never_negative(block - 1 - rest) and is_never_negative(block - 1 + rest):
            return _is_zero(whole) * _is_zero(rest)
    is_shorter = len(Add.make_args(gap)) < sum(len(Add.make_args(side.expand())) for side in delta.args)
    return _is_zero(gap) if is_shorter and len(free_indices(gap)) > 1 else delta


def _is_zero(gap: Expr) -> Expr:
    positive = Add(*(term for term in Add.make_args(gap) if term.as_coeff_Mul()[0] > 0))
    return Delta(positive, positive - gap)
