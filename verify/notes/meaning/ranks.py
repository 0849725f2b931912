"""Guess which names are scalars, vectors or matrices, from how a step and its definitions use them.

A rank counts subscripts too: in `w_j^T x`, w has rank 2.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import pairwise

from verify.notes.meaning.indices import LAYER_LETTERS
from verify.notes.meaning.outline import Outline
from verify.notes.meaning.terms import Term, bare, free_letters, walk

_USUALLY_SCALAR = {"alpha", "eta", "lambda", "epsilon", "tau", "pi", "c", "e", "T", "L", "J", "E", "cal:L"}
_USUALLY_ROWS = ("x", "h")  # in front of a matrix, as in `x W + b`
_OF_ARRAYS = ("softmax", "diag", "tr", "trace", "det")
_REACH = 40  # steps


@lru_cache(1024)
def is_capital(label: str) -> bool:
    letter = label.rpartition(":")[2].partition("_")[0].partition("@")[0].rstrip("'")
    return (
        letter[:1].isupper()
        and (len(letter) == 1 or letter in ("Theta", "Lambda", "Phi", "Omega"))
        or letter[:1] == "d"
        and letter[1:].isupper()
    )


def small_twin(label: str) -> str:
    """x for X, ŷ for Ŷ and dz for dZ."""
    accents, colon, letter = label.rpartition(":")
    return accents + colon + letter[:2].lower() + letter[2:]


def is_sample(upper: tuple[Term, ...]) -> bool:
    """Whether the last upper index counts examples, as in `x^{(i)}`, and not layers."""
    return bool(upper) and upper[-1].kind == "index" and upper[-1].label not in LAYER_LETTERS


class Ranks:
    def __init__(self, outline: Outline, number: int, equations: list[tuple[Term, Term]]) -> None:
        self.outline, self.number = outline, number
        self.least: dict[str, int] = defaultdict(int)  # no reading goes below these
        self.likely: dict[str, int] = defaultdict(int)
        self.declared: dict[str, int] = defaultdict(int)
        self.most_subscripts: dict[str, int] = defaultdict(int)
        self.shapes: dict[str, tuple[int, tuple[str, ...]]] = {}
        parts = [part for equation in equations for side in equation for part in walk(side)]
        names = dict.fromkeys(part for part in parts if part.is_variable)
        for part in parts:
            self.note_demands(part)
        self.has_arrays = bool(self.least) or any(part[:2] == ("product", "odot") for part in parts)
        matrices = [term for part in parts for term in self.matrices_in(part)]
        if self.has_arrays:
            self.least |= {
                self.key(term): self.as_array(term)
                for term in matrices
                if not self.least[self.key(term)] and self.multiplies_vector(term, parts)
            }
        self.has_arrays |= bool(matrices)
        for term in names:
            self.note_name(term)
        if self.has_arrays or any(head.is_variable and self.guess(head) for head, _ in equations[:-1]):
            for _ in range(2):
                for left, right in equations[::-1]:
                    self.level([left, right])

    def key(self, term: Term) -> str:
        """Evidence from `x^{(i)}` is kept apart from evidence from `x`, which may hold all the examples."""
        return term.label + "^" * is_sample(term.upper)

    def is_scalar(self, label: str) -> bool:
        return label in _USUALLY_SCALAR or label in self.outline.notation.sizes

    def as_array(self, term: Term) -> int:
        numbers_layers = all(sub.kind != "index" or sub.label in LAYER_LETTERS for sub in term.subs)
        is_matrix = (
            is_capital(term.label)
            and (numbers_layers or (term.label, 1, "L") in self.outline.written_with)
            and not is_sample(term.upper)
        )
        return len(term.subs) + (2 if is_matrix else 1)

    def demand(self, term: Term, sole: bool = True) -> None:
        """`term` is an array."""
        term = bare(term)
        if term.is_variable:
            if sole or not self.is_scalar(term.label):
                self.least[self.key(term)] = max(self.least[self.key(term)], len(term.subs) + 1)
                self.raise_to(term, self.as_array(term))
        elif term.kind in ("add", "negate"):
            for part in term.parts:
                self.demand(part, sole=False)
        elif term.kind == "divide":
            self.demand(term.parts[0], sole)
        elif term.kind == "product" and all(is_capital(bare(part).label) for part in term.parts):
            for part in term.parts:
                self.demand(part, sole)

    def raise_to(self, term: Term, rank: int) -> None:
        self.likely[self.key(term)] = max(self.likely[self.key(term)], rank)

    def note_demands(self, part: Term) -> None:
        if part.kind in ("transpose", "inner") or (part.kind == "norm" and part.label != "|"):
            for operand in part.parts:
                self.demand(operand)
        elif part.kind == "name" and part.label in _OF_ARRAYS and part.arguments:
            argument = bare(part.arguments[0])
            if part.subs or not free_letters(argument):
                self.demand(argument)
        elif part.kind == "product":
            for before, after in zip(part.parts, part.parts[1:], strict=False):
                if bare(before).kind == "transpose" and part.label != "odot":
                    self.demand(after, sole=part.label == "" and is_capital(bare(after).label))

    def multiplies_vector(self, term: Term, parts: list[Term]) -> bool:
        pairs = (pair for part in parts if part[:2] == ("product", "") for pair in pairwise(part.parts))
        return any(first == term and second.is_variable and second.label.islower() for first, second in pairs)

    def matrices_in(self, part: Term) -> list[Term]:
        """The capitals in a product that have no running index, such as the W of `W x`."""
        factors = map(bare, part.parts) if part.kind == "product" else ()
        capitals = [term for term in factors if term.is_variable and is_capital(term.label)]
        return [
            term for term in capitals if not self.is_scalar(term.label) and not free_letters(term.parts[1])
        ]

    def note_name(self, term: Term) -> None:
        label, outline = term.label, self.outline
        self.raise_to(term, len(term.subs))
        self.most_subscripts[label] = max(self.most_subscripts[label], len(term.subs))
        declared = min(
            outline.shapes.get(label, []), key=lambda shape: abs(shape[0] - self.number), default=None
        )
        if declared and abs(declared[0] - self.number) <= 3 * _REACH:
            self.shapes[label] = declared[1:]
            rank = declared[1] + sum(size != "1" for size in declared[2])
            if self.has_arrays or not term.subs:
                self.raise_to(term, rank)
                self.declared[self.key(term)] = rank
                return
        if not self.has_arrays:
            return
        for use in outline.uses_around(label, self.number, _REACH):
            if (
                use.kind == "transpose"
                and (used := bare(use.parts[0])).is_variable
                and len(used.subs) == len(term.subs)
            ):
                self.demand(term)
                return
        is_bold = label.rpartition(":")[2] in outline.notation.bold and not term.subs
        if is_bold or (
            is_capital(label) and not self.is_scalar(label) and self.as_array(term) - len(term.subs) == 2
        ):
            self.raise_to(term, self.as_array(term))

    def level(self, terms: list[Term]) -> int:
        """Terms that are added or equated have one shape: give it to those that are lone names."""
        rank = max(map(self.guess, terms))
        for term in terms:
            self.fill(term, rank)
        return rank

    def fill(self, term: Term, rank: int) -> None:
        term = bare(term)
        if term.is_variable and rank and not self.is_scalar(term.label) and not self.guess(term):
            self.raise_to(term, min(self.as_array(term), len(term.subs) + rank))
        elif term.kind in ("add", "negate") or (term.kind == "name" and len(term.arguments) == 1):
            for part in term.arguments if term.kind == "name" else term.parts:
                self.fill(part, rank)
        elif term.kind == "divide":
            self.fill(term.parts[0], rank)

    def guess(self, term: Term) -> int:
        """How many axes the value has."""
        term = bare(term)
        if term.is_variable:
            return min(self.likely[self.key(term)] - len(term.subs), 2)
        if term.kind == "name":
            rank = self.guess(term.arguments[0])
            is_elementwise = len(term.arguments) == 1 and not term.subs and not self.is_scalar(term.label)
            return (
                2
                if term.label == "diag"
                else rank
                if is_elementwise and term.label not in ("tr", "trace", "det")
                else 0
            )
        if term.kind == "add" or term[:2] == ("product", "odot"):
            return self.level(list(term.parts))
        if term.kind == "product":
            return self.guess_product(term.parts)
        if term.kind == "derivative":
            return min(sum(map(self.guess, term.parts)), 2) if not self.guess(term.parts[0]) else 0
        ranks = [self.guess(part) for part in term.parts]
        return (
            ranks[0]
            if term.kind in ("negate", "transpose", "divide", "power", "sum") and term.label != "sum"
            else 0
        )

    def guess_product(self, factors: tuple[Term, ...]) -> int:
        rank, is_row = 0, False
        first, second = map(bare, factors[:2])
        if first.is_variable and first.label in _USUALLY_ROWS and self.guess(second) == 2:
            self.fill(first, 1)
        for factor in factors:
            lone = bare(factor)
            if rank == 2 and lone.is_variable and not self.guess(lone):
                self.fill(lone, 1)
            own, is_transposed = self.guess(factor), lone.kind == "transpose"
            if own == 1 and rank == 1:
                rank = 0 if is_row else 2 if is_transposed else 1
            elif own:
                is_row = is_transposed and own == 1 if rank == 0 else is_row and rank == 1
                rank = own if rank == 0 else min(rank, own)
        return rank
