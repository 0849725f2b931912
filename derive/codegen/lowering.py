"""From a formula in index notation to the graph of array operations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from sympy import Add, Expr, Mul, S, exp, log

from derive.codegen import algebra
from derive.codegen import operations as ops
from derive.codegen.arithmetic import Arithmetic
from derive.codegen.graph import Graph, Node, Operand, Term, axes_of, named
from derive.codegen.value import Growth, Powers, Value
from derive.core.elementary import ELEMENTARY, Sigmoid, Tanh
from derive.core.formula import Definition, Formula
from derive.core.names import python_name
from derive.core.nodes import (
    Delta,
    Entry,
    Index,
    Largest,
    Reduction,
    Size,
    Total,
    free_indices,
    fresh,
    in_order,
    names,
    rename,
)

_MOST_PAIRED = 8  # terms of a sum among which a cancelling pair is looked for


def lower(formula: Formula, outputs: Sequence[Definition], graph: Graph) -> list[Operand]:
    """For each output, a new array and the output's axis that runs along each of its own."""
    lowering = _Lowering(formula, graph)
    for definition in formula.needed(name for output in outputs for name in names(output.body)):
        lowering.define(definition)
    results: list[Operand] = []
    for output in outputs:
        indices, value = lowering.define(output)
        term, node = value.plain, value.plain.node
        shared = not node.operands or node.op == ops.VIEW or any(node is other.node for other in results)
        if shared or len(term.indices) != len(indices) or term.axes != set(indices):
            term = named(graph.copy(term, indices, tag=len(results)), python_name(output.name))
        results.append(Operand(term.node, tuple(map(indices.index, term.indices))))
    return results


class _Lowering:
    def __init__(self, formula: Formula, graph: Graph) -> None:
        self.formula, self.graph = formula, graph
        self.arithmetic = Arithmetic(self.graph)
        self._values: dict[Expr, Value] = {}
        self._defined: dict[str, tuple[list[Index], Value]] = {}
        self._named: set[Node] = set()

    def define(self, definition: Definition) -> tuple[list[Index], Value]:
        indices = [fresh(size) for size in definition.entry.shape]
        value = self.arithmetic.whole(self.value(definition.at(*indices)))
        if (node := value.plain.node).operands and node not in self._named:
            node.name = python_name(definition.name)
            self._named.add(node)
        self._defined.setdefault(definition.name, (indices, value))
        return indices, value

    def value(self, expr: Expr) -> Value:
        if expr not in self._values:
            self._values[expr] = self._lowered(expr)
        return self._values[expr]

    def _lowered(self, expr: Expr) -> Value:
        if expr.is_number:
            return self.arithmetic.number(expr)
        if isinstance(expr, Size):
            return Value.of(algebra.length(self.graph, expr))
        if isinstance(expr, Entry):
            return self._entry(expr)
        if isinstance(expr, Delta):
            return Value.of(self.graph.apply(ops.EQUAL, *map(self._position, expr.args), name="delta"))
        if isinstance(expr, Total):
            return self._total(expr, [])
        if isinstance(expr, Reduction):
            return self._reduction(expr)
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Pow and not expr.exp.is_number:
            if expr.base.is_number and expr.base.is_positive:
                return self.arithmetic.exp(self.value(expr.exp * log(expr.base)))
            return self.arithmetic.power(self.value(expr.base), self.value(expr.exp))
        if expr.is_Mul or expr.is_Pow:
            return self.arithmetic.product(self._powers(expr))
        return self._function(expr)

    def _entry(self, entry: Entry) -> Value:
        if entry.name in self.formula.inputs:
            array = self.graph.leaf(ops.INPUT, entry.name, self.formula.inputs[entry.name].indices)
            return Value.of(array._replace(indices=entry.indices))
        indices, value = self._defined[entry.name]
        return value.renamed(dict(zip(indices, entry.indices, strict=True)))

    def _position(self, index: Expr) -> Term:
        if index.is_Integer:
            return self.graph.constant(index - 1)
        return named(self.graph.leaf(ops.POSITIONS, indices=[index]), "positions")

    def _function(self, expr: Expr) -> Value:
        arguments = [self.value(argument) for argument in expr.args]
        if expr.func in (exp, log):
            return self.arithmetic.exp(*arguments) if expr.func is exp else self.arithmetic.log(*arguments)
        row = ELEMENTARY[expr.func]
        rewritten = row.rewritten and self.value(row.rewritten(*expr.args))
        if rewritten and not row.call:
            return rewritten
        plain = self.graph.apply(ops.of_function(expr.func), *(argument.plain for argument in arguments))
        if not rewritten:
            return Value.of(plain)
        linear = rewritten.linear if self.arithmetic.shifts.has_shift(rewritten.linear) else {plain: S.One}
        return replace(rewritten, plain=plain, linear=linear)

    def _powers(self, product: Expr) -> Powers:
        factors = Mul.make_args(product)
        # A sum over k != i may have no value at k = i.
        skipped = [free_indices(factor) for factor in factors if isinstance(1 - factor, Delta)]
        powers = []
        for factor in factors:
            base, power = factor.args if factor.is_Pow and factor.exp.is_number else (factor, S.One)
            if not isinstance(1 - factor, Delta) and any(pair <= free_indices(factor) for pair in skipped):
                powers.append((replace(self.value(factor), singular=True), S.One))
            else:
                powers.append((self.value(base), power))
        return powers

    def _sum(self, expr: Expr) -> Value:
        """Pairs of terms that would cancel are replaced by forms that do not."""
        terms, values = list(expr.args), []
        for first, second in permutations(terms, 2) if len(terms) <= _MOST_PAIRED else ():
            unpaired = first in terms and second in terms
            if unpaired and (
                both := self._complement(first, second) or self._without_own_term(first, second)
            ):
                values.append(both)
                terms = [term for term in terms if term not in (first, second)]
        result = self.arithmetic.sum([*map(self.value, terms), *values])
        for first, second in permutations(terms) if len(terms) == 2 and not values else ():
            if difference := self.arithmetic.logistic_difference(self.value(first), self.value(-second)):
                return replace(result, costly=difference)
        return result

    def _complement(self, first: Expr, second: Expr) -> Value | None:
        """first + second, if that is first times 1 - p, 1 +- tanh or 1 - tanh^2."""
        share = -second / first
        sign, factor = share.as_coeff_Mul()
        base, power = factor.as_base_exp()
        base, rest = self._unfolded(base), None
        if isinstance(base, Tanh) and (sign, power) in ((1, 1), (-1, 1), (1, 2)):
            x = 2 * sign * base.args[0]
            exact = self.value(2 * Sigmoid(-x) if power == 1 else 4 * Sigmoid(x) * Sigmoid(-x))
            plain = self.arithmetic.sum([self.value(S.One), self.value(-share)]).plain
            rest = replace(exact, plain=plain, linear={plain: S.One}, costly=exact)
        elif sign > 0 and self.value(second).exponent:
            rest = self.arithmetic.complement(self.value(share))
        return rest and self.arithmetic.product([*self._powers(first), (rest, S.One)])

    def _unfolded(self, expr: Expr) -> Expr:
        while isinstance(expr, Entry) and expr.name in self.formula.defined:
            expr = self.formula.defined[expr.name].at(*expr.indices)
        return expr

    def _without_own_term(self, first: Expr, second: Expr) -> Value | None:
        """first + second, if second holds a sum in which one term may be huge, and first cancels that term:
        h_j - p_j sum(h) = h_j (1 - p_j) - p_j sum(h without h_j)."""
        for factor in Mul.make_args(second):
            if not isinstance(total := self._unfolded(factor), Total):
                continue
            index, body = total.open()
            summand, weight = self.value(body), second / factor
            if summand.growth < Growth.RECIPROCAL or index not in axes_of(summand.exponent):
                continue
            candidates = in_order(free_indices(first) - free_indices(total))
            for own in (other for other in candidates if other.size == index.size):
                term = weight * total.open(own)[1]
                left = None if first == -term else self._complement(first, term)
                if left or first == -term:
                    others = self.arithmetic.total_without(summand, index, own)
                    right = self.arithmetic.product([*self._powers(weight), (others, S.One)])
                    return self.arithmetic.sum([left, right]) if left else right
        return None

    def _total(self, body: Expr, over: list[Index]) -> Value:
        """Nested sums are taken together, so that the contraction can choose their order."""
        while isinstance(body, Total):
            index, body = body.open()
            over = [*over, index]
        if not over:
            return self.value(body)
        factors = Mul.make_args(body)
        for factor in factors:
            delta = factor if isinstance(factor, Delta) else 1 - factor
            if isinstance(delta, Delta) and (summed := [index for index in over if index in delta.args]):
                index, rest = summed[-1], body / factor
                (other,) = set(delta.args) - {index}
                if delta is factor:
                    return self._total(rename(rest, {index: other}), [i for i in over if i != index])
                if (
                    len(over) == 1
                    and other not in free_indices(rest)
                    and index in axes_of(self.value(rest).exponent)
                ):
                    return self.arithmetic.total_without(self.value(rest), index, other)
        whole = self.arithmetic.total(self._powers(body), over)
        for factor in factors:
            if factor.is_Add and not whole.best.growth and self._spreads(factor, factors, over):
                spread = self.arithmetic.sum(
                    [self._total(body / factor * term, over) for term in factor.args]
                )
                return replace(
                    Value.of(spread.plain, spread.singular),
                    costly=whole.best if whole.best.exponent else None,
                )
        return whole

    def _spreads(self, bracket: Add, factors: Sequence[Expr], over: list[Index]) -> bool:
        """Whether the bracket would be the one array with all its axes: then it pays to multiply it out."""
        axes = free_indices(bracket)
        arrays = [
            part for term in bracket.args for part in Mul.make_args(term) if not isinstance(part, Delta)
        ]
        arrays += [factor for factor in factors if factor != bracket]
        return not axes.isdisjoint(over) and not any(axes <= free_indices(array) for array in arrays)

    def _reduction(self, expr: Reduction) -> Value:
        index, body = expr.open()
        value = self.value(body)
        if index not in value.plain.axes:
            return value if isinstance(expr, Largest) else self.value(body**index.size)
        if isinstance(expr, Largest):
            return Value.of(self.graph.reduce(ops.MAXIMUM, [value.plain], [index]))
        return self.arithmetic.long_product(value, index)
