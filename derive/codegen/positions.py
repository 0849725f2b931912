"""Index expressions as places in arrays."""

from typing import Self

from sympy import Expr, S, floor

from derive.core.memory import memoized
from derive.core.nodes import Index, Label, Size, first_of, free_indices, in_order
from derive.core.ranges import ends, is_whole, step_of

_NEW = "#axis"


class Clock(Size):
    """The step at which the loop of a recurrence stands, counted from 1 along the axis `size`."""

    __slots__ = ("size",)
    size: Expr

    def __new__(cls, name: str, size: Expr) -> Self:
        clock = super().__new__(cls, "step", (name,))
        clock.size = size
        return clock

    def _hashable_content(self) -> tuple[tuple[str, ...], Expr]:
        return self.letters, self.size

    def as_index(self, index: Index) -> dict[Expr, Expr]:
        """The replacement that puts an index in its place."""
        return {self: index - first_of(self.size) + 1}


def new_axis(length: Expr, first: Expr = S.One) -> Expr:
    """An axis that the formula does not have."""
    return length if length.is_Integer and first == 1 else Size(_NEW, (), False, first, length)


def without_new_axes(size: Expr) -> Expr:
    return size.xreplace({new: without_new_axes(new.length) for new in size.atoms(Size) if new.name == _NEW})


@memoized
def affine(position: Expr) -> tuple[Expr, dict[Index, Expr]] | None:
    """The part without indices, and the step of each index. None if there is a label, or no such form."""
    steps = {index: step_of(position, index) for index in in_order(free_indices(position))}
    if position.has(Label) or None in steps.values():
        return None
    return position.xreplace(dict.fromkeys(steps, S.Zero)).expand(), steps


@memoized
def is_inside(position: Expr, size: Expr) -> bool:
    """Whether the position is sure to lie on the axis."""
    for clock in position.atoms(Clock):
        position = position.xreplace(clock.as_index(Index("step", clock.size)))
    return is_whole(position) and ends(position, size) == (1, 1)


def is_numbered(position: Expr, size: Expr) -> bool:
    """Whether it is an entry such as z_3, for which the arguments are checked to be long enough."""
    offset = position - first_of(size)
    return bool(offset.is_Integer and offset >= 0 and not size.is_Integer)


def family(size: Expr) -> Expr:
    """The size that this one grows with: N for the N − K + 1 outputs of a convolution."""
    if size.is_Integer or size.length is None:
        return size
    length = size.length.replace(floor, lambda x: x).expand()
    growing = [other for other in length.atoms(Size) if length.coeff(other).is_positive]
    return family(growing[0]) if len(growing) == 1 else size
