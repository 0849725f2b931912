"""A stage as a function that calls compiled loops."""

from collections.abc import Sequence

from derive.codegen import operations as ops
from derive.codegen.loops_source import LoopsWriter
from derive.codegen.numpy_text import Snippet, transposed
from derive.codegen.python_text import block, listed, tupled
from derive.codegen.stages import Stage
from derive.codegen.terms import ArrayNode
from derive.codegen.variables import Variables

_EFFORT_OF_A_SCAN, _EFFORT_OF_A_PRODUCT = 2, 4  # for each entry, in exponentials


def is_worth_compiling(stage: Stage, _: Sequence[Stage]) -> bool:
    """NumPy is as good at one quick operation, or one sum of a vector."""
    first, *others = stage.row_loops
    return (
        bool(others) or first.op.is_slow or first.op in ops.SCANS or first.reduces and len(first.lengths) > 1
    )


def stage_function(stage: Stage, variables: Variables) -> str:
    """A function of the stage's inputs, the dtype and the sizes, which returns its outputs."""
    name, short = variables.stage(stage), LoopsWriter(stage, rows_inner=True)
    is_inner = stage.lies_across and not stage.has_products or not short.widths
    long = short if is_inner else LoopsWriter(stage, rows_inner=False)
    size, product = short.names.size, short.names.product
    sizes, body, results = [*map(size, stage.sizes)], [], []
    for node, out in short.outs.items():
        order = short.orders[node]
        body.append(f"{out} = np.empty({tupled([size(node.shape[axis]) for axis in order])}, dtype)")
        results.append(transposed(Snippet(out), order).code if node.rank else f"{out}[()]")
    arrays = [_laid_out(node, word, short.orders[node]) for node, word in short.given.items()]
    totals = " + ".join(product(node.shape) for node in stage.outputs if stage.joins_rows(node)) or "0"
    last = "1" if is_inner else size(long.widths[-1])
    extent = [product(short.batch), short.rows, product(short.widths), last, totals]
    runner = variables.name((stage, "loops"), f"{name}_loops")
    arguments = ", ".join([*sizes, *arrays, *short.outs.values()])
    body += block(f"if status := {runner}(dtype, {', '.join(extent)})({arguments}):", ["fail(status)"])
    body.append(f"return {listed(results)}")
    has_scans = any(node.op in ops.SCANS and len(long.plan.order(node)) == 2 for node in stage.row_loops)
    head = f"{runner} = fused({long.source()!r}, {short.source()!r}, {_effort(stage)}, {has_scans})"
    return "\n".join(
        [head, *block(f"def {name}({', '.join([*short.given.values(), 'dtype', *sizes])}):", body)]
    )


def _laid_out(node: ArrayNode, word: str, order: list[int]) -> str:
    return (
        f"contiguous({transposed(Snippet(word), [*map(order.index, range(node.rank))]).code})"
        if node.rank
        else word
    )


def _effort(stage: Stage) -> float:
    wide = [node for node in stage.row_loops if len(node.lengths) >= len(stage.widest.lengths)]
    scans, products = sum(node.op in ops.SCANS for node in wide), sum(node.is_dense_product for node in wide)
    effort = (
        1
        + sum(node.op.is_slow for node in wide)
        + _EFFORT_OF_A_SCAN * scans
        + _EFFORT_OF_A_PRODUCT * products
    )
    # For a while after a product, the threads of BLAS keep their processors, so ours pay only for long jobs.
    return effort / 64 if stage.is_beside_blas and not products else effort
