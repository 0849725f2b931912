"""The code that computes some outputs of a formula from inputs that have been checked."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sympy import Expr

from derive.codegen import numba_source, numpy_source
from derive.codegen import operations as ops
from derive.codegen.lowering import lower
from derive.codegen.numpy_text import Text, transposed
from derive.codegen.positions import Clock, without_new_axes
from derive.codegen.schedule import Stage, Step, schedule
from derive.codegen.terms import Node, ancestry
from derive.codegen.variables import Variables
from derive.core.formula import Definition, Formula
from derive.core.nodes import Size, sort_key


class Backend(NamedTuple):
    write_stage: Callable[[Stage, Variables], str]  # the source that defines a stage's function
    keeps: Callable[[Stage, Sequence[Stage]], bool]  # if not, the stage's nodes run one by one
    shortcuts: bool
    can_fuse: Callable[[ops.Operation], bool] = lambda op: True


NUMPY = Backend(numpy_source.stage_function, numpy_source.pays_in_blocks, shortcuts=True)
# Inside a fused loop the careful form costs little, and a branch would stop it from vectorising.
NUMBA = Backend(numba_source.stage_function, lambda stage, stages: True, False, numba_source.can_fuse)


class Kernel:
    """Without a back end, the code is plain NumPy that is meant to be read."""

    def __init__(self, formula: Formula, outputs: Sequence[Definition], backend: Backend | None) -> None:
        self.backend = backend
        self.results = lower(formula, outputs, shortcuts=bool(backend and backend.shortcuts))
        self.nodes = ancestry(result.node for result in self.results)
        used = {node.detail for node in self.nodes if node.op in (ops.INPUT, ops.LABELS)}
        self.inputs = [name for name in formula.inputs if name in used]
        lengths = dict.fromkeys(size for node in self.nodes for size in node.sizes)
        sizes = (
            size for length in lengths for size in sorted(without_new_axes(length).atoms(Size), key=sort_key)
        )
        self.sizes = [
            size for size in dict.fromkeys(sizes) if not isinstance(size, Clock) and not size.name.isdigit()
        ]

    def least_lengths(self) -> dict[Expr, int]:
        """How long each axis must be for the positions that the formula picks from it."""
        least: dict[Expr, int] = {}
        for view in (node for node in self.nodes if node.op == ops.VIEW):
            for size, (start, steps) in zip(view.operands[0].node.shape, view.detail, strict=True):
                if not steps and start.is_Integer and size in self.sizes:
                    least[size] = max(least.get(size, 0), int(start) + 1)
        return least

    def source(self, variables: Variables) -> tuple[list[str], list[str], list[str]]:
        """The definitions of its stages, its statements, and an expression for each output."""
        functions, body = written(
            self.nodes, [result.node for result in self.results], self.backend, variables
        )
        returned = [transposed(Text(variables.node(node)), loops).code for node, loops in self.results]
        return functions, body, returned


def written(
    nodes: Sequence[Node], arrays: Sequence[Node], backend: Backend | None, variables: Variables
) -> tuple[list[str], list[str]]:
    """The definitions of the stages, and the statements, that compute these arrays."""
    steps: list[Step] = list(nodes)
    functions = []
    if backend:
        scheduled, steps = schedule(nodes, arrays, backend.can_fuse), []
        stages = [step for step in scheduled if isinstance(step, Stage)]
        kept = [stage for stage in stages if backend.keeps(stage, stages)]
        for step in scheduled:
            steps += step.row_loops if isinstance(step, Stage) and step not in kept else [step]
        functions = [backend.write_stage(stage, variables) for stage in kept]
    body = numpy_source.statements(steps, arrays, variables, tuned=bool(backend))
    return functions, body
