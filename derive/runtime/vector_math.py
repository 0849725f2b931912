"""Scalar functions for Numba loops, written without calls to the C library so that the loops vectorise.

They keep infinities, NaN and subnormal numbers, which Numba's `fastmath` would not.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

# Typed as Any, because Numba calls these with other arguments than their definitions list.
_inlined: Any = njit(error_model="numpy", forceinline=True)
_intrinsic: Any = intrinsic


def _llvm(name: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = values[0].type
    function = builder.module.declare_intrinsic(name, [kind], ir.FunctionType(kind, [kind] * len(values)))
    return builder.call(function, values)


@_intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda *call: _llvm("llvm.maximum", *call)


@_intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda *call: _llvm("llvm.minimum", *call)


@_intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, a, a), lambda *call: _llvm("llvm.fmuladd", *call)


@_intrinsic
def accumulate(typing: Any, total: Any, term: Any) -> Any:
    """The one addition that may be reordered: that is what lets a sum vectorise."""
    return total(total, total), lambda _, builder, __, values: builder.fadd(*values, flags=["reassoc", "nsz"])


@_intrinsic
def _select(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """Nested `if`s become branches, which can stop a loop from vectorising."""
    return a(condition, a, a), lambda _, builder, __, values: builder.select(*values)


@_intrinsic
def _recast(typing: Any, x: Any) -> Any:
    """The bits of a float as an integer, or the reverse."""
    result = getattr(types, f"{'int' if isinstance(x, types.Float) else 'float'}{x.bitwidth}")
    return result(x), lambda context, builder, _, values: builder.bitcast(
        *values, context.get_value_type(result)
    )


@_inlined
def _polynomial(x: Any, coefficients: Any) -> Any:
    """An even number of coefficients, highest first. They are taken in pairs, which halves the wait."""
    square, result = x * x, _fma(coefficients[0], x, coefficients[1])
    for k in range(2, len(coefficients), 2):
        result = _fma(result, square, _fma(coefficients[k], x, coefficients[k + 1]))
    return result


@cache
def functions(real: Any) -> dict[str, Callable[..., Any]]:
    """The functions for float32 or float64, by the names that generated code uses."""
    info, single = np.finfo(real), real is np.float32
    whole = np.int32 if single else np.int64
    digits, bias = info.nmant, info.maxexp - 1
    zero, one, two, infinity, nan = map(real, (0, 1, 2, math.inf, math.nan))
    # ln 2 in two parts, the first so short that its multiples are exact
    ln2_high, ln2_low = (
        (0.693359375, -2.1219444e-4) if single else (0.6931471803691238, 1.9082149292705877e-10)
    )
    ln2_high, ln2_low, log2_e = real(ln2_high), real(ln2_low), real(1 / math.log(2))
    rounder = real(1.5 * 2**digits)  # adding it rounds to a whole number, which is left in the lowest bits
    reach = real((bias + digits + 3) * math.log(2))  # beyond it e^x is 0 or infinite
    exp_series = tuple(real(1 / math.factorial(k)) for k in range(7 if single else 13, 1, -1))
    atanh_series = tuple(real(2 / k) for k in range(9 if single else 21, 1, -2))
    smallest, lift, root_half, flat = (
        info.smallest_normal,
        real(2**digits),
        real(0.5**0.5),
        real(80 if single else 700),
    )

    @_inlined
    def power_of_two(k: Any) -> Any:
        return _recast(whole((k + bias) << digits))

    @_inlined
    def reduced(x: Any) -> Any:
        """k and q such that e^x = 2^k (1 + q)."""
        rounded = _fma(x, log2_e, rounder)
        k = rounded - rounder
        r = _fma(k, -ln2_low, _fma(k, -ln2_high, x))
        return whole(_recast(rounded) - _recast(rounder)), _fma(r * r, _polynomial(r, exp_series), r)

    @_inlined
    def exp(x: Any) -> Any:
        x = _select(x < -reach, -reach, x)
        k, q = reduced(_select(x > reach, reach, x))
        half = whole(k >> 1)  # 2^k itself may be out of range
        return (one + q) * power_of_two(half) * power_of_two(whole(k - half))

    @_inlined
    def log(x: Any) -> Any:
        tiny = x < smallest
        bits = _recast(_select(tiny, x * lift, x))
        k = whole(whole(bits - _recast(root_half)) >> digits)
        fraction = _recast(whole(bits - (k << digits)))  # between 1/sqrt(2) and sqrt(2)
        s = (fraction - one) / (fraction + one)
        power = real(np.int32(k)) - _select(tiny, real(digits), zero)
        small = _fma(s * s * s, _polynomial(s * s, atanh_series), power * ln2_low)
        result = _fma(power, ln2_high, _fma(two, s, small))
        result = _select(x < infinity, result, x)
        return _select(x > zero, result, _select(x == zero, -infinity, nan))

    @_inlined
    def log1p(x: Any) -> Any:
        rounded = one + x
        lost = (x - (rounded - one)) / rounded
        return log(rounded) + _select(lost == lost, lost, zero)

    @_inlined
    def moderate_expm1(x: Any) -> Any:
        k, q = reduced(x)
        return _fma(power_of_two(k), q, power_of_two(k) - one)

    @_inlined
    def expm1(x: Any) -> Any:
        return _select(abs(x) < flat, moderate_expm1(x), exp(x) - one)

    @_inlined
    def tanh(x: Any) -> Any:
        size = two * abs(x)
        grown = moderate_expm1(_select(size > flat, flat, size))
        return math.copysign(grown / (grown + two), x)

    @_inlined
    def sech_squared(x: Any, _: Any) -> Any:
        size = two * abs(x)
        grown = moderate_expm1(_select(size > flat, flat, size))  # which tanh has worked out already
        share = two / (grown + two)
        return _select(size > flat, zero, share * (two - share))

    @_inlined
    def choose(a: Any, b: Any, below: Any, otherwise: Any) -> Any:
        return _select(a >= b, otherwise, below)

    @_inlined
    def weighted(weight: Any, x: Any) -> Any:
        return _select(weight == zero, zero, weight * x)

    @_inlined
    def power(base: Any, exponent: Any) -> Any:
        is_one = (base == one) | (base == -one) & (exponent == exponent)
        size = _select(is_one, one, exp(weighted(exponent, log(abs(base)))))
        parity = exponent - two * np.floor(exponent / two)
        undefined = (parity > zero) & (base > -infinity)  # a root of a negative number
        return _select(base < zero, _select(parity == one, -size, _select(undefined, nan, size)), size)

    @_inlined
    def sigmoid(x: Any) -> Any:
        small = exp(-abs(x))  # softplus needs the same, so a loop with both computes it once
        return _select(x < zero, small, one) / (one + small)

    @_inlined
    def softplus(x: Any) -> Any:
        return _select(x < zero, zero, x) + log1p(exp(-abs(x)))

    @_inlined
    def logaddexp(a: Any, b: Any) -> Any:
        return maximum(a, b) + log1p(exp(_select(a == b, zero, -abs(a - b))))

    @_inlined
    def where(condition: Any, nonzero: Any, otherwise: Any) -> Any:
        return _select(condition == zero, otherwise, _select(condition == condition, nonzero, nan))

    @_inlined
    def _compared(holds: Any, a: Any, b: Any) -> Any:
        return _select((a == a) & (b == b), _select(holds, one, zero), nan)

    @_inlined
    def equal(a: Any, b: Any) -> Any:
        return _compared(a == b, a, b)

    @_inlined
    def unequal(a: Any, b: Any) -> Any:
        return _compared(a != b, a, b)

    @_inlined
    def less(a: Any, b: Any) -> Any:
        return _compared(a < b, a, b)

    @_inlined
    def at_most(a: Any, b: Any) -> Any:
        return _compared(a <= b, a, b)

    @_inlined
    def put(base: Any, position: Any, label: Any, value: Any) -> Any:
        return _select(position == label, value, base)

    @_inlined
    def mutual(a: Any, b: Any) -> Any:
        return _select((a == zero) | (b == zero), zero, a * b)

    @_inlined
    def quotient(a: Any, b: Any) -> Any:
        return _select(a == zero, zero, a / b)

    @_inlined
    def ndtr(x: Any) -> Any:
        return real(0.5 * math.erfc(-x * 0.5**0.5))

    @_inlined
    def gamma_sign(x: Any) -> Any:
        return one - two * (np.floor(minimum(x, zero)) % two)

    found = [
        sech_squared,
        choose,
        ndtr,
        gamma_sign,
        exp,
        log,
        log1p,
        expm1,
        tanh,
        power,
        sigmoid,
        softplus,
        logaddexp,
    ]
    found += [weighted, mutual, quotient, where, put, equal, unequal, less, at_most]
    shared = {"maximum": maximum, "minimum": minimum, "accumulate": accumulate}
    return {function.__name__: function for function in found} | shared
