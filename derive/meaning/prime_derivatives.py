"""The prime as a derivative: `f'(x)`, and `y'` after `y = ...`."""

from collections import deque
from dataclasses import replace

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm, Scope
from derive.meaning.choices import refuse
from derive.meaning.mentions import scripted
from derive.meaning.partials import HIGHEST_TESTED, SlopeNotation, by_arguments, by_variables, parameters_of
from derive.meaning.spelling import arguments, as_name, base_of, call_brackets, name_of, stem
from derive.syntax import tree
from derive.syntax.tree import Node


def with_primes(head: Node, rest: deque[Node], scope: Scope) -> BoundTerm:
    """`f'(x)`, `y''` or `(x^2)'`."""
    order, plain = prime_count(head), _without_primes(head)
    if order > HIGHEST_TESTED:
        raise refuse(f"a derivative above order {HIGHEST_TESTED} is not supported", head)
    brackets = call_brackets(rest[0]) if rest and not call_brackets(head) else None
    if brackets is None:
        variable = _only_variable(plain, scope)
        if rest and rest[0] == tree.Group("(", variable):  # (5g)′(x)
            rest.popleft()
        return by_variables(plain, [variable] * order, SlopeNotation("prime"), head, scope)
    given = arguments(brackets)
    if len(given) > 1 and name_of(given[0]) in habits.ESTIMATED:  # ℓ′(θ; x)
        scope.choices.doubt("it is unclear which argument this derivative is taken by", head)
    elif len(given) != 1:
        raise refuse("it is unclear which argument this derivative is taken by", head)
    mention = scope.symbols.mention(as_name(plain), scope.letters)
    is_defined = mention and mention.name in scope.symbols.defined
    if is_defined and parameters_of(plain, scope) is None and stem(given[0]):  # y′(x), after y = ...
        return scripted(
            by_variables(plain, given[:1] * order, SlopeNotation("prime"), head, scope), rest.popleft(), scope
        )
    return scripted(
        by_arguments(plain, given, [0] * order, SlopeNotation("prime"), scope), rest.popleft(), scope
    )


def prime_count(node: Node) -> int:
    if isinstance(node, tree.Prime | tree.Script):
        return isinstance(node, tree.Prime) + prime_count(node.base)
    return 0


def is_name_or_transpose(head: Node, scope: Scope) -> bool:
    """Statisticians write X′ for the transpose. A name with a prime that is defined is just a name."""
    mention = scope.symbols.mention(head, scope.letters)
    return bool(mention and mention.name in scope.symbols.defined) or scope.symbols.has_primed_transposes


def is_primed_definition(head: Node, scope: Scope) -> bool:
    """y′, after y = ..."""
    mention = scope.choices.lenient and scope.symbols.mention(_without_primes(head), scope.letters)
    is_defined = mention and mention.name in scope.symbols.defined
    return (
        bool(is_defined) and scope.choices.pick(("prime", head), head, "derivative", ["name"]) == "derivative"
    )


def _without_primes(node: Node) -> Node:
    if isinstance(node, tree.Prime):
        return _without_primes(node.base)
    return replace(node, base=_without_primes(node.base)) if isinstance(node, tree.Script) else node


def _only_variable(node: Node, scope: Scope) -> Node:
    """What a prime differentiates by: the x of `(x^2)'`."""
    mention = scope.symbols.mention(node, scope.letters)
    defined = scope.symbols.defined.get(mention.name) if mention else None
    if defined and defined.statement.parameters:
        found = {str(stem(parameter)): parameter for parameter in defined.statement.parameters}
    else:
        if mention and mention.name in scope.calling:
            raise refuse(f"{mention.name} is defined by its own derivative", node)
        inner = replace(scope, calling=(*scope.calling, mention.name)) if mention else scope
        term = inner.term(defined.statement.body if defined else node)
        found = {}
        for part in (part for part in term.walk() if part.op == "name" and stem(base_of(part.node))):
            own = parameters_of(part.node, scope) if part.detail in scope.symbols.defined else None
            found |= (
                {str(stem(parameter)): parameter for parameter in own} if own else {part.detail: part.node}
            )
    if len(found) != 1 and not ("x" in found and found.keys().isdisjoint("tyz")):
        raise refuse("it is unclear what this prime differentiates by", node)
    return base_of(found.get("x") or next(iter(found.values())))
