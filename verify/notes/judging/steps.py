"""Judge one claim: true, true under a condition, false, or undecided."""

from collections.abc import Callable
from dataclasses import dataclass, field

from verify.notes.judging.edits import Edit
from verify.notes.judging.fairness import Fairness
from verify.notes.judging.repairs import Repair, find_repair, strangers
from verify.notes.judging.search import search, search_around, search_leniently
from verify.notes.meaning.terms import NONE, node, walk
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Reading, conditions, option, strain
from verify.notes.numeric.trial import Trial

_MOST_STRAIN = 1.5  # of a reading under which an edit counts as a repair
_STRAIN_IN_A_DEFINITION = 0.78
_STYLE_REACH = 4  # steps
_FAR_FETCHED = 1.4  # a true reading with more strain than this loses to a repair


@dataclass
class Result:
    """What testing a claim showed.

    With no success and no repair, it is for the caller to say what that means.
    """

    success: Trial | None = None
    repair: Repair | None = None
    failures: list[Trial] = field(default_factory=list)

    @property
    def plain_failure(self) -> Trial | None:
        """A reading in which both sides are fully understood, are made of the same names, and differ."""
        for trial in self.failures[:12]:
            if (
                trial.outcome == "differ"
                and trial.can_convict
                and not strangers(trial)
                and not trial.left.unknowns
            ):
                return trial
        return None


def test(
    claim: Claim, sides: tuple[int, ...], habit: Reading, accepts: Callable[[Edit], bool] | None = None
) -> Result:
    """`sides` are those that an edit may repair, and `accepts` says which edits count."""
    found = search(claim, Fairness(claim), habit)
    convicting = [trial for trial in found.failures if trial.can_convict]
    if found.success:
        return _against_rival(found.success, convicting, habit) if not accepts else Result(found.success)
    most_strain = _STRAIN_IN_A_DEFINITION if accepts else _MOST_STRAIN
    repair = find_repair(convicting, sides, accepts or (lambda edit: True), habit, most_strain)
    if repair is None and (lenient := search_leniently(claim, found.failures)):
        return Result(lenient)
    result = Result(None, repair, found.failures)
    failure = repair.failure if repair else result.plain_failure if sides else None
    if failure and (cleared := search_around(failure)):
        return _against_rival(cleared, convicting, habit) if not accepts else Result(cleared)
    return result


def _against_rival(success: Trial, failures: list[Trial], habit: Reading) -> Result:
    """A reading or condition that makes part of the step trivial must not excuse a slip that one edit
    mends."""
    is_slippery = any(option(choice).is_slippery for choice in success.choices - (habit & {("one column",)}))
    is_narrow = any(choice[0] in ("true class", "other class") for choice in success.reading)
    if not is_slippery and not is_narrow:
        return Result(success)
    plain = [trial for trial in failures if is_slippery or trial.outcome == "differ"]
    usual = frozenset(conditions(habit)) | (success.reading | habit) & {("rows",)}
    checks_shapes = is_slippery and _follows_a_transpose(success.claim)
    if checks_shapes and (repair := find_repair(plain, (1,), _adds_transpose, usual, 0)):
        return Result(None, repair)
    repair = find_repair(
        plain, (1,), lambda edit: is_slippery or edit.kind in ("index", "sign", "exponent"), usual, 0
    )
    is_beaten = repair is not None and (not is_slippery or strain(success.reading - habit) > _FAR_FETCHED)
    return Result(None if is_beaten else success, repair)


def _follows_a_transpose(claim: Claim) -> bool:
    """An author who has just written a transpose is not treating matrices as numbers."""
    recent = claim.outline.steps[max(claim.step.number - _STYLE_REACH, 0) : claim.step.number]
    return any(part.kind == "transpose" for step in recent for part in walk(step.right.term or NONE))


def _adds_transpose(edit: Edit) -> bool:
    return edit.new == node("transpose", edit.old)
