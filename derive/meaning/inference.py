"""One kind for each name, from all its uses: the least unusual kinds under which everything fits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any, Final

from derive.core.names import python_name
from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.binding import Binding
from derive.meaning.bound_terms import STACKS, Bound, BoundTerm
from derive.meaning.choices import Misfit
from derive.meaning.kind_rules import stacked
from derive.meaning.kinds import (
    ABSURD,
    ODD,
    SCALAR,
    SLIGHT,
    STRANGE,
    UNLIKELY,
    Kind,
    Options,
    is_row_times_weights,
)
from derive.meaning.operations import OPERATIONS
from derive.meaning.spelling import bare

SHAPES: Final = ("shapes", None)  # the key of the choice between the usual shapes and plainer ones
NUMBERS = "numbers"  # never offered: no name has an axis that no index shows, as if each had length 1
_MOST_STATES = 200  # that are followed at any one place, the least unusual first
_MOST_IN_NOTES = 16  # which are read many times over
_WAYS_OUT_OF_A_TIE = {
    "bars": r": write `\|x\|` for a length, or `\operatorname{abs}(x)`",
    "product": r": write `x^\top y`, `x y^\top` or `x \odot y`",
}

_kind = cache(Kind)

# The place, the kinds worked out so far, and those of the names that are still needed.
State = tuple[int, tuple[Kind, ...], tuple[Kind, ...]]


@dataclass
class Kinds:
    of_names: dict[str, Kind]  # with all their indices counted as axes
    of_terms: dict[BoundTerm, Kind]
    cost: int


def infer(
    binding: Binding, definitions: Sequence[Bound], equations: Sequence[BoundTerm], known: Mapping[str, Kind]
) -> Kinds:
    """`definitions` are in an order in which they can be worked out. `known` kinds stand as if declared."""
    program: list[BoundTerm | Bound] = []
    for definition in definitions:
        program += [*definition.body.walk(), definition]
    program += [step for equation in equations for step in equation.walk()]
    return _Search(binding, program, known).run()


class _Search:
    """Dijkstra's search along the terms. Two ways that agree on the names still to come are one state."""

    def __init__(self, binding: Binding, program: list[BoundTerm | Bound], known: Mapping[str, Kind]) -> None:
        self.program, self.symbols, self.bold, self.known = (
            program,
            binding.symbols,
            binding.found.bold,
            known,
        )
        self.binding = binding
        self.defined, self.hidden = binding.definitions, binding.found.hidden
        self.counts: dict[str, set[int]] = defaultdict(set)
        self.results: dict[tuple[int, tuple[Kind, ...]], Options] = {}
        self.names = [*map(_name, program)]
        for step, name in zip(program, self.names, strict=True):
            if name:
                self.counts[name].add(len(step.letters if isinstance(step, Bound) else step.places))
        self.slots = list(_slots(self.names))
        has_signs = any(isinstance(step, BoundTerm) and _shows_matrices(step) for step in program)
        self.expects_matrices = has_signs or bool(self.bold) or not self.symbols.choices.lenient
        self.has_rows = any(isinstance(step, BoundTerm) and is_row_times_weights(step) for step in program)
        has_products = any(isinstance(step, BoundTerm) and step.op in ("product", "dot") for step in program)
        has_products &= not any(isinstance(step, BoundTerm) and step.op == "entrywise" for step in program)
        choices = self.symbols.choices
        self.habit = choices.pick(SHAPES, program[-1].node, "usual", ["scalars"] * has_products)
        self.has_no_arrays = choices.taken.get(SHAPES) == NUMBERS

    def run(self) -> Kinds:
        serial, most = count(), _MOST_IN_NOTES if self.symbols.choices.lenient else _MOST_STATES
        state: State = (0, (), ())
        pending: list[tuple[int, int, int, State, Any]] = [(0, 0, 0, state, None)]
        reached: dict[State, tuple[int, Any]] = {}
        rivals: dict[State, Any] = {}
        end, stuck, least = len(self.program), state, inf
        followed, goal = [0] * (end + 1), (end, (), ())
        while pending and pending[0][0] <= least:
            cost, _, _, state, trail = heappop(pending)
            first = reached.setdefault(state, arrival := (cost, trail))
            if first is not arrival:
                if cost == first[0]:
                    rivals.setdefault(state, trail)
                continue
            at = state[0]
            followed[at] += 1
            stuck = state if at > stuck[0] else stuck
            if at == end:
                least = cost if state == goal else least
            elif followed[at] <= most:
                for after, more, decided in self._moves(state):
                    heappush(pending, (cost + more, -at, next(serial), after, (trail, state, decided)))
        if goal not in reached:
            raise self._clash(stuck)
        kinds = self._decided(reached[goal][1], reached[goal][0])
        if not self.symbols.choices.lenient:
            self._refuse_ties(goal, reached[goal][1], rivals)
        return kinds

    def _moves(self, state: State) -> Iterator[tuple[State, int, tuple[Kind, Kind | None]]]:
        at, stack, names = state
        step, name = self.program[at], self.names[at]
        if isinstance(step, Bound):
            rest, operands = stack[:-1], stack[-1:]
        elif step.operands or step.numbers:
            split = len(stack) - len(step.operands)
            start = split - len(step.numbers)
            rest, operands = stack[:start], stack[split:]
            for kind in stack[start:split]:
                if kind.rank:
                    return
        else:
            rest, operands = stack, ()
        if name is None:
            assert isinstance(step, BoundTerm)
            if (options := self.results.get((at, operands))) is None:
                is_idle = self.has_no_arrays and step.op == "transpose" and operands[0] == SCALAR
                options = self.results[at, operands] = [(SCALAR, 0)] if is_idle else _rule(step, operands)
            for kind, cost in options:
                yield (at + 1, rest if step.op == "equation" else (*rest, kind), names), cost, (kind, None)
            return
        slot, is_last = self.slots[at]
        had = None if slot is None else names[slot]
        if isinstance(step, Bound):
            options = self._as_defined(step, operands[0], had)
        elif had is not None:
            options = [(had, 0)]
        elif (options := self.results.get((at, ()))) is None:
            options = self.results[at, ()] = self._options(name)
        if is_last and slot is not None:
            names = names[:slot] + names[slot + 1 :]
        for whole, cost in options:
            kept = names if is_last or slot is not None else (*names, whole)
            if isinstance(step, Bound):
                yield (at + 1, rest, kept), cost, (whole, whole)
            elif (rank := whole.rank - len(step.places)) >= 0:
                kind = _kind(rank, whole.is_row and rank == 1)
                yield (at + 1, (*rest, kind), kept), cost, (kind, whole)

    def _fixed(self, name: str) -> Kind | None:
        if self.has_no_arrays and name not in self.hidden:
            return Kind(max(self.counts[name]))
        if declared := self.symbols.declared.get(name):
            return Kind(declared.indices + len(declared.axes), declared.is_row)
        known = self.known.get(name)
        return known if known is not None and known.rank >= max(self.counts[name]) else None

    def _as_defined(self, definition: Bound, body: Kind, had: Kind | None) -> Options:
        name, whole = definition.name, Kind(len(definition.letters) + body.rank, body.is_row)
        fixed = had if had is not None else self._fixed(name) if name in self.symbols.declared else None
        if definition.body.op == "constant" or name in self.binding.found.curves:  # h_0 = 0 has any shape
            options = [(fixed, 0)] if fixed is not None else self._options(name)
            return [(kind, cost) for kind, cost in options if kind.rank >= len(definition.letters)]
        if fixed is not None:
            return [(fixed, 0)] if fixed.rank == whole.rank else []
        is_loss = bare(name) in habits.LOSSES and name not in self.bold
        is_too_small = name in self.bold and not whole.rank
        cost = ODD * bool(body.rank and is_loss) + STRANGE * is_too_small
        return [(whole, cost)] if whole.rank >= max(self.counts[name]) else []

    def _options(self, name: str) -> Options:
        """What a name could be, going by its letter, its font and the indices that it is seen with."""
        if (fixed := self._fixed(name)) is not None:
            return [(fixed, 0)]
        if name in self.hidden:
            return [(Kind(rank), 0) for rank in range(3)]
        indices, word = max(self.counts[name]), bare(name)
        is_capital, is_bold = word[0].isupper(), name in self.bold
        scalar, vector, matrix = (
            0,
            UNLIKELY + SLIGHT if is_capital else SLIGHT,
            SLIGHT if is_capital else ABSURD,
        )
        if indices:
            vector, matrix = SLIGHT, 2 * SLIGHT if is_capital else ABSURD
        if len(self.counts[name]) > 1:  # x beside x_i has shown all its axes
            vector, matrix = STRANGE, ABSURD
        elif is_bold:
            scalar = ABSURD if not indices else UNLIKELY * (indices == 1 and not is_capital)
        elif word in habits.ALWAYS_MATRICES and indices < 2 and self.expects_matrices:
            scalar = UNLIKELY
        elif self.bold and name not in self.defined and not is_capital and len(word) == 1:
            vector += UNLIKELY  # where others are bold
        matrix += UNLIKELY * (word in habits.BIASES)
        if name.startswith("I_") and self.binding.is_identity(name):
            scalar, matrix = STRANGE, 0
        row = vector + (SLIGHT if self.has_rows else STRANGE)
        options = [(Kind(indices), scalar), (Kind(indices + 1), vector), (Kind(indices + 1, True), row)]
        return (
            options[:1]
            if self.habit == "scalars" and not (is_bold and not indices)
            else [*options, (Kind(indices + 2), matrix)]
        )

    def _decided(self, trail: Any, cost: int) -> Kinds:
        kinds = Kinds({}, {}, cost)
        while trail:
            trail, (at, _, _), (kind, whole) = trail
            step = self.program[at]
            if isinstance(step, BoundTerm):
                kinds.of_terms[step] = kind
            if whole is not None:
                kinds.of_names[str(self.names[at])] = whole
        return kinds

    def _refuse_ties(self, state: State, trail: Any, rivals: dict[State, Any]) -> None:
        while trail:
            if state in rivals:
                ours, theirs = self._decided(trail, 0), self._decided(rivals[state], 0)
                for name, kind in ours.of_names.items():
                    if name not in self.defined and kind.rank != theirs.of_names[name].rank:
                        place = next(step.node for step in self.program if _name(step) == name)
                        sets = r"\mathbb{R}", r"\mathbb{R}^D", r"\mathbb{R}^{C \times D}"
                        ways = " or ".join(rf"`{name} \in {space}`" for space in sets)
                        if self.symbols.is_program:
                            ways = " or ".join(f"`{python_name(name)} in R{n}`" for n in ("", "^n", "^(m,n)"))
                        raise FormulaError(
                            f"{name} could be {kind} or {theirs.of_names[name]}: declare {ways}", place.start
                        )
                for term, kind in reversed(ours.of_terms.items()):
                    if kind.rank != theirs.of_terms[term].rank:
                        hint = _WAYS_OUT_OF_A_TIE.get(term.op, "")
                        raise FormulaError(
                            f"this could be {kind} or {theirs.of_terms[term]}{hint}", term.node.start
                        )
            trail, state, _ = trail

    def _clash(self, state: State) -> FormulaError:
        at, stack, _ = state
        step = self.program[at]
        if isinstance(step, Bound):
            return Misfit(
                f"{step.name} is {stack[-1]} here, but is declared or used with another shape",
                step.node.start,
            )
        if step.op == "name":
            return Misfit(f"{step.detail} has more indices here than it has axes", step.node.start)
        kinds = " and ".join(map(str, stack[len(stack) - len(step.operands) :]))
        hint = r": transpose one, or write `\odot` to multiply entry by entry" * (step.op == "product")
        what = {"add": "a sum", "product": "a product", "equation": "an equation"}.get(step.op, "this")
        return Misfit(f"shapes clash: {what} cannot take {kinds}{hint}", step.node.start)


def _name(step: BoundTerm | Bound) -> str | None:
    return step.name if isinstance(step, Bound) else step.detail if step.op == "name" else None


def _slots(names: Sequence[str | None]) -> Iterator[tuple[int | None, bool]]:
    """For each place: where a state has the kind of its name, if it has, and whether that use is the last."""
    last = {name: at for at, name in enumerate(names)}
    needed: list[str] = []
    for at, name in enumerate(names):
        slot, is_last = needed.index(name) if name in needed else None, last[name] == at
        yield slot, is_last
        if slot is not None and is_last:
            del needed[slot]
        elif name and slot is None and not is_last:
            needed.append(name)


def _shows_matrices(term: BoundTerm) -> bool:
    is_inverse = term.op == "power" and term.operands[1].op == "negate"
    return is_inverse or term.op in ("transpose", "inverse", "bars", "determinant", "trace", "normal density")


def _rule(term: BoundTerm, kinds: Sequence[Kind]) -> Options:
    if term.op in OPERATIONS:
        return OPERATIONS[term.op].kinds(term, kinds)
    if term.op == "pick":
        rank = kinds[0].rank - len(term.places)
        return [(Kind(rank), 0)] if rank >= 0 else []
    if term.op == "reduce" and term.detail.kind in STACKS:
        return stacked(term, kinds)
    if term.op == "reduce":
        return [] if any(kind.rank for kind in kinds[1:]) else [(kinds[0], 0)]
    return [(SCALAR, 0)]
