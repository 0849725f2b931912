"""The one place where a user's file becomes text."""

import os
from pathlib import Path

from bs4.dammit import UnicodeDammit

from derive.errors import FormulaError

MAX_FILE_BYTES = 20_000_000


def read_text(path: str | os.PathLike[str]) -> str:
    """The file's text in whatever encoding it has, with no BOM and with `\\n` line ends.

    Raises OSError if it cannot be opened, and FormulaError if it is not text or is over MAX_FILE_BYTES.
    """
    with Path(path).open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise FormulaError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
    # A BOM decides, then this order. Statistical detectors misread short formulas, even in valid UTF-8.
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp949", "cp1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text:
        raise FormulaError(f"{path} is not a text file; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
