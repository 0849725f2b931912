"""Go through a document, and judge each step by what has been said before it."""

from collections.abc import Iterator
from dataclasses import replace

from derive.core.nodes import free_indices
from derive.meaning.ellipses import DOTS
from derive.meaning.spelling import written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.findings import Verdict
from verify.notes.judging import messages
from verify.notes.judging.adjoints import as_derivatives, is_an_adjoint, without_mean
from verify.notes.judging.examining import Examination
from verify.notes.judging.hedges import hedge
from verify.notes.judging.learning import learn
from verify.notes.judging.links import Judged, Link, links
from verify.notes.judging.solving import note_optimum
from verify.notes.judging.typos import copied_side, lost_call, other_variable, raised_index
from verify.notes.judging.verdict import Grounds, verdict
from verify.notes.judging.weighing import conditional, weigh
from verify.notes.reading.document import Notes
from verify.notes.scoping.alternatives import could_be_equal
from verify.notes.scoping.assembling import assemble
from verify.notes.scoping.context import Context, Fact
from verify.notes.scoping.definitions import Definitions
from verify.notes.scoping.forms import (
    defined_name,
    has_a_limit,
    is_a_derivative,
    is_number,
    stems_in,
    unmarked,
)
from verify.notes.scoping.limits import APPROACH, has_extreme_numbers, near_limits
from verify.notes.scoping.outline import outline
from verify.notes.testing.convergence import has_another_limit

_FEW_READINGS = 2  # of what may be no claim at all


def judge(document: Notes) -> Iterator[Judged]:
    whole = outline(document)
    context = Context(whole, Definitions(whole.lines))
    for line in whole.lines:
        judged: list[Judged] = []
        note_optimum(line, context)
        for link in links(line, context):
            try:
                step = _judge(link, judged[-1].verdict if judged else "holds")
                judged.append(_from_the_start(step, judged))
            except RecursionError:
                judged.append(
                    Judged(link, "unchecked", "its definitions rest on themselves, or nest too deeply")
                )
            except Exception as error:  # a fault of ours in one step must not cost the whole report
                judged.append(
                    Judged(link, "unchecked", f"{messages.FAULT} ({type(error).__name__}: {error})")
                )
        learn(line, judged, context)
        yield from (
            step for step in judged if not (line.chain.assumed or line.chain.given or _is_aside(step))
        )


def _from_the_start(step: Judged, before: list[Judged]) -> Judged:
    """A chain that has held so far still equals the derivative that it starts with, which is plainer."""
    link = step.link
    is_open = step.verdict == "unchecked" and link.is_readable and not (link.is_first or link.is_set_to_zero)
    if not (is_open and is_a_derivative(link.earlier[0]) and all(own.verdict == "holds" for own in before)):
        return step
    direct = _judge(replace(link, is_direct=True), "holds")
    is_decided = direct.verdict in ("holds", "conditional", "wrong")
    return replace(direct, link=link, against=link.earlier[0]) if is_decided else step


def _is_aside(step: Judged) -> bool:
    """`$i = j$` or `$y_j = 1$` in running text."""
    line = step.link.line
    is_short = len(line.nodes) == 2 and all(node and _is_a_name_or_count(node) for node in line.nodes)
    return is_short and not line.chain.displayed and step.verdict != "wrong"


def _is_a_name_or_count(node: Node) -> bool:
    if isinstance(node, tree.Sequence):
        return all(map(_is_a_name_or_count, tree.children(node)))
    if isinstance(node, tree.Script) and isinstance(node.sup, tree.Number):
        return False
    return bool(written(node)) or isinstance(node, tree.Number) or node == DOTS


def _judge(link: Link, before: Verdict) -> Judged:
    """`before` is the verdict on the link that leads to this one."""
    line, context = link.line, link.context
    if not link.is_readable:
        return Judged(link, "unchecked", line.problems[link.place] or line.problems[link.start])
    if line.chain.assumed or line.chain.given:
        return Judged(link, "definition", messages.STATEMENT)
    if source := context.repeated(link.left, link.right, line):
        return Judged(link, "holds", messages.repeating(source))
    if (earlier_rule := context.updates.get(link.left)) and link.is_update:
        return _as_the_same_update(link, earlier_rule)
    if link.is_update and (is_a_derivative(link.left) or is_an_adjoint(link.left)):
        return Judged(link, "definition", messages.STATEMENT)
    if link.is_anew or (link.named is link.left and is_an_adjoint(link.left)):
        if step := _as_adjoint(link):
            return step
        if link.is_anew:
            return Judged(link, "definition", messages.NAMING)
    is_worked_out = link.role == "lone" and has_a_limit(link.left)
    are_apart = link.role in ("lone", "link") and not could_be_equal(context, link.left, link.right, line)
    if link.role == "lone" and are_apart and not is_worked_out:
        return Judged(link, "definition", messages.STATEMENT)
    examination = link.examination(link.left, link.right)
    if (link.role == "naming" and not link.equation) or (link.role == "link" and are_apart):
        examination.glance()
    else:
        examination.run(_FEW_READINGS) if link.role in ("naming", "lone") else examination.run()
    if not examination.success and link.equation:
        examination = _as_solution(link, link.equation, examination)
    if not examination.success and before != "holds" and (earlier := _with_an_earlier(link, examination)):
        # Unless an alarm has been raised, the member in between may be where the slip is.
        is_in_doubt = earlier.success and (before == "unchecked" or link.role == "arithmetic")
        if (
            is_in_doubt
            and examination.main
            and (direct := weigh(link, link.role, examination)).verdict == "wrong"
        ):
            return replace(direct, message=messages.wrong_on_the_left(examination.main))
        examination = earlier
    judged = replace(weigh(link, link.role, examination), against=examination.left)
    if is_worked_out and judged.verdict in ("definition", "unchecked"):
        return _as_a_limit(link, examination)
    if judged.verdict in ("holds", "conditional"):
        return judged
    is_open = judged.verdict != "wrong" and examination.main is not None
    return (
        raised_index(link)
        or (other_variable(link) or lost_call(link) or copied_side(link, examination) if is_open else None)
        or judged
    )


def _as_a_limit(link: Link, examination: Examination) -> Judged:
    """A limit on the left is a claim, and never an equation to solve."""
    near = next((trial for trial in examination.failures if APPROACH in trial.hidden), None)
    if near is None:
        was_tried = any(near_limits(setting.statements) for setting in examination.started)
        return Judged(
            link, "unchecked", messages.OPEN_LIMIT if was_tried else messages.undecided(examination)
        )
    is_open = near.setting.versions or near.choices.doubts or ("base of log", None) in near.choices.met
    is_understood = not (is_open or has_extreme_numbers(link.left)) and has_another_limit(near)
    evidence = Grounds("arithmetic", "differs", is_understood, is_excused=bool(hedge(link, "lone", False)))
    found = verdict(evidence)
    return Judged(link, found, messages.other_limit(near) if found == "wrong" else messages.OPEN_LIMIT)


def _as_the_same_update(link: Link, earlier: Node) -> Judged:
    """`w := w − α Σ ...` after `w := w − α ∂J/∂w`. If they differ, it may be another rule."""
    examination = link.examination(earlier, link.right).run(_FEW_READINGS)
    if examination.success and not examination.success.gaps:
        return weigh(link, "link", examination)
    return Judged(link, "definition", messages.NAMING)


def _with_an_earlier(link: Link, direct: Examination) -> Examination | None:
    """The chain may go back to what it was before a slip, or past a member that was not understood."""
    members = [own for own in link.earlier[-2:-4:-1] if not defined_name(own) or link.is_defined(own)]
    readable = None
    for other in (link.examination(member, link.right).glance() for member in members):
        if other.success:
            return None if other.success.has_dead_derivative else other
        if other.main and not (readable or direct.main or defined_name(other.left)):
            readable = other
    return readable


def _as_adjoint(link: Link) -> Judged | None:
    if found := _as_adjoint_of(link, link.right):
        return found
    total = without_mean(link.right)
    found = _as_adjoint_of(link, total) if total else None
    if found and found.verdict == "holds":
        return conditional(link, "derivative", messages.MEAN_ENTERS)
    return found


def _as_adjoint_of(link: Link, right: Node) -> Judged | None:
    tried = []
    readings = (
        link.examination(*sides).run() for sides in as_derivatives(link.left, right, link.line, link.context)
    )
    for examination in readings:
        if examination.success:
            return _with_another_path(link, next(readings, None)) or weigh(link, "derivative", examination)
        tried.append(examination)
    judged = (weigh(link, "derivative", examination) for examination in tried)
    return next((step for step in judged if step.verdict != "unchecked"), None)


def _with_another_path(link: Link, of_the_loss: Examination | None) -> Judged | None:
    """The step is true of any loss, but the text's own may use the name once more, as a penalty does."""
    main = of_the_loss.main if of_the_loss and not of_the_loss.success else None
    if main is None or not main.is_settled_by(link.line.section) or main.setting.omits:
        return None
    return conditional(link, "derivative", messages.ONE_PATH)


def _as_solution(link: Link, equation: Fact, examination: Examination) -> Examination:
    """`θ̂ = ...` after an equation for θ. It follows from the equation, or is one of its solutions."""
    line, context = link.line, link.context
    sides = equation.left, equation.right
    unknown = unmarked(link.left, stems_in(sides[0]) | stems_in(sides[1]))
    forward = examination if unknown == link.left else link.examination(unknown, link.right).run()
    for version in link.versions:
        version.is_solution = equation.is_stationary or not forward.success
    is_one_of_many = is_number(link.right) and len(stems_in(sides[0]) | stems_in(sides[1])) > 1
    # `λ = 1/x_i`, for every i, would make all the x_i equal.
    has_a_loose_index = any(free_indices(own.right) - free_indices(own.left) for own in forward.failures[:1])
    if not (forward.success or is_one_of_many or has_a_loose_index):
        versions = context.needed_to_solve(unknown, [*sides, link.right], line)
        backward = link.examination(*sides)
        solution = Fact(unknown, link.right, equation.line)
        # An equation that the definitions already make true would be met by any value.
        if backward.holds_under(
            assemble(context, sides, line, versions, [solution]), []
        ) and not link.examination(*sides).holds_under(assemble(context, sides, line, versions), []):
            forward.success = backward.success
    return forward
