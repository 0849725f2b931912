"""Functions that generated code calls and NumPy lacks. Each returns a new array of its arguments' dtype.

A stand-alone module gets a copy of the source of those it calls, so each may use nothing but `np`.
"""

from typing import Any

import numpy as np


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))  # an overflow here gives the right answer, 0


def softplus(x: Any) -> Any:
    """log(1 + e^x)"""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def logaddexp(a: Any, b: Any) -> Any:
    """log(e^a + e^b). Unlike np.logaddexp, each of these steps uses vector instructions."""
    return np.maximum(a, b) + np.log1p(np.exp(np.fmin(-np.abs(a - b), 0)))


def weighted(weight: Any, x: Any) -> Any:
    """weight * x, except that a weight of 0 gives 0 whatever x is, as in 0 log 0."""
    product = weight * x
    if not product.ndim:
        return product if weight else product.dtype.type(0)
    return np.where(weight == 0, 0, product) if np.count_nonzero(np.isnan(product)) else product


def where(condition: Any, nonzero: Any, zero: Any) -> Any:
    return np.where(condition != 0, nonzero, zero).astype(condition.dtype, copy=False)[()]


def equal(a: Any, b: Any) -> Any:
    return np.equal(a, b).astype(np.result_type(a, b))


def positive(x: Any) -> Any:
    """1 where x > 0, else 0."""
    return np.minimum(np.ceil(np.maximum(x, 0)), 1)


def erf(x: Any) -> Any:
    """1 - e^(-x (x + P)), where P is a Chebyshev fit in x / (x + 4). The relative error is under 2e-15."""
    size = np.minimum(np.abs(x), 6)
    ratio, fit = size / (size + 4), 0.0
    # fmt: off
    for coefficient in (
        0.07094951805371111, -3.23570269803234, 15.836895844251156, -35.93843383790429, 46.77752400744673,
        -36.3273105891105, 15.638294565158981, -3.3441519096909356, 1.8208563381921807, -1.777343064562603,
        -0.25061045416259553, 0.9474249133514102, 0.25843493735876144, -0.69872539033083, -0.2466505561613981,
        0.6109817616458381, 0.1908407426140916, -1.4535209105312348, 1.128379167095514,
    ):
        fit = fit * ratio + coefficient
    # fmt: on
    return np.copysign(np.expm1(-size * (size + fit)), x)
