"""LaTeX to MathML. The tree that this gives is also what terminal text and widths are worked out from."""

import re
from functools import lru_cache
from html import escape
from xml.etree.ElementTree import Element, ParseError, fromstring

from math_core import LatexError, LatexToMathML

# math-core recurses once for each level of nesting, and some thousands of levels crash the process. Each
# level takes a command or a bracket, so counting those bounds it, as long as no macro can multiply them.
_NESTER = re.compile(r"\\[a-zA-Z]+|[{(\[]")
_MAX_NESTERS = 1000
_MACRO = re.compile(r"\\(?:[gex]?def|let|\w+command|DeclareMathOperator)(?![a-zA-Z])")
_ELEMENT = re.compile(r'<math data-tex="([^"]*)"(.*?</math>)', re.DOTALL)
_MAX_DEPTH = 120  # of a tree that Python code will walk
_CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def _convert(latex: str, display: bool) -> str | None:
    if len(_NESTER.findall(latex)) > _MAX_NESTERS or _MACRO.search(latex):
        return None
    try:
        return _CONVERTER.convert_with_local_state(latex, displaystyle=display)
    except (LatexError, UnicodeError):
        return None


def mathml(latex: str, display: bool = False) -> str:
    """A `<math>` element, or the escaped source in a `<code>` element if it cannot be converted."""
    if not (markup := _convert(latex, display)):
        return f'<code class="latex">{verbatim(latex)}</code>'
    source = rf"\displaystyle {latex}" if display else latex
    return f'<math data-tex="{escape(source)}"{markup.removeprefix("<math")}'


def with_tex_beside(html: str) -> str:
    """Each formula twice: as hidden MathML that the style sheet shows, and as TeX that it hides.

    An untrusted notebook strips both MathML and style sheets, but keeps what is hidden so, and sets TeX.
    """
    return _ELEMENT.sub(
        lambda found: (
            f'<span class="gs-styled" style="display:none"><math{found[2]}</span>'
            rf'<span class="gs-unstyled">\({found[1]}\)</span>'
        ),
        html,
    )


def verbatim(words: str) -> str:
    """Escaped. What could start math stands alone in an element, or a notebook would set what follows."""
    return re.sub(r"\$|\\(?=[(\[]|begin)", r"<span>\g<0></span>", escape(words))


@lru_cache(maxsize=4096)
def math_tree(latex: str) -> Element | None:
    """The formula as MathML elements, or None if it is not plain, known math."""
    markup = _convert(latex, display=True) or ""
    try:
        tree = fromstring(markup.replace("&ApplyFunction;", "\u2061"))
    except ParseError:
        return None
    level = [tree]
    for _ in range(_MAX_DEPTH):
        if not (level := [child for node in level for child in node]):
            return tree
    return None
