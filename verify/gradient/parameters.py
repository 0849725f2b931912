"""See x, an array or a nest of arrays, as one flat vector."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from verify.gradient.arrays import (
    Floats,
    InputError,
    as_reals,
    copied,
    epsilon,
    holds_numbers,
    is_array,
    is_inexact,
    is_jax,
    is_no_gradient,
    like,
    to_numpy,
)
from verify.gradient.trees import Route, leaves, map_leaves, name_of, parts_of


class ShapeMismatch(Exception):
    """What grad returned is not laid out like x."""


class ArrayInX:
    """One array in x. It fills `span` of the flat vector."""

    def __init__(self, route: Route, value: Any, start: int) -> None:
        self.route, self.name, self.template = route, name_of(route), value
        self.array = to_numpy(value, self.name).copy()
        self.shape = self.array.shape
        self.is_complex = self.array.dtype.kind == "c"
        self.span = slice(start, start + self.array.size * (1 + self.is_complex))
        # Integers cannot take a small step.
        self.dtype = self.array.dtype if self.array.dtype.kind in "fc" else np.dtype(np.float64)
        self.epsilon = epsilon(value)

    def holding(self, reals: Floats) -> Any:
        values = reals.view(np.complex128) if self.is_complex else reals
        return like(self.template, values.reshape(self.shape).astype(self.dtype))

    def locate(self, entry: int) -> tuple[int, ...]:
        """The index in this array of a place in the flat vector."""
        offset = (entry - self.span.start) // (1 + self.is_complex)
        return tuple(int(i) for i in np.unravel_index(offset, self.shape))

    def read_derivative(self, value: Any, output_shape: tuple[int, ...]) -> Floats:
        """This parameter's derivative as a matrix, with one row for each number that f returns."""
        expected, outputs = output_shape + self.shape, math.prod(output_shape)
        array = np.zeros(expected) if value is None else to_numpy(value, f"the gradient for {self.name}")
        # An np.matrix has two axes, whatever it stands for.
        needs_other_axes = isinstance(value, np.matrix) and (outputs > 1 or len(self.shape) != 2)
        if needs_other_axes and _without_ones(array.shape) == _without_ones(expected):
            array = array.reshape(expected)
        if array.shape != expected and not (outputs == 1 and array.shape == self.shape):
            hint = ", so it may be transposed" if array.shape[::-1] == expected else ""
            if array.shape == self.shape:
                hint = (
                    ". f returns an array, so grad must be its Jacobian. For a backward pass, which gives "
                    "a vector-Jacobian product, use check_backward. Or should f return a sum?"
                )
            raise ShapeMismatch(f"for {self.name}, grad returned shape {array.shape}, not {expected}{hint}")
        if self.is_complex:
            # JAX defines the gradient as the conjugate of PyTorch's.
            array = (array.conj() if is_jax(value) else array).astype(np.complex128)
        elif array.dtype.kind == "c":
            if array.imag.any():
                raise ShapeMismatch(f"{self.name} is real, but grad returned complex numbers")
            array = array.real
        return as_reals(array).reshape(outputs, self.span.stop - self.span.start)


class Parameters:
    """The arrays in x. Integers whose gradient is None, such as labels, are passed on as they are."""

    def __init__(self, x: Any, gradient: Any) -> None:
        if gradient is None:
            raise InputError("grad returned None. It must return the gradient")
        self._x = x
        self.all: list[ArrayInX] = []
        for route, value in leaves(x):
            if part_for(gradient, route, x) is not None or is_inexact(value):
                self.all.append(ArrayInX(route, value, self.all[-1].span.stop if self.all else 0))
        if not any(parameter.array.size for parameter in self.all):
            raise InputError("x holds no numbers to check")
        self._by_route = {parameter.route: parameter for parameter in self.all}
        # The sizes of all the arrays, labels too: what a mean could have been taken over.
        self.shapes = {name_of(route): np.shape(value) for route, value in leaves(x) if is_array(value)}
        self.flat = np.concatenate([as_reals(parameter.array) for parameter in self.all])

    def owner(self, entry: int) -> ArrayInX:
        return next(parameter for parameter in self.all if entry < parameter.span.stop)

    def build(self, flat: Floats) -> Any:
        """A new x that holds `flat`. `flat` is rounded in place to what the arrays could store."""

        def fill(route: Route, value: Any) -> Any:
            parameter = self._by_route.get(route)
            if parameter is None:
                return _copy_leaf(value)
            array = parameter.holding(flat[parameter.span])
            if parameter.dtype != np.float64:
                flat[parameter.span] = as_reals(to_numpy(array, parameter.name))
            return array

        return map_leaves(fill, self._x)

    def read_derivative(self, gradient: Any, output_shape: tuple[int, ...]) -> Floats:
        blocks = [p.read_derivative(part_for(gradient, p.route, self._x), output_shape) for p in self.all]
        return np.concatenate(blocks, axis=1)

    def derivative_epsilon(self, gradient: Any) -> float:
        parts = (part_for(gradient, parameter.route, self._x) for parameter in self.all)
        return max(epsilon(0.0 if part is None else part) for part in parts)


def copy_of(x: Any, wide: bool = False) -> Any:
    """x with every array copied, so that the user's functions are free to overwrite it."""
    return map_leaves(lambda _, value: _copy_leaf(value, wide), x)


def _copy_leaf(value: Any, wide: bool = False) -> Any:
    return copied(value, wide) if holds_numbers(value) else value


def part_for(gradient: Any, route: Route, x: Any) -> Any:
    """The part of `gradient` that belongs to the array at `route` in x, or None if there is none."""
    for depth, key in enumerate(route):
        if gradient is None:
            break
        name, parts = name_of(route[:depth]), parts_of(x) or {}
        if isinstance(x, tuple | list):
            if isinstance(gradient, Mapping) or _length(gradient) != len(x):
                raise ShapeMismatch(f"{name} has {len(x)} parts, so grad must return a tuple of {len(x)}")
        else:
            kind, found = "dict" if isinstance(x, Mapping) else type(x).__name__, type(gradient).__name__
            if isinstance(gradient, tuple | list) or (gradient := parts_of(gradient)) is None:
                raise ShapeMismatch(f"{name} is a {kind}, but grad returned {found} for it")
            if key not in gradient:
                raise ShapeMismatch(f"grad returned nothing for {name_of(route[: depth + 1])}")
        gradient, x = gradient[key], parts[key]
    return None if is_no_gradient(gradient) else gradient


def _length(value: Any) -> int:
    return len(value) if isinstance(value, tuple | list) or np.ndim(value) else 0


def _without_ones(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]
