import re
import subprocess
import sys

import numpy as np
import pytest

from derive import functions
from derive.catalogue import items
from verify.builtin import command, gradients, readback, suite
from verify.cli import main


def test_the_whole_command_passes_and_writes_its_report(tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "-m", "verify", "--report", "out/checks.html"],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    for name, item in items().items():
        for row in ["value", *(f"by {', '.join(wrt)}" for wrt in item.derivatives)]:
            assert re.search(rf"^{name}: {row} +\S+e\S+ +\S+e\S+ +pass$", done.stdout, re.MULTILINE)
    assert (tmp_path / "out/checks.html").read_text("utf-8").count("<img") == 2


@pytest.fixture
def quick(monkeypatch):
    """One core, one catalogue entry, one number of classes, and no latex2sympy2."""
    monkeypatch.setattr(command, "spare_cores", lambda: 0)
    monkeypatch.setattr(command, "collect_garbage_rarely", lambda: None)
    monkeypatch.setattr(suite, "items", lambda: {"softmax": items()["softmax"]})
    monkeypatch.setattr(gradients, "CLASS_COUNTS", (3,))
    monkeypatch.setattr(readback, "find_spec", lambda name: None)


def test_a_missing_extra_is_skipped_and_named(quick, capsys):
    assert main([]) == 0
    output = capsys.readouterr().out
    assert "0 failed, 3 skipped" in output and "latex2sympy2 is not installed" in output


def test_a_fault_exits_with_1(quick, monkeypatch, capsys):
    monkeypatch.setattr(functions, "hardmax", np.zeros_like)
    assert main([]) == 1
    assert "FAIL: hardmax" in capsys.readouterr().out


def test_a_function_that_raises_still_gives_a_table_and_a_report(quick, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(functions, "linear_grads", lambda *arguments: 1 / 0)
    assert main(["--report", str(tmp_path / "checks.md")]) == 1
    assert "ZeroDivisionError" in capsys.readouterr().out
    assert "ZeroDivisionError" in (tmp_path / "checks.md").read_text("utf-8")


def test_another_file_is_overwritten_only_by_force(quick, capsys, tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("mine")
    assert main(["--report", str(path)]) == 2
    assert "--force" in capsys.readouterr().err and path.read_text() == "mine"
    assert main(["--report", str(path), "--force"]) == 0
    assert "0 failed" in path.read_text("utf-8")


def test_an_unknown_format_is_refused_before_any_check(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--report", "checks.docx"])
    output = capsys.readouterr()
    assert stop.value.code == 2 and ".html" in output.err and not output.out
