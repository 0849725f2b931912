"""The statements that work out single entries in a compiled loop. A view only changes the indices."""

from collections.abc import Callable, Sequence

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.numpy_text import OPERATORS, number
from derive.codegen.terms import ArrayNode

Subscripts = tuple[str, ...]
# The array that holds a node and the index of an entry in it, or None if the node has to be worked out.
Find = Callable[[ArrayNode, Subscripts], tuple[str, str] | None]


class Entries:
    """Where a `guard` is false, the indices may lie outside the arrays, and nothing is read."""

    def __init__(self, find: Find, size: Callable[[Expr], str]) -> None:
        self._find, self._size = find, size
        self._known: dict[tuple[ArrayNode, Subscripts, str], str] = {}
        self.lines: list[str] = []

    def named(self, code: str) -> str:
        self.lines.append(f"value{len(self.lines)} = {code}")
        return f"value{len(self.lines) - 1}"

    def value(self, node: ArrayNode, at: Subscripts, guard: str = "") -> str:
        if node.op == ops.CONSTANT:
            return f"real({number(node.detail).code})"
        if (key := (node, at, guard)) not in self._known:
            if not (found := self._find(node, at)):
                code = self._worked_out(node, at, guard)
            elif not node.rank:
                code = found[0]
            else:
                code = f"{found[0]}.where({guard}, ({found[1]}))" if guard else f"{found[0]}[{found[1]}]"
            self._known[key] = code if code.isidentifier() else self.named(code)
        return self._known[key]

    def operands(self, node: ArrayNode, at: Subscripts, guard: str = "") -> list[str]:
        return [self.value(array, tuple(at[loop] for loop in loops), guard) for array, loops in node.operands]

    def _worked_out(self, node: ArrayNode, at: Subscripts, guard: str) -> str:
        if node.op in (ops.COUNT, ops.LENGTH):
            return f"{'whole' if node.whole else 'real'}({self._size(node.detail)})"
        if node.op == ops.POSITIONS:
            return f"whole({at[0]})"
        array = node.operands[0].node
        if node.op in (ops.VIEW, ops.WINDOW):
            places = [self._position(start, [(at[k], n) for k, n in steps]) for start, steps in node.detail]
            moved = [
                k
                for k, place in enumerate(places)
                if place not in at or node.shape[at.index(place)] != array.shape[k]
            ]
            return self.bounded(array, places, moved if node.op == ops.WINDOW else [], guard)
        if node.op == ops.TAKE:  # labels were checked, but their array may have been written to since
            picks = [
                self.value(p, tuple(at[loop] for loop in loops), guard) for p, loops in node.operands[1:]
            ]
            labelled = [k for k, read in enumerate(node.operands[1:]) if read.node.op != ops.POSITIONS]
            own = [
                at[read.loops[0]] if k not in labelled else picks[k]
                for k, read in enumerate(node.operands[1:])
            ]
            return self.bounded(array, [*own, *at[node.detail :]], labelled, guard)
        if node.op == ops.PADDED:
            steps = self.bounded(node.operands[1].node, [f"({at[0]} - 1)", *at[1:]], [0], guard)
            return f"select(whole({at[0]}) == 0, {self.value(array, at[1:], guard)}, {steps})"
        values = self.operands(node, at, guard)
        if node.op in OPERATORS:
            return OPERATORS[node.op][0].format(*values)
        return f"{node.op.call.numba}({', '.join(values)})" if node.op.call else values[0]

    def _position(self, start: Expr, steps: list[tuple[str, Expr]]) -> str:
        terms = [index if n == 1 else f"({self._size(n)}) * {index}" for index, n in steps]
        terms += [self._size(start)] if start != 0 or not terms else []
        return terms[0] if len(terms) == 1 and terms[0].isalnum() else f"({' + '.join(terms)})"

    def bounded(
        self, array: ArrayNode, places: Sequence[str], axes: Sequence[int], guard: str, beyond: str = "0"
    ) -> str:
        """An entry that may lie outside these axes."""
        tests = [f"within({places[k]}, {self._size(array.shape[k])})" for k in axes]
        if not tests:
            return self.value(array, tuple(places), guard)
        inside = self.named(" & ".join([*tests, guard] if guard else tests))
        return f"select({inside}, {self.value(array, tuple(places), inside)}, {beyond})"
