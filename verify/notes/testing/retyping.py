"""The same step typed a little differently: with a transpose moved, a script lowered or a call put in."""

from collections.abc import Iterator
from dataclasses import replace

from derive.meaning.spelling import (
    base_of,
    call_brackets,
    factors_of,
    is_operator,
    is_transpose,
    name_of,
    side_by_side,
    written,
)
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import replaced, stems_in

_TRANSPOSE = tree.Symbol("top")


def with_a_transpose_moved(node: Node) -> Iterator[tuple[Node, Node, Node]]:
    """Each whole expression with one factor transposed, or two swapped; and that part before and after."""
    items = factors_of(node) if not isinstance(node, tree.Multiply) else node.operands
    has_function = any(written(item) and not stems_in(item) for item in items)  # tr (AB) C may be one trace
    for k, item in enumerate(items if len(items) > 1 else ()):
        if k and getattr(base_of(items[k - 1]), "name", "") == "nabla":
            continue  # a gradient is a row or a column at will
        if isinstance(item, tree.Script) and is_transpose(item.sup):
            new: Node | None = replace(item, sup=None) if item.sub else item.base
        elif (
            written(item)
            or isinstance(item, tree.Group | tree.Fraction)
            and any(map(written, tree.walk(item)))
        ):
            new = tree.Script(
                item if written(item) else tree.Group("(", item),
                None,
                _TRANSPOSE,
                start=item.start,
                end=item.end,
            )
        else:
            new = None
        if new:
            yield _with_items(node, [*items[:k], new, *items[k + 1 :]]), item, new
        is_an_argument = any(is_operator(base_of(own)) for own in items[max(k - 2, 0) : k + 1])
        if k and not (has_function or is_an_argument or isinstance(items[k - 1], tree.Number)):
            swapped = [item, items[k - 1]]
            yield (
                _with_items(node, [*items[: k - 1], *swapped, *items[k + 1 :]]),
                side_by_side(swapped[::-1]),
                tree.Juxtaposition(tuple(swapped)),
            )
    if not isinstance(node, tree.Script) or not written(node):
        for child in tree.children(node):
            for changed, old, edited in with_a_transpose_moved(child):
                yield _with_child(node, child, changed), old, edited


def with_a_script_lowered(node: Node) -> Iterator[tuple[Node, tree.Script]]:
    """The expression with `y_2` for `y^2`, where another name in it has that number below; and the `y^2`."""
    scripts = [part for part in tree.walk(node) if isinstance(part, tree.Script)]
    below = {script.sub for script in scripts if isinstance(script.sub, tree.Number)}
    for script in scripts:
        if script.sup in below and script.sub is None and written(script.base):
            yield replaced(node, {script: replace(script, sub=script.sup, sup=None)}), script


def with_a_call_restored(node: Node) -> Iterator[tuple[Node, Node, Node]]:
    """The expression with `log(h(x))` for `log(x)`, where it has `h(x)` elsewhere; and the h and the x."""
    runs = [part for part in tree.walk(node) if isinstance(part, tree.Juxtaposition)]
    pairs = [
        (run, k)
        for run in runs
        for k in range(1, len(run.items))
        if call_brackets(run.items[k]) is run.items[k]
    ]
    heads = {run.items[k]: run.items[k - 1] for run, k in pairs if stems_in(run.items[k - 1])}
    for run, k in pairs:
        brackets = run.items[k]
        if (
            brackets in heads
            and name_of(run.items[k - 1]) in ("log", "ln", "exp")
            and isinstance(brackets, tree.Group)
        ):
            call = replace(brackets, body=tree.Juxtaposition((heads[brackets], brackets)))
            yield replaced(node, {run: _with_child(run, brackets, call)}), heads[brackets], brackets.body


def _with_child(node: Node, old: Node, new: Node) -> Node:
    return tree.with_children(node, lambda child: new if child is old else child)


def _with_items(node: Node, items: list[Node]) -> Node:
    return replace(node, operands=tuple(items)) if isinstance(node, tree.Multiply) else side_by_side(items)
