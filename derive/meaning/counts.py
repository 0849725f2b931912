r"""Notation that stands for a sum with bounds: `\frac{1}{N} \sum_i`, and `x_1 + \dots + x_n`."""

from collections.abc import Sequence
from dataclasses import fields, replace

from derive.meaning import habits
from derive.meaning.census import bound_letters
from derive.meaning.choices import refuse
from derive.meaning.spelling import factors_of, letter, letters_in, side_by_side, terms_of
from derive.meaning.statements import Statements
from derive.syntax import tree
from derive.syntax.tree import Node

_DOTS = tree.Symbol("dots")


def with_bounds_written(statements: Statements) -> Statements:
    nodes = [node for root in statements.roots() for node in tree.walk(root)]
    binders = [node for node in nodes if isinstance(node, tree.BigOperator)]
    if _DOTS in nodes:
        taken = set().union(*map(letters_in, statements.roots()))
        spare = [c for c in "ijklrsuv" if c not in taken]
        statements = statements.map(
            lambda node: _without_dots(_with_general_entries(node, spare[::-1]), spare)
        )
    if any(_is_chain(binder.lower) for binder in binders):
        below = (node.sub for node in nodes if isinstance(node, tree.Script))
        indices = habits.ALWAYS_INDICES.union(*map(letters_in, below))
        statements = statements.map(lambda node: _with_chains_as_bounds(node, indices))
        nodes = [node for root in statements.roots() for node in tree.walk(root)]
        binders = [node for node in nodes if isinstance(node, tree.BigOperator)]
    if all(binder.upper for binder in binders):
        return statements
    taken = {name for node in binders for name in (*bound_letters(node), *letters_in(node.upper))}
    taken |= {name for d in statements.declarations for name in letters_in(d.name) | letters_in(d.space)}
    taken |= {*statements.wanted, *(name for d in statements.definitions for name in letters_in(d.head))}
    taken |= {
        name for node in nodes if isinstance(node, tree.Script) and node.sub for name in letters_in(node.base)
    }
    free = habits.COUNTS - taken - _masses(nodes)
    return statements.map(lambda node: _with_count(node, free))


def _masses(nodes: Sequence[Node]) -> set[str]:
    """The M beside m_i, and the m that is a factor of m g, count nothing."""
    found = set()
    for node in nodes:
        match node:
            case tree.Script(tree.Symbol("m"), sub) if sub:
                found.add("M")
            case tree.Juxtaposition((tree.Symbol("m" | "M" as name), tree.Symbol(other, ""), *_)):
                found.update([name] * (other in ("g", "v", "c", "a", "omega")))
    return found


def _is_chain(lower: Node | None) -> bool:
    return isinstance(lower, tree.Relation) and set(lower.operators) <= {"<", "leq"}


def _with_chains_as_bounds(node: Node, indices: frozenset[str]) -> Node:
    r"""`\sum_{1 \le i < j \le n}` runs over i and j from 1 to n, where i < j."""
    node = tree.with_children(node, lambda child: _with_chains_as_bounds(child, indices))
    if not isinstance(node, tree.BigOperator) or node.upper or not _is_chain(node.lower):
        return node
    assert isinstance(node.lower, tree.Relation)
    members, operators = list(node.lower.members), list(node.lower.operators)
    low = high = None
    is_long, used = len(members) > 2, letters_in(node.body) & indices
    if isinstance(members[0], tree.Number) or (is_long and letter(members[0]) not in used):
        low = _moved_by(members.pop(0), int(operators.pop(0) == "<"))
    top = letter(members[-1])
    if operators and (top not in used if is_long else top and top not in indices):
        high = _moved_by(members.pop(), -int(operators.pop() == "<"))
    if not (low or high) or not all(map(letter, members)):
        return node
    parts = [tree.Relation((member, low), ("=",)) if low else member for member in members]
    parts += [replace(node.lower, members=tuple(members), operators=tuple(operators))] * bool(operators)
    return replace(node, lower=parts[0] if len(parts) == 1 else tree.Sequence(tuple(parts)), upper=high)


def _moved_by(bound: Node, step: int) -> Node:
    if not step:
        return bound
    if isinstance(bound, tree.Number) and bound.text.isdigit():
        return replace(bound, text=str(int(bound.text) + step))
    one = _number(1)
    return tree.Add((*terms_of(bound), one if step > 0 else tree.Negate(one)), start=bound.start)


def _with_count(node: Node, free: frozenset[str]) -> Node:
    node = tree.with_children(node, lambda child: _with_count(child, free))
    if isinstance(node, tree.Fraction):
        total, below = node.numerator, [node.denominator]
    elif isinstance(node, tree.Juxtaposition | tree.Multiply):
        *before, total = tree.children(node)
        below = [part.denominator for part in before if isinstance(part, tree.Fraction)]
        below += [
            count
            for count in map(tree.Symbol, "Nnm")
            if tree.Script(count, None, tree.Negate(_number(1))) in before
        ]
    else:
        return node
    counts = {name for part in below for name in letters_in(part)} & free
    if len(counts) != 1 or not isinstance(total, tree.BigOperator) or total.kind != "sum" or total.upper:
        return node
    if not isinstance(total.lower, tree.Symbol) and (
        total.lower or habits.INDICES.isdisjoint(letters_in(total.body))
    ):
        return node
    if isinstance(total.body, tree.BigOperator) and len(letters_in(side_by_side(below)) & habits.COUNTS) > 1:
        return node
    bounded = replace(total, upper=tree.Symbol(min(counts), start=total.start))
    return tree.with_children(node, lambda child: bounded if child is total else child)


def _with_general_entries(node: Node, spare: list[str]) -> Node:
    r"""`[x_1, \dots, x_n]`, or a matrix with dots, as its general entry. A function's arguments stay."""
    match node:
        case tree.Juxtaposition((first, *rest)):
            later = (
                n if _is_round(n) and _has_dotted_list(n) else _with_general_entries(n, spare) for n in rest
            )
            return replace(node, items=(_with_general_entries(first, spare), *later))
        case tree.Group("[" | "(", tree.Sequence(cells)) if _DOTS in cells and spare:
            return _stacked("row", cells, spare[0]) or node
        case tree.Matrix(rows) if any(_DOTS in row for row in rows) and len(spare) > 1:
            lines = [_line(row, spare[1]) for row in rows]
            if None in lines:
                return node
            found = [line for line in lines if line]
            return found[0] if len(rows) == 1 else _stacked("column", found, spare[0]) or node
    return tree.with_children(node, lambda child: _with_general_entries(child, spare))


def _is_round(node: Node) -> bool:
    return isinstance(node, tree.Group) and node.bracket == "("


def _has_dotted_list(node: Node) -> bool:
    return isinstance(node, tree.Group) and isinstance(node.body, tree.Sequence) and _DOTS in node.body.items


def _line(cells: Sequence[Node], name: str) -> Node | None:
    """One row of a matrix: its only cell, dots, or its general entry."""
    return cells[0] if len(cells) == 1 or set(cells) == {_DOTS} else _stacked("row", cells, name)


def _stacked(kind: str, cells: Sequence[Node], name: str) -> Node | None:
    if cells.count(_DOTS) != 1 or cells.index(_DOTS) == 0 or cells.index(_DOTS) != len(cells) - 2:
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
        if pattern != general or (start, low) not in [(_number(k), _number(k + number)) for k in (0, 1)]:
            return None
    lower = tree.Relation((index, start), ("=",))
    return tree.Group("(", tree.BigOperator(kind, lower, high, general, start=index.start), start=index.start)


def _number(value: int) -> Node:
    return tree.Number(str(value))


def _without_dots(node: Node, spare: list[str]) -> Node:
    node = tree.with_children(
        node, lambda child: _without_dots(child, spare[1:] if _has_dots(node) else spare)
    )
    if not _has_dots(node):
        return node
    parts = list(tree.children(node))
    if isinstance(node, tree.Multiply) and not set(node.operators) <= {"cdot", "times"}:
        return node
    at = next(k for k, part in enumerate(parts) if part in (_DOTS, tree.Negate(_DOTS)))
    if not spare or at in (0, len(parts) - 1):
        raise refuse("an ellipsis needs a first and a last term; write a sum", parts[at])
    index = tree.Symbol(spare[0], start=parts[at].start)
    ends: set[tuple[Node, Node]] = set()
    pattern = _common(parts[at - 1], parts[at + 1], index, ends)
    if pattern is None or len(ends) != 1:
        raise refuse("it is unclear how these terms go on; write a sum", parts[at])
    ((low, high),) = ends
    first, start = at - 1, int(float(getattr(low, "text", "1")))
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


def _has_dots(node: Node) -> bool:
    is_list = isinstance(node, tree.Add | tree.Juxtaposition | tree.Multiply)
    return is_list and any(part in (_DOTS, tree.Negate(_DOTS)) for part in tree.children(node))


def _common(first: Node, last: Node, index: Node, ends: set[tuple[Node, Node]]) -> Node | None:
    """The term that both are instances of, with `index` where they differ."""
    if first == last:
        return first
    if isinstance(first, tree.Number) and len(first.text) == len(factors_of(last)) == 2:  # a_{11} to a_{1n}
        first = tree.Juxtaposition(tuple(map(tree.Number, first.text)))
    if isinstance(first, tree.Number):
        ends.add((first, last))
        return index
    old, other = list(tree.children(first)), list(tree.children(last))
    plain = [
        f.name for f in fields(first) if isinstance(getattr(first, f.name), str) or f.name == "operators"
    ]
    if (
        type(first) is not type(last)
        or len(old) != len(other)
        or any(getattr(first, n) != getattr(last, n) for n in plain)
    ):
        return None
    new = {id(a): _common(a, b, index, ends) for a, b in zip(old, other, strict=True)}
    return None if None in new.values() else tree.with_children(first, lambda child: new[id(child)] or child)


def _instance(pattern: Node, index: Node, value: int) -> Node:
    if pattern == index:
        return tree.Number(str(value))
    return tree.with_children(pattern, lambda child: _instance(child, index, value))
