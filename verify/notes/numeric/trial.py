"""One trial: compare the two sides of a claim under one reading, over indices, inputs and sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from verify.notes.meaning.terms import (
    Term,
    Unreadable,
    add,
    bare,
    free_letters,
    is_literal,
    total,
    walk,
)
from verify.notes.numeric.arrays import Value, axes_of, comparable, data_of, join
from verify.notes.numeric.axes import Misfit, Restart
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.comparing import (
    NOISE,
    UNCERTAIN,
    is_close,
    is_rounded_to_whole,
    is_truncated,
    shape_in_words,
)
from verify.notes.numeric.indexing import patterns, summable
from verify.notes.numeric.interpreter import HANDLERS
from verify.notes.numeric.readings import Reading, option
from verify.notes.numeric.world import (
    MAX_WORK_PER_TEST,
    Layer,
    Place,
    Position,
    Sample,
    Scope,
    Skip,
    TooMuchWork,
    World,
)

_MOST_RESTARTS = 60
_MOST_DECIMALS = 60
_HARMLESS = {"equal", "unequal", "sums to one", "columns sum to one", "either"}
_ADDING_LINKS = {"unrelated", "later definitions", "more variables"}


@dataclass
class _Side:
    term: Term
    layer: Layer = field(default_factory=Layer)
    inputs: dict[Place, float] = field(default_factory=dict)
    unknowns: set[str] = field(default_factory=set)
    value: Value = 0.0
    is_done: bool = False

    @property
    def sources(self) -> set[str]:
        """The undefined names that the value came from."""
        return {place.label for place in self.inputs} | self.unknowns

    @property
    def free_slopes(self) -> set[str]:
        """The derivatives of undefined names that it used, and that no premise gives."""
        return {place.label for place in self.inputs if place.label.startswith("∂")}


class Trial:
    """`outcome` is "misfit" where shapes do not fit, and "unreadable" where a side has no value."""

    def __init__(self, claim: Claim, reading: Reading, sides: tuple[Term, Term] | None = None) -> None:
        self.claim, self.reading, self.world = claim, reading, World(claim, reading, HANDLERS)
        self.terms = sides or (claim.left, claim.right)
        self.left, self.right = map(_Side, self._with_implicit_sums(*self.terms))
        self.outcome: Literal["agree", "differ", "misfit", "unreadable"] = "unreadable"
        self.reason = ""
        self.compared = 0
        self.is_zero = True  # in every sample so far
        self.at_unequal_sizes = False
        self.is_rounded = False

    def run(self, only: Sample | None = None) -> "Trial":
        try:
            with np.errstate(all="raise", under="ignore"):
                self.outcome = (
                    "agree" if (self._agrees(only) if only else self._agrees_throughout()) else "differ"
                )
        except Misfit as error:
            self.outcome, self.reason = "misfit", str(error)
        except Unreadable as error:
            self.reason = str(error)
        except (TooMuchWork, RecursionError):
            self.reason = "it takes too long to evaluate"
        if self.outcome != "agree":
            self._offer_more()
        return self

    @property
    def choices(self) -> Reading:
        """The part of the reading that came into play."""
        return frozenset(
            choice for choice in self.reading if choice in self.world.offered or option(choice).says
        )

    @property
    def can_convict(self) -> bool:
        """Whether a failure here says something about the step, and not only about this reading."""
        is_fair = all(option(choice).convicts for choice in self.reading)
        return (
            self.outcome in ("differ", "misfit")
            and is_fair
            and not self.world.doubts
            and not self._absorbs_intercept()
        )

    def _absorbs_intercept(self) -> bool:
        left, right = (any(0 in place.subs for place in side.inputs) for side in (self.left, self.right))
        return left != right and self.claim.has_intercept

    @property
    def is_near_miss(self) -> bool:
        """Whether the sides look like one result with a slip in it, and not like two examples."""
        left, right = np.broadcast_arrays(data_of(self.left.value), data_of(self.right.value))
        return left.size == 1 or bool(np.mean(abs(left - right) < 0.006 + 0.01 * abs(left)) >= 0.5)

    def agrees_once_with(self, side: int, term: Term) -> bool:
        """A quick test of an edited side, at the one sample where this trial failed."""
        kept, edited = (self.left, self.right) if side else (self.right, self.left)
        doubts = dict(self.world.doubts)
        free, self.world.limit = dict(self.world.free), self.claim.work + MAX_WORK_PER_TEST
        if ("implicit sum",) in self.reading:
            term = list(self._with_implicit_sums(term, self.terms[1 - side]))[0]
        try:
            with np.errstate(all="raise", under="ignore"):
                value = self.value(_Side(term, edited.layer, dict(edited.inputs)))
                pairs = comparable(kept.value if kept.is_done else self.value(kept), value)
                return any(
                    np.shape(data_of(a)) == np.shape(data_of(b))
                    and is_close(data_of(a), data_of(b), 0.0, UNCERTAIN)
                    for a, b in pairs
                )
        except (Unreadable, Skip, Restart, TooMuchWork, RecursionError, ArithmeticError, ValueError):
            return False
        finally:
            self.world.free, self.world.doubts = free, doubts

    def _agrees_throughout(self) -> bool:
        world = self.world
        if not self._agrees(Sample()):
            return False
        seeds = range(1, 5) if world.traits & {"kink", "discrete"} else ()
        if not all(self._agrees(Sample(seed, is_signed="kink" in world.traits), most=3) for seed in seeds):
            return False
        self._vary_sizes()
        if not self._agrees(Sample(5), most=max(3, len(world.free) + 2)):
            return False
        if not self.compared:
            raise Unreadable("no sample lies in the domain of both sides")
        if self._is_vacuous():
            raise Unreadable(next(iter(world.doubts), "both sides vanish"))
        return True

    def _is_vacuous(self) -> bool:
        """Whether the sides agree only because a reading, or a missing link, made things zero."""
        if any(bare(term).label == "0" for term in self.terms):
            return False
        kinds = {choice[0] for choice in self.choices} - _HARMLESS
        if "unrelated" in self.world.traits:
            return self.is_zero or bool(kinds)
        return self.is_zero and (bool(kinds - _ADDING_LINKS) or self._is_at_solution())

    def _is_at_solution(self) -> bool:
        """Whether a derivative was taken at the point that the document goes on to solve for."""
        variables = {part.parts[1].label for part in self.claim.parts if part.kind == "derivative"}
        return any(
            d.head.label in variables and d.step.number > self.claim.step.number for d in self.world.used
        )

    def _vary_sizes(self) -> None:
        world, axes = self.world, self.world.axes
        if world.subjects("size") or not axes.free_groups():
            return
        roots = [axis.root() for axis in axes.values()]
        is_loose = any(roots.count(axes["size", letter].root()) == 1 for letter in world.sizes_as_numbers)
        lengths = (1,) if is_loose else (1, 2, 3)
        axes.resize(tuple(axes.length + more for more in lengths))
        self.at_unequal_sizes = True

    def _agrees(self, sample: Sample, most: int | None = None) -> bool:
        self.world.sample = sample
        for _ in range(_MOST_RESTARTS):
            self.forget()
            try:
                return all(self.agrees_at(values) for values in self.assignments()[:most])
            except Restart:
                continue
        raise Unreadable("its sizes cannot be settled")

    def forget(self) -> None:
        self.left, self.right = _Side(self.left.term), _Side(self.right.term)

    def assignments(self) -> list[dict[str, int]]:
        letters = list(self.world.free)
        found = []
        for values in patterns(len(letters)):
            assignment = dict(zip(letters, values, strict=True))
            for first, second in self.world.subjects("equal"):
                if first in assignment and second in assignment:
                    assignment[str(second)] = assignment[str(first)]
            if self.world.axes.length == 2 and not self.at_unequal_sizes:
                assignment = {letter: 2 - value % 2 for letter, value in assignment.items()}
            found += [assignment] * (assignment not in found)
        return [
            values
            for values in found
            if all(values.get(str(a), 0) != values.get(str(b), 1) for a, b in self.world.subjects("unequal"))
        ]

    def agrees_at(self, assignment: dict[str, int]) -> bool:
        world = self.world
        world.free = dict(assignment)
        if "leak" in world.traits:
            self.forget()
        try:
            self._check_cases()
            pairs = comparable(self.value(self.left), self.value(self.right))
            if not pairs:
                left, right = shape_in_words(self.left.value), shape_in_words(self.right.value)
                raise Misfit(f"one side is {left} and the other {right}")
            agrees = self._any_close(pairs)
        except (Skip, ArithmeticError, ValueError, np.linalg.LinAlgError):
            return True
        self.compared += 1
        self.is_zero = self.is_zero and float(np.abs(data_of(self.left.value)).max()) < NOISE
        return agrees

    def _check_cases(self) -> None:
        for kind in ("equal", "unequal"):
            for letters in self.world.subjects(kind):
                first, second = (self.world.free_position(str(letter)) for letter in letters)
                if first.axis and second.axis:
                    first.axis.join(second.axis)
                if (first.value == second.value) != (kind == "equal"):
                    raise Skip

    def value(self, side: _Side) -> Value:
        world = self.world
        world.layer, world.inputs, world.unknowns, side.is_done = (
            side.layer,
            side.inputs,
            side.unknowns,
            False,
        )
        implied: list[tuple[int, Position]] = [
            (int(str(level)), world.free_position(str(letter)))
            for letter, level in world.subjects("dropped index")
        ]
        side.value, side.is_done = world.evaluate(side.term, Scope({}, {}, tuple(implied))), True
        return side.value

    def _any_close(self, pairs: list[tuple[Value, Value]]) -> bool:
        fitting = [
            pair
            for pair in pairs
            if not all(map(axes_of, pair)) or np.shape(data_of(pair[0])) == np.shape(data_of(pair[1]))
        ]
        for one, other in fitting:
            if is_close(data_of(one), data_of(other), 0.0):
                if axes_of(one) and axes_of(other):
                    join(axes_of(one), axes_of(other))
                return True
        if not fitting:
            join(*map(axes_of, pairs[0]))
        if (
            self.claim.differentiated
            and any(is_close(data_of(a), data_of(b), 0.0, UNCERTAIN) for a, b in fitting)
            and not self.world.decimals
        ):
            raise Skip
        return len(pairs) == 1 and self._within_rounding(*map(data_of, pairs[0]))

    def _within_rounding(self, left: np.ndarray, right: np.ndarray) -> bool:
        """Each printed decimal may be off by half a unit. Add up what that can do to either side."""
        world, slack = self.world, np.zeros(np.broadcast(left, right).shape)
        is_approximate = self.claim.step.right.member.relation == "approx"
        if is_literal(self.right.term) and self.claim.is_numeric and is_rounded_to_whole(left, right):
            self.is_rounded = True
            return True
        if not (world.decimals or is_approximate) or len(world.decimals) > _MOST_DECIMALS:
            return False
        for side, value in ((self.left, left), (self.right, right)):
            printed = (
                {part.label for part in walk(side.term) if part.kind == "number"}
                if is_literal(side.term)
                else set()
            )
            for decimal in sorted(world.decimals | printed):
                is_rounded = "." in decimal and (
                    len(decimal.replace(".", "").lstrip("0")) > 1 or decimal in self.claim.outline.results
                )
                if is_rounded or (decimal in printed and ("." in decimal or is_approximate)):
                    world.rounded_up = decimal
                    slack += np.abs(data_of(self.value(_Side(side.term))) - value)
                    world.rounded_up = ""
        self.is_rounded = True
        return is_close(left, right, 1.001 * slack) or (
            is_literal(self.right.term) and is_truncated(left, right, self.right.term)
        )

    def _with_implicit_sums(self, left: Term, right: Term) -> Iterator[Term]:
        """An index that is repeated in a product, and that the other side lacks, may be summed."""
        for side, other in ((left, right), (right, left)):
            lone = summable(side, other)
            if lone and self.world.takes("implicit sum"):
                terms = list(side.parts if side.kind == "add" else [side])
                for letter in lone:
                    terms = [total(letter, term) if letter in free_letters(term) else term for term in terms]
                side = add(terms)
            yield side

    def _offer_more(self) -> None:
        world, claim = self.world, self.claim
        if claim.highest_literal >= 2 and self.at_unequal_sizes:
            world.takes("size", claim.highest_literal)
        for letter, level in claim.dropped_indices:
            world.takes("dropped index", letter, level)
