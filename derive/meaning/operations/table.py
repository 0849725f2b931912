"""What the table holds for each operation."""

from collections.abc import Callable
from typing import NamedTuple

from sympy import Expr

from derive.meaning import array_algebra
from derive.meaning.array_algebra import Array
from derive.meaning.kinds import KindRule


class Operator(NamedTuple):
    kinds: KindRule
    value: Callable[..., Array] | None  # of the site and the operands. None where indices in scope are needed


class Operators(dict[str, Operator]):
    def define(self, name: str, rule: KindRule) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
        """Enter the decorated function as the value of the operation with this name."""

        def enter(function: Callable[..., Array]) -> Callable[..., Array]:
            self[name] = Operator(rule, function)
            return function

        return enter


def each(function: Callable[..., Expr]) -> Callable[..., Array]:
    """The operation that applies a function entry by entry."""
    return lambda site, *values: array_algebra.entrywise(site, function, values)
