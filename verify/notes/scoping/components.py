"""A vector that is written with the unit vectors i, j and k."""

from derive.meaning.spelling import factors_of, side_by_side, terms_of
from derive.syntax import tree
from derive.syntax.tree import Node


def with_components(node: Node) -> Node:
    """`(a, −b)` for `a î − b ĵ`."""
    if not isinstance(node, tree.Add):
        return node
    parts = [_split(term) for term in terms_of(node)]
    if "".join(axis for axis, _ in parts) not in ("ij", "ijk") or not all(axis for axis, _ in parts):
        return node
    return tree.Group(
        "(", tree.Sequence(tuple(length for _, length in parts)), start=node.start, end=node.end
    )


def _split(term: Node) -> tuple[str, Node]:
    """The letter of the unit vector that the term ends in, if any, and what stands before it."""
    if isinstance(term, tree.Negate):
        axis, length = _split(term.operand)
        return axis, tree.Negate(length)
    *before, last = factors_of(term)
    match last:
        case tree.Symbol(axis, "bold") | tree.Accent("hat" | "vec", tree.Symbol(axis)):
            return axis, side_by_side(before) if before else tree.Number("1")
    return "", term
