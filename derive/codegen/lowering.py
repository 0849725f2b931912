"""From a formula in index notation to the graph of array operations."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, exp, log

from derive.codegen import algebra, cancelling, matrices, running, selecting, totals
from derive.codegen import operations as ops
from derive.codegen.context import Context
from derive.codegen.graph import Graph
from derive.codegen.positions import Clock
from derive.codegen.recurrences import Recurrences
from derive.codegen.terms import Node, Operand, named
from derive.codegen.value import Value
from derive.core.elementary import ELEMENTARY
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
    fresh,
    names,
    selects,
)


def lower(formula: Formula, outputs: Sequence[Definition], shortcuts: bool) -> list[Operand]:
    """For each output, a new array and the output's axis that runs along each of its own."""
    lowering = _Lowering(formula, graph := Graph(formula.inputs, shortcuts))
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


class _Lowering(Context):
    def __init__(self, formula: Formula, graph: Graph) -> None:
        super().__init__(formula, graph)
        self.recurrences = Recurrences(self)
        self._values: dict[Expr, Value] = {}
        self._named: set[Node] = set()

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
        if expr.is_Mul or expr.is_Pow:
            return self.arithmetic.product(self.powers(expr))
        return self._function(expr)

    def _entry(self, entry: Entry) -> Value:
        if entry.name in self.formula.labels:
            return Value.of(self.graph.apply(ops.CAST, self.graph.input(entry, ops.LABELS)))
        if entry.name in self.formula.inputs:
            return Value.of(self.graph.input(entry))
        return self.read(entry)

    def _function(self, expr: Expr) -> Value:
        arguments = [self.value(argument) for argument in expr.args]
        if expr.func in (exp, log):
            return self.arithmetic.exp(*arguments) if expr.func is exp else self.arithmetic.log(*arguments)
        row = ELEMENTARY[expr.func]
        rewritten = row.rewritten and self.value(row.rewritten(*expr.args))
        if rewritten and not row.call:
            return rewritten
        result = self.arithmetic.function(ops.of_function(expr.func), arguments)
        if not rewritten:
            return result
        linear = rewritten.linear if self.arithmetic.shifts.has_shift(rewritten.linear) else result.linear
        return replace(rewritten, plain=result.plain, linear=linear)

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
