"""The readings of one step, under the choices and shapes that the document has settled."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.choices import Choices, Key, Misfit, readings
from derive.meaning.inference import SHAPES
from derive.meaning.kinds import MATRIX, Kind
from derive.meaning.reading import Reading, read
from derive.meaning.spelling import bare, written
from derive.meaning.statements import Statements
from verify.notes.scoping.assembling import Setting
from verify.notes.scoping.context import Context
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.testing.trial import Trial

MOST_READINGS = 8  # of one set of statements, after the likeliest


class Reader:
    def __init__(self, context: Context, line: Line) -> None:
        self.settled, self._known = context.choices_at(line), context.kinds_at(line)
        self.errors: list[FormulaError] = []  # why readings made no sense
        self.is_exhaustive = True  # whether every reading that differs in one choice was tried

    def trials(self, setting: Setting) -> Iterator[Trial | None]:
        """One for each reading; None for one that makes no sense."""
        known = _with_kinds_of_the_left(self._known, setting.statements, self.settled)
        found = readings(partial(_read, setting.statements, known), self.settled, lenient=True)
        for number, (choices, reading) in enumerate(found):
            if isinstance(reading, FormulaError):
                self.errors.append(reading)
            yield None if isinstance(reading, FormulaError) else Trial(setting, choices, reading)
            departures = len(choices.taken) - len(self.settled)
            if number == MOST_READINGS or (departures > 1 and number > MOST_READINGS // 2):
                self.is_exhaustive &= departures > 1
                return

    def departs(self, trial: Trial) -> bool:
        """Whether it is another reading than the likeliest."""
        return len(trial.choices.taken) > len(self.settled)


def _read(statements: Statements, known: Mapping[str, Kind], choices: Choices) -> Reading:
    """Nobody means one number by the x of `A x` or `a^T x`, though it would make many a false step true."""
    reading = read(statements, choices, known)
    kinds, (_, equation) = reading.kinds.of_terms, reading.binding.equations[0]
    for array, name in (term.operands for term in equation.walk() if term.op == "product"):
        is_a_number = name.op == "name" and not (kinds[name].rank or name.places or name.is_declared)
        if is_a_number and name.detail in habits.VECTORS and (kinds[array].rank == 2 or kinds[array].is_row):
            raise Misfit(f"shapes clash, unless {name.detail} is one number", name.node.start)
    return reading


def _with_kinds_of_the_left(
    known: dict[str, Kind], statements: Statements, settled: Mapping[Key, str]
) -> dict[str, Kind]:
    """Among matrices, ∂/∂W keeps the shapes that the left side implies, whatever the right would prefer."""
    left = statements.equations[0][0]
    variables = (written(by) for _, by in derivatives_in(left))
    capitals = {name.stem for name in variables if name and bare(name.stem).isupper() and not name.below}
    if SHAPES not in settled or capitals <= known.keys():
        return known
    try:
        alone = read(replace(statements, equations=[[left]]), Choices(settled, lenient=True), known)
    except FormulaError:
        return known
    kinds = alone.kinds.of_names
    arrays = {name: kinds[name] for name in alone.formula.inputs if kinds[name].rank}
    return arrays | known if any(kinds.get(name) == MATRIX for name in capitals) else known
