"""A first look over all statements: how each name and letter is used. It decides nothing."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

from derive.meaning.spelling import (
    Written,
    as_name,
    call_brackets,
    factors_of,
    is_transpose,
    items,
    letter,
    letters_in,
    name_of,
    sup_of,
    written,
)
from derive.meaning.statements import Statements
from derive.syntax import tree
from derive.syntax.tree import Node

_MINUS_T = tree.Negate(tree.Symbol("T"))
_TOP, _ZERO = tree.Symbol("top"), tree.Number("0")
_LOGARITHMS = ("log", "ln", "exp", "softmax", "logsumexp")
_NABLA = tree.Symbol("nabla", "operator")


@dataclass(frozen=True, eq=False, slots=True)
class Use:
    name: Written
    node: Node
    brackets: tree.Group | None  # those that follow it, as they would a function
    statement: int
    in_script: bool


def bound_letters(node: tree.BigOperator) -> list[str]:
    r"""The letters that `\sum_{i,j}`, `\sum_{k=1}` or `\sum_{j: t_j > 0}` binds."""
    parts = node.lower.items if isinstance(node.lower, tree.Sequence) else [node.lower]
    heads = [part.members[0] if isinstance(part, tree.Relation) else part for part in parts if part]
    if not any(isinstance(part, tree.Relation) and part.operators == ("in",) for part in parts):
        return [name for head in heads for item in items(head) if (name := letter(item))]
    return [name for head in heads for name in member_letters(head)]


def member_letters(member: Node) -> list[str]:
    r"""The letters that run when `member` runs over a set: i for `i` and `x_i`, x and y for `(x, y)`."""
    match member:
        case tree.Group("(", body):
            return member_letters(body)
        case tree.Script(_, sub, sup):
            return [name for script in (sub, sup) if script for name in member_letters(script)]
        case tree.Sequence(parts) | tree.Juxtaposition(parts):
            return [name for part in parts for name in member_letters(part)]
    return [name] if (name := letter(member)) else []


def _is_transposing(mark: Node, leading: Container[int]) -> bool:
    return is_transpose(mark) and (mark == _TOP or id(mark) in leading)


class _Tally:
    """The census of one side of a statement."""

    def __init__(self, side: Node, statement: int) -> None:
        self.statement = statement
        self.uses: list[Use] = []
        self.summed: set[str] = set()
        self.binders: list[tree.BigOperator] = []
        self.has_exponential = self.has_logarithm = self.has_bare_gradient = False
        self.leading: set[int] = set()  # the superscripts of factors that others follow
        self._visit(side, None, False)

    def _visit(self, node: Node, brackets: tree.Group | None, in_script: bool) -> None:
        if name := written(as_name(node) if brackets else node):
            self.uses.append(Use(name, node, brackets, self.statement, in_script))
            self._visit_scripts(name)
        elif isinstance(node, tree.Juxtaposition):
            self.has_bare_gradient |= _NABLA in node.items
            self._note_leading(node.items[:-1])
            for item, after in zip(node.items, [*node.items[1:], Node()], strict=True):
                self._visit(item, call_brackets(after), in_script)
        elif isinstance(node, tree.NamedCall) and node.function.isalnum():
            group = tree.Group("(", tree.Sequence(node.arguments))
            self._visit(tree.Symbol(node.function, "text", start=node.start), group, in_script)
            for argument in node.arguments:
                self._visit(argument, None, in_script)
        else:
            if isinstance(node, tree.Multiply):
                self._note_leading(
                    factors_of(o)[-1]
                    for o, op in zip(node.operands, node.operators, strict=False)
                    if "/" not in op
                )
            self.has_logarithm |= isinstance(node, tree.Symbol) and node.name in _LOGARITHMS
            if isinstance(node, tree.BigOperator):
                self.binders.append(node)
                self.summed.update(bound_letters(node))
            scripts, transpose = _index_scripts(node), sup_of(node)
            for child in tree.children(node):
                if not (child is transpose and child in (tree.Symbol("T"), _MINUS_T)):
                    self._visit(child, None, in_script or any(child is s for s in scripts))

    def _visit_scripts(self, name: Written) -> None:
        """The x of `e^x` is a value. A lone letter above any other name may be a label, and is no use."""
        is_power_of_e = name.stem == "e" and bool(name.above) and not name.below
        is_power_of_e = is_power_of_e and not _is_transposing(name.above[0], self.leading)
        self.has_exponential |= is_power_of_e
        for script in (*name.below, *name.above):
            if script in name.below:
                self._visit(script, None, True)
            elif is_power_of_e:
                self._visit(script, None, False)
            elif not isinstance(script, tree.Symbol) and script != _MINUS_T:
                self._visit(script, None, isinstance(script, tree.Group))

    def _note_leading(self, factors: Iterable[Node]) -> None:
        self.leading.update(id(factor.sup) for factor in factors if isinstance(factor, tree.Script))


@tree.remembered
def _tallies(side: Node) -> dict[int, _Tally]:
    """By the number of the statement. Notes read the same side many times over."""
    return {}


def _tally(side: Node, statement: int) -> _Tally:
    known = _tallies(side)
    if statement not in known:
        known[statement] = _Tally(side, statement)
    return known[statement]


class Census:
    """Statements are numbered with the definitions first, then the equations."""

    def __init__(self, statements: Statements) -> None:
        bodies = [[definition.body] for definition in statements.definitions]
        numbered = enumerate([*bodies, *statements.equations])
        tallies = [_tally(side, number) for number, sides in numbered for side in sides]
        self.uses = [use for tally in tallies for use in tally.uses]
        self.binders = [(tally.statement, binder) for tally in tallies for binder in tally.binders]
        self.has_exponential = any(tally.has_exponential for tally in tallies)
        self.has_logarithm = any(tally.has_logarithm for tally in tallies)
        self.has_bare_gradient = any(tally.has_bare_gradient for tally in tallies)  # a ∇ with no subscript
        self._leading = {mark for tally in tallies for mark in tally.leading}
        self.summed: dict[int, set[str]] = defaultdict(set)  # by statement
        self._by_statement: dict[int, list[Use]] = defaultdict(list)
        for tally in tallies:
            self.summed[tally.statement] |= tally.summed
            self._by_statement[tally.statement] += tally.uses
        self.all_summed = set().union(*self.summed.values())
        self.by_stem: dict[str, list[Use]] = defaultdict(list)
        for use in self.uses:
            self.by_stem[use.name.stem].append(use)
        values = [use.name for use in self.uses if not (use.in_script or use.brackets)]
        self._values = {name.stem for name in values}
        self._alone = {name.stem for name in values if not name.below}

    def is_transposing(self, mark: Node) -> bool:
        """Whether a superscript is ⊤, or a T that another factor follows."""
        return _is_transposing(mark, self._leading)

    def in_statement(self, number: int) -> list[Use]:
        return self._by_statement[number]

    def stands_alone(self, stem: str) -> bool:
        """Whether the name is somewhere a value, with no subscript."""
        return stem in self._alone

    def is_value(self, stem: str) -> bool:
        """Whether the name is somewhere a value, with or without a subscript."""
        return stem in self._values

    def starts_at_zero(self) -> set[str]:
        """The letters that some sum starts at 0."""
        starts = [
            part for _, node in self.binders for part in items(node.lower) if isinstance(part, tree.Relation)
        ]
        return {name for part in starts if part.members[-1] == _ZERO for name in letters_in(part)}


def _index_scripts(node: Node) -> tuple[Node | None, ...]:
    """The places where a letter is an index. Below ∇ it is a value."""
    match node:
        case tree.Script(base, sub) if name_of(base) != "nabla":
            return (sub,)
        case tree.BigOperator(_, lower, upper):
            return lower, upper
    return ()
