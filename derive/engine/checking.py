"""Check every step of a derivation with the reference evaluator, before anyone sees it."""

from collections.abc import Iterable, Iterator
from itertools import islice
from random import Random

from sympy import Expr

from derive.core.evaluator import Number, Point, Undefined
from derive.core.formula import Formula
from derive.core.latex import Printer
from derive.core.nodes import Index, free_indices, height, in_order
from derive.core.sampling import sample_points
from derive.engine.staged import StagedPoint
from derive.engine.steps import Step, every_step
from derive.errors import FormulaError

POINTS = 3
_SPARE_POINTS = 6  # for points that are too extreme to judge by


class CheckFailed(FormulaError):
    """The engine took a step that the evaluator rejects: a fault in the engine, not in the formula."""


def check_steps(formula: Formula, steps: Iterable[Step], original: Formula | None = None) -> None:
    """Raise unless the steps hold at several points of different sizes. Given the `original` formula, its
    names must also have kept their values."""
    every, passed = list(dict.fromkeys(every_step(steps))), 0
    points = sample_points(formula, lengths=_lengths(formula), kind=StagedPoint)
    for point in islice(points, POINTS + _SPARE_POINTS):
        try:
            false = next((step for step in every if not _holds(point, step.before, step.after)), None)
            if original and not _same_values(point, original):
                raise CheckFailed("naming the parts of the formula changed its value. Please report this")
        except Undefined:
            continue
        if false and not _is_extreme(point):
            equation = Printer(formula).equation(false.before, false.after)
            raise CheckFailed(f"the step “{false.rule}” failed its check: {equation}. Please report this")
        passed += false is None
        if passed == POINTS:
            break
    if not passed:
        raise FormulaError("found no inputs at which the formula and its derivative have real, finite values")


def _lengths(formula: Formula) -> tuple[int, ...]:
    loops = max(len(definition.entry.indices) + height(definition.body) for definition in formula.definitions)
    return (2, 3, 4) if loops <= 4 else (2, 3, 2)


def _holds(point: Point, left: Expr, right: Expr) -> bool:
    """Whether the sides agree at this point, for a few values of their free indices."""
    indices = in_order(free_indices(left) | free_indices(right))
    return all(_close(point.value(left, at), point.value(right, at)) for at in _places(point, indices))


def _places(point: Point, indices: list[Index]) -> Iterator[dict[Index, int]]:
    """All indices equal, so that every delta is 1; then neighbours different; then at random."""
    yield dict.fromkeys(indices, 1)
    if indices:
        yield {index: 1 + (k + 1) % min(2, point.length(index.size)) for k, index in enumerate(indices)}
    if len(indices) > 2:
        random = Random(len(indices))
        for _ in indices:
            yield {index: random.randint(1, min(2, point.length(index.size))) for index in indices}


def _close(a: Number, b: Number) -> bool:
    return abs(a - b) <= 1e-12 * max(abs(a), abs(b)) + 1e-19


def _is_extreme(point: Point) -> bool:
    """Whether some value is so large that even 60 digits say nothing about a derivative."""
    return any(abs(value) > 1e12 for name in point.formula.defined for value in point.table(name).values())


def _same_values(point: Point, original: Formula) -> bool:
    changed = (d for d in original.definitions if d != point.formula.defined[d.name])
    return all(_holds(point, definition.entry, definition.body) for definition in changed)
