"""Name the likely cause of a wrong gradient: try the usual repairs, and see which one f agrees with."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from verify.gradient.arrays import Floats, Indices
from verify.gradient.line import LineThroughX, Slope
from verify.gradient.objective import Objective, random_weights
from verify.gradient.parameters import ArrayInX
from verify.gradient.staircase import measure

FEWEST_TERMS = 4  # A factor of 2 or 3 is more often an exponent than the size of a batch.


class Diagnosis:
    """Looks at the one parameter in which a mismatch was found."""

    def __init__(self, line: LineThroughX, slope: Slope, entry: int) -> None:
        self.objective: Objective = line.objective
        problem = self.objective.problem
        self.parameter: ArrayInX = problem.parameters.owner(entry)
        self.entry, self.error = entry, abs(slope.error)
        span = self.parameter.span
        self.entries = np.arange(span.start, span.stop)
        self.derivative = problem.derivative[:, span]
        # Each piece of evidence is a direction within the parameter, and the slope measured along it.
        self.evidence = [self._measure(self.entries) for _ in range(3)]
        if span.start <= line.entries[0] and line.entries[-1] < span.stop:
            self.evidence.append((self._spread(line), slope))

    def cause(self) -> str | None:
        if not self.derivative.any():
            return f"grad returns only zeros, or None, for {self.parameter.name}"
        causes = (cause for cause, repaired in self._repairs() if self._agrees(repaired))
        return next(causes, None) or self._confined() or self._missing_term()

    def _spread(self, line: LineThroughX) -> Floats:
        direction = np.zeros(self.entries.size)
        direction[line.entries - self.parameter.span.start] = line.direction
        return direction

    def _measure(self, entries: Indices) -> tuple[Floats, Slope]:
        line = LineThroughX(self.objective, entries, random_weights(self.objective.rng, entries.size))
        return self._spread(line), measure(line)

    def _agrees(self, gradient: Floats) -> bool:
        """Whether `gradient` removes the error on every line, and the lines were sharp enough to tell."""
        errors = [(abs(gradient @ way - slope.measured), slope) for way, slope in self.evidence]
        rounding = 4 * self.objective.relative_rounding
        telling = sum(abs(slope.error) > 5 * slope.tolerance for _, slope in errors) >= 2
        return telling and all(
            left <= 2 * slope.tolerance + rounding * abs(slope.error) for left, slope in errors
        )

    def _best_multiple(self, term: Floats) -> float:
        """The multiple of `term` that, added to the gradient, best removes the errors."""
        effects = np.array([term @ way / slope.tolerance for way, slope in self.evidence])
        errors = np.array([slope.error / slope.tolerance for _, slope in self.evidence])
        return float(effects @ errors / (effects @ effects))

    def _repairs(self) -> Iterator[tuple[str, Floats]]:
        gradient = self.objective.gradient[self.parameter.span]
        yield "the sign is flipped", -gradient
        if self.parameter.is_complex:
            yield "the gradient is conjugated", gradient * np.resize([1, -1], gradient.size)
            return
        rows, columns = self.derivative.shape
        if rows == columns > 1:
            yield (
                "the Jacobian is transposed: the axes of f come first",
                self.derivative @ self.objective.weights,
            )
        if len(self.parameter.shape) >= 2:
            *batch, height, width = self.parameter.shape
            swapped = gradient.reshape(*batch, width, height).swapaxes(-1, -2)
            yield "the gradient is transposed", swapped.ravel()
        needed = 1 + self._best_multiple(gradient)
        if not (needed and any(abs(slope.measured) > 10 * slope.tolerance for _, slope in self.evidence)):
            return
        times = max(abs(needed), 1 / abs(needed))
        if 1.5 < times < 1e9:
            whole = np.copysign(float(round(times)) ** np.sign(abs(needed) - 1), needed)
            yield self._describe_whole_factor(1 / whole, round(times)), whole * gradient
        if np.count_nonzero(gradient) > 1:  # any one number is some multiple of another
            yield _describe_factor(1 / needed), needed * gradient

    def _describe_whole_factor(self, factor: float, times: int) -> str:
        """A mean is suggested only if some array has that many entries along its leading or trailing axes."""
        way, slip = (
            ("large", "a sum in place of a mean")
            if abs(factor) > 1
            else ("small", "a mean in place of a sum")
        )
        cause = f"a constant factor: the gradient is {times} times too {way}"
        if factor < 0:
            return cause + " and its sign is flipped"
        for name, shape in self.objective.problem.parameters.shapes.items():
            counts = {math.prod(axes) for i in range(len(shape)) for axes in (shape[:i], shape[i:])}
            if times >= FEWEST_TERMS and times in counts:
                return f"{cause}, as from {slip} ({name} has shape {shape})"
        return cause

    def _missing_term(self) -> str | None:
        """A term that is a multiple of x, 1 or sign(x), if just one of the three explains the error."""
        problem, span, name = self.objective.problem, self.parameter.span, self.parameter.name
        x = np.where(problem.infinite[span], 0.0, problem.x[span])
        if len(self.derivative) > 1 or x.size < 3 or self.parameter.is_complex:
            return None
        terms = {f" * {name}, as from weight decay": x, " in every entry": np.ones_like(x)}
        if np.ptp(np.sign(x)):
            terms[f" * sign({name}), as from an L1 penalty"] = np.sign(x)
        sharp = sum(abs(slope.error) > 30 * slope.tolerance for _, slope in self.evidence) >= 3
        causes = []
        for words, term in terms.items():
            multiple = self._best_multiple(term) if term.any() else 0.0
            if sharp and self._agrees(self.objective.gradient[span] + multiple * term):
                causes.append(
                    f"grad {'lacks a' if multiple > 0 else 'has an extra'} term {abs(multiple):.3g}{words}"
                )
        return causes[0] if len(causes) == 1 else None

    def _confined(self) -> str | None:
        """The row, column or entry outside which the gradient agrees with f."""
        shape, index = self.parameter.shape, self.parameter.locate(self.entry)
        places: dict[str, Any] = {"this one entry": index}
        if len(shape) >= 2 and min(shape[0], shape[-1]) > 1:
            places |= {f"row {index[0]}": index[:1], f"column {index[-1]}": (..., index[-1])}
            if not self._agrees_outside(*places.values()):
                return None
        name = next((name for name, place in places.items() if self._agrees_outside(place)), None)
        return name and f"the error is confined to {name} of {self.parameter.name}"

    def _agrees_outside(self, *places: Any) -> bool:
        outside = np.ones(self.parameter.shape, dtype=bool)
        for place in places:
            outside[place] = False
        entries = self.entries[np.repeat(outside.ravel(), 1 + self.parameter.is_complex)]
        if not entries.size:
            return False
        _, slope = self._measure(entries)
        return not slope.disagrees and slope.tolerance < self.error / 10


def _describe_factor(factor: float) -> str:
    """`factor` is the gradient that grad returned, divided by the right one."""
    size = abs(factor)
    sign = " and its sign is flipped" if factor < 0 else ""
    digits = 3 + max(0, -int(np.log10(abs(size - 1) + 1e-12)))
    ratio = Fraction(size).limit_denominator(10_000)
    near_one = abs(ratio.numerator - ratio.denominator) == 1 and abs(ratio - size) < 1e-9
    exact = f" = {ratio}" if near_one else ""
    return f"a constant factor: the gradient is {size:.{digits}g}{exact} times the right one{sign}"
