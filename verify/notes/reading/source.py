"""Text as its author sees it, with lines and columns."""

import ast
import re
import warnings
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from derive.errors import FormulaError

MAX_CHARACTERS = 2_000_000


@dataclass(frozen=True, eq=False)
class Source:
    """A file or a notebook cell, as the author sees it."""

    path: Path
    cell: int | None
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def locate(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


def check_length(length: int, name: object) -> None:
    if length > MAX_CHARACTERS:
        raise FormulaError(f"{name} has more than {MAX_CHARACTERS:,} characters of text; split it")


def parse_python(text: str) -> ast.Module:
    """Raises SyntaxError."""
    try:
        with warnings.catch_warnings(action="ignore"):  # `\p` in a plain string, as TeX often is
            return ast.parse(text)
    except (ValueError, MemoryError, RecursionError) as error:
        raise SyntaxError(str(error)) from None
