"""The nodes that bind no index: entries, conditions, derivatives and the like."""

import operator
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, Self

from sympy import Expr, Integer, S, Symbol, Tuple
from sympy.core.symbol import Str

from derive.core.memory import memoized
from derive.core.nodes.binder import OpaqueFactor, shared
from derive.core.nodes.indices import Index

_label = lru_cache(4096)(Str)


class Entry(OpaqueFactor):
    """One entry of a named array, or a named scalar. The name is LaTeX.

    Each index is a whole number as its axis counts: an `Index`, a `Label`, or an affine expression of those
    and of sizes. Outside its array an entry is 0, or the start of its recurrence.
    """

    def __new__(cls, name: str | Str, *indices: Expr | int) -> Self:
        label = _label(name) if isinstance(name, str) else name
        return shared(cls, label, *(Integer(i) if isinstance(i, int) else i for i in indices))

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def indices(self) -> tuple[Expr, ...]:
        return self.args[1:]

    @property
    def shape(self) -> tuple[Expr, ...]:
        return tuple(index.size for index in self.indices)

    def at(self, *indices: Expr | int) -> "Entry":
        return Entry(self.name, *indices)

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}[{', '.join(map(str, self.indices))}]" if self.indices else self.name

    @property
    def parts(self) -> tuple[Expr, ...]:
        return ()


class Label(OpaqueFactor):
    """The place on the axis `size` that an input of whole numbers picks. The input counts from 0."""

    @property
    def entry(self) -> Entry:
        return self.args[0]

    @property
    def size(self) -> Expr:
        return self.args[1]

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[:1]


class Delta(OpaqueFactor):
    """The Kronecker delta of two indices. Like a `Guard`, it selects."""

    def __new__(cls, first: Expr, second: Expr) -> Expr:
        if first == second:
            return S.One
        if not (first.is_Symbol and second.is_Symbol) and (first - second).is_Integer:
            return S.Zero
        return shared(cls, *sorted((first, second), key=lambda index: (index.is_Integer, sort_key(index))))

    @property
    def parts(self) -> tuple[Expr, ...]:
        return ()


COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "leq": operator.le,
    ">": operator.gt,
    "geq": operator.ge,
    "=": operator.eq,
    "neq": operator.ne,
}
_OPPOSITES = {"<": "geq", "geq": "<", ">": "leq", "leq": ">", "=": "neq", "neq": "="}


class Guard(OpaqueFactor):
    """1 where two numbers or indices compare so, else 0. It selects: a product in which it is 0 is 0, and the
    other factors need not have a value there."""

    def __new__(cls, left: Expr, right: Expr, relation: str | Str) -> Expr:
        name = relation if isinstance(relation, str) else relation.name
        if (gap := S(left) - right).is_Rational:
            return S.One if COMPARISONS[name](gap, 0) else S.Zero
        return shared(cls, S(left), S(right), _label(name))

    @property
    def relation(self) -> str:
        return self.args[2].name

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[:2]


def complement(condition: Expr) -> Expr:
    """1 where the condition, a product of guards and deltas, is 0."""
    if isinstance(condition, Guard):
        return Guard(condition.args[0], condition.args[1], _OPPOSITES[condition.relation])
    return 1 - condition


def selects(factor: Expr) -> bool:
    """Whether the factor is made of guards and deltas alone, as 1 − δ is."""
    if factor.is_Add or factor.is_Mul:
        return all(part.is_Number or selects(part) for part in factor.args)
    return isinstance(factor, Delta | Guard)


class Cases(OpaqueFactor):
    """`Cases(condition, then, otherwise)`. The branch that is not taken need not have a value."""

    def __new__(cls, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
        if condition.is_Number or then == otherwise:
            return otherwise if condition is S.Zero else then
        return shared(cls, condition, then, otherwise)


class Determinant(OpaqueFactor):
    """`Determinant(matrix)`, of two nested `Along`."""


class Inverse(OpaqueFactor):
    """`Inverse(matrix, row, column)`: one entry of the inverse of two nested `Along`."""

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[:1]


class Arbitrary(OpaqueFactor):
    """A smooth function of numbers that nobody defined, differentiated `orders` times by each of them."""

    def __new__(cls, name: str | Str, orders: Iterable[int], *arguments: Expr) -> Self:
        return shared(cls, _label(name) if isinstance(name, str) else name, Tuple(*orders), *arguments)

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def orders(self) -> tuple[int, ...]:
        return tuple(map(int, self.args[1]))

    @property
    def arguments(self) -> tuple[Expr, ...]:
        return self.args[2:]

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.arguments


class Stopped(OpaqueFactor):
    """`Stopped(x)` is x, held constant under every derivative."""


class Partial(OpaqueFactor):
    """How `of` changes with the entry `wrt`, as every name that depends on it follows, except those held.

    If the name of `wrt` is held, the later steps of its recurrence do not follow.
    """

    def __new__(cls, of: Expr, wrt: Entry, *held: str | Str) -> Self:
        return shared(cls, of, wrt, *(Str(name) if isinstance(name, str) else name for name in held))

    @property
    def of(self) -> Expr:
        return self.args[0]

    @property
    def wrt(self) -> Entry:
        return self.args[1]

    @property
    def held(self) -> tuple[str, ...]:
        return tuple(name.name for name in self.args[2:])

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[:2]


class OneStep(Partial):
    """How one step of a recurrence changes with `wrt`, while all else that the step reads is held."""


class Group(OpaqueFactor):
    """Brackets that keep SymPy from simplifying across them, so that a step can be shown before it is done.

    `Group(expr, place)` prints before groups with a higher `place`.
    """

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[:1]


def in_order(indices: Iterable[Index]) -> list[Index]:
    return sorted(indices, key=lambda index: (index.name, sort_key(index.size)))


@memoized
def sort_key(expr: Expr) -> str:
    """An arbitrary but repeatable order, much quicker than printing."""
    if not expr.args:
        return expr.name if isinstance(expr, Symbol | Str) else str(expr)
    kind = "" if isinstance(expr, Entry) else f"|{type(expr).__name__}"
    return f"{kind}({','.join(map(sort_key, expr.args))})"
