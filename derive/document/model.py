"""What a document is made of. Math is LaTeX; every other string is plain text, and is escaped on output."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True)
class Math:
    """A formula in running text."""

    latex: str


class Reference(str):
    """The number of an equation, which reads as "(3)" and which LaTeX links to it."""

    number: int

    def __new__(cls, number: int) -> "Reference":
        reference = super().__new__(cls, f"({number})")
        reference.number = number
        return reference

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.number,)


Text = str | Math | Sequence[str | Math]


def pieces(text: Text) -> Sequence[str | Math]:
    return (text,) if isinstance(text, str | Math) else text


def prose(source: str) -> tuple[str | Math, ...]:
    """Running text from a string of our own with `$...$` in it. A user's dollar sign must not get here."""
    parts = source.split("$")
    if len(parts) % 2 == 0:
        raise ValueError(f"a $ is not closed in {source!r}")
    return tuple(Math(part) if number % 2 else part for number, part in enumerate(parts) if part)


@dataclass(frozen=True)
class Heading:
    """Level 1 is a section under the document's title, and level 3 is the lowest."""

    text: Text
    level: int = 1

    def __post_init__(self) -> None:
        if self.level not in (1, 2, 3):
            raise ValueError(f"the level of a heading is 1, 2 or 3, not {self.level!r}")


@dataclass(frozen=True)
class Paragraph:
    """An `aside` speaks of the tool and not of the subject, so a fragment of LaTeX has it as a comment."""

    text: Text
    aside: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]


@dataclass(frozen=True)
class Equations:
    """Displayed formulas, one under another. `boxed` marks them as a result.

    A document that numbers its equations counts from 1, in order, and leaves none out.
    """

    lines: Sequence[str]
    boxed: bool = False
    first_number: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.lines, str):
            raise TypeError("Equations takes a list of formulas, not one string")

    @property
    def numbered(self) -> list[tuple[str, int | None]]:
        first = self.first_number
        return [(line, first and first + place) for place, line in enumerate(self.lines)]


@dataclass(frozen=True)
class MathRow:
    """One row of a calculation: `= right`, why, and the smaller steps behind it."""

    right: str
    reason: Text = ""
    finer: Sequence["Calculation"] = ()
    relation: str = "="


@dataclass(frozen=True)
class Calculation:
    """A left side, and what it equals step after step."""

    left: str
    steps: Sequence[MathRow]
    number: int | None = None  # of the equation between the left side and the last step

    def __post_init__(self) -> None:
        if not self.steps:
            raise ValueError("a calculation needs at least one step")

    def with_math(self, rewrite: Callable[[str], str]) -> "Calculation":
        """The calculation with the formulas of its own rows rewritten."""
        steps = [
            replace(step, right=rewrite(step.right), relation=rewrite(step.relation)) for step in self.steps
        ]
        return replace(self, left=rewrite(self.left), steps=steps)


@dataclass(frozen=True)
class Table:
    """`align` has an "l" or an "r" for each column; columns past its end are set to the left."""

    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    align: str = ""

    def __post_init__(self) -> None:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError(f"each row of this table needs {len(self.header)} cells, as its header has")

    @property
    def flush_right(self) -> list[bool]:
        return [self.align[column : column + 1] == "r" for column in range(len(self.header))]


@dataclass(frozen=True)
class Code:
    """Python source."""

    source: str


@dataclass(frozen=True, eq=False)
class Figure:
    """A picture. `draw` fills an empty matplotlib figure of `size` inches, and runs only if it is shown.

    `name` goes into the name of its file, so it must differ from the other figures' of the document.
    """

    name: str
    caption: Text
    draw: Callable[["matplotlib.figure.Figure"], object]
    size: tuple[float, float] = (6.0, 3.0)


Block = Heading | Paragraph | Bullets | Equations | Calculation | Table | Code | Figure


@dataclass(frozen=True)
class Document:
    """An empty title is left out."""

    title: Text
    blocks: Sequence[Block]

    def __post_init__(self) -> None:
        names = [figure.name for figure in self.figures()]
        if len(set(names)) < len(names):
            raise ValueError(f"the figures of a document need different names, not {names}")

    def figures(self) -> Iterator[Figure]:
        return (block for block in self.blocks if isinstance(block, Figure))
