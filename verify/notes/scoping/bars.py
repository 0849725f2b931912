"""A value at a point, as in `∂f/∂x |_{x = 1, y = 2} = 6`."""

from dataclasses import replace

from derive.meaning.spelling import arguments, factors_of, side_by_side, written
from derive.meaning.statements import Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import is_number


def at_its_point(statements: Statements) -> Statements:
    """With the bar of the left side as definitions, if the point and the right side are numbers."""
    (left, right), *facts = statements.equations
    *before, last = factors_of(left)
    values = _values(last.to) if isinstance(last, tree.Restricted) and is_number(right) else {}
    if not (
        values
        and isinstance(last, tree.Restricted)
        and all(written(k) and is_number(v) for k, v in values.items())
    ):
        return statements
    kept = [own for own in statements.definitions if own.left not in values]
    return replace(
        statements,
        definitions=[*(Defining(name, value) for name, value in values.items()), *kept],
        equations=[(side_by_side([*before, *factors_of(last.base)]), right), *facts],
    )


def _values(point: Node) -> dict[Node, Node]:
    """From `x = 1, y = 2` or `(x, y) = (1, 2)`."""
    values: dict[Node, Node] = {}
    for part in point.items if isinstance(point, tree.Sequence) else [point]:
        match part:
            case tree.Relation((tree.Group() as names, tree.Group() as numbers), ("=",)) if len(
                arguments(names)
            ) == len(arguments(numbers)):
                values |= zip(arguments(names), arguments(numbers), strict=True)
            case tree.Relation((name, number), ("=",)):
                values[name] = number
            case _:
                return {}
    return values
