"""The one LaTeX spelling of each name, and the scripts that are written on it."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from derive.meaning.choices import refuse
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import WILDCARD

_NOT_NAMES = (
    "top",
    "dots",
    "infty",
    "cdot",
    "*",
    "+",
    "-",
    "'",
    "1",
    ",",
    ".",
    ";",
    "times",
    "circ",
    WILDCARD,
)


@tree.remembered
def stem(node: Node) -> str | None:
    """The name of a letter or word with its accents and primes. Bold and arrows only decorate."""
    match node:
        case tree.Symbol(name, font) if font not in ("operator", "blackboard") and name not in _NOT_NAMES:
            if font == "text" and len(name) > 1:
                return _word(name, node)
            if not (name.isascii() and name.isalpha()):
                raise refuse(f"`{name}` cannot be a name: use Latin or Greek letters", node)
            letter = name if len(name) == 1 else f"\\{name}"
            return rf"\mathcal{{{letter}}}" if font == "calligraphic" else letter
        case tree.Text(words):
            return _word(words, node)
        case tree.Accent(kind, base) if inner := stem(base):
            return inner if kind == "vec" else f"\\{kind}{{{inner}}}"
        case tree.Prime(base) if inner := stem(base):
            return f"{inner}'"
    return None


def _word(text: str, node: Node) -> str:
    plain = unicodedata.normalize("NFD", text.strip().removesuffix(".").replace(r"\_", "_"))
    text = "".join(character for character in plain if not unicodedata.combining(character))
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_ -]{0,39}", text):
        raise refuse("a name in \\text takes up to 40 Latin letters, digits, spaces, `-` and `_`", node)
    return r"\text{" + text.replace("_", r"\_") + "}"


@lru_cache(4096)
def bare(name: str) -> str:
    r"""The letter or word of a name, by which its habits go: y for `\hat{y}_{1}`, W for `\text{W1}`."""
    words = re.findall(r"(\\?)([A-Za-z]+)(\{?)", name)
    return next(word for command, word, brace in words if not (command and brace))


def items(node: Node | None) -> list[Node]:
    """The pieces of a subscript, however they are separated."""
    if isinstance(node, tree.Sequence):
        return [piece for item in node.items for piece in ([item] if _is_multiple(item) else items(item))]
    if isinstance(node, tree.Juxtaposition):
        return [piece for item in node.items for piece in items(item)]
    return [] if node is None else [node]


def _is_multiple(node: Node) -> bool:
    """Between commas, `2i` is one index."""
    return (
        isinstance(node, tree.Juxtaposition)
        and len(node.items) == 2
        and isinstance(node.items[0], tree.Number)
    )


@tree.remembered
def letter(node: Node) -> str | None:
    """The spelling of a node that could be an index."""
    base = node.base if isinstance(node, tree.Prime) else node
    is_letter = isinstance(base, tree.Symbol) and base.name.isascii() and base.font != "text"
    return stem(node) if is_letter else None


def letters_in(node: Node | None) -> frozenset[str]:
    return _letters_in(node) if node else frozenset()


@tree.remembered
def _letters_in(node: Node) -> frozenset[str]:
    return frozenset(filter(None, map(letter, tree.walk(node))))


@tree.remembered
def label(node: Node) -> str | None:
    """The text of a script that only tells names apart: the `1` of `W_1`, the `L-1` of `a^{[L-1]}`."""
    match node:
        case tree.Number(text) | tree.Symbol(("*" | "+" | "-") as text):
            return text
        case tree.Symbol(name, "operator") if name.isalpha() and name.isascii():
            return rf"\text{{{name}}}"
        case tree.Add((first, tree.Negate(tree.Number(text)))) if inner := stem(first):
            return f"{inner}-{text}"
        case tree.Add((first, tree.Number(text))) if inner := stem(first):
            return f"{inner}+{text}"
        case tree.Juxtaposition(parts) | tree.Sequence(parts) if all(map(label, parts)):
            return joined(list(parts))
        case tree.Script(base, sub, None) if sub and stem(base) and (below := label(sub)):
            return f"{stem(base)}_{{{below}}}"
    return stem(node)


def joined(nodes: list[Node]) -> str:
    labels = [str(label(node)) for node in nodes]
    return "".join(f"{text} " if re.fullmatch(r"\\\w+", text) else text for text in labels).strip()


def is_transpose(node: Node | None) -> bool:
    return isinstance(node, tree.Symbol) and node.name in ("top", "T")


@dataclass(frozen=True)
class Written:
    """A name with all its scripts, before anyone knows which are labels, indices or powers."""

    stem: str
    below: tuple[Node, ...] = ()
    above: tuple[Node, ...] = ()
    is_bold: bool = False
    labels_below: int = 0  # how many pieces are labels for certain, as the 1 of `(W_1)_{ij}` is


@tree.remembered
def written(node: Node) -> Written | None:
    if name := stem(node):
        return Written(name, is_bold=any(map(_shows_bold, tree.walk(node))))
    match node:
        case tree.Prime(base) if inner := written(base):
            return replace(inner, stem=f"{inner.stem}'")
        case tree.Accent(kind, base) if (inner := written(base)) and all(map(_is_bracketed, inner.above)):
            return (
                replace(inner, is_bold=True)
                if kind == "vec"
                else replace(inner, stem=f"\\{kind}{{{inner.stem}}}")
            )
        case tree.Script(tree.Group("(", body), sub, None) if sub and (inner := written(body)):
            if sub == tree.Symbol("+"):
                return None
            if (
                all(isinstance(piece, tree.Number) or not letter(piece) for piece in inner.below)
                and not inner.above
            ):
                # An index on a bracket picks an entry, also of a bold name.
                return Written(inner.stem, (*inner.below, *items(sub)), labels_below=len(inner.below))
        case tree.Script(base, sub, sup) if inner := written(base):
            return replace(inner, below=(*inner.below, *items(sub)), above=(*inner.above, *_marks(sup)))
    return None


def _is_bracketed(node: Node) -> bool:
    return isinstance(node, tree.Group) and node.bracket in ("(", "[")


def _marks(sup: Node | None) -> tuple[Node, ...]:
    """`W^{[1]T}` has two superscripts."""
    if isinstance(sup, tree.Juxtaposition) and len(sup.items) == 2 and _is_bracketed(sup.items[0]):
        return sup.items if is_transpose(sup.items[1]) or isinstance(sup.items[1], tree.Number) else (sup,)
    if isinstance(sup, tree.Script) and _is_bracketed(sup.base) and sup.sub is None and sup.sup:
        return sup.base, sup.sup
    return () if sup is None else (sup,)


def base_of(node: Node) -> Node:
    """What the scripts and primes are written on."""
    while isinstance(node, tree.Script | tree.Prime):
        node = node.base
    return node


def as_name(head: Node) -> Node:
    r"""`\operatorname{softmax}` as the name of a function that the text defines for itself."""
    if isinstance(head, tree.Script | tree.Prime):
        return replace(head, base=as_name(head.base))
    is_operator = (
        isinstance(head, tree.Symbol)
        and head.font == "operator"
        and head.name not in ("partial", "d", "nabla")
    )
    return replace(head, font="text") if isinstance(head, tree.Symbol) and is_operator else head


def call_brackets(node: Node) -> tree.Group | None:
    """The brackets of `(x)`, `(x)^2` or `(z)_i`, which could follow a function."""
    base = base_of(node)
    return base if isinstance(base, tree.Group) and base.bracket in ("(", "[", "{") else None


def arguments(group: tree.Group) -> list[Node]:
    """What stands between the commas of a call, and on either side of a bar."""
    parts = group.body.items if isinstance(group.body, tree.Sequence) else [group.body]
    return [piece for part in parts for piece in _between_bars(part)]


def _between_bars(node: Node) -> list[Node]:
    """`y = k | x` has the pieces `y = k` and `x`."""
    if not isinstance(node, tree.Relation) or "mid" not in node.operators:
        return [node]
    cuts = [0, *(k + 1 for k, operator in enumerate(node.operators) if operator == "mid"), len(node.members)]
    return [
        replace(node, members=node.members[low:high], operators=node.operators[low : high - 1])
        if high - low > 1
        else node.members[low]
        for low, high in pairwise(cuts)
    ]


def terms_of(node: Node) -> tuple[Node, ...]:
    return node.terms if isinstance(node, tree.Add) else (node,)


def factors_of(node: Node) -> tuple[Node, ...]:
    return node.items if isinstance(node, tree.Juxtaposition) else (node,)


def side_by_side(nodes: tuple[Node, ...] | list[Node]) -> Node:
    return (
        nodes[0]
        if len(nodes) == 1
        else tree.Juxtaposition(tuple(nodes), start=nodes[0].start, end=nodes[-1].end)
    )


def sub_of(node: Node) -> Node | None:
    return node.sub if isinstance(node, tree.Script) else None


def sup_of(node: Node) -> Node | None:
    return node.sup if isinstance(node, tree.Script) else None


def name_of(node: Node) -> str:
    """The name of a symbol in any font, or nothing."""
    return node.name if isinstance(node, tree.Symbol) else ""


def unbracketed(node: Node) -> Node:
    """The n of `(n)` and `[n]`."""
    return node.body if isinstance(node, tree.Group) else node


def is_operator(node: Node) -> bool:
    r"""`\log`, `\log_2` or `\operatorname{tr}`."""
    base = base_of(node)
    return isinstance(base, tree.Symbol) and base.font == "operator"


def _shows_bold(node: Node) -> bool:
    match node:
        case tree.Symbol(_, "bold") | tree.Accent("vec"):
            return True
    return False


def is_numeral(node: Node) -> bool:
    r"""`2` or `\frac12`."""
    parts = tree.children(node) if isinstance(node, tree.Fraction) else [node]
    return all(isinstance(part, tree.Number) for part in parts)
