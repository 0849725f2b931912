"""Tests for what can spoil the quick form of a value, so that generated code takes its careful form."""

from typing import Any

import numpy as np


def any_not_finite(x: Any) -> bool:
    finite = np.isfinite(x)
    return np.count_nonzero(finite) != finite.size


def any_huge(x: Any) -> bool:
    moderate = np.abs(x) < 1e12
    return np.count_nonzero(moderate) != moderate.size


def tiny_of(x: Any) -> float:
    """A difference from 1 that is smaller has lost two fifths of its digits."""
    return 2e-3 if x.itemsize == 4 else 5e-7


def any_tiny(x: Any) -> bool:
    return bool(np.count_nonzero(np.abs(x) < tiny_of(x)))


def any_saturated(p: Any) -> bool:
    ends = np.fmin.reduce(p, None, initial=0.5), 1 - np.fmax.reduce(p, None, initial=0.5)
    return min(ends) < tiny_of(p)


def any_small_excess(x: Any) -> bool:
    return bool(np.count_nonzero(x < 0.0625))


def any_underflow(log: Any) -> bool:
    return bool(np.count_nonzero(log < -60))
