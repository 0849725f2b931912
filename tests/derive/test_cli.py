import subprocess
import sys

import numpy as np
import pytest

from derive import __version__, catalogue
from derive.cli import main

LOSS = r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}" + "\n" + r"\text{loss} = -\sum_i y_i \log p_i"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_latex_on_the_command_line(run):
    status, out, _ = run(LOSS, "--wrt", "z", "--assume", r"\sum_i y_i = 1")
    assert status == 0 and "∂loss/∂zⱼ = pⱼ − yⱼ" in out and "\\" not in out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(run, tmp_path, encoding):
    (tmp_path / "loss.tex").write_text(f"% my loss\n\\[\n{LOSS}\n\\]\n", encoding, newline="\r\n")
    assert run("loss.tex", "--wrt", "z") == run(LOSS, "--wrt", "z")


def test_the_only_input_needs_no_wrt(run):
    assert "2xⱼ" in run(r"L = \sum_i x_i^2")[1]


@pytest.mark.parametrize("options", [[], ["--backward"], ["--backward", "--wrt", "z,y"]])
def test_several_inputs_give_the_backward_pass(run, options):
    status, out, _ = run(LOSS, *options)
    assert status == 0 and "backward pass" in out and "∂loss/∂zⱼ" in out and "∂loss/∂y" in out


@pytest.mark.parametrize("wrt", [["--wrt", "z,z"], ["--wrt", "z", "--wrt", "z"]])
def test_hessian(run, wrt):
    assert "∂²L" in run("cross-entropy", *wrt)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([r"L = \sum_i x_j", "--wrt", "x"], "L = \\sum_i x_j\n" + " " * 17 + "^"),
        ([LOSS, "--backward", "--wrt", "p"], "real inputs"),
        (["--backward"], "need a SOURCE"),
        ([LOSS, "--wrt", "w"], "depends on: z, y, p"),
        (["layernorm"], "--list"),
        (["missing/loss.tex"], "not a file"),
        (["--wrt", "z"], "need a SOURCE"),
        (["--format", "py"], "needs a SOURCE"),
    ],
)
def test_unusable_input(run, arguments, message):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "") and message in err


def test_python_output_runs(run, tmp_path):
    assert run("cross-entropy", "-o", "gradient.py")[0] == 0
    module = {}
    exec((tmp_path / "gradient.py").read_text("utf-8"), module)
    assert module["gradient"](z=np.zeros(2), y=np.array([1.0, 0.0])) == pytest.approx([-0.5, 0.5])


def test_the_page_holds_result_steps_checks_and_code(run):
    page = run("attention", "--format", "html")[1]
    assert all(part in page for part in ["Result", "<details", "Checks", "import numpy", "<math"])


def test_a_file_of_the_users_is_kept_unless_forced(run, tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("mine")
    status, _, err = run("softmax", "-o", "notes.md")
    assert status == 2 and "--force" in err and notes.read_text() == "mine"
    assert run("softmax", "-o", "notes.md", "--force")[0] == 0
    assert run("cross-entropy", "-o", "notes.md")[0] == 0


def test_pdf_without_tex_says_what_to_install(run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, _, err = run("softmax", "--format", "pdf")
    assert status == 2 and "texlive" in err


def test_a_fragment_does_not_replace_the_report(run, tmp_path):
    assert run("--fragment")[0] == 0
    assert [path.name for path in (tmp_path / "reports").glob("*.tex")] == [
        "softmax-cross-entropy-fragment.tex"
    ]


def test_a_fragment_has_a_width_and_no_heading(run):
    narrow, wide = (run("layer-norm", "--fragment", *width)[1] for width in ([], ["--width", "16cm"]))
    assert narrow.count("\n") > wide.count("\n") and r"\section" not in narrow and r"\label" in narrow
    assert "\n% Every step" in narrow
    with pytest.raises(SystemExit):
        run("softmax", "--fragment", "--width", "240")
    assert run("softmax", "--width", "240pt")[0] == 2


def test_a_function_without_a_formula_has_a_page_but_no_code(run):
    status, page, _ = run("a = g(w x + b)", "--wrt", "w", "--format", "html")
    assert status == 0 and "import numpy" not in page


def test_list(run):
    assert [line.split()[0] for line in run("--list")[1].splitlines()] == list(catalogue.items())


def test_version_does_not_wait_for_sympy():
    done = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "derive", "--version"], capture_output=True, text=True
    )
    assert done.stdout.strip() == f"gradsteps {__version__}" and "sympy" not in done.stderr
