"""Moves that rest on an entry outside its array being 0."""

from collections.abc import Iterator

from sympy import Expr, Mul, S

from derive.core.conditions import always_has_value, implies, opposite
from derive.core.formula import Formula
from derive.core.nodes import (
    Cases,
    Entry,
    Guard,
    Index,
    Total,
    free_indices,
    fresh,
    map_parts,
    names,
    open_parts,
    rename,
    rewrite,
    without,
)
from derive.core.ranges import ends, gap_of, is_derived, on_axis
from derive.engine.deltas import solve
from derive.engine.polynomial import split_term, term
from derive.engine.sums import flatten


def over_kernels(expr: Expr, formula: Formula) -> Expr:
    """Σ_t g_t w_{j−t} = Σ_k w_k g_{j−k}: sum over the short axis, not over the one that follows from it."""

    def change(part: Expr) -> Expr | None:
        if not isinstance(part, Total):
            return None
        outer, body = part.open()
        coefficient, powers = split_term(body)
        bound, powers = flatten([outer], powers)
        entries = [base for base, e in powers.items() if isinstance(base, Entry) and e == 1]
        for entry in (entry for entry in entries if entry.name not in formula.start_of):
            for position, size in zip(entry.indices, formula.entries[entry.name].shape, strict=True):
                if is_derived(size) or on_axis(position, size) == 1:
                    continue
                for index in (index for index in bound if is_derived(index.size)):
                    if solution := solve(position, place := fresh(size), index):
                        body = rename(term(coefficient, powers.items()), {index: solution.value})
                        others = (other for other in bound if other != index)
                        return over_kernels(Total.over(solution.guards * body, *others, place), formula)
        return None

    return rewrite(expr, change) if any(map(is_derived, formula.sizes)) else expr


def without_edge_guards(expr: Expr, formula: Formula, summed: frozenset[Index] = frozenset()) -> Expr:
    """Drop each guard that only keeps an entry inside its array. The plain limits of a sum stay."""
    if not expr.has(Guard):
        return expr
    if isinstance(expr, Total):
        index, body = expr.open()
        return Total.over(without_edge_guards(body, formula, summed | {index}), index)
    expr = map_parts(expr, lambda part: without_edge_guards(part, formula, summed))
    guards = [factor for factor in expr.args if gap_of(factor) is not None] if expr.is_Mul else []
    if not guards or not always_has_value(rest := without(expr, guards)):
        return expr
    return without(
        expr, [g for g in guards if free_indices(g) - summed and _is_zero_without(rest, g, formula)]
    )


def _is_zero_without(expr: Expr, guard: Guard, formula: Formula) -> bool:
    if isinstance(expr, Entry):
        return any(implies(edge, guard) for edge in _zero_edges(expr, formula))
    if isinstance(expr, Total):
        return _is_zero_without(expr.open()[1], guard, formula)
    if expr.is_Add or expr.is_Mul:
        return (all if expr.is_Add else any)(_is_zero_without(part, guard, formula) for part in expr.args)
    return expr.is_Pow and expr.exp.is_positive is True and _is_zero_without(expr.base, guard, formula)


def unguarded_edges(expr: Expr, formula: Formula, known: tuple[Expr, ...] = ()) -> Iterator[str]:
    """The names that `expr` may read outside their arrays, where the `known` conditions hold."""
    if isinstance(expr, Entry):
        if any(not any(implies(guard, edge) for guard in known) for edge in _zero_edges(expr, formula)):
            yield expr.name
    elif isinstance(expr, Cases):
        condition, then, otherwise = expr.args
        yield from unguarded_edges(then, formula, (*known, *Mul.make_args(condition)))
        yield from unguarded_edges(otherwise, formula, (*known, opposite(condition)))
    elif expr.is_Mul:
        known += tuple(factor for factor in expr.args if isinstance(factor, Guard))
        for factor in sorted(
            expr.args, key=lambda f: (not isinstance(f, Entry), names(f).isdisjoint(formula.helpers))
        ):
            yield from unguarded_edges(factor, formula, known)
            if isinstance(factor, Entry):  # where it is 0, the other factors do not matter
                known += tuple(_zero_edges(factor, formula))
    else:
        for part in open_parts(expr):
            yield from unguarded_edges(part, formula, known)


def _zero_edges(entry: Entry, formula: Formula) -> Iterator[Expr]:
    """The conditions that do not always hold, and without which the entry is 0."""
    clock = formula.clock(entry.name) if entry.name in formula.start_of else None
    for position, own in zip(entry.indices, formula.entries[entry.name].indices, strict=True):
        before, past = ends(position, own.size)
        edges = [] if position.is_Integer else [past] if own == clock else [before, past]
        yield from (edge for edge in edges if edge is not S.One)
