"""A document as LaTeX that needs only the packages of a basic TeX Live."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from derive.document import display
from derive.document.figures import file_name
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
    pieces,
)
from derive.document.tex_escape import tex_math, tex_text
from derive.document.widths import text_width

_PAGE_WIDTH = 41.0  # em: the preamble's line
COLUMN_WIDTH = 20.0  # em: 22 to 25 in the common two-column styles at 10 pt, and 20 in ACL's at 11 pt
_SLACK = 1.0  # em, as widths are only estimated
_LINES_KEPT_TOGETHER = 8  # a longer calculation may go on over the page
_QUOTE_MARGINS = 5.0
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[a4paper,textwidth=41em,vmargin=2.6cm]{geometry}
\usepackage{%s}
\usepackage{parskip}
\addtolength{\jot}{3pt}
\setlength{\fboxsep}{5pt}
\setlength{\emergencystretch}{3em}
\clubpenalty=10000
\widowpenalty=10000"""
_PACKAGES = {Table: ["array", "booktabs", "longtable"], Code: ["listings"], Figure: ["graphicx"]}
_SECTIONS = {1: "section", 2: "subsection", 3: "subsubsection"}
_LISTING = (
    r"[language=Python,basicstyle=\ttfamily\footnotesize,keywordstyle={},commentstyle={},breaklines,"
    r"columns=fullflexible,keepspaces,showstringspaces=false,literate={'}{{\char13}}1 {*}{{\char42}}1 "
    r"{-}{{\char45}}1]"
)


def to_tex(
    document: Document,
    finer: bool = False,
    fragment: bool = False,
    stem: str = "figure",
    width: float | None = None,
) -> str:
    """A whole file, or a `fragment` with no headings for a column of `width` em.

    Figures are read from files named after `stem`.
    """
    used = {type(block) for block in document.blocks}
    packages = ",".join(
        ["amsmath", "amssymb", *(name for kind in _PACKAGES if kind in used for name in _PACKAGES[kind])]
    )
    line = (width or COLUMN_WIDTH) if fragment else _PAGE_WIDTH
    writer = _TexWriter(line - _SLACK, finer, stem, _labels(document) if fragment else "eq:")
    body = ""
    for block in document.blocks:
        # A blank line before a display would leave an empty line of text above it.
        body += "\n" if isinstance(block, Equations | Calculation) or _goes_on(block) else "\n\n"
        if fragment and (isinstance(block, Heading) or (isinstance(block, Paragraph) and block.aside)):
            body += f"% {tex_text(block.text)}"
        else:
            body += "\n".join(writer.block(block))
    if fragment:
        return f"% Needs \\usepackage{{{packages}}}{body}\n"
    title = rf"\begin{{center}}\LARGE {tex_text(document.title)}\end{{center}}" if document.title else ""
    return f"{_PREAMBLE % packages}\n\n\\begin{{document}}\n{title}{body}\n\n\\end{{document}}\n"


def _goes_on(block: Block) -> bool:
    """Whether it is the rest of a sentence that a display has interrupted."""
    start = pieces(block.text)[:1] if isinstance(block, Paragraph) else ()
    return any(isinstance(words, str) and words[:1].islower() for words in start)


def _labels(document: Document) -> str:
    """A start for labels that another fragment in the same paper does not have."""
    lines = [line for block in document.blocks if isinstance(block, Equations) for line in block.lines]
    return f"eq:{zlib.crc32(ascii(lines).encode()):08x}:"


@dataclass(frozen=True)
class _TexWriter:
    width: float
    finer: bool
    stem: str
    labels: str

    def block(self, block: Block) -> Iterator[str]:
        match block:
            case Heading(text, level):
                yield rf"\{_SECTIONS[level]}*{{\boldmath {tex_text(text)}}}"
            case Paragraph(text):
                yield self._text(text)
            case Bullets(items) if items:
                rows = [rf"\item[$\bullet$] {self._text(item)}" for item in items]
                yield from (r"\begin{itemize}", *rows, r"\end{itemize}")
            case Equations(lines, boxed, first_number) if lines:
                rows = [
                    display.equation(tex_math(line), self.width, boxed) + self._label(number)
                    for line, number in block.numbered
                ]
                yield _displayed("gather" if first_number else "gather*", rows)
            case Calculation():
                yield self._calculation(block)
                margins = _QUOTE_MARGINS * (self.width > 1.5 * COLUMN_WIDTH)
                if self.finer and (inner := list(replace(self, width=self.width - margins)._details(block))):
                    around = "quote" if margins else "flushleft"
                    yield from (rf"\begin{{{around}}}\small", *inner, rf"\end{{{around}}}")
            case Table():
                yield from _table(block, self.width)
            case Code(source):
                plain = source.encode("ascii", "backslashreplace").decode().replace(r"\end{", r"\end {")
                yield from (r"\begin{lstlisting}" + _LISTING, plain.rstrip(), r"\end{lstlisting}")
            case Figure(caption=caption, size=(inches, _)):
                size = f"{inches}in" if inches * 6.6 < self.width else r"\linewidth"  # 6.6 em to the inch
                yield r"\begin{center}\begin{minipage}{\linewidth}\centering"
                yield rf"\includegraphics[width={size}]{{{file_name(block, self.stem)}}}\par\smallskip"
                yield rf"\small {tex_text(caption)}"
                yield r"\end{minipage}\end{center}"

    def _text(self, text: Text, math: str = "$%s$") -> str:
        return tex_text(text, math, self.labels)

    def _label(self, number: int | None) -> str:
        return rf" \label{{{self.labels}{number}}}" if number else ""

    def _calculation(self, calculation: Calculation) -> str:
        rows, last = display.calculation_rows(calculation.with_math(tex_math), self.width, self._remark)
        if not calculation.number:
            return _displayed("align*", rows)
        ends = [r" \notag"] * len(rows)
        ends[last] = self._label(calculation.number)
        return _displayed("align", [row + end for row, end in zip(rows, ends, strict=True)])

    def _remark(self, reason: Text, room: float) -> str:
        words = self._text(reason, r"\(\textstyle %s\)")  # \text in a display would set it in display style
        if display.REASON_SIZE * text_width(reason) <= room:
            return rf"\text{{\footnotesize {words}}}"
        # In points, as \text also sets its content at script sizes, where an em is smaller.
        return rf"\text{{\parbox{{{10 * int(room)}pt}}{{\footnotesize\raggedright {words}}}}}"

    def _details(self, calculation: Calculation, within: str = "") -> Iterator[str]:
        for number, label, finer in display.details(calculation, within):
            yield f"\n{self._text(label)}"
            for inner in finer:
                yield self._calculation(inner)
                yield from self._details(inner, number)


def _displayed(environment: str, rows: list[str]) -> str:
    text = display.environment(environment, rows)
    return text if text.count("\n") <= _LINES_KEPT_TOGETHER else f"{{\\allowdisplaybreaks\n{text}}}"


def _table(table: Table, width: float) -> Iterator[str]:
    natural = [max(map(text_width, column)) for column in zip(table.header, *table.rows, strict=True)]
    # Columns narrower than an equal share keep their width, and the others wrap in what is left.
    room = share = width - 1.2 * len(natural)
    for narrower, size in enumerate(sorted(natural)):
        share = room / (len(natural) - narrower)
        if size > share:
            break
        room -= size
    columns = ""
    for size, flush_right in zip(natural, table.flush_right, strict=True):
        ragged = r"\raggedleft" if flush_right else r"\raggedright"
        columns += "lr"[flush_right] if size <= share else rf">{{{ragged}\arraybackslash}}p{{{share:.1f}em}}"
    header, *rows = (" & ".join(map(tex_text, row)) + r" \\" for row in (table.header, *table.rows))
    yield rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}"
    yield from (r"\toprule", header, r"\midrule\endhead", *rows, r"\bottomrule", r"\end{longtable}")
