"""One graph for an output and its gradients, cut into a forward and a backward pass.

What is costly or small is saved between them. What is cheap and large is worked out again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from derive.codegen import operations as ops
from derive.codegen.fleeting import fleeting_spans, spanning
from derive.codegen.kernel import Backend, Kernel
from derive.codegen.terms import ArrayNode, Loop, Operand, ancestry
from derive.core.formula import Definition, Formula
from derive.core.names import python_name
from derive.core.nodes import Entry


class LayerEquations(NamedTuple):
    formula: Formula
    output: Definition
    upstream: Entry  # the input of `formula` that is the gradient by the output
    gradients: Mapping[str, Definition]  # by the name of their input

    @property
    def forward(self) -> Formula:
        """What is known before the upstream gradient is."""
        formula, later = self.formula, self.formula.downstream(self.upstream.name)
        return replace(
            formula,
            inputs={name: entry for name, entry in formula.inputs.items() if name not in later},
            definitions=tuple(d for d in formula.definitions if d.name not in later),
            recurrences=tuple(r for r in formula.recurrences if later.isdisjoint(r.axes)),
        )


class Passes(Kernel):
    def __init__(self, equations: LayerEquations, backend: Backend | None = None) -> None:
        formula, output, upstream, gradients = equations
        super().__init__(formula, [output, *gradients.values()], backend)
        self.upstream, self.inputs = upstream.name, [name for name in self.inputs if name != upstream.name]
        self.output, *results = self.results
        self.gradients = dict(zip(map(python_name, gradients), results, strict=True))
        self.forward = ancestry([self.output.node])
        arrays = [result.node for result in results]
        self.spans = fleeting_spans(self.forward, [self.output.node], is_forward=True)
        worth_saving = _worth_saving(self.forward) & _always_computed(self.output.node)
        if backend and not backend.is_compiled:  # there these take far longer than an array does to read
            worth_saving |= {
                n for n in _always_computed(self.output.node) if n.op.call and "scipy" in n.op.call.numpy
            }
        worth_saving -= spanning(self.forward, self.spans)
        self.backward = ancestry(arrays, among=set(self.nodes) - worth_saving)
        read = {*arrays, *(operand.node for node in self.backward for operand in node.operands)}
        self.saved = [node for node in self.forward if node in worth_saving and node in read]


def _always_computed(output: ArrayNode) -> set[ArrayNode]:
    """Not the careful forms that only a failed shortcut needs."""
    found = {output}
    for node in reversed(ancestry([output])):
        if node in found:
            found.update(node.usual_reads)
    return found


def _worth_saving(forward: Sequence[ArrayNode]) -> set[ArrayNode]:
    """Sums, products and scans. What follows from one entry by entry is saved in its place if that takes no
    more room, and it is either small or slow."""
    widest = max(node.rank for node in forward)
    costly, following = set(), set()
    for node in forward:
        if node.op in (ops.VIEW, ops.WINDOW, ops.COPY, ops.TAKE, ops.MOVED, ops.LOOP) or not node.operands:
            continue
        if not node.op.is_entrywise and node.op != ops.SHORTCUT:
            costly.add(node)
            following.add(node)
        elif any(read.node in following and read.node.rank == node.rank for read in node.operands):
            following.add(node)
            if node.rank < widest or node.op.is_slow:
                costly.add(node)
    return costly


def detached(nodes: Iterable[ArrayNode], given: Mapping[ArrayNode, str]) -> dict[ArrayNode, ArrayNode]:
    """Copies of the nodes that read the `given` ones as inputs of these names."""
    copies = {
        node: replace(
            node, op=ops.LABELS if node.whole else ops.INPUT, operands=(), lengths=node.shape, detail=name
        )
        for node, name in given.items()
    }

    def copy(node: ArrayNode) -> ArrayNode:
        if node not in copies:
            operands = tuple(Operand(copy(read.node), read.loops) for read in node.operands)
            detail = node.detail
            if isinstance(detail, Loop):
                detail = detail._replace(body=tuple(map(copy, detail.body)))
            copies[node] = replace(node, operands=operands, detail=detail)
        return copies[node]

    for node in nodes:
        copy(node)
    return copies
