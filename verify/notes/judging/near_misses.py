"""Whether a false step is nearly true, which shows that it was meant as an identity."""

from dataclasses import dataclass

from derive.core.nodes import Arbitrary, Partial, Total, free_indices, names
from derive.meaning.operations import OPAQUE
from derive.meaning.spelling import written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.examining import Examination
from verify.notes.judging.steps import Link
from verify.notes.judging.understanding import is_plainly_read, is_understood
from verify.notes.judging.verdict import Role
from verify.notes.scoping.forms import has_derivative, is_number, is_zero, skeleton
from verify.notes.testing.conditions import Case
from verify.notes.testing.points import Draw
from verify.notes.testing.slips import Slip, shares_terms
from verify.notes.testing.trial import Trial, all_agree

_SHORTEST_REWRITE = 12  # nodes; a shorter second formula for a name is likelier a variant


@dataclass(frozen=True)
class NearMiss:
    tells: bool = False
    trial: Trial | None = None  # the reading under which the slip was found
    slip: Slip | None = None
    transposed: tuple[Node, Node] | None = None  # a part before and after


def find_near_miss(link: Link, role: Role, examination: Examination, case: Case | None) -> NearMiss:
    if role == "arithmetic" and examination.main and not examination.main.formula.sizes:
        return NearMiss()
    trial, slip = examination.slip(case, link.is_first) or (None, None)
    if trial and slip and _tells(link, role, trial, slip):
        return NearMiss(True, trial, slip)
    main = examination.main
    is_open = role != "naming" and (slip is None or slip.kind == "order")
    if is_open and _may_lack_a_transpose(link, role, main) and (transposed := examination.transposed()):
        return NearMiss(True, transposed=transposed)
    if main is None or not is_plainly_read(main, examination):
        return NearMiss(False, trial, slip)
    if role in ("link", "derivative"):
        return NearMiss(not main.newcomers and _is_between_equals(link, examination), trial, slip)
    is_identity = (
        role in ("lone", "arithmetic")
        and is_understood(link, "lone", examination)
        and _has_that_form(link, main)
    )
    return NearMiss(is_identity, trial, slip)


def _tells(link: Link, role: Role, trial: Trial, slip: Slip) -> bool:
    is_by_value = any(version.is_value for version in trial.setting.versions)
    if not slip.is_telling or is_by_value or (trial.has_stray_labels and not slip.is_coarse):
        return False
    if not slip.is_coarse and (
        trial.choices.doubts
        or not trial.setting.is_likely
        or trial.right.has(Arbitrary)
        and slip.kind == "index"
    ):
        return False
    if slip.kind != "factor" and slip.old != slip.new and slip.factor not in (1, -1):
        return False  # two edits can turn one formula into many another
    if any(name.startswith(OPAQUE) for name in trial.arbitrary):
        return False  # how far an integral or an expectation reaches is not known
    if slip.kind == "index" and _moves_our_index(trial, slip):
        return False
    if role in ("link", "derivative"):
        return True
    if not trial.setting.is_likely or slip.kind == "lost factor":
        return False
    if role == "naming":
        return _is_solved(link, trial) or _is_rewritten(link, trial, slip)
    is_variant = skeleton(link.left) == skeleton(link.right)
    has_a_value = any(is_number(side) and not is_zero(side) for side in (link.left, link.right))
    return not (is_variant or has_a_value or is_zero(link.right) and not trial.setting.facts)


def _moves_our_index(trial: Trial, slip: Slip) -> bool:
    """Whether the index is one that the author, who wrote whole arrays, never typed."""
    is_chain_rule = trial.right.has(Partial) and not trial.letters
    is_untyped = bool(free_indices(slip.new) & trial.untyped)
    return is_chain_rule or (names(slip.old) == names(slip.new) and is_untyped)


def _is_solved(link: Link, trial: Trial) -> bool:
    """Whether it was tested against an equation that it could be the solution of."""
    facts, number = link.context.facts, link.line.number
    return any(
        f.is_stationary or (f is facts[-1] and number - f.line.number < 3) for f in trial.setting.facts
    )


def _is_rewritten(link: Link, trial: Trial, slip: Slip) -> bool:
    """A second formula that differs from the first in one sign only is a variant, as ascent is of descent.

    One of another form, which a sign would make equal to the first, was meant to be the same.
    """
    own = next((version for version in trial.setting.versions if version.left == link.left), None)
    if (
        own is None
        or link.context.definitions.has_rivals(own, link.line)
        or own.line.section != link.line.section
    ):
        return False
    is_long = sum(1 for _ in tree.walk(link.right)) >= _SHORTEST_REWRITE
    return (
        is_long and skeleton(own.body) != skeleton(link.right) and slip.kind != "factor" and slip.factor == 1
    )


def _may_lack_a_transpose(link: Link, role: Role, trial: Trial | None) -> bool:
    """Rows of a matrix are written as columns or as rows at will, so only whole arrays count."""
    if trial is None:
        return role != "lone" or has_derivative(link.left)
    has_rows = any(
        term.op == "name" and term.places and kind.rank for term, kind in trial.reading.kinds.of_terms.items()
    )
    is_claim = role != "lone" or (skeleton(link.left) != skeleton(link.right) and not trial.arbitrary)
    return is_claim and not (has_rows or trial.choices.doubts or trial.vanishes("right"))


def _is_between_equals(link: Link, examination: Examination) -> bool:
    """Whether the members before and after it agree."""
    after = link.following
    return after is not None and bool(
        Examination(examination.left, after, link.line, link.context).run(False).success
    )


def _has_that_form(link: Link, trial: Trial) -> bool:
    """Whether a lone equation looks like an identity, and not like one to solve."""
    if not trial.inputs_of(trial.left):
        return trial.has(Total) and bool(trial.right.free_symbols)  # a count, such as Σ 1 = n
    return not is_number(link.right) and (shares_terms(trial) or _is_true_of_numbers(link, trial))


def _is_true_of_numbers(link: Link, trial: Trial) -> bool:
    """A rule of algebra carried over to matrices that the text has declared. AB = BA is a condition."""
    inputs = trial.inputs_of(trial.left)
    are_declared = len(inputs) > 1 and inputs <= trial.reading.binding.symbols.declared.keys()
    are_products = all(
        isinstance(s, tree.Juxtaposition) and all(map(written, s.items)) for s in (link.left, link.right)
    )
    return are_declared and not are_products and all_agree(trial.rows_at(Draw(0.2, 0.9, (1,))))
