r"""Check the derivations in notes, step by step.

It reads Markdown, LaTeX, notebooks, reStructuredText, HTML, Org and Python docstrings, and changes no file.
Each `=` gets a verdict: holds, conditional, definition, unchecked or wrong.

examples:
  python -m verify notes homework.md
  python -m verify notes -e 'f = x^3' -e '\frac{df}{dx} = 3 x^2'
  python -m verify notes answers/ --given problem.md
  python -m verify notes posts/ --format github --strict
  python -m verify notes paper.tex --format html > checked.html

exit status: 0 no step is wrong, 1 a step is wrong (or, with --strict, unchecked), 2 a file is unusable
"""

import argparse
import os
import sys
from collections import Counter
from itertools import count
from pathlib import Path

from derive.console import write_utf8
from derive.errors import FormulaError
from derive.syntax.files import read_stream, with_plain_line_ends
from verify.notes.checker import Checked, check_document
from verify.notes.findings import Finding, summary
from verify.notes.folders import check_files, documents_in, without
from verify.notes.formats import as_annotations, as_json, as_text, file_lines, macro_advice, printable
from verify.notes.reading.building import read_document
from verify.notes.reading.file_types import KINDS, NOT_READ
from verify.notes.reading.pages import TypedText


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="a file, a folder to search, or - for standard input")
    add(
        "-e",
        dest="equations",
        action="append",
        default=[],
        metavar="LATEX",
        help="an equation; may be repeated",
    )
    add(
        "--given", type=Path, metavar="FILE", help="a document whose definitions and facts hold in every file"
    )
    add("--macros", type=Path, action="append", default=[], metavar="FILE", help="definitions of macros")
    add("--format", choices=("text", "json", "github", "html"), default="text")
    add("--strict", action="store_true", help="fail on unchecked steps too")
    add("--all", action="store_true", help="in text, also list definitions and steps that hold")


def run(options: argparse.Namespace) -> int:
    try:
        if not options.paths and not options.equations:
            raise FormulaError("name a file or a folder, - for standard input, or an equation after -e")
        _check_premises(options)
        texts = _texts(options)
    except (OSError, FormulaError) as error:
        _tell(f"error: {_explained(error)}")
        return 2
    files, problems = _files(options)
    numbers = count(1)

    def show_progress(file: Path) -> None:
        if len(files) > 1:
            _tell(f"[{next(numbers)}/{len(files)}] {str(file)!r}")

    results = [check_document(text, options.given, options.macros) for text in texts]
    results += check_files(files, options.given, options.macros, show_progress)
    problems += [_explained(checked.error) for checked in results if checked.error]
    usable = [checked for checked in results if not checked.error]
    findings = [finding for checked in usable for finding in checked.findings]
    if usable:
        _print(usable, findings, options)
    for problem in problems:
        _tell(f"error: {problem}")
    return 2 if problems else int(any(finding.fails(options.strict) for finding in findings))


def _check_premises(options: argparse.Namespace) -> None:
    """A fault in these would touch every file, and they get no findings, so it is told once, here."""
    document = read_document(options.given or TypedText(""), macros=options.macros)
    if options.given and not document.chains:
        _tell(f"warning: no equation was found in {options.given}")
    equations = [chain for chain in document.chains if any(side.relation == "=" for side in chain.members)]
    for member in document.unread + [side for chain in equations for side in chain.members if side.problem]:
        line = member.source.locate(member.offset)[0]
        _tell(f"warning: {member.source.path}:{line}: this is given, but could not be read: {member.problem}")


def _texts(options: argparse.Namespace) -> list[TypedText]:
    texts = (
        [TypedText(with_plain_line_ends("\n\n".join(options.equations)), "<-e>")] if options.equations else []
    )
    if "-" in options.paths:
        if sys.stdin is None:
            raise FormulaError("standard input is closed")
        texts.append(TypedText(read_stream(sys.stdin.buffer, "standard input"), "<stdin>"))
    return texts


def _files(options: argparse.Namespace) -> tuple[list[Path], list[str]]:
    files: list[Path] = []
    problems: list[str] = []
    for path in (Path(name) for name in options.paths if name != "-"):
        listing = documents_in(path)
        files += without(listing.documents, options.given if os.path.isdir(path) else None)
        problems += map(_explained, listing.errors)
        if not listing.documents:
            problems.append(f"{path} holds no file that ends in {', '.join(KINDS)}")
        for suffix, number in Counter(file.suffix.lower() for file in listing.not_read).items():
            first = next(file for file in listing.not_read if file.suffix.lower() == suffix)
            _tell(f"not read: {first}{f' and {number - 1} more' * (number > 1)}: {NOT_READ[suffix]}")
    return without(files, None), problems


def _print(results: list[Checked], findings: list[Finding], options: argparse.Namespace) -> None:
    advice = macro_advice(sum((checked.unknown_macros for checked in results), Counter()))
    if options.format == "github":
        write_utf8()
    if options.format in ("text", "github"):
        lines = (
            as_text(findings, options.all)
            if options.format == "text"
            else as_annotations(findings, options.strict)
        )
        lines += file_lines(results) if len(results) > 1 else []
        print("\n".join([*lines, *advice, summary(findings)]))
    else:
        print(as_json(findings) if options.format == "json" else _html(results, findings))
        for line in advice:
            _tell(line)
    if not findings:
        _tell("no equation was found; math must stand in $...$, \\[...\\] or an environment")


def _html(results: list[Checked], findings: list[Finding]) -> str:
    from verify.notes.page import notes_page  # the renderer takes time to load

    pages = [page for checked in results for page in checked.pages]
    return notes_page(pages, findings).encode("ascii", "xmlcharrefreplace").decode()


def _explained(error: OSError | FormulaError) -> str:
    return f"cannot read {error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
