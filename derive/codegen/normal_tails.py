"""The normal distribution function, far into its tails."""

from dataclasses import replace

from sympy import Expr, S, exp, sqrt

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.terms import Term
from derive.codegen.value import Value
from derive.core.elementary import NormalCdf


def normal_cdf(context: LoweringContext, x: Expr, sign: Term | None = None) -> Value:
    """Φ(sign · x). Below 0 it is also erfcx(−x/√2) e^(−x²/2) / 2, whose exponent the density's cancels."""
    graph, arithmetic = context.graph, context.arithmetic
    place = context.hold(graph.apply(ops.MULTIPLY, sign, context.plain(x))) if sign else x
    plain = Value.of(graph.apply(ops.of_function(NormalCdf), context.plain(place)))
    factor = context.hold(graph.apply(ops.ERFCX, context.plain(-place / sqrt(2))))
    tail = arithmetic.times(context.value(factor / 2), context.value(exp(-(x**2) / 2)))
    scaled = arithmetic.chosen(graph.apply(ops.LESS, context.plain(place), graph.constant(0)), tail, plain)
    (positive,) = scaled.factors
    is_high = graph.apply(ops.LESS, graph.constant(1), context.plain(place))
    near_zero = graph.apply(
        ops.LOG1P, graph.apply(ops.NEGATE, graph.apply(plain.plain.node.op, context.plain(-place)))
    )
    arithmetic.shifts.declare_positive(
        positive, graph.apply(ops.WHERE, is_high, near_zero, graph.apply(ops.LOG, positive))
    )
    for term in scaled.exponent:
        arithmetic.shifts.declare_sign(term, -1)
    return replace(plain, costly=replace(scaled.with_plain(plain.plain), growth=plain.growth))


def between(context: LoweringContext, upper: Expr, lower: Expr) -> Value:
    """Φ(upper) − Φ(lower), from the tail in which both are small."""
    graph, arithmetic = context.graph, context.arithmetic
    is_high = graph.apply(ops.LESS, graph.constant(0), context.plain(upper + lower))
    sign = graph.apply(ops.WHERE, is_high, graph.constant(-1), graph.constant(1))
    first, second = (normal_cdf(context, x, sign) for x in (upper, lower))
    quick, scaled = (
        arithmetic.times(
            Value.of(sign), arithmetic.sum([a, arithmetic.times(context.value(S.NegativeOne), b)])
        )
        for a, b in ((first, second), (first.best, second.best))
    )
    return replace(Value.of(quick.plain), costly=scaled.with_plain(quick.plain))
