"""A step, with the definitions, shapes and facts that it rests on, as statements for the reader."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from derive.meaning.scripts import Evidence
from derive.meaning.spelling import call_brackets, factors_of, letters_in, stem, written
from derive.meaning.statements import Declaring, Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.aliases import through_variables
from verify.notes.scoping.bars import at_its_point
from verify.notes.scoping.context import Context, Fact
from verify.notes.scoping.forms import (
    Key,
    keys_in,
    stems_in,
    uses_in,
)
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.scoping.stepped import for_layers
from verify.notes.scoping.versions import Version

# Which steps of a recurrence are defined: each that is mentioned, the last of those, or all at once.
Steps = Literal["each", "last", "all"]
_TWO = tree.Number("2")


@dataclass(frozen=True, eq=False)
class Setting:
    """The statements to read a step under. Its own equation is the first."""

    statements: Statements
    versions: tuple[Version, ...] = ()
    facts: tuple[Fact, ...] = ()
    omits: bool = False  # some name in it has a definition that is left out
    is_lean: bool = False  # it has only the definitions that link the sides
    steps: Steps = "each"
    is_likely: bool = True  # and not only possible: it may confirm a step, and fault one too


def assemble(
    context: Context,
    sides: Sequence[Node],
    line: Line,
    versions: list[Version],
    facts: Sequence[Fact] = (),
    omits: bool = False,
    steps: Steps = "each",
) -> Setting:
    equations = [sides, *((fact.left, fact.right) for fact in facts)]
    nodes = [side for equation in equations for side in equation]
    counts = _upper_bounds([*nodes, *(version.body for version in versions)])
    omits |= any(version.key in counts and not version.is_value for version in versions)
    versions = [version for version in versions if version.key not in counts]
    as_written = [Defining(version.left, version.body) for version in versions], frozenset[str]()
    definitions, labels = as_written if steps == "all" else for_layers(versions, nodes, steps == "last")
    definitions = [Defining(own.left, context.densities.written_out(own.body)) for own in definitions]
    definitions = through_variables(definitions, [by for node in nodes for _, by in derivatives_in(node)])
    defined = {version.key.stem for version in versions}
    definitions += _stand_ins(context, nodes, line, defined)
    nodes += [node for definition in definitions for node in (definition.left, definition.body)]
    statements = Statements(
        definitions,
        _declarations(context, nodes, defined),
        equations,
        _variances(nodes),
        labels=labels,
        has_primed_transposes=context.outline.has_primed_transposes,
    )
    return Setting(at_its_point(statements), tuple(versions), tuple(facts), omits, steps=steps)


def _upper_bounds(roots: list[Node]) -> set[Key]:
    """The n of a sum up to n is any size, whatever the text has said of it."""
    uppers = (binder.upper for root in roots for binder in tree.binders_in(root))
    return {Key(name, (), ()) for upper in uppers for name in letters_in(upper)}


def _stand_ins(context: Context, nodes: list[Node], line: Line, defined: set[str]) -> Iterator[Defining]:
    """For what has no formula, but derivatives that the text has stated. Adds to `defined`."""
    for name in dict.fromkeys(
        of for node in nodes for of, _ in derivatives_in(node) if of in context.premises
    ):
        if stems_in(name).isdisjoint(defined) and _is_only_differentiated(name, nodes):
            yield (stand_in := _from_premises(name, context.premises[name]))
            more = context.definitions.needed(
                [stand_in.body], line, lambda v: v.is_readable and not v.is_value
            )
            yield from [Defining(v.left, v.body) for v in more if v.key.stem not in defined | stems_in(name)]
            defined |= {version.key.stem for version in more}


def _declarations(context: Context, nodes: list[Node], defined: set[str]) -> list[Declaring]:
    names = {key.name for node in nodes for key in keys_in(node)}
    taken = defined | {use.stem for node in nodes for use in uses_in(node) if use.is_bold}
    return [
        replace(declaration, space=_apart_from(taken, declaration.space))
        for name, (declaration, _) in context.declarations.items()
        if name in names
    ]


def _variances(nodes: list[Node]) -> list[str]:
    """The σ² of ∂/∂σ² is a name. Beside a second derivative it needs brackets for that."""
    scripts = (part for node in nodes for part in tree.walk(node) if isinstance(part, tree.Script))
    below = [by for node in nodes for _, by in derivatives_in(node)]
    bracketed = [brackets.body for by in below if (brackets := call_brackets(by))]
    is_second = any(
        script.sup == _TWO and getattr(script.base, "font", "") == "operator" for script in scripts
    )
    variables = map(written, bracketed if is_second else below + bracketed)
    squares = (own for own in variables if own and own.above == (_TWO,) and own.stem in (r"\sigma", "s"))
    return [Evidence.whole(replace(own, above=())) + "^2" for own in squares]


def _apart_from(taken: set[str], space: Node) -> Node:
    r"""The length h of `\mathbb{R}^h` is not the vector h."""
    if isinstance(space, tree.Symbol) and stem(space) in taken:
        return tree.Symbol(f"length {space.name}", "text", start=space.start)
    return tree.with_children(space, partial(_apart_from, taken))


def _is_only_differentiated(name: Node, nodes: list[Node]) -> bool:
    slopes = sum(of == name for node in nodes for of, _ in derivatives_in(node))
    return slopes >= sum(tree.walk(node).count(name) for node in nodes)


def _from_premises(name: Node, slopes: dict[Node, Node]) -> Defining:
    """A definition that has the stated derivatives, and of which nothing else is asked."""
    terms: list[Node] = []
    for variable, slope in slopes.items():
        term: Node = tree.NamedCall("vdot", (tree.NamedCall("sg", (slope,)), variable))
        spelling = written(variable)
        for index in (
            sorted({n for piece in spelling.below for n in letters_in(piece) if n in "ijklmn"})
            if spelling
            else ()
        ):
            term = tree.BigOperator("sum", tree.Symbol(index), None, term)
        terms.append(tree.Group("(", term))
    return Defining(factors_of(name)[0], terms[0] if len(terms) == 1 else tree.Add(tuple(terms)))
