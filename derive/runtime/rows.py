"""Sums along the last axis. Which of NumPy's ways is fastest, or accurate, depends on the shape."""

from typing import Any

import numpy as np

_LONGEST_RUNNING_SUM = 2048  # einsum keeps a running sum, which over longer rows loses digits
_LONGEST_UNTHREADED_DOT = 10_000  # beyond it OpenBLAS starts threads for float64, which would fight ours


def row_sums(x: Any) -> Any:
    if x.size > 4096 and x.shape[-1] <= _LONGEST_RUNNING_SUM and x.flags.c_contiguous:
        return np.einsum("...i->...", x)
    return np.add.reduce(x, -1)


def row_dots(a: Any, b: Any) -> Any:
    contiguous = a.strides[-1] == b.strides[-1] == a.itemsize
    if contiguous and (a.itemsize == 4 or a.shape[-1] <= _LONGEST_UNTHREADED_DOT):
        return np.vecdot(a, b)
    return np.einsum("...i,...i->...", a, b)
