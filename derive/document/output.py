"""Writing files: all of them whole or none, and never over someone's work."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from derive.document.seal import has_mark, is_intact
from derive.errors import OutputError


def write_files(files: Mapping[Path, bytes], force: bool = False) -> None:
    """Write each file, making its folder if need be. A symbolic link stays, and its target is written.

    Without `force`, a file is replaced only if it is as we wrote it: see `sealed`.
    """
    changed = {}
    for path, data in files.items():
        with _explained(path):
            if _needs_writing(Path(path), data, force):
                changed[path] = Path(os.path.realpath(path))
    # All is on disk under other names before the first file is replaced.
    with ExitStack() as undo:
        drafts = {}
        for path, target in changed.items():
            with _explained(path):
                drafts[path] = _draft(target, files[path], undo)
        for path, target in changed.items():
            with _explained(path):
                drafts[path].replace(target)
        undo.pop_all()


def _needs_writing(path: Path, data: bytes, force: bool) -> bool:
    """Whether the file differs from `data`. Raises if it may not be replaced."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return True
    if not path.is_file():
        raise OutputError(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'no regular file'}")
    if force:
        return True
    old = path.read_bytes()
    if old == data:
        return False
    if old and not is_intact(old):  # an empty file, as mktemp makes, holds nothing to lose
        why = "has been edited since gradsteps wrote it" if has_mark(old) else "was not written by gradsteps"
        raise OutputError(f"{path} {why}. Choose another path, or overwrite it with --force.")
    if not mode & stat.S_IWUSR:
        raise OutputError(f"{path} is read-only. Choose another path, or overwrite it with --force.")
    return True


def _draft(target: Path, data: bytes, undo: ExitStack) -> Path:
    """Write `data` beside `target`, and tell `undo` how to remove all that this made."""
    for folder in reversed(target.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, folder)
    draft = target.with_name(f".gradsteps-{secrets.token_hex(8)}")
    with draft.open("xb") as stream:
        undo.callback(draft.unlink, missing_ok=True)
        if target.exists():
            shutil.copymode(target, draft)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return draft


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
