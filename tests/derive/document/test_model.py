import subprocess
import sys

import pytest

from derive.document import Calculation, Document, Equations, Figure, Heading, Math, Table, prose, render


def test_prose_splits_at_dollar_signs():
    assert prose("using $y = 1$ twice") == ("using ", Math("y = 1"), " twice")


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: prose("costs $5"), "not closed"),
        (lambda: Heading("a", 4), "level"),
        (lambda: Equations("x = 1"), "list"),
        (lambda: Calculation("x", []), "one step"),
        (lambda: Table(["a", "b"], [["1"]]), "2 cells"),
        (lambda: Document("", [Figure("a", "", print), Figure("a", "", print)]), "different names"),
        (lambda: render(Document("", []), "docx"), "docx"),
    ],
)
def test_misuse_is_named(build, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        build()


def test_import_is_light():
    code = "import sys, derive.document; print(sorted({'sympy', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
