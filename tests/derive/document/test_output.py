import os
import random

import pytest

from derive.document import OutputError, document_files, sealed, write_files

OLD, NEW = sealed("old\n", "py"), sealed("new\n", "py")
SAMPLES = {
    **dict.fromkeys(["text", "tex", "md", "html", "py"], b"first\nsecond\n"),
    "pdf": b"%PDF-1.5\nobjects\r\nstartxref\n9\n%%EOF\n",
    "png": b"\x89PNG\r\n\x1a\nchunks\0\0\0\0IEND\xaeB`\x82",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("format", SAMPLES)
def test_our_own_file_is_replaced(path, format):
    path.write_bytes(sealed(SAMPLES[format], format))
    write_files({path: NEW})
    assert path.read_bytes() == NEW
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("format", SAMPLES)
def test_any_edit_protects_a_file(path, format):
    rng, ours = random.Random(0), sealed(SAMPLES[format], format)
    for place in range(len(ours) + 1):
        edited = ours[:place] + rng.choice([b"!", b" "]) + ours[place:]
        path.write_bytes(edited)
        with pytest.raises(OutputError, match="--force"):
            write_files({path: NEW})
        assert path.read_bytes() == edited


@pytest.mark.parametrize(("content", "cause"), [(b"mine", "not written by"), (OLD + b"more", "edited")])
def test_force_overwrites_what_is_otherwise_refused(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(OutputError, match=cause):
        write_files({path: NEW})
    write_files({path: NEW}, force=True)
    assert path.read_bytes() == NEW


@pytest.mark.parametrize(
    "content", [OLD.replace(b"\n", b"\r\n"), b""], ids=["checked out with CRLF", "empty"]
)
def test_a_file_with_nothing_to_lose_is_replaced(path, content):
    path.write_bytes(content)
    write_files({path: NEW})
    assert path.read_bytes() == NEW


def test_one_refusal_stops_the_whole_set(tmp_path, document):
    (tmp_path / "a-regions.png").write_bytes(b"a photo")
    with pytest.raises(OutputError, match="a-regions.png"):
        write_files(document_files(document, tmp_path / "a.md"))
    assert os.listdir(tmp_path) == ["a-regions.png"]


def test_a_full_disk_leaves_all_as_it_was(path, tmp_path, monkeypatch):
    outcomes = iter([None, OSError(28, "No space left on device")])

    def fsync(descriptor):
        if error := next(outcomes):
            raise error

    path.write_bytes(OLD)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OutputError, match="No space"):
        write_files({path: NEW, tmp_path / "new" / "folder" / "b": NEW})
    assert path.read_bytes() == OLD
    assert list(tmp_path.iterdir()) == [path]


def test_missing_folders_are_made(path):
    write_files({path / "a" / "b": NEW})
    assert (path / "a" / "b").read_bytes() == NEW


def test_a_link_stays_and_its_target_is_protected(path, tmp_path):
    target = tmp_path / "target"
    target.write_bytes(b"mine")
    path.symlink_to(target)
    with pytest.raises(OutputError, match="--force"):
        write_files({path: NEW})
    write_files({path: NEW}, force=True)
    assert path.is_symlink() and target.read_bytes() == NEW


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)])
def test_even_force_replaces_only_files(path, make):
    make(path)
    with pytest.raises(OutputError, match="cannot write"):
        write_files({path: NEW}, force=True)


def test_a_file_where_a_folder_should_be(path):
    path.write_bytes(OLD)
    with pytest.raises(OutputError, match="Not a directory"):
        write_files({path / "a": NEW})


def test_permissions_are_kept(path):
    path.write_bytes(OLD)
    path.chmod(0o640)
    write_files({path: NEW})
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_is_refused(path):
    path.write_bytes(OLD)
    path.chmod(0o444)
    with pytest.raises(OutputError, match="read-only"):
        write_files({path: NEW})


@pytest.mark.parametrize(("name", "count"), [("a.txt", 1), ("a.HTML", 1), ("a.tex", 2), ("a.md", 2)])
def test_figures_lie_beside_tex_and_markdown(document, tmp_path, name, count):
    assert len(document_files(document, tmp_path / name)) == count


def test_an_unknown_suffix_is_named(document):
    with pytest.raises(OutputError, match="a.docx"):
        document_files(document, "a.docx")
