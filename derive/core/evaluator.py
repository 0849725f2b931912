"""The reference evaluator: what an expression means, by plain loops over 60-digit numbers.

It shares no logic with the rules or the code generator, so it can judge both. A derivative is a central
difference, never a rule.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import product
from operator import add, mul
from typing import Any

from sympy import Expr, Mul, S

from derive.core import nodes
from derive.core.arbitrary import smooth_function
from derive.core.elementary import ELEMENTARY, precise
from derive.core.formula import Formula, Recurrence
from derive.core.nodes import (
    Along,
    Arbitrary,
    Cases,
    Delta,
    Determinant,
    Entry,
    Group,
    Guard,
    Index,
    Inverse,
    Label,
    Largest,
    Partial,
    Product,
    Reduction,
    Size,
    Stopped,
    Total,
)

Number = Any  # a real number of `precise`
Table = dict[tuple[int, ...], Number]  # an array, by positions as its axes count
Place = Mapping[Index, int]  # values for free indices

_NUDGE = precise.mpf(2) ** -60
_LARGEST_ARGUMENT = 1e15  # beyond it exp and sin would take all the memory and time there is
_COMBINE: dict[type, Callable[[list[Number]], Any]] = {
    Total: precise.fsum,
    Product: precise.fprod,
    Largest: max,
    Along: list,
}


class Undefined(ArithmeticError):
    """The expression has no real value at this point."""


class Point:
    """Values for the sizes and inputs of a formula, and so for every expression over its names."""

    def __init__(self, formula: Formula, sizes: Mapping[Size, int], inputs: Mapping[str, Table]) -> None:
        self.formula, self.sizes = formula, sizes
        self._tables = dict(inputs)
        self._moves: dict[tuple[Any, ...], Point] = {}
        self._base: Point | None = None  # where this point takes the names outside `_changed` from
        self._changed: set[str] = set()
        self._nudges: dict[tuple[str, tuple[int, ...]], Number] = {}  # to entries of recurrences
        self._ranges: dict[Expr, range] = {}
        self._of_matrices: dict[tuple[Any, ...], Any] = {}

    def value(self, expr: Expr, place: Place | None = None) -> Number:
        try:
            return _meaning(expr)(self, dict(place or {}))
        except ZeroDivisionError:
            raise Undefined("division by zero") from None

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
            start = int(first.xreplace(self._numbers(first)))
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
        steps = self.along(members[0].entry.shape[recurrence.axes[members[0].name]])
        try:
            for step, member in product(reversed(steps) if recurrence.backwards else steps, members):
                clock = member.entry.indices[recurrence.axes[member.name]]
                for others in self.places(index for index in member.entry.indices if index != clock):
                    place = {**others, clock: step}
                    position = tuple(place[index] for index in member.entry.indices)
                    nudge = self._nudges.get((member.name, position), 0)
                    self._tables[member.name][position] = self.value(member.body, place) + nudge
        except Undefined:
            for name in names:
                del self._tables[name]
            raise

    def derivative(self, expr: Partial, place: Place) -> Number:
        position = _position(expr.wrt.indices)(self, place)
        above, below = (
            self._moved(expr.wrt.name, position, expr.held, s).value(expr.of, place) for s in (1, -1)
        )
        return (above - below) / (2 * _NUDGE)

    def _moved(self, name: str, position: tuple[int, ...], held: tuple[str, ...], sign: int) -> "Point":
        """This point with one entry moved a little, and all that depends on it following."""
        key = name, position, held, sign
        if key not in self._moves:
            point = self._moves[key] = Point(self.formula, self.sizes, {})
            point._base, point._changed = self, self.formula.downstream(name, held)
            point._ranges, point._nudges = self._ranges, dict(self._nudges)
            if name in self.formula.recurrence_of:  # its later steps follow
                point._nudges[name, position] = self._nudges.get((name, position), 0) + sign * _NUDGE
            elif position in self.table(name):
                point._tables[name] = {
                    **self.table(name),
                    position: self.table(name)[position] + sign * _NUDGE,
                }
            else:
                point._changed = set()
        return self._moves[key]

    @property
    def unmoved(self) -> "Point":
        return self._base.unmoved if self._base else self

    def of_matrix(self, function: Callable[[Any], Any], matrix: Along, place: Place) -> Any:
        """A function of a whole matrix, worked out once for all the entries that need it."""
        key = function, matrix, frozenset((index, place[index]) for index in nodes.free_indices(matrix))
        if key not in self._of_matrices:
            self._of_matrices[key] = function(precise.matrix(self.value(matrix, place)))
        return self._of_matrices[key]


Meaning = Callable[[Point, dict[Index, int]], Number]


@lru_cache(nodes.CACHE_SIZE)
def _meaning(expr: Expr) -> Meaning:
    if isinstance(expr, Entry):
        return _entry(expr)
    if isinstance(expr, Delta):
        position = _position(expr.args)
        return lambda point, place: precise.mpf(len(set(position(point, place))) == 1)
    if isinstance(expr, Index):
        return lambda point, place: precise.mpf(place[expr])
    if isinstance(expr, Size):
        return lambda point, place: precise.mpf(point.length(expr))
    if isinstance(expr, Reduction):
        return _reduction(expr)
    if isinstance(expr, Partial):
        return lambda point, place: point.derivative(expr, place)
    if isinstance(expr, Determinant):
        return lambda point, place: precise.mpf(point.of_matrix(precise.det, expr.args[0], place))
    if isinstance(expr, Inverse):
        return _inverse(expr)
    if not expr.args:
        constant = _constant(expr)
        return lambda point, place: constant
    arguments = [_meaning(argument) for argument in nodes.parts(expr)]
    first = arguments[0]
    if isinstance(expr, Group):
        return first
    if isinstance(expr, Stopped):
        return lambda point, place: first(point.unmoved, place)
    if isinstance(expr, Label):
        return lambda point, place: first(point, place) + point.along(expr.size).start
    if isinstance(expr, Guard):
        compare, second = nodes.COMPARISONS[expr.relation], arguments[1]
        return lambda point, place: precise.mpf(compare(first(point, place), second(point, place)))
    if isinstance(expr, Cases):
        return lambda point, place: arguments[1 if first(point, place) else 2](point, place)
    if isinstance(expr, Arbitrary):
        smooth = smooth_function(expr.name, expr.orders)
        return lambda point, place: smooth([argument(point, place) for argument in arguments])
    if expr.is_Mul and (masks := list(filter(_selects, expr.args))):
        return _masked([*map(_meaning, masks)], _meaning(Mul(*(set(expr.args) - set(masks)))))
    if expr.is_Add or expr.is_Mul:
        combine = add if expr.is_Add else mul
        return lambda point, place: reduce(combine, [argument(point, place) for argument in arguments])
    if expr.is_Pow and expr.exp.is_Integer:
        exponent = int(expr.exp)
        return lambda point, place: first(point, place) ** exponent
    function = precise.power if expr.is_Pow else ELEMENTARY[expr.func].value
    return lambda point, place: _apply(function, [argument(point, place) for argument in arguments])


def _entry(entry: Entry) -> Meaning:
    name, position = entry.name, _position(entry.indices)

    def meaning(point: Point, place: dict[Index, int]) -> Number:
        key = position(point, place)
        value = point.table(name).get(key)
        return point.outside(name, key) if value is None else value

    return meaning


def _position(indices: Sequence[Expr]) -> Callable[[Point, Any], tuple[int, ...]]:
    if all(index.is_Integer or isinstance(index, Index) for index in indices):
        keys: list[Any] = [int(index) if index.is_Integer else index for index in indices]
        return lambda point, place: tuple([place.get(key, key) for key in keys])
    meanings = [_meaning(index) for index in indices]

    def position(point: Point, place: Any) -> tuple[Any, ...]:
        values = (meaning(point, place) for meaning in meanings)
        return tuple(int(value) if precise.isint(value) else value for value in values)

    return position


def _inverse(expr: Inverse) -> Meaning:
    matrix, position = expr.args[0], _position(expr.args[1:])

    def meaning(point: Point, place: dict[Index, int]) -> Number:
        row, column = (k - point.along(matrix.index.size).start for k in position(point, place))
        return point.of_matrix(precise.inverse, matrix, place)[row, column]

    return meaning


def _selects(factor: Expr) -> bool:
    """Whether the factor is made of guards and deltas alone, as 1 − δ is."""
    if factor.is_Add or factor.is_Mul:
        return all(part.is_Number or _selects(part) for part in factor.args)
    return isinstance(factor, Delta | Guard)


def _constant(expr: Expr) -> Number:
    if expr.is_Rational:
        return precise.mpf(expr.p) / expr.q
    if expr in (S.Pi, S.Exp1):
        return +precise.pi if expr is S.Pi else +precise.e
    if expr is S.NegativeInfinity:  # what a maximum over part of an axis takes for the rest
        return precise.ninf
    raise Undefined(f"{expr} is not a real number")


def _apply(function: Callable[..., Number], arguments: list[Number]) -> Number:
    if function != precise.log and abs(arguments[-1]) > _LARGEST_ARGUMENT:
        raise Undefined("overflow")
    result = function(*arguments)
    if isinstance(result, precise.mpc) or not precise.isfinite(result):
        raise Undefined("outside the domain of a logarithm or a power")
    return result


def _reduction(expr: Reduction) -> Meaning:
    body, index, combine = _meaning(expr.body), expr.index, _COMBINE[type(expr)]

    def meaning(point: Point, place: dict[Index, int]) -> Number:
        return combine([body(point, {**place, index: value}) for value in point.along(index.size)])

    return meaning


def _masked(masks: list[Meaning], rest: Meaning) -> Meaning:
    """A product with guards or deltas in it. What they leave out need not have a value."""

    def meaning(point: Point, place: dict[Index, int]) -> Number:
        weight = reduce(mul, [mask(point, place) for mask in masks])
        return weight * rest(point, place) if weight else weight

    return meaning
