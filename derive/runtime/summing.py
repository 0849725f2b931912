"""Sums and sums of products. Which of NumPy's ways is fastest, or accurate, depends on the shape.

In float32, a total that takes in one term after another is off by up to their number times 3e-8. So no run of
additions here is longer than 4,096.
"""

from functools import lru_cache, partial
from typing import Any

import numpy as np


def summed(x: Any, axes: tuple[int, ...]) -> Any:
    """NumPy adds in pairs only along an axis that is contiguous."""
    if x.size <= 1024 or x.itemsize == 8 or (len(axes) == x.ndim and x.flags.forc):
        return np.add.reduce(x, axes)
    for done, axis in enumerate(axes):
        axis -= done
        while (n := x.shape[axis]) > 1024 and x.strides[axis] != x.itemsize:
            head, tail = np.split(x, [n - n % 128], axis)
            runs = head.reshape(*x.shape[:axis], n // 128, 128, *x.shape[axis + 1 :])
            x = np.concatenate([runs.sum(axis + 1), tail.sum(axis, keepdims=True)], axis)
        x = np.add.reduce(x, axis)
    return x


@lru_cache(64)
def _ones(length: int, dtype: Any) -> Any:
    return np.ones(length, dtype)


def row_sums(x: Any) -> Any:
    if 256 < x.size <= 4096 and x.ndim == 2:
        return x.dot(_ones(x.shape[1], x.dtype))
    if x.size > 4096 and x.shape[-1] <= 2048 and x.flags.c_contiguous:
        return np.einsum("...i->...", x)
    return np.add.reduce(x, -1) if x.shape[-1] <= 1024 else summed(x, (x.ndim - 1,))


def row_dots(a: Any, b: Any) -> Any:
    if a.ndim + b.ndim == 3 and a.size + b.size <= 4096:
        return a.dot(b) if a.ndim == 2 else b.dot(a)
    n, contiguous = a.shape[-1], a.strides[-1] == b.strides[-1] == a.itemsize
    if a.itemsize == 4 and n > (16 * 4096 if contiguous else 4096):  # BLAS keeps at least 16 totals
        return row_dots(a[..., : n // 2], b[..., : n // 2]) + row_dots(a[..., n // 2 :], b[..., n // 2 :])
    # For longer rows of float64, OpenBLAS starts threads, which would fight ours.
    if contiguous and (a.itemsize == 4 or n <= 10_000) and (n >= 48 or a.size + b.size <= 8192):
        return np.vecdot(a, b)
    return np.einsum("...i,...i->...", a, b)


def column_sums(a: Any, b: Any = None) -> Any:
    """Those of a matrix, or of the product of two. Short rows are taken several at a time."""
    rows, width = len(a), max(a.shape[1], 1)
    if rows * width <= 4096:
        return _ones(rows, a.dtype).dot(a if b is None else a * b)
    factors, pattern = ([a], "ij->j") if b is None else ([a, b], "ij,ij->j")
    if all(x.flags.f_contiguous for x in factors):
        return row_sums(a.T) if b is None else row_dots(a.T, b.T)
    together = 1 + 512 // width
    if rows > 4096 * together or not a.size or not all(x.flags.c_contiguous for x in factors):
        return summed(a, (0,)) if b is None else contracted(pattern, a, b)
    cut = rows - rows % together
    total = np.einsum(pattern, *(x[:cut].reshape(-1, together * width) for x in factors))
    total = np.add.reduce(total.reshape(together, width)) if together > 1 else total
    return total + np.einsum(pattern, *(x[cut:] for x in factors)) if cut < rows else total


def dot(a: Any, b: Any) -> Any:
    """a @ b, for vectors, matrices and stacks of them."""
    n = a.shape[-1]
    if n <= 4096 or b.itemsize == 8:
        return a @ b
    if a.ndim == b.ndim == 1:
        return row_dots(a, b)
    first, second = np.split(b, [n // 2], max(0, b.ndim - 2))
    total = dot(a[..., : n // 2], first)
    total += dot(a[..., n // 2 :], second)
    return total


def block_dot(a: Any, b: Any) -> Any:
    """The same within a block. NumPy pays for each row, so many short ones are laid out by columns."""
    return dot(b.mT, a.mT).mT if b.shape[-1] < 48 <= a.shape[-2] else dot(a, b)


def contracted(pattern: str, a: Any, b: Any, optimize: bool = False) -> Any:
    """np.einsum of two arrays."""
    if a.itemsize == 4 and max(a.size, b.size) > 4096:
        lengths = dict(zip(pattern.replace(",", ""), a.shape + b.shape, strict=False))
        gone = {letter: n for letter, n in lengths.items() if letter not in pattern.partition(">")[2]}
        if np.prod(list(gone.values())) > 4096:
            return _in_halves(partial(contracted, optimize=optimize), pattern, a, b, gone)
    return np.einsum(pattern, a, b, optimize=optimize)


def _in_halves(product: Any, pattern: str, a: Any, b: Any, lengths: dict[str, int]) -> Any:
    """A product, from two over the halves of the longest of these axes."""
    left, right, kept = pattern.replace("->", ",").split(",")
    letter, halves = max(lengths, key=lengths.__getitem__), []
    for half in slice(lengths[letter] // 2), slice(lengths[letter] // 2, None):
        cuts = [tuple(half if k == letter else slice(None) for k in axes) for axes in (left, right)]
        halves.append(product(pattern, a[cuts[0]], b[cuts[1]]))
    return np.concatenate(halves, kept.index(letter)) if letter in kept else halves[0] + halves[1]


def selecting_product(pattern: str, a: Any, b: Any) -> Any:
    """np.einsum, except that a term with a factor of 0 is 0, whatever its other factor is."""
    result = contracted(pattern, a, b, optimize=True)
    if not np.isnan(result).any():
        return result

    def meets(left: Any, right: Any) -> Any:
        return contracted(pattern, left.astype(a.dtype), right.astype(a.dtype), optimize=True) > 0

    result = contracted(
        pattern, np.where(np.isfinite(a), a, 0), np.where(np.isfinite(b), b, 0), optimize=True
    )
    for sign in (1, -1):
        for left, right in (a, sign * b), (-a, -sign * b):
            infinite = meets(left == np.inf, right > 0) | meets(left > 0, right == np.inf)
            result = np.where(infinite, result + sign * np.inf, result)
    return np.where(meets(np.isnan(a), b != 0) | meets(a != 0, np.isnan(b)), np.nan, result)[()]


def window_product(pattern: str, a: Any, b: Any) -> Any:
    """`selecting_product` for overlapping windows. BLAS needs a copy, so it gets a piece at a time."""
    if max(a.size, b.size) <= 1 << 18:
        return selecting_product(pattern, np.ascontiguousarray(a), np.ascontiguousarray(b))
    letters, large = (pattern, a) if a.size > b.size else (pattern.partition(",")[2], b)
    return _in_halves(window_product, pattern, a, b, dict(zip(letters, large.shape, strict=False)))


def centre_of(points: Any, kept: int) -> Any:
    """Where the range of the points comes nearest to 0, for each entry of their last `kept` axes."""
    axes = tuple(range(points.ndim - kept))
    low, high = points.min(axes, initial=np.inf), points.max(axes, initial=-np.inf)
    centre = np.minimum(np.maximum(low, 0), high)
    return np.where(np.isfinite(centre), centre, 0)


def moved(points: Any, centre: Any) -> Any:
    return points - centre if np.count_nonzero(centre) else points
