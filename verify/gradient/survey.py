"""Choose the lines along which a gradient is tested, and record how small an error they would show."""

from collections.abc import Sequence

import numpy as np

from verify.gradient import subgradients
from verify.gradient.arrays import Floats, Indices, norm
from verify.gradient.line import RATIO, LineThroughX, Slope
from verify.gradient.objective import Objective, random_weights
from verify.gradient.problem import Problem
from verify.gradient.ruling_out import judge

MISS_CHANCE = 1e-3  # of an error as large as the stated sensitivity
DIRECTIONS, MANY_DIRECTIONS, MOST_DIRECTIONS = 3, 12, 40
GOOD_SENSITIVITY, WORST_SENSITIVITY = 0.01, 0.1
BAND_OCTAVES, MOST_BANDS = 10, 6
KINK_SAMPLE = 8
LARGE_SIZE = 100_000
BUDGET, LARGE_BUDGET = 1500, 140  # evaluations of f after which nothing is refined any further


def may_refine(problem: Problem) -> bool:
    return problem.evaluations < (BUDGET if problem.x.size < LARGE_SIZE else LARGE_BUDGET)


def smallest_visible(tolerances: Sequence[float]) -> float:
    """The norm that an error needs, to exceed the tolerance on at least one of some random lines.

    An error of norm E hides from one line with a chance of at most about 1.3 * tolerance / E. The
    chances multiply, and lines too blunt to help are left out.
    """
    logs, counts = np.log(np.sort(tolerances)), np.arange(1, len(tolerances) + 1)
    return 1.3 * float(np.exp((np.cumsum(logs) - np.log(MISS_CHANCE)) / counts).min())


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
        self.stationary = np.zeros(size, dtype=bool)  # those of them along which f is seen to bend
        self.scale_checked: set[str] = set()  # arrays too faint for more than a check of their size
        self.slopes: list[Slope] = []
        self._size = norm(objective.gradient)

        groups = bands(objective.problem.magnitude)
        for band in groups:
            self._test(band, self._size)
        for band in groups:
            self._test_small_entries(band)
        self._test_faint_parameters()

    def resolution_of(self, span: slice) -> float:
        """The norm that an error within `span` would need, however it is spread over the groups."""
        return norm(np.unique(self.resolution[span]))

    def _may_refine(self) -> bool:
        return may_refine(self.objective.problem)

    def _test_small_entries(self, entries: Indices) -> None:
        """Large entries of a gradient drown small ones, so test the small ones again without them."""
        while self._may_refine():
            sizes, before = np.abs(self.objective.gradient[entries]), self.resolution[entries]
            small = (sizes < np.minimum(1000 * before, sizes.max() / 30)) & ~self.on_kink[entries]
            if not small.any():
                return
            entries = entries[small]
            self._test(entries, self._size)
            if not self.resolution[entries].max() < before[small].max() / 4:
                return

    def _test_faint_parameters(self) -> None:
        """Test on its own each array whose gradient was too faint beside the others."""
        parameters = self.objective.problem.parameters.all
        for parameter in parameters if len(parameters) > 1 else ():
            span, entries = parameter.span, np.arange(parameter.span.start, parameter.span.stop)
            size = norm(self.objective.gradient[span])
            if (self.level[span].all() and not size) or self.resolution_of(span) <= WORST_SENSITIVITY * size:
                continue
            if not self._may_refine():
                return
            slopes = (self._judge_scale(entries) for _ in range(DIRECTIONS))
            if any(2 * slope.tolerance < WORST_SENSITIVITY * slope.claimed for slope in slopes):
                self.scale_checked.add(parameter.name)
            else:
                self._test(entries, size)

    def _judge_scale(self, entries: Indices, step: float | None = None) -> Slope:
        """A wrong factor adds up along the gradient's own signs, where random signs cancel it."""
        objective = self.objective
        direction = np.copysign(random_weights(objective.rng, entries.size), objective.gradient[entries])
        return judge(LineThroughX(objective, entries, direction, step))

    def _test(self, entries: Indices, size: float) -> None:
        """Test a group, after setting apart the entries in it that sit on a kink.

        `size` is the norm of the gradient against which errors count as large or small.
        """
        kinked: list[Indices] = []
        while entries.size:
            lines = self._walk(entries, size, stop_at_kink=True)
            line, slope = lines[-1]
            if not slope.on_kink:
                self._record(entries, lines)
                break
            if not kinked:
                self._test_ties(entries, slope.step)
            jumping = (subgradients.jumps(line, slope) > slope.uncertainty) | (entries.size == 1)
            if not jumping.any():
                self._test_unplaced_kink(entries, size)
                break
            kinked.append(entries[jumping])
            entries, step = entries[~jumping], slope.step
        if kinked:
            self._test_kink(np.sort(np.concatenate(kinked)), step)

    def _test_ties(self, entries: Indices, step: float) -> None:
        """Move equal entries equally. Ties then last, so f has a slope that their shares must add up to."""
        objective, x = self.objective, self.objective.problem.x[entries]
        sizes, groups, counts = np.unique(np.abs(x), return_inverse=True, return_counts=True)
        tied = counts[groups] > 1
        if not tied.any():
            return
        for _ in range(DIRECTIONS):
            direction = random_weights(objective.rng, sizes.size)[groups] * np.where(x < 0, -1.0, 1.0)
            judge(LineThroughX(objective, entries[tied], direction[tied], step))

    def _test_unplaced_kink(self, entries: Indices, size: float) -> None:
        """grad does not show which entries meet the kink: try each of a few, or count it as noise."""
        # Entries can each lie between their own two slopes, and not when they move together.
        judge(LineThroughX(self.objective, entries, np.ones(entries.size)))
        if entries.size > KINK_SAMPLE:
            self._record(entries, self._walk(entries, size, stop_at_kink=False))
        else:
            for entry in entries:
                self._test(np.array([entry]), size)

    def _walk(self, entries: Indices, size: float, stop_at_kink: bool) -> list[tuple[LineThroughX, Slope]]:
        """Judge random lines through a group, until there are enough."""
        objective = self.objective
        first, slope = self._first_line(entries)
        lines = [(first, slope)]
        if entries.size == 1:
            return lines
        while not ((stop_at_kink and slope.on_kink) or self._enough([slope for _, slope in lines], size)):
            # Where an earlier line had to narrow its step, the next one may be luckier.
            step = min(RATIO * max(slope.step for _, slope in lines), first.step(first.first_rung))
            direction = random_weights(objective.rng, entries.size)
            if first.one_sided:
                direction = np.copysign(direction, first.direction)
            line = LineThroughX(objective, entries, direction, step, first.one_sided)
            slope = judge(line)
            lines.append((line, slope))
        share = norm(objective.gradient[entries])
        worthwhile = slope.tolerance > 1e-5 * share > 0 and (self._may_refine() or share > size / 10)
        if worthwhile and not (first.one_sided or slope.on_kink):
            self._judge_scale(entries, slope.step * RATIO)
        return lines

    def _enough(self, slopes: list[Slope], size: float) -> bool:
        """Three lines are enough, unless more would make the check sensitive, or at least decisive."""
        sharpest = min(slope.tolerance for slope in slopes)
        if sharpest == np.inf:
            return True
        aim = GOOD_SENSITIVITY if len(slopes) < MANY_DIRECTIONS else WORST_SENSITIVITY / 2
        settled = _resolution(slopes) <= aim * size or sharpest > WORST_SENSITIVITY * size
        return len(slopes) >= DIRECTIONS and (
            settled or len(slopes) >= MOST_DIRECTIONS or not self._may_refine()
        )

    def _first_line(self, entries: Indices) -> tuple[LineThroughX, Slope]:
        """A random line through the group; at the edge of the domain, a half-line that leads inside."""
        objective = self.objective
        direction = random_weights(objective.rng, entries.size) if entries.size > 1 else np.ones(1)
        inwards = np.copysign(direction, np.where(objective.problem.x[entries] > 0, -1.0, 1.0))
        for way, one_sided in ((direction, False), (inwards, True), (-inwards, True)):
            line = LineThroughX(objective, entries, way, one_sided=one_sided)
            slope = judge(line)
            if np.isfinite(slope.tolerance):
                break
        return line, slope

    def _test_kink(self, entries: Indices, step: float) -> None:
        """Test that the gradient lies between the one-sided slopes: singly, and moving together."""
        objective, rng = self.objective, self.objective.rng
        sizes = np.abs(random_weights(rng, entries.size))
        gradient = objective.gradient[entries]
        # Entries of one sign mostly bend one way, so their errors add up and do not cancel.
        together = (np.ones(entries.size, dtype=bool), gradient > 0, gradient < 0)
        lines = [(entries[moving], sizes[moving]) for moving in together if moving.sum() > 1]
        # The extremes are the likeliest to be out of range.
        sample = {
            int(gradient.argmax()),
            int(gradient.argmin()),
            *rng.permutation(entries.size)[:KINK_SAMPLE],
        }
        lines += [(entries[[i]], np.ones(1)) for i in sorted(sample)]
        slopes = [judge(LineThroughX(objective, moving, direction, step)) for moving, direction in lines]
        self.slopes += slopes
        resolution = 2 * max(slope.uncertainty for slope in slopes)
        self.on_kink[entries], self.resolution[entries] = True, resolution
        bends = resolution <= WORST_SENSITIVITY * max(abs(slope.kink) for slope in slopes)
        self.level[entries] = self.stationary[entries] = bends

    def _record(self, entries: Indices, lines: list[tuple[LineThroughX, Slope]]) -> None:
        slopes = [slope for _, slope in lines]
        self.slopes += slopes
        resolution = _resolution(slopes) if entries.size > 1 else 2 * slopes[0].tolerance
        # Each new group adds a place for errors to hide, so a slight gain is not worth recording.
        before = self.resolution[entries]
        self.resolution[entries] = np.where(resolution < before / 2, resolution, before)
        predicted = norm(self.objective.gradient[entries]) * lines[0][0].longest_step
        flat = max(predicted, *(slope.variation for slope in slopes)) <= 30 * self.objective.noise
        stationary = resolution <= WORST_SENSITIVITY * max(line.steepness() for line, _ in lines)
        self.level[entries] |= flat or stationary
        # Where the line is steep for the sake of other entries, that says nothing about these.
        self.stationary[entries] |= (
            stationary and not flat and norm(self.objective.gradient[entries]) <= resolution
        )


def _resolution(slopes: list[Slope]) -> float:
    # On a kink, the right slope may lie at one end of the accepted range and a wrong one at the other.
    visible = smallest_visible([slope.tolerance * (1 + slope.on_kink) for slope in slopes])
    # An excused error widens its own line's tolerance, which must not get that line overlooked.
    return max(visible, 3 * float(np.median([abs(slope.error) for slope in slopes])))


def bands(magnitude: Floats) -> list[Indices]:
    """Entries grouped by size, largest first, since one step cannot suit them all. Zeros come last."""
    exponents = np.frexp(magnitude)[1]
    present = np.flatnonzero(np.bincount(exponents[magnitude > 0] + 1100)) - 1100
    found: list[Indices] = []
    width = BAND_OCTAVES
    while present.size:
        if len(found) >= MOST_BANDS:
            width *= 2
        top = present[-1]
        found.append(np.flatnonzero((exponents <= top) & (exponents > top - width) & (magnitude > 0)))
        present = present[present <= top - width]
    zeros = np.flatnonzero(magnitude == 0)
    return [*found, zeros] if zeros.size else found
