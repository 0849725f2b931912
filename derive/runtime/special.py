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


def polygamma(order: Any, x: Any) -> Any:
    from scipy import special  # slow to import

    # Below 0, SciPy takes a step for each unit of x.
    result = np.where(
        np.floor(order) == order, special.polygamma(order, np.where(x < -1e7, np.nan, x)), np.nan
    )
    return result.astype(np.result_type(order, x))[()]
