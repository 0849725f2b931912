"""What a step that agrees has taken for granted, and the text may not."""

from collections.abc import Iterator
from contextlib import suppress

from derive.core.evaluator import Undefined
from derive.core.nodes import Determinant, Partial, free_indices, fresh, rename
from derive.meaning.inference import SHAPES
from derive.meaning.partials import HELD, JACOBIAN, LAYOUT
from derive.meaning.spelling import factors_of, stem
from derive.meaning.unknowns import DIRECTION, ENTRYWISE
from derive.syntax import tree
from verify.notes.judging import messages
from verify.notes.judging.adjoints import UNKNOWN_LOSS
from verify.notes.judging.coincidences import raises_each_entry
from verify.notes.judging.examining import Examination
from verify.notes.judging.in_words import names_its_layout
from verify.notes.judging.links import Link
from verify.notes.scoping.forms import has_derivative, is_zero, stems_in
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.testing.trial import Trial

_TRANSPOSED = "the derivative is laid out transposed"


def unsaid_condition(link: Link, examination: Examination, trial: Trial) -> str:
    """In words, or nothing."""
    condition = _of_shapes(examination, trial) or _of_derivatives(examination, trial)
    if condition == _TRANSPOSED and names_its_layout(link, trial):
        condition = ""
    moving = _moving_inputs(link, trial)
    return condition or (messages.held_constant(moving) if moving else "")


def _of_shapes(examination: Examination, trial: Trial) -> str:
    if trial.choices.taken.get(ENTRYWISE) == "yes":
        unknown = trial.reading.binding.found.unknown
        name = next(name for name in unknown if trial.formula.entries[name].shape)
        shown, of = messages.listed([name]), messages.listed(unknown[name])
        return f"each entry of {shown} depends on its own part of {of} alone"
    if trial.choices.taken.get(SHAPES) == "scalars" and examination.main:
        matrices = [name for name, entry in examination.main.formula.inputs.items() if len(entry.shape) == 2]
        fractions = (part for part in tree.walk(examination.left) if isinstance(part, tree.Fraction))
        divisors = [stems_in(part.denominator) for part in fractions if not has_derivative(part)]
        if len(matrices) > 1 and all(own.isdisjoint(matrices) for own in divisors):
            return f"{messages.listed(sorted(matrices))} are single numbers"
        if matrices and examination.main.has(Determinant):
            return f"{messages.listed(matrices)} is a single number"
    if raises_each_entry(trial):
        return "the power of a matrix is taken entry by entry"
    return "its diagonal is meant" if _is_only_a_diagonal(trial) else ""


def _is_only_a_diagonal(trial: Trial) -> bool:
    """Whether ∂p/∂z was read as the vector of ∂p_i/∂z_i, though p_i changes with other entries too."""
    left = trial.left
    shared = (
        free_indices(left.of) & free_indices(left.wrt) & trial.untyped if isinstance(left, Partial) else ()
    )
    for index in shared:
        other = fresh(index.size)
        across = left.func(left.of, rename(left.wrt, {index: other}), *left.args[2:])
        with suppress(Undefined, OverflowError):
            for row in trial.first_rows:
                places = (
                    {**row.place, other: at} for at in row.point.along(index.size) if at != row.place[index]
                )
                if any(abs(row.point.value(across, place)) > row.slack for place in places):
                    return True
    return False


def _of_derivatives(examination: Examination, trial: Trial) -> str:
    """The chain rule holds in any layout."""
    if has_derivative(examination.left) and has_derivative(examination.right):
        is_an_adjoint = UNKNOWN_LOSS in tree.walk(examination.left)  # which has the shape of its name
        return _TRANSPOSED if is_an_adjoint and trial.choices.taken.get(LAYOUT) == "transposed" else ""
    for (topic, followers), way in trial.choices.taken.items() if trial.has(Partial) else ():
        if (topic, way) == ("follower", "fixed") and isinstance(followers, tuple):
            return messages.held_constant(list(followers))
    taken, (left, right) = trial.choices.taken, trial.reading.equations[0].sides
    is_turned = len(left.axes) == len(right.axes) == 1 and left.is_row != right.is_row and trial.has(Partial)
    if is_turned or taken.get(LAYOUT) == "transposed" or taken.get(JACOBIAN) == "columns":
        return _TRANSPOSED
    if taken.get(HELD) == "others":
        held = sorted({name for body in trial.bodies for part in body.atoms(Partial) for name in part.held})
        return messages.held_constant(held)
    return ""


def _moving_inputs(link: Link, trial: Trial) -> list[str]:
    """The names that a total derivative takes for constants, though its section has let them move."""
    left = trial.left
    if not isinstance(left, Partial):
        return []
    variable = left.wrt.name
    constants = trial.inputs_of(left) - {variable}
    if variable == DIRECTION:  # the differential of f(x, y) has both
        parameters = {key.stem for version in trial.setting.versions for key in version.parameters}
        moving = constants & parameters
    elif constants and tree.Symbol("d", "operator") in tree.parts_of(link.left):
        moving = set()
    else:
        return []
    lines = (line for line in link.context.section_until(link.line) if line is not link.line)
    moving |= constants & {name for line in lines for name in _moved_in(line, variable)}
    return sorted(moving)


def _moved_in(line: Line, variable: str) -> Iterator[str]:
    """The y of `dy/dx = ...`, of `y = y(x)` and, for a time, of `ẏ = ...`."""
    match line.nodes:
        case [tree.Node() as left, tree.Node() as right, *_] if not is_zero(right):
            slopes = (of for of, by in derivatives_in(left) if of and stem(by) == variable)
            yield from filter(None, map(stem, slopes))
            if isinstance(left, tree.Accent) and left.kind in ("dot", "ddot") and variable == "t":
                yield from stems_in(left.base)
            if factors_of(right)[0] == left and stems_in(right) - stems_in(left) == {variable}:
                yield from stems_in(left)
