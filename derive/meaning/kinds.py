"""Whether a term is a scalar, a vector or a matrix, and the signs of that in how it is written."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.spelling import bare, written


class Kind(NamedTuple):
    rank: int
    is_row: bool = False  # for a vector

    def __str__(self) -> str:
        vector = "a row vector" if self.is_row else "a column vector"
        return ["a scalar", vector, "a matrix", "an array of more than two axes"][min(self.rank, 3)]


SCALAR, COLUMN, ROW, MATRIX = Kind(0), Kind(1), Kind(1, True), Kind(2)

# How unusual something is. No number of slight things outweighs one that is unlikely.
SLIGHT, UNLIKELY, ODD, STRANGE, FORCED, ABSURD = 1, 10_000, 20_000, 30_000, 40_000, 60_000

Options = list[tuple[Kind, int]]
KindRule = Callable[[BoundTerm, Sequence[Kind]], Options]

_KEEP_SHAPE = (
    "add",
    "negate",
    "function",
    "product",
    "times",
    "star",
    "scaled",
    "dot",
    "entrywise",
    "cases",
    "arbitrary",
)


def loose_names(term: BoundTerm) -> list[BoundTerm]:
    """The names that would make this an array if they were arrays."""
    if term.op == "name":
        return [term]
    operands = (
        term.operands
        if term.op in _KEEP_SHAPE
        else term.operands[:1] * (term.op in ("divide", "power", "root", "entrywise power", "inverse"))
    )
    return [name for operand in operands for name in loose_names(operand)]


def is_number_like(name: BoundTerm) -> bool:
    r"""`\lambda` or `lr`."""
    word = bare(name.detail)
    return word in habits.NUMBER_WORDS or (
        name.detail.startswith(f"\\{word}") and word not in habits.WEIGHT_VECTORS
    )


def is_capital(name: BoundTerm) -> bool:
    """A capital that could be a matrix: `W`, but not `N` or `W_{ij}`."""
    word = bare(name.detail)
    return word[0].isupper() and word not in habits.SCALAR_CAPITALS and len(name.places) < 2


def has_subscript(name: BoundTerm) -> bool:
    spelling = written(name.node)
    return bool(name.places) and (spelling is None or len(name.places) > len(spelling.above))


def first_factor(term: BoundTerm) -> BoundTerm:
    """The W of `W x`."""
    return (
        first_factor(term.operands[0]) if term.op in ("product", "at", "dot", "times", "transpose") else term
    )


def last_factor(term: BoundTerm) -> BoundTerm:
    """The x of `W x`."""
    return last_factor(term.operands[-1]) if term.op in ("product", "at", "dot", "times", "negate") else term


def unsigned(term: BoundTerm) -> BoundTerm:
    """The b of `-b`."""
    return term.operands[0] if term.op == "negate" else term


def has_habit(term: BoundTerm, letters: frozenset[str]) -> bool:
    return term.op == "name" and bare(term.detail) in letters


def is_row_times_weights(term: BoundTerm) -> bool:
    """`x W`, which shows that the text writes its vectors as rows."""
    if term.op not in ("product", "dot") or not has_habit(
        weights := term.operands[1], habits.WEIGHT_MATRICES
    ):
        return False
    before = loose_names(last_factor(term.operands[0]))
    is_vector = any(not (is_number_like(n) or is_capital(n) or has_habit(n, habits.COUNTS)) for n in before)
    return is_vector and not has_subscript(weights) and all(len(name.places) < 2 for name in before)
