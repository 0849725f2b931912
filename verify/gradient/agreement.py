"""The verdict when no line disagreed: "right" or "inconclusive", and how sharp the check was."""

import numpy as np

from verify.gradient.arrays import norm
from verify.gradient.dependence import hidden_stair, is_unused
from verify.gradient.problem import Problem
from verify.gradient.result import GradientResult, listed
from verify.gradient.survey import DIRECTIONS, WORST_SENSITIVITY, Survey, smallest_visible

FAINTEST_SLOPE = 0.1  # An array with a zero gradient is unchecked if rounding could hide this much.


def describe_agreement(problem: Problem, surveys: list[Survey]) -> GradientResult:
    everything = slice(None)
    size, resolution = norm(problem.derivative), _resolution(surveys, everything)
    is_zero = _is_zero(surveys, everything)
    slopes = [slope for survey in surveys for slope in survey.slopes]
    smooth = [slope for slope in slopes if not slope.on_kink]
    error = max((abs(slope.error) for slope in smooth), default=0.0)
    tolerance = max([slope.tolerance for slope in smooth] or [slope.uncertainty for slope in slopes])
    has_size = size > 0 and not is_zero  # errors cannot be relative to a zero gradient
    unused = _unused(problem, surveys[0].objective.rng)
    doubt = _doubt_of_zero(problem, surveys) if is_zero else _doubt(problem, surveys, unused)
    agreement = "is zero to rounding, and so is" if is_zero else "agrees with"
    return GradientResult(
        "inconclusive" if doubt else "right",
        doubt or f"the gradient {agreement} the slope of f",
        error=error / size if has_size else error,
        tolerance=tolerance / size if has_size else tolerance,
        sensitivity=resolution / size if has_size else np.inf,
        absolute_sensitivity=resolution,
        notes=_notes(problem, surveys, unused),
    )


def _unused(problem: Problem, rng: np.random.Generator) -> list[str]:
    """The arrays that f does not read, when it reads others."""
    arrays = [p for p in problem.parameters.all if p.array.size]
    silent = [p for p in arrays if len(arrays) > 1 and not problem.derivative[:, p.span].any()]
    return [p.name for p in silent if is_unused(problem, p.span, rng)]


def _doubt_of_zero(problem: Problem, surveys: list[Survey]) -> str | None:
    """An f that only wavers by its rounding is constant, unless that rounding could hide an ordinary slope.

    Neither f nor a zero gradient gives a scale to go by, so numbers near 1 set the standard.
    """
    noise = max((survey.objective.noise for survey in surveys if not survey.stationary.all()), default=0.0)
    ordinary = problem.epsilon**0.75
    if noise > ordinary:
        return _why_hidden(problem, "the gradient", _resolution(surveys, slice(None)))
    stair = 0.0 if problem.derivative.any() else hidden_stair(problem, surveys[0].objective.rng)
    if stair > ordinary:
        return f"the gradient is zero, but f is rounded to steps of {stair:.2g}. {_advice(problem)}"
    return None


def _doubt(problem: Problem, surveys: list[Survey], unused: list[str]) -> str | None:
    """Why the lines were too blunt to mean anything, for the whole gradient or for one array."""
    scale_checked = {name for survey in surveys for name in survey.scale_checked}
    parts = {"the gradient": slice(None)} | {
        f"the gradient for {p.name}": p.span
        for p in problem.parameters.all
        if p.name not in scale_checked and p.name not in unused
    }
    for name, span in parts.items():
        resolution, size = _resolution(surveys, span), norm(problem.derivative[:, span])
        if resolution <= WORST_SENSITIVITY * size:
            continue
        if not _is_zero(surveys, span):
            return _why_blind(problem, name, resolution, size)
        bends = all(survey.stationary[span].all() for survey in surveys)
        if not (size or bends) and resolution > FAINTEST_SLOPE:
            return _why_hidden(problem, name, resolution)
    return None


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
    return (
        f"noise or roughness in f would hide a 10% error in {name}: its norm is {size:.2g}, and only an "
        f"error of {resolution:.2g} would show. {_advice(problem)}"
    )


def _why_hidden(problem: Problem, name: str, resolution: float) -> str:
    return f"{name} is zero, but rounding in f would hide a slope of {resolution:.2g}. {_advice(problem)}"


def _advice(problem: Problem) -> str:
    how = "in float64" if problem.bits < 64 else "without any large constant in f"
    return f"Check it {how}, or at another x"


def _notes(problem: Problem, surveys: list[Survey], unused: list[str]) -> tuple[str, ...]:
    notes = []
    if count := np.count_nonzero(np.any([survey.on_kink for survey in surveys], axis=0)):
        notes.append(
            f"f has a kink in {count} of {problem.x.size} entries. Any subgradient is accepted there, "
            "and the stated sensitivity covers only the other entries"
        )
    if faint := sorted({name for survey in surveys for name in survey.scale_checked}):
        notes.append(
            f"in {listed(faint)} the gradient is faint: a wrong factor would show, "
            "a scattered 10% error might not"
        )
    if unused:
        notes.append(f"f does not use {listed(unused)}, so only a zero gradient was checked there")
    if problem.refusal:
        notes.append(f"f raised {problem.refusal!r} away from x, which was taken as the edge of its domain")
    return tuple(notes)
