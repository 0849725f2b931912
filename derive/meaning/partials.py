"""The term for a derivative, once it is known what is differentiated, and by what."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from derive.meaning.bound_terms import BoundTerm, Scope, apply
from derive.meaning.choices import refuse
from derive.meaning.spelling import (
    arguments,
    as_name,
    base_of,
    factors_of,
    is_transpose,
    name_of,
    side_by_side,
    stem,
    unbracketed,
)
from derive.syntax import tree
from derive.syntax.tree import Node

HIGHEST_ORDER = 2  # that is derived
HIGHEST_TESTED = 4  # in notes. Above the second, the evaluator has few digits to spare
# The keys of choices that a document keeps to.
LAYOUT: Final = ("layout", None)
JACOBIAN: Final = ("Jacobian", None)
HELD: Final = ("held", None)


class SlopeNotation(NamedTuple):
    """How a derivative was written."""

    sign: str  # "partial", "d", "nabla" or "prime"
    held: tuple[str, ...] = ()
    is_transposed: bool = False  # by xᵀ


def by_variables(
    of: Node, variables: Sequence[Node], slope: SlopeNotation, node: Node, scope: Scope
) -> BoundTerm:
    """The derivative of `of` by each variable in turn."""
    pairs = [_untransposed(variable, scope) for variable in variables]
    terms = [scope.term(variable) for variable, _ in pairs]
    if len(terms) == 1 and terms[0].op != "name":  # by an expression, which stands in `of` as a whole
        stand_in, (moved, terms[0]) = tree.Symbol("stand-in", "text"), _moved(terms[0], scope)
        changed = _with_replaced(of, pairs[0][0], stand_in)
        if changed == of and (name := _under_a_logarithm(pairs[0][0])):
            return apply("times", node, scope.term(name), by_variables(of, [name], slope, node, scope))
        if changed == of:
            raise refuse("this differentiates by an expression that does not stand in the numerator", node)
        of, scope = changed, replace(scope, arguments={**scope.arguments, str(stem(stand_in)): moved})
    if any(term.op != "name" for term in terms):
        raise refuse("this derivative is not supported", node)
    value = scope.term(of)
    for term, (_, is_transposed) in zip(terms, pairs, strict=True):
        value = _partial(value, term, slope._replace(is_transposed=is_transposed), node, scope)
    return value


def _under_a_logarithm(variable: Node) -> Node | None:
    """The σ of log σ."""
    head, *rest = factors_of(variable)
    name = unbracketed(rest[0]) if len(rest) == 1 and name_of(head) in ("log", "ln") else None
    return name if name and stem(name) else None


def _untransposed(variable: Node, scope: Scope) -> tuple[Node, bool]:
    """x for `x^T`, and whether it was transposed."""
    while isinstance(variable, tree.Group) and variable.bracket == "(":
        variable = variable.body
    if isinstance(variable, tree.Prime) and scope.symbols.has_primed_transposes:
        return variable.base, True
    if isinstance(variable, tree.Script) and is_transpose(variable.sup):
        return replace(variable, sup=None) if variable.sub else variable.base, True
    return variable, False


def _with_replaced(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return new
    items, run = factors_of(node), factors_of(old)
    for start in range(len(items) - len(run) + 1) if len(items) > len(run) > 1 else ():
        if items[start : start + len(run)] == run:
            return _with_replaced(side_by_side([*items[:start], new, *items[start + len(run) :]]), old, new)
    return tree.with_children(node, lambda child: _with_replaced(child, old, new))


def by_arguments(
    head: Node, given: Sequence[Node], places: Sequence[int], slope: SlopeNotation, scope: Scope
) -> BoundTerm:
    """The derivative of `f(a, b)` by the arguments at these places."""
    values, probes = [scope.term(argument) for argument in given], []
    for place in places:
        values[place], probe = _moved(values[place], scope, is_whole=slope.sign != "prime")
        probes.append(probe)
    mention = scope.symbols.mention(as_name(head), scope.letters)
    if mention and mention.name in scope.symbols.defined and parameters_of(head, scope) is None:
        raise refuse(f"{mention.name} is not defined as a function", head)
    value = _call(head, values, scope)
    for probe in probes:
        value = _partial(value, probe, slope, head, scope)
    return value


def _moved(value: BoundTerm, scope: Scope, is_whole: bool = True) -> tuple[BoundTerm, BoundTerm]:
    """The value plus a hidden input that is 0, but can be differentiated by; and that input.

    If it is not `is_whole`, one number is added to every entry.
    """
    name = rf"\text{{moved {len(scope.found.hidden)}}}"
    scope.found.hidden.add(name)
    probe = BoundTerm("name", (), value.node, name)
    return apply("moved", value.node, value, probe, detail=is_whole), probe


def _call(head: Node, values: Sequence[BoundTerm], scope: Scope) -> BoundTerm:
    """`head(values)`, whatever kind of function `head` is."""
    stand_ins = [tree.Symbol(f"argument {len(scope.found.hidden)} {k}", "text") for k in range(len(values))]
    body = stand_ins[0] if len(values) == 1 else tree.Sequence(tuple(stand_ins))
    inner = replace(scope, arguments={**scope.arguments, **dict(zip(stand_ins, values, strict=True))})
    return inner.term(tree.Juxtaposition((head, tree.Group("(", body, start=head.start)), start=head.start))


def parameters_of(head: Node, scope: Scope) -> list[Node] | None:
    """Those of a function that the text defines, or else calls with plain names."""
    mention = scope.symbols.mention(as_name(head), scope.letters)
    if mention and mention.name in scope.symbols.defined:
        return scope.symbols.defined[mention.name].statement.parameters
    uses = scope.symbols.census.by_stem.get(stem(base_of(head)) or "", ())
    return next(
        (arguments(use.brackets) for use in uses if use.brackets and all(map(stem, arguments(use.brackets)))),
        None,
    )


def _partial(of: BoundTerm, wrt: BoundTerm, slope: SlopeNotation, node: Node, scope: Scope) -> BoundTerm:
    """∇ is never transposed, but an author may lay ∂ out either way."""
    if of.op == "partial" and of.operands[0].op == "partial":
        scope.choices.doubt("a derivative above order 2 is supported only in part", node)
    may_be_arrays = scope.symbols.has_matrix_notation and not wrt.places
    is_free = slope.sign in ("partial", "d") and may_be_arrays
    is_free = is_free and scope.choices.pick(LAYOUT, node, "usual", ["transposed"]) == "transposed"
    return apply(
        "partial", node, of, wrt, detail=slope._replace(is_transposed=slope.is_transposed != is_free)
    )
