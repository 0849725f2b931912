"""Check one document."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from heapq import merge
from pathlib import Path

from derive.core.memory import forget
from derive.errors import FormulaError
from verify.notes.findings import Finding, Verdict
from verify.notes.judging.engine import is_proved
from verify.notes.judging.judge import judge
from verify.notes.reading.building import read_document
from verify.notes.reading.document import Member, Notes
from verify.notes.reading.math_spans import MathSpan
from verify.notes.reading.pages import Page, TypedText
from verify.notes.wording import plain


@dataclass
class Checked:
    """What came of one document, with the files that it includes."""

    path: Path
    findings: list[Finding] = field(default_factory=list)
    pages: list[tuple[Page, list[MathSpan]]] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)
    unknown_macros: Counter[str] = field(default_factory=Counter)
    error: OSError | FormulaError | None = None  # why it is unusable


@contextmanager
def _sparing_memory() -> Iterator[None]:
    """A check makes millions of small objects. Looking for cycles as often as usual takes a sixth longer."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 200_000) if usual[0] else 0, *usual[1:])
    try:
        yield
    finally:
        forget()
        gc.set_threshold(*usual)


@_sparing_memory()
def check_document(
    source: Path | TypedText, given: Path | TypedText | None, macros: Sequence[Path]
) -> Checked:
    path = source if isinstance(source, Path) else Path(source.name)
    try:
        document = read_document(source, given, macros)
    except (OSError, FormulaError) as error:
        return Checked(path, error=error)
    unread = ((place.row, _finding(document, place, "unchecked", place.problem)) for place in document.unread)
    findings = [finding for _, finding in merge(_judged(document), unread, key=lambda pair: pair[0])]
    return Checked(path, findings, document.pages, document.files, document.unknown_macros)


def _judged(document: Notes) -> Iterator[tuple[int, Finding]]:
    """The finding on each step, with its row."""
    for step in judge(document):
        members, place, message = step.link.line.chain.members, step.link.place, step.message
        left, right = members[step.left_place], members[place]
        proved = step.success is not None and is_proved(step.success)
        if proved:
            how = "proved for all sizes" if step.success and step.success.formula.sizes else "proved"
            message = "; ".join([*message.split("; ")[:-1], how])  # what it rests on stays
        if step.left_place < place - 1 and step.verdict in ("holds", "conditional"):
            message = f"compared with an earlier member of the chain; {message}"
        repairs = dict.fromkeys(right.repairs + (left.repairs if place == 1 else ()))
        message += "".join(f" [{repair}]" for repair in repairs)
        latex = f"{left.latex} {'≈' if right.relation == 'approx' else '='} {right.latex}"
        yield right.row, _finding(document, right, step.verdict, message, latex, proved)


def _finding(
    document: Notes, place: Member, verdict: Verdict, message: str, latex: str = "", proved: bool = False
) -> Finding:
    line, column = place.source.locate(place.offset)
    silenced = verdict in ("wrong", "unchecked", "conditional") and not document.ignored.isdisjoint(
        range(place.row, place.last_row + 1)
    )
    if silenced:
        verdict, message = "unchecked", f"silenced by a comment; it would be {verdict}: {message}"
    return Finding(
        path=place.source.path,
        cell=place.source.cell,
        line=line,
        column=column,
        verdict=verdict,
        proved=proved,
        latex=latex,
        message=plain(message),
        silenced=silenced,
        source_line=place.source.lines[line - 1],
        worded=message,
    )
