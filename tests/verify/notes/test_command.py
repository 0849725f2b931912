import io
import json

import pytest

from verify.cli import main

TEXT = "Now $(a + b)^2 = a^2 - 2 a b + b^2$ and $a + a = 2 a$.\n"


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(text, *options, name="a.md"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        status = main(["notes", name, *options])
        assert (tmp_path / name).read_text(encoding="utf-8") == text
        return status, capsys.readouterr().out

    return command


def test_text(run):
    status, output = run(TEXT)
    diagnostic, source, caret, summary = output.splitlines()
    assert status == 1
    assert diagnostic.startswith("a.md:1:18: wrong: change `−2ab` to `2ab`; with a = ")
    assert source[caret.index("^") :].startswith("a^2 - 2")
    assert summary == "2 steps: 1 holds (1 proved), 0 conditional, 0 definition, 0 unchecked, 1 wrong"


def test_json(run):
    first, second = json.loads(run(TEXT, "--format", "json")[1])
    assert {
        "path": "a.md",
        "cell": None,
        "line": 1,
        "verdict": "wrong",
        "proved": False,
    }.items() <= first.items()
    assert second["latex"] == "a + a = 2 a"


def test_annotations_cannot_be_broken_out_of(run):
    output = run("$x = \\% 1$", "--format", "github", name="a,b.md")[1]
    assert output.startswith("::warning file=a%2Cb.md,line=1,col=6,title=unchecked::")
    assert "\\%25" in output


def test_the_documents_text_stays_text_in_html(run, check):
    text = '<img src=x onerror=alert(1)> $\\text{<img a b>} = \\foo{"><img>}$\n' + TEXT
    for html in (run(text, "--format", "html")[1], check(text)._repr_html_()):
        assert "<img" not in html
        assert "<math" in html
        assert "gs-verdict gs-wrong" in html
        assert "change <" in html


def test_strict(run):
    assert run("$x = \\foo$")[0] == 0
    assert run("$x = \\foo$", "--strict")[0] == 1
    assert run("$x = \\foo$ <!-- gradsteps: ignore -->", "--strict")[0] == 0


def test_a_folder_shows_progress_and_survives_a_bad_file(tmp_path, capsys):
    (tmp_path / "a.ipynb").write_text("[")
    (tmp_path / "b.md").write_text(TEXT)
    (tmp_path / "c.csv").write_text(TEXT)
    assert main(["notes", str(tmp_path)]) == 2
    output, errors = capsys.readouterr()
    assert "1 wrong" in output
    assert "[2/2]" in errors
    assert "not a Jupyter notebook" in errors


def test_a_missing_file_or_an_empty_folder(tmp_path, capsys):
    assert main(["notes", str(tmp_path / "no.md")]) == 2
    assert main(["notes", str(tmp_path)]) == 2
    assert capsys.readouterr().out == ""


def test_equations_and_standard_input(write, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("$f + f = 2 x^3$".encode("utf-16"))))
    given = write({"given.md": "$$f = x^3$$"})
    assert main(["notes", "-", "-e", "g = 2 f", "-e", "g - f = x^3", "--given", str(given)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("in <-e>: 2 steps: 1 holds")
    assert lines[1].startswith("in <stdin>: 1 step: 1 holds")


def test_a_folder_has_a_line_for_each_file(write, tmp_path, capsys):
    write({"a.md": TEXT, "b.md": "No answer.", "c.py": "x = 1", "d.docx": ""})
    assert main(["notes", str(tmp_path)]) == 1
    output, errors = capsys.readouterr()
    first, second, total = output.splitlines()[-3:]
    assert first == f"in {tmp_path / 'a.md'}: {total}"
    assert second.endswith("b.md: no equation was found")
    assert "d.docx: a Word file" in errors


def test_an_unknown_macro_is_named_once(run):
    advice = run(r"$a = \vx$, $b = \vx + \vy$, $c = \heartsuit$")[1].splitlines()[-2]
    assert advice.startswith(r"unknown macros: \vx, \vy. ")
    assert "--macros" in advice


def test_wrong_steps_are_annotated_first(run):
    assert run("$x = \\foo$\n" + TEXT, "--format", "github", "--strict")[1].startswith(
        "::error file=a.md,line=2"
    )


@pytest.mark.parametrize("option", ["--given", "--macros"])
def test_a_missing_premise_stops_the_run(run, option):
    assert run(TEXT, option, "no.tex") == (2, "")
