"""A limit, tested very near its point: from both sides, unless it names one."""

from dataclasses import replace

from derive.meaning.spelling import written
from derive.meaning.statements import Declaring, Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import has_derivative, is_number, replaced

# The input that says from which side, and how near. It is drawn like any other, so a limit that
# depends on it agrees with nothing.
APPROACH = r"\text{approach}"
NEAR_ERROR = 1e-15  # what being that far from the point may change
_SIDE = tree.Symbol("approach", "text")
RETREAT = r"\text{retreat}"  # the input that says how much further away to test. It is 0 unless it is set
_RETREAT = tree.Symbol("retreat", "text")
_DISTANCE = tree.Group("(", tree.Add((tree.Number("1e-20"), _RETREAT)))
_STEP = tree.Multiply((_DISTANCE, _SIDE), ("cdot",))
_STEP_UP = tree.Multiply((_DISTANCE, tree.NamedCall("exp", (_SIDE,))), ("cdot",))
_FAR = tree.Fraction(tree.Number("1"), _STEP_UP)


def near_limits(statements: Statements) -> Statements | None:
    """None unless it has a limit."""
    if not any(_approach(part) for root in statements.roots() for part in tree.walk(root)):
        return None
    near = statements.map(_near)
    numbers = (Declaring(name, tree.Symbol("R", "blackboard")) for name in (_SIDE, _RETREAT))
    return replace(near, declarations=[*near.declarations, *numbers])


def has_extreme_numbers(node: Node) -> bool:
    """Beside 10⁴⁰, no point of a test is near infinity."""
    parts = tree.walk(node)
    numbers = (float(part.text) for part in parts if isinstance(part, tree.Number))
    powers = (part for part in parts if isinstance(part, tree.Script) and part.sup and is_number(part))
    has_a_high_power = any(len(getattr(own, "text", "")) > 1 for power in powers for own in tree.walk(power))
    return has_a_high_power or any(number and not 1e-3 <= number <= 1e3 for number in numbers)


def _near(node: Node) -> Node:
    if isinstance(node, tree.BigOperator) and (approach := _approach(node)):
        variable, point = approach
        return tree.Group("(", replaced(node.body, {variable: tree.Group("(", _beside(point))}))
    return tree.with_children(node, _near)


def _beside(point: Node) -> Node:
    match point:
        case tree.Symbol("infty"):
            return _FAR
        case tree.Negate(tree.Symbol("infty")):
            return tree.Negate(_FAR)
        case tree.Script(base, sub, tree.Symbol("+" | "-" as side)):
            step = _STEP_UP if side == "+" else tree.Negate(_STEP_UP)
            return tree.Add((tree.Script(base, sub, None) if sub else base, step))
    return tree.Add((point, _STEP))


def _approach(node: Node) -> tuple[Node, Node] | None:
    """The x and the a of `lim_{x → a}`. Differences inside differences would run out of digits."""
    match node:
        case tree.BigOperator("lim", tree.Relation((variable, point), ("to",)), None, body) if written(
            variable
        ):
            is_plain = not any(
                getattr(part, "name", "") in ("infty", "+", "-") for part in tree.walk(_beside(point))
            )
            is_nested = has_derivative(body) or any(
                getattr(part, "kind", "") == "lim" for part in tree.walk(body)
            )
            return (variable, point) if is_plain and not is_nested else None
    return None
