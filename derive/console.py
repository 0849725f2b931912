"""What every command line needs from its terminal."""

import io
import os
import sys
from collections.abc import Callable

# What a shell reports for a program ended by SIGINT and by SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141


def run_in_console(command: Callable[[], int]) -> int:
    """Run `command` for its exit status, surviving Ctrl-C, a closed pipe and a terminal that is not UTF-8."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr already has
    try:
        try:
            return command()
        finally:
            print(end="", flush=True)  # meet a closed pipe here, and not at exit
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED
