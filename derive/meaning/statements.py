"""What is read at once: definitions, declarations and equations, still as syntax."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.choices import refuse
from derive.meaning.shorthands import OVER_AXES
from derive.meaning.spelling import (
    arguments,
    as_name,
    base_of,
    call_brackets,
    factors_of,
    items,
    letter,
    letters_in,
    side_by_side,
)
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
        return _head(self.left)

    @property
    def parameters(self) -> list[Node] | None:
        if isinstance(self.left, tree.NamedCall):
            return list(self.left.arguments)
        _, *rest = factors_of(self.left)
        return arguments(brackets) if len(rest) == 1 and (brackets := call_brackets(rest[0])) else None


@tree.remembered
def _head(left: Node) -> Node:
    head, *rest = factors_of(left)
    head = as_name(head)
    if isinstance(head, tree.NamedCall):
        return tree.Symbol(head.function, "text", start=head.start)
    if len(rest) == 1 and call_brackets(rest[0]):
        scripts = rest[0] if isinstance(rest[0], tree.Script) else None
        return tree.Script(head, scripts.sub, scripts.sup, start=head.start) if scripts else head
    return left if rest else head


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
            shape = (
                shape.body if isinstance(shape, tree.Group) and shape.bracket == "{" else shape
            )  # `R^(m*n)`
            is_product = isinstance(shape, tree.Multiply) and set(shape.operators) <= {"times", "*", ".*"}
            return tuple(tree.children(shape)) if is_product or isinstance(shape, tree.Sequence) else (shape,)
        raise refuse(r"expected a set of numbers, such as `\mathbb{R}^{C \times D}`", self.space)


_NUMBER_SETS = ("R", "Z", "N")


@tree.remembered
def _variants(node: Node) -> dict[Node, Node]:
    """What it has been changed into. The same change then gives the same node, with all that it remembers."""
    return {}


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
        def changed(node: Node) -> Node:
            new = change(node)
            return node if new == node else _variants(node).setdefault(new, new)

        return replace(
            self,
            definitions=[Defining(changed(d.left), changed(d.body)) for d in self.definitions],
            declarations=[Declaring(changed(d.name), d.space) for d in self.declarations],
            equations=[[changed(side) for side in sides] for sides in self.equations],
        )


def sort_statements(nodes: Sequence[Node]) -> Statements:
    """A typed formula's definitions and declarations. An expression with no `=` gets a name."""
    definitions, declarations, loose = [], [], []
    for node in nodes:
        if len(nodes) > 1 and _is_aside(node, nodes):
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
        elif isinstance(left := node.members[0], tree.NamedCall) and left.function == tree.ITEM:
            raise refuse("the left side must be one name: an entry cannot be assigned to", left)
        else:
            definitions.append(Defining(*node.members))
    if len(loose) > 1 or (loose and any(loose[0].start < d.left.start for d in definitions[-1:])):
        raise refuse("an expression with no `=` comes last, and alone; give the others names", loose[0])
    if (
        loose
        and definitions
        and _words_in(loose[0]).isdisjoint(w for d in definitions for w in _words_in(base_of(d.head)))
    ):
        raise refuse("this stands apart from the definitions: join it to one, or give it a name", loose[0])
    taken = set().union(*map(letters_in, nodes))
    name = next(name for name in [*"fFhuv", "value"] if name not in taken)
    definitions += [Defining(_left_side(name, node), node) for node in loose]
    if not definitions:
        raise FormulaError("there is no definition to differentiate, such as `L = \\sum_i x_i^2`")
    if len(definitions) > MOST_DEFINITIONS:
        raise refuse(
            f"more than the limit of {MOST_DEFINITIONS} definitions", definitions[MOST_DEFINITIONS].left
        )
    return Statements(definitions, declarations)


def _words_in(node: Node) -> set[str]:
    symbols = {part.name for part in tree.walk(node) if isinstance(part, tree.Symbol)}
    return symbols | {part.function for part in tree.walk(node) if isinstance(part, tree.NamedCall)}


def _left_side(name: str, body: Node) -> Node:
    r"""The name, with the indices that are free in the body: f_i for `e^{z_i} / \sum_j e^{z_j}`."""
    head, parts = tree.Symbol(name, "text", start=body.start), tree.walk(body)
    binders = [part for part in parts if isinstance(part, tree.BigOperator)]
    if any(binder.lower is None for binder in binders):
        return head
    bound = set().union(*(letters_in(binder.lower) for binder in binders))
    below = [piece for part in parts if isinstance(part, tree.Script) for piece in items(part.sub)]
    free = sorted(habits.ALWAYS_INDICES.intersection(map(letter, below)) - bound)
    if not free or not _words_in(body).isdisjoint(OVER_AXES):
        return head
    indices = side_by_side([tree.Symbol(index, start=body.start) for index in free])
    return tree.Script(head, indices, None, start=body.start)


def _is_aside(statement: Node, nodes: Sequence[Node]) -> bool:
    """A remark, an equation's number `(1)`, or a domain `x > 0`. The y after `f = x y` is none of these."""
    match statement:
        case tree.Group("(", tree.Number()):
            return True
        case tree.Relation(_, operators) if set(operators) <= {"<", ">", "leq", "geq", "neq"}:
            return True
        case tree.Symbol(name, ""):
            lefts = [node.members[0] for node in nodes if isinstance(node, tree.Relation)]
            below = [p.sub for node in nodes for p in tree.walk(node) if isinstance(p, tree.Script) and p.sub]
            return any(name in _words_in(node) for node in (*lefts, *below))
    return is_remark(statement)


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


def is_remark(statement: Node) -> bool:
    r"""Words, or the range of an index: `\text{where}`, `i = 1, \dots, C`, or the `n` after `\forall`."""
    parts = statement.items if isinstance(statement, tree.Sequence) else (statement,)
    if isinstance(statement, tree.Relation) and statement.operators == ("in",):
        space = statement.members[1]
        return isinstance(space, tree.Group) and tree.Symbol("dots") in items(space.body)
    return tree.Symbol("dots") in parts or all(isinstance(p, tree.Text | tree.Symbol) for p in parts)
