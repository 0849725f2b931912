"""A reading is a set of explicit choices. Deriving demands that none matters; notes try them in turn."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, TypeVar

from derive.errors import FormulaError
from derive.syntax.tree import Node

Topic = Literal[
    "argument", "base of log", "binomial", "bound letter", "braces", "broadcast", "call", "constant",
    "denominator", "entrywise", "extent", "follower", "gradient", "held", "identity", "Jacobian",
    "layout", "matrix power", "operand", "operator", "pi", "point", "power", "prime", "product", "quotient",
    "range", "reach", "shapes", "softmax axis", "subscript", "superscript", "transposed", "word",
]  # fmt: skip
Key = tuple[Topic, Hashable]  # a topic, and the name or the notation that the choice is about
_T = TypeVar("_T")
_MOST_READINGS = 24


class Misfit(FormulaError):
    """Shapes, sizes or indices do not fit: under this reading the text makes no sense."""


def refuse(reason: str, node: Node) -> FormulaError:
    return FormulaError(reason, node.start)


@contextmanager
def refusing_depth() -> Iterator[None]:
    """A long chain of products, or of functions with no brackets, nests with no bracket to count."""
    try:
        yield
    except RecursionError:
        raise FormulaError("this chain of products or functions is too long; split it up") from None


@dataclass(frozen=True)
class Choice:
    node: Node
    fair: Mapping[str, str]  # what a careful reader could mean, each with how to write it plainly
    loose: Sequence[str]  # what a hurried writer could have meant besides


@dataclass
class Choices:
    """The choices of one reading. Where none was `taken`, the first fair option is."""

    taken: Mapping[Key, str] = field(default_factory=dict)
    lenient: bool = False  # for notes, whose author cannot be asked
    offers_loose: bool = True  # not while definitions are bound: the step's own notation is in question
    met: dict[Key, Choice] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)  # what was read without being fully understood

    def pick(self, key: Key, node: Node, fair: Mapping[str, str] | str, loose: Sequence[str] = ()) -> str:
        options = {fair: ""} if isinstance(fair, str) else fair
        if key not in self.met or (self.offers_loose and not self.met[key].loose):
            self.met[key] = Choice(node, options, loose if self.lenient and self.offers_loose else ())
        taken = self.taken.get(key)
        return taken if taken is not None and taken in (*options, *loose) else next(iter(options))

    def doubt(self, reason: str, node: Node) -> None:
        """Notation that is partly understood: enough to confirm a step, never to fault or derive it."""
        if not self.lenient:
            raise refuse(reason, node)
        self.doubts.append(reason)


def readings(
    read: Callable[[Choices], _T], settled: Mapping[Key, str] | None = None, lenient: bool = False
) -> Iterator[tuple[Choices, _T | FormulaError]]:
    """Every reading or the reason why it fails, those with the fewest unusual choices first."""
    settled = settled or {}
    pending, seen = deque([dict(settled)]), set()
    while pending:
        choices = Choices(pending.popleft(), lenient)
        result: _T | FormulaError
        try:
            result = read(choices)
        except FormulaError as error:
            result = error.with_traceback(None)  # which would keep all the work of the reading alive
        yield choices, result
        for key, choice in choices.met.items():
            for option in () if key in choices.taken else [*choice.fair, *choice.loose][1:]:
                other = {**choices.taken, key: option}
                if frozenset(other.items()) not in seen:
                    seen.add(frozenset(other.items()))
                    pending.append(other)


def only_reading(read: Callable[[Choices], _T], same: Callable[[_T, _T], bool]) -> _T:
    """The one meaning that all fair readings share. Readings that make no sense do not count."""
    tried: list[tuple[Choices, _T | FormulaError]] = []
    sensible = []
    for choices, result in islice(readings(read), _MOST_READINGS):
        tried.append((choices, result))
        if not isinstance(result, Misfit):
            sensible.append((choices, result))
            first, meaning = sensible[0]
            if len(sensible) > 1 and not _agree(meaning, result, same):
                raise _ambiguity(first, choices)
    meaning = (sensible or tried)[0][1]
    if isinstance(meaning, FormulaError):
        raise meaning
    if len(tried) == _MOST_READINGS:
        raise _ambiguity(tried[0][0], tried[1][0])
    return meaning


def _agree(first: _T | FormulaError, second: _T | FormulaError, same: Callable[[_T, _T], bool]) -> bool:
    if isinstance(first, FormulaError) or isinstance(second, FormulaError):
        return isinstance(first, FormulaError) and isinstance(second, FormulaError)
    return same(first, second)


def _ambiguity(first: Choices, second: Choices) -> FormulaError:
    met = first.met | second.met
    choice = next(met[key] for key in met if first.taken.get(key) != second.taken.get(key))
    return refuse(
        f"this can be read in more than one way: write {', or '.join(choice.fair.values())}", choice.node
    )
