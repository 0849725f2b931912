"""What the checker returns."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

Verdict = Literal["holds", "conditional", "definition", "unchecked", "wrong"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


@dataclass(frozen=True)
class Finding:
    """The verdict on one `=`. `line` and `column` count from 1, and point at the start of its right side."""

    path: Path
    cell: int | None
    line: int
    column: int
    verdict: Verdict
    proved: bool
    latex: str
    message: str
    silenced: bool = False
    source_line: str = field(default="", repr=False)
    worded: str = field(default="", repr=False)  # the message with its formulas in LaTeX: see `wording`

    @property
    def place(self) -> str:
        cell = "" if self.cell is None else f"cell {self.cell}:"
        return f"{self.path}:{cell}{self.line}:{self.column}"

    @property
    def needs_attention(self) -> bool:
        return self.verdict in ("wrong", "unchecked", "conditional") and not self.silenced

    def fails(self, strict: bool) -> bool:
        return self.verdict == "wrong" or (strict and self.verdict == "unchecked" and not self.silenced)

    def __str__(self) -> str:
        return f"{self.place}: {self.verdict}: {self.message}"


def summary(findings: list[Finding]) -> str:
    counts = Counter(finding.verdict for finding in findings)
    proved = sum(finding.proved for finding in findings)
    parts = [
        f"{counts[verdict]} {verdict}" + f" ({proved} proved)" * (verdict == "holds") for verdict in VERDICTS
    ]
    return f"{len(findings)} step{'s' * (len(findings) != 1)}: {', '.join(parts)}"
