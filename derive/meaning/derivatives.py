r"""Derivatives as notes write them: `\frac{\partial f}{\partial x}`, `\nabla_x f` and `f'(x)`."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from derive.meaning import habits
from derive.meaning.choices import refuse
from derive.meaning.mentions import scripted
from derive.meaning.spelling import (
    arguments,
    as_name,
    base_of,
    call_brackets,
    factors_of,
    is_transpose,
    side_by_side,
    stem,
    written,
)
from derive.meaning.terms import Scope, Term, apply
from derive.syntax import tree
from derive.syntax.tree import Node

HIGHEST_ORDER = 2  # the evaluator has the digits for two nested differences
LAYOUT, HELD = ("layout", None), ("held", None)
Factor = Callable[[deque[Node], Scope], Term]


class Slope(NamedTuple):
    """How a derivative was written."""

    sign: str  # "partial", "d", "nabla" or "prime"
    held: tuple[str, ...] = ()
    is_transposed: bool = False  # by xᵀ


def _sign(node: Node) -> str:
    base = base_of(node)
    return (
        base.name
        if isinstance(base, tree.Symbol)
        and base.font == "operator"
        and base.name in ("partial", "d", "nabla")
        else ""
    )


def starts_a_derivative(node: Node) -> bool:
    node = node.base if isinstance(node, tree.Restricted) else node
    if isinstance(node, tree.Fraction):
        return _sign(factors_of(node.numerator)[0]) in ("partial", "d")
    return bool(_sign(node))


def derivative(rest: deque[Node], scope: Scope, factor: Factor) -> Term | None:
    """The derivative that `rest` starts with, if it does. `factor` takes one factor off a run."""
    head = rest[0]
    has_arguments = len(rest) > 1 and call_brackets(rest[1])
    is_primed = _primes(head) and (has_arguments or call_brackets(head) or _primed_definition(head, scope))
    if not (starts_a_derivative(head) or (is_primed and not _is_transposed(head, scope))):
        return None
    if not scope.choices.lenient:
        raise refuse("a derivative inside a formula is not supported", head)
    rest.popleft()
    if is_primed:
        return _with_primes(head, rest, scope, factor)
    if isinstance(head, tree.Restricted):
        names = [
            scope.term(item) for item in (head.to.items if isinstance(head.to, tree.Sequence) else [head.to])
        ]
        if any(name.op != "name" for name in names) or not isinstance(head.base, tree.Fraction):
            raise refuse("a derivative at a given point is not supported in this form", head)
        return _fraction(head.base, rest, scope, factor, tuple(name.detail for name in names))
    if isinstance(head, tree.Fraction):
        return _fraction(head, rest, scope, factor)
    sub, sup = (head.sub, head.sup) if isinstance(head, tree.Script) else (None, None)
    if _sign(head) == "partial" and isinstance(sub, tree.Number) and (slope := _by_places(head, rest, scope)):
        return slope
    if sup is not None and (sup != tree.Number("2") or _sign(head) != "nabla"):
        raise refuse("this derivative is not supported", head)
    operand = _operand(head, rest, scope, factor)
    if sub is None and _sign(head) == "nabla":
        return _gradient(head, operand, 1 + bool(sup), scope)
    if sub is None:
        raise refuse("a differential is not supported", head)
    return _by(operand, [sub] * (1 + bool(sup)), Slope(_sign(head)), head, scope)


def _by_places(head: Node, rest: deque[Node], scope: Scope) -> Term | None:
    r"""`\partial_2 g(x, y)` is by the second argument. `\partial_1^2` and `\partial_1 \partial_2` nest."""
    items, places = [head, *rest], []
    while items and _sign(sign := items[0]) == "partial":
        match sign:
            case tree.Script(_, tree.Number(place), None | tree.Number("2") as square) if place.isdigit():
                places += [int(place) - 1] * (2 if square else 1)
            case _:
                return None
        del items[0]
    brackets = call_brackets(items[1]) if len(items) > 1 else None
    if not brackets or len(places) > HIGHEST_ORDER:
        return None
    given = arguments(brackets)
    if not all(0 <= place < len(given) for place in places):
        return None
    rest.clear()
    rest.extend(items[2:])
    return scripted(_by_arguments(items[0], given, places, Slope("prime"), scope), items[1], scope)


def _fraction(
    node: tree.Fraction, rest: deque[Node], scope: Scope, factor: Factor, held: tuple[str, ...] = ()
) -> Term:
    sign, *above = factors_of(node.numerator)
    variables: list[list[Node]] = []
    for item in factors_of(node.denominator):
        if _sign(item):
            variables.append([])
        elif variables:
            variables[-1].append(item)
    power = sign.sup if isinstance(sign, tree.Script) else None
    order = int(power.text) if isinstance(power, tree.Number) and power.text.isdigit() else 0 if power else 1
    if not variables or not all(variables) or not 0 < order <= HIGHEST_ORDER or len(variables) > order:
        raise refuse("this derivative is not supported", node)
    below = [side_by_side(variable) for variable in variables]
    if len(below) < order:
        below = [_without_square(below[0])] * order
    slope = Slope(_sign(sign), held)
    if not above:
        return _by(_operand(node, rest, scope, factor), below, slope, node, scope)
    brackets = call_brackets(rest[0]) if rest else None
    if brackets and len(above) == 1 and _is_a_point(above[0], brackets, scope):
        return scripted(_at(above[0], brackets, below, slope, scope), rest.popleft(), scope)
    return _by(side_by_side(above), below, slope, node, scope)


def _without_square(node: Node) -> Node:
    if not isinstance(node, tree.Script) or node.sup != tree.Number("2"):
        raise refuse("the orders above and below this derivative differ", node)
    return replace(node, sup=None) if node.sub else node.base


def _operand(operator: Node, rest: deque[Node], scope: Scope, factor: Factor) -> Node:
    """What an operator acts on: the rest of the product, or only a first factor that is closed in itself."""
    items: list[Node] = []
    while rest and not (items and starts_a_derivative(rest[0])):
        items.append(rest.popleft())
    if not items:
        raise refuse("this derivative lacks what it acts on", operator)
    others = deque(items)
    factor(others, scope)
    first = items[: len(items) - len(others)]
    if others and (len(first) > 1 or call_brackets(first[0]) or isinstance(first[0], tree.Fraction)):
        ways = (
            {"all": "", "first": ""}
            if isinstance(first[0], tree.Group) and first[0].bracket != "("
            else "all"
        )
        if scope.choices.pick(("operand", operator), operator, ways, ["first"] * (ways == "all")) == "first":
            rest.extendleft(reversed(others))
            return side_by_side(first)
    return side_by_side(items)


def _by(of: Node, variables: Sequence[Node], slope: Slope, node: Node, scope: Scope) -> Term:
    pairs = [_untransposed(variable) for variable in variables]
    terms = [scope.term(variable) for variable, _ in pairs]
    if len(terms) == 1 and terms[0].op != "name":  # by an expression, which stands in `of` as a whole
        stand_in, (moved, terms[0]) = tree.Symbol("stand-in", "text"), _moved(terms[0], scope)
        changed = _with_replaced(of, pairs[0][0], stand_in)
        if changed == of:
            raise refuse("this differentiates by an expression that does not stand in the numerator", node)
        of, scope = changed, replace(scope, arguments={**scope.arguments, stand_in: moved})
    if any(term.op != "name" for term in terms):
        raise refuse("this derivative is not supported", node)
    value = scope.term(of)
    for term, (_, is_transposed) in zip(terms, pairs, strict=True):
        value = _partial(value, term, slope._replace(is_transposed=is_transposed), node, scope)
    return value


def _untransposed(variable: Node) -> tuple[Node, bool]:
    while isinstance(variable, tree.Group) and variable.bracket == "(":
        variable = variable.body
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


def _moved(value: Term, scope: Scope, is_whole: bool = True) -> tuple[Term, Term]:
    """The value plus a hidden input that is 0, but can be differentiated by; and that input.

    If it is not `is_whole`, one number is added to every entry.
    """
    name = rf"\text{{moved {len(scope.found.hidden)}}}"
    scope.found.hidden.add(name)
    probe = Term("name", (), value.node, name)
    return apply("moved", value.node, value, probe, detail=is_whole), probe


def _call(head: Node, values: Sequence[Term], scope: Scope) -> Term:
    """`head(values)`, whatever kind of function `head` is."""
    stand_ins = [tree.Symbol(f"argument {len(scope.found.hidden)} {k}", "text") for k in range(len(values))]
    body = stand_ins[0] if len(values) == 1 else tree.Sequence(tuple(stand_ins))
    inner = replace(scope, arguments={**scope.arguments, **dict(zip(stand_ins, values, strict=True))})
    return inner.term(tree.Juxtaposition((head, tree.Group("(", body, start=head.start)), start=head.start))


def _parameters(head: Node, scope: Scope) -> list[Node] | None:
    """Those of a function that the text defines, or else calls with plain names."""
    mention = scope.symbols.mention(as_name(head), scope.letters)
    if mention and mention.name in scope.symbols.defined:
        return scope.symbols.defined[mention.name].statement.parameters
    uses = scope.symbols.census.by_stem.get(stem(base_of(head)) or "", ())
    return next(
        (arguments(use.brackets) for use in uses if use.brackets and all(map(stem, arguments(use.brackets)))),
        None,
    )


def _is_a_point(of: Node, brackets: tree.Group, scope: Scope) -> bool:
    """Whether the bracket after ∂f/∂x holds the arguments of f, and is no factor."""
    inside = arguments(brackets)
    if not written(of) or brackets.bracket != "(":
        return False
    name = written(inside[0])
    if (
        len(inside) > 1
        or isinstance(inside[0], tree.Number)
        or (name and not any(isinstance(m, tree.Number) for m in name.above))
    ):
        return (
            len(inside) > 1
            or scope.choices.pick(("point", brackets), brackets, "point", ["factor"]) == "point"
        )
    ways = {"factor": "", "point": ""} if _parameters(of, scope) else "factor"
    return scope.choices.pick(("point", brackets), brackets, ways) == "point"


def _at(head: Node, brackets: tree.Group, variables: Sequence[Node], slope: Slope, scope: Scope) -> Term:
    given, parameters = arguments(brackets), _parameters(head, scope)
    if given == parameters or (parameters is None and all(variable in given for variable in variables)):
        return _by(
            head if parameters is None else side_by_side([head, brackets]), variables, slope, head, scope
        )
    if parameters is None and len(given) == 1:
        parameters = list(variables[:1])
    if parameters is None or len(parameters) != len(given) or not all(v in parameters for v in variables):
        raise refuse("it is unclear which argument this derivative is taken by", head)
    return _by_arguments(head, given, [parameters.index(variable) for variable in variables], slope, scope)


def _by_arguments(
    head: Node, given: Sequence[Node], places: Sequence[int], slope: Slope, scope: Scope
) -> Term:
    values, probes = [scope.term(argument) for argument in given], []
    for place in places:
        values[place], probe = _moved(values[place], scope, is_whole=slope.sign != "prime")
        probes.append(probe)
    mention = scope.symbols.mention(as_name(head), scope.letters)
    if mention and mention.name in scope.symbols.defined and _parameters(head, scope) is None:
        raise refuse(f"{mention.name} is not defined as a function", head)
    value = _call(head, values, scope)
    for probe in probes:
        value = _partial(value, probe, slope, head, scope)
    return value


def _partial(of: Term, wrt: Term, slope: Slope, node: Node, scope: Scope) -> Term:
    """∇ is never transposed, but an author may lay ∂ out either way."""
    may_be_arrays = scope.symbols.has_matrix_notation and not wrt.places
    is_free = slope.sign in ("partial", "d") and may_be_arrays
    is_free = is_free and scope.choices.pick(LAYOUT, node, "usual", ["transposed"]) == "transposed"
    return apply(
        "partial", node, of, wrt, detail=slope._replace(is_transposed=slope.is_transposed != is_free)
    )


def _gradient(operator: Node, operand: Node, order: int, scope: Scope) -> Term:
    """∇ with no subscript acts on a function's one argument, or on the one variable that it has."""
    head, *rest = factors_of(operand)
    brackets = (
        rest[0] if len(rest) == 1 and isinstance(rest[0], tree.Group) and written(as_name(head)) else None
    )
    given = arguments(brackets) if brackets else _parameters(operand, scope) or []
    if len(given) != 1:
        return _by(
            operand, [_likely_variable(operator, operand, scope)] * order, Slope("nabla"), operator, scope
        )
    marked = _parameters_in([head]) if brackets and isinstance(head, tree.Script) and head.sub else []
    marked = [name for name in marked if stem(name) != stem(base_of(head))]
    ways = {"subscript": "", "argument": ""}
    if len(marked) == 1 and scope.choices.pick(("gradient", None), operator, ways) == "subscript":
        return _by(operand, marked * order, Slope("nabla"), operator, scope)
    if brackets and given != _parameters(head, scope):
        return _by_arguments(head, given, [0] * order, Slope("nabla"), scope)
    return _by(operand, given * order, Slope("nabla"), operator, scope)


def _likely_variable(operator: Node, operand: Node, scope: Scope) -> Node:
    r"""The θ of `\nabla \log p_\theta(x)`, the x of `\nabla \log p(x)`, or the one parameter in the text."""
    census = scope.symbols.census
    inside = set(map(id, tree.walk(operand)))
    calls = [use for use in census.uses if use.brackets and id(use.node) in inside]
    listed = {a for use in calls if use.brackets for a in arguments(use.brackets)}
    called = {use.name.stem for use in calls}
    bold = {use.node for use in census.uses if id(use.node) in inside and use.name.is_bold and stem(use.node)}
    for found in _parameters_in([operand]), bold, listed, _parameters_in([use.node for use in census.uses]):
        names = [name for name in found if stem(name) not in called]
        if len(names) == 1 and stem(names[0]):
            return names[0]
        if names:
            break
    raise refuse("it is unclear what this gradient is taken by", operator)


def _parameters_in(nodes: Sequence[Node]) -> list[Node]:
    symbols = (part for node in nodes for part in tree.walk(node) if isinstance(part, tree.Symbol))
    return list({symbol.name: symbol for symbol in symbols if symbol.name in habits.PARAMETERS}.values())


def _primes(node: Node) -> int:
    if isinstance(node, tree.Prime | tree.Script):
        return isinstance(node, tree.Prime) + _primes(node.base)
    return 0


def _without_primes(node: Node) -> Node:
    if isinstance(node, tree.Prime):
        return _without_primes(node.base)
    return replace(node, base=_without_primes(node.base)) if isinstance(node, tree.Script) else node


def _is_transposed(head: Node, scope: Scope) -> bool:
    """Statisticians write X′ for the transpose. A name with a prime that is defined is just a name."""
    mention = scope.symbols.mention(head, scope.letters)
    return bool(mention and mention.name in scope.symbols.defined) or scope.symbols.has_primed_transposes


def _primed_definition(head: Node, scope: Scope) -> bool:
    """y′, after y = ..."""
    mention = scope.choices.lenient and scope.symbols.mention(_without_primes(head), scope.letters)
    is_defined = mention and mention.name in scope.symbols.defined
    return (
        bool(is_defined) and scope.choices.pick(("prime", head), head, "derivative", ["name"]) == "derivative"
    )


def _with_primes(head: Node, rest: deque[Node], scope: Scope, factor: Factor) -> Term:
    order, plain = _primes(head), _without_primes(head)
    if order > HIGHEST_ORDER:
        raise refuse(f"a derivative above order {HIGHEST_ORDER} is not supported", head)
    brackets = call_brackets(rest[0]) if rest and not call_brackets(head) else None
    if brackets is None:
        variable = _only_variable(plain, scope)
        if rest and rest[0] == tree.Group("(", variable):  # (5g)′(x)
            rest.popleft()
        return _by(plain, [variable] * order, Slope("prime"), head, scope)
    given = arguments(brackets)
    if len(given) != 1:
        raise refuse("it is unclear which argument this derivative is taken by", head)
    mention = scope.symbols.mention(as_name(plain), scope.letters)
    if (
        mention
        and mention.name in scope.symbols.defined
        and _parameters(plain, scope) is None
        and stem(given[0])
    ):
        return scripted(_by(plain, given * order, Slope("prime"), head, scope), rest.popleft(), scope)
    return scripted(_by_arguments(plain, given, [0] * order, Slope("prime"), scope), rest.popleft(), scope)


def _only_variable(node: Node, scope: Scope) -> Node:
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
            own = _parameters(part.node, scope) if part.detail in scope.symbols.defined else None
            found |= (
                {str(stem(parameter)): parameter for parameter in own} if own else {part.detail: part.node}
            )
    if len(found) != 1 and not ("x" in found and found.keys().isdisjoint("tyz")):
        raise refuse("it is unclear what this prime differentiates by", node)
    return base_of(found.get("x") or next(iter(found.values())))
