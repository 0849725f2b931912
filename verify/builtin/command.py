"""Check gradsteps' own functions, report and catalogue numerically, and train two small classifiers."""

import argparse
import sys
from pathlib import Path

from derive.document import SUFFIXES, OutputError, document_files, to_text, write_files
from verify.builtin.sharing import collect_garbage_rarely, spare_cores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        type=_report_path,
        metavar="PATH",
        help=f"also write the results, with loss curves and decision regions ({', '.join(SUFFIXES)})",
    )
    parser.add_argument(
        "--force", action="store_true", help="overwrite a report that was edited, or is not from gradsteps"
    )


def _report_path(text: str) -> Path:
    if Path(text).suffix.lower() not in SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text!r} must end in one of {', '.join(SUFFIXES)}")
    return Path(text)


def run(options: argparse.Namespace) -> int:
    collect_garbage_rarely()
    # Imported here, so that --help and a mistyped option do not wait for SymPy.
    from verify.builtin.results_page import report, table
    from verify.builtin.suite import run_suite

    findings = run_suite(spare_cores())
    print(to_text(table(findings)).rstrip("\n"), flush=True)
    if options.report:
        try:
            files = document_files(report(findings), options.report)
            write_files(files, options.force)
        except OutputError as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        print("\n".join(f"wrote {path}" for path in files))
    return 0 if findings.passed else 1
