"""How far a sum or a product reaches, where no brackets say so."""

from dataclasses import replace

from derive.meaning.bound_terms import EVERY, Scope
from derive.meaning.census import bound_letters
from derive.meaning.spelling import factors_of, letter, side_by_side, terms_of
from derive.syntax import tree
from derive.syntax.tree import Node


def without_last_factors(node: tree.BigOperator, scope: Scope) -> Node:
    """A product or a maximum does not cover the factors at its end that have nothing to do with its index."""
    names, body = set(bound_letters(node)), node.body
    parts = body.operands if isinstance(body, tree.Multiply) else factors_of(body)
    cut = max((k + 1 for k, part in enumerate(parts) if _uses(part, names)), default=len(parts))
    if cut == len(parts) or (
        isinstance(body, tree.Juxtaposition) and not isinstance(parts[cut], tree.BigOperator)
    ):
        return node
    ways = {"outside": "brackets around the product", "inside": "brackets around all that it covers"}
    is_clear = isinstance(parts[cut], tree.BigOperator)
    if scope.choices.pick(("reach", node), parts[cut], "outside" if is_clear else ways) == "inside":
        return node
    if isinstance(body, tree.Multiply):
        inside = (
            parts[0] if cut == 1 else replace(body, operands=parts[:cut], operators=body.operators[: cut - 1])
        )
        closed = tree.Group("(", replace(node, body=inside), start=node.start)
        return replace(body, operands=(closed, *parts[cut:]), operators=body.operators[cut - 1 :])
    return side_by_side(
        [tree.Group("(", replace(node, body=side_by_side(parts[:cut])), start=node.start), *parts[cut:]]
    )


def _uses(node: Node, names: set[str]) -> bool:
    """Whether one of the letters is free in `node`."""
    if isinstance(node, tree.BigOperator):
        own = set(bound_letters(node))
        return any(_uses(child, names - own) for child in tree.children(node))
    return letter(node) in names or any(_uses(child, names) for child in tree.children(node))


def with_sums_extended(node: tree.Add, scope: Scope) -> Node:
    r"""In `\sum_i a_i + b_i` the sum goes on for as long as its index does."""
    terms = list(node.terms)
    for start in reversed(range(len(terms) - 1)):
        binders = _trailing_sums(terms[start])
        for depth, binder in enumerate(binders):
            names = set(bound_letters(binder))
            users = [k for k in range(start + 1, len(terms)) if _uses(terms[k], names)]
            if not users or not _extends(binder, names, scope):
                continue
            end = users[-1] + 1
            if end < len(terms) and not _trailing_sums(terms[end]):
                ways = {
                    "outside": "brackets around what the sum covers",
                    "inside": "the last term inside them",
                }
                end = (
                    end
                    if scope.choices.pick(("reach", binder), terms[end], ways) == "outside"
                    else len(terms)
                )
            deepest = next(
                (b for b in reversed(binders[depth:]) if _uses(terms[users[0]], set(bound_letters(b)))),
                binder,
            )
            longer = replace(
                deepest,
                body=tree.Add((*terms_of(deepest.body), *terms[start + 1 : end]), start=deepest.start),
            )
            terms[start:end] = [_replaced(terms[start], deepest, longer)]
            break
    if len(terms) == len(node.terms):
        return node
    return terms[0] if len(terms) == 1 else replace(node, terms=tuple(terms))


def _extends(binder: tree.BigOperator, names: set[str], scope: Scope) -> bool:
    if names.isdisjoint(scope.letters):
        return True
    is_stray = scope.choices.lenient and all(
        scope.letters[n].node is EVERY for n in names & scope.letters.keys()
    )
    fair = {"longer": "", "shorter": ""} if is_stray else "shorter"
    return scope.choices.pick(("extent", binder), binder, fair) == "longer"


def _trailing_sums(node: Node) -> list[tree.BigOperator]:
    """The sums that are still open at the end of a term, the outermost first."""
    if isinstance(node, tree.BigOperator):
        return [node, *_trailing_sums(node.body)] if node.kind == "sum" and node.lower else []
    if isinstance(node, tree.Negate | tree.Juxtaposition | tree.Multiply):
        return _trailing_sums(tree.children(node)[-1])
    return []


def _replaced(node: Node, old: Node, new: Node) -> Node:
    return new if node is old else tree.with_children(node, lambda child: _replaced(child, old, new))
