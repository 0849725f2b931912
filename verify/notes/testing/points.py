"""Points to test a step at: of unequal sizes, on every branch, and where the stated facts hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, product
from math import prod
from random import Random

import numpy as np
from sympy import Expr, Rational

from derive.core.contents import atoms, has
from derive.core.elementary import Maximum, Minimum
from derive.core.evaluator import Number, Point, Table, Undefined
from derive.core.formula import Formula, Recurrence
from derive.core.nodes import Determinant, Guard, Index, Inverse, Size, names
from derive.core.number_systems import QUICK
from verify.notes.testing.roots import find_root

MOST_ENTRIES = 2_000  # in the inputs of one point
_MOST_GROWTH = 3  # rounds of lengthening an axis
_SPARE_DIRECTIONS = 3

Shaper = Callable[[np.ndarray, Random], np.ndarray]
Gap = tuple[Expr, Sequence[Index]]  # an expression that must be 0 for all values of the indices


class Outside(Undefined):
    """An entry that is not in its array: the step says nothing about this place."""


class FencedPoint(Point):
    """Only a recurrence may read past the end of an array."""

    is_scanning = False

    def outside(self, name: str, position: tuple[int, ...]) -> Number:
        if not (self.is_scanning or name in self.formula.start_of):
            raise Outside
        return super().outside(name, position)

    def _scan(self, recurrence: Recurrence, names: list[str]) -> None:
        before, self.is_scanning = self.is_scanning, True
        try:
            super()._scan(recurrence, names)
        finally:
            self.is_scanning = before


@dataclass(frozen=True)
class Draw:
    """How the inputs of one point are drawn."""

    low: float
    high: float
    lengths: tuple[int, ...] = (3, 2, 4)
    digits: int = 4
    shapers: Mapping[str, Shaper] = field(default_factory=dict)  # what makes an input symmetric, say
    counts: Mapping[str, Expr] = field(default_factory=dict)  # inputs that are the length of an axis
    swing: int = 1  # of the functions that nobody defined
    spread: float = 1  # each input is scaled by a factor of its own, down to one over this


def across_branches(bodies: Sequence[Expr], are_mild: bool) -> list[Draw]:
    """On both sides of the largest and the smallest number that is written, and of any two inputs.

    Facts are met to a fixed number of places, so they need mild points.
    """
    written = [abs(float(n)) for body in bodies for n in atoms(body, Rational) if 1e-15 < abs(n) < 1e6]
    near, far = min([0.3, *written]) / 3, 3 * max([2, *written])
    swing = round(10 * far)
    draws = [Draw(-size, size, (2,), swing=sign * swing) for size in (0.5, 2, far) for sign in (1, -1)]
    draws += [Draw(sign * size / 2, sign * size, (2,)) for size in {far, min(far, 30)} for sign in (1, -1)]
    if are_mild:
        return draws
    draws += [Draw(low, far, (2,), swing=swing, spread=100) for low in (-far, -far, 0, 0, 0)]
    return [*draws, Draw(-near, near, (2,), digits=20)]


class Sampler:
    """Draws points of one formula. The inputs in `zeros` are 0, and the `gaps` are closed."""

    def __init__(self, formula: Formula, zeros: Sequence[str], gaps: Sequence[Gap]) -> None:
        self.formula, self.zeros, self.gaps = formula, zeros, gaps
        bodies = [definition.body for definition in formula.definitions]
        self._least = formula.least_sizes()
        self._windows = [
            size for size in formula.sizes if size.length is not None and not size.length.is_number
        ]
        self._is_inverted = any(has(body, Inverse, Determinant) for body in bodies)
        tests = (g for body in bodies for g in atoms(body, Guard) if g.relation in ("=", "neq"))
        # max(0, u) = 0 is true on a whole branch, and whole numbers would only land on its edge.
        self._tests = [test for test in tests if not has(test, Maximum, Minimum)]

    def point(self, draw: Draw, seed: int) -> Point:
        """Raises Undefined if the facts cannot be met from there."""
        formula, random = self.formula, Random(seed)
        empty = Point(
            formula, self._with_room(self._sizes(draw), min(*draw.lengths, 2)), {}, swing=draw.swing
        )
        if any(empty.length(size) < 1 for size in formula.sizes):
            raise Undefined("an axis has no entries")
        if sum(prod(map(empty.length, entry.shape)) for entry in formula.entries.values()) > MOST_ENTRIES:
            raise Undefined("the arrays are too large")
        arrays = {name: self._array(name, empty, draw, random) for name in formula.inputs}
        point = _point(empty, arrays)
        fixed = {*self.zeros, *formula.labels, *draw.counts, *draw.shapers}
        return _meeting(point, arrays, self.gaps, fixed) if self.gaps else point

    def _sizes(self, draw: Draw) -> dict[Size, int]:
        """Two sums over j that nothing else sizes are as long as each other."""
        free = {
            size: size if size.named else size.letters for size in self.formula.sizes if size.length is None
        }
        turns = dict(zip(dict.fromkeys(free.values()), cycle(draw.lengths)))
        return {
            size: int(size.name) if size.name.isdigit() else max(turns[kind], self._least.get(size, 0))
            for size, kind in free.items()
        }

    def _with_room(self, sizes: dict[Size, int], least: int) -> dict[Size, int]:
        """A window that fits in one place only would hide its stride and its direction."""

        def shortfall(trial: dict[Size, int]) -> int:
            point = Point(self.formula, trial, {})
            return sum(max(least - point.length(size), 0) for size in self._windows)

        for _ in range(_MOST_GROWTH if self._windows else 0):
            longer = [{**sizes, size: sizes[size] + 1} for size in sizes if not size.name.isdigit()]
            longer += [{**sizes, size: sizes[size] + 3} for size in sizes if not size.name.isdigit()]
            sizes = min([sizes, *longer], key=shortfall)
        return sizes

    def _array(self, name: str, empty: Point, draw: Draw, random: Random) -> np.ndarray:
        axes = self.formula.inputs[name].shape
        shape = tuple(map(empty.length, axes))
        if name in draw.counts or (name in self.zeros and name not in draw.shapers):
            return np.full(shape, float(empty.length(draw.counts[name]) if name in draw.counts else 0))
        classes = self._classes(name, empty)
        numbers = [
            random.choice(classes) if classes else round(random.uniform(draw.low, draw.high), draw.digits)
            for _ in range(prod(shape))
        ]
        values = np.array(numbers, float).reshape(shape)
        if draw.spread != 1 and not classes:
            values = values / draw.spread ** random.random()
        if self._is_inverted and len(shape) > 1 and axes[-1] == axes[-2]:
            values = values + np.eye(shape[-1]) * abs(draw.high) * shape[-1]  # far from singular
        if name in draw.shapers:
            with np.errstate(all="ignore"):
                values = draw.shapers[name](values, random)
            if not np.isfinite(values).all():
                raise Undefined("zeros cannot be scaled to 1")
        return values

    def _classes(self, name: str, empty: Point) -> Sequence[float]:
        """The few values of an input that picks an entry, or that is tested for equality."""
        if name in self.formula.labels:
            return range(empty.length(self.formula.labels[name]))
        tests = [guard for guard in self._tests if name in names(guard)]
        tested = {float(side) for guard in tests for side in guard.args[:2] if side.is_Number}
        return sorted(tested | ({1.0} if len(tested) > 1 else {0.0, 1.0})) if tests else ()


def _point(like: Point, arrays: Mapping[str, np.ndarray]) -> Point:
    def table(name: str) -> Table:
        positions = product(*map(like.along, like.formula.inputs[name].shape))
        return dict(zip(positions, arrays[name].ravel().tolist(), strict=True))

    return FencedPoint(like.formula, like.sizes, {name: table(name) for name in arrays}, QUICK, like.swing)


def _meeting(start: Point, arrays: dict[str, np.ndarray], gaps: Sequence[Gap], fixed: set[str]) -> Point:
    """The point nearby at which the gaps close."""
    formula = start.formula
    used = set().union(*(names(gap) for gap, _ in gaps))
    used |= {name for definition in formula.needed(used) for name in names(definition.body)}
    moving = [name for name in arrays if name in used - fixed]
    cuts = np.cumsum([arrays[name].size for name in moving], dtype=int)
    if not moving or cuts[-1] > 60:
        raise Undefined("the facts cannot be met")

    origin = np.concatenate([arrays[name].ravel() for name in moving])

    def at(values: np.ndarray) -> Point:
        parts = zip(moving, np.split(values, cuts[:-1]), strict=True)
        return _point(start, arrays | {name: part.reshape(arrays[name].shape) for name, part in parts})

    def misses(point: Point) -> np.ndarray:
        return np.array([float(value) for gap, indices in gaps for value in _values(point, gap, indices)])

    # A few more directions than equations will do, and each costs an evaluation.
    error = misses(start)
    count = min(len(origin), error.size + _SPARE_DIRECTIONS)
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(len(origin), count)))[0]

    def residuals(values: np.ndarray) -> np.ndarray:
        return misses(at(origin + directions @ values))

    root = find_root(residuals, error, count)
    if root is None:
        raise Undefined("the facts cannot be met")
    return at(origin + directions @ root)


def _values(point: Point, expr: Expr, indices: Sequence[Index]) -> Iterator[Number]:
    for place in point.places(indices):
        try:
            yield point.value(expr, place)
        except Outside:
            continue
