"""Try a step under the readings that the document leaves open. Nothing is decided here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from derive.core.nodes import Partial
from derive.errors import FormulaError
from derive.meaning.choices import Misfit, readings
from derive.meaning.reading import read
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.context import Context, Setting
from verify.notes.scoping.forms import has_derivative, has_matrix_marks, is_number, stems_in
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.testing.conditions import Case, Condition, conditions, needs_positive_inputs
from verify.notes.testing.retyping import with_a_transpose_moved, with_rounding
from verify.notes.testing.slips import Slip, find_slip, find_slip_on_the_left
from verify.notes.testing.trial import Trial

_MOST_READINGS = 8  # of one set of statements, after the likeliest
_MOST_TRANSPOSES = 10
_MOST_DROPPED = 4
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
        self._settled, self._known = context.choices_at(line), context.kinds_at(line)

    def run(self, is_thorough: bool = True) -> "Examination":
        """Stop at the first reading that makes the step true. The likeliest ones come first."""
        started: dict[Setting, Iterator[Trial | None]] = {}
        for setting in islice(
            self.context.settings(self.left, self.right, self.line), None if is_thorough else 2
        ):
            started[setting] = self._trials(setting)
            if self.confirms(islice(started[setting], 1)):
                return self
        if not any(trial.setting.is_likely and not trial.setting.omits for trial in self.failures):
            for setting in self._without_one(
                max(list(started)[:2], key=lambda setting: len(setting.versions))
            ):
                started[setting] = self._trials(setting)
                count = len(self.failures)
                if self.confirms(islice(started[setting], 1)):
                    return self
                if len(self.failures) > count:
                    self.failures.insert(0, self.failures.pop())
                    break
        likely = [setting for setting in started if setting.is_likely and not setting.omits] or list(started)[
            :1
        ]
        if any(self.confirms(islice(self._trials(s), 3)) for s in map(self._rounded, likely[::-1]) if s):
            return self
        if not is_thorough:
            return self
        if not self._is_hopeless() and self.confirms(started[likely[0]]):
            return self
        stated = self.context.as_stated(self.left, self.right, self.line)
        for setting in chain(
            filter(None, [stated]), self.context.with_facts(self.left, self.right, self.line)
        ):
            if self.holds_under(setting, self.asides):
                break
        return self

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
        found = readings(partial(read, setting.statements, known=self._known), self._settled, lenient=True)
        for number, (choices, reading) in enumerate(found):
            if isinstance(reading, FormulaError):
                self.errors.append(reading)
            yield None if isinstance(reading, FormulaError) else Trial(setting, choices, reading)
            departures = len(choices.taken) - len(self._settled)
            if number == _MOST_READINGS or (departures > 1 and number > _MOST_READINGS // 2):
                self.is_exhaustive &= departures > 1
                return

    def holds_under(self, setting: Setting, failures: list[Trial]) -> bool:
        return self.confirms(islice(self._trials(setting), 1), failures)

    def confirms(self, trials: Iterator[Trial | None], failures: list[Trial] | None = None) -> bool:
        for trial in filter(None, trials):
            if not trial.agrees:
                (self.failures if failures is None else failures).extend([trial] * bool(trial.first_rows))
            elif trial.is_vacuous:
                self.is_vacuous = True
            elif not self._hides_a_dependence(trial):
                self.success = trial
                return True
        return False

    def _hides_a_dependence(self, trial: Trial) -> bool:
        """A derivative holds without some definitions only as a case of the chain rule."""
        if not (
            trial.setting.omits and trial.has(Partial) and any(not t.setting.omits for t in self.failures)
        ):
            return False
        return not (any(derivatives_in(self.left)) and has_derivative(self.right))

    @property
    def main(self) -> Trial | None:
        """The failure under the likeliest reading, with all the definitions that could be read."""
        likely = [trial for trial in self.failures if trial.setting.is_likely]
        complete = [trial for trial in likely if not trial.setting.omits] or likely
        return min(complete, key=lambda trial: (bool(trial.strangers), not trial.is_rounded), default=None)

    def _is_hopeless(self) -> bool:
        """Whether one side has names of its own, which no other reading would take from it."""
        may_rename = any(topic in _CHANGE_NAMES for trial in self.failures for topic, _ in trial.choices.met)
        return bool(self.failures) and not may_rename and all(trial.newcomers for trial in self.failures)

    def candidates(self) -> list[Trial]:
        """The failures that are worth explaining: the likeliest, and the next."""
        main = self.main
        if main is None:
            return []
        slipped = {line for line, _, _ in self.context.slips}
        others = [t for t in self.failures if t is not main and not t.newcomers]
        others = [t for t in others if not any(v.restates and v.line in slipped for v in t.setting.versions)]
        fair = [t for t in others if not (t.setting.omits and t.has(Partial) and not main.setting.omits)]
        distinct: dict[object, Trial] = {}
        for trial in fair:
            distinct.setdefault((trial.left, trial.right, trial.reading.formula.definitions), trial)

        def order(trial: Trial) -> tuple[int, bool]:
            return len(trial.strangers), any(version.is_value for version in trial.setting.versions)

        return [main, *sorted(distinct.values(), key=order)[:2]]

    def rescues(self) -> Iterator[tuple[Trial, Condition]]:
        for trial in self.candidates()[:2]:
            if needs_positive_inputs(trial):
                yield trial, Condition("its numbers are positive", True)
            yield from ((trial, condition) for condition in conditions(trial) if condition.rescues(trial))

    def slip(self, case: Case | None, is_first: bool) -> tuple[Trial, Slip] | None:
        """The edit that makes it true, under a condition that the document or the names suggest."""
        for trial in (
            trial
            for trial in [*self.candidates(), *self.asides[:2]]
            if len(trial.newcomers) < 2 or trial.gaps
        ):
            usual = [c for c in conditions(trial) if c.fits and c.case in (None, case)]
            usual.sort(key=lambda condition: not condition.case)
            for condition in [None, *usual[:2]] if trial is self.main else [None]:
                rows = list(
                    islice(condition.rows(trial, 2), 12)
                    if condition
                    else chain(trial.first_rows, islice(trial.other_rows, 8))
                )
                if all(row.agrees for row in rows):
                    continue
                may_be_left = (
                    is_first and not condition and trial is self.main and not trial.left.has(Partial)
                )
                if slip := find_slip(trial, rows) or (may_be_left and find_slip_on_the_left(trial, rows)):
                    return trial, slip
        return None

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
        whole = tree.Script(tree.Group("(", self.right), None, tree.Symbol("top"))
        edits = sorted(
            with_a_transpose_moved(self.right), key=lambda edit: isinstance(edit[2], tree.Juxtaposition)
        )
        for right, old, new in [*edits[: _MOST_TRANSPOSES - 1], (whole, self.right, whole)] * may_help:
            edited = replace(
                setting,
                statements=replace(
                    setting.statements, equations=[(setting.statements.equations[0][0], right)]
                ),
            )
            if Examination(self.left, right, self.line, self.context).holds_under(edited, []):
                return old, new
        return None
