import pytest

from verify import check_notes


@pytest.fixture
def check(tmp_path):
    """Check a document given as text."""

    def run(text, name="notes.md"):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return check_notes(path)

    return run


@pytest.fixture
def equations(check):
    """Check some displayed equations, one a line."""
    return lambda *lines: check("\n".join(line if line[0] in "#<" else f"$${line}$$" for line in lines))
