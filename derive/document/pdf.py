"""A document as PDF, through a TeX engine from the PATH."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from derive.document.figures import file_name, png
from derive.document.model import Document
from derive.document.tex import to_tex
from derive.errors import OutputError

_ENGINES = ("pdflatex", "xelatex", "lualatex")
_STEM = "document"
_TIME_LIMIT = 120  # seconds
_INSTALL = (
    "On Debian or Ubuntu: apt install texlive-latex-recommended. On macOS install MacTeX, on Windows MiKTeX. "
    "The formats tex and html need no TeX."
)
# Without dates or an identifier, the same document gives the same bytes.
_REPRODUCIBLE = r"\ifdefined\pdftrailerid\pdftrailerid{}\pdfinfoomitdate=1 \pdfsuppressptexinfo=-1 \fi"


def to_pdf(document: Document, finer: bool = False) -> bytes:
    engine = next(filter(None, map(shutil.which, _ENGINES)), None)
    if engine is None:
        raise OutputError(f"a PDF needs a TeX engine on the PATH ({', '.join(_ENGINES)}). {_INSTALL}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / f"{_STEM}.tex").write_text(_REPRODUCIBLE + to_tex(document, finer, stem=_STEM), "ascii")
        for figure in document.figures():
            (folder / file_name(figure, _STEM)).write_bytes(png(figure))
        if "Rerun" in _compile(engine, folder):  # a long table settles its columns in the second run
            _compile(engine, folder)
        return (folder / f"{_STEM}.pdf").read_bytes()


def _compile(engine: str, folder: Path) -> str:
    """Run TeX once, and return what it printed."""
    command = [engine, "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", f"{_STEM}.tex"]
    settings = {"SOURCE_DATE_EPOCH": "0", "openin_any": "p", "openout_any": "p", "max_print_line": "1000"}
    try:
        run = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise OutputError(f"{Path(engine).name} did not finish within {_TIME_LIMIT} s") from None
    if run.returncode or not (folder / f"{_STEM}.pdf").exists():
        complaint = re.search(r"^! .*(\n.*){0,2}", run.stdout, re.MULTILINE)
        reason = complaint[0] if complaint else (run.stderr or run.stdout)[-300:]
        advice = f"\n{_INSTALL}" if "not found" in reason else ""
        raise OutputError(f"{Path(engine).name} made no PDF:\n{reason.strip()}{advice}")
    return run.stdout
