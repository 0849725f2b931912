"""Why sides that agree at every point may still not confirm the step that the author wrote."""

from dataclasses import dataclass

from derive.core.nodes import Partial
from derive.meaning import habits
from derive.meaning.callees import is_simple
from derive.meaning.spelling import bare
from derive.meaning.unknowns import ENTRYWISE
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.context import Context
from verify.notes.scoping.forms import has_derivative, is_number, is_zero, stems_in
from verify.notes.scoping.limits import APPROACH
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version
from verify.notes.testing.trial import Trial

_INFINITY = tree.Symbol("infty")


@dataclass(frozen=True)
class Coincidences:
    """Those that could make `left` = `right` agree. `main` is the failure under the likeliest reading."""

    left: Node
    right: Node
    line: Line
    context: Context

    def is_misread(self, trial: Trial) -> bool:
        return (
            _joins_declared_names(trial)
            or self._ends_an_endless_sum()
            or self._rests_on_its_repetition(trial)
            or self._repeats_an_old_solution(trial)
            or _multiplies_by_a_function(trial)
        )

    def is_too_narrow(self, trial: Trial) -> bool:
        if trial.is_rounded and is_number(self.right) and not trial.is_constant:
            return True  # `f(x) ≈ 0` is no rounded value, though the test's numbers keep f(x) small
        return self._is_true_of_one_case(trial) or self._cuts_the_task_short(trial)

    def is_outdated(self, trial: Trial, main: Trial | None) -> bool:
        """It takes f from the last problem, though the step makes sense of this problem's f."""
        if trial.setting.is_likely or main is None:
            return False
        if main.strangers or main.has_dead_derivative or not has_derivative(self.left):
            return False
        return any(self.context.successor(version, self.line) for version in trial.setting.versions)

    def says_nothing(self, trial: Trial, is_likeliest: bool) -> bool:
        return (
            trial.is_vacuous or self._is_far_fetched_zero(trial, is_likeliest) or self._is_at_one_point(trial)
        )

    def _is_at_one_point(self, trial: Trial) -> bool:
        """Every name has been given a value, though the author keeps working with one of them as a letter."""
        kept = stems_in(self.left) & stems_in(self.right)
        numbers = {own.name for own in trial.formula.definitions if not own.entry.indices} & kept
        is_valued = any(own.is_value and own.key.stem in numbers for own in trial.setting.versions)
        return is_valued and not trial.inputs_of(trial.left) | trial.inputs_of(trial.right)

    def _is_far_fetched_zero(self, trial: Trial, is_likeliest: bool) -> bool:
        """Both sides are in letters and vanish, though nothing shows that the author expects them to."""
        if is_number(self.left) or is_number(self.right):
            return False
        is_expected = (
            not trial.reading.formula.definitions
            or APPROACH in trial.hidden
            or any(node and is_zero(node) for node in self.line.nodes)
        )
        return not (is_expected and is_likeliest) and trial.is_null

    def is_premature(self, trial: Trial, main: Trial | None) -> bool:
        """It needs what is said later, such as where the gradient vanishes, though nothing was missing."""
        later = (own for own in trial.setting.versions if own.line.number > self.line.number)
        if not (
            main and has_derivative(self.left) and any(not own.is_attached_to(self.line) for own in later)
        ):
            return False
        return not (main.has_loose_ends or main.arbitrary or main.has_dead_derivative or main.setting.omits)

    def hides_a_dependence(self, trial: Trial, main: Trial | None) -> bool:
        """A derivative holds without some definitions only as a case of the chain rule."""
        if APPROACH in trial.hidden:  # a limit leaves no definition out
            return False
        if not (trial.setting.omits and trial.has(Partial)):
            return False
        if ENTRYWISE in trial.choices.taken:
            return True
        return not (has_derivative(self.left) and has_derivative(self.right)) or self._has_another_path(
            trial, main
        )

    def _has_another_path(self, trial: Trial, main: Trial | None) -> bool:
        """Whether a name that the trial takes for an input moves with the variable in this section."""
        if not (main and isinstance(main.left, Partial) and main.is_settled_by(self.line.section)):
            return False
        variable = main.left.wrt.name
        return bool(trial.inputs_of(trial.left) & main.formula.downstream(variable) - {variable})

    def _ends_an_endless_sum(self) -> bool:
        """A sum to ∞ is tested with a few terms, so it would equal one to n."""
        left, right = (
            {own.upper for own in tree.binders_in(side) if own.upper} for side in (self.left, self.right)
        )
        return bool(left and right) and (_INFINITY in left) != (_INFINITY in right)

    def _rests_on_its_repetition(self, trial: Trial) -> bool:
        """A name is brought in here, whatever is said of it later."""
        later = (own for own in trial.setting.versions if own.line.number > self.line.number)
        return any(own.left == self.left and not own.is_attached_to(self.line) for own in later)

    def _repeats_an_old_solution(self, trial: Trial) -> bool:
        """After `2 w − c = 0 ⇒`, what w was before says nothing."""
        equation = self.context.facts[-1].line if self.context.facts else None
        if equation is None or (equation.chain.formula, equation.number + 1) != (
            self.line.chain.formula,
            self.line.number,
        ):
            return False
        return any(version.left == self.left for version in trial.setting.versions) and not trial.gaps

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


def raises_each_entry(trial: Trial) -> bool:
    """Whether A² or A⁻¹ was read entry by entry, though nothing else in the step acts so."""
    choices = trial.choices
    is_loose = any(
        key[0] == "matrix power" and key in choices.met and way in choices.met[key].loose
        for key, way in choices.taken.items()
    )
    return is_loose and not any(
        term.op in ("entrywise", "star", "function") for term in trial.reading.kinds.of_terms
    )


def _joins_declared_names(trial: Trial) -> bool:
    """`XW` is no word where X has a shape."""
    words = (str(about) for (topic, about), way in trial.choices.taken.items() if topic == way == "word")
    declared = {name for own in trial.setting.statements.declarations for name in stems_in(own.name)}
    return any(declared & set(word) for word in words)


def _multiplies_by_a_function(trial: Trial) -> bool:
    """Nobody means f(x + y) = f(x) + f(y) of a factor f, or a product by p_θ(x)."""
    for (topic, about), way in trial.choices.taken.items():
        name, _, label = str(about).partition("_")
        if (topic, way) != ("call", "product"):
            continue
        has_parameters = label.startswith("{\\") and bare(label) in habits.PARAMETERS
        uses = trial.reading.binding.symbols.census.by_stem.get(name, ())
        is_only_called = all(use.brackets for use in uses) and any(
            use.brackets and is_simple(use.brackets.body) for use in uses
        )
        if is_only_called and (has_parameters or (bare(name) in habits.FUNCTIONS and not label)):
            return True
    return False
