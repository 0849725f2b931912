"""Text that remembers where each character came from, through macro expansion and repairs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self


@dataclass(frozen=True)
class Traced:
    text: str
    origins: Sequence[int]  # for each character, an offset into its source

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(text, range(len(text)))

    @classmethod
    def at(cls, text: str, origin: int) -> Self:
        """New text that stands for the character at `origin`."""
        return cls(text, [origin] * len(text))

    @classmethod
    def join(cls, parts: Iterable["Traced"]) -> Self:
        parts = list(parts)
        return cls(
            "".join(part.text for part in parts), list(chain.from_iterable(part.origins for part in parts))
        )

    def __getitem__(self, span: slice) -> "Traced":
        return Traced(self.text[span], self.origins[span])

    def replace(self, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> "Traced":
        return self.edited(Splice(*match.span(), replacement(match)) for match in pattern.finditer(self.text))

    def edited(self, edits: Iterable["Splice"]) -> "Traced":
        """With the edits made. They come in order, and one that starts inside an earlier one is left out."""
        parts, done = [], 0
        for start, end, new in edits:
            if start >= done:
                parts += [self[done:start], self.standing_at(start, new) if isinstance(new, str) else new]
                done = end
        return Traced.join([*parts, self[done:]]) if parts else self

    def standing_at(self, place: int, text: str) -> "Traced":
        """New text that stands for this text's character at `place`."""
        return Traced.at(text, self.origins[min(place, len(self.text) - 1)] if self.text else 0)

    def between(self, opening: str, closing: str) -> "Traced":
        return Traced.join([self.standing_at(0, opening), self, self.standing_at(len(self.text), closing)])


class Splice(NamedTuple):
    start: int
    end: int
    new: Traced | str = ""
