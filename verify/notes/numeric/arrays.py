"""Scalars, vectors, matrices and Jacobians, and what loose notation may mean by combining them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import mul
from typing import Any

import numpy as np

from verify.notes.meaning.terms import Unreadable
from verify.notes.numeric.axes import Axis, Misfit

Takes = Callable[..., bool]  # whether the current reading takes a choice


@dataclass(slots=True, eq=False)
class Array:
    data: np.ndarray
    axes: tuple[Axis, ...]
    is_row: bool = False  # for a vector
    outputs: int = 0  # in a Jacobian, how many of the axes belong to what is differentiated

    def like(self, data: np.ndarray) -> "Array":
        return Array(data, self.axes, self.is_row, self.outputs)


Value = float | Array


def axes_of(value: Value) -> tuple[Axis, ...]:
    return value.axes if isinstance(value, Array) else ()


def data_of(value: Value) -> Any:
    return value.data if isinstance(value, Array) else value


def from_data(data: Any, axes: tuple[Axis, ...], is_row: bool = False, outputs: int = 0) -> Value:
    return Array(data, axes, is_row, outputs) if axes else float(data)


def join(first: Iterable[Axis], second: Iterable[Axis]) -> None:
    for one, other in zip(first, second, strict=True):
        one.join(other)


def transpose(value: Value) -> Value:
    if not isinstance(value, Array):
        return value
    if len(value.axes) > 2:
        raise Unreadable("a derivative with more than two axes has no transpose")
    return Array(value.data.T, value.axes[::-1], not value.is_row)


def stack(values: list[Value], axis: Axis, is_row: bool = False) -> Array:
    inner = axes_of(values[0])
    if len(inner) > 1:
        raise Unreadable("arrays with more than two axes are not supported")
    for value in values[1:]:
        if len(axes_of(value)) != len(inner):
            raise Misfit("the entries of an array have different shapes")
        join(inner, axes_of(value))
    return Array(np.array([data_of(value) for value in values]), (axis, *inner), is_row)


def diagonal(jacobian: Array) -> Array | None:
    """What is left of a Jacobian without its Kronecker delta: `σ'(z)` for ∂a/∂z, `x` for ∂(Wx)/∂W."""
    data, axes = jacobian.data, jacobian.axes
    for first in range(jacobian.outputs):
        for second in range(jacobian.outputs, len(axes)):
            moved = np.moveaxis(data, (first, second), (0, 1))
            if (
                len(moved) != moved.shape[1]
                or np.abs(moved[~np.eye(len(moved), dtype=bool)]).max(initial=0) > 1e-8
            ):
                continue
            axes[first].join(axes[second])
            kept = moved[range(len(moved)), range(len(moved))]
            if len(axes) == 2:
                return Array(kept, axes[:1])
            if np.allclose(kept, kept[0]):
                return Array(
                    kept[0], tuple(axis for at, axis in enumerate(axes) if at not in (first, second))
                )
    return None


def plain(value: Value, takes: Takes) -> Value:
    """A Jacobian as an ordinary array."""
    if not isinstance(value, Array) or not value.outputs:
        return value
    reduced = diagonal(value)
    if reduced is not None and (len(value.axes) > 2 or takes("jacobian as vector")):
        return reduced
    if len(value.axes) > 2:
        raise Unreadable("a derivative with more than two axes is used as a matrix")
    matrix = Array(value.data, value.axes)
    return transpose(matrix) if takes("jacobian transposed") else matrix


def entrywise(operation: Callable[[Any, Any], Any], left: Value, right: Value, takes: Takes) -> Value:
    if not isinstance(left, Array):
        return right.like(operation(left, right.data)) if isinstance(right, Array) else operation(left, right)
    if not isinstance(right, Array):
        return left.like(operation(left.data, right))
    if len(left.axes) == len(right.axes):
        join(left.axes, right.axes)
        return left.like(operation(left.data, right.data))
    if left.outputs or right.outputs:
        return entrywise(operation, plain(left, takes), plain(right, takes), takes)
    vector, matrix = sorted((left, right), key=lambda array: len(array.axes))
    is_row = vector.is_row != takes("broadcast across")
    vector.axes[0].join(matrix.axes[is_row])
    spread = vector.data if is_row else vector.data[:, None]
    return matrix.like(operation(spread, matrix.data) if vector is left else operation(matrix.data, spread))


def contract(left: Array, right: Array, count: int, is_row: bool = False, outputs: int = 0) -> Value:
    """Sum over the last `count` axes of `left` and the first of `right`."""
    join(left.axes[-count:], right.axes[:count])
    data = (
        left.data @ right.data
        if count == 1 and right.data.ndim < 3
        else np.tensordot(left.data, right.data, count)
    )
    return from_data(data, left.axes[:-count] + right.axes[count:], is_row, outputs)


def multiply(left: Value, right: Value, operator: str, takes: Takes) -> Value:
    if not isinstance(left, Array) or not isinstance(right, Array):
        return entrywise(mul, left, right, takes)
    if operator == "odot":
        left, right = ((diagonal(side) or side) if side.outputs else side for side in (left, right))
        return entrywise(np.multiply, left, right, takes)
    if left.outputs or right.outputs:
        return _chain(left, right, operator, takes)
    ranks = len(left.axes), len(right.axes)
    if ranks == (1, 1):
        return _vectors(left, right, operator, takes)
    if operator and ranks == (2, 2) and takes("dot", operator):
        return contract(left, right, 2)
    fits = (ranks[0] == 2 or left.is_row) and (ranks[1] == 2 or not right.is_row)
    if takes("elementwise", operator) if operator else not fits and takes("unmarked broadcast"):
        return entrywise(np.multiply, left, right, takes)
    if not fits and not takes("stacked in a row"):
        raise Misfit("a column stands before a matrix, or a row after one")
    return contract(left, right, 1, is_row=ranks[0] == 1)


def _vectors(left: Array, right: Array, operator: str, takes: Takes) -> Value:
    if left.is_row == right.is_row:
        return (
            contract(left, right, 1)
            if takes(*(("dot", operator) if operator else ("unmarked dot",)))
            else entrywise(np.multiply, left, right, takes)
        )
    if operator and takes("elementwise", operator):
        return entrywise(np.multiply, left, right, takes)
    return (
        contract(left, right, 1)
        if left.is_row
        else Array(np.outer(left.data, right.data), left.axes + right.axes)
    )


def _chain(left: Array, right: Array, operator: str, takes: Takes) -> Value:
    """The chain rule sums over the axes that two derivatives share, in whichever order they are written."""
    if max(len(left.axes), len(right.axes)) == 2 and takes("jacobian as matrix"):
        return multiply(plain(left, takes), plain(right, takes), operator, takes)
    if not right.outputs or (left.outputs and takes("jacobian transposed")):
        left, right = right, left
    if len(left.axes) - left.outputs != right.outputs:
        return multiply(plain(left, takes), plain(right, takes), operator, takes)
    return contract(left, right, right.outputs, left.is_row, left.outputs)


def comparable(left: Value, right: Value) -> list[tuple[Value, Value]]:
    """The ways in which two sides can be laid over each other. A row counts as equal to a column."""
    return [
        (one, other)
        for one in _layouts(left)
        for other in _layouts(right)
        if len(axes_of(one)) == len(axes_of(other)) or any(_is_filler(side) for side in (one, other))
    ]


def _layouts(value: Value) -> list[Value]:
    if not isinstance(value, Array) or not value.outputs:
        return [value]
    forms = [form for form in (value, diagonal(value)) if form is not None]
    if len(value.axes) == 3 and value.outputs == 1 and len(forms) == 1:  # a loss for each output, added up
        forms.append(Array(value.data.sum(0), value.axes[1:]))
    return [*forms, *(transpose(form) for form in forms if len(form.axes) == 2)]


def _is_filler(value: Value) -> bool:
    """A plain 0 or 1 may stand for an array of them."""
    return not isinstance(value, Array) and value in (0, 1)
