"""Try a step under the readings that the document leaves open. Nothing is decided here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

from derive.errors import FormulaError
from derive.meaning.binding import bind
from derive.meaning.choices import Choices, Misfit
from derive.syntax.tree import Node
from verify.notes.judging.coincidences import Coincidences, raises_each_entry
from verify.notes.judging.reader import MOST_READINGS, Reader
from verify.notes.scoping.alternatives import as_stated, settings, with_facts, without_far_shapes
from verify.notes.scoping.assembling import Setting, assemble
from verify.notes.scoping.context import Context
from verify.notes.scoping.forms import is_number, stems_in
from verify.notes.scoping.outline import Line
from verify.notes.testing.convergence import converges
from verify.notes.testing.rounding import Printing, with_rounding
from verify.notes.testing.trial import Trial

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
        self.is_vacuous = False
        self.with_names_held: Trial | None = None  # it agrees only without some definitions
        self.with_old_formula: Trial | None = None  # it agrees only with a definition that was replaced
        self.started: dict[Setting, Iterator[Trial | None]] = {}
        self.reader = Reader(context, line)

    def glance(self) -> "Examination":
        """Try the likeliest reading, with and without the definitions."""
        self._try_settings(2)
        return self

    def run(self, other_readings: int = MOST_READINGS) -> "Examination":
        """Stop at the first reading that makes the step true. The likeliest ones come first."""
        if self._try_settings(None):
            return self
        likeliest = self.started[self.likely[0]]
        if not self._is_hopeless() and self.confirms(islice(likeliest, other_readings)):
            return self
        loosened = None if self.failures else without_far_shapes(self.context, self.likely[0], self.line)
        if loosened and (
            self._start(loosened) or self.confirms(islice(self.started[loosened], other_readings))
        ):
            return self
        if not self._is_unreadable:
            stated = as_stated(self.context, self.left, self.right, self.line)
            facts = with_facts(self.context, self.left, self.right, self.line)
            any(map(self._follows, chain(filter(None, [stated]), facts)))
        return self

    def _follows(self, setting: Setting) -> bool:
        """From earlier results or equations, to the digits of any coefficient that has been worked out."""
        if self.holds_under(setting, self.asides):
            return True
        rounded = with_rounding(setting.statements, self.is_approximate, False)
        return bool(rounded and self.holds_under(replace(setting, statements=rounded), []))

    def exhaust(self, repaired: Setting | None) -> bool:
        """Before an alarm: whether any reading that is left makes the step true."""
        if any(map(self.confirms, list(self.started.values())[:_MOST_EXHAUSTED])):
            return True
        # What was tried with stated facts or results has had only its likeliest reading.
        if repaired is None or repaired in self.started:
            return False
        return self.confirms(self.reader.trials(repaired), [])

    def _try_settings(self, count: int | None) -> bool:
        first = islice(settings(self.context, self.left, self.right, self.line), count)
        if any(self._start(setting) or self._is_unreadable for setting in first):
            return bool(self.success)
        if not any(trial.setting.is_likely and not trial.setting.omits for trial in self.failures):
            for setting in self._without_one(max(list(self.started)[:2], key=lambda s: len(s.versions))):
                before = len(self.failures)
                if self._start(setting):
                    return True
                if len(self.failures) > before:
                    self.failures.insert(0, self.failures.pop())
                    break
        return self._holds_as_printed("rounded", self.failures) or self._holds_as_printed("cut off", [])

    def _holds_as_printed(self, printing: Printing, failures: list[Trial]) -> bool:
        loosened = filter(None, (self._rounded(setting, printing) for setting in self.likely[::-1]))
        return any(self.confirms(islice(self.reader.trials(setting), 3), failures) for setting in loosened)

    def holds_roughly(self, failure: Trial) -> bool:
        """Whether the step is true if its numbers are rough figures."""
        plain = assemble(self.context, (self.left, self.right), self.line, list(failure.setting.versions))
        statements = with_rounding(plain.statements, False, False, "rough") if is_number(self.right) else None
        return bool(statements and self.holds_under(replace(plain, statements=statements), []))

    def _start(self, setting: Setting) -> bool:
        self.started[setting] = self.reader.trials(setting)
        return self.confirms(islice(self.started[setting], 1))

    @property
    def likely(self) -> list[Setting]:
        return [s for s in self.started if s.is_likely and not s.omits] or list(self.started)[:1]

    @property
    def _is_unreadable(self) -> bool:
        """Whether the step is refused for a reason that its definitions have no part in."""
        if self.failures or not self.reader.errors or isinstance(self.reader.errors[0], Misfit):
            return False
        return self._refusal_alone == self.reader.errors[0].reason

    @cached_property
    def _refusal_alone(self) -> str | None:
        alone = assemble(self.context, (self.left, self.right), self.line, [])
        try:
            bind(alone.statements, Choices(self.reader.settled, lenient=True))
        except FormulaError as error:
            return error.reason
        return None

    def _without_one(self, whole: Setting) -> Iterator[Setting]:
        """The definitions do not fit together. Leave out each in turn, the least needed first."""
        for dropped in whole.versions[:_MOST_DROPPED] if len(whole.versions) > 1 else ():
            kept = [version for version in whole.versions if version is not dropped]
            versions = self.context.definitions.needed((self.left, self.right), self.line, kept.__contains__)
            yield assemble(self.context, (self.left, self.right), self.line, versions, omits=True)

    def _rounded(self, setting: Setting, printing: Printing) -> Setting | None:
        has_values = any(version.is_value for version in setting.versions) or is_number(self.left)
        if not (has_values or is_number(self.right) or stems_in(self.left) == stems_in(self.right)):
            return None
        may_be_rounded = has_values and any(not trial.left.is_Rational for trial in self.failures)
        statements = with_rounding(setting.statements, self.is_approximate, may_be_rounded, printing)
        return replace(setting, statements=statements) if statements else None

    def holds_under(self, setting: Setting, failures: list[Trial]) -> bool:
        return self.confirms(islice(self.reader.trials(setting), 1), failures)

    def confirms(self, trials: Iterator[Trial | None], failures: list[Trial] | None = None) -> bool:
        by_chance = Coincidences(self.left, self.right, self.line, self.context)
        for trial in filter(None, trials):
            if trial.first_rows and not is_number(self.right) and trial.has_null_definition:
                continue
            if not trial.agrees:
                (self.failures if failures is None else failures).extend([trial] * bool(trial.first_rows))
            elif trial.is_one_place or not converges(trial):
                continue
            elif by_chance.says_nothing(trial, self._is_likeliest(trial)):
                self.is_vacuous = True
            elif by_chance.is_outdated(trial, self.main):
                self.with_old_formula = self.with_old_formula or trial
            elif (
                by_chance.is_misread(trial)
                or (raises_each_entry(trial) and not self.failures)
                or by_chance.is_premature(trial, self.main)
            ):
                continue
            elif self._fails_as_a_whole and by_chance.hides_a_dependence(trial, self.main):
                self.with_names_held = self.with_names_held or trial
            elif not by_chance.is_too_narrow(trial):
                self.success = trial
                return True
        return False

    def _is_likeliest(self, trial: Trial) -> bool:
        return trial.setting.is_likely and not self.reader.departs(trial)

    @property
    def _fails_as_a_whole(self) -> bool:
        return any(not trial.setting.omits for trial in self.failures)

    @property
    def main(self) -> Trial | None:
        """The failure under the likeliest reading, with all the definitions that could be read."""
        likely = [trial for trial in self.failures if trial.setting.is_likely]
        complete = [trial for trial in likely if not trial.setting.omits] or likely

        def order(trial: Trial) -> tuple[bool, ...]:
            return (
                bool(trial.strangers),
                self.reader.departs(trial),
                trial.has_loose_ends,
                not trial.is_rounded,
            )

        return min(complete, key=order, default=None)

    @property
    def misfits_as_a_whole(self) -> bool:
        """Whether the shapes fit only once some definitions are left out, or not at all."""
        is_misfit = any(isinstance(error, Misfit) for error in self.reader.errors[:1])
        return is_misfit and all(
            trial.setting.omits or not trial.setting.is_likely for trial in self.failures
        )

    def _is_hopeless(self) -> bool:
        """Whether one side has names of its own, which no other reading would take from it."""
        may_rename = any(topic in _CHANGE_NAMES for trial in self.failures for topic, _ in trial.choices.met)
        return bool(self.failures) and not may_rename and all(trial.newcomers for trial in self.failures)
