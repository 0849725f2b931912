"""Which factors of a product stand under which sum."""

from collections.abc import Iterable

from sympy import Expr, Mul, S

from derive.core.nodes import (
    Entry,
    Index,
    Total,
    free_indices,
    height,
    map_parts,
    rename,
    sort_key,
)
from derive.engine.polynomial import (
    Powers,
    merge,
    split_power,
    split_term,
    term,
)


def constants_outside(expr: Expr) -> Expr:
    """Move out of each sum the factors that do not depend on its index."""
    expr = map_parts(expr, constants_outside) if height(expr) else expr
    if not isinstance(expr, Total):
        return expr
    index, body = expr.open()
    inside = [factor for factor in Mul.make_args(body) if index in free_indices(factor)]
    outside = [factor for factor in Mul.make_args(body) if factor not in inside]
    return Mul(*outside, Total.over(Mul(*inside), index) if inside else index.size)


def factors_inside(expr: Expr) -> Expr:
    """The reverse: a product with one sum in it becomes a sum of products."""
    if not height(expr):
        return expr
    sums = [factor for factor in expr.args if isinstance(factor, Total)] if expr.is_Mul else []
    if len(sums) != 1:
        return map_parts(expr, factors_inside) if expr.is_Add or isinstance(expr, Total) else expr
    index, body = sums[0].open()
    return Total.over(factors_inside(expr / sums[0] * body), index)


def flatten(indices: Iterable[Index], powers: Powers) -> tuple[list[Index], Powers]:
    """Open the sums among the factors that depend on the indices: one product under all the indices."""
    bound, pairs, pending = list(indices), [], list(powers.items())
    while pending:
        base, exponent = pending.pop()
        is_nested = isinstance(base, Total) and exponent == 1 and not free_indices(base).isdisjoint(bound)
        if is_nested and base.body.as_coeff_Mul()[0] == 1:
            index, body = base.open()
            bound.append(index)
            pending += split_term(body)[1].items()
        else:
            pairs.append((base, exponent))
    return bound, merge(pairs)


def depending_on(index: Index, powers: Powers) -> Powers:
    return {base: e for base, e in powers.items() if index in free_indices(base) or index in free_indices(e)}


def nest(indices: list[Index], powers: Powers) -> Powers:
    """Sum a product over the indices, each sum covering only the factors that depend on its index. The index
    that the fewest factors have goes innermost, so that equal products nest alike."""
    if not indices:
        return powers
    inside = {index: depending_on(index, powers) for index in indices}
    sums = {
        index: Total.over(term(S.One, factors.items()), index) if factors else index.size
        for index, factors in inside.items()
        if len(factors) == min(map(len, inside.values()))
    }
    first = (
        next(iter(sums))
        if len(sums) == 1
        else min(sums, key=lambda i: (-_lateness(i, inside[i]), _outline(sums[i], indices)))
    )
    outside = [item for item in powers.items() if item[0] not in inside[first]]
    return nest([index for index in indices if index != first], merge([*outside, split_power(sums[first])]))


def _lateness(index: Index, factors: Powers) -> int:
    """How far to the right the index stands in the entries, so that A_ij is summed as Σ_i Σ_j."""
    entries = (base for base in factors if isinstance(base, Entry))
    return sum(
        axis for entry in entries for axis, at in enumerate(entry.indices) if index in free_indices(at)
    )


def _outline(expr: Expr, indices: list[Index]) -> str:
    """An order that does not depend on what the bound indices happen to be called."""
    return sort_key(rename(expr, {index: Index("!", index.size) for index in indices}))
