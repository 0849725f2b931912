"""Names in generated code. The user's names are kept unless the code itself needs them."""

import builtins
import keyword
from collections.abc import Hashable
from itertools import chain, count

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.graph import Node
from derive.core.names import python_name
from derive.runtime import arguments, rows, special

RESERVED = frozenset(
    {
        *dir(builtins),
        *dir(arguments),
        *dir(rows),
        *dir(special),
        *keyword.kwlist,
        "dtype",
        "scipy",
        "in_blocks",
        "Fused",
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
        """The length of an axis, as an integer."""
        return str(size) if size.is_Integer else self.name(size, python_name(size.name))

    def stage(self, stage: Hashable) -> str:
        return self.name(stage, f"_{self.function.lstrip('_')}_rows")

    def node(self, node: Node) -> str:
        if node.op == ops.INPUT:
            return self.input(node.detail)
        if node.op == ops.LENGTH:
            return self.name(node, f"{self.size(node.detail)}_float")
        return self.name(node, node.name)
