"""The value of each kind of node at a point of the reference evaluator, as a function that is built once."""

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from math import prod
from operator import add, mul
from typing import TYPE_CHECKING, Any

from sympy import Expr, Mul, Rational, S

from derive.core import nodes
from derive.core.arbitrary import smooth_function
from derive.core.elementary import ELEMENTARY, precise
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

if TYPE_CHECKING:
    from derive.core.evaluator import Point

Number = Any  # a real number of `precise`

_SINGULAR = 1e-40  # a determinant this much smaller than the product of its rows' lengths is only rounding
_COMBINE: dict[type, Callable[[list[Number]], Any]] = {
    Total: precise.fsum,
    Product: precise.fprod,
    Largest: max,
    Along: list,
}


class Undefined(ArithmeticError):
    """The expression has no real value at this point."""


Meaning = Callable[["Point", dict[Index, int]], Number]


@lru_cache(nodes.CACHE_SIZE)
def meaning_of(expr: Expr) -> Meaning:
    if isinstance(expr, Entry):
        return _entry(expr)
    if isinstance(expr, Delta):
        position = position_of(expr.args)
        return lambda point, place: precise.one if len(set(position(point, place))) == 1 else precise.zero
    if isinstance(expr, Index):
        return lambda point, place: precise.mpf(place[expr])
    if isinstance(expr, Size):
        return lambda point, place: precise.mpf(point.length(expr))
    if isinstance(expr, Reduction):
        return _reduction(expr)
    if isinstance(expr, Partial):
        return lambda point, place: point.derivative(expr, place)
    if isinstance(expr, Determinant):
        return lambda point, place: point.of_matrix(_determinant, expr.args[0], place)
    if isinstance(expr, Inverse):
        return _inverse(expr)
    if expr is S.Infinity:  # what cases take where none applies: an error only if that place is reached
        return lambda point, place: _constant(expr)
    if not expr.args:
        constant = _constant(expr)
        return lambda point, place: constant
    arguments = [meaning_of(argument) for argument in nodes.parts(expr)]
    first = arguments[0]
    if isinstance(expr, Group):
        return first
    if isinstance(expr, Stopped):
        return lambda point, place: first(point.unmoved, place)
    if isinstance(expr, Label):
        return lambda point, place: first(point, place) + point.along(expr.size).start
    if isinstance(expr, Guard):
        return _guard(expr, *arguments)
    if isinstance(expr, Cases):
        return lambda point, place: arguments[1 if first(point, place) else 2](point, place)
    if isinstance(expr, Arbitrary):
        smooth = smooth_function(expr.name, expr.orders)
        return lambda point, place: smooth([argument(point, place) for argument in arguments])
    if expr.is_Mul and (masks := list(filter(selects, expr.args))):
        return _masked([*map(meaning_of, masks)], meaning_of(Mul(*(f for f in expr.args if f not in masks))))
    if expr.is_Add or expr.is_Mul:
        combine = add if expr.is_Add else mul
        return lambda point, place: reduce(combine, [argument(point, place) for argument in arguments])
    if expr.is_Pow and expr.exp.is_Integer:
        exponent = int(expr.exp)
        return lambda point, place: first(point, place) ** exponent
    function = precise.power if expr.is_Pow else ELEMENTARY[expr.func].value
    return lambda point, place: point.call(function, [argument(point, place) for argument in arguments])


def _entry(entry: Entry) -> Meaning:
    name, position = entry.name, position_of(entry.indices)

    def meaning(point: "Point", place: dict[Index, int]) -> Number:
        key = position(point, place)
        value = point.table(name).get(key)
        return point.outside(name, key) if value is None else value

    return meaning


def position_of(indices: Sequence[Expr]) -> Callable[["Point", Any], tuple[int, ...]]:
    if all(index.is_Integer or isinstance(index, Index) for index in indices):
        keys: list[Any] = [int(index) if index.is_Integer else index for index in indices]
        return lambda point, place: tuple([place.get(key, key) for key in keys])
    counts = [_count(index) for index in indices]
    return lambda point, place: tuple([count(point, place) for count in counts])


def _count(expr: Expr) -> Meaning:
    """A position in Python's whole numbers, which are quicker. One between two entries stays as it is."""
    if isinstance(expr, Index):
        return lambda point, place: place[expr]
    if isinstance(expr, Size):
        return lambda point, place: len(point.along(expr))
    if expr.is_Integer:
        number = int(expr)
        return lambda point, place: number
    if (expr.is_Add or expr.is_Mul) and all(number.is_Integer for number in expr.atoms(Rational)):
        counts, combine = [_count(part) for part in expr.args], sum if expr.is_Add else prod
        return lambda point, place: combine([count(point, place) for count in counts])
    meaning = meaning_of(expr)
    return lambda point, place: int(value) if precise.isint(value := meaning(point, place)) else value


def _inverse(expr: Inverse) -> Meaning:
    matrix, position = expr.args[0], position_of(expr.args[1:])

    def meaning(point: "Point", place: dict[Index, int]) -> Number:
        row, column = position(point, place)
        rows, columns = point.along(matrix.body.index.size), point.along(matrix.index.size)
        if row not in rows or column not in columns:
            return precise.zero
        return point.of_matrix(_inverted, matrix, place)[row - rows.start, column - columns.start]

    return meaning


def _constant(expr: Expr) -> Number:
    if expr.is_Rational:
        return precise.mpf(expr.p) / expr.q
    if expr in (S.Pi, S.Exp1):
        return +precise.pi if expr is S.Pi else +precise.e
    if expr is S.NegativeInfinity:  # what a maximum over part of an axis takes for the rest
        return precise.ninf
    raise Undefined(f"{expr} is not a real number")


def _reduction(expr: Reduction) -> Meaning:
    body, index, combine = meaning_of(expr.body), expr.index, _COMBINE[type(expr)]

    free, used = tuple(nodes.free_indices(expr)), nodes.names(expr)
    is_local = not expr.has(Partial, Guard, Stopped)

    def meaning(point: "Point", place: dict[Index, int]) -> Number:
        point = point.source_of(used) if is_local else point
        key = meaning, *[place[other] for other in free]
        if key not in point.remembered:
            values = [body(point, {**place, index: value}) for value in point.along(index.size)]
            point.remembered[key] = combine(values)
        return point.remembered[key]

    return meaning


def _masked(masks: list[Meaning], rest: Meaning) -> Meaning:
    """A product with guards or deltas in it. What they leave out need not have a value."""

    def meaning(point: "Point", place: dict[Index, int]) -> Number:
        weight, failure = precise.one, None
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
        return weight * rest(point, place)

    return meaning


def _guard(expr: Guard, left: Meaning, right: Meaning) -> Meaning:
    compare = nodes.COMPARISONS[expr.relation]

    def meaning(point: "Point", place: dict[Index, int]) -> Number:
        point = point.unmoved  # a derivative is the slope of the case that applies, even at a tie
        holds = bool(compare(left(point, place), right(point, place)))
        point.branches.add((expr, holds))
        return precise.one if holds else precise.zero

    return meaning


def _determinant(matrix: Any) -> Number:
    try:
        value = precise.mpf(precise.det(matrix))
    except TypeError:  # mpmath finds no pivot in a column of zeros
        return precise.zero
    bound = precise.fprod(precise.norm(row) for row in matrix.tolist())
    return value if abs(value) > _SINGULAR * bound else precise.zero


def _inverted(matrix: Any) -> Any:
    if not _determinant(matrix):
        raise Undefined("a singular matrix")
    return precise.inverse(matrix)
