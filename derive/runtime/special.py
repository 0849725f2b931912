"""Functions that generated code calls and NumPy lacks. Each keeps its arguments' dtype."""

from typing import Any

import numpy as np

from derive.runtime.troubles import any_not_finite, tiny_of


def sigmoid(x: Any) -> Any:
    """An overflow here gives the right answer, 0."""
    if getattr(x, "size", 1) < 4096:
        return 1 / (1 + np.exp(-x))
    odds = np.negative(x)
    np.exp(odds, out=odds)
    odds += 1
    return np.divide(1, odds, out=odds)


def sigmoids(x: Any) -> tuple[Any, Any]:
    """Those of x and of −x, from one exponential."""
    odds = np.negative(x)
    np.exp(odds, out=odds)
    first = odds + 1
    np.divide(1, odds, out=odds)
    odds += 1
    return np.divide(1, first, out=first), np.divide(1, odds, out=odds)


def normal_cdf(x: Any, out: Any = None) -> Any:
    """SciPy works on one number at a time. For many in float32, Φ(−s) is e^(−s²/2) times a polynomial in
    1/(s + 3), fitted by least squares to within 7e-8 of the result wherever that does not underflow."""
    if x.itemsize > 4 or x.size < 2048:
        from scipy.special import ndtr  # slow to import

        return ndtr(x, out=out)
    u = np.abs(x)
    u += 3
    np.divide(1, u, out=u)
    tail = u * -455.586444
    for term in (
        861.017303,
        -599.671155,
        161.663227,
        -13.3514077,
        9.75527263,
        3.03267513,
        1.20225675,
        0.398863762,
    ):
        tail += term
        tail *= u
    np.square(x, out=u)
    u *= -0.5
    tail *= np.exp(u, out=u)
    np.greater(x, 0, out=u)
    return np.abs(np.subtract(u, tail, out=tail), out=tail if out is None else out)


def log1p(x: Any) -> Any:
    """On most processors np.log uses vector instructions for float32, and np.log1p does not."""
    if x.itemsize > 4 or x.size < 4096:
        return np.log1p(x)
    rounded = x + 1
    lost = np.subtract(rounded, 1)
    np.divide(np.subtract(x, lost, out=lost), rounded, out=lost)
    return np.add(np.log(rounded, out=rounded), np.fmin(lost, 1, out=lost), out=lost)


def sech_squared(x: Any, tanh: Any) -> Any:
    """1 - tanh(x)^2, with the digits that the subtraction loses where x is large."""
    result = np.asarray(1 - tanh * tanh)
    if np.count_nonzero(lost := result < tiny_of(result)):
        result[lost] = np.cosh(np.asarray(x)[lost]) ** -2
    return result[()]


def softplus(x: Any) -> Any:
    """log(1 + e^x)"""
    return np.maximum(x, 0) + log1p(np.exp(-np.abs(x)))


def softpluses(x: Any) -> tuple[Any, Any]:
    """Those of x and of −x."""
    size = np.abs(x)
    rest = log1p(np.exp(-size))
    return np.maximum(x, 0) + rest, np.subtract(rest, np.minimum(x, 0, out=size), out=size)


def logaddexp(a: Any, b: Any) -> Any:
    """log(e^a + e^b). Unlike np.logaddexp, each of these steps uses vector instructions."""
    return np.maximum(a, b) + log1p(np.exp(np.fmin(-np.abs(a - b), 0)))


def weighted(weight: Any, x: Any, out: Any = None) -> Any:
    """weight * x, except that a weight of 0 gives 0 whatever x is, as in 0 log 0."""
    if getattr(x, "size", 1) > 4096 and out is not weight and out is not x:
        product = np.multiply(weight, x, out=out)
        if not np.isnan(product.min(initial=0)):  # one quick pass, whatever the layout of x
            return product
    return np.multiply(weight, where(weight, x, 0) if any_not_finite(x) else x, out=out)


def mutual(a: Any, b: Any, out: Any = None) -> Any:
    """a * b, except that it is 0 where either is."""
    return weighted(np.where(b == 0, 0, a) if any_not_finite(a) else a, b, out)


def quotient(a: Any, b: Any, out: Any = None) -> Any:
    """a / b, except that it is 0 where a is."""
    if getattr(b, "size", 1) > 4096 and b.min() > 0:
        return np.divide(a, b, out=out)
    usable = abs(b) > 0
    return np.divide(a, b if np.count_nonzero(usable) == np.size(usable) else where(a, b, 1), out=out)


def _selected(test: Any, true: Any, false: Any, dtype: Any) -> Any:
    """np.where branches on each entry, and the processor guesses wrong where the cases are mixed. Arithmetic
    on the bits does not, and takes the chosen number as it is, whatever the other one is."""
    if getattr(test, "size", 1) < 4096:
        return np.where(test, true, false).astype(dtype, copy=False)
    true, false = (np.asarray(x, dtype).view(f"i{dtype.itemsize}") for x in (true, false))
    bits = true ^ false
    bits = np.multiply(bits, test, out=bits if bits.shape == test.shape else None)
    bits ^= false
    return bits.view(dtype)


def where(condition: Any, nonzero: Any, zero: Any) -> Any:
    result = _selected(condition != 0, nonzero, zero, np.result_type(condition, nonzero, zero))
    return _unless_undefined(result, condition)


def choose(a: Any, b: Any, below: Any, otherwise: Any) -> Any:
    return _selected(a >= b, otherwise, below, a.dtype)[()]


def less(a: Any, b: Any) -> Any:
    return _unless_undefined(np.less(a, b).astype(np.result_type(a, b)), a, b)


def at_most(a: Any, b: Any) -> Any:
    return _unless_undefined(np.less_equal(a, b).astype(np.result_type(a, b)), a, b)


def equal(a: Any, b: Any) -> Any:
    return _unless_undefined(np.equal(a, b).astype(np.result_type(a, b)), a, b)


def unequal(a: Any, b: Any) -> Any:
    return _unless_undefined(np.not_equal(a, b).astype(np.result_type(a, b)), a, b)


def _unless_undefined(result: Any, *operands: Any) -> Any:
    """A choice that rests on NaN is NaN."""
    for operand in operands:
        if type(operand) is not int and np.count_nonzero(undefined := operand != operand):
            result = np.where(undefined, np.nan, result)
    return result[()]


def gamma_sign(x: Any) -> Any:
    return 1 - 2 * (np.floor(np.minimum(x, 0)) % 2)


def polygamma(order: Any, x: Any) -> Any:
    from scipy import special  # slow to import

    # Below 0, SciPy takes a step for each unit of x.
    result = np.where(
        np.floor(order) == order, special.polygamma(order, np.where(x < -1e7, np.nan, x)), np.nan
    )
    return result.astype(np.result_type(order, x))[()]
