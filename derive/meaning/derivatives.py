r"""Derivatives as notes write them: `\frac{\partial f}{\partial x}`, `\nabla_x f` and `f'(x)`."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeGuard

from derive.meaning.bound_terms import BoundTerm, Scope
from derive.meaning.choices import refuse
from derive.meaning.mentions import scripted
from derive.meaning.nabla import gradient
from derive.meaning.partials import (
    HIGHEST_TESTED,
    SlopeNotation,
    by_arguments,
    by_variables,
    parameters_of,
)
from derive.meaning.prime_derivatives import (
    is_name_or_transpose,
    is_primed_definition,
    prime_count,
    with_primes,
)
from derive.meaning.spelling import (
    arguments,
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

Factor = Callable[[deque[Node], Scope], BoundTerm]


def _sign(node: Node) -> str:
    """Which of "partial", "d" and "nabla" the node is, if any."""
    name = name_of(base_of(node))
    return name if name in ("partial", "d", "nabla") and is_operator(node) else ""


def starts_a_derivative(node: Node) -> bool:
    node = node.base if isinstance(node, tree.Restricted) else node
    if isinstance(node, tree.Fraction):
        return _sign(factors_of(node.numerator)[0]) in ("partial", "d")
    return bool(_sign(node))


def derivative(rest: deque[Node], scope: Scope, factor: Factor) -> BoundTerm | None:
    """The derivative that `rest` starts with, if it does. `factor` takes one factor off a run."""
    head = rest[0]
    has_arguments = len(rest) > 1 and call_brackets(rest[1])
    is_primed = prime_count(head) and (
        has_arguments or call_brackets(head) or is_primed_definition(head, scope)
    )
    if not (starts_a_derivative(head) or (is_primed and not is_name_or_transpose(head, scope))):
        return None
    if not scope.choices.lenient:
        raise refuse("a derivative inside a formula is not supported", head)
    rest.popleft()
    if is_primed:
        return with_primes(head, rest, scope)
    if (
        isinstance(head, tree.Restricted)
        and isinstance(head.base, tree.Fraction)
        and _is_an_equation(head.to)
    ):
        return _at_a_point(head.base, head.to, scope)
    if isinstance(head, tree.Restricted):
        names = [
            scope.term(item) for item in (head.to.items if isinstance(head.to, tree.Sequence) else [head.to])
        ]
        if any(name.op != "name" for name in names) or not isinstance(head.base, tree.Fraction):
            raise refuse("a derivative at a given point is not supported in this form", head)
        return _fraction(head.base, rest, scope, factor, tuple(name.detail for name in names))
    if isinstance(head, tree.Fraction):
        return _fraction(head, rest, scope, factor)
    sub, sup = (head.sub, head.sup) if isinstance(head, tree.Script) else (None, None)
    if _sign(head) == "partial" and isinstance(sub, tree.Number) and (slope := _by_places(head, rest, scope)):
        return slope
    if sup is not None and (sup != tree.Number("2") or not (sub or _sign(head) == "nabla")):
        raise refuse("this derivative is not supported", head)
    if _sign(head) == "nabla" and sub is None and (call := _with_a_transpose_after(rest)):
        return scripted(gradient(head, side_by_side(call), 1 + bool(sup), scope), rest.popleft(), scope)
    operand = _operand(head, rest, scope, factor)
    if sub is None and _sign(head) == "nabla":
        return gradient(head, operand, 1 + bool(sup), scope)
    if sub is None:
        raise refuse("a differential is not supported", head)
    return by_variables(operand, [sub] * (1 + bool(sup)), SlopeNotation(_sign(head)), head, scope)


def _with_a_transpose_after(rest: deque[Node]) -> list[Node] | None:
    """The f(x) of `∇f(x)^T d`, whose gradient is transposed. Takes the f off `rest`."""
    match list(rest)[:2]:
        case [name, tree.Script(tree.Group("(") as brackets, None, mark)] if written(name) and is_transpose(
            mark
        ):
            return [rest.popleft(), brackets]
    return None


def _is_an_equation(node: Node) -> TypeGuard[tree.Relation]:
    return isinstance(node, tree.Relation) and node.operators == ("=",)


def _at_a_point(slope: tree.Fraction, point: tree.Relation, scope: Scope) -> BoundTerm:
    r"""`\left.\frac{df}{dx}\right|_{x = a}` is f′(a)."""
    (_, *above), (_, *below) = factors_of(slope.numerator), factors_of(slope.denominator)
    variable, value = point.members
    parameters = parameters_of(above[0], scope) if above else None
    is_call = len(above) == 1 or (len(above) == 2 and above[1] == tree.Group("(", variable))
    if below != [variable] or parameters != [variable] or not is_call:
        raise refuse("a derivative at a given point is not supported in this form", slope)
    return by_arguments(above[0], [value], [0], SlopeNotation("d"), scope)


def _by_places(head: Node, rest: deque[Node], scope: Scope) -> BoundTerm | None:
    r"""`\partial_2 g(x, y)` is by the second argument. `\partial_1^2` and `\partial_1 \partial_2` nest."""
    items, places = [head, *rest], []
    while items and _sign(sign := items[0]) == "partial":
        match sign:
            case tree.Script(_, tree.Number(place), None | tree.Number("2") as square) if place.isdigit():
                places += [int(place) - 1] * (2 if square else 1)
            case _:
                return None
        del items[0]
    brackets = call_brackets(items[1]) if len(items) > 1 else None
    if not brackets or len(places) > HIGHEST_TESTED:
        return None
    given = arguments(brackets)
    if not all(0 <= place < len(given) for place in places):
        return None
    rest.clear()
    rest.extend(items[2:])
    return scripted(by_arguments(items[0], given, places, SlopeNotation("prime"), scope), items[1], scope)


def _fraction(
    node: tree.Fraction, rest: deque[Node], scope: Scope, factor: Factor, held: tuple[str, ...] = ()
) -> BoundTerm:
    r"""`\frac{\partial^2 f}{\partial x \partial y}`, or `\frac{d}{dx}` and what it acts on."""
    sign, *above = factors_of(node.numerator)
    variables: list[list[Node]] = []
    for item in factors_of(node.denominator):
        if _sign(item):
            variables.append([])
        elif variables:
            variables[-1].append(item)
    power = sign.sup if isinstance(sign, tree.Script) else None
    order = int(power.text) if isinstance(power, tree.Number) and power.text.isdigit() else 0 if power else 1
    if scope.choices.lenient and not power and len(variables) != 1 and _sign(sign) == "partial":
        if not variables:
            scope.choices.doubt("the `∂` below this derivative is missing", node)
        variables = variables or [list(factors_of(node.denominator))]
        order = len(variables)
    if not variables or not all(variables) or not 0 < order <= HIGHEST_TESTED or len(variables) > order:
        raise refuse("this derivative is not supported", node)
    below = [side_by_side(variable) for variable in variables]
    if len(below) < order:
        below = [own for variable in below for own in _repeated(variable)]
    if len(below) != order:
        raise refuse("the orders above and below this derivative differ", node)
    slope = SlopeNotation(_sign(sign), held)
    if not above:
        return by_variables(_operand(node, rest, scope, factor), below, slope, node, scope)
    brackets = call_brackets(rest[0]) if rest else None
    if brackets and len(above) == 1 and _is_a_point(above[0], brackets, scope):
        return scripted(_at(above[0], brackets, below, slope, scope), rest.popleft(), scope)
    may_act = brackets is not None and brackets is rest[0] and brackets.bracket == "["
    if may_act and scope.choices.pick(("operator", node), node, "no", ["yes"]) == "yes":
        return by_variables(rest.popleft(), below, slope, node, scope)  # ∂f/∂x [...] for ∂/∂x [...]
    return by_variables(side_by_side(above), below, slope, node, scope)


def _repeated(node: Node) -> list[Node]:
    r"""x twice, for the x² of `\partial x^2`."""
    match node:
        case tree.Script(base, sub, tree.Number("2" | "3" | "4" as count)):
            return [replace(node, sup=None) if sub else base] * int(count)
    return [node]


def _operand(operator: Node, rest: deque[Node], scope: Scope, factor: Factor) -> Node:
    """What an operator acts on: the rest of the product, or only a first factor that is closed in itself."""
    items: list[Node] = []
    while rest and not (items and starts_a_derivative(rest[0])):
        items.append(rest.popleft())
    if not items:
        raise refuse("this derivative lacks what it acts on", operator)
    others = deque(items)
    factor(others, scope)
    first = items[: len(items) - len(others)]
    if others and (len(first) > 1 or call_brackets(first[0]) or isinstance(first[0], tree.Fraction)):
        ways = (
            {"all": "", "first": ""}
            if isinstance(first[0], tree.Group) and first[0].bracket != "("
            else "all"
        )
        if scope.choices.pick(("operand", None), operator, ways, ["first"] * (ways == "all")) == "first":
            rest.extendleft(reversed(others))
            return side_by_side(first)
    return side_by_side(items)


def _is_a_point(of: Node, brackets: tree.Group, scope: Scope) -> bool:
    """Whether the bracket after ∂f/∂x holds the arguments of f, and is no factor."""
    inside = arguments(brackets)
    if not written(of) or brackets.bracket != "(":
        return False
    name = written(inside[0])
    if len(inside) > 1:
        return True
    is_plain_name = name and not any(isinstance(mark, tree.Number) for mark in name.above)
    if is_plain_name or isinstance(inside[0], tree.Number):
        return scope.choices.pick(("point", brackets), brackets, "point", ["factor"]) == "point"
    ways = {"factor": "", "point": ""} if parameters_of(of, scope) else "factor"
    return scope.choices.pick(("point", brackets), brackets, ways) == "point"


def _at(
    head: Node, brackets: tree.Group, variables: Sequence[Node], slope: SlopeNotation, scope: Scope
) -> BoundTerm:
    r"""`\frac{\partial f}{\partial x}(a, b)`"""
    given, parameters = arguments(brackets), parameters_of(head, scope)
    if given == parameters or (parameters is None and all(variable in given for variable in variables)):
        return by_variables(
            head if parameters is None else side_by_side([head, brackets]), variables, slope, head, scope
        )
    if parameters is None and len(given) == 1:
        parameters = list(variables[:1])
    if parameters is None or len(parameters) != len(given) or not all(v in parameters for v in variables):
        raise refuse("it is unclear which argument this derivative is taken by", head)
    return by_arguments(head, given, [parameters.index(variable) for variable in variables], slope, scope)
