"""The operations of the intermediate form. Each says once what every back end calls for it."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import Any

from sympy import Function, exp, log

from derive.core import elementary
from derive.core.elementary import ELEMENTARY, Call


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    call: Call | None = None
    is_entrywise: bool = False
    takes_out: bool = False  # NumPy's function can write into an operand that is passed as `out`
    compares: str = ""  # the operator, if it gives 1 or 0

    @property
    def is_slow(self) -> bool:
        return self.is_entrywise and bool(self.call and self.call.slow)

    def __repr__(self) -> str:
        return self.name


@cache
def of_function(function: type[Function]) -> Operation:
    """The operation for a row of the table of functions."""
    call = ELEMENTARY[function].call
    assert call, f"{function} is computed as it is rewritten"
    return _entrywise(function.__name__.lower(), call)


def _entrywise(name: str, call: Call) -> Operation:
    return Operation(name, call, is_entrywise=True, takes_out="." in call.numpy)


def _quick(name: str, function: str = "", **options: Any) -> Operation:
    return replace(
        _entrywise(name, Call(function or name, (function or name).removeprefix("np."), slow=False)),
        **options,
    )


def _on_arrays(name: str) -> Operation:
    """A function of `derive.runtime`. It takes the operands whole, and the node's `detail` by keyword."""
    return Operation(name, Call(name))


# Without operands. A node's `detail` is an input's name, a SymPy number, or an expression of sizes.
INPUT, CONSTANT, LENGTH = map(Operation, ("input", "constant", "length"))
LABELS, POSITIONS, COUNT = map(Operation, ("labels", "positions", "count"))  # the same, in integers
# The operand's own memory, read as the `Pick`s in `detail` say. A window may also reach outside, to zeros.
VIEW, WINDOW = map(Operation, ("view", "window"))
# The first operand at the positions that the others give for its first axes. `detail` counts their loops.
TAKE = Operation("take")
# A new array with the operand's values, repeated along the loops that the operand lacks.
COPY = Operation("copy")
# A quick form, a careful one, and values to test. The careful form is always right, and is computed only if
# the `Trouble` in `detail` shows in a tested value, or in the quick form if there is none.
SHORTCUT = Operation("shortcut")
# A loop runs the `Loop` in `detail`, whose stores fill arrays a step at a time. A state is its first operand,
# one of those arrays, as it stands after its second.
LOOP, STORE, STATE = map(Operation, ("loop", "store", "state"))
# Reductions. A sum of two operands sums their product. A peak is a maximum that is never minus infinity.
SUM, PRODUCT, MAXIMUM, PEAK = map(Operation, ("sum", "prod", "max", "peak"))

RUNNING_SUM, RUNNING_PRODUCT = map(_on_arrays, ("running_sum", "running_product"))
RUNNING_MAXIMUM, RUNNING_PEAK = map(_on_arrays, ("running_max", "running_peak"))
SCAN, ORDER, RANK = map(_on_arrays, ("linear_scan", "order_of", "rank_among"))
SCATTER, SCATTER_PEAK = map(_on_arrays, ("scatter_sum", "scatter_peak"))
INVERSE, SOLVE, DETERMINANT = map(_on_arrays, ("inverse", "solve", "sign_and_log_det"))
PADDED, CENTRE, MOVED = map(_on_arrays, ("padded", "centre_of", "moved"))
SCANS = SCAN, RUNNING_SUM, RUNNING_PRODUCT, RUNNING_MAXIMUM, RUNNING_PEAK
WHOLE = LABELS, POSITIONS, COUNT, ORDER, RANK

ADD, SUBTRACT = _quick("add", "np.add"), _quick("subtract", "np.subtract")
MULTIPLY, DIVIDE = _quick("multiply", "np.multiply"), _quick("divide", "np.divide")
NEGATE, SQUARE = _quick("negate", "np.negative"), _quick("square", "np.square")
ROOT, FLOOR, ROUND = _quick("root", "np.sqrt"), _quick("floor", "np.floor"), _quick("round", "np.rint")
FLOOR_DIVIDE, CLIP = _quick("floor_divide", "np.floor_divide"), _quick("clip", "np.clip")  # of integers
CAST = _entrywise("cast", Call("dtype", "real", slow=False))
POWER = _entrywise("power", Call("np.power", "power"))
LOGADDEXP = _entrywise("logaddexp", Call("logaddexp", "logaddexp"))
# Products and a quotient in which a zero wins: that of the first operand, or of either if it is mutual.
WEIGHTED, MUTUAL, QUOTIENT = (_quick(name, takes_out=True) for name in ("weighted", "mutual", "quotient"))
WHERE = _quick("where")  # of a condition and two values
CHOOSE = _quick("choose")  # of a, b and two values: the second where a ≥ b, else the first
PUT = _quick("put", takes_out=True)  # the first operand, but the last where positions and a label are equal
# These are NaN where an operand is.
LESS, AT_MOST = _quick("less", compares="<"), _quick("at_most", compares="<=")
SAME, OTHER = _quick("equal", compares="=="), _quick("unequal", compares="!=")
EXP, LOG, LOG1P, EXPM1 = map(of_function, (exp, log, elementary.Log1p, elementary.Expm1))
ABSOLUTE, SIGN, LARGER = map(of_function, (elementary.Absolute, elementary.Sign, elementary.Maximum))
SIGMOID, SOFTPLUS, TANH = map(of_function, (elementary.Sigmoid, elementary.Softplus, elementary.Tanh))
SECH_SQUARED = _quick("sech_squared")  # of x and tanh x
ERFCX = _entrywise("erfcx", Call("scipy.special.erfcx", "erfcx"))


class Trouble(Enum):
    """What can spoil a quick form, by the name of the function of `derive.runtime` that looks for it."""

    NOT_FINITE = "any_not_finite"
    HUGE = "any_huge"
    TINY = "any_tiny"  # after a subtraction from 1
    SATURATED = "any_saturated"  # a probability near 0 or 1
    SMALL_EXCESS = "any_small_excess"  # of a sum of exponentials over its largest term, 1
    UNDERFLOW = "any_underflow"  # as a log shows it
