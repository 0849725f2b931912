"""The shortest form of a derivative is for reading, and may be a poor one to compute.

Where it is, the formula is restated, with the same values, so that deriving it again gives a good one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import permutations

from sympy import Add, Expr, Mul, S, exp, log

from derive.codegen.positions import is_inside
from derive.codegen.ties import one_sided
from derive.core.elementary import BoxCox, Kept, SteadyTanh, Tanh
from derive.core.formula import Definition, Formula
from derive.core.nodes import (
    Delta,
    Entry,
    Index,
    Total,
    fresh,
    height,
    map_parts,
    names,
    parts,
    rename,
    selects,
    walk,
    without,
)
from derive.core.softmax import is_softmax, softmax_in


def restated(given: Formula, wrt: Sequence[str], derived: Formula, result: Expr) -> Formula | None:
    """Another way to write `given`, if `result`, with the helpers in `derived`, would be inaccurate."""
    helpers = [d.body for d in derived.needed(names(result)) if d.name not in given.defined]
    formula = one_sided(given, wrt)
    formula = _bodies_changed(formula, _as_a_quotient)
    moving = set().union(*map(given.downstream, wrt))
    formula = _bodies_changed(formula, lambda _, body: _as_box_cox(body, moving))
    if any(_drops_the_ones(derived, part) for body in (result, *helpers) for part in walk(body)):
        formula = _bodies_changed(formula, lambda _, body: body.replace(Tanh, SteadyTanh))
    if len(wrt) > 1:
        formula = _bodies_changed(formula, _other_shares)
    if split := _split_differences(given, [result, *helpers]):
        formula = _bodies_changed(formula, lambda _, body: _kept(body, split))
    return None if formula.definitions == given.definitions else formula


def _bodies_changed(formula: Formula, change: Callable[[Formula, Expr], Expr]) -> Formula:
    definitions = (Definition(d.entry, change(formula, d.body)) for d in formula.definitions)
    return replace(formula, definitions=tuple(definitions))


_Difference = frozenset[tuple[frozenset[str], int]]  # known by the names in each term, and its depth of sums


def _difference(expr: Expr) -> _Difference | None:
    """A sum whose terms may be large and nearly cancel. 1 − p is not one."""
    terms = [term for term in expr.args if term not in (1, -1)] if expr.is_Add and not selects(expr) else []
    return (
        frozenset((names(term), height(term)) for term in terms)
        if len(terms) > 1 and not expr.has(exp)
        else None
    )


def _split_differences(given: Formula, results: Sequence[Expr]) -> set[_Difference]:
    """The user's differences whose terms the results sum apart, as Σx − Nc does those of x − c."""
    written = {found for d in given.definitions for part in walk(d.body) if (found := _difference(part))}
    split = set()
    for part in (part for result in results for part in walk(result) if part.is_Add):
        for difference in written:
            terms = [(_loose_names(term, difference), term) for term in part.args]
            for (own, term), (others, other) in permutations(terms, 2):
                is_summed = term.has(Total) or other.has(Total)
                if is_summed and _difference(part) != difference and _holds_apart(difference, own, others):
                    split.add(difference)
    return split


def _holds_apart(difference: _Difference, first: frozenset[str], second: frozenset[str]) -> bool:
    return any(
        a and a <= first and b <= second and not a <= second for (a, _), (b, _) in permutations(difference, 2)
    )


def _loose_names(expr: Expr, difference: _Difference) -> frozenset[str]:
    """The names that stand outside the difference."""
    if _difference(expr) == difference:
        return frozenset()
    return frozenset([expr.name] if isinstance(expr, Entry) else ()).union(
        *(_loose_names(part, difference) for part in parts(expr))
    )


def _kept(expr: Expr, differences: set[_Difference]) -> Expr:
    changed = map_parts(expr, lambda part: _kept(part, differences))
    return Kept(changed) if _difference(expr) in differences else changed


def _drops_the_ones(formula: Formula, expr: Expr) -> bool:
    """Whether it is a difference of slopes 1 − tanh² that has become one of squares that are all nearly 1."""

    def has_square(part: Expr) -> bool:
        if part.is_Pow:
            return part.exp == 2 and _unfolded(formula, part.base).func is Tanh
        return (part.is_Mul or isinstance(part, Total)) and any(map(has_square, parts(part)))

    return expr.is_Add and len(expr.args) > 1 and all(map(has_square, expr.args))


def _as_box_cox(expr: Expr, moving: set[str]) -> Expr:
    """(x^c − 1)/c as one function, where the derivative is by c."""
    expr = map_parts(expr, lambda part: _as_box_cox(part, moving))
    for below, above in permutations(expr.args, 2) if expr.is_Mul else ():
        is_divisor = below.is_Pow and below.exp == -1 and not moving.isdisjoint(names(below))
        if is_divisor and (found := _over_its_exponent(above, below.base)) is not None:
            return without(expr, [below, above]) * found
    return expr


def _over_its_exponent(expr: Expr, c: Expr) -> Expr | None:
    """expr / c, if it is a multiple of x^(kc) − 1 or a sum of such."""
    if isinstance(expr, Total):
        index, body = expr.open()
        found = _over_its_exponent(body, c)
        return None if found is None else Total.over(found, index)
    for factor in expr.args if expr.is_Mul else ():
        if (found := _over_its_exponent(factor, c)) is not None:
            return without(expr, [factor]) * found
    number, power = expr.as_coeff_Add()
    if number == 0 or not ((power := -power / number).is_Pow or power.func is exp):
        return None
    base, exponent = power.as_base_exp()
    rate = next(
        (ratio for ratio in (exponent / c, -(-exponent / c)) if names(ratio).isdisjoint(names(c))), None
    )
    return None if rate is None else -number * BoxCox(S.Zero, base**rate, c)


def _as_a_quotient(formula: Formula, body: Expr) -> Expr:
    """e^(z_i − log Σ e^z) as e^z_i / Σ e^z, or the result would hold the softmax in both spellings."""
    for term in Add.make_args(body.args[0]) if body.func is exp else ():
        if (logarithm := _unfolded(formula, -term)).func is log:
            quotient = exp(body.args[0] - term) / logarithm.args[0]
            return quotient if is_softmax(quotient) else body
    return body


def _other_shares(formula: Formula, expr: Expr) -> Expr:
    """1 − p_i of a softmax as the sum of its other entries, and 1 − Σ w p as Σ (1 − w) p. Then every term of
    a second derivative is as small as that sum, and none cancels another."""
    expr = map_parts(expr, lambda part: _other_shares(formula, part))
    share = 1 - expr
    if not expr.is_Add or share.is_Add:
        return expr
    if isinstance(share, Entry) and (index := _softmax_axis(formula, own := formula.entries[share.name])):
        places, other = dict(zip(own.indices, share.indices, strict=True)), fresh(index.size)
        if is_inside(places[index], index.size) or places[index].is_Integer:
            term = rename(own, places | {index: other})
            return Total.over(Kept(1 - Delta(places[index], other)) * term, other)
    if isinstance(total := _unfolded(formula, share), Total):
        index, body = total.open()
        for factor in Mul.make_args(body):
            if _softmax_axis(formula, factor) == index:
                return Total.over(Kept(1 - without(body, [factor])) * factor, index)
    return expr


def _softmax_axis(formula: Formula, expr: Expr) -> Index | None:
    body = _unfolded(formula, expr)
    found = softmax_in(body)
    return found.axis if found and found.factors == body else None


def _unfolded(formula: Formula, expr: Expr) -> Expr:
    """With the names written out that stand for exponentials and sums."""
    if expr.is_Mul or expr.is_Pow:
        return map_parts(expr, lambda part: _unfolded(formula, part))
    if isinstance(expr, Entry) and expr.name in formula.defined and expr.name not in formula.recurrence_of:
        return _unfolded(formula, formula.defined[expr.name].unfold(expr))
    if isinstance(expr, Total) and isinstance(expr.body, Entry):
        return map_parts(expr, lambda part: _unfolded(formula, part))
    return expr
