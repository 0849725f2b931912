"""The formulas on a page, and the places where math could not be read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from derive.syntax import MAX_LENGTH
from verify.notes.reading import marks
from verify.notes.reading.delimiters import Span, math_spans
from verify.notes.reading.repairs import repaired
from verify.notes.reading.traced import Traced

_MARKUP = re.compile(r"<[^<>]*>|\\[a-zA-Z]+|[\W\d_]")
_LINE_WITH_EQUALS = re.compile(r"^[^\n=]*+(=).*", re.MULTILINE)
TEX_COMMAND = re.compile(r"\\(?:[dt]?frac|partial|nabla|sum|prod|sqrt|cdot|left)(?![a-zA-Z])")
_STRAY_OPENER = re.compile(r"(?:\$\$|\$(?![\d{(]\S* )|\\[(\[])[^=]*=[^`]*$")
_NOT_SHOWN = re.compile(r"^%.*|`[^`\n]*`|<[a-zA-Z][^<>\n]*>|\]\([^()\n]*\)")
_OPERATOR = re.compile(r"[-+*/^]|\\[a-zA-Z]")
_OUTSIDE = "this looks like math, but stands in no $...$, \\[...\\] or known environment, or one is left open"


@dataclass(frozen=True)
class MathSpan:
    content: Traced
    start: int  # the span in the text that was searched, delimiters included
    end: int
    displayed: bool  # set apart from the running text
    repairs: tuple[tuple[int, str], ...] = ()  # the offset in the source, and what was done there
    problem: str = ""  # why there is no math to read


def find_formulas(page: Traced, is_tex: bool) -> Iterator[MathSpan]:
    done = 0
    for span in math_spans(page.text, is_tex):
        yield from _stray_math(page, done, span.start)
        yield _formula(page, span, is_tex)
        done = span.end
    yield from _stray_math(page, done, len(page.text))


def _formula(page: Traced, span: Span, is_tex: bool) -> MathSpan:
    content = page[span.inside]
    if span.opener == marks.UNREAD:
        return MathSpan(content[:0], span.start, span.end, True, problem=content.text)
    before = page.text[max(span.start - 80, 0) : span.start].rpartition("\n")[2]
    after = page.text[span.end : span.end + 80].partition("\n")[0]
    displayed = (
        span.opener[-1] in "[}" + marks.DISPLAY
        or "\n" in content.text.strip(" ")[:1]
        or not _MARKUP.sub("", before + after)
    )
    content, repairs = repaired(content, is_tex) if len(content.text) <= MAX_LENGTH else (content, ())
    return MathSpan(content, span.start, span.end, displayed, repairs)


def _stray_math(page: Traced, start: int, end: int) -> Iterator[MathSpan]:
    """Lines of prose that hold an equation in TeX. Whatever hid its delimiters, the author is told."""
    for line in _LINE_WITH_EQUALS.finditer(page.text[start:end]):
        text = _NOT_SHOWN.sub(" ", line[0][:1000])
        opened = _STRAY_OPENER.search(text)
        if "=" in text and (TEX_COMMAND.search(text) or (opened and _OPERATOR.search(opened[0], 2))):
            at = start + line.start(1)
            yield MathSpan(page[:0], at, at, True, problem=_OUTSIDE)
