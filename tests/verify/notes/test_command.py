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
    assert diagnostic.startswith("a.md:1:18: wrong: with a = ")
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


def test_strict(run):
    assert run("$x = \\foo$")[0] == 0
    assert run("$x = \\foo$", "--strict")[0] == 1
    assert run("$x = \\foo$ <!-- gradsteps: ignore -->", "--strict")[0] == 0


def test_a_folder_shows_progress_and_survives_a_bad_file(tmp_path, capsys):
    (tmp_path / "a.ipynb").write_text("[")
    (tmp_path / "b.md").write_text(TEXT)
    (tmp_path / "c.py").write_text(TEXT)
    assert main(["notes", str(tmp_path)]) == 2
    output, errors = capsys.readouterr()
    assert "1 wrong" in output
    assert "[2/2]" in errors
    assert "not a Jupyter notebook" in errors


def test_a_missing_file_or_an_empty_folder(tmp_path, capsys):
    assert main(["notes", str(tmp_path / "no.md")]) == 2
    assert main(["notes", str(tmp_path)]) == 2
    assert capsys.readouterr().out == ""
