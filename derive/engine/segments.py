"""A point for checking deep formulas in time that grows with their depth, and not with its square."""

from collections.abc import Mapping

from derive.core.evaluator import Number, Point, Table
from derive.core.formula import Formula
from derive.core.nodes import Entry, Index, Partial, Size, names
from derive.core.number_systems import NumberSystem

SEGMENT = 2  # definitions


class SegmentedPoint(Point):
    """Takes the derivative of a far-off scalar a segment at a time. Each is still a central difference, but
    what comes after it is measured once, and not again for every earlier name."""

    def __init__(
        self, formula: Formula, sizes: Mapping[Size, int], inputs: Mapping[str, Table], numbers: NumberSystem
    ) -> None:
        super().__init__(formula, sizes, inputs, numbers)
        self._position = {name: position for position, name in enumerate(formula.defined)}
        # An input does not cross a cut, so its first segment ends after its last use.
        uses = {name: position for user, position in self._position.items() for name in formula.uses(user)}
        self._last_seen = uses | self._position
        self._slopes: dict[tuple[Entry, int], dict[Entry, Number]] = {}

    def derivative(self, expr: Partial, place: dict[Index, int]) -> Number:
        is_scalar = isinstance(expr.of, Entry) and not expr.of.indices and expr.of.name in self._position
        if not is_scalar or expr.held or self.formula.recurrences or expr.wrt.name not in self._last_seen:
            return super().derivative(expr, place)
        return self._through(expr, place, (self._last_seen[expr.wrt.name] // SEGMENT + 1) * SEGMENT)

    def _through(self, expr: Partial, place: dict[Index, int], cut: int) -> Number:
        if cut + SEGMENT > self._position[expr.of.name]:
            return super().derivative(expr, place)
        measure = super().derivative
        slopes = self._slopes_at(expr.of, cut).items()
        return self.numbers.total(
            slope * measure(Partial(e, expr.wrt, *expr.held), place) for e, slope in slopes
        )

    def _slopes_at(self, output: Entry, cut: int) -> dict[Entry, Number]:
        """How the output changes with each entry that crosses the cut, while the others stay fixed."""
        if (output, cut) not in self._slopes:
            later = self.formula.definitions[cut : self._position[output.name] + 1]
            used = set().union(*(names(definition.body) for definition in later))
            crossing = sorted(name for name in used if self._position.get(name, cut) < cut)
            self._slopes[output, cut] = {
                entry: self._through(
                    Partial(output, entry, *(n for n in crossing if n != name)), {}, cut + SEGMENT
                )
                for name in crossing
                for entry in (Entry(name, *position) for position in self.worked_out(name))
            }
        return self._slopes[output, cut]
