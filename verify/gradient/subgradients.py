"""Kinks: points where f has no single slope, and any mixture of the slopes close by is right."""

import numpy as np

from verify.gradient.arrays import Floats
from verify.gradient.line import RUNGS, SPAN, LineThroughX, Slope
from verify.gradient.objective import random_weights

NEIGHBOURS, OFTEN = 96, 6
FAILED_SPLITS = 20
HINT_DRAWS = 4
SHARP = 30.0


def _radius(line: LineThroughX, slope: Slope) -> float:
    """How far to look around x: far enough for the kink to rise above the noise, and no further."""
    sharpness = max(abs(slope.error), abs(slope.kink)) / slope.uncertainty
    # Within a few units in the last place, rounding would make new ties.
    radius = min(slope.step, max(100 * slope.step / sharpness, 1000 * line.shortest_step))
    return max(radius, 4 * line.shortest_step)


def jumps(line: LineThroughX, slope: Slope) -> Floats:
    """For each entry of `line`, how far grad jumps at x, or 0. A hint only: it trusts grad."""
    objective, everything = line.objective, slice(None)
    at_x = objective.gradient[line.entries]
    jump, roughest, roughness = np.zeros((3, at_x.size))
    for _ in range(HINT_DRAWS):
        move = random_weights(objective.rng, objective.gradient.size) * _radius(line, slope) / SPAN
        for side in (move, -move):
            near, middle, far = (
                objective.gradient_after(everything, k * side)[line.entries] for k in (1, 2, 3)
            )
            # Second differences, once through x and once beside it.
            jump = np.fmax(jump, np.abs(at_x - 2 * near + middle))
            beside = np.nan_to_num(np.abs(near - 2 * middle + far))
            # Keep the second largest, since one ray may cross another kink by chance.
            roughest, roughness = (
                np.maximum(roughest, beside),
                np.maximum(roughness, np.minimum(roughest, beside)),
            )
    return np.where(jump > 6 * roughness, jump, 0.0)


def fewest_entries(line: LineThroughX, slope: Slope) -> LineThroughX:
    """Drop entries while the claim stays outside the two one-sided slopes.

    That alone proves nothing where kinks bend both ways, but few entries meet few kinks, and
    `may_be_subgradient` can then visit every side of them.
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


def may_be_subgradient(line: LineThroughX, slope: Slope) -> bool:
    """Whether the claim lies among the slopes that f has, in this direction, at points around x."""
    objective, everything = line.objective, slice(None)
    if abs(slope.error) < SHARP * slope.uncertainty:
        return True  # the sides of the kink cannot be told apart
    radius = _radius(line, slope)
    step, margin = radius / SPAN, slope.uncertainty * slope.step / radius
    errors = [slope.error - slope.kink, slope.error + slope.kink]
    for _ in range(NEIGHBOURS):
        start = objective.rng.uniform(-1, 1, objective.gradient.size) * radius
        # Among many ties, an entry rarely comes first, last or in the middle unless it is put there.
        start[line.entries] *= objective.rng.choice([0.1, 1.0, 3.0], line.entries.size)
        end = start.copy()
        end[line.entries] += step * line.direction
        errors.append((objective.excess(everything, end) - objective.excess(everything, start)) / step)
        if np.nanmin(errors) <= margin and np.nanmax(errors) >= -margin:
            return True
    # If the slope nearest to the claim is rare in the sample, there may be nearer ones not seen.
    distances = np.abs(errors)[np.isfinite(errors)]
    nearest, width = distances.min(), np.ptp(distances)
    # One entry on kinks that bend both ways has slopes beyond its own two, equally far on either side.
    if line.entries.size == 1 and nearest < width - 2 * abs(slope.kink):
        return True
    seen = np.count_nonzero(distances - nearest <= max(width / 100, margin))
    return bool(seen < OFTEN and nearest < 2 * width)
