"""Steps of the form `name = ...`: a definition, a consequence of an earlier one, a slip, or a new
definition."""

from verify.notes.judging import messages
from verify.notes.judging.backward import as_backward_step
from verify.notes.judging.edits import NOTHING, Edit, edits
from verify.notes.judging.history import TRUE, History, Judgement
from verify.notes.judging.repairs import settled
from verify.notes.judging.solutions import as_solution
from verify.notes.judging.steps import Result, test
from verify.notes.meaning.outline import Definition, Step, is_head, is_listing, is_probability
from verify.notes.meaning.printing import show
from verify.notes.meaning.terms import Term, bare, is_constant, names_in, node, number, rewrite, walk
from verify.notes.numeric.choosing import competes, generality
from verify.notes.numeric.claim import NEAR, Claim
from verify.notes.numeric.functions import is_standard
from verify.notes.numeric.trial import Trial

_SOLVING_REACH = 8  # steps from setting a derivative to zero to the solution
_VARIANT_REACH = 4  # steps, which leaves room for the derivatives of the first variant


def can_define(step: Step, head: Term) -> bool:
    """In the middle of a chain, `softmax(z)` is a use of the standard function."""
    return head.kind == "name" and is_head(head) and not (step.place > 1 and is_standard_call(head))


def is_standard_call(term: Term) -> bool:
    return bool(term.arguments) and is_standard(term.label)


def is_new(claim: Claim, head: Term) -> bool:
    """Whether this is a name that nothing before the step defines."""

    def covers(definition: Definition) -> bool:
        old = definition.head
        is_special_case = generality(old) < generality(head) and len(old.upper + old.subs) == len(
            head.upper + head.subs
        )
        if is_special_case and bare(definition.body).kind != "derivative":  # x_1, before the general x_i
            return False
        return competes(old, head) and (not definition.is_value or is_constant(claim.right))

    return head.kind == "name" and is_head(head) and not any(map(covers, claim.definitions(head.label)[0]))


def introduction(history: History, claim: Claim, head: Term) -> Judgement:
    step, outline, right = claim.step, claim.outline, bare(claim.right)
    if head in names_in(claim.right):
        outline.set_role(step, "dropped")
        return Judgement("definition", f"updates {show(head)}")
    if _is_circular(claim, head):  # z = log(p / (1 - p)), after p = σ(z)
        outline.set_role(step, "dropped")
        result = test(claim, (1,), history.habit, lambda edit: _is_slip(edit, is_close=True))
        return history.decided(claim, result) or Judgement("definition", f"solves for {show(head)}")
    if head.label in history.solved_for and step.number - history.solved_for[head.label] <= _SOLVING_REACH:
        outline.set_role(step, "dropped")  # later gradients are meant at any point, not only at this optimum
        return as_solution(history, claim, head) or Judgement("definition", f"solves for {show(head)}")
    if step.place > 1:
        outline.define(head, claim.right, step, "main")
    elif is_probability(right) and len(step.sides) == 2 and is_new(claim, right):
        outline.define(right, head, step, "main")
    return (
        as_solution(history, claim, head)
        or as_backward_step(history, claim, head)
        or Judgement("definition", f"defines {show(head)}")
    )


def restatement(history: History, claim: Claim, head: Term) -> Judgement:
    step, outline, uses = claim.step, claim.outline, names_in(claim.right)
    if step.place > 1:
        outline.define(head, claim.right, step, "main")
    if head in uses:
        outline.set_role(step, "dropped")
        return Judgement("definition", f"updates {show(head)}")
    if any(use.label == head.label and len(use.subs) > len(head.subs) for use in uses) and not is_listing(
        claim.right
    ):
        return Judgement("definition", f"defines {show(head)}")  # L = Σ L_i
    if step.right.member.relation != ":=":
        result = _against_earlier_definitions(history, claim, head)
        judgement = history.decided(claim, result)
        if (
            judgement is None
            and is_constant(claim.right)
            and (failure := _miscalculated(history, claim, result))
        ):
            judgement = Judgement("wrong", messages.counterexample(failure))
        if judgement:
            is_revived = result.success and any(
                choice[0] == "definition" for choice in result.success.reading
            )
            outline.set_role(step, "main" if is_revived else "restated")
            return judgement
    if _is_circular(claim, head):  # it makes sense only if the names in it are in new use too
        outline.set_role(step, "restated")
    return Judgement(
        "definition",
        f"gives {show(head)} a value" if is_constant(claim.right) else f"defines {show(head)} anew",
    )


def _against_earlier_definitions(history: History, claim: Claim, head: Term) -> Result:
    earlier = claim.definitions(head.label)[0]
    parameters = {
        bare(term.arguments[0]).label for term in (head, *(d.head for d in earlier[:3])) if term.arguments
    }
    sides = (1,) if len(parameters) <= 1 and not is_constant(claim.right) else ()
    if any(bare(d.body).kind == "derivative" and claim.is_near(d, 40) for d in earlier):
        return test(claim, sides, history.habit)  # a name for a gradient is never defined anew
    if earlier and (_is_another_case(claim, earlier[0]) or any(_is_variant(claim, d) for d in earlier)):
        sides = ()
    is_close = claim.step.chain.displayed and any(claim.is_near(definition, 3) for definition in earlier)
    return test(
        claim, sides, history.habit, lambda edit: _is_slip(edit, is_close) and head not in names_in(edit.new)
    )


def _is_another_case(claim: Claim, earlier: Definition) -> bool:
    """Whether something like `y = 0` stands between the earlier definition and the end of this line."""
    step = claim.step
    return any(
        not other.chain.displayed
        and other.right.term in (number(0), number(1), node("negate", number(1)))
        and len(other.sides) == 2
        and other.row <= step.right.member.last_row
        for other in claim.outline.steps[max(earlier.step.number, step.number - NEAR) : step.number + 2]
    )


def _is_variant(claim: Claim, earlier: Definition) -> bool:
    """Nobody repeats a formula so soon but for a difference: ascent and descent, L1 and L2, p and 1 - p."""
    if earlier.role != "main" or not claim.is_near(earlier, _VARIANT_REACH):
        return False
    old, new = (settled(body, frozenset()) for body in (earlier.body, claim.right))
    return any(
        _ungrouped(edit.whole) == _ungrouped(other)
        for one, other in ((old, new), (new, old))
        for kind in ("sign", "exponent", "factor")
        for edit in edits(one, NOTHING, kind)
    )


def _ungrouped(term: Term) -> Term:
    return rewrite(term, lambda part: _ungrouped(part.parts[0]) if part.kind == "group" else None)


def _is_slip(edit: Edit, is_close: bool) -> bool:
    """Authors redefine a loss with another sign or scale, and a layer with another layout: no slips.

    `is_close` says that the name was stated just before, so that a new definition is unlikely.
    """
    if edit.kind == "index":
        old, new = edit.core
        return old.kind != "name" or (
            set(old.subs) != set(new.subs) and all(s.kind != "number" for s in old.subs)
        )
    return not edit.is_outermost and (
        edit.kind in ("sign", "exponent") or (is_close and edit.kind != "transpose")
    )


def _miscalculated(history: History, claim: Claim, result: Result) -> Trial | None:
    """A value that the formulas fix, and that is given for the first time since the example's inputs were."""
    failure, label = result.plain_failure, bare(claim.left).label
    if failure is None or failure.left.sources or not failure.is_near_miss:
        return None
    if history.previous(claim.step) in TRUE:
        return failure
    given = [definition for definition in failure.world.used if definition.is_value]
    is_recent = bool(given) and all(claim.is_near(d, 12) and d.head.label != label for d in given)
    return failure if is_recent else None


def _is_circular(claim: Claim, head: Term) -> bool:
    """Whether the right side depends on the name, other than through an earlier layer or time step."""
    if head.arguments:
        return False
    needed = Claim(claim.outline, claim.step, claim.right, claim.right).needed
    terms = [claim.right, *(d.body for d in needed if d.step.number < claim.step.number)]
    if any(part.kind == "shift" for term in (head, *terms) for part in walk(term)):
        return False
    uses = [
        use for term in terms for use in names_in(term) if use.label == head.label and competes(use, head)
    ]
    return any(len(use.upper) == len(head.upper) and (use.subs == head.subs or not head.subs) for use in uses)
