"""Slips in the spelling of a step, which no edit of its meaning would find."""

from collections.abc import Iterator

from derive.meaning.spelling import factors_of, side_by_side, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging import messages
from verify.notes.judging.examining import Examination
from verify.notes.judging.links import Judged, Link
from verify.notes.judging.verdict import Grounds, verdict
from verify.notes.scoping.forms import differentiated, is_a_derivative, stems_in
from verify.notes.testing.retyping import with_a_call_restored, with_a_script_lowered


def raised_index(link: Link) -> Judged | None:
    """`y^2 log p_2`, where `y_2` makes the step true."""
    for right, raised in with_a_script_lowered(link.right):
        if link.examination(link.left, right).glance().success:
            return _found(link, messages.raised_index(raised))
    return None


def lost_call(link: Link) -> Judged | None:
    """`log(x)` beside `log(1 − h(x))`, where `log(h(x))` makes the step true."""
    for right, function, argument in with_a_call_restored(link.right):
        if link.examination(link.left, right).glance().success:
            return _found(link, messages.lost_call(function, argument))
    return None


def other_variable(link: Link) -> Judged | None:
    """`∂L/∂x = ∂L/∂y ∂y/∂w`: a false step whose chain of derivatives ends at another variable than it should.

    One that only stops short may leave out a factor of 1, as `∂L/∂b = ∂L/∂a ∂a/∂z` does.
    """
    ours, theirs = _ends(link.left), _ends(link.right)
    if link.role not in ("derivative", "link") or len(ours) != 1 or len(theirs) != 1:
        return None
    wanted, reached = _variable(ours[0]), _variable(theirs[0])
    if stems_in(wanted) == stems_in(reached) or theirs[0].numerator == next(_slopes(link.left)).numerator:
        return None
    goes_past = (
        ours[0] is link.left and ours[0] in _slopes(link.right) and _differentiated(theirs[0]) == wanted
    )
    are_inputs = not link.context.needed_before([wanted, reached], link.line)
    inputs = link.context.inputs(_differentiated(theirs[0]), link.line)
    turns_off = are_inputs and stems_in(wanted) | stems_in(reached) <= inputs
    return _found(link, messages.other_variable(wanted, reached)) if goes_past or turns_off else None


def copied_side(link: Link, examination: Examination) -> Judged | None:
    """A false derivative whose right side has just held as the derivative by another name."""
    main, (of, by) = examination.main, differentiated(link.left)
    if not (
        link.is_first and of and by and main and not main.has_loose_ends and not main.has_dead_derivative
    ):
        return None
    for left, right, line in link.context.confirmed[-2:]:
        other_of, other_by = differentiated(left)
        is_a_copy = right == link.right and line.section == link.line.section and len(tree.walk(right)) > 5
        if is_a_copy and other_of == of and other_by and stems_in(other_by) != stems_in(by):
            return _found(
                link, messages.other_variable(*(side_by_side(factors_of(own)[1:]) for own in (by, other_by)))
            )
    return None


def _found(link: Link, message: str) -> Judged:
    return Judged(link, verdict(Grounds(link.role, "differs", is_near_miss=True)), message)


def _ends(node: Node) -> list[tree.Fraction]:
    """The derivatives in a product that are by a name which no other one there differentiates."""
    slopes = list(_slopes(node))
    passed = [stems_in(slope.numerator) for slope in slopes]
    return [slope for slope in slopes if stems_in(slope.denominator) not in passed]


def _slopes(node: Node) -> Iterator[tree.Fraction]:
    for part in node.operands if isinstance(node, tree.Multiply) else [node]:
        for factor in factors_of(part):
            if isinstance(factor, tree.Fraction) and is_a_derivative(factor) and written(_variable(factor)):
                yield factor


def _variable(slope: tree.Fraction) -> Node:
    sign, *rest = factors_of(slope.denominator)
    return side_by_side(rest or [sign])


def _differentiated(slope: tree.Fraction) -> Node:
    return differentiated(slope)[0] or slope.numerator
