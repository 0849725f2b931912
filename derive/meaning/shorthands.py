"""Functions that are short for others, or act on whole arrays. The rest are rows of the core's table."""

from collections.abc import Callable
from math import prod

from sympy import Expr, S, exp, log, pi, sqrt

from derive.core.elementary import (
    BY_SPELLING,
    ELEMENTARY,
    Erf,
    Gamma,
    LogGamma,
    Maximum,
    Minimum,
    Sigmoid,
)
from derive.core.nodes import Cases, Guard, Index, Largest, Product, Stopped, Total, fresh, rename

Scalar = Callable[..., Expr]


def _spelled(table: dict[str, Scalar]) -> dict[str, Scalar]:
    return {spelling: function for spellings, function in table.items() for spelling in spellings.split()}


SHORTHANDS = _spelled(
    {
        "relu": lambda x: Maximum(0, x),
        "elu": lambda x: Cases(Guard(x, 0, ">"), x, exp(x) - 1),
        "gelu": lambda x: x * (1 + Erf(x / sqrt(2))) / 2,
        "silu swish": lambda x: x * Sigmoid(x),
        "logsigmoid logexpit": lambda x: log(Sigmoid(x)),
        "logit": lambda p: log(p / (1 - p)),
        "logaddexp": lambda a, b: log(exp(a) + exp(b)),
        "sqrt": lambda x: sqrt(x),
        "rsqrt": lambda x: 1 / sqrt(x),
        "square": lambda x: x**2,
        "hypot": lambda a, b: sqrt(a**2 + b**2),
        "multiply": lambda a, b: a * b,
        "maximum": lambda a, b: Maximum(*sorted((a, b), key=lambda x: not x.is_number)),
        "minimum": lambda a, b: Minimum(*sorted((a, b), key=lambda x: not x.is_number)),
        "clip clamp": lambda x, low, high: Minimum(Maximum(x, low), high),
        "where": lambda condition, then, otherwise: Cases(condition, then, otherwise),
        "sg stopgrad stopgradient detach": lambda x: Stopped(x),
        "factorial": lambda n: (
            Gamma(n + 1) if not (n.is_Integer and 0 <= n < 100) else S(prod(range(1, n + 1)))
        ),
        "binomial binom comb": lambda n, k: Gamma(n + 1) / (Gamma(k + 1) * Gamma(n - k + 1)),
        "beta": lambda a, b: Gamma(a) * Gamma(b) / Gamma(a + b),
        "betaln": lambda a, b: LogGamma(a) + LogGamma(b) - LogGamma(a + b),
    }
)

# Each takes the entry and the index to work along, and says whether that index remains.
ALONG_AN_AXIS: dict[str, tuple[Callable[[Expr, Index], Expr], bool]] = {
    "softmax": (lambda x, i: exp(x) / Total.over(exp(x), i), True),
    "logsoftmax": (lambda x, i: log(exp(x) / Total.over(exp(x), i)), True),
    "logsumexp": (lambda x, i: log(Total.over(exp(x), i)), False),
    "lse": (lambda x, i: log(Total.over(exp(x), i)), False),
    "cumsum": (lambda x, i: Total.over(Guard(k := fresh(i.size), i, "leq") * rename(x, {i: k}), k), True),
    "cumprod": (
        lambda x, i: Product.over(Cases(Guard(k := fresh(i.size), i, "leq"), rename(x, {i: k}), S.One), k),
        True,
    ),
}


def _count(axes: tuple[Index, ...]) -> Expr:
    return S(prod(axis.size for axis in axes))


def variance_of(x: Expr, axes: tuple[Index, ...], lost: Expr = S.Zero) -> Expr:
    return Total.over((x - Total.over(x, *axes) / _count(axes)) ** 2, *axes) / (_count(axes) - lost)


OVER_AXES = _spelled(
    {
        "sum": lambda x, axes: Total.over(x, *axes),
        "mean": lambda x, axes: Total.over(x, *axes) / _count(axes),
        "prod": lambda x, axes: Product.over(x, *axes),
        "max amax": lambda x, axes: Largest.over(x, *axes),
        "min amin": lambda x, axes: -Largest.over(-x, *axes),
        "var": variance_of,
        "std": lambda x, axes: sqrt(variance_of(x, axes)),
    }
)

# The operation for each, and how many arguments it takes.
OF_ARRAYS = {
    spelling: (op, count)
    for spellings, op, count in [
        ("tr trace", "trace", 1),
        ("diag", "diagonal", 1),
        ("det", "determinant", 1),
        ("logdet", "log-determinant", 1),
        ("inv inverse", "inverse", 1),
        ("transpose", "transpose", 1),
        ("matrixtranspose", "swap axes", 1),
        ("solve", "solve", 2),
        ("dot matmul", "at", 2),
        ("outer", "outer", 2),
        ("vdot", "pairing", 2),
        ("kron", "kronecker", 2),
        ("pow power", "entrywise power", 2),
        ("ravel flatten", "flat", 1),
        ("eye", "identity", 1),
        ("onehot", "one-hot", 1),
        ("kl", "divergence", 2),
        ("normal", "normal density", 3),
    ]
    for spelling in spellings.split()
}

# Names that are a known function before a bracket with so many arguments, unless the text defines them.
NOTATIONS = {
    r"\sigma": ("sigmoid", 1),
    r"\Gamma": ("gamma", 1),
    r"\Phi": ("ndtr", 1),
    "B": ("beta", 2),
    r"\mathcal{N}": ("normal", 3),
    "N": ("normal", 3),
    "D_KL": ("kl", 2),
    r"\mathcal{D}_KL": ("kl", 2),
}
INVERSES = {name: f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")} | {
    "sigmoid": "logit"
}


def arities(name: str) -> list[int]:
    """How many arguments the function may take. None, if it is not known."""
    if name in OF_ARRAYS:
        return [OF_ARRAYS[name][1]]
    counts = [1] * (name in ALONG_AN_AXIS or name in OVER_AXES or name in ("norm", "len"))
    if name in SHORTHANDS:
        return [*counts, SHORTHANDS[name].__code__.co_argcount]
    return [*counts, ELEMENTARY[BY_SPELLING[name]].arity] if name in BY_SPELLING else counts


def is_function(name: str) -> bool:
    return bool(arities(name))


SPELLINGS = frozenset([*BY_SPELLING, *SHORTHANDS, *ALONG_AN_AXIS, *OVER_AXES, *OF_ARRAYS, "norm", "len"])


def scalar_function(name: str) -> Scalar:
    return SHORTHANDS.get(name) or BY_SPELLING[name]


def normal_density(x: Expr, mean: Expr, variance: Expr) -> Expr:
    return exp(-((x - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)
