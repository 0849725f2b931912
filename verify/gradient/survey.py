"""Choose the lines along which a gradient is tested, and record how small an error they would show."""

import numpy as np

from verify.gradient import kinks
from verify.gradient.arrays import Floats, Indices, norm
from verify.gradient.line import RATIO, Line, Slope
from verify.gradient.objective import Objective, random_weights
from verify.gradient.trial import judge

MISS_CHANCE = 1e-3  # of an error as large as the stated sensitivity
DIRECTIONS, MOST_DIRECTIONS = 3, 16
GOOD_SENSITIVITY = 0.01
BAND_OCTAVES, MOST_BANDS = 10, 6
KINK_SAMPLE = 8
BUDGET = 300  # evaluations of f after which nothing is refined any further


def hiding_factor(draws: int) -> float:
    """How many times the tolerance an error must be, to show in at least one of `draws` random sums."""
    return 1.5 / MISS_CHANCE ** (1 / draws)


class Survey:
    """Tests every entry of one objective's gradient. Raises Mismatch on finding a wrong one.

    Entries are tested in groups. `resolution` holds, for each entry, the norm that an error in its
    group would need in order to be caught.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        size = objective.gradient.size
        self.resolution = np.full(size, np.inf)
        self.on_kink = np.zeros(size, dtype=bool)
        self.level = np.zeros(size, dtype=bool)  # entries along which f has no slope worth the name
        self.slopes: list[Slope] = []
        self._first_evaluation = objective.problem.evaluations
        self._size = norm(objective.gradient)

        bands = _bands(objective.problem.magnitude)
        for band in bands:
            self._test(band)
        for band in bands:
            self._test_small_entries(band)
        self._test_faint_parameters()

    def resolution_of(self, span: slice) -> float:
        """The norm that an error within `span` would need, however it is spread over the groups."""
        return norm(np.unique(self.resolution[span]))

    def _may_refine(self) -> bool:
        return self.objective.problem.evaluations - self._first_evaluation < BUDGET

    def _test_small_entries(self, entries: Indices) -> None:
        """Large entries of a gradient drown small ones, so test the small ones again without them."""
        while self._may_refine():
            sizes, before = np.abs(self.objective.gradient[entries]), self.resolution[entries]
            small = (sizes < np.minimum(1000 * before, sizes.max() / 30)) & ~self.on_kink[entries]
            if not small.any():
                return
            entries = entries[small]
            self._test(entries)
            if not self.resolution[entries].max() < before[small].max() / 4:
                return

    def _test_faint_parameters(self) -> None:
        """Test on its own each array whose gradient was too faint beside the others."""
        parameters = self.objective.problem.parameters.all
        for parameter in parameters if len(parameters) > 1 else ():
            span = parameter.span
            size = norm(self.objective.gradient[span])
            allowance = BUDGET * (1 + 5 * (self.resolution.size < 100_000))
            affordable = self.objective.problem.evaluations - self._first_evaluation < allowance
            if affordable and self.resolution_of(span) > 0.1 * size and not self.level[span].all():
                self._test(np.arange(span.start, span.stop), size)

    def _test(self, entries: Indices, size: float | None = None) -> None:
        """Test a group, and set apart the entries in it that sit on a kink."""
        wanted = GOOD_SENSITIVITY * (self._size if size is None else size)
        lines = self._walk(entries, wanted)
        line, slope = max(lines, key=lambda pair: pair[1].on_kink)
        if slope.on_kink:
            jumps = kinks.jumping_entries(line, slope) | (entries.size == 1)
            if jumps.any():
                self._test_kink(entries[jumps], slope)
                if not jumps.all():
                    self._test(entries[~jumps], size)
                return
            if entries.size <= KINK_SAMPLE:
                for entry in entries:
                    self._test(np.array([entry]), size)
                return
        self._record(entries, [slope for _, slope in lines])

    def _walk(self, entries: Indices, wanted: float) -> list[tuple[Line, Slope]]:
        """Judge random lines through a group: three, or more if that brings `wanted` within reach."""
        objective = self.objective
        first, slope = self._first_line(entries)
        lines = [(first, slope)]
        while entries.size > 1 and np.isfinite(slope.tolerance) and len(lines) < MOST_DIRECTIONS:
            tolerance = _typical_tolerance([slope for _, slope in lines])
            settled = tolerance * hiding_factor(len(lines)) <= wanted or not 0 < tolerance < 10 * wanted
            if len(lines) >= DIRECTIONS and (settled or slope.on_kink or not self._may_refine()):
                break
            direction = random_weights(objective.rng, entries.size)
            if first.one_sided:
                direction = np.copysign(direction, first.direction)
            widest = max(slope.step for _, slope in lines)
            line = Line(objective, entries, direction, widest, first.one_sided)
            lines.append((line, judge(line)))
        # A wrong factor adds up along the gradient's own signs, where random signs cancel it.
        gradient = objective.gradient[entries]
        if entries.size > 1 and not first.one_sided and slope.tolerance > 1e-5 * norm(gradient) > 0:
            direction = np.copysign(first.direction, gradient)
            judge(Line(objective, entries, direction, slope.step * RATIO))
        return lines

    def _first_line(self, entries: Indices) -> tuple[Line, Slope]:
        """A random line through the group; at the edge of the domain, a half-line that leads inside."""
        objective = self.objective
        direction = random_weights(objective.rng, entries.size) if entries.size > 1 else np.ones(1)
        inwards = np.copysign(direction, np.where(objective.problem.x[entries] > 0, -1.0, 1.0))
        for way, one_sided in ((direction, False), (inwards, True), (-inwards, True)):
            line = Line(objective, entries, way, one_sided=one_sided)
            slope = judge(line)
            if np.isfinite(slope.tolerance):
                break
        return line, slope

    def _test_kink(self, entries: Indices, seen: Slope) -> None:
        """Test that the gradient lies between the one-sided slopes: singly, and moving together."""
        objective, rng = self.objective, self.objective.rng
        sizes = np.abs(random_weights(rng, entries.size))
        gradient = objective.gradient[entries]
        lines = [(entries, sizes), (entries, np.copysign(sizes, gradient))] if entries.size > 1 else []
        # The extremes are the likeliest to be out of range.
        sample = {
            int(gradient.argmax()),
            int(gradient.argmin()),
            *rng.permutation(entries.size)[:KINK_SAMPLE],
        }
        lines += [(entries[[i]], np.ones(1)) for i in sorted(sample)]
        slopes = [judge(Line(objective, moving, direction, seen.step)) for moving, direction in lines]
        self.slopes += slopes
        self.on_kink[entries] = self.level[entries] = True
        self.resolution[entries] = 2 * max(slope.uncertainty for slope in slopes)

    def _record(self, entries: Indices, slopes: list[Slope]) -> None:
        self.slopes += slopes
        resolution = _typical_tolerance(slopes) * (hiding_factor(len(slopes)) if entries.size > 1 else 2)
        self.resolution[entries] = np.minimum(self.resolution[entries], resolution)
        flat = all(slope.variation <= 10 * self.objective.noise for slope in slopes)
        stationary = resolution <= 0.1 * max(slope.variation / slope.step for slope in slopes) < np.inf
        self.level[entries] |= flat or stationary


def _typical_tolerance(slopes: list[Slope]) -> float:
    """The geometric mean, since the chances of hiding from each line multiply."""
    return float(np.exp(np.mean(np.log([slope.tolerance + abs(slope.kink) for slope in slopes]))))


def _bands(magnitude: Floats) -> list[Indices]:
    """Entries of x grouped by size, largest first, since one step cannot suit them all. Zeros come last."""
    exponents = np.frexp(magnitude)[1]
    present = np.flatnonzero(np.bincount(exponents[magnitude > 0] + 1100)) - 1100
    bands, width = [], BAND_OCTAVES
    while present.size:
        if len(bands) >= MOST_BANDS:
            width *= 2
        top = present[-1]
        bands.append(np.flatnonzero((exponents <= top) & (exponents > top - width) & (magnitude > 0)))
        present = present[present <= top - width]
    zeros = np.flatnonzero(magnitude == 0)
    return [*bands, zeros] if zeros.size else bands
