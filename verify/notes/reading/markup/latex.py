"""LaTeX without its comments and verbatim text. Its structure is made by macros, so expansion finds that."""

import re

from verify.notes.reading import marks
from verify.notes.reading.traced import Splice, Traced

_CODE = re.compile(
    r"""
      \\begin\{(?P<name>[BL]?[vV]erbatim\*?|lstlisting|minted|comment|python|pycode|alltt|filecontents\*?)\}
        (?P<body>.*?) (?:\\end\{(?P=name)\}|(?P<unclosed>\Z))
    | ^<<[^\n]*>>=.*?(?:^@|\Z)  # a chunk of Sweave or knitr
    | \\(?:verb\*?|lstinline(?:\[[^\]\n]{0,200}\])?|mintinline\{\w+\})
        (?P<mark>[^a-zA-Z{\s]) [^\n]{0,999}? (?P=mark)
    | (?<!command\{)\\(?:url|href|path|nolinkurl|lstinline|mintinline\{\w+\})\{[^{}\n]*\}
    | (?P<escape>\\[\\%])
    | ^[ \t]*+%[^\n]*\n? | %[^\n]*
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


def read(content: Traced) -> Traced:
    return content.edited(
        Splice(*match.span(), _replacement(match))
        for match in _CODE.finditer(content.text)
        if not match["escape"]
    )


def _replacement(match: re.Match[str]) -> str:
    if match["unclosed"] is not None and marks.SIGN_OF_MATH.search(match["body"]):
        return marks.unread(f"this {match['name']} environment is never closed, and hides the math after it")
    return "" if match[0].lstrip().startswith("%") else " "
