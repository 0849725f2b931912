"""Findings as diagnostics for a terminal, as JSON, and as GitHub annotations."""

import json
import unicodedata

from verify.notes.findings import Finding, summary

_CONTEXT = 50  # characters of a long source line shown before the caret, and twice as many after
_LEVELS = {"wrong": "error", "conditional": "notice", "unchecked": "warning"}
_FIELDS = ("cell", "line", "column", "verdict", "proved", "latex", "message", "silenced")


def as_text(findings: list[Finding], everything: bool = False) -> str:
    shown = [finding for finding in findings if everything or finding.needs_attention]
    return "".join(f"{_printable(str(finding))}\n{_excerpt(finding)}\n" for finding in shown) + summary(
        findings
    )


def as_json(findings: list[Finding]) -> str:
    objects = [
        {"path": str(finding.path)} | {name: getattr(finding, name) for name in _FIELDS}
        for finding in findings
    ]
    return json.dumps(objects, indent=1)


def as_annotations(findings: list[Finding], strict: bool) -> str:
    lines = []
    for finding in (finding for finding in findings if finding.needs_attention):
        level = "error" if finding.fails(strict) else _LEVELS[finding.verdict]
        # GitHub counts the lines of a notebook's JSON, so a place in a cell goes into the message.
        place = f",line={finding.line},col={finding.column}" if finding.cell is None else ""
        cell = "" if finding.cell is None else f"cell {finding.cell}, line {finding.line}: "
        file = _escaped(finding.path.as_posix()).replace(":", "%3A").replace(",", "%2C")
        lines.append(
            f"::{level} file={file}{place},title={finding.verdict}::{_escaped(cell + finding.message)}"
        )
    return "\n".join([*lines, summary(findings)])


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _excerpt(finding: Finding) -> str:
    start = finding.column - 1
    before = _printable(finding.source_line[max(start - _CONTEXT, 0) : start]).lstrip()
    after = _printable(finding.source_line[start : start + 2 * _CONTEXT])
    width = sum(
        1 + (unicodedata.east_asian_width(c) in "WF") - bool(unicodedata.combining(c)) for c in before
    )
    return f"  | {before}{after}\n  | {' ' * width}^"


def _printable(text: str) -> str:
    """Control characters in a document must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
