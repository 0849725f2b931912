"""`p = ...` right after an equation in p, such as `log(p / (1 - p)) = z`, is checked by putting it in."""

from verify.notes.judging import messages
from verify.notes.judging.edits import NOTHING, edits
from verify.notes.judging.history import History, Judgement
from verify.notes.judging.repairs import Repair, settled
from verify.notes.meaning.outline import is_head
from verify.notes.meaning.printing import show
from verify.notes.meaning.terms import Term, bare, names_in, node, number, substitute
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.trial import Trial

_REACH = 5  # steps
_MOST_EDITS = 60
_SLIPS = ("sign", "exponent", "transpose")


def as_solution(history: History, claim: Claim, head: Term) -> Judgement | None:
    """None unless the right side solves a recent equation, or would after one edit."""
    step = claim.step
    plain = head._replace(label=head.label.removeprefix("hat:").partition("^")[0])  # ŵ and w* solve for w
    for earlier in claim.outline.steps[max(step.number - _REACH, 0) : step.number][::-1]:
        left, right = (
            (earlier.left if earlier.right.term == number(0) else earlier.sides[0]).term,
            earlier.right.term,
        )
        if not left or not right or is_head(bare(left)):
            continue
        if history.verdicts.get(earlier) not in ("unchecked", "definition"):
            continue
        unknown = head if head in names_in(left) else plain
        others = _variables(left) | _variables(right)
        if unknown in names_in(left) and _variables(claim.right) == others - {unknown}:
            return _substituted(Claim(claim.outline, step, left, right), unknown, claim.right, earlier.line)
    return None


def _variables(term: Term) -> set[Term]:
    return {part for part in names_in(term) if part.is_variable and part.label != "I"}


def _substituted(equation: Claim, head: Term, solution: Term, line: int) -> Judgement | None:
    def trial(value: Term) -> Trial:
        left, right = (
            substitute(side, head, node("group", value)) for side in (equation.left, equation.right)
        )
        return Trial(Claim(equation.outline, equation.step, left, right), frozenset()).run()

    first = trial(solution)
    if first.outcome == "agree":
        return Judgement("definition", f"defines {show(head)}, and satisfies the equation on line {line}")
    plain = settled(solution, frozenset())
    for edit in [edit for kind in _SLIPS for edit in edits(plain, NOTHING, kind)][:_MOST_EDITS]:
        if trial(edit.whole).outcome == "agree":
            values = f": {messages.counterexample(first)}" if first.outcome == "differ" else ""
            advice = messages.describe_repair(Repair(edit, 1, first))
            return Judgement("wrong", f"it does not satisfy the equation on line {line}{values}; {advice}")
    return None
