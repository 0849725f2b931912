"""Solves, inverses and determinants over the last two axes."""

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
