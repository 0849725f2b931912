"""A stage treats the rows along one axis independently, so it can run in blocks, on threads, or as loops."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.terms import ArrayNode, Operand, ancestry, sizes_of
from derive.core.nodes import Size

CutArray = tuple[ArrayNode, int | None]  # an array, and the axis along which a stage cuts it
Places = Sequence[int | None]  # for each axis or loop, a loop that runs along it, if one does


def axes_read(node: ArrayNode) -> Sequence[tuple[ArrayNode, Places]]:
    """Like its operands, but also with the loops that pass through an operation on whole arrays."""
    arrays, along = [read.node for read in node.operands], node.scanned
    if node.op in (ops.VIEW, ops.WINDOW):
        plain = [
            steps[0][0] if start == 0 and [n for _, n in steps] == [1] else None
            for start, steps in node.detail
        ]
        pairs = zip(plain, arrays[0].shape, strict=True)
        return [(arrays[0], [k if k is not None and node.shape[k] == size else None for k, size in pairs])]
    if node.op == ops.TAKE:
        own = zip(node.operands[1:], arrays[0].shape, strict=False)
        picked = [p.loops[0] if (p.node.op, p.node.shape) == (ops.POSITIONS, (n,)) else None for p, n in own]
        return [(arrays[0], [*picked, *range(node.detail, node.rank)]), *node.operands[1:]]
    if along is None:
        return node.operands
    others = [None if loop == along else loop for loop in range(node.rank)]
    return [(array, others[node.rank - array.rank :]) for array in arrays]


def reached(
    node: ArrayNode, places: Places, inlined: Container[ArrayNode]
) -> Iterator[tuple[ArrayNode, Places]]:
    """The arrays that it reads, directly or through inlined nodes, if its loops stand at these places."""
    for array, loops in axes_read(node):
        own = [None if loop is None else places[loop] for loop in loops or [None] * array.rank]
        if array in inlined:
            yield from reached(array, own, inlined)
        elif array.op != ops.CONSTANT:
            yield array, own


def sources(node: ArrayNode, loop: int | None, inlined: Container[ArrayNode]) -> Iterator[CutArray]:
    """Those arrays, each with its axis along this loop."""
    for array, places in reached(node, range(len(node.lengths)), inlined):
        yield array, places.index(loop) if loop is not None and loop in places else None


@dataclass(eq=False)
class Stage:
    row_loops: dict[ArrayNode, int]  # the members in order, each with its loop that runs over the rows
    outputs: list[ArrayNode]
    inlined: Container[ArrayNode]  # nodes that are worked out wherever they are read, and are no members
    is_compiled: bool
    fleeting: set[ArrayNode]  # the members that are never held whole, and may be in other stages too
    is_beside_blas: bool = False  # the function that it is part of has products for BLAS

    def source(self, reader: ArrayNode, operand: Operand) -> CutArray:
        loops = axes_read(reader)[reader.operands.index(operand)][1]
        return operand.node, loops.index(loop) if (loop := self.row_loops[reader]) in loops else None

    @cached_property
    def inputs(self) -> list[CutArray]:
        """The largest of those that are cut comes first. Constants are written into the stage instead."""
        read = (found for node, loop in self.row_loops.items() for found in sources(node, loop, self.inlined))
        outside = dict.fromkeys(source for source in read if source[0] not in self.row_loops)
        return sorted(outside, key=lambda source: (source[1] is None, -source[0].rank))

    @cached_property
    def sizes(self) -> list[Size]:
        operands = [read.node for node in self.row_loops for read in node.operands]
        shapes = [node.shape for node, _ in self.inputs]
        return sizes_of([*self.row_loops, *ancestry(operands, self.inlined), *shapes])

    @cached_property
    def spelled_sizes(self) -> list[Size]:
        """Those that NumPy cannot take from the operands."""
        return sizes_of(node for node in self.row_loops if node.op in (ops.VIEW, ops.WINDOW, ops.COPY))

    @cached_property
    def widest(self) -> ArrayNode:
        """The first member with the most loops, apart from products, whose terms are never all there."""
        return max(self.row_loops, key=lambda n: (not n.is_dense_product, len(n.lengths), n in self.fleeting))

    @property
    def extent(self) -> tuple[Expr, list[Expr]]:
        """The number of rows, and the lengths that multiply to the width of a row."""
        lengths = list(self.widest.lengths)
        return lengths.pop(self.row_loops[self.widest]), lengths

    @property
    def lies_across(self) -> bool:
        """Whether its rows lie along the last axis of its largest inputs, and so are innermost in memory."""
        rank = len(self.widest.lengths)
        return rank > 1 and {axis for array, axis in self.inputs if array.rank == rank} - {None} == {rank - 1}

    @property
    def needs_dtype(self) -> bool:
        return any(node.needs_dtype or node.op == ops.COPY for node in self.row_loops)

    @property
    def has_products(self) -> bool:
        return any(node.is_dense_product for node in self.row_loops)

    def joins_rows(self, node: ArrayNode) -> bool:
        return self.row_loops[node] >= node.rank


Scheduled = ArrayNode | Stage
