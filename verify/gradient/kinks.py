"""Kinks: points where f has no single slope, and any mixture of the slopes close by is right."""

import numpy as np
from numpy.typing import NDArray

from verify.gradient.line import RUNGS, SPAN, Line, Slope
from verify.gradient.objective import random_weights

NEIGHBOURS = 32
FAILED_SPLITS = 12


def jumping_entries(line: Line, slope: Slope) -> NDArray[np.bool_]:
    """For each entry of `line`, whether grad jumps at x. A hint only: it trusts grad."""
    objective, everything = line.objective, slice(None)
    jumps = np.zeros(line.entries.size, dtype=bool)
    for _ in range(3):
        move = random_weights(objective.rng, objective.gradient.size) * slope.step / SPAN
        for side in (move, -move):
            near, far = (objective.gradient_after(everything, k * side)[line.entries] for k in (1, 2))
            jump = np.abs(near - objective.gradient[line.entries])
            jumps |= jump > 8 * np.abs(far - near) + slope.uncertainty
    return jumps


def fewest_entries(line: Line, slope: Slope) -> Line:
    """Drop entries while the claim stays outside the two one-sided slopes.

    That alone proves nothing where kinks bend both ways, but few entries meet few kinks, and
    `is_subgradient` can then visit every side of them.
    """
    failures, lowest = 0, RUNGS - 1
    while line.entries.size > 1 and failures < FAILED_SPLITS:
        size = line.entries.size
        keep = line.objective.rng.permutation(size)[: size - 1 if size <= 4 else (size + 1) // 2]
        part = line.part(np.sort(keep), slope.step)
        odd, even, _ = part.sample(lowest)
        if abs(odd) - abs(even) > slope.uncertainty * part.step(lowest):
            line, failures = part, 0
        else:
            failures += 1
    return line


def is_subgradient(line: Line, slope: Slope) -> bool:
    """Whether the claim lies among the slopes that f has, in this direction, at points around x."""
    objective, everything = line.objective, slice(None)
    step = slope.step / SPAN
    errors = [slope.error - slope.kink, slope.error + slope.kink]
    for _ in range(NEIGHBOURS):
        start = objective.rng.uniform(-1, 1, objective.gradient.size) * slope.step
        end = start.copy()
        end[line.entries] += step * line.direction
        errors.append((objective.excess(everything, end) - objective.excess(everything, start)) / step)
        if np.nanmin(errors) <= slope.uncertainty and np.nanmax(errors) >= -slope.uncertainty:
            return True
    # With many different slopes in the sample, the extreme ones have probably not been seen.
    ordered = np.sort(np.array(errors)[np.isfinite(errors)])
    width = ordered[-1] - ordered[0]
    kinds = 1 + np.count_nonzero(np.diff(ordered) > max(width / 100, slope.uncertainty))
    return bool(kinds > NEIGHBOURS // 3 and np.abs(ordered).min() < 2 * width)
