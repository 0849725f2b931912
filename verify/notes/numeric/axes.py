"""Which lengths must agree.

Axes join as a test meets them; the groups that stay apart get unequal lengths.
"""

from collections.abc import Hashable
from itertools import cycle

from verify.notes.meaning.terms import Unreadable


class Misfit(Unreadable):
    """The shapes do not fit."""


class Restart(Exception):
    """Something that the evaluation relied on has changed, such as a length."""


class Axis:
    __slots__ = ("_joined", "_length", "is_fixed")

    def __init__(self, length: int, is_fixed: bool = False) -> None:
        self._joined: Axis | None = None
        self._length, self.is_fixed = length, is_fixed

    def root(self) -> "Axis":
        axis = self
        while axis._joined is not None:
            axis = axis._joined
        return axis

    def __len__(self) -> int:
        return self.root()._length

    def __bool__(self) -> bool:
        return True

    def join(self, other: "Axis") -> None:
        kept, lost = self.root(), other.root()
        if kept is lost:
            return
        if lost.is_fixed:
            kept, lost = lost, kept
        if lost.is_fixed and kept._length != lost._length:
            raise Misfit(f"lengths {lost._length} and {kept._length} do not fit")
        lost._joined = kept
        if kept._length != lost._length:
            raise Restart


class Axes(dict[Hashable, Axis]):
    def __init__(self, length: int) -> None:
        self.length = length

    def __missing__(self, key: Hashable) -> Axis:
        self[key] = Axis(self.length)
        return self[key]

    def free_groups(self) -> list[Axis]:
        return list({id(root): root for axis in self.values() if not (root := axis.root()).is_fixed}.values())

    def resize(self, lengths: tuple[int, ...]) -> None:
        for root, length in zip(self.free_groups(), cycle(lengths)):
            root._length = length
