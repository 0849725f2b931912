"""A document as text for a terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from wcwidth import wcswidth

from derive.document.breaking import break_lines
from derive.document.model import (
    Block,
    Bullets,
    Calculation,
    Code,
    Document,
    Equations,
    Figure,
    Heading,
    Paragraph,
    Table,
    Text,
)
from derive.document.unicode_math import unicode_math, unicode_text

_INDENT = "    "
_FINER = "    │ "
_NARROWEST = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would act on these


def to_text(document: Document, width: int = 100, finer: bool = False) -> str:
    """Lines of at most `width` columns, code and tables aside."""
    parts = [_underlined(document.title, "=", width)] if document.title else []
    parts += [list(_block(block, width, finer)) for block in document.blocks]
    text = "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in parts if lines)
    return _CONTROL.sub("\ufffd", text) + "\n"


def _block(block: Block, width: int, finer: bool) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield from _underlined(text, "-" if level == 1 else "", width)
        case Paragraph(text):
            yield from _wrap(text, width)
        case Bullets(items):
            for item in items:
                yield from _hang("  • ", _wrap(item, width - 4))
        case Equations(boxed=boxed):
            for latex, number in block.numbered:
                margin = _margin(number) + "┃ " * boxed
                first, *rest = _formula(latex, width - len(margin + _INDENT))
                yield margin + first
                yield from (re.sub(r"[^┃]", " ", margin) + _INDENT + line for line in rest)
        case Calculation(number=number):
            yield from _hang(_margin(number), list(_calculation(block, width - len(_margin(number)), finer)))
        case Table():
            yield from _table(block)
        case Code(source):
            yield from (_INDENT + line for line in source.splitlines())
        case Figure(caption=caption):
            yield from _wrap(f"[Figure: {unicode_text(caption)}]", width)


def _margin(number: int | None) -> str:
    return f"({number})".rjust(4) + "  " if number else _INDENT


def _calculation(calculation: Calculation, width: int, finer: bool) -> Iterator[str]:
    *above, left = _formula(calculation.left, width)
    if above or _columns(left) > width // 3:
        above, left = [*above, left], " "
    yield from above
    margin = " " * (_columns(left) + 3)
    rows = [
        _hang(
            f"{margin[3:] if number else left} {unicode_math(step.relation)} ",
            _formula(step.right, width - len(margin)),
        )
        for number, step in enumerate(calculation.steps)
    ]
    reasons = [
        f"[{' '.join(unicode_text(step.reason).split())}]" if step.reason else ""
        for step in calculation.steps
    ]
    # Reasons share a column that leaves room for the longest. A row that reaches it has its reason below.
    last_column = width - max(map(_columns, reasons))
    ends = [_columns(lines[-1]) + 3 for lines in rows]
    column = max((end for end in ends if end <= last_column), default=0)
    for step, lines, reason, end in zip(calculation.steps, rows, reasons, ends, strict=True):
        if end <= column:
            lines[-1] += " " * (column - end + 3) + reason
        elif reason:
            indent = " " * column or margin + _INDENT
            lines += [indent + line for line in _wrap(reason, width - len(indent))]
        yield from lines
        for inner in step.finer if finer else ():
            yield from (_FINER + line for line in _calculation(inner, width - len(_FINER), finer))


def _formula(latex: str, width: int) -> list[str]:
    width = max(width, _NARROWEST)
    if _columns(whole := unicode_math(latex)) <= width:
        return [whole]
    # One more column for the space between two pieces.
    first, *rest = break_lines(latex, width, lambda part: _columns(unicode_math(part)) + 1)
    lines = [unicode_math(first), *(unicode_math("{}" + line) for line in rest)]
    return [part for line in lines for part in _wrap(line, width)]


def _table(table: Table) -> Iterator[str]:
    header, *rows = (
        [" ".join(unicode_text(cell).split()) for cell in row] for row in (table.header, *table.rows)
    )
    widths = [max(map(_columns, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["─" * width for width in widths], *rows):
        cells = []
        for cell, width, flush_right in zip(row, widths, table.flush_right, strict=True):
            padding = " " * (width - _columns(cell))
            cells.append(padding + cell if flush_right else cell + padding)
        yield "  ".join(cells)


def _underlined(text: Text, rule: str, width: int) -> list[str]:
    lines = _wrap(text, width)
    return [*lines, rule * max(map(_columns, lines))] if rule else lines


def _wrap(text: Text, width: int) -> list[str]:
    words = unicode_text(text)
    return textwrap.wrap(words, max(width, _NARROWEST), break_long_words=False, break_on_hyphens=False) or [
        ""
    ]


def _hang(head: str, lines: Sequence[str]) -> list[str]:
    return [head + lines[0], *(" " * _columns(head) + line for line in lines[1:])]


def _columns(text: str) -> int:
    """An accent takes no column of a terminal, and an East Asian character takes two."""
    return wcswidth(_CONTROL.sub("\ufffd", text))
