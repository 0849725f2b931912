"""False steps that authors write with `=` because they are true enough."""

import re
from itertools import islice

import numpy as np
from sympy import Poly, log

from derive.core.nodes import Entry
from derive.document import unicode_math
from derive.meaning import habits
from derive.meaning.spelling import bare, name_of
from derive.syntax import tree
from verify.notes.judging.links import Link
from verify.notes.testing.points import Draw
from verify.notes.testing.trial import Trial

_OF_ANGLES = ("sin", "cos", "tan", "arcsin", "arccos", "arctan")
_OTHER_ARITHMETIC = re.compile(
    r"\bmod(ulo|ular)?\b|binary (add|arith|number)|\bXOR\b|Boolean|finite field|GF\(|overflow|floating",
    re.I,
)
_NEARLY = 2e-3
_INCREMENTS = habits.SMALL_NUMBERS | {"h", "delta", "eta"}


def of_arithmetic(link: Link, trial: Trial) -> str:
    """Arithmetic that is about more than its numbers."""
    if all(isinstance(side, tree.Number) for side in (link.left, link.right)):
        return "two plain numbers that differ are no calculation"
    parts = tree.walk(link.left) + tree.walk(link.right)
    numbers = [part.text for part in parts if isinstance(part, tree.Number)]
    if any(name_of(part) in _OF_ANGLES for part in parts) and any(float(text) > 10 for text in numbers):
        return "false in radians, but its angles may be in degrees"
    are_whole = all(text.isdigit() for text in numbers)
    if are_whole and link.context.says(_OTHER_ARITHMETIC, link.line):
        return "false of real numbers, but the text may mean another arithmetic"
    if not isinstance(link.right, tree.Number):
        return ""
    for factor, reason in ((100, "in percent"), (1e-3, "in thousands"), (1e3, "in thousandths")):
        if all(abs(factor * row.left - row.right) < 0.01 * abs(row.right) for row in trial.first_rows):
            return f"true if the right side is {reason}"
    is_cut_off = all(0 <= row.left - row.right < 1 and row.right > 9 for row in trial.first_rows)
    return "true if the fraction is cut off" if trial.right.is_Integer and is_cut_off else ""


def roughly(link: Link, trial: Trial, is_slip: bool) -> str:
    """To the digits of a rough figure, to some order in a small number, or up to a constant."""
    if link.examination(link.left, link.right).holds_roughly(trial):
        return "true only roughly"
    if is_slip or isinstance(link.right, tree.Number):
        return ""
    rows = [*trial.first_rows, *trial.other_rows]
    if max(abs(row.left - row.right) for row in rows) < _NEARLY * max(abs(row.left) for row in rows):
        return "true only approximately"
    if link.role == "derivative":
        return ""
    inputs = [trial.formula.inputs[name] for name in sorted(trial.inputs_of(trial.left))]
    for small in (entry for entry in inputs if not entry.shape and _is_its_series(trial, entry)):
        return f"true only for small {unicode_math(small.name)}"
    return "true up to an added constant" if link.role == "link" and _drops_a_constant(trial) else ""


def _is_its_series(trial: Trial, small: Entry) -> bool:
    """Whether the right side is the start of the left side's power series in this number."""
    if not (trial.right.has(small) and trial.right.is_polynomial(small)) or trial.gaps:
        return False
    is_an_increment = bare(small.name) in _INCREMENTS or small.name.startswith(r"\Delta")
    if trial.left.has(small) and trial.left.is_polynomial(small) and not is_an_increment:
        return False
    gaps = []
    for size in 1e-3, 1e-4:
        rows = next(trial.positive_rows({small.name: lambda x, _, size=size: np.full_like(x, size)}), ())  # type: ignore[misc]
        gaps.append(max((abs(row.left - row.right) for row in rows), default=0))
    return bool(gaps[1] < gaps[0] / 10 ** (Poly(trial.right, small).degree() + 0.5))


def _drops_a_constant(trial: Trial) -> bool:
    """Whether a log-likelihood has lost terms that change with nothing but the number of examples."""
    if not trial.has(log) or len(trial.right.as_ordered_terms()) >= len(trial.left.as_ordered_terms()):
        return False
    counts = {name: lambda x, _: np.full_like(x, 2) for name in trial.formula.inputs.keys() & habits.COUNTS}
    draw = Draw(0.2, 0.9, (2,), shapers=counts)
    gaps = [row.left - row.right for seed in range(3) for row in islice(trial.rows_at(draw, seed), 1)]
    return len(gaps) == 3 and max(gaps) - min(gaps) < 1e-9
