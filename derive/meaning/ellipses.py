r"""Terms with dots between them, as their general term: `x_1 + \dots + x_n`, `[x_1, \dots, x_n]`."""

from collections.abc import Sequence
from dataclasses import replace

from derive.meaning.choices import refuse
from derive.meaning.spelling import factors_of, letters_in, side_by_side
from derive.meaning.statements import Statements
from derive.syntax import tree
from derive.syntax.tree import Node

DOTS = tree.Symbol("dots")


def without_ellipses(statements: Statements) -> Statements:
    """Each run of terms with dots becomes a sum, a product or a vector, over a letter that is not in use."""
    taken = set().union(*map(letters_in, statements.roots()))
    spare = [name for name in "ijklrsuv" if name not in taken]

    def general(node: Node) -> Node:
        has_dots = DOTS in tree.parts_of(node)
        return _without_dots(_with_general_entries(node, spare[::-1]), spare) if has_dots else node

    return statements.map(general)


def _without_dots(node: Node, spare: list[str]) -> Node:
    r"""`x_1 + \dots + x_n` is a sum, and `x_1 \cdots x_n` a product."""
    if DOTS not in tree.parts_of(node):
        return node
    inner = spare[1:] if _has_dots(node) else spare
    node = tree.with_children(node, lambda child: _without_dots(child, inner))
    if not _has_dots(node):
        return node
    if isinstance(node, tree.Multiply) and not set(node.operators) <= {"cdot", "times"}:
        return node
    parts = _without_middle_term(tree.children(node))
    at = next(k for k, part in enumerate(parts) if part in (DOTS, tree.Negate(DOTS)))
    if not spare or at in (0, len(parts) - 1):
        raise refuse("an ellipsis needs a first and a last term; write a sum", parts[at])
    index = tree.Symbol(spare[0], start=parts[at].start)
    ends: set[tuple[Node, Node]] = set()
    pattern = _common(parts[at - 1], parts[at + 1], index, ends)
    if pattern is None or len(ends) != 1:
        raise refuse("it is unclear how these terms go on; write a sum", parts[at])
    ((low, high),) = ends
    first, start = at - 1, int(float(low.text)) if isinstance(low, tree.Number) else 1
    while first and _instance(pattern, index, start - 1) == parts[first - 1]:
        first, start = first - 1, start - 1
    if first and _common(parts[first - 1], parts[first], index, set()) is not None and start > 1:
        raise refuse("it is unclear how these terms go on; write a sum", parts[at])  # 1 + 3 + ...
    lower = tree.Relation((index, tree.Number(str(start))), ("=",))
    total = tree.BigOperator(
        "sum" if isinstance(node, tree.Add) else "prod", lower, high, pattern, start=parts[first].start
    )
    rest = [*parts[:first], tree.Group("{", total, start=total.start), *parts[at + 2 :]]
    if len(rest) == 1 or not isinstance(node, tree.Add):
        return _without_dots(side_by_side([factor for part in rest for factor in factors_of(part)]), spare)
    return _without_dots(replace(node, terms=tuple(rest)), spare)


def _without_middle_term(parts: Sequence[Node]) -> Sequence[Node]:
    r"""The x_i of `x_1 + \dots + x_i + \dots + x_n` only shows the pattern."""
    for at in range(2, len(parts) - 2):
        if parts[at - 1] == parts[at + 1] == DOTS:
            patterns = {_common(parts[at - 2], parts[k], DOTS, set()) for k in (at, at + 2)}
            if len(patterns) == 1 and None not in patterns:
                return _without_middle_term([*parts[:at], *parts[at + 2 :]])
    return parts


def _has_dots(node: Node) -> bool:
    is_list = isinstance(node, tree.Add | tree.Juxtaposition | tree.Multiply)
    return is_list and any(part in (DOTS, tree.Negate(DOTS)) for part in tree.children(node))


def _with_general_entries(node: Node, spare: list[str]) -> Node:
    r"""`[x_1, \dots, x_n]`, or a matrix with dots, as its general entry. A function's arguments stay."""
    match node:
        case tree.Juxtaposition((first, *rest)):
            later = (
                n if _is_round(n) and _has_dotted_list(n) else _with_general_entries(n, spare) for n in rest
            )
            return replace(node, items=(_with_general_entries(first, spare), *later))
        case tree.Group("[" | "(", tree.Sequence(cells)) if DOTS in cells and spare:
            return _stacked("row", cells, spare[0]) or node
        case tree.Matrix(rows) if any(DOTS in row for row in rows) and len(spare) > 1:
            lines = [_line(row, spare[1]) for row in rows]
            if None in lines:
                return node
            found = [line for line in lines if line]
            return found[0] if len(rows) == 1 else _stacked("column", found, spare[0]) or node
    return tree.with_children(node, lambda child: _with_general_entries(child, spare))


def _is_round(node: Node) -> bool:
    return isinstance(node, tree.Group) and node.bracket == "("


def _has_dotted_list(node: Node) -> bool:
    return isinstance(node, tree.Group) and isinstance(node.body, tree.Sequence) and DOTS in node.body.items


def _line(cells: Sequence[Node], name: str) -> Node | None:
    """One row of a matrix: its only cell, dots, or its general entry."""
    return cells[0] if len(cells) == 1 or set(cells) == {DOTS} else _stacked("row", cells, name)


def _stacked(kind: str, cells: Sequence[Node], name: str) -> Node | None:
    """The general entry of cells such as `x_1, x_2, ..., x_n`, if they have one."""
    if cells.count(DOTS) != 1 or cells.index(DOTS) == 0 or cells.index(DOTS) != len(cells) - 2:
        return None
    index = tree.Symbol(name, start=cells[0].start)
    for number, cell in enumerate(cells[:-2]):
        ends: set[tuple[Node, Node]] = set()
        pattern = _common(cell, cells[-1], index, ends)
        if pattern is None or len(ends) != 1:
            return None
        ((low, high),) = ends
        if not number:
            general, start = pattern, low
        if pattern != general or (start, low) not in [(numeral(k), numeral(k + number)) for k in (0, 1)]:
            return None
    lower = tree.Relation((index, start), ("=",))
    return tree.Group("(", tree.BigOperator(kind, lower, high, general, start=index.start), start=index.start)


def _common(first: Node, last: Node, index: Node, ends: set[tuple[Node, Node]]) -> Node | None:
    """The term that both are instances of, with `index` where they differ."""
    if first == last:
        return first
    if isinstance(first, tree.Number) and len(first.text) == len(factors_of(last)) == 2:  # a_{11} to a_{1n}
        first = tree.Juxtaposition(tuple(map(tree.Number, first.text)))
    if isinstance(first, tree.Number):
        ends.add((first, last))
        return index
    old, other = tree.children(first), tree.children(last)
    if len(old) != len(other) or _form(first) != _form(last):
        return None
    new = {id(a): _common(a, b, index, ends) for a, b in zip(old, other, strict=True)}
    return None if None in new.values() else tree.with_children(first, lambda child: new[id(child)] or child)


def _form(node: Node) -> Node:
    """All of a node but the nodes below it."""
    return tree.with_children(node, lambda child: Node())


def _instance(pattern: Node, index: Node, value: int) -> Node:
    """The pattern with this number for its index."""
    if pattern == index:
        return tree.Number(str(value))
    return tree.with_children(pattern, lambda child: _instance(child, index, value))


def numeral(value: int) -> Node:
    return tree.Number(str(value))
