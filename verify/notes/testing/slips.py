"""The one small edit that would make a false step true."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import islice

from sympy import Add, Expr, Mul, Rational, S, exp

from derive.core.evaluator import Number, Undefined
from derive.core.nodes import (
    Along,
    Arbitrary,
    Cases,
    Delta,
    Entry,
    Guard,
    Index,
    Partial,
    Reduction,
    Size,
    Total,
    free_indices,
    in_order,
    names,
    parts,
    walk,
)
from derive.meaning.operations import OPAQUE
from verify.notes.testing.trial import Row, Trial

_MOST_EDITS = 55


@dataclass(frozen=True)
class Slip:
    """`old` should be `new`, and then the right side multiplied by `factor`."""

    kind: str  # factor, sign, exponent, term, index, order, extra factor, lost factor or name
    old: Expr = S.One
    new: Expr = S.One
    factor: Expr = S.One

    @property
    def is_telling(self) -> bool:
        """A factor may have been 1, a name equal to another, and a matrix laid out the other way."""
        return self.kind not in ("extra factor", "name", "order")

    @property
    def is_coarse(self) -> bool:
        """Whether it is a slip however the indices and the unknown functions are read."""
        return self.kind in ("factor", "sign", "term", "exponent")


Edit = tuple[Slip, Expr]  # with the whole expression after it


def find_slip(trial: Trial, rows: Sequence[Row]) -> Slip | None:
    """`rows` come from more than one point, so that a constant can be told from a coincidence."""
    return _on_the_right(trial, sorted(rows, key=lambda row: row.agrees))


def find_slip_on_the_left(trial: Trial, rows: Sequence[Row]) -> Slip | None:
    turned = [
        replace(row, left=row.right, right=row.left) for row in sorted(rows, key=lambda row: row.agrees)
    ]
    for slip, edited in islice(_edits(trial.left, list(trial.indices), trial), _MOST_EDITS // 3):
        if slip.is_telling and _ratio(turned, edited, only_one=True):
            return slip
    return None


def _on_the_right(trial: Trial, rows: Sequence[Row]) -> Slip | None:
    if not any(abs(row.left) > row.slack for row in rows) or trial.right == 0:
        return None
    if factor := _ratio(rows, trial.right):
        return Slip("factor", factor=factor)
    most = _MOST_EDITS * (len(trial.strangers) < 3 or bool(trial.gaps))
    scaled = None  # an edit that needs a factor too yields to one that does not
    for slip, edited in islice(_edits(trial.right, list(trial.indices), trial), most):
        if scaled and slip.kind != scaled.kind:
            break
        factor = _ratio(rows, edited, only_one=not slip.is_coarse or slip.old.has(Size))
        if factor == 1:
            return slip
        scaled = scaled or (replace(slip, factor=factor) if factor else None)
    if scaled:
        return scaled
    for term in trial.right.args if trial.right.is_Add else ():
        rest = trial.right - term
        for flipped in [S.Zero, *Add.make_args(rest)][:6]:
            if (factor := _ratio(rows, term, rest - 2 * flipped)) and factor != 1:
                return Slip("term", term + flipped, factor * term - flipped)
    pieces = [part for side in (trial.left, trial.right) for part in walk(side) if _is_a_factor(part, trial)]
    for piece in [*list(dict.fromkeys(pieces))[:25], *trial.formula.sizes]:
        for factor in (piece, 1 / piece):
            if _ratio(rows, factor * trial.right, only_one=True):
                return Slip("lost factor", factor=factor)
    return None


def _is_a_factor(part: Expr, trial: Trial) -> bool:
    return (
        bool(names(part))
        and not isinstance(part, Partial | Along)
        and free_indices(part) <= set(trial.indices)
        and part not in (trial.left, trial.right)
    )


def _ratio(rows: Sequence[Row], expr: Expr, rest: Expr = S.Zero, only_one: bool = False) -> Expr | None:
    """The simple number c, if there is one, for which the left side is c `expr` + `rest`."""
    factor: Fraction | None = Fraction(1) if only_one else None
    try:
        for row in rows:
            value, others = row.point.value(expr, row.place), row.point.value(rest, row.place)
            if factor is None and abs(value) > 1e3 * row.slack:
                exact: Number = (row.left - others) / value
                factor = (
                    Fraction(float(exact)).limit_denominator(100) if 1e-3 < abs(exact) < 1e3 else Fraction(0)
                )
                if not factor or abs(factor.numerator) > 100:
                    return None
            if not row.matches((value * factor.numerator / factor.denominator if factor else 0) + others):
                return None
    except (Undefined, OverflowError, KeyError):
        return None
    return Rational(factor.numerator, factor.denominator) if factor else None


def _edits(expr: Expr, scope: list[Index], trial: Trial) -> Iterator[Edit]:
    """The telling ones first."""
    found = list(islice(_edits_within(expr, scope, lambda new: new, trial), 4 * _MOST_EDITS))
    order = ("sign", "exponent", "index", "order", "lost factor", "extra factor", "name")
    for slip, rebuild in sorted(found, key=lambda edit: order.index(edit[0].kind)):
        yield slip, rebuild()


def _edits_within(
    expr: Expr, scope: list[Index], put: Callable[[Expr], Expr], trial: Trial
) -> Iterator[tuple[Slip, Callable[[], Expr]]]:
    def put_slip(slip: Slip) -> Expr:
        return put(
            slip.new if slip.old == 1 else expr.func(*(slip.new if a == slip.old else a for a in expr.args))
        )

    def put_argument(k: int, new: Expr) -> Expr:
        return put(expr.func(*expr.args[:k], new, *expr.args[k + 1 :]))

    for slip in _local_edits(expr, scope, trial):
        yield slip if slip.old != 1 else Slip(slip.kind, expr, slip.new), partial(put_slip, slip)
    if isinstance(expr, Reduction):
        index, body = expr.open()

        def put_body(new: Expr) -> Expr:
            return put(expr.over(new, index))

        for entry in _entries_at(index, scope, trial) if isinstance(expr, Total) else ():
            for new in (entry * body, body / entry):
                yield Slip("lost factor", body, new), partial(put_body, new)
        yield from _edits_within(body, [*scope, index], put_body, trial)
    elif not isinstance(expr, Guard) and not (isinstance(expr, Arbitrary) and expr.name.startswith(OPAQUE)):
        for k, part in enumerate(parts(expr), 2 * isinstance(expr, Arbitrary)):
            if names(part) and not (isinstance(expr, Partial) and k):
                yield from _edits_within(part, scope, partial(put_argument, k), trial)


def _entries_at(index: Index, scope: list[Index], trial: Trial) -> Iterator[Entry]:
    """The entries that a term of a sum over `index` could have as a factor."""
    for name, entry in trial.reading.formula.entries.items():
        for indices in [(index,), *((index, other) for other in scope), *((other, index) for other in scope)]:
            if entry.shape == tuple(own.size for own in indices):
                yield Entry(name, *indices)


def _local_edits(expr: Expr, scope: list[Index], trial: Trial) -> Iterator[Slip]:
    """Each replaces one argument of `expr`, or with `old` left at 1, all of it."""
    for own in expr.args if expr.is_Pow or expr.is_Mul else ():
        if isinstance(own, Size):
            yield from (
                Slip("index", own, size) for size in trial.formula.sizes if size.named and size != own
            )
    if expr.is_Add:
        for term in expr.args:
            yield Slip("sign", term, -term) if term != 1 else Slip("sign", new=expr - 2)
    elif expr.is_Pow and expr.exp.is_Rational:
        for exponent in (expr.exp + 1, expr.exp - 1, -expr.exp):
            yield Slip("exponent" if exponent else "extra factor", new=expr.base**exponent)
    elif expr.is_Pow:
        yield Slip("exponent", new=expr.base ** (1 - expr.exp))
    elif expr.func is exp or expr.is_Function and len(expr.args) == 1:
        yield Slip("sign", new=expr.func(-expr.args[0]))
    elif isinstance(expr, Guard) and expr.relation in "<>":
        yield Slip("sign", new=Guard(expr.args[1], expr.args[0], expr.relation))
    elif isinstance(expr, Cases):
        yield from (Slip("sign", branch, -branch) for branch in expr.args[1:] if branch not in (0, 1))
    elif expr.is_Mul:
        for factor in (factor for factor in expr.args if names(factor) or isinstance(factor, Size)):
            yield Slip("extra factor", factor, S.One)
            yield from [Slip("exponent", factor, factor**2)] * (not factor.is_Pow and not factor.has(Delta))
    if isinstance(expr, Entry):
        for k, own in enumerate(expr.indices):
            for other in (
                i for i in in_order(scope) if i != own and i.size == trial.formula.entries[expr.name].shape[k]
            ):
                yield Slip("index", new=expr.at(*expr.indices[:k], other, *expr.indices[k + 1 :]))
        shape = trial.formula.entries[expr.name].shape
        if len(shape) == 2 and shape[0] == shape[1]:
            yield Slip("order", new=expr.at(*expr.indices[::-1]))
        for name, entry in trial.reading.formula.entries.items():
            if name != expr.name and entry.shape == shape and name not in trial.hidden:
                is_sibling = re.sub(r"[\d+-]", "", name) == re.sub(r"[\d+-]", "", expr.name)  # x_2 for x_3
                yield Slip("index" if is_sibling else "name", new=Entry(name, *expr.indices))


def shares_terms(trial: Trial) -> bool:
    """Whether the sides, multiplied out, have most terms in common. An equation to solve would have none."""
    if trial.left.count_ops() + trial.right.count_ops() > 60:
        return False
    left, right = (
        set(Add.make_args(side.expand(log=False, power_exp=False, power_base=False)))
        for side in (trial.left, trial.right)
    )
    monomials = [
        {Mul(*(f for f in Mul.make_args(t) if not f.is_Number)) for t in side} for side in (left, right)
    ]
    return (
        len(left & right) >= max(1, min(len(left), len(right)) / 2)
        and monomials[1] <= monomials[0]
        and len(right) > 1
    )
