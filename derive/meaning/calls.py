"""The term for a function at its arguments: a known one, the user's own, or one that nobody defined."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sympy import S

from derive.core.names import python_name
from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm, Letter, Scope, apply, constant
from derive.meaning.choices import refuse
from derive.meaning.followers import with_followers
from derive.meaning.mentions import mentioned, picked, place
from derive.meaning.scripts import Mention
from derive.meaning.shorthands import ALONG_AN_AXIS, OF_ARRAYS, OVER_AXES, arities
from derive.meaning.spelling import bare, items, letter, letters_in, name_of, stem, written
from derive.meaning.symbols import Defined
from derive.syntax import tree
from derive.syntax.plain_names import NOTHING
from derive.syntax.tree import Node


def known_call(
    name: str,
    operands: Sequence[BoundTerm],
    node: Node,
    scope: Scope,
    sub: Node | None = None,
    options: Mapping[str, Node] | None = None,
) -> BoundTerm:
    """`sub` is a function's subscript in LaTeX, and `options` are its keywords in a program."""
    options = dict(options or {})
    if len(operands) not in arities(name) and not (name in ("max", "min") and operands):
        counts = " or ".join(map(str, arities(name)))
        raise refuse(f"{name} takes {counts} argument{'s' * (counts != '1')}, not {len(operands)}", node)
    if name in ALONG_AN_AXIS and sub:
        return _along_an_index(name, operands[0], sub, node, scope)
    if name == "log" and sub and name_of(sub) == "e":
        name, sub = "ln", None
    if name in ("log", "ln") and sub:
        logs = [apply("function", node, part, detail="log") for part in (operands[0], scope.term(sub))]
        return apply("divide", node, *logs)
    if sub:
        raise refuse(f"{name} takes no subscript", sub)
    if name == "log" and scope.choices.lenient:
        base = scope.choices.pick(("base of log", None), node, "e", ["2", "10"] * _is_numeric(operands[0]))
        name = "log" if base == "e" else f"log{base}"
    value = _call(name, operands, node, scope, options)
    for keyword in options:
        raise refuse(f"the argument `{keyword}` of {name} is not supported", options[keyword])
    return value


def _is_numeric(term: BoundTerm) -> bool:
    return all(part.op != "name" for part in term.walk())


def _call(
    name: str, operands: Sequence[BoundTerm], node: Node, scope: Scope, options: dict[str, Node]
) -> BoundTerm:
    """A known function. The options that it understands are taken out."""
    if name in ALONG_AN_AXIS or (name in OVER_AXES and len(operands) == 1) or name in ("norm", "len"):
        axis = _whole_number(options.pop("axis", NOTHING))
        keeps = bool(_whole_number(options.pop("keepdims", NOTHING)))
        if name == "norm":
            order = options.pop("ord", None)
            return norm(operands[0], order, node, scope, axis, keeps)
        if name in ("var", "std") and (lost := _whole_number(options.pop("ddof", NOTHING))):
            variance = apply("variance", node, operands[0], constant(lost, node), detail=(name, axis, keeps))
            return variance if name == "var" else apply("function", node, variance, detail="sqrt")
        op = "along an axis" if name in ALONG_AN_AXIS else "length" if name == "len" else "over axes"
        return apply(op, node, operands[0], detail=(name, axis, keeps))
    if name in OF_ARRAYS:
        return apply(OF_ARRAYS[name][0], node, *operands)
    if name in ("max", "min"):
        value = operands[0]
        for other in operands[1:]:  # a number goes first: max(0, x)
            value = apply(
                "function", node, *((other, value) if other.op == "constant" else (value, other)), detail=name
            )
        return value
    return apply("function", node, *operands, detail=name)


def _whole_number(node: Node) -> int | None:
    if isinstance(node, tree.Symbol) and node.name in ("True", "False"):
        return int(node.name == "True")
    digits = node.operand if isinstance(node, tree.Negate) else node
    if isinstance(digits, tree.Number) and digits.text.isdigit() and len(digits.text) < 4:
        return int(digits.text) * (1 if digits is node else -1)
    if node != NOTHING:
        raise refuse("expected a small whole number here", node)
    return None


def norm(
    value: BoundTerm,
    order: Node | None,
    node: Node,
    scope: Scope,
    axis: int | None = None,
    keeps: bool = False,
) -> BoundTerm:
    r"""`\|x\|`, `\|x\|_p`, `\|x\|_{\ell_1}` or `norm(x, ord=1)`."""
    match order:
        case tree.Script(tree.Symbol("ell" | "L" | "l"), sub, sup) if not (sub and sup):
            order = sub or sup
    name = order.name if isinstance(order, tree.Symbol) else ""
    if order is None or name in ("F", "Fro", "fro", "infty"):
        return apply("norm", node, value, constant(2, node), detail=(name[:1].upper(), axis, keeps))
    is_number = isinstance(order, tree.Number) and float(order.text) > 0
    if not (is_number or name in ("p", "q") or isinstance(order, tree.Fraction | tree.Multiply)):
        raise refuse(r"this norm is not supported; write it out, as in `\sqrt{x^\top A x}`", order)
    return apply("norm", node, value, scope.term(order), detail=("p", axis, keeps))


def with_identity(node: Node, scope: Scope) -> Node:
    r"""Where a matrix is likely, as in `|I + A|` and a normal's `\sigma^2 I`, I is the identity."""
    if node == tree.Symbol("I") and not scope.symbols.is_users("I"):
        return tree.Symbol("I", "bold", start=node.start, end=node.end)
    if isinstance(node, tree.Add | tree.Juxtaposition | tree.Negate):
        return tree.with_children(node, lambda child: with_identity(child, scope))
    return node


def _along_an_index(name: str, value: BoundTerm, sub: Node, node: Node, scope: Scope) -> BoundTerm:
    """`softmax_j(S_{ij})` names the axis, and `softmax_j(z)` an entry."""
    index = place(sub, scope)
    if index.op == "letter" and index.detail in value.free_letters():
        return apply("along an index", node, value, detail=(name, index.detail))
    return picked(apply("along an axis", node, value, detail=(name, None, False)), items(sub), scope)


def item(node: tree.NamedCall, scope: Scope) -> BoundTerm:
    """`x[0]`, `x[y]`, `x[:, None]` and `x[1:]`."""
    value, *places = node.arguments
    steps: list[tuple[str, int | None, int | None]] = []
    labels = []
    for part in places:
        if isinstance(part, tree.NamedCall) and part.function == tree.SLICE:
            steps.append(("slice", _whole_number(part.arguments[0]), _whole_number(part.arguments[1])))
        elif isinstance(part, tree.NamedCall) and part.function == "arange" and len(part.arguments) == 1:
            if part is not places[0] or len(places) != 2 or not written(places[1]):
                raise refuse("`arange` is supported only to pick from each row: `p[arange(n), y]`", part)
            return apply("each row", node, scope.term(value), place(places[1], scope))
        elif isinstance(part, tree.Symbol) and "mask" in part.name:
            raise refuse("a mask as an index is not supported; multiply by it", part)
        elif part == NOTHING:
            steps.append(("new", None, None))
        elif isinstance(part, tree.Number | tree.Negate):
            steps.append(("at", _whole_number(part), None))
        else:
            steps.append(("label", None, None))
            labels.append(place(part, scope))
    return apply("item", node, scope.term(value), *labels, detail=tuple(steps))


def users_call(
    mention: Mention, defined: Defined, arguments: Sequence[Node], node: Node, scope: Scope
) -> BoundTerm:
    """At its own parameters a function is just its name. Anywhere else it is written out."""
    parameters = defined.statement.parameters or []
    if mention.name in scope.symbols.evidence.entry_functions and (entry := written(arguments[0])):
        own = written(parameters[0])
        if own and own.stem == entry.stem and len(arguments) == 1:
            return mentioned(replace(mention, indices=entry.below, powers=()), node, scope)
        raise refuse(f"{mention.name} is defined on the entries of one array only", node)
    are_own = list(arguments) == parameters[: len(arguments)] and not scope.arguments
    if are_own and not any(letters_in(parameter) & scope.letters.keys() for parameter in parameters):
        return mentioned(replace(mention, powers=()), node, scope)
    return written_out(mention, defined, [scope.term(argument) for argument in arguments], node, scope)


def written_out(
    mention: Mention, defined: Defined, values: Sequence[BoundTerm], node: Node, scope: Scope
) -> BoundTerm:
    """`f(2x)` after `f(u) = u^2` is (2x)²."""
    name, parameters = mention.name, defined.statement.parameters or []
    if len(values) != len(parameters):
        raise refuse(f"{name} takes {len(parameters)} arguments, not {len(values)}", node)
    if name in scope.calling:
        raise refuse(f"a cycle of definitions: {' → '.join([*scope.calling, name])}", node)
    given = _by_parameter(defined, values, scope)
    own = [str(letter(index)) for index in defined.mention.indices]
    if len(mention.indices) < len(own):
        raise refuse(f"{name} is defined entry by entry, so it needs its index here", node)
    places = [place(index, scope) for index in mention.indices]
    letters: dict[str, Letter] = {n: p.detail for n, p in zip(own, places, strict=False) if p.op == "letter"}
    given |= {n: p for n, p in zip(own, places, strict=False) if p.op != "letter"}
    scope.found.inlined.add(name)
    inner = replace(scope, letters=letters, arguments=given, calling=(*scope.calling, name))
    inner = with_followers(defined, inner, node)
    return picked(inner.term(defined.statement.body), list(mention.indices[len(own) :]), scope)


def _by_parameter(defined: Defined, values: Sequence[BoundTerm], scope: Scope) -> dict[str | Node, BoundTerm]:
    """What each spelling of a parameter stands for in one call."""
    given: dict[str | Node, BoundTerm] = {}
    parameters = defined.statement.parameters or []
    for parameter, value in zip(parameters, values, strict=True):
        mention = scope.symbols.mention(parameter, defined.letters)
        if mention is None:
            raise refuse("a function is defined on plain names, as in `f(x) = ...`", defined.statement.left)
        given[stem(parameter) or parameter] = value
        if not (mention.indices or mention.powers):  # so that x_1^2 and W^{[1]}_{ij} follow
            given[mention.name] = value
        elif not mention.indices and list(mention.powers) == [tree.Number("2")]:  # σ follows σ²
            given[mention.name] = apply("power", parameter, value, constant(S.Half, parameter))
    numbered = [name.stem for name in map(written, parameters) if name and name.below]
    for name in filter(None, map(written, tree.walk(defined.statement.body))):
        is_a_parameter = any((own := written(part)) and own.below == name.below for part in parameters)
        if numbered.count(name.stem) > 1 and any(map(letters_in, name.below)) and not is_a_parameter:
            raise refuse(
                f"{defined.mention.name} takes the entries of {name.stem} one by one, but its formula has an "
                f"index on {name.stem}; write `{defined.mention.name}({name.stem}) = ...`",
                defined.statement.left,
            )
    return given


def arbitrary_call(mention: Mention, head: Node, arguments: Sequence[Node], scope: Scope) -> BoundTerm:
    """A function that nobody defined. A subscript that is a value elsewhere, as in h_θ(x), is an argument."""
    name, symbols = mention.name, scope.symbols
    if name.startswith(r"\text") and bare(name) not in habits.ACTIVATIONS:
        sign = "*" if scope.symbols.is_program else r"\cdot"
        scope.choices.doubt(
            f"the function {python_name(name)} is not supported; define it, or write `{sign}` for a product",
            head,
        )
    if mention.indices and not scope.choices.lenient:
        raise refuse(f"{name} with an index is a family of functions; define them, or drop the index", head)
    values = [_argument(argument, scope) for argument in arguments]
    spelling = written(head)
    for piece in spelling.below if spelling else ():
        own = letter(piece)
        if (
            own
            and piece not in mention.indices
            and (
                symbols.census.stands_alone(own)
                or symbols.evidence.is_wanted(own)
                or _is_parameter(own, scope)
            )
        ):
            values.append(scope.term(piece))
    values += [place(index, scope) for index in mention.indices]
    return apply("arbitrary", head, *values, detail=(name, len(arguments)))


def _is_parameter(name: str, scope: Scope) -> bool:
    r"""The θ of `\nabla \log p_\theta(x)`."""
    return scope.symbols.census.has_bare_gradient and bare(name) in habits.PARAMETERS


def _argument(node: Node, scope: Scope) -> BoundTerm:
    """One argument of an arbitrary function, which may be an event: `P(y = 1)`."""
    if isinstance(node, tree.Relation) and node.operators == ("=",):  # P(y = 1)
        scope.choices.doubt("the probability of an event is not supported; give it a name", node)
        return apply("arbitrary", node, *map(scope.term, node.members), detail=("=", 2))
    if isinstance(node, tree.Relation):  # P(y > 0)
        scope.choices.doubt("the probability of an event is not supported; give it a name", node)
        return apply("opaque", node, *map(scope.term, tree.children(node)), detail=repr(node))
    return scope.term(node)
