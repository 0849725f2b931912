"""Put what the lines showed into a result."""

from typing import Any

import numpy as np

from verify.gradient.arrays import norm
from verify.gradient.diagnosis import Diagnosis
from verify.gradient.line import RATIO, SPAN, Line
from verify.gradient.objective import Objective
from verify.gradient.problem import Problem
from verify.gradient.result import GradientResult
from verify.gradient.staircase import measure
from verify.gradient.survey import DIRECTIONS, WORST_SENSITIVITY, Survey, smallest_visible
from verify.gradient.trial import Mismatch, judge


def describe_agreement(problem: Problem, surveys: list[Survey]) -> GradientResult:
    """No line disagreed: "right" if they were sharp enough to mean something."""
    everything = slice(None)
    size, resolution = norm(problem.derivative), _resolution(surveys, everything)
    is_zero = _is_zero(surveys, everything)
    # A zero gradient has no size for errors to be relative to.
    unit = 1.0 if is_zero or not size else size
    slopes = [slope for survey in surveys for slope in survey.slopes]
    smooth = [slope for slope in slopes if not slope.on_kink]
    figures: dict[str, Any] = {
        "error": max((abs(slope.error) for slope in smooth), default=0.0) / unit,
        "tolerance": max([slope.tolerance for slope in smooth] or [slope.uncertainty for slope in slopes])
        / unit,
        "sensitivity": np.inf if is_zero or not size else resolution / size,
        "absolute_sensitivity": resolution,
        "notes": _notes(problem, surveys),
    }
    if is_zero:
        return GradientResult(
            "right", "the gradient is zero to rounding, and so is the slope of f", **figures
        )
    if not resolution <= WORST_SENSITIVITY * size:
        return GradientResult(
            "inconclusive", _why_blind(problem, "the gradient", resolution, size), **figures
        )
    for parameter in problem.parameters.all:
        blur, part = _resolution(surveys, parameter.span), norm(problem.derivative[:, parameter.span])
        scaled = any(parameter.name in survey.scale_checked for survey in surveys)
        if not (blur <= WORST_SENSITIVITY * part or scaled or _is_zero(surveys, parameter.span)):
            reason = _why_blind(problem, f"the gradient for {parameter.name}", blur, part)
            return GradientResult("inconclusive", reason, **figures)
    reason = "the gradient agrees with the slope of f"
    return GradientResult("right", reason, **figures)


def _resolution(surveys: list[Survey], span: slice) -> float:
    resolutions = np.array([survey.resolution_of(span) for survey in surveys[:DIRECTIONS]])
    if surveys[0].objective.weights.size <= DIRECTIONS:
        return norm(resolutions)
    return float(resolutions.max()) * smallest_visible([1.0] * DIRECTIONS)


def _is_zero(surveys: list[Survey], span: slice) -> bool:
    """The gradient is no more than its own rounding, and f has no slope either."""
    return all(
        survey.level[span].all()
        and norm(survey.objective.gradient[span]) <= 8 * norm(survey.objective.gradient_noise[span])
        for survey in surveys
    )


def _why_blind(problem: Problem, name: str, resolution: float, size: float) -> str:
    if resolution == np.inf:
        return "f is not finite on either side of x, so its slope cannot be measured"
    advice = "in float64" if problem.bits < 64 else "without any large constant in f"
    return (
        f"noise or roughness in f would hide a 10% error in {name}: its norm is {size:.2g}, and only an "
        f"error of {resolution:.2g} would show. Check it {advice}, or at another x"
    )


def _notes(problem: Problem, surveys: list[Survey]) -> tuple[str, ...]:
    notes = []
    if count := np.count_nonzero(np.any([survey.on_kink for survey in surveys], axis=0)):
        notes.append(
            f"f has a kink in {count} of {problem.x.size} entries. Any subgradient is accepted there, "
            "and the stated sensitivity covers only the other entries"
        )
    if faint := sorted({name for survey in surveys for name in survey.scale_checked}):
        names = ", ".join(faint[:4]) + (f" and {len(faint) - 4} more" if len(faint) > 4 else "")
        notes.append(
            f"in {names} the gradient is faint: a wrong factor would show, a scattered 10% error might not"
        )
    if problem.refusal:
        notes.append(f"f raised {problem.refusal!r} away from x, which was taken as the edge of its domain")
    return tuple(notes)


def describe_mismatch(mismatch: Mismatch) -> GradientResult:
    cause = (
        None if mismatch.slope.on_kink else Diagnosis(mismatch.line, mismatch.slope, mismatch.entry).cause()
    )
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
    return GradientResult("wrong", reason, cause=cause, **figures, **fields)


def _in_one_output(mismatch: Mismatch) -> Mismatch:
    """The same mismatch in the one output of f that has most of it, if it shows there."""
    line = mismatch.line
    problem, weights = line.objective.problem, line.objective.weights
    if np.count_nonzero(weights) == 1:
        return mismatch
    ahead, behind, move = (
        problem.x.copy(),
        problem.x.copy(),
        line.direction * mismatch.slope.step * RATIO / SPAN,
    )
    ahead[line.entries] += move
    behind[line.entries] -= 0 if line.one_sided else move
    changes = problem.value(ahead) - problem.value(behind)
    errors = changes - problem.derivative @ np.nan_to_num(ahead - behind)
    row = _only_output(problem, int(np.argmax(np.abs(weights * errors))), line.objective.rng)
    try:
        judge(Line(row, line.entries, line.direction, one_sided=line.one_sided))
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
    problem.derivative[bad] = 0.0
    slope = measure(Line(_only_output(problem, row, rng), np.array([entry]), np.ones(1)))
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
