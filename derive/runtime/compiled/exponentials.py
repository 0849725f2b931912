"""Exponentials, logarithms and what follows from them. Infinities, NaN and subnormal numbers are kept."""

import math

from llvmlite import ir

from derive.runtime.compiled.memory import maximum
from derive.runtime.compiled.numbers import Numeric, alike, fma, larger, select, smaller
from derive.runtime.compiled.picking import copysign, floor, sqrt, weighted
from derive.runtime.compiled.polynomials import exact, fitted

_LN2 = math.log(2)
# ln 2 in two parts, the first so short that its multiples are exact
_LN2_PARTS = {32: (0.693359375, -2.1219444e-4), 64: (0.6931471803691238, 1.9082149292705877e-10)}
_exp_rest = fitted(lambda r: exact.hyp1f1(1, 3, r) / 2, -_LN2 / 2, _LN2 / 2, 5, 11)  # (e^r − 1 − r)/r²
_log_rest = fitted(lambda u: 2 * exact.hyp2f1(1, 1.5, 2.5, u) / 3, 0, 0.0295, 3, 8)  # 2 (artanh s − s)/s³


def _flat(x: Numeric) -> int:
    """Beyond it e^x swamps 1, and is still finite."""
    return 80 if x.info.bits == 32 else 700


def nearest(x: Numeric, scale: float, offset: int = 0) -> tuple[Numeric, Numeric]:
    """x times the scale, rounded. The lowest bits of the second result hold that plus the offset."""
    rounded = fma(x, scale, rounder := 1.5 * 2**x.info.nmant + offset)
    return rounded - rounder, rounded.recast()


def _reduced(x: Numeric, biases: int) -> tuple[Numeric, Numeric]:
    """For e^x = 2^k (1 + q): the bits of a number whose exponent is k and so many biases, and q."""
    (multiple, k), (high, low) = nearest(x, 1 / _LN2, biases * (x.info.maxexp - 1)), _LN2_PARTS[x.info.bits]
    r = fma(multiple, -low, fma(multiple, -high, x))
    return k << x.info.nmant, fma(r * r, _exp_rest(r), r)


def exp(x: Numeric) -> Numeric:
    reach, half = (x.info.maxexp + x.info.nmant + 2) * _LN2, x.info.maxexp // 2  # beyond it, 0 or infinity
    bits, q = _reduced(smaller(reach, larger(-reach, x)), biases=2)
    second = select(x.recast() < 0, 2.0**-half, 2.0**half)  # 2^k itself may be out of range
    first = (bits - second.recast()).recast()
    return fma(q, first, first) * second


def log(x: Numeric) -> Numeric:
    digits, (high, low), is_tiny = x.info.nmant, _LN2_PARTS[x.info.bits], x < x.info.smallest_normal
    bits, root_half = (y.recast() for y in alike(select(is_tiny, x * 2**digits, x), 0.5**0.5))
    k = (bits - root_half) >> digits
    fraction = (bits - (k << digits)).recast()  # between 1/sqrt(2) and sqrt(2)
    s = (fraction - 1) / (fraction + 1)
    power = k.to(ir.IntType(32)).to(x.kind) - select(is_tiny, digits, 0)
    result = fma(power, high, fma(s, 2, fma(s * s * s, _log_rest(s * s), power * low)))
    return select(x > 0, select(x < math.inf, result, x), select(x == 0, -math.inf, math.nan))


def log1p(x: Numeric) -> Numeric:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + select(lost == lost, lost, 0)


def _moderate_expm1(x: Numeric) -> Numeric:
    bits, q = _reduced(x, biases=1)
    return fma(bits.recast(), q, bits.recast() - 1)


def expm1(x: Numeric) -> Numeric:
    return select(abs(x) < _flat(x), _moderate_expm1(x), exp(x) - 1)


def _grown(x: Numeric) -> tuple[Numeric, Numeric]:
    """e^2|x| − 1, and 1 over 2 more than that. A loop with tanh and its slope works them out once."""
    grown = _moderate_expm1(smaller(_flat(x), 2 * abs(x)))
    return grown, 1 / (grown + 2)


def tanh(x: Numeric) -> Numeric:
    grown, share = _grown(x)
    return copysign(select(grown > 2, 1 - 2 * share, grown * share), x)


def sech_squared(x: Numeric, _: Numeric) -> Numeric:
    share = 2 * _grown(x)[1]
    return select(2 * abs(x) > _flat(x), 0, share * (2 - share))


def sinh(x: Numeric) -> Numeric:
    grown = _moderate_expm1(smaller(_flat(x), abs(x)))
    return copysign(select(abs(x) < 40, (grown + grown / (grown + 1)) / 2, cosh(x)), x)


def cosh(x: Numeric) -> Numeric:
    is_huge = abs(x) > _flat(x)  # then e^|x| may overflow before its half does
    grown = exp(select(is_huge, abs(x) / 2, abs(x)))
    return select(is_huge, grown / 2 * grown, (grown + 1 / grown) / 2)


def _log_of_a_sum(x: Numeric, excess: Numeric) -> Numeric:
    """log(1 + excess), which is log 2x where x is so large that its square may overflow."""
    return log1p(select(x > 1e9, x, excess)) + select(x > 1e9, _LN2 - 1 / x, 0)


def arcsinh(x: Numeric) -> Numeric:
    return copysign(_log_of_a_sum(abs(x), abs(x) + x * x / (1 + sqrt(1 + x * x))), x)


def arccosh(x: Numeric) -> Numeric:
    return _log_of_a_sum(x, (x - 1) + sqrt(x - 1) * sqrt(x + 1))


def arctanh(x: Numeric) -> Numeric:
    return copysign(log1p(2 * abs(x) / (1 - abs(x))) / 2, x)


def power(base: Numeric, exponent: Numeric) -> Numeric:
    is_one = (base == 1) | (base == -1) & (exponent == exponent)
    size = select(is_one, 1, exp(weighted(exponent, log(abs(base)))))
    parity = exponent - 2 * floor(exponent / 2)
    undefined = (parity > 0) & (base > -math.inf)  # a root of a negative number
    return select(base < 0, select(parity == 1, -size, select(undefined, math.nan, size)), size)


def sigmoid(x: Numeric) -> Numeric:
    small = exp(-abs(x))  # softplus and the sigmoid of −x need the same, so a loop works it out once
    return select(x < 0, small, 1) * (1 / (1 + small))


_share_rest = fitted(lambda u: 2 * exact.hyp2f1(1, 1.5, 2.5, u) / 3, 0, 1 / 9, 5, 11)


def _log1p_of_a_share(x: Numeric) -> Numeric:
    """For x from 0 to 1, it is 2 artanh(x/(2 + x)) with no need to take out a power of 2."""
    s = x / (2 + x)
    return fma(s, fma(s * s, _share_rest(s * s), -x), x)


def softplus(x: Numeric) -> Numeric:
    return larger(0, x) + _log1p_of_a_share(exp(-abs(x)))


def logaddexp(a: Numeric, b: Numeric) -> Numeric:
    return maximum(a, b) + _log1p_of_a_share(exp(select(a == b, 0, -abs(a - b))))
