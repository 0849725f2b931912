"""A typed formula, read strictly: it has one meaning, or it is refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import sympy
from sympy import Basic, Expr

from derive.core import nodes
from derive.core.evaluator import Number, Point
from derive.core.formula import Assumption, AsWritten, Formula
from derive.core.names import python_name
from derive.core.nodes import Entry, Total
from derive.core.sampling import sample_points
from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.axes import OUTSIDE
from derive.meaning.choices import Choices, Misfit, only_reading, refuse
from derive.meaning.evidence import spelled
from derive.meaning.from_sympy import as_tree
from derive.meaning.kinds import SCALAR
from derive.meaning.reading import Equality, Reading, read
from derive.meaning.shorthands import SPELLINGS
from derive.meaning.spelling import bare, label, letter, unbracketed, written
from derive.meaning.statements import Statements, is_remark, sort_statements
from derive.syntax import is_plain, parse, parse_plain, parse_statements, tree
from derive.syntax.tree import Node

Source: TypeAlias = str | sympy.Equality | Sequence[str | sympy.Equality]
MOST_LOOPS = 8  # the free indices of a definition and its nested sums: checking takes 3 to this power


def read_formula(
    source: Source, assume: Source = (), wanted: Sequence[str | Basic] = ()
) -> tuple[Formula, str]:
    """The formula, and the name of the last definition that no other uses.

    `wanted` are the names that the caller will ask for. They show, for one, that the σ² of a text is a name.
    """
    written_nodes, text = _parsed(source)
    assumed, assumed_text = _parsed(assume)
    with _pointing_into(text):
        is_program = text is not None and is_plain(text)
        statements = replace(
            sort_statements(written_nodes),
            wanted=[str(name).strip() for name in wanted],
            is_program=is_program,
        )
    with _pointing_into(assumed_text):
        equations = [_sides(node) for node in assumed if not is_remark(node)]
    try:
        reading = _only_reading(replace(statements, equations=equations))
    except FormulaError as error:
        with _pointing_into(text):
            if equations:
                _only_reading(statements)  # the fault is the assumption's only if the rest can be read
        with _pointing_into(assumed_text if equations else text):
            raise error from None
    with _pointing_into(assumed_text):
        assumptions = tuple(map(partial(_assumption, reading.formula), reading.equations, equations))
    formula = replace(reading.formula, assumptions=assumptions, notation=_notation(reading))
    used = {name for other in formula.defined for name in formula.uses(other) if name != other}
    written_order = [name for name in reading.binding.symbols.defined if name in formula.defined]
    return formula, ([name for name in written_order if name not in used] or written_order)[-1]


def _notation(reading: Reading) -> AsWritten:
    arrays = [
        (name, term)
        for name, definition in reading.binding.definitions.items()
        for term in definition.body.walk()
        if term.op == "name" and reading.kinds.of_terms.get(term, SCALAR).rank
    ]
    rows = (term.detail for _, term in arrays if any(place.op == "letter" for place in term.places))
    return AsWritten(frozenset(name for name, _ in arrays), frozenset(rows))


def _only_reading(statements: Statements) -> Reading:
    def strictly(choices: Choices) -> Reading:
        reading = read(statements, choices)
        _check(reading)
        return reading

    return only_reading(strictly, lambda first, second: first.formula == second.formula)


def resolve_name(formula: Formula, wanted: str | Basic, demand: str, among: Sequence[str]) -> str:
    r"""The name that `wanted` means, in LaTeX (`\hat{y}`, `z_j`) or in Python (`y_hat`)."""
    text = str(wanted).strip()
    spellings: dict[str, str] = {}
    for name in formula.entries:
        spellings |= {python_name(name).rstrip("_"): name, python_name(name): name, name: name}
    candidates = [text]
    with suppress(FormulaError):
        name_written = written(parse(text))
        if name_written and all(label(unbracketed(s)) for s in (*name_written.below, *name_written.above)):
            stem, below, above = name_written.stem, name_written.below, name_written.above
            labels = [below[:count] for count in range(len(below), -1, -1) if all(map(letter, below[count:]))]
            are_layers = all(isinstance(mark, tree.Group) and letter(mark.body) for mark in above)
            layers = [above, ()] if are_layers else [above]
            candidates += [python_name(spelled(stem, tag, layer)) for layer in layers for tag in labels]
    found = next((spellings[candidate] for candidate in candidates if candidate in spellings), None)
    if found is None or found not in among:
        raise FormulaError(f"{demand}: {', '.join(among)}", 0, text)
    return found


def _parsed(source: Source) -> tuple[tuple[Node, ...], str | None]:
    pieces = [source] if isinstance(source, str | Basic) or not isinstance(source, Sequence) else list(source)
    if all(isinstance(piece, str) for piece in pieces):
        text = ";\n".join(pieces)
        return (parse_plain if is_plain(text) else parse_statements)(text, SPELLINGS), text
    if not all(isinstance(piece, sympy.Equality) for piece in pieces):
        raise FormulaError("a formula is text or a list of SymPy Eq")
    return tuple(map(as_tree, pieces)), None


@contextmanager
def _pointing_into(text: str | None) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        raise (error if text is None else error.within(text)) from None


def _sides(node: Node) -> tuple[Node, ...]:
    if not isinstance(node, tree.Relation) or node.operators != ("=",):
        raise refuse(r"an assumption is one equation, such as `\sum_i y_i = 1`", node)
    return node.members


def _assumption(formula: Formula, equation: Equality, sides: Sequence[Node]) -> Assumption:
    left, right = (side.entry for side in sorted(equation.sides, key=lambda side: -len(side.axes)))
    used = nodes.names(left - right)
    inputs = [
        name for name in formula.inputs if any(name in formula.uses(other) for other in formula.defined)
    ]
    if len(used) != 1 or not used <= set(inputs):
        raise refuse(f"an assumption is about one input of the formula: {', '.join(inputs)}", sides[0])
    if not _is_linear(left - right):
        raise refuse(f"an assumption must be linear in {min(used)}", sides[0])
    return Assumption(left, right, min(used))


def _is_linear(expr: Expr) -> bool:
    varying = [part for part in nodes.parts(expr) if nodes.names(part)]
    if expr.is_Add or isinstance(expr, Total) or (expr.is_Mul and len(varying) == 1):
        return all(map(_is_linear, varying))
    return isinstance(expr, Entry)


def _check(reading: Reading) -> None:
    formula, bound = reading.formula, reading.binding.definitions
    for definition in formula.definitions:
        if len(definition.entry.indices) + nodes.height(definition.body) > MOST_LOOPS:
            raise refuse(
                f"more than the limit of {MOST_LOOPS} indices are in use at once", bound[definition.name].node
            )
        _check_indices(reading, definition.name)
    if reading.has_tied_shifts:
        next(sample_points(formula, lengths=(3, 4), kind=_Fenced), None)


def _check_indices(reading: Reading, name: str) -> None:
    """A name that is short of an index must not turn a definition in indices into an array."""
    definition, symbols = reading.binding.definitions[name], reading.binding.symbols
    if not reading.kinds.of_terms[definition.body].rank:
        return
    for term in definition.body.walk():
        if term.op == "name" and len(term.places) < max(symbols.evidence.counts.get(term.detail, [0])):
            is_array = term.detail in (*symbols.declared, *symbols.defined, *reading.binding.found.bold)
            if bare(name) in habits.LOSSES or (not is_array and (definition.letters or term.places)):
                raise Misfit(f"{term.detail} lacks an index here", term.node.start)


class _Fenced(Point):
    """Refuses to read outside an array."""

    def outside(self, name: str, position: tuple[int, ...]) -> Number:
        recurrence = self.formula.recurrence_of.get(name)
        if recurrence is None or not (name in recurrence.starts or recurrence.backwards):
            raise FormulaError(
                f"for {name}, {OUTSIDE}" + ", or define its first and last step" * bool(recurrence)
            )
        return super().outside(name, position)
