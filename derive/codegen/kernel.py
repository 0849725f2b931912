"""The code that computes some outputs of a formula from inputs that have been checked."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sympy import Expr

from derive.codegen import numba_source, numpy_source, numpy_stages
from derive.codegen import operations as ops
from derive.codegen.fleeting import Span, fleeting_spans, spanning
from derive.codegen.fusing import Roles, roles
from derive.codegen.lowering import lower
from derive.codegen.numpy_text import Snippet, transposed
from derive.codegen.python_text import block
from derive.codegen.schedule import schedule, with_inlined
from derive.codegen.stages import Scheduled, Stage
from derive.codegen.terms import ArrayNode, ancestry, sizes_of
from derive.codegen.variables import Variables
from derive.core.formula import Definition, Formula
from derive.core.nodes import Arbitrary
from derive.errors import FormulaError

_LONGEST_COLUMN = 1024


class Backend(NamedTuple):
    write_stage: Callable[[Stage, Variables], str]  # the source that defines a stage's function
    keeps: Callable[[Stage, Sequence[Stage]], bool]  # if not, the stage's nodes run one by one
    # Inside a compiled loop a careful form costs little, so it takes no shortcuts.
    is_compiled: bool


NUMPY = Backend(numpy_stages.stage_function, numpy_stages.pays_in_blocks, is_compiled=False)
NUMBA = Backend(numba_source.stage_function, numba_source.is_worth_compiling, is_compiled=True)


class Kernel:
    """Without a back end, the code is plain NumPy that is meant to be read."""

    def __init__(self, formula: Formula, outputs: Sequence[Definition], backend: Backend | None) -> None:
        _refuse_arbitrary(formula, outputs)
        self.backend, self.can_warn = backend, True
        self.results = lower(formula, outputs, shortcuts=bool(backend and not backend.is_compiled))
        self.nodes = ancestry(result.node for result in self.results)
        used = {node.detail for node in self.nodes if node.op in (ops.INPUT, ops.LABELS)}
        self.inputs = [name for name in formula.inputs if name in used]
        self.sizes = sizes_of(self.nodes)
        self.spans = fleeting_spans(self.nodes, [result.node for result in self.results], is_forward=False)

    def least_lengths(self, formula: Formula) -> dict[Expr, int]:
        """How long each axis must be for the positions that the formula picks from it."""
        least: dict[Expr, int] = {}
        for view in (node for node in self.nodes if node.op == ops.VIEW):
            for size, (start, steps) in zip(view.operands[0].node.shape, view.detail, strict=True):
                if not steps and start.is_Integer and size in self.sizes:
                    least[size] = max(least.get(size, 0), int(start) + 1)
        # The arrays of a recurrence are longer than its axis, so their views do not tell.
        stepped = {clock.size for clock in filter(None, map(formula.clock, formula.recurrence_of))}
        numbered = formula.least_sizes().items()
        return least | {size: n for size, n in numbered if size in self.sizes and size in stepped and n > 1}

    def source(self, variables: Variables) -> tuple[list[str], list[str], list[str]]:
        """The definitions of its stages, its statements, and an expression for each output."""
        functions, body, self.can_warn = written(
            self.nodes, [result.node for result in self.results], self.spans, self.backend, variables
        )
        returned = [transposed(Snippet(variables.node(node)), loops).code for node, loops in self.results]
        return functions, body, returned


def written(
    nodes: Sequence[ArrayNode],
    arrays: Sequence[ArrayNode],
    spans: Sequence[Span],
    backend: Backend | None,
    variables: Variables,
) -> tuple[list[str], list[str], bool]:
    """The definitions of the stages and the statements that compute these arrays, and whether NumPy does any
    of the arithmetic, which may then warn."""
    if not backend:
        return [], numpy_source.statements(nodes, arrays, variables, tuned=False), True

    def steps_for(parts: Roles, uncut: Expr | None = None) -> list[Scheduled]:
        scheduled, steps = schedule(nodes, arrays, parts, backend.is_compiled, uncut), list[Scheduled]()
        stages = _stages(scheduled)
        for step in scheduled:
            is_dropped = isinstance(step, Stage) and not step.fleeting and not backend.keeps(step, stages)
            steps += step.row_loops if isinstance(step, Stage) and is_dropped else [step]
        return with_inlined(steps, arrays, parts.inlined)

    large = spanning(nodes, spans)
    steps = steps_for(roles(nodes, arrays, large, backend.is_compiled))
    stages, body = _stages(steps), numpy_source.statements(steps, arrays, variables, tuned=True)
    can_warn = _can_warn(steps)
    if across := next(filter(_cuts_columns, stages), None):
        # Long columns would leave the cache, so then there are several passes down the rows instead.
        (columns, lengths), redone = across.extent, spanning(nodes, [Counter(across.widest.lengths)])
        steps = steps_for(roles(nodes, arrays, large, backend.is_compiled, redone), uncut=columns)
        branches = numpy_source.statements(steps, arrays, variables, tuned=True), body
        heads = f"if {variables.product(lengths)} > {_LONGEST_COLUMN}:", "else:"
        body = [line for pair in zip(heads, branches, strict=True) for line in block(*pair)]
        stages, can_warn = stages + _stages(steps), can_warn or _can_warn(steps)
    return [backend.write_stage(stage, variables) for stage in stages], body, can_warn


def _can_warn(steps: Sequence[Scheduled]) -> bool:
    return not all(
        step.is_compiled if isinstance(step, Stage) else not step.operands or step.op == ops.VIEW
        for step in steps
    )


def _cuts_columns(stage: Stage) -> bool:
    columns, lengths = stage.extent
    is_plain = not stage.fleeting and not any(node.scanned is not None for node in stage.row_loops)
    return stage.lies_across and is_plain and columns not in lengths


def _stages(steps: Sequence[Scheduled]) -> list[Stage]:
    return [step for step in steps if isinstance(step, Stage)]


def _refuse_arbitrary(formula: Formula, outputs: Sequence[Definition]) -> None:
    bodies = [definition.body for definition in (*formula.definitions, *outputs)]
    if unknown := sorted({function.name for body in bodies for function in body.atoms(Arbitrary)}):
        raise FormulaError(
            f"there is no code for a function that was never defined: define {', '.join(unknown)}"
        )
