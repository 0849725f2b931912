"""What stands within Markdown's blocks: code spans, roles, HTML, and the tags of site generators."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from verify.notes.reading import marks
from verify.notes.reading.markup import html
from verify.notes.reading.markup.directives import holds_prose, special_block
from verify.notes.reading.traced import Splice, Traced

_OPENING = re.compile(
    r"""
      \\[\\`]
    | (?P<role>\{math\}|:math:|\$)? (?P<ticks>`++)
    | (?P<comment><!--)
    | <(?P<element>pre|code|script|style|math|d-math)(?=[\s>])
    | (?P<image><img\s[^<>]*>) | !\[[^\[\]]*\]\((?P<address>[^()\s]*(?:\([^()\s]*\)[^()\s]*)*+)\)
    | \{(?:%-?|\{[<%])\s*(?P<tag>highlight|comment|math|katex|m)\b[^{}]*\}\}?
    | \{\{<\s*include\s+"?(?P<quarto>[^\s"<>]+)"?\s*>\}\}
    | \{\{\#include\s+(?P<mdbook>[^\s{}]+\.md)\s*\}\}
    | \{%-?\s*include_relative\s+(?P<jekyll>[^\s{}]+)\s*-?%\}
    | \{%-?\s*(?:end)?raw\s*-?%\}(?P<nothing>)
    | ^[ \t]*+(?P<colons>:{3,}+)\{(?P<directive>[\w-]+)\}(?P<argument>.*)
    """,
    re.VERBOSE | re.MULTILINE,
)
_NOT_PROSE = re.compile(r"[$\\]")


def span_edits(content: Traced, hidden: list[Splice], block_ends: list[int]) -> Iterator[Splice]:
    """The edits for everything outside the `hidden` parts."""
    scanner, position = _Spans(content, block_ends), 0
    for start, end, _ in [*hidden, Splice(len(content.text), 0)]:
        while opening := _OPENING.search(content.text, position, start):
            edit = scanner.edit(opening)
            position = edit.end if edit else opening.end()
            if edit:
                yield edit
        position = max(position, end)


class _Spans:
    def __init__(self, content: Traced, block_ends: list[int]) -> None:
        self.content, self.block_ends = content, [*block_ends, len(content.text) + 1]
        self.absent: set[tuple[str, int]] = set()  # so that no stretch is searched in vain twice

    def closing(self, pattern: str, opening: re.Match[str], in_block: bool = False) -> re.Match[str] | None:
        limit = self.block_ends[bisect_right(self.block_ends, opening.start()) if in_block else -1]
        if (pattern, limit) in self.absent:
            return None
        found = re.compile(pattern, re.MULTILINE).search(self.content.text, opening.end(), limit)
        if not found:
            self.absent.add((pattern, limit))
        return found

    def edit(self, opening: re.Match[str]) -> Splice | None:
        start = opening.start()
        if opening["ticks"]:
            return self.code(opening)
        if opening["comment"] and (closing := self.closing("-->", opening)):
            return Splice(start, closing.end())
        if opening["element"] and (closing := self.closing(f"</{opening['element']}>", opening)):
            return Splice(start, closing.end(), html.read(self.content[start : closing.end()]))
        if opening["image"] and (shown := html.read(self.content[start : opening.end()])).text.strip():
            return Splice(start, opening.end(), shown)
        if opening["address"] and (latex := html.math_in_address(opening["address"])):
            return Splice(start, opening.end(), marks.INLINE + latex + marks.END)
        if name := opening["quarto"] or opening["mdbook"] or opening["jekyll"]:
            return Splice(start, opening.end(), marks.include(name))
        if opening["tag"]:
            return self.tagged(opening)
        if opening["directive"] and not holds_prose(opening["directive"]):
            return self.colon_fence(opening)
        return Splice(start, opening.end()) if opening["nothing"] is not None else None

    def code(self, opening: re.Match[str]) -> Splice | None:
        if not opening["role"] and self.is_prime(opening.start()):
            return None
        closing = self.closing(f"(?<!`){opening['ticks']}(?!`)", opening, in_block=True)
        if closing is None:
            return None
        inside, start, end = self.content[opening.end() : closing.start()], opening.start(), closing.end()
        if inside.text.startswith("math\n"):  # a fence that is indented under a line of text
            return Splice(start, end, inside[4:].between(marks.DISPLAY, marks.END))
        if opening["role"] == "$" and not self.content.text.startswith("$", end):
            start += 1
        elif opening["role"]:
            return Splice(start, end + (opening["role"] == "$"), inside.between(marks.INLINE, marks.END))
        return Splice(start, end, " " if _NOT_PROSE.search(inside.text) else inside.between("`", "`"))

    def is_prime(self, place: int) -> bool:
        """Some type f` for f'. Such a mark follows a symbol, in math that is still open."""
        before = self.content.text[max(place - 500, 0) : place].rpartition("\n\n")[2]
        follows_symbol = re.search(r"[a-zA-Z^{})]\Z", before[-1:]) is not None
        return follows_symbol and len(re.findall(r"\$+", re.sub(r"`[^`\n]*\$[^`\n]*`", "", before))) % 2 == 1

    def tagged(self, opening: re.Match[str]) -> Splice | None:
        """`{% math %} ... {% endmath %}` in Jekyll, and `{{< math >}} ... {{< /math >}}` in Hugo."""
        tag = opening["tag"]
        closing = self.closing(rf"\{{(?:%-?|\{{[<%])\s*(?:end|e|/\s*){tag}\b[^{{}}]*\}}\}}?", opening)
        if closing is None:
            return None
        inside = self.content[opening.end() : closing.start()]
        if tag in ("highlight", "comment"):
            return Splice(opening.start(), closing.end(), marks.BREAK)
        if not inside.text.lstrip().startswith(("$", r"\[", r"\(")):
            inside = inside.between(marks.INLINE, marks.END)
        return Splice(opening.start(), closing.end(), inside)

    def colon_fence(self, opening: re.Match[str]) -> Splice | None:
        closing = self.closing(f"^[ \t]*+{opening['colons']}:*[ \t]*$", opening)
        if closing is None:
            return None
        argument = self.content[slice(*opening.span("argument"))]
        body = self.content[opening.end() + 1 : closing.start()]
        shown = special_block(opening["directive"], argument, body)
        return Splice(opening.start(), closing.end(), shown or marks.BREAK)
