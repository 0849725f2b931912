"""From a formula in index notation to the graph of array operations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

from sympy import Add, Expr, Mul, S, exp, log

from derive.codegen import algebra
from derive.codegen import graph as ops
from derive.codegen.graph import Graph, Operand, named
from derive.codegen.scaled import Arithmetic, Powers, Value
from derive.core.elementary import ELEMENTARY, Absolute, Cosh, Sigmoid, Sign, Sinh, Softplus, Tanh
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
    names,
    rename,
)

# Functions that are exponentials in disguise. Each keeps its own plain form.
_AS_EXPONENTIALS = {
    Sigmoid: lambda x: 1 / (1 + exp(-x)),
    Softplus: lambda x: log(1 + exp(x)),
    Sinh: lambda x: (exp(x) - exp(-x)) / 2,
    Cosh: lambda x: (exp(x) + exp(-x)) / 2,
}
_MOST_PAIRED = 8  # terms of a sum among which a cancelling pair is looked for


def lower(formula: Formula, outputs: Sequence[Definition]) -> list[Operand]:
    """For each output, a new array and the output's axis that runs along each of its own."""
    lowering = _Lowering(formula)
    for definition in formula.needed(name for output in outputs for name in names(output.body)):
        lowering.define(definition)
    results: list[Operand] = []
    for output in outputs:
        indices, value = lowering.define(output)
        term, node = value.plain, value.plain.node
        shared = not node.operands or node.op == ops.VIEW or any(node is other.node for other in results)
        if shared or len(term.indices) != len(indices) or term.axes != set(indices):
            term = named(lowering.graph.copy(term, indices, tag=len(results)), python_name(output.name))
        results.append(Operand(term.node, tuple(map(indices.index, term.indices))))
    return results


class _Lowering:
    def __init__(self, formula: Formula) -> None:
        self.formula, self.graph = formula, Graph()
        self.arithmetic = Arithmetic(self.graph)
        self._values: dict[Expr, Value] = {}
        self._defined: dict[str, tuple[list[Index], Value]] = {}
        self._named: set[ops.Node] = set()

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

    def _position(self, index: Expr) -> ops.Term:
        if index.is_Integer:
            return self.graph.constant(index - 1)
        return named(self.graph.leaf(ops.POSITIONS, indices=[index]), "positions")

    def _function(self, expr: Expr) -> Value:
        arguments = [self.value(argument) for argument in expr.args]
        if expr.func in (exp, log):
            return self.arithmetic.exp(*arguments) if expr.func is exp else self.arithmetic.log(*arguments)
        plain = self.graph.apply(ELEMENTARY[expr.func].numpy, *(argument.plain for argument in arguments))
        if expr.func in _AS_EXPONENTIALS:
            return replace(self.value(_AS_EXPONENTIALS[expr.func](*expr.args)), plain=plain)
        return Value.of(plain)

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
        terms, values = list(expr.args), []
        for first, second in permutations(terms, 2) if len(terms) <= _MOST_PAIRED else ():
            if first in terms and second in terms and (rest := self._complement(first, second)):
                values.append(self.arithmetic.product([*self._powers(first), (rest, S.One)]))
                terms = [term for term in terms if term not in (first, second)]
        return self.arithmetic.sum([*map(self.value, terms), *values])

    def _complement(self, first: Expr, second: Expr) -> Value | None:
        """(first + second) / first, if it has a form in which nothing cancels."""
        share = -second / first
        sign, rest = share.as_coeff_Mul()
        base, power = rest.as_base_exp()
        while isinstance(base, Entry) and base.name in self.formula.defined:
            base = self.formula.defined[base.name].at(*base.indices)
        if isinstance(base, Tanh) and (sign, power) in ((1, 1), (-1, 1), (1, 2)):
            x = 2 * sign * base.args[0]
            exact = self.value(2 * Sigmoid(-x) if power == 1 else 4 * Sigmoid(x) * Sigmoid(-x))
            plain = self.arithmetic.sum([self.value(S.One), self.value(-share)]).plain
            return replace(exact, plain=plain, linear={plain: S.One})
        if sign < 0 or not self.value(second).exponent:
            return None
        return self.arithmetic.complement(self.value(share))

    def _total(self, body: Expr, over: list[Index]) -> Value:
        """Nested sums are taken together, so that the contraction can choose their order."""
        while isinstance(body, Total):
            index, body = body.open()
            over = [*over, index]
        if not over:
            return self.value(body)
        factors = Mul.make_args(body)
        for factor in factors:
            if isinstance(factor, Delta) and (summed := [index for index in over if index in factor.args]):
                (other,) = set(factor.args) - {summed[-1]}
                return self._total(rename(body, {summed[-1]: other}), [i for i in over if i != summed[-1]])
        for factor in factors:
            if factor.is_Add and self._spreads(factor, factors, over):
                parts = [self._total(body / factor * term, over) for term in factor.args]
                spread = self.arithmetic.sum(parts)
                whole = self.arithmetic.total(self._powers(body), over)
                if whole.growth:
                    return whole
                return replace(Value.of(spread.plain, spread.singular), costly=whole.costly or whole)
        return self.arithmetic.total(self._powers(body), over)

    def _spreads(self, bracket: Add, factors: Sequence[Expr], over: list[Index]) -> bool:
        """Whether the bracket would be the one array with all its axes, so that it pays to multiply it out."""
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
        # The log of a long product is finite even where the product underflows.
        size = self.arithmetic.log(
            value if self.arithmetic.is_positive(value) else self.value(Absolute(body))
        )
        scaled = self.arithmetic.exp(self.arithmetic.total([(size, S.One)], [index]))
        if not self.arithmetic.is_positive(value):
            signs = self.graph.reduce(ops.PRODUCT, [self.value(Sign(body)).plain], [index])
            scaled = self.arithmetic.product([(Value.of(signs), S.One), (scaled, S.One)])
        return replace(Value.of(self.graph.reduce(ops.PRODUCT, [value.plain], [index])), costly=scaled)
