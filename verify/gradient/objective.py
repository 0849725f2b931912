"""One number computed from x, its claimed gradient, and how much rounding blurs each."""

from collections.abc import Callable

import numpy as np

from verify.gradient.arrays import Floats, Indices, dot, norm
from verify.gradient.problem import Problem

SMALLEST_RELATIVE_ERROR = 1e-9  # Below this, a difference is a constant written to ten digits, not a bug.
SMALLEST_WEIGHT = 0.35


def random_weights(rng: np.random.Generator, size: int) -> Floats:
    """Random signs and sizes. None is near zero, so an error in a single entry always shows."""
    draws = rng.uniform(SMALLEST_WEIGHT - 1, 1 - SMALLEST_WEIGHT, size)
    return draws + np.copysign(SMALLEST_WEIGHT, draws)


class Objective:
    """A weighted sum of the outputs of f; for the usual loss, f itself."""

    def __init__(self, problem: Problem, weights: Floats, rng: np.random.Generator) -> None:
        self.problem, self.weights, self.rng = problem, weights, rng
        self.gradient = self._combine(problem.derivative)
        self.relative_rounding = max(SMALLEST_RELATIVE_ERROR, problem.epsilon**0.75)
        self.noise = self.rounding_of(problem.output)
        self._measure_noise()

    def _combine(self, derivative: Floats) -> Floats:
        return np.einsum("i,ij", self.weights, derivative)

    def rounding_of(self, output: Floats) -> float:
        """The least noise that an output of this size has, from being stored at all."""
        return 0.3 * self.problem.output_epsilon * norm(self.weights * output)

    def change(self, entries: Indices | slice, step: Floats) -> tuple[float, float]:
        """How much f changes when `entries` take `step`, and how much the gradient says it should."""
        problem, point = self.problem, self._point_after(entries, step)
        change = float(self.weights @ (problem.value(point) - problem.output))
        taken = point[entries]  # the step as it was really rounded
        taken -= problem.x[entries]
        if problem.has_infinite:
            np.copyto(taken, step, where=problem.infinite[entries])
        return change, dot(self.gradient[entries], taken)

    def gradient_after(self, entries: Indices | slice, step: Floats) -> Floats:
        return self._combine(self.problem.derivative_at(self._point_after(entries, step)))

    def _point_after(self, entries: Indices | slice, step: Floats) -> Floats:
        if isinstance(entries, slice):
            return self.problem.x + step
        point = self.problem.x.copy()
        point[entries] += step
        return point

    def excess(self, entries: Indices | slice, step: Floats) -> float:
        """The part of the change in f that the gradient does not explain."""
        change, predicted = self.change(entries, step)
        return change - predicted

    def scatter(self, curve: Callable[[float], float], width: float) -> float:
        """The standard deviation of `curve` about a quartic, between 0 and `width`; 0 outside the domain."""
        count, degree = 12, 4
        places = (np.arange(1, count + 1) - self.rng.uniform(0, 0.8, count)) / count
        values = np.array([curve(width * place) for place in places])
        if not np.isfinite(values).all():
            return 0.0
        basis, _ = np.linalg.qr(np.vander(places, degree + 1))
        return norm(values - basis @ (basis.T @ values)) / (count - degree - 1) ** 0.5

    def wider_noise(self) -> float:
        """The noise over the last third of the digits of x, still too short a way for f to bend much."""
        step = (
            -self.problem.x * self.problem.epsilon ** (2 / 3) * self.rng.uniform(0.5, 1, self.problem.x.size)
        )
        return self.scatter(
            lambda t: self.excess(slice(None), np.nan_to_num(t * step, posinf=0, neginf=0)), 1.0
        )

    def _measure_noise(self) -> None:
        """Watch f and grad over a few units in the last place, where all they do is round.

        The points lie on one side of x, so that a kink at x is not taken for noise. They move
        towards zero, and upwards from zero, which keeps them inside the usual domains.
        """
        problem, everything = self.problem, slice(None)
        spacing = np.maximum(problem.spacing, problem.output_epsilon * problem.magnitude)
        unit = np.where(problem.x > 0, -1.0, 1.0) * np.exp2(np.floor(np.log2(spacing)))
        reach = min(16, int(problem.epsilon**-0.25))
        step = unit * self.rng.integers(1, reach + 1, unit.size)
        self.noise = max(self.noise, self.scatter(lambda t: self.excess(everything, t * step), 8.0))

        first, second, third = (self.gradient_after(everything, k * step) for k in (1, 2, 3))
        # An honest gradient is the exact one at a point about one unit away, plus its own rounding.
        blur = np.abs(first - 2 * second + third) + np.abs(third - first) / reach
        self.gradient_noise = np.nan_to_num(blur, nan=0.0, posinf=0.0)
        self.gradient_beside = first
