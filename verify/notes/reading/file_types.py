"""The kinds of file that are read, and a file as pieces of text in one format each."""

import json
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from derive.errors import FormulaError
from derive.syntax.files import with_plain_line_ends
from verify.notes.reading import marks
from verify.notes.reading.source import Source, check_length
from verify.notes.reading.traced import Traced

Kind = Literal["markdown", "latex", "notebook", "rst", "html", "org", "docstrings"]

_SUFFIXES: dict[Kind, str] = {
    "markdown": ".md .markdown .mdown .mkd .mdx .myst .qmd .rmd .jmd .txt",
    "latex": ".tex .ltx .latex .rnw",
    "notebook": ".ipynb",
    "rst": ".rst .rest",
    "html": ".html .htm .xhtml",
    "org": ".org",
    "docstrings": ".py",
}
KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
PACKAGE_SUFFIXES = (".sty", ".cls")

_PANDOC = "convert it with `pandoc FILE -o notes.md`"
NOT_READ = {
    ".typ": f"a Typst file; {_PANDOC}",
    ".docx": f"a Word file; {_PANDOC}",
    ".doc": f"an old Word file; save it as .docx, and {_PANDOC}",
    ".odt": f"an OpenDocument file; {_PANDOC}",
    ".pdf": "a PDF, which does not keep its formulas as text; check the file that it was made from",
    ".lyx": "a LyX file; export it as LaTeX",
}
_EMBEDDED = re.compile(r"(?<=;base64,)[\w+/=]+")  # a picture
_CELL_MAGIC = re.compile(r"\s*%%(latex|markdown|html)\b")
_RAW_KINDS: dict[str, Kind] = {"text/restructuredtext": "rst", "text/x-rst": "rst", "text/html": "html"}


class Passage(NamedTuple):
    source: Source
    content: Traced  # in marks
    is_tex: bool


def kind_of(path: Path) -> Kind:
    """Raises FormulaError for a kind that is not read. A name with no suffix, such as README, is Markdown."""
    suffix = path.suffix.lower()
    if suffix in NOT_READ:
        raise FormulaError(f"{path} is {NOT_READ[suffix]}")
    if suffix and suffix not in KINDS and suffix not in PACKAGE_SUFFIXES:
        raise FormulaError(
            f"{path} is of a kind that is not read: the name must end in {', '.join(KINDS)}. "
            "If it is Markdown or LaTeX, rename it or pass it on standard input"
        )
    return "latex" if suffix in PACKAGE_SUFFIXES else KINDS.get(suffix, "markdown")


def kind_of_text(text: str) -> Kind:
    """For text that has no file name."""
    if re.match(r'\s*\{\s*"(?:cells|metadata|nbformat)"', text):
        return "notebook"
    if re.match(r"(?i)\s*<(?:!doctype html|html)", text):
        return "html"
    return "latex" if re.match(r"(?:\s|%.*)*+\\documentclass", text) else "markdown"


def pieces(path: Path, text: str, kind: Kind) -> Iterator[Passage]:
    if kind != "notebook":
        yield _piece(Source(path, None, text), kind)
        return
    for number, cell_kind, cell in _cells(path, text):
        yield _piece(Source(path, number, cell), cell_kind)


def _piece(source: Source, kind: Kind) -> Passage:
    content = Traced.of(marks.ANY.sub("\ufffd", source.text))
    if kind not in ("html", "docstrings"):  # these are mostly code, and are measured without it
        content = content.replace(_EMBEDDED, lambda match: "")
        check_length(len(content.text), source.path)
    markup = import_module(f"{__package__}.markup.{kind}")  # each parser is loaded when first needed
    read = markup.read_cell if kind == "markdown" and source.cell not in (None, 1) else markup.read
    try:
        return Passage(source, read(content), kind == "latex")
    except RecursionError:
        raise FormulaError(f"{source.path} is nested too deeply to be read") from None


def _cells(path: Path, text: str) -> list[tuple[int, Kind, str]]:
    try:
        notebook = json.loads(text)
        sheets = notebook.get("worksheets") or [notebook]  # format 3 has worksheets
        cells = [_cell(cell) for sheet in sheets for cell in sheet["cells"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FormulaError(f"{path} is not a Jupyter notebook: {error}") from error
    return [(number, *cell) for number, cell in enumerate(cells, 1) if cell]


def _cell(cell: dict[str, Any]) -> tuple[Kind, str] | None:
    text = with_plain_line_ends("".join(cell.get("source") or cell.get("input") or ""))
    if cell["cell_type"] == "heading":
        return "markdown", f"{'#' * min(cell.get('level', 1), 6)} {text}"
    if cell["cell_type"] == "raw":
        metadata = cell.get("metadata", {})
        return _RAW_KINDS.get(metadata.get("raw_mimetype") or metadata.get("format"), "markdown"), text
    if cell["cell_type"] == "markdown":
        return "markdown", text
    magic = _CELL_MAGIC.match(text)
    return ("html" if magic[1] == "html" else "markdown", text) if magic else None
