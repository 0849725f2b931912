"""The quick functions, which mostly pick one of two values. Their namesakes in NumPy say what they mean."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from derive.runtime.compiled.memory import maximum
from derive.runtime.compiled.numbers import Numeric, intrinsic, larger, select, smaller

sqrt, floor, rint, copysign = (partial(intrinsic, name) for name in ("sqrt", "floor", "rint", "copysign"))
absolute, floor_divide = abs, operator.floordiv


def minimum(a: Numeric, b: Numeric) -> Numeric:
    return -maximum(-a, -b)


def sign(x: Numeric) -> Numeric:
    return select(abs(x) > 0, copysign(1, x), x + 0)


def clip(x: Numeric, low: Numeric, high: Numeric) -> Numeric:
    return smaller(larger(x, low), high)


def weighted(weight: Numeric, x: Numeric) -> Numeric:
    return select(weight == 0, 0, weight * x)


def mutual(a: Numeric, b: Numeric) -> Numeric:
    return select((a == 0) | (b == 0), 0, a * b)


def quotient(a: Numeric, b: Numeric) -> Numeric:
    return select(a == 0, 0, a / b)


def where(condition: Numeric, nonzero: Numeric, otherwise: Numeric) -> Numeric:
    return select(condition == 0, otherwise, select(condition == condition, nonzero, math.nan))


def choose(a: Numeric, b: Numeric, below: Numeric, otherwise: Numeric) -> Numeric:
    return select(a >= b, otherwise, below)


def put(base: Numeric, position: Numeric, label: Numeric, value: Numeric) -> Numeric:
    return select(position == label, value, base)


def _compared(relation: Callable[[Any, Any], Any], a: Numeric, b: Numeric) -> Numeric:
    result = select(relation(a, b), 1, 0)
    return select((a == a) & (b == b), result, math.nan) if a.is_real else result


equal, unequal, less, at_most = (
    partial(_compared, relation) for relation in (operator.eq, operator.ne, operator.lt, operator.le)
)
