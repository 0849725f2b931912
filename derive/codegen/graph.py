"""The intermediate form: a graph of array operations in which equal computations are one node.

A node numbers its own loops, so it does not depend on the letters of the indices. A term is a node together
with the indices at which it is read.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sympy import Expr, sympify

from derive.codegen.operations import CONSTANT, COPY, SHORTCUT, SUM, VIEW, Operation, Trouble
from derive.core.nodes import Index, in_order


@dataclass(frozen=True)
class Position:
    offset: int


class Operand(NamedTuple):
    node: "Node"
    loops: tuple[int, ...]  # the reader's loop that runs along each axis of `node`


@dataclass(eq=False)
class Node:
    op: Operation
    operands: tuple[Operand, ...]
    lengths: tuple[Expr, ...]  # of each loop: the axes of the result, then those that are reduced
    rank: int
    detail: Any
    serial: int  # higher than those of its operands
    name: str = ""  # a suggestion for its variable

    @property
    def shape(self) -> tuple[Expr, ...]:
        return self.lengths[: self.rank]

    @property
    def reduces(self) -> bool:
        return len(self.lengths) > self.rank

    @property
    def is_matrix_product(self) -> bool:
        return self.op == SUM and all(len(operand.loops) < len(self.lengths) for operand in self.operands)


class Term(NamedTuple):
    node: Node
    indices: tuple[Expr, ...]  # each an `Index`, or a position counted from 1

    @property
    def axes(self) -> frozenset[Index]:
        return frozenset(index for index in self.indices if isinstance(index, Index))

    @property
    def operands(self) -> list["Term"]:
        """Those of an operation that works entry by entry."""
        return [Term(node, tuple(self.indices[loop] for loop in loops)) for node, loops in self.node.operands]

    def matching(self, other: "Term") -> dict[Index, Expr]:
        """The renaming that turns this term into another that reads the same node."""
        return dict(zip(self.indices, other.indices, strict=True))

    def renamed(self, indices: Mapping[Index, Expr]) -> "Term":
        return Term(self.node, tuple(indices.get(index, index) for index in self.indices))


def axes_of(terms: Iterable[Term]) -> frozenset[Index]:
    return frozenset().union(*(term.axes for term in terms))


def ancestry(results: Iterable[Node], among: Container[Node] | None = None) -> list[Node]:
    """The nodes that the results need, each after its operands."""
    found, pending = set(), list(results)
    while pending:
        if (node := pending.pop()) not in found and (among is None or node in among):
            found.add(node)
            pending += [operand.node for operand in node.operands]
    return sorted(found, key=lambda node: node.serial)


class Graph:
    def __init__(self, shortcuts: bool) -> None:
        self._shortcuts = shortcuts
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def leaf(self, op: Operation, detail: Any = None, indices: Sequence[Index] = ()) -> Term:
        return self._term(op, (), indices, detail=detail)

    def constant(self, number: Expr | int) -> Term:
        return self.leaf(CONSTANT, sympify(number, strict=True))

    def apply(self, op: Operation, *terms: Term, name: str = "") -> Term:
        """An operation on each entry. The result is laid out like its widest operand."""
        terms = tuple(map(self._viewed, terms))
        widest, axes = max(terms, key=lambda term: len(term.indices)), axes_of(terms)
        return named(self._term(op, terms, widest.indices if widest.axes == axes else in_order(axes)), name)

    def reduce(self, op: Operation, terms: Sequence[Term], over: Iterable[Index], name: str = "") -> Term:
        terms, over = tuple(map(self._viewed, terms)), set(over)
        axes = list(dict.fromkeys(index for term in terms for index in term.indices))
        kept = [index for index in axes if index not in over]
        if all(len(term.indices) < len(axes) for term in terms):
            kept = in_order(kept)
        return named(self._term(op, terms, kept, [index for index in axes if index in over]), name)

    def shortcut(self, quick: Term, careful: Term, trouble: Trouble, *tested: Term, name: str = "") -> Term:
        if not self._shortcuts or not careful.axes == quick.axes >= axes_of(tested):
            return named(careful, name)
        terms = [self._viewed(term) for term in (quick, careful, *tested)]
        return named(self._term(SHORTCUT, terms, terms[0].indices, detail=trouble), name)

    def copy(self, term: Term, indices: Sequence[Index], tag: Any = None) -> Term:
        """`term` as an array with these axes. Copies with different tags are different arrays."""
        return self._term(COPY, [self._viewed(term)], indices, detail=tag)

    def _viewed(self, term: Term) -> Term:
        """The same values, read at distinct indices."""
        if len(term.axes) == len(term.indices):
            return term
        axes = [index for index in dict.fromkeys(term.indices) if isinstance(index, Index)]
        picks = tuple(axes.index(i) if isinstance(i, Index) else Position(int(i) - 1) for i in term.indices)
        return self._term(VIEW, [Term(term.node, ())], axes, detail=picks)

    def _term(
        self,
        op: Operation,
        terms: Iterable[Term],
        kept: Sequence[Index],
        reduced: Sequence[Index] = (),
        detail: Any = None,
    ) -> Term:
        loops = [*kept, *reduced]
        operands = tuple(Operand(term.node, tuple(map(loops.index, term.indices))) for term in terms)
        key = op, operands, tuple(index.size for index in loops), len(kept), detail
        if key not in self._nodes:
            self._nodes[key] = Node(*key, serial=len(self._nodes))
        return Term(self._nodes[key], tuple(kept))


def named(term: Term, name: str) -> Term:
    """Suggest a name for the term's variable, unless it has one."""
    term.node.name = term.node.name or name
    return term
