"""Try a step under the readings that the document leaves open. Nothing is decided here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice

from derive.core.nodes import Partial
from derive.errors import FormulaError
from derive.meaning.binding import bind
from derive.meaning.choices import Choices, Misfit, readings
from derive.meaning.inference import NUMBERS, SHAPES
from derive.meaning.kinds import MATRIX, UNLIKELY, Kind
from derive.meaning.partials import JACOBIAN
from derive.meaning.reading import read
from derive.meaning.spelling import bare, written
from derive.meaning.unknowns import ENTRYWISE
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.context import Context, Setting
from verify.notes.scoping.forms import has_derivative, has_matrix_marks, is_number, is_zero, stems_in
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.testing.conditions import POSITIVE, Case, Condition, conditions, needs_positive_inputs
from verify.notes.testing.retyping import with_a_transpose_moved, with_rounding
from verify.notes.testing.slips import Slip, find_slip, find_slip_on_the_left
from verify.notes.testing.trial import Trial, all_agree

_MOST_READINGS = 8  # of one set of statements, after the likeliest
_MOST_TRANSPOSES = 10
_MOST_DROPPED = 4
_MOST_EXHAUSTED = 4  # sets of statements
_CHANGE_NAMES = ("superscript", "subscript", "word", "prime")  # the topics of choices that do


class Examination:
    """What came of testing `left` = `right`."""

    def __init__(
        self, left: Node, right: Node, line: Line, context: Context, is_approximate: bool = False
    ) -> None:
        self.left, self.right, self.line, self.context = left, right, line, context
        self.is_approximate = is_approximate
        self.success: Trial | None = None
        self.failures: list[Trial] = []
        self.asides: list[Trial] = []  # failures with stated facts or earlier results put in
        self.errors: list[FormulaError] = []
        self.is_exhaustive = True  # whether every reading that differs in one choice was tried
        self.is_vacuous = False
        self.with_names_held: Trial | None = None  # it agrees only without some definitions
        self._started: dict[Setting, Iterator[Trial | None]] = {}
        self._settled, self._known = context.choices_at(line), context.kinds_at(line)

    def glance(self) -> "Examination":
        """Try the likeliest reading, with and without the definitions."""
        self._try_settings(2)
        return self

    def run(self, other_readings: int = _MOST_READINGS) -> "Examination":
        """Stop at the first reading that makes the step true. The likeliest ones come first."""
        if self._try_settings(None):
            return self
        likeliest = self._started[self._likely[0]]
        if not self._is_hopeless() and self.confirms(islice(likeliest, other_readings)):
            return self
        loosened = None if self.failures else self.context.without_far_shapes(self._likely[0], self.line)
        if loosened and self._start(loosened):
            return self
        if not self._is_unreadable:
            stated = self.context.as_stated(self.left, self.right, self.line)
            facts = self.context.with_facts(self.left, self.right, self.line)
            any(self.holds_under(setting, self.asides) for setting in chain(filter(None, [stated]), facts))
        return self

    def exhaust(self) -> bool:
        """Before an alarm: whether any reading that is left makes the step true."""
        return any(map(self.confirms, list(self._started.values())[:_MOST_EXHAUSTED]))

    def _try_settings(self, count: int | None) -> bool:
        settings = islice(self.context.settings(self.left, self.right, self.line), count)
        if any(self._start(setting) or self._is_unreadable for setting in settings):
            return bool(self.success)
        if not any(trial.setting.is_likely and not trial.setting.omits for trial in self.failures):
            for setting in self._without_one(max(list(self._started)[:2], key=lambda s: len(s.versions))):
                before = len(self.failures)
                if self._start(setting):
                    return True
                if len(self.failures) > before:
                    self.failures.insert(0, self.failures.pop())
                    break
        rounded = filter(None, map(self._rounded, self._likely[::-1]))
        return any(self.confirms(islice(self._trials(setting), 3)) for setting in rounded)

    def _start(self, setting: Setting) -> bool:
        self._started[setting] = self._trials(setting)
        return self.confirms(islice(self._started[setting], 1))

    @property
    def _likely(self) -> list[Setting]:
        return [s for s in self._started if s.is_likely and not s.omits] or list(self._started)[:1]

    @property
    def _is_unreadable(self) -> bool:
        """Whether the step is refused for a reason that its definitions have no part in."""
        if self.failures or not self.errors or isinstance(self.errors[0], Misfit):
            return False
        return self._refusal_alone == self.errors[0].reason

    @cached_property
    def _refusal_alone(self) -> str | None:
        alone = self.context.setting((self.left, self.right), self.line, [])
        try:
            bind(alone.statements, Choices(self._settled, lenient=True))
        except FormulaError as error:
            return error.reason
        return None

    def _without_one(self, whole: Setting) -> Iterator[Setting]:
        """The definitions do not fit together. Leave out each in turn, the least needed first."""
        for dropped in whole.versions[:_MOST_DROPPED] if len(whole.versions) > 1 else ():
            kept = [version for version in whole.versions if version is not dropped]
            versions = self.context.definitions.needed((self.left, self.right), self.line, kept.__contains__)
            yield self.context.setting((self.left, self.right), self.line, versions, omits=True)

    def _rounded(self, setting: Setting) -> Setting | None:
        has_values = any(version.is_value for version in setting.versions) or is_number(self.left)
        if not (has_values or is_number(self.right) or stems_in(self.left) == stems_in(self.right)):
            return None
        may_be_rounded = has_values and any(not trial.left.is_Rational for trial in self.failures)
        statements = with_rounding(setting.statements, self.is_approximate, may_be_rounded)
        return replace(setting, statements=statements) if statements else None

    def _trials(self, setting: Setting) -> Iterator[Trial | None]:
        """One for each reading; None for one that makes no sense."""
        found = readings(
            partial(read, setting.statements, known=self._kinds(setting)), self._settled, lenient=True
        )
        for number, (choices, reading) in enumerate(found):
            if isinstance(reading, FormulaError):
                self.errors.append(reading)
            yield None if isinstance(reading, FormulaError) else Trial(setting, choices, reading)
            departures = len(choices.taken) - len(self._settled)
            if number == _MOST_READINGS or (departures > 1 and number > _MOST_READINGS // 2):
                self.is_exhaustive &= departures > 1
                return

    def _kinds(self, setting: Setting) -> dict[str, Kind]:
        """Those that the section has shown. Among matrices, ∂/∂W keeps those that the left side implies."""
        variables = (written(by) for _, by in derivatives_in(self.left))
        capitals = {name.stem for name in variables if name and bare(name.stem).isupper() and not name.below}
        if SHAPES not in self._settled or not capitals - self._known.keys():
            return self._known
        try:
            alone = read(
                replace(setting.statements, equations=[setting.statements.equations[0][:1]]),
                Choices(self._settled, lenient=True),
                self._known,
            )
        except FormulaError:
            return self._known
        kinds = alone.kinds.of_names
        arrays = {name: kinds[name] for name in alone.formula.inputs if kinds[name].rank}
        return arrays | self._known if any(kinds.get(name) == MATRIX for name in capitals) else self._known

    def holds_under(self, setting: Setting, failures: list[Trial]) -> bool:
        return self.confirms(islice(self._trials(setting), 1), failures)

    def confirms(self, trials: Iterator[Trial | None], failures: list[Trial] | None = None) -> bool:
        for trial in filter(None, trials):
            if not trial.agrees:
                (self.failures if failures is None else failures).extend([trial] * bool(trial.first_rows))
            elif trial.is_vacuous:
                self.is_vacuous = True
            elif self._hides_a_dependence(trial):
                self.with_names_held = self.with_names_held or trial
            elif not (self._is_true_of_zeros(trial) or self._cuts_the_task_short(trial)):
                self.success = trial
                return True
        return False

    def _cuts_the_task_short(self, trial: Trial) -> bool:
        """The d/dx that starts a calculation acts on all of (x + 1)(x + 2)."""
        is_the_task = self.left is self.line.nodes[0] and not has_derivative(self.right)
        return is_the_task and trial.choices.taken.get(("operand", None)) == "first"

    def _is_true_of_zeros(self, trial: Trial) -> bool:
        """A name may have started at 0, but algebra in letters is not about that."""
        has_zeros = any(is_zero(version.body) for version in trial.setting.versions)
        return has_zeros and not is_number(self.right) and stems_in(self.left) == stems_in(self.right)

    def _hides_a_dependence(self, trial: Trial) -> bool:
        """A derivative holds without some definitions only as a case of the chain rule."""
        if not (
            trial.setting.omits and trial.has(Partial) and any(not t.setting.omits for t in self.failures)
        ):
            return False
        if ENTRYWISE in trial.choices.taken:
            return True
        return not (any(derivatives_in(self.left)) and has_derivative(self.right))

    @property
    def main(self) -> Trial | None:
        """The failure under the likeliest reading, with all the definitions that could be read."""
        likely = [trial for trial in self.failures if trial.setting.is_likely]
        complete = [trial for trial in likely if not trial.setting.omits] or likely

        def order(trial: Trial) -> tuple[bool, ...]:
            return bool(trial.strangers), self._departs(trial), trial.has_loose_ends, not trial.is_rounded

        return min(complete, key=order, default=None)

    def _departs(self, trial: Trial) -> bool:
        return len(trial.choices.taken) > len(self._settled)

    @cached_property
    def as_numbers(self) -> Trial | None:
        """The step with each array as one number, if it is false then.

        It is then false whichever axes meet in its products, which loose matrix notation leaves open.
        """
        main = self.main
        if main and not any(kind.rank for kind in main.reading.kinds.of_terms.values()):
            return None
        for setting in [main.setting] if main else [*self._likely, *self._started][:3]:
            choices = Choices({SHAPES: NUMBERS}, lenient=True)
            with suppress(FormulaError):
                trial = Trial(setting, choices, read(replace(setting.statements, declarations=()), choices))
                return trial if trial.first_rows and not trial.agrees else None
        return None

    def _is_hopeless(self) -> bool:
        """Whether one side has names of its own, which no other reading would take from it."""
        may_rename = any(topic in _CHANGE_NAMES for trial in self.failures for topic, _ in trial.choices.met)
        return bool(self.failures) and not may_rename and all(trial.newcomers for trial in self.failures)

    @property
    def _fair_failures(self) -> list[Trial]:
        """Those beside the main one that the author could have meant."""
        main = self.main
        if main is None:
            return []
        slipped = {line for line, _, _ in self.context.slips}
        others = [t for t in self.failures if t is not main and not (t.newcomers or t.has_dead_derivative)]
        others = [t for t in others if "product" not in t.choices.taken.values()]  # g(x) as g times x
        others = [t for t in others if not any(v.restates and v.line in slipped for v in t.setting.versions)]
        return [t for t in others if not (t.setting.omits and t.has(Partial) and not main.setting.omits)]

    def candidates(self) -> list[Trial]:
        """The failures that are worth explaining: the likeliest, and the next."""
        main = self.main
        if main is None:
            return []
        distinct: dict[object, Trial] = {}
        for trial in self._fair_failures:
            distinct.setdefault((trial.left, trial.right, trial.reading.formula.definitions), trial)

        def order(trial: Trial) -> tuple[int, bool]:
            return len(trial.strangers), any(version.is_value for version in trial.setting.versions)

        return [main, *sorted(distinct.values(), key=order)[:2]]

    def clashes_with_declarations(self) -> bool:
        """Whether every name has its shape declared, and only the right side does not fit."""
        statements = self._likely[0].statements
        declared = frozenset().union(*(stems_in(own.name) for own in statements.declarations))
        defined = frozenset().union(*(stems_in(own.head) for own in statements.definitions))
        used = frozenset().union(*map(stems_in, statements.roots()))
        if (
            self.failures
            or not used - defined - {r"\delta"} <= declared
            or not all(isinstance(e, Misfit) for e in self.errors)
        ):
            return False
        try:
            left = read(replace(statements, equations=[[self.left]]), Choices(lenient=True))
        except FormulaError:
            return False
        return bool(self.errors) and not left.binding.symbols.choices.doubts

    def rescues(self, is_wanted: Callable[[Condition], bool]) -> Iterator[tuple[Trial, Condition]]:
        for trial in self.candidates():
            if is_wanted(POSITIVE) and needs_positive_inputs(trial):
                yield trial, POSITIVE
            yield from ((trial, c) for c in conditions(trial) if is_wanted(c) and c.rescues(trial))

    def slip(
        self, kinds: Sequence[str], case: Case | None, is_first: bool, is_wanted: Callable[[Trial], bool]
    ) -> tuple[Trial, Slip] | None:
        """The edit that makes it true, under a condition that the document or the names suggest."""
        for trial in filter(is_wanted, self._explainable()):
            if len(trial.newcomers) > 1 and not trial.gaps:
                continue
            is_main = trial is self.main
            usual = [c for c in conditions(trial) if c.fits and c.case in (None, case)] if is_main else []
            for condition in [None, *sorted(usual, key=lambda condition: not condition.case)[:2]]:
                rows = list(
                    islice(condition.rows(trial, 2), 12)
                    if condition
                    else chain(trial.first_rows, islice(trial.other_rows, 8))
                )
                if all_agree(rows):
                    continue
                may_be_left = (
                    is_first and (is_main or trial.right == 0) and not (condition or trial.left.has(Partial))
                )
                if slip := find_slip(trial, rows, kinds) or (
                    may_be_left and find_slip_on_the_left(trial, rows)
                ):
                    return trial, slip
        for trial in (t for t in (*self.failures[:1], *self._fair_failures, *self.asides) if is_wanted(t)):
            if slip := find_slip(
                trial, list(chain(trial.first_rows, islice(trial.other_rows, 8))), ("factor",)
            ):
                return trial, slip
        return None

    def _explainable(self) -> Iterator[Trial]:
        yield from (*self.candidates(), *self.asides[:2])
        if self._is_loosely_shaped and self.as_numbers:
            yield self.as_numbers

    @property
    def _is_loosely_shaped(self) -> bool:
        """Whether the shapes fit only by force, or not at all."""
        main = self.main
        return main is None or main.reading.kinds.cost >= UNLIKELY or self._departs(main)

    def transposed(self) -> tuple[Node, Node] | None:
        """The factor whose transpose, or the pair whose swap, makes a step in matrices true."""
        main = self.main
        if self.left in self.context.results and self.asides and not self.asides[0].gaps:
            main = self.asides[0]
        setting = (
            main.setting
            if main
            else next(s for s in self.context.settings(self.left, self.right, self.line) if s.is_likely)
        )
        if main is None:
            roots = list(setting.statements.roots())
            is_known = stems_in(self.right) <= frozenset().union(
                *(stems_in(root) for root in roots if root is not self.right)
            )
            may_help = (
                is_known
                and any(map(has_matrix_marks, roots))
                and any(isinstance(error, Misfit) for error in self.errors[:1])
            )
        else:
            may_help = not main.newcomers and any(kind.rank for kind in main.reading.kinds.of_terms.values())
            may_help &= any(len(entry.shape) > 1 for entry in main.formula.entries.values())
        if not may_help or self.as_numbers:
            return None
        whole = tree.Script(tree.Group("(", self.right), None, tree.Symbol("top"))
        edits = sorted(
            with_a_transpose_moved(self.right), key=lambda edit: isinstance(edit[2], tree.Juxtaposition)
        )
        for right, old, new in [*edits[: _MOST_TRANSPOSES - 1], (whole, self.right, whole)]:
            edited = replace(
                setting,
                statements=replace(
                    setting.statements, equations=[(setting.statements.equations[0][0], right)]
                ),
            )
            other = Examination(self.left, right, self.line, self.context)
            if other.holds_under(edited, []) and other.success:
                return None if _has_no_settled_layout(other.success, self.right) else (old, new)
        return None


def _has_no_settled_layout(trial: Trial, right: Node) -> bool:
    """Nobody has said whether an unknown function gives rows or columns, or how a Jacobian lies."""
    has_slopes = has_derivative(right) and (
        JACOBIAN in trial.choices.met or tree.Symbol("dots") in tree.parts_of(right)
    )
    return bool(trial.unknown_maps or trial.choices.doubts or has_slopes)
