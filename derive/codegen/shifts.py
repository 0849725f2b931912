"""Sums of exponentials: the shift that each one takes out, and how it cancels against a later exponent.

An exponent less its shift is a *gap*. Gaps are never positive, so their exponentials cannot overflow.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from sympy import Expr, S, log

from derive.codegen import algebra
from derive.codegen import graph as ops
from derive.codegen.algebra import Linear, Monomial, is_constant, merged, renamed, times
from derive.codegen.graph import Graph, Node, Term, axes_of, named
from derive.core.nodes import Index, in_order

Scaled = tuple[Monomial, Linear]  # factors times e^exponent


class _Gap(NamedTuple):
    """`exponent` - `shift` = `gap` for all values of the indices, wherever no weight is zero."""

    shift: Term
    exponent: Linear
    gap: Linear
    weights: tuple[Term, ...] = ()


class _Share(NamedTuple):
    """A softmax: its log is `gap` - `log_total`. One minus it is `rest`, whose log is `log_rest`."""

    gap: Term
    log_total: Term
    rest: Term
    log_rest: Term


class Shifts:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._gaps: dict[Node, list[_Gap]] = {}  # by shift
        self._shares: dict[Node, _Share] = {}  # by gap
        self._logs: dict[Node, tuple[Term, Term]] = {}  # each positive sum, with its log
        self._signs: dict[Node, int] = {}  # 1 if never negative, -1 if never positive, 0 if unknown

    def is_shift(self, term: Term) -> bool:
        return term.node in self._gaps

    def positive(self, term: Term) -> bool:
        if is_constant(term):
            return bool(term.node.detail.is_positive)
        return term.node.op == ops.LENGTH or term.node in self._logs

    def nonzero(self, term: Term) -> bool:
        return is_constant(term) or self.positive(term)

    def log(self, term: Term) -> Term:
        """The log of a positive term."""
        if is_constant(term):
            return self.graph.constant(log(term.node.detail))
        if term.node not in self._logs:
            return self.graph.apply(ops.LOG, term)
        total, result = self._logs[term.node]
        return result.renamed(_matching(total, term))

    def add(self, linear: Linear) -> Term:
        return algebra.add(self.graph, self.folded(linear, {}))

    def bounded(self, exponent: Linear, weights: Monomial) -> bool:
        """Whether e^exponent cannot overflow where the weights are not zero."""
        terms = self.folded(exponent, weights).items()
        return all(is_constant(term) or self._sign(term.node) * number < 0 for term, number in terms)

    def _sign(self, node: Node) -> int:
        if node not in self._signs:
            self._signs[node] = 0
            if node.op in (ops.SQUARE, ops.ROOT, ops.SOFTPLUS, ops.LENGTH, "np.abs({})"):
                self._signs[node] = 1
            elif node.op == ops.CONSTANT:
                self._signs[node] = -1 if node.detail.is_negative else 1
            elif node.op == ops.SUM and node.operands[1:] == node.operands[:1]:
                self._signs[node] = 1
            elif node.op in (ops.MULTIPLY, ops.DIVIDE, ops.SUM):
                signs = [self._sign(operand.node) for operand in node.operands]
                self._signs[node] = signs[0] * signs[-1] if len(signs) == 2 else signs[0]
        return self._signs[node]

    def folded(self, linear: Linear, weights: Monomial) -> Linear:
        """The same sum, with a gap in place of each exponent that meets its shift."""
        for shift in sorted(filter(self.is_shift, linear), key=lambda term: -term.node.serial):
            for found in self._instances(shift, linear):
                if shift in linear and all(weights.get(weight, 0) > 0 for weight in found.weights):
                    held = -linear[shift]
                    shares = [
                        linear.get(term, 0) / (number * held) for term, number in found.exponent.items()
                    ]
                    count = held * min([S.One, *shares])
                    if count * held > 0:
                        change = [(shift, count), *times(found.exponent, -count), *times(found.gap, count)]
                        linear = merged(linear.items(), change)
        return linear

    def _instances(self, shift: Term, linear: Linear) -> Iterator[_Gap]:
        """The gaps of this shift, with each choice of the summed indices that `linear` suggests."""
        choices = list(dict.fromkeys(index for term in linear for index in term.indices))
        for known in self._gaps[shift.node]:
            summed = in_order(axes_of([*known.exponent, *known.weights]) - known.shift.axes)
            for chosen in product(choices, repeat=len(summed)):
                indices = _matching(known.shift, shift) | dict(zip(summed, chosen, strict=True))
                weights = tuple(weight.renamed(indices) for weight in known.weights)
                yield _Gap(shift, renamed(known.exponent, indices), renamed(known.gap, indices), weights)

    def is_logistic(self, term: Term, number: Expr) -> bool:
        """Whether e^(number term) is a whole power of the logistic function."""
        return term.node.op == ops.SOFTPLUS and number.is_Integer and number < 0

    def logistic(self, softplus: Term) -> Term:
        """e^(-softplus(x)) = sigmoid(-x)"""
        return self.graph.apply(ops.SIGMOID, self.add(merged(times(self._argument(softplus), -1))))

    def _argument(self, softplus: Term) -> Linear:
        known = self._gaps[softplus.node][0]
        return renamed(known.exponent, _matching(known.shift, softplus))

    def softplus(self, argument: Linear) -> Term:
        """log(1 + e^x) is the shift of that sum: x - softplus(x) = -softplus(-x)."""
        sides = argument, merged(times(argument, -1))
        terms = [self.graph.apply(ops.SOFTPLUS, self.add(side)) for side in sides]
        for side, term, opposite in zip(sides, terms, terms[::-1], strict=True):
            self._gaps.setdefault(term.node, [_Gap(term, side, {opposite: -S.One})])
        return terms[0]

    def pair(self, first: Scaled, second: Scaled) -> Scaled:
        """a e^A + b e^B = (a sigmoid(A - B) + b sigmoid(B - A)) e^logaddexp(A, B)"""
        (a, left), (b, right) = self._absorbed(*first), self._absorbed(*second)
        if left == right:
            both = merged([(algebra.multiply(self.graph, weights), S.One) for weights in (a, b)])
            return {algebra.add(self.graph, both): S.One}, left
        common = {term: number for term, number in left.items() if right.get(term) == number}
        left, right = (
            self._masked(weights, merged(exponent.items(), times(common, -1)))
            for weights, exponent in ((a, left), (b, right))
        )
        difference = merged(left.items(), times(right, -1))
        gaps = self.softplus(merged(times(difference, -1))), self.softplus(difference)
        if left and right:
            shift = self.graph.apply(ops.LOGADDEXP, *sorted(map(self.add, (left, right)), key=_age))
            known = [_Gap(shift, side, {gap: -S.One}) for side, gap in zip((left, right), gaps, strict=True)]
            self._gaps.setdefault(shift.node, known)
        else:
            shift = gaps[1] if left else gaps[0]
        exponent = merged(common.items(), [(shift, S.One)])
        if not a and not b:
            return {}, exponent
        shares = [
            self._weighted(weights, self.logistic(gap)) for weights, gap in zip((a, b), gaps, strict=True)
        ]
        return {algebra.add(self.graph, merged(shares)): S.One}, exponent

    def _weighted(self, weights: Monomial, term: Term) -> tuple[Term, Expr]:
        weight = algebra.multiply(self.graph, weights)
        if is_constant(weight):
            return term, weight.node.detail
        return self.graph.apply(ops.WEIGHTED, weight, term), S.One

    def _absorbed(self, factors: Monomial, exponent: Linear) -> Scaled:
        """The same value, with its positive factors moved into the exponent."""
        logs = [(self.log(term), power) for term, power in factors.items() if self.positive(term)]
        others = {term: power for term, power in factors.items() if not self.positive(term)}
        return others, merged(
            exponent.items(), [(term, power) for term, power in logs if term.node.detail != 0]
        )

    def _masks(self, weights: Monomial) -> tuple[Term, ...]:
        return tuple(term for term, power in weights.items() if power > 0 and not self.nonzero(term))

    def _masked(self, weights: Monomial, exponent: Linear) -> Linear:
        """The exponent, but minus infinity where a weight is zero: such a term must not set the shift."""
        if not (masks := self._masks(weights)):
            return exponent
        weight = algebra.multiply(self.graph, dict.fromkeys(masks, S.One))
        never = self.graph.constant(-S.Infinity)
        return {self.graph.apply(ops.WHERE, weight, self.add(exponent), never, name="masked"): S.One}

    def total(self, factors: Monomial, exponent: Linear, over: Sequence[Index]) -> Scaled:
        """sum(w e^x) = sum(w e^(x - peak)) e^peak"""
        inside = {term: number for term, number in exponent.items() if term.axes & set(over)}
        if not inside:
            return algebra.contract(self.graph, factors, over), exponent
        weights = {term: power for term, power in factors.items() if term.axes & set(over)}
        logits = self.add(self._masked(weights, inside))
        peak, gap, exps = self._shifted(logits, over)
        self._gaps.setdefault(peak.node, []).append(_Gap(peak, inside, {gap: S.One}, self._masks(weights)))
        total = algebra.multiply(
            self.graph, algebra.contract(self.graph, merged(weights.items(), [(exps, S.One)]), over)
        )
        named(total, "total")
        if not weights and exps.axes >= set(over):
            self._add_share(gap, exps, total, over)
        elif all(map(self.positive, weights)):
            self._logs[total.node] = total, self.graph.apply(ops.LOG, total)
        return (
            merged(factors.items(), times(weights, -1), [(total, S.One)]),
            merged(exponent.items(), times(inside, -1), [(peak, S.One)]),
        )

    def _shifted(self, logits: Term, over: Sequence[Index]) -> tuple[Term, Term, Term]:
        peak = self.graph.reduce(ops.PEAK, [logits], over, name="peak")
        gap = self.graph.apply(ops.SUBTRACT, logits, peak, name="shifted")
        self._signs[gap.node] = -1
        return peak, gap, self.graph.apply(ops.EXP, gap, name="exps")

    def _add_share(self, gap: Term, exps: Term, total: Term, over: Sequence[Index]) -> None:
        """The largest of `exps` is exactly 1 and would round the small ones away, so those are summed apart.
        That keeps log p and 1 - p accurate as p nears 1."""
        apply, one = self.graph.apply, self.graph.constant(1)
        top = apply(ops.FLOOR, exps, name="top")
        small = self.graph.reduce(ops.SUM, [apply(ops.SUBTRACT, exps, top, name="lower")], over, name="small")
        ties = apply(ops.SUBTRACT, apply(ops.ROUND, apply(ops.SUBTRACT, total, small)), one, name="ties")
        excess = apply(ops.ADD, small, ties, name="excess")
        log_total = apply(ops.LOG1P, excess, name="log_total")
        others = apply(ops.ADD, excess, apply(ops.SUBTRACT, one, exps), name="others")
        # Beside a lone largest entry the others may all underflow, so their log takes a shift of its own.
        runner_up, _, lower = self._shifted(
            apply(ops.WHERE, top, self.graph.constant(-S.Infinity), gap), over
        )
        log_small = apply(ops.ADD, runner_up, apply(ops.LOG, self.graph.reduce(ops.SUM, [lower], over)))
        log_excess = apply(ops.WHERE, ties, apply(ops.LOG, excess), log_small, name="log_excess")
        log_others = apply(ops.WHERE, top, log_excess, apply(ops.LOG, others), name="log_others")
        log_rest = apply(ops.SUBTRACT, log_others, log_total, name="log_rest")
        self._logs[total.node] = total, log_total
        self._signs[log_total.node], self._signs[log_rest.node] = 1, -1
        self._shares[gap.node] = _Share(
            gap, log_total, apply(ops.DIVIDE, others, total, name="rest"), log_rest
        )

    def complement(self, log_share: Linear) -> tuple[Term, Linear] | None:
        """1 - p and its log, if this is the folded log of a logistic function or of a softmax."""
        for term in log_share:
            if term.node.op == ops.SOFTPLUS and log_share == {term: -1}:
                opposite = self.softplus(merged(times(self._argument(term), -1)))
                return self.logistic(opposite), {opposite: -S.One}
            if share := self._shares.get(term.node):
                indices = _matching(share.gap, term)
                if log_share == {term: 1, share.log_total.renamed(indices): -1}:
                    return share.rest.renamed(indices), {share.log_rest.renamed(indices): S.One}
        return None


def _matching(known: Term, term: Term) -> dict[Index, Expr]:
    """The renaming that turns `known` into `term`, which reads the same node."""
    return dict(zip(known.indices, term.indices, strict=True))


def _age(term: Term) -> int:
    return term.node.serial
