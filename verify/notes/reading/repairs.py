"""Undo what Markdown and copying from the web did to a formula."""

import html
import re
from collections.abc import Callable

from verify.notes.reading.delimiters import TEXT_COMMAND
from verify.notes.reading.traced import Traced

# Words that people type into a formula without \text.
_BARE_WORDS = (
    "if for where when whenever with and let since because so then thus hence therefore gives otherwise using"
)


def _math_out_of_text(match: re.Match[str]) -> str:
    pieces = re.split(r"\$([^$]*)\$|\b([a-z] ?(?:!?=|≠) ?[a-z])\b", match[1])
    return "".join(
        rf" \text{{{piece}}} " if place % 3 == 0 else piece for place, piece in enumerate(pieces) if piece
    )


def _underscore(match: re.Match[str]) -> str:
    return match[0] + "_"


# Pattern, replacement, and what to tell the author.
_Repair = tuple[re.Pattern[str], Callable[[re.Match[str]], str], str]
_SIZED_BAR = re.compile(r"\\[bB]igg?[lr]?\s*(?:\||\\vert\b)\s*(_?)")
_LOST = "a lost `_` was restored"
_MARKDOWN_REPAIRS: list[_Repair] = [
    (re.compile(r"&(?:amp|lt|gt|nbsp);"), lambda match: html.unescape(match[0]), ""),
    (re.compile(r"(?<=\d)%"), lambda match: r"\%", ""),  # a percentage, and no comment
    (re.compile(r"<br\s*/?>"), lambda match: " ", ""),
    (re.compile(r"(?<!\\)\\[_*]"), lambda match: match[0][1], ""),
    (re.compile(r"(?<=\\left)\\\\(?=\{)|(?<=\\right)\\\\(?=\})"), lambda match: "\\", ""),
    (re.compile(r"(?<!\\)\\[ \t]*(?=\n\s*&)"), lambda match: r"\\", "a lost `\\` was restored"),
]
_REPAIRS: list[_Repair] = [
    (
        re.compile(r"\\(?:hat|bar|tilde|mathbf)\{\\?[a-zA-Z]+\}(?=[ijk](?![a-zA-Z_])|\{[i-n, ]+\})"),
        _underscore,
        _LOST,
    ),
    (re.compile(r"\\(?:sum|prod)(?=\{\s*[a-z]\s*(?:=|≠|\\neq?\b|\\in\b)|\{[ijk]\})"), _underscore, _LOST),
    (re.compile(r"(?:\\delta|δ)(?=\{[a-z],? ?[a-z]\})"), _underscore, _LOST),
    (re.compile(r"[δ≠−]"), lambda match: match[0], "Unicode symbols were read as their LaTeX commands"),
    (
        re.compile(TEXT_COMMAND + r"\{([^{}$]*(?:\$[^$]*\$[^{}$]*)+|[^{}]*[=≠][^{}]*)\}"),
        _math_out_of_text,
        "",
    ),
    (
        re.compile(TEXT_COMMAND + r"\{([a-zA-Z]+)(\([a-zA-Z, ]+\))\}"),
        lambda match: rf"\text{{{match[1]}}}{match[2]}",
        "",
    ),
    (
        re.compile(rf"(?<![\\\w{{])(?<!\{{ )(?:{_BARE_WORDS.replace(' ', '|')})(?=[\s\\~])(?![^{{}}]*\}})"),
        lambda match: rf"\text{{{match[0]}}}",
        "",
    ),
    (re.compile(TEXT_COMMAND + r"\{\s*([-+*/·×−^_()\[\]|<>'])\s*\}"), lambda match: match[1], ""),
    (
        re.compile(r"\\(?:(?:eq|auto|c|C)?ref|textcircled)\s*\{[^{}]*\}|[①-⑳]"),
        lambda match: r"\text{(an equation)}",
        "",
    ),
    (re.compile(r"\\Re(?=\s*\^\s*(?:[^2\s]|2\s*$))|(?<=\\in)\s*\\Re\b"), lambda match: r"\mathbb{R}", ""),
    (
        re.compile(r"(?<![_^{(])(\\(?:mathbf|boldsymbol|bm))\{([^{}=]+)=([^{}=]+)\}"),
        lambda match: f"{match[1]}{{{match[2]}}} = {match[1]}{{{match[3]}}}",
        "",
    ),
    (  # a system of equations, with another bracket than a brace
        re.compile(r"\\left\s*[(\[](?=\s*\\begin(?:(?!\\begin)[\s\S])*?\\end\{\w+\}\s*\\right\s*\.)"),
        lambda match: r"\left\{",
        "",
    ),
    (  # `\text{TP + FN}`
        re.compile(TEXT_COMMAND + r"\{\s*([A-Z]{2,}(?: [-+] [A-Z]{2,})+)\s*\}"),
        lambda match: re.sub(r"\w+", r"\\text{\g<0>}", match[1]),
        "",
    ),
    (  # a shape that is noted under a name
        re.compile(r"\\underset\s*\{\(?\w+\s*\\times\s*\w+\)?\}"),
        lambda match: " ",
        "",
    ),
    (
        re.compile(r"(\\(?:sin|cos|tan)(?:\^\d)?\s*)(\(?)([\d.]+)\s*(?:\^\s*\\circ|\^\{\\circ\}|°)"),
        lambda match: rf"{match[1]}{match[2]}(\frac{{{match[3]} \pi}}{{180}})",
        "",
    ),
    (re.compile(r"\\not\s*\\in\b"), lambda match: r"\notin ", ""),
    (
        re.compile(r"(?:\\Sigma|Σ)(?=_\{[a-z]\s*(?:=|\\neq?\b)|_(?:[ijk]|\{[ijk]\})\s*[\\\w(])"),
        lambda match: r"\sum",
        "",
    ),
    (re.compile(r"\\sum(?=\s*(?:\^\{?2\}?\s*)?[}+=)]|\s*$)"), lambda match: r"\Sigma", ""),
    (re.compile(r"(?:\\Pi|Π)(?=_\{[a-z]\s*=)"), lambda match: r"\prod", ""),
    (
        re.compile(r"\\(?:operatorname|mathrm|text(?:rm)?)\{(max|min)\}(?=_)"),
        lambda match: "\\" + match[1],
        "",
    ),
    (re.compile(r"\\(?:blacksquare|square|checkmark|qed)\b\s*$"), lambda match: " ", ""),
    (re.compile(r"\\l?eqno\b|\\hfill\b|\\m?kern\s*[\d.]+\s*(?:em|cm|in)"), lambda match: r"\quad ", ""),
    (re.compile(r"\\(?:m?kern|mskip|hskip)\s*-?[\d.]+\s*[a-z]{2}"), lambda match: " ", ""),
    (re.compile(r"(?:\\[;,: ]\s*|~\s*){3,}"), lambda match: r"\quad ", ""),
]


def repaired(content: Traced, is_tex: bool) -> tuple[Traced, tuple[tuple[int, str], ...]]:
    """The formula, and what to tell the author, each with its offset in the source."""
    done: list[tuple[int, str]] = []
    for pattern, replacement, remark in _REPAIRS if is_tex else _MARKDOWN_REPAIRS + _REPAIRS:
        if remark:
            done += [(content.origins[match.start()], remark) for match in pattern.finditer(content.text)]
        content = content.replace(pattern, replacement)
    return _with_bars_that_close_nothing(content), tuple(done)


def _with_bars_that_close_nothing(content: Traced) -> Traced:
    r"""`p(x \lvert y)` means "given", and `\Big|_{x=0}` means "at", unless a partner shows otherwise."""
    if (r"\lvert" in content.text) != (r"\rvert" in content.text) and not re.search(
        r"\||\\vert", content.text
    ):
        content = content.replace(re.compile(r"\\[lr]vert\b"), lambda match: "|")
    if all(bar[1] for bar in _SIZED_BAR.finditer(content.text)) and r"\left|" not in content.text:
        content = content.replace(_SIZED_BAR, lambda match: r"\right|_")
    return content
