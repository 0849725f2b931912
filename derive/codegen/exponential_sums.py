"""Sums of exponentials in scaled form. Each takes a shift out, so that its largest term is about 1."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from sympy import Expr, S

from derive.codegen import algebra
from derive.codegen import operations as ops
from derive.codegen.algebra import Factors, Linear, is_constant, merged, split, times
from derive.codegen.exponents import Gap, Scaled, Shifts
from derive.codegen.terms import ArrayNode, Term, axes_of, named
from derive.core.nodes import Index


class _Shifted(NamedTuple):
    peak: Term
    gap: Term
    exps: Term


class SoftmaxParts(NamedTuple):
    """A softmax: its log is `gap` - `log_total`. One minus it is `rest`, whose log is `log_rest`."""

    gap: Term
    log_total: Term
    rest: Term
    log_rest: Term
    excess: Term  # of the shifted total over 1


class ExponentialSums:
    def __init__(self, shifts: Shifts) -> None:
        self.graph, self.shifts = shifts.graph, shifts
        self._shares: dict[ArrayNode, SoftmaxParts] = {}  # by gap
        self._never = self.graph.constant(-S.Infinity)

    def pair(self, first: Scaled, second: Scaled) -> Scaled:
        """a e^A + b e^B = (a sigmoid(A - B) + b sigmoid(B - A)) e^logaddexp(A, B)"""
        # Beside a huge exponent a small one is rounded away, so where there are weights, numbers join those.
        numbers = all(map(self.shifts.positive, [*first[0], *second[0]]))
        (a, left), (b, right) = (self.shifts.absorbed(*side, numbers) for side in (first, second))
        if left == right:
            both = merged((algebra.multiply(self.graph, weights), S.One) for weights in (a, b))
            return {algebra.add(self.graph, both): S.One}, left
        common = {term: number for term, number in left.items() if right.get(term) == number}
        left, right = (
            self.masked(weights, merged(exponent.items(), times(common, -1)))
            for weights, exponent in ((a, left), (b, right))
        )
        above = self.shifts.softplus(merged(left.items(), times(right, -1)))
        gaps = self.shifts.opposite(above), above
        if left and right:
            sides = sorted(map(self.shifts.add, (left, right)), key=lambda term: term.node.serial)
            shift = self.graph.apply(ops.LOGADDEXP, *sides)
            for side, gap in zip((left, right), gaps, strict=True):
                self.shifts.declare_gap(Gap(shift, side, {gap: -S.One}))
        else:
            shift = gaps[1] if left else gaps[0]
        exponent = merged(common.items(), [(shift, S.One)])
        if not a and not b:
            return {}, exponent
        shares = merged(map(self._weighted, (a, b), map(self.shifts.logistic, gaps)))
        factor = algebra.add(self.graph, shares)
        if left and right:  # two masked terms have no shares
            factor = self.graph.apply(ops.WEIGHTED, self.graph.apply(ops.LESS, self._never, shift), factor)
        return {factor: S.One}, exponent

    def _weighted(self, weights: Factors, term: Term) -> tuple[Term, Expr]:
        weight = algebra.multiply(self.graph, weights)
        if is_constant(weight):
            return term, weight.node.detail
        return self.graph.apply(ops.MUTUAL, weight, term), S.One

    def _masks(self, weights: Factors) -> tuple[Term, ...]:
        return tuple(term for term, power in weights.items() if power > 0 and not self.shifts.nonzero(term))

    def masked(self, weights: Factors, exponent: Linear) -> Linear:
        """The exponent, but minus infinity where a weight is zero: such a term must not set the shift."""
        if not (masks := self._masks(weights)):
            return exponent
        weight = reduce(
            partial(self.graph.apply, ops.MUTUAL),
            sorted(masks, key=lambda term: (len(term.axes), term.node.serial)),
        )
        return {
            self.graph.apply(ops.WHERE, weight, self.shifts.add(exponent), self._never, name="masked"): S.One
        }

    def total(self, factors: Factors, exponent: Linear, over: Sequence[Index]) -> Scaled:
        """sum(w e^x) = sum(w e^(x - peak)) e^peak"""
        if len(split(exponent, over)[0]) > 1:  # a logit meets its shift before a small term is added to it
            exponent = self.shifts.folded(exponent, {})
        (weights, other_factors), (inside, outside) = split(factors, over), split(exponent, over)
        if not inside:
            return algebra.contract(self.graph, factors, over), exponent
        shifted = self._shifted(weights, inside, over)
        total = named(self._sum(weights, shifted.exps, over), "total")
        if not weights and shifted.exps.axes >= set(over):
            self._add_share(shifted, total, over)
        elif all(map(self.shifts.positive, weights)):
            self.shifts.declare_positive(total)
        return merged(other_factors.items(), [(total, S.One)]), merged(
            outside.items(), [(shifted.peak, S.One)]
        )

    def total_without(self, factors: Factors, exponent: Linear, index: Index) -> Scaled:
        """For each value of the index, the sum over all its other values."""
        (weights, other_factors), (inside, outside) = split(factors, [index]), split(exponent, [index])
        shifted = self._shifted(weights, inside, [index])
        others, offset = self._others(weights, shifted, [index])
        if all(map(self.shifts.positive, weights)):
            self.shifts.declare_positive(others)
        exponent = merged(outside.items(), [(shifted.peak, S.One), (offset, S.One)])
        return merged(other_factors.items(), [(others, S.One)]), exponent

    def _sum(self, weights: Factors, exps: Term, over: Sequence[Index]) -> Term:
        terms = merged(weights.items(), [(exps, S.One)])
        if weights and axes_of(weights) <= exps.axes:  # the weight of a masked term may be infinite
            terms = {self.graph.apply(ops.WEIGHTED, exps, algebra.multiply(self.graph, weights)): S.One}
        return algebra.multiply(self.graph, algebra.contract(self.graph, terms, over))

    def _shifted(self, weights: Factors, exponent: Linear, over: Sequence[Index]) -> _Shifted:
        logits = self.shifts.add(self.masked(weights, exponent))
        peak = self.graph.reduce(ops.PEAK, [logits], over, name="peak")
        gap = self.graph.apply(ops.SUBTRACT, logits, peak, name="shifted")
        self.shifts.declare_sign(gap, -1)
        self.shifts.declare_gap(Gap(peak, exponent, {gap: S.One}, self._masks(weights)))
        return _Shifted(peak, gap, self.graph.apply(ops.EXP, gap, name="exps"))

    def _others(self, weights: Factors, shifted: _Shifted, over: Sequence[Index]) -> tuple[Term, Term]:
        """The shifted sum without each entry's own term, as a factor and an exponent. Beside a lone largest
        term the others may all underflow, so for that entry they take a shift of their own."""
        apply = self.graph.apply
        top = apply(ops.FLOOR, shifted.exps, name="top")
        lone = apply(ops.SAME, top, self.graph.reduce(ops.SUM, [top], over), name="lone")
        lower = self._shifted({}, {apply(ops.WHERE, top, self._never, shifted.gap): S.One}, over)
        own = shifted.exps
        if weights:
            own = apply(ops.WEIGHTED, own, algebra.multiply(self.graph, weights))
        usual = apply(ops.SUBTRACT, self._sum(weights, shifted.exps, over), own)
        offset = apply(ops.WHERE, lone, lower.peak, self.graph.constant(0))
        self.shifts.declare_sign(offset, -1)
        return apply(ops.WHERE, lone, self._sum(weights, lower.exps, over), usual), offset

    def _add_share(self, shifted: _Shifted, total: Term, over: Sequence[Index]) -> None:
        """The largest of the exponentials is exactly 1 and would round the small ones away, so those are
        summed apart. That keeps log p and 1 - p accurate as p nears 1."""
        apply, one = self.graph.apply, self.graph.constant(1)
        top = apply(ops.FLOOR, shifted.exps, name="top")
        small = self.graph.reduce(ops.SUM, [apply(ops.SUBTRACT, shifted.exps, top)], over, name="small")
        ties = apply(ops.SUBTRACT, apply(ops.ROUND, apply(ops.SUBTRACT, total, small)), one, name="ties")
        careful = apply(ops.ADD, small, ties)
        excess = self.graph.shortcut(
            apply(ops.SUBTRACT, total, one), careful, ops.Trouble.SMALL_EXCESS, name="excess"
        )
        log_total = apply(ops.LOG1P, excess, name="log_total")
        others = apply(ops.ADD, excess, apply(ops.SUBTRACT, one, shifted.exps), name="others")
        factor, offset = self._others({}, shifted, over)
        rest, share = (apply(ops.DIVIDE, part, total) for part in (others, shifted.exps))

        scaled = apply(ops.DIVIDE, factor, total)
        # What rounding took from 1 − p is all of its log where p is tiny.
        lost, scaled_lost = (apply(ops.SUBTRACT, apply(ops.SUBTRACT, one, x), share) for x in (rest, scaled))
        mended = apply(ops.CHOOSE, offset, self.graph.constant(0), offset, scaled_lost)
        quick, careful = (apply(ops.ADD, apply(ops.LOG, x), y) for x, y in ((rest, lost), (scaled, mended)))
        log_rest = self.graph.shortcut(quick, careful, ops.Trouble.UNDERFLOW, name="log_rest")
        self.shifts.declare_positive(total, log_total)
        self.shifts.declare_sign(log_total, 1)
        self.shifts.declare_sign(log_rest, -1)
        self._shares[shifted.gap.node] = SoftmaxParts(
            shifted.gap,
            log_total,
            named(rest, "rest"),
            log_rest,
            apply(ops.SUBTRACT, total, one),
        )

    def softmax(self, log_share: Linear) -> SoftmaxParts | None:
        """Its parts, if this is the folded log of one."""
        for term in log_share:
            if share := self._shares.get(term.node):
                found = SoftmaxParts(*(part.renamed(share.gap.matching(term)) for part in share))
                if log_share == {term: 1, found.log_total: -1}:
                    return found
        return None

    def complement(self, log_share: Linear) -> tuple[Term, Linear] | None:
        """1 - p and its log, if this is the folded log of a logistic function or of a softmax."""
        for term in log_share:
            if term.node.op == ops.SOFTPLUS and log_share == {term: -1} and self.shifts.has_shift(log_share):
                opposite = self.shifts.opposite(term)
                return self.shifts.logistic(opposite), {opposite: -S.One}
        share = self.softmax(log_share)
        return (share.rest, {share.log_rest: S.One}) if share else None
