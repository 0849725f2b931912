"""When two values count as equal."""

import math

import numpy as np

from verify.notes.meaning.terms import (
    Term,
    walk,
)
from verify.notes.numeric.arrays import Value, axes_of
from verify.notes.numeric.interpreter import half_unit
from verify.notes.numeric.world import (
    Skip,
)

_TOLERANCE = 2e-6  # relative; central differences are good to about 1e-8
UNCERTAIN = 3e-4  # except where a function bends sharply: up to here a gap is no evidence either way
NOISE = 2e-7


def is_close(
    left: np.ndarray, right: np.ndarray, slack: np.ndarray | float, tolerance: float = _TOLERANCE
) -> bool:
    scale = float(_largest(abs(left) + abs(right)))
    if not math.isfinite(scale):
        raise Skip
    return bool(_largest(abs(left - right) - slack) <= NOISE + tolerance * scale)


def _largest(values: np.ndarray | float) -> float:
    return values.max() if isinstance(values, np.ndarray) else values


def is_truncated(exact: np.ndarray, printed: np.ndarray, literal: Term) -> bool:
    unit = 2 * min(half_unit(part.label) for part in walk(literal) if part.kind == "number")
    return unit < 1 and is_close(np.trunc(exact / unit) * unit, printed, 0.0)


def is_rounded_to_whole(exact: np.ndarray, printed: np.ndarray) -> bool:
    """As in e^5 = 148 or σ(10) = 1. A whole number that is off by one is still a slip."""
    is_near = abs(exact - printed) <= 0.001 + 0.01 * abs(printed)
    return bool(np.all(is_near & (np.round(exact) == printed)))


def shape_in_words(value: Value) -> str:
    return ("a number", "a vector", "a matrix", "a higher derivative")[min(len(axes_of(value)), 3)]
