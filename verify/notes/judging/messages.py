"""The words of a finding. One that is wrong leads with the fix, and ends with a small counterexample."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from sympy import Expr, S, Tuple

from derive.core.contents import atoms, has
from derive.core.evaluator import Number
from derive.core.latex import Printer
from derive.core.nodes import (
    Arbitrary,
    Delta,
    Entry,
    Partial,
    Stopped,
    Total,
    free_indices,
    in_order,
    names,
    rewrite,
)
from derive.document import unicode_math
from derive.meaning.operations import OPAQUE
from derive.meaning.scripts import Evidence
from derive.meaning.spelling import Written, factors_of, label, stem, unbracketed, written
from derive.meaning.unknowns import DIRECTION
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.adjoints import UNKNOWN_LOSS
from verify.notes.judging.engine import right_derivative
from verify.notes.judging.examining import Examination
from verify.notes.judging.near_misses import NearMiss
from verify.notes.judging.verdict import Role
from verify.notes.scoping.forms import is_a_derivative
from verify.notes.scoping.limits import APPROACH
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.scoping.versions import Version
from verify.notes.testing.points import Draw
from verify.notes.testing.rounding import ROUNDING
from verify.notes.testing.slips import Slip
from verify.notes.testing.trial import Trial
from verify.notes.wording import quoted

NAMING = "gives a name its meaning"
STATEMENT = "states a fact, a condition or an equation to solve"
PREMISE = "states a derivative that nothing in the document decides"
MEAN_ENTERS = "the derivatives on the right leave out the factor of the mean, which enters here"
ONE_PATH = "the other ways in which the loss depends on this name are left out"
MOVED_ON = "false by the definitions so far, but the text may have moved on to another example"
OPEN_LIMIT = "the values near this limit do not decide it"
FAULT = "a fault in gradsteps stopped the check of this step"
TESTED = "tested at random numbers"
_IN_WORDS = {
    "sign": "one sign is wrong",
    "term": "one term has the wrong factor",
    "exponent": "one exponent is wrong",
    "index": "one index is wrong",
    "lost factor": "a factor is missing",
}
_MOST_NUMBERS = 6  # in a counterexample


def listed(names: Sequence[str]) -> str:
    shown = [unicode_math(name) for name in names]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]])) if shown else ""


def holding(trial: Trial) -> str:
    base = trial.choices.taken.get(("base of log", None))
    inputs = trial.inputs_of(trial.left)
    constants = sorted(inputs - {DIRECTION}) if DIRECTION in inputs else []
    provisos = f"true of logarithms to base {base}; " * bool(
        base
    ) + f"for constant {listed(constants)}; " * bool(constants)
    return provisos + _how_it_holds(trial)


def _how_it_holds(trial: Trial) -> str:
    if facts := trial.setting.facts:
        return f"follows from {_lines([fact.line for fact in facts])}; {TESTED}"
    if not trial.setting.is_likely and (versions := trial.setting.versions):
        return f"true with the definitions on {_lines([version.line for version in versions])}; {TESTED}"
    if APPROACH in trial.hidden:
        return f"{TESTED}, very near the limit"
    if any(name.startswith(ROUNDING) for name in trial.hidden):
        return "true to the digits printed"
    return TESTED if trial.formula.inputs or trial.formula.sizes else "worked out to 10 digits"


def older_definitions(trial: Trial) -> str:
    lines = _lines([version.line for version in trial.setting.versions])
    return f"true only with the definitions on {lines}, which the text has replaced"


def held_constant(held: Sequence[str]) -> str:
    return f"{listed(held)} {'is' if len(held) == 1 else 'are'} held constant"


def true_if(condition: str) -> str:
    return f"false in general, but true if {condition}"


def as_defined_before(versions: Sequence[Version]) -> str:
    names = listed([version.key.stem for version in versions])
    return f"{names} is still as on {_lines([version.line for version in versions])}"


def repeating(source: Line) -> str:
    return f"repeats {_lines([source])}"


def _lines(lines: Sequence[Line]) -> str:
    members = [line.chain.members[0] for line in lines]
    numbers = sorted({member.source.locate(member.offset)[0] for member in members})
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def untestable(is_vacuous: bool) -> str:
    return (
        "both sides vanish, as nothing links their names"
        if is_vacuous
        else "found no numbers at which both sides have a value"
    )


def undecided(examination: Examination) -> str:
    main = examination.main
    if main is None:
        return (
            examination.reader.errors[0].reason
            if examination.reader.errors
            else untestable(examination.is_vacuous)
        )
    if main.choices.doubts:
        return main.choices.doubts[0].partition(";")[0]
    if strangers := main.strangers:
        return f"nothing links {listed(sorted(strangers)[:3])} to the other side"
    if main.arbitrary:
        return "it depends on a function that has no formula here"
    return "false under the readings that were tried, but the document leaves others open"


def wrong(examination: Examination, role: Role, miss: NearMiss) -> str:
    is_whole = not (miss.transposed and examination.misfits_as_a_whole)
    trial = miss.trial or (examination.main if is_whole else None)
    parts = []
    if miss.transposed:
        parts.append(_of_transposes(*miss.transposed))
    elif miss.trial and miss.slip:
        parts.append(_of_slip(miss.trial, miss.slip))
    is_a_slope = trial and isinstance(trial.left, Partial) and not _picks_an_entry(trial.right, trial)
    if trial and is_a_slope and (formula := right_derivative(trial)):
        parts.append(f"the derivative is {quoted(formula)}")
    if role == "solution" or (trial and trial.gaps):
        return "; ".join([*parts, "it does not follow from the equation before it"])
    if trial is None:
        return "; ".join([*parts, "the shapes of the two sides differ"])
    return "; ".join([*(parts or ["the two sides differ"]), _counterexample(trial)])


def wrong_on_the_left(trial: Trial) -> str:
    return f"the left side has a slip: what stands before it equals the right side; {_counterexample(trial)}"


def other_limit(trial: Trial) -> str:
    row = next(iter(trial.first_rows))
    return f"the limit is {_number(round(float(row.left), 12))}, and the right side {_number(row.right)}"


def raised_index(script: tree.Script) -> str:
    name, number = unicode_math(_latex(script.base)), getattr(script.sup, "text", "")
    return f"`{name}^{number}` is probably a typo for `{name}_{number}`"


def lost_call(function: Node, argument: Node) -> str:
    inside = _latex(argument)
    return f"change a {quoted(inside)} that stands alone to {quoted(f'{_latex(function)}({inside})')}"


def other_variable(left: Node, right: Node) -> str:
    by_left, by_right = quoted(_latex(left)), quoted(_latex(right))
    return f"the left side is a derivative by {by_left}, but the right side is one by {by_right}"


def _of_transposes(old: Node, new: Node) -> str:
    if isinstance(new, tree.Script) and len(factors_of(old)) > 1 or isinstance(old, tree.Multiply | tree.Add):
        return "transpose the right side"
    if isinstance(new, tree.Juxtaposition):
        return f"swap {quoted(_latex(new.items[1]))} and {quoted(_latex(new.items[0]))}"
    return (
        f"transpose {quoted(_latex(old))}"
        if isinstance(new, tree.Script) and new.sup == tree.Symbol("top")
        else f"drop the transpose of {quoted(_latex(new))}"
    )


def _latex(node: Node) -> str:
    node = unbracketed(node) if isinstance(node, tree.Group) and is_a_derivative(node.body) else node
    name = written(node)
    for of, by in derivatives_in(node) if is_a_derivative(node) else ():
        if of and stem(by) == DIRECTION:
            return f"d{_latex(of)}"
        return rf"\partial {'L' if of in (None, UNKNOWN_LOSS) else _latex(of or node)}/\partial {_latex(by)}"
    if name is None:
        return r"(\dots)"
    last = name.above[-1] if name.above else None
    if isinstance(last, tree.Negate) and (exponent := label(last.operand)):
        return f"{_latex_of(replace(name, above=name.above[:-1]))}^{{-{exponent}}}"
    return _latex_of(name)


def _latex_of(name: Written) -> str:
    return Evidence.whole(name) if all(map(label, name.above)) else r"(\dots)"


def _as_typed(expr: Expr) -> Expr:
    """With g′(z) again for the slope of g by a shift of its argument, and dX for a differential."""

    def primed(part: Expr) -> Expr | None:
        if isinstance(part, Partial) and part.wrt.name == DIRECTION and isinstance(part.of, Entry):
            return Entry(f"(d{part.of.name})", *part.of.indices)
        if not (isinstance(part, Partial) and isinstance(call := part.of, Arbitrary) and call.orders == (0,)):
            return None
        argument = call.arguments[0] - (part.wrt - Stopped(part.wrt))
        return None if argument.has(part.wrt) else Arbitrary(call.name, [1], argument)

    return rewrite(expr, primed)


def _is_printable(expr: Expr, trial: Trial) -> bool:
    """Whether it has none of the stand-ins that only the test needs."""
    calls = atoms(expr, Arbitrary)
    return (
        not _picks_an_entry(expr, trial)
        and names(expr).isdisjoint(trial.hidden)
        and not any(c.name.startswith(OPAQUE) or (len(c.orders) > 1 and has(c, Total)) for c in calls)
    )


def _picks_an_entry(expr: Expr, trial: Trial) -> bool:
    """A vector that is typed entry by entry is read with a δ for each, which its author never wrote."""
    deltas = (delta for delta in atoms(expr, Delta) if free_indices(delta) & trial.untyped)
    return any(place.is_Integer for delta in deltas for place in delta.args)


def _of_slip(trial: Trial, slip: Slip) -> str:
    printer = Printer(trial.reading.formula)
    letters = {index: letter for letter, index in trial.letters.items()}
    for index in in_order(
        free_indices(Tuple(slip.old, slip.new, slip.factor, slip.term or 1)) - letters.keys()
    ):
        letters[index] = printer.letter(index.size, letters.values())

    def shown(expr: Expr) -> str:
        return quoted(printer.text(_as_typed(expr), letters))

    if not all(
        _is_printable(_as_typed(part), trial)
        for part in (slip.old, slip.new, slip.factor, slip.term or S.One)
    ):
        return _IN_WORDS.get(slip.kind, "one small edit would make it true")

    part = "the right side" if slip.term is None else shown(slip.term)
    scaled = f"flip the sign of {part}" if slip.factor == -1 else f"multiply {part} by {shown(slip.factor)}"
    if slip.old == slip.new:
        return scaled
    edit = f"drop {shown(slip.old)}" if slip.new == 1 else f"change {shown(slip.old)} to {shown(slip.new)}"
    return edit if slip.factor == 1 else f"{edit}, and {scaled}"


def _counterexample(trial: Trial) -> str:
    draws = [Draw(0.2, 0.9, (2,), digits=1), Draw(-2, 2, (2, 3), digits=1)]
    rows = chain(
        *(trial.rows_at(draw, seed) for seed, draw in enumerate(draws)), trial.first_rows, trial.other_rows
    )
    row = next(row for row in rows if not row.agrees)
    inputs = sorted(trial.inputs_of(trial.left) | trial.inputs_of(trial.right))
    tables = {name: list(row.point.table(name).values()) for name in inputs}
    sides = (
        f"the left side is {_number(row.left, row.right)} and the right side {_number(row.right, row.left)}"
    )
    if sum(map(len, tables.values())) > _MOST_NUMBERS or trial.arbitrary or trial.gaps:
        return f"at random numbers, {sides}"
    given = [
        f"{unicode_math(name)} = "
        + (f"({', '.join(map(_number, values))})" if len(values) > 1 else _number(values[0]))
        for name, values in tables.items()
    ]
    given += [
        f"{letter} = {row.place[index]}" for letter, index in trial.letters.items() if index in row.place
    ]
    return f"with {', '.join(given)}, {sides}" if given else sides


def _number(value: Number, other: Number | None = None) -> str:
    """With the digits that tell it from the other."""
    digits = next(
        (n for n in range(4, 12) if other is None or f"{float(value):.{n}g}" != f"{float(other):.{n}g}"), 12
    )
    return f"{float(value) + 0.0:.{digits}g}"
