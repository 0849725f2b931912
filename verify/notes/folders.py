"""Find the documents in a folder, and check many of them on every core."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from verify.notes.checker import Checked, check_document
from verify.notes.reading.file_types import KINDS, NOT_READ
from verify.notes.reading.pages import TypedText
from verify.notes.reading.project import is_main, real_path

SECONDS_ALONE = 1.0  # a worker takes about this long to start, so a shorter job is done without any

_NOT_THE_AUTHORS = ("node_modules", "site-packages", "__pycache__", "__MACOSX", "_build", "_site", "_book")
_SYSTEM_FILES = (".", "~$", "#")


@dataclass
class Listing:
    documents: list[Path] = field(default_factory=list)
    not_read: list[Path] = field(default_factory=list)  # documents of other kinds
    errors: list[OSError] = field(default_factory=list)


def documents_in(path: Path) -> Listing:
    """The path itself, or the documents in a folder, without hidden, installed and generated ones."""
    if not os.path.isdir(path):
        return Listing([path])
    listing, found = Listing(), []
    for folder, folders, files in os.walk(path, onerror=listing.errors.append):
        folders[:] = [
            name
            for name in folders
            if name[0] != "."
            and name not in _NOT_THE_AUTHORS
            and not os.path.exists(Path(folder, name, "pyvenv.cfg"))
        ]
        found += [Path(folder, name) for name in files if not name.startswith(_SYSTEM_FILES)]
    for file in sorted(filter(os.path.isfile, found)):
        if file.suffix.lower() in KINDS:
            listing.documents.append(file)
        elif file.suffix.lower() in NOT_READ:
            listing.not_read.append(file)
    return listing


def check_files(
    files: Sequence[Path],
    given: Path | TypedText | None,
    macros: Sequence[Path],
    on_progress: Callable[[Path], object] = lambda path: None,
) -> list[Checked]:
    """In the order of `files`. A file that another includes counts only there."""
    check = partial(check_document, given=given, macros=macros)
    # LaTeX chapters wait, since most are checked as part of their main file.
    chapters = {file for file in files if len(files) > 1 and file.suffix == ".tex" and not is_main(file)}
    results: dict[Path, Checked] = {}
    for are_chapters in (False, True):
        covered = {file for checked in results.values() for file in checked.files}
        pending = [file for file in files if (file in chapters) == are_chapters]
        for file in pending:
            if real_path(file) in covered:
                on_progress(file)
        for checked in _each(check, [file for file in pending if real_path(file) not in covered]):
            results[checked.path] = checked
            on_progress(checked.path)
    return _counted_once([results[file] for file in files if file in results])


def _each(check: Callable[[Path], Checked], files: list[Path]) -> Iterator[Checked]:
    start = time.monotonic()
    for done, file in enumerate(files):
        # A caller that is a worker already shares out the cores, and may not be allowed children.
        is_long = time.monotonic() - start >= SECONDS_ALONE and len(files) - done > 1
        if is_long and multiprocessing.parent_process() is None:
            yield from _in_workers(check, files[done:])
            return
        yield check(file)


def _in_workers(check: Callable[[Path], Checked], files: list[Path]) -> Iterator[Checked]:
    import loky  # its workers do not run the caller's script again, so that needs no `__main__` guard

    count = min(loky.cpu_count(), len(files))
    if count == 1:
        yield from map(check, files)
        return
    workers = loky.ProcessPoolExecutor(count, env={"OMP_NUM_THREADS": "1"})
    try:
        yield from workers.map(check, files)
    finally:
        workers.shutdown(kill_workers=True)


def _counted_once(results: list[Checked]) -> list[Checked]:
    covered: set[Path] = set()
    kept = {}
    for checked in sorted(results, key=lambda checked: -len(checked.files)):
        if real_path(checked.path) in covered:
            continue
        repeated = {page.source.path for page, _ in checked.pages}
        repeated = {path for path in repeated if real_path(path) in covered}
        kept[checked.path] = replace(
            checked,
            findings=[finding for finding in checked.findings if finding.path not in repeated],
            pages=[pair for pair in checked.pages if pair[0].source.path not in repeated],
        )
        covered |= checked.files
    return [kept[checked.path] for checked in results if checked.path in kept]


def without(files: Sequence[Path], other: Path | TypedText | None) -> list[Path]:
    """The files, each once, but for `other`."""
    unique = {real_path(file): file for file in reversed(files)}
    left_out = real_path(other) if isinstance(other, Path) else None
    return [
        file
        for file in dict.fromkeys(files)
        if unique[real_path(file)] == file and real_path(file) != left_out
    ]
