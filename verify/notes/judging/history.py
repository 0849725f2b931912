"""What the steps judged so far tell about the next one."""

from dataclasses import dataclass

from verify.notes.findings import Verdict
from verify.notes.judging import messages
from verify.notes.judging.steps import Result
from verify.notes.meaning.outline import Outline, Step
from verify.notes.meaning.terms import Term
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Choice, Reading, conditions, option
from verify.notes.numeric.trial import Trial

TRUE = ("holds", "conditional")
_SLIP_REACH = 15  # steps over which a slip may be copied along


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    message: str
    success: Trial | None = None  # the test that a proof can follow
    method: str = ""  # how it was tested; the message starts with this


class History:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.verdicts: dict[Step, Verdict] = {}
        self.slips: dict[tuple[Term, Term], Step] = {}  # by the edit that repairs each
        self.mended: dict[Step, Term] = {}  # the right side of a wrong step, repaired
        self.manner: Reading = frozenset()  # how the latest step that needed a special reading was read
        self.constraints: Reading = frozenset()  # the latest Σy = 1 that was stated or needed
        self.assumed: set[Choice] = set()  # conditions that a comment grants
        self.solved_for: dict[str, int] = {}  # the latest step that set a derivative by this name to zero

    @property
    def habit(self) -> Reading:
        return self.manner | self.constraints

    def before(self, step: Step) -> Step:
        return self.outline.steps[max(step.number - 1, 0)]

    def previous(self, step: Step) -> Verdict | None:
        """The verdict on the step before, in the same chain."""
        return self.verdicts.get(self.before(step)) if self.before(step).sides is step.sides else None

    def true(self, success: Trial) -> Judgement:
        remarks, needs = messages.remarks(success.reading), conditions(success.reading)
        sums = frozenset(choice for choice in needs if choice[0] in ("sums to one", "columns sum to one"))
        self.constraints = sums or self.constraints
        self.manner = (
            frozenset(choice for choice in success.choices if not option(choice).says) or self.manner
        )
        if unmet := [choice for choice in needs if choice not in self.assumed]:
            return Judgement(
                "conditional", f"true only if {' and '.join(map(messages.phrase, unmet))}{remarks}"
            )
        method, assuming = (
            messages.method(success),
            "".join(f", assuming {messages.phrase(c)}" for c in needs),
        )
        return Judgement("holds", method + assuming + remarks, success, method)

    def decided(self, claim: Claim, result: Result) -> Judgement | None:
        """The verdict, if a fair reading makes the claim true or one edit does."""
        step, repair = claim.step, result.repair
        if repair is None:
            return self.true(result.success) if result.success else None
        advice = messages.describe_repair(repair)
        if result.success:
            return Judgement(
                "unchecked", f"it is true only under an unusual reading; under the plain one, {advice}"
            )
        origin = self.slips.get(repair.edit.core)
        if repair.side == 0 and self.previous(step) == "wrong":
            origin = self.before(step)
        if origin and step.number - origin.number <= _SLIP_REACH:
            return Judgement("unchecked", f"it carries on the slip of line {origin.line}")
        self.slips[repair.edit.core] = step
        if repair.side == 1:
            self.mended[step] = repair.edit.whole
        return Judgement("wrong", f"{messages.counterexample(repair.failure)}; {advice}")
