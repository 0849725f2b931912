"""The conditions that authors state in words, or not at all."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations
from random import Random

import numpy as np
from sympy import Expr, Pow

from derive.core.contents import atoms
from derive.core.elementary import Absolute, Arctan, Maximum, Minimum, Sign
from derive.core.nodes import Arbitrary, Delta, Entry, Guard, Partial, Total, free_indices, names, walk
from derive.document import unicode_math
from derive.meaning import habits
from derive.meaning.spelling import bare
from verify.notes.testing.condition import PAST_KINKS, Case, Condition
from verify.notes.testing.label_conditions import BOTH_SIGNS, drawn_from, of_labels
from verify.notes.testing.matrix_conditions import of_matrices
from verify.notes.testing.points import Draw
from verify.notes.testing.rows import Row, all_agree
from verify.notes.testing.trial import Trial

_CENTRED = re.compile(
    r"cente?red\b|cent(er|re|e?ring) (the|our|each|all) \w*(data|input|feature|column|variable)"
    r"|zero.mean|mean.zero|(subtract|remov)\w* (off )?(the|its|their) mean"
    r"|zentrier|centré|中心化|去均值|центрирован",
    re.I,
)
_MASK = re.compile(r"\bmask|\{0, ?1\\?\}", re.I)


def conditions(trial: Trial) -> Iterator[Condition]:
    inputs = {
        name: trial.formula.inputs[name]
        for name in sorted(trial.inputs_of(trial.left) | trial.inputs_of(trial.right))
    }
    inputs = {name: entry for name, entry in inputs.items() if name not in trial.formula.labels}
    yield from _counts(trial, inputs)
    yield from of_labels(trial, inputs)
    yield from _index_cases(trial)
    yield from _of_jacobians(trial)
    yield from of_matrices(trial, inputs)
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
            {name: drawn_from([-1.0, 1.0]) for name in signs},
            stated_by=BOTH_SIGNS,
        )
    for name in (name for name in inputs if bare(name) in ("m", "M", "Omega") and inputs[name].shape):
        yield Condition(
            f"{unicode_math(name)} is 0 or 1",
            False,
            {name: drawn_from([0.0, 1.0])},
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
    ranges = [(0.2, 0.9), *PAST_KINKS * trial.has_branches]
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
