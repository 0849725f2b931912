"""Choose the lines along which a gradient is tested, and record how small an error they would show."""

import numpy as np

from verify.gradient import kinks
from verify.gradient.arrays import Floats, Indices, norm
from verify.gradient.line import RATIO, Line, Slope
from verify.gradient.objective import Objective, random_weights
from verify.gradient.trial import judge

MISS_CHANCE = 1e-3  # of an error as large as the stated sensitivity
DIRECTIONS, MOST_DIRECTIONS = 3, 16
GOOD_SENSITIVITY, WORST_SENSITIVITY = 0.01, 0.1
BAND_OCTAVES, MOST_BANDS = 10, 6
KINK_SAMPLE = 8
LARGE_SIZE = 100_000
BUDGET, LARGE_BUDGET = 1500, 250  # evaluations of f after which nothing is refined any further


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
        problem = self.objective.problem
        return problem.evaluations < (BUDGET if problem.x.size < LARGE_SIZE else LARGE_BUDGET)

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
            if (
                self._may_refine()
                and self.resolution_of(span) > WORST_SENSITIVITY * size
                and not self.level[span].all()
            ):
                self._test(np.arange(span.start, span.stop), size)

    def _test(self, entries: Indices, size: float | None = None) -> None:
        """Test a group, after setting apart the entries in it that sit on a kink."""
        wanted = GOOD_SENSITIVITY * (self._size if size is None else size)
        kinked: list[Indices] = []
        while entries.size:
            lines = self._walk(entries, wanted)
            line, slope = lines[-1]
            if slope.on_kink:
                jumps = (kinks.jumps(line, slope) > slope.uncertainty) | (entries.size == 1)
                if jumps.any():
                    kinked.append(entries[jumps])
                    entries, step = entries[~jumps], slope.step
                    continue
            if slope.on_kink and entries.size <= KINK_SAMPLE:
                for entry in entries:
                    self._test(np.array([entry]), size)
            else:
                self._record(entries, lines)
            break
        if kinked:
            self._test_kink(np.sort(np.concatenate(kinked)), step)

    def _walk(self, entries: Indices, wanted: float) -> list[tuple[Line, Slope]]:
        """Judge random lines through a group, until there are enough or one meets a kink."""
        objective = self.objective
        first, slope = self._first_line(entries)
        lines = [(first, slope)]
        if entries.size == 1:
            return lines
        while not (slope.on_kink or self._enough([slope for _, slope in lines], wanted)):
            direction = random_weights(objective.rng, entries.size)
            if first.one_sided:
                direction = np.copysign(direction, first.direction)
            line = Line(objective, entries, direction, max(slope.step for _, slope in lines), first.one_sided)
            slope = judge(line)
            lines.append((line, slope))
        # A wrong factor adds up along the gradient's own signs, where random signs cancel it.
        gradient = objective.gradient[entries]
        if not (first.one_sided or slope.on_kink) and slope.tolerance > 1e-5 * norm(gradient) > 0:
            judge(Line(objective, entries, np.copysign(first.direction, gradient), slope.step * RATIO))
        return lines

    def _enough(self, slopes: list[Slope], wanted: float) -> bool:
        """Three lines are enough, unless more would bring the resolution closer to `wanted`."""
        tolerance = _typical_tolerance(slopes)
        if tolerance == np.inf or len(slopes) >= MOST_DIRECTIONS:
            return True
        settled = tolerance * hiding_factor(len(slopes)) <= wanted or tolerance > 10 * wanted
        return len(slopes) >= DIRECTIONS and (settled or not self._may_refine())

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

    def _test_kink(self, entries: Indices, step: float) -> None:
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
        slopes = [judge(Line(objective, moving, direction, step)) for moving, direction in lines]
        self.slopes += slopes
        resolution = 2 * max(slope.uncertainty for slope in slopes)
        self.on_kink[entries], self.resolution[entries] = True, resolution
        self.level[entries] = resolution <= WORST_SENSITIVITY * max(abs(slope.kink) for slope in slopes)

    def _record(self, entries: Indices, lines: list[tuple[Line, Slope]]) -> None:
        slopes = [slope for _, slope in lines]
        self.slopes += slopes
        resolution = _typical_tolerance(slopes) * (hiding_factor(len(slopes)) if entries.size > 1 else 2)
        self.resolution[entries] = np.minimum(self.resolution[entries], resolution)
        predicted = norm(self.objective.gradient[entries]) * lines[0][0].longest_step
        flat = max(predicted, *(slope.variation for slope in slopes)) <= 30 * self.objective.noise
        stationary = resolution <= WORST_SENSITIVITY * max(line.steepness() for line, _ in lines)
        self.level[entries] |= flat or stationary


def _typical_tolerance(slopes: list[Slope]) -> float:
    """The geometric mean, since the chances of hiding from each line multiply."""
    return float(np.exp(np.mean(np.log([slope.tolerance * (1 + slope.on_kink) for slope in slopes]))))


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
