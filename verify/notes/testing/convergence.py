"""Whether the value very near the point of a limit can be believed."""

import numpy as np

from derive.core.evaluator import Number
from verify.notes.scoping.limits import APPROACH, NEAR_ERROR, RETREAT
from verify.notes.testing.trial import Trial

_NEAR, _FAR = 1e-7, 1e-4
_LEAST_GAIN = 10  # from far to near
_PLAIN_GAP = 0.01  # more than a rounded result can be off by


def converges(trial: Trial) -> bool:
    """Values further away must lead to it. So near the point, (e^{x⁴} − 1) / x⁴ is rounded to 0."""
    if APPROACH not in trial.hidden:
        return True
    values = zip(*(_sides_at(trial, distance) for distance in (0, _NEAR, _FAR)), strict=False)
    gains = [_LEAST_GAIN * abs(near - at) <= abs(far - at) + NEAR_ERROR for at, near, far in values]
    return bool(gains) and all(gains)


def has_another_limit(trial: Trial) -> bool:
    """Whether a limit of plain numbers exists, and is far from the right side."""
    if APPROACH not in trial.hidden or trial.arbitrary or trial.formula.inputs.keys() - trial.hidden:
        return False
    rows = [*trial.first_rows, *trial.other_rows]
    is_far = all(abs(row.left - row.right) > _PLAIN_GAP * max(1, abs(row.left)) for row in rows)
    return is_far and all(row.matches(rows[0].left) for row in rows) and converges(trial)


def _sides_at(trial: Trial, distance: float) -> list[Number]:
    points = trial.positive_rows({RETREAT: lambda x, _: np.full_like(x, distance)})
    return [side for rows in points for row in rows for side in (row.left, row.right)]
