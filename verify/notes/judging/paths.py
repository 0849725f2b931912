"""A derivative that leaves out a path of the section's formulas, by mistake or because a name is fixed."""

from itertools import groupby

from derive.core.nodes import Entry, Partial
from derive.meaning.spelling import written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.adjoints import UNKNOWN_LOSS, adjoint_of
from verify.notes.judging.examining import Examination
from verify.notes.judging.in_words import said_to_be_fixed
from verify.notes.judging.links import Link
from verify.notes.scoping.assembling import assemble
from verify.notes.scoping.forms import keys_in, stems_in
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.testing.trial import Trial


def fixed_names(link: Link, examination: Examination) -> list[str]:
    """The defined names that the text calls fixed, if the derivative is true with them held."""
    main, sides = examination.main, (examination.left, examination.right)
    if not (main and isinstance(main.left, Partial)):
        return []
    inner = (own for own in main.setting.versions if own.key.stem not in stems_in(examination.left))
    fixed = said_to_be_fixed([own for own in inner if not own.parameters], link)
    for group in [*([own] for own in fixed[:3]), *[fixed] * (len(fixed) > 1)]:
        kept = set(main.setting.versions) - set(group)
        versions = link.context.definitions.needed(sides, link.line, kept.__contains__)
        if link.examination(*sides).holds_under(assemble(link.context, sides, link.line, versions), []):
            return sorted(own.key.stem for own in group)
    return []


def leaves_a_path_out(link: Link, examination: Examination, trial: Trial) -> bool:
    """`trial` agrees, and takes what is differentiated to depend only on the names in the step."""
    left, assumed = trial.left, trial.reading.binding.found.unknown
    if not (isinstance(left, Partial) and isinstance(left.of, Entry) and left.of.name in assumed):
        return False
    main = examination.main
    if not (main and any(own.name == left.of.name for own in main.formula.definitions)):
        return left.wrt.name not in assumed[left.of.name] and _has_another_user(link, examination, trial)
    if not main.is_settled_by(link.line.section) or main.setting.omits:
        return False
    is_written_out = len(main.setting.versions) == len(main.reading.formula.definitions)
    return is_written_out and any(
        left.wrt.name not in direct and name in main.formula.downstream(left.wrt.name, held=direct)
        for name, direct in assumed.items()
    )


def _has_another_user(link: Link, examination: Examination, trial: Trial) -> bool:
    """Of a loss with no formula: the forward pass uses the variable in one more name that has a gradient."""
    loss, variable = next(derivatives_in(examination.left), (None, None))
    used = trial.setting.versions
    if not (loss and variable and written(variable) and used):
        return False
    section = (line for line in link.context.outline.lines if line.section == link.line.section)
    gradients = {line: _with_a_gradient(line, loss) for line in section}
    others = set().union(*gradients.values()) - {own.key.stem for own in used}
    others -= stems_in(examination.left) | stems_in(examination.right)
    passes = (list(run) for _, run in groupby(gradients, key=lambda line: bool(gradients[line])))
    forward = next((run for run in passes if used[-1].line in run), [])
    versions = [own for line in forward for own in link.context.definitions.by_line[line]]
    is_one_example = len({own.key.name for own in versions}) == len(versions)
    return is_one_example and any(
        own.key.stem in others and own.is_general and keys_in(variable) <= keys_in(own.body) - own.parameters
        for own in versions
    )


def _with_a_gradient(line: Line, loss: Node) -> set[str]:
    """The stems by which this line differentiates the loss."""
    nodes = list(filter(None, line.nodes))
    variables = [by for node in nodes for of, by in derivatives_in(node) if of == loss]
    if loss == UNKNOWN_LOSS:
        variables += filter(None, (adjoint_of(part) for node in nodes for part in tree.walk(node)))
    return {name for variable in variables for name in stems_in(variable)}
