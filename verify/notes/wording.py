"""Formulas inside a message. They travel as LaTeX, so that a page can set them as math."""

import re

from derive.document import Math, unicode_math

_QUOTED = re.compile("\x02([^\x02\x03]*)\x03")


def quoted(latex: str) -> str:
    return f"\x02{latex}\x03"


def plain(message: str) -> str:
    """For a terminal, with each formula in Unicode between backticks."""
    return _QUOTED.sub(lambda found: f"`{unicode_math(found[1])}`", message)


def with_math(message: str) -> tuple[str | Math, ...]:
    return tuple(
        Math(part) if number % 2 else part for number, part in enumerate(_QUOTED.split(message)) if part
    )
