"""Slips in the shapes of a step: a transpose that is missing or astray, or factors in the wrong order."""

from dataclasses import replace

from derive.core.contents import atoms
from derive.core.nodes import Partial
from derive.errors import FormulaError
from derive.meaning.choices import Choices, Misfit
from derive.meaning.ellipses import DOTS
from derive.meaning.kinds import STRANGE
from derive.meaning.partials import JACOBIAN
from derive.meaning.reading import read
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.examining import Examination
from verify.notes.judging.repairing import Repairs
from verify.notes.scoping.alternatives import without_far_shapes
from verify.notes.scoping.assembling import Setting
from verify.notes.scoping.forms import has_derivative, has_matrix_marks, stems_in, uses_in
from verify.notes.scoping.outline import derivatives_in
from verify.notes.testing.points import Draw
from verify.notes.testing.retyping import with_a_transpose_moved
from verify.notes.testing.rows import all_agree
from verify.notes.testing.trial import Trial

_MOST_TRANSPOSES = 10


def moved_transpose(repairs: Repairs) -> tuple[Node, Node] | None:
    """The factor whose transpose, or the pair whose swap, makes a step in matrices true: before and after."""
    examination = repairs.examination
    left, right, setting = examination.left, examination.right, _in_matrices(examination)
    if setting is None:
        return None
    # A definition in indices keeps its axes among numbers, so they are given one entry.
    if (numbers := repairs.as_numbers) and not all_agree(numbers.rows_at(Draw(0.2, 0.9, (1,)))):
        return None
    whole = tree.Script(tree.Group("(", right), None, tree.Symbol("top"))
    edits = sorted(with_a_transpose_moved(right), key=lambda edit: isinstance(edit[2], tree.Juxtaposition))
    if examination.misfits_as_a_whole and not setting.statements.declarations:
        edits = [edit for edit in edits if not isinstance(edit[2], tree.Juxtaposition)]  # a bᵀ is no bᵀ a
    forced = None  # a repair under which the shapes hardly fit yields to any other
    for edited, old, new in [*edits[: _MOST_TRANSPOSES - 1], (whole, right, whole)]:
        statements = replace(setting.statements, equations=[(setting.statements.equations[0][0], edited)])
        other = Examination(left, edited, examination.line, examination.context)
        if other.holds_under(replace(setting, statements=statements), []) and other.success:
            if not _has_a_settled_layout(other.success, left, right):
                return forced
            if other.success.reading.kinds.cost < STRANGE:
                return old, new
            forced = forced or (old, new)
    return forced


def _in_matrices(examination: Examination) -> Setting | None:
    """The setting in which a transpose could help: it has matrices, and no name that is new on the right."""
    main, asides = examination.main, examination.asides
    if examination.left in examination.context.results and asides and not asides[0].gaps:
        main = asides[0]
    if main and not examination.misfits_as_a_whole:
        has_arrays = any(kind.rank for kind in main.reading.kinds.of_terms.values())
        has_matrices = has_arrays and any(len(entry.shape) > 1 for entry in main.formula.entries.values())
        return main.setting if has_matrices and not main.newcomers else None
    setting = examination.likely[0]
    roots = list(setting.statements.roots())
    others = frozenset().union(*(stems_in(root) for root in roots if root is not examination.right))
    has_matrices = any(len(own.lengths) == 2 for own in setting.statements.declarations) or any(
        has_matrix_marks(root) or any(getattr(part, "bracket", "") == "||" for part in tree.walk(root))
        for root in roots
    )
    return (
        setting
        if examination.misfits_as_a_whole and has_matrices and stems_in(examination.right) <= others
        else None
    )


def _has_a_settled_layout(trial: Trial, left: Node, right: Node) -> bool:
    """Nobody has said whether an unknown function gives rows or columns, or how a Jacobian lies."""
    losses = {of for of, _ in derivatives_in(left)}
    is_by_arrays = any(part.wrt.indices for body in trial.bodies for part in atoms(body, Partial))
    has_jacobians = JACOBIAN in trial.choices.met or (
        is_by_arrays and losses and any(of not in losses for of, _ in derivatives_in(right))
    )
    is_a_table = DOTS in tree.parts_of(right)
    return not (
        trial.unknown_maps
        or trial.choices.doubts
        or (has_derivative(right) and (has_jacobians or is_a_table))
    )


def clashes_with_declarations(examination: Examination) -> bool:
    """Whether every name has its shape declared nearby, and only the right side does not fit."""
    setting, errors = examination.likely[0], examination.reader.errors
    if examination.failures or not errors or not all(isinstance(error, Misfit) for error in errors):
        return False
    if any(use.below and (use.above or len(use.below) != 2) for use in uses_in(examination.right)):
        return False  # a row, a label or an entry of a transpose may have been misread
    if has_derivative(examination.right) or without_far_shapes(
        examination.context, setting, examination.line
    ):
        return False
    statements = setting.statements
    known = [*(own.name for own in statements.declarations), *(own.head for own in statements.definitions)]
    if not frozenset().union(*map(stems_in, statements.roots())) <= {r"\delta"}.union(*map(stems_in, known)):
        return False
    choices = Choices(lenient=True)
    try:
        read(replace(statements, equations=[[examination.left]]), choices)
    except FormulaError:
        return False
    return not choices.doubts
