"""The reference evaluator: what an expression means, by plain loops over 60-digit numbers.

It shares no logic with the rules or the code generator, so it can judge both. A derivative is a central
difference, never a rule.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import Any

from sympy import Expr, S

from derive.core import nodes
from derive.core.elementary import precise
from derive.core.formula import Formula, Recurrence
from derive.core.nodes import Along, Index, OneStep, Partial, Size
from derive.core.values import Number, Undefined, meaning_of, position_of

__all__ = ["Number", "Place", "Point", "Table", "Undefined"]

Table = dict[tuple[int, ...], Number]  # an array, by positions as its axes count
Place = Mapping[Index, int]  # values for free indices

_NUDGE = precise.mpf(2) ** -60
_LARGEST_ARGUMENT = 1e15  # beyond it exp and sin would take all the memory and time there is


@lru_cache(4096)
def _called(function: Callable[..., Number], *arguments: Number) -> Number:
    """Moving one entry leaves most arguments as they were."""
    return function(*arguments)


class Point:
    """Values for the sizes and inputs of a formula, and so for every expression over its names."""

    def __init__(self, formula: Formula, sizes: Mapping[Size, int], inputs: Mapping[str, Table]) -> None:
        self.formula, self.sizes = formula, sizes
        self._tables = dict(inputs)
        self._moves: dict[tuple[Any, ...], Point] = {}
        self._base: Point | None = None  # where this point takes the names outside `_changed` from
        self._changed: set[str] = set()
        self._nudges: dict[tuple[str, tuple[int, ...]], Number] = {}  # to entries of recurrences
        self._nudged: tuple[str, tuple[int, ...]] | None = None  # the last of them
        self._ranges: dict[Expr, range] = {}
        self.remembered: dict[tuple[Any, ...], Any] = {}  # sums and inverses that are worked out
        self.branches: set[tuple[Expr, bool]] = set()  # how the guards have come out here

    def value(self, expr: Expr, place: Place | None = None) -> Number:
        try:
            return meaning_of(expr)(self, dict(place or {}))
        except ZeroDivisionError:
            raise Undefined("division by zero") from None

    @staticmethod
    def call(function: Callable[..., Number], arguments: list[Number]) -> Number:
        if function != precise.log and abs(arguments[-1]) > _LARGEST_ARGUMENT:
            raise Undefined("overflow")
        try:
            result = _called(function, *arguments)
        except ValueError:
            raise Undefined("at a pole") from None
        if isinstance(result, precise.mpc) or not precise.isfinite(result):
            raise Undefined("outside the domain of a logarithm or a power")
        return result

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
        for values in product(*(self.along(index.size) for index in indices)):
            yield dict(zip(indices, values, strict=True))

    def table(self, name: str) -> Table:
        if name not in self._tables:
            if self._base and name not in self._changed:
                self._tables[name] = self._base.table(name)
            else:
                self._compute(name)
        return self._tables[name]

    def outside(self, name: str, position: tuple[int, ...]) -> Number:
        """An entry that is not in its array."""
        recurrence = self.formula.recurrence_of.get(name)
        if recurrence and name in recurrence.starts:
            axis = recurrence.axes[name]
            if position[axis] == self.along(self.formula.entries[name].shape[axis]).start - 1:
                return self.table(recurrence.starts[name])[position[:axis] + position[axis + 1 :]]
        return precise.zero

    def _compute(self, name: str) -> None:
        # Earlier definitions first, from a stack, so that a deep network needs no deep recursion.
        pending = [name]
        while pending:
            recurrence = self.formula.recurrence_of.get(pending[-1])
            together = list(filter(self._is_missing, recurrence.axes)) if recurrence else pending[-1:]
            used = set().union(*map(self.formula.uses, together))
            missing = [other for other in used if self._is_missing(other) and other not in together]
            pending += missing
            if missing or pending.pop() in self._tables:
                continue
            if recurrence:
                self._scan(recurrence, together)
            else:
                definition = self.formula.defined[together[0]]
                self._tables[definition.name] = {
                    tuple(place.values()): self.value(definition.body, place)
                    for place in self.places(definition.entry.indices)
                }

    def _is_missing(self, name: str) -> bool:
        return name not in self._tables and (not self._base or name in self._changed)

    def _scan(self, recurrence: Recurrence, names: list[str]) -> None:
        members = [definition for definition in self.formula.definitions if definition.name in names]
        self._tables |= {name: {} for name in names}
        # Up to the entry that was nudged, all is as it was.
        untouched = self._base if self._nudged and self._nudged[0] in names else None
        steps = self.along(members[0].entry.shape[recurrence.axes[members[0].name]])
        try:
            for step, member in product(reversed(steps) if recurrence.backwards else steps, members):
                clock = member.entry.indices[recurrence.axes[member.name]]
                for others in self.places(index for index in member.entry.indices if index != clock):
                    place = {**others, clock: step}
                    position = tuple(place[index] for index in member.entry.indices)
                    if untouched and (member.name, position) != self._nudged:
                        self._tables[member.name][position] = untouched.table(member.name)[position]
                        continue
                    untouched, nudge = None, self._nudges.get((member.name, position), 0)
                    self._tables[member.name][position] = self.value(member.body, place) + nudge
        except Undefined:
            for name in names:
                del self._tables[name]
            raise

    def derivative(self, expr: Partial, place: Place) -> Number:
        position, of = position_of(expr.wrt.indices)(self, place), expr.of
        if isinstance(expr, OneStep):
            step = self.formula.defined[of.name]
            of, place = (
                step.body,
                dict(zip(step.entry.indices, position_of(of.indices)(self, place), strict=True)),
            )
        above, below = (self._moved(expr.wrt.name, position, expr.held, s).value(of, place) for s in (1, -1))
        return (above - below) / (2 * _NUDGE)

    def _moved(self, name: str, position: tuple[int, ...], held: tuple[str, ...], sign: int) -> "Point":
        """This point with one entry moved a little, and all that depends on it following."""
        key = name, position, held, sign
        if key not in self._moves:
            point = self._moves[key] = Point(self.formula, self.sizes, {})
            point._base, point._changed = self, self.formula.downstream(name, held)
            point._ranges, point._nudges = self._ranges, dict(self._nudges)
            if name in self.formula.recurrence_of and name not in held:  # its later steps follow
                point._nudged = name, position
                point._nudges[name, position] = self._nudges.get((name, position), 0) + sign * _NUDGE
            elif position in self.table(name):
                point._tables[name] = {
                    **self.table(name),
                    position: self.table(name)[position] + sign * _NUDGE,
                }
            else:
                point._changed = set()
        return self._moves[key]

    def source_of(self, names: frozenset[str]) -> "Point":
        """The least moved point at which these names have the same values, so that its sums serve again."""
        starts = map(self.formula.start_of.get, names)
        is_same = self._changed.isdisjoint(names) and self._changed.isdisjoint(starts)
        return self._base.source_of(names) if self._base and is_same else self

    @property
    def unmoved(self) -> "Point":
        return self._base.unmoved if self._base else self

    def of_matrix(self, function: Callable[[Any], Any], matrix: Along, place: Place) -> Any:
        """A function of a whole matrix, worked out once for all the entries that need it."""
        key = function, matrix, frozenset((index, place[index]) for index in nodes.free_indices(matrix))
        if key not in self.remembered:
            self.remembered[key] = function(precise.matrix(self.value(matrix, place)))
        return self.remembered[key]
