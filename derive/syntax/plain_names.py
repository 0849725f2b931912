"""The words of plain text: names, and the calls of NumPy and the libraries that follow it."""

import re

from derive.syntax import tree
from derive.syntax.tokens import Token
from derive.syntax.tree import Node
from derive.syntax.vocabulary import GREEK

_LIBRARIES = "np numpy jnp jax math torch F nn functional linalg scipy sp special lax tf"
LIBRARIES = frozenset(_LIBRARIES.split())
_OVER_AXES = "sum mean prod max min amax amin var std softmax log_softmax logsumexp cumsum cumprod"
_FLATTEN_EVERYWHERE = ("cumsum", "cumprod", "logsumexp")  # when no axis is given
_SCIPY = ("scipy", "sp", "special")
_LAST_TWO_AXES = ({tree.Number("0"), tree.Number("1")}, {tree.Negate(tree.Number(n)) for n in "12"})
NOTHING = tree.Symbol("None", "text")
_ACCENTS = ("hat", "bar", "tilde")
_SYNONYMS = {"dim": "axis", "keepdim": "keepdims", "correction": "ddof", "unbiased": "ddof", "p": "ord"}


def name_node(token: Token, is_program: bool) -> list[Node]:
    """A name whose Python name is the word itself, or for a run such as `wx` its letters."""
    word, place = token.text, {"start": token.start, "end": token.end}
    if not is_program and re.fullmatch(r"([A-Za-z](_\d)?){2,}", word) and word[1] == "_":  # `w_1x_1`
        pieces = re.finditer(r"[A-Za-z](_\d)?", word)
        spans = (Token("word", m[0], token.start + m.start(), token.start + m.end()) for m in pieces)
        return [node for piece in spans for node in name_node(piece, is_program)]
    stem, _, label = word.partition("_")
    if not (len(stem) == 1 or stem in GREEK.split()) or not re.fullmatch(
        r"[A-Za-z]+(_[A-Za-z0-9]+)?_?", word
    ):
        if is_program or not word.isalpha():
            return [tree.Symbol(word, "text", start=token.start, end=token.end)]
        return [
            tree.Symbol(letter, start=token.start + k, end=token.start + k + 1)
            for k, letter in enumerate(word)
        ]
    base = tree.Symbol(stem, start=token.start, end=token.end)
    if not label:  # `lambda_` is lambda too
        return [base]
    if label in _ACCENTS:
        return [tree.Accent(label, base, **place)]
    below: Node = tree.Symbol(label, "" if len(label) == 1 else "text", start=token.start, end=token.end)
    if label.isdigit():
        below = tree.Number(label, **place)
    elif re.fullmatch("[ijkl]{2,}", label):
        below = tree.Juxtaposition(tuple(tree.Symbol(letter, start=token.start) for letter in label))
    return [tree.Script(base, below, None, **place)]


def library_call(library: str, name: str, arguments: list[Node], keywords: list[tuple[str, Node]]) -> Node:
    """The call with NumPy's keywords, and with what the library implies written out."""
    options = {_SYNONYMS.get(keyword, keyword): value for keyword, value in keywords}
    takes_axis = name in _OVER_AXES.split() and (library or name not in ("max", "min"))
    if takes_axis and len(arguments) == 2 and _is_whole_number(arguments[1]):
        options["axis"] = arguments.pop()
    if library == "torch" and name in ("var", "std"):
        options.setdefault("ddof", tree.Number("1"))
    flattens = name in _FLATTEN_EVERYWHERE or (name.endswith("softmax") and library in _SCIPY)
    if flattens and library and arguments and "axis" not in options:
        arguments[0] = tree.NamedCall("ravel", (arguments[0],), start=arguments[0].start)
    if library and not options and (meaning := _written_out(name, arguments)):
        return meaning
    match name, arguments, options:
        case "norm", [value, order], _:
            return _call(name, [value], {**options, "ord": order})
        case "log", [value, base], _ if library == "math" and not options:
            return tree.Fraction(_call(name, [value], {}), _call(name, [base], {}))
        case "clip" | "clamp", [value], {"min": low, **rest}:
            return library_call(library, name, [_call("maximum", [value, low], {})], list(rest.items()))
        case "clip" | "clamp", [value], {"max": high, **rest}:
            return _call("minimum", [value, high], rest)
        case "clip" | "clamp", [tree.NamedCall("maximum") as value], _ if not options:
            return value
        case "transpose" | "swapaxes", [value, *axes], _ if set(axes) in _LAST_TWO_AXES:
            return _call("matrix_transpose", [value], options)
        case "t", [value], _ if library:
            return _call("transpose", [value], options)
        case "item" | "float" | "double" | "clone" | "copy", [value], _ if library and not options:
            return tree.Group("(", value)
        case "sum" | "mean" | "prod" | "max" | "min", [value], {"axis": tree.Group(_, tree.Sequence(axes))}:
            if all(isinstance(axis, tree.Number) for axis in axes):
                for axis in sorted(axes, key=repr, reverse=True):
                    value = _call(name, [value], {**options, "axis": axis})
                return value
    return _call(name, arguments, options)


def _written_out(name: str, arguments: list[Node]) -> Node | None:
    """What PyTorch's usual losses and NumPy's `diff` compute with their default options."""

    def call(function: str, *values: Node) -> Node:
        return _call(function, list(values), {})

    def minus(left: Node, right: Node) -> Node:
        return tree.Add((left, tree.Negate(right)), start=left.start)

    one = tree.Number("1")
    match name, arguments:
        case "mse_loss" | "l1_loss", [output, target]:
            return call("mean", call("square" if name == "mse_loss" else "abs", minus(output, target)))
        case "nll_loss", [logs, labels]:
            return tree.Negate(call("mean", call(tree.ITEM, logs, call("arange", one), labels)))
        case "cross_entropy", [logits, labels]:
            return _written_out("nll_loss", [_call("log_softmax", [logits], {"axis": one}), labels])
        case "diff", [value]:
            later, earlier = call(tree.SLICE, one, NOTHING), call(tree.SLICE, NOTHING, tree.Negate(one))
            return minus(*(call(tree.ITEM, call("ravel", value), part) for part in (later, earlier)))
    return None


def _call(name: str, arguments: list[Node], options: dict[str, Node]) -> Node:
    start = arguments[0].start if arguments else 0
    return tree.NamedCall(name, tuple(arguments), tuple(options.items()), start=start)


def library_item(value: Node, places: list[Node]) -> Node:
    """`value[places]`. The second thing that `slogdet` returns is log |det|."""
    match value, places:
        case tree.NamedCall("slogdet", (matrix,)), [tree.Number("1")]:
            return _call("log", [_call("abs", [_call("det", [matrix], {})], {})], {})
    return tree.NamedCall(tree.ITEM, (value, *places))


def _is_whole_number(node: Node) -> bool:
    digits = node.operand if isinstance(node, tree.Negate) else node
    return isinstance(digits, tree.Number) and digits.text.isdigit()
