"""A document as the checker sees it: chains of members, and what the text around them says."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from derive.syntax import tree
from verify.notes.reading.math_spans import MathSpan
from verify.notes.reading.pages import Page
from verify.notes.reading.source import Source


@dataclass(frozen=True, eq=False)
class Member:
    """One side of a relation."""

    node: tree.Node | None
    problem: str  # why there is no node
    latex: str
    relation: str  # the one before it
    source: Source
    offset: int
    row: int  # its first and last line, counted through the whole document
    last_row: int
    repairs: tuple[str, ...] = ()


@dataclass(eq=False)
class MemberChain:
    members: list[Member]
    displayed: bool
    assumed: bool = False  # stated in a comment, as something to take for granted
    given: bool = False  # from the document whose definitions and facts hold in every file
    formula: int = 0  # the number of the formula that it starts in
    follows: bool = False  # an arrow or a word in the formula says that it follows from the one before
    # The running text as far as the nearest formula that gave a chain. Other math is in it as `$A$`.
    before: str = ""
    after: str = ""


class Case(NamedTuple):
    """`i = j` or `i ≠ j`, stated somewhere in math or in plain text."""

    row: int
    letters: frozenset[str]
    equal: bool


class SectionStart(NamedTuple):
    row: int
    level: int  # smaller for a larger section
    title: str


@dataclass
class Notes:
    pages: list[tuple[Page, list[MathSpan]]] = field(default_factory=list)  # without those that were given
    chains: list[MemberChain] = field(default_factory=list)
    unread: list[Member] = field(default_factory=list)  # where math is hidden, or a file was not opened
    unknown_macros: Counter[str] = field(default_factory=Counter)  # with the number of members that use each
    cases: list[Case] = field(default_factory=list)
    sections: list[SectionStart] = field(default_factory=list)
    ignored: set[int] = field(default_factory=set)  # rows

    @property
    def files(self) -> set[Path]:
        return {path.resolve() for path in {page.source.path for page, _ in self.pages}}

    @property
    def headings(self) -> list[int]:
        return [heading.row for heading in self.sections]

    def heading_before(self, row: int) -> int:
        place = bisect_right(self.sections, row, key=lambda heading: heading.row)
        return self.sections[place - 1].row if place else 0
