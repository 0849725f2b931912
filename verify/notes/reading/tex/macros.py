"""What a macro is, and which ones are in force."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from verify.notes.reading.tex.input import Input
from verify.notes.reading.traced import Traced

_SPECIFIER = re.compile(r"[+!]|([mosg])|([OG])\{((?:[^{}]|\{[^{}]*\})*)\}|([dr])(\S\S)|\S")
_PARAMETER = re.compile(r"(##|#[1-9])")
ENDS_IN_A_COMMAND = re.compile(r"\\[a-zA-Z]+\Z")
_MOST_GROUPS = 255  # as in TeX
NO_VALUE = "-NoValue-"  # what xparse passes for an optional argument that was not given


class Parameter(NamedTuple):
    kind: Literal["plain", "bracketed", "star", "group", "until", "literal"]
    marks: str = ""  # the brackets, or the delimiter
    default: str = NO_VALUE

    def read(self, source: Input) -> Traced | str | None:
        """The argument, or None if the text does not fit."""
        if self.kind == "plain":
            return source.argument()
        if self.kind == "until":
            return source.until(self.marks)
        if self.kind == "literal":
            return "" if source.take(re.escape(self.marks)) else None
        if self.kind == "star":
            return "*" if source.take(r"\*") else ""
        if self.kind == "group":
            return (source.peek(r"\{") and source.argument()) or self.default
        return source.bracketed(*self.marks) or self.default


def parameters(specification: str) -> tuple[Parameter, ...] | None:
    """From xparse's letters, such as `s O{2} m`. None if one of them is not known."""
    found = []
    for match in _SPECIFIER.finditer(specification):
        letter = (match[1] or match[2] or match[4] or "").lower()
        default = NO_VALUE if match[3] is None else match[3]
        if letter in ("o", "d", "r"):
            found.append(Parameter("bracketed", match[5] or "[]", default))
        elif letter:
            found.append(
                Parameter("plain" if letter == "m" else "star" if letter == "s" else "group", "", default)
            )
        elif match[0] not in "+!":
            return None
    return tuple(found)


@dataclass(frozen=True)
class Macro:
    body: str | Callable[..., str]  # a function chooses the body from the text of the arguments
    parameters: tuple[Parameter, ...] = ()
    is_alias: bool = False  # the body is a command with its built-in meaning, as `\let` keeps it
    is_default: bool = False  # ours, and not the author's

    def applied(self, source: Input, origin: int) -> Traced | None:
        """The body with the arguments that follow in `source`, or None if they are missing."""
        arguments = []
        for parameter in self.parameters:
            argument = parameter.read(source)
            if argument is None:
                return None
            if parameter.kind != "literal":
                arguments.append(Traced.at(argument, origin) if isinstance(argument, str) else argument)
        body = self.body if isinstance(self.body, str) else self.body(*(each.text for each in arguments))
        parts = []
        for piece in _PARAMETER.split(body):
            if _PARAMETER.fullmatch(piece) and piece != "##" and int(piece[1]) <= len(arguments):
                parts.append(arguments[int(piece[1]) - 1])
            else:
                parts.append(Traced.at("#" if piece == "##" else piece, origin))
            if ENDS_IN_A_COMMAND.search(parts[-1].text[-40:]):
                parts.append(Traced.at(" ", origin))  # or it would run into a letter after it
        return Traced.join(parts)


class Macros:
    """The definitions in force. One made in a group is undone at its end."""

    def __init__(self, defaults: dict[str, Macro]) -> None:
        self.defined = dict(defaults)
        self.groups: list[tuple[str, dict[str, Macro | None]]] = []  # each one's opener, and what to put back

    def define(self, name: str, macro: Macro | None, is_global: bool = False) -> None:
        if is_global:
            for _, saved in self.groups[-_MOST_GROUPS:]:
                saved.pop(name, None)
        elif self.groups:
            self.groups[-1][1].setdefault(name, self.defined.get(name))
        self._set(name, macro)

    def is_defined(self, name: str) -> bool:
        """As TeX would see it."""
        macro = self.defined.get(name)
        return not macro.is_default if macro else is_standard(name)

    def open(self, opener: str) -> None:
        self.groups.append((opener, {}))

    def close(self, is_brace: bool) -> None:
        """An environment also ends the braces left open in it. A stray brace ends nothing."""
        while self.groups and (not is_brace or self.groups[-1][0] == "{"):
            opener, saved = self.groups.pop()
            for name, macro in saved.items():
                self._set(name, macro)
            if is_brace or opener != "{":
                return

    def _set(self, name: str, macro: Macro | None) -> None:
        if macro is None:
            self.defined.pop(name, None)
        else:
            self.defined[name] = macro


@cache
def is_standard(command: str) -> bool:
    """Whether LaTeX's math or its usual packages have this command, be it understood here or not."""
    from math_core import LatexError, LatexToMathML

    if command in (r"\argmax", r"\argmin", r"\sgn") or re.fullmatch(r"\\[A-Z]", command):
        return False  # renderers know these, but LaTeX does not
    try:
        LatexToMathML(fancy_error=False).convert_with_local_state(command, displaystyle=False)
    except LatexError as error:
        return "Unknown command" not in str(error)
    return True
