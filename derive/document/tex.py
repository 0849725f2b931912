"""A document as LaTeX that needs only the packages of a basic TeX Live."""

from collections.abc import Iterator

from derive.document import display
from derive.document.figures import file_name
from derive.document.model import (
    Block,
    Bullets,
    Chain,
    Code,
    Document,
    Equations,
    Figure,
    Heading,
    Paragraph,
    Table,
    Text,
)
from derive.document.tex_escape import tex_math, tex_text
from derive.document.widths import text_width

_PAGE_WIDTH, _FRAGMENT_WIDTH = 40.0, 32.0  # em: the preamble's line, and that of a plain article
_LINES_KEPT_TOGETHER = 8  # a longer chain may go on over the page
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


def to_tex(document: Document, finer: bool = False, fragment: bool = False, stem: str = "figure") -> str:
    """A whole file, or with `fragment` only the body. Figures are read from files named after `stem`."""
    used = {type(block) for block in document.blocks}
    packages = ",".join(
        ["amsmath", "amssymb", *(name for kind in _PACKAGES if kind in used for name in _PACKAGES[kind])]
    )
    body = ""
    for block in document.blocks:
        # A blank line before a display would leave an empty line of text above it.
        gap = "\n" if isinstance(block, Equations | Chain) else "\n\n"
        body += gap + "\n".join(_block(block, _FRAGMENT_WIDTH if fragment else _PAGE_WIDTH, finer, stem))
    if fragment:
        return f"% Needs \\usepackage{{{packages}}}{body}\n"
    title = rf"\begin{{center}}\LARGE {tex_text(document.title)}\end{{center}}" if document.title else ""
    return f"{_PREAMBLE % packages}\n\n\\begin{{document}}\n{title}{body}\n\n\\end{{document}}\n"


def _block(block: Block, width: float, finer: bool, stem: str) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield rf"\{_SECTIONS[level]}*{{\boldmath {tex_text(text)}}}"
        case Paragraph(text):
            yield tex_text(text)
        case Bullets(items) if items:
            rows = [rf"\item[$\bullet$] {tex_text(item)}" for item in items]
            yield from (r"\begin{itemize}", *rows, r"\end{itemize}")
        case Equations(lines, boxed) if lines:
            yield display.environment(
                "gather*", [display.equation(tex_math(line), width, boxed) for line in lines]
            )
        case Chain():
            yield _chain(block, width)
            if finer and (inner := list(_details(block, width - _QUOTE_MARGINS))):
                yield from (r"\begin{quote}\small", *inner, r"\end{quote}")
        case Table():
            yield from _table(block, width)
        case Code(source):
            plain = source.encode("ascii", "backslashreplace").decode().replace(r"\end{", r"\end {")
            yield from (r"\begin{lstlisting}" + _LISTING, plain.rstrip(), r"\end{lstlisting}")
        case Figure(caption=caption, size=(inches, _)):
            size = f"{inches}in" if inches * 6.6 < width else r"\linewidth"  # 6.6 em to the inch
            yield r"\begin{center}\begin{minipage}{\linewidth}\centering"
            yield rf"\includegraphics[width={size}]{{{file_name(block, stem)}}}\par\smallskip"
            yield rf"\small {tex_text(caption)}"
            yield r"\end{minipage}\end{center}"


def _chain(chain: Chain, width: float) -> str:
    rows = list(display.chain_rows(chain.with_math(tex_math), width, _remark))
    text = display.environment("align*", rows)
    return text if text.count("\n") <= _LINES_KEPT_TOGETHER else f"{{\\allowdisplaybreaks\n{text}}}"


def _remark(reason: Text, room: float) -> str:
    words = tex_text(reason, r"\(\textstyle %s\)")  # \text in a display would set it in display style
    if display.REASON_SIZE * text_width(reason) <= room:
        return rf"\text{{\footnotesize {words}}}"
    # In points, as \text also sets its content at script sizes, where an em is smaller.
    return rf"\text{{\parbox{{{10 * int(room)}pt}}{{\footnotesize\raggedright {words}}}}}"


def _details(chain: Chain, width: float, within: str = "") -> Iterator[str]:
    for number, label, chains in display.details(chain, within):
        yield f"\n{tex_text(label)}"
        for inner in chains:
            yield _chain(inner, width)
            yield from _details(inner, width, number)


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
