"""The table of scalar functions. One row here adds a function to every tool and back end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath
import sympy
from sympy import Expr, Function, S, exp, log, pi, sqrt

from derive.core.nodes import Cases, Guard

# The reference evaluator's numbers: enough digits for two nested central differences.
precise = mpmath.mp.clone()
precise.dps = 60


@dataclass(frozen=True)
class Call:
    """The function that each back end calls. A name without a module is one of `derive.runtime`, and for
    Numba one of `derive.runtime.compiled`."""

    numpy: str
    numba: str = ""  # without one, NumPy's is called between the compiled loops
    slow: bool = True  # whether it costs about as much as an exponential, or more


@dataclass(frozen=True)
class Elementary:
    spellings: tuple[str, ...]  # what a user may call it, in lower case and without a backslash
    latex: str  # a command that takes brackets, or a template with a %s for each argument
    slopes: Callable[..., tuple[Expr, ...]]  # the derivative by each argument
    value: Callable[..., Any]  # on `precise` numbers. Outside its domain it is complex or not finite
    standard: Callable[..., Expr]  # the same function in SymPy's own terms
    call: Call | None = None  # without one, code computes `rewritten`
    rewritten: Callable[..., Expr] | None = None  # in other functions, which tells code how it grows
    kink: Callable[..., Expr] | None = None  # not differentiable where this is zero

    @property
    def arity(self) -> int:
        return self.slopes.__code__.co_argcount


ELEMENTARY: dict[type[Function], Elementary] = {}


def _define(function: str | type[Function], spellings: str, *row: Any, **options: Any) -> Any:
    # Our own classes, because SymPy's move signs out of their arguments and so change the user's form.
    if isinstance(function, str):
        function = type(function, (Function,), {"__module__": __name__, "is_number": False})
    ELEMENTARY[function] = Elementary(tuple(spellings.split()), *row, **options)
    return function


def _with_poles(function: Callable[..., Any]) -> Callable[..., Any]:
    """mpmath raises an error at a pole."""

    def value(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (ValueError, ZeroDivisionError):
            return precise.nan

    return value


def _polygamma(order: Any, x: Any) -> Any:
    return _with_poles(precise.psi)(int(order), x) if precise.isint(order) and order >= 0 else precise.nan


def _box_cox(kummer: Callable[..., Any], n: Any, logarithm: Any, c: Any) -> Any:
    return logarithm ** (n + 1) * kummer(n + 1, n + 2, c * logarithm) / (n + 1)


def _box_cox_in_pieces(n: Expr, x: Expr, c: Expr) -> Expr:
    """A series near c log x = 0, and integration by parts elsewhere."""
    far = (x**c - 1) / c
    if n == 0:
        return far
    for k in range(1, n + 1):
        far = (x**c * log(x) ** k - k * far) / c
    series = S.Zero
    for k in reversed(range(14)):
        series = series * c * log(x) + 1 / (sympy.factorial(k) * (n + k + 1))
    return Cases(Guard(Absolute(c * log(x)), S.Half, "<"), log(x) ** (n + 1) * series, far)


# fmt: off
_define(exp, "exp", r"\exp", lambda x: (exp(x),), precise.exp, exp, Call("np.exp", "exp"))
_define(log, "log ln", r"\log", lambda x: (1 / x,), precise.log, log, Call("np.log", "log"))
Expm1 = _define(
    "Expm1", "expm1", r"\operatorname{expm1}", lambda x: (exp(x),),
    precise.expm1, lambda x: exp(x) - 1, Call("np.expm1", "expm1"), rewritten=lambda x: exp(x) - 1,
)
Log1p = _define(
    "Log1p", "log1p", r"\operatorname{log1p}", lambda x: (1 / (1 + x),),
    precise.log1p, lambda x: log(1 + x), Call("log1p", "log1p"), rewritten=lambda x: log(1 + x),
)
Log2 = _define(
    "Log2", "log2", r"\log_{2}", lambda x: (1 / (x * log(2)),),
    lambda x: precise.log(x, 2), lambda x: log(x, 2), rewritten=lambda x: log(x) / log(2),
)
Log10 = _define(
    "Log10", "log10", r"\log_{10}", lambda x: (1 / (x * log(10)),),
    precise.log10, lambda x: log(x, 10), rewritten=lambda x: log(x) / log(10),
)
Sigmoid: Any = _define(
    "Sigmoid", "sigma sigmoid logistic expit", r"\sigma", lambda x: (Sigmoid(x) * (1 - Sigmoid(x)),),
    lambda x: 1 / (1 + precise.exp(-x)), lambda x: 1 / (1 + exp(-x)),
    Call("sigmoid", "sigmoid"), rewritten=lambda x: 1 / (1 + exp(-x)),
)
Softplus = _define(
    "Softplus", "softplus", r"\operatorname{softplus}", lambda x: (Sigmoid(x),),
    lambda x: precise.log1p(precise.exp(x)), lambda x: log(1 + exp(x)),
    Call("softplus", "softplus"), rewritten=lambda x: log(1 + exp(x)),
)

Sin: Any = _define(
    "Sin", "sin sen", r"\sin", lambda x: (Cos(x),), precise.sin, sympy.sin, Call("np.sin", "sin"),
)
Cos: Any = _define(
    "Cos", "cos", r"\cos", lambda x: (-Sin(x),), precise.cos, sympy.cos, Call("np.cos", "cos"),
)
Tan: Any = _define(
    "Tan", "tan", r"\tan", lambda x: (1 + Tan(x) ** 2,), precise.tan, sympy.tan, Call("np.tan", "tan"),
)
Cot: Any = _define(
    "Cot", "cot", r"\cot", lambda x: (-1 - Cot(x) ** 2,),
    _with_poles(precise.cot), sympy.cot, rewritten=lambda x: 1 / Tan(x),
)
Sec: Any = _define(
    "Sec", "sec", r"\sec", lambda x: (Sec(x) * Tan(x),),
    precise.sec, sympy.sec, rewritten=lambda x: 1 / Cos(x),
)
Csc: Any = _define(
    "Csc", "csc cosec", r"\csc", lambda x: (-Csc(x) * Cot(x),),
    _with_poles(precise.csc), sympy.csc, rewritten=lambda x: 1 / Sin(x),
)
Arcsin = _define(
    "Arcsin", "arcsin asin", r"\arcsin", lambda x: (1 / sqrt(1 - x**2),),
    precise.asin, sympy.asin, Call("np.arcsin", "arcsin"),
)
Arccos = _define(
    "Arccos", "arccos acos", r"\arccos", lambda x: (-1 / sqrt(1 - x**2),),
    precise.acos, sympy.acos, Call("np.arccos", "arccos"),
)
Arctan = _define(
    "Arctan", "arctan atan", r"\arctan", lambda x: (1 / (1 + x**2),),
    precise.atan, sympy.atan, Call("np.arctan", "arctan"),
)
Arctan2 = _define(
    "Arctan2", "atan2 arctan2", r"\operatorname{atan2}", lambda y, x: (x / (x**2 + y**2), -y / (x**2 + y**2)),
    precise.atan2, sympy.atan2, Call("np.arctan2", "arctan2"),
)

Sinh: Any = _define(
    "Sinh", "sinh", r"\sinh", lambda x: (Cosh(x),),
    precise.sinh, sympy.sinh, Call("np.sinh", "sinh"), rewritten=lambda x: (exp(x) - exp(-x)) / 2,
)
Cosh: Any = _define(
    "Cosh", "cosh", r"\cosh", lambda x: (Sinh(x),),
    precise.cosh, sympy.cosh, Call("np.cosh", "cosh"), rewritten=lambda x: (exp(x) + exp(-x)) / 2,
)
Tanh: Any = _define(
    "Tanh", "tanh", r"\tanh", lambda x: (1 - Tanh(x) ** 2,),
    precise.tanh, sympy.tanh, Call("np.tanh", "tanh"),
)
Coth = _define(
    "Coth", "coth", r"\coth", lambda x: (-1 / Sinh(x) ** 2,),
    _with_poles(precise.coth), sympy.coth, rewritten=lambda x: 1 / Tanh(x),
)
Sech: Any = _define(
    "Sech", "sech", r"\operatorname{sech}", lambda x: (-Sech(x) * Tanh(x),),
    precise.sech, sympy.sech, rewritten=lambda x: 1 / Cosh(x),
)
Csch: Any = _define(
    "Csch", "csch cosech", r"\operatorname{csch}", lambda x: (-Csch(x) * Coth(x),),
    _with_poles(precise.csch), sympy.csch, rewritten=lambda x: 1 / Sinh(x),
)
Arsinh = _define(
    "Arsinh", "arsinh arcsinh asinh", r"\operatorname{arsinh}", lambda x: (1 / sqrt(x**2 + 1),),
    precise.asinh, sympy.asinh, Call("np.arcsinh", "arcsinh"),
)
Arcosh = _define(
    "Arcosh", "arcosh arccosh acosh", r"\operatorname{arcosh}", lambda x: (1 / sqrt(x**2 - 1),),
    precise.acosh, sympy.acosh, Call("np.arccosh", "arccosh"),
)
Artanh = _define(
    "Artanh", "artanh arctanh atanh", r"\operatorname{artanh}", lambda x: (1 / (1 - x**2),),
    precise.atanh, sympy.atanh, Call("np.arctanh", "arctanh"),
)

Erf = _define(
    "Erf", "erf", r"\operatorname{erf}", lambda x: (2 * exp(-(x**2)) / sqrt(pi),),
    precise.erf, sympy.erf, Call("scipy.special.erf", "erf"),
)
Erfc = _define(
    "Erfc", "erfc", r"\operatorname{erfc}", lambda x: (-2 * exp(-(x**2)) / sqrt(pi),),
    precise.erfc, sympy.erfc, Call("scipy.special.erfc", "erfc"),
    rewritten=lambda x: 2 * NormalCdf(-sqrt(2) * x),
)
NormalCdf: Any = _define(
    "NormalCdf", "ndtr normcdf", r"\Phi", lambda x: (exp(-(x**2) / 2) / sqrt(2 * pi),),
    precise.ncdf, lambda x: (1 + sympy.erf(x / sqrt(2))) / 2, Call("scipy.special.ndtr", "ndtr"),
)
Gamma: Any = _define(
    "Gamma", "gamma", r"\Gamma", lambda x: (Gamma(x) * Digamma(x),),
    _with_poles(precise.gamma), sympy.gamma, Call("scipy.special.gamma", "gamma"),
    rewritten=lambda x: _GammaSign(x) * exp(LogGamma(x)),
)
_GammaSign: Any = _define(  # 1 or −1, also at the poles, so that 1/Γ is 0 there
    "GammaSign", "", r"\operatorname{sign}\Gamma", lambda x: (S.Zero,),
    lambda x: precise.mpf(-1) ** precise.floor(min(x, 0)), lambda x: sympy.sign(sympy.gamma(x)),
    Call("gamma_sign", "gamma_sign", slow=False),
)
LogGamma: Any = _define(  # of the absolute value, as in SciPy and PyTorch
    "LogGamma", "loggamma lgamma gammaln", r"\log\Gamma", lambda x: (Digamma(x),),
    _with_poles(lambda x: precise.loggamma(x).real), sympy.loggamma,
    Call("scipy.special.gammaln", "lgamma"),
)
Digamma: Any = _define(
    "Digamma", "digamma", r"\psi", lambda x: (Trigamma(x),),
    lambda x: _polygamma(0, x), sympy.digamma, Call("scipy.special.digamma", "digamma"),
)
Trigamma: Any = _define(
    "Trigamma", "trigamma", r"\psi^{(1)}", lambda x: (Polygamma(2, x),),
    lambda x: _polygamma(1, x), sympy.trigamma, rewritten=lambda x: Polygamma(1, x),
)
Polygamma: Any = _define(  # the order is a whole number
    "Polygamma", "polygamma", r"\psi^{(%s)}\left(%s\right)", lambda n, x: (S.Zero, Polygamma(n + 1, x)),
    _polygamma, sympy.polygamma, Call("polygamma", "polygamma"),
)

Sign = _define(
    "Sign", "sign sgn", r"\operatorname{sign}", lambda x: (S.Zero,),
    precise.sign, sympy.sign, Call("np.sign", "sign", slow=False), kink=lambda x: x,
)
Absolute = _define(
    "Absolute", "abs absolute fabs", r"\left|%s\right|", lambda x: (Sign(x),),
    abs, sympy.Abs, Call("np.abs", "absolute", slow=False), kink=lambda x: x,
)
Maximum = _define(
    "Maximum", "max maximum", r"\max", lambda a, b: (Guard(a, b, "geq"), Guard(b, a, ">")),
    max, sympy.Max, Call("np.maximum", "maximum", slow=False), kink=lambda a, b: b - a,
)
Minimum = _define(
    "Minimum", "min minimum", r"\min", lambda a, b: (Guard(a, b, "leq"), Guard(b, a, "<")),
    min, sympy.Min, Call("np.minimum", "minimum", slow=False), kink=lambda a, b: b - a,
)
# Brackets that simplifying cannot see into. Code is derived with them where it would cancel otherwise.
Kept = _define(
    "Kept", "", r"\left(%s\right)", lambda x: (S.One,), lambda x: x, lambda x: x, rewritten=lambda x: x,
)
SteadyTanh = _define(  # and with this, whose slope has no 1 that could cancel
    "SteadyTanh", "", r"\tanh", lambda x: (Sech(x) ** 2,),
    precise.tanh, lambda x: sympy.tanh(x), rewritten=Tanh,
)
# And with this for (x^c − 1)/c, whose slope by c would be a difference of nearly equal terms. It is the
# integral of t^(c−1) log^n t from 1 to x, for a whole number n, so that its slopes are in the family.
BoxCox: Any = _define(
    "BoxCox", "", r"B_{%s}\left(%s, %s\right)",
    lambda n, x, c: (S.Zero, x ** (c - 1) * log(x) ** n, BoxCox(n + 1, x, c)),
    lambda n, x, c: _box_cox(precise.hyp1f1, n, precise.log(x), c),
    lambda n, x, c: _box_cox(lambda a, b, u: sympy.hyper([a], [b], u), n, log(x), c),
    rewritten=_box_cox_in_pieces,
)
# fmt: on

BY_SPELLING = {spelling: function for function, row in ELEMENTARY.items() for spelling in row.spellings}
