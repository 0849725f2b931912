"""Run a plain NumPy kernel on a large input in blocks of rows that fit the cache, on several threads."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from derive.runtime.threads import spread

BLOCK_BYTES = 1 << 19  # of each array. Smaller blocks would have the threads queue for the interpreter lock
SHORT_ROW = 48  # NumPy pays for each row, so shorter rows than this are worked on in column order
MANY_ROWS = 48
LEAST_COLUMNS = 256  # in a block that is cut across the last axis, so that it reads whole cache lines

Kernel = Callable[..., Sequence[Any]]
Cut = int | None  # the axis along which the rows lie, or None for an input that every block needs whole


def is_small(rows: int, width: int) -> bool:
    """Whether a kernel is best called on the whole input as it is."""
    return rows * width * 8 <= BLOCK_BYTES and not (1 < width < SHORT_ROW and rows >= MANY_ROWS)


def in_blocks(inputs: Sequence[Cut], outputs: Sequence[int | np.ufunc]) -> Callable[[Kernel], Kernel]:
    """Decorate a kernel that treats its rows independently. For each output, give the axis of its rows, or
    the ufunc that joins the blocks. The new function takes the number of rows and their width first."""

    def decorate(kernel: Kernel) -> Kernel:
        def run(rows: int, width: int, *arrays: Any) -> Sequence[Any]:
            if is_small(rows, width):
                return kernel(*arrays)
            return _blocked(kernel, inputs, outputs, arrays, rows, width)

        return run

    return decorate


def _rows(array: Any, axis: int, start: int, stop: int) -> Any:
    return array[(slice(None),) * axis + (slice(start, stop),)]


def _blocked(
    kernel: Kernel,
    inputs: Sequence[Cut],
    outputs: Sequence[int | np.ufunc],
    arrays: Sequence[Any],
    rows: int,
    width: int,
) -> list[Any]:
    array, axis = max(
        zip(arrays, inputs, strict=True), key=lambda pair: (pair[1] is not None, getattr(pair[0], "ndim", 0))
    )
    across = array.ndim > 1 and abs(array.strides[axis]) == array.itemsize
    order: Any = "F" if width < SHORT_ROW and not across else None

    def block(start: int, stop: int) -> Sequence[Any]:
        cut = [
            array if axis is None else np.asarray(_rows(array, axis, start, stop), order=order)
            for array, axis in zip(arrays, inputs, strict=True)
        ]
        return kernel(*cut)

    step = max(BLOCK_BYTES // (width * array.itemsize), LEAST_COLUMNS if across else 1)
    if rows <= step:
        return [np.ascontiguousarray(part) if np.ndim(part) > 1 else part for part in block(0, rows)]
    # No rows at all give the shape of each result, and the neutral value of those that are joined.
    results = [
        np.empty((*part.shape[:how], rows, *part.shape[how + 1 :]), part.dtype)
        if isinstance(how, int)
        else part
        for part, how in zip(block(0, 0), outputs, strict=True)
    ]

    @np.errstate(all="ignore")  # each thread has an error state of its own
    def share(first: int, last: int) -> list[Any]:
        np.setbufsize(512)  # with its usual buffer, NumPy copies what it broadcasts along a shorter row
        mine = list(results)
        for start in range(first, last, step):
            stop = min(start + step, last)
            for k, (part, how) in enumerate(zip(block(start, stop), outputs, strict=True)):
                if isinstance(how, int):
                    _rows(mine[k], how, start, stop)[...] = part
                else:
                    mine[k] = how(mine[k], part)
        return mine

    shares = zip(*spread(share, rows, rows // step), strict=True)
    return [
        parts[0] if isinstance(how, int) else reduce(how, parts)
        for parts, how in zip(shares, outputs, strict=True)
    ]
