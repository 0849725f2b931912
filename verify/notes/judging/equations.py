"""Steps that claim something.

A failed test alone makes none `wrong`: the failure must also look like a slip.
"""

from verify.notes.judging import messages
from verify.notes.judging.edits import Edit
from verify.notes.judging.fairness import Fairness
from verify.notes.judging.history import TRUE, History, Judgement
from verify.notes.judging.naming import can_define, is_new, is_standard_call
from verify.notes.judging.repairs import strangers
from verify.notes.judging.search import search
from verify.notes.judging.steps import Result, test
from verify.notes.meaning.outline import Step, is_head
from verify.notes.meaning.printing import show
from verify.notes.meaning.terms import NONE, Term, bare, is_constant, is_literal, names_in, number, walk
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import conditions
from verify.notes.numeric.trial import Trial

_SETTLED_REACH = 30  # steps


def equation(history: History, claim: Claim) -> Judgement:
    step, outline, head, new = claim.step, claim.outline, bare(claim.left), bare(claim.right)
    if history.previous(step) == "wrong" and (judgement := _after_slip(history, claim)):
        return judgement
    if is_new(claim, new) and not _is_in_use(claim, new):  # Σ e^{z_k} = S
        found = search(claim, Fairness(claim)).success
        if found is None or found.reading - {("later definitions",)}:
            outline.set_role(step, "dropped")
            start = step.sides[0].term or claim.left  # in ∂E/∂u = y - t = e, the middle may be in doubt
            is_in_doubt = (
                history.previous(step) in ("unchecked", "conditional") and bare(start).kind == "derivative"
            )
            outline.define(new, start if is_in_doubt else claim.left, step, "main")
            return Judgement("definition", f"defines {show(new)}")
    if step.place > 1 and can_define(step, head) and head not in names_in(claim.right):
        outline.define(head, claim.right, step, "restated")
    result = test(claim, _suspects(history, claim), history.habit)
    if result.success and _is_constraint(claim, result.success):
        history.constraints = frozenset(conditions(result.success.reading))
        return Judgement("definition", "a constraint on the inputs")
    if result.repair and step.place == 1 and set(names_in(claim.left)) == {new}:  # A^T = A
        return Judgement("definition", f"a property of {show(new)}")
    looks_ahead = result.repair and ("later definitions",) in result.repair.failure.choices
    if looks_ahead and not result.success and step.place == 1 and not claim.differentiated:
        return Judgement("unchecked", "it disagrees with a later definition, which may be meant to solve it")
    if result.repair and (reason := _why_scale_is_free(history, claim, result.repair.edit)):
        return Judgement("unchecked", f"the sides differ by a constant factor, {reason}")
    return history.decided(claim, result) or _unrepaired(history, claim, result)


def premise(claim: Claim) -> Judgement:
    head = bare(claim.left)
    if head.kind == "derivative" and is_head(head):
        differentiated = {
            bare(part.parts[0]).label for part in walk(claim.right) if part.kind == "derivative"
        }
        if bare(head.parts[0]).label not in differentiated:
            claim.outline.define(head, claim.right, claim.step, "premise")
    return Judgement("definition", "a premise: nothing in the document decides it")


def _why_scale_is_free(history: History, claim: Claim, edit: Edit) -> str:
    """Empty unless the edit only rescales, at a place where authors drop constants on purpose."""
    start, end = (bare(claim.step.sides[at].term or NONE) for at in (0, -1))
    changed = set(names_in(edit.old)) ^ set(names_in(edit.new))
    is_rescaled = edit.kind == "constant" and {use.label for use in changed} <= claim.outline.notation.sizes
    is_solving = end == number(0) and (not _has_derivative(claim.left) or bool(_stated_truly(history, claim)))
    if is_solving and edit.is_outermost and (is_rescaled or edit.kind == "sign"):
        return "which does not matter once they are set to zero"
    is_update = start.is_variable and all(start in names_in(side) for side in (claim.left, claim.right))
    if is_update and is_rescaled and changed and claim.step.place > 1:
        return "which the learning rate may have absorbed"
    is_mean = is_rescaled and bool(changed) and edit.new.kind == "divide"
    if is_mean and start.kind == "derivative" and _is_about_one_example(claim):
        return "as the loss of one example does from the mean"
    return ""


def _is_about_one_example(claim: Claim) -> bool:
    """Whether the step has dropped the index of the batch, and has nothing that sums over it."""
    is_summed = any(part.kind in ("sum", "transpose") for part in walk(claim.right))
    uses = names_in(claim.right)
    plain = {use.label for use in uses} - {use.label for use in uses if use.subs or use.upper}
    indexed = {part.label for part in claim.parts if part.is_variable and (part.subs or part.upper)}
    return claim.step.place == 1 and bool(plain & indexed) and not is_summed


def _has_derivative(term: Term) -> bool:
    return any(part.kind == "derivative" for part in walk(term))


def _suspects(history: History, claim: Claim) -> tuple[int, ...]:
    """The sides that may hold a slip, likeliest first."""
    previous = history.previous(claim.step)
    if previous is None and is_constant(claim.right):  # most likely an equation to solve
        return () if claim.right == number(0) else (1,)
    return (1,) if previous in TRUE else (0, 1) if previous in ("wrong", "unchecked") else (1, 0)


def _is_in_use(claim: Claim, term: Term) -> bool:
    """Whether a name on the right has a role already, so that the step cannot be introducing it."""
    if is_standard_call(term):
        return True
    if _has_derivative(claim.left):
        first_use = claim.outline.uses[term.label][0][0]
        if first_use <= claim.step.number - claim.step.place:
            return True
    elif term.label in ("delta", "I", "1"):
        return True
    sources = [claim.left, *(definition.body for definition in claim.needed)]
    return any(used.label == term.label for source in sources for used in names_in(source))


def _is_constraint(claim: Claim, success: Trial) -> bool:
    """`Σ y_i = 1` is true if Σy = 1, which says nothing."""
    needs, labels = conditions(success.reading), {term.label for term in names_in(claim.left)}
    return claim.step.place == 1 and is_literal(claim.right) and len(needs) == 1 and labels == {needs[0][1]}


def _after_slip(history: History, claim: Claim) -> Judgement | None:
    """After a slip, a step may quietly return to the truth."""
    step = claim.step
    for earlier in filter(None, [step.sides[step.place - 2].term, history.mended.get(history.before(step))]):
        across = Claim(claim.outline, step, earlier, claim.right)
        if success := search(across, Fairness(across), history.habit).success:
            judgement = history.true(success)
            return Judgement(
                judgement.verdict, f"{judgement.message}; compared with the member before the slip"
            )
    return None


def _unrepaired(history: History, claim: Claim, result: Result) -> Judgement:
    step, first, plain = claim.step, result.failures[0], result.plain_failure
    if history.previous(step) == "wrong":
        return Judgement(
            "unchecked", "it follows neither from the wrong step before it nor from the one before that"
        )
    if failure := _bridged(history, claim, result):
        return Judgement(
            "wrong", f"{messages.counterexample(failure)}; the chain is right without this member"
        )
    if plain and (_is_miscalculated(claim, plain) or _is_plainly_false(history, claim, plain)):
        return Judgement("wrong", messages.counterexample(plain))
    is_set = claim.right == number(0) or (step.place == 1 and not first.left.free_slopes)
    if is_set and first.outcome != "unreadable" and is_constant(claim.right):
        return Judgement("definition", "an equation to solve, or a constraint")
    if is_head(bare(claim.left)) and first.left.free_slopes - first.right.free_slopes:
        return premise(claim)
    return Judgement("unchecked", messages.why_undecided(first))


def _is_miscalculated(claim: Claim, failure: Trial) -> bool:
    is_concrete = not (failure.left.sources or failure.right.sources or failure.world.sizes_as_numbers)
    return claim.is_numeric and is_concrete and not is_literal(claim.left)


def _is_plainly_false(history: History, claim: Claim, failure: Trial) -> bool:
    """Scalar algebra in the likeliest reading, derived from something known, with nothing left to
    interpretation."""
    if failure.reading or claim.ranks.has_arrays or failure.left.free_slopes or is_constant(claim.right):
        return False
    previous = history.previous(claim.step)
    if previous == "unchecked" or any(claim.outline.definitions.get(label) for label in failure.left.sources):
        return False
    if _has_derivative(claim.left):
        return not _was_settled(history, claim)
    is_special_case = _numbered(claim.right) < _numbered(claim.left)  # z_2 is set to zero in words
    return previous in TRUE and failure.left.sources == failure.right.sources and not is_special_case


def _numbered(term: Term) -> set[Term]:
    return {use for use in names_in(term) if any(sub.kind == "number" for sub in use.subs)}


def _was_settled(history: History, claim: Claim) -> bool:
    """Whether this derivative was worked out and left behind. A quite different formula for it is then
    likely to be about another function."""
    stated = _stated_truly(history, claim)
    return bool(stated) and history.before(claim.step) not in stated


def _stated_truly(history: History, claim: Claim) -> list[Step]:
    """The true steps of recent chains that start as this one does."""
    step = claim.step
    return [
        other
        for other in claim.outline.steps[max(step.number - _SETTLED_REACH, 0) : step.number]
        if step.place == 1 and other.sides[0].term == claim.left and history.verdicts.get(other) in TRUE
    ]


def _bridged(history: History, claim: Claim, result: Result) -> Trial | None:
    """A member that differs from both its neighbours, which agree with each other."""
    step = claim.step
    following = step.sides[step.place + 1 : step.place + 2]
    if not following or not following[0].term or following[0].member.relation != "=":
        return None
    if not any(trial.can_convict and not strangers(trial) for trial in result.failures[:6]):
        return None
    across = Claim(claim.outline, step, claim.left, following[0].term)
    success = search(across, Fairness(across), history.habit).success
    if not success or success.is_zero or search(claim, Fairness(claim), success.reading).success:
        return None
    failure = Trial(claim, success.reading).run()
    return failure if failure.can_convict and failure.left.is_done and not strangers(failure) else None
