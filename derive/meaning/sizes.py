"""Sizes follow from use: axes that meet have the same size."""

from itertools import cycle

from sympy import Expr, Integer

from derive.core.names import python_name, unused
from derive.core.nodes import Size
from derive.meaning.spelling import refuse
from derive.syntax.tree import Node

LARGEST_LITERAL = 6  # a larger number as a size is derived and checked as a symbol, which keeps checks small


class Sizes:
    """Sets of sizes known to be equal. Each set has at most one name or number."""

    def __init__(self) -> None:
        self._parent: dict[Expr, Expr] = {}
        self._letters: list[tuple[Expr, str]] = []

    def unknown(self) -> Expr:
        return self._add(Size(f"?{len(self._parent)}", named=False))

    def named(self, name: str) -> Expr:
        is_small = name.isdigit() and int(name) <= LARGEST_LITERAL
        return self._add(Integer(name) if is_small else Size(name))

    def _add(self, size: Expr) -> Expr:
        self._parent.setdefault(size, size)
        return size

    def find(self, size: Expr) -> Expr:
        while self._parent[size] != size:
            size = self._parent[size]
        return size

    def is_known(self, size: Expr) -> bool:
        return getattr(self.find(size), "named", True)

    def same(self, first: Expr, second: Expr) -> bool:
        return self.find(first) == self.find(second)

    def equate(self, first: Expr, second: Expr, node: Node) -> None:
        first, second = self.find(first), self.find(second)
        if first != second and self.is_known(first) and self.is_known(second):
            raise refuse(f"sizes clash: an axis of size {first} meets one of size {second}", node)
        keep, drop = (second, first) if self.is_known(second) else (first, second)
        self._parent[drop] = keep

    def note_letter(self, size: Expr, letter: str) -> None:
        self._letters.append((size, letter))

    def settled(self, names: set[str]) -> dict[Expr, Expr]:
        """The final size for each one handed out, with a name and index letters unlike the given names."""
        letters: dict[Expr, dict[str, None]] = {self.find(size): {} for size in self._parent}
        for size, letter in self._letters:
            letters[self.find(size)][letter] = None
        used = {letter for _, letter in self._letters}
        taken = {python_name(name) for name in (*names, *used, *map(str, filter(self.is_known, letters)))}
        spare = cycle([letter for letter in "ijklnrst" if letter not in taken] or ["i"])
        final = {}
        for number, (size, own) in enumerate(letters.items(), 1):
            name = str(size) if self.is_known(size) else unused([*"nNMKDHB", f"n_{number}"], taken, "n")
            taken.add(name)
            is_number = size.is_Integer
            final[size] = size if is_number else Size(name, tuple(own or [next(spare)]), self.is_known(size))
        return {size: final[self.find(size)] for size in self._parent}
