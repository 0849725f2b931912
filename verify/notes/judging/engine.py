"""What the derivation engine adds to a finding: a proof, or the right derivative."""

import re
from dataclasses import replace

from sympy import Add, Expr, S

from derive.core.formula import Definition
from derive.core.latex import Printer
from derive.core.nodes import Arbitrary, Cases, Entry, Partial, Stopped, free_indices, in_order, rewrite, walk
from derive.errors import FormulaError
from verify.notes.testing.trial import Trial

_LARGEST = 70  # nodes in a step and its definitions


def _is_small(trial: Trial) -> bool:
    return sum(1 for body in trial.bodies for _ in walk(body)) <= _LARGEST


def _by_its_argument(slope: Partial) -> Partial:
    """f'(x) is read as the slope by a shift of the argument. Where that is a name, it is the slope by it."""
    shift = slope.wrt - Stopped(slope.wrt)
    arguments = {part - shift for part in slope.of.atoms(Add) if slope.wrt in part.args}
    if len(arguments) != 1 or not isinstance(name := arguments.pop(), Entry):
        return slope
    if slope.of.xreplace({name + shift: slope.wrt}).has(name):
        return slope
    return Partial(slope.of.xreplace({name + shift: name}), name)


def _without_gaps(expr: Expr) -> Expr:
    """Without the mark for the places of which a formula in cases says nothing."""
    return rewrite(
        expr, lambda part: part.args[1] if isinstance(part, Cases) and part.args[2] is S.Infinity else None
    )


def _is_plain(trial: Trial) -> bool:
    return _is_small(trial) and not (trial.hidden or trial.gaps or trial.choices.doubts or trial.has(Stopped))


def _are_by_entries(trial: Trial) -> bool:
    """Whether no definition holds a derivative, which the engine's rules do not cross."""
    return not any(definition.body.has(Partial) for definition in trial.reading.formula.definitions)


def is_proved(trial: Trial) -> bool:
    from derive.engine.proof import proves  # the engine takes time to load

    return (
        _is_plain(trial)
        and not trial.has_branches
        and _are_by_entries(trial)
        and proves(trial.left, trial.right, trial.reading.formula)
    )


def right_derivative(trial: Trial) -> str | None:
    """In LaTeX, if the left side is a first derivative that the engine can work out."""
    from derive.engine.worked import Worked

    left, formula = _by_its_argument(trial.left), trial.reading.formula
    if left.wrt.name in trial.hidden or left.has(Stopped) or trial.gaps or not _is_small(trial):
        return None
    if trial.choices.doubts or left.held or left.of.has(Partial) or trial.has(Arbitrary):
        return None
    if not _are_by_entries(trial):
        return None
    output = left.of.name if isinstance(left.of, Entry) and left.of.name in formula.defined else None
    if output is None:
        if free_indices(left.of) or "f" in formula.entries:
            return None
        output, entry = "f", Entry("f", *in_order(free_indices(left.of)))
        formula = replace(formula, definitions=(*formula.definitions, Definition(entry, left.of)))
    needed = tuple(replace(own, body=_without_gaps(own.body)) for own in formula.needed([output]))
    recurrences = tuple(r for r in formula.recurrences if any(d.name in r.axes for d in needed))
    try:
        worked = Worked.work_out(
            replace(formula, definitions=needed, recurrences=recurrences), output, [left.wrt.name]
        )
    except FormulaError:
        return None
    *helpers, result = (not trial.letters and worked.matrix_equations()) or worked.equations()
    result = result if trial.letters else result.partition(" = ")[2]
    text = ", ".join([result, *helpers])
    if output in trial.formula.entries:
        return text
    body = Printer(formula)(_without_gaps(left.of))

    def written_out(own: re.Match[str]) -> str:
        is_closed = left.of.is_Function and not text.startswith("^", own.end())
        return body if is_closed else f"({body})"

    return re.sub(r"(?<![A-Za-z\\])f(?![A-Za-z])", written_out, text)
