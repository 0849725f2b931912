"""Reading and writing arrays at shifted positions and at labels."""

from typing import Any

import numpy as np


def window(
    x: Any, shape: tuple[int, ...], starts: tuple[int, ...], steps: tuple[tuple[int, ...], ...]
) -> Any:
    """The view whose entry [i, j, …] is x at starts + steps · (i, j, …). Outside x it is 0."""
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    only_shifts = steps == tuple((0,) * k + (1,) + (0,) * (x.ndim - 1 - k) for k in range(x.ndim))
    if only_shifts and len(shape) == x.ndim:
        result, source, target = np.zeros_like(x, shape=shape), [], []
        for start, new, old in zip(starts, shape, x.shape, strict=True):
            source.append(slice(max(0, start), max(0, start + new)))
            target.append(slice(max(0, -start), max(0, old - start)))
        result[tuple(target)] = x[tuple(source)]
        return result[()]
    reaches = [[step * (n - 1) for step, n in zip(row, shape, strict=True)] for row in steps]
    lows = [
        min(0, start + sum(min(0, far) for far in row)) for start, row in zip(starts, reaches, strict=True)
    ]
    highs = [1 + start + sum(max(0, far) for far in row) for start, row in zip(starts, reaches, strict=True)]
    wide = tuple(max(high, n) - low for low, high, n in zip(lows, highs, x.shape, strict=True))
    if wide != x.shape:
        x, inner = np.zeros(wide, x.dtype), x
        x[tuple(slice(-low, n - low) for low, n in zip(lows, inner.shape, strict=True))] = inner
    corner = x[tuple(slice(start - low, None) for start, low in zip(starts, lows, strict=True))]
    strides = [
        sum(stride * row[k] for stride, row in zip(x.strides, steps, strict=True)) for k in range(len(shape))
    ]
    return np.lib.stride_tricks.as_strided(corner, shape, strides, writeable=False)[()]


def put(base: Any, positions: Any, labels: Any, values: Any, out: Any = None) -> Any:
    """`base`, but `values` where the positions, which count up along one axis, meet the labels."""
    if out is not base:
        out = np.empty(np.broadcast(base, positions, labels, values).shape, np.result_type(base, values))
        out[...] = base
    if (
        out.ndim == 2
        and getattr(labels, "shape", 0) == getattr(values, "shape", 0) == (len(out), 1)
        and out.size
        and positions.ndim == 1
    ):
        columns = labels[:, 0]
        if positions[0] == 0 and columns[columns.argmax()] < len(
            positions
        ):  # the usual case, with less to do
            out[np.arange(len(out)), columns] = values[:, 0]
            return out
    if out.size:
        axis = out.ndim - positions.ndim
        shape = (*out.shape[:axis], 1, *out.shape[axis + 1 :])
        offsets = np.broadcast_to(labels - positions.flat[0], shape)
        met = np.nonzero((offsets >= 0) & (offsets < positions.size))
        out[(*met[:axis], offsets[met], *met[axis + 1 :])] = np.broadcast_to(values, shape)[met]
    return out


def _rows_and_places(values: Any, places: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[Any, Any]:
    """The values that fall within the shape, one row for each, and their flat positions there."""
    inside = np.logical_and.reduce(
        [(place >= 0) & (place < n) for place, n in zip(places, shape, strict=True)]
    )
    if not inside.all():
        values, places = values[inside], tuple(place[inside] for place in places)
    flat = np.ravel_multi_index(places, shape).ravel() if places[0].size else np.zeros(0, np.intp)
    return values.reshape(flat.size, int(np.prod(values.shape[places[0].ndim :]))), flat


def scatter_sum(values: Any, *places: Any, shape: tuple[int, ...]) -> Any:
    """Zeros of this shape, with the values added at their places. Further axes of the values are kept."""
    rows, flat = _rows_and_places(values, places, shape)
    result, width = np.zeros((*shape, *values.shape[places[0].ndim :]), values.dtype), rows.shape[1]
    if rows.size:
        # Only the rows that are hit are summed, and bincount does that in float64.
        hit: Any = np.arange(result.size // width) if result.size <= rows.size else None
        if hit is None:
            hit, flat = np.unique(flat, return_inverse=True)
        sums = np.bincount((flat[:, None] * width + np.arange(width)).ravel(), rows.ravel(), len(hit) * width)
        result.reshape(-1, width)[hit] = sums.reshape(-1, width)
    return result


def scatter_peak(values: Any, *places: Any, shape: tuple[int, ...]) -> Any:
    """Like `scatter_sum`, with the largest value at each place, and never minus infinity."""
    rows, flat = _rows_and_places(values, places, shape)
    result = np.full((*shape, *values.shape[places[0].ndim :]), np.finfo(values.dtype).min, values.dtype)
    if rows.size:
        np.maximum.at(result.reshape(-1, rows.shape[1]), flat, rows)
    return result


def order_of(keys: Any) -> Any:
    return np.argsort(keys)


def rank_among(keys: Any, order: Any, limits: Any, ties: bool) -> Any:
    """How many keys are below each limit, or equal to it too if `ties`."""
    ranks, own = np.empty(limits.size, np.intp), order if limits is keys else np.argsort(limits, None)
    # In order, the searches stay in the cache.
    ranks[own] = np.searchsorted(keys[order], limits.ravel()[own], "right" if ties else "left")
    return ranks.reshape(limits.shape)


def padded(start: Any, steps: Any) -> Any:
    """The steps of a recurrence, with its start before them and zeros after."""
    return np.concatenate([start[None], steps, np.zeros_like(start)[None]])
