"""The code that computes some outputs of a formula from inputs that have been checked."""

from collections.abc import Callable, Sequence

from sympy import Expr

from derive.codegen import graph as ops
from derive.codegen.graph import Node, Position, ancestry
from derive.codegen.lowering import lower
from derive.codegen.numpy_source import statements, transposed
from derive.codegen.schedule import Stage, schedule
from derive.codegen.variables import Variables
from derive.core.formula import Definition, Formula
from derive.core.nodes import Size

# Turns a stage into the source that defines its function. None asks for plain code, without stages.
StageWriter = Callable[[Stage, Variables], str] | None


class Kernel:
    def __init__(self, formula: Formula, outputs: Sequence[Definition]) -> None:
        self.results = lower(formula, outputs)
        self.nodes = ancestry(result.node for result in self.results)
        used = {node.detail for node in self.nodes if node.op == ops.INPUT}
        self.inputs = [name for name in formula.inputs if name in used]
        sizes = [size for node in self.nodes for size in _sizes(node)]
        self.sizes = [size for size in dict.fromkeys(sizes) if isinstance(size, Size)]

    def least_lengths(self) -> dict[Expr, int]:
        """How long each axis must be for the positions that the formula picks from it."""
        least: dict[Expr, int] = {}
        for view in (node for node in self.nodes if node.op == ops.VIEW):
            for size, pick in zip(view.operands[0].node.shape, view.detail, strict=True):
                if isinstance(pick, Position) and not size.is_Integer:
                    least[size] = max(least.get(size, 0), pick.offset + 1)
        return least

    def source(self, variables: Variables, write_stage: StageWriter) -> tuple[list[str], list[str]]:
        """The definitions of its stages, and its statements."""
        arrays = [result.node for result in self.results]
        steps: Sequence[Node | Stage] = schedule(self.nodes, arrays) if write_stage else self.nodes
        body = statements(steps, arrays, variables, in_place=bool(write_stage))
        returned = ", ".join(transposed(variables.node(node), loops) for node, loops in self.results)
        stages = [write_stage(step, variables) for step in steps if write_stage and isinstance(step, Stage)]
        return stages, [*body, f"return {returned}"]


def _sizes(node: Node) -> Sequence[Expr]:
    return [node.detail] if node.op == ops.LENGTH else node.lengths
