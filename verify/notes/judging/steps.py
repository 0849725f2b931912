"""Judge one claim: true, true under a condition, false, or undecided."""

from collections.abc import Callable
from dataclasses import dataclass, field

from verify.notes.judging.edits import Edit
from verify.notes.judging.fairness import Fairness
from verify.notes.judging.repairs import Repair, find_repair, strangers
from verify.notes.judging.search import search, search_leniently
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Reading, option
from verify.notes.numeric.trial import Trial


@dataclass
class Result:
    """What testing a claim showed. With no success and no repair, it is for the caller to say what that means."""

    success: Trial | None = None
    repair: Repair | None = None
    failures: list[Trial] = field(default_factory=list)

    @property
    def plain_failure(self) -> Trial | None:
        """A reading in which both sides are fully understood, are made of the same names, and differ."""
        for trial in self.failures[:12]:
            if trial.outcome == "differ" and trial.can_convict and not strangers(trial) and not trial.left.unknowns:
                return trial
        return None


def test(claim: Claim, sides: tuple[int, ...], habit: Reading, accepts: Callable[[Edit], bool] | None = None) -> Result:
    """`sides` are those that an edit may repair, and `accepts` says which edits count."""
    found = search(claim, Fairness(claim), habit)
    convicting = [trial for trial in found.failures if trial.can_convict]
    if found.success:
        is_slippery = any(option(choice).is_slippery for choice in found.success.reading - habit)
        rival = find_repair([trial for trial in convicting if trial.outcome == "differ"], (1,), lambda edit: True, habit, 0) if is_slippery and not accepts else None
        return Result(found.success, rival)
    repair = find_repair(convicting, sides, accepts or (lambda edit: True), habit, 0.78 if accepts else 1.5)
    if repair is None and (lenient := search_leniently(claim, found.failures)):
        return Result(lenient)
    return Result(None, repair, found.failures)


def is_no_convention(edit: Edit, is_close: bool) -> bool:
    """Authors redefine a loss with another sign or scale, and a layer with another layout. Those are no slips.

    `is_close` says that the name was stated just before, so that a new definition is unlikely.
    """
    if edit.kind == "index":
        old, new = edit.core
        if old.kind != "name":
            return True
        return set(old.subs) != set(new.subs) and all(sub.kind != "number" for sub in old.subs)
    return not edit.is_outermost and (edit.kind in ("sign", "exponent") or is_close and edit.kind != "transpose")
