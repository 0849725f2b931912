"""The mark by which we know our own files.

It holds a checksum of the rest of the file, so a file that someone has edited no longer counts as ours. It
travels in the file, and so survives a copy or a git checkout.
"""

import hashlib
import re
import struct
import zlib

_MARK = b"Written by gradsteps, checksum "
_FOUND = re.compile(re.escape(_MARK) + rb"[0-9a-f]{16}")
_COMMENTS = {
    "text": b"\n%s\n",
    "tex": b"%% %s\n",
    "pdf": b"%% %s\n",
    "py": b"# %s\n",
    "md": b"<!-- %s -->\n",
    "html": b"<!-- %s -->\n",
}
_BINARY = (b"%PDF", b"\x89PNG")


def sealed(content: str | bytes, format: str) -> bytes:
    """The bytes of a file with the mark in a comment. `format` is text, tex, pdf, py, md, html or png."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    # In a PDF and a PNG, these are the places where an insertion moves nothing that is pointed at.
    places = {"text": len(data), "pdf": data.rfind(b"startxref"), "png": data.rfind(b"IEND") - 4}
    place = places.get(format, 0)
    return data[:place] + _comment(_mark(data), format) + data[place:]


def has_mark(data: bytes) -> bool:
    return bool(_FOUND.search(data))


def is_intact(data: bytes) -> bool:
    """Whether we wrote these bytes and nobody has changed them since."""
    data = _portable(data)
    marks = _FOUND.findall(data)
    return any(
        _mark(data.replace(_comment(mark, format), b"", 1)) == mark
        for mark in {*marks[:1], *marks[-1:]}
        for format in (*_COMMENTS, "png")
    )


def _mark(data: bytes) -> bytes:
    return _MARK + hashlib.sha256(_portable(data)).hexdigest()[:16].encode()


def _portable(data: bytes) -> bytes:
    """git may change the line endings of text, which is no edit."""
    return data if data.startswith(_BINARY) else data.replace(b"\r\n", b"\n")


def _comment(mark: bytes, format: str) -> bytes:
    if format != "png":
        return _COMMENTS[format] % mark
    chunk = b"tEXtComment\0" + mark
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
