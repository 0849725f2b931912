"""Check every step of a derivation with the reference evaluator, before anyone sees it."""

from collections.abc import Iterable, Iterator
from itertools import islice
from random import Random

from sympy import Expr, Mul

from derive.core.evaluator import Number, Point, Undefined
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.memory import memoized
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Guard,
    Index,
    Partial,
    free_indices,
    height,
    in_order,
    opened,
    parts,
)
from derive.core.number_systems import QUICK, WIDE, NumberSystem
from derive.core.sampling import sample_points
from derive.engine.kinks import edge_of
from derive.engine.segments import SegmentedPoint
from derive.engine.steps import Step, every_step
from derive.errors import FormulaError

POINTS = 3
_FEW_ENTRIES = 90
_SPARE_POINTS = 6  # for points that are too extreme to judge by


class CheckFailed(FormulaError):
    """The engine took a step that the evaluator rejects: a fault in the engine, not in the formula."""


def check_steps(formula: Formula, steps: Iterable[Step], original: Formula | None = None) -> None:
    """Raise unless the steps hold at several points of different sizes. Given the `original` formula, its
    names must also have kept their values."""
    every = list(dict.fromkeys(every_step(steps)))
    try:
        _check_in(QUICK, formula, every, original)
    except OverflowError:
        _check_in(WIDE, formula, every, original)


def _check_in(numbers: NumberSystem, formula: Formula, every: list[Step], original: Formula | None) -> None:
    points = sample_points(formula, 0, _lengths(formula), SegmentedPoint, _ties(formula, every), numbers)
    passed = 0
    reached: set[tuple[Expr, bool]] = set()
    for point in islice(points, POINTS + _SPARE_POINTS):
        if passed >= POINTS and point.branches <= reached:
            continue  # a further point is worth its time only if it takes a new branch
        branches = set(point.branches)
        try:
            false = next((step for step in every if not _holds(point, step.before, step.after)), None)
            if false and _is_on_a_kink(point):  # there only the slopes by the inputs need exist
                smooth = (step for step in every if not _needs_smoothness(step, formula))
                false = next((step for step in smooth if not _holds(point, step.before, step.after)), None)
            if original and not _same_values(point, original):
                raise CheckFailed("naming the parts of the formula changed its value. Please report this")
        except Undefined:
            continue
        if false and not _is_extreme(point):
            equation = Printer(formula).equation(false.before, false.after)
            raise CheckFailed(f"the step “{false.rule}” failed its check: {equation}. Please report this")
        passed += false is None
        reached |= branches
        if passed >= POINTS and all((guard, not holds) in reached for guard, holds in reached):
            break
    if not passed:
        raise FormulaError("found no inputs at which the formula and its derivative have real, finite values")


def _lengths(formula: Formula) -> tuple[int, ...]:
    """The longest axes only for a formula with few entries to work out."""

    def loops(definition: Definition) -> int:
        sizes = (getattr(size, "length", None) or size for size in definition.entry.shape)
        return sum(len(Mul.make_args(size)) for size in sizes) + height(definition.body)

    entries = sum(3 ** loops(definition) for definition in formula.definitions)
    return (2, 3, 4) if entries <= _FEW_ENTRIES and len(formula.recurrence_of) <= 2 else (2, 3, 2)


def _ties(formula: Formula, steps: list[Step]) -> set[str]:
    """The inputs that are tested for equality, unless a derivative moves them off it."""
    guards = (guard for definition in formula.definitions for guard in definition.body.atoms(Guard))
    sides = (side for guard in guards if guard.relation in ("=", "neq") for side in guard.args[:2])
    tested = {side.name for side in sides if isinstance(side, Entry) and side.name in formula.inputs}
    moved = (part.wrt.name for step in steps for part in step.before.atoms(Partial))
    return tested.difference(moved) if tested else tested


def _holds(point: Point, left: Expr, right: Expr) -> bool:
    """Whether the sides agree at this point, for a few values of their free indices."""
    indices = in_order(free_indices(left) | free_indices(right))
    places = _places(point, indices, _depends_on_place(left) or _depends_on_place(right))
    return all(_close(_side(point, left, at), _side(point, right, at)) for at in places)


def _side(point: Point, expr: Expr, place: dict[Index, int]) -> Number:
    """The value of one side of a step, which is mostly a side of the next one too."""
    key = _side, expr, frozenset((index, place[index]) for index in free_indices(expr))
    if key not in point.remembered:
        point.remembered[key] = point.value(expr, place)
    return point.remembered[key]


@memoized
def _depends_on_place(expr: Expr) -> bool:
    """Whether it matters where on its axis an index is, and not only whether it equals another."""
    if isinstance(expr, Entry | Delta):
        return not all(
            isinstance(at, Index) for at in (expr.args if isinstance(expr, Delta) else expr.indices)
        )
    return isinstance(expr, Guard | Cases | Index) or any(map(_depends_on_place, parts(expr)))


def _places(point: Point, indices: list[Index], reach_ends: bool) -> Iterator[dict[Index, int]]:
    """All indices equal, so that every delta is 1; then neighbours different; then at random."""
    axes, random = [point.along(index.size) for index in indices], Random(len(indices))
    chosen = [[axis[0] for axis in axes], [axis[(k + 1) % min(2, len(axis))] for k, axis in enumerate(axes)]]
    if len(indices) > 2:
        chosen += [[random.choice(axis[:2]) for axis in axes] for _ in indices]
    if reach_ends:
        chosen += [[axis[-1] for axis in axes], [axis[-(k % 2 == 0)] for k, axis in enumerate(axes)]]
        chosen += [
            [axis[-(k % 2)] for k, axis in enumerate(axes)],
            *([*map(random.choice, axes)] for _ in indices),
        ]
    return (dict(zip(indices, values, strict=True)) for values in dict.fromkeys(map(tuple, chosen)))


def _close(a: Number, b: Number) -> bool:
    return a == b or abs(a - b) <= 1e-12 * max(abs(a), abs(b)) + 1e-19


def _needs_smoothness(step: Step, formula: Formula) -> bool:
    partials = step.before.atoms(Partial) | step.after.atoms(Partial)
    moves_a_definition = any(partial.wrt.name in formula.defined for partial in partials)
    return step.rule == "kinks cancel" or (step.rule != "result" and moves_a_definition)


def _is_on_a_kink(point: Point) -> bool:
    """As every point is for |z_i − max z|."""
    edges = (edge_of(part) for definition in point.formula.definitions for part in opened(definition.body))
    return any(
        point.value(edge, place) == 0
        for edge in edges
        if edge is not None
        for place in point.places(in_order(free_indices(edge)))
    )


def _is_extreme(point: Point) -> bool:
    """Whether some value is so large that even 60 digits say nothing about a derivative."""
    return any(abs(value) > 1e12 for name in point.formula.defined for value in point.table(name).values())


def _same_values(point: Point, original: Formula) -> bool:
    changed = (d for d in original.definitions if d != point.formula.defined[d.name])
    return all(_holds(point, definition.entry, definition.body) for definition in changed)
