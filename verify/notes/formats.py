"""Findings as diagnostics for a terminal, as JSON, and as GitHub annotations."""

import json
from collections import Counter
from pathlib import Path

from verify.notes.checker import Checked
from verify.notes.findings import Finding, summary

_CONTEXT = 50  # characters of a long source line shown before the caret, and twice as many after
_LEVELS = {"wrong": "error", "conditional": "notice", "unchecked": "warning"}
_FIELDS = ("cell", "line", "column", "verdict", "proved", "latex", "message", "silenced")


def as_text(findings: list[Finding], everything: bool = False) -> list[str]:
    shown = [finding for finding in findings if everything or finding.needs_attention]
    return [f"{printable(str(finding))}\n{_excerpt(finding)}" for finding in shown]


def file_lines(results: list[Checked]) -> list[str]:
    """The count of verdicts in each file. Program code that has no math is left out."""
    lines = []
    for checked in results:
        by_file: dict[Path, list[Finding]] = {checked.path: []}
        for finding in checked.findings:
            by_file.setdefault(finding.path, []).append(finding)
        for path, findings in by_file.items():
            if findings or (len(by_file) == 1 and path.suffix != ".py"):
                lines.append(
                    printable(f"{path}: {summary(findings) if findings else 'no equation was found'}")
                )
    return [f"in {line}" for line in lines]  # a name such as `::error` must not start a line of a CI log


def macro_advice(unknown: Counter[str]) -> list[str]:
    if not unknown:
        return []
    names = ", ".join(name for name, _ in unknown.most_common())
    return [
        f"unknown macro{'s' * (len(unknown) > 1)}: {names}. "
        "Name a file with the \\newcommand lines after --macros, or define them in the document"
    ]


def as_json(findings: list[Finding]) -> str:
    objects = [
        {"path": str(finding.path)} | {name: getattr(finding, name) for name in _FIELDS}
        for finding in findings
    ]
    return json.dumps(objects, indent=1)


def as_annotations(findings: list[Finding], strict: bool) -> list[str]:
    """GitHub shows only the first ten of a level, so wrong steps come first."""
    lines = []
    shown = (finding for finding in findings if finding.needs_attention)
    for finding in sorted(shown, key=lambda finding: finding.verdict != "wrong"):
        level = "error" if finding.fails(strict) else _LEVELS[finding.verdict]
        # GitHub counts the lines of a notebook's JSON, so a place in a cell goes into the message.
        place = f",line={finding.line},col={finding.column}" if finding.cell is None else ""
        cell = "" if finding.cell is None else f"cell {finding.cell}, line {finding.line}: "
        file = _escaped(finding.path.as_posix()).replace(":", "%3A").replace(",", "%2C")
        lines.append(
            f"::{level} file={file}{place},title={finding.verdict}::{_escaped(cell + finding.message)}"
        )
    return lines


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _excerpt(finding: Finding) -> str:
    start = finding.column - 1
    before = printable(finding.source_line[max(start - _CONTEXT, 0) : start]).lstrip()
    after = printable(finding.source_line[start : start + 2 * _CONTEXT])
    width = len(before) if before.isascii() else _width(before)
    return f"  | {before}{after}\n  | {' ' * width}^"


def _width(text: str) -> int:
    from wcwidth import wcswidth  # takes time to load

    return wcswidth(text)


def printable(text: str) -> str:
    """Control characters in a document must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
