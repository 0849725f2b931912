"""Find the math on a page, and undo what Markdown and copying from the web did to it."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from derive.syntax import MAX_LENGTH
from derive.syntax.vocabulary import DISPLAY_ENVIRONMENTS
from verify.notes.reading.traced import Traced

CONNECTIVES = "if for where when whenever with and let since because so then thus hence therefore gives"

_ENVIRONMENTS = "|".join(sorted(DISPLAY_ENVIRONMENTS | {"aligned", "split"}))
_OPENER = re.compile(rf"\\\$|\$\$?|\\\\?[(\[]|\\begin\{{(?:{_ENVIRONMENTS})\*?\}}")
_CLOSER = str.maketrans("([", ")]")
_INLINE = re.compile(r"(?:\\(?:text|mbox)\{[^{}]*\}|\\.|\n(?![ \t]*\n)|[^$\\\n])++(?=\$)", re.DOTALL)
_WORDS_IN_MATH = re.compile(r"\\[a-zA-Z]+\*?(?:\s*\{[^{}]*\})?")
_PROSE = re.compile(
    r"^#+ |\\(?:sub)*section|(?:\b[^\W\d_]{2,},? ){3}[^\W\d_]{3}|[^\x00-\u2fff]{7}", re.MULTILINE
)
_MARKUP = re.compile(r"<[^<>]*>|\\[a-zA-Z]+|[\W\d_]")
_TEXT = r"\\(?:text(?:rm|it|normal)?|mbox)\s*"


def _math_out_of_text(match: re.Match[str]) -> str:
    pieces = re.split(r"\$([^$]*)\$|\b([a-z] ?(?:!?=|≠) ?[a-z])\b", match[1])
    return "".join(
        rf" \text{{{piece}}} " if place % 3 == 0 else piece for place, piece in enumerate(pieces) if piece
    )


def _underscore(match: re.Match[str]) -> str:
    return match[0] + "_"


# Pattern, replacement, and what to tell the author.
_Repair = tuple[re.Pattern[str], Callable[[re.Match[str]], str], str]
_LOST = "a lost `_` was restored"
_MARKDOWN_REPAIRS: list[_Repair] = [
    (re.compile(r"&(?:amp|lt|gt|nbsp);"), lambda match: html.unescape(match[0]), ""),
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
    (re.compile(_TEXT + r"\{([^{}$]*(?:\$[^$]*\$[^{}$]*)+|[^{}]*[=≠][^{}]*)\}"), _math_out_of_text, ""),
    (
        re.compile(_TEXT + r"\{([a-zA-Z]+)(\([a-zA-Z, ]+\))\}"),
        lambda match: rf"\text{{{match[1]}}}{match[2]}",
        "",
    ),
    (
        re.compile(
            rf"(?<![\\\w{{])(?<!\{{ )(?:{CONNECTIVES.replace(' ', '|')}|otherwise)(?=[\s\\~])(?![^{{}}]*\}})"
        ),
        lambda match: rf"\text{{{match[0]}}}",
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
    (
        re.compile(r"\\(?:c?dots|ldots)\s*\(\d+\)|\\(?:blacksquare|square|checkmark|qed)\b\s*$"),
        lambda match: " ",
        "",
    ),
    (re.compile(r"(?:\\[;,: ]\s*|~\s*){3,}"), lambda match: r"\quad ", ""),
]


@dataclass(frozen=True)
class Formula:
    content: Traced
    start: int  # the span in the text that was searched, delimiters included
    end: int
    displayed: bool  # set apart from the running text
    repairs: tuple[tuple[int, str], ...]  # the offset in the page, and what was done there


def find_formulas(page: Traced, is_tex: bool) -> Iterator[Formula]:
    text, position = page.text, 0
    while opener := _OPENER.search(text, position):
        position = opener.end()
        if opener[0] == r"\$" or (is_tex and opener[0].startswith("\\\\")):
            continue
        if span := _content_end(text, opener):
            end, position = span
            start = opener.start() if "begin" in opener[0] else opener.end()
            content, repairs = _repaired(
                page[start:end], _REPAIRS if is_tex else _MARKDOWN_REPAIRS + _REPAIRS
            )
            before = text[max(opener.start() - 80, 0) : opener.start()].rpartition("\n")[2]
            after = text[position : position + 80].partition("\n")[0]
            displayed = (
                opener[0][-1] in "[}"
                or "\n" in content.text.strip(" ")[:1]
                or not _MARKUP.sub("", before + after)
            )
            yield Formula(content, opener.start(), position, displayed, repairs)


def _content_end(text: str, opener: re.Match[str]) -> tuple[int, int] | None:
    """Where the math ends and where the text resumes, or None if this is no opener after all."""
    start = opener.end()
    if opener[0] == "$":
        match = _INLINE.match(text, start, start + MAX_LENGTH)
        if match is None or (text[start].isdigit() and text[match.end() + 1 : match.end() + 2].isdigit()):
            return None  # a price
        return match.end(), match.end() + 1
    closer = opener[0].replace("begin", "end").translate(_CLOSER)
    delimiter = re.compile(rf"{re.escape(closer)}|(?<!\\){re.escape(opener[0])}").search(text, start)
    end = delimiter.start() if delimiter else len(text)
    content = text[start:end]
    if delimiter and delimiter[0] == closer and not ("\n" in content and _is_prose(content)):
        return end, delimiter.end()
    # A delimiter was lost. Stop at the paragraph, or every later formula would turn inside out.
    paragraph = re.split(r"\n[ \t]*\n|\$\$", content, maxsplit=1)[0]
    if opener[0][-1] in "([" or "=" not in paragraph or _is_prose(paragraph):
        return None
    return start + len(paragraph), start + len(paragraph)


def _is_prose(text: str) -> bool:
    outside = re.sub(
        rf"{_TEXT}\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}|\\intertext.*?\}}\s*\n", "", text, flags=re.DOTALL
    )
    return "\\end{" not in text and bool(_PROSE.search(_WORDS_IN_MATH.sub("|", outside)))


def _repaired(content: Traced, repairs: list[_Repair]) -> tuple[Traced, tuple[tuple[int, str], ...]]:
    done: list[tuple[int, str]] = []
    for pattern, replacement, remark in repairs:
        if remark:
            done += [(content.origins[match.start()], remark) for match in pattern.finditer(content.text)]
        content = content.replace(pattern, replacement)
    return content, tuple(done)
