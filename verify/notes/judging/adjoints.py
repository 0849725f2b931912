r"""`dW` and `\bar{W}` as names for the derivative of the loss by W."""

from collections.abc import Iterator
from dataclasses import replace

from derive.meaning import habits
from derive.meaning.spelling import bare, base_of, factors_of, is_transpose, side_by_side, written
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import GREEK
from verify.notes.scoping.context import Context
from verify.notes.scoping.forms import keys_in, slope_of
from verify.notes.scoping.outline import Line

UNKNOWN_LOSS = tree.Symbol("unnamed loss", "text")


def as_derivatives(left: Node, right: Node, line: Line, context: Context) -> Iterator[tuple[Node, Node]]:
    """Both sides with such names written out, if the left is one: for any loss, then for the text's."""
    variable = adjoint_of(left)
    if variable is None:
        return
    is_barred = isinstance(base_of(left), tree.Accent)

    def written_out(node: Node, loss: Node) -> Node:
        if isinstance(node, tree.Script) and node.sup and is_transpose(factors_of(node.sup)[-1]):
            *layer, mark = factors_of(node.sup)  # dZ^{[1]T}
            inner = (
                replace(node, sup=side_by_side(layer) if layer else None) if node.sub or layer else node.base
            )
            return (
                tree.Script(tree.Group("(", written_out(inner, loss)), None, mark)
                if adjoint_of(inner)
                else node
            )
        own = adjoint_of(node) if isinstance(base_of(node), tree.Accent) == is_barred else None
        if own is None:
            return tree.with_children(node, lambda child: written_out(child, loss))
        return slope_of(loss, own)

    if written_out(right, UNKNOWN_LOSS) != right:
        yield written_out(left, UNKNOWN_LOSS), written_out(right, UNKNOWN_LOSS)
    losses = [
        factors_of(version.left)[0]
        for other in context.outline.lines[: line.number]
        for version in context.definitions.by_line[other]
        if bare(version.key.stem) in habits.LOSSES and not version.is_value
    ]
    needed = context.definitions.needed(losses[-1:], line, lambda version: version.is_readable)
    depends = any(not keys_in(variable).isdisjoint(keys_in(version.body)) for version in needed)
    if depends:
        yield written_out(left, losses[-1]), written_out(right, losses[-1])


def is_an_adjoint(node: Node) -> bool:
    return adjoint_of(node) is not None


def without_mean(node: Node) -> Node | None:
    """`dZ A^T` for `1/m dZ A^T`: many backward passes keep dZ for each example, and average in dW."""
    first, *rest = node.operands if isinstance(node, tree.Multiply) else [node]
    share, *others = factors_of(first)
    match share:
        case tree.Fraction(tree.Number("1"), tree.Symbol(count)) if count in habits.COUNTS:
            if others and isinstance(node, tree.Multiply):
                return replace(node, operands=(side_by_side(others), *rest))
            if len(rest) > 1 and isinstance(node, tree.Multiply):
                return tree.Multiply(tuple(rest), node.operators[1:])
            return side_by_side([*others, *rest]) if others or rest else None
    return None


def adjoint_of(node: Node) -> Node | None:
    """The W_1 of `dW_1`."""
    if isinstance(node, tree.Script) and written(node):
        base = adjoint_of(node.base)
        return base and replace(node, base=base)
    if isinstance(node, tree.Accent) and node.kind == "bar":
        return node.base
    if isinstance(node, tree.Symbol) and node.font == "text" and node.name.startswith("d"):
        name, _, accent = node.name[1:].partition("_")
        symbol = tree.Symbol(name, "" if len(name) == 1 or name in GREEK.split() else "text")
        return tree.Accent(accent, symbol) if accent else symbol if name else None
    return None
