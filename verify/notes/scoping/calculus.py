"""Short forms from calculus, written out as calls: `(f g)′`, `(g ∘ f)(x)`, `f_x` and `f(x)|_{x = a}`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from derive.meaning.spelling import (
    arguments,
    base_of,
    call_brackets,
    factors_of,
    items,
    letter,
    name_of,
    side_by_side,
    sub_of,
    written,
)
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import has_derivative, replaced

_FUNCTIONS = frozenset(map(tree.Symbol, "fghuv"))
_CONSTANTS = frozenset(map(tree.Symbol, ("a", "b", "c", "k", "n", "alpha", "beta", "lambda")))
_COORDINATES = frozenset(map(tree.Symbol, "xyzt"))
_PARTIAL = tree.Symbol("partial", "operator")
_X = tree.Group("(", tree.Symbol("x"))


def with_calls(nodes: list[Node | None], has_primed_transposes: bool) -> list[Node | None]:
    """The members of one chain."""
    nodes = [node and _with_arguments_inside(node) for node in nodes]
    parts = [part for node in nodes if node for part in tree.walk(node)]
    primed = [part.base for part in parts if isinstance(part, tree.Prime) and call_brackets(part)]
    is_a_rule = any(map(_combines_functions, primed)) and _X.body not in parts
    if is_a_rule and not has_primed_transposes:
        nodes = [node and _applied(node, _X) for node in nodes]
    return [node and _with_points_put_in(node) for node in nodes]


def functions_among(lefts: Iterable[Node]) -> dict[Node, set[Node]]:
    """The parameters of each `f(x, y)` that is given a formula."""
    found: dict[Node, set[Node]] = defaultdict(set)
    for left in lefts:
        match factors_of(left):
            case (tree.Symbol() as head, tree.Group("(", tree.Sequence(given))) if all(map(letter, given)):
                found[head] |= set(given)
    return {head: own for head, own in found.items() if head in _FUNCTIONS and own <= _COORDINATES}


def formulas_with_slopes(
    equations: Iterable[tuple[Node, Node]], roots: Iterable[Node]
) -> dict[Node, set[Node]]:
    """The coordinates in each `u = ...` for which the text has `u_{xx}` or `u′_x`.

    Alone, `u_x` may be a component.
    """
    shown = {
        base_of(part)
        for root in roots
        for part in tree.walk(root)
        if (below := _coordinates_below(part)) and (len(below) == 2 or _is_primed(part))
    }
    found: dict[Node, set[Node]] = defaultdict(set)
    for left, right in equations:
        name = factors_of(left)[0]
        if name in shown and name not in map(base_of, tree.walk(right)):
            found[name] |= _COORDINATES.intersection(tree.walk(right))
    return found


def _coordinates_below(node: Node) -> list[Node]:
    script = node.base if isinstance(node, tree.Prime) else node
    below = items(script.sub) if isinstance(script, tree.Script) and script.sup is None else []
    return below if len(below) < 3 and _COORDINATES.issuperset(below) else []


def _is_primed(node: Node) -> bool:
    return isinstance(node, tree.Prime) or isinstance(getattr(node, "base", None), tree.Prime)


def with_slopes(node: Node, functions: Mapping[Node, set[Node]]) -> Node:
    """`∂f/∂x` for `f_x` and `f′_x`."""
    if isinstance(node, tree.Script) and node.sub and isinstance(node.sup, tree.Number):
        slope = with_slopes(plain := replace(node, sup=None), functions)
        if _coordinates_below(plain) and slope != plain:
            return replace(node, base=tree.Group("(", slope, start=node.start, end=node.end), sub=None)
    head, variables = base_of(node), _coordinates_below(node)
    if variables and {*variables} <= functions.get(head, set()):
        sign = tree.Script(_PARTIAL, None, tree.Number("2")) if len(variables) == 2 else _PARTIAL
        by = side_by_side([part for variable in variables for part in (_PARTIAL, variable)])
        return tree.Fraction(tree.Juxtaposition((sign, head)), by, start=node.start, end=node.end)
    return tree.with_children(node, partial(with_slopes, functions=functions))


def _combines_functions(node: Node) -> bool:
    """`(f + 2 g)`, with no argument inside."""
    symbols = {part for part in tree.walk(node) if isinstance(part, tree.Symbol)}
    has_index = any(map(sub_of, tree.walk(node)))
    return bool(symbols & _FUNCTIONS) and symbols <= _FUNCTIONS | _CONSTANTS and not has_index


def _with_arguments_inside(node: Node) -> Node:
    """`(f(x) + g(x))′` for `(f + g)′(x)`."""
    node = tree.with_children(node, _with_arguments_inside)
    found: list[Node] = []
    for item in factors_of(node):
        last = found[-1] if found else Node()
        inside = call_brackets(last) if not isinstance(last, tree.Script) else None
        is_argument = (
            isinstance(item, tree.Group) and item.bracket == "(" and all(map(written, arguments(item)))
        )
        is_call = inside and is_argument and _combines_functions(inside) and not _combines_functions(item)
        if is_call and (
            not isinstance(last, tree.Prime) or isinstance(getattr(item, "body", None), tree.Symbol)
        ):
            found[-1] = _applied(last, item)
        else:
            found.append(item)
    return side_by_side(found) if len(found) < len(factors_of(node)) else node


def _applied(node: Node, brackets: Node) -> Node:
    """With these brackets after each function."""
    match node:
        case tree.Multiply(operands, operators) if set(operators) == {"circ"}:
            value = _applied(operands[-1], brackets)
            for outer in operands[-2::-1]:
                value = _applied(outer, tree.Group("(", value, start=node.start))
            return value
        case tree.Script(base, None, power) if base_of(base) in _FUNCTIONS and not _is_inverse(power):
            return tree.Juxtaposition((base, replace(node, base=brackets)), start=node.start)
        case tree.Symbol() | tree.Prime() if base_of(node) in _FUNCTIONS:
            return tree.Juxtaposition((node, brackets), start=node.start)
        case tree.Juxtaposition(run):
            pairs = zip(run, [*run[1:], Node()], strict=True)
            parts = (
                item if isinstance(item, tree.Prime) and _is_called(item, after) else _applied(item, brackets)
                for item, after in pairs
            )
            return side_by_side([factor for part in parts for factor in factors_of(part)])
    return tree.with_children(node, partial(_applied, brackets=brackets))


def _is_inverse(power: Node | None) -> bool:
    return isinstance(power, tree.Negate | tree.Group)


def _is_called(item: Node, after: Node) -> bool:
    """The g′ of `g′(f)`."""
    return base_of(item) in _FUNCTIONS and isinstance(after, tree.Group) and after.body in _FUNCTIONS


def _with_points_put_in(node: Node) -> Node:
    """`f(a)` for `f(x)|_{x = a}`, and `∇f(a)` for `∇_x f(x)|_{x = a}`."""
    node = tree.with_children(node, _with_points_put_in)
    match factors_of(node):
        case (
            *before,
            head,
            tree.Restricted(tree.Group("(", inside), tree.Relation((variable, value), ("=",))),
        ):
            call = [head, tree.Group("(", value, start=node.start)]
            if inside != variable or not written(head):
                return node
            if not any(map(has_derivative, before)):
                return side_by_side([*(replaced(item, {variable: value}) for item in before), *call])
            if len(before) == 1 and name_of(base_of(before[0])) == "nabla" and sub_of(before[0]) == variable:
                return side_by_side([base_of(before[0]), *call])
    return node
