"""Stability by construction: every value is also known as `factors` times e^`exponent`.

Exponents are added and cancelled symbolically, and only what is left of them is ever exponentiated. A sum of
exponentials moves its largest exponent, its *shift*, into its own exponent. Softmax, log-sum-exp, the logistic
function, softplus and their logs and ratios all follow from this, however they were spelled.

Both forms of each value are put in the graph. The form that no result needs is never emitted.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from sympy import Expr, S

from derive.codegen import algebra
from derive.codegen import graph as ops
from derive.codegen.algebra import Linear, Monomial, is_constant, merged, oversized, renamed, times
from derive.codegen.graph import Graph, Term, axes_of
from derive.codegen.shifts import Shifts
from derive.core.nodes import Index


class Growth(IntEnum):
    BOUNDED = 0  # may underflow, which harms only a log or a division
    EXPONENTIAL = 1  # may overflow
    RECIPROCAL = 2  # divides by something that may underflow


@dataclass(frozen=True)
class Value:
    plain: Term
    linear: Linear  # `plain` as a sum, in which the shifts of logs can still cancel
    factors: Monomial
    exponent: Linear = field(default_factory=dict)
    growth: Growth = Growth.BOUNDED
    singular: bool = False  # may be infinite at a point where it is meant to be multiplied by zero
    costly: "Value | None" = None  # a scaled form that needs an oversized array: only for logs and divisions

    @classmethod
    def of(cls, term: Term, singular: bool = False) -> "Value":
        return cls(term, {term: S.One}, {term: S.One}, singular=singular)

    def renamed(self, indices: Mapping[Index, Expr]) -> "Value":
        return replace(
            self,
            plain=self.plain.renamed(indices),
            linear=renamed(self.linear, indices),
            factors=renamed(self.factors, indices),
            exponent=renamed(self.exponent, indices),
            costly=self.costly and self.costly.renamed(indices),
        )


Powers = Sequence[tuple[Value, Expr]]  # a product: each value with its numeric power


class Arithmetic:
    """Operations on `Value`s."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.shifts = graph, Shifts(graph)

    def number(self, number: Expr | int) -> Value:
        return Value.of(self.graph.constant(number))

    def is_positive(self, value: Value) -> bool:
        """Whether the value is an exponential with no factor of unknown sign."""
        return bool(value.exponent) and all(map(self.shifts.positive, value.factors))

    def exp(self, value: Value) -> Value:
        exponent = self.whole(value).linear
        growth = Growth.BOUNDED if self.shifts.bounded(exponent, {}) else Growth.EXPONENTIAL
        plain = algebra.multiply(self.graph, self._unscaled({}, exponent))
        return Value(plain, {plain: S.One}, {}, exponent, growth, singular=bool(growth))

    def log(self, value: Value) -> Value:
        linear = self._log(value.costly or value)
        return replace(Value.of(self.shifts.add(linear), singular=True), linear=linear)

    def _log(self, value: Value) -> Linear:
        positive = {term: power for term, power in value.factors.items() if self.shifts.positive(term)}
        logs = [(self.shifts.log(term), power) for term, power in positive.items()]
        if others := {term: power for term, power in value.factors.items() if term not in positive}:
            logs.append((self.graph.apply(ops.LOG, algebra.multiply(self.graph, others)), S.One))
        return merged(
            value.exponent.items(), [(term, power) for term, power in logs if term.node.detail != 0]
        )

    def whole(self, value: Value) -> Value:
        """The value as one term in later sums, which keeps its order of operations, unless it has a shift."""
        if len(value.linear) == 1 or any(map(self.shifts.is_shift, value.linear)):
            return value
        return replace(value, linear={value.plain: S.One})

    def power(self, base: Value, exponent: Value) -> Value:
        """A power whose exponent is not a number."""
        if self.is_positive(base.costly or base):
            result = self.exp(self.product([(exponent, S.One), (self.log(base), S.One)]))
            return replace(result, growth=Growth.RECIPROCAL)
        return Value.of(self.graph.apply(ops.POWER, base.plain, exponent.plain), singular=True)

    def product(self, powers: Powers) -> Value:
        return self._product(powers)[0]

    def _product(self, powers: Powers) -> tuple[Value, Monomial]:
        """The product, and the factors of its plain form."""
        if any(self._growth(value.costly or value, power) == Growth.RECIPROCAL for value, power in powers):
            powers = [(value.costly or value, power) for value, power in powers]
        factors = merged(*(self._raised(value.factors, power) for value, power in powers))
        exponent = merged(*(times(value.exponent, power) for value, power in powers))
        growth = max(self._growth(value, power) for value, power in powers)
        parts = list(self._plain_parts(powers, growth))
        if growth and self.shifts.bounded(exponent, factors):
            growth = Growth.BOUNDED
        monomial = self._guarded(parts)
        plain = algebra.multiply(self.graph, monomial)
        singular = any(singular for _, _, singular in parts)
        return Value(plain, self._linear(powers, monomial), factors, exponent, growth, singular), monomial

    def _raised(self, factors: Monomial, power: Expr) -> list[tuple[Term, Expr]]:
        if power.is_Integer:
            return times(factors, power)
        # The root of a product is the product of the roots only for positive factors.
        positive = {term: number for term, number in factors.items() if self.shifts.positive(term)}
        others = {term: number for term, number in factors.items() if term not in positive}
        return times(positive, power) + ([(algebra.multiply(self.graph, others), power)] if others else [])

    def _growth(self, value: Value, power: Expr) -> Growth:
        return Growth.RECIPROCAL if value.exponent and power < 0 else value.growth

    def _plain_parts(self, powers: Powers, growth: Growth) -> Iterator[tuple[Term, Expr, bool]]:
        """Each factor with its power and whether it is singular. Where one factor may overflow while another
        underflows, their exponents are joined first."""
        growing = [value.plain for value, power in powers if self._growth(value, power)]

        def joins(value: Value, power: Expr) -> bool:
            near = growing and not oversized([*growing, value.plain])
            needed = near or growth == Growth.RECIPROCAL or value.growth or power < 1
            return bool(value.exponent and needed)

        joined = [(value, power) for value, power in powers if joins(value, power)]
        if [power for _, power in joined] == [1]:
            joined = []
        for value, power in powers:
            if not (joined and joins(value, power)):
                # A difference is where rounding gives an exact zero, as in (1 - p)^(-1/2).
                pole = power < 0 and not power.is_Integer and value.plain.node.op == ops.SUBTRACT
                yield value.plain, power, bool(pole or value.singular and power > 0)
        if joined:
            factors = merged(*(self._raised(value.factors, power) for value, power in joined))
            exponent = merged(*(times(value.exponent, power) for value, power in joined))
            weights = merged(factors.items(), [(v.plain, power) for v, power in powers if not v.exponent])
            overflows = not self.shifts.bounded(exponent, weights)
            singular = any(value.singular and not value.growth for value, _ in joined)
            for term, power in factors.items():
                yield term, power, singular and power > 0 and not self.shifts.positive(term)
            for term, power in self._unscaled(weights, exponent).items():
                yield term, power, overflows

    def _unscaled(self, weights: Monomial, exponent: Linear) -> Monomial:
        """e^exponent, which is to be multiplied by the weights."""
        folded = self.shifts.folded(exponent, weights)
        if folded and all(self.shifts.is_logistic(term, number) for term, number in folded.items()):
            return merged((self.shifts.logistic(term), -number) for term, number in folded.items())
        if not folded:
            return {}
        return {self.graph.apply(ops.EXP, algebra.add(self.graph, folded), name="exps"): S.One}

    def _guarded(self, parts: list[tuple[Term, Expr, bool]]) -> Monomial:
        """Multiply so that a factor of zero wins over a singular one, as in 0 log 0."""
        monomial = merged((term, power) for term, power, singular in parts if not singular)
        for term, power in merged((term, power) for term, power, singular in parts if singular).items():
            weights: dict[Term, Expr] = {}
            for other, number in monomial.items():
                if number > 0 and not self.shifts.nonzero(other) and not oversized([term, other, *weights]):
                    weights[other] = number
            if weights:
                sides = (algebra.multiply(self.graph, side) for side in (weights, {term: power}))
                term, power = self.graph.apply(ops.WEIGHTED, *sides), S.One
            monomial = merged(monomial.items(), times(weights, -1), [(term, power)])
        return monomial

    def _linear(self, powers: Powers, monomial: Monomial) -> Linear:
        """The product as a number times the rest."""
        variable = [(value, power) for value, power in powers if not is_constant(value.plain)]
        if [power for _, power in variable] == [1]:
            rest = self.whole(variable[0][0]).linear
        else:
            others = {term: power for term, power in monomial.items() if not is_constant(term)}
            rest = {algebra.multiply(self.graph, others): S.One}
        if any(is_constant(value.plain) for value, _ in powers) or len(variable) > 1 or variable[0][1] != 1:
            constants = {term: power for term, power in monomial.items() if is_constant(term)}
            return merged(times(rest, algebra.multiply(self.graph, constants).node.detail))
        return rest

    def complement(self, value: Value) -> Value | None:
        """1 - value without cancellation, if the value is one term's share in a sum of exponentials."""
        if not self.is_positive(value):
            return None
        found = self.shifts.complement(self.shifts.folded(self._log(value), {}))
        return found and replace(Value.of(found[0]), factors={}, exponent=found[1])

    def sum(self, values: Sequence[Value]) -> Value:
        if len(values) == 1:
            return values[0]
        linear = merged(*(value.linear.items() for value in values))
        singular = any(value.singular for value in values)
        result = replace(Value.of(self.shifts.add(linear), singular), linear=linear)
        scaled, others = [v for v in values if v.exponent], [v for v in values if not v.exponent]
        growth = max(value.growth for value in values)
        # Beside a scalar, as in p + epsilon, what underflows does not count.
        if not scaled or (others and not growth and not axes_of(value.plain for value in others)):
            return result
        if others:
            scaled.append(self.sum(others))
        factors, exponent = scaled[0].factors, scaled[0].exponent
        for value in scaled[1:]:
            factors, exponent = self.shifts.pair((factors, exponent), (value.factors, value.exponent))
        return replace(result, factors=factors, exponent=exponent, growth=growth)

    def total(self, powers: Powers, over: Sequence[Index]) -> Value:
        """The sum of a product over some indices."""
        body, monomial = self._product(powers)
        contracted = algebra.contract(self.graph, monomial, over)
        result = Value.of(algebra.multiply(self.graph, contracted), body.singular)
        if not body.exponent:
            return result
        factors, exponent = self.shifts.total(body.factors, body.exponent, over)
        scaled = replace(result, factors=factors, exponent=exponent, growth=body.growth)
        summed = [term for term in (*body.factors, *body.exponent) if term.axes & set(over)]
        spans = len(axes_of(summed)) > max((len(value.plain.axes) for value, _ in powers), default=0)
        return replace(result, costly=scaled) if spans and body.growth < Growth.RECIPROCAL else scaled
