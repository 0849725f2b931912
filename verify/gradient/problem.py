"""The user's two functions, as maps from one flat vector."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from verify.gradient.arrays import Floats, InputError, as_reals, epsilon, norm, to_numpy
from verify.gradient.parameters import Parameters, copy_of
from verify.gradient.trees import parts_of

# How libraries refuse a point outside the domain: math.log, a Cholesky factor, an assert on a probability.
DOMAIN_ERRORS = (ValueError, ArithmeticError, AssertionError, RuntimeError)


class Problem:
    """Calls f and grad, each time on a new copy of x, and counts the calls of f.

    Two precisions can be coarser than the dtypes show: `output_epsilon`, of the terms that f adds up,
    and `input_epsilon`, of the x that f and grad were written for.
    """

    def __init__(
        self,
        f: Callable[[Any], Any],
        grad: Callable[[Any], Any],
        x: Any,
        output_epsilon: float = 0.0,
        input_epsilon: float = 0.0,
    ) -> None:
        if parts_of(x) is None:
            to_numpy(x, "x")  # inside a container, other things are passed on
        self._f, self._grad, self._x, self._input_epsilon = f, grad, x, input_epsilon
        self.has_varied = False
        self.evaluations = 1
        self.refusal: Exception | None = None
        output = f(copy_of(x))
        self.output_shape = _read_output(output).shape
        gradient = grad(copy_of(x))
        self.parameters = Parameters(x, gradient)
        self.derivative = self.parameters.read_derivative(gradient, self.output_shape)
        self.x = self.parameters.flat

        # Integer x can give an integer output, so the precision of f is read at a point of floats.
        self.evaluations += 1
        output = f(self.parameters.build(self.x.copy()))
        self.output = as_reals(_read_output(output)).copy()
        self.output_epsilon = max(epsilon(output), output_epsilon)
        coarsest_input = max(input_epsilon, *(parameter.epsilon for parameter in self.parameters.all))
        self.epsilon = max(self.output_epsilon, coarsest_input, self.parameters.derivative_epsilon(gradient))

        self.bits = 64 if self.epsilon < 1e-10 else 32 if self.epsilon < 1e-5 else 16

        # An infinite entry, such as a mask, absorbs any step. It is sized like a zero.
        self.infinite = ~np.isfinite(self.x)
        self.has_infinite = bool(self.infinite.any())
        self.magnitude = np.where(self.infinite, 0.0, np.abs(self.x))
        nonzero = self.magnitude[self.magnitude > 0]
        self.typical = float(np.median(nonzero)) if nonzero.size else 1.0
        self.spacing = self._spacing()

    def allow_finest_steps(self) -> None:
        """Step as finely as the dtypes of x can, while the tolerances stay those of `input_epsilon`."""
        self._input_epsilon = 0.0
        self.spacing = self._spacing()

    def _spacing(self) -> Floats:
        """For each entry, about the smallest step that it can take."""
        spacing = np.where(self.magnitude > 0, self.magnitude, min(self.typical, 1.0) * 2.0**-10)
        for parameter in self.parameters.all:
            smallest = max(float(np.finfo(parameter.dtype).smallest_subnormal), 1e-300)
            relative = max(parameter.epsilon, self._input_epsilon)
            spacing[parameter.span] = np.maximum(spacing[parameter.span] * relative, smallest)
        return spacing

    def value(self, point: Floats) -> Floats:
        """f at `point`, which is rounded in place, or NaN outside the domain."""
        self.evaluations += 1
        argument = self.parameters.build(point)
        try:
            output = self._f(argument)
        except DOMAIN_ERRORS as error:
            self.refusal = self.refusal or error
            return np.full_like(self.output, np.nan)
        array = to_numpy(output, "the value of f")
        if array.shape != self.output_shape:
            raise InputError(f"f returned shape {self.output_shape} at x, but {array.shape} close to x")
        # Python's power gives a complex number where NumPy's gives NaN.
        if array.dtype.kind == "c":
            return np.full_like(self.output, np.nan)
        value = as_reals(array).copy()
        self.has_varied = self.has_varied or not np.array_equal(value, self.output)
        return value

    def derivative_at(self, point: Floats) -> Floats:
        """grad at a point close to x, or NaN outside the domain."""
        if self._grad_follows_f and np.isnan(self.value(point)).all():
            return np.full_like(self.derivative, np.nan)
        try:
            gradient = self._grad(self.parameters.build(point))
        except DOMAIN_ERRORS:
            return np.full_like(self.derivative, np.nan)
        return self.parameters.read_derivative(gradient, self.output_shape)

    @cached_property
    def _grad_follows_f(self) -> bool:
        """Whether grad reads, or uses up, something that the last call of f left."""
        self.value(self._beside())
        try:
            return not all(np.array_equal(self._derivative_again(), self.derivative) for _ in range(2))
        except Exception:  # an empty cache
            return True

    def _beside(self) -> Floats:
        return self.x + 1e-3 * np.where(self.magnitude > 0, -self.x, self.typical)

    def _derivative_again(self) -> Floats:
        return self.parameters.read_derivative(self._grad(copy_of(self._x)), self.output_shape)

    def is_random(self, calls: int) -> bool:
        """Whether f changes between calls, by more than threads that reorder a sum would change it."""
        # Dropout does nothing to an x of zeros, so a point beside x is tried as well.
        beside = self._beside()
        for point, first in ((beside, self.value(beside.copy())), (self.x, self.output)):
            for _ in range(calls):
                again = self.value(point.copy())
                if self.refusal and np.isnan(again).all() and point is self.x:
                    raise self.refusal
                if norm(again - first) > self.output_epsilon**0.8 * norm(first):
                    return True
        return False

    def derivative_repeats(self) -> bool:
        self.value(self.x.copy())
        again = self._derivative_again()
        return norm(again - self.derivative) <= self.epsilon**0.5 * norm(self.derivative)

    def in_double_precision(self) -> "Problem":
        return Problem(self._f, self._grad, copy_of(self._x, wide=True))


def _read_output(output: Any) -> np.ndarray:
    if isinstance(output, tuple) and not all(map(np.isscalar, output)):
        raise InputError("f returned a tuple. Pass a function that returns the value alone")
    array = to_numpy(output, "the value of f")
    if array.dtype.kind == "c":
        raise InputError("f returned complex numbers. Check its real and imaginary parts one at a time")
    if not array.size:
        raise InputError("f returned an empty array")
    return array
