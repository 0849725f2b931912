"""Check the derivations in Markdown, plain text, LaTeX or notebooks, step by step.

Each `=` gets a verdict: holds, conditional, definition, unchecked or wrong. The files are never changed.

examples:
  python -m verify notes homework.md
  python -m verify notes posts/ --format github --strict
  python -m verify notes paper.tex --format html > checked.html

exit status: 0 no step is wrong, 1 a step is wrong (or, with --strict, unchecked), 2 a file is unusable
"""

import argparse
import sys
from pathlib import Path

from derive.errors import FormulaError
from verify.notes.checker import Findings, documents_in
from verify.notes.formats import as_annotations, as_json, as_text
from verify.notes.reading.pages import SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, or a folder to search")
    parser.add_argument("--format", choices=("text", "json", "github", "html"), default="text")
    parser.add_argument("--strict", action="store_true", help="fail on unchecked steps too")
    parser.add_argument(
        "--all", action="store_true", help="in text, also list definitions and steps that hold"
    )


def run(options: argparse.Namespace) -> int:
    found = {path: documents_in(path) for path in options.paths}
    problems = [
        f"{path} holds no file that ends in {', '.join(SUFFIXES)}" for path in found if not found[path]
    ]
    files = list(dict.fromkeys(file for files in found.values() for file in files))
    findings = Findings()
    for number, file in enumerate(files, 1):
        if len(files) > 1:
            print(f"[{number}/{len(files)}] {str(file)!r}", file=sys.stderr, flush=True)
        try:
            findings.add(file)
        except OSError as error:
            problems.append(f"cannot read {error.filename or file}: {error.strerror}")
        except FormulaError as error:
            problems.append(str(error))
    if findings.documents:
        print(_formatted(findings, options))
        if not findings:
            print(
                "no equation was found; math must stand in $...$, \\[...\\] or an environment",
                file=sys.stderr,
            )
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 2 if problems else int(any(finding.fails(options.strict) for finding in findings))


def _formatted(findings: Findings, options: argparse.Namespace) -> str:
    if options.format == "html":
        from verify.notes.page import notes_page  # the renderer takes time to load

        return notes_page(findings.documents, findings).encode("ascii", "xmlcharrefreplace").decode()
    if options.format == "github":
        return as_annotations(findings, options.strict)
    return as_json(findings) if options.format == "json" else as_text(findings, options.all)
