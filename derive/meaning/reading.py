"""Statements to the core: bind the names, infer their kinds, elaborate, and settle the sizes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from sympy import Expr

from derive.core.formula import Definition, Formula
from derive.core.memory import memoized
from derive.core.names import python_name, unused_letter
from derive.core.nodes import Entry, Index, Partial, Size, rename
from derive.core.ranges import ends
from derive.meaning.array_algebra import Array
from derive.meaning.binding import Binding, bind
from derive.meaning.choices import Choices, refuse, refusing_depth
from derive.meaning.elaboration import Elaborator
from derive.meaning.inference import Kinds, infer
from derive.meaning.kinds import Kind
from derive.meaning.ordering import in_working_order
from derive.meaning.pitfalls import doubt_pitfalls
from derive.meaning.statements import Statements
from derive.syntax.tree import Node


@dataclass(frozen=True)
class Equality:
    """Sides that are equal for all values of the free letters, and of their axes."""

    sides: tuple[Array, ...]
    letters: Mapping[str, Index]


@dataclass(frozen=True)
class Reading:
    formula: Formula
    equations: tuple[Equality, ...]
    kinds: Kinds
    binding: Binding
    has_tied_shifts: bool  # then only evaluation shows whether every entry that is read exists


@refusing_depth()
def read(statements: Statements, choices: Choices, known: Mapping[str, Kind] | None = None) -> Reading:
    """One reading. `known` are kinds that the text has shown elsewhere."""
    binding = bind(statements, choices)
    ordered = in_working_order(binding)
    equations = [*binding.equations, *ordered.starts]
    kinds = infer(binding, ordered.definitions, [term for _, term in equations], known or {})
    doubt_pitfalls(kinds.of_terms, choices, binding.is_program)
    # Most sums run over a whole axis. If some turn out not to, they are elaborated again, with guards.
    partial_spans: set = set()
    while True:
        elaborator = Elaborator(binding, ordered, kinds, partial_spans)
        definitions = [elaborator.definition(definition) for definition in ordered.definitions]
        equalities = [elaborator.equation(*equation) for equation in equations]
        if (found := elaborator.axes.partial_spans()) <= partial_spans:
            break
        partial_spans |= found
    used = {name: binding.found.first_use.get(name, Node()) for name in elaborator.shapes}
    used |= {definition.name: definition.node for definition in ordered.definitions}
    if not choices.lenient:
        _check_names(used, elaborator)
        _check_sizes(used, elaborator)
    final = elaborator.axes.settled(elaborator.named_sizes, used)
    settle = partial(_resized, final=final)
    entries = {name: _entry(name, elaborator, final, used) for name in used}
    settled = []
    for definition in definitions:
        entry = entries.pop(definition.name)
        letters = dict(zip(settle(definition.entry).indices, entry.indices, strict=True))
        settled.append(Definition(entry, rename(settle(definition.body), letters)))
    formula = Formula(entries, tuple(settled), recurrences=tuple(ordered.recurrences))
    read_equations = tuple(
        Equality(
            _where_the_step_exists([_settled(side, settle) for side in sides], formula),
            {own.name: settle(i) for own, i in indices.items()},
        )
        for indices, sides in equalities[: len(binding.equations)]
    )
    return Reading(formula, read_equations, kinds, binding, elaborator.indexing.has_tied_shifts)


def _resized(expr: Expr, final: Mapping[Expr, Expr]) -> Expr:
    changes = frozenset((size, final[size]) for size in _sizes_of(expr) if size in final)
    return _with_sizes(expr, changes) if changes else expr


@memoized
def _sizes_of(expr: Expr) -> frozenset[Expr]:
    if isinstance(expr, Index | Size):
        return frozenset([expr.size if isinstance(expr, Index) else expr])
    return frozenset().union(*map(_sizes_of, expr.args))


@memoized
def _with_sizes(expr: Expr, changes: frozenset[tuple[Expr, Expr]]) -> Expr:
    """Most parts of a reading have been in an earlier one."""
    final = dict(changes)
    if isinstance(expr, Index | Size):
        return Index(expr.name, final[expr.size]) if isinstance(expr, Index) else final[expr]
    parts = tuple(_resized(part, final) for part in expr.args)
    return expr if parts == expr.args else expr.func(*parts)


def _settled(side: Array, settle: Callable[[Expr], Expr]) -> Array:
    return replace(side, entry=settle(side.entry), axes=tuple(map(settle, side.axes)))


def _where_the_step_exists(sides: list[Array], formula: Formula) -> tuple[Array, ...]:
    """∂h_{t+1}/∂h_t says nothing of the last t. Its left side is 0 there, so the others are made 0 too."""
    left, *others = sides
    of = left.entry.of if isinstance(left.entry, Partial) else None
    if not isinstance(of, Entry) or of.name not in formula.recurrence_of:
        return tuple(sides)
    axis = formula.recurrence_of[of.name].axes[of.name]
    before, past = ends(of.indices[axis], formula.entries[of.name].shape[axis])
    exists = past if of.name in formula.start_of else before * past
    return left, *(replace(side, entry=exists * side.entry) for side in others)


def _entry(name: str, elaborator: Elaborator, final: Mapping[Expr, Expr], used: Mapping[str, Node]) -> Entry:
    """The name with an index for each axis, in the letters first written on it."""
    indices: dict[str, Expr] = {}
    written = elaborator.letters_seen.get(name, ())
    for axis, size in enumerate(final[size] for size in elaborator.shapes[name]):
        preferred = [
            *filter(None, written[axis : axis + 1]),
            *(size.letters if isinstance(size, Size) else "ijk"),
        ]
        indices[
            unused_letter(preferred, {*indices, *(other for other in used if other not in preferred)})
        ] = size
    return Entry(name, *(Index(*item) for item in indices.items()))


def _check_names(used: Mapping[str, Node], elaborator: Elaborator) -> None:
    spelled: dict[str, str] = {}
    for name, node in [*((size.name, Node()) for size in elaborator.named_sizes), *used.items()]:
        if (other := spelled.setdefault(python_name(name), name)) != name:
            raise refuse(
                f"{other} and {name} would both be `{python_name(name)}` in Python; rename one", node
            )
    for name, node in used.items():
        whole, _, number = name.removesuffix("}").partition("_{")
        is_entry_like = number.isdigit() and number != "0" and not elaborator.shapes[name]
        if (
            is_entry_like
            and len(elaborator.shapes.get(whole, ())) == 1
            and name not in elaborator.binding.definitions
        ):
            ways = rf"`{whole} \in \mathbb{{R}}^n` if it is, or `{name} \in \mathbb{{R}}` if not"
            if name not in elaborator.symbols.declared:
                raise refuse(f"{name} may be an entry of {whole}: declare {ways}", node)


def _check_sizes(used: Mapping[str, Node], elaborator: Elaborator) -> None:
    axes, defined = elaborator.axes, elaborator.binding.definitions
    of_inputs = axes.free_lengths(
        size for name in used if name not in defined for size in elaborator.shapes[name]
    )
    bound = [(index.size, term.node) for index, term in elaborator.binders]
    for size, node in [*bound, *((size, used[name]) for name in used for size in elaborator.shapes[name])]:
        if not axes.free_lengths([size]) <= of_inputs:
            raise refuse(
                r"nothing tells how far this index runs; give its range, as in `\sum_{k=1}^{n}`", node
            )
