"""The one place where a user's bytes become text."""

import os
from pathlib import Path
from typing import BinaryIO

from derive.errors import FormulaError

MAX_FILE_BYTES = 20_000_000


def read_text(path: str | os.PathLike[str]) -> str:
    """The file's text in whatever encoding it has, with no BOM and with `\\n` line ends.

    Raises OSError if it cannot be opened, and FormulaError if it is not text or is over MAX_FILE_BYTES.
    """
    with Path(path).open("rb") as file:
        return read_stream(file, str(path))


def read_stream(stream: BinaryIO, name: str) -> str:
    """As `read_text`, for a stream such as standard input. Errors call it `name`."""
    import chardet  # takes time to load

    data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise FormulaError(f"{name} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
    encoding = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MAX_FILE_BYTES, prefer_superset=True
    )["encoding"]
    if encoding is None:
        raise FormulaError(f"{name} is not a text file, or holds control characters; save it as UTF-8")
    return with_plain_line_ends(data.decode(encoding, "replace"))


def with_plain_line_ends(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
