"""The arguments of `derive.functions`: any batch shape and class axis, seen as one example in each row."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from derive.runtime.arguments import as_floats
from derive.runtime.blocks import is_small


class ClassLayout:
    """Where the examples and the classes lie in an array."""

    def __init__(self, name: str, shape: tuple[int, ...], axis: int) -> None:
        rank = len(shape)
        if not rank:
            raise ValueError(f"{name} must be an array with a class axis, not a scalar")
        if not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
            raise ValueError(f"axis is {axis!r}, but {name} has shape {shape}")
        self.axis = axis % rank
        self.batch, self.classes = shape[: self.axis] + shape[self.axis + 1 :], shape[axis]
        self.count = math.prod(self.batch)
        self._moved = (*range(self.axis), *range(self.axis + 1, rank), self.axis)  # faster than np.moveaxis
        self._moved_back = tuple(map(self._moved.index, range(rank)))

    def rows(self, array: Any) -> Any:
        """An array of this layout as a matrix with a row for each example."""
        if self.axis != len(self.batch):
            array = array.transpose(self._moved)
        return array if array.ndim == 2 else array.reshape(self.count, array.shape[-1])

    def restore(self, rows: Any) -> Any:
        """The inverse of `rows`."""
        array = rows if len(self.batch) == 1 else rows.reshape(*self.batch, rows.shape[1])
        return array if self.axis == len(self.batch) else array.transpose(self._moved_back)


class ClassNumbers:
    """One-hot rows that exist only a block at a time."""

    def __init__(self, numbers: Any, classes: int, dtype: Any) -> None:
        self.numbers, self.classes, self.dtype = numbers, classes, dtype

    def __getitem__(self, rows: Any) -> Any:
        return one_hot(self.numbers[rows], self.classes, self.dtype)


def one_hot(numbers: Any, classes: int, dtype: Any) -> Any:
    rows = np.zeros((len(numbers), classes), dtype)
    try:
        rows.put(np.ravel_multi_index((np.arange(len(numbers)), numbers), rows.shape), 1)
    except ValueError:
        wrong = numbers[(numbers < 0) | (numbers >= classes)][0]
        raise ValueError(
            f"y holds the class number {wrong}, but z has the classes 0 to {classes - 1}"
        ) from None
    return rows


def logits(z: Any, axis: int) -> tuple[ClassLayout, Any]:
    _, z = as_floats(z=z)
    layout = _class_layout(z.shape, axis)
    return layout, layout.rows(z)


@lru_cache(256, typed=True)
def _class_layout(shape: tuple[int, ...], axis: int) -> ClassLayout:
    layout = ClassLayout("z", shape, axis)
    if layout.classes == 0:
        raise ValueError(f"z has shape {shape}, with no classes along axis {axis}")
    if layout.classes == 1 and layout.count > 1:
        longest = shape.index(max(shape))
        raise ValueError(
            f"z has shape {shape}, with only one class along axis {axis}. "
            f"If the classes lie along axis {longest}, pass axis={longest} or move that axis last"
        )
    return layout


def logits_and_labels(z: Any, y: Any, axis: int) -> tuple[ClassLayout, Any, Any, bool]:
    """The last is whether the labels were class numbers, and so are known to sum to 1."""
    dtype, z, weights = as_floats(z=z, y=y)
    layout = _class_layout(z.shape, axis)
    if weights.shape == z.shape:
        return layout, layout.rows(z), layout.rows(weights), False
    y = np.asarray(y)
    if y.shape != layout.batch or (y.dtype.kind not in "iu" and y.size):
        raise ValueError(
            f"y has shape {y.shape} and dtype {y.dtype}, but it must have the shape of z, {z.shape}, "
            f"or be integer class numbers of shape {layout.batch}"
        )
    labels = one_hot if is_small(layout.count, layout.classes) else ClassNumbers
    return layout, layout.rows(z), labels(np.asarray(y, np.intp).ravel(), layout.classes, dtype), True


def layer(dz: Any, a: Any, W: Any, axis: int) -> tuple[ClassLayout, Any, Any, Any]:
    _, dz, a, W = as_floats(dz=dz, a=a, W=W)
    layout, inputs = ClassLayout("dz", dz.shape, axis), ClassLayout("a", a.shape, axis)
    if inputs.batch != layout.batch:
        raise ValueError(
            f"a has shape {a.shape} and dz {dz.shape}, but they may differ only along axis={axis}"
        )
    if W.shape != (layout.classes, inputs.classes):
        raise ValueError(
            f"W has shape {W.shape}, but with axis={axis}, dz and a need {(layout.classes, inputs.classes)}"
        )
    return layout, layout.rows(dz), layout.rows(a), W
