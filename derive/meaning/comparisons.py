"""Conditions, and the cases that they choose between."""

from sympy import S

from derive.meaning.bound_terms import BoundTerm, Scope, apply, constant
from derive.meaning.choices import refuse
from derive.meaning.spelling import base_of, items, letter, letters_in, unbracketed
from derive.syntax import tree
from derive.syntax.tree import Node

MEMBER = "in "  # starts the name of the unknown function that tells whether something is in a set
COMPARISONS = ("=", "neq", "<", ">", "leq", "geq")


def is_condition(node: Node | None) -> bool:
    """Whether it is a comparison, or several with commas, "and" or "or" between them."""
    match node:
        case tree.Sequence(parts) | tree.Either(parts):
            return all(map(is_condition, parts))
        case tree.Relation(_, operators):
            return set(operators) <= set(COMPARISONS)
    return False


def condition(node: Node, scope: Scope) -> BoundTerm:
    r"""1 where a comparison, or a chain or a list of them, holds: `0 < x \le 1`."""
    node = node.body if isinstance(node, tree.Group) and node.bracket != "|" else node
    if isinstance(node, tree.Sequence):
        return apply("all", node, *(condition(item, scope) for item in node.items))
    if isinstance(node, tree.Either):
        return apply("any", node, *(condition(option, scope) for option in node.options))
    if isinstance(node, tree.Relation) and node.operators == ("in",) and scope.choices.lenient:
        outer = sorted(letters_in(node.members[1]) & scope.letters.keys())  # on which the set may depend
        members = [
            *map(scope.term, items(unbracketed(node.members[0]))),
            *(scope.term(tree.Symbol(n.lstrip("\\"))) for n in outer),
        ]
        return apply("opaque", node, *members, detail=MEMBER + repr(base_of(node.members[1])))
    if not isinstance(node, tree.Relation) or not set(node.operators) <= set(COMPARISONS):
        raise refuse("expected a comparison, such as `x > 0` or `i = j`", node)
    sides = [_compared(member, scope) for member in node.members]
    links = [
        apply("compare", node, *sides[k : k + 2], detail=operator)
        for k, operator in enumerate(node.operators)
    ]
    return links[0] if len(links) == 1 else apply("all", node, *links)


def _compared(node: Node, scope: Scope) -> BoundTerm:
    name = letter(node)
    return (
        BoundTerm("letter", (), node, scope.letters[name])
        if name and name in scope.letters
        else scope.term(node)
    )


def cases(rows: tuple[tuple[Node, Node | None], ...], node: Node, scope: Scope) -> BoundTerm:
    """The last case takes all that the others leave. Where it leaves some too, the formula says nothing."""
    *earlier, (last, last_test) = rows
    if not earlier:
        raise refuse("one case alone does not say what the value is elsewhere", node)
    value = scope.term(last)
    if last_test is not None and not scope.choices.lenient and not _takes_the_rest(rows, scope):
        raise refuse(
            r"these cases do not say what the value is elsewhere; end with `\text{otherwise}`", last_test
        )
    if last_test is not None and scope.choices.lenient:  # a test must not look there
        value = apply("cases", node, condition(last_test, scope), value, constant(S.Infinity, node))
    for branch, test in reversed(earlier):
        if test is None:
            raise refuse("`otherwise` is the last case", branch)
        value = apply("cases", node, condition(test, scope), scope.term(branch), value)
    return value


def _takes_the_rest(rows: tuple[tuple[Node, Node | None], ...], scope: Scope) -> bool:
    """Whether the last condition compares only what others did, or names one more value of a label."""
    *earlier, last = (_compared_in(test) for _, test in rows)
    seen: set[Node] = set().union(*earlier)
    test = rows[-1][1]
    is_discrete = any(letter(side) in scope.letters for side in last) or (
        isinstance(test, tree.Relation) and test.operators == ("=",)
    )
    return not last.isdisjoint(seen) if is_discrete else last <= seen


def _compared_in(test: Node | None) -> set[Node]:
    """The sides of each comparison, without their signs and bars."""
    match test:
        case tree.Relation(parts) | tree.Sequence(parts) | tree.Either(parts):
            return set().union(*map(_compared_in, parts))
        case tree.Negate(tree.Number()):
            return {test}
        case tree.Negate(inner) | tree.Group(_, inner):
            return _compared_in(inner)
    return {test} if test else set()
