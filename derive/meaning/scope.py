"""The arrays of a formula while it is read, and the indices in force at one place."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sympy import Expr, Integer, S

from derive.core.nodes import Delta, Entry, Index, fresh
from derive.meaning.arrays import Array, HasAxes, Undeclared
from derive.meaning.sizes import Sizes
from derive.meaning.spelling import Mention, letter, refuse
from derive.meaning.survey import Survey
from derive.syntax import tree
from derive.syntax.tree import Node

LAST_POSITION = 12  # the largest number that may stand as an index


@dataclass(frozen=True)
class Scope:
    indices: Mapping[str, Index] = field(default_factory=dict)
    parameters: Mapping[str, Array] = field(default_factory=dict)


@dataclass
class Shape:
    sizes: tuple[Expr, ...]
    is_row: bool = False
    is_matrix_notation: bool = True  # and not known only from the indices written on it
    letters: tuple[str, ...] = ()  # as first written


class NeedsDefinition(Exception):
    """The statement uses a name whose definition has not been read yet."""

    def __init__(self, name: str, node: Node) -> None:
        self.name, self.node = name, node


class Names:
    """Gives each use of a name its value, and learns shapes and sizes on the way."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.sizes = survey, Sizes()
        self.shapes: dict[str, Shape] = {}
        self.read: set[str] = set()  # definitions that are done
        self.first_use: dict[str, Node] = {}
        self.tentative: dict[str, Shape] = {}  # inputs that this statement is the first to use
        self.short_of_indices: tuple[str, Node] | None = None
        self.binders: list[tuple[Index, Node]] = []
        self.counts_from_zero = self.has_positions = False
        self._ranks: dict[str, int] = {}
        for name, count in survey.index_counts:
            self._ranks[name] = max(count, self._ranks.get(name, 0))
        for name, declaration in survey.declarations.items():
            sizes = [self.size(node) for node in declaration.sizes]
            is_row = len(sizes) == 2 and sizes[0] == 1 and sizes[1] != 1
            kept = [size for size in sizes if size != 1] if len(sizes) <= 2 else sizes
            self.shapes[name] = Shape((*self.unknown_sizes(declaration.indices), *kept), is_row)

    def unknown_sizes(self, count: int) -> tuple[Expr, ...]:
        return tuple(self.sizes.unknown() for _ in range(count))

    def size(self, node: Node) -> Expr:
        name = node.text if isinstance(node, tree.Number) else self.survey.whole_name(node)
        if name is None or (
            isinstance(node, tree.Number) and not (name.isdigit() and 0 < len(name.lstrip("0")) < 12)
        ):
            raise refuse("a size must be one name or a positive whole number", node)
        return self.sizes.named(name)

    def is_users(self, name: str, scope: Scope) -> bool:
        """Whether the user has given the name a meaning, which then overrides its usual one."""
        known = self.survey.definitions, self.survey.declarations, self.survey.functions, scope.parameters
        return any(name in names for names in known)

    def new_index(self, name: str, size: Expr | None = None) -> Index:
        index = fresh(self.sizes.unknown() if size is None else size)
        self.sizes.note_letter(index.size, name)
        return index

    def index(self, node: Node, scope: Scope) -> Expr:
        name = letter(node)
        if name is not None and name in scope.indices:
            return scope.indices[name]
        if isinstance(node, tree.Number) and node.text.isdigit():
            if len(node.text) > 2 or not 1 <= int(node.text) <= LAST_POSITION:
                raise refuse(f"a number as an index counts from 1, up to {LAST_POSITION}", node)
            self.has_positions = True
            return Integer(node.text)
        if name is None:
            hint = r"; select a class with a one-hot vector, as in `\sum_i y_i p_i`" * isinstance(
                node, tree.Script
            )
            raise refuse(f"an index must be one letter or a number{hint}", node)
        raise refuse(
            f"the index {name} is free on the right side only: sum over it, or put it on the left side too "
            rf"(a sum ends at the next + or -; a label is written `_{{\text{{old}}}}` or declared)",
            node,
        )

    def indexed(self, value: Array, nodes: list[Node], scope: Scope, what: str = "this") -> Array:
        """Fix the first axes of `value`."""
        if len(nodes) > len(value.axes):
            count = f"{len(nodes)} indices" if len(nodes) > 1 else "an index"
            raise refuse(f"{what} is {value.kind}, but has {count} here", nodes[len(value.axes)])
        indices = [self.index(node, scope) for node in nodes]
        for node, index, axis in zip(nodes, indices, value.axes, strict=False):
            if not index.is_Integer:
                self.sizes.equate(index.size, axis.size, node)
            elif (size := self.sizes.find(axis.size)).is_Integer and index > size:
                raise refuse(f"{what} has only {size} entries along this axis", node)
        rest = value.axes[len(nodes) :]
        return Array(value.at(*indices), rest, value.is_row and bool(rest))

    def value(self, mention: Mention, node: Node, scope: Scope) -> Array:
        name, nodes = mention.name, list(mention.indices)
        if name in scope.parameters:
            argument = scope.parameters[name].renamed()
            return self.indexed(argument, nodes, scope, name) if nodes else argument
        if name in self.survey.functions:
            raise refuse(f"{name} is a function, so it needs its arguments in brackets", node)
        if name in self.survey.definitions:
            if name not in self.read:
                raise NeedsDefinition(name, node)
        elif name not in self.shapes and (constant := self._constant(name, nodes, node, scope)) is not None:
            return constant
        self.first_use.setdefault(name, node)
        shape = self.shapes.get(name) or self._tentative_shape(name, nodes)
        if not shape.letters and len(nodes) == len(shape.sizes) and all(map(letter, nodes)):
            shape.letters = tuple(str(letter(index)) for index in nodes)
        axes = tuple(map(fresh, shape.sizes))
        value = self.indexed(Array(Entry(name, *axes), axes, shape.is_row), nodes, scope, name)
        if value.axes and not shape.is_matrix_notation:
            self.short_of_indices = name, node
        if value.axes or name in self.shapes:
            return value
        if not nodes and isinstance(node, tree.Symbol) and node.font == "bold":
            raise HasAxes(name, 2 if name.isupper() else 1)
        return Array(value.entry, undeclared=(Undeclared(name, len(nodes), node),))

    def _tentative_shape(self, name: str, nodes: list[Node]) -> Shape:
        if name not in self.tentative:
            rank = max(len(nodes), self._ranks.get(name, 0))
            self.tentative[name] = Shape(self.unknown_sizes(rank), is_matrix_notation=False)
        return self.tentative[name]

    def _constant(self, name: str, nodes: list[Node], node: Node, scope: Scope) -> Array | None:
        """What a name stands for by convention, if the user has not given it another meaning."""
        if name == r"\delta" and len(nodes) == 2:
            return Array(self.delta(nodes[0], nodes[1], scope))
        if name in self.survey.size_names:
            if nodes:
                raise refuse(f"{name} is a size, so it takes no index", node)
            return Array(self.sizes.named(name))
        if nodes or name in self._ranks:
            return None
        if name in scope.indices:
            raise refuse(f"{name} is an index here, and cannot also be a number", node)
        if name == r"\pi" or (node == tree.Symbol("e") and self.survey.has_exponential):
            return Array(S.Pi if name == r"\pi" else S.Exp1)
        if isinstance(node, tree.Symbol) and name == "I" and node.font in ("bold", "blackboard"):
            row = fresh(self.sizes.unknown())
            column = fresh(row.size)
            return Array(Delta(row, column), (row, column))
        if name == "I" and any(len(declared.sizes) == 2 for declared in self.survey.declarations.values()):
            raise refuse(r"write `\mathbf{I}` for the identity matrix, or declare the shape of I", node)
        return None

    def delta(self, first: Node, second: Node, scope: Scope) -> Expr:
        a, b = self.index(first, scope), self.index(second, scope)
        if not (a.is_Integer or b.is_Integer):
            self.sizes.equate(a.size, b.size, second)
        return Delta(a, b)
