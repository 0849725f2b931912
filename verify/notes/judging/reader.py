"""The readings of one step, under the choices and shapes that the document has settled."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.choices import Choices, Key, Misfit, readings, refuse
from derive.meaning.inference import SHAPES
from derive.meaning.kinds import MATRIX, Kind
from derive.meaning.reading import Reading, read
from derive.meaning.spelling import bare, stem, written
from derive.meaning.statements import Statements
from verify.notes.judging.adjoints import UNKNOWN_LOSS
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
    """Without the readings that nobody means, and that would make many a false step true."""
    reading = read(statements, choices, known)
    kinds, (_, equation) = reading.kinds.of_terms, reading.binding.equations[0]
    if any(own.entry.indices and own.name == stem(UNKNOWN_LOSS) for own in reading.formula.definitions):
        raise Misfit("shapes clash, unless the loss is an array", equation.node.start)
    for term in equation.walk():
        if term.op == "product" and (name := _forced_number(term, kinds)):
            raise Misfit(f"shapes clash, unless {name.detail} is one number", name.node.start)
        if term.op == term.detail == "times" and all(_is_in_space(own, reading) for own in term.operands):
            raise refuse("a cross product is not supported", term.node)
    return reading


def _forced_number(product: BoundTerm, kinds: Mapping[BoundTerm, Kind]) -> BoundTerm | None:
    """The x of `A x` or `a^T x`, or the W of `W x`, if it is one number beside an array."""
    first, second = product.operands

    def is_a_number(term: BoundTerm, names: frozenset[str]) -> bool:
        return (
            term.op == "name"
            and term.detail in names
            and not (kinds[term].rank or term.places or term.is_declared)
        )

    if is_a_number(second, habits.VECTORS) and (kinds[first].rank == 2 or kinds[first].is_row):
        return second
    return first if is_a_number(first, habits.WEIGHT_MATRICES) and kinds[second].rank else None


def _is_in_space(term: BoundTerm, reading: Reading) -> bool:
    entry = reading.formula.entries.get(term.detail) if term.op == "name" and not term.places else None
    return entry is not None and entry.shape == (3,)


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
