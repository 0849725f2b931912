"""Measure the slope of f along one line through x, with an error bar and no step to choose.

f is sampled at x ± h on a ladder of shrinking steps h. Four neighbouring rungs make a window, and
a polynomial is fitted to it. The answer comes from the widest window that fits to within the noise.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from verify.gradient.arrays import Floats, Indices, dot, norm
from verify.gradient.objective import Objective

RATIO = 2.618  # Far from any simple fraction, so that a periodic f cannot look smooth on the ladder.
RUNGS = 4
SPAN = RATIO ** (RUNGS - 1)
FITS = 3.0  # A window fits when its misfit is within this many standard deviations of the noise.
SAFETY = 7.0  # The error bar, in standard deviations.
MOST_WINDOWS = 60


def _fit(*powers: int) -> tuple[Floats, Floats]:
    """Weights on a window's rungs that give the coefficients of `powers`, and the misfit."""
    basis = (RATIO ** -np.arange(RUNGS))[:, None] ** np.array(powers)
    return np.linalg.pinv(basis), np.linalg.svd(basis)[0][:, -1]


# The odd part of f holds the slope. A term |h| in its even part is a kink.
_ODD, _ODD_MISFIT = _fit(1, 3, 5)
_EVEN, _EVEN_MISFIT = _fit(1, 2, 4)
_SLOPE_NOISE = float(np.linalg.norm(_ODD[0])) / 2**0.5
_EVEN_MISFIT_NOISE = float(np.hypot(0.5**0.5, _EVEN_MISFIT.sum()))  # f(x) enters at every rung


@dataclass(frozen=True)
class Slope:
    """What one window says about the slope along a line."""

    rung: int
    step: float
    claimed: float
    error: float  # the measured slope less the claimed one
    uncertainty: float
    kink: float  # half the gap between the slopes on the two sides
    curvature: float
    misfit: float
    fits: bool
    variation: float  # the most that f changes in the window

    @property
    def measured(self) -> float:
        return self.claimed + self.error

    @property
    def tolerance(self) -> float:
        return self.uncertainty + abs(self.kink)

    @property
    def disagrees(self) -> bool:
        return abs(self.error) > self.tolerance

    @property
    def on_kink(self) -> bool:
        return abs(self.kink) > 3 * self.uncertainty

    def excused(self) -> "Slope":
        """The same slope, with an error bar that holds the claim with room to spare."""
        return replace(self, uncertainty=max(self.uncertainty, 5 * abs(self.error)))


class LineThroughX:
    """The points x + t * direction, where only `entries` move.

    At the edge of the domain only t > 0 can be used: such a line is `one_sided`.
    """

    def __init__(
        self,
        objective: Objective,
        entries: Indices,
        direction: Floats,
        step: float | None = None,
        one_sided: bool = False,
    ) -> None:
        self.objective, self.entries, self.direction = objective, entries, direction
        self.one_sided = one_sided
        problem = objective.problem
        # Where many entries move, whole vectors are quicker than indexing.
        self._moving: Indices | slice = entries
        self._velocity = direction
        if entries.size > problem.x.size // 4:
            self._moving, self._velocity = slice(None), np.zeros(problem.x.size)
            self._velocity[entries] = direction
        self._rungs: dict[int, Floats] = {}
        gradient = objective.gradient[entries]
        self.claimed = dot(gradient, direction)
        self._size = max(norm(gradient * direction), abs(self.claimed))
        self.scale = float(problem.magnitude[entries].max()) or min(problem.typical, 1.0)
        self.longest_step = 2 * max(self.scale, problem.typical, 1.0)
        self.shortest_step = 2 * SPAN * float(problem.spacing[entries].max())
        self._top = max(step or self._first_step(), self.shortest_step)
        self.first_rung = 0

    def _first_step(self) -> float:
        """The step beyond which the noise in f no longer matters."""
        useful = SAFETY * _SLOPE_NOISE * self.objective.noise / self.rounding if self.rounding else np.inf
        return min(max(useful, 1e-4 * self.scale), self.longest_step)

    def widen(self) -> None:
        """Start from a longer step from now on, because the noise has turned out larger."""
        self.first_rung = min(0, int(np.log(self._top / self._first_step()) / np.log(RATIO)))

    @cached_property
    def rounding(self) -> float:
        """How far rounding inside grad can move the claimed slope."""
        blur = norm(self.objective.gradient_noise[self.entries] * self.direction)
        return self.objective.relative_rounding * self._size + 3 * blur

    def part(self, keep: Indices | slice, step: float | None = None) -> "LineThroughX":
        return LineThroughX(self.objective, self.entries[keep], self.direction[keep], step, self.one_sided)

    def step(self, rung: int) -> float:
        return self._top * RATIO**-rung

    def excess(self, t: float) -> float:
        return self.objective.excess(self._moving, t * self._velocity)

    def claimed_at(self, t: float) -> float:
        """The slope that grad claims at another point of the line."""
        gradient = self.objective.gradient_after(self._moving, t * self._velocity)
        return dot(gradient[self._moving], self._velocity)

    def sample(self, rung: int) -> Floats:
        """The odd and even parts of the excess at a rung, and the larger change in f."""
        if rung not in self._rungs:
            move = self.step(rung) * self._velocity
            up, up_predicted = self.objective.change(self._moving, move)
            if self.one_sided or not np.isfinite(up):
                down, down_predicted = -up, -up_predicted
            else:
                down, down_predicted = self.objective.change(self._moving, -move)
            ahead, behind = up - up_predicted, down - down_predicted
            self._rungs[rung] = np.array(
                [(ahead - behind) / 2, (ahead + behind) / 2, max(abs(up), abs(down))]
            )
        return self._rungs[rung]

    def secant_error(self, rung: int) -> float:
        return float(self.sample(rung)[0]) / self.step(rung)

    def steepness(self) -> float:
        """The steepest secant seen so far."""
        secants = np.array([sample[2] / self.step(rung) for rung, sample in self._rungs.items()])
        return float(secants[np.isfinite(secants)].max(initial=0.0))

    def window(self, rung: int) -> Slope:
        """The fit to the four rungs from `rung` down."""
        odd, even, changes = np.array([self.sample(rung + i) for i in range(RUNGS)]).T
        step, variation = self.step(rung), float(changes.max())
        misfit = float(
            np.maximum(abs(_ODD_MISFIT @ odd) * 2**0.5, abs(_EVEN_MISFIT @ even) / _EVEN_MISFIT_NOISE)
        )
        if not np.isfinite(misfit):
            return Slope(rung, step, self.claimed, 0.0, np.inf, 0.0, 0.0, np.inf, False, np.inf)
        # The two lowest rungs carry nearly all the weight, so the size of f there sets the rounding.
        noise = max(self.objective.noise, self.objective.problem.output_epsilon * float(changes[-2]))
        to_slope = SAFETY * _SLOPE_NOISE * (1 + self.one_sided) / step
        fits = misfit <= FITS * noise or misfit * to_slope <= self.rounding
        uncertainty = to_slope * max(noise, misfit if fits else 30 * misfit) + self.rounding
        kink, curvature, _ = map(float, _EVEN @ even / step)
        error = float(_ODD[0] @ odd) / step
        return Slope(
            rung, step, self.claimed, error, uncertainty, kink, curvature / step, misfit, fits, variation
        )

    def descend(self) -> Slope:
        """The widest window that fits, or else the narrowest."""
        for rung in range(self.first_rung, MOST_WINDOWS):
            slope = self.window(rung)
            if slope.fits or self.step(rung + 1) < self.shortest_step:
                break
        return slope

    def wider_windows(self, slope: Slope, up_to: float) -> list[Slope]:
        """The windows above `slope`, as far as the step `up_to`."""
        count = int(np.log(up_to * RATIO / slope.step) / np.log(RATIO))
        return [self.window(slope.rung - i) for i in range(1, min(count, MOST_WINDOWS) + 1)]
