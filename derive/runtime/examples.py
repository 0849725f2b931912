"""The arguments of `derive.functions`: any batch shape and class axis, seen as one example in each row."""

import math
from typing import Any

import numpy as np

from derive.runtime.arguments import as_floats
from derive.runtime.blocks import is_small


class Layout:
    """Where the examples and the classes lie in an array."""

    __slots__ = ("axis", "batch", "classes", "count")

    def __init__(self, name: str, shape: tuple[int, ...], axis: int) -> None:
        rank = len(shape)
        if not rank:
            raise ValueError(f"{name} must be an array with a class axis, not a scalar")
        if not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
            raise ValueError(f"axis is {axis!r}, but {name} has shape {shape}")
        self.axis = axis % rank
        self.batch, self.classes = shape[: self.axis] + shape[self.axis + 1 :], shape[axis]
        self.count = math.prod(self.batch)

    def rows(self, array: Any) -> Any:
        """An array of this layout as a matrix with a row for each example."""
        if self.axis != len(self.batch):
            array = np.moveaxis(array, self.axis, -1)
        return array if array.ndim == 2 else array.reshape(self.count, array.shape[-1])

    def restore(self, rows: Any) -> Any:
        """The inverse of `rows`."""
        array = rows if len(self.batch) == 1 else rows.reshape(*self.batch, rows.shape[1])
        return array if self.axis == len(self.batch) else np.moveaxis(array, -1, self.axis)


class ClassNumbers:
    """One-hot rows that exist only a block at a time."""

    def __init__(self, numbers: Any, classes: int, dtype: Any) -> None:
        self.numbers, self.classes, self.dtype = numbers, classes, dtype

    def __getitem__(self, rows: Any) -> Any:
        return one_hot(self.numbers[rows], self.classes, self.dtype)


def one_hot(numbers: Any, classes: int, dtype: Any) -> Any:
    rows = np.zeros((len(numbers), classes), dtype)
    rows[np.arange(len(numbers)), numbers] = 1
    return rows


def logits(z: Any, axis: int) -> tuple[Layout, Any]:
    _, z = as_floats(z=z)
    layout = _class_layout(z, axis)
    return layout, layout.rows(z)


def _class_layout(z: Any, axis: int) -> Layout:
    layout = Layout("z", z.shape, axis)
    if layout.classes == 0:
        raise ValueError(f"z has shape {z.shape}, with no classes along axis {axis}")
    if layout.classes == 1 and layout.count > 1:
        longest = z.shape.index(max(z.shape))
        raise ValueError(
            f"z has shape {z.shape}, with only one class along axis {axis}. "
            f"If the classes lie along axis {longest}, pass axis={longest} or move that axis last"
        )
    return layout


def logits_and_labels(z: Any, y: Any, axis: int) -> tuple[Layout, Any, Any]:
    given = y
    dtype, z, y = as_floats(z=z, y=y)
    layout = _class_layout(z, axis)
    if y.shape == z.shape:
        return layout, layout.rows(z), layout.rows(y)
    numbers = np.asarray(given)
    if y.shape != layout.batch or (numbers.dtype.kind not in "iu" and numbers.size):
        raise ValueError(
            f"y has shape {y.shape} and dtype {numbers.dtype}, but it must have the shape of z, {z.shape}, "
            f"or be integer class numbers of shape {layout.batch}"
        )
    numbers = numbers.astype(np.intp, copy=False).ravel()
    outside = numbers.view(np.uintp) >= layout.classes  # a negative number wraps around
    if np.count_nonzero(outside):
        wrong = numbers[outside][0]
        raise ValueError(f"y holds the class number {wrong}, but z has the classes 0 to {layout.classes - 1}")
    labels = one_hot if is_small(layout.count, layout.classes) else ClassNumbers
    return layout, layout.rows(z), labels(numbers, layout.classes, dtype)


def layer(dz: Any, a: Any, W: Any, axis: int) -> tuple[Layout, Any, Any, Any]:
    _, dz, a, W = as_floats(dz=dz, a=a, W=W)
    layout, inputs = Layout("dz", dz.shape, axis), Layout("a", a.shape, axis)
    if inputs.batch != layout.batch:
        raise ValueError(
            f"a has shape {a.shape} and dz {dz.shape}, but they may differ only along axis={axis}"
        )
    if W.shape != (layout.classes, inputs.classes):
        raise ValueError(
            f"W has shape {W.shape}, but with axis={axis}, dz and a need {(layout.classes, inputs.classes)}"
        )
    return layout, layout.rows(dz), layout.rows(a), W
