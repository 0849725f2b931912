"""What brackets make of what they hold: a norm, an inner product, a condition, a vector or a matrix."""

from derive.meaning import calls
from derive.meaning.bound_terms import BoundTerm, Scope, apply
from derive.meaning.calls import with_identity
from derive.meaning.choices import refuse
from derive.meaning.comparisons import condition, is_condition
from derive.meaning.spelling import arguments, letter, terms_of, written
from derive.meaning.symbols import size_name
from derive.syntax import tree
from derive.syntax.tree import Node

_CHOOSE_OR_COLUMN = {"binomial": r"`\binom{n}{k}`", "column": "`[n, k]` for a vector"}


def group(node: tree.Group, order: Node | None, scope: Scope) -> BoundTerm:
    r"""`(x)`, `|x|`, `\|x\|_p`, `\langle a, b \rangle`, `[x > 0]` or `[a, b]`."""
    if node.bracket == "<":
        sides = arguments(node)
        if len(sides) != 2:
            raise refuse("an inner product takes two arguments", node)
        return apply("inner", node, *map(scope.term, sides))
    if (isinstance(node.body, tree.Relation) or is_condition(node.body)) and node.bracket in ("[", "("):
        return condition(node.body, scope)
    if isinstance(node.body, tree.Sequence) and node.bracket in ("[", "("):
        return _list(node.body.items, node, scope)
    if node.bracket == "|" and size_name(node) in scope.symbols.sizes:
        return scope.term(node.body)
    is_determinant = node.bracket == "|" and isinstance(node.body, tree.Add)
    value = scope.term(with_identity(node.body, scope) if is_determinant else node.body)
    if node.bracket == "||":
        return calls.norm(value, order, node, scope)
    return apply("bars", node, value) if node.bracket == "|" else value


def _list(items: tuple[Node, ...], node: Node, scope: Scope) -> BoundTerm:
    """`[a, b]` is a vector, and `[[a, b], [c, d]]` a matrix."""
    rows = [
        item.body.items
        for item in items
        if isinstance(item, tree.Group) and isinstance(item.body, tree.Sequence)
    ]
    return (
        matrix(tuple(rows), node, scope)
        if len(rows) == len(items)
        else apply("list", node, *map(scope.term, items))
    )


def matrix(rows: tuple[tuple[Node, ...], ...], node: Node, scope: Scope) -> BoundTerm:
    """A `pmatrix` of numbers."""
    if len({len(row) for row in rows}) > 1:
        raise refuse("the rows of this matrix differ in length", node)
    is_counting = [len(row) for row in rows] == [1, 1] and any(
        letter(getattr(term, "operand", term)) in scope.letters for term in terms_of(rows[1][0])
    )
    if is_counting and scope.choices.pick(("binomial", None), node, _CHOOSE_OR_COLUMN) == "binomial":
        return scope.term(tree.NamedCall("binomial", (rows[0][0], rows[1][0]), start=node.start))
    for cell in (cell for row in rows for cell in row):
        if (name := written(cell)) and not name.below and (name.is_bold or name.stem.isupper()):
            scope.choices.doubt("a matrix of blocks is not supported", cell)
    return apply(
        "matrix", node, *(scope.term(cell) for row in rows for cell in row), detail=(len(rows), len(rows[0]))
    )
