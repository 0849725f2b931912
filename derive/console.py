"""What every command line needs from its terminal."""

import errno
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress

# What a shell reports for a program ended by SIGINT and by SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def run_in_console(command: Callable[[], int]) -> int:
    """Run `command` for its exit status, surviving Ctrl-C, a closed pipe, a full disk and any terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr already has
    try:
        try:
            return command()
        finally:
            print(end="", flush=True)  # meet a closed pipe here, and not at exit
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        _discard_output()
        with suppress(OSError):
            print(f"error: cannot write the output: {error.strerror}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED


def write_utf8() -> None:
    """For output whose format fixes its encoding. A pipe would otherwise get that of the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _discard_output() -> None:
    """Python flushes once more at exit, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
