"""The intermediate form: nodes that are array operations, and terms that read them at some indices.

A node numbers its own loops, so it does not depend on the letters of the indices.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.positions import Clock, without_new_axes
from derive.core.nodes import Index, Size, free_indices, rename, sort_key


class Operand(NamedTuple):
    node: "ArrayNode"
    loops: tuple[int, ...]  # the reader's loop along each axis of `node`; empty if it is taken whole


@dataclass(eq=False)
class ArrayNode:
    op: ops.Operation
    operands: tuple[Operand, ...]
    lengths: tuple[Expr, ...]  # of each loop: the axes of the result, then those that are reduced
    rank: int
    detail: Any
    serial: int  # higher than those of its operands
    name: str = ""  # a suggestion for its variable
    whole: bool = False  # it holds integers, such as positions and labels
    selects: bool = False  # its zeros may come from a guard, so they win over whatever they multiply

    @property
    def shape(self) -> tuple[Expr, ...]:
        return self.lengths[: self.rank]

    @property
    def reduces(self) -> bool:
        return len(self.lengths) > self.rank

    @property
    def usual_reads(self) -> list["ArrayNode"]:
        """Its operands, but for the careful form that a shortcut needs only if it fails."""
        return [read.node for k, read in enumerate(self.operands) if (self.op, k) != (ops.SHORTCUT, 1)]

    @property
    def sizes(self) -> list[Size]:
        """Those that its code mentions."""
        return _sizes_in((self.lengths, self.detail))

    @property
    def needs_dtype(self) -> bool:
        """Whether it works entry by entry on operands that do not tell the type of its numbers."""
        untyped = (operand.node.whole or operand.node.op == ops.CONSTANT for operand in self.operands)
        return self.op.is_entrywise and not self.whole and all(untyped)

    @property
    def is_view(self) -> bool:
        """Whether it may share the memory of its first operand."""
        return self.op in (ops.VIEW, ops.WINDOW, ops.STATE, ops.MOVED) or (
            self.op == ops.TAKE and not self.detail
        )

    @property
    def shown(self) -> list["ArrayNode"]:
        """Itself, and the nodes whose memory it may share."""
        return [self, *(self.operands[0].node.shown if self.is_view else ())]

    @property
    def overlaps(self) -> bool:
        """Whether it shows a small array many times over, so that a copy would be large."""
        return self.op == ops.WINDOW and self.rank > self.operands[0].node.rank

    @property
    def is_matrix_product(self) -> bool:
        if self.op != ops.SUM or len(self.operands) < 2:
            return False
        return self.is_dense_product or any(operand.node.overlaps for operand in self.operands)

    @property
    def is_dense_product(self) -> bool:
        """Whether it is a sum of products in which neither side has all the loops."""
        return self.op == ops.SUM and all(len(read.loops) < len(self.lengths) for read in self.operands)

    @property
    def batch_loops(self) -> list[int]:
        """The axes of a product that both its sides have."""
        return [loop for loop in range(self.rank) if all(loop in read.loops for read in self.operands)]

    @property
    def scanned(self) -> int | None:
        """The axis along which a scan runs, or the steps of a recurrence lie."""
        return 0 if self.op in (ops.SCAN, ops.PADDED) else self.rank - 1 if self.op in ops.SCANS else None


class Term(NamedTuple):
    node: ArrayNode
    indices: tuple[Expr, ...]  # as in an `Entry`. Outside its array a term is 0

    @property
    def axes(self) -> frozenset[Index]:
        return frozenset().union(*map(free_indices, self.indices))

    @property
    def operands(self) -> list["Term"]:
        """Those of an operation that works entry by entry."""
        return [Term(node, tuple(self.indices[loop] for loop in loops)) for node, loops in self.node.operands]

    def matching(self, other: "Term") -> dict[Index, Expr]:
        """The renaming that turns this term into another that reads the same node."""
        return dict(zip(self.indices, other.indices, strict=True))

    def renamed(self, indices: Mapping[Index, Expr]) -> "Term":
        return Term(self.node, tuple(rename(index, indices) for index in self.indices))


class Pick(NamedTuple):
    """How a view reads one axis: at the position `start`, plus so many for each turn of the view's loops."""

    start: Expr
    steps: tuple[tuple[int, Expr], ...] = ()


class Loop(NamedTuple):
    """The steps of a recurrence."""

    clock: Clock
    backwards: bool
    body: tuple[ArrayNode, ...]  # the nodes that change from step to step


def _sizes_in(detail: Any) -> list[Size]:
    if isinstance(detail, tuple):
        return [size for part in detail for size in _sizes_in(part)]
    if isinstance(detail, ArrayNode):
        return detail.sizes
    return sorted(detail.atoms(Size), key=sort_key) if isinstance(detail, Expr) else []


def sizes_of(parts: Iterable[Any]) -> list[Size]:
    """The sizes of the formula that these nodes and shapes mention."""
    lengths = dict.fromkeys(_sizes_in(tuple(parts)))
    sizes = (size for length in lengths for size in _sizes_in(without_new_axes(length)))
    return [size for size in dict.fromkeys(sizes) if not isinstance(size, Clock) and not size.name.isdigit()]


def axes_of(terms: Iterable[Term]) -> frozenset[Index]:
    return frozenset().union(*(term.axes for term in terms))


def ancestry(results: Iterable[ArrayNode], among: Container[ArrayNode] | None = None) -> list[ArrayNode]:
    """The nodes that the results need, each after its operands."""
    found, pending = set(), list(results)
    while pending:
        if (node := pending.pop()) not in found and (among is None or node in among):
            found.add(node)
            pending += [operand.node for operand in node.operands]
    return sorted(found, key=lambda node: node.serial)


def named(term: Term, name: str) -> Term:
    """Suggest a name for the term's variable, unless it has one."""
    term.node.name = term.node.name or name
    return term
