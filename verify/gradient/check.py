"""check_gradient and assert_gradient: from the user's functions to a verdict."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from verify.gradient.agreement import describe_agreement
from verify.gradient.arrays import Floats, InputError, double_precision_allowed, norm
from verify.gradient.dependence import never_changes
from verify.gradient.disagreement import describe_mismatch, describe_non_finite
from verify.gradient.objective import Objective, random_weights
from verify.gradient.parameters import ShapeMismatch
from verify.gradient.problem import Problem
from verify.gradient.result import GradientResult
from verify.gradient.ruling_out import Mismatch
from verify.gradient.survey import DIRECTIONS, WORST_SENSITIVITY, Survey

Function = Callable[[Any], Any]

WIDEST_MARGIN = 0.05

RANDOM = GradientResult(
    "inconclusive", "f is random: it gives different values for the same x. Turn dropout off, or fix its seed"
)
CONSTANT = GradientResult(
    "inconclusive",
    "f gives the same value wherever x is moved, so nothing was checked. Either it ignores its argument, "
    "as a closure over a model does (give a Module to check_backward), or rounding hides its whole slope",
)


def check_gradient(f: Function, grad: Function, x: Any, seed: int = 0) -> GradientResult:
    """Compare `grad(x)` with finite differences of `f`. Steps and tolerances are found by measurement.

    `x` is an array, or a nest of containers of arrays, and is never changed. `grad(x)` is laid out
    like `x`. If `f` returns an array, `grad` returns the Jacobian, with the axes of `f` first.
    The verdict is "right", "wrong" or "inconclusive", and the result is true only for "right".
    """
    __tracebackhide__ = True
    for name, function in (("f", f), ("grad", grad)):
        if not callable(function):
            raise InputError(f"{name} must be a function of x, not {type(function).__name__}")
    rng = own_stream(seed)
    # Probes leave the domain of f on purpose, so its overflows and NaNs are no news.
    with np.errstate(all="ignore"):
        try:
            problem = Problem(f, grad, x)
        except ShapeMismatch as mismatch:
            return wrong_shape(mismatch)
        result = decide(problem, rng)
        if problem.bits < 64 and _needs_second_opinion(problem, result):
            with double_precision_allowed():
                result = _retry_in_double_precision(problem, rng, result)
        return replace(result, evaluations=problem.evaluations)


def assert_gradient(f: Function, grad: Function, x: Any, seed: int = 0) -> GradientResult:
    """Like `check_gradient`, but raise AssertionError unless the verdict is "right"."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    return demand_right(check_gradient(f, grad, x, seed))


def demand_right(result: GradientResult) -> GradientResult:
    __tracebackhide__ = True
    if not result:
        raise AssertionError(f"gradient check is {result}")
    return result


def own_stream(seed: int) -> np.random.Generator:
    """A spawned stream, since the user's own data may well come from default_rng(seed)."""
    return np.random.default_rng(seed).spawn(1)[0]


def wrong_shape(mismatch: ShapeMismatch) -> GradientResult:
    return GradientResult("wrong", str(mismatch), evaluations=1, cause="a wrong shape")


def decide(problem: Problem, rng: np.random.Generator) -> GradientResult:
    if not np.isfinite(problem.output).all():
        return GradientResult("inconclusive", "f(x) is NaN or infinite, so it has no slope to compare with")
    if problem.is_random(calls=1):
        return RANDOM
    if not problem.has_varied and never_changes(problem, slice(None), rng):
        return CONSTANT
    result = _compare(problem, rng)
    # Light dropout gives the same value twice now and then, so look harder before blaming anything else.
    return RANDOM if not result and problem.is_random(calls=2) else result


def _compare(problem: Problem, rng: np.random.Generator) -> GradientResult:
    if not np.isfinite(problem.derivative).all():
        return describe_non_finite(problem, rng)
    if not problem.derivative_repeats():
        reason = "grad gives different results for the same x, though f does not"
        return GradientResult(
            "wrong", reason, cause="grad is random, or adds to a buffer that is not cleared"
        )
    objectives = (Objective(problem, weights, rng) for weights in _output_weights(problem, rng))
    try:
        surveys = [_survey(objective) for objective in objectives]
    except Mismatch as mismatch:
        return describe_mismatch(mismatch)
    if problem.refusal and all(np.isinf(survey.resolution).all() for survey in surveys):
        raise problem.refusal  # f raised at every step tried, so its domain is not to blame
    return describe_agreement(problem, surveys)


def _survey(objective: Objective) -> Survey:
    """A large constant inside f hides its rounding from the first look, and then the steps are far too short.
    So a survey that is too blunt starts again, if a wider look finds more noise."""
    noise, survey = objective.noise, Survey(objective)
    if survey.resolution_of(slice(None)) > WORST_SENSITIVITY * norm(objective.gradient):
        objective.noise = max(objective.noise, objective.wider_noise())
        if objective.noise > 3 * noise:
            return Survey(objective)
    return survey


def _needs_second_opinion(problem: Problem, result: GradientResult) -> bool:
    if result:  # a zero may be a slope that was rounded away
        return not all(problem.derivative[:, p.span].any() for p in problem.parameters.all if p.array.size)
    # Half precision leaves so little room above the noise that a "wrong" is in doubt too.
    return result.verdict == "inconclusive" or problem.bits < 32


def rounding_margin(narrow: Problem) -> float:
    """How far, relatively, a gradient in float64 may lie from that of `narrow` and still be the same."""
    return min(4 * narrow.epsilon**0.5, WIDEST_MARGIN)


def _retry_in_double_precision(
    narrow: Problem, rng: np.random.Generator, first: GradientResult
) -> GradientResult:
    """Decide with x in float64, if f and grad accept that and grad still gives the same result."""
    try:
        wide = narrow.in_double_precision()
    except Exception:  # They were never promised to work on another dtype.
        return first
    margin, size = rounding_margin(narrow), norm(wide.derivative)
    comparable = wide.bits == 64 and norm(wide.derivative - narrow.derivative) <= margin * size
    wide.evaluations += narrow.evaluations  # one budget for both
    result = decide(wide, rng) if comparable else first
    narrow.evaluations = wide.evaluations
    if not (comparable and (result or (result.verdict == "wrong" and result.error > margin))):
        return first
    if first and result:
        return first
    note = f"rounding hid too much, so x was checked in float64, where grad is the same to {margin:.2g}"
    return replace(
        result,
        sensitivity=result.sensitivity + margin,
        absolute_sensitivity=result.absolute_sensitivity + margin * size,
        notes=(*result.notes, note),
    )


def _output_weights(problem: Problem, rng: np.random.Generator) -> Iterator[Floats]:
    """Weights that reduce the outputs of f to one number: each output alone if they are few."""
    outputs = problem.output.size
    if outputs <= DIRECTIONS:
        yield from np.eye(outputs)
        return
    for _ in range(DIRECTIONS):
        yield random_weights(rng, outputs)
    # Large rows of a Jacobian drown small ones, so the small ones get a turn of their own.
    sizes = np.abs(problem.derivative).max(axis=1)
    for _ in range(DIRECTIONS):
        small = sizes < sizes.max() * problem.epsilon**0.3
        if not small.any():
            return
        yield random_weights(rng, outputs) * small
        sizes = np.where(small, sizes, 0.0)
