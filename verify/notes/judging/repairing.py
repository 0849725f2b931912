"""What would make a false step true: a condition, or a small edit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

from derive.core.nodes import Partial
from derive.errors import FormulaError
from derive.meaning.choices import Choices
from derive.meaning.inference import NUMBERS, SHAPES
from derive.meaning.kinds import UNLIKELY
from derive.meaning.reading import read
from verify.notes.judging.examining import Examination
from verify.notes.testing.condition import Case, Condition
from verify.notes.testing.provisos import conditions, needed_range
from verify.notes.testing.rows import Row, all_agree
from verify.notes.testing.slips import Slip, find_slip, find_slip_on_the_left, find_stray_index
from verify.notes.testing.trial import Trial


class Repairs:
    def __init__(self, examination: Examination) -> None:
        self.examination, self.main = examination, examination.main

    @cached_property
    def _others(self) -> list[Trial]:
        """The failures beside the main one that the author could have meant."""
        main, slipped = self.main, {line for line, _, _ in self.examination.context.slips}

        def is_fair(trial: Trial) -> bool:
            rests_on_a_slip = any(v.restates and v.line in slipped for v in trial.setting.versions)
            hides_a_dependence = (
                trial.setting.omits and trial.has(Partial) and main and not main.setting.omits
            )
            is_no_call = "product" in trial.choices.taken.values()  # g(x) as g times x
            return not (
                trial.newcomers
                or trial.has_dead_derivative
                or is_no_call
                or rests_on_a_slip
                or hides_a_dependence
            )

        return [trial for trial in self.examination.failures if main and trial is not main and is_fair(trial)]

    @cached_property
    def candidates(self) -> list[Trial]:
        """The failures that are worth explaining: the likeliest, and the next two."""
        distinct: dict[object, Trial] = {}
        for trial in self._others:
            distinct.setdefault((trial.left, trial.right, trial.reading.formula.definitions), trial)

        def order(trial: Trial) -> tuple[int, bool]:
            return len(trial.strangers), any(version.is_value for version in trial.setting.versions)

        return [self.main, *sorted(distinct.values(), key=order)[:2]] if self.main else []

    @cached_property
    def as_numbers(self) -> Trial | None:
        """The step with each array as one number, if it is false then.

        It is then false whichever axes meet in its products, which loose matrix notation leaves open.
        """
        examination = self.examination
        main = None if examination.misfits_as_a_whole else self.main
        if main and not any(kind.rank for kind in main.reading.kinds.of_terms.values()):
            return None
        for setting in [main.setting] if main else [*examination.likely, *examination.started][:3]:
            choices = Choices({SHAPES: NUMBERS}, lenient=True)
            with suppress(FormulaError):
                trial = Trial(setting, choices, read(replace(setting.statements, declarations=()), choices))
                return trial if trial.first_rows and not trial.agrees else None
        return None

    def conditions(
        self, is_wanted: Callable[[Condition], bool], trials: Sequence[Trial] | None = None
    ) -> Iterator[tuple[Trial, Condition]]:
        for trial in self.candidates if trials is None else trials:
            if (bounds := needed_range(trial)) and is_wanted(bounds):
                yield trial, bounds
            yield from ((trial, c) for c in conditions(trial) if is_wanted(c) and c.rescues(trial))

    def slips(
        self, kinds: Sequence[str], case: Case | None, is_fresh: bool, is_wanted: Callable[[Trial], bool]
    ) -> Iterator[tuple[Trial, Slip]]:
        """Edits of these kinds under the likeliest readings, and then a plain factor under any."""
        examination = self.examination
        for trial in filter(is_wanted, self._explainable()):
            may_be_left = (
                is_fresh
                and (trial is self.main or trial.right == 0 or bool(trial.gaps))
                and not trial.left.has(Partial)
            )
            for number, rows in enumerate(self._row_sets(trial, case)):
                slip = find_slip(trial, rows, kinds) or find_stray_index(trial, rows)
                if slip := slip or (
                    find_slip_on_the_left(trial, rows) if may_be_left and not number else None
                ):
                    yield trial, slip
        for trial in filter(is_wanted, (*examination.failures[:1], *self._others, *examination.asides)):
            if slip := find_slip(trial, _some_rows(trial), ("factor",)):
                yield trial, slip

    def _explainable(self) -> Iterator[Trial]:
        main = self.main
        trials = [*self.candidates, *self.examination.asides[:2]]
        yield from (trial for trial in trials if len(trial.newcomers) < 2 or trial.gaps)
        is_forced = (
            main is None or main.reading.kinds.cost >= UNLIKELY or self.examination.reader.departs(main)
        )
        if is_forced and self.as_numbers and len(self.as_numbers.newcomers) < 2:
            yield self.as_numbers

    def _row_sets(self, trial: Trial, case: Case | None) -> Iterator[list[Row]]:
        """At any numbers, and then under a condition that the document or the names suggest."""
        yield _some_rows(trial)
        is_first = trial is self.main or (self.main is not None and self.main.has_dead_derivative)
        usual = [c for c in conditions(trial) if c.fits and c.case in (None, case)] if is_first else []
        for condition in sorted(usual, key=lambda condition: not condition.case)[:2]:
            if not all_agree(rows := list(islice(condition.rows(trial, 2), 12))):
                yield rows


def _some_rows(trial: Trial) -> list[Row]:
    """One at which the step fails is among them, though that be on a far branch."""
    rows = list(chain(trial.first_rows, islice(trial.other_rows, 8)))
    return [*rows, *islice((row for row in trial.other_rows if not row.agrees), all_agree(rows))]
