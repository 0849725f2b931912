"""Scans in linear time. Entry k of a running sum or its like takes in the first k along the last axis."""

from typing import Any

import numpy as np


def _accumulated(ufunc: Any, x: Any, start: float, dtype: Any) -> Any:
    """NumPy accumulates one entry at a time. Many rows, or many pieces of rows, can go side by side."""
    *batch, length = x.shape
    is_wide = x.size > 1024 * length
    if not is_wide and x.size > 16384 and length >= 64 and ufunc is not np.multiply:
        return _in_pieces(ufunc, x, start, dtype)  # the product of a piece might overflow by itself
    result = np.empty((*batch, length + 1), dtype, "F" if is_wide else "C")
    result[..., 0], result[..., 1:] = start, x
    if is_wide:
        _step_by_step(ufunc, result.T)
    else:
        ufunc.accumulate(result, -1, out=result)
    return result.astype(x.dtype, copy=False)


def _step_by_step(ufunc: Any, steps: Any) -> None:
    for before, step in zip(steps, steps[1:], strict=False):
        ufunc(before, step, out=step)


def _in_pieces(ufunc: Any, x: Any, start: float, dtype: Any) -> Any:
    *batch, length = x.shape
    cut, shape = length - length % 8, (*batch, length // 8, 8)
    steps = np.moveaxis(x[..., :cut].reshape(shape), -1, 0).astype(dtype, order="C")
    _step_by_step(ufunc, steps)
    before = _accumulated(ufunc, steps[-1], start, dtype)
    ufunc(steps, np.ascontiguousarray(before[..., :-1]), out=steps)
    result = np.empty((*batch, length + 1), x.dtype)
    result[..., 0] = start
    for k, step in enumerate(steps):
        result[..., k + 1 : cut + 1 : 8] = step
    result[..., cut:] = ufunc.accumulate(np.concatenate([before[..., -1:], x[..., cut:]], -1), -1)
    return result


def running_sum(x: Any) -> Any:
    return _accumulated(np.add, x, 0, np.float64)  # in float32, each step would round


def running_product(x: Any) -> Any:
    return _accumulated(np.multiply, x, 1, np.float64)


def running_max(x: Any) -> Any:
    return _accumulated(np.maximum, x, -np.inf, x.dtype)


def running_peak(x: Any) -> Any:
    return _accumulated(np.maximum, x, np.finfo(x.dtype).min, x.dtype)


def linear_scan(gains: Any, terms: Any, backwards: bool) -> Any:
    """h[t] = gains[t] * h[t - 1] + terms[t] along the first axis, from 0, or with h[t + 1] if `backwards`."""
    way = slice(None, None, -1 if backwards else 1)
    if terms[:1].size > 256:  # or each step would go through all their memory
        gains, terms = np.ascontiguousarray(gains), np.ascontiguousarray(terms)
    result, before = np.empty(terms.shape, terms.dtype), 0.0
    if terms[:1].size > 1024:
        state = np.zeros(terms.shape[1:])
        for gain, term, step in zip(gains[way], terms[way], result[way], strict=True):
            state *= gain
            state += term
            step[...] = state
        if not np.isnan(state).any():  # a NaN lasts to the end
            return result
    length = max(1, (1 << 16) // max(1, terms[:1].size))  # of a piece that stays in the cache
    for piece in (slice(start, start + length) for start in range(0, len(terms), length)):
        # If need be, a gain of 0 cuts off what came before, and any gain keeps a 0.
        for times in np.multiply, lambda a, b: np.where((a == 0) | (b == 0), 0, a * b):
            h = terms[way][piece].astype(np.float64, order="C")
            h[0] += times(gains[way][piece.start], before)
            if not np.isnan(_scanned(gains[way][piece], h, times)).any():
                break
        result[way][piece], before = h, h[-1]
    return result


def _scanned(gains: Any, h: Any, times: Any) -> Any:
    """Turns the terms in h into the results."""
    if len(h) < 4 or h[0].size > 256:  # wide steps keep NumPy busy by themselves
        for t in range(1, len(h)):
            h[t] += times(gains[t], h[t - 1])
        return h
    if h.size <= 4096:  # each round doubles how far back the results reach
        gains, reach = gains[1:].astype(np.float64, order="C"), 1
        while reach < len(h):
            h[reach:] += times(gains, h[:-reach])
            gains, reach = times(gains[reach:], gains[:-reach]), 2 * reach
        return h
    # Two steps make one of a scan that is half as long, which gives every second result.
    odd, pairs = gains[1::2].astype(np.float64), len(h) // 2
    h[1::2] = _scanned(times(odd, gains[: 2 * pairs : 2]), times(odd, h[: 2 * pairs : 2]) + h[1::2], times)
    h[2::2] += times(gains[2::2], h[1:-1:2])
    return h
