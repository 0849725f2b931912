r"""Products and quotients that are written with a sign: `\cdot`, `\odot`, `/`, `@`."""

from collections.abc import Sequence
from dataclasses import replace

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm, Scope, apply
from derive.meaning.callees import is_simple
from derive.meaning.choices import refuse
from derive.meaning.factors import factors, multiplied
from derive.meaning.spelling import (
    bare,
    call_brackets,
    factors_of,
    is_operator,
    letter,
    side_by_side,
    written,
)
from derive.syntax import tree
from derive.syntax.tree import Node

_DIVISIONS = ("/", "./", "oslash")
_PRODUCTS = {
    "cdot": "dot",
    "times": "times",
    "*": "times",
    "odot": "entrywise",
    "circ": "entrywise",
    ".*": "star",
    "@": "at",
    "otimes": "kronecker",
}


def with_operators(node: tree.Multiply, scope: Scope) -> BoundTerm:
    r"""`a \cdot b / c`"""
    if (regrouped := _with_quotients_inside(node, scope)) is not node:
        return scope.term(regrouped)
    for left, operator, right in zip(node.operands, node.operators, node.operands[1:], strict=False):
        if operator not in _DIVISIONS and _is_angle_cut_short(factors_of(left)):
            scope.choices.doubt(
                "it is unclear how far this argument goes: write `sin(2*x)` or `sin(2)*x`", right
            )
        if operator == "times" and all(map(_is_a_vector, (factors_of(left)[-1], right))):
            raise refuse(r"a cross product is not supported; write `\odot` for the entrywise one", right)
        if operator == "circ" and all(
            _names_a_function(n, scope) for n in (factors_of(left)[-1], factors_of(right)[0])
        ):
            raise refuse(r"a composition is not supported: write `f(g(x))`, or `\odot` for a product", right)
    value = scope.term(node.operands[0])
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        parts = factors(factors_of(operand), scope)
        if operator not in _DIVISIONS:
            detail = operator if _PRODUCTS[operator] == "times" else scope.choices.lenient
            value = apply(_PRODUCTS[operator], operand, value, multiplied(parts, scope), detail=detail)
            continue
        ways = {"all": "`a/(b c)`", "first": "`(a/b) c`, to show how far this denominator goes"}
        if len(parts) > 1 and scope.choices.pick(("denominator", operand), operand, ways) == "first":
            value = multiplied([apply("divide", operand, value, parts[0]), *parts[1:]], scope)
        else:
            value = apply("divide", operand, value, multiplied(parts, scope), detail=operator)
    return value


def _is_angle_cut_short(items: Sequence[Node]) -> bool:
    """The `sin 2` of `sin 2*x`."""
    match items:
        case [*_, tree.Symbol("sin" | "cos" | "tan" | "exp", "operator"), tree.Number()]:
            return True
    return False


def _is_a_vector(node: Node) -> bool:
    """Whether it is a small letter in bold, or a bracket with a sum of those."""
    if isinstance(node, tree.Group) and node.bracket == "(" and isinstance(node.body, tree.Add):
        return all(_is_a_vector(getattr(term, "operand", term)) for term in node.body.terms)
    name = written(node)
    return name is not None and name.is_bold and bare(name.stem).islower() and not name.above


def _names_a_function(node: Node, scope: Scope) -> bool:
    r"""The f and g of `f \circ g`, but not the gates of `f_t \circ g_t`."""
    name = written(node)
    if name is None or name.is_bold or any(map(letter, name.below)):
        return is_operator(node)
    uses = scope.symbols.census.by_stem.get(name.stem, ())
    is_called = any(use.brackets and is_simple(use.brackets.body) for use in uses)
    own = scope.symbols.defined.get(name.stem)
    has_parameters = own is not None and own.statement.parameters is not None
    return is_called or has_parameters or bare(name.stem) in habits.FUNCTIONS


def _with_quotients_inside(node: tree.Multiply, scope: Scope) -> Node:
    r"""`\log p/q` may be the log of a quotient."""
    for at, operator in enumerate(node.operators):
        items, below = factors_of(node.operands[at]), node.operands[at + 1]
        heads = [k for k, item in enumerate(items[:-1]) if is_operator(item)]
        if (
            operator not in _DIVISIONS
            or not heads
            or call_brackets(items[heads[-1] + 1])
            or is_operator(factors_of(below)[0])
        ):
            continue
        ways = {"inside": r"`\log(a/b)`", "outside": r"`(\log a)/b`"}
        if scope.choices.pick(("quotient", node), below, ways) == "inside":
            quotient = tree.Fraction(side_by_side(items[heads[-1] + 1 :]), below, start=below.start)
            whole = side_by_side([*items[: heads[-1] + 1], tree.Group("(", quotient, start=below.start)])
            operands = (*node.operands[:at], whole, *node.operands[at + 2 :])
            operators = node.operators[:at] + node.operators[at + 1 :]
            return replace(node, operands=operands, operators=operators) if operators else whole
    return node
