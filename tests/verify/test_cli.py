"""`python -m verify` and its gradient subcommand, run as users run them."""

import os
import subprocess
import sys

import numpy as np
import pytest

from derive import __version__

MODEL = """
import numpy as np
from neighbour import POWER

def f(x): return np.sum(x**POWER)
def grad(x): return POWER * x ** (POWER - 1)
def flipped(x): return -grad(x)
def noisy(x): return f(x) + np.random.random()
def broken(x): return x.no_such_thing
def f_of_dict(p): return f(p["\\u03b8"])
def flipped_of_dict(p): return {"\\u03b8": flipped(p["\\u03b8"])}

if __name__ == "__main__":
    raise SystemExit("the script ran")
"""


@pytest.fixture
def verify(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/model.py").write_text(MODEL)
    (tmp_path / "code/neighbour.py").write_text("POWER = 4")
    (tmp_path / "typo.py").write_text("def f(x:")
    (tmp_path / "text.npy").write_text("1 2 3")
    np.save(tmp_path / "x.npy", np.arange(3.0))
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.savez(tmp_path / "x.npz", θ=np.arange(3.0))

    def run(arguments, stdout=subprocess.PIPE, **environment):
        command = [sys.executable, "-m", "verify", *arguments.replace("@", "code/model.py:").split()]
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=os.environ | environment,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    return run


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("--version", 0, f"gradsteps {__version__}"),
        ("gradient --help", 0, "examples:"),
        ("gradient @f @grad --shape 5,4 --seed 3", 0, "right:"),
        ("gradient @f @flipped --at x.npy", 1, "sign is flipped"),
        ("gradient @noisy @grad --shape 3", 1, "inconclusive:"),
    ],
)
def test_output_and_status(verify, arguments, status, text):
    done = verify(arguments)
    assert (done.returncode, done.stderr) == (status, "")
    assert text in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gradeint", "unknown subcommand"),
        ("gradient @f @grad", "--shape"),
        ("gradient @f @grad --shape 5,-4", "not a shape"),
        ("gradient @f @grad --shape 100000,100000", "more than"),
        ("gradient @f @grad --shape 3 --seed -1", "whole number"),
        ("gradient @f @absent --shape 3", "defines no 'absent'"),
        ("gradient @f @POWER --shape 3", "must be a function"),
        ("gradient absent.py:f @grad --shape 3", "no file absent.py"),
        ("gradient typo.py @grad --shape 3", "model.py:loss"),
        ("gradient typo.py:f @grad --shape 3", "SyntaxError"),
        ("gradient @f @grad --at absent.npy", "cannot read"),
        ("gradient @f @grad --at text.npy", "numpy.save"),
        ("gradient @f @grad --at objects.npy", "numpy.save"),
    ],
)
def test_unusable_input(verify, arguments, message):
    done = verify(arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_exception_shows_only_the_users_frames(verify):
    done = verify("gradient @broken @grad --shape 3")
    assert done.returncode == 2
    assert "in broken" in done.stderr
    assert done.stderr.count("File ") == 1


def test_terminal_that_is_not_utf8(verify):
    done = verify("gradient @f_of_dict @flipped_of_dict --at x.npz", PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (1, "")
    assert r"x['\u03b8']" in done.stdout


@pytest.mark.parametrize("arguments", ["--version", "gradient @f @grad --shape 3"])
def test_closed_pipe(verify, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = verify(arguments, stdout=writer, PYTHONUNBUFFERED="")
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
