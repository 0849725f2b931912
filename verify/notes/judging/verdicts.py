"""Go through the steps in order, deciding what each `=` is: a definition, a premise, or a claim to test."""

from collections.abc import Iterator
from dataclasses import dataclass

from verify.notes.findings import Verdict
from verify.notes.judging import messages
from verify.notes.judging.fairness import Fairness
from verify.notes.judging.repairs import strangers
from verify.notes.judging.search import search
from verify.notes.judging.steps import Result, is_no_convention, test
from verify.notes.meaning.outline import Outline, Role, Step, is_head, is_listing, is_probability
from verify.notes.meaning.printing import show, show_name
from verify.notes.meaning.terms import Term, bare, free_letters, is_constant, is_literal, names_in, walk
from verify.notes.numeric.choosing import competes
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.functions import is_standard
from verify.notes.numeric.readings import Choice, Reading, conditions, option
from verify.notes.numeric.trial import Trial

_SLIP_REACH = 15  # steps over which a slip may be copied along


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    message: str
    success: Trial | None = None  # the test that a proof can follow
    method: str = ""  # how it was tested; the message starts with this


class Judge:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.verdicts: dict[Step, Verdict] = {}
        self.slips: dict[tuple[Term, Term], Step] = {}
        self.habit: Reading = frozenset()
        self.mended: dict[Step, Term] = {}  # the right side of a wrong step, repaired
        self.assumed: set[Choice] = set()

    def all(self) -> Iterator[tuple[Step, Judgement]]:
        for step in self.outline.steps:
            judgement = self.step(step)
            if judgement:
                self.verdicts[step] = judgement.verdict
                self.remember(step, judgement)
                if not step.chain.assumed:
                    yield step, judgement

    def step(self, step: Step) -> Judgement | None:
        left, right = step.left.term, step.right.term
        if step.right.member.relation == "approx" and not (left and right and is_literal(right)):
            self.set_role(step, "dropped")
            return None
        if right is None:
            return Judgement("unchecked", f"the right side could not be read: {step.right.problem}")
        if left is None:
            return self.after_unreadable(step, right)
        if self.is_given_value(step, left, right):
            return self.given_value(step, left, right)
        claim = Claim(self.outline, step, left, right)
        head = bare(left)
        if head.kind == "name" and self.is_known_slope(claim, head):
            self.set_role(step, "dropped")
        elif head.kind == "name" and self.can_define(step, head):
            if self.is_new(claim, head) and not (step.place > 1 and self.is_new(claim, bare(right)) and not is_standard(bare(right).label)):
                return self.introduction(claim, head)
            if step.place == 1 and not (self.is_new(claim, bare(right)) and bare(right).arguments and not is_standard(bare(right).label)) or is_literal(right):
                return self.restatement(claim, head)
        if step.right.member.relation == ":=" and not self.is_new(claim, bare(right)) and step.place == 1:
            return self.premise(claim)
        return self.equation(claim)

    # Definitions

    def can_define(self, step: Step, head: Term) -> bool:
        """In the middle of a chain, `softmax(z)` is a use of the standard function."""
        return is_head(head) and not (step.place > 1 and head.arguments and is_standard(head.label))

    def is_new(self, claim: Claim, head: Term) -> bool:
        """Whether this is a name that nothing before the step defines."""
        if head.kind != "name" or not is_head(head):
            return False
        earlier = claim.definitions(head.label)[0]
        return not any(competes(definition.head, head) and (not definition.is_value or is_constant(claim.right)) for definition in earlier)

    def is_known_slope(self, claim: Claim, head: Term) -> bool:
        function = head.label.rstrip("'")
        return function != head.label and bool(head.arguments) and (claim.is_defined(function) or function in ("sigma", "tanh", "sigmoid", "relu"))

    def is_given_value(self, step: Step, left: Term, right: Term) -> bool:
        """`$y_j = 1$` or `$T = 2$` in running text is a candidate condition."""
        is_number = is_literal(right) and all(part.kind != "matrix" for part in walk(right))
        return not step.chain.displayed and not step.chain.assumed and len(step.sides) == 2 and bare(left).is_variable and is_number

    def given_value(self, step: Step, left: Term, right: Term) -> Judgement | None:
        if any(letter.islower() for letter in free_letters(bare(left).parts[1])):
            self.set_role(step, "dropped")
        return None

    def introduction(self, claim: Claim, head: Term) -> Judgement:
        step = claim.step
        if head.arguments and any(term.label == head.label and term.subs == head.subs for term in names_in(claim.right)) or head.label in ("tanh", "sin", "cos", "sinh", "cosh"):
            self.set_role(step, "dropped")
            return self.equation(claim)
        if self.is_circular(claim, head):
            self.set_role(step, "dropped")
            if head in names_in(claim.right):
                return Judgement("definition", f"updates {show(head)}")
            result = test(claim, (1,), self.habit, lambda edit: is_no_convention(edit, True))
            return self.decided(claim, result) or Judgement("definition", f"solves for {show(head)}")
        if step.place > 1:
            self.outline.define(head, claim.right, step, "main")
        elif is_probability(bare(claim.right)) and len(step.sides) == 2 and self.is_new(claim, bare(claim.right)):
            self.outline.define(bare(claim.right), head, step, "main")
        return Judgement("definition", f"defines {show(head)}")

    def is_circular(self, claim: Claim, head: Term) -> bool:
        terms = [claim.right, *(definition.body for definition in Claim(self.outline, claim.step, claim.right, claim.right).needed if definition.step.number < claim.step.number)]
        uses = [term for side in terms for term in names_in(side)]
        is_recurrence = any(part.kind == "shift" for side in (head, *terms) for part in walk(side))
        return not is_recurrence and any(term.label == head.label and competes(term, head) and len(term.upper) == len(head.upper) and (term.subs == head.subs or term.subs and not head.subs) for term in uses)

    def restatement(self, claim: Claim, head: Term) -> Judgement:
        """`name = ...` for a name that has a definition: a consequence of it, a slip, or a new definition."""
        step, earlier = claim.step, claim.definitions(head.label)[0]
        if step.place > 1:
            self.outline.define(head, claim.right, step, "main")
        if head in names_in(claim.right):
            self.set_role(step, "dropped")
            return Judgement("definition", f"updates {show(head)}")
        if any(term.label == head.label and len(term.subs) > len(head.subs) for term in names_in(claim.right)) and not is_listing(claim.right):
            return Judgement("definition", f"defines {show(head)}")
        main = next((definition for definition in earlier if definition.role == "main"), None)
        is_gradient = main is not None and bare(main.body).kind == "derivative" and claim.is_near(main, 40)
        if step.right.member.relation != ":=":
            is_value = is_constant(claim.right)
            is_close = step.chain.displayed and any(claim.is_near(definition, 3) for definition in earlier)
            result = test(claim, () if is_value else (1,), self.habit, None if is_gradient else lambda edit: is_no_convention(edit, is_close) and head not in names_in(edit.new))
            judgement = self.decided(claim, result)
            if judgement is None and is_value and (failure := self.miscalculated(claim, result)):
                judgement = Judgement("wrong", messages.counterexample(failure))
            if judgement:
                is_revived = result.success is not None and any(choice[0] == "definition" for choice in result.success.reading)
                self.set_role(step, "main" if is_revived else "restated")
                return judgement
        if self.is_circular(claim, head):
            self.set_role(step, "dropped")
        return Judgement("definition", f"gives {show(head)} a value" if is_constant(claim.right) else f"defines {show(head)} anew")

    def miscalculated(self, claim: Claim, result: Result) -> Trial | None:
        """A value that the formulas fix, and that is given for the first time since the example's inputs were."""
        failure = result.plain_failure
        if failure is None or failure.left.sources or not failure.world.used:
            return None
        own = [d for d in failure.world.used if d.is_value and d.head.label == bare(claim.left).label]
        is_in_chain = claim.step.place > 1 and self.previous(claim.step) in ("holds", "conditional")
        is_fresh = all(claim.is_near(d, 12) for d in failure.world.used if d.is_value) and not any(
            d.is_value and d.head.label == bare(claim.left).label and d.step.number > max((u.step.number for u in failure.world.used if u.is_value), default=0) for d in claim.definitions(bare(claim.left).label)[0]
        )
        return failure if (is_in_chain or is_fresh and not own) and failure.is_near_miss else None

    # Claims

    def equation(self, claim: Claim) -> Judgement:
        step, new = claim.step, bare(claim.right)
        if self.previous(step) == "wrong" and (mended := self.against_earlier(step, claim.right)):
            return mended
        if self.is_new(claim, new) and not self.is_used_before(claim, new):
            if not (found := search(claim, Fairness(claim)).success) or conditions(found.reading) or found.reading - {("later definitions",)}:
                self.set_role(step, "dropped")
                self.outline.define(new, claim.left, step, "main")
                return Judgement("definition", f"defines {show(new)}")
        if step.place > 1 and self.can_define(step, head := bare(claim.left)) and head.kind == "name" and head not in names_in(claim.right):
            self.outline.define(head, claim.right, step, "restated")
        result = test(claim, self.suspects(claim), self.habit)
        if result.success and self.is_constraint(claim, result.success):
            return Judgement("definition", "a constraint on the inputs")
        return self.decided(claim, result) or self.undecided(claim, result)

    def suspects(self, claim: Claim) -> tuple[int, ...]:
        """The sides that may hold a slip, likeliest first."""
        previous = self.previous(claim.step)
        if previous is None and is_constant(claim.right):  # an equation to solve, unless it is a derivative's value
            return (1,) if any(part.kind == "derivative" for part in walk(claim.left)) and not is_literal(claim.right) else ()
        return (1,) if previous in ("holds", "conditional") else (0, 1) if previous in ("wrong", "unchecked") else (1, 0)

    def is_used_before(self, claim: Claim, head: Term) -> bool:
        if head.arguments and is_standard(head.label):
            return True
        if any(part.kind == "derivative" for part in walk(claim.left)) and self.outline.uses[head.label][0][0] <= claim.step.number - claim.step.place:
            return True
        return head.label in {term.label for term in names_in(claim.left)} or head.label in {term.label for d in claim.needed for term in names_in(d.body)} or head.label in ("delta", "I", "1") and not any(p.kind == "derivative" for p in walk(claim.left))

    def is_constraint(self, claim: Claim, success: Trial) -> bool:
        needs = conditions(success.reading)
        return claim.step.place == 1 and is_literal(claim.right) and len(needs) == 1 and {term.label for term in names_in(claim.left)} == {needs[0][1]}

    def decided(self, claim: Claim, result: Result) -> Judgement | None:
        if result.success and result.repair:
            return Judgement("unchecked", f"it is true only under an unusual reading; under the plain one, {messages.describe_repair(result.repair)}")
        if result.success:
            return self.true(result.success)
        if result.repair is None:
            return None
        edit, step = result.repair.edit, claim.step
        origin = self.slips.get(edit.core)
        if origin and step.number - origin.number <= _SLIP_REACH or result.repair.side == 0 and self.previous(step) == "wrong":
            return Judgement("unchecked", f"it carries on the slip of line {self.line(origin or self.outline.steps[step.number - 1])}")
        self.slips[edit.core] = step
        self.mended[step] = edit.whole if result.repair.side else claim.right
        return Judgement("wrong", f"{messages.counterexample(result.repair.failure)}; {messages.describe_repair(result.repair)}")

    def true(self, success: Trial) -> Judgement:
        remarks = messages.remarks(success.reading)
        needs = conditions(success.reading)
        self.habit = frozenset(choice for choice in success.reading if not option(choice).says) or self.habit
        if open_ := [choice for choice in needs if choice not in self.assumed]:
            return Judgement("conditional", f"true only if {' and '.join(map(messages.phrase, open_))}{remarks}")
        how = "agrees to the digits printed" if success.is_rounded else "computed" if not success.left.sources | success.right.sources else "tested at several sizes" if success.at_unequal_sizes else "tested at random numbers"
        return Judgement("holds", how + "".join(f", assuming {messages.phrase(choice)}" for choice in needs) + remarks, success, how)

    def undecided(self, claim: Claim, result: Result) -> Judgement:
        step, first, plain = claim.step, result.failures[0], result.plain_failure
        if self.previous(step) == "wrong":
            return Judgement("unchecked", "it follows neither from the wrong step before it nor from the step before that")
        if failure := self.bridged(claim, result):
            return Judgement("wrong", f"{messages.counterexample(failure)}; the chain is right without this member")
        is_derivative = any(part.kind == "derivative" for part in walk(claim.left))
        is_worked = plain is not None and claim.is_numeric and not plain.left.sources and not plain.right.sources
        if plain and (is_worked and not is_literal(claim.left) or not is_constant(claim.right) and not first.left.unknowns and self.is_plain(claim, plain, is_derivative)):
            return Judgement("wrong", messages.counterexample(plain))
        if step.place == 1 and first.outcome != "unreadable" and is_constant(claim.right) and not any(s.startswith("∂") for s in first.left.sources):
            return Judgement("definition", "an equation to solve, or a constraint")
        if is_head(bare(claim.left)) and any(source.startswith("∂") for source in first.left.sources - first.right.sources):
            return self.premise(claim)
        return Judgement("unchecked", self.why_undecided(first))

    def is_plain(self, claim: Claim, failure: Trial, is_derivative: bool) -> bool:
        is_derived = is_derivative or self.previous(claim.step) in ("holds", "conditional")
        is_whole = (is_derivative or failure.left.sources == failure.right.sources) and not any(self.outline.definitions.get(label) for label in failure.left.sources)
        return is_derived and is_whole and not failure.reading and not claim.ranks.has_arrays and not any(s.startswith("∂") for s in failure.left.sources) and self.previous(claim.step) != "unchecked"

    def why_undecided(self, trial: Trial) -> str:
        if trial.outcome != "differ":
            return f"it could not be evaluated: {trial.reason}"
        if trial.world.doubts:
            return f"it could not be decided: {next(iter(trial.world.doubts))}"
        unknown = strangers(trial) or trial.left.unknowns or trial.left.sources - trial.right.sources
        if unknown:
            return f"it depends on {', '.join(sorted(map(show_name, unknown)))}, which nothing here defines"
        return "the sides differ as they are read here, but no single edit repairs them; it may be an equation to solve"

    def premise(self, claim: Claim) -> Judgement:
        head = bare(claim.left)
        if head.kind == "derivative" and is_head(head):
            of = bare(head.parts[0]).label
            if not any(part.kind == "derivative" and bare(part.parts[0]).label == of for part in walk(claim.right)):
                self.outline.define(head, claim.right, claim.step, "premise")
        return Judgement("definition", "a premise: nothing in the document decides it")

    def bridged(self, claim: Claim, result: Result) -> Trial | None:
        """A member that differs from both its neighbours, which agree with each other."""
        step = claim.step
        following = step.sides[step.place + 1 : step.place + 2]
        failure = next((trial for trial in result.failures[:6] if trial.can_convict and not strangers(trial)), None)
        if not failure or not following or not following[0].term or following[0].member.relation != "=":
            return None
        across = Claim(self.outline, step, claim.left, following[0].term)
        success = search(across, Fairness(across), self.habit).success
        if not success or success.is_zero or search(claim, Fairness(claim), success.reading).success:
            return None
        failure = Trial(claim, success.reading).run()
        return failure if failure.can_convict and failure.left.is_done and not strangers(failure) else None

    def against_earlier(self, step: Step, right: Term) -> Judgement | None:
        """After a slip, a step may quietly return to the truth."""
        mended = self.mended.get(self.outline.steps[step.number - 1])
        for earlier in [step.sides[step.place - 2].term, mended if mended != step.left.term else None]:
            if earlier:
                claim = Claim(self.outline, step, earlier, right)
                if success := search(claim, Fairness(claim), self.habit).success:
                    judgement = self.true(success)
                    return Judgement(judgement.verdict, f"{judgement.message}; compared with the member before the slip")
        return None

    def after_unreadable(self, step: Step, right: Term) -> Judgement:
        return Judgement("unchecked", f"the left side could not be read: {step.left.problem}")

    # What later steps may build on

    def remember(self, step: Step, judgement: Judgement) -> None:
        head, body = step.sides[0].term and bare(step.sides[0].term), step.right.term
        if step.chain.assumed and step.left.term and body:
            claim = Claim(self.outline, step, step.left.term, body)
            success = search(claim, Fairness(claim, is_lenient=True)).success
            self.assumed.update(conditions(success.reading) if success else ())
        if body and is_literal(body) and judgement.verdict != "definition":
            self.outline.results |= {part.label for part in walk(body) if part.kind == "number"}
        if not head or not body or not is_head(head) or step.place < len(step.sides) - 1:
            return
        chain = self.outline.steps[max(step.number - step.place + 1, 0) : step.number + 1]
        is_sound = all(self.verdicts.get(link) in ("holds", "conditional", "definition") for link in chain)
        if head.kind == "derivative" or head.label.endswith("'") and head.arguments:
            if not is_sound:
                self.set_role(step, "dropped")
                self.outline.define(head, body, step, "doubted")
        elif step.place > 1 and head not in names_in(body) and head.kind == "name":
            is_clearer = self.verdicts[step] == "unchecked" and self.verdicts.get(chain[0]) == "definition"
            self.outline.define(head, body, step, "main" if is_clearer else "restated")

    def set_role(self, step: Step, role: Role) -> None:
        for definition in self.outline.stated_by.get(step, ()):
            definition.role = role

    def previous(self, step: Step) -> Verdict | None:
        """The verdict on the step before, in the same chain."""
        return self.verdicts.get(self.outline.steps[step.number - 1]) if step.place > 1 and step.number else None

    def line(self, step: Step) -> int:
        return step.right.member.source.locate(step.right.member.offset)[0]
