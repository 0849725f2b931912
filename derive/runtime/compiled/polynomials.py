"""Polynomials that stand for functions. They are fitted when code is compiled, so there are no tables."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import mpmath

from derive.runtime.compiled.numbers import Numeric, fma

exact = mpmath.mp.clone()
exact.dps = 60


def polynomial(x: Numeric, coefficients: Sequence[Any]) -> Numeric:
    """The highest comes first. They are taken in pairs, which halves the wait."""
    odd, square = len(coefficients) % 2, x * x
    result: Any = coefficients[0] if odd else None
    for high, low in zip(coefficients[odd::2], coefficients[odd + 1 :: 2], strict=True):
        result = fma(x, high, low) if result is None else fma(result, square, fma(x, high, low))
    return result


def fitted(
    function: Callable[[Any], Any], low: float, high: float, *terms: int
) -> Callable[[Numeric], Numeric]:
    """It meets the function at Chebyshev's points, and has so many terms in float32 and in float64."""

    @cache
    def coefficients(count: int) -> list[float]:
        points = [
            low + (high - low) * (1 + exact.cos(exact.pi * (k + 0.5) / count)) / 2 for k in range(count)
        ]
        powers = exact.matrix([[x**n for n in reversed(range(count))] for x in points])
        return [*map(float, exact.lu_solve(powers, [*map(function, points)]))]

    return lambda x: polynomial(x, coefficients(terms[x.info.bits == 64]))
