"""Find rounding that the dtype does not show.

A function that casts to float32 inside, or adds and subtracts a large number, is a staircase. On
one stair it looks perfectly smooth, with the wrong slope. The height of a stair is its real noise.
"""

from collections.abc import Callable

from verify.gradient.line import RATIO, SPAN, Line, Slope

HALVINGS = 16
ABRUPT = 3000.0  # A smooth function's misfit grows by less than this from one window to the next.
FINE_STAIR = 1e-3  # Wider stairs than this, relative to x, may be meant: think of round(x).


def measure(line: Line) -> Slope:
    """The slope along `line`, taken across the stairs if the narrow windows lie on one."""
    slope = line.descend()
    while slope.rung > line.first_rung and slope.step < FINE_STAIR * SPAN * max(
        line.scale, line.objective.problem.typical
    ):
        above = line.window(slope.rung - 1)
        abrupt = above.misfit > ABRUPT * max(line.objective.noise, slope.misfit)
        if not (abrupt and allow_for_stairs(line, slope)):
            break
        slope = line.descend()
    return slope


def allow_for_stairs(line: Line, slope: Slope) -> bool:
    """Look for a jump in f just beyond the window of `slope`. If there is one, raise the noise."""
    objective = line.objective

    def departure(t: float) -> float:
        return line.excess(t) - slope.error * t - slope.kink * abs(t) - slope.curvature * t * t

    ends = [slope.step * RATIO] if line.one_sided else [slope.step * RATIO, -slope.step * RATIO]
    end, at_end = max(((t, departure(t)) for t in ends), key=lambda pair: abs(pair[1]))
    height = jump_height(departure, end, at_end, 8 * max(objective.noise, slope.misfit))
    if not height:
        return False
    objective.noise = height / 2
    # Many staircases add up to more than one stair. Measure their sum where they average out best.
    averaged = [
        wider for wider in line.wider_windows(slope, line.longest_step)[2:] if wider.misfit < 300 * height
    ]
    if averaged:
        best = min(averaged, key=lambda wider: max(wider.misfit, height) / wider.step)
        objective.noise = max(objective.noise, objective.scatter(line.excess, best.step / SPAN))
    line.widen()
    return True


def jump_height(curve: Callable[[float], float], end: float, at_end: float, noise: float) -> float:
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
