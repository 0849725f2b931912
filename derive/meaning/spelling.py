"""The one LaTeX spelling of each name, and the indices written on it."""

import re
from collections.abc import Container
from dataclasses import dataclass

from derive.errors import FormulaError
from derive.syntax import tree
from derive.syntax.tree import Node

SQUARED = "^{2}"  # ends a name such as σ², which is defined as a whole
_NOT_NAMES = ("top", "dots", "infty", "cdot", "*", "+", "-", "'", "1")


def refuse(reason: str, node: Node) -> FormulaError:
    return FormulaError(reason, node.start)


def stem(node: Node) -> str | None:
    """The name of a letter or word with its accents and primes. Bold and arrows only decorate."""
    match node:
        case tree.Symbol(name, font) if font != "operator" and name not in _NOT_NAMES:
            if font == "text" and len(name) > 1:
                return word(name, node)
            if font == "blackboard" and name != "I":
                raise refuse(f"an operator or set such as `\\mathbb{{{name}}}` is not supported here", node)
            if not (name.isascii() and name.isalpha()):
                raise refuse(f"`{name}` cannot be a name: use Latin or Greek letters", node)
            letter = name if len(name) == 1 else f"\\{name}"
            return rf"\mathcal{{{letter}}}" if font == "calligraphic" else letter
        case tree.Text(words):
            return word(words, node)
        case tree.Accent(kind, base) if inner := stem(base):
            return inner if kind == "vec" else f"\\{kind}{{{inner}}}"
        case tree.Prime(base) if inner := stem(base):
            return f"{inner}'"
    return None


def word(text: str, node: Node) -> str:
    text = text.strip().replace(r"\_", "_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_ -]{0,39}", text):
        raise refuse("a name in \\text takes up to 40 Latin letters, digits, spaces, `-` and `_`", node)
    return r"\text{" + text.replace("_", r"\_") + "}"


def items(node: Node | None) -> list[Node]:
    """The pieces of a subscript, however they are separated."""
    if isinstance(node, tree.Juxtaposition | tree.Sequence):
        return [piece for item in node.items for piece in items(item)]
    return [] if node is None else [node]


def letter(node: Node) -> str | None:
    """The spelling of a node that could be an index."""
    return stem(node) if isinstance(node, tree.Symbol | tree.Prime) else None


def _label(node: Node) -> str | None:
    """The text of a script that only tells names apart: the `1` of `W_1`, the `L-1` of `a^{[L-1]}`."""
    match node:
        case tree.Number(text) | tree.Symbol(("*" | "+" | "-") as text):
            return text
        case tree.Add((first, tree.Negate(tree.Number(text)))) if inner := stem(first):
            return f"{inner}-{text}"
        case tree.Add((first, tree.Number(text))) if inner := stem(first):
            return f"{inner}+{text}"
    return stem(node)


def _joined(labels: list[str]) -> str:
    return "".join(f"{label} " if re.fullmatch(r"\\\w+", label) else label for label in labels).strip()


@dataclass(frozen=True)
class Mention:
    """A name as it stands in one place: its indices, and a superscript that is left over, such as a power."""

    name: str
    indices: tuple[Node, ...]
    power: Node | None


@dataclass(frozen=True)
class Speller:
    labelled: Container[str]  # names known to have a subscript of their own, such as d_k
    index_counts: Container[tuple[str, int]]  # names, with each number of index letters seen on them

    def mention(self, node: Node, is_index: Container[str]) -> Mention | None:
        """Split a name from its scripts, if `node` is a name. `is_index` tells x^(i) from W^(l)."""
        subscripts: list[Node] = []
        superscripts: list[Node] = []
        primes = ""
        while stem(node) is None:
            if isinstance(node, tree.Prime):
                node, primes = node.base, primes + "'"
            elif isinstance(node, tree.Script):
                subscripts = items(node.sub) + subscripts
                superscripts = [node.sup, *superscripts] if node.sup else superscripts
                node = node.base
                if isinstance(node, tree.Group) and node.bracket == "(" and subscripts and not superscripts:
                    inner = self.mention(node.body, is_index)  # (W_1)_{ij}
                    if inner and not inner.power and not inner.indices:
                        return Mention(inner.name, tuple(subscripts), None)
            else:
                return None
        return self._scripted(f"{stem(node)}{primes}", subscripts, superscripts, is_index)

    def _scripted(self, name: str, below: list[Node], above: list[Node], is_index: Container[str]) -> Mention:
        examples, layer, power = [], "", None
        for script in above:
            bracket, body = (script.bracket, script.body) if isinstance(script, tree.Group) else ("", script)
            label = _label(body)
            if bracket == "(" and letter(body) and letter(body) in is_index:
                examples.append(body)
            elif bracket in ("(", "[") and label and not layer:
                if isinstance(body, tree.Add) and bracket == "(" and stem(body.terms[0]) in is_index:
                    raise refuse("a shifted index is not supported", body)
                layer = f"^{{{bracket}{label}{')' if bracket == '(' else ']'}}}"
            elif label and not layer and (label in "*+-" or label.startswith(r"\text")):
                layer = f"^{{{label}}}"
            elif power is None:
                power = script
            else:
                raise refuse("two powers in a row need brackets", script)
        count = self._label_count(name, layer, below, is_index)
        tag = f"_{{{_joined([str(_label(item)) for item in below[:count]])}}}" if count else ""
        if power == tree.Number("2") and f"{name}{tag}{SQUARED}" in self.labelled:
            layer, power = SQUARED, None
        return Mention(name + tag + layer, (*examples, *below[count:]), power)

    def _label_count(self, name: str, layer: str, below: list[Node], is_index: Container[str]) -> int:
        """How many pieces of the subscript belong to the name."""
        labels = [_label(item) or "" for item in below]
        if (
            all(label in is_index for label in labels)
            and f"{name}_{{{_joined(labels)}}}{layer}" not in self.labelled
        ):
            return 0
        for count in range(len(below), 0, -1):
            if f"{name}_{{{_joined(labels[:count])}}}{layer}" in self.labelled:
                return count
        if (name + layer, len(below)) in self.index_counts and any(label.isdigit() for label in labels):
            return 0  # z_1 beside z_i is the first entry
        is_tag = [
            bool(label) and label not in is_index and not re.fullmatch(r"[a-z]'*|.+[+-]\d+", label)
            for label in labels
        ]
        return [*is_tag, False].index(False)
