"""Why an author may have meant a step that is false as it stands."""

import re
from collections.abc import Sequence
from itertools import chain, islice

from sympy import S

from derive.core.nodes import Partial, Size, names, walk
from derive.meaning import habits
from derive.meaning.spelling import bare, name_of, terms_of, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging import messages
from verify.notes.judging.ambiguities import ambiguity
from verify.notes.judging.approximations import of_arithmetic, roughly
from verify.notes.judging.hedges import hedge
from verify.notes.judging.in_other_terms import in_other_terms
from verify.notes.judging.in_words import said_to_be_fixed
from verify.notes.judging.links import Link
from verify.notes.judging.near_misses import NearMiss, moves_our_index
from verify.notes.judging.repairing import Repairs
from verify.notes.judging.verdict import Role
from verify.notes.scoping.alternatives import is_turned_round
from verify.notes.scoping.context import Fact
from verify.notes.scoping.forms import (
    differentiated,
    has_a_limit,
    has_derivative,
    is_a_derivative,
    is_zero,
    stems_in,
)
from verify.notes.scoping.outline import derivatives_in
from verify.notes.scoping.versions import Version
from verify.notes.testing.condition import Condition
from verify.notes.testing.label_conditions import BOTH_SIGNS
from verify.notes.testing.provisos import holds_for_one_term
from verify.notes.testing.rows import all_agree
from verify.notes.testing.trial import Trial

_INEQUALITIES = ("<", ">", "leq", "geq")
_RATES = {r"\eta", r"\alpha"}
_INTEGRATING = re.compile(r"integra|arbitrary constant|积分|적분|интегр", re.I)
_NEVER_SYMMETRIC = habits.WEIGHT_MATRICES | habits.DATA_MATRICES


def excuse(link: Link, role: Role, repairs: Repairs, miss: NearMiss) -> str:
    """The reason to leave the step unchecked, or nothing."""
    before, trial = link.line.chain.before, repairs.main
    is_slip = miss.slip is not None and miss.slip.is_telling
    if miss.transposed:  # a matrix may be symmetric, but weights and data are not
        stems = map(bare, stems_in(miss.transposed[0]))
        is_slip |= role == "derivative" or not _NEVER_SYMMETRIC.isdisjoint(stems)
    if rescue := _condition(link, repairs, miss, is_slip):
        return messages.true_if(rescue.text)
    if reason := hedge(link, role, is_slip):
        return reason
    if (
        miss.transposed
        and link.left in link.context.results
        and re.search("transpos|other way", before[-120:])
    ):
        return "it is the transpose of an earlier result, which the text may intend"
    is_in_a_part = is_slip and miss.slip is not None and miss.slip.old != miss.slip.new
    if trial and (reason := roughly(link, trial, is_slip, is_in_a_part)):
        return reason
    if reason := _is_another_equation(link, miss.trial or trial) or (
        of_arithmetic(link, trial, repairs.examination.failures) if trial and role == "arithmetic" else ""
    ):
        return reason
    if reason := ambiguity(link, miss.slip, miss.trial or trial):
        return reason
    if trial and (reason := in_other_terms(link, trial, miss)):
        return reason
    if miss.trial and miss.slip and miss.slip.kind == "index" and moves_our_index(miss.trial, miss.slip):
        return "an index stands on what the rest of the step takes for a whole array"
    if role == "link" and _may_keep_its_limit(link) and not (miss.slip and miss.slip.kind == "factor"):
        return "the limit at the start of the chain may still be meant"
    if trial and (reason := _unsaid_fact(link, role, trial)):
        return reason
    if _drops_a_constant(link, miss):
        return "true up to a constant factor, which authors drop on purpose here"
    if role == "derivative" and _inherits_a_slip(link, miss):
        return "false, but it may only carry on the slip in an earlier step"
    slipped = {line for line, _, _ in link.context.slips}
    asides = [miss.trial] if miss.trial else repairs.examination.asides * (role == "solution")
    facts = [fact for own in asides for fact in own.setting.facts]
    if any(fact.line in slipped for fact in facts):
        return "it does not follow from the equation before it, which has a slip"
    if any(_has_a_free_constant(fact, link) for fact in facts):
        return "it does not follow from the equation before it, unless its constant has been renamed"
    return "" if trial is None else _true_in_part(link, role, trial, miss, is_slip)


def _condition(link: Link, repairs: Repairs, miss: NearMiss, is_slip: bool) -> Condition | None:
    """One under which the step is true, or follows from its equation. A slip is the likelier cause."""
    is_a_power = miss.slip is not None and miss.slip.kind == "exponent"  # any two odd powers of ±1 are equal

    def may_excuse(condition: Condition) -> bool:
        return not (condition.case or condition.needs_words) and (
            not is_slip or (is_a_power and condition.stated_by is BOTH_SIGNS)
        )

    def may_be_used(condition: Condition) -> bool:
        words = condition.stated_by
        return may_excuse(condition) and bool(
            words and (words is BOTH_SIGNS or link.context.says(words, link.line))
        )

    with_facts = [own for own in repairs.examination.asides[:1] if own.gaps]
    found = chain(repairs.conditions(may_excuse), repairs.conditions(may_be_used, with_facts))
    return next((condition for _, condition in found), None)


def _may_keep_its_limit(link: Link) -> bool:
    return any(map(has_a_limit, link.earlier)) and not has_a_limit(link.right)


def _unsaid_fact(link: Link, role: Role, trial: Trial) -> str:
    """What the sides of the step would agree under, and authors leave to words."""
    left = trial.left
    for part in walk(left) if role == "link" else ():
        is_a_total = part.is_Add and all(
            names(own) and not own.could_extract_minus_sign() for own in part.args
        )
        if is_a_total and part != left and trial.agrees_with(left.xreplace({part: S.One})):
            return messages.true_if("some of its letters add up to 1")
    if role != "derivative" or not isinstance(left, Partial):
        return ""
    if any(bare(name) == "L" for name in stems_in(link.left)) and trial.agrees_with(left / left.of):
        return "it is the derivative of the logarithm, which may go by the same name"
    if _is_its_value_at_zero(link, trial, left.wrt.name):
        return messages.true_if(f"{messages.listed([left.wrt.name])} = 0")
    is_total = {"partial", "nabla"}.isdisjoint(map(name_of, tree.walk(link.left)))
    others, context = trial.inputs_of(left) - {left.wrt.name}, link.context
    facts = (fact for fact in context.facts if fact.line.section == link.line.section)
    ties = [own.stems for own in facts if not (own.is_stationary or context.definitions.by_line[own.line])]
    on_the_left = frozenset().union(*map(names, trial.bodies_of(left)))
    given = [own for own in context.needed_before([link.right], link.line) if own.key.stem not in on_the_left]
    ties += [stems_in(own.body) for own in said_to_be_fixed(given, link)]
    if is_total and any(left.wrt.name in stems and stems & others for stems in ties):
        return "an earlier equation ties its variable to another, which may move with it"
    return ""


def _is_its_value_at_zero(link: Link, trial: Trial, variable: str) -> bool:
    """Words such as "initially" may name that point, if the left side shows no argument."""
    of, _ = differentiated(link.left)
    if not (of and written(of) and link.line.chain.before.strip(" ,.")) or variable in trial.inputs_of(
        trial.right
    ):
        return False
    return Condition("", False, {variable: lambda values, _: 0 * values}).rescues(trial)


def _is_another_equation(link: Link, trial: Trial | None) -> str:
    """Earlier answers may not be meant in a new equation, nor an equation that has had its answer."""
    versions, facts = (trial.setting.versions, trial.setting.facts) if trial else ((), ())
    if link.role == "lone" and link.is_first and not has_derivative(link.left):
        is_far = any(v.line.section != link.line.section and link.context.is_an_answer(v) for v in versions)
        values = (version for version in versions if version.is_value and len(link.line.nodes) == 2)
        is_far |= any(not link.context.are_close(v.line, link.line, 1) for v in values)
        if is_far or (versions and link.is_solved_next) or _is_another_case(link, versions):
            return "false with the earlier values, but it may be a new equation to solve"
    if (
        link.named
        and facts
        and all(link.context.is_solved_since(fact, link.line, stems_in(link.left)) for fact in facts)
    ):
        return "it does not follow from an equation that has already been solved"
    return ""


def _is_another_case(link: Link, versions: Sequence[Version]) -> bool:
    """It relates just the names that an earlier answer did, as a normal line does after the tangent."""
    earlier = islice(link.context.section_until(link.line), 1, None)
    is_second = any(line.nodes[0] == link.left for line in earlier)
    answers = (own for own in versions if not own.is_value and (is_second or link.context.is_an_answer(own)))
    return any(is_turned_round(own, (link.left, link.right)) for own in answers)


def _has_a_free_constant(fact: Fact, link: Link) -> bool:
    """The C of `ln y = k x + C`, which goes by the same name once it has become e^C."""
    sums = (terms_of(side) for side in (fact.left, fact.right))
    added = {name.stem for terms in sums if len(terms) > 1 and (name := written(terms[-1]))}
    return "C" in added or bool(added & {"c", "K", "k", "A"} and link.context.says(_INTEGRATING, link.line))


def _true_in_part(link: Link, role: Role, trial: Trial, miss: NearMiss, is_slip: bool) -> str:
    """For one term or one branch, or up to what is cut off or set to zero."""
    lacks_a_count = miss.slip is not None and miss.slip.factor.has(Size) and not trial.letters
    if (lacks_a_count or (role in ("link", "derivative") and not is_slip)) and holds_for_one_term(trial):
        return "true only of a sum with one term; a sum over examples may have been dropped on purpose"
    rows = [*trial.first_rows, *trial.other_rows]
    is_a_value = trial.right.is_Number and any(row.agrees for row in rows)
    has_a_true_entry = any(row.agrees and row.left for row in rows)
    is_true_somewhere = has_a_true_entry and not trial.letters
    if role == "derivative":  # words may have picked a side of the kink
        is_one_branch = is_true_somewhere and not is_slip and link.context.has_a_sentence([link.line])
    else:
        is_coarse = miss.slip is not None and miss.slip.is_coarse
        is_one_branch = (is_true_somewhere or all_agree(trial.first_rows)) and not is_coarse
    is_one_branch |= has_a_true_entry and _is_beside_an_inequality(link)
    if trial.has_branches and (is_a_value or is_one_branch):
        return "true on some branches only"
    if is_slip:
        return ""
    are_slopes = is_a_derivative(link.left) and is_a_derivative(link.right)
    return "both may be set to zero" if are_slopes and link.is_set_to_zero else ""


def _is_beside_an_inequality(link: Link) -> bool:
    """`... if z < 1`, which picks a branch."""
    number = link.line.number
    lines = link.context.outline.lines[max(number - 1, 0) : number + 2]
    return any(member.relation in _INEQUALITIES for line in lines for member in line.chain.members)


def _drops_a_constant(link: Link, miss: NearMiss) -> bool:
    """From what is set to zero, into a learning rate, or a 1/m from a backward pass, where authors differ."""
    slip, trial = miss.slip, miss.trial
    if slip is None or trial is None:
        return False
    if slip.kind == "term" and _is_a_descent(link.left):
        return bool((slip.new / slip.old).is_positive)
    if slip.kind not in ("factor", "lost factor", "extra factor"):
        return False
    is_count = any(part.has(Size) or names(part) & habits.COUNTS for part in (slip.factor, slip.old))
    is_backward = bool(trial.reading.binding.found.unknown) or link.is_anew
    loses_its_sign = slip.factor == -1 and link.following is not None and is_zero(link.following)
    is_scaled = (
        slip.kind == "factor" and link.is_set_to_zero and (loses_its_sign or not is_a_derivative(link.left))
    )
    return is_scaled or (is_count and (is_backward or link.is_set_to_zero))


def _is_a_descent(node: Node) -> bool:
    """`w − η ∂L/∂w`"""
    first, *steps = terms_of(node)
    return bool(written(first)) and any(has_derivative(step) and stems_in(step) & _RATES for step in steps)


def _inherits_a_slip(link: Link, miss: NearMiss) -> bool:
    """Whether another derivative of the same thing went wrong before, in this way or an unknown one."""
    own = {of for of, _ in derivatives_in(link.left)}
    return any(
        line is not link.line
        and line.section == link.line.section
        and own & {of for of, _ in derivatives_in(left)}
        and (
            not miss.tells
            or (miss.slip and miss.slip.is_coarse and (miss.slip.kind, miss.slip.factor) == edit)
        )
        for line, left, edit in link.context.slips
    )
