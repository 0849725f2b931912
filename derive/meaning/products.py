"""Things side by side: which of them are functions, and how far their arguments reach."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from derive.meaning import habits
from derive.meaning.calls import arbitrary_call, known_call, users_call, with_identity
from derive.meaning.choices import refuse
from derive.meaning.derivatives import derivative, starts_a_derivative
from derive.meaning.functions import INVERSES, NOTATIONS, is_function
from derive.meaning.mentions import mentioned, raised, scripted
from derive.meaning.opaque import expectation
from derive.meaning.ranges import condition, is_condition
from derive.meaning.scripts import Mention
from derive.meaning.spelling import (
    arguments,
    as_name,
    bare,
    base_of,
    call_brackets,
    factors_of,
    is_transpose,
    label,
    letter,
    letters_in,
    side_by_side,
    stem,
    written,
)
from derive.meaning.symbols import Defined
from derive.meaning.terms import Scope, Term, apply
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


def product(items: Sequence[Node], scope: Scope) -> Term:
    return _multiplied(factors(items, scope), scope)


def lone_derivative(node: Node, scope: Scope) -> Term | None:
    return derivative(deque([node]), scope, _factor)


def _multiplied(terms: list[Term], scope: Scope) -> Term:
    value = terms[0]
    for factor in terms[1:]:
        value = apply("product", factor.node, value, factor, detail=scope.choices.lenient)
    return value


def factors(items: Sequence[Node], scope: Scope) -> list[Term]:
    rest, found = deque(items), []
    for first, second in zip(items, items[1:], strict=False):
        if isinstance(first, tree.Number) and _is_numeral(second):
            scope.choices.doubt(
                r"two numbers side by side: write `\cdot` for a product, or `+` for a mixed number", second
            )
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


def _is_numeral(node: Node) -> bool:
    parts = tree.children(node) if isinstance(node, tree.Fraction) else [node]
    return all(isinstance(part, tree.Number) for part in parts)


def with_operators(node: tree.Multiply, scope: Scope) -> Term:
    if (regrouped := _with_quotients_inside(node, scope)) is not node:
        return scope.term(regrouped)
    for left, operator, right in zip(node.operands, node.operators, node.operands[1:], strict=False):
        if operator not in _DIVISIONS and _is_angle_cut_short(factors_of(left)):
            scope.choices.doubt(
                "it is unclear how far this argument goes: write `sin(2*x)` or `sin(2)*x`", right
            )
        if operator == "circ" and all(
            _names_a_function(n, scope) for n in (factors_of(left)[-1], factors_of(right)[0])
        ):
            raise refuse(r"a composition is not supported: write `f(g(x))`, or `\odot` for a product", right)
    value = scope.term(node.operands[0])
    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
        parts = factors(factors_of(operand), scope)
        if operator not in _DIVISIONS:
            detail = operator if _PRODUCTS[operator] == "times" else scope.choices.lenient
            value = apply(_PRODUCTS[operator], operand, value, _multiplied(parts, scope), detail=detail)
            continue
        ways = {"all": "`a/(b c)`", "first": "`(a/b) c`, to show how far this denominator goes"}
        if len(parts) > 1 and scope.choices.pick(("denominator", operand), operand, ways) == "first":
            value = _multiplied([apply("divide", operand, value, parts[0]), *parts[1:]], scope)
        else:
            value = apply("divide", operand, value, _multiplied(parts, scope), detail=operator)
    return value


def _is_angle_cut_short(items: Sequence[Node]) -> bool:
    """The `sin 2` of `sin 2*x`."""
    match items:
        case [*_, tree.Symbol("sin" | "cos" | "tan" | "exp", "operator"), tree.Number()]:
            return True
    return False


def _names_a_function(node: Node, scope: Scope) -> bool:
    r"""The f and g of `f \circ g`, but not the gates of `f_t \circ g_t`."""
    name = written(node)
    if name is None or name.is_bold or any(map(letter, name.below)):
        return _is_operator(node)
    uses = scope.symbols.census.by_stem.get(name.stem, ())
    is_called = any(use.brackets and _is_simple(use.brackets.body) for use in uses)
    return is_called or bare(name.stem) in habits.FUNCTIONS


def _with_quotients_inside(node: tree.Multiply, scope: Scope) -> Node:
    r"""`\log p/q` may be the log of a quotient."""
    for at, operator in enumerate(node.operators):
        items, below = factors_of(node.operands[at]), node.operands[at + 1]
        heads = [k for k, item in enumerate(items[:-1]) if _is_operator(item)]
        if (
            operator not in _DIVISIONS
            or not heads
            or call_brackets(items[heads[-1] + 1])
            or _is_operator(factors_of(below)[0])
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


def _is_operator(node: Node) -> bool:
    return getattr(base_of(node), "font", "") == "operator"


def _factor(rest: deque[Node], scope: Scope) -> Term:
    """Take one factor: a function takes its argument with it."""
    if slope := derivative(rest, scope, _factor):
        return slope
    head = rest.popleft()
    if unknown := expectation(head, rest, scope):
        return unknown
    brackets = call_brackets(rest[0]) if rest else None
    if indicator := _indicator(head, brackets, rest, scope):
        return indicator
    mention = scope.symbols.mention(as_name(head), scope.letters) if brackets else None
    if mention and mention.indices and written(rest[0]):  # W_{ij} (W_1)_{ij}
        return scope.term(head)
    defined = scope.symbols.defined.get(mention.name) if mention else None
    if mention and brackets and _lists_its_variables(mention, brackets, scope):
        return scripted(mentioned(mention, head, scope), rest.popleft(), scope)
    if mention and brackets and defined and _outgrows_its_definition(mention, defined, brackets, scope):
        return _known(bare(mention.name).lower(), head, rest, scope)
    if (
        mention
        and brackets
        and defined
        and defined.statement.parameters is not None
        and _calls_own(mention, brackets, scope)
    ):
        value = users_call(mention, defined, arguments(brackets), head, scope)
    elif spelling := _spelling(head, brackets, bool(rest), scope):
        return _known(spelling, head, rest, scope)
    elif mention and brackets and _is_call(mention, head, brackets, scope):
        is_moved = any(argument in scope.arguments for argument in arguments(brackets))
        if mention.name in scope.symbols.defined or (_has_value(mention.name, scope) and not is_moved):
            if any(not written(argument) for argument in arguments(brackets)):
                scope.choices.doubt(f"{mention.name} is used both as a value and as a function", head)
            return scripted(
                scope.term(head), rest.popleft(), scope
            )  # y(x), where the brackets list what y needs
        value = arbitrary_call(mention, head, arguments(brackets), scope)
    else:
        return scope.term(head)
    value = scripted(value, rest.popleft(), scope)
    for power in mention.powers:
        if isinstance(power, tree.Negate):
            raise refuse("an inverse function is not supported", power)
        value = raised(value, power, scope)
    return value


def _lists_its_variables(mention: Mention, brackets: tree.Group, scope: Scope) -> bool:
    r"""`G(u_1, \dots, u_n)` is just G, if it never has other arguments."""
    if tree.Symbol("dots") not in arguments(brackets) or is_function(bare(mention.name).lower()):
        return False
    if defined := scope.symbols.defined.get(mention.name):
        return defined.statement.parameters in (None, arguments(brackets))
    uses = scope.symbols.census.by_stem.get(re.split(r"[_^]", mention.name)[0], ())
    return scope.choices.lenient and all(use.brackets in (None, brackets) for use in uses)


def _outgrows_its_definition(mention: Mention, defined: Defined, brackets: tree.Group, scope: Scope) -> bool:
    """After `softmax(x_i) = ...`, which tells only of x, `softmax(Z)` is the usual one."""
    if mention.name not in scope.symbols.evidence.entry_functions or not mention.name.startswith(r"\text"):
        return False
    own, given = written((defined.statement.parameters or [Node()])[0]), written(brackets.body)
    is_same_array = own and given and own.stem == given.stem
    return not is_same_array and is_function(bare(mention.name).lower())


def _calls_own(mention: Mention, brackets: tree.Group, scope: Scope) -> bool:
    """After p(x) = ..., `p(1 - p)` is still a product."""
    inside = {
        stem(part)
        for part in tree.walk(brackets)
        if isinstance(part, tree.Symbol | tree.Accent) and letter(base_of(part))
    }
    called = {
        stem(a)
        for n in tree.walk(brackets)
        for a, b in zip(factors_of(n), factors_of(n)[1:], strict=False)
        if call_brackets(b)
    }
    return mention.name not in inside - called


def _indicator(head: Node, brackets: tree.Group | None, rest: deque[Node], scope: Scope) -> Term | None:
    base, sub = base_of(head), getattr(head, "sub", None)
    if getattr(base, "name", getattr(base, "text", "")) not in ("1", "I", "chi", "delta"):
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


def _spelling(head: Node, brackets: tree.Group | None, has_more: bool, scope: Scope) -> str | None:
    """The name of the known function that `head` is, if it is one."""
    base, symbols = base_of(head), scope.symbols
    if not isinstance(base, tree.Symbol | tree.Text):
        return None
    name, font = (base.name, base.font) if isinstance(base, tree.Symbol) else (base.words, "text")
    word = re.sub(r"[\W_]", "", name.lower())
    if font == "operator":
        if not is_function(word) and not (brackets and scope.choices.lenient):
            raise refuse(
                rf"the function {name} is not supported; define it, or write `\cdot` for a product", base
            )
        return word if is_function(word) else None
    own = stem(base)
    if not has_more or (own and (symbols.is_users(own) or own in scope.arguments)):
        return None
    if font == "text" and len(name) > 1:
        return (
            word
            if is_function(word)
            and (
                brackets
                or not symbols.census.stands_alone(str(own))
                or len(word) < 3
                or word in ("trace", "det")
            )
            else None
        )
    sub = getattr(head, "sub", None)
    usual = NOTATIONS.get(f"{own}_{re.sub(r'.text|[{}]', '', str(label(sub)))}" if sub else str(own))
    if not (usual and brackets) or (usual[1] and len(arguments(brackets)) != usual[1]):
        return None
    power = head.sup if isinstance(head, tree.Script) else None
    if is_transpose(power):
        return None
    if symbols.census.is_value(str(own)) or (
        usual[0] == "sigmoid" and _may_be_a_spread(power, brackets, scope)
    ):
        ways = {
            "function": rf"`\operatorname{{{usual[0]}}}(...)` for the function",
            "product": r"`\cdot` for a product",
        }
        return usual[0] if scope.choices.pick(("call", own), head, ways) == "function" else None
    return (
        usual[0] if scope.choices.pick(("call", own), head, "function", ["arbitrary"]) == "function" else None
    )


def _may_be_a_spread(power: Node | None, brackets: tree.Group, scope: Scope) -> bool:
    r"""The σ of `\sigma^2(1 - \rho^2)` and of `\mu + \sigma(x - m)`."""
    symbols = scope.symbols
    has_mean = symbols.census.is_value(r"\mu") and r"\mu" not in (*symbols.defined, *letters_in(brackets))
    is_squared = power == tree.Number("2") and isinstance(brackets.body, tree.Add)
    return not scope.choices.lenient and (has_mean or is_squared)


def _known(name: str, head: Node, rest: deque[Node], scope: Scope) -> Term:
    sub, sup = (head.sub, head.sup) if isinstance(head, tree.Script) else (None, None)
    if isinstance(head, tree.Prime) or isinstance(getattr(head, "base", None), tree.Prime):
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
    return (
        scope.choices.pick(("power", following), following, fair, ["inside"] * (name not in ("log", "ln")))
        == "inside"
    )


def _argument(name: str, rest: deque[Node], scope: Scope) -> Term:
    r"""The run of plain factors after a function with no brackets: `\log 2\pi\sigma^2`."""
    before = first = rest[0]
    run = [_factor(rest, scope)]
    while rest and not _is_operator(first) and not _is_operator(rest[0]) and not starts_a_derivative(rest[0]):
        after = rest[0]
        if name in ("tr", "trace", "det") and after == tree.Symbol(name, "text"):
            break
        is_plain = written(after) and not (len(rest) > 1 and call_brackets(rest[1]))
        is_plain = is_plain and (
            written(first) or isinstance(first, tree.Number | tree.Fraction) and _is_numeral(first)
        )
        is_after_a_number = len(run) == 1 and (_is_numeral(first) or isinstance(first, tree.Fraction))
        ways = {"outside": r"`\log(a) b`", "inside": r"`\log(a b)`, to show how far the argument goes"}
        is_set_apart = after.start - before.end > 1 or (_is_bold(after) and not _is_bold(first))
        is_plain = is_plain and (is_after_a_number or name == "det" or not is_set_apart)
        if is_plain or name in ("tr", "trace"):
            taken = scope.choices.pick(
                ("argument", (first, after)), after, "inside", ["outside"] * (not is_after_a_number)
            )
        elif isinstance(after, tree.BigOperator) and not is_after_a_number:
            taken = scope.choices.pick(("argument", (first, after)), after, "outside", ["inside"])
        else:
            taken = scope.choices.pick(
                ("argument", (first, after)),
                after,
                dict(reversed(ways.items())) if is_after_a_number else ways,
            )
        if taken == "outside":
            break
        before = after
        run.append(_factor(rest, scope))
    return _multiplied(run, scope)


def _is_bold(node: Node) -> bool:
    name = written(node)
    return name is not None and name.is_bold


def _has_value(name: str, scope: Scope) -> bool:
    """Whether the name stands somewhere with no bracket after it."""
    symbols = scope.symbols
    if name in symbols.declared or name in symbols.sizes or name in scope.letters or name in scope.arguments:
        return True
    for use in symbols.census.by_stem.get(re.split(r"[_^]", name)[0], ()):
        if not (use.brackets or use.in_script):
            bound = symbols.letters[use.statement] | symbols.census.summed[use.statement]
            if symbols.sorter.sort(use.name, use.node, bound).name == name:
                return True
    return False


def _is_call(mention: Mention, head: Node, brackets: tree.Group, scope: Scope) -> bool:
    """Whether a name before a bracket is a function, and not a factor."""
    name, symbols, inside = mention.name, scope.symbols, brackets.body
    if brackets.bracket == "[" and isinstance(inside, tree.Sequence) and bare(name) in habits.MATRICES:
        raise refuse("a concatenation is not supported; give each part its own matrix: `W h + U x`", brackets)
    if (
        inside in scope.arguments
        or len(arguments(brackets)) > 1
        or isinstance(inside, tree.Relation)
        or _is_operator(head)
    ):
        return True
    if (
        any(not isinstance(power, tree.Number | tree.Negate) for power in mention.powers)
        or name in (r"\pi", "e")
        and not _is_simple(inside)
    ):
        return False
    ways = {
        "function": "its definition, if it is a function",
        "product": r"`\cdot` before the bracket, for a product",
    }
    key, habit = ("call", name), bare(name)
    is_number = _is_numeral(inside.operand if isinstance(inside, tree.Negate) else inside)
    if name in symbols.defined or _has_value(name, scope) or symbols.evidence.is_wanted(name):
        is_listed = _is_simple(inside) and not is_number and scope.choices.lenient and brackets.bracket == "("
        return is_listed and scope.choices.pick((key[0], (name, inside)), head, ways) == "function"
    if brackets.bracket != "(" and habit not in habits.FUNCTIONS:
        if _is_simple(inside) or habit in ("E", "Var"):
            raise refuse(f"{habit}[...] is not supported; an expectation is written as a sum", head)
        return False
    uses = symbols.census.by_stem.get(re.split(r"[_^]", name)[0], ())
    if any(
        use.brackets and _is_simple(use.brackets.body) and not _is_numeral(use.brackets.body) for use in uses
    ):
        return scope.choices.pick(key, head, "function", ["product"]) == "function"
    if mention.indices and isinstance(inside, tree.Add) and not mention.brackets:
        return scope.choices.pick(key, head, "product", ["function"]) == "function"
    if habit in habits.FUNCTIONS or (name.startswith(r"\text") and not isinstance(inside, tree.Add)):
        return scope.choices.pick(key, head, "function", ["product"]) == "function"
    if is_number or (
        habit in habits.SOMETIMES_FUNCTIONS and not isinstance(inside, tree.Add | tree.Fraction)
    ):
        return scope.choices.pick(key, head, ways) == "function"
    return scope.choices.pick(key, head, "product", ["function"]) == "function"


def _is_simple(node: Node) -> bool:
    """A name or a call, which a product would not put in brackets."""
    head, *rest = factors_of(node)
    name = written(head)
    is_name = name is not None and not any(isinstance(mark, tree.Number | tree.Negate) for mark in name.above)
    return is_name and (
        not rest or (len(rest) == 1 and isinstance(rest[0], tree.Group) and _is_simple(arguments(rest[0])[0]))
    )
