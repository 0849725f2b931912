"""A root near a start, for equations that are dear to evaluate and may be fewer than their unknowns."""

from collections.abc import Callable

import numpy as np

_STEPS = 21
_MOST_STALLS = 3  # steps that do not halve the error
_MET = 1e-13
_NUDGE = 1e-7
_FARTHEST = 1e4


def find_root(
    residuals: Callable[[np.ndarray], np.ndarray], error: np.ndarray, count: int
) -> np.ndarray | None:
    """Broyden's method with the shortest steps, from `count` zeros, where the residuals are `error`."""
    values, slopes, stalls = np.zeros(count), None, 0
    for _ in range(_STEPS if error.size else 0):
        if not np.isfinite(error).all() or abs(values).max() > _FARTHEST or stalls > _MOST_STALLS:
            break
        if abs(error).max() < _MET:
            return values
        if slopes is None:
            slopes = np.array(
                [(residuals(values + _NUDGE * unit) - error) / _NUDGE for unit in np.eye(count)]
            ).T
        if not np.isfinite(slopes).all():
            break
        step = -np.linalg.lstsq(slopes, error, rcond=1e-6)[0]
        if not step @ step:
            break
        after = residuals(values := values + step)
        if abs(after).max() > abs(error).max() / 2:  # updated slopes would only search along the same line
            slopes, stalls = None, stalls + 1
        else:
            slopes = slopes + np.outer(after - error - slopes @ step, step) / (step @ step)
        error = after
    return None
