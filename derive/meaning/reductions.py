"""Sums, products and maxima over an index."""

from collections.abc import Callable
from dataclasses import replace

from sympy import Expr

from derive.core.nodes import Largest, Product, Total
from derive.meaning.arrays import Array
from derive.meaning.scope import Names, Scope
from derive.meaning.spelling import items, letter, refuse
from derive.syntax import tree
from derive.syntax.tree import Node

_REDUCTIONS = {"sum": Total, "prod": Product, "max": Largest, "min": Largest}


def reduction(
    node: tree.BigOperator, scope: Scope, names: Names, read: Callable[[Node, Scope], Array]
) -> Array:
    if node.kind not in _REDUCTIONS:
        raise refuse(f"`\\{node.kind}` is not supported", node)
    if node.lower is None:
        raise refuse(f"say which index this runs over, as in `\\{node.kind}_i`", node)
    bound, start, excluded = _range(node.lower, scope)
    size = _extent(names, start, node.upper)
    indices = {name: names.new_index(name, size) for name in bound}
    inner = replace(scope, indices={**scope.indices, **indices})
    value = read(node.body, inner)
    entry = value.entry
    for first, second in excluded:
        if node.kind not in ("sum", "prod"):
            raise refuse("only a sum or a product can leave out an index", first)
        delta = names.delta(first, second, inner)
        entry = (1 - delta) * entry + (delta if node.kind == "prod" else 0)
    sign = -1 if node.kind == "min" else 1
    total = sign * _REDUCTIONS[node.kind].over(sign * entry, *indices.values())
    names.binders += [(index, node) for index in indices.values()]
    return Array(total, value.axes, value.is_row)


def _extent(names: Names, start: Node | None, upper: Node | None) -> Expr | None:
    match start, upper:
        case None | tree.Number("1"), None:
            return None
        case None | tree.Number("1"), Node() as size if not isinstance(size, tree.Add):
            return names.size(size)
        case tree.Number("0"), tree.Add((size, tree.Negate(tree.Number("1")))):
            names.counts_from_zero = True
            return names.size(size)
    raise refuse("a sum runs over a whole axis: from 1 to n, or from 0 to n - 1", start or upper or Node())


def _range(lower: Node, scope: Scope) -> tuple[list[str], Node | None, list[tuple[Node, Node]]]:
    r"""From `i, j = 1` or `k \neq i`: the letters bound, where they start, and the pairs left out."""
    bound: list[str | None] = []
    start, excluded = None, []
    for part in items(lower):
        match part:
            case tree.Relation((first, begin), ("=",)):
                bound, start = [*bound, *map(letter, items(first))], begin
            case tree.Relation((first, second), ("neq",)):
                unbound = [letter(x) for x in (first, second) if letter(x) not in (*scope.indices, *bound)]
                bound += unbound if unbound or bound else [letter(first)]
                excluded.append((first, second))
            case _:
                bound.append(letter(part))
    if None in bound:
        raise refuse(r"this range is not supported; write `_k`, `_{k=1}^{n}` or `_{k \neq i}`", lower)
    return list(dict.fromkeys(map(str, bound))), start, excluded
