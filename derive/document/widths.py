"""How wide TeX will set a formula or some words, estimated in em from Computer Modern's usual widths."""

import re
from typing import Literal
from xml.etree.ElementTree import Element

from derive.document.mathml import math_tree
from derive.document.model import Math, Text, pieces

_SCRIPT = 0.75  # the size of a script against its base
_CHARACTERS = {
    **dict.fromkeys("\u2061\u2062\u2063\ufe00\ufe01", 0.06),
    **dict.fromkeys(" \xa0.,;:'′|il", 0.31),
    **dict.fromkeys("()[]fjrt", 0.41),
    **dict.fromkeys("αγμσλπφψω∂", 0.62),
    **dict.fromkeys("mwMW", 0.95),
    **dict.fromkeys("∑∏∫…⋯", 1.45),
    **dict.fromkeys("+−±×⊙⊗=≠≈<>≤≥∈→", 0.78),
}


def math_width(latex: str) -> float:
    tree = math_tree(latex)
    return _letters(latex) if tree is None else _width(tree, "display")


def text_width(text: Text) -> float:
    return sum(math_width(part.latex) if isinstance(part, Math) else _letters(part) for part in pieces(text))


def _letters(text: str) -> float:
    return sum(_CHARACTERS.get(letter, 0.82 if letter.isupper() else 0.53) for letter in text)


def _width(node: Element, style: Literal["display", "text", "script"]) -> float:
    """Outside a display, limits stand beside their sum. In a script, operators get no room around them."""
    text, children = node.text or "", list(node)
    match node.tag:
        case "mo" if text in "()[]{}|‖":
            return 0.4 if node.get("stretchy") == "false" else 0.8
        case "mo":
            return _letters(text) + (style != "script") * (0.17 if text in ",∑∏\u2061" else 0.5)
        case "mspace":
            room = re.fullmatch(r"([\d.]+)em", node.get("width", ""))
            return float(room[1]) if room else 0
        case "mfrac":
            return max(_width(part, "script" if style == "script" else "text") for part in children) + 0.3
        case "msub" | "msup" | "msubsup" | "munder" | "mover" | "munderover":
            base = _width(children[0], style)
            script = _SCRIPT * max(_width(part, "script") for part in children[1:])
            is_stacked = node.get("accent") or (style == "display" and not node.tag.startswith("ms"))
            return max(base, script + 0.17) if is_stacked else base + script + 0.05
        case "mtable":
            columns: dict[int, float] = {}
            for row in children:
                for column, cell in enumerate(row):
                    columns[column] = max(columns.get(column, 0), _width(cell, "text"))
            return sum(columns.values()) + len(columns) - 1
    radical = node.tag in ("msqrt", "mroot")
    return radical + _letters(text) + sum(_width(child, style) for child in children)
