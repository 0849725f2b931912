"""Equalities that follow from a definition or an assumption, and how to apply them inside an expression."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from sympy import Add, Expr, Mul, S, exp

from derive.core.elementary import ELEMENTARY, Maximum, Sigmoid
from derive.core.memory import memoized
from derive.core.nodes import (
    Cases,
    Entry,
    Guard,
    Index,
    Label,
    Partial,
    Reduction,
    Size,
    Total,
    free_indices,
    in_order,
    map_parts,
    names,
    rename,
    rewrite,
    sort_key,
    walk,
)
from derive.core.ranges import on_axis
from derive.engine.normal import normal
from derive.engine.piecewise import protects
from derive.engine.polynomial import Powers, as_expr, divide, merge, power, split_term, term
from derive.engine.steps import Step
from derive.engine.sums import depending_on, flatten


@dataclass(frozen=True)
class Identity:
    """`pattern` = `value` for all values of the pattern's free indices. The pattern is one product."""

    pattern: Expr
    value: Expr
    rule: str
    reason: str  # a %s in it stands for the identity itself
    proof: tuple[Step, ...] = ()

    @cached_property
    def _powers(self) -> Powers:
        return split_term(self.pattern)[1]

    @cached_property
    def spans_a_sum(self) -> bool:
        """Whether some of the pattern's factors may stand before a sum, and the others inside it."""
        axes = {free_indices(base) for base in self._powers if names(base)}
        return len(axes) > 1 and any(len(indices) > 1 for indices in axes)

    @cached_property
    def _unit_value(self) -> Expr:
        """The value of the pattern without its number."""
        return self.value / split_term(self.pattern)[0]

    @cached_property
    def _anchor(self) -> Expr:
        """The factor that is looked for first: the one that fixes most indices."""
        return max(self._powers, key=lambda base: (len(free_indices(base)), sort_key(base)))

    def apply(self, expr: Expr, only: int | None = None) -> Expr:
        """Replace the pattern everywhere in `expr`, or `only` at its match of that number."""
        wanted, seen = names(self.pattern), 0

        def replace(part: Expr) -> Expr:
            nonlocal seen
            if not wanted or not wanted <= names(part):
                return part
            if part.is_Add and self._anchor.is_Add:
                coefficient, powers = S.One, {part: S.One}
            else:
                coefficient, powers = split_term(part)
            for rest, value in self._matches(powers):
                seen += 1
                if only is None or only == seen - 1:
                    return Mul(value, replace(term(coefficient, rest.items())))
            if part.is_Mul:
                return Mul(*(inside(factor) for factor in part.args))
            return inside(part)

        def inside(part: Expr) -> Expr:
            if isinstance(part, Partial):  # what is yet to be differentiated must keep its form
                return part
            if isinstance(part, Guard) and not isinstance(self.value, Entry):  # rounding would break a tie
                return part
            if part.is_Pow:  # the base has been tried already, with its exponent
                return inside(part.base) ** replace(part.exp)
            if isinstance(part, Total) and (inner := self._in_inner_sum(part)) is not None:
                return inner
            return map_parts(part, replace)

        return replace(expr)

    def _matches(self, powers: Powers) -> Iterator[tuple[Powers, Expr]]:
        """Each way to take the pattern out of a product: what remains, and what goes in its place."""
        for base in powers:
            for sign, binding in _bindings(self._anchor, base, in_order(free_indices(self.pattern)), powers):
                number, found = split_term(rename(self.pattern, binding))
                if sign == -1:
                    if not (powers[base].is_Integer and found[-base].is_Integer):
                        continue
                    found = merge((base if b == -base else b, e) for b, e in found.items())
                # At these indices, some of the pattern's factors may have cancelled.
                is_whole = base in found and number == split_term(self.pattern)[0]
                times = self._times(found, powers) if is_whole else None
                if times is not None:
                    value = rename(self._unit_value, binding) * (sign ** self._powers[self._anchor])
                    rest = divide(powers.items(), found, times)
                    yield {b: e for b, e in rest.items() if len(found) > 1 or b != base}, power(value, times)

    def _times(self, found: Powers, powers: Powers) -> Expr | None:
        """To which power the product holds `found`."""
        if not found or not all(base in powers for base in found):
            return None
        ratios = [(powers[base] / exponent) for base, exponent in found.items()]
        if len(found) > 1:
            whole = all(ratio.is_Rational for ratio in ratios) and min(ratios) >= 1
            return min(ratios).floor() if whole else None
        ((base, exponent),) = found.items()
        is_root = (
            isinstance(self._unit_value, Entry) and not exponent.is_Integer and not powers[base].is_Integer
        )
        return ratios[0] if ratios[0].is_Integer else ratios[0].expand() if is_root else None

    def _in_inner_sum(self, total: Total) -> Expr | None:
        """Apply a pattern that is a sum to a double sum that nests the other way round."""
        if not isinstance(self.pattern, Total):
            return None
        index, body = total.open()
        coefficient, powers = split_term(body)
        indices, powers = flatten([index], powers)
        for inner in indices if len(indices) > 1 else ():
            factors = depending_on(inner, powers)
            for _, value in self._matches({Total.over(term(S.One, factors.items()), inner): S.One}):
                rest = term(coefficient, divide(powers.items(), factors).items())
                return Total.over(rest * value, *(other for other in indices if other != inner))
        return None


def _bindings(
    pattern: Expr, target: Expr, variables: list[Index], powers: Powers
) -> Iterator[tuple[int, dict[Index, Expr]]]:
    """Values for the variables under which `pattern` is `target`, or for a bracket, its negative."""
    if pattern.func is not target.func or names(pattern) != names(target):
        return
    if isinstance(pattern, Entry) and set(pattern.indices) == set(variables):
        choices = [[target.indices[pattern.indices.index(variable)]] for variable in variables]
    else:
        present = in_order(frozenset().union(*map(free_indices, powers)))
        present += sorted(set().union(*map(_picked, powers)), key=sort_key)
        choices = [[at for at in present if getattr(at, "size", v.size) == v.size] for v in variables]
    # An identity holds only inside its arrays.
    choices = [[at for at in c if on_axis(at, v.size) == 1] for c, v in zip(choices, variables, strict=True)]
    for values in product(*choices):
        binding = dict(zip(variables, values, strict=True))
        candidate = rename(pattern, binding)
        if candidate == target or (target.is_Add and candidate == -target):
            yield (1 if candidate == target else -1), binding


@memoized
def _picked(expr: Expr) -> frozenset[Expr]:
    """The labels and last steps at which `expr` reads an array."""
    positions = (position for part in walk(expr) if isinstance(part, Entry) for position in part.indices)
    return frozenset(
        at for at in positions if isinstance(at, Label | Size) and free_indices(at) <= free_indices(expr)
    )


def solved_forms(side: Expr, value: Expr) -> list[tuple[Expr, Expr]]:
    """From `side` = `value`, what the side and its parts equal: from u = (x − μ)/s also x = u s + μ."""
    if isinstance(side, Cases):
        return [(side, value)] if names(side) and free_indices(value) <= free_indices(side) else []
    forms = dict.fromkeys([side, with_logistic(side), as_expr(normal(side))])
    pairs = [pair for form in forms for pair in _peel(form, value)]
    usable = (pair for pair in pairs if names(pair[0]) and free_indices(pair[1]) <= free_indices(pair[0]))
    return list(dict.fromkeys(usable))


def _peel(side: Expr, value: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Undo the outer operations one by one, never dividing by something that could be zero."""
    coefficient, powers = split_term(side)
    if not coefficient:
        return
    constant = {base: exponent for base, exponent in powers.items() if not names(base**exponent)}
    if side.is_Mul and (coefficient != 1 or any(base.is_positive for base in constant)):
        constant = {base: exponent for base, exponent in constant.items() if base.is_positive}
        rest = term(S.One, divide(powers.items(), constant).items())
        yield from _peel(rest, value / term(coefficient, constant.items()))
        return
    yield side, value
    below = {base: e for base, e in powers.items() if e.is_negative and base.func is not exp}
    if side.is_Add and len(side.args) <= 4:
        for part in side.args:
            # Anything else would trade a sum or a logarithm for the difference of two larger ones.
            if _is_plain(part) or _is_plain(side - part):
                yield from _peel(part, value - (side - part))
    elif below and len(below) < len(powers) and not protects(side):
        above = term(S.One, divide(powers.items(), below).items())
        yield from _peel(above, cleared := value / term(S.One, below.items()))
        if isinstance(above, Entry) and isinstance(value, Entry):  # and back: q Z = w
            yield cleared, above
    elif side.is_Pow and side.exp.is_Rational and (1 / side.exp).is_Integer and side.exp > 0:
        yield from _peel(side.base, value ** (1 / side.exp))
    elif side.func is Sigmoid:
        yield Sigmoid(-side.args[0]), 1 - value
    elif side.func is Maximum and side.args[0] == 0:
        yield value * ELEMENTARY[Maximum].slopes(*side.args)[1], value


def _is_plain(expr: Expr) -> bool:
    return not any(
        isinstance(part, Reduction | Guard | Cases) or part.func in ELEMENTARY for part in walk(expr)
    )


def with_logistic(expr: Expr) -> Expr:
    """1/(1 + e^x) = σ(−x), and e^x σ(−x) = σ(x)."""

    def change(part: Expr) -> Expr | None:
        if not part.has(exp):
            return part
        if not (part.is_Mul or part.is_Pow):
            return None
        factors = [_logistic_factor(factor) for factor in Mul.make_args(part)]
        for sigmoid, times in [factor.as_base_exp() for factor in factors]:
            if sigmoid.func is Sigmoid and times.is_Integer and times > 0:
                for k, factor in enumerate(factors):
                    ratio = _multiple(factor.args[0], -sigmoid.args[0]) if factor.func is exp else S.Zero
                    if ratio.is_Integer and 0 < ratio <= times:
                        factors[k] = (Sigmoid(-sigmoid.args[0]) / sigmoid) ** ratio
        return Mul(*factors)

    def _logistic_factor(factor: Expr) -> Expr:
        base, exponent = factor.args if factor.is_Pow else (factor, S.One)
        if base.is_Add and (base - 1).func is exp and exponent.is_Integer and exponent < 0:
            return Sigmoid(-(base - 1).args[0]) ** -exponent
        return map_parts(factor, with_logistic) if not factor.is_Pow else with_logistic(base) ** exponent

    return rewrite(expr, change)


def _multiple(expr: Expr, unit: Expr) -> Expr:
    (a, x), (b, y) = expr.as_content_primitive(), unit.as_content_primitive()
    return a / b if x == y else S.Zero


def reflections(expr: Expr) -> Iterator[Expr]:
    """`expr` with σ(x) = 1 − σ(−x) used on one of its logistic functions."""
    for sigmoid in dict.fromkeys(part for part in walk(expr) if part.func is Sigmoid):
        yield expr.xreplace({sigmoid: Add(1, -Sigmoid(-sigmoid.args[0]))})
