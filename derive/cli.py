"""Derive a gradient step by step. With no SOURCE, write the softmax report into ./reports/."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive import __version__
from derive.console import run_in_console, write_utf8
from derive.errors import FormulaError, OutputError

if TYPE_CHECKING:  # imported where they are used, so that --help and --version do not wait for SymPy
    from derive.catalogue import Item
    from derive.derivation import Derivation
    from derive.document import Document
    from derive.layer import Layer

EXAMPLES = r"""examples:
  python -m derive --format pdf                      the main report, as .tex and .pdf
  python -m derive layer-norm                        an entry of the catalogue, in the terminal
  python -m derive 'L = \log \sum_k e^{z_k}' --wrt z
  python -m derive loss.tex --wrt W --assume '\sum_i y_i = 1' -o gradient.html
  python -m derive cross-entropy --wrt z,z --format py
  python -m derive layer.tex --backward --format torch -o layer.py
"""
_SUFFIXES = {"text": ".txt", "tex": ".tex", "pdf": ".pdf", "html": ".html", "md": ".md"}
_FRAMEWORKS = {"py": "numpy", "torch": "torch", "jax": "jax"}  # of each format that is code
_EM_PER_UNIT = {"em": 1, "pt": 0.1, "mm": 0.2845, "cm": 2.845, "in": 7.227}
_MAIN_REPORT = "softmax-cross-entropy"


class UsageError(Exception):
    pass


def main(arguments: Sequence[str] | None = None, program: str = "python -m derive") -> int:
    def command() -> int:
        options = _parser(program).parse_args(arguments)
        try:
            _run(options)
        except (FormulaError, OutputError, UsageError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        return 0

    return run_in_console(command)


def _parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        program,
        description=__doc__,
        epilog=EXAMPLES.replace("python -m derive", program),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "source", nargs="?", metavar="SOURCE", help="a catalogue name, a file, or LaTeX definitions"
    )
    what.add_argument("--list", action="store_true", help="name the entries of the catalogue")
    what.add_argument("--all", action="store_true", help="write the main report and the whole catalogue")
    add = parser.add_argument
    add("--wrt", action="append", default=[], metavar="NAME", help="the variable; z,z gives the Hessian")
    add(
        "--backward",
        action="store_true",
        help="the gradients by all inputs, or by those in --wrt. Default: if several and no --wrt",
    )
    add("--of", metavar="NAME", help="the definition to differentiate (default: the last)")
    add("--assume", action="append", default=[], metavar="LATEX", help="a linear constraint on an input")
    add(
        "--format",
        choices=[*_SUFFIXES, *_FRAMEWORKS],
        help="default: from the name after -o, else text; for reports, tex",
    )
    add("-o", "--output", type=Path, metavar="PATH", help="the file to write; for --all, the folder")
    add("--finer", action="store_true", help="show the finer steps in text, tex and pdf too")
    add("--fragment", action="store_true", help="tex or html to paste into another document")
    add(
        "--width",
        type=_width,
        metavar="LENGTH",
        help="of a tex fragment, such as 345pt, 12cm or 30em (default: one column of two)",
    )
    add(
        "--force",
        action="store_true",
        help="overwrite a file that gradsteps did not write, or that was edited",
    )
    add("--version", action="version", version=f"gradsteps {__version__}")
    return parser


def _width(length: str) -> float:
    """In em, for type of 10 pt."""
    found = re.fullmatch(rf"(\d+\.?\d*) ?({'|'.join(_EM_PER_UNIT)})", length.strip())
    if not found or not 12 <= (width := float(found[1]) * _EM_PER_UNIT[found[2]]) <= 200:
        raise argparse.ArgumentTypeError(
            f"expected 12em to 200em, in {', '.join(_EM_PER_UNIT)}; got {length}"
        )
    return width


def _run(options: argparse.Namespace) -> None:
    from derive import catalogue

    items = catalogue.items()
    if options.source is None and (options.wrt or options.of or options.assume or options.backward):
        raise UsageError("--wrt, --backward, --of and --assume need a SOURCE")
    if options.width and not options.fragment:
        raise UsageError("--width is that of a --fragment")
    if options.list:
        print("\n".join(f"{name:24}{item.title}" for name, item in items.items()))
    elif options.source is None:
        _write_reports(list(items.values()) if options.all else [], options)
    else:
        _derive_source(items.get(options.source), options)


def _format(options: argparse.Namespace, default: str) -> str:
    from derive.document import SUFFIXES

    suffix = options.output.suffix.lower() if options.output else ""
    return options.format or (SUFFIXES | {".py": "py"}).get(suffix, default)


def _write_reports(items: list["Item"], options: argparse.Namespace) -> None:
    from derive.report import main_report

    format = _format(options, "tex")
    if format in _FRAMEWORKS:
        raise UsageError(f"--format {format} needs a SOURCE, such as cross-entropy")
    is_folder = not options.output or options.all or options.output.is_dir()
    folder = options.output or Path("reports")
    documents = {_MAIN_REPORT: main_report()} | {item.name: _page(item, options, format) for item in items}
    files: dict[Path, bytes] = {}
    for name, document in documents.items():
        for each in ["tex", "pdf"] if format == "pdf" and is_folder else [format]:
            part = "-fragment" * (options.fragment and each in ("tex", "html"))
            path = folder / f"{name}{part}{_SUFFIXES[each]}" if is_folder else options.output
            files |= _files(document, path, each, options)
    _write(files, options)


def _derive_source(item: "Item | None", options: argparse.Namespace) -> None:
    from derive.document import render, sealed

    format, path = _format(options, "tex" if options.fragment else "text"), options.output
    if format == "pdf" and not path:
        path = Path(f"{item.name if item else 'derivation'}.pdf")
    if format != "text":
        write_utf8()
    if format in _FRAMEWORKS:
        code = _code(_derived(item, options, format), format)
        if path:
            _write({path: sealed(code, "py")}, options)
        else:
            print(code, end="")
    elif path:
        _write(_files(_page(item, options, format), path, format, options), options)
    else:
        print(render(_page(item, options, format), format, **_layout(options)).rstrip("\n"))


def _code(derived: "Derivation | Layer", format: str) -> str:
    from derive.layer import Layer

    return derived.code(_FRAMEWORKS[format]) if isinstance(derived, Layer) else derived.code()


def _page(item: "Item | None", options: argparse.Namespace, format: str) -> "Document":
    from derive.document import prose
    from derive.page import derivation_page

    with_code = format == "html"
    if not item or options.backward:
        return _derived(item, options, format).document(with_code)
    derived = _derived(item, options, format) if options.wrt else item.together(options.of, options.assume)
    return derivation_page(derived, item.title, prose(item.about), derived.code() if with_code else "")


def _derived(item: "Item | None", options: argparse.Namespace, format: str) -> "Derivation | Layer":
    from derive.derivation import differentiate, read_output
    from derive.layer import backward_pass

    wrt = [name for text in options.wrt for name in re.split(r",(?![^{]*\})", text)]
    is_backward = options.backward or format in ("torch", "jax")
    if item and not is_backward:
        return item.derive(wrt or item.derivatives[0], options.of, options.assume)[0]
    source = item.source if item else _source_text(options.source)
    assume = [item.assume, *options.assume] if item else options.assume
    if not wrt and not is_backward:
        formula, output = read_output(source, [], options.of, assume)
        wrt = [name for name in formula.upstream(output) if name in formula.inputs]
        if wrt[1:]:
            wrt, is_backward = [], True
    if is_backward:
        return backward_pass(source, wrt or None, options.of, assume)
    return differentiate(source, wrt, options.of, assume)


def _source_text(source: str) -> str:
    from derive.syntax import read_text

    if os.path.isfile(source):
        try:
            return read_text(source)
        except OSError as error:
            raise UsageError(f"cannot read {source}: {error.strerror}") from None
    if re.fullmatch(r"[\w./~: -]+", source):
        raise UsageError(f"{source} is not a file, a definition with `=`, or a name that --list shows")
    return source


def _layout(options: argparse.Namespace) -> dict[str, Any]:
    return {"finer": options.finer, "fragment": options.fragment, "width": options.width}


def _files(document: "Document", path: Path, format: str, options: argparse.Namespace) -> dict[Path, bytes]:
    from derive.document import document_files

    return document_files(document, path, format, **_layout(options))


def _write(files: dict[Path, bytes], options: argparse.Namespace) -> None:
    from derive.document import write_files

    write_files(files, options.force)
    print("\n".join(f"wrote {path}" for path in files))
