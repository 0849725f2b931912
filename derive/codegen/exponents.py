"""What is known about exponents: the shifts that sums have taken out, how they cancel, and signs.

An exponent less its shift is a *gap*. Gaps are never positive, so their exponentials cannot overflow.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sympy import S, log

from derive.codegen import algebra
from derive.codegen import operations as ops
from derive.codegen.algebra import Factors, Linear, is_constant, merged, renamed, times
from derive.codegen.graph import Graph
from derive.codegen.terms import ArrayNode, Term, axes_of
from derive.core.nodes import in_order

Scaled = tuple[Factors, Linear]  # factors times e^exponent

_NEVER_NEGATIVE = ops.SQUARE, ops.ROOT, ops.ABSOLUTE, ops.SOFTPLUS, ops.EXP, ops.LENGTH
_PASS_ON = {
    ops.SUM,
    ops.RUNNING_SUM,
    ops.RUNNING_PEAK,
    ops.VIEW,
    ops.WINDOW,
    ops.TAKE,
    ops.WHERE,
    ops.PUT,
    ops.ADD,
    ops.SUBTRACT,
    ops.NEGATE,
}


class Gap(NamedTuple):
    """`exponent` - `shift` = `gap` for all values of the indices, wherever no weight is zero."""

    shift: Term
    exponent: Linear
    gap: Linear
    weights: tuple[Term, ...] = ()


class Shifts:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._gaps: dict[ArrayNode, list[Gap]] = {}  # by shift
        self._logs: dict[ArrayNode, tuple[Term, Term]] = {}  # each positive factor, with its log
        self._signs: dict[ArrayNode, int] = {}  # 1 if never negative, -1 if never positive, 0 if unknown

    def declare_gap(self, gap: Gap) -> None:
        self._gaps.setdefault(gap.shift.node, []).append(gap)

    def declare_positive(self, term: Term, its_log: Term | None = None) -> None:
        self._logs[term.node] = term, its_log or self.graph.apply(ops.LOG, term)

    def declare_sign(self, term: Term, sign: int) -> None:
        self._signs[term.node] = sign

    def positive(self, term: Term) -> bool:
        if is_constant(term):
            return bool(term.node.detail.is_positive)
        return term.node.op == ops.LENGTH or term.node in self._logs

    def nonzero(self, term: Term) -> bool:
        return is_constant(term) or self.positive(term)

    def never_negative(self, term: Term) -> bool:
        return self.positive(term) or self._sign(term.node) > 0

    def may_vanish(self, node: ArrayNode) -> bool:
        """Whether ordinary inputs can make it 0. A lone input, such as ε, is added to prevent that."""
        parts = [operand.node for operand in node.operands]
        if node.op in (ops.CONSTANT, ops.LENGTH, ops.EXP, ops.SIGMOID, ops.SOFTPLUS) or node in self._logs:
            return False
        if node.op == ops.ADD:
            return not any(
                (offset.op == ops.INPUT and not offset.rank or offset.op == ops.CONSTANT)
                and self._sign(other) > 0
                for offset, other in (parts, parts[::-1])
            )
        return any(map(self.may_vanish, parts)) if node.op in (ops.ROOT, ops.SQUARE, ops.MULTIPLY) else True

    def by_sign(self, factors: Factors) -> tuple[Factors, Factors]:
        """The positive factors, and the others."""
        positive = {term: power for term, power in factors.items() if self.positive(term)}
        return positive, {term: power for term, power in factors.items() if term not in positive}

    def absorbed(self, factors: Factors, exponent: Linear, numbers: bool = True) -> Scaled:
        """The same value, with its positive factors moved into the exponent."""
        moves = {
            t: self.positive(t) and (numbers or t.node.op not in (ops.CONSTANT, ops.WHERE)) for t in factors
        }
        positive, others = ({t: n for t, n in factors.items() if moves[t] == side} for side in (True, False))
        logs = [(self._log(term), power) for term, power in positive.items() if not is_constant(term)]
        number = algebra.multiply(self.graph, {term: n for term, n in positive.items() if is_constant(term)})
        if number.node.detail != 1:
            logs.append((self.graph.constant(log(number.node.detail)), S.One))
        return others, merged(exponent.items(), logs)

    def _log(self, term: Term) -> Term:
        known, its_log = self._logs.get(term.node) or (term, self.graph.apply(ops.LOG, term))
        return its_log.renamed(known.matching(term))

    def has_shift(self, linear: Linear) -> bool:
        return any(term.node in self._gaps for term in linear)

    def has_peak(self, linear: Linear) -> bool:
        return any(term.node.op == ops.PEAK for term in linear)

    def whole(self, linear: Linear, plain: Term) -> Linear:
        """A sum as one term of a later sum, so that its order is kept, unless it has a shift."""
        return linear if len(linear) == 1 or self.has_shift(linear) else {plain: S.One}

    def add(self, linear: Linear) -> Term:
        return algebra.add(self.graph, self.folded(linear, {}))

    def exp(self, exponent: Linear, weights: Factors) -> Factors:
        """e^exponent, which is to be multiplied by the weights."""
        folded = self.folded(exponent, weights)
        known = (term.node.op == ops.SOFTPLUS and term.node in self._gaps for term in folded)
        if all(known) and all(n.is_Integer and n < 0 for n in folded.values()):
            return merged((self.logistic(term), -number) for term, number in folded.items())
        return {self.graph.apply(ops.EXP, algebra.add(self.graph, folded), name="exps"): S.One}

    def bounded(self, exponent: Linear, weights: Factors) -> bool:
        """Whether e^exponent cannot overflow where the weights are not zero."""
        terms = self.folded(exponent, weights).items()
        return all(is_constant(term) or self._sign(term.node) * number < 0 for term, number in terms)

    def _sign(self, node: ArrayNode) -> int:
        if node not in self._signs:
            squares = node.op == ops.SUM and node.operands[1:] == node.operands[:1]
            self._signs[node] = int(squares or node.op in _NEVER_NEGATIVE)
            if node.op == ops.CONSTANT:
                self._signs[node] = -1 if node.detail.is_negative else 1
            elif node.op in (ops.MULTIPLY, ops.DIVIDE, ops.SUM, ops.WEIGHTED, ops.QUOTIENT) and not squares:
                self._signs[node] = math.prod(self._sign(operand.node) for operand in node.operands)
        return self._signs[node]

    def related(self, first: Linear, second: Linear) -> bool:
        """Whether two exponents share a term, counting those that their shifts were taken over."""
        return not self._roots(first).isdisjoint(self._roots(second))

    def _roots(self, exponent: Linear) -> set[ArrayNode]:
        found, pending = set(), list(exponent)
        while pending:
            if (node := pending.pop().node) not in found and node.op != ops.CONSTANT:
                found.add(node)
                pending += [term for gap in self._gaps.get(node, ()) for term in gap.exponent]
                if node.op in _PASS_ON and not node.is_matrix_product:
                    pending += [Term(operand.node, ()) for operand in node.operands]
        return found

    def folded(self, linear: Linear, weights: Factors) -> Linear:
        """The same sum, with a gap in place of each exponent that meets its shift."""
        shifts = [term for term in linear if term.node in self._gaps]
        for shift in sorted(shifts, key=lambda term: -term.node.serial):
            for found in self._instances(shift, linear):
                if shift in linear and all(weights.get(weight, 0) > 0 for weight in found.weights):
                    held = -linear[shift]
                    shares = [linear.get(term, 0) / (n * held) for term, n in found.exponent.items()]
                    count = held * min([S.One, *shares])
                    if count * held > 0:
                        change = [(shift, count), *times(found.exponent, -count), *times(found.gap, count)]
                        linear = merged(linear.items(), change)
        return linear

    def _instances(self, shift: Term, linear: Linear) -> Iterator[Gap]:
        """The gaps of this shift, with each choice of the summed indices that `linear` suggests."""
        choices = list(
            dict.fromkeys(index for term in linear for index in (*term.indices, *in_order(term.axes)))
        )
        for known in self._gaps[shift.node]:
            summed = in_order(axes_of([*known.exponent, *known.weights]) - known.shift.axes)
            for chosen in product(choices, repeat=len(summed)):
                indices = known.shift.matching(shift) | dict(zip(summed, chosen, strict=True))
                weights = tuple(weight.renamed(indices) for weight in known.weights)
                yield Gap(shift, renamed(known.exponent, indices), renamed(known.gap, indices), weights)

    def softplus(self, argument: Linear) -> Term:
        """log(1 + e^x) is the shift of that sum: x - softplus(x) = -softplus(-x)."""
        sides = argument, merged(times(argument, -1))
        terms = [self.graph.apply(ops.SOFTPLUS, self.add(side)) for side in sides]
        for side, term, opposite in zip(sides, terms, terms[::-1], strict=True):
            self._gaps.setdefault(term.node, [Gap(term, side, {opposite: -S.One})])
        return terms[0]

    def opposite(self, softplus: Term) -> Term:
        """softplus(-x), from softplus(x)."""
        known = self._gaps[softplus.node][0]
        return next(iter(known.gap)).renamed(known.shift.matching(softplus))

    def logistic(self, softplus: Term) -> Term:
        """e^(-softplus(x)) = sigmoid(-x)"""
        return self.graph.apply(ops.SIGMOID, *self.opposite(softplus).operands)
