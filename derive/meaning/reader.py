"""Statements to a `Formula`: read the definitions in the order that they need, then settle the sizes."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from operator import sub
from typing import TypeAlias, TypeVar

from sympy import Basic, Equality, Expr

from derive.core import nodes
from derive.core.formula import Assumption, Definition, Formula
from derive.core.names import python_name, unused_letter
from derive.core.nodes import Entry, Index, Total, free_indices, rename
from derive.errors import FormulaError
from derive.meaning import arrays
from derive.meaning.arrays import HasAxes
from derive.meaning.expressions import Reader
from derive.meaning.from_sympy import as_tree
from derive.meaning.scope import Names, NeedsDefinition, Scope, Shape
from derive.meaning.spelling import SQUARED, Speller, items, letter, refuse
from derive.meaning.survey import Statement, Survey, is_remark
from derive.syntax import parse, parse_statements, tree
from derive.syntax.tree import Node

Source: TypeAlias = str | Equality | Sequence[str | Equality]
MOST_LOOPS = 8  # the free indices of a definition and its nested sums: checking takes 3 to this power
_T = TypeVar("_T")


def read_formula(source: Source, assume: Source = ()) -> tuple[Formula, str]:
    """The formula, and the name of the definition written last."""
    statements, text = _parsed(source)
    assumed, assumed_text = _parsed(assume)
    with _pointing_into(text):
        survey = Survey()
        survey.read(statements, list(assumed))
        builder = _Builder(Names(survey))
        builder.define_all()
    with _pointing_into(assumed_text):
        assumptions = [builder.assumption(node) for node in assumed if not is_remark(node)]
    with _pointing_into(text):
        return builder.formula(assumptions), list(survey.definitions)[-1]


def resolve_name(formula: Formula, written: str | Basic, demand: str, among: Sequence[str]) -> str:
    r"""The name that `written` means, in LaTeX (`\hat{y}`, `z_j`) or in Python (`y_hat`)."""
    text = str(written).strip()
    spellings: dict[str, str] = {}
    for name in formula.entries:
        spellings |= {python_name(name).rstrip("_"): name, python_name(name): name, name: name}
    if text not in spellings:
        with suppress(FormulaError):
            mention = Speller(formula.entries, ()).mention(parse(text), ())
            if mention and not mention.power and all(map(letter, mention.indices)):
                spellings[text] = mention.name
    if spellings.get(text) not in among:
        raise FormulaError(f"{demand}: {', '.join(among)}", 0, text)
    return spellings[text]


def _parsed(source: Source) -> tuple[tuple[Node, ...], str | None]:
    pieces = [source] if isinstance(source, str | Basic) or not isinstance(source, Sequence) else list(source)
    if all(isinstance(piece, str) for piece in pieces):
        text = ";\n".join(pieces)
        return parse_statements(text), text
    if not all(isinstance(piece, Equality) for piece in pieces):
        raise FormulaError("a formula is LaTeX text or a list of SymPy Eq")
    return tuple(map(as_tree, pieces)), None


@contextmanager
def _pointing_into(text: str | None) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        raise (error if text is None else error.within(text)) from None


class _Builder:
    def __init__(self, names: Names) -> None:
        self.names, self.survey, self.sizes = names, names.survey, names.sizes
        self.definitions: list[Definition] = []

    def define_all(self) -> None:
        for name in self.survey.definitions:
            waiting = [] if name in self.names.read else [name]
            while waiting:
                try:
                    self._attempt(self._define, self.survey.definitions[waiting[-1]])
                    waiting.pop()
                except NeedsDefinition as need:
                    if need.name in waiting:
                        cycle = " → ".join([*waiting[waiting.index(need.name) :], need.name])
                        is_label = (
                            need.name == waiting[-1] and self.survey.definitions[need.name].mention.indices
                        )
                        hint = (
                            r" (a small letter below is an index; a label is `_{\text{t}}`)"
                            if is_label
                            else ""
                        )
                        raise refuse(f"a cycle of definitions: {cycle}{hint}", need.node) from None
                    waiting.append(need.name)

    def _attempt(self, action: Callable[..., _T], statement: Statement | Node) -> _T:
        """Read a statement, and again each time that it shows an undeclared name to be an array."""
        binders = len(self.names.binders)
        while True:
            self.names.tentative, self.names.short_of_indices = {}, None
            try:
                result = action(statement)
            except (HasAxes, NeedsDefinition) as interruption:
                del self.names.binders[binders:]
                if not isinstance(interruption, HasAxes):
                    raise
                self.names.shapes[interruption.name] = Shape(self.names.unknown_sizes(interruption.rank))
            else:
                self.names.shapes |= self.names.tentative
                return result

    def _define(self, statement: Statement) -> None:
        name, written = statement.mention.name, statement.mention.indices
        indices = {str(letter(node)): self.names.new_index(str(letter(node))) for node in written}
        value = Reader(self.names).read(statement.body, Scope(indices))
        for node, index in zip(written, indices.values(), strict=True):
            if index not in free_indices(value.entry):
                raise refuse(f"the index {letter(node)} is on the left side only", node)
        if len(indices) + len(value.axes) + nodes.height(value.entry) > MOST_LOOPS:
            raise refuse(f"more than the limit of {MOST_LOOPS} indices are in use at once", statement.left)
        uses_indices = indices or any(
            isinstance(node, tree.BigOperator) for node in tree.walk(statement.body)
        )
        if value.axes and uses_indices and self.names.short_of_indices:
            raise refuse(
                f"{self.names.short_of_indices[0]} lacks an index here", self.names.short_of_indices[1]
            )
        axes = (*indices.values(), *value.axes)
        shape = Shape(tuple(axis.size for axis in axes), value.is_row, bool(value.axes), tuple(indices))
        if declared := self.names.shapes.get(name):
            if len(declared.sizes) != len(axes):
                raise refuse(
                    f"{name} is declared with {len(declared.sizes)} axes, but has {len(axes)}", statement.left
                )
            for first, second in zip(declared.sizes, shape.sizes, strict=True):
                self.sizes.equate(first, second, statement.left)
            shape.is_matrix_notation = True
        self.names.shapes[name] = shape
        self.names.read.add(name)
        self.names.first_use[name] = statement.left
        self.definitions.append(Definition(Entry(name, *axes), value.entry))

    def assumption(self, node: Node) -> Assumption:
        if not isinstance(node, tree.Relation) or node.operators != ("=",):
            raise refuse(r"an assumption is one equation, such as `\sum_i y_i = 1`", node)
        known = set(self.names.first_use)
        left, right = self._attempt(self._sides, node)
        used = nodes.names(left - right)
        if len(used) != 1 or not used <= known - self.names.read:
            inputs = ", ".join(name for name in self.names.first_use if name in known - self.names.read)
            raise refuse(f"an assumption is about one input of the formula: {inputs}", node)
        if not _is_linear(left - right):
            raise refuse(f"an assumption must be linear in {min(used)}", node)
        return Assumption(left, right, min(used))

    def _sides(self, node: tree.Relation) -> tuple[Expr, Expr]:
        """Both sides, where a letter that no sum binds means "for all"."""
        scripts = [part.sub for part in tree.walk(node) if isinstance(part, tree.Script)]
        letters = {str(letter(item)) for script in scripts for item in items(script)}
        free = sorted(name for name in letters | self.survey.summed if name.islower() and name[0] != "\\")
        scope = Scope({name: nodes.fresh(self.sizes.unknown()) for name in free})
        left, right = (Reader(self.names).read(side, scope) for side in node.members)
        gap = arrays.elementwise(sub, left, right, self.sizes, node).entry
        return (
            (left.entry, left.entry - gap)
            if len(left.axes) >= len(right.axes)
            else (right.entry, gap + right.entry)
        )

    def formula(self, assumptions: list[Assumption]) -> Formula:
        self._check_names()
        self._check_sizes()
        final = self.sizes.settled(set(self.names.first_use))

        settle = partial(nodes.resize, sizes=final)
        entries = {name: self._entry(name, final) for name in self.names.first_use}
        definitions = []
        for definition in self.definitions:
            entry = entries.pop(definition.name)
            letters = dict(zip(settle(definition.entry).indices, entry.indices, strict=True))
            definitions.append(Definition(entry, rename(settle(definition.body), letters)))
        settled = tuple(Assumption(settle(a.left), settle(a.right), a.on) for a in assumptions)
        return Formula(entries, tuple(definitions), settled)

    def _entry(self, name: str, final: dict[Expr, Expr]) -> Entry:
        """The name with an index for each axis, in the letters first written on it."""
        shape = self.names.shapes[name]
        indices: dict[str, Expr] = {}
        for axis, size in enumerate(final[size] for size in shape.sizes):
            preferred = [*shape.letters[axis : axis + 1], *getattr(size, "letters", "ijk")]
            taken = {*indices, *(n for n in self.names.first_use if n not in preferred)}
            indices[unused_letter(preferred, taken)] = size
        return Entry(name, *(Index(*item) for item in indices.items()))

    def _check_names(self) -> None:
        spelled: dict[str, str] = {}
        places = {**dict.fromkeys(self.survey.size_names, Node()), **self.names.first_use}
        for name, node in places.items():
            if (other := spelled.setdefault(python_name(name), name)) != name:
                raise refuse(
                    f"{other} and {name} would both be `{python_name(name)}` in Python; rename one", node
                )
        inputs = self.names.first_use.keys() - self.names.read
        for name, node in self.names.first_use.items():
            if name in inputs and name + SQUARED in self.names.read:
                raise refuse(rf"only the square of {name} is defined; write `\sqrt{{{name}^2}}`", node)
            label = re.search(r"\^\{\((\\?[A-Za-z]+)", name)
            if name in inputs and label and label[1] in inputs:
                raise refuse("a superscript in round brackets is a label; write a power without them", node)

    def _check_sizes(self) -> None:
        inputs = self.names.first_use.keys() - self.names.read
        of_inputs = {self.sizes.find(size) for name in inputs for size in self.names.shapes[name].sizes}
        defined = [(i, self.names.first_use[d.name]) for d in self.definitions for i in d.entry.indices]
        for index, node in [*self.names.binders, *defined]:
            if not self.sizes.is_known(index.size) and self.sizes.find(index.size) not in of_inputs:
                raise refuse(
                    r"nothing tells how far this index runs; give its range, as in `\sum_{k=1}^{n}`", node
                )
        if self.names.counts_from_zero and self.names.has_positions:
            raise FormulaError("a number as an index counts from 1, so the sums must run from 1 too")


def _is_linear(expr: Expr) -> bool:
    varying = [part for part in nodes.parts(expr) if nodes.names(part)]
    if expr.is_Add or isinstance(expr, Total) or (expr.is_Mul and len(varying) == 1):
        return all(map(_is_linear, varying))
    return isinstance(expr, Entry)
