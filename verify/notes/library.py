"""The checker as functions."""

import os
from collections.abc import Iterable
from pathlib import Path

from derive.syntax.files import with_plain_line_ends
from verify.notes.checker import Checked, check_document
from verify.notes.findings import Finding
from verify.notes.folders import check_files, documents_in, without
from verify.notes.reading.pages import TypedText

AnyPath = str | os.PathLike[str]


class Findings(list[Finding]):
    """A list of findings, which a notebook shows as a table."""

    def _repr_html_(self) -> str:
        from verify.notes.page import table  # the renderer takes time to load

        return table(self)


def check_notes(
    path: AnyPath, given: AnyPath | None = None, macros: AnyPath | Iterable[AnyPath] = ()
) -> Findings:
    """One finding for each `=` in the math of a file, or of every document in a folder.

    `given` is a document whose definitions and facts hold in every file. `macros` names files of LaTeX
    definitions or of settings, for macros that the document's project does not define.

    Raises OSError if a file cannot be opened, and FormulaError if it is not text, is of a kind that is not
    read, or is too large.
    """
    listing, premises = documents_in(Path(path)), None if given is None else Path(given)
    if listing.errors:
        raise listing.errors[0]
    files = without(listing.documents, premises if os.path.isdir(path) else None)
    macro_files = [Path(file) for file in ([macros] if isinstance(macros, str | os.PathLike) else macros)]
    return _findings(check_files(files, premises, macro_files))


def check_text(text: str, given: str | None = None) -> Findings:
    """As `check_notes`, for Markdown or for bare LaTeX equations, one to a line. `given` is text too."""
    premises = None if given is None else TypedText(with_plain_line_ends(given), "<given>")
    return _findings([check_document(TypedText(with_plain_line_ends(text)), premises, ())])


def _findings(results: list[Checked]) -> Findings:
    for checked in results:
        if checked.error:
            raise checked.error
    return Findings(finding for checked in results for finding in checked.findings)
