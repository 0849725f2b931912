import json

import pytest

from derive.errors import FormulaError
from verify import check_notes
from verify.notes.reading.source import MAX_CHARACTERS

TRUE, FALSE = "(a + b)^2 = a^2 + 2 a b + b^2", "(a + b)^2 = a^2 - 2 a b + b^2"


def places(findings):
    return [(finding.line, finding.verdict) for finding in findings]


@pytest.mark.parametrize(
    "template",
    ["$@$", "$$@$$", r"\(@\)", r"\[@\]", r"\\(@\\)", "$`@`$", "```math\n@\n```", "> $$\n> @\n> $$"]
    + [r"\begin{equation}@\label{a}\end{equation}", r"$$\boxed{@}$$", "```{note}\n$@$\n```"],
)
def test_delimiters(check, template):
    assert [finding.verdict for finding in check("Text.\n\n" + template.replace("@", FALSE))] == ["wrong"]


@pytest.mark.parametrize(
    ("name", "template"),
    [("a.md", text) for text in ("```\n$@$\n```", "`$@$`", "<!-- $@$ -->", "<pre>$@$</pre>", "$5 or @ or $6")]
    + [("a.tex", text) for text in ("% $@$", r"\begin{verbatim}$@$\end{verbatim}", r"\verb|$@$|")],
)
def test_code_and_comments_are_skipped(check, name, template):
    assert check(template.replace("@", FALSE), name) == []


def test_a_finding_points_at_the_right_side(check):
    findings = check(
        "$$\n\\begin{aligned}\n2 x &= x + x && \\text{twice} \\\\\n &=\n  x - x + x\n\\end{aligned}\n$$"
    )
    assert [(finding.line, finding.column, finding.verdict) for finding in findings] == [
        (3, 8, "holds"),
        (5, 3, "wrong"),
    ]


def test_a_chain_continues_in_the_next_block(check):
    assert places(check("$$(a + b)^2$$\n\nso for any $a$\n\n$$= a^2 + 2 a b + b^2$$")) == [(5, "holds")]


@pytest.mark.parametrize("mark", ["&", ",", r"\quad", r"\text{ if }"])
def test_cases_however_the_condition_is_set_apart(equations, mark):
    cases = rf"\begin{{cases}} 2 x_i {mark} i = j \\ 0 {mark} i \neq j \end{{cases}}"
    assert equations(r"\frac{\partial x_i^2}{\partial x_j} = " + cases)[0].verdict == "holds"


def test_conditions_are_no_steps(check):
    assert check(r"If $i = j$ and $y_j = 1$ for $k = 1, \dots, K$, then $\sum_{k=1}^K x_k$ is large.") == []


@pytest.mark.parametrize(
    "broken", [r"a = \foo{b}", "a = (b", r"a = \frac{b}", "a = " + "(" * 500 + "b" + ")" * 500]
)
def test_an_unreadable_formula_costs_one_finding(check, broken):
    assert places(check(f"$${broken}$$\n$${FALSE}$$")) == [(1, "unchecked"), (2, "wrong")]


def test_a_lost_delimiter_does_not_cost_the_rest(check):
    findings = check(f"$$ {TRUE}\n\nThese are some plain words.\n\n$$ {FALSE} $$\n")
    assert places(findings) == [(1, "holds"), (5, "wrong")]


def test_damage_from_copying_is_repaired_and_reported(check):
    findings = check(
        r"$$\hat{y}i = \frac{e^{z_i}}{\sum{j=1}^{C} e^{z_j}}$$"
        r"$$\frac{\partial \hat{y}_i}{\partial z_j} = \hat{y}i (δ{ij} − \hat{y}_j)$$"
    )
    assert findings[1].proved
    assert "lost `_`" in findings[1].message
    assert "Unicode" in findings[1].message


def test_macros(check):
    text = (
        "\\newcommand{\\pd}[2][x]{\\frac{\\partial #2}{\\partial #1}} \\def\\sq#1{#1^2}\n"
        "\\DeclareMathOperator{\\sg}{sigmoid}"
        "\\newcommand{\\be}{\\begin{equation}} \\def\\ee{\\end{equation}}\n"
        "\\be \\pd{\\sq{x}} =\n 2 x \\ee\n"
        "$\\pd[u]{\\sg(u)} = \\sg(u) (1 + \\sg(u))$"
    )
    assert places(check(text, "a.tex")) == [(4, "holds"), (5, "wrong")]


@pytest.mark.parametrize("body", [r"\a", r"\a\a", r"x\a\a\a\a"])
def test_a_runaway_macro_costs_one_finding(check, body):
    assert places(check(f"\\def\\a{{{body}}}\n$y = \\a$\n${FALSE}$", "a.tex")) == [
        (2, "unchecked"),
        (3, "wrong"),
    ]


def test_input_is_followed_inside_the_folder_only(tmp_path):
    folder = tmp_path / "paper"
    folder.mkdir()
    (tmp_path / "outside.tex").write_text(f"${FALSE}$")
    (folder / "link.tex").symlink_to(tmp_path / "outside.tex")
    (folder / "a.tex").write_text("$\\frac{df}{dx} = \\two x$ \\input{main}")
    (folder / "main.tex").write_text(
        "\\def\\two{2} $f = x^2$ \\input{a} \\input{../outside} \\input{link} \\input{no}"
    )
    findings = check_notes(folder / "main.tex")
    assert [(finding.path.name, finding.verdict) for finding in findings] == [
        ("main.tex", "definition"),
        ("a.tex", "holds"),
        *[("main.tex", "unchecked")] * 3,
    ]
    assert ["outside the project" in finding.message for finding in findings[2:]] == [True, True, False]


def test_a_folder_counts_an_included_file_once(tmp_path):
    (tmp_path / "a.tex").write_text("$x + x = \\two x$")
    (tmp_path / "main.tex").write_text("\\def\\two{2} \\input{a}")
    assert places(check_notes(tmp_path)) == [(1, "holds")]


def test_notebooks(check):
    cells = [
        {"cell_type": "markdown", "source": "$f = x^2$"},
        {"cell_type": "code", "source": [f"# ${FALSE}$"]},
        {"cell_type": "markdown", "source": ["Then\n", "$\\frac{df}{dx} = 2 x$"]},
    ]
    findings = check(json.dumps({"cells": cells}), "a.ipynb")
    assert [(f.cell, f.line, f.verdict) for f in findings] == [(1, 1, "definition"), (3, 2, "holds")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_encodings_change_no_verdict(check, tmp_path, encoding):
    text = "소프트맥스\n$$p_i = e^{z_i} / \\sum_k e^{z_k}$$\n"
    text += "i≠j일 때\n$$\\partial p_i / \\partial z_j = -p_i p_j$$\n"
    (tmp_path / "saved.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert (
        places(check_notes(tmp_path / "saved.txt"))
        == places(check(text))
        == [(2, "definition"), (4, "conditional")]
    )


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [("a.ipynb", "{", "not a Jupyter notebook"), ("a.md", "x" * (MAX_CHARACTERS + 1), "split it")],
    ids=["notebook", "size"],
)
def test_unusable_files(check, name, text, reason):
    with pytest.raises(FormulaError, match=reason):
        check(text, name)
