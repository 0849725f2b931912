import shutil
import subprocess
from pathlib import Path

import pytest

from derive import catalogue
from derive.cli import main

REPORTS = Path(__file__).parents[2] / "reports"
MAIN = "softmax-cross-entropy"
NAMES = [MAIN, *catalogue.items()]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    assert main(["--all", "-o", str(folder)]) == 0
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_the_committed_report_is_current(written, name):
    committed, fresh = ((folder / f"{name}.tex").read_text("utf-8") for folder in (REPORTS, written))
    assert committed == fresh, "run `python -m derive --all` and `python -m derive --format pdf`"


def test_the_main_report_has_its_results_in_order(written):
    text = (written / f"{MAIN}.tex").read_text("utf-8")
    for result in [
        r"148.4 \\ 7.4 \\ 0.4 \\ 20.1",
        "176.3",
        r"0.842 \\ 0.042 \\ 0.002 \\ 0.114",
        r"&= \hat{y}_i &&",
        r"\sigma(z_1 - z_2)",
        r"-\log 0.2 \approx 1.609",
        r"\hat{y}_i (\delta_{ij} - \hat{y}_j)",
        r"\hat{y}_i (1 - \hat{y}_i)",
        r"-\hat{y}_i \hat{y}_j",
        r"-\frac{y_i}{\hat{y}_i}",
        r"\frac{\partial L}{\partial z} = \hat{y} - y",
        r"\hat{y}_j - 1",
        r"\frac{1}{m} (\hat{Y} - Y) (A^{[L-1]})^\top",
    ]:
        assert result in text
        text = text.split(result, 1)[1]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("name", NAMES)
def test_it_compiles_with_nothing_in_the_margin(written, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", f"{name}.tex"]
    done = subprocess.run(command, cwd=written, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]
