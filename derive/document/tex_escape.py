"""Plain text and formulas as ASCII that pdflatex sets with Computer Modern alone, and never acts on."""

import re
import unicodedata

from derive.document.breaking import split
from derive.document.mathml import math_tree
from derive.document.model import Math, Reference, Text, pieces
from derive.syntax.vocabulary import TOKENS

_PIECE_WIDTH = 40.0  # em
_SPELLINGS = {
    **{character: "\\" + character for character in "#%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # they would be options of a \\ before them
    "\\": r"\textbackslash{}",
    "$": r"{\upshape\char36}",  # \$ needs a font that is not in every installation
    "^": r"\^{}",
    "~": r"\~{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "\xa0": "~",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327", "`'^~=u.\"rvc", strict=True)
)
# The reader's vocabulary lists the usual command for each symbol first.
_COMMANDS = {token: spelling for spelling, token in reversed(TOKENS.items()) if spelling.isascii()}
_SYMBOLS = {spelling: _COMMANDS[token] for spelling, token in TOKENS.items() if token in _COMMANDS} | {
    "±": r"\pm",
    "√": r"\surd",
    "✓": r"\checkmark",
}


def tex_text(text: Text, math: str = "$%s$", labels: str = "eq:") -> str:
    """The label of an equation is `labels` and its number."""

    def written(part: str | Math) -> str:
        if isinstance(part, Reference):
            return rf"\eqref{{{labels}{part.number}}}"
        return math % tex_math(part.latex) if isinstance(part, Math) else escape(part)

    return "".join(map(written, pieces(text)))


def tex_math(latex: str) -> str:
    r"""The formula on one line. If it is not plain math, as with an \input in it, it is shown as text."""
    if not _is_math(latex) or re.search(r"(?<!\\)(\\\\)*%", latex):
        return rf"\text{{{escape(latex)}}}"
    return (
        re.sub(r"[^ -~]+", lambda match: rf"\text{{{escape(match[0])}}}", re.sub(r"\s+", " ", latex)) or "{}"
    )


def _is_math(latex: str) -> bool:
    """A formula too long to be read at once is read in pieces."""
    return math_tree(latex) is not None or all(
        math_tree(piece.latex) is not None for piece in split(latex, _PIECE_WIDTH, _PIECE_WIDTH)
    )


def escape(words: str) -> str:
    spelled = "".join(map(_character, unicodedata.normalize("NFC", re.sub(r"[ \t\r\n]+", " ", words))))
    return re.sub(r"(?<=-)(?=-)", "{}", spelled) if "--" in words else spelled


def _character(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if " " <= character <= "~":
        return character
    base, *marks = list(unicodedata.normalize("NFKD", character))
    form = unicodedata.decomposition(character).partition(" ")[0]
    if form in ("<sub>", "<super>"):
        return rf"\text{form[1:-1]}script{{{_character(base)}}}"
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        symbol = _SYMBOLS.get("\\" + (name if greek[1] == "SMALL" else name.title()))
    else:
        is_symbol = character in _SYMBOLS and not unicodedata.combining(character)
        symbol = _SYMBOLS[character] if is_symbol else None
    # Computer Modern has no such character: its number at least says which one it was.
    return rf"\ensuremath{{{symbol}}}" if symbol else rf"\texttt{{<U+{ord(character):04X}>}}"
