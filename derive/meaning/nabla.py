"""What a ∇ with no subscript is taken by."""

from collections.abc import Sequence
from itertools import product

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm, Scope, apply
from derive.meaning.choices import refuse
from derive.meaning.partials import SlopeNotation, by_arguments, by_variables, parameters_of
from derive.meaning.spelling import arguments, as_name, base_of, factors_of, stem, written
from derive.syntax import tree
from derive.syntax.tree import Node


def gradient(operator: Node, operand: Node, order: int, scope: Scope) -> BoundTerm:
    """∇ with no subscript acts on a function's one argument, or on the one variable that it has."""
    head, *rest = factors_of(operand)
    brackets = (
        rest[0] if len(rest) == 1 and isinstance(rest[0], tree.Group) and written(as_name(head)) else None
    )
    given = arguments(brackets) if brackets else parameters_of(operand, scope) or []
    parameters = parameters_of(head, scope) or []
    are_coordinates = all((name := written(p)) and not name.is_bold for p in parameters) and not any(
        stem(p) in (r"\theta", "w") for p in parameters
    )
    if len(given) == len(parameters) > 1 and are_coordinates and _is_defined(head, scope):
        places = product(range(len(given)), repeat=order)
        slopes = [by_arguments(head, given, own, SlopeNotation("nabla"), scope) for own in places]
        if order == 1:
            return apply("list", operator, *slopes)
        if scope.choices.pick(("operator", "∇²"), operator, "Hessian", ["Laplacian"]) == "Laplacian":
            return apply("add", operator, *slopes[:: len(given) + 1])
        return apply("matrix", operator, *slopes, detail=(len(given), len(given)))
    if len(given) != 1:
        return by_variables(
            operand,
            [_likely_variable(operator, operand, scope)] * order,
            SlopeNotation("nabla"),
            operator,
            scope,
        )
    marked = _parameters_in([head]) if brackets and isinstance(head, tree.Script) and head.sub else []
    marked = [name for name in marked if stem(name) != stem(base_of(head))]
    ways = {"subscript": "", "argument": ""}
    if len(marked) == 1 and scope.choices.pick(("gradient", None), operator, ways) == "subscript":
        return by_variables(operand, marked * order, SlopeNotation("nabla"), operator, scope)
    if brackets and given != parameters_of(head, scope):
        return by_arguments(head, given, [0] * order, SlopeNotation("nabla"), scope)
    return by_variables(operand, given * order, SlopeNotation("nabla"), operator, scope)


def _is_defined(head: Node, scope: Scope) -> bool:
    mention = scope.symbols.mention(as_name(head), scope.letters)
    return mention is not None and mention.name in scope.symbols.defined


def _likely_variable(operator: Node, operand: Node, scope: Scope) -> Node:
    r"""The θ of `\nabla \log p_\theta(x)`, the x of `\nabla \log p(x)`, or the text's one parameter or x."""
    census = scope.symbols.census
    inside = set(map(id, tree.walk(operand)))
    calls = [use for use in census.uses if use.brackets and id(use.node) in inside]
    listed = {a for use in calls if use.brackets for a in arguments(use.brackets)}
    called = {use.name.stem for use in calls}
    bold = {use.node for use in census.uses if id(use.node) in inside and use.name.is_bold and stem(use.node)}
    plain = {use.name.stem for use in census.uses if not (use.in_script or use.brackets)}
    is_a_formula = stem(operand) is not None and _is_defined(operand, scope)  # ∇f_k is at the iterate x_k
    points = [tree.Symbol("x")] * (plain & {"x", "y", "z"} == {"x"} and is_a_formula)
    for found in (
        _parameters_in([operand]),
        bold,
        listed,
        _parameters_in([use.node for use in census.uses]),
        points,
    ):
        names = [name for name in found if stem(name) not in called]
        if len(names) == 1 and stem(names[0]):
            return names[0]
        if names:
            break
    raise refuse("it is unclear what this gradient is taken by", operator)


def _parameters_in(nodes: Sequence[Node]) -> list[Node]:
    symbols = (part for node in nodes for part in tree.walk(node) if isinstance(part, tree.Symbol))
    return list({symbol.name: symbol for symbol in symbols if symbol.name in habits.PARAMETERS}.values())
