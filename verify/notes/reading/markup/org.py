"""Org files."""

import re

from verify.notes.reading import marks
from verify.notes.reading.traced import Splice, Traced

_MARKUP = re.compile(
    r"""
      ^[ \t]*+\#\+begin_(?P<block>src(?![ \t]+latex)|example|comment)\b
        (?s:.*?) (?:^[ \t]*+\#\+end_(?P=block)\b|(?P<unclosed>\Z))
    | ^[ \t]*+\#\+(?:include|setupfile):[ \t]*"?(?P<file>[^"\n:]+?)(?:::[^"\n]*)?"?[ \t]*(?::.*)?$
    | ^[ \t]*+\#\+(?:latex_header(?:_extra)?|latex|caption):
    | ^[ \t]*+(?:\#\+.*|[\#:](?:[ ].*)?)$\n?
    | ^(?P<stars>\*++)[ ](?P<title>.*)
    | (?P<math>\$\$[^$]*\$\$ | \$[^$\n]*\$ | \\\((?:(?!\\[()]).)*\\\) | \\\[(?:(?!\\[\[\]])[^$])*\\\])
    | (?<![^\s(])(?P<mark>[=~])(?=[$\\])[^\n]{1,200}?(?<=\S)(?P=mark)(?![^\s.,;:)])
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


def read(content: Traced) -> Traced:
    return content.edited(
        _edit(content, match) for match in _MARKUP.finditer(content.text) if not match["math"]
    )


def _edit(content: Traced, match: re.Match[str]) -> Splice:
    if match["stars"]:
        title = content[slice(*match.span("title"))]
        return Splice(
            *match.span(), title.between(marks.heading(len(match["stars"])), marks.END_OF_HEADING + "\n")
        )
    if match["file"]:
        is_code = re.search(r"\s(?:src|example)\b", match["file"])
        return Splice(*match.span(), "" if is_code else marks.include(match["file"]))
    if match["unclosed"] is not None:  # Org then takes the lines as text
        return Splice(*match.span(), content[slice(*match.span())])
    return Splice(*match.span(), marks.BREAK if match["block"] else "")
