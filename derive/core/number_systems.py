"""The two kinds of 60-digit number that the reference evaluator can work in."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import gmpy2

from derive.core.elementary import precise
from derive.core.memory import memoized

Number = Any  # a real number of one of the systems
RealFunction = Callable[..., Number]

_LARGEST_ARGUMENT = 1e15  # beyond it exp and sin would take all the memory and time there is
_OUTSIDE = "outside the domain of a logarithm or a power"


class Undefined(ArithmeticError):
    """The expression has no real value at this point."""


@dataclass(frozen=True, eq=False)
class NumberSystem:
    number: Callable[[Any], Number]  # from a whole number, a float, or a number of `precise`
    total: Callable[[Iterable[Number]], Number]
    sin: RealFunction
    # From one on `precise`. It raises Undefined outside its domain.
    function: Callable[[RealFunction], RealFunction]
    in_use: Callable[[], AbstractContextManager[Any]]  # outside it, + and × may round to a float's digits


def _check_size(function: RealFunction, argument: Number) -> None:
    if abs(argument) > _LARGEST_ARGUMENT and function != precise.log:
        raise Undefined("overflow")


@memoized
def _called(function: RealFunction, *arguments: Number) -> Number:
    """Moving one entry leaves most arguments as they were."""
    _check_size(function, arguments[-1])
    try:
        result = function(*arguments)
    except ValueError:
        raise Undefined("at a pole") from None
    if isinstance(result, precise.mpc) or not precise.isfinite(result):
        raise Undefined(_OUTSIDE)
    return result


# mpmath's numbers, whose exponents have no bound.
WIDE = NumberSystem(
    precise.mpf, precise.fsum, precise.sin, lambda function: partial(_called, function), nullcontext
)

_MPFR = gmpy2.context(precision=precise.prec, trap_divzero=True, trap_overflow=True, trap_underflow=True)
_ZERO = gmpy2.mpfr(0)
OUT_OF_RANGE = gmpy2.OverflowResultError, gmpy2.UnderflowResultError
_NATIVE: dict[RealFunction, RealFunction] = {
    getattr(precise, name): getattr(gmpy2, name) for name in ("exp", "log", "sin", "cos", "tanh")
} | {precise.power: pow, abs: abs, max: max, min: min}


def _quick(value: Any) -> Number:
    if isinstance(value, precise.mpf):
        if not (value and precise.isfinite(value)):
            return _quick(float(value))
        mantissa, exponent = value.man_exp
        if abs(exponent) > _MPFR.emax // 2:
            raise OverflowError("a number is too large or too small")
        scale = _MPFR.mul_2exp if exponent >= 0 else _MPFR.div_2exp
        return scale(-mantissa if value < 0 else mantissa, abs(exponent))
    return _MPFR.add(_ZERO, value)


def _wide(value: Number) -> Number:
    if not gmpy2.is_regular(value):
        return precise.mpf(float(value))
    mantissa, exponent = value.as_mantissa_exp()
    return precise.mpf((mantissa, int(exponent)))  # mpmath's division fails on an exponent of gmpy2's type


@memoized
def _through_mpmath(function: RealFunction, *arguments: Number) -> Number:
    return _quick(_called(function, *map(_wide, arguments)))


def _quick_function(function: RealFunction) -> RealFunction:
    if (native := _NATIVE.get(function)) is None:
        return partial(_through_mpmath, function)

    def checked(*arguments: Number) -> Number:
        _check_size(function, arguments[-1])
        if not gmpy2.is_finite(result := native(*arguments)):
            raise Undefined(_OUTSIDE)
        return result

    return checked


# MPFR's numbers, which are ten times as fast. Past about e^±700,000,000 a point raises OverflowError.
QUICK = NumberSystem(_quick, gmpy2.fsum, gmpy2.sin, _quick_function, partial(gmpy2.context, _MPFR))
