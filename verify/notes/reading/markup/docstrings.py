"""Python files: their docstrings, and the Markdown cells of Jupytext and marimo. The file is never run."""

import ast
import re
from collections.abc import Iterator
from itertools import accumulate

from verify.notes.reading import marks
from verify.notes.reading.markup import markdown
from verify.notes.reading.source import parse_python
from verify.notes.reading.traced import Splice, Traced

_ANY_MATH = re.compile(rf"{marks.SIGN_OF_MATH.pattern}|```\s*math")
_OPENING = re.compile(r"""([a-zA-Z]*)("{3}|'{3}|"|')""")
_ESCAPE = re.compile(r"""\\[\\"'\n]""")
_IS_MARKDOWN = re.compile(r"^[ \t]*+```", re.MULTILINE)
_INDENT = re.compile(r"\n([ \t]*)(?=\S)")
_MARKDOWN_CELL = re.compile(r"^# ?%%.*\[(?:markdown|md)\].*\n((?:#(?! ?%%).*\n?)+)", re.MULTILINE)
_COMMENT_MARK = re.compile(r"^# ?", re.MULTILINE)


def read(content: Traced) -> Traced:
    if not _ANY_MATH.search(content.text):
        return content[:0]
    try:
        parts = list(_docstrings(content))
    except SyntaxError as error:
        return content.standing_at(
            0, marks.unread(f"this file is not valid Python, so its docstrings were not read: {error}")
        )
    for cell in _MARKDOWN_CELL.finditer(content.text):
        text = content[slice(*cell.span(1))].replace(_COMMENT_MARK, lambda match: "")
        parts.append((cell.start(), markdown.read_cell(text).between("", marks.BREAK)))
    return Traced.join(part for _, part in sorted(parts, key=lambda part: part[0]))


def _docstrings(content: Traced) -> Iterator[tuple[int, Traced]]:
    lines = content.text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]

    def offset(line: int, column: int) -> int:  # ast counts columns in bytes
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    for title, string in _strings(parse_python(content.text)):
        start = offset(string.lineno, string.col_offset)
        text = _value(content[start : offset(string.end_lineno or 0, string.end_col_offset or 0)])
        if not _ANY_MATH.search(text.text):
            continue
        if title is None or _IS_MARKDOWN.search(text.text):
            shown = markdown.read_cell(text)
        else:
            from verify.notes.reading.markup import rst  # docutils takes time to load

            shown = rst.read(text)
        heading = f"{marks.heading(0)}{title}{marks.END_OF_HEADING}\n" if title is not None else ""
        yield start, Traced.join([content.standing_at(start, heading), shown.between("", marks.BREAK)])


def _strings(module: ast.Module) -> Iterator[tuple[str | None, ast.Constant]]:
    """Each string that stands alone, with the name that it documents, and each argument of `mo.md`."""
    for node in ast.walk(module):
        for child in ast.iter_child_nodes(node):
            match child:
                case ast.Expr(ast.Constant(str()) as string):
                    yield getattr(node, "name", ""), string
                case ast.Call(ast.Attribute(_, "md"), [ast.Constant(str()) as string]):
                    yield None, string


def _value(literal: Traced) -> Traced:
    r"""The text of a string, without its margin. A lone backslash stays: `\frac` is meant as TeX."""
    opening = _OPENING.match(literal.text)
    assert opening is not None
    text = literal[opening.end() : -len(opening[2])]
    if "r" not in opening[1].lower():
        text = text.replace(_ESCAPE, lambda match: match[0][1].strip())
    indents = list(_INDENT.finditer(text.text))
    margin = min((len(indent[1]) for indent in indents), default=0)
    return text.edited(Splice(indent.start(1), indent.start(1) + margin) for indent in indents)
