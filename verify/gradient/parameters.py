"""See x, an array or a nest of tuples, lists and dicts of arrays, as one flat vector."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from verify.gradient.arrays import Floats, InputError, as_reals, epsilon, is_jax, like, to_numpy

Path = tuple[Any, ...]


class ShapeMismatch(Exception):
    """What grad returned is not laid out like x."""


class Parameter:
    """One array in x. It fills `span` of the flat vector."""

    def __init__(self, path: Path, value: Any, start: int) -> None:
        self.path, self.name, self.template = path, _name(path), value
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
        if array.shape != expected and not (outputs == 1 and array.shape == self.shape):
            hint = ", so it may be transposed" if array.shape[::-1] == expected else ""
            if array.shape == self.shape:
                hint = ". f returns an array, so grad must be its Jacobian. Should f return a sum?"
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
        self.all: list[Parameter] = []
        for path, value in _leaves(x):
            if _follow(gradient, path, x) is not None or to_numpy(value, _name(path)).dtype.kind in "fc":
                self.all.append(Parameter(path, value, self.all[-1].span.stop if self.all else 0))
        if not any(parameter.array.size for parameter in self.all):
            raise InputError("x holds no numbers to check")
        self._by_path = {parameter.path: parameter for parameter in self.all}
        self.flat = np.concatenate([as_reals(parameter.array) for parameter in self.all])

    def owner(self, entry: int) -> Parameter:
        return next(parameter for parameter in self.all if entry < parameter.span.stop)

    def build(self, flat: Floats) -> Any:
        """A new x that holds `flat`. `flat` is rounded in place to what the arrays could store."""

        def fill(path: Path, value: Any) -> Any:
            parameter = self._by_path.get(path)
            if parameter is None:
                return _copy_leaf(path, value)
            array = parameter.holding(flat[parameter.span])
            if parameter.dtype != np.float64:
                flat[parameter.span] = as_reals(to_numpy(array, parameter.name))
            return array

        return _map(fill, self._x)

    def read_derivative(self, gradient: Any, output_shape: tuple[int, ...]) -> Floats:
        blocks = [p.read_derivative(_follow(gradient, p.path, self._x), output_shape) for p in self.all]
        return np.concatenate(blocks, axis=1)

    def derivative_epsilon(self, gradient: Any) -> float:
        parts = (_follow(gradient, parameter.path, self._x) for parameter in self.all)
        return max(epsilon(0.0 if part is None else part) for part in parts)


def copy_of(x: Any) -> Any:
    """x with every array copied, so that the user's functions are free to overwrite it."""
    return _map(_copy_leaf, x)


def in_double_precision(x: Any) -> Any:
    def widen(path: Path, value: Any) -> Any:
        array = to_numpy(value, _name(path))
        return like(value, array.astype(np.float64) if array.dtype.kind == "f" else array)

    return _map(widen, x)


def _copy_leaf(path: Path, value: Any) -> Any:
    return like(value, to_numpy(value, _name(path)).copy())


def _name(path: Path) -> str:
    return "x" + "".join(f"[{key!r}]" for key in path)


def _keys(node: Any) -> list[Any] | None:
    """The keys of a container, or None for an array. A nested list of plain numbers is an array."""
    if isinstance(node, Mapping):
        return list(node)
    if isinstance(node, tuple) or (isinstance(node, list) and not _is_plain(node)):
        return list(range(len(node)))
    return None


def _is_plain(node: Any) -> bool:
    return all(map(_is_plain, node)) if isinstance(node, list) else np.isscalar(node)


def _leaves(node: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    keys = _keys(node)
    if keys is None and node is not None:
        yield path, node
    for key in keys or ():
        yield from _leaves(node[key], (*path, key))


def _map(change: Callable[[Path, Any], Any], node: Any, path: Path = ()) -> Any:
    keys = _keys(node)
    if keys is None:
        return None if node is None else change(path, node)
    children = {key: _map(change, node[key], (*path, key)) for key in keys}
    if isinstance(node, Mapping):
        return children
    return getattr(node, "_make", type(node))(children.values())  # _make builds a named tuple


def _follow(gradient: Any, path: Path, x: Any) -> Any:
    """The part of `gradient` that belongs to the array at `path` in x."""
    for depth, key in enumerate(path):
        if gradient is None:
            break
        name = _name(path[:depth])
        if isinstance(x, Mapping):
            if not isinstance(gradient, Mapping):
                raise ShapeMismatch(f"{name} is a dict, but grad returned {type(gradient).__name__} for it")
            if key not in gradient:
                raise ShapeMismatch(f"grad returned nothing for {_name(path[: depth + 1])}")
        elif isinstance(gradient, Mapping) or _length(gradient) != len(x):
            raise ShapeMismatch(f"{name} has {len(x)} parts, so grad must return a tuple of {len(x)}")
        gradient, x = gradient[key], x[key]
    return gradient


def _length(value: Any) -> int:
    return len(value) if isinstance(value, tuple | list) or np.ndim(value) else 0
