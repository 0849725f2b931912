"""Where math starts and ends in running text.

Renderers disagree: pandoc wants no space inside `$...$`, and MathJax takes any two dollars. So a pair counts
as MathJax has it, unless pandoc's rule and the words between them both speak against it. One stray delimiter
then never turns the formulas after it inside out.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from derive.syntax.vocabulary import DISPLAY_ENVIRONMENTS
from verify.notes.reading import marks

TEXT_COMMAND = r"\\(?:text(?:rm|it|normal)?|mbox)\s*"

_ENVIRONMENTS = "|".join(
    sorted(DISPLAY_ENVIRONMENTS | {"aligned", "alignedat", "gathered", "split", "array"})
)
_OPENER = re.compile(
    rf"\\\$|\$\$?|\\\\?[(\[]|\\\\|\\begin\s*\{{(?:{_ENVIRONMENTS})\*?\}}"
    rf"|[{marks.INLINE}{marks.DISPLAY}{marks.UNREAD}]"
)
_CLOSER = str.maketrans("([", ")]")
_INLINE = re.compile(
    rf"(?:\\(?:text\w*|mbox)\{{[^{{}}]*\}}|\\.|\n(?![ \t]*\n)|[^$\\\n{marks.ALL}])++(?=\$)", re.DOTALL
)
_COMMAND = re.compile(r"\\[a-zA-Z]+\*?(?:\s*\{[^{}]*\})?")
_WORDS_IN_MATH = re.compile(rf"{TEXT_COMMAND}\{{(?:[^{{}}]|\{{[^{{}}]*\}})*+\}}|\\intertext.*")
_SENTENCE = re.compile(r"^#+ |(?:\b[^\W\d_]{2,}+,? ){3}[^\W\d_]{3}|[^\x00-\u2fff]{7}", re.MULTILINE)
_WORD = re.compile(r"[a-zA-Z]{2}|[^\x00-\u2fff]|[\u0400-\u06ff]")
_ONLY_WORDS = re.compile(r"\n[ \t]*\n\s*+(?:[^\W\d_]{2,}+[ ,.:]*+)++\n")
_STARTS_WITH_WORDS = re.compile(r"\w{2,}+\W? [a-zA-Z]{2}")
_PRICE = re.compile(r"\d[\d,.]*+[kKMB]?(?![\w^_\\({])")
_END_OF_PARAGRAPH = re.compile(rf"\n[ \t]*\n|\$\$|[{marks.ALL}]|\Z")
_CODE_SPAN = re.compile(r"^[ \t>]*+```.*|`[^`\n]*`", re.MULTILINE)


class Span(NamedTuple):
    opener: str
    start: int  # with the delimiters
    end: int
    inside: slice


def math_spans(text: str, is_tex: bool) -> Iterator[Span]:
    scanner, position = _Scanner(text, is_tex), 0
    while opener := _OPENER.search(text, position):
        position = opener.end()
        if opener[0] in (r"\$", r"\\") or (is_tex and opener[0].startswith("\\\\")):
            continue
        if ends := scanner.ends(opener):
            end, position = ends
            start = opener.start() if "begin" in opener[0] else opener.end()
            yield Span(opener[0], opener.start(), position, slice(start, end))


def displays_over_lines(markdown: str, line_starts: list[int]) -> dict[int, int]:
    """For the first line of each displayed formula that has several, its last."""
    # Code is not known yet. A fence ends a formula as a mark does, and code spans are left out.
    text = _CODE_SPAN.sub(lambda code: (marks.END if "```" in code[0] else " ").ljust(len(code[0])), markdown)
    lines: dict[int, int] = {}
    first = last = -1
    for span in math_spans(text, is_tex=False):
        start, end = (bisect_right(line_starts, at) - 1 for at in (span.start, span.end - 1))
        if end > start and span.opener[-1] != "(" and span.opener != "$" and span.end > span.inside.stop:
            first, last = first if start == last else start, end
            lines[first] = last
    return lines


def is_prose(text: str) -> bool:
    return "\\end{" not in text and bool(_SENTENCE.search(_outside_commands(text)))


def _outside_commands(text: str) -> str:
    return _COMMAND.sub("|", _WORDS_IN_MATH.sub("", text))


class _Scanner:
    def __init__(self, text: str, is_tex: bool) -> None:
        self.text, self.is_tex = text, is_tex

    @cached_property
    def lacks_a_display_delimiter(self) -> bool:
        return self.text.count("$$") % 2 == 1

    def ends(self, opener: re.Match[str]) -> tuple[int, int] | None:
        """Where the math ends and where the text resumes, or None if this is no opener after all."""
        if marks.ANY.match(opener[0]):
            mark = marks.ANY.search(self.text, opener.end())
            return (mark.start(), mark.start() + (mark[0] == marks.END)) if mark else None
        return self.inline(opener.end()) if opener[0] == "$" else self.display(opener)

    def inline(self, start: int) -> tuple[int, int] | None:
        match = _INLINE.match(self.text, start)
        if match is None or (
            not self.is_tex and self.is_no_pair(match[0], self.text[match.end() + 1 : match.end() + 2])
        ):
            return None
        return match.end(), match.end() + 1

    def is_no_pair(self, content: str, following: str) -> bool:
        is_price = bool(_PRICE.match(content))
        if content[0].isdigit() and following.isdigit():
            return True
        has_words = bool(_WORD.search(_outside_commands(content)))
        has_math = "=" in content or "\\" in content
        closes = content[-1] not in " \t\n(*"
        opens = following not in " \t\n.,;:)" and not closes  # the second dollar, that is
        if not has_math and not closes and _STARTS_WITH_WORDS.match(content):
            return True
        if is_price and not has_math:
            return opens or (has_words and not (closes and content.isascii()))
        return opens and has_words and (not has_math or (is_price and "\\" not in content))

    def display(self, opener: re.Match[str]) -> tuple[int, int] | None:
        text, start = self.text, opener.end()
        closer = opener[0].replace("begin", "end").translate(_CLOSER)
        stop = rf"{re.escape(closer)}|(?<!\\){re.escape(opener[0])}|[{marks.ALL}]"
        delimiter = re.compile(stop).search(text, start)
        if (
            delimiter
            and delimiter[0] == closer
            and not self.is_lost(text[start : delimiter.start()], delimiter)
        ):
            return delimiter.span()
        # A delimiter was lost. Stop at the paragraph, or every later formula would turn inside out.
        end = _END_OF_PARAGRAPH.search(text, start, delimiter.start() if delimiter else len(text))
        assert end is not None
        paragraph = text[start : end.start()]
        if opener[0][-1] in "([" or "=" not in paragraph or is_prose(paragraph):
            return None
        return end.start(), end.start()

    def is_lost(self, content: str, closer: re.Match[str]) -> bool:
        """Whether what seems to close `content` belongs to a later formula."""
        if "\n" not in content:
            return False
        if is_prose(content):
            return closer[0] == "$$" or "$" in _outside_commands(content)
        if closer[0] != "$$" or not self.lacks_a_display_delimiter:
            return False
        end = _END_OF_PARAGRAPH.search(self.text, closer.end())
        assert end is not None
        following = self.text[closer.end() : end.start()]
        opens_a_formula = (
            end[0] == "$$" and "=" in following and "$" not in following and not is_prose(following)
        )
        starts_its_line = not content.rpartition("\n")[2].strip()
        return bool(_ONLY_WORDS.search(content)) or (opens_a_formula and starts_its_line)
