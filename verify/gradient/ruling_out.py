"""Decide whether a disagreement on a line is the gradient's fault. Every other cause is tried first."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from verify.gradient import subgradients
from verify.gradient.arrays import norm
from verify.gradient.line import RATIO, RUNGS, SPAN, LineThroughX, Slope
from verify.gradient.staircase import allow_for_stairs, measure

FLOAT32_EPSILON = 2.0**-23
HALF_NOISE = 1e-4  # relative to f; float32 stays far below it


class Mismatch(Exception):
    """The gradient is wrong along `line`, which moves as few entries as would show it."""

    def __init__(self, line: LineThroughX, slope: Slope, entry: int) -> None:
        self.line, self.slope, self.entry = line, slope, entry


def judge(line: LineThroughX) -> Slope:
    """The slope along `line`, if the gradient may be right there. Raises Mismatch otherwise."""
    slope = measure(line)
    if not slope.disagrees:
        return slope
    if not slope.on_kink:
        # An error spread thinly over many entries shows only on the whole line.
        verdict = _try_in_turn(slope, _worst_entry(line, slope), line)
        if verdict is not None:
            return verdict
    # A line can be smooth though each of its entries meets a kink, as when it keeps a tie.
    verdict = _try_in_turn(slope, subgradients.fewest_entries(line, slope), line)
    return verdict or replace(slope, kink=abs(slope.error) + 3 * slope.uncertainty)


def _try_in_turn(slope: Slope, narrow: LineThroughX, line: LineThroughX) -> Slope | None:
    """Examine a part of the line, then all of it. None if a kink could explain the disagreement."""
    for suspect in (narrow, line):
        verdict = _cross_examine(suspect)
        kinked = slope.on_kink or verdict.on_kink
        if verdict.disagrees:
            kinked = kinked or norm(subgradients.jumps(suspect, verdict)) > abs(verdict.error) / 8
            if not (kinked and subgradients.may_be_subgradient(suspect, verdict)):
                raise Mismatch(suspect, verdict, int(narrow.entries[0]))
        if kinked:
            return None
    return verdict


def _worst_entry(line: LineThroughX, slope: Slope) -> LineThroughX:
    """Halve the entries, keeping the half with more of the error, down to one."""
    rung, owner = RUNGS - 2, line.objective.problem.parameters.owner
    whole = slope.error
    # One secant a half is cheap but crude. A faint error is worth more, until its array is known.
    faint = abs(line.secant_error(slope.rung + rung) - whole) > abs(whole) / 20
    while line.entries.size > 1:
        half = line.entries.size // 2
        first = line.part(slice(half), slope.step)
        careful = faint and owner(line.entries[0]) is not owner(line.entries[-1])
        share = first.descend().error if careful else first.secant_error(rung)
        if abs(share) >= abs(whole - share):
            line, whole = first, share
        else:
            line, whole = line.part(slice(half, None), slope.step), whole - share
    return LineThroughX(line.objective, line.entries, np.sign(line.direction), one_sided=line.one_sided)


def _cross_examine(line: LineThroughX) -> Slope:
    """Measure `line` again, with the noise taken on the spot and the other windows consulted."""
    objective = line.objective
    slope = _confirmed(line)
    if slope.disagrees and abs(slope.error) < 1000 * slope.tolerance:
        objective.noise = max(objective.noise, objective.scatter(line.excess, slope.step / RATIO**2))
        slope = _confirmed(line)
    while slope.disagrees:
        reach = max(line.longest_step / 100, slope.step * SPAN) if slope.variation else np.inf
        wider = line.wider_windows(slope, min(reach, line.longest_step))
        edges = (
            low
            for low, high in pairwise([slope, *wider])
            if high.misfit > 30 * objective.noise and not high.fits
        )
        edge = next(edges, None)
        if not (edge and allow_for_stairs(line, edge)):
            excuses = (_too_coarse, _grad_is_rough, _saturated, _too_fine_to_see)
            doubted = _holds_at_wider_steps(slope, wider) or any(excuse(line, slope) for excuse in excuses)
            return slope.excused() if doubted else slope
        slope = _confirmed(line)
    return slope


def _confirmed(line: LineThroughX) -> Slope:
    """A window can fit by chance, so a disagreement must show in the next narrower one too."""
    slope = measure(line)
    while slope.disagrees:
        narrower = line.window(slope.rung + 1)
        if abs(narrower.error - slope.error) <= abs(slope.error) / 2:
            break
        slope = narrower
    return slope


def _holds_at_wider_steps(slope: Slope, wider: list[Slope]) -> bool:
    """Two wider windows side with the claim, so the narrow one may have been misled by rounding."""
    margin = min(abs(slope.error), abs(slope.claimed)) / 4
    close = [abs(window.error) + abs(window.kink) < margin and window.variation < np.inf for window in wider]
    return any(low and high for low, high in pairwise(close))


def _too_coarse(line: LineThroughX, slope: Slope) -> bool:
    """Under half precision a window spans so few stairs that its error bar is itself a rough guess."""
    objective = line.objective
    coarse = objective.noise > HALF_NOISE * norm(objective.weights * objective.problem.output)
    blunt = not slope.on_kink and slope.uncertainty > max(abs(slope.claimed), abs(slope.measured)) / 3
    return (coarse or blunt) and abs(slope.error) < 3 * slope.tolerance


def _grad_is_rough(line: LineThroughX, slope: Slope) -> bool:
    """grad scatters within the window by as much as the error, as it does after a cancellation."""
    return abs(slope.error) <= slope.tolerance + 4 * line.objective.scatter(
        line.claimed_at, slope.step / RATIO**2
    )


def _too_fine_to_see(line: LineThroughX, slope: Slope) -> bool:
    """grad describes a feature of f narrower than the window, and agrees with f outside it."""
    beside = float(line.objective.gradient_beside[line.entries] @ line.direction)
    if line.one_sided or slope.on_kink or not abs(beside - slope.claimed) < abs(slope.error) / 4:
        return False
    t = slope.step / SPAN
    near, far = ((line.claimed_at(k * t) + line.claimed_at(-k * t)) / 2 for k in (1, 2))
    seen_from_outside = (4 * near - far) / 3
    return abs(seen_from_outside - slope.measured) < abs(slope.error) / 2


def _saturated(line: LineThroughX, slope: Slope) -> bool:
    """f or grad has rounded the slope away, as log(1 + tiny) and sigmoid(large) - 1 do."""
    objective, epsilon = line.objective, line.objective.problem.epsilon
    if slope.variation == 0 and abs(slope.error) * line.scale < 8 * FLOAT32_EPSILON:
        change, _ = objective.change(slice(None), 1e-3 * (objective.problem.magnitude + 1))
        if change == 0:
            return True
    if abs(slope.error) > 4 * epsilon * line.entries.size:
        return False

    def frozen(distance: float) -> bool:
        return all(line.claimed_at(side * distance * line.scale) == slope.claimed for side in (1, -1))

    return frozen(epsilon**0.75) and not (frozen(1) and frozen(64))
