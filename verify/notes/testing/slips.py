"""The small edit that would make a false step true."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice, product
from math import prod

from sympy import Add, Expr, Mul, Pow, Rational, S

from derive.core.evaluator import Undefined
from derive.core.nodes import (
    Along,
    Entry,
    Partial,
    free_indices,
    fresh,
    in_order,
    names,
    rename,
    selects,
    walk,
)
from verify.notes.testing.edits import Edit, edits_of
from verify.notes.testing.rows import Row
from verify.notes.testing.trial import Trial

_MOST_EDITS = 80
# A slip however the indices and the unknown functions are read.
_COARSE = ("factor", "sign", "term", "exponent")
TELLING = (*_COARSE, "index", "lost name", "lost factor")
# A factor may have been 1, a name equal to another, and a matrix laid out the other way.
WEAK = ("order", "extra factor", "name")


@dataclass(frozen=True)
class Slip:
    """`old` should be `new`, and then `term`, or else the whole side, multiplied by `factor`."""

    kind: str
    old: Expr = S.One
    new: Expr = S.One
    factor: Expr = S.One
    term: Expr | None = None

    @property
    def is_telling(self) -> bool:
        return self.kind in TELLING

    @property
    def is_coarse(self) -> bool:
        return self.kind in _COARSE

    @property
    def is_double(self) -> bool:
        """Whether it takes two edits."""
        return self.old != self.new and (self.factor not in (1, -1) or self.term is not None)


class _Fit:
    """Compares the left side with a sum of terms, of which all or one may lack a simple factor."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = sorted(rows, key=lambda row: row.agrees)
        self._values: dict[tuple[int, Expr], float] = {}

    def _value(self, number: int, expr: Expr) -> float:
        """Products are taken apart, since most of their factors are those of the last edit."""
        if (number, expr) not in self._values:
            row = self.rows[number]
            if expr.is_Mul and not any(map(selects, expr.args)):
                self._values[number, expr] = prod(self._value(number, factor) for factor in expr.args)
            else:
                self._values[number, expr] = float(row.point.value(expr, row.place))
        return self._values[number, expr]

    def factor(self, terms: Sequence[Expr], only: int | None = None, is_one: bool = False) -> Expr | None:
        """The c for which the sum fits, with c on all terms or on `only` one."""
        found = Fraction(1) if is_one else None
        try:
            for number, row in enumerate(self.rows):
                values, left = [self._value(number, term) for term in terms], float(row.left)
                scaled = sum(values) if only is None else values[only]
                rest = sum(values) - scaled
                slack = float(row.slack) + 1e-10 * max(abs(left), *map(abs, values))
                if found is None and abs(scaled) > 1e3 * slack:
                    found = _simple((left - rest) / scaled)
                if found == 0 or not abs(left - rest - (found or 0) * scaled) <= slack:
                    return None
        except (Undefined, OverflowError, KeyError):
            return None
        return Rational(found.numerator, found.denominator) if found else None

    def scaling(self, terms: Sequence[Expr]) -> tuple[Expr, int | None] | None:
        places: list[int | None] = [None, *range(len(terms) * (len(terms) > 1))]
        return next(((factor, k) for k in places if (factor := self.factor(terms, k))), None)


def _simple(number: float) -> Fraction:
    """The nearest fraction with at most two digits above and below, or 0."""
    near = Fraction(number).limit_denominator(100) if 1e-3 < abs(number) < 1e3 else Fraction(0)
    return near if abs(near.numerator) <= 100 else Fraction(0)


def find_slip(trial: Trial, rows: Sequence[Row], kinds: Sequence[str]) -> Slip | None:
    """`rows` come from more than one point, so that a constant can be told from a coincidence."""
    if not any(abs(row.left) > row.slack for row in rows) or trial.right == 0:
        return None
    fit, terms = _Fit(rows), Add.make_args(trial.right)
    if "factor" in kinds and (found := fit.scaling(terms)):
        factor, place = found
        if place is None:
            return Slip("factor", factor=factor)
        return Slip("sign" if factor == -1 else "term", terms[place], factor * terms[place])
    if trial.gaps and "exponent" in kinds and fit.factor([inverse := Pow(trial.right, -1)], is_one=True):
        return Slip("exponent", trial.right, inverse)
    double = None  # an edit that needs a factor too yields to one that does not
    for place, edit in _edits(trial.right, trial, kinds) if len(trial.strangers) < 3 or trial.gaps else ():
        if double and edit.kind not in ("sign", "term"):
            break
        if edit.kind == "term":
            edit = _with_fitting_coefficient(edit, terms, place, fit)
        edited = [*terms[:place], edit.put(edit.new), *terms[place + 1 :]]
        if fit.factor(edited, is_one=True):
            return _as_slip(edit)
        if not double and edit.kind == "sign" and (found := fit.scaling(edited)):
            term = None if found[1] is None else _evaluated(edited[found[1]])
            double = replace(_as_slip(edit), factor=found[0], term=term)
    return double or (_lost_factor(trial, fit) if "lost factor" in kinds else None)


def _with_fitting_coefficient(edit: Edit, terms: Sequence[Expr], place: int, fit: _Fit) -> Edit:
    """The edit doubles an inner term. If the side is linear in that, this shows the multiple that fits."""
    change = Add(edit.put(edit.new), Mul(-1, terms[place], evaluate=False), evaluate=False)
    more = fit.factor([*terms, change], len(terms))
    return edit._replace(new=Mul(1 + more, edit.old, evaluate=False)) if more and more != -1 else edit


def find_slip_on_the_left(trial: Trial, rows: Sequence[Row]) -> Slip | None:
    if trial.right != 0 and trial.vanishes("right"):
        return None  # many an edit makes the left side vanish too
    fit, terms = _Fit(_turned(rows)), Add.make_args(trial.left)
    for place, edit in islice(_edits(trial.left, trial, TELLING), _MOST_EDITS // 3):
        if fit.factor([*terms[:place], edit.put(edit.new), *terms[place + 1 :]], is_one=True):
            return _as_slip(edit)
    is_solved = trial.right == 0 and any(fact.is_stationary for fact in trial.setting.facts)
    for term in (term for gap, _ in trial.gaps * is_solved for term in Add.make_args(gap)):
        if term not in terms and fit.factor([*terms, term], is_one=True):
            return Slip("term", trial.left, trial.left + term)
    return None


def find_stray_index(trial: Trial, rows: Sequence[Row]) -> Slip | None:
    """An index that only the right side has. It stands for one of the left, or belongs in its variable."""
    left, typed = trial.left, set(trial.letters.values())
    own = in_order(free_indices(left) & typed)
    for stray, index in product(in_order(free_indices(trial.right) & typed - set(own)), own):
        if stray.size != index.size:
            continue
        if _Fit(rows).factor([rename(trial.right, {stray: index})], is_one=True):
            return Slip("index", stray, index)
        if isinstance(left, Partial) and index in free_indices(left.of) & free_indices(left.wrt):
            variable = rename(left.wrt, {index: stray})
            if _Fit(_turned(rows)).factor([left.func(left.of, variable, *left.args[2:])], is_one=True):
                return Slip("index", left.wrt, variable)
    return None


def _turned(rows: Sequence[Row]) -> list[Row]:
    return [replace(row, left=row.right, right=row.left) for row in rows]


def _edits(side: Expr, trial: Trial, kinds: Sequence[str]) -> list[tuple[int, Edit]]:
    """Each with the place of the term that it changes, in the order of the kinds."""

    def each() -> Iterator[tuple[int, Edit]]:
        for place, term in enumerate(Add.make_args(side)):
            yield from [(place, Edit("sign", term, -term, lambda new: new))] * side.is_Add
            yield from ((place, edit) for edit in edits_of(term, trial.indices, trial, lambda new: new))

    found = islice((pair for pair in each() if pair[1].kind in kinds), 4 * _MOST_EDITS)
    return sorted(found, key=lambda pair: kinds.index(pair[1].kind))[:_MOST_EDITS]


def _evaluated(expr: Expr) -> Expr:
    return expr.func(*map(_evaluated, expr.args)) if expr.args and (names(expr) or expr.is_Mul) else expr


def _as_slip(edit: Edit) -> Slip:
    bound = [index for index in free_indices(edit.old) | free_indices(edit.new) if index.name.startswith("#")]
    letters = {index: fresh(index.size) for index in sorted(bound, key=str, reverse=True)}
    return Slip(edit.kind, rename(edit.old, letters), rename(_evaluated(edit.new), letters))


def _lost_factor(trial: Trial, fit: _Fit) -> Slip | None:
    pieces = [part for side in (trial.left, trial.right) for part in walk(side) if _is_a_factor(part, trial)]
    for piece in [*list(dict.fromkeys(pieces))[:25], *trial.formula.sizes]:
        for exponent in (1, -1):
            factor = Pow(piece, exponent, evaluate=False)
            if fit.factor([Mul(factor, trial.right, evaluate=False)], is_one=True):
                is_extra = piece**-exponent in Mul.make_args(trial.right)
                return Slip("extra factor" if is_extra else "lost factor", factor=piece**exponent)
    terms = Add.make_args(trial.right)
    entries = [piece for piece in dict.fromkeys(pieces) if isinstance(piece, Entry)][:6]
    counts = [size**exponent for size in trial.formula.sizes if size.named for exponent in (1, -1)]
    for (place, term), entry in product(enumerate(terms if 1 < len(terms) < 5 else ()), entries + counts):
        if fit.factor([*terms[:place], Mul(entry, term, evaluate=False), *terms[place + 1 :]], is_one=True):
            return Slip("term" if entry in counts else "lost factor", term, entry * term)
    return None


def _is_a_factor(part: Expr, trial: Trial) -> bool:
    return (
        bool(names(part))
        and names(part).isdisjoint(trial.hidden)
        and not isinstance(part, Partial | Along)
        and free_indices(part) <= set(trial.indices)
        and part not in (trial.left, trial.right)
    )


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
