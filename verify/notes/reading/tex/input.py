"""Text that is being expanded, and the ways in which TeX reads arguments from it."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from derive.syntax.tokens import matching_braces
from verify.notes.reading import marks
from verify.notes.reading.traced import Traced

COMMAND = r"\\(?:[a-zA-Z@]+|.)"
_SPACE = re.compile(r"[ \t]*+\n?+[ \t]*+")
_TOKEN = re.compile(rf"(?!\\[\])]|\\end\b)(?:{COMMAND}|[^}}$\n{marks.ALL}])")
_CONDITIONAL = re.compile(
    r"\\(?:newif|let\s*\\[a-zA-Z@]+\s*=?)\s*\\[a-zA-Z@]+|\\(?:(?P<if>if(?!f\b|thenelse)[a-zA-Z@]*+)"
    r"|(?P<else>else)|(?P<fi>fi))(?![a-zA-Z@])|\\\\"
)
_FARTHEST = 2_000  # characters that an argument without braces may have


@dataclass
class Frame:
    """A page, or the expansion of one macro."""

    content: Traced
    depth: int
    position: int = 0
    skips: dict[int, int] = field(default_factory=dict)  # from an `\else` or `\fi` to where text resumes

    @cached_property
    def braces(self) -> dict[int, int]:
        return matching_braces(self.content.text)

    @cached_property
    def conditionals(self) -> dict[int, list[tuple[int, int]]]:
        r"""For the start of each `\if...`, the spans of its `\else`, if it has one, and of its `\fi`."""
        text = self.content.text
        closed: dict[int, list[tuple[int, int]]] = {}
        opened: list[tuple[int, list[tuple[int, int]]]] = []
        for match in _CONDITIONAL.finditer(text):
            # One such as `\iftoggle{...}` is a macro with arguments, and has no `\fi`.
            if match["if"] and (
                match["if"] in ("iffalse", "iftrue") or not text.startswith("{", match.end())
            ):
                opened.append((match.start(), []))
            elif opened and (match["else"] or match["fi"]):
                opened[-1][1].append(match.span())
                closed.update([opened.pop()] if match["fi"] else [])
        return closed


class Input:
    """A stack of frames. A macro may take its arguments from the text after the macro that it came from."""

    def __init__(self, content: Traced) -> None:
        self.frames = [Frame(content, 0)]

    def _next(self) -> tuple[Frame, int]:
        """Where the next thing that is no space stands."""
        for frame in reversed(self.frames):
            space = _SPACE.match(frame.content.text, frame.position)
            assert space is not None
            if space.end() < len(frame.content.text):
                break
        return frame, space.end() if space else 0

    def _advance(self, frame: Frame, position: int) -> None:
        while self.frames[-1] is not frame:
            self.frames.pop()
        frame.position = position

    def peek(self, pattern: str) -> re.Match[str] | None:
        frame, start = self._next()
        return re.compile(pattern).match(frame.content.text, start)

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self._advance(self._next()[0], match.end())
        return match

    def argument(self) -> Traced | None:
        """A group without its braces, or one token."""
        frame, start = self._next()
        token = _TOKEN.match(frame.content.text, start)
        if token is None or (token[0] == "{" and start not in frame.braces):
            return None
        if token[0] == "{":
            self._advance(frame, frame.braces[start] + 1)
            return frame.content[start + 1 : frame.position - 1]
        self._advance(frame, token.end())
        return frame.content[start : token.end()]

    def until(self, delimiter: str) -> Traced | None:
        """The text up to a delimiter that stands outside braces."""
        frame = self._next()[0]
        text, start = frame.content.text, frame.position
        stop = re.compile(rf"({re.escape(delimiter)})|\\.|\{{")
        position = start
        while match := stop.search(text, position, start + _FARTHEST):
            if match[1]:
                self._advance(frame, match.end())
                return frame.content[start : match.start()]
            position = frame.braces.get(match.start(), match.end() - 1) + 1
        return None

    def bracketed(self, opening: str = "[", closing: str = "]") -> Traced | None:
        frame, start = self._next()
        if not frame.content.text.startswith(opening, start):
            return None
        self._advance(frame, start + 1)
        inside = self.until(closing)
        if inside is None:
            self._advance(frame, start)
        return inside
