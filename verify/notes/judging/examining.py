"""Try a step under the readings that the document leaves open. Nothing is decided here."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice

from derive.core.nodes import Partial
from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.binding import bind
from derive.meaning.callees import is_simple
from derive.meaning.choices import Choices, Key, Misfit, readings
from derive.meaning.inference import SHAPES
from derive.meaning.kinds import MATRIX, Kind
from derive.meaning.reading import read
from derive.meaning.spelling import bare, written
from derive.meaning.statements import Statements
from derive.meaning.unknowns import ENTRYWISE
from derive.syntax.tree import Node
from verify.notes.scoping.alternatives import as_stated, settings, with_facts, without_far_shapes
from verify.notes.scoping.assembling import Setting, assemble
from verify.notes.scoping.context import Context
from verify.notes.scoping.forms import has_derivative, is_number, is_zero, stems_in
from verify.notes.scoping.limits import APPROACH
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.scoping.versions import Version
from verify.notes.testing.convergence import converges
from verify.notes.testing.rounding import Printing, with_rounding
from verify.notes.testing.trial import Trial

_MOST_READINGS = 8  # of one set of statements, after the likeliest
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
        self.with_old_formula: Trial | None = None  # it agrees only with a definition that was replaced
        self.started: dict[Setting, Iterator[Trial | None]] = {}
        self._settled, self._known = context.choices_at(line), context.kinds_at(line)

    def glance(self) -> "Examination":
        """Try the likeliest reading, with and without the definitions."""
        self._try_settings(2)
        return self

    def run(self, other_readings: int = _MOST_READINGS) -> "Examination":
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
        return self.confirms(self._trials(repaired), [])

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
        return any(self.confirms(islice(self._trials(setting), 3), failures) for setting in loosened)

    def holds_roughly(self, failure: Trial) -> bool:
        """Whether the step is true if its numbers are rough figures."""
        plain = assemble(self.context, (self.left, self.right), self.line, list(failure.setting.versions))
        statements = with_rounding(plain.statements, False, False, "rough") if is_number(self.right) else None
        return bool(statements and self.holds_under(replace(plain, statements=statements), []))

    def _start(self, setting: Setting) -> bool:
        self.started[setting] = self._trials(setting)
        return self.confirms(islice(self.started[setting], 1))

    @property
    def likely(self) -> list[Setting]:
        return [s for s in self.started if s.is_likely and not s.omits] or list(self.started)[:1]

    @property
    def _is_unreadable(self) -> bool:
        """Whether the step is refused for a reason that its definitions have no part in."""
        if self.failures or not self.errors or isinstance(self.errors[0], Misfit):
            return False
        return self._refusal_alone == self.errors[0].reason

    @cached_property
    def _refusal_alone(self) -> str | None:
        alone = assemble(self.context, (self.left, self.right), self.line, [])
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
            yield assemble(self.context, (self.left, self.right), self.line, versions, omits=True)

    def _rounded(self, setting: Setting, printing: Printing) -> Setting | None:
        has_values = any(version.is_value for version in setting.versions) or is_number(self.left)
        if not (has_values or is_number(self.right) or stems_in(self.left) == stems_in(self.right)):
            return None
        may_be_rounded = has_values and any(not trial.left.is_Rational for trial in self.failures)
        statements = with_rounding(setting.statements, self.is_approximate, may_be_rounded, printing)
        return replace(setting, statements=statements) if statements else None

    def _trials(self, setting: Setting) -> Iterator[Trial | None]:
        """One for each reading; None for one that makes no sense."""
        known = _with_kinds_of_the_left(self._known, setting.statements, self._settled)
        found = readings(partial(read, setting.statements, known=known), self._settled, lenient=True)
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
            if trial.first_rows and not is_number(self.right) and trial.has_null_definition:
                continue
            if not trial.agrees:
                (self.failures if failures is None else failures).extend([trial] * bool(trial.first_rows))
            elif trial.is_one_place or not converges(trial):
                continue
            elif trial.is_vacuous or self._is_far_fetched_zero(trial):
                self.is_vacuous = True
            elif self._is_outdated(trial):
                self.with_old_formula = self.with_old_formula or trial
            elif (
                self._joins_declared_names(trial)
                or self._repeats_an_old_solution(trial)
                or _multiplies_by_a_function(trial)
            ):
                continue
            elif self._hides_a_dependence(trial):
                self.with_names_held = self.with_names_held or trial
            elif not (self._is_true_of_one_case(trial) or self._cuts_the_task_short(trial)):
                self.success = trial
                return True
        return False

    def _is_outdated(self, trial: Trial) -> bool:
        """It takes f from the last problem, though the step makes sense of this problem's f."""
        main = None if trial.setting.is_likely else self.main
        if main is None or main.strangers or main.has_dead_derivative or not has_derivative(self.left):
            return False
        return any(self.context.successor(version, self.line) for version in trial.setting.versions)

    def _repeats_an_old_solution(self, trial: Trial) -> bool:
        """After `2 w − c = 0 ⇒`, what w was before says nothing."""
        equation = self.context.facts[-1].line if self.context.facts else None
        if equation is None or (equation.chain.formula, equation.number + 1) != (
            self.line.chain.formula,
            self.line.number,
        ):
            return False
        return any(version.left == self.left for version in trial.setting.versions) and not trial.gaps

    def _joins_declared_names(self, trial: Trial) -> bool:
        """`XW` is no word where X has a shape."""
        words = (str(about) for (topic, about), way in trial.choices.taken.items() if topic == way == "word")
        declared = {name for own in trial.setting.statements.declarations for name in stems_in(own.name)}
        return any(declared & set(word) for word in words)

    def _is_far_fetched_zero(self, trial: Trial) -> bool:
        """Both sides are in letters and vanish, though nothing shows that the author expects them to."""
        if is_number(self.left) or is_number(self.right):
            return False
        is_expected = (
            not trial.reading.formula.definitions
            or APPROACH in trial.hidden
            or any(node and is_zero(node) for node in self.line.nodes)
        )
        return not (is_expected and trial.setting.is_likely and not self.departs(trial)) and trial.is_null

    def _cuts_the_task_short(self, trial: Trial) -> bool:
        """The d/dx that starts a calculation acts on all of (x + 1)(x + 2)."""
        is_the_task = self.left is self.line.nodes[0] and not has_derivative(self.right)
        return is_the_task and trial.choices.taken.get(("operand", None)) == "first"

    def _is_true_of_one_case(self, trial: Trial) -> bool:
        """A name may have started at 0, or be 1 at one index, but algebra in letters is not about that."""
        if is_number(self.right):
            return False
        if any(map(self._makes_two_names_one, trial.setting.versions)) or self._is_true_at_a_root(trial):
            return True
        values = [version for version in trial.setting.versions if is_number(version.body)]
        cases = {
            v.key.stem
            for v in values
            if is_zero(v.body) or ("" in v.key.below and not v.line.chain.displayed)
        }
        if cases and (cases & stems_in(self.right) or trial.vanishes("left")):
            return True
        return bool(trial.gaps) and (
            trial.has_null_input or (has_derivative(self.left) and trial.has_level_input)
        )

    def _is_true_at_a_root(self, trial: Trial) -> bool:
        """The roots of an equation say nothing of a derivative's formula, or of the next problem."""
        lines = [fact.line for fact in trial.setting.facts]
        stated = [own for own in lines if not (own.chain.given or own.chain.assumed)]
        is_a_formula = has_derivative(self.left) and not has_derivative(self.right)
        return trial.is_pinned and any(is_a_formula or own.section != self.line.section for own in stated)

    def _makes_two_names_one(self, version: Version) -> bool:
        """`q = p`, said in passing, where one side of the step has both."""
        pair = {version.key.stem, *stems_in(version.body)}
        has_both = len(pair) == 2 and any(pair <= stems_in(side) for side in (self.left, self.right))
        return version.is_value and has_both and not self.context.are_close(version.line, self.line, 1)

    def _hides_a_dependence(self, trial: Trial) -> bool:
        """A derivative holds without some definitions only as a case of the chain rule."""
        if APPROACH in trial.hidden:  # a limit leaves no definition out
            return False
        if not (
            trial.setting.omits and trial.has(Partial) and any(not t.setting.omits for t in self.failures)
        ):
            return False
        if ENTRYWISE in trial.choices.taken:
            return True
        return not (has_derivative(self.left) and has_derivative(self.right)) or self._has_another_path(trial)

    def _has_another_path(self, trial: Trial) -> bool:
        """Whether a name that the trial takes for an input moves with the variable in this section."""
        main = self.main
        if not (main and isinstance(main.left, Partial) and main.is_settled_by(self.line.section)):
            return False
        variable = main.left.wrt.name
        return bool(trial.inputs_of(trial.left) & main.formula.downstream(variable) - {variable})

    @property
    def main(self) -> Trial | None:
        """The failure under the likeliest reading, with all the definitions that could be read."""
        likely = [trial for trial in self.failures if trial.setting.is_likely]
        complete = [trial for trial in likely if not trial.setting.omits] or likely

        def order(trial: Trial) -> tuple[bool, ...]:
            return bool(trial.strangers), self.departs(trial), trial.has_loose_ends, not trial.is_rounded

        return min(complete, key=order, default=None)

    @property
    def misfits_as_a_whole(self) -> bool:
        """Whether the shapes fit only once some definitions are left out, or not at all."""
        is_misfit = any(isinstance(error, Misfit) for error in self.errors[:1])
        return is_misfit and all(
            trial.setting.omits or not trial.setting.is_likely for trial in self.failures
        )

    def departs(self, trial: Trial) -> bool:
        return len(trial.choices.taken) > len(self._settled)

    def _is_hopeless(self) -> bool:
        """Whether one side has names of its own, which no other reading would take from it."""
        may_rename = any(topic in _CHANGE_NAMES for trial in self.failures for topic, _ in trial.choices.met)
        return bool(self.failures) and not may_rename and all(trial.newcomers for trial in self.failures)


def _multiplies_by_a_function(trial: Trial) -> bool:
    """Nobody means f(x + y) = f(x) + f(y) of a factor f."""
    names = (
        str(about)
        for (topic, about), way in trial.choices.taken.items()
        if (topic, way) == ("call", "product")
    )
    uses = [
        trial.reading.binding.symbols.census.by_stem.get(name, ())
        for name in names
        if bare(name) in habits.FUNCTIONS
    ]
    return any(
        all(use.brackets for use in own) and any(use.brackets and is_simple(use.brackets.body) for use in own)
        for own in uses
    )


def _with_kinds_of_the_left(
    known: dict[str, Kind], statements: Statements, settled: Mapping[Key, str]
) -> dict[str, Kind]:
    """Among matrices, ∂/∂W keeps the shapes that the left side implies, whatever the right would prefer."""
    left = statements.equations[0][0]
    variables = (written(by) for _, by in derivatives_in(left))
    capitals = {name.stem for name in variables if name and bare(name.stem).isupper() and not name.below}
    if SHAPES not in settled or capitals <= known.keys():
        return known
    try:
        alone = read(replace(statements, equations=[[left]]), Choices(settled, lenient=True), known)
    except FormulaError:
        return known
    kinds = alone.kinds.of_names
    arrays = {name: kinds[name] for name in alone.formula.inputs if kinds[name].rank}
    return arrays | known if any(kinds.get(name) == MATRIX for name in capitals) else known
