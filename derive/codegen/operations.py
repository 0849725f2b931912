"""The operations of the intermediate form. Each says once what every back end calls for it."""

from dataclasses import dataclass
from functools import cache

from sympy import Function, exp, log

from derive.core import elementary
from derive.core.elementary import ELEMENTARY, Call


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    call: Call | None = None  # for those that work entry by entry

    def __repr__(self) -> str:
        return self.name


@cache
def of_function(function: type[Function]) -> Operation:
    """The operation for a row of the table of functions."""
    return Operation(function.__name__.lower(), ELEMENTARY[function].call)


def _quick(name: str, numpy: str, numba: str | None = None) -> Operation:
    return Operation(name, Call(numpy, numba or numpy, slow=False))


# Without operands. A node's `detail` is a name, a SymPy number, a size, and nothing.
INPUT, CONSTANT, LENGTH, POSITIONS = map(Operation, ("input", "constant", "length", "positions"))
# A diagonal or a slice. `detail` has, for each axis of the operand, a loop or a `Position`.
VIEW = Operation("view")
# A new array with the operand's values, repeated along the loops that the operand lacks.
COPY = Operation("copy")
# A quick form, a careful one, and conditions. The careful form is always right, and is computed only if the
# `Trouble` in `detail` shows in an entry of a further operand, or of the quick form if there is none.
SHORTCUT = Operation("shortcut")
# Reductions. A sum of two operands sums their product. A peak is a maximum that is never minus infinity.
SUM, PRODUCT, MAXIMUM, PEAK = map(Operation, ("sum", "prod", "max", "peak"))

ADD, SUBTRACT = _quick("add", "np.add"), _quick("subtract", "np.subtract")
MULTIPLY, DIVIDE = _quick("multiply", "np.multiply"), _quick("divide", "np.divide")
NEGATE, SQUARE = _quick("negate", "np.negative"), _quick("square", "np.square")
ROOT, FLOOR, ROUND = _quick("root", "np.sqrt"), _quick("floor", "np.floor"), _quick("round", "np.rint")
POWER = Operation("power", Call("np.power", "power"))
LOGADDEXP = Operation("logaddexp", Call("logaddexp", "logaddexp"))
WEIGHTED, WHERE, EQUAL = (_quick(name, name) for name in ("weighted", "where", "equal"))
EXP, LOG, LOG1P, EXPM1 = map(of_function, (exp, log, elementary.Log1p, elementary.Expm1))
ABSOLUTE, SIGN, LARGER = map(of_function, (elementary.Absolute, elementary.Sign, elementary.Maximum))
SIGMOID, SOFTPLUS = map(of_function, (elementary.Sigmoid, elementary.Softplus))


@dataclass(frozen=True)
class Trouble:
    """An entry is troubled if it is under `below`, or if its size is not under `beyond`, as NaN never is."""

    below: float | None = None
    beyond: float | None = None
