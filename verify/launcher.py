"""The `gradsteps` command. Unlike `python -m`, it never runs a `verify.py` in the current folder."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from derive import __version__

_TOOLS = ("derive", "verify")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        "gradsteps", description="Derive gradients step by step, and verify them."
    )
    parser.add_argument("tool", choices=_TOOLS, help="each has its own --help")
    parser.add_argument("--version", action="version", version=f"gradsteps {__version__}")
    tool = parser.parse_args(arguments[:1]).tool
    return import_module(f"{tool}.cli").main(arguments[1:], f"gradsteps {tool}")
