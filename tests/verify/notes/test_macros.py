"""Macros mean what TeX and MathJax make of them, wherever a project defines them."""

import pytest

from verify import check_notes
from verify.notes.reading.building import read_document

MAIN = "\\documentclass{book}\n%s\n\\begin{document}\n%s\n\\end{document}\n"


def right_sides(document):
    return ["".join(chain.members[-1].latex.split()) for chain in document.chains]


@pytest.mark.parametrize(
    ("preamble", "use", "meaning"),
    [
        (r"\newcommand{\n}{2} \providecommand{\n}{3}", r"\n", "2"),
        (
            r"\providecommand{\n}{3} \providecommand{\alpha}{4} \providecommand{\R}{5}",
            r"\n\alpha\R",
            r"3\alpha5",
        ),
        (r"\def\a{2} \let\n=\a \def\a{3}", r"\n", "2"),
        (r"\def\a{2} \edef\n{\a} \def\a{3}", r"\n", "2"),
        (r"\let\old\phi \let\phi\varphi \let\varphi\old", r"\phi+\varphi", r"\varphi+\phi"),
        (r"\def\n{2} {\def\n{3}} \begin{proof}\def\n{4}\end{proof}", r"\n", "2"),
        (r"\def\n{2} {\gdef\n{3}} \begingroup\global\def\m{4}\endgroup", r"\n+\m", "3+4"),
        (r"\def\by[#1]#2/#3;{#1+#2-#3}", r"\by[t]a{/}b/c;", "t+a{/}b-c"),
        (r"\def\pair#1#2{#1-#2} \def\p{\pair}", r"\p{a}{b}", "a-b"),
        (r"\def\make#1{\def\n##1{#1##1}} \make{2}", r"\n{x}", "2x"),
        (r"\def\a{u+v} \def\b{w}", r"\frac\a\b", r"\frac{u+v}{w}"),
        (r"\newif\ifbold \boldtrue \ifbold\def\n{2}\else\def\n{3}\fi", r"\n", "2"),
        (r"\ifdefined\n \else \def\n{2} \fi \ifx\n\undefined \def\n{3} \fi", r"\n", "2"),
        (r"\AtBeginDocument{\def\n{2}}", r"\n", "2"),
        (r"\NewDocumentCommand{\n}{o m}{#2\IfValueT{#1}{_{#1}}}", r"\n{a}+\n[i]{b}", "a+b_{i}"),
        (r"\DeclarePairedDelimiter{\p}{(}{)}", r"\p*{a}\p[\big]{b}", r"\left(a\right)\left(b\right)"),
        (r"\let\l\left \renewcommand{\left}{\mathopen{}\bgroup\l}", r"\left(a\right)", r"\left(a\right)"),
        ("", r"\pdv{f}{x}{y}", r"\frac{\partial^2f}{\partialx\partialy}"),
        ("", r"\pdv[2]{f}{x}", r"\frac{\partial^{2}f}{\partialx^{2}}"),
        ("", r"\dv{x} (x^2)", r"\frac{d}{dx}(x^2)"),
        (r"\usepackage{amsmath, physics}", r"\qty(a) \vu{n}", r"\left(a\right)\hat{\mathbf{n}}"),
    ],
)
def test_definitions(read, preamble, use, meaning):
    assert right_sides(read(f"{preamble}\n\\[ y = {use} \\]", "a.tex")) == [meaning]


def test_in_markdown_a_definition_outlasts_its_formula(read):
    assert right_sides(read(r"$\begingroup{\def\n{2}}$ then $y = \n$")) == ["2"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.md": "<script>MathJax = {tex: {macros: {RR: 'x', sq: ['{#1}^2', 1]}}};</script>\n\n@"},
        {"a.md": "---\nmath:\n  '\\sq': '{#1}^2'\n---\n@"},
        {"a.Rmd": "---\nheader-includes:\n  - \\newcommand{\\sq}[1]{{#1}^2}\n---\n@"},
        {"a.qmd": "{{< include _macros.qmd >}}\n@", "_macros.qmd": "$$\\def\\sq#1{{#1}^2}$$"},
        {
            "a.html": '<script src="katex-config.js"></script>@',
            "katex-config.js": 'f({macros: {"\\\\sq": "{#1}^2"}})',
        },
        {"a.org": "#+LATEX_HEADER: \\def\\sq#1{{#1}^2}\n@"},
        {"doc/x/a.rst": "@", "doc/conf.py": "mathjax3_config = {'tex': {'macros': {'sq': [r'{#1}^2', 1]}}}"},
        {"a.rst": "@", "conf.py": "raise SystemExit\nkatex = r'\\def\\sq#1{{#1}^2}'"},
        {"x/a.md": "@", "_config.yml": "sphinx:\n  mathjax3_config:\n    macros:\n      sq: ['{#1}^2', 1]"},
        {
            "x/a.qmd": "@",
            "_quarto.yml": "pdf:\n  include-in-header:\n  - file: m.tex",
            "m.tex": "\\def\\sq#1{{#1}^2}",
        },
        {
            "_posts/a.md": "@",
            "_config.yml": "",
            "_includes/head.html": "<script>MathJax.Macros={sq:['{#1}^2',1]}</script>",
        },
    ],
)
def test_macros_in_settings(write, files):
    path = write({name: text.replace("@", r"$y = \sq{x}$") for name, text in files.items()})
    assert right_sides(read_document(path)) == ["{x}^2"]


@pytest.mark.parametrize("body", [r"\input{parts/all}\def\n{3}", r"\input{parts/other} % \input{parts/a}"])
def test_a_chapter_has_the_macros_of_its_main_file(write, body):
    files = {
        "parts/a.tex": r"\[ y = \n \] \input{parts/b}",
        "parts/b.tex": r"\[ y = \m \]",
        "parts/all.tex": r"\input{parts/a}",
        "main.tex": MAIN % (r"\usepackage[x]{amsmath,mine} \def\n{2}", "\\[ z = 1 \\]" + body),
        "mine.sty": r"\def\m{4}",
        "another.tex": MAIN % (r"\def\n{5}", ""),
    }
    assert right_sides(read_document(write(files))) == ["2", "4"]


@pytest.mark.parametrize(
    "command",
    [r"\input{x/sec2.1}", r"\input x/sec2.1 ", r"\def\d{x}\include{\d/sec2.1}", r"\import{x/}{sec2.1.tex}"],
)
def test_ways_to_include(write, command):
    assert right_sides(read_document(write({"a.tex": command, "x/sec2.1.tex": "$y = 2$"}))) == ["2"]


@pytest.mark.parametrize("line", ["% !TEX root = ../b.tex", r"\documentclass[../b]{subfiles}"])
def test_a_chapter_may_name_its_main_file(write, line):
    mains = {"a.tex": MAIN % (r"\def\n{1}", ""), "b.tex": MAIN % (r"\def\n{2}", "")}
    assert right_sides(read_document(write({"x/c.tex": line + "\n$y = \\n$"} | mains))) == ["2"]


def test_a_file_included_in_a_formula(write):
    path = write({"a.tex": r"\begin{equation} y = \input{b} \end{equation}", "b.tex": "2 x"})
    assert right_sides(read_document(path)) == ["2x"]


def test_files_are_followed_as_far_as_the_repository_reaches(write):
    files = {"repo/x/a.tex": r"\input{../in} \input{../../out} $y = \n$", "repo/.git/HEAD": ""}
    document = read_document(write(files | {"repo/in.tex": r"\def\n{2}", "out.tex": r"\def\n{3}"}))
    assert right_sides(document) == ["2"]
    assert ["outside the project" in place.problem for place in document.unread] == [True]


def test_a_file_of_macros(write, tmp_path):
    path = write({"x/a.md": r"$a + a = \two a$", "y/m.tex": r"\def\two{2} $b = c$"})
    assert [finding.verdict for finding in check_notes(path)] == ["unchecked"]
    assert [finding.verdict for finding in check_notes(path, macros=tmp_path / "y/m.tex")] == ["holds"]
