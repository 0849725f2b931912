"""Displayed math as rows of an `aligned` environment, for the two formats that hold LaTeX."""

from collections.abc import Callable, Iterator, Sequence

from derive.document.breaking import break_lines, sides
from derive.document.model import Chain, Text, pieces
from derive.document.widths import math_width, text_width

_RELATION, _INDENT, _GAP = 1.4, 1.0, 2.0  # em: "=" with its spaces, a \quad, the room before a reason
REASON_SIZE = 0.85  # of the size of the math
_NARROWEST_REASON = 9.0


def equation(latex: str, width: float, boxed: bool) -> str:
    """One formula, as an `aligned` environment if it needs several lines."""
    width -= boxed
    if math_width(latex) > width:
        left, rest = sides(latex)
        rows, left = _left_side(left, width)
        rows += _rows(left, break_lines(rest, width - math_width(left) - _INDENT))
        latex = environment("aligned", rows)
    return rf"\boxed{{{latex}}}" if boxed else latex


def chain_rows(chain: Chain, width: float, remark: Callable[[Text, float], str]) -> list[str]:
    """The rows of a chain. `remark` sets a reason in the given room, in em."""
    longest = REASON_SIZE * max(text_width(step.reason) for step in chain.steps)
    reserved = min(longest, _NARROWEST_REASON) + _GAP if longest else 0
    rows, left = _left_side(chain.left, width - reserved)
    widest = max((math_width(row.replace("&", "")) for row in rows), default=0)
    room = width - math_width(left)
    broken = [break_lines(step.right, room - reserved - _RELATION - _INDENT) for step in chain.steps]
    widest = max(widest, *(math_width(line) + _RELATION + _INDENT for lines in broken for line in lines))
    for step, (first, *rest) in zip(chain.steps, broken, strict=True):
        rows += _rows(left, [f"{step.relation} {first}", *rest])
        left = ""
        if step.reason:
            rows[-1] += f" && {remark(step.reason, max(room - widest - _GAP, _NARROWEST_REASON / 2))}"
    return rows


def environment(name: str, rows: Sequence[str], separator: str = r"\\") -> str:
    return f"\\begin{{{name}}}\n" + f" {separator}\n".join(rows) + f"\n\\end{{{name}}}"


def details(chain: Chain, within: str = "") -> Iterator[tuple[str, Text, Sequence[Chain]]]:
    """For each step that has finer chains: the start of their steps' numbers, a label, and the chains."""
    for number, step in enumerate(chain.steps, 1):
        if step.finer:
            label = (f"Step {within}{number} in detail", ": " if step.reason else "", *pieces(step.reason))
            yield f"{within}{number}.", label, step.finer


def _left_side(left: str, width: float) -> tuple[list[str], str]:
    """A short left side stays beside the first `=`. A long one gets rows of its own."""
    if math_width(left) <= width / 3:
        return [], left
    return _rows("", break_lines(left, width - _INDENT)), ""


def _rows(left: str, lines: Sequence[str]) -> list[str]:
    return [f"{left} &{lines[0]}".lstrip(), *(rf"&\quad {line}" for line in lines[1:])]
