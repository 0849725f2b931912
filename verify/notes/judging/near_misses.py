"""Whether a false step is nearly true, which shows that it was meant as an identity."""

from dataclasses import dataclass, replace
from functools import partial

from sympy import S

from derive.core.contents import atoms
from derive.core.nodes import Arbitrary, Cases, Partial, Total, free_indices, names
from derive.meaning.comparisons import MEMBER
from derive.meaning.operations import OPAQUE
from derive.meaning.spelling import factors_of, terms_of, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.consistency import is_inconsistent
from verify.notes.judging.examining import Examination
from verify.notes.judging.links import Link
from verify.notes.judging.repairing import Repairs
from verify.notes.judging.shapes import moved_transpose
from verify.notes.judging.staleness import has_old_coordinates, rests_on_another_section
from verify.notes.judging.understanding import (
    has_a_null_side,
    is_plainly_read,
    is_understood,
    multiplies_by_a_defined_function,
)
from verify.notes.judging.verdict import Role
from verify.notes.scoping.forms import calls_in, has_derivative, is_number, is_zero, skeleton
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.scoping.versions import Version
from verify.notes.testing.condition import Case
from verify.notes.testing.points import Draw
from verify.notes.testing.rows import all_agree
from verify.notes.testing.slips import TELLING, WEAK, Slip, shares_terms
from verify.notes.testing.trial import Trial

_RECENT_FACTS = 3
_SHORTEST_LIKENESS = 8  # nodes
_SHORTEST_REWRITE = 12  # nodes; a shorter second formula for a name is likelier a variant


@dataclass(frozen=True)
class NearMiss:
    tells: bool = False
    trial: Trial | None = None  # the reading under which the slip was found
    slip: Slip | None = None
    transposed: tuple[Node, Node] | None = None  # a part before and after


def find_near_miss(link: Link, role: Role, repairs: Repairs, case: Case | None) -> NearMiss:
    examination = repairs.examination
    if role == "arithmetic" and examination.main and not examination.main.formula.sizes:
        return NearMiss()
    slips = repairs.slips(TELLING, case, link.has_fresh_left, partial(_may_tell, link, role))
    trial, slip = next(slips, (None, None))
    if trial and slip and _tells(link, role, trial, slip):
        return NearMiss(True, trial, slip)
    main = examination.main
    is_open = role != "naming" and slip is None
    if (
        is_open
        and _may_lack_a_transpose(link, role, None if examination.misfits_as_a_whole else main)
        and (transposed := moved_transpose(repairs))
    ):
        return NearMiss(True, transposed=transposed)
    if main is None or main.has_dead_derivative or not is_plainly_read(main, examination):
        return NearMiss(False, trial, slip)
    if role in ("link", "derivative"):
        known = {name.lower() for name in main.inputs_of(main.left)}  # X may be a typo for x
        is_misread = {name.lower() for name in main.newcomers} - known or has_a_null_side(link, main)
        is_sure = not (is_misread or rests_on_another_section(link, main))
        return NearMiss(is_sure and _is_between_equals(link, examination), trial, slip)
    is_identity = (
        role in ("lone", "arithmetic")
        and is_understood(link, "lone", examination)
        and _has_that_form(link, main)
    )
    return NearMiss(is_identity, trial, slip)


def explained(miss: NearMiss, link: Link, repairs: Repairs, case: Case | None) -> NearMiss:
    """With any edit that repairs a step, which is known to be false without one."""
    is_plain_arithmetic = link.role == "arithmetic" and not (repairs.main and repairs.main.formula.sizes)
    if miss.slip or miss.transposed or is_plain_arithmetic:
        return miss
    trial, slip = next(
        repairs.slips((*TELLING, *WEAK), case, link.has_fresh_left, lambda trial: trial.setting.is_likely),
        (None, None),
    )
    return replace(miss, trial=trial, slip=slip)


def is_like(link: Link, miss: NearMiss) -> bool:
    """Short formulas are one edit apart by chance."""
    return miss.tells and (bool(miss.transposed) or len(tree.walk(link.right)) >= _SHORTEST_LIKENESS)


def is_particular(link: Link, miss: NearMiss) -> bool:
    """Whether the repair is none that would lead from one function to another that authors turn to.

    Those differ by a sign, a half or a mean, or have short formulas.
    """
    slip, size = miss.slip, len(tree.walk(link.right))
    if not miss.tells or is_number(link.right):
        return False
    if slip and slip.old == slip.new and link.role != "link":
        return size > 4 and slip.factor.is_Number and abs(slip.factor) not in (1, 2, S.Half)
    return link.role == "link" or (size >= _SHORTEST_REWRITE and not (slip and slip.kind == "lost factor"))


def _may_tell(link: Link, role: Role, trial: Trial) -> bool:
    """Whether a repair under this reading would show anything."""
    if any(version.is_value for version in trial.setting.versions) or is_inconsistent(trial):
        return False
    if is_number(link.right) and is_number(link.context.results.get(link.left, link.left)):
        return False  # a second value, at another point
    if trial.has_dead_derivative or (trial.gaps and trial.left.has(Partial)):
        return False
    if trial.setting.omits and any(
        link.context.definitions.is_replaced(v, link.line) for v in trial.setting.versions
    ):
        return False
    if any(_is_not_in_force(version, link) for version in trial.setting.versions):
        return False
    if has_old_coordinates(link, trial) or multiplies_by_a_defined_function(link, trial):
        return False
    if role in ("link", "derivative"):
        return True
    if trial.setting.facts and not link.line.chain.displayed:
        return False  # running text mostly gives another case, or a result with the steps left out
    if (
        role == "lone"
        and is_zero(link.right)
        and any(link.context.is_solved_since(fact, link.line) for fact in trial.setting.facts)
    ):
        return False
    if role == "naming":
        return trial.setting.is_likely and (_is_solved(link, trial) or _is_rewritten(link, trial))
    recent = link.context.facts[-_RECENT_FACTS:] if trial.setting.facts else []
    if any(_are_variants(fact.left, link.left) for fact in (*trial.setting.facts, *recent)):
        return False  # the same thing has a second formula
    has_a_value = any(is_number(side) and not is_zero(side) for side in (link.left, link.right))
    if trial.setting.facts:
        return not (has_a_value or _are_variants(link.left, link.right))
    return not (
        has_a_value
        or is_zero(link.right)
        or (trial.setting.versions and _are_variants(link.left, link.right))
    )


def _is_not_in_force(version: Version, link: Link) -> bool:
    """It has been passed over, is yet to replace another, or may be what this equation leads to."""
    context, line = link.context, link.line
    is_early = version.line.number > line.number and (
        link.role == "lone" or context.definitions.has_rivals(version, line)
    )
    return context.is_passed_over(version, line) or (is_early and not version.is_attached_to(line))


def _are_variants(first: Node, second: Node) -> bool:
    """Whether they differ in signs, numbers and scripts alone, as the sides of a symmetry do."""
    return skeleton(first) == skeleton(second) and len(terms_of(first)) == len(terms_of(second))


def _tells(link: Link, role: Role, trial: Trial, slip: Slip) -> bool:
    """Whether this repair shows a slip of the author's, and none in our reading."""
    opaque = {
        name for name in trial.arbitrary if name.startswith(OPAQUE) and not name.startswith(OPAQUE + MEMBER)
    }
    if opaque and (
        slip.kind != "factor" or not opaque <= trial.calls_of(trial.left) & trial.calls_of(trial.right)
    ):
        return False  # how far an integral or an expectation reaches is not known
    if trial.gaps and is_number(link.right) and not is_zero(link.right):
        return False  # a value, which may belong to another example than the fact does
    is_chain_rule = role != "link" and any(derivatives_in(link.right))
    is_short = len(tree.walk(link.right)) < _SHORTEST_REWRITE
    if slip.is_double and (is_short or is_chain_rule or not trial.setting.is_likely):
        return False  # two edits can turn these into many another formula
    is_claim = role in ("link", "derivative")
    if role == "naming" and not _is_solved(link, trial) and slip.factor != 1:
        return False  # a multiple of the old formula is a new meaning
    if role == "lone" and _are_variants(link.left, link.right):
        return slip.kind == "factor" and slip.factor != -1 and not (trial.arbitrary or written(link.left))
    if slip.kind == "factor" or (slip.kind in ("sign", "term") and is_claim):
        return True
    if role == "lone" and (trial.choices.doubts or (trial.setting.omits and trial.setting.versions)):
        return False
    if not trial.setting.is_likely and not (slip.kind == "lost factor" and is_claim):
        return False
    if slip.is_coarse:
        return True
    if trial.has_stray_labels or trial.choices.doubts or trial.gaps:
        return False
    if slip.kind == "lost factor":  # a number is that far from anything
        is_in_a_term = slip.old != slip.new and not trial.strangers
        return (is_claim or role == "naming" or is_in_a_term) and not is_number(link.right)
    if slip.kind == "lost name":
        has_same_form = len(tree.walk(link.left)) == len(tree.walk(link.right))
        is_put_in = has_same_form and trial.left.xreplace({slip.new: slip.old}) == trial.right  # as its value
        return role == "link" and not (trial.setting.omits or trial.arbitrary or is_put_in)
    is_loose_chain_rule = any(derivatives_in(link.right)) and not trial.letters
    is_an_argument = any(call.has(slip.old) for call in atoms(trial.right, Arbitrary))
    return slip.kind == "index" and not (
        is_an_argument or is_loose_chain_rule or trial.has(Cases) or moves_our_index(trial, slip)
    )


def moves_our_index(trial: Trial, slip: Slip) -> bool:
    """Whether the index is one that the author, who wrote whole arrays, never typed."""
    return names(slip.old) == names(slip.new) and bool(free_indices(slip.new) & trial.untyped)


def _is_solved(link: Link, trial: Trial) -> bool:
    """Whether it was tested against an equation that it could be the solution of."""
    context = link.context
    return any(
        fact.is_stationary or (fact is context.facts[-1] and _is_just_before(fact.line, link))
        for fact in trial.setting.facts
    )


def _is_just_before(line: Line, link: Link) -> bool:
    between = link.context.outline.lines[line.number + 1 : link.line.number]
    return link.context.are_close(line, link.line, 1) and not any(own.chain.displayed for own in between)


def _is_rewritten(link: Link, trial: Trial) -> bool:
    """A second formula that differs from the first in one sign only is a variant, as ascent is of descent.

    One of another form, which a sign would make equal to the first, was meant to be the same.
    """
    own = next((version for version in trial.setting.versions if version.left == link.left), None)
    if own is None or own.stepped_letter or own.line.section != link.line.section:
        return False
    if not link.context.are_close(own.line, link.line, 0) and link.context.definitions.has_rivals(
        own, link.line
    ):
        return False
    is_long = len(tree.walk(link.right)) >= _SHORTEST_REWRITE
    return is_long and skeleton(own.body) != skeleton(link.right)


def _may_lack_a_transpose(link: Link, role: Role, trial: Trial | None) -> bool:
    """Rows of a matrix are written as columns or as rows at will, so only whole arrays count."""
    if trial is None:
        return role != "lone" or has_derivative(link.left)
    has_rows = any(
        term.op == "name" and term.places and kind.rank for term, kind in trial.reading.kinds.of_terms.items()
    )
    is_multiplied_out = isinstance(getattr(link.left, "base", None), tree.Group)  # (A B)^T, unlike A B = B A
    is_variant = skeleton(link.left) == skeleton(link.right) and not (
        is_multiplied_out and len(factors_of(link.right)) > 1
    )
    is_claim = role != "lone" or not (is_variant or trial.arbitrary)
    return is_claim and not (has_rows or trial.choices.doubts or trial.vanishes("right"))


def _is_between_equals(link: Link, examination: Examination) -> bool:
    """Whether the members before and after it agree. If it agrees with the next too, we misread it here."""

    def leads_on(member: Node, after: Node) -> bool:
        return bool(Examination(member, after, link.line, link.context).glance().success)

    after = link.following
    return after is not None and leads_on(examination.left, after) and not leads_on(link.right, after)


def _has_that_form(link: Link, trial: Trial) -> bool:
    """Whether a lone equation looks like an identity, and not like one to solve."""
    if not trial.inputs_of(trial.left):
        is_a_count = trial.has(Total) and bool(trial.right.free_symbols)  # Σ 1 = n
        cancels = trial.left.is_Number and trial.left != 0 and len(calls_in(link.left)) > 1  # k/k
        return is_a_count or (cancels and is_number(link.right) and not trial.setting.versions)
    if is_number(link.right):
        return trial.is_constant and not (trial.gaps or trial.has_branches)  # then there is nothing to solve
    return shares_terms(trial) or _is_true_of_numbers(link, trial)


def _is_true_of_numbers(link: Link, trial: Trial) -> bool:
    """A rule of algebra carried over to matrices that the text has declared. AB = BA is a condition."""
    inputs = trial.inputs_of(trial.left)
    declared = trial.reading.binding.symbols.declared.keys() | link.context.kinds_at(link.line).keys()
    are_declared = len(inputs) > 1 and inputs <= declared
    are_products = all(
        isinstance(s, tree.Juxtaposition) and all(map(written, s.items)) for s in (link.left, link.right)
    )
    return are_declared and not are_products and all_agree(trial.rows_at(Draw(0.2, 0.9, (1,))))
