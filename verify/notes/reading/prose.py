"""The words around formulas, without their markup."""

import html
import re

from verify.notes.reading import marks

_MARKUP = re.compile(
    rf"""
      (?P<math>{marks.INLINE}[^{marks.ALL}]*{marks.END})
    | {marks.HEADING}\d | [{marks.ALL}]
    | </?[a-zA-Z][^<>\n]*> | (?<=\])\([^()\s]*\) | \{{[\#.:%][^{{}}\n]*\}} | [:{{][\w:-]{{1,30}}[:}}](?=`)
    | \\(?:begin|end|label|cite[a-z]*|includegraphics|[hv]space)\*?(?:\[[^\[\]\n]*\])?\{{[^{{}}]*\}}
    | \\(?P<escaped>[^a-zA-Z\\]) | \\[a-zA-Z@]+\*? | \\\\
    | ^[ \t]*+(?:[-=~^:*]{{3,}}|[-+*][ ]|:[\w-]+:[ ]) | [*`{{}}\[\]] | (?<!\w)_++ | (?<!_)_++(?!\w)
    """,
    re.VERBOSE | re.MULTILINE,
)


def plain(text: str) -> str:
    """One line for each paragraph. Math between INLINE and END is kept, as `$...$`."""
    text = html.unescape(_MARKUP.sub(_kept, text.replace(marks.END_OF_HEADING, marks.BREAK)))
    paragraphs = (" ".join(part.replace("~", " ").split()) for part in re.split(r"\n[ \t]*\n", text))
    return "\n".join(filter(None, paragraphs))


def _kept(match: re.Match[str]) -> str:
    return f"${' '.join(match[0][1:-1].split())}$" if match["math"] else match["escaped"] or ""
