"""The rules of differentiation. Each is one function, and the first that applies is used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from sympy import Add, Expr, Mul, S, log

from derive.core.elementary import ELEMENTARY, Absolute
from derive.core.formula import Formula
from derive.core.names import in_words
from derive.core.nodes import (
    Arbitrary,
    Cases,
    Delta,
    Determinant,
    Entry,
    Guard,
    Inverse,
    Largest,
    Partial,
    Product,
    Total,
    first_of,
    fresh,
    moving_names,
    names,
    opened,
    parts,
    rename,
    rewrite,
)
from derive.engine.inverses import entry_of, inverse_entry, square_factors
from derive.engine.length import length
from derive.engine.steps import Chain, Step
from derive.errors import FormulaError

LONGEST_STEP = 3000


@dataclass(frozen=True)
class Differential:
    """Applied to an expression, gives its derivative, still to be worked out."""

    wrt: Entry
    held: tuple[str, ...]
    formula: Formula

    @cached_property
    def aliases(self) -> set[str]:
        """The recurrences that start from the variable, so that their step before the first is it."""
        return {name for name, start in self.formula.start_of.items() if start == self.wrt.name}

    def varies(self, expr: Expr) -> bool:
        return self.wrt.name in moving_names(expr) or not self.aliases.isdisjoint(moving_names(expr))

    def __call__(self, expr: Expr) -> Expr:
        held = self.held if names(expr) - {self.wrt.name} or self.wrt.name in self.held else ()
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
    index, body = f.args[0].open()
    included, factor = _restricted(body, S.One)
    return Total.over(included * d(factor) / factor, index)


def _restricted(body: Expr, neutral: Expr) -> tuple[Expr, Expr]:
    """For a product or maximum over part of an axis: which entries it takes, and what they are."""
    if isinstance(body, Cases) and body.args[2] == neutral:
        included, rest = _restricted(body.args[1], neutral)
        return body.args[0] * included, rest
    return S.One, body


@rule("logarithm of a determinant", "Jacobi's formula for the log of a determinant")
def log_of_determinant(f: Expr, d: Differential) -> Expr | None:
    """(log |det M|)′ = Σ_kl (M⁻¹)_lk M_kl′, for each factor of M if they are square"""
    inner = f.args[0] if f.func is log else f
    inner = inner.args[0] if inner.func is Absolute else inner
    if f.func is not log or not isinstance(inner, Determinant):
        return None
    row, column, body = inner.args[0].open_matrix()
    factors = square_factors(body, row, column)
    return Add(*(Total.over(inverse_entry(m, k, n) * d(m), k, n) for m, k, n in factors))


@rule("derivative of a determinant", "Jacobi's formula for a determinant")
def determinant(f: Expr, d: Differential) -> Expr | None:
    """(det M)′ = det M (log |det M|)′"""
    return f * log_of_determinant.apply(log(f), d) if isinstance(f, Determinant) else None


@rule("derivative of an inverse")
def inverse(f: Expr, d: Differential) -> Expr | None:
    """(M⁻¹)_ij′ = −Σ_kl (M⁻¹)_ik M_kl′ (M⁻¹)_lj"""
    if not isinstance(f, Inverse):
        return None
    matrix, i, j = f.args
    k, n = fresh(matrix.index.size), fresh(matrix.body.index.size)
    return -Total.over(Inverse(matrix, i, k) * d(entry_of(matrix, k, n)) * Inverse(matrix, n, j), k, n)


@rule("cases", "differentiate each case")
def cases(f: Expr, d: Differential) -> Expr | None:
    """Away from where the cases meet, each has its own derivative"""
    return Cases(f.args[0], d(f.args[1]), d(f.args[2])) if isinstance(f, Cases) else None


@rule("chain rule")
def chain(f: Expr, d: Differential) -> Expr | None:
    """f(g)′ = f′(g) g′"""
    if isinstance(f, Arbitrary):
        raised = ([order + (k == by) for k, order in enumerate(f.orders)] for by in range(len(f.orders)))
        slopes = tuple(Arbitrary(f.name, orders, *f.arguments) for orders in raised)
    elif f.func in ELEMENTARY:
        slopes = ELEMENTARY[f.func].slopes(*f.args)
    else:
        return None
    return Add(*(slope * d(argument) for slope, argument in zip(slopes, parts(f), strict=True)))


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
    k, body = f.open()
    included, candidate = _restricted(body, S.NegativeInfinity)
    reaches, other = included * Guard(candidate, f, "geq"), fresh(k.size)
    return Total.over(reaches * d(candidate), k) / Total.over(rename(reaches, {k: other}), other)


@rule("derivative of an entry", "an entry depends on itself alone")
def entry(f: Expr, d: Differential) -> Expr | None:
    """∂x_i/∂x_j = δ_ij"""
    if not isinstance(f, Entry):
        return None
    positions = list(d.wrt.indices)
    if f.name in d.aliases and (clock := d.formula.clock(f.name)):
        positions.insert(d.formula.entries[f.name].indices.index(clock), first_of(clock.size) - 1)
    return Mul(*map(Delta, f.indices, positions))


def _first_rule(partial: Partial, formula: Formula) -> tuple[Rule, Expr]:
    d = Differential(partial.wrt, partial.held, formula)
    return next((r, result) for r in RULES if (result := r.apply(partial.of, d)) is not None)


def _apply_everywhere(chosen: Rule, expr: Expr, formula: Formula) -> Expr:
    def change(part: Expr) -> Expr | None:
        if not isinstance(part, Partial):
            return None if part.has(Partial) else part
        first, result = _first_rule(part, formula)
        return result if first is chosen else part

    return rewrite(expr, change)


def apply_rules(expr: Expr, formula: Formula) -> list[Step]:
    """Work out every derivative in `expr`, one rule at a time. Other names than the variable are constant."""
    work = Chain(expr)
    while pending := [part for part in opened(work.end) if isinstance(part, Partial)]:
        if length(work.end) > LONGEST_STEP:
            raise FormulaError(
                f"a step is past the limit of {LONGEST_STEP} symbols; give names to some parts"
            )
        rules = {partial: _first_rule(partial, formula)[0] for partial in pending}
        chosen = min(rules.values(), key=RULES.index)
        reason = _of_calls([p.of for p in rules if rules[p] is chain]) if chosen is chain else chosen.reason
        work.go(chosen.name, reason, _apply_everywhere(chosen, work.end, formula))
    return work.steps


def _in_prose(call: Expr) -> str:
    if isinstance(call, Arbitrary):
        return f"${call.name}$"
    return "the absolute value" if call.func is Absolute else call.func.__name__.lower()


def _of_calls(calls: list[Expr]) -> str:
    words = map(_in_prose, calls)
    is_nested = any(names(part) and not isinstance(part, Entry) for f in calls for part in parts(f))
    return f"{'chain rule, with the ' * is_nested}derivative of {in_words(list(dict.fromkeys(words)))}"
