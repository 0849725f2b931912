"""How wide TeX will set a formula or some words, estimated in em from Computer Modern's usual widths."""

from xml.etree.ElementTree import Element

from derive.document.mathml import math_tree
from derive.document.model import Math, Text, pieces

_SCRIPT = 0.75  # the size of a script against its base
_CHARACTERS = {
    **dict.fromkeys("\u2061\u2062\u2063\ufe00\ufe01", 0.06),
    **dict.fromkeys(" \xa0.,;:'′|il", 0.31),
    **dict.fromkeys("()[]fjrt", 0.41),
    **dict.fromkeys("mwMW", 0.95),
    **dict.fromkeys("∑∏∫…⋯", 1.45),
    **dict.fromkeys("+−±×⊙⊗=≠≈<>≤≥∈→", 0.78),
}


def math_width(latex: str) -> float:
    tree = math_tree(latex)
    return _letters(latex) if tree is None else _width(tree, spaced=True)


def text_width(text: Text) -> float:
    return sum(math_width(part.latex) if isinstance(part, Math) else _letters(part) for part in pieces(text))


def _letters(text: str) -> float:
    return sum(_CHARACTERS.get(letter, 0.78 if letter.isupper() else 0.53) for letter in text)


def _width(node: Element, spaced: bool) -> float:
    """`spaced` is false in scripts, where TeX puts no room around operators."""
    text, children = node.text or "", list(node)
    match node.tag:
        case "mo" if text in "()[]{}|‖":
            return 0.4 if node.get("stretchy") == "false" else 0.8
        case "mo":
            return _letters(text) + spaced * (0.17 if text in ",∑∏\u2061" else 0.5)
        case "mspace":
            room = node.get("width", "")
            return float(room.removesuffix("em")) if room.endswith("em") and room[-3] != "r" else 0
        case "mfrac":
            return max(_width(part, spaced) for part in children) + 0.3
        case "msub" | "msup" | "msubsup" | "munder" | "mover" | "munderover":
            base = _width(children[0], spaced)
            script = _SCRIPT * max(_width(part, spaced=False) for part in children[1:])
            return base + script + 0.05 if node.tag.startswith("ms") else max(base, script + 0.17)
        case "mtable":
            columns: dict[int, float] = {}
            for row in children:
                for column, cell in enumerate(row):
                    columns[column] = max(columns.get(column, 0), _width(cell, spaced))
            return sum(columns.values()) + len(columns) - 1
    radical = node.tag in ("msqrt", "mroot")
    return radical + _letters(text) + sum(_width(child, spaced) for child in children)
