"""Whether f depends on x at all. If it does not, every slope is zero and agreement proves nothing."""

from collections.abc import Iterator

import numpy as np

from verify.gradient.arrays import Floats
from verify.gradient.problem import Problem

# In units of the entries' size. The far ones wake a dead ReLU or a saturated softmax.
DISTANCES = (0.3, 1.0, 3.0, 3.0, 10.0, 1000.0)
HALVINGS = 40


def never_changes(problem: Problem, span: slice, rng: np.random.Generator) -> bool:
    """f gives the same bits wherever the entries in `span` are put."""
    return not any(_change(problem, span, far) for far in _far_points(problem, span, rng))


def is_unused(problem: Problem, span: slice, rng: np.random.Generator) -> bool:
    """A term that is only rounded away still passes a NaN on."""
    return never_changes(problem, span, rng) and not _change(problem, span, np.nan)


def hidden_stair(problem: Problem, rng: np.random.Generator) -> float:
    """The jump with which f first leaves its value at x, if it looks like rounding, or else 0.

    `(term + large) - large` jumps by a power of two. So do floor and sign, but on one entry alone.
    """
    everything, near = slice(None), problem.x
    points = _far_points(problem, everything, rng)
    far = next((point for point in points if 0 < _change(problem, everything, point) < np.inf), near)
    for _ in range(HALVINGS):
        middle = (near + far) / 2
        near, far = (near, middle) if _change(problem, everything, middle) else (middle, far)
    height = _change(problem, everything, far)
    visible = height > 4 * problem.output_epsilon * np.abs(problem.output).max()
    is_meant = height in (1, 2) and _one_entry_suffices(problem, far)
    return height if visible and np.frexp(height)[0] == 0.5 and not is_meant else 0.0


def _one_entry_suffices(problem: Problem, far: Floats) -> bool:
    """Whether f already changes when a single entry of x moves to its place in `far`."""
    span = slice(0, far.size)
    while span.stop - span.start > 1:
        middle = (span.start + span.stop) // 2
        first = slice(span.start, middle)
        span = first if _change(problem, first, far[first]) else slice(middle, span.stop)
    return bool(_change(problem, span, far[span]))


def _far_points(problem: Problem, span: slice, rng: np.random.Generator) -> Iterator[Floats]:
    x = np.where(problem.infinite[span], 0.0, problem.x[span])
    for distance in DISTANCES:
        move = distance * (np.abs(x) + 1) * rng.uniform(0.5, 1.5, x.size)
        yield from (x + sign * move for sign in (1, -1, rng.choice([-1, 1], x.size)))


def _change(problem: Problem, span: slice, values: Floats | float) -> float:
    """The largest change in f when `span` holds `values`; NaN outside the domain."""
    point, refusal = problem.x.copy(), problem.refusal
    point[span] = values
    try:
        return float(np.abs(problem.value(point) - problem.output).max())
    except Exception:  # So far from x, f may fail in any way, which shows that it looked.
        return np.nan
    finally:
        problem.refusal = refusal
