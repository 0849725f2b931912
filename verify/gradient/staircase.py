"""Find rounding that the dtype does not show.

A function that casts to float32 inside, or adds and subtracts a large number, is a staircase. On
one stair it looks perfectly smooth, with the wrong slope. The height of a stair is its real noise.
"""

from collections.abc import Callable

from verify.gradient.line import RATIO, SPAN, LineThroughX, Slope

HALVINGS = 16
ABRUPT = 3000.0  # A smooth function's misfit grows by less than this from one window to the next.
MOST_STAIRS = 1000.0  # A misfit of more stair heights than this is the shape of f, not its rounding.
FINE_STAIR = 1e-3  # Wider stairs than this, relative to x, may be meant: think of round(x).


def measure(line: LineThroughX) -> Slope:
    """The slope along `line`, taken across the stairs if the narrow windows lie on them."""
    slope = line.descend()
    while _may_be_on_stairs(line, slope) and allow_for_stairs(line, slope):
        slope = line.descend()
    return slope


def _may_be_on_stairs(line: LineThroughX, slope: Slope) -> bool:
    """Whether f turns rough all at once above `slope`, or looks smoother from further away."""
    widest_stair = FINE_STAIR * max(line.scale, line.objective.problem.typical)
    if slope.rung == line.first_rung or slope.step > SPAN * widest_stair:
        return False
    *wider, above = (line.window(rung) for rung in range(line.first_rung, slope.rung))
    abrupt = above.misfit > ABRUPT * max(line.objective.noise, slope.misfit)
    return abrupt or any(30 * window.misfit / window.step < above.misfit / above.step for window in wider)


def allow_for_stairs(line: LineThroughX, slope: Slope) -> bool:
    """Look for a jump in f just beyond the window of `slope`. True if that raised the noise."""
    objective = line.objective
    output = objective.problem.output

    def departure(t: float) -> float:
        return line.excess(t) - slope.error * t - slope.kink * abs(t) - slope.curvature * t * t

    ends = [slope.step * RATIO] if line.one_sided else [slope.step * RATIO, -slope.step * RATIO]
    end, at_end = max(((t, departure(t)) for t in ends), key=lambda pair: abs(pair[1]))
    height = _jump_height(
        departure, end, at_end, max(8 * objective.rounding_of(output), objective.noise / 30)
    )
    # A jump as large as f itself, beside a slope that agrees, is a branch in f and not rounding.
    is_branch = height > 0.01 * abs(objective.weights @ output) and slope.tolerance < abs(slope.claimed)
    if not height or (is_branch and not slope.disagrees):
        return False
    noise = height / 2
    # Many staircases add up to more than one stair. Measure their sum where they average out best.
    wider = line.wider_windows(slope, line.longest_step)[2:]
    if averaged := [window for window in wider if window.misfit < MOST_STAIRS * height]:
        best = min(averaged, key=lambda window: max(window.misfit, height) / window.step)
        noise = max(noise, objective.scatter(line.excess, best.step / RATIO))
    if noise <= 2 * objective.noise:
        return False
    objective.noise = noise
    line.widen()
    return True


def _jump_height(curve: Callable[[float], float], end: float, at_end: float, noise: float) -> float:
    """The height of a jump above `noise` in a curve from (0, 0) to (end, at_end), or 0.

    Halve the interval, keeping the half that changes more. Only a jump does not shrink with it.
    """
    low, at_low, heights = 0.0, 0.0, []
    for _ in range(HALVINGS):
        if not noise < abs(at_end - at_low) < float("inf"):
            return 0.0
        heights.append(abs(at_end - at_low))
        middle = (low + end) / 2
        at_middle = curve(middle)
        if abs(at_middle - at_low) > abs(at_end - at_middle):
            end, at_end = middle, at_middle
        else:
            low, at_low = middle, at_middle
    return heights[-1] if heights[-1] > heights[-5] / 2 else 0.0
