"""The outcome of a gradient check, and how it reads in a terminal and in a notebook."""

from dataclasses import dataclass
from html import escape
from math import inf, log10, nan
from typing import Literal

Verdict = Literal["right", "wrong", "inconclusive"]

_COLOURS = {"right": "#1a7f37", "wrong": "#cf222e", "inconclusive": "#bf8700"}


@dataclass(frozen=True, repr=False)
class GradientResult:
    """True only when the verdict is "right". docs/gradients.md describes the fields."""

    verdict: Verdict
    reason: str
    evaluations: int = 0
    error: float = nan
    tolerance: float = nan
    sensitivity: float = nan
    absolute_sensitivity: float = nan
    parameter: str | None = None
    index: tuple[int, ...] | None = None
    output_index: tuple[int, ...] | None = None
    claimed: float | None = None
    measured: float | None = None
    cause: str | None = None
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.verdict == "right"

    def _details(self) -> list[tuple[str, str]]:
        rows = []
        if self.claimed is not None and self.measured is not None:
            digits = _digits_to_tell_apart(self.claimed, self.measured)
            rows += [
                ("grad gives", f"{self.claimed:.{digits}g}"),
                ("f's slope is", f"{self.measured:.{digits}g}"),
            ]
        if self.error >= 0:
            label = "error" if self.sensitivity == inf else "relative error"
            rows.append((label, f"{self.error:.2g} (tolerance {self.tolerance:.2g})"))
        if self:
            share = f", which is {self.sensitivity:.2g} of the gradient's" if self.sensitivity < inf else ""
            rows.append(("would catch", f"an error of norm {self.absolute_sensitivity:.2g}{share}"))
        if self.cause:
            rows.append(("likely cause", self.cause))
        return rows + [("note", note) for note in self.notes]

    def __repr__(self) -> str:
        details = (f"  {label + ':':<16}{text}" for label, text in self._details())
        return "\n".join([f"{self.verdict}: {self.reason}", *details])

    def _repr_html_(self) -> str:
        colour, cell = _COLOURS[self.verdict], 'style="text-align:left"'
        rows = "".join(
            f"<tr><th {cell}>{escape(label)}</th><td {cell}>{escape(text)}</td></tr>"
            for label, text in self._details()
        )
        return (
            f'<div style="border-left:4px solid {colour};padding:0.2em 0.8em">'
            f'<strong style="color:{colour}">{self.verdict}</strong>: {escape(self.reason)}'
            f"<table>{rows}</table></div>"
        )


def listed(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def _digits_to_tell_apart(first: float, second: float) -> int:
    gap = abs(first - second)
    return 4 + max(0, int(log10(max(abs(first), abs(second)) / gap))) if gap > 0 else 4
