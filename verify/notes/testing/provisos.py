"""The conditions that authors state in words, or not at all."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, combinations, cycle, islice
from random import Random

import numpy as np
from sympy import Expr, Mul, Pow, exp, log

from derive.core.contents import atoms
from derive.core.elementary import Absolute, Arctan, Maximum, Minimum, Sign
from derive.core.nodes import Arbitrary, Delta, Entry, Guard, Index, Partial, Total, free_indices, names, walk
from derive.document import unicode_math
from derive.meaning import habits
from derive.meaning.spelling import bare
from verify.notes.testing.points import Draw, Shaper
from verify.notes.testing.rows import Row, all_agree
from verify.notes.testing.trial import Trial

Case = tuple[frozenset[str], bool]  # two index letters, and whether they are equal

_LABELS = ("y", "t", "Y", "T", "I")
_SHARES = (*_LABELS, "p", "q", "pi", "P", "Q", "alpha", "gamma", "w")
_PAST_KINKS = [(1.5, 3.0), (-2.0, 2.0)] * 2  # small positive numbers all lie on one branch of a hinge
_SYMMETRIC_NAMES = ("Sigma", "S", "Lambda")
SYMMETRIC = re.compile(
    r"symmetr|symétri|sim[eé]tri|covarian|diagonal matri|is diagonal|hermitian|self.adjoint"
    r"|(?-i:\b[SP][PS]D\b)|Hessian|positive.(semi.?)?definite|对称|對稱|対称|대칭|симметр",
    re.I,
)
_CENTRED = re.compile(
    r"cente?red\b|cent(er|re|e?ring) (the|our|each|all) \w*(data|input|feature|column|variable)"
    r"|zero.mean|mean.zero|(subtract|remov)\w* (off )?(the|its|their) mean"
    r"|zentrier|centré|中心化|去均值|центрирован",
    re.I,
)
_PROJECTION = re.compile(r"idempotent|project(or|ion)|hat matrix", re.I)
_SKEW = re.compile(r"(skew|anti).?symmetr", re.I)
_MASK = re.compile(r"\bmask|\{0, ?1\\?\}", re.I)
_ONE_HOT = re.compile(r"one.hot|1.of.K", re.I)
BOTH_SIGNS = re.compile(r"(\\pm|±) ?1|[-−]1(,| and| or) ?\+?1\b|1(,| and| or) ?[-−]1\b")
ORTHOGONAL = re.compile(r"orthogonal|orthonormal|rotation|unitary|正交|直交|직교|ортогонал", re.I)
OF_NAMED_MATRICES = SYMMETRIC, ORTHOGONAL, _PROJECTION, _SKEW  # a sentence says which ones it means


@dataclass(frozen=True)
class Condition:
    text: str
    fits: bool  # whether it is an ordinary thing to take for granted, of names like these
    shapers: Mapping[str, Shaper] = field(default_factory=dict)
    counts: Mapping[str, Expr] = field(default_factory=dict)
    selects: Callable[[Row], bool] = lambda row: True
    stated_by: re.Pattern[str] | None = None
    needs_words: bool = False  # nobody takes it for granted
    case: Case | None = None
    is_square: bool = False  # all axes are equally long

    def rows(self, trial: Trial, points: int) -> Iterator[Row]:
        is_shaped = self.shapers or self.counts
        found = (
            trial.positive_rows(self.shapers, self.counts, points, self.is_square)
            if is_shaped
            else (trial.first_rows, trial.other_rows)
        )
        return (row for rows in found for row in rows if self.selects(row))

    def rescues(self, trial: Trial) -> bool:
        says_something = False
        for row in chain(self.rows(trial, 3), self._rows_past_kinks(trial)):
            if not row.agrees:
                return False
            says_something |= bool(trial.right.is_Number or abs(row.left) > row.slack)
        return says_something

    def _rows_past_kinks(self, trial: Trial) -> Iterator[Row]:
        if not (self.shapers and trial.has_branches) or trial.gaps:
            return
        lengths = (3,) if self.is_square else (3, 2, 4)
        for seed, (low, high) in enumerate(_PAST_KINKS):
            draw = Draw(low, high, lengths, shapers=self.shapers, counts=self.counts)
            yield from filter(self.selects, trial.rows_at(draw, seed))


def conditions(trial: Trial) -> Iterator[Condition]:
    inputs = {
        name: trial.formula.inputs[name]
        for name in sorted(trial.inputs_of(trial.left) | trial.inputs_of(trial.right))
    }
    inputs = {name: entry for name, entry in inputs.items() if name not in trial.formula.labels}
    yield from _counts(trial, inputs)
    yield from _of_labels(trial, inputs)
    yield from _index_cases(trial)
    yield from _of_jacobians(trial)
    yield from _of_matrices(trial, inputs)
    vectors = [name for name, entry in inputs.items() if entry.shape]
    for name in vectors[:3]:
        yield Condition(
            f"{unicode_math(name)} has length 1",
            False,
            {name: lambda x, _: x / np.linalg.norm(x, axis=-1, keepdims=True)},
        )
    if vectors:
        centring = dict.fromkeys(vectors, lambda x, _: x - x.mean(0))
        yield Condition("the data are centred", False, centring, stated_by=_CENTRED)
    signs = [name for name in inputs if name.partition("_")[0] in ("y", "s", "t")]
    if (
        signs
        and len(inputs) > 1
        and any(
            power.exp in (2, -1) and names(power.base) <= set(signs)
            for body in trial.bodies
            for power in atoms(body, Pow)
            if isinstance(power.base, Entry)
        )
    ):
        yield Condition(
            "its labels are −1 or 1",
            False,
            {name: _drawn_from([-1.0, 1.0]) for name in signs},
            stated_by=BOTH_SIGNS,
        )
    for name in (name for name in inputs if bare(name) in ("m", "M", "Omega") and inputs[name].shape):
        yield Condition(
            f"{unicode_math(name)} is 0 or 1",
            False,
            {name: _drawn_from([0.0, 1.0])},
            stated_by=_MASK,
            needs_words=True,
        )
    for name in (name for name in inputs if bare(name) == "x" and ("0" in name or inputs[name].shape)):
        yield Condition("the first feature is 1", False, {name: _with_first_one})


def _with_first_one(values: np.ndarray, _: Random) -> np.ndarray:
    changed = np.atleast_1d(values).copy()
    changed[..., 0] = 1
    return changed.reshape(values.shape)


def _counts(trial: Trial, inputs: Mapping[str, Entry]) -> Iterator[Condition]:
    """The n beside a sum with no bounds is the number of its terms."""
    for name in (
        name
        for name, entry in inputs.items()
        if not entry.shape and name in habits.COUNTS | {"C", "K", "D", "d", "k"}
    ):
        for size in trial.unnamed_sizes[:3]:
            yield Condition(
                f"{name} is the number of terms", True, counts={name: size}, stated_by=re.compile("")
            )


def _summing_to_one(axis: int) -> Shaper:
    return lambda x, _: x / x.sum(axis, keepdims=True)


def _drawn_from(values: list[float]) -> Shaper:
    """They take turns, within an array and from point to point: by chance, one value might never come up."""
    turns = cycle(values)
    return lambda x, random: np.reshape(random.sample(list(islice(turns, x.size)), x.size), x.shape)


def _one_hot(axis: int) -> Shaper:
    return lambda x, _: (x == x.max(axis, keepdims=True)).astype(float)


def _of_labels(trial: Trial, inputs: Mapping[str, Entry]) -> Iterator[Condition]:
    for name, entry in inputs.items():
        is_label, shown = bare(name) in _LABELS and not name.startswith("\\hat"), unicode_math(name)
        is_label &= (
            trial.has(exp, log)
            or _is_in_a_power(trial, name)
            or any(other.startswith(r"\hat") or bare(other) == "p" for other in trial.formula.entries)
        )
        is_label &= not _divides(trial, name)
        axes = [-1, 0][: len(entry.shape)] if bare(name) in _SHARES else []
        for axis in axes:
            fits = bare(name) not in ("alpha", "gamma", "w")
            yield Condition(
                f"Σ{shown} = 1", fits, {name: _summing_to_one(axis)}, stated_by=_ONE_HOT if is_label else None
            )
        if not is_label:
            if name.partition("_")[0] == "y" and len(inputs) > 1:
                yield Condition(
                    f"{shown} is −1 or 1", False, {name: _drawn_from([-1.0, 1.0])}, stated_by=BOTH_SIGNS
                )
            continue
        if not entry.shape and "_" in name:
            yield Condition(f"{shown} = 1", True, {name: lambda x, _: np.ones_like(x)})
        for axis in axes:
            yield Condition(f"{shown} is one-hot", True, {name: _one_hot(axis)})
        for text, values in (("0 or 1", [0.0, 1.0]), ("−1 or 1", [-1.0, 1.0])):
            yield Condition(
                f"{shown} is {text}",
                text == "0 or 1" and not entry.shape or _is_in_a_power(trial, name),
                {name: _drawn_from(values)},
            )
        for letter, index in trial.letters.items() if len(entry.shape) == 1 else ():
            for value, text in (
                ((1, "the true class"), (0, "not the true class")) if index.size == entry.shape[0] else ()
            ):

                def selects(row: Row, name: str = name, index: Expr = index, value: int = value) -> bool:
                    return index in row.place and row.point.table(name)[(row.place[index],)] == value

                yield Condition(
                    f"{letter} is {text}",
                    True,
                    {name: _one_hot(-1)},
                    selects=selects,
                    case=(frozenset([letter]), bool(value)),
                )
    for name, size in trial.formula.labels.items():
        shape = trial.formula.inputs[name].shape
        examples = [index for index in trial.indices if (index.size,) == shape and index.size != size]
        for letter, index in trial.letters.items():
            is_general = any(part.has(index) and name in names(part) for part in trial.right.atoms(Delta))
            is_case = index.size == size and len(examples) == len(shape) and not is_general and letter != name
            for is_same in (True, False) if is_case else ():

                def is_class(
                    row: Row,
                    name: str = name,
                    index: Expr = index,
                    is_same: bool = is_same,
                    at: list[Index] = examples,
                ) -> bool:
                    label = (
                        row.point.table(name)[tuple(row.place[own] for own in at)]
                        + row.point.along(index.size).start
                    )
                    return index in row.place and (row.place[index] == label) == is_same

                yield Condition(
                    f"{letter} {'=' if is_same else '≠'} {unicode_math(name)}",
                    True,
                    selects=is_class,
                    case=(frozenset([letter, name]), is_same),
                )


def _divides(trial: Trial, name: str) -> bool:
    """As a temperature T does."""
    powers = (power for body in trial.bodies for power in atoms(body, Pow))
    return any(power.base == Entry(name) and power.exp == -1 for power in powers)


def _is_in_a_power(trial: Trial, name: str) -> bool:
    exponents = [
        part.args[-1] for body in trial.bodies for part in walk(body) if part.is_Pow or part.func is exp
    ]
    return any(
        isinstance(part, Entry) and part.name == name for exponent in exponents for part in walk(exponent)
    )


def _index_cases(trial: Trial) -> Iterator[Condition]:
    for (first, i), (second, j) in combinations(trial.letters.items(), 2):
        is_general = any(
            free_indices(part) == {i, j} for part in walk(trial.right) if isinstance(part, Delta | Guard)
        )
        for is_same in (True, False) if i in trial.indices and j in trial.indices and not is_general else ():

            def selects(row: Row, i: Expr = i, j: Expr = j, is_same: bool = is_same) -> bool:
                return (row.place[i] == row.place[j]) == is_same

            text = f"{first} {'=' if is_same else '≠'} {second}"
            yield Condition(text, True, selects=selects, case=(frozenset([first, second]), is_same))


def _of_jacobians(trial: Trial) -> Iterator[Condition]:
    """The `∂z/∂b = 1` of a bias."""
    left = trial.left
    if not (isinstance(left, Partial) and free_indices(left.of) and len(axes := trial.untyped) == 2):
        return
    i, j = axes
    is_diagonal = all(abs(row.left) <= row.slack for row in trial.first_rows if row.place[i] != row.place[j])
    is_a_table = trial.right.has(left.of)
    if is_diagonal and i.size == j.size and not (is_a_table or axes <= free_indices(trial.right)):
        yield Condition("its diagonal is meant", True, selects=lambda row: row.place[i] == row.place[j])


def in_all_cases(trial: Trial, cases: list[Case]) -> Condition | None:
    """Several cases at once, such as i = k and j ≠ l, if the step is true there."""
    own = [condition for condition in _index_cases(trial) if condition.case in cases]
    text = " and ".join(condition.text for condition in own)
    joint = Condition(text, True, selects=lambda row: all(condition.selects(row) for condition in own))
    return joint if len(own) > 1 and joint.rescues(trial) else None


def _symmetric(values: np.ndarray, _: Random) -> np.ndarray:
    return (values + np.swapaxes(values, -1, -2)) / 2


def _orthogonal(values: np.ndarray, _: Random) -> np.ndarray:
    is_tall = values.shape[0] >= values.shape[1]
    return np.linalg.qr(values)[0] if is_tall else np.linalg.qr(values.T)[0].T


def holds_if_tall(orthogonal: Condition, trial: Trial) -> bool:
    """Whether the step is also true of orthonormal columns that are fewer than the rows."""
    shapes = [trial.formula.inputs[name].shape for name in orthogonal.shapers if bare(name).isupper()]
    rows = replace(orthogonal, is_square=False).rows(trial, 5)
    return not shapes or all_agree(
        row for row in rows if all(row.point.length(m) >= row.point.length(n) for m, n in shapes)
    )


def _projection(values: np.ndarray, _: Random) -> np.ndarray:
    column = values[..., :1] / np.linalg.norm(values[..., :1], axis=-2, keepdims=True)
    return np.eye(values.shape[-1]) - column @ np.swapaxes(column, -1, -2)


def _of_matrices(trial: Trial, inputs: Mapping[str, Entry]) -> Iterator[Condition]:
    matrices = [name for name, entry in inputs.items() if len(entry.shape) == 2]
    squares = [
        name for name, entry in inputs.items() if len(entry.shape) > 1 and entry.shape[-1] == entry.shape[-2]
    ]
    for group in [*([name] for name in squares[:4]), *[squares] * (len(squares) > 1)]:
        fits = all(bare(name) in _SYMMETRIC_NAMES or _is_in_a_form(trial, name) for name in group)
        text = f"{' and '.join(map(unicode_math, group))} {'is' if len(group) == 1 else 'are'} symmetric"
        yield Condition(text, fits, dict.fromkeys(group, _symmetric), stated_by=SYMMETRIC)
    usual = [name for name in matrices if bare(name) in "UVQRP"]
    for group in [*([name] for name in matrices[:3]), *[usual] * (len(usual) > 1)]:
        fits = all(bare(name) in "UVQ" and _meets_itself(trial, name) for name in group)
        text = f"{' and '.join(map(unicode_math, group))} {'is' if len(group) == 1 else 'are'} orthogonal"
        yield Condition(text, fits, dict.fromkeys(group, _orthogonal), stated_by=ORTHOGONAL, is_square=True)
    for name in squares[:4]:
        yield Condition(
            f"{unicode_math(name)} is a projection",
            False,
            {name: _projection},
            stated_by=_PROJECTION,
            needs_words=not _meets_itself(trial, name),
        )
    for name in squares[:2]:
        skew = {name: lambda x, _: x - np.swapaxes(x, -1, -2)}
        yield Condition(
            f"{unicode_math(name)} is skew-symmetric", False, skew, stated_by=_SKEW, needs_words=True
        )
    for name in (name for name in matrices if bare(name) in ("D", "S", "Sigma", "Lambda", "W")):
        shapers = {name: lambda x, _: x * np.eye(*x.shape)} | dict.fromkeys(usual, _orthogonal)
        yield Condition(f"{unicode_math(name)} is diagonal", False, shapers, is_square=True)


def _meets_itself(trial: Trial, name: str) -> bool:
    """Whether it stands twice in one product, as in UᵀU."""
    products = (product for body in trial.bodies for product in atoms(body, Mul))
    return any(sum(entry.name == name for entry in atoms(product, Entry)) > 1 for product in products)


def _is_in_a_form(trial: Trial, name: str) -> bool:
    """Whether it stands between a vector and the same vector, as in xᵀAx."""
    for total in (part for body in trial.bodies for part in walk(body) if isinstance(part, Total)):
        entries = total.atoms(Entry)
        for matrix in (entry for entry in entries if entry.name == name):
            ends = [
                {
                    e.name
                    for e in entries
                    if e.indices[-1:] == (index,) and e.name != name and len(e.indices) == 1
                }
                for index in matrix.indices[-2:]
            ]
            if ends[0] & ends[1]:
                return True
    return False


def needed_range(trial: Trial) -> Condition | None:
    """If the step is true of small positive numbers, and has a root or a size that explains why."""
    if (
        not all_agree(trial.first_rows)
        or trial.has(Guard, Arbitrary, Maximum, Minimum)
        or trial.formula.labels
    ):
        return None
    if trial.has_folds:
        return Condition("its angles are acute", True)
    is_explained = trial.has_roots or trial.has(Absolute, Sign, Arctan)
    failing = (row.point for row in trial.other_rows if not row.agrees)
    lowest = (
        min((min(point.table(name).values()) for name in trial.formula.inputs), default=1)
        for point in failing
    )
    return (
        Condition("its numbers are positive", True)
        if is_explained and all(own <= 0 for own in lowest)
        else None
    )


def holds_for_one_term(trial: Trial) -> bool:
    """Whether a sum is gone from the right side, and the step is true where that sum has one term."""
    counts = [
        sum(isinstance(part, Total) for body in trial.bodies_of(side) for part in walk(body))
        for side in (trial.left, trial.right)
    ]
    ranges = [(0.2, 0.9), *_PAST_KINKS * trial.has_branches]
    tables = (
        [row for seed, own in enumerate(ranges) for row in trial.rows_at(Draw(*own, lengths), seed)]
        for lengths in [(1, 2, 3), (2, 1, 3), (3, 2, 1)]
    )
    own = free_indices(trial.left) & set(trial.letters.values())

    def says_something(row: Row) -> bool:
        """With one entry on its own axes, any index would do."""
        return abs(row.left) > row.slack and all(row.point.length(index.size) > 1 for index in own)

    return counts[0] > counts[1] and any(
        all_agree(rows) and any(map(says_something, rows)) for rows in tables
    )
