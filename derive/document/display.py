"""Displayed math as rows of an `aligned` environment, for the two formats that hold LaTeX."""

from collections.abc import Callable, Iterator, Sequence

from derive.document.breaking import break_lines, sides
from derive.document.model import Calculation, Text, pieces
from derive.document.widths import math_width, text_width

_RELATION, _INDENT, _GAP = 1.4, 1.0, 2.0  # em: "=" with its spaces, a \quad, the room before a reason
_NUMBER = 2.5  # em, for an equation's number
REASON_SIZE = 0.85  # of the size of the math
_NARROWEST_REASON = 11.0

Remark = Callable[[Text, float], str]  # sets a reason in the given room, in em


def equation(latex: str, width: float, boxed: bool) -> str:
    """One formula, as an `aligned` environment if it needs several lines."""
    width -= boxed
    if math_width(latex) > width:
        left, rest = sides(latex)
        rows, left = _left_side(left, width)
        rows += _rows(left, break_lines(rest, width - math_width(left) - _INDENT))
        latex = environment("aligned", rows)
    return rf"\boxed{{{latex}}}" if boxed else latex


def calculation_rows(calculation: Calculation, width: float, remark: Remark) -> tuple[list[str], int]:
    """The rows, and which of them ends the last formula.

    The reasons get a column if no formula has to break for it. Otherwise each follows its formula.
    """
    rows, left = _left_side(calculation.left, width)
    room, number = width - math_width(left), _NUMBER * bool(calculation.number)
    above = (math_width(row.replace("&", "")) for row in rows)
    spare = (
        room - number - _GAP - max(*above, 0, *(math_width(s.right) + _RELATION for s in calculation.steps))
    )
    longest = REASON_SIZE * max(text_width(step.reason) for step in calculation.steps)
    for step in calculation.steps:
        first, *rest = break_lines(step.right, room - _RELATION - _INDENT)
        rows += _rows(left, [f"{step.relation} {first}", *rest])
        left, last = "", len(rows) - 1
        if not step.reason:
            continue
        if spare >= min(longest, _NARROWEST_REASON):
            rows[-1] += f" && {remark(step.reason, spare)}"
            continue
        aside = ("[", *pieces(step.reason), "]")
        after = room - number - _GAP - _RELATION - math_width([first, *rest][-1])
        if REASON_SIZE * text_width(aside) <= after:
            rows[-1] += rf" \qquad {remark(aside, after)}"
        else:
            rows.append(rf"&\qquad {remark(aside, room - _GAP - _INDENT)}")
    return rows, last


def environment(name: str, rows: Sequence[str]) -> str:
    return f"\\begin{{{name}}}\n" + " \\\\\n".join(rows) + f"\n\\end{{{name}}}"


def details(calculation: Calculation, within: str = "") -> Iterator[tuple[str, Text, Sequence[Calculation]]]:
    """For each step that has finer ones: the start of their numbers, a label, and their calculations."""
    for number, step in enumerate(calculation.steps, 1):
        if step.finer:
            label = (f"Step {within}{number} in detail", ": " if step.reason else "", *pieces(step.reason))
            yield f"{within}{number}.", label, step.finer


def _left_side(left: str, width: float) -> tuple[list[str], str]:
    """A short left side stays beside the first `=`. A long one gets rows of its own."""
    if math_width(left) <= width / 4:
        return [], left
    return _rows("", break_lines(left, width - _INDENT)), ""


def _rows(left: str, lines: Sequence[str]) -> list[str]:
    return [f"{left} &{lines[0]}".lstrip(), *(rf"&\quad {line}" for line in lines[1:])]
