"""The trigonometric functions and their inverses."""

import math

from derive.runtime.compiled.control import rarely
from derive.runtime.compiled.exponentials import nearest
from derive.runtime.compiled.numbers import Numeric, alike, fma, intrinsic, select
from derive.runtime.compiled.picking import copysign, sqrt
from derive.runtime.compiled.polynomials import exact, fitted

_FAR = 1e5  # beyond it, three parts of π/2 are too few, and the C library takes over
# Of u = r²: (sin r − r)/r³, (cos r − 1)/r² and (arctan r − r)/r³
_sin_rest = fitted(lambda u: -exact.hyp1f2(1, 2, 2.5, -u / 4) / 6, 0, 0.64, 4, 7)
_cos_rest = fitted(lambda u: -exact.hyp1f2(1, 1.5, 2, -u / 4) / 2, 0, 0.64, 4, 7)
_arctan_rest = fitted(lambda u: -exact.hyp2f1(1, 1.5, 2.5, -u) / 3, 0, 1, 9, 21)


def _near_zero(r: Numeric) -> tuple[Numeric, Numeric]:
    return fma(r * r * r, _sin_rest(r * r), r), fma(r * r, _cos_rest(r * r), 1)


def _turned(sine: Numeric, cosine: Numeric, quarters: Numeric) -> Numeric:
    """The sine, so many quarter turns on."""
    size = select((quarters & 1) == 0, sine, cosine)
    return (size.recast() ^ ((quarters & 2) << (sine.info.bits - 2))).recast()


def _sine(x: Numeric, quarters: int, name: str) -> Numeric:
    (multiple, k), r, rest = nearest(x, 2 / math.pi), x, exact.pi / 2
    for _ in range(3):
        part = float(x.info.dtype.type(rest))
        r, rest = intrinsic("fma", multiple, -part, r), rest - part
    usual, is_far = _turned(*_near_zero(r), k + quarters), abs(x) > _FAR
    return rarely(is_far, lambda: select(is_far, intrinsic(name, x), usual), usual)


def sin(x: Numeric) -> Numeric:
    return _sine(x, 0, "sin")


def cos(x: Numeric) -> Numeric:
    return _sine(x, 1, "cos")


def tan(x: Numeric) -> Numeric:
    return sin(x) / cos(x)


def sin_and_cos_of_pi_times(x: Numeric) -> tuple[Numeric, Numeric]:
    turn = x - 2 * intrinsic("rint", x / 2)
    multiple, k = nearest(turn, 2)
    both = _near_zero((turn - multiple / 2) * math.pi)
    return _turned(*both, k), _turned(*both, k + 1)


def arctan2(y: Numeric, x: Numeric) -> Numeric:
    (y, x), is_steep = alike(y, x), abs(y) > abs(x)
    ratio = abs(select(is_steep, x, y) / select(is_steep, y, x))
    ratio = select(abs(x) == abs(y), select(x == 0, 0, 1), ratio)
    angle = fma(ratio * ratio * ratio, _arctan_rest(ratio * ratio), ratio)
    angle = select(is_steep, math.pi / 2 - angle, angle)
    return copysign(select(x.recast() < 0, math.pi - angle, angle), y)


def arctan(x: Numeric) -> Numeric:
    return arctan2(*alike(x, 1))


def arcsin(x: Numeric) -> Numeric:
    return arctan2(x, sqrt((1 - x) * (1 + x)))


def arccos(x: Numeric) -> Numeric:
    return arctan2(sqrt((1 - x) * (1 + x)), x)
