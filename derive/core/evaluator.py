"""The reference evaluator: what an expression means, by plain loops over 60-digit numbers.

It shares no logic with the rules or the code generator, so it can judge both. A derivative is a central
difference, never a rule.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from itertools import product
from operator import add, mul
from typing import Any

from sympy import Expr, Mul, S

from derive.core import nodes
from derive.core.elementary import ELEMENTARY, precise
from derive.core.formula import Formula
from derive.core.nodes import Delta, Entry, Group, Index, Largest, Partial, Product, Reduction, Size, Total

Number = Any  # a real number of `precise`
Table = dict[tuple[int, ...], Number]  # an array, by positions counted from 1
Place = Mapping[Index, int]  # values for free indices

_NUDGE = precise.mpf(2) ** -60
_LARGEST_ARGUMENT = 1e15  # beyond it exp and sin would take all the memory and time there is
_COMBINE: dict[type, Callable[[Number, Number], Number]] = {Total: add, Product: mul, Largest: max}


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

    def value(self, expr: Expr, place: Place | None = None) -> Number:
        try:
            return _meaning(expr)(self, dict(place or {}))
        except ZeroDivisionError:
            raise Undefined("division by zero") from None

    def length(self, size: Expr) -> int:
        return int(size) if size.is_Integer else self.sizes[size]

    def places(self, indices: Iterable[Index]) -> Iterator[dict[Index, int]]:
        """Every assignment of values to the indices, the last one running fastest."""
        indices = list(indices)
        for values in product(*(range(1, self.length(index.size) + 1) for index in indices)):
            yield dict(zip(indices, values, strict=True))

    def table(self, name: str) -> Table:
        if name not in self._tables:
            if self._base and name not in self._changed:
                self._tables[name] = self._base.table(name)
            else:
                self._compute(name)
        return self._tables[name]

    def _compute(self, name: str) -> None:
        # Earlier definitions first, from a stack, so that a deep network needs no deep recursion.
        pending = [name]
        while pending:
            definition = self.formula.defined[pending[-1]]
            missing = [
                used
                for used in nodes.names(definition.body)
                if used not in self._tables and (not self._base or used in self._changed)
            ]
            pending += missing
            if not missing and pending.pop() not in self._tables:
                self._tables[definition.name] = {
                    tuple(place.values()): self.value(definition.body, place)
                    for place in self.places(definition.entry.indices)
                }

    def derivative(self, expr: Partial, place: Place) -> Number:
        position = _position(expr.wrt.indices)(place)
        above, below = (
            self._moved(expr.wrt.name, position, expr.held, s).value(expr.of, place) for s in (1, -1)
        )
        return (above - below) / (2 * _NUDGE)

    def _moved(self, name: str, position: tuple[int, ...], held: tuple[str, ...], sign: int) -> "Point":
        """This point with one entry moved a little, and all that depends on it following."""
        key = name, position, held, sign
        if key not in self._moves:
            table = dict(self.table(name))
            table[position] += sign * _NUDGE
            point = self._moves[key] = Point(self.formula, self.sizes, {name: table})
            point._base, point._changed = self, self.formula.downstream(name, held)
        return self._moves[key]


Meaning = Callable[[Point, dict[Index, int]], Number]


@lru_cache(nodes.CACHE_SIZE)
def _meaning(expr: Expr) -> Meaning:
    if isinstance(expr, Entry):
        name, position = expr.name, _position(expr.indices)
        return lambda point, place: point.table(name)[position(place)]
    if isinstance(expr, Delta):
        position = _position(expr.args)
        return lambda point, place: precise.mpf(len(set(position(place))) == 1)
    if isinstance(expr, Size):
        return lambda point, place: precise.mpf(point.sizes[expr])
    if isinstance(expr, Reduction):
        return _reduction(expr)
    if isinstance(expr, Partial):
        return lambda point, place: point.derivative(expr, place)
    if isinstance(expr, Group):
        return _meaning(expr.args[0])
    if not expr.args:
        constant = _constant(expr)
        return lambda point, place: constant
    arguments = [_meaning(argument) for argument in expr.args]
    masks = [factor for factor in expr.args if factor.has(Delta) and not nodes.names(factor)]
    if expr.is_Mul and masks:
        return _masked([*map(_meaning, masks)], _meaning(Mul(*(set(expr.args) - set(masks)))))
    if expr.is_Add or expr.is_Mul:
        combine = add if expr.is_Add else mul
        return lambda point, place: reduce(combine, [argument(point, place) for argument in arguments])
    if expr.is_Pow and expr.exp.is_Integer:
        base, exponent = arguments[0], int(expr.exp)
        return lambda point, place: base(point, place) ** exponent
    function = precise.power if expr.is_Pow else ELEMENTARY[expr.func].value
    return lambda point, place: _apply(function, [argument(point, place) for argument in arguments])


def _position(indices: Iterable[Expr]) -> Callable[[Place], tuple[int, ...]]:
    keys: list[Any] = [int(index) if index.is_Integer else index for index in indices]
    return lambda place: tuple([place.get(key, key) for key in keys])


def _constant(expr: Expr) -> Number:
    if expr.is_Rational:
        return precise.mpf(expr.p) / expr.q
    if expr in (S.Pi, S.Exp1):
        return +precise.pi if expr is S.Pi else +precise.e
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
        values = range(1, point.length(index.size) + 1)
        return reduce(combine, [body(point, {**place, index: value}) for value in values])

    return meaning


def _masked(masks: list[Meaning], rest: Meaning) -> Meaning:
    """A product with deltas in it. The term that a sum over k ≠ i leaves out need not have a value."""

    def meaning(point: Point, place: dict[Index, int]) -> Number:
        weight = reduce(mul, [mask(point, place) for mask in masks])
        return weight * rest(point, place) if weight else weight

    return meaning
