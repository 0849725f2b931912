"""Text that remembers where each character came from, through macro expansion and repairs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self


@dataclass(frozen=True)
class Traced:
    text: str
    origins: Sequence[int]  # for each character, an offset into the page

    @classmethod
    def at(cls, text: str, origin: int) -> Self:
        """New text that stands for the character at `origin`."""
        return cls(text, [origin] * len(text))

    @classmethod
    def join(cls, parts: Iterable["Traced"]) -> Self:
        parts = list(parts)
        return cls("".join(part.text for part in parts), list(chain(*(part.origins for part in parts))))

    def __getitem__(self, span: slice) -> "Traced":
        return Traced(self.text[span], self.origins[span])

    def replace(self, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> "Traced":
        parts, end = [], 0
        for match in pattern.finditer(self.text):
            origin = self.origins[min(match.start(), len(self.text) - 1)]
            parts += [self[end : match.start()], Traced.at(replacement(match), origin)]
            end = match.end()
        return Traced.join([*parts, self[end:]]) if parts else self
