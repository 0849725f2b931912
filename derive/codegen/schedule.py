"""Group the nodes into stages. A stage treats the rows along one axis independently, so it can run in blocks,
on threads, or as fused loops. Matrix products stay outside, whole, for BLAS."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.terms import Node, Operand

Source = tuple[Node, int | None]  # an array from outside a stage, and the axis along which the stage cuts it


@dataclass(eq=False)
class Stage:
    row_loops: dict[Node, int]  # the members in order, each with its loop that runs over the rows
    outputs: list[Node]

    def source(self, reader: Node, operand: Operand) -> Source:
        loop = self.row_loops[reader]
        return operand.node, operand.loops.index(loop) if loop in operand.loops else None

    @cached_property
    def inputs(self) -> list[Source]:
        """The largest of those that are cut comes first. Constants are written into the stage instead."""
        sources = [self.source(node, operand) for node in self.row_loops for operand in node.operands]
        outside = [
            (node, axis) for node, axis in sources if node not in self.row_loops and node.op != ops.CONSTANT
        ]
        return sorted(dict.fromkeys(outside), key=lambda source: (source[1] is None, -source[0].rank))

    @property
    def extent(self) -> tuple[Expr, list[Expr]]:
        """The number of rows, and the lengths that multiply to the width of a row."""
        widest = max(self.row_loops, key=lambda node: len(node.lengths))
        lengths = list(widest.lengths)
        return lengths.pop(self.row_loops[widest]), lengths

    @property
    def needs_dtype(self) -> bool:
        return any(node.needs_dtype for node in self.row_loops)

    def joins_rows(self, node: Node) -> bool:
        return self.row_loops[node] >= node.rank


Step = Node | Stage


def _fusable(node: Node) -> bool:
    in_loops = node.op.is_entrywise or node.op == ops.SHORTCUT or node.reduces
    return in_loops and bool(node.lengths) and not node.whole and not node.is_matrix_product


def schedule(
    nodes: Sequence[Node], results: Iterable[Node], can_fuse: Callable[[ops.Operation], bool]
) -> list[Step]:
    fusable = {node for node in nodes if _fusable(node) and can_fuse(node.op)}
    depths: dict[Node, int] = {}  # how many matrix products come before each node, one after another
    for node in nodes:
        depths[node] = max((depths[read.node] for read in node.operands), default=0) + node.is_matrix_product
    readers = Counter([*results, *(read.node for node in nodes for read in node.operands)])
    steps: list[Step] = []
    pending = sorted(nodes, key=depths.__getitem__)
    while pending:
        # Looking no further ahead keeps the work in proportion to the depth of a network.
        near = pending[: bisect_right(pending, depths[pending[0]] + 1, key=depths.__getitem__)]
        sizes = dict.fromkeys(size for node in near if node in fusable for size in node.lengths)
        before, members = max((_grown(near, size, fusable) for size in sizes), key=_work, default=(near, {}))
        if len(members) < 2:
            before, members = [*before, *members], {}
        taken = {*before, *members}
        readers.subtract(read.node for node in taken for read in node.operands)
        steps += [*before, Stage(members, [node for node in members if readers[node]])] if members else before
        pending[: len(near)] = [node for node in near if node not in taken]
    return steps


def _work(choice: tuple[list[Node], dict[Node, int]]) -> tuple[int, int]:
    """The stage that fuses most is best, and then one whose rows lie along the first axis."""
    members = choice[1]
    return sum(8 ** len(node.lengths) for node in members), -sum(members.values())


def _grown(pending: Sequence[Node], size: Expr, fusable: set[Node]) -> tuple[list[Node], dict[Node, int]]:
    """The largest stage over an axis of this size that can start now, and the nodes to run before it."""
    before, members, waiting = [], {}, set(pending)
    for node in pending:
        inner = [operand for operand in node.operands if operand.node in waiting]
        fits = node in fusable and size in node.lengths
        if not inner and not fits:
            before.append(node)
            waiting.remove(node)
        elif not inner:
            members[node] = node.lengths.index(size)
        elif fits and all(members.get(read.node, read.node.rank) < read.node.rank for read in inner):
            loops = {read.loops[members[read.node]] for read in inner}
            if len(loops) == 1:
                members[node] = loops.pop()
    return before, members
