"""A document as HTML with MathML. It has no script and fetches nothing."""

import re
from base64 import b64encode
from html import escape
from importlib.resources import files

from derive.document.breaking import split
from derive.document.figures import png
from derive.document.mathml import mathml, verbatim, with_tex_beside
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
    Table,
    Text,
    pieces,
)
from derive.document.unicode_math import unicode_text
from derive.document.widths import math_width

_PHONE_WIDTH, _DESKTOP_WIDTH = 13.0, 28.0  # em left for a formula
_LONG_LEFT_SIDE = 9.0
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main class="gradsteps">
{body}
</main>
</body>
</html>
"""


def to_html(document: Document, fragment: bool = False) -> str:
    """A whole page, or with `fragment` one element for a notebook or for someone else's page."""
    title = [f"<h1>{_text(document.title)}</h1>"] if document.title else []
    body = "\n".join([*title, *map(_block, document.blocks)])
    return html_fragment(body) if fragment else html_page(unicode_text(document.title), body)


def html_page(title: str, body: str, css: str = "") -> str:
    """A page around `body`, which is HTML that the caller has escaped."""
    style = _stylesheet("page.css") + _stylesheet("content.css") + css
    return _PAGE.format(title=escape(title or "gradsteps"), style=style, body=body)


def html_fragment(body: str, css: str = "") -> str:
    """`body` with styles that reach nothing else, provided each rule of `css` starts with `.gradsteps`."""
    style = _stylesheet("content.css") + css
    return f'<div class="gradsteps">\n<style>\n{style}</style>\n{with_tex_beside(body)}\n</div>\n'


def _stylesheet(name: str) -> str:
    return files("derive.document").joinpath(name).read_text(encoding="utf-8")


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"<h{level + 1}>{_text(text)}</h{level + 1}>"
        case Paragraph(text):
            return f"<p>{_text(text)}</p>"
        case Bullets(items):
            return "<ul>" + "".join(f"<li>{_text(item)}</li>" for item in items) + "</ul>"
        case Equations(boxed=boxed):
            return "\n".join(_equation(line, boxed, number) for line, number in block.numbered)
        case Calculation():
            return _calculation(block)
        case Table():
            return _table(block)
        case Code(source):
            return f'<pre><code class="language-python">{escape(source.rstrip())}</code></pre>'
        case Figure(caption=caption, size=(inches, _)):
            source = f"data:image/png;base64,{b64encode(png(block)).decode()}"
            image = f'<img src="{source}" width="{inches * 110:.0f}" alt="{escape(unicode_text(caption))}">'
            return f"<figure>{image}<figcaption>{_text(caption)}</figcaption></figure>"


def _equation(latex: str, boxed: bool, number: int | None) -> str:
    kind = 'gs-equation gs-result" style="border:1px solid;padding:0.6em 0.9em' if boxed else "gs-equation"
    formula = f'<span class="{kind}">{_formula(latex)}</span>'
    return f'<div class="gs-display" style="display:flex;margin:0.6em 0">{formula}{_tag(number)}</div>'


def _tag(number: int | None) -> str:
    return f'<span class="gs-tag" style="float:right;margin-left:auto">({number})</span>' if number else ""


def _calculation(calculation: Calculation) -> str:
    """Without its style sheet, as in an untrusted notebook, each step is still a line of its own."""
    kind = "gs-chain gs-stacked" if math_width(calculation.left) > _LONG_LEFT_SIDE else "gs-chain"
    *before, last = calculation.steps
    steps = "\n".join([*map(_step, before), _step(last, calculation.number)])
    return f'<div class="{kind}">\n<div class="gs-left">{_formula(calculation.left)}</div>\n{steps}\n</div>'


def _step(step: MathRow, number: int | None = None) -> str:
    reason = f'<small style="font-size:85%">{_text(step.reason)}</small>{_tag(number)}'
    row = (
        '<div class="gs-row" style="margin:0.5em 0 0.5em 2em">'
        f'<span class="gs-relation">{mathml(step.relation)}</span> '
        f'<span class="gs-right">{_formula(step.right)}</span>'
        f'<span class="gs-reason" style="padding-left:2em">{reason}</span>'
    )
    if step.finer:
        row += (
            f"\n<details><summary>finer steps</summary>\n{''.join(map(_calculation, step.finer))}</details>"
        )
    return row + "</div>"


def _formula(latex: str) -> str:
    """Browsers do not break MathML, so a long formula is several elements that wrap like words."""
    first, *rest = (piece.latex for piece in split(latex, _PHONE_WIDTH, _DESKTOP_WIDTH))
    # Chromium does not enlarge a bracket that carries a script all by itself.
    parts = [re.sub(r"\\biggr[)\]|](?=[_^])", r"{\\mathstrut\g<0>}", part) for part in (first, *rest)]
    parts[1:] = ["{}" + part for part in parts[1:]]  # so that a leading sign is spaced as a binary one
    return "".join(f"<span>{mathml(part, display=True)}</span>" for part in parts)


def _table(table: Table) -> str:
    kinds = [' class="gs-number"' if flush_right else "" for flush_right in table.flush_right]
    header, *rows = (
        "".join(f"<{tag}{kind}>{_text(cell)}</{tag}>" for kind, cell in zip(kinds, row, strict=True))
        for tag, row in [("th", table.header), *(("td", row) for row in table.rows)]
    )
    body = "".join(f"<tr>{row}</tr>\n" for row in rows)
    return (
        f'<div class="gs-table"><table><thead><tr>{header}</tr></thead>\n<tbody>{body}</tbody></table></div>'
    )


def _text(text: Text) -> str:
    return "".join(mathml(part.latex) if isinstance(part, Math) else verbatim(part) for part in pieces(text))
