"""Points to test a step at: of unequal sizes, on every branch, and where the stated facts hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

import numpy as np
from sympy import Expr

from derive.core.elementary import precise
from derive.core.evaluator import Number, Point, Table, Undefined
from derive.core.formula import Formula
from derive.core.nodes import Determinant, Guard, Index, Inverse, Size, names

MOST_ENTRIES = 2_000  # in the inputs of one point
_STEPS = 21  # towards a point at which the facts hold
_MET = 1e-13

Shaper = Callable[[np.ndarray, Random], np.ndarray]
Gap = tuple[Expr, Sequence[Index]]  # an expression that must be 0 for all values of the indices


class Outside(Undefined):
    """An entry that is not in its array: the step says nothing about this place."""


class FencedPoint(Point):
    def outside(self, name: str, position: tuple[int, ...]) -> Number:
        recurrence = self.formula.recurrence_of.get(name)
        if recurrence is None or name not in recurrence.starts:
            raise Outside
        return super().outside(name, position)


@dataclass(frozen=True)
class Draw:
    """How the inputs of one point are drawn."""

    low: float
    high: float
    lengths: tuple[int, ...] = (3, 2, 4)
    digits: int = 4
    shapers: Mapping[str, Shaper] = field(default_factory=dict)  # what makes an input symmetric, say
    counts: Mapping[str, Expr] = field(default_factory=dict)  # inputs that are the length of an axis


def draw_point(
    formula: Formula, draw: Draw, seed: int, zeros: Sequence[str] = (), gaps: Sequence[Gap] = ()
) -> Point:
    """Raises Undefined if the facts cannot be met from there."""
    random, least = Random(seed), formula.least_sizes()
    free = [size for size in formula.sizes if size.length is None]
    # Two sums over j that nothing else sizes are as long as each other.
    kinds = list(dict.fromkeys(size if size.named else size.letters for size in free))
    turns = {
        size: draw.lengths[kinds.index(size if size.named else size.letters) % len(draw.lengths)]
        for size in free
    }
    sizes = {
        size: int(size.name) if size.name.isdigit() else max(turns[size], least.get(size, 0)) for size in free
    }
    empty = Point(formula, sizes, {})
    if any(empty.length(size) < 1 for size in formula.sizes):
        raise Undefined("an axis has no entries")
    if (
        sum(np.prod([empty.length(size) for size in entry.shape]) for entry in formula.entries.values())
        > MOST_ENTRIES
    ):
        raise Undefined("the arrays are too large")
    bodies = [definition.body for definition in formula.definitions]
    is_inverted = any(body.has(Inverse, Determinant) for body in bodies)
    tests = [guard for body in bodies for guard in body.atoms(Guard) if guard.relation in ("=", "neq")]
    arrays = {}
    for name, entry in formula.inputs.items():
        shape = tuple(empty.length(size) for size in entry.shape)
        values = np.array(
            [round(random.uniform(draw.low, draw.high), draw.digits) for _ in range(int(np.prod(shape)))]
        ).reshape(shape)
        if is_inverted and len(shape) > 1 and entry.shape[-1] == entry.shape[-2]:
            values = values + np.eye(shape[-1]) * abs(draw.high) * shape[-1]  # far from singular
        tested = [
            float(side)
            for guard in tests
            if name in names(guard)
            for side in guard.args[:2]
            if side.is_Number
        ]
        if name in formula.labels or any(name in names(guard) for guard in tests):
            classes = (
                range(empty.length(formula.labels[name]))
                if name in formula.labels
                else sorted({*tested, 1.0} if len(set(tested)) > 1 else {*tested, 0.0, 1.0})
            )
            values = np.array([random.choice(classes) for _ in range(values.size)], float).reshape(shape)
        if name in draw.shapers:
            with np.errstate(all="ignore"):
                values = draw.shapers[name](values, random)
            if not np.isfinite(values).all():
                raise Undefined("zeros cannot be scaled to 1")
        arrays[name] = (
            values * 0 + (empty.length(draw.counts[name]) if name in draw.counts else 0)
            if name in zeros or name in draw.counts
            else values
        )
    point = _point(formula, sizes, arrays)
    return _meeting(point, arrays, gaps, {*zeros, *formula.labels, *draw.counts}) if gaps else point


def _point(formula: Formula, sizes: Mapping[Size, int], arrays: Mapping[str, np.ndarray]) -> Point:
    empty = Point(formula, sizes, {})

    def table(name: str) -> Table:
        places = empty.places(formula.inputs[name].indices)
        return {
            tuple(place.values()): precise.mpf(value)
            for place, value in zip(places, arrays[name].ravel().tolist(), strict=True)
        }

    return FencedPoint(formula, sizes, {name: table(name) for name in arrays})


def _meeting(start: Point, arrays: dict[str, np.ndarray], gaps: Sequence[Gap], fixed: set[str]) -> Point:
    """The point nearby at which the gaps close, by Newton's method with the shortest steps."""
    formula = start.formula
    used = set().union(*(names(gap) for gap, _ in gaps))
    used |= {name for definition in formula.needed(used) for name in names(definition.body)}
    moving = [name for name in arrays if name in used - fixed]
    cuts = np.cumsum([arrays[name].size for name in moving], dtype=int)
    if not moving or cuts[-1] > 60:
        raise Undefined("the facts cannot be met")

    def at(values: np.ndarray) -> Point:
        moved = {
            name: part.reshape(arrays[name].shape)
            for name, part in zip(moving, np.split(values, cuts[:-1]), strict=True)
        }
        return _point(formula, start.sizes, arrays | moved)

    def residuals(values: np.ndarray) -> np.ndarray:
        point = at(values)
        return np.array([float(value) for gap, indices in gaps for value in _values(point, gap, indices)])

    values = np.concatenate([arrays[name].ravel() for name in moving])
    error, slopes = residuals(values), None
    first = abs(error).max(initial=0)
    for number in range(_STEPS):
        if number > _STEPS // 3 and abs(error).max() > 1e-3 * first:
            break
        if not error.size or not np.all(np.isfinite(error)) or abs(values).max() > 1e4:
            break
        if abs(error).max() < _MET:
            return at(values)
        if slopes is None:
            slopes = np.array(
                [(residuals(values + 1e-7 * unit) - error) / 1e-7 for unit in np.eye(len(values))]
            ).T
        if not np.all(np.isfinite(slopes)):
            break
        step = -np.linalg.lstsq(slopes, error, rcond=1e-6)[0]
        if not step @ step:
            break
        after = residuals(values := values + step)
        slopes = slopes + np.outer(after - error - slopes @ step, step) / (step @ step)  # Broyden's update
        error = after
    raise Undefined("the facts cannot be met")


def _values(point: Point, expr: Expr, indices: Sequence[Index]) -> Iterator[Number]:
    for place in point.places(indices):
        try:
            yield point.value(expr, place)
        except Outside:
            continue
