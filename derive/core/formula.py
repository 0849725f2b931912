"""A formula: a graph of named definitions over inputs, with what the user assumes about those inputs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from sympy import Expr, Mul

from derive.core.contents import atoms
from derive.core.memory import memoized
from derive.core.nodes import (
    Delta,
    Entry,
    Index,
    Label,
    Size,
    first_of,
    names,
    parts,
    rename,
    rewrite,
)
from derive.core.ranges import on_axis


@dataclass(frozen=True)
class Definition:
    """`entry` = `body`, for all values of the entry's indices, which are distinct."""

    entry: Entry
    body: Expr

    @property
    def name(self) -> str:
        return self.entry.name

    def at(self, *indices: Expr) -> Expr:
        return rename(self.body, dict(zip(self.entry.indices, indices, strict=True)))

    def unfold(self, expr: Expr) -> Expr:
        """Write this definition out wherever `expr` uses its name. Not for a recurrence with a start."""

        def body_of(part: Expr) -> Expr | None:
            if self.name not in names(part):
                return part
            if not isinstance(part, Entry):
                return None
            return Mul(*map(on_axis, part.indices, self.entry.shape), self.at(*part.indices))

        return rewrite(expr, body_of)


@dataclass(frozen=True)
class Assumption:
    """`left` = `right` for all values of the free indices: a constraint that is linear in the input `on`."""

    left: Expr
    right: Expr
    on: str


@dataclass(frozen=True)
class Recurrence:
    """Definitions that are worked out together, one step along an axis at a time.

    Each may use any of them at earlier steps, and those before it in the formula at the same step.
    """

    axes: Mapping[str, int]  # for each name, which of its axes counts the steps
    starts: Mapping[str, str]  # for some, the name of the array that stands just before the first step
    backwards: bool = False


@dataclass(frozen=True)
class AsWritten:
    """How the user wrote a formula, which its page follows."""

    in_matrices: frozenset[str] = frozenset()  # the definitions that use a whole vector or matrix
    by_rows: frozenset[str] = frozenset()  # the matrices that are used row by row, as x is in wᵀxₙ


@dataclass(frozen=True)
class Formula:
    inputs: Mapping[str, Entry]  # each input by name, with indices that give its shape
    definitions: tuple[Definition, ...]  # each uses inputs, earlier definitions and those of its recurrence
    assumptions: tuple[Assumption, ...] = ()
    helpers: frozenset[str] = frozenset()  # defined names that the user did not write
    recurrences: tuple[Recurrence, ...] = ()  # the definitions of each stand together
    notation: AsWritten = field(default=AsWritten(), compare=False)

    @cached_property
    def defined(self) -> dict[str, Definition]:
        return {definition.name: definition for definition in self.definitions}

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Every name, input or defined, with indices that give its shape."""
        return {**self.inputs, **{definition.name: definition.entry for definition in self.definitions}}

    @cached_property
    def sizes(self) -> tuple[Size, ...]:
        """Every symbolic size, in the order of first use."""
        return tuple(dict.fromkeys(size for root in self._roots() for size in _sizes_in(root)))

    @cached_property
    def labels(self) -> dict[str, Expr]:
        """The inputs of whole numbers, each with the axis that it picks from."""
        found = (label for root in self._roots() for label in atoms(root, Label))
        return {label.entry.name: label.size for label in found}

    @cached_property
    def recurrence_of(self) -> dict[str, Recurrence]:
        return {name: recurrence for recurrence in self.recurrences for name in recurrence.axes}

    def uses(self, name: str) -> frozenset[str]:
        """The names in a definition, and the starts of the recurrences among them."""
        direct = names(self.defined[name].body)
        return direct.union(filter(None, map(self.start_of.get, direct))) if self.start_of else direct

    def least_sizes(self) -> dict[Expr, int]:
        """How long an axis must be for the numbered entries, such as z_3, that the formula picks from it."""
        least: dict[Expr, int] = {}
        for part in (part for root in self._roots() for part in _numbered(root)):
            if isinstance(part, Entry):
                pairs = zip(part.indices, self.entries[part.name].shape, strict=True)
            else:
                pairs = zip([part.args[1]], [part.args[0].size], strict=True)
            for index, size in pairs:
                if (count := index - first_of(size) + 1).is_Integer:
                    least[size] = max(int(count), least.get(size, 0))
        return least

    def _roots(self) -> list[Expr]:
        roots = [*self.entries.values(), *(definition.body for definition in self.definitions)]
        roots += [side for assumption in self.assumptions for side in (assumption.left, assumption.right)]
        return roots

    def map(self, change: Callable[[Expr], Expr]) -> "Formula":
        """The formula with every expression in it changed."""
        return Formula(
            {name: change(entry) for name, entry in self.inputs.items()},
            tuple(Definition(change(d.entry), change(d.body)) for d in self.definitions),
            tuple(Assumption(change(a.left), change(a.right), a.on) for a in self.assumptions),
            self.helpers,
            self.recurrences,
            self.notation,
        )

    def needed(self, roots: Iterable[str]) -> list[Definition]:
        """The definitions of these names and of all that they use, in order."""
        wanted, pending = set(), list(roots)
        while pending:
            if (name := pending.pop()) in self.defined and name not in wanted:
                wanted.add(name)
                pending += self.uses(name)
        return [definition for definition in self.definitions if definition.name in wanted]

    def upstream(self, name: str) -> list[str]:
        """The names that this one depends on, inputs first."""
        used = set().union(*(self.uses(definition.name) for definition in self.needed([name])))
        return [other for other in self.entries if other in used]

    def downstream(self, name: str, held: Iterable[str] = ()) -> set[str]:
        """The name, and all that changes with it while those `held` stay fixed."""
        changed, pending, fixed = {name}, [name], set(held)
        while pending:
            users = self._users.get(pending.pop(), set()) - changed - fixed
            changed |= users
            pending += users
        return changed

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        users: dict[str, set[str]] = {}
        for definition in self.definitions:
            for name in self.uses(definition.name):
                users.setdefault(name, set()).add(definition.name)
        return users

    def with_helper(self, helper: Definition) -> "Formula":
        inputs = {name: entry for name, entry in self.inputs.items() if name != helper.name}
        definitions = (*self.definitions, helper)
        return replace(self, inputs=inputs, definitions=definitions, helpers=self.helpers | {helper.name})

    def clock(self, name: str) -> Index | None:
        """The index that counts the steps of a recurrence's member."""
        recurrence = self.recurrence_of.get(name)
        return self.entries[name].indices[recurrence.axes[name]] if recurrence else None

    @cached_property
    def listed_sizes(self) -> set[Expr]:
        """The axes that count steps, layers or examples, and keep their index in matrix form."""
        clocks = filter(None, map(self.clock, self.recurrence_of))
        return {clock.size for clock in clocks} | {size for size in self.sizes if size.above}

    @cached_property
    def start_of(self) -> dict[str, str]:
        return {name: start for recurrence in self.recurrences for name, start in recurrence.starts.items()}


@memoized
def _numbered(expr: Expr) -> frozenset[Expr]:
    """The entries and deltas that may single out one place on an axis."""
    if isinstance(expr, Entry):
        return frozenset([expr] * (not all(isinstance(index, Index) for index in expr.indices)))
    if isinstance(expr, Delta):
        return frozenset([expr] * (expr.args[1].is_Integer and isinstance(expr.args[0], Index)))
    return frozenset().union(*map(_numbered, parts(expr)))


@memoized
def _sizes_in(expr: Expr) -> tuple[Size, ...]:
    leaf = expr.size if isinstance(expr, Index) else expr
    if isinstance(leaf, Size):
        follows_from = (leaf.first, *([] if leaf.length is None else [leaf.length]))
        return (*dict.fromkeys(size for part in follows_from for size in _sizes_in(part)), leaf)
    return tuple(dict.fromkeys(size for argument in expr.args for size in _sizes_in(argument)))
