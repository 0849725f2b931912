"""The table of scalar functions. Adding a function takes one row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath
import sympy
from sympy import Expr, Function, S, exp, log, pi, sqrt

# The reference evaluator's numbers: enough digits for two nested central differences.
precise = mpmath.mp.clone()
precise.dps = 60


@dataclass(frozen=True)
class Elementary:
    spellings: tuple[str, ...]  # what a user may call it, in lower case and without a backslash
    latex: str  # a command that takes brackets, or a template with a %s for each argument
    slopes: Callable[..., tuple[Expr, ...]]  # the derivative by each argument
    value: Callable[..., Any]  # on `precise` numbers
    numpy: str  # a template with a {} for each argument
    standard: Callable[..., Expr]  # the same function in SymPy's own terms
    kink: Callable[..., Expr] | None = None  # not differentiable where this is zero

    @property
    def arity(self) -> int:
        return self.numpy.count("{}")


ELEMENTARY: dict[type[Function], Elementary] = {}


def _define(function: str | type[Function], *row: Any, **options: Any) -> type[Function]:
    # Our own classes, because SymPy's move signs out of their arguments and so change the user's form.
    if isinstance(function, str):
        function = type(function, (Function,), {"__module__": __name__, "is_number": False})
    ELEMENTARY[function] = Elementary(*row, **options)
    return function


# Declared first, because some slopes mention them.
Cos: Any
Tan: Any
Cosh: Any
Tanh: Any
Sigmoid: Any

# fmt: off
_define(exp, ("exp",), r"\exp", lambda x: (exp(x),), precise.exp, "np.exp({})", exp)
_define(log, ("log", "ln"), r"\log", lambda x: (1 / x,), precise.log, "np.log({})", log)
Sin = _define("Sin", ("sin",), r"\sin", lambda x: (Cos(x),), precise.sin, "np.sin({})", sympy.sin)
Cos = _define("Cos", ("cos",), r"\cos", lambda x: (-Sin(x),), precise.cos, "np.cos({})", sympy.cos)
Tan = _define("Tan", ("tan",), r"\tan", lambda x: (1 + Tan(x) ** 2,), precise.tan, "np.tan({})", sympy.tan)
Arctan = _define(
    "Arctan", ("arctan", "atan"), r"\arctan", lambda x: (1 / (1 + x**2),),
    precise.atan, "np.arctan({})", sympy.atan,
)
Sinh = _define("Sinh", ("sinh",), r"\sinh", lambda x: (Cosh(x),), precise.sinh, "np.sinh({})", sympy.sinh)
Cosh = _define("Cosh", ("cosh",), r"\cosh", lambda x: (Sinh(x),), precise.cosh, "np.cosh({})", sympy.cosh)
Tanh = _define(
    "Tanh", ("tanh",), r"\tanh", lambda x: (1 - Tanh(x) ** 2,), precise.tanh, "np.tanh({})", sympy.tanh,
)
Erf = _define(
    "Erf", ("erf",), r"\operatorname{erf}", lambda x: (2 * exp(-(x**2)) / sqrt(pi),),
    precise.erf, "erf({})", sympy.erf,
)
Sigmoid = _define(
    "Sigmoid", ("sigma", "sigmoid", "logistic", "expit"), r"\sigma",
    lambda x: (Sigmoid(x) * (1 - Sigmoid(x)),),
    lambda x: 1 / (1 + precise.exp(-x)), "sigmoid({})", lambda x: 1 / (1 + exp(-x)),
)
Softplus = _define(
    "Softplus", ("softplus",), r"\operatorname{softplus}", lambda x: (Sigmoid(x),),
    lambda x: precise.log1p(precise.exp(x)), "softplus({})", lambda x: log(1 + exp(x)),
)
Positive = _define(  # 1 where x > 0, else 0
    "Positive", (), r"\mathbf{1}\left[%s > 0\right]", lambda x: (S.Zero,),
    lambda x: precise.mpf(x > 0), "positive({})", lambda x: sympy.Heaviside(x, 0), kink=lambda x: x,
)
Sign = _define(
    "Sign", ("sign", "sgn"), r"\operatorname{sign}", lambda x: (S.Zero,),
    precise.sign, "np.sign({})", sympy.sign, kink=lambda x: x,
)
Absolute = _define(
    "Absolute", ("abs",), r"\left|%s\right|", lambda x: (Sign(x),),
    abs, "np.abs({})", sympy.Abs, kink=lambda x: x,
)
Maximum = _define(
    "Maximum", ("max",), r"\max", lambda a, b: (1 - Positive(b - a), Positive(b - a)),
    max, "np.maximum({}, {})", sympy.Max, kink=lambda a, b: b - a,
)
Minimum = _define(
    "Minimum", ("min",), r"\min", lambda a, b: (1 - Positive(a - b), Positive(a - b)),
    min, "np.minimum({}, {})", sympy.Min, kink=lambda a, b: b - a,
)
# fmt: on

BY_SPELLING = {spelling: function for function, row in ELEMENTARY.items() for spelling in row.spellings}
