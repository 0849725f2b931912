"""`python -m verify`: hand the arguments to the command that they name.

A command is a module with `add_arguments(parser)` and `run(options) -> int`, and its docstring is
its help. Only the one that is called is imported, so that none waits for another's libraries.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from derive import __version__
from derive.console import run_in_console

SUBCOMMANDS = {"gradient": "verify.gradient.command", "notes": "verify.notes.command"}
DEFAULT_COMMAND = "verify.builtin.command"

OVERVIEW = """\
subcommands, each with its own --help:
  notes       check the derivations in Markdown, LaTeX, notebooks and more, step by step
  gradient    check a gradient written in Python against finite differences

examples:
  %(prog)s
  %(prog)s notes homework.md
  %(prog)s gradient model.py:loss model.py:grad --shape 5,4

exit status: 0 all is well, 1 something is wrong, 2 the call or the input is unusable"""


def main(arguments: Sequence[str] | None = None, program: str = "python -m verify") -> int:
    """Run the command line and return its exit status."""
    return run_in_console(lambda: _dispatch(list(sys.argv[1:] if arguments is None else arguments), program))


def _dispatch(arguments: list[str], program: str) -> int:
    parser = argparse.ArgumentParser(program, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"gradsteps {__version__}")
    if arguments == ["--version"]:
        parser.parse_args(arguments)  # exits, before any command is imported
    if arguments and not arguments[0].startswith("-"):
        name = arguments.pop(0)
        if name not in SUBCOMMANDS:
            parser.error(f"unknown subcommand {name!r}: choose from {', '.join(SUBCOMMANDS)}")
        parser.prog, module = f"{program} {name}", SUBCOMMANDS[name]
    else:
        parser.epilog, module = OVERVIEW, DEFAULT_COMMAND
    command = import_module(module)
    parser.description = (command.__doc__ or "").replace("python -m verify", program)
    command.add_arguments(parser)
    return command.run(parser.parse_args(_with_equations_attached(arguments)))


def _with_equations_attached(arguments: list[str]) -> list[str]:
    """argparse would take the `-x=1` of `-e -x=1` for an option."""
    attached: list[str] = []
    for argument in arguments:
        is_equation = attached[-1:] == ["-e"] and argument.startswith("-")
        attached.append(f"{attached.pop()}={argument}" if is_equation else argument)
    return attached
