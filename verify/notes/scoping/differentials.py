"""Differentials, as derivatives along one direction in which each name that has a `d` moves."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from derive.errors import FormulaError
from derive.meaning.spelling import (
    bare,
    base_of,
    factors_of,
    is_operator,
    side_by_side,
    stem,
    sup_of,
    written,
)
from derive.meaning.unknowns import DIRECTION
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.reading.document import MemberChain
from verify.notes.scoping.forms import defined_name, has_a_limit, slope_of, stems_in

_DIRECTION = tree.Symbol(bare(DIRECTION), "text")
_SIGNS = tree.Symbol("d"), tree.Symbol("d", "text"), tree.Symbol("d", "operator")


def chains_with_differentials(chains: Iterable[MemberChain]) -> Iterator[MemberChain]:
    formulas: dict[str, Node] = {}
    for chain in chains:
        try:
            yield _with_differentials(chain, formulas)
        except FormulaError:  # a name that cannot be spelled, which is reported with its member
            yield chain


def _with_differentials(chain: MemberChain, formulas: dict[str, Node]) -> MemberChain:
    """Adds to `formulas` if the chain is a definition."""
    nodes = [member.node for member in chain.members]
    first, second, *_ = [*nodes, None]
    if not (first and second and chain.members[1].relation in ("=", ":=")):
        return chain
    if _starts_with_a_differential(first, second, formulas) and not any(
        map(has_a_limit, filter(None, nodes))
    ):
        return replace(
            chain, members=[replace(own, node=own.node and _as_slopes(own.node)) for own in chain.members]
        )
    if name := defined_name(first):
        formulas[name.stem] = second
    return chain


def _starts_with_a_differential(left: Node, right: Node, formulas: Mapping[str, Node]) -> bool:
    """As `df = tr(G dX)` does. The `dW = dZ X` of a backward pass runs the other way, to an input."""
    moved = _operand(factors_of(left))
    if not moved or len(moved) + 1 < len(factors_of(left)):
        return False
    whole = side_by_side(moved)
    sources = set() if defined_name(whole) else set(stems_in(whole))
    pending = list(stems_in(whole))
    for name in pending:
        new = stems_in(formulas[name]) - sources if name in formulas else frozenset()
        sources |= new
        pending += new
    moving = set(_moving(right))
    # Itô's calculus keeps the square of a differential, which it turns into a dt.
    is_stochastic = ("t" in moving and len(moving) > 1) or any(map(_is_squared, tree.walk(right)))
    return bool(moving) and moving <= sources and not is_stochastic


def _is_squared(node: Node) -> bool:
    """`(dx)²` or `dx²`"""
    match node:
        case tree.Script(tree.Group(_, inside), None, tree.Number()):
            return factors_of(inside)[0] in _SIGNS
    return any(
        sign in _SIGNS and isinstance(sup_of(after), tree.Number)
        for sign, after in pairwise(factors_of(node))
    )


def _operand(run: tuple[Node, ...]) -> tuple[Node, ...] | None:
    """What the `d` that starts a run acts on: a name, a bracket, or a function and all that follows it."""
    if len(run) < 2 or run[0] not in _SIGNS:
        return None
    if is_operator(base_of(run[1])):
        return run[1:]
    if written(run[1]) and isinstance(sup_of(run[1]), tree.Number):
        return None  # dx² is (dx)² more often than not
    brackets = base_of(run[1])
    is_a_call = isinstance(brackets, tree.Group) and brackets.bracket == "(" and stem(brackets.body)  # d(t)
    return run[1:2] if (written(run[1]) or isinstance(brackets, tree.Group)) and not is_a_call else None


def _is_a_quotient(node: Node) -> bool:
    """`dy/dx`"""
    return isinstance(node, tree.Fraction) and base_of(factors_of(node.denominator)[0]) in _SIGNS


def _moving(node: Node) -> Iterator[str]:
    run = factors_of(node)
    for start in range(len(run)):
        yield from stems_in(side_by_side(moved)) if (moved := _operand(run[start:])) else ()
    for child in () if _is_a_quotient(node) else tree.children(node):
        yield from _moving(child)


def _as_slopes(node: Node) -> Node:
    if _is_a_quotient(node):
        return node
    if not isinstance(node, tree.Juxtaposition):
        return tree.with_children(node, _as_slopes)
    rest, found = node.items, list[Node]()
    while rest:
        moved = _operand(rest)
        slope = moved and slope_of(_closed(side_by_side(moved)), _DIRECTION)
        # In brackets, or it would seem to act on the factors after it.
        found.append(tree.Group("(", slope, start=rest[0].start) if slope else _as_slopes(rest[0]))
        rest = rest[1 + len(moved or ()) :]
    return found[0].body if len(found) == 1 and isinstance(found[0], tree.Group) else side_by_side(found)


def _closed(node: Node) -> Node:
    return tree.Group("(", node, start=node.start) if isinstance(node, tree.Juxtaposition) else node
