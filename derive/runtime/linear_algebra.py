"""Solves, inverses and determinants over the last two axes, and matrix products that need care."""

from typing import Any

import numpy as np


def solve(matrix: Any, vectors: Any, name: str) -> Any:
    """The matrix's inverse times the vectors, which lie along their first axis after those of the batch."""
    batch, n = matrix.shape[:-2], matrix.shape[-1]
    columns = vectors.reshape(*batch, n, int(np.prod(vectors.shape[len(batch) + 1 :])))
    # Rounding hides most singular matrices from LAPACK. They show in how much they magnify a few probes,
    # which are scaled so that the units of rows and columns do not count.
    sizes = np.abs(matrix)
    rows = sizes.sum(-1, keepdims=True)
    probes = (rows * np.sign(np.sin(np.arange(1, n + 1)[:, None] ** 2 * [1.0, 2.3, 3.7]))).astype(
        matrix.dtype
    )
    singular = np.linalg.LinAlgError(
        f"{name} is singular, or too nearly so for {matrix.dtype}: it has no inverse"
    )
    try:
        solved = np.linalg.solve(matrix, np.concatenate([columns, probes], -1))
    except np.linalg.LinAlgError:
        raise singular from None
    growth = np.abs(solved[..., -3:]) * (sizes / rows).max(-2, initial=0)[..., None] * n**0.5
    if np.any(growth * np.finfo(matrix.dtype).eps > 0.5):
        raise singular
    return np.ascontiguousarray(solved[..., :-3]).reshape(vectors.shape)


def inverse(matrix: Any, name: str) -> Any:
    return solve(matrix, np.broadcast_to(np.eye(matrix.shape[-1], dtype=matrix.dtype), matrix.shape), name)


def sign_and_log_det(matrix: Any) -> Any:
    return np.stack(np.linalg.slogdet(matrix))


def selecting_product(pattern: str, a: Any, b: Any) -> Any:
    """np.einsum, except that a term with a factor of 0 is 0, whatever its other factor is."""
    result = np.einsum(pattern, a, b, optimize=True)
    if not np.isnan(result).any():
        return result

    def meets(left: Any, right: Any) -> Any:
        return np.einsum(pattern, left.astype(a.dtype), right.astype(a.dtype), optimize=True) > 0

    result = np.einsum(pattern, *(np.where(np.isfinite(x), x, 0) for x in (a, b)), optimize=True)
    for sign in (1, -1):
        for left, right in (a, sign * b), (-a, -sign * b):
            infinite = meets(left == np.inf, right > 0) | meets(left > 0, right == np.inf)
            result = np.where(infinite, result + sign * np.inf, result)
    return np.where(meets(np.isnan(a), b != 0) | meets(a != 0, np.isnan(b)), np.nan, result)[()]


def window_product(pattern: str, a: Any, b: Any) -> Any:
    """`selecting_product` for overlapping windows. BLAS needs a copy, so it gets a piece at a time."""
    left, right, kept = pattern.replace("->", ",").split(",")
    letters, large = (left, a) if a.size > b.size else (right, b)
    if large.size <= 1 << 18:
        return selecting_product(pattern, np.ascontiguousarray(a), np.ascontiguousarray(b))
    letter, length = max(zip(letters, large.shape, strict=True), key=lambda axis: axis[1])
    halves = [
        window_product(
            pattern,
            *(
                x[tuple(half if k == letter else slice(None) for k in axes)]
                for x, axes in ((a, left), (b, right))
            ),
        )
        for half in (slice(length // 2), slice(length // 2, None))
    ]
    return np.concatenate(halves, kept.index(letter)) if letter in kept else halves[0] + halves[1]
