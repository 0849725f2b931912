"""Steps entry by entry, as the engine took them."""

from collections.abc import Callable, Sequence

from sympy import Expr

from derive.core.latex import Printer
from derive.core.nodes import Delta, Group, Total, free_indices, walk
from derive.document import Calculation, MathRow, Text, prose
from derive.engine.steps import Step

Explain = Callable[[Step], Text]


def _own_reason(step: Step) -> Text:
    return prose(step.reason)


def as_calculation(
    steps: Sequence[Step], printer: Printer, explain: Explain = _own_reason, left: Expr | None = None
) -> Calculation:
    """Steps that follow on from each other, with their finer steps. `left` equals what they start from."""
    left = steps[0].before if left is None else left
    beside = free_indices(left)
    rows = [MathRow(printer(s.after, beside), explain(s), _finer(s.substeps, printer)) for s in steps]
    return Calculation(printer(left), rows)


def _finer(steps: Sequence[Step], printer: Printer) -> list[Calculation]:
    runs: list[list[Step]] = []
    for step in steps:
        if runs and runs[-1][-1].after == step.before:
            runs[-1].append(step)
        else:
            runs.append([step])
    return [as_calculation(run, printer) for run in runs]


def is_raw(step: Step) -> bool:
    """Whether it still has the brackets of what was inserted, or a delta that a sum will remove."""
    sums = (part for part in walk(step.after) if isinstance(part, Total))
    return step.after.has(Group) or any(
        total.index in free_indices(delta) for total in sums for delta in total.atoms(Delta)
    )
