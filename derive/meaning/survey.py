"""A first look over all statements: which are definitions or declarations, and what names they bring."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from derive.errors import FormulaError
from derive.meaning.spelling import SQUARED, Mention, Speller, items, letter, refuse, stem
from derive.syntax import tree
from derive.syntax.tree import Node

MOST_DEFINITIONS = 400


@dataclass(frozen=True)
class Statement:
    """`mention` = `body`. With parameters, as in `f(x) = ...`, it may be a function."""

    left: Node
    mention: Mention
    body: Node
    parameters: tuple[Node, ...] | None


@dataclass(frozen=True)
class Declaration:
    node: Node
    indices: int  # how many come before the declared axes, as in `x_n \in R^D`
    sizes: tuple[Node, ...]


@dataclass
class Survey:
    definitions: dict[str, Statement] = field(default_factory=dict)
    functions: dict[str, Statement] = field(default_factory=dict)
    declarations: dict[str, Declaration] = field(default_factory=dict)
    size_names: set[str] = field(default_factory=set)
    averaged: set[str] = field(default_factory=set)  # names that stand alone under a fraction bar
    plain: set[str] = field(default_factory=set)  # names seen other than as a function or as the T of `^T`
    summed: set[str] = field(default_factory=set)  # letters that some sum binds
    labelled: set[str] = field(default_factory=set)
    index_counts: set[tuple[str, int]] = field(default_factory=set)
    has_exponential: bool = False

    def __post_init__(self) -> None:
        self.speller = Speller(self.labelled, self.index_counts)

    def read(self, statements: tuple[Node, ...], assumptions: list[Node]) -> None:
        formulas = [statement for statement in (*statements, *assumptions) if not _declared(statement)]
        nodes = [node for statement in formulas for node in tree.walk(statement)]
        for node in nodes:
            if isinstance(node, tree.BigOperator):
                self.summed.update(
                    str(letter(part)) for part in tree.walk(node.lower or node) if letter(part)
                )
                self._note_size(node.upper)
        for statement in statements:
            self._declare(statement)
        self._note_uses(nodes)
        for statement in statements:
            if not _declared(statement) and not is_remark(statement):
                self._define(statement)
        self._find_functions([node for s in self.definitions.values() for node in tree.walk(s.body)])
        if not self.definitions:
            raise FormulaError("there is no definition to differentiate, such as `L = \\sum_i x_i^2`")

    def whole_name(self, node: Node) -> str | None:
        """The name of a size or a declared array: its whole subscript is part of it."""
        mention = self.speller.mention(node, ())
        if mention is None or mention.power:
            return None
        if not mention.indices:
            return mention.name
        base, caret, layer = mention.name.partition("^")
        labels = [letter(index) for index in mention.indices]
        return f"{base}_{{{''.join(map(str, labels))}}}{caret}{layer}" if all(labels) else None

    def _note_size(self, node: Node | None) -> None:
        node = node.terms[0] if isinstance(node, tree.Add) else node
        if isinstance(node, tree.Number):
            self.size_names.add(node.text)
        elif node and (name := self.whole_name(node)):
            self.size_names.add(name)
            self.labelled.add(name)

    def _declare(self, statement: Node) -> None:
        for node, space in _declared(statement):
            shape = space.sup if isinstance(space, tree.Script) else None
            is_product = isinstance(shape, tree.Multiply) and set(shape.operators) == {"times"}
            sizes = (
                shape.operands
                if isinstance(shape, tree.Multiply) and is_product
                else (shape,)
                if shape
                else ()
            )
            mention = self.speller.mention(node, self.summed)
            is_family = mention and mention.indices and all(letter(i) in self.summed for i in mention.indices)
            name = mention.name if mention and is_family else self.whole_name(node)
            if mention is None or name is None:
                raise refuse("expected a name to declare", node)
            if name in self.declarations:
                raise refuse(f"the shape of {name} is declared twice", node)
            self.declarations[name] = Declaration(node, len(mention.indices) if is_family else 0, sizes)
            self.labelled.add(name)
            for size in sizes:
                self._note_size(size)

    def _note_uses(self, nodes: list[Node]) -> None:
        hidden: set[int] = set()  # symbols that are a function or a transpose here
        for node in nodes:
            match node:
                case tree.Juxtaposition(parts):
                    called = [a for a, b in zip(parts, parts[1:], strict=False) if call_brackets(b)]
                    hidden.update(id(part.base if isinstance(part, tree.Script) else part) for part in called)
                case tree.Fraction(_, below):
                    self.averaged.update(str(stem(part)) for part in items(below))
                case tree.Script(base, sub, sup):
                    hidden.add(id(sup))
                    self.has_exponential |= base == tree.Symbol("e") and sub is None
                    mention = self.speller.mention(node, self.summed)
                    if mention and mention.indices and all(map(letter, mention.indices)):
                        self.index_counts.add((mention.name, len(mention.indices)))
                case tree.Symbol(name) if id(node) not in hidden:
                    self.plain.add(name)

    def _define(self, statement: Node) -> None:
        if not isinstance(statement, tree.Relation) or statement.operators[0] not in ("=", ":="):
            raise refuse(
                r"expected a definition such as `L = ...`, or a shape such as `x \in \mathbb{R}^D`", statement
            )
        left, body, *more = statement.members
        if more:
            raise refuse("a definition has one `=`; separate definitions with `;`", more[0])
        head, parameters = left, None
        if (
            isinstance(left, tree.Juxtaposition)
            and len(left.items) == 2
            and (group := call_brackets(left.items[1]))
        ):
            head, parameters = left.items[0], tuple(arguments(group))
            if isinstance(left.items[1], tree.Script):  # f(z)_i
                head = tree.Script(head, left.items[1].sub, left.items[1].sup, start=head.start)
        mention = self._left_side(head)
        if mention.name in self.definitions:
            raise refuse(f"{mention.name} is defined twice; give the second its own name", left)
        if mention.name in self.size_names:
            raise refuse(f"{mention.name} is a size, so it cannot be defined as well", left)
        if len(self.definitions) == MOST_DEFINITIONS:
            raise refuse(f"more than the limit of {MOST_DEFINITIONS} definitions", left)
        self.definitions[mention.name] = Statement(left, mention, body, parameters)

    def _left_side(self, head: Node) -> Mention:
        if isinstance(head, tree.Symbol) and head.font == "operator" and head.name != "partial":
            head = tree.Symbol(head.name, "text", start=head.start)
        mention = self.speller.mention(head, self.summed)
        if mention and mention.power == tree.Number("2") and "^" not in mention.name:
            mention = Mention(mention.name + SQUARED, mention.indices, None)
        if mention is None or mention.power:
            hint = r"; a name of several letters is written `\text{loss}`" * isinstance(
                head, tree.Juxtaposition
            )
            raise refuse(f"the left side must be one name, with its indices{hint}", head)
        letters = [letter(index) for index in mention.indices]
        if (
            len(letters) > 2
            and self.summed.isdisjoint(letters[1:])
            and not any(count == len(letters) and name != mention.name for name, count in self.index_counts)
        ):  # L_{reg}
            mention = Mention(self.whole_name(head) or mention.name, (), None)
        for place, index in enumerate(mention.indices):
            if letters[place] is None or letters[place] in letters[:place]:
                raise refuse("the indices of a left side must be different letters", index)
        self.labelled.add(mention.name)
        return mention

    def _find_functions(self, nodes: list[Node]) -> None:
        """`f(x) = ...` is a function if it is called. Otherwise the brackets only list what f needs."""
        for parts in (node.items for node in nodes if isinstance(node, tree.Juxtaposition)):
            for head, following in zip(parts, parts[1:], strict=False):
                name = self.callee(head) if call_brackets(following) else None
                if name in self.definitions and self.definitions[name].parameters is not None:
                    self.functions[name] = self.definitions.pop(name)

    def callee(self, head: Node) -> str | None:
        if isinstance(head, tree.Symbol) and head.font == "operator":
            head = tree.Symbol(head.name, "text", start=head.start)
        mention = self.speller.mention(head, ())
        return mention.name if mention else None


def call_brackets(node: Node) -> tree.Group | None:
    """The brackets of `(x)`, `(x)^2` or `(z)_i`, which could follow a function."""
    base = node.base if isinstance(node, tree.Script) else node
    return base if isinstance(base, tree.Group) and base.bracket in ("(", "[", "{") else None


def arguments(group: tree.Group) -> Iterator[Node]:
    yield from group.body.items if isinstance(group.body, tree.Sequence) else [group.body]


def _declared(statement: Node) -> list[tuple[Node, Node]]:
    r"""The names in `x, y \in S`, each with its set."""
    found: list[tuple[Node, Node]] = []
    waiting: list[Node] = []
    for item in statement.items if isinstance(statement, tree.Sequence) else [statement]:
        if isinstance(item, tree.Relation) and item.operators == ("in",):
            found += [(name, item.members[1]) for name in (*waiting, item.members[0])]
            waiting = []
        else:
            waiting.append(item)
    return [] if waiting else found


def is_remark(statement: Node) -> bool:
    r"""Words, or the range of an index: `\text{where}`, `i = 1, \dots, C`, or the `n` after `\forall`."""
    parts = statement.items if isinstance(statement, tree.Sequence) else (statement,)
    return tree.Symbol("dots") in parts or all(isinstance(part, tree.Text | tree.Symbol) for part in parts)
