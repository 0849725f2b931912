"""What an expression holds. SymPy's own `has` and `atoms` walk the whole tree each time."""

from typing import Any

from sympy import Basic

from derive.core.memory import memoized


@memoized
def atoms(expr: Basic, kind: type | tuple[type, ...]) -> frozenset[Any]:
    """The subexpressions of this kind."""
    found = frozenset().union(*(atoms(argument, kind) for argument in expr.args))
    return found | {expr} if isinstance(expr, kind) else found


@memoized
def has(expr: Basic, *kinds: type) -> bool:
    return any(issubclass(kind, kinds) for kind in _kinds_in(expr))


@memoized
def _kinds_in(expr: Basic) -> frozenset[type]:
    return frozenset([type(expr)]).union(*map(_kinds_in, expr.args))
