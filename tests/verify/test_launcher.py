import os
import subprocess
import sys

import numpy as np
import pytest

from verify.launcher import main


@pytest.mark.parametrize("tool", [["derive"], ["verify"], ["verify", "notes"]])
def test_help_names_the_command_as_it_was_called(tool, capsys):
    with pytest.raises(SystemExit):
        main([*tool, "--help"])
    output = capsys.readouterr().out
    assert output.startswith(f"usage: gradsteps {' '.join(tool)}")
    assert "python -m" not in output


def test_the_exit_status_is_the_tools():
    assert [main(["verify", "notes", "-e", f"-2-2=-{n}"]) for n in (4, 5)] == [0, 1]


def test_a_page_is_utf8_in_any_locale():
    command = [sys.executable, "-m", "derive", "softmax", "--format", "html"]
    output = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "∂" in output.stdout.decode("utf-8")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk():
    with open("/dev/full", "w") as full:
        done = subprocess.run([sys.executable, "-m", "derive", "--list"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"error: cannot write the output: No space left on device\n")


def test_a_damaged_archive(tmp_path, capsys):
    path = tmp_path / "x.npz"
    np.savez_compressed(path, w=np.arange(500.0))
    data = path.read_bytes()
    path.write_bytes(data[:60] + bytes(40) + data[100:])
    assert main(["verify", "gradient", "a.py:f", "a.py:g", "--at", str(path)]) == 2
    assert capsys.readouterr().err.startswith(f"error: {path} is damaged")
