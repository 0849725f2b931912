"""A document as Markdown whose math renders on GitHub.

GitHub reads Markdown before math, and so eats backslashes and underscores between plain dollar signs. Math
therefore goes in a `math` fence, or inline between dollar signs and backticks, where it is left alone.
"""

import re
from collections.abc import Iterator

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
    Math,
    Paragraph,
    Table,
    Text,
    pieces,
)
from derive.document.unicode_math import unicode_text

_WIDTH = 44.0  # em
_REWRITES = [
    (r"\s+", " "),
    (r"\\operatorname\*?", r"\\mathrm"),  # GitHub refuses this macro
    (r"\\text(?=\{\w*(\\_\w*)+\})", r"\\mathrm"),  # in \text, MathJax would show the backslash of \_
    (r"<", r"\\lt "),
    (r">", r"\\gt "),
    (r"`", "'"),
]
# What MathJax does with an escape in \text depends on its set-up, so full-width forms stand in.
_INERT_IN_TEXT = {ord(character): ord(character) + 0xFEE0 for character in "\\{}$%#&_^~`<>"}


def to_markdown(document: Document, stem: str = "figure") -> str:
    """Figures are linked as files named after `stem`."""
    parts = [f"# {_text(document.title)}"] if document.title else []
    parts += [part for block in document.blocks for part in _block(block, stem)]
    return "\n\n".join(parts) + "\n"


def _block(block: Block, stem: str) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield f"{'#' * (level + 1)} {_text(text)}"
        case Paragraph(text):
            yield _text(text)
        case Bullets(items):
            yield "\n".join(f"- {_text(item)}" for item in items)
        case Equations(boxed=boxed):
            for line, number in block.numbered:
                yield _displayed(display.equation(_math(line), _WIDTH, boxed), number)
        case Calculation():
            yield _displayed(_calculation(block), block.number)
            yield from _details(block)
        case Table(header, rows):
            first, *rest = ([_cell(cell) for cell in row] for row in (header, *rows))
            rule = ["--:" if flush_right else "---" for flush_right in block.flush_right]
            yield "\n".join(f"| {' | '.join(row)} |" for row in (first, rule, *rest))
        case Code(source):
            yield _fenced("python", source.rstrip())
        case Figure(caption=caption):
            yield f"![{_escape(unicode_text(caption))}]({file_name(block, stem)})"
            yield _text(caption)


def _displayed(latex: str, number: int | None) -> str:
    r"""A \tag would need a kind of MathML row that Chromium lacks."""
    return _fenced("math", rf"{latex} \qquad ({number})" if number else latex)


def _calculation(calculation: Calculation) -> str:
    rows, _ = display.calculation_rows(calculation.with_math(_math), _WIDTH, _remark)
    return display.environment("aligned", rows)


def _remark(reason: Text, room: float) -> str:
    return rf"\text{{{' '.join(unicode_text(reason).split()).translate(_INERT_IN_TEXT)}}}"


def _details(calculation: Calculation, within: str = "") -> Iterator[str]:
    if not any(step.finer for step in calculation.steps):
        return
    yield "<details>\n<summary>Finer steps</summary>"
    for number, label, calculations in display.details(calculation, within):
        yield _text(label)
        for inner in calculations:
            # Inline, as a fence inside an HTML block may be shown as code.
            yield _text(Math(rf"\displaystyle {_calculation(inner)}"))
            yield from _details(inner, number)
    yield "</details>"


def _fenced(language: str, content: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content}\n{fence}"


def _math(latex: str) -> str:
    for pattern, replacement in _REWRITES:
        latex = re.sub(pattern, replacement, latex)
    return latex


def _text(text: Text) -> str:
    line = "".join(
        f"$`{_math(part.latex)}`$" if isinstance(part, Math) else _escape(part) for part in pieces(text)
    )
    # At the start of a line, these would begin a list or a rule.
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))", r"\1\\", line.strip())


def _cell(text: Text) -> str:
    """A bar would end the cell even inside math."""
    return re.sub(
        r"\$`.*?`\$", lambda math: math[0].replace(r"\|", r"\Vert ").replace("|", r"\vert "), _text(text)
    )


def _escape(words: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|#&~]", r"\\\g<0>", re.sub(r"\s+", " ", words))
    return escaped.replace("$", "<span>$</span>")  # a backslash does not keep GitHub from seeing math
