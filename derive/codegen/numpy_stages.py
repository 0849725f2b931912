"""A stage as a plain NumPy kernel, which the runtime runs in blocks."""

from collections.abc import Sequence

from derive.codegen import operations as ops
from derive.codegen.numpy_source import StatementWriter, parameter
from derive.codegen.python_text import listed
from derive.codegen.stages import Stage
from derive.codegen.terms import ArrayNode
from derive.codegen.variables import Variables
from derive.runtime.blocks import SHORT_ROW

UFUNCS = {ops.SUM: "np.add", ops.PRODUCT: "np.multiply", ops.MAXIMUM: "np.maximum", ops.PEAK: "np.maximum"}
_ROW_COST = 10  # NumPy takes as long to start on a row as to copy so many entries into another order


def stage_function(stage: Stage, variables: Variables) -> str:
    joins = [
        UFUNCS[node.op] if stage.joins_rows(node) else str(stage.row_loops[node]) for node in stage.outputs
    ]
    uncut = [*["dtype"] * stage.needs_dtype, *map(variables.size, stage.spelled_sizes)]
    cuts = [axis for _, axis in stage.inputs] + [None] * len(uncut)
    names = [parameter(source, stage, variables) for source in stage.inputs] + uncut
    members, widest = list(stage.row_loops), max(1, *(node.rank for node in stage.row_loops))
    overwritten = StatementWriter(members, stage.outputs, variables, widest, stage).overwritten
    starts = {
        k: start
        for k, node in enumerate(stage.outputs)
        if not stage.joins_rows(node) and (start := _first_writer(node, overwritten))
    }
    places = {
        start: variables.name((stage, k), f"{variables.node(stage.outputs[k])}_out")
        for k, start in starts.items()
    }
    parameters = [f"{name}: Any" for name in names] + [f"{name}: Any = None" for name in places.values()]
    options = ", has_products=True" * stage.has_products
    if (short := _short_row(stage)) != SHORT_ROW:
        options += f", short_row={short}"
    if not stage.has_products and not any(node.op.is_slow for node in members):
        options += ", is_light=True"
    if starts:
        options += f", fills={list(starts)}"
    body = StatementWriter(members, stage.outputs, variables, widest, stage, places).lines
    body.append(f"return {listed([variables.node(node) for node in stage.outputs])}")
    head = f"@in_blocks(inputs={cuts}, outputs=[{', '.join(joins)}]{options})"
    return "\n    ".join([f"{head}\ndef {variables.stage(stage)}({', '.join(parameters)}) -> Any:", *body])


def _first_writer(node: ArrayNode | None, overwritten: dict[ArrayNode, ArrayNode | None]) -> ArrayNode | None:
    """Of the nodes that take turns in this one's memory, the first that can be told where to write."""
    first = None
    while node and node in overwritten:
        if node.op.takes_out and node.op != ops.PUT:
            first = node
        node = overwritten[node]
    return first


def _short_row(stage: Stage) -> int:
    """Below this width, a block is worth copying into column order. Scans and maxima gain most from that."""
    if any(node.scanned is not None for node in stage.row_loops):
        return 2 * SHORT_ROW
    if any(node.op in (ops.PEAK, ops.MAXIMUM) for node in stage.row_loops):
        return SHORT_ROW
    wide = [node for node in stage.row_loops if len(node.lengths) > 1]
    by_rows = sum(
        node.reduces or any(0 < len(read.loops) < len(node.lengths) for read in node.operands)
        for node in wide
    )
    copies = sum(node.rank > 1 for node in (*dict(stage.inputs), *stage.outputs))
    return min(SHORT_ROW, _ROW_COST * by_rows // max(copies, 1))


def pays_in_blocks(stage: Stage, stages: Sequence[Stage]) -> bool:
    rank = len(stage.extent[1]) + 1
    if len(stage.row_loops) == 1 or all(axis is None for _, axis in stage.inputs):
        return False
    if rank == 1:  # one of several passes over a vector would have to store what the next one reads
        return len(stages) == 1
    # Products of a matrix and a vector are best left whole to BLAS, if they are all that reads the matrix.
    return not all(
        node.reduces and node.operands[1:] for node in stage.row_loops if len(node.lengths) == rank
    )
