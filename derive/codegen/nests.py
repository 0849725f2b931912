"""The loops of a compiled stage: which members share a nest, in what order, and which need a buffer.

The loops take a tile of rows at a time. The innermost loop of a nest runs over the lanes of a vector.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.stages import Places, Stage, reached, sources
from derive.codegen.terms import ArrayNode, Operand

_MOST_REDONE = 2  # quick operations in a row that are done again rather than stored


@dataclass(eq=False)
class Nest:
    lengths: Sequence[Expr | None]  # of its loops from the outside in, with None for the rows
    is_shared: bool  # a scan or a matrix product has a nest to itself
    members: list[ArrayNode] = field(default_factory=list)


def batch_loops(stage: Stage) -> list[dict[ArrayNode, int]]:
    """The batch axes of its products that every output keeps, each as a loop of the members that have it.
    The stage runs once for each place on them, so that a tile holds the scores of one head."""
    product = next((node for node in stage.row_loops if node.is_dense_product), None)
    found = (_along(stage, product, loop) for loop in product.batch_loops) if product else ()
    return [loops for loops in found if loops]


def _along(stage: Stage, first: ArrayNode, loop: int) -> dict[ArrayNode, int] | None:
    links = [
        (node, array, places)
        for node in stage.row_loops
        for array, places in reached(node, range(len(node.lengths)), stage.inlined)
        if array in stage.row_loops
    ]
    loops: dict[ArrayNode, int | None] = {first: loop}
    for _ in stage.row_loops:
        for node, array, places in links:
            if array in loops:
                loops.setdefault(node, places[axis] if (axis := loops[array]) is not None else None)
            elif loops.get(node) is not None and loops[node] in places:
                loops[array] = places.index(loops[node])
    kept = {
        n: k
        for n, k in loops.items()
        if k is not None and k < n.rank and k not in (stage.row_loops[n], n.scanned)
    }
    agree = all(places[kept[array]] == kept.get(node, -1) for node, array, places in links if array in kept)
    return kept if agree and len(kept) == len(loops) and kept.keys() >= {*stage.outputs} else None


def is_flat(stage: Stage) -> bool:
    """Whether its arrays might as well be vectors, because all its work is on one entry at a time."""
    loops = tuple(range(stage.widest.rank))
    reads = (read for node in stage.row_loops for read in node.operands if read.node.rank)
    is_entrywise = all(node.op.is_entrywise and node.shape == stage.widest.shape for node in stage.row_loops)
    return is_entrywise and all(read.loops == loops and read.node not in stage.inlined for read in reads)


class Nests:
    def __init__(self, stage: Stage, rows_inner: bool) -> None:
        self.stage, self.rows_inner, self.is_flat = stage, rows_inner, is_flat(stage)
        self.row_loops, self.batches = dict(stage.row_loops), batch_loops(stage)
        self.nests: list[Nest] = []
        self.homes: dict[ArrayNode, int] = {}  # the nest of each member
        self.moves: dict[ArrayNode, ArrayNode] = {}  # each copies the output that it is mapped to
        for node in (node for node in stage.outputs if not stage.joins_rows(node)):
            whole = (Operand(node, tuple(range(node.rank))),)
            self.moves[move := replace(node, op=ops.COPY, operands=whole, lengths=node.shape)] = node
            for loops in (self.row_loops, *self.batches):
                loops[move] = loops[node]
        self._late: set[ArrayNode] = set()  # slow functions, and what waits for one in its nest
        for node in self.row_loops:
            self._place(node)
        self.stored: dict[ArrayNode, int] = {}  # the members with a buffer, and the last nest that reads it
        self._choose_buffers()

    def order(self, node: ArrayNode) -> list[int]:
        """Its loops from the outside in. Those over the batch are outside the whole stage."""
        if self.is_flat:
            return [0]
        row, loops = self.row_loops[node], list(range(len(node.lengths)))
        if node.reduces and not node.is_dense_product:
            loops = [*max(node.operands, key=lambda read: len(read.loops)).loops]
        outside = [batch.get(node) for batch in self.batches]
        first = node.batch_loops if node.is_dense_product else []

        def depth(loop: int) -> tuple[bool, int, bool]:
            return loop not in first, (loop == row) * (1 if self.rows_inner else -1), loop != node.scanned

        return sorted((loop for loop in loops if loop not in outside), key=depth)

    def layout(self, node: ArrayNode) -> list[int]:
        """The axes of its buffer."""
        kept = [loop for loop in self.order(node) if loop < node.rank]
        return sorted(kept) if self.row_loops[node] >= node.rank else kept

    def memory_order(self, array: ArrayNode, row: int | None) -> list[int]:
        """The axes of an input or output as they are to lie in memory. The graph always has the steps of a
        scan first, so a stage with one keeps each row together."""
        has_scans = any(node.op == ops.SCAN for node in self.stage.row_loops)
        first = row if has_scans and not self.stage.lies_across and not self.batches else None
        return sorted(range(array.rank), key=lambda axis: axis != first)

    def _levels(self, node: ArrayNode) -> Places:
        order = self.order(node)
        return [order.index(loop) if loop in order else -1 for loop in range(len(node.lengths))]

    def _reads(self, node: ArrayNode) -> list[tuple[ArrayNode, Places]]:
        reads = reached(node, self._levels(node), self.stage.inlined)
        return [(array, places) for array, places in reads if array in self.row_loops]

    def _place(self, node: ArrayNode) -> None:
        """Into the earliest nest that has its loops and in which its operands are known."""
        row, reads = None if self.is_flat else self.row_loops[node], self._reads(node)
        lengths = [None if row in (None, loop) else node.lengths[loop] for loop in self.order(node)]
        is_shared = not node.is_dense_product and node.op not in ops.SCANS

        def waits(array: ArrayNode, places: Places) -> bool:
            # The processor overlaps the turns of a loop only if no slow function in it waits for another.
            return (
                not is_mapped(array)
                or places != self._levels(array)
                or node.op.is_slow
                and array in self._late
            )

        earliest = max((self.homes[array] + waits(array, places) for array, places in reads), default=0)
        fits = (
            k for k, nest in enumerate(self.nests) if is_shared and nest.is_shared and nest.lengths == lengths
        )
        home = self.homes[node] = next((k for k in fits if k >= earliest), len(self.nests))
        if home == len(self.nests):
            self.nests.append(Nest(lengths, is_shared))
        self.nests[home].members.append(node)
        if node.op.is_slow or any(array in self._late and self.homes[array] == home for array, _ in reads):
            self._late.add(node)

    def _choose_buffers(self) -> None:
        redone: dict[ArrayNode, int] = {}  # by how many operations it takes
        for node in self.row_loops:
            wide = {array for array, _ in sources(node, None, self.stage.inlined) if array.rank == node.rank}
            is_quick = (
                node.op.is_entrywise
                and not node.op.is_slow
                and node.op not in (ops.DIVIDE, ops.QUOTIENT, ops.ROOT)
            )
            count = 1 + sum(redone.get(array, 0) for array in wide)
            if is_quick and len(wide) <= 1 and count <= _MOST_REDONE and not self.rows_inner:
                redone[node] = count
        wanted: dict[ArrayNode, set[int]] = {node: set() for node in self.row_loops}  # by these nests
        for node in reversed(self.row_loops):
            home = self.homes[node]
            if not is_mapped(node) or (wanted[node] - {home} and node not in redone):
                self.stored[node] = max(wanted[node], default=home)
            for array, _ in self._reads(node):
                wanted[array] |= {home} if node in self.stored or node in self.moves else wanted[node]
                if node.is_dense_product or array.rank < len(node.lengths):
                    redone.pop(array, None)


def is_mapped(node: ArrayNode) -> bool:
    """Whether each of its entries can be worked out by itself."""
    return not node.reduces and node.op not in ops.SCANS
