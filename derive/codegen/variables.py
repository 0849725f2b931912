"""Names in generated code. The user's names are kept unless the code itself needs them."""

import builtins
import keyword
from collections.abc import Hashable, Iterable
from itertools import chain, count

from sympy import Expr, floor, fraction, together

from derive.codegen import operations as ops
from derive.codegen.positions import without_new_axes
from derive.codegen.terms import ArrayNode
from derive.core.names import python_name
from derive.core.nodes import Size
from derive.errors import FormulaError
from derive.runtime.namespace import LIBRARY

RESERVED = frozenset(
    {
        *dir(builtins),
        *LIBRARY,
        *keyword.kwlist,
        "dtype",
        "scipy",
        "fused",
        "fail",
        "Pull",
        "scaled",
        "contiguous",
    }
)


class Variables:
    """One namespace, in which each thing has one name and no two share it."""

    def __init__(self, function: str) -> None:
        self.function = function
        self._names: dict[Hashable, str] = {}
        self._taken = {*RESERVED}

    def name(self, thing: Hashable, suggestion: str) -> str:
        if thing not in self._names:
            numbered = (f"{suggestion}_{k}" if suggestion else f"t{k - 1}" for k in count(2))
            candidates = chain([suggestion] if suggestion else [], numbered)
            self._names[thing] = next(name for name in candidates if name not in self._taken)
            self._taken.add(self._names[thing])
        return self._names[thing]

    def input(self, name: str) -> str:
        return self.name(name, python_name(name))

    def size(self, size: Expr) -> str:
        """The length of an axis, or an expression of some, as an integer."""
        size = without_new_axes(size)
        if isinstance(size, Size):
            return size.name if size.name.isdigit() else self.name(size, python_name(size.name))
        if isinstance(size, floor):
            above, below = (self._operand(part) for part in fraction(together(size.args[0])))
            return f"({above} // {below})"
        if size.is_Add:
            terms = sorted(size.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
            return " + ".join(map(self.size, terms)).replace("+ -", "- ")
        if size.is_Mul:
            return " * ".join(map(self._operand, size.args)).replace("-1 * ", "-")
        if size.is_Pow and size.exp.is_Integer and size.exp > 0:
            return f"{self._operand(size.base)} ** {size.exp}"
        if not size.is_Integer:
            raise FormulaError(f"the length {size} is not a whole number")
        return str(size)

    def _operand(self, size: Expr) -> str:
        return f"({self.size(size)})" if without_new_axes(size).is_Add else self.size(size)

    def product(self, sizes: Iterable[Expr]) -> str:
        return " * ".join(map(self._operand, sizes)) or "1"

    def stage(self, stage: Hashable) -> str:
        return self.name(stage, f"_{self.function.lstrip('_')}_rows")

    def node(self, node: ArrayNode) -> str:
        if node.op == ops.STATE:
            return self.node(node.operands[0].node)
        if node.op in (ops.INPUT, ops.LABELS):
            return self.input(node.detail)
        if node.op == ops.LENGTH:
            return self.name(
                node, f"{length}_float" if (length := self.size(node.detail)).isidentifier() else ""
            )
        return self.name(node, node.name)
