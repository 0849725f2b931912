"""The small edits of an expression that could undo a slip. They are built unevaluated, which is quicker."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sympy import Expr, Mul, Pow, S

from derive.core.contents import has
from derive.core.nodes import (
    Arbitrary,
    Cases,
    Delta,
    Entry,
    Guard,
    Index,
    OpaqueFactor,
    Partial,
    Reduction,
    Size,
    Total,
    in_order,
    names,
    parts,
)
from derive.meaning import habits
from derive.meaning.operations import OPAQUE
from derive.meaning.spelling import bare
from verify.notes.testing.trial import Trial

_SELDOM_SYMMETRIC = {"w", "theta", "B", "M", "U", "V", *habits.WEIGHT_MATRICES, *habits.DATA_MATRICES}


class Edit(NamedTuple):
    kind: str
    old: Expr
    new: Expr
    put: Callable[[Expr], Expr]  # gives the whole expression, with this in the place of `old`


def edits_of(expr: Expr, scope: list[Index], trial: Trial, put: Callable[[Expr], Expr]) -> Iterator[Edit]:
    """`scope` has the indices that may stand in `expr`, and `put` rebuilds what is around it."""
    yield from (Edit(kind, expr, new, put) for kind, new in _replacements(expr, scope, trial))
    if isinstance(expr, Guard) or (isinstance(expr, Arbitrary) and expr.name.startswith(OPAQUE)):
        return
    inner = [*scope, expr.index] if isinstance(expr, Reduction) else scope
    for place, part in enumerate(parts(expr), 2 * isinstance(expr, Arbitrary)):

        def put_part(new: Expr, place: int = place) -> Expr:
            return put(_with_argument(expr, place, new))

        if isinstance(expr, Partial) and place:
            return
        yield from (Edit(kind, part, new, put_part) for kind, new in _as_part(expr, part, scope, trial))
        if names(part):
            yield from edits_of(part, inner, trial, put_part)


def _with_argument(expr: Expr, place: int, new: Expr) -> Expr:
    arguments = (*expr.args[:place], new, *expr.args[place + 1 :])
    return expr.func(*arguments) if isinstance(expr, OpaqueFactor) else expr.func(*arguments, evaluate=False)


def _times(*factors: Expr) -> Expr:
    return Mul(*factors, evaluate=False)


def _power(base: Expr, exponent: Expr) -> Expr:
    return Pow(base, exponent, evaluate=False)


def _replacements(expr: Expr, scope: list[Index], trial: Trial) -> Iterator[tuple[str, Expr]]:
    if expr.is_Pow and expr.exp.is_Rational:
        halves = [expr.exp + S.Half, expr.exp - S.Half] * (expr.exp.q == 2)  # ‖a‖² for ‖a‖, σ⁴ for σ³
        for exponent in filter(None, (expr.exp + 1, expr.exp - 1, -expr.exp, *halves)):
            yield "exponent", _power(expr.base, exponent)
    elif expr.is_Pow:
        for exponent in 1 - expr.exp, expr.exp + 1, expr.exp - 1:
            yield "exponent", _power(expr.base, exponent)
    elif expr.is_Function and len(expr.args) == 1:
        yield "sign", expr.func(-expr.args[0], evaluate=False)
        if expr.args[0].func is expr.func:
            yield "exponent", expr.args[0]
    elif isinstance(expr, Guard) and expr.relation in "<>":
        yield "sign", Guard(expr.args[1], expr.args[0], expr.relation)
    elif isinstance(expr, Entry):
        yield from _other_entries(expr, scope, trial)


def _other_entries(entry: Entry, scope: list[Index], trial: Trial) -> Iterator[tuple[str, Expr]]:
    shape, indices = trial.formula.entries[entry.name].shape, entry.indices
    for k, own in enumerate(indices):
        for other in (index for index in in_order(scope) if index != own and index.size == shape[k]):
            yield "index", entry.at(*indices[:k], other, *indices[k + 1 :])
    if len(shape) == 2 and shape[0] == shape[1]:
        is_a_slip = bool(trial.letters) and bare(entry.name) in _SELDOM_SYMMETRIC
        yield "index" if is_a_slip else "order", entry.at(*indices[::-1])
    for name, other in trial.reading.formula.entries.items():
        is_typed = name not in trial.hidden and {name, entry.name}.isdisjoint(
            trial.reading.binding.found.unknown
        )
        if name != entry.name and other.shape == shape and is_typed:
            is_sibling = re.sub(r"[\d+-]", "", name) == re.sub(r"[\d+-]", "", entry.name)  # x_2 for x_3
            is_lost = name in trial.strangers and not trial.newcomers
            yield "index" if is_sibling else "lost name" if is_lost else "name", Entry(name, *indices)


def _as_part(whole: Expr, part: Expr, scope: list[Index], trial: Trial) -> Iterator[tuple[str, Expr]]:
    """What could stand for a term of a sum, a factor of a product, a branch, or the body of a Σ."""
    if isinstance(part, Size) and (whole.is_Pow or whole.is_Mul):
        yield from (("index", size) for size in trial.formula.sizes if size.named and size != part)
    if whole.is_Add or (isinstance(whole, Cases) and part is not whole.args[0] and part not in (0, 1)):
        yield "sign", -part if part.is_Number else _times(S.NegativeOne, part)
        yield "term", _times(S(2), part)
        numbers = [
            entry
            for name, entry in trial.formula.inputs.items()
            if not entry.shape and name not in trial.hidden
        ]
        yield from (("lost factor", _times(entry, part)) for entry in numbers * (len(numbers) < 5))
    elif whole.is_Mul and (names(part) or isinstance(part, Size)):
        yield "extra factor", S.One
        if not part.is_Pow and not has(part, Delta):
            yield "exponent", _power(part, S(2))
    elif isinstance(whole, Total):
        for entry in _entries_at(whole.index, scope, trial):
            yield "lost factor", _times(entry, part)
            yield (
                "extra factor" if entry in Mul.make_args(part) else "lost factor",
                _times(_power(entry, S.NegativeOne), part),
            )


def _entries_at(index: Index, scope: list[Index], trial: Trial) -> Iterator[Entry]:
    """The entries that a term of a sum over `index` could have as a factor."""
    for name, entry in trial.reading.formula.entries.items():
        for indices in [(index,), *((index, other) for other in scope), *((other, index) for other in scope)]:
            if entry.shape == tuple(own.size for own in indices):
                yield Entry(name, *indices)
