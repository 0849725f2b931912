"""LaTeX to MathML. The tree that this gives is also what terminal text and widths are worked out from."""

from functools import lru_cache
from html import escape
from xml.etree.ElementTree import Element, ParseError, fromstring

from math_core import LatexError, LatexToMathML

_CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def _convert(latex: str, display: bool) -> str | None:
    try:
        return _CONVERTER.convert_with_local_state(latex, displaystyle=display)
    except (LatexError, UnicodeError):
        return None


def mathml(latex: str, display: bool = False) -> str:
    """A `<math>` element, or the escaped source in a `<code>` element if it cannot be converted."""
    return _convert(latex, display) or f'<code class="latex">{escape(latex)}</code>'


@lru_cache(maxsize=4096)
def math_tree(latex: str) -> Element | None:
    """The formula as MathML elements, or None if it is not plain, known math."""
    markup = _convert(latex, display=True) or ""
    try:
        return fromstring(markup.replace("&ApplyFunction;", "\u2061"))
    except ParseError:
        return None
