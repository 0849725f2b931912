import shutil
import subprocess

import pytest

from derive.document import (
    Calculation,
    Document,
    Equations,
    Math,
    MathRow,
    OutputError,
    Paragraph,
    Table,
    document_files,
    to_pdf,
    to_tex,
    write_files,
)
from derive.syntax.vocabulary import TOKENS

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def assert_compiles_cleanly(path):
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", path.name]
    run = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    log = path.with_suffix(".log").read_text(errors="replace")
    assert not [line for line in log.splitlines() if line.startswith(("Overfull", "Missing character"))]
    assert "pk>" not in log.replace("\n", "")  # no bitmap font


@needs_tex
def test_every_block_compiles(document, tmp_path):
    write_files(document_files(document, tmp_path / "a report.tex", finer=True))
    assert_compiles_cleanly(tmp_path / "a report.tex")


@needs_tex
@pytest.mark.parametrize("fragment", [False, True])
def test_long_formulas_stay_on_the_page(long_formulas, tmp_path, fragment):
    blocks = [
        Calculation("L_i", [MathRow(latex, "the chain rule, through the mean")]) for latex in long_formulas
    ]
    blocks += [Equations([f"g = {latex}"], boxed=True) for latex in long_formulas[:10]]
    table = Table(["words " * 20, "n", "more words " * 9], [["a", "1", "b"]] * 70)
    blocks += [] if fragment else [table]
    source = to_tex(Document("Title", blocks), fragment=fragment)
    if fragment:
        packages, body = source.removeprefix("% Needs ").split("\n", 1)
        source = rf"\documentclass[twocolumn]{{article}}{packages}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "long.tex").write_text(source)
    assert_compiles_cleanly(tmp_path / "long.tex")


@needs_tex
def test_any_character_compiles(tmp_path):
    characters = [*map(chr, range(0x400)), *map(chr, range(0x2000, 0x20A0)), "😀", "\udc80"]
    characters += [spelling for spelling in TOKENS if not spelling.isascii()]
    blocks = [Paragraph(" ".join(characters)), Equations([r"\text{é 손} + α", "x % y", r"\frac{a}", "x_é^é"])]
    (tmp_path / "all.tex").write_text(to_tex(Document("", blocks)), "ascii")
    assert_compiles_cleanly(tmp_path / "all.tex")


@pytest.mark.parametrize(
    "latex", [r"\input{x}", r"\text{\input{x}}", r"a + \def\input{}\input", r"a $\input x$"]
)
def test_commands_in_math_are_shown_and_not_run(latex):
    assert r"\input" not in to_tex(
        Document(Math(latex), [Equations([latex]), Calculation(latex, [MathRow(latex)])])
    )


def test_a_very_long_formula_is_still_math():
    source = to_tex(Document("", [Equations([" + ".join([r"\frac{a}{b}"] * 1000)])]))
    assert source.count(r"\frac{a}{b}") == 1000


def test_rows_are_conventional():
    chain = Calculation("y", [MathRow("a + b", "why"), MathRow("c")])
    assert to_tex(Document("", [chain]), fragment=True).splitlines()[1:] == [
        r"\begin{align*}",
        r"y &= a + b && \text{\footnotesize why} \\",
        "&= c",
        r"\end{align*}",
    ]


def test_finer_steps_only_on_request(document):
    assert "derivative of an entry" not in to_tex(document)
    assert "Step 2.1 in detail" in to_tex(document, finer=True)


@needs_tex
def test_pdf_is_reproducible_and_can_be_rewritten(document, tmp_path):
    files = document_files(document, tmp_path / "a.pdf")
    assert files == document_files(document, tmp_path / "a.pdf")
    write_files(files)
    write_files(document_files(Document("Another", [Paragraph("page")]), tmp_path / "a.pdf"))
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "a.pdf").read_bytes() != files[tmp_path / "a.pdf"]


@needs_tex
def test_a_tex_error_is_quoted():
    with pytest.raises(OutputError, match="Undefined control sequence"):
        to_pdf(Document("", [Equations([r"\R"])]))  # known to math-core, but not to LaTeX


def test_without_tex_the_error_says_what_to_install(document, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OutputError, match="texlive-latex-recommended"):
        to_pdf(document)
