"""Kinks that cancel, as those of max(z, 0) + log(1 + e^−|z|) do.

At a tie each kink takes the slope of one of its sides. If all those that share a quantity take the side on
which it grows, the result is a one-sided derivative: right where the function is smooth, and else a
subgradient.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sympy import Add, Expr, S

from derive.core.elementary import ELEMENTARY, Absolute, Maximum, Minimum, Sign, precise
from derive.core.formula import Definition, Formula
from derive.core.nodes import Cases, Entry, Guard, map_parts, names, opened, sort_key, without

_Trends = dict[Expr, int]  # for each quantity, 1 if an expression grows with it and −1 if it falls


def one_sided(formula: Formula, wrt: Sequence[str]) -> Formula:
    """The formula with the same values, in which kinks that may meet break their ties alike."""
    kinks = _Kinks(formula, set().union(*map(formula.downstream, wrt)))
    return replace(
        formula, definitions=tuple(Definition(d.entry, kinks.turned(d.body)) for d in formula.definitions)
    )


class _Kinks:
    def __init__(self, formula: Formula, varying: set[str]) -> None:
        self.formula, self.varying, self.trends = formula, varying, cache(self._trends)
        parts = (part for definition in formula.definitions for part in opened(definition.body))
        found = {
            (part.func, *map(_unlettered, part.args)): gap
            for part in parts
            if (gap := _gap(part)) is not None
        }
        self.uses = Counter(key for gap in found.values() for key in set(map(_unlettered, self.trends(gap))))

    def _trends(self, expr: Expr) -> _Trends:
        if self.varying.isdisjoint(names(expr)):
            return {}
        if isinstance(expr, Entry) and expr.name in self.formula.defined:
            is_plain = expr.name not in self.formula.recurrence_of
            return is_plain and self.trends(self.formula.defined[expr.name].at(*expr.indices)) or {expr: 1}
        moving = [part for part in expr.args if not self.varying.isdisjoint(names(part))]
        if expr.is_Add or expr.func in (Maximum, Minimum):
            return {key: trend for part in moving for key, trend in self.trends(part).items()}
        if expr.is_Mul and len(moving) == 1:  # a constant of unknown sign is most likely positive
            sign = -1 if expr.as_coeff_Mul()[0] < 0 else 1
            return {key: sign * trend for key, trend in self.trends(moving[0]).items()}
        return self.trends(moving[0]) if _increases(expr.func) else {expr: 1}

    def _side(self, gap: Expr) -> int:
        """The sign that the gap takes as the quantities grow. It is 0 if no other kink shares one."""
        trends = self.trends(gap)
        if all(self.uses[_unlettered(key)] < 2 for key in trends):
            return 0
        return trends[min(trends, key=lambda key: (_unlettered(key), sort_key(key)))]

    def turned(self, expr: Expr) -> Expr:
        gap = _gap(expr)
        if expr.is_Mul and (jump := next((f for f in expr.args if self._is_hidden(f, expr)), None)):
            return self._jump(jump) * self.turned(without(expr, [jump]))
        side = 0 if gap is None or expr.func is Sign or isinstance(expr, Guard) else self._side(gap)
        changed = map_parts(expr, self.turned)
        if not side:
            return changed
        if expr.func is Absolute:
            return Maximum(side * changed.args[0], -side * changed.args[0])
        return changed.func(*changed.args[:: side if expr.func is Maximum else -side])  # the first wins a tie

    def _is_hidden(self, factor: Expr, product: Expr) -> bool:
        """Whether it is a jump at which the other factors are 0, so that its own value there is free."""
        is_jump = factor.func is Sign or (isinstance(factor, Guard) and factor.relation not in ("=", "neq"))
        if not is_jump or not self._side(
            gap := factor.args[0] - (0 if factor.func is Sign else factor.args[1])
        ):
            return False
        quantity = next(term for term in Add.make_args(gap) if self.trends(term))
        number, core = quantity.as_coeff_Mul()
        there = without(product, [factor]).xreplace({core: (quantity - gap) / number})
        return (
            there.replace(
                lambda part: part.func in ELEMENTARY,
                lambda f: ELEMENTARY[f.func].standard(*f.args) if all(a.is_number for a in f.args) else f,
            ).doit()
            == 0
        )

    def _jump(self, jump: Expr) -> Expr:
        side = self._side(_gap(jump))
        if jump.func is Sign:
            return Cases(Guard(jump.args[0], S.Zero, "geq" if side > 0 else ">"), S.One, S.NegativeOne)
        is_above = jump.relation in (">", "geq")
        relation = ("geq" if side > 0 else ">") if is_above else ("<" if side > 0 else "leq")
        return Guard(jump.args[0], jump.args[1], relation)


def _gap(expr: Expr) -> Expr | None:
    """What is 0 at a kink or a jump."""
    if expr.func in (Maximum, Minimum, Guard):
        return expr.args[0] - expr.args[1]
    return expr.args[0] if expr.func in (Absolute, Sign) else None


def _unlettered(expr: Expr) -> str:
    """The same for expressions that differ only in their indices."""
    if isinstance(expr, Entry):
        return expr.name
    if not expr.args:
        return "" if expr.is_Symbol else str(expr)
    return f"{type(expr).__name__}({','.join(map(_unlettered, expr.args))})"


@cache
def _increases(function: type) -> bool:
    row = ELEMENTARY.get(function)
    if not row or row.arity != 1 or row.kink:
        return False
    values = [row.value(precise.mpf(k) / 4 + precise.mpf(1) / 64) for k in range(-20, 20)]
    real = [value.real for value in values if precise.isfinite(value) and not value.imag]
    return real == sorted(real)
