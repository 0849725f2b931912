"""Text, given documents and folders."""

import subprocess
import sys

import pytest

from verify.notes import check_notes, check_text

PROBLEM = r"\def\two{2} $$f = x^3 + \two x$$ $$(a + b)^2 = a^2 - 2 a b + b^2$$"
RIGHT, WRONG = r"\frac{df}{dx} = 3 x^2 + \two", r"\frac{df}{dx} = 3 x^2 - \two"


def verdicts(findings):
    return [finding.verdict for finding in findings]


@pytest.mark.parametrize(
    "text",
    [
        "f = x^3\n\\frac{df}{dx} = 3 x\n  \\cdot x",
        r"f = x^3; \frac{df}{dx} = 3 x^2",
        "We take this simple function:\r\nf = x^3\r\n\r\n\\frac{df}{dx} =\r\n3 x^2",
        r"Let $f = x^3$, so $\frac{df}{dx} = 3 x^2$.",
        r"\begin{aligned} f &= x^3 \\ \frac{df}{dx} &= 3 x^2 \end{aligned}",
    ],
)
def test_text(text):
    assert verdicts(check_text(text)) == ["definition", "holds"]


def test_what_is_given_holds_and_gets_no_finding():
    (finding,) = check_text(WRONG, given=PROBLEM)
    assert (finding.verdict, finding.place) == ("wrong", "<text>:1:17")


def test_a_folder_of_answers(write, tmp_path):
    problem = write({"problem.md": PROBLEM, "a.tex": RIGHT, "b.md": f"$${WRONG}$$", "c.txt": WRONG})
    assert verdicts(check_notes(tmp_path, given=problem)) == ["holds", "wrong", "wrong"]


def test_a_folder_holds_every_format_and_no_system_file(write, tmp_path):
    names = ["a.html", "b.org", "c.rst", "._a.md", "~$a.md", "_build/a.html", "env/a.md"]
    write(dict.fromkeys(names, "$a + a = 2 a$") | {"env/pyvenv.cfg": "", "requirements.txt": "numpy==2.0"})
    assert [finding.path.name for finding in check_notes(tmp_path)] == names[:3]


SCRIPT = """
import multiprocessing, sys
from verify.notes import check_notes, folders

folders.SECONDS_ALONE = 0
def check(): print([finding.verdict for finding in check_notes(sys.argv[1])], flush=True)
check()
worker = multiprocessing.get_context("fork").Process(target=check, daemon=True)
worker.start()
worker.join()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_workers_need_no_main_guard_and_a_worker_needs_no_workers(write, tmp_path):
    script = write({"run.py": SCRIPT} | {f"x/{n}.md": f"$2 + 2 = {n}$" for n in (3, 4, 5)})
    done = subprocess.run(
        [sys.executable, script, tmp_path / "x"], capture_output=True, text=True, timeout=120
    )
    assert (done.stdout, done.stderr) == ("['wrong', 'holds', 'wrong']\n" * 2, "")
