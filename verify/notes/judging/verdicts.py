"""Go through the steps in order, deciding what each `=` is, and what later steps may build on."""

from collections.abc import Iterator

from verify.notes.judging.equations import equation, premise
from verify.notes.judging.fairness import Fairness
from verify.notes.judging.history import TRUE, History, Judgement
from verify.notes.judging.naming import can_define, introduction, is_new, is_standard_call, restatement
from verify.notes.judging.search import search
from verify.notes.meaning.outline import Outline, Step, is_head
from verify.notes.meaning.printing import show
from verify.notes.meaning.terms import NONE, Term, bare, free_letters, is_literal, names_in, number, walk
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.functions import is_standard
from verify.notes.numeric.readings import conditions

_NEVER_DEFINED = ("tanh", "sin", "cos", "sinh", "cosh")  # an equation for one of these is a claim


def judge(outline: Outline) -> Iterator[tuple[Step, Judgement]]:
    history = History(outline)
    for step in outline.steps:
        if judgement := _step(history, step):
            history.verdicts[step] = judgement.verdict
            if step.right.term:
                _remember(history, step, step.right.term)
            if not step.chain.assumed:
                yield step, judgement


def _step(history: History, step: Step) -> Judgement | None:
    """None for an `=` that is no step: a condition in running text, or an ≈ between formulas."""
    outline, left, right = history.outline, step.left.term, step.right.term
    if step.right.member.relation == "approx" and not (left and right and is_literal(right)):
        outline.set_role(step, "dropped")
        return None
    if right is None:
        if "ellipsis" in step.right.problem and step.place == 1 and left and bare(left).is_variable:
            return Judgement("definition", f"shows the entries of {show(left)}")
        return Judgement("unchecked", f"the right side could not be read: {step.right.problem}")
    if left is None:
        return Judgement("unchecked", f"the left side could not be read: {step.left.problem}")
    if _is_given_value(step, bare(left), right):
        if any(letter.islower() for letter in free_letters(bare(left).parts[1])):
            outline.set_role(step, "dropped")  # `y_j = 1` is about one j, and not all
        return None
    return _readable_step(history, Claim(outline, step, left, right))


def _is_given_value(step: Step, left: Term, right: Term) -> bool:
    """`$y_j = 1$` or `$T = 2$` in running text is a candidate condition."""
    is_number = is_literal(right) and all(part.kind != "matrix" for part in walk(right))
    is_inline = not step.chain.displayed and not step.chain.assumed
    return is_inline and len(step.sides) == 2 and left.is_variable and is_number


def _readable_step(history: History, claim: Claim) -> Judgement:
    step, head, right = claim.step, bare(claim.left), bare(claim.right)
    names_right = is_new(claim, right) and not is_standard_call(right)  # the right side may be the new name
    if head.arguments and _is_about_a_known_function(claim, head):
        claim.outline.set_role(step, "dropped")
    elif can_define(step, head):
        if is_new(claim, head):
            if step.place == 1 or not names_right:
                return introduction(history, claim, head)
        elif is_literal(right) or (step.place == 1 and not (names_right and right.arguments)):
            return restatement(history, claim, head)
    if step.right.member.relation == ":=" and step.place == 1 and not names_right:
        return premise(claim)
    return equation(history, claim)


def _is_about_a_known_function(claim: Claim, head: Term) -> bool:
    """`σ'(z) = ...` and `softmax(x) = softmax(x + c)` define nothing."""
    function = head.label.rstrip("'")
    if function != head.label:
        return claim.is_defined(function) or is_standard(function)
    is_recursive = any(
        use[:2] == head[:2] and use.arguments and use.subs == head.subs for use in names_in(claim.right)
    )
    return function in _NEVER_DEFINED or (is_recursive and is_new(claim, head))


def _remember(history: History, step: Step, body: Term) -> None:
    outline, verdict, head = history.outline, history.verdicts[step], bare(step.sides[0].term or NONE)
    if step.chain.assumed and step.left.term:
        claim = Claim(outline, step, step.left.term, body)
        if success := search(claim, Fairness(claim, is_lenient=True)).success:
            history.assumed.update(conditions(success.reading))
    if verdict == "wrong" and step.place == 2:
        for definition in outline.stated_by.get(history.before(step), ()):
            definition.is_tainted = definition.role == "main"
    if head.kind == "derivative" and body == number(0) and verdict not in TRUE:
        history.solved_for[head.parts[1].label] = step.number
    if is_literal(body) and verdict != "definition":
        outline.results |= {part.label for part in walk(body) if part.kind == "number"}
    if is_head(head) and step.place == len(step.sides) - 1:
        _remember_chain(history, step, head, body)


def _remember_chain(history: History, last: Step, head: Term, body: Term) -> None:
    """The end of a chain is one more way to say its start."""
    outline = history.outline
    links = [
        step
        for step in outline.steps[max(last.number - last.place, 0) : last.number + 1]
        if step.sides is last.sides
    ]
    verdicts = [history.verdicts.get(link) for link in links]
    if head.kind == "derivative" or (head.label.endswith("'") and head.arguments):
        if not all(verdict in (*TRUE, "definition") for verdict in verdicts):
            outline.set_role(last, "dropped")
            outline.define(head, body, last, "doubted")
    elif last.place > 1 and head not in names_in(body):
        is_clearer = verdicts[0] == "definition" and verdicts[-1] == "unchecked"  # J = -log P = a formula
        is_opaque = any(  # y = γ x + β = BN(x)
            use.arguments and not is_standard(use.label) and not outline.definitions.get(use.label)
            for use in names_in(body)
        )
        outline.define(head, body, last, "main" if is_clearer and not is_opaque else "restated")
