"""Scans in linear time. Entry k of a running sum or its like takes in the first k along the last axis."""

from typing import Any

import numpy as np


def _accumulated(ufunc: Any, x: Any, start: float, dtype: Any) -> Any:
    result = np.empty((*x.shape[:-1], x.shape[-1] + 1), dtype)
    result[..., 0], result[..., 1:] = start, x
    return ufunc.accumulate(result, -1, out=result).astype(x.dtype, copy=False)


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
    result = _scanned(gains[way], terms[way], np.multiply)
    if np.isnan(result).any():  # a gain of 0 cuts off what came before, and any gain keeps a 0
        result = _scanned(gains[way], terms[way], lambda a, b: np.where((a == 0) | (b == 0), 0, a * b))
    return result[way].astype(terms.dtype, order="C")


def _scanned(gains: Any, terms: Any, times: Any) -> Any:
    h = terms.astype(np.float64)
    if len(h) < 4 or h[0].size > 256:  # wide steps keep NumPy busy by themselves
        for t in range(1, len(h)):
            h[t] += times(gains[t], h[t - 1])
        return h
    # Two steps make one of a scan that is half as long, which gives every second result.
    odd, pairs = gains[1::2].astype(np.float64), len(h) // 2
    h[1::2] = _scanned(times(odd, gains[: 2 * pairs : 2]), times(odd, h[: 2 * pairs : 2]) + h[1::2], times)
    h[2::2] += times(gains[2::2], h[1:-1:2])
    return h
