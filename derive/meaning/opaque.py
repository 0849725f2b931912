"""Expectations, integrals, limits and optima in notes: unknown operations on something that can be read.

Two of them are equal if their insides are. Nothing else is known of them, so they come with a doubt.
"""

from collections import deque

from derive.meaning.bound_terms import BoundTerm, Scope, apply
from derive.meaning.choices import refuse
from derive.meaning.mentions import scripted
from derive.meaning.spelling import arguments, base_of, call_brackets, name_of, side_by_side, sub_of, sup_of
from derive.syntax import tree
from derive.syntax.tree import Node

_OF_RANDOM_VARIABLES = ("e", "var", "cov", "v", "pr", "p")


def _wrapped(what: str, form: object, inside: list[BoundTerm], node: Node, scope: Scope) -> BoundTerm:
    scope.choices.doubt(f"{what} is not supported", node)
    return apply("opaque", node, *inside, detail=repr(form))


def with_binder(node: tree.BigOperator, scope: Scope) -> BoundTerm:
    what = {"int": "an integral", "lim": "a limit"}.get(node.kind, "an optimum")
    if not scope.choices.lenient:
        raise refuse(f"{what} is not supported", node)
    return _wrapped(what, (node.kind, node.lower, node.upper), [scope.term(node.body)], node, scope)


def expectation(head: Node, rest: deque[Node], scope: Scope) -> BoundTerm | None:
    """`E[...]` or `Var(...)`, if `head` and the start of `rest` are one."""
    base, brackets = base_of(head), call_brackets(rest[0]) if rest else None
    if not isinstance(base, tree.Symbol) or not rest or not scope.choices.lenient:
        return None
    is_a_name = head == base and (
        base.name in scope.symbols.defined or scope.symbols.census.stands_alone(base.name)
    )
    is_an_order = base.name in ("O", "o") and name_of(sub_of(head) or Node()) in (
        "",
        "p",
        "P",
    )  # o_t is a gate
    if is_an_order and brackets and base.font != "bold" and not is_a_name:
        raise refuse("an order of growth is no algebra", head)
    if head == tree.Symbol("d") and brackets and len(arguments(brackets)) == 1:
        raise refuse("a differential is not supported", head)
    is_upright = base.font == "text" and base.name not in ("p", "e")
    is_marked = is_upright or base.font in ("blackboard", "operator")
    is_plain = base.name == "E" and brackets is not None and brackets.bracket != "("
    if base.name.lower() not in _OF_RANDOM_VARIABLES or not (
        is_marked and (brackets or base.name == "E") or is_plain
    ):
        return None
    form, following = (base.name.lower(), sub_of(head)), Node()
    if brackets:
        inside, following = arguments(brackets), rest.popleft()
    else:
        inside = [side_by_side(list(rest))]
        rest.clear()
    sides = [
        side for part in inside for side in (part.members if isinstance(part, tree.Relation) else [part])
    ]
    relations = [part.operators if isinstance(part, tree.Relation) else () for part in inside]
    value = _wrapped(
        "an expectation or a probability", (*form, relations), list(map(scope.term, sides)), head, scope
    )
    power = sup_of(head)
    return scripted(scripted(value, following, scope), tree.Script(Node(), None, power), scope)
