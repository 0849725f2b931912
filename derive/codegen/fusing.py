"""What can be part of a stage, for NumPy and for compiled loops."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from derive.codegen import operations as ops
from derive.codegen.terms import ArrayNode

_HIGHEST_POLYGAMMA = 8  # beyond this order, its factors may overflow in float32


class Roles(NamedTuple):
    fusable: set[ArrayNode]
    fleeting: set[ArrayNode]  # fusable, and a member of every stage that needs it
    inlined: set[ArrayNode]  # so cheap that compiled loops work it out wherever they read it


def roles(
    nodes: Sequence[ArrayNode],
    results: Collection[ArrayNode],
    large: set[ArrayNode],
    is_compiled: bool,
    redone: Collection[ArrayNode] = (),
) -> Roles:
    """Only a matrix product that makes or reads a `large` node is fused. Others are left whole, to BLAS.

    The large nodes are fleeting where they can be, and so are those that are to be `redone` entry by entry.
    """
    fusable = set()
    for node in (node for node in nodes if node.lengths and not node.whole):
        is_near = node in large or any(read.node in large for read in node.operands)
        if node.is_matrix_product:
            fits = _has_blocks(node) and is_near if node.is_dense_product else is_compiled
        elif is_compiled:
            fits = (
                node.reduces or node.scanned is not None or node.op in (ops.TAKE, ops.COPY) or _has_code(node)
            )
        else:
            fits = (
                node.reduces
                or node.op.is_entrywise
                or node.op == ops.SHORTCUT
                or node.op == ops.TAKE
                and is_near
            )
        fusable.update([node] * bool(fits))
    if not is_compiled:
        fusable |= _scans(nodes)
    factors = {read.node for node in fusable if node.is_dense_product for read in node.operands}
    inlined = _cheap(nodes, factors | fusable.intersection(results)) if is_compiled else set()
    read_whole = {read.node for node in set(nodes) - fusable - inlined for read in node.operands}
    fleeting = large.union(node for node in redone if not node.reduces and node.scanned is None)
    return Roles(fusable - inlined, (fleeting & fusable).difference(results, read_whole, inlined), inlined)


def _scans(nodes: Sequence[ArrayNode]) -> set[ArrayNode]:
    """Those that have several rows, with the views and copies that lead to and from them."""
    scans = {node for node in nodes if node.scanned is not None and node.rank > 1 and not node.whole}
    found = scans | {read.node for scan in scans for read in scan.operands if read.node.op == ops.COPY}
    views = [node for node in nodes if node.op in (ops.VIEW, ops.WINDOW) and node.rank > 1 and not node.whole]
    # A backward pass reads the scans of the forward pass as inputs, so any view may belong to one.
    found.update(view for view in views if scans and view.rank == view.operands[0].node.rank)
    has_loop = any(node.op == ops.LOOP for node in nodes)  # which writes into arrays that views show
    return set() if has_loop else found


def _has_blocks(product: ArrayNode) -> bool:
    """Whether each side has an axis of its own in the result, and one of those is the last."""
    left, right = ({*read.loops} for read in product.operands)
    is_plain = max(left ^ right) == product.rank - 1
    return is_plain and not any(read.node.overlaps for read in product.operands)


def _has_code(node: ArrayNode) -> bool:
    if node.op.name == "polygamma":
        order = node.operands[0].node
        return order.op == ops.CONSTANT and order.detail in range(_HIGHEST_POLYGAMMA + 1)
    return node.op.is_entrywise and bool(node.op.call and node.op.call.numba)


def _cheap(nodes: Sequence[ArrayNode], stored: set[ArrayNode]) -> set[ArrayNode]:
    """Views, and what follows quickly from positions and single numbers."""
    cheap: set[ArrayNode] = set()
    arrayless: set[ArrayNode] = set()
    for node in nodes:
        is_quick = node.op == ops.COPY or _has_code(node) and not node.op.is_slow
        is_free = is_quick and all(read.node in arrayless or not read.node.rank for read in node.operands)
        if node in stored:
            continue
        if is_free or node.op in (ops.POSITIONS, ops.COUNT, ops.LENGTH):
            arrayless.add(node)
        elif node.op in (ops.VIEW, ops.WINDOW, ops.COPY) or is_quick and node.whole:
            cheap.add(node)
    return cheap | arrayless
