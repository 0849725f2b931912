"""The error function and the gamma function, with their families."""

import math
from typing import Any

from numpy.polynomial import Polynomial

from derive.runtime.compiled.angles import sin_and_cos_of_pi_times
from derive.runtime.compiled.control import rarely
from derive.runtime.compiled.exponentials import exp, log
from derive.runtime.compiled.numbers import Numeric, fma, larger, select, smaller
from derive.runtime.compiled.picking import copysign, floor
from derive.runtime.compiled.polynomials import exact, fitted, polynomial

_PIVOT = 3  # t = (x − 3)/(x + 3) takes the positive numbers to those between −1 and 1
_ROOT = 1.4616321449683622, 9.549995429965697e-17  # of the digamma function, in two parts
_SHIFT = 12  # from there on, the asymptotic series of polygamma is as good as float64


def _scaled_tail(t: Any) -> Any:
    x = _PIVOT * (1 + t) / (1 - t)
    return (x + _PIVOT) * exact.exp(x * x) * exact.erfc(x)


def _stirling_rest(u: Any) -> Any:
    return (exact.loggamma(1 / u) + (1 / u - 0.5) * exact.log(u) + 1 / u - exact.log(2 * exact.pi) / 2) / u


_tail = fitted(_scaled_tail, -1, 1, 11, 25)
# Φ(−s) e^(s²/2) / u, of u = 1/(s + 3), as far as Φ does not underflow in float32
_normal_tail = fitted(
    lambda u: exact.ncdf(_PIVOT - 1 / u) * exact.exp((1 / u - _PIVOT) ** 2 / 2) / u, 1 / 17.5, 1 / 3, 9
)
_erf_ratio = fitted(lambda u: exact.erf(exact.sqrt(u)) / exact.sqrt(u), 0, 1, 7, 13)
# From 1 to 3 these are of x − 2, with their roots taken out. From 3 on, they are of 1/x.
_lgamma_near = fitted(lambda t: exact.loggamma(t + 2) / (t * (t + 1)), -1, 1, 12, 30)
_digamma_near = fitted(lambda t: exact.digamma(t + 2) / (t + 2 - _ROOT[0] - _ROOT[1]), -1, 1, 14, 30)
_lgamma_far = fitted(_stirling_rest, 0, 1 / 3, 4, 12)
_digamma_far = fitted(lambda u: (exact.digamma(1 / u) + exact.log(u)) / u, 0, 1 / 3, 5, 14)


def _erfcx_of_a_size(size: Numeric) -> Numeric:
    share = 1 / (size + _PIVOT)
    return _tail(smaller((size - _PIVOT) * share, 1)) * share


def _gaussian(x: Numeric, rate: float) -> Numeric:
    """e^(rate x²), with what rounding takes from the square."""
    return exp(rate * (x * x)) * fma(larger(fma(x, x, -(x * x)), -0.5), rate, 1)


def erfcx(x: Numeric) -> Numeric:
    tail = _erfcx_of_a_size(abs(x))
    return select(x < 0, 2 * _gaussian(x, 1) - tail, tail)


def erfc(x: Numeric) -> Numeric:
    tail = _erfcx_of_a_size(abs(x)) * _gaussian(x, -1)
    return select(x < 0, 2 - tail, tail)


def ndtr(x: Numeric) -> Numeric:
    """Rounding x² does less harm than rounding x would, and its slope has the same exponential."""
    share = 1 / (abs(x) + _PIVOT)
    ratio = _normal_tail(share) * share if x.info.bits == 32 else _erfcx_of_a_size(abs(x) * 0.5**0.5) * 0.5
    tail = ratio * exp(-0.5 * (x * x))
    return select(x < 0, tail, 1 - tail)


def erf(x: Numeric) -> Numeric:
    return select(abs(x) < 1, x * _erf_ratio(x * x), copysign(1 - erfc(abs(x)), x))


def _lgamma_of_a_size(x: Numeric) -> Numeric:
    t, logarithm = x - select(x < 1, 1, 2), log(x)
    near = t * select(x < 1, x, x - 1) * _lgamma_near(t) - select(x < 1, logarithm, 0)
    far = fma(x - 0.5, logarithm - 1, _lgamma_far(1 / x) / x + (math.log(2 * math.pi) - 1) / 2)
    return select(x < 3, near, far)


def lgamma(x: Numeric) -> Numeric:
    def reflected() -> Numeric:
        sine = sin_and_cos_of_pi_times(x)[0]
        return select(x < 0, -log(abs(sine) / math.pi) - log(-x) - usual, usual)

    usual = _lgamma_of_a_size(abs(x))
    return rarely(x < 0, reflected, usual)


def gamma_sign(x: Numeric) -> Numeric:
    below = floor(smaller(0, x))
    return 1 - 2 * (below - 2 * floor(below / 2))


def gamma(x: Numeric) -> Numeric:
    return select((x < 0) & (x == floor(x)), math.nan, gamma_sign(x) * exp(lgamma(x)))


def digamma(x: Numeric) -> Numeric:
    def reflected() -> Numeric:
        sine, cosine = sin_and_cos_of_pi_times(x)
        return select(x < 0, select(sine == 0, math.nan, usual - math.pi * cosine / sine), usual)

    y = select(x < 0, 1 - x, x)
    high = float(x.info.dtype.type(_ROOT[0]))
    from_root = y - select(y < 1, high - 1, high) - (_ROOT[0] - high + _ROOT[1])
    near = from_root * _digamma_near(y - select(y < 1, 1, 2)) - select(y < 1, 1 / y, 0)
    usual = select(y < 3, near, log(y) + _digamma_far(1 / y) / y)
    return rarely(x < 0, reflected, usual)


def polygamma(order: Numeric, x: Numeric) -> Numeric:
    """The order is a constant. The series of Hurwitz's zeta function, and its asymptotic rest."""
    if not (n := int(order.code.constant)):
        return digamma(x)

    def reflected() -> Numeric:
        slope = Polynomial([0, math.pi])  # of π cot πx, in terms of the cotangent
        for _ in range(n):
            slope = slope.deriv() * Polynomial([-math.pi, 0, -math.pi])
        sine, cosine = sin_and_cos_of_pi_times(x)
        return select(x < 0, (-1) ** n * usual - polynomial(cosine / sine, list(slope.coef[::-1])), usual)

    y, is_double = select(x < 0, 1 - x, x), x.info.bits == 64
    shift = _SHIFT if is_double else _SHIFT // 2
    u = 1 / (y + shift)
    terms = range(18 if is_double else 8, 0, -2)
    series = [float(exact.bernoulli(k) * exact.rf(n + 1, k - 1) / exact.factorial(k)) for k in terms]
    total = u**n * fma(u, fma(u, polynomial(u * u, series), 0.5), 1 / n)
    for k in reversed(range(shift)):
        total += (1 / (y + k)) ** (n + 1)
    usual = total * ((-1) ** (n + 1) * math.factorial(n))
    return rarely(x < 0, reflected, usual)
