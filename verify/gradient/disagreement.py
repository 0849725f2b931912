"""The report on a wrong gradient: the place, both values and the likely cause."""

from copy import copy
from typing import Any

import numpy as np

from verify.gradient.diagnosis import Diagnosis
from verify.gradient.line import RATIO, SPAN, LineThroughX
from verify.gradient.objective import Objective, random_weights
from verify.gradient.problem import Problem
from verify.gradient.result import GradientResult, listed
from verify.gradient.ruling_out import Mismatch, judge
from verify.gradient.staircase import measure
from verify.gradient.survey import may_refine


def describe_mismatch(mismatch: Mismatch) -> GradientResult:
    mismatch = _in_one_array(mismatch)
    cause = (
        None if mismatch.slope.on_kink else Diagnosis(mismatch.line, mismatch.slope, mismatch.entry).cause()
    )
    also = _other_wrong_arrays(mismatch)
    mismatch = _in_one_output(mismatch)
    line, slope = mismatch.line, mismatch.slope
    problem, rows = line.objective.problem, np.flatnonzero(line.objective.weights)
    size = max(abs(slope.claimed), abs(slope.measured))
    figures: dict[str, Any] = {"error": abs(slope.error) / size, "tolerance": slope.tolerance / size}
    place, fields = _place(problem, int(rows[0]) if rows.size == 1 else None, mismatch.entry)
    others = line.entries.size - 1
    reason = f"the gradient differs from the slope of f at {place}"
    reason += f", moved together with {others} more" if others else ""
    way = 1.0 if others else float(line.direction[0])
    if slope.on_kink:
        # Rounded to the measurement, so that a slope of 0 does not read as 3.6e-12.
        digits = -int(np.log10(slope.uncertainty)) - 1
        low, high = sorted(
            round((slope.measured + side * slope.kink) / way, digits) + 0.0 for side in (-1, 1)
        )
        cause = f"f has a kink here, and a subgradient lies between its slopes {low:.6g} and {high:.6g}"
    figures |= {"claimed": slope.claimed / way + 0.0, "measured": slope.measured / way + 0.0}
    notes = (f"the gradient is also wrong for {listed(also)}",) if also else ()
    return GradientResult("wrong", reason, cause=cause, notes=notes, **figures, **fields)


def _in_one_array(mismatch: Mismatch) -> Mismatch:
    """Where an error shows only on a line through several arrays, bisection may have ended in a sound one."""
    line = mismatch.line
    spans = [parameter.span for parameter in line.objective.problem.parameters.all]
    shares = (np.flatnonzero((span.start <= line.entries) & (line.entries < span.stop)) for span in spans)
    parts = [line.part(share) for share in shares if share.size]
    if len(parts) == 1 or mismatch.slope.on_kink:
        return mismatch
    parts.sort(key=lambda part: -abs(measure(part).error))
    try:
        for part in parts:
            judge(part)
    except Mismatch as narrower:
        return narrower
    return (
        mismatch
        if mismatch.entry in parts[0].entries
        else Mismatch(line, mismatch.slope, int(parts[0].entries[0]))
    )


def _other_wrong_arrays(mismatch: Mismatch) -> list[str]:
    """One line through each other array. In a network, those before the faulty layer are wrong too."""
    objective = mismatch.line.objective
    problem, names = objective.problem, []
    for parameter in problem.parameters.all:
        entries = np.arange(parameter.span.start, parameter.span.stop)
        if entries.size and parameter is not problem.parameters.owner(mismatch.entry) and may_refine(problem):
            try:
                judge(LineThroughX(objective, entries, random_weights(objective.rng, entries.size)))
            except Mismatch:
                names.append(parameter.name)
    return names


def _in_one_output(mismatch: Mismatch) -> Mismatch:
    """The same mismatch in the one output of f that has most of it, if it shows there."""
    line = mismatch.line
    problem, weights = line.objective.problem, line.objective.weights
    if np.count_nonzero(weights) == 1:
        return mismatch
    move = line.direction * mismatch.slope.step * RATIO / SPAN
    ahead, behind = problem.x.copy(), problem.x.copy()
    ahead[line.entries] += move
    behind[line.entries] -= 0 if line.one_sided else move
    changes = problem.value(ahead) - problem.value(behind)
    errors = changes - problem.derivative @ np.nan_to_num(ahead - behind)
    row = _only_output(problem, int(np.argmax(np.abs(weights * errors))), line.objective.rng)
    try:
        judge(LineThroughX(row, line.entries, line.direction, one_sided=line.one_sided))
    except Mismatch as narrower:
        return narrower
    return mismatch


def _only_output(problem: Problem, row: int, rng: np.random.Generator) -> Objective:
    return Objective(problem, 1.0 * (np.arange(problem.output.size) == row), rng)


def describe_non_finite(problem: Problem, rng: np.random.Generator) -> GradientResult:
    """NaN is always wrong. Infinity is wrong where f has a slope that can be measured."""
    bad = ~np.isfinite(problem.derivative)
    nans = np.isnan(problem.derivative)
    row, entry = (int(i) for i in np.unravel_index(np.argmax(nans if nans.any() else bad), bad.shape))
    claimed = float(problem.derivative[row, entry])
    place, fields = _place(problem, row, entry)
    finite = copy(problem)
    finite.derivative = np.where(bad, 0.0, problem.derivative)
    slope = measure(LineThroughX(_only_output(finite, row, rng), np.array([entry]), np.ones(1)))
    problem.evaluations = finite.evaluations
    has_slope = slope.fits and slope.uncertainty < np.inf
    if not (nans.any() or has_slope):
        return GradientResult(
            "inconclusive", f"grad gives {claimed} at {place}, where f has no finite slope", **fields
        )
    return GradientResult(
        "wrong",
        f"grad gives {claimed} at {place}",
        claimed=claimed,
        measured=slope.measured if has_slope else None,
        cause=f"NaN or infinity in {bad.sum()} of {bad.size} entries, as from 0/0, 0 * inf or an overflow",
        **fields,
    )


def _place(problem: Problem, row: int | None, entry: int) -> tuple[str, dict[str, Any]]:
    """An entry of the derivative, in words and as fields of the result."""
    parameter = problem.parameters.owner(entry)
    index, output_index = parameter.locate(entry), None
    words = parameter.name + (str(list(index)) if index else "")
    if parameter.is_complex:
        words += ".imag" if (entry - parameter.span.start) % 2 else ".real"
    if problem.output.size > 1 and row is not None:
        output_index = tuple(int(i) for i in np.unravel_index(row, problem.output_shape))
        words += f", for output {list(output_index)}"
    return words, {"parameter": parameter.name, "index": index, "output_index": output_index}
