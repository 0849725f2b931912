"""Turn what the tests of a step found into the evidence for its verdict."""

import re

from derive.core.nodes import Arbitrary, Entry, Partial, free_indices, names, walk
from derive.meaning import habits
from derive.meaning.choices import Misfit
from derive.meaning.spelling import letters_in
from derive.syntax import tree
from verify.notes.judging import messages
from verify.notes.judging.examining import Examination
from verify.notes.judging.excuses import excuse
from verify.notes.judging.in_words import is_said_of
from verify.notes.judging.links import Judged, Link
from verify.notes.judging.near_misses import NearMiss, explained, find_near_miss, is_like, is_particular
from verify.notes.judging.paths import fixed_names, leaves_a_path_out
from verify.notes.judging.repairing import Repairs
from verify.notes.judging.shapes import moved_transpose
from verify.notes.judging.solving import claims_to_follow
from verify.notes.judging.staleness import may_have_moved_on
from verify.notes.judging.understanding import is_understood
from verify.notes.judging.unsaid import unsaid_condition
from verify.notes.judging.verdict import Grounds, Role, verdict
from verify.notes.scoping.forms import has_derivative, is_number, is_zero, uses_in
from verify.notes.scoping.versions import Version
from verify.notes.testing.condition import Case, Condition
from verify.notes.testing.matrix_conditions import OF_NAMED_MATRICES, ORTHOGONAL, SYMMETRIC, holds_if_tall
from verify.notes.testing.provisos import in_all_cases
from verify.notes.testing.trial import Trial

_TRUE_CLASS = re.compile(r"(correct|true|target|right) (class|label|word)", re.IGNORECASE)
_OF_COLUMNS = re.compile(r"ortho\w+ columns|columns[^.\n]{0,30} ortho", re.IGNORECASE)
_ROWS_BEFORE, _ROWS_AFTER = 15, 4  # within which a case may be mentioned, also across a heading


def weigh(link: Link, role: Role, examination: Examination) -> Judged:
    if trial := examination.success:
        if condition := unsaid_condition(link, examination, trial):
            repairs = Repairs(examination)
            plainer = (
                own.text for _, own in repairs.conditions(lambda c: c.fits and c.stated_by is SYMMETRIC)
            )
            return _given_that(link, role, repairs) or conditional(link, role, next(plainer, condition))
        if old := _replaced_definitions(link, examination, trial):
            return conditional(link, role, messages.as_defined_before(old))
        if leaves_a_path_out(link, examination, trial):
            held = _names_held(examination)
            return conditional(link, role, messages.held_constant(held) if held else messages.ONE_PATH)
        return Judged(link, verdict(Grounds(role, "agrees")), messages.holding(trial), trial)
    main, repairs = examination.main, Repairs(examination)
    if main is None and not any(isinstance(error, Misfit) for error in examination.reader.errors):
        return _undecided(link, role, examination, Grounds(role, "unread"))
    is_first_mention = role == "derivative" and link.left not in link.context.results
    if main and is_first_mention and all(map(_is_premise, repairs.candidates)):
        lacks_a_transpose = examination.misfits_as_a_whole and moved_transpose(repairs)
        if not lacks_a_transpose:
            return Judged(link, "definition", messages.PREMISE)
    if main and role == "lone" and is_number(link.right) and not main.inputs_of(main.left):
        versions = main.setting.versions
        is_a_call = (
            bool(versions) and all(version.parameters for version in versions) and not is_zero(link.right)
        )
        role = "arithmetic" if is_a_call or any(version.is_value for version in versions) else role
    if role == "naming" and not (examination.asides or (main and not main.strangers)):
        return _undecided(link, role, examination, Grounds(role, "differs"))
    return _weigh_failure(link, role, repairs)


def _weigh_failure(link: Link, role: Role, repairs: Repairs) -> Judged:
    examination = repairs.examination
    if given := _given_that(link, role, repairs):
        return given
    cases = _open_cases(link, examination.main) if examination.main else []
    case = cases[-1] if cases else None
    is_claim = role in ("link", "derivative") or (role == "lone" and has_derivative(link.left))
    ordinary = repairs.conditions(lambda c: is_claim and c.fits and _is_fair(c, case, link, examination.main))
    usual = next((condition for _, condition in ordinary), None)
    if usual and usual.case in (None, *cases):
        return conditional(link, role, usual.text)
    if examination.main and is_claim and (joint := in_all_cases(examination.main, cases)):
        return conditional(link, role, joint.text)
    if is_claim and (fixed := _earlier_steps_held(examination) or fixed_names(link, examination)):
        return conditional(link, role, messages.held_constant(fixed))
    miss = find_near_miss(link, role, repairs, case)
    if usual and (not miss.tells or (case is None and _is_that_case(usual, miss, examination))):
        return conditional(link, role, usual.text)
    if role in ("naming", "lone") and not miss.tells and claims_to_follow(link, examination):
        role = "solution"
    understood = role == "solution" or is_understood(link, role, examination)
    if verdict(evidence := Grounds(role, "differs", understood, miss.tells)) != "wrong":
        if role == "derivative" and (old := examination.with_old_formula):
            return Judged(link, "unchecked", messages.older_definitions(old))
        if is_claim and (held := _names_held(examination)):
            return conditional(link, role, messages.held_constant(held))
        return _undecided(link, role, examination, evidence)
    if examination.exhaust(miss.trial.setting if miss.trial else None):
        return weigh(link, link.role, examination)
    is_restated = miss.trial and any(version.is_equivalent for version in miss.trial.setting.versions)
    if understood and miss.trial and not (miss.trial.setting.is_likely or is_restated):
        miss = NearMiss()  # the repair of an older formula would mislead
    if (old := examination.with_old_formula) and not _follows_its_definition(link, old):
        return Judged(link, "unchecked", messages.older_definitions(old))
    miss = explained(miss, link, repairs, case)
    reason, trial = excuse(link, role, repairs, miss), examination.main
    trial = miss.trial if miss.trial and miss.trial.setting.versions else trial
    has_moved_on = trial is not None and may_have_moved_on(link, trial, is_like(link, miss))
    evidence = Grounds(
        role, "differs", understood, miss.tells, bool(reason), has_moved_on, is_particular(link, miss)
    )
    if verdict(evidence) == "wrong" or (miss.slip and miss.slip.is_coarse):
        edit = miss.slip and (miss.slip.kind, miss.slip.factor)
        link.context.slips.append((link.line, link.earlier[0], edit))
    if verdict(evidence) != "wrong":
        return _undecided(link, role, examination, evidence, reason or messages.MOVED_ON)
    return Judged(link, "wrong", messages.wrong(examination, role, miss))


def _replaced_definitions(link: Link, examination: Examination, trial: Trial) -> list[Version]:
    """Those that a derivative needs, though it is plainly false of the formula just before it."""
    main, context = examination.main, link.context
    if link.role != "derivative" or trial.setting.is_likely or main is None or main.has_loose_ends:
        return []
    latest = [own for own in main.setting.versions if context.are_close(own.line, link.line, 0)]
    return [
        old
        for old in trial.setting.versions
        if any(new.left == old.left and old.line.chain.formula < new.line.chain.formula for new in latest)
        and not old.restates
    ] * (not main.has_dead_derivative)


def _follows_its_definition(link: Link, old: Trial) -> bool:
    """Whether the new formula stands just before. Further on, the text may have gone back to the old one."""
    successors = filter(None, (link.context.successor(own, link.line) for own in old.setting.versions))
    return all(link.context.are_close(own.line, link.line, 0) for own in successors)


def _given_that(link: Link, role: Role, repairs: Repairs) -> Judged | None:
    """It holds under a condition that the text has stated in words."""
    for trial, condition in repairs.conditions(
        lambda c: bool(c.stated_by and link.context.affirms(c.stated_by, link.line))
    ):
        words = condition.stated_by
        if (
            words is ORTHOGONAL
            and link.context.says(_OF_COLUMNS, link.line)
            and not holds_if_tall(condition, trial)
        ):
            return conditional(link, role, f"{condition.text} and square")
        if words in OF_NAMED_MATRICES and not is_said_of(condition.shapers.keys(), words, link):
            if condition.fits:
                return conditional(link, role, condition.text)
            return Judged(link, "unchecked", messages.true_if(condition.text))
        return Judged(
            link, verdict(Grounds(role, "agrees")), f"{messages.holding(trial)}, given that {condition.text}"
        )
    return None


def conditional(link: Link, role: Role, condition: str) -> Judged:
    return Judged(link, verdict(Grounds(role, "agrees if")), f"true only if {condition}")


def _undecided(
    link: Link, role: Role, examination: Examination, evidence: Grounds, reason: str = ""
) -> Judged:
    if verdict(evidence) == "definition":
        message = messages.NAMING if role == "naming" else messages.STATEMENT
        return Judged(
            link, "definition", message, failure=examination.main if is_number(link.right) else None
        )
    return Judged(link, "unchecked", reason or messages.undecided(examination), failure=examination.main)


def _names_held(examination: Examination) -> list[str]:
    """The defined names that a derivative takes for constants, if that makes it true."""
    trial, main = examination.with_names_held, examination.main
    if not (trial and main and isinstance(trial.left, Partial)):
        return []
    if trial.arbitrary and trial.setting.steps != "last":
        return []
    following = main.formula.downstream(trial.left.wrt.name) - {trial.left.wrt.name}
    return sorted(trial.inputs_of(trial.left) & following)


def _earlier_steps_held(examination: Examination) -> list[str]:
    """The h_{t−1} of a derivative by weights that counts step t alone."""
    trial = examination.with_names_held
    return _names_held(examination) if trial and trial.setting.steps == "last" else []


def _is_premise(trial: Trial) -> bool:
    """Whether it states the derivative of something of which nothing else is known."""
    left = trial.left
    while isinstance(left, Partial) and isinstance(left.of, Partial):
        left = left.of
    if not isinstance(left, Partial):
        return False
    direct = trial.reading.binding.found.unknown.get(left.of.name) if isinstance(left.of, Entry) else None
    others = [
        part for body in trial.bodies_of(trial.right) for part in walk(body) if isinstance(part, Partial)
    ]
    if direct is not None:
        return left.wrt.name in direct or not any(names(part.of) == names(left.of) for part in others)
    is_unlinked = names(left.of).isdisjoint(trial.formula.downstream(left.wrt.name))
    return is_unlinked or (isinstance(left.of, Arbitrary) and not others)


def _open_cases(link: Link, trial: Trial) -> list[Case]:
    """The cases, such as i = j, that the text has opened: the last for each two indices, in order."""
    document, line = link.context.outline.document, link.line
    letters = {*trial.letters, *trial.formula.labels}
    rows = range(document.heading_before(line.row), line.chain.members[link.place].last_row + 1)
    found: dict[frozenset[str], bool] = {}
    for case in document.cases:
        if len(case.letters) == 2 and case.letters <= letters and case.row in rows:
            found.pop(case.letters, None)
            found[case.letters] = case.equal
    return list(found.items())


def _is_that_case(condition: Condition, miss: NearMiss, examination: Examination) -> bool:
    """A case that the text has not opened is less likely than a slip, unless the slip is just that case.

    That is a label's y_j left out as 1, or one of two indices that both stand on the left.
    """
    main, slip = examination.main, miss.slip
    if not (condition.case and slip and main):
        return False
    letters = condition.case[0]
    if len(letters) == 1:
        return slip.kind == "lost factor" and names(slip.factor) == condition.shapers.keys()
    on_the_left = {letter for letter, index in main.letters.items() if index in free_indices(main.left)}
    is_transposed = len(free_indices(slip.old)) > 1 and free_indices(slip.old) == free_indices(slip.new)
    return slip.kind == "index" and not is_transposed and letters <= on_the_left | main.formula.labels.keys()


def _is_fair(condition: Condition, case: Case | None, link: Link, main: Trial | None) -> bool:
    """A case of two indices must be mentioned nearby, or stand on two names on the left."""
    if condition.case and main and condition.case[0] & _escaped(link, main):
        return False
    if condition.case is None or condition.case == case or len(condition.case[0]) == 1:
        return True
    letters, line = condition.case[0], link.line
    rows = range(line.row - _ROWS_BEFORE, line.chain.members[-1].last_row + _ROWS_AFTER)
    is_mentioned = any(
        other.letters == letters and other.row in rows for other in link.context.outline.document.cases
    )
    is_meant = not condition.case[1] or bool(_TRUE_CLASS.search(line.chain.before[-80:]))
    is_of_a_class = is_meant and not letters <= habits.INDICES  # k ≠ o, for a class o
    scripts = [frozenset().union(*map(letters_in, name.below)) for name in uses_in(link.earlier[0])]
    are_apart = letters <= letters_in(link.earlier[0]) & habits.INDICES and not any(
        letters <= own for own in scripts
    )
    return is_mentioned or is_of_a_class or are_apart


def _escaped(link: Link, trial: Trial) -> set[str]:
    """The letters that a sum binds on one side, and that stand free on the other alone."""
    found = set()
    for node, side in (link.left, trial.left), (link.right, trial.right):
        summed = (letters_in(binder.lower) for binder in tree.binders_in(node))
        found |= {
            name for name in frozenset().union(*summed) if trial.letters.get(name) not in free_indices(side)
        }
    return found
