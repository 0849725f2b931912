"""One reading of a step, and its two sides compared at points."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations, islice
from math import inf
from random import Random

from sympy import Add, Expr, Pow, exp

from derive.core.contents import atoms, has
from derive.core.elementary import ELEMENTARY, Arccos, Arcsin, Arctan, Cos, Sin, Tan
from derive.core.evaluator import Number, Place, Point, Undefined
from derive.core.formula import Definition, Formula
from derive.core.nodes import (
    Arbitrary,
    Cases,
    Entry,
    Guard,
    Index,
    Partial,
    Reduction,
    Size,
    free_indices,
    height,
    in_order,
    names,
    walk,
)
from derive.meaning import habits
from derive.meaning.choices import Choices
from derive.meaning.operations import OPAQUE
from derive.meaning.reading import Reading
from derive.meaning.spelling import bare
from verify.notes.scoping.assembling import Setting
from verify.notes.scoping.limits import APPROACH, NEAR_ERROR, RETREAT
from verify.notes.testing.points import Draw, Outside, Sampler, Shaper, across_branches
from verify.notes.testing.rounding import ROUNDED_RESULT, ROUNDING
from verify.notes.testing.rows import Row, Rows, all_agree

_MOST_CARRIED = 5  # from rounded inputs into a result, as a multiple of its own rounding
_MOST_PLACES = 10
_MOST_INDICES = 6  # that one sum depends on; it is worked out once for each value of them
_POSITIVE = (
    Draw(0.2, 0.9, (2, 3)),
    Draw(0.05, 0.3, (3, 2)),
    Draw(1.2, 3, (2, 3, 4)),
    Draw(0.2, 2.5, (3,)),
    Draw(0.2, 2.5, (4, 2, 3)),
)


def _is_a_loss(definition: Definition) -> bool:
    return not definition.entry.indices and bare(definition.entry.name) in habits.LOSSES


def _is_a_size(expr: Expr) -> bool:
    """√((x − 3)²), which has a kink away from 0."""
    is_a_root = expr.is_Pow and expr.exp.is_Rational and expr.exp.q == 2
    return bool(is_a_root and expr.base.is_Pow and expr.base.exp == 2 and expr.base.base.is_Add)


class Trial:
    def __init__(self, setting: Setting, choices: Choices, reading: Reading) -> None:
        self.setting, self.choices, self.reading = setting, choices, reading
        equation, *facts = reading.equations
        self.left, self.right = (side.entry for side in equation.sides)
        self.letters = equation.letters
        self._reads_outside = False  # at some place that has been tried
        self.indices = in_order({*free_indices(self.left), *free_indices(self.right)})
        self.gaps = [
            (gap := fact.sides[0].entry - fact.sides[1].entry, in_order(free_indices(gap))) for fact in facts
        ]
        # As definitions, the sides lend the formula their sizes and labels.
        sides = [self.left, self.right, *(gap for gap, _ in self.gaps)]
        extra = [
            Definition(Entry(f"side {k}", *in_order(free_indices(side))), side)
            for k, side in enumerate(sides)
        ]
        self.formula: Formula = replace(reading.formula, definitions=(*reading.formula.definitions, *extra))
        self.hidden = [
            name
            for name in self.formula.inputs
            if name in reading.binding.found.hidden or name.startswith((ROUNDING, APPROACH, RETREAT))
        ]

    @cached_property
    def bodies(self) -> list[Expr]:
        """The sides, and the definitions that they use."""
        return [definition.body for definition in self.formula.needed(["side 0", "side 1"])]

    def bodies_of(self, expr: Expr) -> list[Expr]:
        return [expr, *(definition.body for definition in self.formula.needed(names(expr)))]

    @property
    def is_constant(self) -> bool:
        """Whether the left side is the same everywhere."""
        rows = [*self.first_rows, *islice(self.other_rows, 4)]
        return not self.inputs_of(self.left) or all(
            replace(row, slack=min(row.slack, 1e-9)).matches(rows[0].left) for row in rows
        )

    def inputs_of(self, expr: Expr) -> set[str]:
        used = names(expr).union(*(names(definition.body) for definition in self.formula.needed(names(expr))))
        return {name for name in used if name in self.formula.inputs and name not in self.hidden}

    @cached_property
    def newcomers(self) -> set[str]:
        """The inputs that only the right side has."""
        found = self.inputs_of(self.right) - self.inputs_of(self.left) - self._counts
        return found - self._written[0]

    @cached_property
    def strangers(self) -> set[str]:
        """The inputs that only one side has, other than those that a derivative may lose."""
        lost = set() if has(self.left, Partial) else self.inputs_of(self.left) - self.inputs_of(self.right)
        return self.newcomers | (lost - self._counts - self._written[1])

    @cached_property
    def _written(self) -> list[set[str]]:
        """The names on each side as it was typed, before SymPy has cancelled any."""
        _, equation = self.reading.binding.equations[0]
        return [{term.detail for term in side.walk() if term.op == "name"} for side in equation.operands]

    @cached_property
    def has_stray_labels(self) -> bool:
        """Whether a letter that was read as a class number may be a loose index, or a real variable."""
        losses = (own.body for own in self.formula.definitions if _is_a_loss(own) and has(own.body, exp))
        classes = habits.ALWAYS_INDICES & frozenset().union(*map(names, losses))
        return any(bare(name) in (habits.INDICES - classes) | {"x", "z", "w"} for name in self.formula.labels)

    @property
    def untyped(self) -> set[Index]:
        """The indices of whole arrays, for which the author wrote no letter."""
        return set(self.indices) - set(self.letters.values())

    def vanishes(self, side: str) -> bool:
        return all(abs(getattr(row, side)) <= row.slack for row in self.first_rows)

    @cached_property
    def _counts(self) -> set[str]:
        """Inputs that may be the length of an axis."""
        return set(habits.COUNTS) if self.unnamed_sizes else set()

    @cached_property
    def is_rounded(self) -> bool:
        return any(name.startswith(ROUNDING) for name in self.hidden)

    def has(self, *kinds: type) -> bool:
        return any(has(body, *kinds) for body in self.bodies)

    @cached_property
    def has_branches(self) -> bool:
        parts = [part for body in self.bodies for part in walk(body) if names(part)]
        return any(
            isinstance(p, Guard | Cases)
            or (p.func in ELEMENTARY and ELEMENTARY[p.func].kink)
            or _is_a_size(p)
            for p in parts
        )

    @cached_property
    def has_folds(self) -> bool:
        """Whether a root or an inverse may undo a function of an angle, as in √(cos² x) and arcsin(sin x)."""
        return self.has(Sin, Cos, Tan) and (self.has_roots or self.has(Arcsin, Arccos, Arctan))

    @cached_property
    def has_roots(self) -> bool:
        return any(not power.exp.is_Integer for body in self.bodies for power in atoms(body, Pow))

    def rows_at(self, draw: Draw, seed: int = 0) -> Rows:
        """Empty if the point is outside the domain."""
        return Rows(self._rows(draw, seed))

    def _rows(self, draw: Draw, seed: int) -> Iterator[Row]:
        if self._widest > _MOST_INDICES:
            return
        try:
            point = self._sampler.point(draw, seed)
            for place in self._places(point):
                try:
                    left, right = point.value(self.left, place), point.value(self.right, place)
                    yield Row(point, place, left, right, self._slack(point, place, bool(draw.shapers)))
                except Outside:
                    self._reads_outside = True
        except (Undefined, OverflowError):
            return

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.formula, [name for name in self.hidden if name != APPROACH], self.gaps)

    @cached_property
    def _widest(self) -> int:
        sums = (part for d in self.formula.definitions for part in atoms(d.body, Reduction))
        return max(
            (len(free_indices(part)) + 1 for part in (*sums, *self.formula.entries.values())), default=0
        )

    @cached_property
    def _loops(self) -> int:
        return max(len(d.entry.indices) + height(d.body) for d in self.formula.definitions)

    def _places(self, point: Point) -> list[dict[Index, int]]:
        """A few, among which each two indices are both equal and different."""
        places = list(point.places(self.indices))
        Random(0).shuffle(places)
        patterns = {tuple(a == b for a, b in combinations(place.values(), 2)): place for place in places}
        chosen = list(patterns.values())[:_MOST_PLACES]
        is_literal = not self.formula.inputs or any(index.size.is_Integer for index in self.indices)
        return [*chosen, *(place for place in places if place not in chosen)][
            : 50 if is_literal else max(len(chosen), 4)
        ]

    def _slack(self, point: Point, place: Place, is_shaped: bool) -> Number:
        """What differences, floats and rounded numbers can account for."""
        noise = 1e-9 if self.gaps else 1e-12 if is_shaped else 1e-19 if self.has(Partial) else 1e-45
        noise = max(noise, NEAR_ERROR * (APPROACH in self.hidden))
        rounded = (Entry(name) for name in self.hidden if name.startswith(ROUNDING))
        gap = Add(self.left, -self.right, evaluate=False) if self.is_rounded else None
        shares = {entry.name: abs(point.value(Partial(gap, entry), place)) for entry in rounded}
        own = sum(share for name, share in shares.items() if name.startswith(ROUNDED_RESULT))
        own = own or (0.5 if self.right.is_Integer else inf)
        return noise + min(sum(shares.values()), _MOST_CARRIED * own)

    def positive_rows(
        self,
        shapers: Mapping[str, Shaper] | None = None,
        counts: Mapping[str, Expr] | None = None,
        wanted: int = 1,
        is_square: bool = False,
    ) -> Iterator[Rows]:
        """At up to `wanted` points whose inputs are all positive, where logs and roots have values."""
        for seed, draw in enumerate(_POSITIVE[:3] if self.gaps else _POSITIVE):
            lengths = draw.lengths[: 1 if is_square else None]
            shaped = replace(draw, lengths=lengths, shapers=shapers or {}, counts=counts or {})
            if rows := self.rows_at(shaped, seed):
                yield rows
                if not (wanted := wanted - 1):
                    return
            if not self.formula.inputs and not self.formula.sizes:
                return

    @cached_property
    def first_rows(self) -> Rows:
        return next(self.positive_rows(), Rows(iter(())))

    @cached_property
    def other_rows(self) -> Rows:
        """At points of both signs and other sizes, on every branch."""
        return Rows(self._other_rows() if self.formula.inputs or self.formula.sizes else iter(()))

    def _other_rows(self) -> Iterator[Row]:
        lengths = (3, 2, 4) if self._loops < 4 and len(self.formula.sizes) < 5 else (3, 2)
        draws = [Draw(-1.5, 1.5, lengths)]
        if self.has_roots or self.has(Arctan):
            draws.append(Draw(-2, -0.2, (2,)))
        if self._reads_outside:
            draws.append(Draw(0.2, 0.9, (5,) if len(self.formula.sizes) < 3 else (4, 3)))
        if self.has_branches:
            draws += across_branches(self.bodies, are_mild=bool(self.gaps))
        if self.is_pinned and len(self.formula.inputs) == 1:  # to find the other roots
            draws += [Draw(start, 1.1 * start, (2,)) for start in (3, -3, 30, -30)]
        if self.has_folds:
            draws += [Draw(1.6, 3.1, (2,)), Draw(3.2, 6, (2,))]
            draws += [Draw(2, 3, (2,), spread=5)] * 6 * bool(self.gaps)  # an obtuse angle, and a small sine
        count = 0
        for seed, draw in enumerate(
            [*draws, Draw(0.1, 0.8, lengths), *[Draw(1.1, 3, (3,))] * (not self.gaps)], 10
        ):
            if count and seed - 10 >= len(draws):
                return
            for row in self._rows(draw, seed):
                if abs(row.left) < 1e12:
                    count += seed == 10 or seed - 10 >= len(draws)
                    yield row

    @property
    def agrees(self) -> bool:
        return bool(self.first_rows) and all_agree(self.first_rows) and all_agree(self.other_rows)

    def agrees_with(self, left: Expr) -> bool:
        """Whether the right side equals this instead."""
        with suppress(Undefined, OverflowError):
            rows = [*self.first_rows, *islice(self.other_rows, 4)]
            return all_agree(replace(row, left=row.point.value(left, row.place)) for row in rows)
        return False

    @property
    def is_vacuous(self) -> bool:
        """Whether the sides agree only because both vanish, for lack of a link between some names."""
        if self.gaps and self.has_dead_derivative:
            return True
        is_plain_zero = (
            self.right.is_Number or self.left.is_Number or not (self.gaps or self.has_dead_derivative)
        )
        is_said_to_be_dead = self.right == 0 and has(self.left, Partial) and not self._may_move_with_time
        return (not is_plain_zero or (self.has_dead_derivative and not is_said_to_be_dead)) and self.is_null

    @property
    def _may_move_with_time(self) -> bool:
        """dr/dt, where the formula for r has no t, but names that may change with it."""
        slopes = (part for part in atoms(self.left, Partial) if part.wrt.name == "t")
        return any(
            names(part.of) <= self.formula.defined.keys() and self.inputs_of(part.of) for part in slopes
        )

    @property
    def is_one_place(self) -> bool:
        """Whether its entries exist for one value of an index only, as those of x_{1-k} do for k = 0."""
        rows = [*self.first_rows, *self.other_rows]  # first: trying them is what sets `_reads_outside`
        return self._reads_outside and any(
            len({row.place[index] for row in rows}) < 2 for index in self.indices
        )

    @property
    def is_pinned(self) -> bool:
        """Whether the facts leave only a few points, at which many a false formula is true by chance."""
        return 0 < len(self.formula.inputs.keys() - self.hidden) <= len(self.gaps) and not self.formula.sizes

    @property
    def is_null(self) -> bool:
        """Whether the left side is 0 everywhere."""
        return all(abs(row.left) <= row.slack for row in chain(self.first_rows, self.other_rows))

    @cached_property
    def has_null_definition(self) -> bool:
        """Whether a formula is 0 everywhere, as the error is if `y = a x + b` is taken for the data."""

        def is_null(name: str, rows: Iterable[Row]) -> bool:
            return all(abs(value) < 1e-30 for row in rows for value in row.point.table(name).values())

        if any(part.of == 0 for part in atoms(self.left, Partial)):  # it was written out at a call
            return True
        used = self.reading.formula.needed(names(self.left) | names(self.right))
        formulas = (own.entry.name for own in used if names(own.body) and not self.gaps)
        with suppress(Undefined, OverflowError):
            return any(
                is_null(name, islice(self.first_rows, 1)) and is_null(name, self.other_rows)
                for name in formulas
            )
        return False

    @property
    def has_null_input(self) -> bool:
        """Whether the facts were met by making an input 0, which hides every term that it multiplies."""
        inputs = (self.inputs_of(self.left) | self.inputs_of(self.right)) - self.formula.labels.keys()
        points = {id(row.point): row.point for row in chain(self.first_rows, self.other_rows)}
        tables = (point.table(name).values() for point in points.values() for name in inputs)
        return any(0 < max(map(abs, values)) < 1e-9 for values in tables)

    @property
    def has_level_input(self) -> bool:
        """Whether the facts can only be met with all the entries of some input equal."""
        point = next(iter(self.first_rows)).point
        tables = (
            point.table(name).values() for name in self.inputs_of(self.left) - self.formula.labels.keys()
        )
        return any(len(values) > 1 and max(values) - min(values) < 1e-6 for values in tables)

    @cached_property
    def has_dead_derivative(self) -> bool:
        """Whether something is differentiated by a name that it does not depend on, as far as we can see."""
        partials = [part for body in self.bodies for part in walk(body) if isinstance(part, Partial)]
        return any(
            names(part.of) and names(part.of).isdisjoint(self.formula.downstream(part.wrt.name))
            for part in partials
        )

    @cached_property
    def arbitrary(self) -> set[str]:
        return {part.name for body in self.bodies for part in atoms(body, Arbitrary)}

    @cached_property
    def unknown_maps(self) -> set[str]:
        """The functions without a formula, other than what is only differentiated and the activations."""
        losses = self.reading.binding.found.unknown
        return {
            name
            for name in self.arbitrary - losses.keys()
            if name.startswith(OPAQUE)
            or bare(name) not in habits.ACTIVATIONS
            or bare(name) in ("phi", "varphi", "psi")
        }

    @cached_property
    def lone_functions(self) -> set[str]:
        """Those without a formula that only the right side calls."""
        return self.arbitrary - self.calls_of(self.left)

    def calls_of(self, side: Expr) -> set[str]:
        return {call.name for body in self.bodies_of(side) for call in atoms(body, Arbitrary)}

    @property
    def has_loose_ends(self) -> bool:
        return bool(
            self.strangers
            or self.lone_functions
            or self.choices.doubts
            or self.unknown_maps
            or self.has_stray_labels
        )

    def is_settled_by(self, section: int) -> bool:
        """Whether this section's definitions alone say how its names depend on each other."""
        if self.has_loose_ends or self.has_dead_derivative:
            return False
        return all(version.line.section == section for version in self.setting.versions)

    @property
    def unnamed_sizes(self) -> list[Size]:
        return [size for size in self.formula.sizes if not size.named and size.length is None]
