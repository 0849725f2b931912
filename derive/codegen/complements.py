"""One minus a value that may be nearly one, without the subtraction."""

from sympy import Add, Expr, Mul, S, exp, log, sqrt

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.normal_tails import normal_cdf
from derive.codegen.value import Value
from derive.core.elementary import Absolute, Cos, Cosh, Erf, Erfc, NormalCdf, Sigmoid, Sin, Sinh, Tanh
from derive.core.nodes import Index, Product, Total, free_indices, without


def recognised(expr: Expr) -> Expr:
    """1 + tanh and 1 + erf as the probabilities that they are."""
    constant, term = expr.as_coeff_Add()
    number, function = term.as_coeff_Mul()
    if constant != abs(number) or function.func not in (Tanh, Erf):
        return expr
    x = number / constant * function.args[0]
    return 2 * constant * (Sigmoid(2 * x) if function.func is Tanh else NormalCdf(sqrt(2) * x))


def of_probability(context: LoweringContext, share: Expr) -> Value | None:
    """1 − share, for a logistic function, a softmax, its weighted sum or Φ, however they are spelled."""
    written, share = share, recognised(context.unfolded(share))
    value = context.value(written if share == context.unfolded(written) else share)
    number, factor = share.as_coeff_Mul()
    factor = context.unfolded(factor)
    if (number, factor.func) in ((1, NormalCdf), (S.Half, Erfc)):
        return normal_cdf(context, factor.args[0] * (-1 if factor.func is NormalCdf else sqrt(2)))
    if number <= 0 or share.is_Add or not value.exponent:
        return None
    if rest := context.arithmetic.complement(value):
        return rest
    for total in (factor for factor in Mul.make_args(share) if isinstance(factor, Total)):
        index, term = total.open()
        if share * index.size == total and of_probability(context, term):  # a mean
            return _unless_tiny(context, share, context.value(Total.over(1 - term, index) / index.size))
    if isinstance(share, Total) and (found := weighted_shares(context, share)):
        index, weight, shares = found
        return _unless_tiny(context, share, context.value(Total.over((1 - weight) * shares, index)))
    return None


def weighted_shares(context: LoweringContext, total: Total) -> tuple[Index, Expr, Expr] | None:
    """For Σ_k w_k p_k with a softmax p over k: k, w_k and p_k."""
    index, body = total.open()
    scaled = [factor for factor in Mul.make_args(body) if context.value(factor).exponent]
    bases = [factor.base for factor in scaled if factor.is_Pow and factor.exp.is_Integer and factor.exp > 1]
    for shares in Mul(*scaled), *scaled, *bases:
        weight = body / shares if shares in bases else without(body, Mul.make_args(shares))
        if index in free_indices(weight) and context.arithmetic.runs_along(context.value(shares)) == {index}:
            return index, weight, shares
    return None


def of_any(context: LoweringContext, share: Expr) -> Value | None:
    """1 − share, if its form shows how to do better than to subtract."""
    sign, factor = context.unfolded(share).as_coeff_Mul()
    base, power = factor.as_base_exp()
    number, base = context.unfolded(base).as_coeff_Mul()  # as in 1 − z²/900, for z = 30 tanh x
    sign, base = sign * number**power if power.is_Integer or number == 1 else S.Zero, context.unfolded(base)
    if isinstance(base, Tanh) and (sign, power) in ((1, 1), (-1, 1), (1, 2)):
        x = 2 * sign * base.args[0]
        exact = context.value(2 * Sigmoid(-x) if power == 1 else 4 * Sigmoid(x) * Sigmoid(-x))
        if power == 1:
            return exact
        plain = context.graph.apply(ops.SECH_SQUARED, context.plain(base.args[0]), context.plain(base))
        return exact.with_plain(plain)
    if (sign, power) == (1, S.Half) and base.is_Add and S.One in base.args:
        above, root = context.plain(1 - base), context.plain(1 + context.hold(context.plain(factor)))
        return (
            None
            if context.value(base - 1).best.exponent
            else Value.of(context.graph.apply(ops.DIVIDE, above, root))
        )
    if isinstance(base, Sigmoid) and (sign, power) == (2, 1):
        return context.value(-Tanh(base.args[0] / 2))
    if isinstance(base, Erf) and abs(sign) == power == 1:
        return context.value(Erfc(sign * base.args[0]))
    if isinstance(base, Erf) and (sign, power) == (1, 2):
        return context.value(Erfc(base.args[0]) * Erfc(-base.args[0]))
    if isinstance(base, Cos | Cosh) and sign == power == 1:
        half = base.args[0] / 2
        return context.value(2 * Sin(half) ** 2 if isinstance(base, Cos) else -2 * Sinh(half) ** 2)
    return None


def by_its_log(context: LoweringContext, share: Expr) -> Value | None:
    """1 − e^x = −expm1(x) = −tanh(x/2) (1 + e^x), for a share whose log x keeps its digits near 0."""
    if (logarithm := _logarithm(context, share)) is None or logarithm.is_number:
        return None
    graph, arithmetic = context.graph, context.arithmetic
    x, half = context.value(logarithm), context.value(-logarithm / 2)
    factor = Value.of(graph.apply(ops.TANH, half.plain))
    if half.best.exponent:  # it may underflow
        factor = arithmetic.linear_near_zero(half, factor)
    scaled = arithmetic.times(factor, arithmetic.sum([arithmetic.number(1), arithmetic.exp(x)]))
    careful = scaled.with_plain(graph.apply(ops.NEGATE, graph.apply(ops.EXPM1, x.plain)))
    if context.unfolded(share).func is exp:
        return careful
    if logarithm.has(Absolute):  # the share may be negative
        is_near = graph.apply(ops.LESS, graph.constant(S.Half), context.plain(share))
        careful = arithmetic.chosen(is_near, careful, _subtracted(context, share))
    return _unless_tiny(context, share, careful)


def _logarithm(context: LoweringContext, expr: Expr) -> Expr | None:
    """log |expr|, if each part of that is accurate where it is near 0."""
    expr = recognised(context.unfolded(expr))
    if expr.func is exp:
        return expr.args[0]
    if expr.is_number:
        return None
    if expr.is_Mul or expr.is_Pow:
        if expr.is_Pow and expr.base.is_number and expr.base.is_positive:
            return expr.exp * log(expr.base)
        logs = [_logarithm(context, part) for part in (expr.args if expr.is_Mul else [expr.base])]
        if expr.is_Pow and logs[0] is None and not expr.exp.is_number:  # as in (x^λ − 1)/λ
            logs = [log(Absolute(expr.base))]
        return None if None in logs else Add(*logs) * (expr.exp if expr.is_Pow else 1)
    if isinstance(expr, Product):
        index, factor = expr.open()
        inner = _logarithm(context, factor)
        return None if inner is None else Total.over(inner, index)
    is_positive = context.arithmetic.is_positive(context.value(expr).best)
    if (is_positive and not isinstance(expr, Total)) or (expr.is_Add and S.One in expr.args):
        return log(expr if is_positive else Absolute(expr))
    return None


def _subtracted(context: LoweringContext, share: Expr) -> Value:
    return Value.of(context.graph.apply(ops.SUBTRACT, context.graph.constant(1), context.plain(share)))


def _unless_tiny(context: LoweringContext, share: Expr, careful: Value) -> Value:
    quick = _subtracted(context, share).plain
    return careful.with_plain(context.graph.shortcut(quick, careful.plain, ops.Trouble.TINY))
