"""What an index tells of its axis: `x_i` runs along it, `x_{t+k}` slides over it, and `x_3` must exist."""

from sympy import Expr, S

from derive.core.nodes import (
    Index,
    free_indices,
    in_order,
)
from derive.meaning.axes import Axes, Claim, Window
from derive.meaning.bound_terms import EVERY, BoundTerm, Letter
from derive.meaning.choices import refuse
from derive.meaning.extents import Extent
from derive.meaning.ordering import Ordered

LAST_POSITION = 12  # the largest number that may stand as an index


class Indexing:
    def __init__(self, axes: Axes, ordered: Ordered) -> None:
        self.axes, self.ordered = axes, ordered
        self.has_tied_shifts = False
        self._letters: dict[Index, Letter] = {}
        self.bounds: dict[Index, tuple[Expr | None, Expr | None]] = {}
        self._shifted: set[tuple[Letter, str]] = set()

    def enter(self, letters: tuple[Letter, ...], body: BoundTerm) -> dict[Letter, Index]:
        """A new index for each letter that is bound around `body`."""
        uses = [(term.detail, place) for term in body.walk() if term.op == "name" for place in term.places]
        self._shifted |= {
            (letter, name)
            for name, place in uses
            if place.op in ("add", "product")
            for letter in place.free_letters()
        }
        return {letter: self._new_index(letter) for letter in letters}

    def _new_index(self, letter: Letter) -> Index:
        index = self.axes.index(self.axes.unknown(letter.name))
        self._letters[index] = letter
        return index

    def read_at(self, position: Expr, size: Expr, owner: BoundTerm, place: BoundTerm) -> Expr:
        """`owner` is read at this position, written as `place`, on an axis of this size."""
        node = place.node
        if isinstance(position, Index) and not (
            (self._letters[position], owner.detail) in self._shifted and self._slides(position)
        ):
            self.axes.equate(size, position.size, node)
            return position
        position, moving = position.expand(), in_order(free_indices(position))
        if (
            not all(position.coeff(index).is_Integer for index in moving)
            or not position.xreplace(dict.fromkeys(moving, S.One)).is_integer
        ):
            raise refuse("an index is a sum of whole multiples of letters; a stride must be a number", node)
        continued = self.ordered.zero_outside.union(*(r.starts for r in self.ordered.recurrences))
        has_a_start = len(moving) == 1 and owner.detail in continued
        if not moving:
            if position.is_Integer and not 0 <= position <= LAST_POSITION:
                raise refuse(f"a number as an index goes up to {LAST_POSITION}", node)
            self.axes.claim(size, Claim(position if position.is_number else None, position, node))
        elif has_a_start or any(self._letters[index].is_tied for index in moving):
            self._tie(position, moving, size, owner, place)
        elif len(moving) == 1 and position.coeff(moving[0]) == 1 and not self._slides(moving[0]):
            low, high = (
                None if end is None else position.xreplace({moving[0]: end}) for end in self.bounds[moving[0]]
            )
            self.axes.claim(size, Claim(low, high, node))
            self.has_tied_shifts = True
        elif position.coeff(moving[0]) < 0 and len(moving) == 1:  # x_{n-i+1}
            self._tie(position, moving, size, owner, place)
        else:
            self.axes.slide(Window(size, position, moving[0], node))
        return position

    def is_a_window(self, index: Index) -> bool:
        """The k of `Σ_k (x_{k+1} - x_k)`, which has one value fewer than x has entries."""
        letter = self._letters.get(index)
        return any(own is letter for own, _ in self._shifted) and self._slides(index)

    def _slides(self, index: Index) -> bool:
        """Whether it takes every value for which the entries exist."""
        return not self._letters[index].is_tied and self.bounds.get(index, (None, None))[1] is None

    def _tie(
        self, position: Expr, moving: list[Index], size: Expr, owner: BoundTerm, place: BoundTerm
    ) -> None:
        """The t of `h_t = f(x_{t-1})` runs along the axis that it is shifted on."""
        self.has_tied_shifts = True
        first = moving[0]
        is_member = any(owner.detail in recurrence.axes for recurrence in self.ordered.recurrences)
        if self._letters[first] in self.ordered.clocks and not is_member and len(moving) == 1:
            self.axes.fall_back(
                size, lambda: Extent(self.axes.reach(position)[0], self.axes.extent(first.size).length)
            )
        elif len(moving) == 1 or all(self._letters[index].node is not EVERY for index in moving):
            self.axes.equate(size, first.size, place.node)
        else:  # an equation in g_{j-k} speaks of the j for which the entries exist
            self.axes.fall_back(size, lambda: self.axes.extent(first.size))
