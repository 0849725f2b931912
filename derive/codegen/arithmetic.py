"""Operations on values that keep their scaled forms, which `value` explains."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sympy import Expr, S

from derive.codegen import algebra
from derive.codegen import operations as ops
from derive.codegen.algebra import Factors, Linear, merged, split
from derive.codegen.exponential_sums import ExponentialSums, SoftmaxParts
from derive.codegen.exponents import Shifts
from derive.codegen.graph import Graph
from derive.codegen.products import Products
from derive.codegen.terms import Term, axes_of
from derive.codegen.value import Growth, Value, ValuePowers
from derive.core.nodes import Index

_LINEAR_BELOW = -40  # there softplus(x) and sigmoid(x) both equal e^x to rounding


class Arithmetic:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.shifts = graph, Shifts(graph)
        self._products, self._sums = Products(self.shifts), ExponentialSums(self.shifts)

    def number(self, number: Expr | int) -> Value:
        return Value.of(self.graph.constant(number))

    def is_positive(self, value: Value) -> bool:
        """Whether the value is an exponential with no factor of unknown sign."""
        return bool(value.exponent) and all(map(self.shifts.positive, value.factors))

    def whole(self, value: Value) -> Value:
        return replace(value, linear=self.shifts.whole(value.linear, value.plain))

    def product(self, powers: ValuePowers) -> Value:
        return self._products.product(powers)[0]

    def times(self, *values: Value) -> Value:
        return self.product([(value, S.One) for value in values])

    def exp(self, value: Value) -> Value:
        return self._exp(self.whole(value).linear)

    def _exp(self, exponent: Linear) -> Value:
        growth = Growth.BOUNDED if self.shifts.bounded(exponent, {}) else Growth.EXPONENTIAL
        plain = algebra.multiply(self.graph, self.shifts.exp(exponent, {}))
        return Value(plain, {plain: S.One}, {}, exponent, growth, singular=bool(growth))

    def log(self, value: Value) -> Value:
        linear = self._log(value.best)
        result = replace(Value.of(self.shifts.add(linear), singular=True), linear=linear)
        folded = self.shifts.folded(linear, {})
        if len(folded) != 1 or not self.shifts.has_shift(folded):
            return result
        ((softplus, number),) = folded.items()
        if softplus.node.op != ops.SOFTPLUS:
            return result
        # Softplus underflows as the logistic function does, and their ratio is moderate.
        argument = self.graph.apply(ops.LARGER, *softplus.operands, self.graph.constant(_LINEAR_BELOW))
        ratio = self.graph.apply(
            ops.DIVIDE, *(self.graph.apply(f, argument) for f in (ops.SOFTPLUS, ops.SIGMOID))
        )
        self.shifts.declare_positive(ratio)
        factors = merged([(ratio, S.One), (self.graph.constant(number), S.One)])
        return replace(
            result, costly=replace(result, factors=factors, exponent={self.shifts.opposite(softplus): -S.One})
        )

    def _log(self, value: Value) -> Linear:
        others, linear = self.shifts.absorbed(value.factors, value.exponent)
        logs = [(self.graph.apply(ops.LOG, algebra.multiply(self.graph, others)), S.One)] if others else []
        return merged(linear.items(), logs)

    def power(self, base: Value, exponent: Value) -> Value:
        """A power whose exponent is not a number."""
        if self.is_positive(base.best):
            return self.exp(self.times(exponent, self.log(base)))
        result = Value.of(self.graph.apply(ops.POWER, base.plain, exponent.plain), singular=True)
        if not base.best.exponent:
            return result
        factor = self.graph.apply(ops.POWER, self.mantissa(base.best).plain, exponent.plain)
        logs = self.times(exponent, Value.of(self.shifts.add(base.best.exponent), singular=True))
        return self.times(Value.of(factor, singular=True), self.exp(logs)).with_plain(result.plain)

    def complement(self, value: Value) -> Value | None:
        """1 - value without cancellation, if the value is one term's share in a sum of exponentials."""
        found = self.is_positive(value) and self._sums.complement(self.shifts.folded(self._log(value), {}))
        return replace(Value.of(found[0]), factors={}, exponent=found[1]) if found else None

    def softmax(self, value: Value) -> SoftmaxParts | None:
        return (
            self._sums.softmax(self.shifts.folded(self._log(value), {})) if self.is_positive(value) else None
        )

    def runs_along(self, value: Value) -> frozenset[Index]:
        """The indices over which it sums to 1, if it is a softmax that is read whole."""
        parts = self.softmax(value)
        return (
            parts.gap.axes - parts.log_total.axes
            if parts and self.graph.viewed(parts.gap) == parts.gap
            else frozenset()
        )

    def logistic_difference(self, first: Value, second: Value) -> Value | None:
        """sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - e^(b - a))"""
        rests = [self.complement(value) for value in (first, second)]
        if not (rests[0] and rests[1] and all(rest.plain.node.op == ops.SIGMOID for rest in rests if rest)):
            return None
        odds = self.product([(second, S.One), (rests[1], -S.One), (first, -S.One), (rests[0], S.One)])
        ratio = self._exp(self.shifts.folded(odds.exponent, {}))
        return self.times(first, rests[1], self.sum([self.number(1), self.times(self.number(-1), ratio)]))

    def sum(self, values: Sequence[Value]) -> Value:
        if len(values) == 1:
            return values[0]
        linear = merged(*(value.linear.items() for value in values))
        singular = any(value.singular for value in values)
        result = replace(Value.of(self.shifts.add(linear), singular), linear=linear)
        if all(value.exponent for value in values):  # the sum will be scaled in any case
            values = [value.best for value in values]
        may_underflow = all(value.best.exponent for value in values)
        if any(value.costly and (value.costly.growth or may_underflow) for value in values):
            result = replace(result, costly=self.sum([value.best for value in values]))
        scaled, others = [v for v in values if v.exponent], [v for v in values if not v.exponent]
        growth = max(value.growth for value in values)
        # Beside a scalar, as in p + epsilon or 1 + Σy + Σp, a probability that underflows does not count.
        arrays = [value for value in others if value.axes]
        is_offset = len(arrays) < len(others) and all(value.plain.node.op == ops.SUM for value in arrays)
        floored = is_offset and not growth
        if not scaled or (floored and any(self.shifts.has_shift(value.exponent) for value in scaled)):
            return result
        if others:
            scaled.append(self.sum(others))
        factors, exponent = scaled[0].factors, scaled[0].exponent
        for value in scaled[1:]:
            factors, exponent = self._sums.pair((factors, exponent), (value.factors, value.exponent))
        return replace(result, factors=factors, exponent=exponent, growth=growth)

    def total(self, powers: ValuePowers, over: Sequence[Index]) -> Value:
        """The sum of a product over some indices."""
        poles = [(v, n) for v, n in powers if n < 0 and v.axes.isdisjoint(over) and not v.best.exponent]
        if 0 < len(poles) < len(powers):
            others = [p for p in powers if not any(p[0] is v and p[1] == n for v, n in poles)]
            return self.product([*poles, (self.total(others, over), S.One)])
        body, monomial = self._products.product(powers)
        result = Value.of(
            algebra.multiply(self.graph, algebra.contract(self.graph, monomial, over)), body.singular
        )
        scaled = body.best if body.best.growth or not body.exponent else body
        if not scaled.exponent:
            return result
        factors, exponent = self._sums.total(scaled.factors, scaled.exponent, over)
        found = replace(result, factors=factors, exponent=exponent, growth=scaled.growth)
        # What would be a matrix product needs, once shifted, an array with the axes of both sides.
        summed = axes_of(term for term in (*scaled.factors, *scaled.exponent) if term.axes & set(over))
        spans = len(summed) > max(len(value.plain.axes) for value, _ in powers)
        return replace(result, costly=found) if spans or scaled is not body else found

    def total_without(self, body: Value, index: Index, skipped: Expr) -> Value:
        """The sum of a scaled value over every `index` but one."""
        factors, exponent = self._sums.total_without(body.factors, body.exponent, index)
        result = self.times(self._from_factors(factors), self._exp(exponent))
        return replace(result, growth=body.growth).renamed({index: skipped})

    def long_product(self, body: Value, index: Index) -> Value:
        return self.product_of_many(
            body,
            lambda term: self.graph.reduce(ops.PRODUCT, [term], [index]),
            lambda logs: self.total([(logs, S.One)], [index]),
        )

    def product_of_many(
        self, body: Value, combined: Callable[[Term], Term], summed: Callable[[Value], Value]
    ) -> Value:
        """A product over an index, whose log is finite even where it underflows."""
        signs, size = [], body.best
        if not self.is_positive(size):
            size = self.function(ops.ABSOLUTE, [body])
            signs = [Value.of(combined(self.function(ops.SIGN, [body]).plain))]
        scaled = self.times(*signs, self.exp(summed(self.log(size))))
        return replace(Value.of(combined(body.plain)), costly=scaled)

    def function(self, op: ops.Operation, arguments: Sequence[Value]) -> Value:
        plain = self.graph.apply(op, *(argument.plain for argument in arguments))
        result = Value.of(plain, any(argument.singular and not argument.growth for argument in arguments))
        scaled = arguments[0].best
        if op not in (ops.ABSOLUTE, ops.SIGN) or not scaled.exponent:
            return result
        factor = self.graph.apply(op, self.mantissa(scaled).plain)
        if op == ops.SIGN:
            return Value.of(factor)
        found = replace(result, factors={factor: S.One}, exponent=scaled.exponent, growth=scaled.growth)
        return found if scaled is arguments[0] else replace(result, costly=found)

    def chosen(self, condition: Term, then: Value, otherwise: Value) -> Value:
        return self.either(partial(self.graph.apply, ops.WHERE, condition), then, otherwise)

    def either(self, pick: Callable[[Term, Term], Term], *values: Value) -> Value:
        """One of two values in each entry. Their factors and exponents are picked apart."""
        factor = pick(*(self.mantissa(value.best).plain for value in values))
        exponent = pick(*(self.shifts.add(value.best.exponent) for value in values))
        result = Value.of(pick(*(value.plain for value in values)), any(value.singular for value in values))
        growth = max(value.best.growth for value in values)
        return replace(result, factors={factor: S.One}, exponent={exponent: S.One}, growth=growth)

    def linear_near_zero(self, x: Value, function: Value) -> Value:
        """A function that is x to rounding where x is tiny, and so is still known where x underflows."""
        size = self.graph.apply(ops.ABSOLUTE, x.plain)
        is_tiny = self.graph.apply(ops.LESS, size, self.graph.constant(S.Half**60))
        return replace(self.chosen(is_tiny, x, function).with_plain(function.plain), growth=function.growth)

    def mantissa(self, value: Value) -> Value:
        return self._from_factors(value.factors)

    def _from_factors(self, factors: Factors) -> Value:
        return replace(Value.of(algebra.multiply(self.graph, factors)), factors=factors)

    def masked_exponent(self, value: Value) -> Term:
        return self.shifts.add(self._sums.masked(value.factors, value.exponent))

    def separated(self, value: Value, index: Index) -> tuple[Value, Value]:
        """Two values whose product it is, of which only the first has the index."""
        inside, outside = (
            self.times(self._from_factors(factors), *([self._exp(exponent)] if exponent else []))
            for factors, exponent in zip(
                split(value.factors, [index]), split(value.exponent, [index]), strict=True
            )
        )
        return inside, outside
