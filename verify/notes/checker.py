"""Check one document."""

import os
from pathlib import Path

from verify.notes.findings import Finding
from verify.notes.judging.history import Judgement
from verify.notes.judging.proofs import is_proved
from verify.notes.judging.verdicts import judge
from verify.notes.meaning.outline import Step, outline
from verify.notes.reading.document import Document, read_document
from verify.notes.reading.pages import SUFFIXES


class Findings(list[Finding]):
    """A list of findings, which a notebook shows as a table."""

    def __init__(self) -> None:
        super().__init__()
        self.documents: list[Document] = []
        self._files: set[Path] = set()

    def add(self, path: Path) -> None:
        """Check one more file. One that another brings in with `\\input` counts only there."""
        if path.resolve() in self._files:
            return
        document = read_document(path)
        if repeated := self._files & document.files:
            self.documents = [other for other in self.documents if not other.files <= repeated]
            self[:] = [finding for finding in self if finding.path.resolve() not in repeated]
        self._files |= document.files
        self.documents.append(document)
        self += [_finding(document, step, judgement) for step, judgement in judge(outline(document))]

    def _repr_html_(self) -> str:
        from verify.notes.page import table  # the renderer takes time to load

        return table(self)


def check_notes(path: str | os.PathLike[str]) -> Findings:
    """One finding for each `=` in the math of a Markdown, text, LaTeX or notebook file, or of a folder.

    Raises OSError if a file cannot be opened, and FormulaError if it is not text or is too large.
    """
    findings = Findings()
    for file in documents_in(Path(path)):
        findings.add(file)
    return findings


def documents_in(path: Path) -> list[Path]:
    """The path itself, or the documents in a folder. Hidden folders are passed over."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, folders, files in os.walk(path):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and name not in ("node_modules", "site-packages")
        ]
        found += [Path(folder, name) for name in files if name.lower().endswith(SUFFIXES)]
    return sorted(file for file in found if file.is_file())


def _finding(document: Document, step: Step, judgement: Judgement) -> Finding:
    left, right = step.left.member, step.right.member
    line, column = right.source.locate(right.offset)
    verdict, message = judgement.verdict, judgement.message
    proved = judgement.success is not None and is_proved(judgement.success)
    if proved:
        message = message.replace(judgement.method, "proved for all sizes", 1)
    silenced = verdict in ("wrong", "unchecked", "conditional") and not document.ignored.isdisjoint(
        range(right.row, right.last_row + 1)
    )
    if silenced:
        verdict, message = "unchecked", f"silenced by a comment; it would be {verdict}: {message}"
    repairs = dict.fromkeys(right.repairs + (left.repairs if step.place == 1 else ()))
    return Finding(
        path=right.source.path,
        cell=right.source.cell,
        line=line,
        column=column,
        verdict=verdict,
        proved=proved,
        latex=f"{left.latex} {'≈' if right.relation == 'approx' else '='} {right.latex}",
        message=message + "".join(f" [{repair}]" for repair in repairs),
        silenced=silenced,
        source_line=right.source.lines[line - 1],
    )
