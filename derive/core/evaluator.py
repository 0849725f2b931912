"""The reference evaluator: what an expression means, by plain loops over 60-digit numbers.

It shares no logic with the rules or the code generator, so it can judge both. A derivative is a central
difference, never a rule.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from typing import Any
from weakref import proxy

from sympy import Expr, S

from derive.core import nodes
from derive.core.formula import Formula, Recurrence
from derive.core.node_values import evaluation_of, position_of
from derive.core.nodes import Along, Index, OneStep, Partial, Size
from derive.core.number_systems import OUT_OF_RANGE, WIDE, Number, NumberSystem, Undefined

__all__ = ["Number", "Place", "Point", "Table", "Undefined"]

Table = dict[tuple[int, ...], Number]  # an array, by positions as its axes count
Place = Mapping[Index, int]  # values for free indices

_NUDGES = {3: 2.0**-40, 4: 2.0**-33}  # by the order of a derivative: each difference costs digits
_NUDGE = 2.0**-60


def _order(expr: Expr) -> int:
    return 1 + _order(expr.of) if isinstance(expr, Partial) else 0


class Point:
    """Values for the sizes and inputs of a formula, and so for every expression over its names."""

    def __init__(
        self,
        formula: Formula,
        sizes: Mapping[Size, int],
        inputs: Mapping[str, Mapping[tuple[int, ...], Any]],
        numbers: NumberSystem = WIDE,
        swing: int = 1,
    ) -> None:
        self.formula, self.sizes, self.numbers = formula, sizes, numbers
        self.swing = swing  # how far the functions that nobody defined range
        self.known: dict[str, Table] = {
            name: dict(zip(table, map(numbers.number, table.values()), strict=True))
            for name, table in inputs.items()
        }
        self._moves: dict[tuple[Any, ...], Point] = {}
        self._base: Point | None = None  # where this point takes the names outside `_changed` from
        self._changed: set[str] = set()
        self._nudges: dict[tuple[str, tuple[int, ...]], Number] = {}  # to entries of recurrences
        self._nudged: tuple[str, tuple[int, ...]] | None = None  # the last of them
        self._step = _NUDGE  # of the differences that this point is part of
        self._ranges: dict[Expr, range] = {}
        self.remembered: dict[tuple[Any, ...], Any] = {}  # sums and inverses that are worked out
        self.branches: set[tuple[Expr, bool]] = set()  # how the guards have come out here

    def value(self, expr: Expr, place: Place | None = None) -> Number:
        return self._computed(evaluation_of(expr, self.numbers), self, dict(place or {}))

    def table(self, name: str) -> Table:
        return self._computed(self.worked_out, name)

    def _computed(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            with self.numbers.in_use():
                return function(*arguments)
        except ZeroDivisionError:
            raise Undefined("division by zero") from None
        except OUT_OF_RANGE:
            raise OverflowError("a number is too large or too small") from None

    def length(self, size: Expr) -> int:
        if size.is_Integer:
            return int(size)
        return (
            self.sizes[size] if size.length is None else int(size.length.xreplace(self._numbers(size.length)))
        )

    def _numbers(self, expr: Expr) -> dict[Expr, Expr]:
        return {size: S(self.length(size)) for size in expr.atoms(Size)}

    def along(self, size: Expr) -> range:
        """The values of an index on this axis."""
        if size not in self._ranges:
            first = nodes.first_of(size)
            start = int(first if first.is_Integer else first.xreplace(self._numbers(first)))
            self._ranges[size] = range(start, start + self.length(size))
        return self._ranges[size]

    def places(self, indices: Iterable[Index]) -> Iterator[dict[Index, int]]:
        """Every assignment of values to the indices, the last one running fastest."""
        indices = list(indices)
        for values in product(*[self.along(index.size) for index in indices]):
            yield dict(zip(indices, values, strict=True))

    def worked_out(self, name: str) -> Table:
        """As `table`, for use while a value is worked out."""
        if name not in self.known:
            if self._base and name not in self._changed:
                self.known[name] = self._base.worked_out(name)
            else:
                self._compute(name)
        return self.known[name]

    def outside(self, name: str, position: tuple[int, ...]) -> Number:
        """An entry that is not in its array."""
        recurrence = self.formula.recurrence_of.get(name)
        if recurrence and name in recurrence.starts:
            axis = recurrence.axes[name]
            if position[axis] == self.along(self.formula.entries[name].shape[axis]).start - 1:
                return self.worked_out(recurrence.starts[name])[position[:axis] + position[axis + 1 :]]
        return self.numbers.number(0)

    def _compute(self, name: str) -> None:
        # Earlier definitions first, from a stack, so that a deep network needs no deep recursion.
        pending = [name]
        while pending:
            recurrence = self.formula.recurrence_of.get(pending[-1])
            together = list(filter(self._is_missing, recurrence.axes)) if recurrence else pending[-1:]
            used = set().union(*map(self.formula.uses, together))
            missing = [other for other in used if self._is_missing(other) and other not in together]
            pending += missing
            if missing or pending.pop() in self.known:
                continue
            if recurrence:
                self._scan(recurrence, together)
            else:
                definition = self.formula.defined[together[0]]
                body, places = (
                    evaluation_of(definition.body, self.numbers),
                    self.places(definition.entry.indices),
                )
                self.known[definition.name] = {tuple(place.values()): body(self, place) for place in places}

    def _is_missing(self, name: str) -> bool:
        return name not in self.known and (not self._base or name in self._changed)

    def _scan(self, recurrence: Recurrence, names: list[str]) -> None:
        members = [definition for definition in self.formula.definitions if definition.name in names]
        self.known |= {name: {} for name in names}
        # Up to the entry that was nudged, all is as it was.
        untouched = self._base if self._nudged and self._nudged[0] in names else None
        steps = self.along(members[0].entry.shape[recurrence.axes[members[0].name]])
        try:
            for step, member in product(reversed(steps) if recurrence.backwards else steps, members):
                body = evaluation_of(member.body, self.numbers)
                clock = member.entry.indices[recurrence.axes[member.name]]
                for others in self.places(index for index in member.entry.indices if index != clock):
                    place = {**others, clock: step}
                    position = tuple(place[index] for index in member.entry.indices)
                    if untouched and (member.name, position) != self._nudged:
                        self.known[member.name][position] = untouched.worked_out(member.name)[position]
                        continue
                    untouched, nudge = None, self._nudges.get((member.name, position), 0)
                    self.known[member.name][position] = body(self, place) + nudge
        except ArithmeticError:
            for name in names:
                del self.known[name]
            raise

    def derivative(self, expr: Partial, place: dict[Index, int]) -> Number:
        position, of = position_of(expr.wrt.indices, self.numbers)(self, place), expr.of
        if isinstance(expr, OneStep):
            own, at = self.formula.defined[of.name], position_of(of.indices, self.numbers)(self, place)
            of, place = own.body, dict(zip(own.entry.indices, at, strict=True))
        evaluate, name, held = evaluation_of(of, self.numbers), expr.wrt.name, expr.held
        step = max(self._step, _NUDGES.get(_order(expr), _NUDGE))
        above = evaluate(self._moved(name, position, held, step), place)
        below = evaluate(self._moved(name, position, held, -step), place)
        return (above - below) / (2 * step)

    def _moved(self, name: str, position: tuple[int, ...], held: tuple[str, ...], step: float) -> "Point":
        """This point with one entry moved a little, and all that depends on it following."""
        key = name, position, held, step
        if key not in self._moves:
            point = self._moves[key] = Point(self.formula, self.sizes, {}, self.numbers, self.swing)
            # With no cycle of references, a point is freed as soon as its test is over.
            point._base, point._changed = proxy(self), self.formula.downstream(name, held)
            point._ranges, point._nudges, point._step = self._ranges, dict(self._nudges), abs(step)
            if name in self.formula.recurrence_of and name not in held:  # its later steps follow
                point._nudged = name, position
                point._nudges[name, position] = self._nudges.get((name, position), 0) + step
            elif position in self.worked_out(name):
                point.known[name] = {
                    **self.worked_out(name),
                    position: self.worked_out(name)[position] + step,
                }
            else:
                point._changed = set()
        return self._moves[key]

    def source_of(self, names: frozenset[str]) -> "Point":
        """The least moved point at which these names have the same values, so that its sums serve again."""
        if not self._base or not self._changed.isdisjoint(names):
            return self
        starts = map(self.formula.start_of.get, names)
        return self._base.source_of(names) if self._changed.isdisjoint(starts) else self

    @property
    def unmoved(self) -> "Point":
        return self._base.unmoved if self._base else self

    def of_matrix(self, function: Callable[[Any], Any], matrix: Along, place: dict[Index, int]) -> Any:
        """A function of a whole matrix, worked out once for all the entries that need it."""
        key = function, matrix, frozenset((index, place[index]) for index in nodes.free_indices(matrix))
        if key not in self.remembered:
            self.remembered[key] = function(evaluation_of(matrix, self.numbers)(self, place))
        return self.remembered[key]
