"""Things side by side: which of them are functions, and how far their arguments reach."""

from collections import deque
from collections.abc import Sequence

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm, Scope, apply
from derive.meaning.callees import (
    calls_own,
    is_call,
    known_function,
    lists_its_variables,
    outgrows_its_definition,
    shows_what_it_needs,
)
from derive.meaning.calls import arbitrary_call, known_call, users_call, with_identity
from derive.meaning.choices import Key, refuse
from derive.meaning.comparisons import condition, is_condition
from derive.meaning.derivatives import derivative, starts_a_derivative
from derive.meaning.mentions import mentioned, raised, scripted
from derive.meaning.opaque import expectation
from derive.meaning.scripts import Mention
from derive.meaning.shorthands import INVERSES
from derive.meaning.spelling import (
    arguments,
    as_name,
    bare,
    base_of,
    call_brackets,
    is_numeral,
    is_operator,
    is_transpose,
    letter,
    name_of,
    sub_of,
    written,
)
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import FUNCTIONS


def product(items: Sequence[Node], scope: Scope) -> BoundTerm:
    """`2 x y`"""
    return multiplied(factors(items, scope), scope)


def lone_derivative(node: Node, scope: Scope) -> BoundTerm | None:
    r"""`\frac{\partial f}{\partial x}` with nothing beside it."""
    return derivative(deque([node]), scope, _factor)


def multiplied(terms: list[BoundTerm], scope: Scope) -> BoundTerm:
    """The terms side by side, from left to right."""
    value = terms[0]
    for factor in terms[1:]:
        value = apply("product", factor.node, value, factor, detail=scope.choices.lenient)
    return value


def factors(items: Sequence[Node], scope: Scope) -> list[BoundTerm]:
    r"""`y \log p` has the two factors y and log p."""
    rest, found = deque(items), []
    for first, second in zip(items, items[1:], strict=False):
        if isinstance(first, tree.Number) and is_numeral(second):
            scope.choices.doubt(
                r"two numbers side by side: write `\cdot` for a product, or `+` for a mixed number", second
            )
        if scope.choices.lenient and name_of(first) == "D" and name_of(base_of(second)) in habits.FUNCTIONS:
            scope.choices.doubt("`D` may stand for a derivative", first)
        if _is_unbraced_exponent(first, second):
            scope.choices.doubt("it is unclear how far this exponent goes: write `e^{2x}` or `e^2 x`", first)
    while rest:
        found.append(_factor(rest, scope))
    return found


def _is_unbraced_exponent(first: Node, second: Node) -> bool:
    """`e^2x`"""
    match first:
        case tree.Script(tree.Symbol("e", ""), None, tree.Number() as digits):
            return digits.end == second.start and letter(second) is not None
    return False


def _factor(rest: deque[Node], scope: Scope) -> BoundTerm:
    r"""Take one factor off the run. A function takes its argument with it: `\log p` of `\log p \sin x`."""
    if slope := derivative(rest, scope, _factor):
        return slope
    head = rest.popleft()
    brackets = call_brackets(rest[0]) if rest else None
    if special := expectation(head, rest, scope) or _indicator(head, brackets, rest, scope):
        return special
    if brackets and (mention := scope.symbols.mention(as_name(head), scope.letters)):
        return _before_brackets(mention, head, brackets, rest, scope)
    spelling = known_function(head, brackets, bool(rest), scope)
    return _known(spelling, head, rest, scope) if spelling else scope.term(head)


def _parts_two_scripts(node: Node) -> bool:
    r"""The brackets of `(a^{[l-1]})^\top` only keep the layer from the transpose."""
    brackets = call_brackets(node)
    name = written(brackets.body) if brackets else None
    return bool(name and name.above) and is_transpose(getattr(node, "sup", None))


def _before_brackets(
    mention: Mention, head: Node, brackets: tree.Group, rest: deque[Node], scope: Scope
) -> BoundTerm:
    """`f(x)`: the user's own function, a known one, an arbitrary one, or a factor."""
    defined = scope.symbols.defined.get(mention.name)
    if mention.indices and written(rest[0]):  # W_{ij} (W_1)_{ij}
        return scope.term(head)
    if lists_its_variables(mention, brackets, scope):
        return scripted(mentioned(mention, head, scope), rest.popleft(), scope)
    if defined and outgrows_its_definition(mention, defined, brackets, scope):
        return _known(bare(mention.name).lower(), head, rest, scope)
    if defined and defined.statement.parameters is not None and calls_own(mention, brackets, scope):
        value = users_call(mention, defined, arguments(brackets), head, scope)
    elif spelling := known_function(head, brackets, True, scope):
        return _known(spelling, head, rest, scope)
    elif (defined and _parts_two_scripts(rest[0])) or not is_call(mention, head, brackets, scope):
        return scope.term(head)
    elif shows_what_it_needs(mention, head, brackets, scope):
        return scripted(scope.term(head), rest.popleft(), scope)
    else:
        value = arbitrary_call(mention, head, arguments(brackets), scope)
    value = scripted(value, rest.popleft(), scope)
    for power in mention.powers:
        if isinstance(power, tree.Negate):
            raise refuse("an inverse function is not supported", power)
        value = raised(value, power, scope)
    return value


def _indicator(head: Node, brackets: tree.Group | None, rest: deque[Node], scope: Scope) -> BoundTerm | None:
    r"""`\mathbb{1}[x > 0]` or `1_{x > 0}`."""
    base, sub = base_of(head), sub_of(head)
    if base != tree.Number("1") and name_of(base) not in ("1", "I", "chi", "delta"):
        return None
    for node in (sub, brackets):
        body = node.body if isinstance(node, tree.Group) else node
        if body and is_condition(body):
            return (
                condition(body, scope)
                if node is sub
                else scripted(condition(body, scope), rest.popleft(), scope)
            )
    return None


def _known(name: str, head: Node, rest: deque[Node], scope: Scope) -> BoundTerm:
    r"""`\log_2 x`, `\sin^2(x)` or `\tan^{-1} x`."""
    sub, sup = (head.sub, head.sup) if isinstance(head, tree.Script) else (None, None)
    if isinstance(head.base if isinstance(head, tree.Script) else head, tree.Prime):
        raise refuse("the derivative of a function needs its argument in brackets", head)
    if not rest:
        raise refuse("this function lacks its argument", head)
    if sup == tree.Negate(tree.Number("1")) and name in INVERSES:
        name, sup = INVERSES[name], None
    elif isinstance(sup, tree.Negate | tree.Group):
        raise refuse("an inverse function is not supported", sup)
    sub = None if name == "kl" else sub
    if brackets := call_brackets(rest[0]):
        following = rest.popleft()
        given = arguments(brackets)
        if name == "normal":
            given[-1] = _variance(given[-1], scope)
        values = [condition(a, scope) if isinstance(a, tree.Relation) else scope.term(a) for a in given]
        if _power_is_inside(name, following, scope):
            values, following = [scope.term(following)], Node()
    else:
        values, following = [_argument(name, rest, scope)], Node()
    value = scripted(known_call(name, values, head, scope, sub), following, scope)
    return raised(value, sup, scope) if sup else value


def _variance(node: Node, scope: Scope) -> Node:
    """The last argument of a normal density."""
    name = written(node)
    if name and name.stem == r"\sigma" and not name.above:
        scope.choices.doubt(r"the last argument is the variance: write `\sigma^2`, or another letter", node)
    return with_identity(node, scope)


def _power_is_inside(name: str, following: Node, scope: Scope) -> bool:
    r"""`\sin(x)^2` is a square of the sine, but `\log(1 - p)^y` may well be the log of a power."""
    power = following.sup if isinstance(following, tree.Script) and not following.sub else None
    if power is None or isinstance(power, tree.Entrywise) or power in (tree.Symbol("T"), tree.Symbol("top")):
        return False
    ways = {"inside": r"`\log((a)^b)`", "outside": r"`(\log(a))^b`"}
    fair = ways if name in ("log", "ln") else "outside"
    needs_brackets = isinstance(getattr(base_of(following), "body", None), tree.Add)  # exp(x - m)^2
    loose = ["inside"] * (needs_brackets and name not in ("log", "ln"))
    return scope.choices.pick(("power", following), following, fair, loose) == "inside"


def _argument(name: str, rest: deque[Node], scope: Scope) -> BoundTerm:
    r"""The run of plain factors after a function with no brackets: `\log 2\pi\sigma^2`."""
    nodes = [rest[0]]  # the first node of each factor
    run = [_factor(rest, scope)]
    while rest and _goes_on(name, nodes, rest, scope):
        nodes.append(rest[0])
        run.append(_factor(rest, scope))
    return multiplied(run, scope)


def _goes_on(name: str, run: list[Node], rest: deque[Node], scope: Scope) -> bool:
    r"""Whether the next factor is part of the argument: the x of `\sin 2x`, but not the `\cos x` after it."""
    first, after = run[0], rest[0]
    is_repeated = name in ("tr", "trace", "det") and after == tree.Symbol(name, "text")
    if is_operator(first) or is_operator(after) or starts_a_derivative(after) or is_repeated:
        return False
    is_after_a_number = len(run) == 1 and (is_numeral(first) or isinstance(first, tree.Fraction))
    starts_plainly = written(first) or (isinstance(first, tree.Number | tree.Fraction) and is_numeral(first))
    is_plain = starts_plainly and written(after) and not (len(rest) > 1 and call_brackets(rest[1]))
    is_set_apart = after.start - run[-1].end > 1 or (_is_bold(after) and not _is_bold(first))
    is_joined = is_after_a_number or name == "det" or not is_set_apart
    key: Key = "argument", (first, after)
    if (is_plain and is_joined) or name in ("tr", "trace"):
        may_end = not is_after_a_number and (after.start > run[-1].end or name in ("tr", "trace"))
        return scope.choices.pick(key, after, "inside", ["outside"] * may_end) == "inside"
    if isinstance(after, tree.BigOperator) and not is_after_a_number:
        return scope.choices.pick(key, after, "outside", ["inside"]) == "inside"
    shown = f"\\{name}" if name in FUNCTIONS.split() else rf"\operatorname{{{name}}}"
    ways = {"outside": f"`{shown}(a) b`", "inside": f"`{shown}(a b)`, to show how far the argument goes"}
    return (
        scope.choices.pick(key, after, dict(reversed(ways.items())) if is_after_a_number else ways)
        == "inside"
    )


def _is_bold(node: Node) -> bool:
    name = written(node)
    return name is not None and name.is_bold
