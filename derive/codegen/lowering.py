"""From a formula in index notation to the graph of array operations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sympy import Expr, Mul, S, exp, log, sqrt

from derive.codegen import (
    algebra,
    balancing,
    cancelling,
    complements,
    fractions,
    matrices,
    normal_tails,
    running,
    selecting,
    totals,
)
from derive.codegen import operations as ops
from derive.codegen.balancing import Balanced
from derive.codegen.graph import Graph
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.positions import Clock
from derive.codegen.recurrences import Recurrences
from derive.codegen.terms import ArrayNode, Operand, named
from derive.codegen.value import Value
from derive.core.conditions import always_has_value
from derive.core.elementary import ELEMENTARY, Absolute, Erfc, Kept, Maximum, NormalCdf
from derive.core.formula import Definition, Formula
from derive.core.names import python_name
from derive.core.nodes import (
    Cases,
    Determinant,
    Entry,
    Group,
    Index,
    Inverse,
    Label,
    Largest,
    Reduction,
    Size,
    Stopped,
    Total,
    free_indices,
    fresh,
    height,
    names,
    selects,
    walk,
)


def lower(formula: Formula, outputs: Sequence[Definition], shortcuts: bool) -> list[Operand]:
    """For each output, a new array and the output's axis that runs along each of its own."""
    formula, outputs = balancing.levelled(formula, outputs)
    formula = formula.map(_without_brackets)
    outputs = [Definition(output.entry, _without_brackets(output.body)) for output in outputs]
    lowering = _Lowering(formula, graph := Graph(formula.inputs, shortcuts))
    lowering.is_balanced = any(isinstance(output.body, Balanced) for output in outputs)
    members = [output.name for output in outputs if output.name in formula.recurrence_of]
    used = [name for output in outputs for name in names(output.body)]
    starts = [r.starts[name] for r in formula.recurrences for name in (*members, *used) if name in r.starts]
    for definition in formula.needed([*members, *used, *starts]):
        if definition.name in formula.recurrence_of:
            lowering.recurrences.define(definition.name)
        else:
            lowering.define(definition)
    results: list[Operand] = []
    for output in outputs:
        indices, value = lowering.define(output)
        node = (term := graph.viewed(value.plain)).node
        shared = not node.operands or node.is_view or any(node is other.node for other in results)
        if shared or term.axes != set(indices):
            term = named(graph.copy(term, indices, tag=len(results)), python_name(output.name))
        results.append(Operand(term.node, tuple(map(indices.index, term.indices))))
    return results


def _logits(formula: Formula) -> set[str]:
    """The arrays in which −∞ may mask an entry: those that a summed exponential takes in linearly."""

    @cache
    def linear(expr: Expr) -> set[str]:
        if isinstance(expr, Entry):
            body = formula.defined[expr.name].body if expr.name in formula.defined else S.One
            inner = set() if expr.name in formula.recurrence_of else linear(body)
            return {expr.name, *inner} if expr.indices else set()
        return set().union(*map(linear, expr.args if expr.is_Add or expr.is_Mul else ()))

    bodies = [definition.body for definition in formula.definitions]
    totals = [part for body in bodies for part in walk(body) if isinstance(part, Total)]
    summed = [factor for total in totals for factor in Mul.make_args(total.body)]
    summed += [
        formula.defined[f.name].body for f in summed if isinstance(f, Entry) and f.name in formula.defined
    ]
    return set().union(*(linear(factor.args[0]) for factor in summed if factor.func is exp))


def _without_brackets(expr: Expr) -> Expr:
    return expr.replace(Kept, lambda inner: inner) if expr.has(Kept) else expr


class _Lowering(LoweringContext):
    def __init__(self, formula: Formula, graph: Graph) -> None:
        super().__init__(formula, graph)
        self.recurrences = Recurrences(self)
        self._values: dict[Expr, Value] = {}
        self._named: set[ArrayNode] = set()
        self._logits = _logits(formula)

    def define(self, definition: Definition) -> tuple[list[Index], Value]:
        indices = [fresh(size) for size in definition.entry.shape]
        is_member = definition.name in self.formula.recurrence_of
        value = self.value(definition.entry.at(*indices) if is_member else definition.at(*indices))
        value = self.arithmetic.whole(value)
        if (node := value.plain.node).operands and node not in self._named:
            node.name = python_name(definition.name)
            self._named.add(node)
        self.known.setdefault(definition.name, (indices, value))
        return indices, value

    def value(self, expr: Expr) -> Value:
        if expr not in self._values:
            self._values[expr] = self.recurrences.before_the_loop(expr) or self._lowered(expr)
        return self._values[expr]

    def _lowered(self, expr: Expr) -> Value:
        if expr.is_number:
            return self.arithmetic.number(expr)
        if isinstance(expr, Index | Label | Clock):
            return Value.of(self.graph.apply(ops.CAST, self.graph.whole(expr)))
        if isinstance(expr, Size):
            return Value.of(algebra.length(self.graph, expr))
        if isinstance(expr, Entry):
            return self._entry(expr)
        if isinstance(expr, Stopped | Group):
            return self.value(expr.args[0])
        if isinstance(expr, Balanced):
            return balancing.lowered(self, expr)
        if isinstance(expr, Total):
            return totals.total(self, expr, [])
        if isinstance(expr, Reduction):
            return self._reduction(expr)
        if isinstance(expr, Inverse | Determinant):
            return matrices.lowered(self, expr)
        if split := selecting.by_place(self, expr):
            return split
        if isinstance(expr, Cases):
            return selecting.cases(self, expr)
        if selects(expr) and (mask := selecting.mask(self, expr)):
            return Value.of(mask)
        if selecting.is_count(expr):  # in integers, j − i is exact however long the axis
            return Value.of(self.graph.apply(ops.CAST, self.graph.whole(expr)))
        if expr.is_Add:
            return cancelling.added(self, expr)
        if expr.is_Pow and not expr.exp.is_number:
            if expr.base.is_number and expr.base.is_positive:
                return self.arithmetic.exp(self.value(expr.exp * log(expr.base)))
            return self.arithmetic.power(self.value(expr.base), self.value(expr.exp))
        if expr.is_Mul and (terms := fractions.apart(self, expr)) is not None:
            return self.value(terms)
        if expr.is_Mul or expr.is_Pow:
            return self.arithmetic.product(self.powers(expr))
        return self._function(expr)

    def _entry(self, entry: Entry) -> Value:
        if entry.name in self.formula.labels:
            return Value.of(self.graph.apply(ops.CAST, self.graph.input(entry, ops.LABELS)))
        value = Value.of(self.graph.input(entry)) if entry.name in self.formula.inputs else self.read(entry)
        return replace(value, singular=True) if entry.name in self._logits else value

    def _function(self, expr: Expr) -> Value:
        if expr.func is exp and len(labels := expr.atoms(Label)) == 1 and not height(expr):
            # e^(z_y / T) must be known as one of the terms of its sum.
            (label,) = labels
            general = expr.xreplace({label: (index := fresh(label.size))})
            if free_indices(label) <= free_indices(general):
                return self.value(general).renamed({index: label})
        if expr.func is Maximum and expr.args[0] == -expr.args[1]:
            return self.value(Absolute(min(expr.args, key=Expr.could_extract_minus_sign)))
        arguments = [self.value(argument) for argument in expr.args]
        if expr.func is exp:
            return self.arithmetic.exp(*arguments)
        if expr.func is log:
            return self._log(*expr.args)
        if expr.func is NormalCdf:
            return normal_tails.normal_cdf(self, *expr.args)
        row = ELEMENTARY[expr.func]
        rewritten = row.rewritten and self.value(row.rewritten(*expr.args))
        # Φ(x) has the exponential of its slope, which erfc(−x/√2) has only to rounding.
        if rewritten and (not row.call or expr.func is Erfc and expr.has(sqrt(2))):
            return rewritten
        result = self.arithmetic.function(ops.of_function(expr.func), arguments)
        if not rewritten:
            return replace(result, singular=result.singular or not always_has_value(expr))
        linear = rewritten.linear if self.arithmetic.shifts.has_shift(rewritten.linear) else result.linear
        return replace(rewritten.with_plain(result.plain), linear=linear)

    def _log(self, argument: Expr) -> Value:
        """log(1 + x), log |1 + x| and the log of a probability keep their digits near 0."""
        value, graph, arithmetic = self.value(argument), self.graph, self.arithmetic
        result, inner = arithmetic.log(value), complements.recognised(self.unfolded(argument))
        inner = self.unfolded(inner.args[0]) if (is_size := inner.func is Absolute) else inner
        if result.costly:
            return result
        if inner.is_Add and S.One in inner.args:
            x = self.value(inner - 1)
        elif rest := complements.of_probability(self, argument):
            x = arithmetic.times(self.value(S.NegativeOne), rest.best)
        else:
            return result
        if inner.is_Add and not arithmetic.is_positive(value.best):
            near = graph.apply(ops.LOG1P, x.plain)
            if is_size or value.best.exponent:
                is_small = graph.apply(ops.LESS, graph.apply(ops.ABSOLUTE, x.plain), graph.constant(S.Half))
                near = graph.apply(ops.WHERE, is_small, near, result.plain)
            result = Value.of(near, singular=True)
        return (
            replace(result, costly=arithmetic.linear_near_zero(x.best, result)) if x.best.exponent else result
        )

    def _reduction(self, expr: Reduction) -> Value:
        index, body = expr.open()
        if found := running.over_a_part(self, type(expr), body, index):
            return found
        value = self.value(body)
        if index not in value.plain.axes:
            return value if isinstance(expr, Largest) else self.value(body**index.size)
        if isinstance(expr, Largest):
            return Value.of(self.graph.reduce(ops.MAXIMUM, [value.plain], [index]))
        return self.arithmetic.long_product(value, index)
