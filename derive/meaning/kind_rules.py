"""What each operation makes of the kinds of its operands.

A rule lists the kinds that an operation could give, each with how unusual that would be: a scalar written
after a matrix is possible, but a vector is likelier. Inference takes the least unusual kinds overall.
"""

from collections.abc import Sequence

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.kinds import (
    ABSURD,
    COLUMN,
    FORCED,
    MATRIX,
    ODD,
    ROW,
    SCALAR,
    SLIGHT,
    STRANGE,
    UNLIKELY,
    Kind,
    KindRule,
    Options,
    first_factor,
    has_habit,
    has_subscript,
    is_capital,
    is_number_like,
    is_row_times_weights,
    last_factor,
    loose_names,
    unsigned,
)
from derive.meaning.spelling import bare

_CONTRACTIONS = ("transpose", "transpose or power", "dot", "at", "inner", "norm", "trace", "partial")


def widest(kinds: Sequence[Kind]) -> Options:
    """Entry by entry. A scalar goes with every entry, and a vector with every row or column."""
    arrays = {kind for kind in kinds if kind.rank}
    if len(arrays) < 2:
        return [(min(arrays, default=SCALAR), 0)]
    return [(MATRIX, UNLIKELY)] if len(arrays) == 2 and max(arrays) == MATRIX else []


def alike(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """What is added to an array is mostly an array like it, as the b of `W x + b` is."""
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


def _is_intercept(term: BoundTerm, is_subtracted: bool) -> bool:
    """The b of `X w + b` but not of `X w - b`, and a β_0."""
    is_first_weight = has_habit(term, habits.PARAMETERS) and term.detail.endswith("_{0}")
    return is_first_weight or (has_habit(term, habits.BIASES) and not is_subtracted)


def scaled(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """The `w*x` of a program's `w*x + b`, where w is one number."""
    return [(kind, cost + UNLIKELY * kinds[0].rank) for kind, cost in widest(kinds)]


def entrywise(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    r"""`\exp(x)` has the kind of x."""
    return widest(kinds)


def same(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`-x` has the kind of x."""
    return [(kinds[0], 0)]


def quotient(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`x / s`: the denominator is rather a scalar."""
    return [(kind, cost + SLIGHT * kinds[1].rank) for kind, cost in widest(kinds)]


def of_arrays(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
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


def matrix_product(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`W x`, `x^T y` or `x y^T`. A capital before an array is rather a matrix than a scalar."""
    (left, right), (first, second) = kinds, term.operands
    if left.rank and right.rank:
        return [(_PRODUCTS[left, right], 0)] if (left, right) in _PRODUCTS else []
    if left.rank:
        is_an_inner_product = (
            last_factor(first).op == "transpose" and second.op == "name" and not second.places
        )
        if is_an_inner_product and not (second.is_declared or is_number_like(second)):
            return [(left, FORCED)]  # sooner a row that is set equal to a column than one number x in `a^T x`
        return [(left, ODD * bool(loose_names(second)))]
    before = loose_names(last_factor(first))
    if not right.rank:
        is_layer = has_habit(last_factor(first), habits.MATRICES) and not has_subscript(before[0])
        after = [
            n for n in loose_names(second) if bare(n.detail)[0].islower() and second.op in ("name", "add")
        ]
        return [(SCALAR, UNLIKELY * bool(is_layer and after or is_row_times_weights(term)))]
    if last_factor(first).op == "divide":  # the P of (P/σ²) H Hᵀ is a coefficient
        before = [name for name in before if has_habit(name, habits.MATRICES) or not is_capital(name)]
    before = [name for name in before if not has_habit(name, habits.COEFFICIENTS)]
    if any(map(is_capital, before)):
        return [(right, STRANGE)]
    is_vector_like = any(not name.places and not is_number_like(name) for name in before)
    return [(right, UNLIKELY * (is_vector_like and right != COLUMN))]


def side_by_side(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """In notes, two vectors side by side are multiplied entry by entry."""
    is_loose = term.detail and kinds[0] == kinds[1] and kinds[0].rank == 1
    is_loose = is_loose and not all(operand.op == "transpose" for operand in term.operands)
    is_loose = is_loose and not has_habit(last_factor(term.operands[0]), habits.DATA_MATRICES)
    return [(kinds[0], ODD)] if is_loose else matrix_product(term, kinds)


def dot(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    r"""`w \cdot x` is an inner product, if both can be vectors."""
    if kinds[0] == kinds[1] and kinds[0].rank == 1:
        return [(SCALAR, 0), *[(kinds[0], UNLIKELY)] * term.detail]
    weights = [o for o in term.operands if has_habit(o, habits.WEIGHT_VECTORS) and not o.places]
    is_inner = weights and all(o.op == "name" for o in term.operands)
    is_inner = is_inner and not any(
        kind.rank for o, kind in zip(term.operands, kinds, strict=True) if o in weights
    )
    return [(kind, cost + UNLIKELY * bool(is_inner)) for kind, cost in matrix_product(term, kinds)]


def star(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """A program's `*`. Beside an array, a name is an array too, unless it looks like a setting."""
    scalars = [o for o, kind in zip(term.operands, kinds, strict=True) if not kind.rank]
    cost = UNLIKELY * any(not (is_number_like(n) or n.places) for o in scalars for n in loose_names(o))
    kinds = [COLUMN if kind == ROW and COLUMN in kinds else kind for kind in kinds]
    is_broadcast = any(
        operand.op == "item" and ("new", None, None) in operand.detail for operand in term.operands
    )
    return [(kind, more * (not is_broadcast) + cost * bool(kind.rank)) for kind, more in widest(kinds)]


def times(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    r"""`*` or `\times`: between arrays, either product."""
    if not all(kind.rank for kind in kinds):
        as_matrix = matrix_product(term, kinds) if kinds[1].rank else []
        return [(kind, max([cost, *(c for _, c in as_matrix)])) for kind, cost in star(term, kinds)]
    return [*dict([*widest(kinds), *matrix_product(term, kinds)]).items()]


def at(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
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


def transposed(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`x^T` is a row. Nobody transposes a plain number."""
    (kind, *_) = kinds
    if kind.rank == 1:
        return [(Kind(1, not kind.is_row), 0)]
    is_number = not kind.rank and not any(part.op in _CONTRACTIONS for part in term.operands[0].walk())
    return [] if kind.rank > 2 or is_number else [(kind, SLIGHT * 4 * (not kind.rank))]


def transposed_or_power(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`^T` where T is a number too."""
    if kinds[0].rank:
        return [] if kinds[1].rank else transposed(term, kinds)
    names = loose_names(term.operands[0])
    is_number = term.operands[0].op != "name" or all(is_number_like(n) or len(n.places) > 1 for n in names)
    return [] if kinds[1].rank else [(SCALAR, 0 if is_number or term.operands[1].is_declared else STRANGE)]


def exactly(*signatures: tuple[Kind, ...]) -> KindRule:
    """Each signature has the kinds of the operands, then that of the result."""
    return lambda term, kinds: [(result, 0) for *operands, result in signatures if operands == list(kinds)]


def _reduced(kind: Kind, axis: int | None, keeps: bool) -> Options:
    if not kind.rank or (axis is not None and not -kind.rank <= axis < kind.rank):
        return []
    cost = UNLIKELY * (axis == 0 and kind.rank == 1)  # nobody would name a vector's only axis
    return [(Kind(kind.rank if keeps else 0 if axis is None else kind.rank - 1), cost)]


def over_axes(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`sum(X, axis=0)` has one axis fewer than X."""
    return _reduced(kinds[0], *term.detail[1:])


def norm(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    r"""`\|x\|_2` is rather of a vector, and `\|W\|_F` of a matrix."""
    name, axis, keeps = term.detail
    if not kinds[0].rank:
        return [(SCALAR, FORCED)]
    is_misfit = axis is None and name != "" and (name == "F") != (kinds[0].rank > 1)
    return [
        (kind, cost + (STRANGE if name == "F" else ODD) * is_misfit)
        for kind, cost in _reduced(kinds[0], axis, keeps)
        if not kinds[1].rank
    ]


def bars(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`|x|` is an absolute value, a length or a determinant."""
    each = {1: [(kinds[0], 0)], 2: [(MATRIX, UNLIKELY // 2)]}.get(kinds[0].rank, [])
    return [(SCALAR, 0), *each] if kinds[0].rank < 3 else []


def inner(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    r"""`\langle a, b \rangle`"""
    return [(SCALAR, FORCED * (not kinds[0].rank))] if kinds[0].rank == kinds[1].rank else []


def arbitrary(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`g(z)` of an array: one number, or the function of each entry."""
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


def derivative(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """A gradient has the shape of its variable. Between two vectors it may be the Jacobian's diagonal."""
    (of, wrt), is_flipped = kinds, term.detail.is_transposed
    function = term.operands[0].detail[0] if term.operands[0].op == "arbitrary" else ""
    if term.detail.sign == "nabla" and function in habits.FUNCTIONS and of.rank:
        return []  # the f of ∇f(x) gives one number
    if not (of.rank and wrt.rank):
        return [(Kind(1, not wrt.is_row) if is_flipped and wrt.rank == 1 else max(of, wrt), 0)]
    return [(Kind(of.rank + wrt.rank), 0), *[(of, UNLIKELY)] * (of.rank == wrt.rank)]


def equal(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """A plain number, as in `∇L = 0`, goes with any shape."""
    sides = {kind for o, kind in zip(term.operands, kinds, strict=True) if kind.rank or o.op != "constant"}
    return [(SCALAR, 0)] if len(sides) < 2 else [(SCALAR, STRANGE)] if sides == {ROW, COLUMN} else []


def stacked(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    """`[x_1, ..., x_n]` is a vector of numbers, or a matrix of columns."""
    if term.detail.kind == "row":
        return {SCALAR: [(ROW, 0), (COLUMN, SLIGHT)], COLUMN: [(MATRIX, 0)]}.get(kinds[0], [])
    return {SCALAR: [(COLUMN, 0)], ROW: [(MATRIX, 0)]}.get(kinds[0], [])
