"""What a check is, and the ways in which one measures an error."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from math import inf, nan
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from verify.gradient import check_gradient

Grade = Literal["pass", "FAIL", "skipped"]

ROUNDING = 1e-12  # for two routes to the same float64 values
SMALLEST_FAULT = 1e-4  # finite differences pass only if a relative error of this size would have shown


@dataclass(frozen=True)
class Outcome:
    status: Grade
    error: float = nan
    tolerance: float = nan
    note: str = ""


@dataclass(frozen=True)
class Result:
    """One row of the table."""

    name: str
    outcome: Outcome


@dataclass(frozen=True)
class Check:
    name: str
    measure: Callable[[], Outcome]

    def run(self) -> Result:
        try:
            with np.errstate(all="ignore"):  # an overflow or a NaN shows in the error
                return Result(self.name, self.measure())
        except Exception as error:  # Whatever broke, the other checks still have something to say.
            return Result(self.name, Outcome("FAIL", note=f"raised {type(error).__name__}: {error}"))


def run_all(checks: Iterable[Check]) -> list[Result]:
    return [check.run() for check in checks]


def within(error: float, tolerance: float) -> Outcome:
    """NaN fails."""
    return Outcome("pass" if error <= tolerance else "FAIL", float(error), tolerance)


def agreement(actual: ArrayLike, expected: ArrayLike, tolerance: float = ROUNDING) -> Outcome:
    """The largest absolute difference."""
    if np.shape(actual) != np.shape(expected):
        return Outcome("FAIL", note=f"the shape is {np.shape(actual)}, and should be {np.shape(expected)}")
    return within(np.abs(np.subtract(actual, expected)).max(), tolerance)


def relative_agreement(actual: ArrayLike, expected: ArrayLike) -> Outcome:
    """The largest difference, as a share of the largest expected value."""
    scale = np.abs(expected).max() or 1.0
    return agreement(np.divide(actual, scale), np.divide(expected, scale))


def finite_differences(f: Callable[[Any], Any], gradient: Callable[[Any], Any], x: Any) -> Outcome:
    result = check_gradient(f, gradient, x)
    if not result:
        cause = f" (likely cause: {result.cause})" if result.cause else ""
        return Outcome("FAIL", result.error, result.tolerance, f"{result.verdict}: {result.reason}{cause}")
    if result.sensitivity > SMALLEST_FAULT:
        note = f"a relative error of {SMALLEST_FAULT:g} would not have shown"
        return Outcome("FAIL", result.error, result.tolerance, note)
    return Outcome("pass", result.error, result.tolerance)


def worst(cases: Iterable[tuple[str, Outcome]]) -> Outcome:
    """Of several named cases, the first that fails, or else the one that comes closest to its tolerance."""
    name, outcome = max(cases, key=lambda case: _share_of_tolerance(case[1]))
    if outcome.status == "pass":
        return outcome
    return replace(outcome, note=f"{name}: {outcome.note}" if outcome.note else name)


def _share_of_tolerance(outcome: Outcome) -> float:
    if outcome.status == "FAIL":
        return inf
    return outcome.error / outcome.tolerance if outcome.error else 0.0
