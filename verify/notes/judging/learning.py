"""What a line leaves for those after it: shapes, facts, results, and the choices that it has settled."""

import re

from derive.core.nodes import Partial
from derive.meaning.inference import SHAPES
from derive.meaning.partials import LAYOUT
from derive.meaning.spelling import bare, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging import messages
from verify.notes.judging.links import Judged
from verify.notes.scoping.context import Context, Fact
from verify.notes.scoping.forms import (
    defined_name,
    has_derivative,
    is_a_derivative,
    is_number,
    is_probability,
    is_zero,
    keys_in,
    replaced,
    stems_in,
)
from verify.notes.scoping.lean import essential
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.testing.trial import Trial

_SET_TO_ZERO = re.compile(r"zero|vanish|\b0\b|零|нул", re.IGNORECASE)
_LARGEST_RESULT = 120  # nodes, with the earlier results put in


def learn(line: Line, judged: list[Judged], context: Context) -> None:
    first, second, *_ = [*line.nodes, None]
    if first and second and line.chain.members[1].relation == "in":
        context.declare(first, second, line)
    readable = [step for step in judged if step.link.is_readable]
    for step in readable:
        if step.verdict == "definition":
            context.stated[step.link.left, step.link.right] = context.stated[
                step.link.right, step.link.left
            ] = line
        if step.success:
            _settle(step.success, line, context)
            context.confirmed.append((step.link.earlier[0], step.link.right, line))
        _note_standing(step, context)
        last = [other for other in readable if other.link.start == step.link.start][-1]
        context.densities.note(step.link.left, last.link.right)
        if step.link.is_update and has_derivative(step.link.right):
            context.updates[step.link.left] = step.link.right
        _mark_restatement(step)
        _note_fact(step, context)
    _note_ends(readable, context)
    _forget_results(line, context)
    if first and readable and readable[0].link.place == 1 and not readable[0].link.is_update:
        is_premise = readable[0].message == messages.PREMISE or line.chain.assumed or line.chain.given
        last = [step for step in readable if step.link.start == 0][-1]
        if all(step.verdict != "conditional" for step in readable):  # or later steps would lose the condition
            _note_result(first, last.link.right, is_premise, line, context)
        else:
            context.qualified[first] = line


def _settle(trial: Trial, line: Line, context: Context) -> None:
    """A step that holds shows which names are matrices, and how the document lays out a derivative."""
    reading, left = trial.reading, trial.left
    if trial.choices.taken.get(SHAPES, "usual") == "usual":
        inputs = (name for name in reading.formula.inputs if bare(name).isupper())
        kinds = {name: reading.kinds.of_names[name] for name in inputs}
        context.kinds |= {(line.section, name): kind for name, kind in kinds.items() if kind.rank == 2}
    if isinstance(left, Partial) and LAYOUT in trial.choices.met and LAYOUT not in trial.choices.taken:
        shape = trial.formula.entries[left.wrt.name].shape
        if len(set(shape)) == len(reading.equations[0].sides[0].axes) == 2 and not trial.right.has(Partial):
            context.settled[LAYOUT] = "usual"


def _note_standing(step: Judged, context: Context) -> None:
    """The definitions that a step needed in order to hold are still meant. If it failed, they may not be."""
    link, trial = step.link, step.success or step.failure
    if trial is None:
        return
    versions = essential(trial.setting.versions, trial.setting.statements.equations[0])
    general = [version for version in versions if version.is_general]
    if step.success:
        context.standing.confirm(general, link.earlier[0], link.line)
    elif not (trial.strangers or trial.choices.doubts or trial.setting.omits):
        context.standing.doubt(general)


def _mark_restatement(step: Judged) -> None:
    """A name keeps its first formula after a second that is the same in another form, or a slip in that.

    One that follows from a derivative set to zero holds at that point only.
    """
    link = step.link
    is_same = step.verdict in ("holds", "wrong") and not (step.success and step.success.setting.facts)
    for version in link.versions:
        version.restates |= version.left is link.named and (is_same or link.is_alias)
        version.is_equivalent |= version.left is link.named and is_same and step.verdict == "holds"
        version.is_solution |= bool(step.success and any(f.is_stationary for f in step.success.setting.facts))


def _forget_results(line: Line, context: Context) -> None:
    """What was found of f′ says nothing of a new f."""
    anew = {
        v.key.name
        for v in context.definitions.by_line[line]
        if not (v.restates or v.is_solution or v.is_value)
    }
    for table in context.results, context.premises, context.qualified:
        for left in [left for left in table if anew & {key.name for key in keys_in(left)}]:
            del table[left]


def _note_fact(step: Judged, context: Context) -> None:
    link = step.link
    left, right, first = link.left, link.right, link.line.nodes[link.start]
    sources = step.success.setting.facts if step.success else ()
    is_stated = step.verdict in ("definition", "wrong") and step.message != messages.PREMISE
    is_equation = is_zero(right) or (link.is_first and not is_a_derivative(left))
    is_symmetry = bool(written(left) and written(right)) and stems_in(left) == stems_in(right)
    if (link.named is None and (sources or (is_stated and is_equation))) or (is_stated and is_symmetry):
        is_set_to_zero = is_zero(right) and first is not None and has_derivative(first)
        is_stationary = is_set_to_zero or any(fact.is_stationary for fact in sources)
        context.facts.append(Fact(left, right, link.line, is_stationary, bool(sources)))


def _note_ends(steps: list[Judged], context: Context) -> None:
    """An equation whose right side is worked on, or with its unknown on both sides, may be solved next."""
    if (
        not steps
        or steps[0].verdict not in ("definition", "unchecked")
        or steps[0].link.start != steps[-1].link.start
    ):
        return
    first, last = steps[0].link, steps[-1].link
    is_implicit = (
        first.named is first.left and not first.versions and stems_in(first.left) <= stems_in(last.right)
    )
    lines, after = context.outline.lines, first.line.number + 1
    is_solved_next = (
        is_implicit and not first.is_update and after < len(lines) and lines[after].nodes[0] == first.left
    )
    if is_solved_next or (first.role == "lone" and last is not first and not is_number(last.right)):
        context.facts.append(Fact(first.left, last.right, first.line))


def _note_result(left: Node, result: Node, is_premise: bool, line: Line, context: Context) -> None:
    """What a derivative or a probability was said to be."""
    if is_zero(result) or not (is_a_derivative(left) or is_probability(left)):
        return
    whole = replaced(result, context.results)
    context.results[left] = tree.Group("{", whole if len(tree.walk(whole)) < _LARGEST_RESULT else result)
    if not is_a_derivative(left) or has_derivative(result):
        return
    of, by = next(derivatives_in(left), (None, left))
    if is_premise and of and (name := defined_name(of)) and not name.below:
        context.premises.setdefault(of, {})[by] = result
    if not is_number(result) and _SET_TO_ZERO.search(line.chain.after[:300]):
        context.facts.append(Fact(result, tree.Number("0"), line, is_stationary=True))
