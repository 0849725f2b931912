"""Sums of exponentials in scaled form. Each takes a shift out, so that its largest term is about 1."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from sympy import Expr, S

from derive.codegen import algebra
from derive.codegen import operations as ops
from derive.codegen.algebra import Linear, Monomial, is_constant, merged, split, times
from derive.codegen.shifts import Gap, Scaled, Shifts
from derive.codegen.terms import Node, Term, axes_of, named
from derive.core.nodes import Index


class _Shifted(NamedTuple):
    peak: Term
    gap: Term
    exps: Term


class _Share(NamedTuple):
    """A softmax: its log is `gap` - `log_total`. One minus it is `rest`, whose log is `log_rest`."""

    gap: Term
    log_total: Term
    rest: Term
    log_rest: Term
    excess: Term  # of the shifted total over 1


class ExponentialSums:
    def __init__(self, shifts: Shifts) -> None:
        self.graph, self.shifts = shifts.graph, shifts
        self._shares: dict[Node, _Share] = {}  # by gap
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

    def _weighted(self, weights: Monomial, term: Term) -> tuple[Term, Expr]:
        weight = algebra.multiply(self.graph, weights)
        if is_constant(weight):
            return term, weight.node.detail
        return self.graph.apply(ops.WEIGHTED, weight, term), S.One

    def _masks(self, weights: Monomial) -> tuple[Term, ...]:
        return tuple(term for term, power in weights.items() if power > 0 and not self.shifts.nonzero(term))

    def masked(self, weights: Monomial, exponent: Linear) -> Linear:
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

    def total(self, factors: Monomial, exponent: Linear, over: Sequence[Index]) -> Scaled:
        """sum(w e^x) = sum(w e^(x - peak)) e^peak"""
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

    def total_without(self, factors: Monomial, exponent: Linear, index: Index) -> Scaled:
        """For each value of the index, the sum over all its other values."""
        (weights, other_factors), (inside, outside) = split(factors, [index]), split(exponent, [index])
        shifted = self._shifted(weights, inside, [index])
        others, offset = self._others(weights, shifted, [index])
        if all(map(self.shifts.positive, weights)):
            self.shifts.declare_positive(others)
        exponent = merged(outside.items(), [(shifted.peak, S.One), (offset, S.One)])
        return merged(other_factors.items(), [(others, S.One)]), exponent

    def _sum(self, weights: Monomial, exps: Term, over: Sequence[Index]) -> Term:
        terms = merged(weights.items(), [(exps, S.One)])
        if weights and axes_of(weights) <= exps.axes:  # the weight of a masked term may be infinite
            terms = {self.graph.apply(ops.WEIGHTED, exps, algebra.multiply(self.graph, weights)): S.One}
        return algebra.multiply(self.graph, algebra.contract(self.graph, terms, over))

    def _shifted(self, weights: Monomial, exponent: Linear, over: Sequence[Index]) -> _Shifted:
        logits = self.shifts.add(self.masked(weights, exponent))
        peak = self.graph.reduce(ops.PEAK, [logits], over, name="peak")
        gap = self.graph.apply(ops.SUBTRACT, logits, peak, name="shifted")
        self.shifts.declare_sign(gap, -1)
        self.shifts.declare_gap(Gap(peak, exponent, {gap: S.One}, self._masks(weights)))
        return _Shifted(peak, gap, self.graph.apply(ops.EXP, gap, name="exps"))

    def _others(self, weights: Monomial, shifted: _Shifted, over: Sequence[Index]) -> tuple[Term, Term]:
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
        careful = apply(ops.ADD, offset, apply(ops.LOG, factor))
        log_others = self.graph.shortcut(
            apply(ops.LOG, others), careful, ops.Trouble.UNDERFLOW, name="log_others"
        )
        log_rest = apply(ops.SUBTRACT, log_others, log_total, name="log_rest")
        self.shifts.declare_positive(total, log_total)
        self.shifts.declare_sign(log_total, 1)
        self.shifts.declare_sign(log_rest, -1)
        rest = apply(ops.DIVIDE, others, total, name="rest")
        self._shares[shifted.gap.node] = _Share(
            shifted.gap, log_total, rest, log_rest, apply(ops.SUBTRACT, total, one)
        )

    def summed_over(self, log_share: Linear) -> frozenset[Index]:
        """The indices over which the shares add up to 1, if this is the folded log of a softmax."""
        gap = next((term for term in log_share if term.node in self._shares), None)
        if not gap or not self.complement(log_share):
            return frozenset()
        share = self._shares[gap.node]
        along = [at for own, at in share.gap.matching(gap).items() if own not in share.log_total.axes]
        is_whole = gap.indices == self.graph.viewed(gap).indices and gap.node is self.graph.viewed(gap).node
        return frozenset(along if is_whole else ())

    def excess(self, log_share: Linear) -> Term:
        """What the other terms of a softmax add to its largest, 1."""
        gap = next(term for term in log_share if term.node in self._shares)
        share = self._shares[gap.node]
        return share.excess.renamed(share.gap.matching(gap))

    def complement(self, log_share: Linear) -> tuple[Term, Linear] | None:
        """1 - p and its log, if this is the folded log of a logistic function or of a softmax."""
        for term in log_share:
            if term.node.op == ops.SOFTPLUS and log_share == {term: -1} and self.shifts.has_shift(log_share):
                opposite = self.shifts.opposite(term)
                return self.shifts.logistic(opposite), {opposite: -S.One}
            if share := self._shares.get(term.node):
                indices = share.gap.matching(term)
                if log_share == {term: 1, share.log_total.renamed(indices): -1}:
                    return share.rest.renamed(indices), {share.log_rest.renamed(indices): S.One}
        return None
