"""Formulas on one line of Unicode: ∂L/∂zⱼ = ŷⱼ − yⱼ."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

from derive.document.mathml import math_tree
from derive.document.model import Math, Text, pieces

_LOWERED = dict(zip("0123456789+−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
_RAISED = dict(zip("0123456789+−()ijkmnxT⊤′″∗", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁱʲᵏᵐⁿˣᵀᵀ′″*", strict=True))
_ACCENTS = dict(
    zip("ˆ¯\u0332‾˜~˙¨ˇ→", "\u0302\u0304\u0304\u0304\u0303\u0303\u0307\u0308\u030c\u20d7", strict=True)
)
_GAP = "\u2003"  # stands for a \quad while runs of spaces are still being merged
_BIG = {"∑": "Σ", "∏": "Π", "∫": "∫"}
_INVISIBLE = dict.fromkeys([0x2061, 0x2062, 0x2063, 0xFE00, 0xFE01])

AtomKind = Literal[
    "letter", "factor", "word", "fraction", "open", "close", "bar", "operator", "sign", "comma"
]
_OPERATOR_KINDS: dict[str, AtomKind] = {
    **dict.fromkeys("([{⟨⌊⌈", "open"),
    **dict.fromkeys(")]}⟩⌋⌉!′", "close"),
    **dict.fromkeys("|‖", "bar"),
    **dict.fromkeys(",;.", "comma"),
    **dict.fromkeys("…⋯⋮⋱", "factor"),
    **dict.fromkeys("∇/", "letter"),
    **dict.fromkeys(_BIG, "word"),
}
_ENDS_OPERAND = ("letter", "factor", "word", "fraction", "close")
_STARTS_OPERAND = ("letter", "factor", "word", "fraction", "open")


class _Atom(NamedTuple):
    """A "letter" may touch its neighbours, a "factor" is followed by a space, a "word" stands apart."""

    text: str
    kind: AtomKind


def unicode_math(latex: str) -> str:
    """The formula for a terminal. What cannot be read comes back as it is."""
    tree = math_tree(latex)
    return latex if tree is None else unicodedata.normalize("NFC", _line(tree).replace(_GAP, "  "))


def unicode_text(text: Text) -> str:
    return "".join(unicode_math(part.latex) if isinstance(part, Math) else part for part in pieces(text))


def _line(nodes: Iterable[Element]) -> str:
    return _join(_row(nodes))


def _row(nodes: Iterable[Element]) -> list[_Atom]:
    """The atoms of a row, with bars and signs told apart by what stands before them."""
    row: list[_Atom] = []
    open_bars = 0
    for text, kind in (atom for node in nodes for atom in _atoms(node)):
        after_operand = bool(row) and row[-1].kind in _ENDS_OPERAND
        if kind == "bar":
            kind = "close" if after_operand and (open_bars or len(text) > 1) else "open"
            open_bars = open_bars + 1 if kind == "open" else max(open_bars - 1, 0)
        elif kind == "operator" and text in "+−±" and not after_operand:
            kind = "sign"
        row.append(_Atom(text, kind))
    return row


def _join(row: list[_Atom]) -> str:
    line = ""
    for place, (text, kind) in enumerate(row):
        before = row[place - 1] if place else _Atom("", "sign")
        after = row[place + 1] if place + 1 < len(row) else _Atom("", "comma")
        is_factor = before.kind in _ENDS_OPERAND or after.kind in _STARTS_OPERAND or after.text[:1] == "|"
        if kind == "fraction" and is_factor:
            text = f"({text})"
        line += (" " if _is_spaced(before, row[place]) else "") + text
    return re.sub(r"[ \xa0]+", " ", line).strip(" ")


def _is_spaced(left: _Atom, right: _Atom) -> bool:
    if left.kind in ("open", "sign") or right.kind in ("close", "comma") or "/" in (left.text, right.text):
        return False
    if left.text == "∂" and right.kind == "word":
        return False
    if right.kind == "open":
        is_call = left.kind == "word" and left.text[:1].isascii() and right.text in "(["
        return not (
            is_call or left.kind in ("letter", "close") or (left.kind == "factor" and _is_closed(left))
        )
    return not (left.kind == "letter" and right.kind in ("letter", "factor") and not right.text[:1].isdigit())


def _is_closed(atom: _Atom) -> bool:
    """Whether a bracket can follow without looking like more of a script."""
    return "^" not in atom.text and "_" not in atom.text


def _atoms(node: Element) -> Iterator[_Atom]:
    text = (node.text or "").translate(_INVISIBLE)
    match node.tag, list(node):
        case "mi" | "mn" | "mtext", _:
            is_word = node.tag == "mtext" or (node.tag == "mi" and len(text) > 1)
            yield _Atom(text, "word" if is_word else "letter")
        case "mo", _ if text:
            yield _Atom(_BIG.get(text, text), _OPERATOR_KINDS.get(text, "operator"))
        case "mspace", _ if node.get("width") in ("1em", "2em"):
            yield _Atom(_GAP, "comma")
        case "mfrac", [above, below]:
            yield _Atom(f"{_numerator(above)}/{_operand(below)}", "fraction")
        case "msqrt", body:
            is_power = [part.tag for part in body] in (["msup"], ["msubsup"])  # √σ² would be σ
            yield _Atom(f"√({_line(body)})" if is_power else f"√{_operand(*body)}", "factor")
        case "mroot", [body, degree]:
            yield _Atom(f"{_operand(body)}^(1/{_operand(degree)})", "factor")
        case "mover", [base, mark] if node.get("accent"):
            yield _accented(base, mark.text or "")
        case "msub" | "munder", [base, below]:
            yield from _scripted(base, _script(below, "_", _LOWERED))
        case "msup" | "mover", [base, above]:
            yield from _scripted(base, _script(above, "^", _RAISED))
        case "msubsup" | "munderover", [base, below, above]:
            yield from _scripted(base, _script(below, "_", _LOWERED) + _script(above, "^", _RAISED))
        case "mrow", [brace, table, *_] if brace.text == "{" and table.tag == "mtable":
            yield _Atom(f"{{{_table(table, ' ')}}}", "factor")
        case "mtable", _:
            yield _Atom(_table(node, ", "), "factor")
        case "mrow", []:
            yield _Atom("", "letter")  # the `{}` that makes a leading sign binary
        case _, children:
            for child in children:
                yield from _atoms(child)


def _table(table: Element, between_cells: str) -> str:
    return "; ".join(between_cells.join(map(_line, row)) for row in table)


def _numerator(node: Element) -> str:
    row = _row([node])
    is_differential = len(row) == 2 and row[0].text == "∂"
    is_product = is_differential or all(kind in ("letter", "factor") for _, kind in _outside_brackets(row))
    runs_on = re.search(r"[_^]\w+$", _join(row))  # e^z/2 would read as a power of z/2
    return _join(row) if is_product and not runs_on else f"({_join(row)})"


def _operand(*nodes: Element) -> str:
    """In brackets, unless it is one thing: `x`, `∂x`, `(a + b)²`."""
    row = _row(nodes)
    outer = _outside_brackets(row[1:] if row and row[0].text == "∂" else row)
    is_single = len(outer) == 1 and outer[0].kind != "fraction"
    return _join(row) if is_single else f"({_join(row)})"


def _outside_brackets(row: list[_Atom]) -> list[_Atom]:
    """The row with one factor in place of each pair of brackets."""
    outer, depth = [], 0
    for atom in row:
        if depth == 0:
            outer.append(_Atom("", "factor") if atom.kind == "open" else atom)
        depth += (atom.kind == "open") - (atom.kind == "close" and depth > 0)
    return outer


def _accented(base: Element, mark: str) -> _Atom:
    mark, row = _ACCENTS.get(mark, mark), _row([base])
    if len(row) == 1 and row[0].kind != "fraction":
        return _Atom(row[0].text[:1] + mark + row[0].text[1:], row[0].kind)
    return _Atom(f"({_join(row)}){mark}", "factor")


def _scripted(base: Element, scripts: str) -> Iterator[_Atom]:
    *rest, (text, kind) = list(_atoms(base)) or [_Atom("", "letter")]
    if kind == "fraction" or base.tag in ("msqrt", "mroot"):
        text, kind = f"({text})", "factor"
    yield from rest
    yield _Atom(text + scripts, "factor" if kind == "letter" and text != "∂" else kind)


def _script(node: Element, sign: str, small: dict[str, str]) -> str:
    """In small characters where Unicode has them all, otherwise after `_` or `^`."""
    row = _row([node])
    text = re.sub(r" ?([+−=≠,]) ?", r"\1", _join(row))
    if all(character in small for character in text.replace(" ", "")):
        return "".join(small.get(character, "") for character in text)
    is_bracketed = len(_outside_brackets(row)) == 1 and text[-1] in ")]" and row[0].kind == "open"
    is_name = len(row) == 1 and row[0].kind in ("letter", "word")
    return sign + (text if is_bracketed or is_name else f"({text})")
