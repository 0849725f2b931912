"""Whether a term is a scalar, a vector or a matrix, and what each operation makes of its operands.

A rule lists the kinds that an operation could give, each with how unusual that would be: a scalar written
after a matrix is possible, but a vector is likelier. Inference takes the least unusual kinds overall.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from derive.meaning import habits
from derive.meaning.spelling import bare, written
from derive.meaning.terms import Term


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
Rule = Callable[[Term, Sequence[Kind]], Options]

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


_CONTRACTIONS = ("transpose", "transpose or power", "dot", "at", "inner", "norm", "trace", "partial")


def loose_names(term: Term) -> list[Term]:
    """The names that would make this an array if they were arrays."""
    if term.op == "name":
        return [term]
    operands = (
        term.operands
        if term.op in _KEEP_SHAPE
        else term.operands[:1] * (term.op in ("divide", "power", "root", "entrywise power", "inverse"))
    )
    return [name for operand in operands for name in loose_names(operand)]


def _is_number_like(name: Term) -> bool:
    word = bare(name.detail)
    return word in habits.NUMBER_WORDS or (
        name.detail.startswith(f"\\{word}") and word not in habits.WEIGHT_VECTORS
    )


def is_capital(name: Term) -> bool:
    word = bare(name.detail)
    return word[0].isupper() and word not in habits.SCALAR_CAPITALS and len(name.places) < 2


def _has_subscript(name: Term) -> bool:
    spelling = written(name.node)
    return bool(name.places) and (spelling is None or len(name.places) > len(spelling.above))


def first_factor(term: Term) -> Term:
    return (
        first_factor(term.operands[0]) if term.op in ("product", "at", "dot", "times", "transpose") else term
    )


def last_factor(term: Term) -> Term:
    return last_factor(term.operands[-1]) if term.op in ("product", "at", "dot", "times", "negate") else term


def unsigned(term: Term) -> Term:
    return term.operands[0] if term.op == "negate" else term


def has_habit(term: Term, letters: frozenset[str]) -> bool:
    return term.op == "name" and bare(term.detail) in letters


def widest(kinds: Sequence[Kind]) -> Options:
    """Entry by entry. A scalar goes with every entry, and a vector with every row or column."""
    arrays = {kind for kind in kinds if kind.rank}
    if len(arrays) < 2:
        return [(min(arrays, default=SCALAR), 0)]
    return [(MATRIX, UNLIKELY)] if len(arrays) == 2 and max(arrays) == MATRIX else []


def alike(term: Term, kinds: Sequence[Kind]) -> Options:
    """What is added to an array is mostly an array like it."""
    pairs = list(zip(map(unsigned, term.operands), kinds, strict=True))
    if not any(kind.rank for kind in kinds):
        return [(SCALAR, 0)]
    is_regression = any(
        kind == COLUMN and has_habit(first_factor(o), habits.DATA_MATRICES) for o, kind in pairs
    )
    is_line = any(operand.op == "scaled" for operand in term.operands)
    is_noise = any(operand.op == "negate" for operand in term.operands[1:2])  # ε − x
    cost = 0
    for operand, kind in pairs:
        if (is_regression or is_line) and _is_intercept(operand, is_subtracted=operand not in term.operands):
            cost += UNLIKELY * kind.rank
        elif has_habit(operand, habits.SMALL_NUMBERS) and operand in term.operands[is_noise:]:
            cost += UNLIKELY * (bool(kind.rank) != is_regression)  # X β + ε is noise
        elif not kind.rank and any(not name.is_declared for name in loose_names(operand)):
            cost += ODD
    return [(kind, more + cost) for kind, more in widest(kinds)]


def _is_intercept(term: Term, is_subtracted: bool) -> bool:
    """The b of `X w + b` but not of `X w - b`, and a β_0."""
    is_first_weight = has_habit(term, habits.PARAMETERS) and term.detail.endswith("_{0}")
    return is_first_weight or (has_habit(term, habits.BIASES) and not is_subtracted)


def scaled(term: Term, kinds: Sequence[Kind]) -> Options:
    """The `w*x` of a program's `w*x + b`, where w is one number."""
    return [(kind, cost + UNLIKELY * kinds[0].rank) for kind, cost in widest(kinds)]


def entrywise(term: Term, kinds: Sequence[Kind]) -> Options:
    return widest(kinds)


def same(term: Term, kinds: Sequence[Kind]) -> Options:
    return [(kinds[0], 0)]


def quotient(term: Term, kinds: Sequence[Kind]) -> Options:
    return [(kind, cost + SLIGHT * kinds[1].rank) for kind, cost in widest(kinds)]


def of_arrays(term: Term, kinds: Sequence[Kind]) -> Options:
    """Nobody writes ⊙ between scalars."""
    scalars = sum(
        not kind.rank and bool(loose_names(o)) for o, kind in zip(term.operands, kinds, strict=True)
    )
    has_index = any(name.places for name in loose_names(term))
    return [
        (kind, cost + scalars * STRANGE * (kind.rank > 0 or not has_index)) for kind, cost in widest(kinds)
    ]


_PRODUCTS = {
    (MATRIX, MATRIX): MATRIX,
    (MATRIX, COLUMN): COLUMN,
    (ROW, MATRIX): ROW,
    (ROW, COLUMN): SCALAR,
    (COLUMN, ROW): MATRIX,
}


def matrix_product(term: Term, kinds: Sequence[Kind]) -> Options:
    (left, right), (first, second) = kinds, term.operands
    if left.rank and right.rank:
        return [(_PRODUCTS[left, right], 0)] if (left, right) in _PRODUCTS else []
    if left.rank:
        return [(left, ODD * bool(loose_names(second)))]
    before = loose_names(last_factor(first))
    if not right.rank:
        is_layer = has_habit(last_factor(first), habits.MATRICES) and not _has_subscript(before[0])
        after = [
            n for n in loose_names(second) if bare(n.detail)[0].islower() and second.op in ("name", "add")
        ]
        return [(SCALAR, UNLIKELY * bool(is_layer and after or is_row_times_weights(term)))]
    if last_factor(first).op == "divide":  # the P of (P/σ²) H Hᵀ is a coefficient
        before = [name for name in before if has_habit(name, habits.MATRICES) or not is_capital(name)]
    before = [name for name in before if not has_habit(name, habits.COEFFICIENTS)]
    if any(map(is_capital, before)):
        return [(right, STRANGE)]
    is_vector_like = any(not name.places and not _is_number_like(name) for name in before)
    return [(right, UNLIKELY * (is_vector_like and right != COLUMN))]


def is_row_times_weights(term: Term) -> bool:
    """`x W`, which shows that the text writes its vectors as rows."""
    if term.op not in ("product", "dot") or not has_habit(
        weights := term.operands[1], habits.WEIGHT_MATRICES
    ):
        return False
    before = loose_names(last_factor(term.operands[0]))
    is_vector = any(not (_is_number_like(n) or is_capital(n) or has_habit(n, habits.COUNTS)) for n in before)
    return is_vector and not _has_subscript(weights) and all(len(name.places) < 2 for name in before)


def side_by_side(term: Term, kinds: Sequence[Kind]) -> Options:
    """In notes, two vectors side by side are multiplied entry by entry."""
    is_loose = term.detail and kinds[0] == kinds[1] and kinds[0].rank == 1
    return [(kinds[0], ODD)] if is_loose else matrix_product(term, kinds)


def dot(term: Term, kinds: Sequence[Kind]) -> Options:
    if kinds[0] == kinds[1] and kinds[0].rank == 1:
        return [(SCALAR, 0), *[(kinds[0], UNLIKELY)] * term.detail]
    weights = [o for o in term.operands if has_habit(o, habits.WEIGHT_VECTORS) and not o.places]
    is_inner = weights and all(o.op == "name" for o in term.operands)
    is_inner = is_inner and not any(
        kind.rank for o, kind in zip(term.operands, kinds, strict=True) if o in weights
    )
    return [(kind, cost + UNLIKELY * bool(is_inner)) for kind, cost in matrix_product(term, kinds)]


def star(term: Term, kinds: Sequence[Kind]) -> Options:
    """A program's `*`. Beside an array, a name is an array too, unless it looks like a setting."""
    scalars = [o for o, kind in zip(term.operands, kinds, strict=True) if not kind.rank]
    cost = UNLIKELY * any(not (_is_number_like(n) or n.places) for o in scalars for n in loose_names(o))
    kinds = [COLUMN if kind == ROW and COLUMN in kinds else kind for kind in kinds]
    is_broadcast = any(
        operand.op == "item" and ("new", None, None) in operand.detail for operand in term.operands
    )
    return [(kind, more * (not is_broadcast) + cost * bool(kind.rank)) for kind, more in widest(kinds)]


def times(term: Term, kinds: Sequence[Kind]) -> Options:
    r"""`*` or `\times`: between arrays, either product."""
    if not all(kind.rank for kind in kinds):
        as_matrix = matrix_product(term, kinds) if kinds[1].rank else []
        return [(kind, max([cost, *(c for _, c in as_matrix)])) for kind, cost in star(term, kinds)]
    return [*dict([*widest(kinds), *matrix_product(term, kinds)]).items()]


def at(term: Term, kinds: Sequence[Kind]) -> Options:
    """NumPy's `@`, which knows no rows or columns."""
    left, right = (kind.rank for kind in kinds)
    if not (0 < left < 3 and 0 < right < 3):
        return []
    pairs = zip(term.operands, kinds, strict=True)
    cost = 3 * SLIGHT * sum(o.op == "name" and is_capital(o) and kind.rank == 1 for o, kind in pairs)
    if any(part.op == "swap axes" for part in term.walk()):  # q @ k.transpose(-2, -1) is among matrices
        cost += 2 * ABSURD * (4 - left - right)
    is_outer = tuple(kinds) == (COLUMN, ROW) and term.operands[1].op == "transpose"
    is_outer = is_outer and not has_habit(first_factor(term.operands[1]), habits.WEIGHT_MATRICES)
    return [(Kind(left + right - 2), cost), *[(MATRIX, cost)] * is_outer]


def transposed(term: Term, kinds: Sequence[Kind]) -> Options:
    (kind, *_) = kinds
    if kind.rank == 1:
        return [(Kind(1, not kind.is_row), 0)]
    is_number = not kind.rank and not any(part.op in _CONTRACTIONS for part in term.operands[0].walk())
    return [] if kind.rank > 2 or is_number else [(kind, SLIGHT * 4 * (not kind.rank))]


def transposed_or_power(term: Term, kinds: Sequence[Kind]) -> Options:
    """`^T` where T is a number too."""
    if kinds[0].rank:
        return [] if kinds[1].rank else transposed(term, kinds)
    names = loose_names(term.operands[0])
    is_number = term.operands[0].op != "name" or all(_is_number_like(n) or len(n.places) > 1 for n in names)
    return [] if kinds[1].rank else [(SCALAR, 0 if is_number or term.operands[1].is_declared else STRANGE)]


def exactly(*signatures: tuple[Kind, ...]) -> Rule:
    """Each signature has the kinds of the operands, then that of the result."""
    return lambda term, kinds: [(result, 0) for *operands, result in signatures if operands == list(kinds)]


def _reduced(kind: Kind, axis: int | None, keeps: bool) -> Options:
    if not kind.rank or (axis is not None and not -kind.rank <= axis < kind.rank):
        return []
    cost = UNLIKELY * (axis == 0 and kind.rank == 1)  # nobody would name a vector's only axis
    return [(Kind(kind.rank if keeps else 0 if axis is None else kind.rank - 1), cost)]


def over_axes(term: Term, kinds: Sequence[Kind]) -> Options:
    return _reduced(kinds[0], *term.detail[1:])


def norm(term: Term, kinds: Sequence[Kind]) -> Options:
    name, axis, keeps = term.detail
    if not kinds[0].rank:
        return [(SCALAR, FORCED)]
    is_misfit = axis is None and name != "" and (name == "F") != (kinds[0].rank > 1)
    return [
        (kind, cost + (STRANGE if name == "F" else ODD) * is_misfit)
        for kind, cost in _reduced(kinds[0], axis, keeps)
        if not kinds[1].rank
    ]


def bars(term: Term, kinds: Sequence[Kind]) -> Options:
    """An absolute value, a length or a determinant."""
    each = {1: [(kinds[0], 0)], 2: [(MATRIX, UNLIKELY // 2)]}.get(kinds[0].rank, [])
    return [(SCALAR, 0), *each] if kinds[0].rank < 3 else []


def inner(term: Term, kinds: Sequence[Kind]) -> Options:
    return [(SCALAR, FORCED * (not kinds[0].rank))] if kinds[0].rank == kinds[1].rank else []


def arbitrary(term: Term, kinds: Sequence[Kind]) -> Options:
    """Of an array: one number, or the function of each entry."""
    name, count = term.detail
    if not any(kind.rank for kind in kinds):
        return [(SCALAR, 0)]
    is_activation = bare(name) in habits.ACTIVATIONS and count == 1 if name != "=" else False
    each = (
        [(kinds[0], UNLIKELY * (not is_activation))]
        if kinds[0].rank and not any(k.rank for k in kinds[1:])
        else []
    )
    return [*each, (SCALAR, UNLIKELY * is_activation)]


def derivative(term: Term, kinds: Sequence[Kind]) -> Options:
    """A gradient has the shape of its variable. Between two vectors it may be the Jacobian's diagonal."""
    (of, wrt), is_flipped = kinds, term.detail.is_transposed
    if not (of.rank and wrt.rank):
        return [(Kind(1, not wrt.is_row) if is_flipped and wrt.rank == 1 else max(of, wrt), 0)]
    return [(Kind(of.rank + wrt.rank), 0), *[(of, UNLIKELY)] * (of.rank == wrt.rank)]


def equal(term: Term, kinds: Sequence[Kind]) -> Options:
    """A plain number, as in `∇L = 0`, goes with any shape."""
    sides = {kind for o, kind in zip(term.operands, kinds, strict=True) if kind.rank or o.op != "constant"}
    return [(SCALAR, 0)] if len(sides) < 2 else [(SCALAR, STRANGE)] if sides == {ROW, COLUMN} else []


def stacked(term: Term, kinds: Sequence[Kind]) -> Options:
    """`[x_1, ..., x_n]` is a vector of numbers, or a matrix of columns."""
    if term.detail.kind == "row":
        return {SCALAR: [(ROW, 0), (COLUMN, SLIGHT)], COLUMN: [(MATRIX, 0)]}.get(kinds[0], [])
    return {SCALAR: [(COLUMN, 0)], ROW: [(MATRIX, 0)]}.get(kinds[0], [])
