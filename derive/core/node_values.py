"""The value of each kind of node at a point of the reference evaluator, as a function that is built once."""

from collections.abc import Callable
from math import prod
from typing import Any, Protocol

from sympy import Expr, Rational, S

from derive.core import nodes
from derive.core.arbitrary import smooth_function
from derive.core.contents import has
from derive.core.elementary import ELEMENTARY, precise
from derive.core.elimination import determinant, inverted
from derive.core.memory import memoized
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
    selects,
)
from derive.core.number_systems import Number, NumberSystem, Undefined


class Environment(Protocol):
    """What a node asks of the `evaluator.Point` at which it is worked out."""

    known: dict[str, dict[tuple[int, ...], Number]]
    remembered: dict[tuple[Any, ...], Any]
    branches: set[tuple[Expr, bool]]
    swing: int

    @property
    def unmoved(self) -> "Environment": ...
    def source_of(self, names: frozenset[str]) -> "Environment": ...
    def length(self, size: Expr) -> int: ...
    def along(self, size: Expr) -> range: ...
    def worked_out(self, name: str) -> dict[tuple[int, ...], Number]: ...
    def outside(self, name: str, position: tuple[int, ...]) -> Number: ...
    def derivative(self, expr: Partial, place: dict[Index, int]) -> Number: ...
    def of_matrix(self, function: Callable[[Any], Any], matrix: Along, place: dict[Index, int]) -> Any: ...


Evaluation = Callable[[Environment, dict[Index, int]], Number]

_COMBINE: dict[type, Callable[[list[Number]], Any]] = {Product: prod, Largest: max, Along: list}


@memoized
def evaluation_of(expr: Expr, numbers: NumberSystem) -> Evaluation:
    if isinstance(expr, Entry):
        return _entry(expr, numbers)
    if isinstance(expr, Delta):
        position, one, zero = position_of(expr.args, numbers), numbers.number(1), numbers.number(0)
        return lambda point, place: one if len(set(position(point, place))) == 1 else zero
    if isinstance(expr, Index):
        return lambda point, place: numbers.number(place[expr])
    if isinstance(expr, Size):
        return lambda point, place: numbers.number(point.length(expr))
    if isinstance(expr, Reduction):
        return _reduction(expr, numbers)
    if isinstance(expr, Partial):
        return lambda point, place: point.derivative(expr, place)
    if isinstance(expr, Determinant):
        return lambda point, place: point.of_matrix(determinant, expr.args[0], place)
    if isinstance(expr, Inverse):
        return _inverse(expr, numbers)
    if expr is S.Infinity:  # what cases take where none applies: an error only if that place is reached
        return lambda point, place: _constant(expr)
    if not expr.args:
        constant = numbers.number(_constant(expr))
        return lambda point, place: constant
    arguments = [evaluation_of(argument, numbers) for argument in nodes.parts(expr)]
    first = arguments[0]
    if isinstance(expr, Group):
        return first
    if isinstance(expr, Stopped):
        return lambda point, place: first(point.unmoved, place)
    if isinstance(expr, Label):
        return lambda point, place: first(point, place) + point.along(expr.size).start
    if isinstance(expr, Guard):
        return _guard(expr, numbers, *arguments)
    if isinstance(expr, Cases):
        return lambda point, place: arguments[1 if first(point, place) else 2](point, place)
    if isinstance(expr, Arbitrary):
        smooth = smooth_function(expr.name, expr.orders, numbers)
        return lambda point, place: smooth([argument(point, place) for argument in arguments], point.swing)
    if expr.is_Mul and any(is_mask := [*map(selects, expr.args)]):
        masks, rest = (
            [a for a, own in zip(arguments, is_mask, strict=True) if own == b] for b in (True, False)
        )
        return _masked(masks, rest)
    if expr.is_Add or expr.is_Mul:
        return (_sum if expr.is_Add else _product)(*arguments)
    if expr.is_Pow and expr.exp.is_Integer:
        exponent = int(expr.exp)
        return lambda point, place: first(point, place) ** exponent
    function = numbers.function(precise.power if expr.is_Pow else ELEMENTARY[expr.func].value)
    return lambda point, place: function(*[argument(point, place) for argument in arguments])


def _sum(first: Evaluation, *others: Evaluation) -> Evaluation:
    def evaluate(point: Environment, place: dict[Index, int]) -> Number:
        value = first(point, place)
        for other in others:
            value = value + other(point, place)
        return value

    return evaluate


def _product(first: Evaluation, *others: Evaluation) -> Evaluation:
    def evaluate(point: Environment, place: dict[Index, int]) -> Number:
        value = first(point, place)
        for other in others:
            value = value * other(point, place)
        return value

    return evaluate


def _entry(entry: Entry, numbers: NumberSystem) -> Evaluation:
    name, position = entry.name, position_of(entry.indices, numbers)

    def evaluate(point: Environment, place: dict[Index, int]) -> Number:
        key = position(point, place)
        value = (point.known.get(name) or point.worked_out(name)).get(key)
        return point.outside(name, key) if value is None else value

    return evaluate


@memoized
def position_of(
    indices: tuple[Expr, ...], numbers: NumberSystem
) -> Callable[[Environment, Any], tuple[int, ...]]:
    if not indices:
        return lambda point, place: ()
    if all(index.is_Integer or isinstance(index, Index) for index in indices):
        keys: list[Any] = [int(index) if index.is_Integer else index for index in indices]
        return lambda point, place: tuple(map(place.get, keys, keys))
    counts = [_count(index, numbers) for index in indices]
    return lambda point, place: tuple([count(point, place) for count in counts])


def _count(expr: Expr, numbers: NumberSystem) -> Evaluation:
    """A position in Python's whole numbers, which are quicker. One between two entries stays as it is."""
    if isinstance(expr, Index):
        return lambda point, place: place[expr]
    if isinstance(expr, Size):
        return lambda point, place: len(point.along(expr))
    if expr.is_Integer:
        number = int(expr)
        return lambda point, place: number
    if (expr.is_Add or expr.is_Mul) and all(number.is_Integer for number in expr.atoms(Rational)):
        return (_sum if expr.is_Add else _product)(*(_count(part, numbers) for part in expr.args))
    evaluate = evaluation_of(expr, numbers)
    return lambda point, place: value if (value := evaluate(point, place)) % 1 else int(value)


def _inverse(expr: Inverse, numbers: NumberSystem) -> Evaluation:
    matrix, position = expr.args[0], position_of(expr.args[1:], numbers)
    axes = matrix.body.index.size, matrix.index.size

    def evaluate(point: Environment, place: dict[Index, int]) -> Number:
        row, column = position(point, place)
        rows, columns = map(point.along, axes)
        if row not in rows or column not in columns:
            return numbers.number(0)
        return point.of_matrix(inverted, matrix, place)[row - rows.start][column - columns.start]

    return evaluate


def _constant(expr: Expr) -> Number:
    if expr.is_Rational:
        return precise.mpf(expr.p) / expr.q
    if expr in (S.Pi, S.Exp1):
        return +precise.pi if expr is S.Pi else +precise.e
    if expr is S.NegativeInfinity:  # what a maximum over part of an axis takes for the rest
        return precise.ninf
    raise Undefined(f"{expr} is not a real number")


def _reduction(expr: Reduction, numbers: NumberSystem) -> Evaluation:
    body, index = evaluation_of(expr.body, numbers), expr.index
    combine = numbers.total if isinstance(expr, Total) else _COMBINE[type(expr)]
    free, used = tuple(nodes.free_indices(expr)), nodes.names(expr)
    is_local = not has(expr, Partial, Guard, Stopped)

    def evaluate(point: Environment, place: dict[Index, int]) -> Number:
        point = point.source_of(used) if is_local else point
        key = body, combine, index, *map(place.__getitem__, free)
        if (result := point.remembered.get(key)) is None:
            inner, values = dict(place), []
            for position in point.along(index.size):
                inner[index] = position
                values.append(body(point, inner))
            result = point.remembered[key] = combine(values)
        return result

    return evaluate


def _masked(masks: list[Evaluation], factors: list[Evaluation]) -> Evaluation:
    """A product with guards or deltas in it. What they leave out need not have a value."""

    def evaluate(point: Environment, place: dict[Index, int]) -> Number:
        weight, failure = 1, None
        for mask in masks:
            try:
                value = mask(point, place)
            except ArithmeticError as error:  # another guard may leave this one out
                failure = error
                continue
            if not value:
                return value
            weight *= value
        if failure:
            raise failure
        for factor in factors:
            weight *= factor(point, place)
        return weight

    return evaluate


def _guard(expr: Guard, numbers: NumberSystem, left: Evaluation, right: Evaluation) -> Evaluation:
    compare, one, zero = nodes.COMPARISONS[expr.relation], numbers.number(1), numbers.number(0)

    def evaluate(point: Environment, place: dict[Index, int]) -> Number:
        point = point.unmoved  # a derivative is the slope of the case that applies, even at a tie
        holds = bool(compare(left(point, place), right(point, place)))
        point.branches.add((expr, holds))
        return one if holds else zero

    return evaluate
