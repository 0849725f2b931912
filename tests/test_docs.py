"""The manual's examples run."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in blocks(page, "python"):
        if all(map(find_spec, re.findall(r"^import (torch|jax)\b", block, re.MULTILINE))):
            exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_diagnostic_is_real(capsys, monkeypatch):
    from verify.cli import main

    monkeypatch.chdir(ROOT)
    command, shown = blocks(ROOT / "README.md", "console")[0].split("\n", 1)
    assert main(command.split()[4:]) == 1
    assert capsys.readouterr().out == shown


def test_the_notebook_shows_each_result_as_html(tmp_path):
    shutil.copy(ROOT / "docs" / "homework.md", tmp_path)
    notebook = nbformat.read(ROOT / "docs" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": str(tmp_path)}}).execute()
    derivation, gradient, notes = (cell.outputs[-1].data["text/html"] for cell in notebook.cells[1::2])
    assert "quotient rule" in derivation and "sign" in gradient and "wrong" in notes
