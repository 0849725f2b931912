"""Run a plain NumPy kernel on a large input in blocks of rows that fit the cache, on several threads."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from derive.runtime.threads import spread

BLOCK_BYTES = 1 << 19  # of each array. Smaller blocks would have the threads queue for the interpreter lock
SHORT_ROW = 48  # NumPy pays for each row, so shorter rows than this are worked on in column order
MANY_ROWS = 200
LEAST_COLUMNS = 4096  # in a block that is cut across memory order: NumPy is slow on shorter pieces
# A matrix product needs larger blocks, to pay for going through its other factor.
PRODUCT_BYTES, PRODUCT_ROWS = 1 << 21, 256

# glibc returns freed memory to the system until it has seen one large block freed. Without this, the
# temporaries of every block would be paged in afresh, which doubles the time.
np.empty(16 * BLOCK_BYTES, np.uint8)

OnRows = Callable[..., Sequence[Any]]


def is_small(rows: int, width: int, short_row: int = SHORT_ROW) -> bool:
    """Whether a kernel is best called on the whole input as it is."""
    return rows * width * 8 <= BLOCK_BYTES and (rows < MANY_ROWS or not 1 < width < short_row)


def in_blocks(
    inputs: Sequence[int | None],
    outputs: Sequence[int | np.ufunc],
    has_products: bool = False,
    short_row: int = SHORT_ROW,
    fills: Sequence[int] = (),
    is_light: bool = False,
) -> Callable[[OnRows], OnRows]:
    """Decorate a kernel that treats its rows independently, and whose first input is its largest.

    For each input, give the axis of its rows, or None if every block needs it whole. For each output, give
    that axis or the ufunc that joins the blocks. The new function takes the number of rows and their width
    before the inputs. A kernel with matrix products leaves the threads to BLAS.

    For each output whose position is in `fills`, the kernel has an optional last parameter: the block's part
    of the whole result. It may work in that, which saves an array and a copy.

    A light kernel has only quick operations. It gets larger blocks, or its threads would often collide.
    """

    def decorate(kernel: OnRows) -> OnRows:
        def run(rows: int, width: int, *arrays: Any) -> Sequence[Any]:
            if is_small(rows, width, short_row):
                return kernel(*arrays)
            first = arrays[0]
            across = first.ndim > 1 and first.strides[inputs[0]] == first.itemsize
            order: Any = "F" if width < short_row and not across else None
            columns = min(LEAST_COLUMNS, rows // 48) if first.nbytes > 8 * BLOCK_BYTES else LEAST_COLUMNS
            if across and columns < SHORT_ROW:  # so few are quicker as rows
                order = "F" if inputs[0] else "C"

            def block(start: int, stop: int, places: Sequence[Any] = ()) -> Sequence[Any]:
                cut = list(arrays)
                for k, axis in enumerate(inputs):
                    if axis is not None:
                        part = cut[k][_rows(axis, start, stop)]
                        # An input that has its rows on its last axis has them side by side already.
                        is_ready = not across and 0 < axis == part.ndim - 1
                        cut[k] = part if is_ready else np.asarray(part, order=order)
                if places and not order:
                    cut += [places[k] if places[k].flags.forc else None for k in fills]
                return kernel(*cut)

            # Larger blocks are faster still, where the memory they take is little beside the input's.
            budget = BLOCK_BYTES * (1 if first.nbytes < (6 if is_light else 60) * BLOCK_BYTES else 2)
            step = max(budget // (width * first.itemsize), columns if across else 1, 1)
            if has_products:
                step = max(PRODUCT_BYTES // (width * first.itemsize), min(PRODUCT_ROWS, rows // 64), 1)
            if order and step % 128 == 0:  # its columns would all compete for the same places in the cache
                step += 16
            if rows > step:
                layout = "F" if across and not inputs[0] else "C"
                return _gathered(block, outputs, rows, step, layout, threaded=not has_products)
            return [np.asarray(part, order="C") if order and part.ndim else part for part in block(0, rows)]

        return run

    return decorate


def _rows(axis: int, start: int, stop: int) -> Any:
    return (slice(None),) * axis + (slice(start, stop),) if axis else slice(start, stop)


def _gathered(
    block: OnRows, outputs: Sequence[int | np.ufunc], rows: int, step: int, order: Any, threaded: bool
) -> list[Any]:
    # No rows at all give the shape of each result, and the neutral value of those that are joined.
    results = list(block(0, 0))
    for k, how in enumerate(outputs):
        if isinstance(how, int):
            shape = results[k].shape
            results[k] = np.empty((*shape[:how], rows, *shape[how + 1 :]), results[k].dtype, order)

    def take_in(mine: list[Any], start: int, stop: int) -> None:
        pairs = zip(mine, outputs, strict=True)
        places = [whole[_rows(how, start, stop)] if isinstance(how, int) else whole for whole, how in pairs]
        for k, (part, how) in enumerate(zip(block(start, stop, places), outputs, strict=True)):
            if isinstance(how, int):
                if part is not places[k]:
                    places[k][...] = part
            elif not threaded and part.ndim > 1 and rows < 1024 * step:  # it may be as large as the weights
                how(mine[k], part, out=mine[k])
            else:
                mine[k] = how(mine[k], part, dtype=np.float64)  # over many blocks, float32 would drift

    @np.errstate(all="ignore")  # each thread has a state of its own, which holds the buffer size too
    def share(first: int, last: int) -> list[Any]:
        np.setbufsize(512)  # with its usual buffer, NumPy copies what it broadcasts along a shorter row
        mine = list(results)
        for start in range(first, last, step):
            take_in(mine, start, min(start + step, last))
        return mine

    shares = zip(*spread(share, rows, -(-rows // step) if threaded else 1), strict=True)
    return [
        part[0] if isinstance(how, int) else reduce(how, part).astype(result.dtype, copy=False)
        for part, how, result in zip(shares, outputs, results, strict=True)
    ]
