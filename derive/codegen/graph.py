"""Builds the intermediate form, so that equal computations are one node."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from sympy import Expr, S, floor, fraction, sympify, together

from derive.codegen import operations as ops
from derive.codegen.operations import Operation
from derive.codegen.positions import Clock, affine, is_inside, is_numbered
from derive.codegen.terms import ArrayNode, Loop, Operand, Pick, Term, axes_of, named
from derive.core.nodes import Entry, Index, Label, first_of, free_indices, in_order
from derive.core.ranges import is_whole

_KEEP_ZEROS = {
    *(ops.NEGATE, ops.SQUARE, ops.ROOT, ops.ABSOLUTE, ops.MULTIPLY, ops.WEIGHTED, ops.MUTUAL),
    *(ops.VIEW, ops.WINDOW, ops.TAKE, ops.SUM, ops.SCATTER, ops.RUNNING_SUM),
}


class Graph:
    def __init__(self, inputs: Mapping[str, Entry], shortcuts: bool) -> None:
        self._inputs, self._shortcuts = inputs, shortcuts
        self._nodes: dict[tuple[Any, ...], ArrayNode] = {}
        self._views: dict[Term, Term] = {}

    def leaf(self, op: Operation, detail: Any = None, indices: Sequence[Index] = ()) -> Term:
        return self._term(op, (), indices, detail=detail)

    def constant(self, number: Expr | int) -> Term:
        return self.leaf(ops.CONSTANT, sympify(number, strict=True))

    def input(self, entry: Entry, op: Operation = ops.INPUT) -> Term:
        return self.leaf(op, entry.name, self._inputs[entry.name].indices)._replace(indices=entry.indices)

    def whole(self, expr: Expr | int) -> Term:
        """An expression of indices, labels and sizes, in integers."""
        return self._from_zero(_counted_from_zero(S(expr)))

    def _from_zero(self, expr: Expr) -> Term:
        """Here indices and labels count from 0, as their arrays do."""
        if isinstance(expr, Index):
            return named(self.leaf(ops.POSITIONS, indices=[expr]), "positions")
        if isinstance(expr, Label):
            return self.input(expr.entry, ops.LABELS)
        if not free_indices(expr) and not expr.has(Label):
            return self.leaf(ops.COUNT, expr)
        if isinstance(expr, floor):
            return self.apply(ops.FLOOR_DIVIDE, *map(self._from_zero, fraction(together(expr.args[0]))))
        parts = [expr.base] * int(expr.exp) if expr.is_Pow else expr.args
        return reduce(
            partial(self.apply, ops.ADD if expr.is_Add else ops.MULTIPLY), map(self._from_zero, parts)
        )

    def apply(self, op: Operation, *terms: Term, name: str = "") -> Term:
        """An operation on each entry. The result is laid out like its widest operand."""
        op, terms = _selecting(op, tuple(map(self.viewed, terms)))
        widest, axes = max(terms, key=lambda term: len(term.indices)), axes_of(terms)
        return named(self._term(op, terms, widest.indices if widest.axes == axes else in_order(axes)), name)

    def reduce(self, op: Operation, terms: Sequence[Term], over: Iterable[Index], name: str = "") -> Term:
        terms, over = tuple(map(self.viewed, terms)), set(over)
        in_turn = sorted(terms, key=lambda term: not term.node.overlaps)  # a window keeps its array's layout
        axes = list(dict.fromkeys(index for term in in_turn for index in term.indices))
        kept = [index for index in axes if index not in over]
        if all(len(term.indices) < len(axes) for term in terms):
            kept = in_order(kept)
        return named(self._term(op, terms, kept, [index for index in axes if index in over]), name)

    def shortcut(
        self, quick: Term, careful: Term, trouble: ops.Trouble, *tested: Term, name: str = ""
    ) -> Term:
        if not self._shortcuts or not careful.axes == quick.axes >= axes_of(tested):
            return named(careful, name)
        terms = [self.viewed(term) for term in (quick, careful, *tested)]
        return named(self._term(ops.SHORTCUT, terms, terms[0].indices, detail=trouble), name)

    def copy(self, term: Term, indices: Sequence[Index], tag: Any = None) -> Term:
        """`term` as an array with these axes. Copies with different tags are different arrays."""
        return self._term(ops.COPY, [self.viewed(term)], indices, detail=tag)

    def arranged(self, term: Term, indices: Sequence[Index]) -> ArrayNode:
        """`term` with just these axes, in this order."""
        term = self.viewed(term)
        if term.axes != set(indices) or term.node.op == ops.CONSTANT:
            return self.copy(term, indices).node
        return term.node if term.indices == tuple(indices) else self._strided(term, indices).node

    def call(
        self, op: Operation, arrays: Iterable[ArrayNode], indices: Sequence[Index], **options: Any
    ) -> Term:
        """An operation on whole arrays. Its result has these axes."""
        return self._on_arrays(op, arrays, indices, tuple(options.items()))

    def loop(self, loop: Loop, used: Iterable[ArrayNode]) -> ArrayNode:
        return self._on_arrays(ops.LOOP, used, (), loop).node

    def _on_arrays(
        self, op: Operation, arrays: Iterable[ArrayNode], indices: Sequence[Index], detail: Any
    ) -> Term:
        return self._term(op, [Term(array, ()) for array in arrays], indices, detail=detail)

    def take(self, term: Term, places: Mapping[Index, Term]) -> Term:
        """`term` where some of its indices stand at these positions, which are in range."""
        term, places = self.viewed(term), {index: self.viewed(place) for index, place in places.items()}
        outer = in_order(axes_of(places.values()))
        places = {index: self.whole(index - first_of(index.size)) for index in outer} | places
        picked = [index for index in term.indices if index in places]
        others = [index for index in term.indices if index not in places]
        array = Term(self.arranged(term, picked + others), ())
        return self._term(
            ops.TAKE, [array, *map(places.__getitem__, picked)], outer + others, detail=len(outer)
        )

    def viewed(self, term: Term) -> Term:
        """The same values, read at distinct indices that run along the node's own axes."""
        pairs = zip(term.indices, term.node.shape, strict=True)
        if (
            all(isinstance(i, Index) and i.size == size for i, size in pairs)
            and len(term.axes) == term.node.rank
        ):
            return term
        if term not in self._views:
            self._views[term] = self._view(term)
        return self._views[term]

    def _view(self, term: Term) -> Term:
        node = term.node
        inside = all(map(is_inside, term.indices, node.shape))
        is_entrywise = node.op.is_entrywise and node.op != ops.PUT or node.op == ops.SHORTCUT
        if (
            is_entrywise
            and inside
            and len(term.axes) < node.rank
            and not any(i.has(Clock) for i in term.indices)
        ):
            # Working out the few entries again is cheaper than keeping the whole array for them.
            if node.op == ops.SHORTCUT:
                quick, careful, *tested = term.operands
                return self.shortcut(quick, careful, node.detail, *tested)
            return self.apply(node.op, *term.operands)
        if node.op == ops.POSITIONS and inside:
            return self.viewed(self.whole(term.indices[0] - first_of(node.shape[0])))
        # A product may exist only in blocks of rows, and those can give a diagonal only by its positions.
        is_diagonal = node.is_dense_product and len(set(term.indices)) < node.rank
        if not is_diagonal and all(is_whole(index) and affine(index) for index in term.indices):
            axes = dict.fromkeys(axis for index in term.indices for axis in in_order(free_indices(index)))
            return self._strided(term, list(axes))
        return self._gathered(term)

    def _strided(self, term: Term, axes: Sequence[Index]) -> Term:
        picks, is_simple = [], True
        for index, size in zip(term.indices, term.node.shape, strict=True):
            start, steps = affine(index) or (S.Zero, {})
            start += sum(step * first_of(axis.size) for axis, step in steps.items()) - first_of(size)
            picks.append(
                Pick(start.expand(), tuple((axes.index(axis), step) for axis, step in steps.items()))
            )
            is_simple &= list(steps.values()) in ([], [1]) and (
                is_numbered(index, size) or is_inside(index, size)
            )
        return self._on_arrays(ops.VIEW if is_simple else ops.WINDOW, [term.node], axes, tuple(picks))

    def _gathered(self, term: Term) -> Term:
        own, places, masks = [], {}, []
        for k, (index, size) in enumerate(zip(term.indices, term.node.shape, strict=True)):
            if isinstance(index, Index) and index.size == size and index not in own:
                own.append(index)
                continue
            own.append(Index(f"@{k}", size))
            above, below = fraction(together(index)) if not is_whole(index) else (index, S.One)
            place = self.whole(above - below * first_of(size))
            if below != 1:
                rounded = self.apply(ops.FLOOR_DIVIDE, place, self.whole(below))
                masks.append(
                    self.apply(ops.SAME, self.apply(ops.MULTIPLY, rounded, self.whole(below)), place)
                )
                place = rounded
            if below != 1 or not is_inside(index, size):
                clipped = self.apply(ops.CLIP, place, self.whole(0), self.whole(size - 1))
                masks.append(self.apply(ops.SAME, clipped, place))
                place = clipped
            places[own[-1]] = place
        return reduce(
            partial(self.apply, ops.MULTIPLY), masks, self.take(Term(term.node, tuple(own)), places)
        )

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
            nodes = [operand.node for operand in operands]
            keeps_kind = op not in (ops.CAST, ops.PUT) and not op.compares
            whole = op in ops.WHOLE or bool(nodes) and nodes[0].whole and keeps_kind and op != ops.LOOP
            self._nodes[key] = ArrayNode(
                *key, serial=len(self._nodes), whole=whole, selects=_selects(op, nodes)
            )
        return Term(self._nodes[key], tuple(kept))


def _counted_from_zero(expr: Expr) -> Expr:
    """The same number, if indices and labels count from 0. Those inside a label stay as they are."""
    if isinstance(expr, Index | Label):
        return expr + first_of(expr.size)
    return expr.func(*map(_counted_from_zero, expr.args)).expand(deep=False) if expr.args else expr


def _selects(op: Operation, operands: Sequence[ArrayNode]) -> bool:
    if op in (ops.ADD, ops.SUBTRACT):
        return all(node.selects for node in operands)
    if op in (ops.DIVIDE, ops.QUOTIENT, ops.POWER, ops.SHORTCUT):
        return operands[0].selects
    if op == ops.PUT:
        return operands[0].selects or operands[0].op == ops.CONSTANT and operands[0].detail == 0
    return bool(op.compares) or op in _KEEP_ZEROS and any(node.selects for node in operands)


def is_tame(node: ArrayNode) -> bool:
    """Whether it is neither infinite nor undefined, by its form."""
    if node.op == ops.CONSTANT:
        return bool(node.detail.is_finite)
    return node.op in (ops.LENGTH, ops.CAST) or bool(node.op.compares) and node.operands[0].node.whole


def _selecting(op: Operation, terms: tuple[Term, ...]) -> tuple[Operation, tuple[Term, ...]]:
    """A guard selects: where it has left a zero, the other factor need not have a value."""
    if op == ops.DIVIDE and terms[0].node.selects and not is_tame(terms[1].node):
        return ops.QUOTIENT, terms
    if op != ops.MULTIPLY:
        return op, terms
    first, second = (a.node.selects and not is_tame(b.node) for a, b in (terms, terms[::-1]))
    if first and second:
        return ops.MUTUAL, terms
    return (ops.WEIGHTED, terms if first else terms[::-1]) if first or second else (op, terms)
