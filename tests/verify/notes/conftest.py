import pytest

from verify import check_notes
from verify.notes.judging.messages import FAULT
from verify.notes.reading.building import read_document


@pytest.fixture
def check(tmp_path):
    """Check a document given as text."""

    def run(text, name="notes.md"):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        findings = check_notes(path)
        assert not any(FAULT in finding.message for finding in findings)
        return findings

    return run


@pytest.fixture
def equations(check):
    """Check some displayed equations, one a line. A line of prose starts with `!`."""
    return lambda *lines: check(
        "\n".join(line.removeprefix("!") if line[0] in "#<!" else f"$${line}$$" for line in lines)
    )


@pytest.fixture
def write(tmp_path):
    """Write files, and return the path of the first."""

    def run(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return tmp_path / next(iter(files))

    return run


@pytest.fixture
def read(write):
    """Read a document given as text, without judging it."""
    return lambda text, name="notes.md": read_document(write({name: text}))


@pytest.fixture
def equations_in():
    """The chains of a document, as text."""
    return lambda document: [
        " = ".join(member.latex for member in chain.members)
        for chain in document.chains
        if any(member.relation == "=" for member in chain.members)
    ]
