"""Arrays that are never held whole: attention's scores, the logits of an output layer, and their like.

They exist a block of rows at a time, and every stage that needs them works them out again.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.terms import ArrayNode

Span = Counter[Expr]  # the lengths of some axes, in no order


def fleeting_spans(nodes: Sequence[ArrayNode], results: Iterable[ArrayNode], is_forward: bool) -> list[Span]:
    """The axes that the two sides of such a product bring together. It has more than any input or result,
    and its rows have a maximum taken or, in a forward pass, go from one batched product into another."""
    held = [Counter(node.shape) for node in (*results, *(node for node in nodes if node.op == ops.INPUT))]
    products = [node for node in nodes if node.is_dense_product]
    peaked = [Counter(node.lengths) for node in nodes if node.op in (ops.PEAK, ops.MAXIMUM)]
    spans = []
    for product in products:
        shape, batch = Counter(product.shape), product.batch_loops
        later = (other for other in products if other.serial > product.serial and other.batch_loops)
        is_passed_on = any(Counter(read.node.shape) == shape for other in later for read in other.operands)
        if (shape in peaked or is_forward and batch and is_passed_on) and not any(shape <= x for x in held):
            spans.append(shape - Counter(product.lengths[loop] for loop in batch))
    return spans


def spanning(nodes: Iterable[ArrayNode], spans: Sequence[Span]) -> set[ArrayNode]:
    return {node for node in nodes if node.operands and any(span <= Counter(node.shape) for span in spans)}
