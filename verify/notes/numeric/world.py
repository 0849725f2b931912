"""The state of one test: its reading, its lengths, its free indices, and what it has touched."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from verify.notes.meaning.outline import Definition
from verify.notes.meaning.terms import Term, Unreadable
from verify.notes.numeric.arrays import Value
from verify.notes.numeric.axes import Axes, Axis, Restart
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Choice, Reading

MAX_WORK_PER_TEST = 150_000
MAX_NESTED = 60  # definitions inside one another
STEP = 1e-4  # of central differences; errors are near 1e-8 for first and second derivatives alike


class Skip(Exception):
    """This sample says nothing: an index ran off its axis, or a number left a function's domain."""


class TooMuchWork(Exception):
    pass


class Position(NamedTuple):
    """The value of an index, from 1."""

    value: int
    axis: Axis | None = None
    letter: str = ""


class Place(NamedTuple):
    """An array, or an entry of one."""

    label: str
    upper: tuple[int, ...]
    subs: tuple[float, ...]


class Argument(NamedTuple):
    """What a function's parameter stands for. It is evaluated where it is used, so that it can be indexed."""

    term: Term
    scope: "Scope"
    parameter: Term


class Scope(NamedTuple):
    indices: Mapping[str, Position]
    arguments: Mapping[str, Argument] = {}
    implied: tuple[
        tuple[int, Position], ...
    ] = ()  # indices left out in writing: 0 above or 1 below, and which

    def binding(self, letter: str, position: Position) -> "Scope":
        return Scope({**self.indices, letter: position}, self.arguments, self.implied)


TOP = Scope({})


@dataclass(eq=False)
class Layer:
    """The values of all names after one more entry has been nudged, to measure a derivative."""

    below: "Layer | None" = None
    nudges: tuple[tuple[Place, float], ...] = ()
    held: frozenset[str] = frozenset()
    cache: dict[Hashable, Any] = field(default_factory=dict)
    unmoved: dict[Hashable, Any] = field(
        default_factory=dict
    )  # shared by the layers that nudge the same name

    @cached_property
    def labels(self) -> set[str]:
        return {place.label for place, _ in self.nudges}


class Sample(NamedTuple):
    seed: int = 0
    is_signed: bool = False  # otherwise inputs lie between 0 and 1, where logarithms are safe
    is_round: bool = False  # inputs have one decimal, for a counterexample


class World:
    def __init__(
        self, claim: Claim, reading: Reading, handlers: Mapping[str, Callable[["World", Term, Scope], Value]]
    ) -> None:
        self.claim, self.outline, self.reading, self._handlers = claim, claim.outline, reading, handlers
        self.offered: dict[Choice, None] = {}
        sizes = self.subjects("size")
        self.axes = Axes(int(str(sizes[0][0])) if sizes else max(2, claim.highest_literal))
        self.sample = Sample()
        self.free = dict.fromkeys(claim.letters, 1)
        self.layer = Layer()
        self.inputs: dict[Place, float] = {}  # those that the current side has read
        self.unknowns: set[str] = set()  # the undefined functions and derivatives that it has used
        self.used: dict[Definition, None] = {}
        self.doubts: dict[str, None] = {}  # why a failure here would prove nothing
        # kink, discrete: more samples are needed.  leak: a cached value depends on a free index.
        # unrelated: a derivative came out as zero because nothing links its two names.
        self.traits: set[str] = set()
        self.sizes_as_numbers: set[str] = set()
        self.decimals: set[str] = set()
        self.rounded_up = ""  # the decimal whose rounding error is being measured
        self.expanding: dict[tuple[Hashable, ...], None] = {}  # what is being worked out, to notice a cycle
        self.memo: dict[Hashable, Any] = {}  # what depends on the reading alone
        self.constants: list[Value] = []
        self.hits = 0  # how often a nudged name has been read
        self.limit = claim.work + MAX_WORK_PER_TEST

    def takes(self, *choice: Hashable) -> bool:
        self.offered[choice] = None
        return choice in self.reading

    @contextmanager
    def following(self, key: tuple[Hashable, ...], definition: Definition | None = None) -> Iterator[None]:
        """Mark something as being worked out, perhaps from a definition."""
        if len(self.expanding) > MAX_NESTED:
            raise Unreadable(f"its definitions nest more than {MAX_NESTED} deep")
        if definition:
            self.used[definition] = None
            if definition.letters:
                self.traits.add("leak")
            if definition.is_tainted:
                self.doubts["it builds on a chain with a slip in it"] = None
        self.expanding[key] = None
        try:
            yield
        finally:
            self.expanding.pop(key, None)

    def constant(self, value: Value) -> Term:
        """A term that stands for a value already worked out."""
        self.constants.append(value)
        return Term("constant", str(len(self.constants) - 1))

    def subjects(self, option: str) -> list[Choice]:
        return sorted((choice[1:] for choice in self.reading if choice[0] == option), key=str)

    def evaluate(self, term: Term, scope: Scope) -> Value:
        self.claim.work += 1
        if self.claim.work > self.limit:
            raise TooMuchWork
        if term.kind not in self._handlers:
            raise Unreadable("a condition or an index is not understood")
        return self._handlers[term.kind](self, term, scope)

    @contextmanager
    def on(self, layer: Layer) -> Iterator[None]:
        outer, self.layer = self.layer, layer
        try:
            yield
        finally:
            self.layer = outer

    def free_position(self, letter: str) -> Position:
        """A lower-case letter takes each value in turn.

        A capital, such as the L of `a^{[L]}`, is the last.
        """
        if not letter.islower():
            axis = self.axes["size", letter]
            return Position(len(axis), axis, letter)
        if letter not in "ijklmn" and self.takes("apart", letter):
            return Position(0)
        if letter not in self.free:
            self.free[letter] = len(self.free) + 1
            raise Restart
        axis = self.axes["index", letter]
        return Position((self.free[letter] - 1) % len(axis) + 1, axis, letter)
