"""Names that a document uses otherwise than usual: a π that is no constant, a z that changes with t."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from derive.meaning.spelling import factors_of, items, letter, side_by_side, terms_of, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import differentiated, has_derivative, is_number, replaced, stems_in, uses_in

Sides = tuple[Node, Node]  # the first two members of a chain
Change = Callable[[Node], Node]

_PI, _TIME = tree.Symbol("pi"), tree.Symbol("t")
_D = tree.Symbol("d")


def renamings(equations: Sequence[Sides]) -> Iterator[Change]:
    """What these equations show, as changes to every member of the document."""
    if any(
        factors_of(left)[-1] == _PI and _names_it(left) and not _may_be_pi(right) for left, right in equations
    ):
        yield _with_own_pi
    operators = [left for left, _ in equations if isinstance(left, tree.Symbol) and left.font == "operator"]
    if words := dict[Node, Node]((name, replace(name, font="text")) for name in operators):
        yield partial(replaced, changes=words)  # `\operatorname{NLL} = ...` names a number
    for name, step in dict(_stepping(equations)).items():
        yield partial(_with_step, name=name, step=step)
    if moving := {
        name
        for left, right in equations
        for name, *given in [factors_of(left)]
        if letter(name)
        and "t" in stems_in(right)
        and name != _TIME
        and given in ([], [tree.Group("(", _TIME)])
    }:
        yield partial(_with_time_derivatives, names=moving)


def _names_it(left: Node) -> bool:
    return len(factors_of(left)) == 1 or factors_of(left)[:-1] == (tree.Symbol("log", "operator"),)


def _may_be_pi(node: Node) -> bool:
    return node.text.startswith("3") if isinstance(node, tree.Number) else is_number(node)


def _with_own_pi(node: Node) -> Node:
    """A profit or a policy. That of 2π is still the constant."""
    if node == _PI:
        return tree.Symbol("varpi", start=node.start, end=node.end)
    run = factors_of(node)
    if len(run) > 1 and run[:2] == (tree.Number("2"), _PI):
        return side_by_side([*run[:2], *map(_with_own_pi, run[2:])])
    return tree.with_children(node, _with_own_pi)


def _stepping(equations: Sequence[Sides]) -> Iterator[tuple[Node, Node]]:
    """The z and the t of `z = σ(h_{t-1})`, where `h_t` is then made from z."""
    for left, right in equations:
        steps = {
            terms_of(piece)[0] for use in uses_in(right) for piece in use.below if isinstance(piece, tree.Add)
        }
        if (
            not isinstance(left, tree.Symbol | tree.Accent)
            or len(steps) != 1
            or not letter(step := steps.pop())
        ):
            continue
        users = (other for other, body in equations if stems_in(left) <= stems_in(body))
        if any(
            items(getattr(other, "sub", None)) == [step] and stems_in(other) <= stems_in(right)
            for other in users
        ):
            yield left, step


def _with_step(node: Node, name: Node, step: Node) -> Node:
    change = partial(_with_step, name=name, step=step)
    if node == name:
        return tree.Script(node, step, None, start=node.start, end=node.end)
    if isinstance(node, tree.Script) and node.base == name:
        return node if node.sub else replace(node, sub=step)
    if isinstance(node, tree.Script):  # the z of w_z is a label
        return replace(node, base=change(node.base), sup=node.sup and change(node.sup))
    return node if isinstance(node, tree.Accent) else tree.with_children(node, change)


def with_dots_as_slopes(nodes: list[Node | None]) -> list[Node | None]:
    """The members of a chain such as `d/dt (r² θ̇) = 2 r ṙ θ̇ + ...`, with each dot as a d/dt."""
    first = nodes[0]
    of, by = differentiated(first) if first else (None, None)
    if not (of and by and factors_of(by)[1:] == (_TIME,)) or written(of) or has_derivative(of):
        return nodes
    parts = (part for node in nodes if node for part in tree.walk(node))
    dotted = {part.base for part in parts if isinstance(part, tree.Accent) and part.kind in ("dot", "ddot")}
    return [node and _with_time_derivatives(node, dotted) for node in nodes]


def _with_time_derivatives(node: Node, names: set[Node]) -> Node:
    """`dx/dt` for `ẋ`, where x has a formula in t."""
    match node:
        case tree.Accent("dot" | "ddot" as kind, name) if name in names:
            sign, time = (
                own if kind == "dot" else tree.Script(own, None, tree.Number("2")) for own in (_D, _TIME)
            )
            above, below = tree.Juxtaposition((sign, name)), tree.Juxtaposition((_D, time))
            return tree.Fraction(above, below, start=node.start, end=node.end)
    return tree.with_children(node, partial(_with_time_derivatives, names=names))
