"""Seeded points at which a formula is defined and its assumptions hold."""

from collections.abc import Collection, Iterator
from random import Random

from derive.core.elementary import precise
from derive.core.evaluator import Number, Point, Table, Undefined
from derive.core.formula import Assumption, Formula
from derive.core.nodes import Along, Size, free_indices, in_order, names
from derive.core.number_systems import WIDE, NumberSystem
from derive.errors import FormulaError

_ATTEMPTS = 120
_PATIENCE = 5  # failures in a row before other sizes are tried
_NEGLIGIBLE = 1e-40


def sample_points(
    formula: Formula,
    seed: int = 0,
    lengths: tuple[int, ...] = (2, 3),
    kind: type[Point] = Point,
    ties: Collection[str] = (),
    numbers: NumberSystem = WIDE,
) -> Iterator[Point]:
    """Points without end, unless none can be found. Sizes take the `lengths` in turn, so that neighbouring
    sizes differ, and each size changes from one point to the next. The inputs in `ties` are small whole
    numbers, so that tests for equality go both ways."""
    random, found, failures, streak = Random(seed), 0, 0, 0
    least, free = formula.least_sizes(), [size for size in formula.sizes if size.length is None]
    inverted = _inverted_inputs(formula)
    while failures < _ATTEMPTS:
        # Some sizes leave no value at all, as those that make XᵀX singular do.
        shift, stride = found + streak // _PATIENCE, streak < _PATIENCE * len(lengths)
        turn = {size: lengths[(k * stride + shift) % len(lengths)] for k, size in enumerate(free)}
        sizes = {size: length + max(0, least.get(size, 0) - min(lengths)) for size, length in turn.items()}
        _make_room(formula, sizes)
        try:
            inputs = _inputs(formula, sizes, random, failures, ties, inverted if found % 2 == 0 else ())
            point = kind(formula, sizes, inputs, numbers)
            for definition in formula.definitions:
                point.table(definition.name)
        except Undefined:
            failures, streak = failures + 1, streak + 1
        else:
            found, streak = found + 1, 0
            yield point


def _inverted_inputs(formula: Formula) -> list[str]:
    """The square inputs that stand under an inverse or a determinant."""
    matrices = (matrix for definition in formula.definitions for matrix in definition.body.atoms(Along))
    used = set().union(*map(names, matrices))
    shapes = {name: entry.shape for name, entry in formula.inputs.items() if name in used}
    return [name for name, shape in shapes.items() if len(shape) > 1 and shape[-1] == shape[-2]]


def _make_room(formula: Formula, sizes: dict[Size, int]) -> None:
    """Lengthen axes until those that follow from them, such as a convolution's output, have two entries."""
    for size in (size for size in formula.sizes if size.length is not None):
        for _ in range(_ATTEMPTS):
            if (length := Point(formula, sizes, {}).length(size)) >= 2:
                break
            longer = ({**sizes, other: sizes[other] + 2} for other in sizes)
            helpful = next((s for s in longer if Point(formula, s, {}).length(size) > length), sizes)
            sizes |= {other: value + (helpful[other] > value) for other, value in sizes.items()}


def _inputs(
    formula: Formula,
    sizes: dict[Size, int],
    random: Random,
    failures: int,
    ties: Collection[str],
    dominant: Collection[str],
) -> dict[str, Table]:
    empty, tables = Point(formula, sizes, {}), {}
    for name, entry in formula.inputs.items():
        low, high = _interval(random, failures)
        classes = empty.length(formula.labels[name]) if name in formula.labels else 3 * (name in ties)
        tables[name] = {
            tuple(place.values()): precise.mpf(
                random.randrange(classes) if classes else random.uniform(low, high)
            )
            for place in empty.places(entry.indices)
        }
    for name in dominant:  # far from singular, and positive definite if it is symmetric
        rows = empty.length(formula.inputs[name].shape[-1])
        tables[name] = {at: value + 1.5 * rows * (at[-1] == at[-2]) for at, value in tables[name].items()}
    for name in dict.fromkeys(assumption.on for assumption in formula.assumptions):
        constraints = [assumption for assumption in formula.assumptions if assumption.on == name]
        tables[name] = _project(formula, sizes, tables, name, constraints)
    return tables


def _interval(random: Random, failures: int) -> tuple[float, float]:
    """Both signs at first. Where logs and roots refuse those: probabilities, then ranges at random."""
    if failures < 2:
        return -1.5, 1.5
    if failures < 8:
        return 0.1, 0.9
    scale = random.choice([1, 1, 1, 1, -1]) * 10.0 ** random.randint(-2, 1 + failures // 30)
    return 0.4 * scale, 0.9 * scale


def _project(
    formula: Formula,
    sizes: dict[Size, int],
    tables: dict[str, Table],
    name: str,
    constraints: list[Assumption],
) -> Table:
    """The nearest values for `name` that meet the constraints. Positive entries move in proportion to their
    size, so that labels stay positive."""
    start = tables[name]

    def residuals(table: Table) -> list[Number]:
        point = Point(formula, sizes, {**tables, name: table})
        gaps = [constraint.left - constraint.right for constraint in constraints]
        return [
            point.value(gap, place) for gap in gaps for place in point.places(in_order(free_indices(gap)))
        ]

    is_positive = all(value > 0 for value in start.values())
    scale = {key: precise.sqrt(value) if is_positive else precise.one for key, value in start.items()}
    offsets = residuals(start)
    columns = [residuals({**start, key: start[key] + scale[key]}) for key in start]
    basis: list[tuple[list[Number], Number]] = []  # orthonormal rows, each with its right side
    for k, offset in enumerate(offsets):
        row, target = [column[k] - offset for column in columns], -offset
        for other, other_target in basis:
            overlap = precise.fdot(row, other)
            row = [a - overlap * b for a, b in zip(row, other, strict=True)]
            target -= overlap * other_target
        if (norm := precise.norm(row)) > _NEGLIGIBLE:
            basis.append(([value / norm for value in row], target / norm))
        elif abs(target) > _NEGLIGIBLE:
            raise FormulaError(f"the assumptions on {name} cannot all hold, or hold only for some sizes")
    return {
        key: start[key] + scale[key] * precise.fsum(row[k] * target for row, target in basis)
        for k, key in enumerate(start)
    }
