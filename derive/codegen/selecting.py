"""Guards, deltas and cases. They select: what they leave out has no say."""

from dataclasses import replace

from sympy import Add, Expr, Mul, S

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.positions import is_inside
from derive.codegen.terms import Term
from derive.codegen.value import Value
from derive.core.nodes import (
    Cases,
    Delta,
    Guard,
    Index,
    Label,
    complement,
    first_of,
    free_indices,
    rename,
    selects,
)
from derive.core.ranges import is_whole

_RELATIONS = {"<": ops.LESS, "leq": ops.AT_MOST, "=": ops.SAME, "neq": ops.OTHER}
_MIRRORED = {">": "<", "geq": "leq"}


def comparison(condition: Expr) -> tuple[Expr, Expr, str] | None:
    """The sides and the relation of a guard or a delta, or of 1 minus one. It is never > or ≥."""
    if condition.is_Add and isinstance(other := 1 - condition, Delta | Guard):
        return (
            (other.args[0], other.args[1], "neq")
            if isinstance(other, Delta)
            else comparison(complement(other))
        )
    if isinstance(condition, Delta):
        return condition.args[0], condition.args[1], "="
    if not isinstance(condition, Guard):
        return None
    (left, right), relation = condition.args[:2], condition.relation
    return (right, left, _MIRRORED[relation]) if relation in _MIRRORED else (left, right, relation)


def is_count(expr: Expr) -> bool:
    return expr.is_Add and is_whole(expr) and bool(free_indices(expr))


def mask(context: LoweringContext, condition: Expr) -> Term | None:
    """1 or 0, for a comparison or for 1 minus a product of them."""
    graph = context.graph
    if not (found := comparison(condition)):
        if not condition.is_Add:
            return None
        plain = context.arithmetic.sum([*map(context.value, condition.args)]).plain
        return graph.apply(ops.WEIGHTED, graph.apply(ops.OTHER, plain, graph.constant(0)), plain)
    left, right, relation = found
    if is_whole(left) and is_whole(right):
        first = next((first_of(side.size) for side in (left, right) if isinstance(side, Index | Label)), 0)
        sides = [graph.whole(side - first) for side in (left, right)]
    else:
        sides = [context.plain(side) for side in (left, right)]
    return graph.apply(_RELATIONS[relation], *sides, name="delta" if isinstance(condition, Delta) else "mask")


def cases(context: LoweringContext, expr: Cases) -> Value:
    condition, then, otherwise = expr.args
    if S.Zero in (then, otherwise):
        return context.value(condition * then + complement(condition) * otherwise)
    branches = [context.value(then), context.value(otherwise)]
    plain = context.graph.apply(ops.WHERE, context.plain(condition), *(branch.plain for branch in branches))
    result = Value.of(plain, any(branch.singular for branch in branches))
    if not any(branch.best.exponent for branch in branches) or expr.has(S.NegativeInfinity, S.Infinity):
        return result
    return replace(result, costly=context.arithmetic.chosen(context.plain(condition), *branches))


def by_place(context: LoweringContext, expr: Expr) -> Value | None:
    """A sum or a product with a delta of an index and a label. It is worked out as if the delta were 0, and
    then put right at the label's place, so that there is no one-hot array."""
    found = next(filter(None, map(_place, _conditions(expr))), None)
    if not found:
        return None
    condition, index, label = found
    is_equality = isinstance(condition, Delta) or condition.relation == "="
    there, elsewhere = (_assuming(expr, condition, S(int(holds == is_equality))) for holds in (True, False))
    base, own = context.value(elsewhere), context.value(rename(there, {index: label}))
    graph, first = context.graph, first_of(index.size)
    places = graph.whole(index - first), graph.whole(label - first)
    scaled = context.arithmetic.either(
        lambda usual, placed: graph.apply(ops.PUT, usual, *places, placed), base, own
    )
    result = Value.of(scaled.plain, scaled.singular)
    return replace(result, costly=scaled) if base.best.exponent or own.best.exponent else result


def _place(condition: Expr) -> tuple[Expr, Index, Expr] | None:
    left, right, relation = comparison(condition) or (S.Zero, S.Zero, "")
    for index, label in ((left, right), (right, left)) if relation in ("=", "neq") else ():
        is_label = label.has(Label) and is_whole(label) and index not in free_indices(label)
        if isinstance(index, Index) and is_label and is_inside(label, index.size):
            return condition, index, label
    return None


def _conditions(expr: Expr) -> list[Expr]:
    """The guards and deltas that are reached through sums, products and the conditions of cases."""
    if isinstance(expr, Delta | Guard):
        return [expr]
    inner = expr.args if isinstance(expr, Add | Mul | Cases) else ()
    return [condition for part in inner for condition in _conditions(part)]


def _assuming(expr: Expr, condition: Expr, truth: Expr) -> Expr:
    if expr == condition:
        return truth
    if not isinstance(expr, Add | Mul | Cases):
        return expr
    return expr.func(*(_assuming(part, condition, truth) for part in expr.args))


def conditions_and_rest(body: Expr, neutral: Expr) -> tuple[list[Expr], Expr]:
    """The conditions outside which the body of a reduction is its neutral value, and the body within them."""
    if neutral == 0:
        factors = Mul.make_args(body)
        return [f for f in factors if comparison(f)], Mul(*(f for f in factors if not comparison(f)))
    if neutral == 1 and body.is_Add:  # δ + (1 − δ) f
        for condition in _conditions(body):
            if _assuming(body, condition, S.One) == 1:
                body = Cases(complement(condition), _assuming(body, condition, S.Zero), S.One)
                break
    if isinstance(body, Cases) and neutral in body.args[1:]:
        condition, then, otherwise = body.args
        if then == neutral:
            condition, then = complement(condition), otherwise
        if selects(condition):
            conditions, rest = conditions_and_rest(then, neutral)
            return [*Mul.make_args(condition), *conditions], rest
    return [], body
