"""Decide whether a disagreement on a line is the gradient's fault. Every other cause is tried first."""

from dataclasses import replace

import numpy as np

from verify.gradient import kinks
from verify.gradient.line import RATIO, RUNGS, SPAN, Line, Slope
from verify.gradient.staircase import allow_for_stairs, jump_height, measure

FLOAT32_EPSILON = 2.0**-23


class Mismatch(Exception):
    """The gradient is wrong along `line`, which moves as few entries as would show it."""

    def __init__(self, line: Line, slope: Slope, entry: int) -> None:
        self.line, self.slope, self.entry = line, slope, entry


def judge(line: Line) -> Slope:
    """The slope along `line`, if the gradient may be right there. Raises Mismatch otherwise."""
    slope = measure(line)
    if not slope.disagrees:
        return slope
    narrow = kinks.fewest_entries(line, slope) if slope.on_kink else _worst_entry(line, slope)
    for suspect in (narrow, line):
        verdict = _cross_examine(suspect)
        if not verdict.disagrees and not verdict.on_kink:
            continue
        if verdict.on_kink or kinks.jumping_entries(suspect, verdict).any():
            if not verdict.disagrees or kinks.is_subgradient(suspect, verdict):
                return replace(slope, kink=abs(slope.error) + 3 * slope.uncertainty)
        raise Mismatch(suspect, verdict, int(narrow.entries[0]))
    return verdict


def _worst_entry(line: Line, slope: Slope) -> Line:
    """Halve the entries, keeping the half with more of the error, down to one."""
    rung = RUNGS - 2
    whole = line.sample(slope.rung + rung)[0]
    while line.entries.size > 1:
        half = line.entries.size // 2
        first = line.part(slice(half), slope.step)
        share = first.sample(rung)[0]
        if abs(share) >= abs(whole - share):
            line, whole = first, share
        else:
            line, whole = line.part(slice(half, None), slope.step), whole - share
    return Line(line.objective, line.entries, np.sign(line.direction), one_sided=line.one_sided)


def _cross_examine(line: Line) -> Slope:
    """Measure `line` again, with the noise taken on the spot and the wider windows consulted."""
    objective = line.objective
    slope = measure(line)
    if slope.disagrees and abs(slope.error) < 1000 * slope.tolerance:
        objective.noise = max(objective.noise, objective.scatter(line.excess, slope.step / RATIO))
        slope = measure(line)
    while slope.disagrees:
        wider = line.wider_windows(slope, line.longest_step / (100 if slope.variation else 1))
        widest = next((low for low, high in zip([slope, *wider], wider, strict=False) if not high.fits), None)
        abrupt = widest and line.window(widest.rung - 1).misfit > 30 * objective.noise
        if not (widest and abrupt and allow_for_stairs(line, widest)):
            doubted = _holds_at_wider_steps(slope, wider) or _below_rounding(line, slope)
            return slope.excused() if doubted or _too_fine_to_see(line, slope) else slope
        slope = measure(line)
    return slope


def _holds_at_wider_steps(slope: Slope, wider: list[Slope]) -> bool:
    """Two wider windows side with the claim, so the narrow one may have been misled by rounding."""
    close = [abs(window.error) + window.tolerance < abs(slope.error) / 4 for window in wider]
    return any(low and high for low, high in zip(close, close[1:], strict=False))


def _too_fine_to_see(line: Line, slope: Slope) -> bool:
    """grad describes a feature of f narrower than the window, and is right on average across it."""
    beside = float(line.objective.gradient_beside[line.entries] @ line.direction)
    if line.one_sided or not abs(beside - slope.claimed) < abs(slope.error) / 4:
        return False
    places = np.linspace(-1, 1, 4) * slope.step * RATIO / SPAN
    claims = [line.claimed_at(t) - slope.measured for t in places]
    return min(claims) - abs(slope.error) / 4 < 0 < max(claims) + abs(slope.error) / 4 and not (
        abs(np.mean(claims) + slope.error) < abs(slope.error) / 4
    )


def _below_rounding(line: Line, slope: Slope) -> bool:
    """A saturated f or grad, such as log(1 + tiny) or sigmoid(large) - 1, has rounded the slope away."""
    objective = line.objective
    if slope.variation == 0 and abs(slope.error) * line.scale < 8 * FLOAT32_EPSILON:
        return True
    largest_stair = 4 * objective.problem.epsilon
    if abs(slope.error) > largest_stair * line.entries.size:
        return False
    for side in (1, -1):
        for t in side * np.geomspace(objective.problem.epsilon, 64, 40) * line.scale:
            if change := line.claimed_at(t) - slope.claimed:
                stair = jump_height(lambda t: line.claimed_at(t) - slope.claimed, t, change, 0.0)
                if abs(slope.error) < 4 * stair * line.entries.size and stair < largest_stair:
                    return True
                break
    return False
