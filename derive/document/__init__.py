r"""One document model, every output format made from it, and safe writing of files. No SymPy.

    document = Document("Softmax", [
        Heading("The gradient"),
        Paragraph(prose(r"Let $\hat{y}$ be the output.")),
        Calculation(r"\frac{\partial L}{\partial z_j}", [
            MathRow(r"\hat{y}_j \sum_i y_i - y_j", "chain rule", finer=[Calculation(...)]),
            MathRow(r"\hat{y}_j - y_j", prose(r"using $\sum_i y_i = 1$")),
        ]),
        Equations([r"\nabla_z L = \hat{y} - y"], boxed=True),
    ])
    print(to_text(document))
    write_files(document_files(document, "reports/softmax.tex"), force=False)

The blocks are Heading, Paragraph, Bullets, Equations, Calculation, Table, Code and Figure. Running text
(`Text`) is a string, a `Reference` to an equation, a `Math`, or a sequence of these. Strings are always
escaped, so users' words go in as they are; `prose` is for our own strings only. The renderers break long
formulas.

Formats
    to_text(document, width, finer)                   for a terminal
    to_tex(document, finer, fragment, stem, width)    draws no figure: it names their files after `stem`
    to_markdown(document, stem)                       for GitHub
    to_html(document, fragment)                       a page, or a fragment for `_repr_html_`
    to_pdf(document, finer)                           bytes
    render(document, format, ...)                     any of the first four, by its name

Files
    document_files(document, path, format)     {path: bytes}, figures included; join several with `|`
    sealed(content, format)                    marks any other content as ours, such as "py"
    write_files(files, force)                  all or none; raises OutputError, as to_pdf does

Parts
    mathml(latex, display), verbatim(words)                  math and plain text as HTML
    html_page(title, body, css), html_fragment(body, css)    for other pages
    unicode_math(latex), unicode_text(text)                  one line for a terminal
    draw_regions(axes, scores, points, labels, limits)       for a Figure
"""

from derive.document.figures import draw_regions
from derive.document.html_writer import html_fragment, html_page, to_html
from derive.document.markdown_writer import to_markdown
from derive.document.mathml import mathml, verbatim
from derive.document.model import (
    Block,
    Bullets,
    Calculation,
    Code,
    Document,
    Equations,
    Figure,
    Heading,
    Math,
    MathRow,
    Paragraph,
    Reference,
    Table,
    Text,
    prose,
)
from derive.document.output import write_files
from derive.document.pdf import to_pdf
from derive.document.rendering import SUFFIXES, document_files, render
from derive.document.seal import sealed
from derive.document.terminal import to_text
from derive.document.tex import to_tex
from derive.document.unicode_math import unicode_math, unicode_text
from derive.errors import OutputError

__all__ = [
    "SUFFIXES",
    "Block",
    "Bullets",
    "Calculation",
    "Code",
    "Document",
    "Equations",
    "Figure",
    "Heading",
    "Math",
    "OutputError",
    "Paragraph",
    "Reference",
    "MathRow",
    "Table",
    "Text",
    "document_files",
    "draw_regions",
    "html_fragment",
    "html_page",
    "mathml",
    "prose",
    "render",
    "sealed",
    "to_html",
    "to_markdown",
    "to_pdf",
    "to_tex",
    "to_text",
    "unicode_math",
    "unicode_text",
    "verbatim",
    "write_files",
]
