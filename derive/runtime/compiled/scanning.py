"""Scans along the lanes of a vector. Each round doubles how far back a lane has taken in, all in float64."""

from collections.abc import Callable, Iterator
from typing import Any

from derive.runtime.compiled.control import Cell, counted, lanes, rarely, steps_back
from derive.runtime.compiled.memory import Join
from derive.runtime.compiled.numbers import (
    DOUBLE,
    Numeric,
    Ramp,
    real,
    register_width,
    select,
    tracing,
    whole,
)
from derive.runtime.compiled.picking import mutual


def single_lanes(start: Any, stop: Any) -> Iterator[Ramp]:
    return lanes(start, stop, registers=0)


def lanes_back(start: Any, stop: Any) -> Iterator[Ramp]:
    width = register_width()
    for turn in steps_back(0, (whole(stop - start) + width - 1) // width):
        with tracing(left=stop - start - turn * width):
            yield Ramp(start + turn * width, 1, width)


class LaneScan:
    """One scan, a register at a time."""

    def __init__(self, join: Join, backwards: bool) -> None:
        self._join, self._backwards, self._width = join, backwards, register_width()
        self._carry = Cell(self._wide(join.neutral()))

    def running(self, term: Numeric) -> Numeric:
        term = self._wide(term)
        for distance in self._distances():
            term = self._join.step(term, self._earlier(term, distance, self._join.neutral()))
        return self._kept(self._join.step(self._carry.value, term))

    def linear(self, gain: Numeric, term: Numeric) -> Numeric:
        """h = gain · the h before + term. A gain of 0 cuts off what came before, and any gain keeps a 0."""
        gain, term = (self._wide(select(counted(self._width), x, 0)) for x in (gain, term))

        def scanned(times: Callable[[Numeric, Numeric], Numeric]) -> Numeric:
            a, b = gain, term
            for distance in self._distances():
                a, b = times(a, self._earlier(a, distance, 1)), b + times(a, self._earlier(b, distance, 0))
            return b + times(a, self._carry.value)

        usual = scanned(lambda a, b: a * b)
        return self._kept(rarely(usual != usual, lambda: scanned(mutual), usual))

    def _wide(self, x: Any) -> Numeric:
        return real(x).to(DOUBLE).repeated(self._width)

    def _distances(self) -> list[int]:
        return [1 << k for k in range(self._width.bit_length() - 1)]

    def _earlier(self, x: Numeric, distance: int, beyond: float) -> Numeric:
        places = (lane + (distance if self._backwards else -distance) for lane in range(self._width))
        return x.picked([k if 0 <= k < self._width else self._width for k in places], self._wide(beyond))

    def _kept(self, results: Numeric) -> Numeric:
        self._carry.value = results.picked([0 if self._backwards else self._width - 1] * self._width)
        return results
