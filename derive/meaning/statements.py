"""What is read at once: definitions, declarations and equations, still as syntax."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from derive.errors import FormulaError
from derive.meaning.choices import refuse
from derive.meaning.spelling import arguments, as_name, call_brackets, factors_of, items, letters_in
from derive.syntax import tree
from derive.syntax.tree import Node

MOST_DEFINITIONS = 400


@dataclass(frozen=True)
class Defining:
    """`left` = `body`. The left side is a name, with its indices or parameters."""

    left: Node
    body: Node

    @property
    def head(self) -> Node:
        """The left side without its parameters: `f_i` for `f(z)_i`."""
        head, *rest = factors_of(self.left)
        head = as_name(head)
        if isinstance(head, tree.Call):
            return tree.Symbol(head.function, "text", start=head.start)
        if len(rest) == 1 and call_brackets(rest[0]):
            scripts = rest[0] if isinstance(rest[0], tree.Script) else None
            return tree.Script(head, scripts.sub, scripts.sup, start=head.start) if scripts else head
        return self.left if rest else head

    @property
    def parameters(self) -> list[Node] | None:
        if isinstance(self.left, tree.Call):
            return list(self.left.arguments)
        _, *rest = factors_of(self.left)
        return arguments(brackets) if len(rest) == 1 and (brackets := call_brackets(rest[0])) else None


@dataclass(frozen=True)
class Declaring:
    r"""`name` ∈ `space`."""

    name: Node
    space: Node

    @property
    def lengths(self) -> tuple[Node, ...]:
        """The length of each axis."""
        whole = self.space
        space, shape = (whole.base, whole.sup) if isinstance(whole, tree.Script) else (whole, None)
        name = space.name if isinstance(space, tree.Symbol) else ""
        if shape is None or shape in (tree.Symbol("+"), tree.Symbol("*")):
            if name in _NUMBER_SETS or isinstance(space, tree.Group):
                return ()
        elif name == "S":  # the symmetric matrices
            return shape, shape
        elif name in _NUMBER_SETS or isinstance(space, tree.Group):
            is_product = isinstance(shape, tree.Multiply) and set(shape.operators) <= {"times", "*"}
            return tuple(tree.children(shape)) if is_product or isinstance(shape, tree.Sequence) else (shape,)
        raise refuse(r"expected a set of numbers, such as `\mathbb{R}^{C \times D}`", self.space)


_NUMBER_SETS = ("R", "Z", "N")


@dataclass(frozen=True)
class Statements:
    definitions: Sequence[Defining] = ()
    declarations: Sequence[Declaring] = ()
    equations: Sequence[Sequence[Node]] = ()  # the sides of each; a letter that no sum binds means "for all"
    wanted: Sequence[str] = ()  # names that the caller asks for, which shows that they are names
    is_program: bool = False
    labels: frozenset[str] = frozenset()  # letters that only tell names apart, as the l of one layer does
    has_primed_transposes: bool = False  # X′X

    def roots(self) -> Iterator[Node]:
        for definition in self.definitions:
            yield from (definition.left, definition.body)
        yield from (side for sides in self.equations for side in sides)

    def map(self, change: Callable[[Node], Node]) -> "Statements":
        return replace(
            self,
            definitions=[Defining(change(d.left), change(d.body)) for d in self.definitions],
            declarations=[Declaring(change(d.name), d.space) for d in self.declarations],
            equations=[[change(side) for side in sides] for sides in self.equations],
        )


def sort_statements(nodes: Sequence[Node]) -> Statements:
    """A typed formula's definitions and declarations. An expression with no `=` gets a name."""
    definitions, declarations, loose = [], [], []
    for node in nodes:
        if is_remark(node, len(nodes) == 1):
            continue
        if found := declared(node):
            declarations += found
        elif not isinstance(node, tree.Relation):
            loose.append(node)
        elif node.operators[0] not in ("=", ":="):
            raise refuse(
                r"expected a definition such as `L = ...`, or a shape such as `x \in \mathbb{R}^D`", node
            )
        elif len(node.members) > 2:
            raise refuse("a definition has one `=`; separate definitions with `;`", node.members[2])
        else:
            definitions.append(Defining(*node.members))
    if len(loose) > 1 or (loose and any(loose[0].start < d.left.start for d in definitions[-1:])):
        raise refuse("an expression with no `=` comes last, and alone; give the others names", loose[0])
    taken = set().union(*map(letters_in, nodes))
    name = next(name for name in [*"fFhuv", "value"] if name not in taken)
    definitions += [Defining(tree.Symbol(name, "text", start=node.start), node) for node in loose]
    if not definitions:
        raise FormulaError("there is no definition to differentiate, such as `L = \\sum_i x_i^2`")
    if len(definitions) > MOST_DEFINITIONS:
        raise refuse(
            f"more than the limit of {MOST_DEFINITIONS} definitions", definitions[MOST_DEFINITIONS].left
        )
    return Statements(definitions, declarations)


def declared(statement: Node) -> list[Declaring]:
    r"""The names in `x, y \in S`, each with its set."""
    found: list[Declaring] = []
    waiting: list[Node] = []
    for item in statement.items if isinstance(statement, tree.Sequence) else [statement]:
        if isinstance(item, tree.Relation) and item.operators == ("in",):
            found += [Declaring(name, item.members[1]) for name in (*waiting, item.members[0])]
            waiting = []
        else:
            waiting.append(item)
    return [] if waiting else found


def is_remark(statement: Node, is_alone: bool = False) -> bool:
    r"""Words, or the range of an index: `\text{where}`, `i = 1, \dots, C`, or the `n` after `\forall`."""
    parts = statement.items if isinstance(statement, tree.Sequence) else (statement,)
    if isinstance(statement, tree.Relation) and statement.operators == ("in",):
        space = statement.members[1]
        return isinstance(space, tree.Group) and tree.Symbol("dots") in items(space.body)
    return tree.Symbol("dots") in parts or (
        not is_alone and all(isinstance(p, tree.Text | tree.Symbol) for p in parts)
    )
