"""The document's own macros: collected in order, and expanded within bounds."""

import re
from dataclasses import dataclass

from derive.syntax.tokens import matching_braces
from verify.notes.reading.traced import Traced

MAX_DEPTH = 20
MAX_EXPANSION = 10_000  # characters that one use of a macro may produce
MAX_GROWTH = 8  # and how many times larger all uses together may make a page

_COMMAND = re.compile(r"\\(?:[a-zA-Z]+|.)", re.DOTALL)
_DEFINITION = re.compile(
    r"""
      \\(?P<how>(?:re)?newcommand|providecommand|DeclareMathOperator|DeclarePairedDelimiter)\*?\s*+
        \{?\s*+(?P<name>\\(?:[a-zA-Z]+|\d))\s*+\}?
        \s*+(?:\[(?P<count>\d)\])? \s*+(?:\[(?P<default>[^\]\n]*)\])?
    | \\g?def\s*(?P<defined>\\(?:[a-zA-Z]+|\d))(?P<parameters>(?:\#\d)*)
    """,
    re.VERBOSE,
)
_ARGUMENT = re.compile(r"\s*(\\[a-zA-Z]+|\\.|[^}])", re.DOTALL)
_OPTION = re.compile(r"\s*\[([^\]\n]{0,200})\]")
# What widely used packages, MathJax and KaTeX define.
_STANDARD = r"""
\def\R{\mathbb{R}} \def\Re{\mathbb{R}} \def\reals{\mathbb{R}} \def\grad{\nabla} \def\dd{\mathrm{d}}
\def\pdv#1#2{\frac{\partial #1}{\partial #2}} \def\dv#1#2{\frac{d #1}{d #2}} \def\vb#1{\mathbf{#1}}
\def\norm#1{\lVert #1 \rVert} \def\abs#1{\lvert #1 \rvert} \def\emph#1{\text{#1}} \def\fbox#1{#1}
"""


@dataclass(frozen=True)
class _Macro:
    body: str
    count: int = 0
    default: str | None = None  # of an optional first argument


class _Runaway(Exception):
    pass


class Macros:
    def __init__(self) -> None:
        self._defined: dict[str, _Macro] = {}
        self._room = self._room_on_page = 0
        self.expand(Traced.at(_STANDARD, 0))

    def expand(self, page: Traced) -> Traced:
        """The page without its definitions and with each use expanded.

        A use past the limits stays as it is.
        """
        self._room_on_page = MAX_EXPANSION + MAX_GROWTH * len(page.text)
        return self._expand(page, 0)

    def _expand(self, content: Traced, depth: int) -> Traced:
        reader, parts, done = _Reader(content), [], 0
        while command := _COMMAND.search(content.text, reader.position):
            if definition := _DEFINITION.match(content.text, command.start()):
                reader.position = definition.end()
                self._define(definition, reader)
                expansion = Traced("", [])
            else:
                reader.position = command.end()
                if command[0] not in self._defined:
                    continue
                if depth == 0:
                    self._room = min(MAX_EXPANSION, self._room_on_page)
                try:
                    expansion = self._use(command, reader, depth)
                except _Runaway:
                    if depth:
                        raise
                    continue
            parts += [content[done : command.start()], expansion]
            done = reader.position
        return Traced.join([*parts, content[done:]]) if parts else content

    def _define(self, match: re.Match[str], reader: "_Reader") -> None:
        body = reader.argument().text
        if match["how"] == "DeclareMathOperator":
            macro = _Macro(rf"\operatorname{{{body}}}")
        elif match["how"] == "DeclarePairedDelimiter":
            macro = _Macro(rf"\left{body} #1 \right{reader.argument().text}", 1)
        else:
            macro = _Macro(body, int(match["count"] or len(match["parameters"] or "") // 2), match["default"])
        self._defined[match["name"] or match["defined"]] = macro

    def _use(self, command: re.Match[str], reader: "_Reader", depth: int) -> Traced:
        macro, origin = self._defined[command[0]], reader.content.origins[command.start()]
        arguments = [] if macro.default is None else [reader.option() or Traced.at(macro.default, origin)]
        arguments += [reader.argument() for _ in range(macro.count - len(arguments))]
        if len(macro.body) > self._room:
            raise _Runaway
        parts = []
        for piece in re.split(r"(#[1-9])", macro.body):
            is_parameter = (
                piece.startswith("#") and piece[1:].isdecimal() and 0 < int(piece[1:]) <= macro.count
            )
            parts += [arguments[int(piece[1]) - 1] if is_parameter else Traced.at(piece, origin)]
            parts += [Traced.at(" ", origin)]  # keeps a command from running into the letter after it
            self._room -= len(parts[-2].text) + 1
            self._room_on_page -= len(parts[-2].text) + 1
            if depth >= MAX_DEPTH or self._room < 0:
                raise _Runaway
        return self._expand(Traced.join(parts), depth + 1)


class _Reader:
    def __init__(self, content: Traced) -> None:
        self.content, self.position, self._braces = content, 0, matching_braces(content.text)

    def argument(self) -> Traced:
        match = _ARGUMENT.match(
            self.content.text, self.position + self.content.text.startswith("*", self.position)
        )
        if match is None:
            return Traced("", [])
        start, self.position = match.span(1)
        if start not in self._braces:
            return self.content[start : self.position]
        self.position = self._braces[start] + 1
        return self.content[start + 1 : self.position - 1]

    def option(self) -> Traced | None:
        match = _OPTION.match(self.content.text, self.position)
        if match is None:
            return None
        self.position = match.end()
        return self.content[slice(*match.span(1))]
