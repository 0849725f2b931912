"""The rules of differentiation. Each is one function, and the first that applies is used."""

from collections.abc import Callable
from dataclasses import dataclass

from sympy import Add, Expr, Mul, S, log

from derive.core.elementary import ELEMENTARY, Positive
from derive.core.nodes import (
    Delta,
    Entry,
    Largest,
    Partial,
    Product,
    Total,
    fresh,
    names,
    opened,
    rename,
    rewrite,
)
from derive.engine.length import length
from derive.engine.steps import Chain, Step
from derive.errors import FormulaError

LONGEST_STEP = 3000


@dataclass(frozen=True)
class Differential:
    """Applied to an expression, gives its derivative, still to be worked out."""

    wrt: Entry
    held: tuple[str, ...]

    def varies(self, expr: Expr) -> bool:
        return self.wrt.name in names(expr)

    def __call__(self, expr: Expr) -> Expr:
        held = self.held if names(expr) - {self.wrt.name} else ()
        return Partial(expr, self.wrt, *held) if self.varies(expr) else S.Zero


@dataclass(frozen=True)
class Rule:
    name: str
    reason: str
    apply: Callable[[Expr, Differential], Expr | None]


RULES: list[Rule] = []


def rule(name: str, reason: str = "") -> Callable[[Callable[[Expr, Differential], Expr | None]], Rule]:
    def register(function: Callable[[Expr, Differential], Expr | None]) -> Rule:
        RULES.append(Rule(name, reason or name, function))
        return RULES[-1]

    return register


@rule("linearity", "differentiate term by term")
def linearity(f: Expr, d: Differential) -> Expr | None:
    """(a f + b g)′ = a f′ + b g′, and (Σ f)′ = Σ f′"""

    def inward(part: Expr) -> Expr:
        if not d.varies(part):
            return S.Zero
        if part.is_Add:
            return Add(*map(inward, part.args))
        if isinstance(part, Total):
            index, body = part.open()
            return Total.over(inward(body), index)
        varying = Mul(*filter(d.varies, Mul.make_args(part)))
        constant = [factor for factor in Mul.make_args(part) if not d.varies(factor)]
        return Mul(*constant, inward(varying)) if constant else d(part)

    result = inward(f)
    return None if isinstance(result, Partial) and result.of == f else result


@rule("quotient rule")
def quotient(f: Expr, d: Differential) -> Expr | None:
    """(f/g)′ = (f′g − fg′)/g²"""
    below = [x for x in Mul.make_args(f) if x.is_Pow and x.exp.is_Rational and x.exp < 0]
    above, under = Mul(*(x for x in Mul.make_args(f) if x not in below)), Mul(*(1 / x for x in below))
    if not f.is_Mul or not below or above == 1:
        return None
    return (d(above) * under - Mul(above, d(under))) / under**2


@rule("product rule")
def product(f: Expr, d: Differential) -> Expr | None:
    """(fg)′ = f′g + fg′"""
    if not f.is_Mul:
        return None
    return Add(*(Mul(*f.args[:k], d(factor), *f.args[k + 1 :]) for k, factor in enumerate(f.args)))


@rule("power rule")
def power(f: Expr, d: Differential) -> Expr | None:
    """(f^g)′ = g f^(g−1) f′ + f^g log(f) g′"""
    if not f.is_Pow:
        return None
    by_exponent = Mul(f, log(f.base), d(f.exp)) if d.varies(f.exp) else S.Zero
    return Mul(f.exp, f.base ** (f.exp - 1), d(f.base)) + by_exponent


@rule("logarithm of a product", "the log of a product is a sum of logs")
def log_of_product(f: Expr, d: Differential) -> Expr | None:
    """(log Π f)′ = Σ f′/f"""
    if f.func is not log or not isinstance(f.args[0], Product):
        return None
    index, factor = f.args[0].open()
    return Total.over(d(factor) / factor, index)


@rule("chain rule", "derivative of the outer function, times that of the inner")
def chain(f: Expr, d: Differential) -> Expr | None:
    """f(g)′ = f′(g) g′"""
    if f.func not in ELEMENTARY:
        return None
    slopes = ELEMENTARY[f.func].slopes(*f.args)
    return Add(*(slope * d(argument) for slope, argument in zip(slopes, f.args, strict=True)))


@rule("product rule", "product rule, for every factor")
def long_product(f: Expr, d: Differential) -> Expr | None:
    """(Π f)′ = Σ_k f_k′ Π_{l≠k} f_l, written without dividing by a factor that may be zero"""
    if not isinstance(f, Product):
        return None
    (k, factor), (other, other_factor) = f.open(), f.open()
    others = Product.over(Delta(k, other) + (1 - Delta(k, other)) * other_factor, other)
    return Total.over(d(factor) * others, k)


@rule("derivative of a maximum", "only the largest entry matters, and equal ones share")
def largest(f: Expr, d: Differential) -> Expr | None:
    """(max f)′ = the mean of f_k′ over the k that reach the maximum"""
    if not isinstance(f, Largest):
        return None
    k, candidate = f.open()
    reaches, other = 1 - Positive(f - candidate), fresh(k.size)
    return Total.over(reaches * d(candidate), k) / Total.over(rename(reaches, {k: other}), other)


@rule("derivative of an entry", "an entry depends on itself alone")
def entry(f: Expr, d: Differential) -> Expr | None:
    """∂x_i/∂x_j = δ_ij"""
    return Mul(*map(Delta, f.indices, d.wrt.indices)) if isinstance(f, Entry) else None


def _first_rule(partial: Partial) -> tuple[Rule, Expr]:
    d = Differential(partial.wrt, partial.held)
    return next((r, result) for r in RULES if (result := r.apply(partial.of, d)) is not None)


def _apply_everywhere(chosen: Rule, expr: Expr) -> Expr:
    def change(part: Expr) -> Expr | None:
        if not isinstance(part, Partial):
            return None if part.has(Partial) else part
        first, result = _first_rule(part)
        return result if first is chosen else part

    return rewrite(expr, change)


def apply_rules(expr: Expr) -> list[Step]:
    """Work out every derivative in `expr`, one rule at a time. Other names than the variable are constant."""
    work = Chain(expr)
    while pending := [part for part in opened(work.end) if isinstance(part, Partial)]:
        if length(work.end) > LONGEST_STEP:
            raise FormulaError(
                f"a step is past the limit of {LONGEST_STEP} symbols; give names to some parts"
            )
        chosen = min((_first_rule(partial)[0] for partial in pending), key=RULES.index)
        work.go(chosen.name, chosen.reason, _apply_everywhere(chosen, work.end))
    return work.steps
