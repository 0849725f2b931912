"""The two sides of a step, worked out at points."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from itertools import tee

from derive.core.evaluator import Number, Place, Point


@dataclass(frozen=True)
class Row:
    """The two sides at one place of one point."""

    point: Point
    place: Place
    left: Number
    right: Number
    slack: Number

    def matches(self, value: Number) -> bool:
        return abs(self.left - value) <= 1e-10 * max(abs(self.left), abs(value)) + self.slack

    @property
    def agrees(self) -> bool:
        return self.matches(self.right)


class Rows:
    """Worked out as they are asked for, since one that differs settles most questions."""

    def __init__(self, source: Iterator[Row]) -> None:
        (self._start,) = tee(source, 1)

    def __iter__(self) -> Iterator[Row]:
        return copy(self._start)

    def __bool__(self) -> bool:
        return next(iter(self), None) is not None


def all_agree(rows: Iterable[Row]) -> bool:
    return all(row.agrees for row in rows)
