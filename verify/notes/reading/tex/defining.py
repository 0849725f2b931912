"""The commands that define macros."""

import re
from collections.abc import Iterator

from verify.notes.reading.tex.input import COMMAND, Input
from verify.notes.reading.tex.macros import Macro, Macros, Parameter, parameters

Definition = tuple[str, Macro | None]  # None makes the name undefined

# Classes restyle these in terms of TeX's innards. What they mean does not change.
_KEPT = re.compile(
    r"\\(?:begin|end|left|right|[dt]?frac|sqrt|text|label|tag|item|input|include|usepackage|csname|[\[\]()\\]"
    r"|part|chapter|(?:sub)*section|paragraph|(?:eq)?ref|q?quad|def|let|(?:re)?newcommand"
    r"|(?:begin|end)\{(?:document|equation|align|gather|multline|eqnarray|cases|[pb]?matrix)\*?\})"
)


class _Malformed(Exception):
    pass


def definitions(command: str, source: Input, macros: Macros) -> list[Definition]:
    """Read what follows a defining command."""
    try:
        found = list(DEFINERS[command](source, macros))
    except _Malformed:
        return []
    keeps_the_old = "provide" in command.lower()
    return [
        (name, macro)
        for name, macro in found
        if not _KEPT.fullmatch(name) and not (keeps_the_old and macros.is_defined(name))
    ]


def _argument(source: Input) -> str:
    argument = source.argument()
    if argument is None:
        raise _Malformed
    return argument.text


def _name(source: Input) -> str:
    source.take(r"\*")
    return _argument(source).strip()


def _counted(source: Input) -> tuple[Parameter, ...]:
    """`[2][default]`"""
    count = source.take(r"\[\s*(\d)\s*\]")
    default = source.bracketed() if count else None
    optional = (Parameter("bracketed", "[]", default.text),) if default else ()
    return optional + (Parameter("plain"),) * ((int(count[1]) if count else 0) - len(optional))


def _command(source: Input, macros: Macros) -> Iterator[Definition]:
    name, counted = _name(source), _counted(source)
    yield name, Macro(_argument(source), counted)


def _document_command(source: Input, macros: Macros) -> Iterator[Definition]:
    name, specified, body = _name(source), parameters(_argument(source)), _argument(source)
    yield name, None if specified is None else Macro(body, specified)


def _environment(source: Input, macros: Macros) -> Iterator[Definition]:
    name, counted = _name(source), _counted(source)
    yield rf"\begin{{{name}}}", Macro(_argument(source), counted)
    yield rf"\end{{{name}}}", Macro(_argument(source))


def _operator(source: Input, macros: Macros) -> Iterator[Definition]:
    yield _name(source), Macro(rf"\operatorname{{{_argument(source)}}}")


def _paired_delimiter(source: Input, macros: Macros) -> Iterator[Definition]:
    name, left, right = _name(source), _argument(source), _argument(source)
    yield name, Macro(rf"\left{left} #3 \right{right}", parameters("s o m") or ())


def _def(source: Input, macros: Macros) -> Iterator[Definition]:
    name, pattern = _argument(source), source.take(r"[^{}$]{0,200}(?=\{)")
    if pattern is None:
        raise _Malformed
    before, *delimiters = (part.strip() for part in re.split(r"#+[1-9]", pattern[0]))
    listed = [Parameter("literal", before)] if before else []
    listed += [Parameter("until", delimiter) if delimiter else Parameter("plain") for delimiter in delimiters]
    yield name, Macro(_argument(source), tuple(listed))


def _expanded_def(source: Input, macros: Macros) -> Iterator[Definition]:
    r"""`\edef` takes the meanings of the moment."""

    def meaning(command: re.Match[str]) -> str:
        known = macros.defined.get(command[0])
        is_plain = known and isinstance(known.body, str) and not known.parameters and len(known.body) < 1000
        return f"{known.body} " if known and is_plain else command[0]

    for name, macro in _def(source, macros):
        assert macro is not None
        yield name, Macro(re.sub(COMMAND, meaning, str(macro.body)), macro.parameters)


def _let(source: Input, macros: Macros) -> Iterator[Definition]:
    name = _name(source)
    source.take("=")
    other = _argument(source).strip()
    if other in (r"\relax", r"\undefined", r"\@undefined"):
        yield name, None
    else:
        yield name, macros.defined.get(other) or Macro(other, is_alias=True)


def _switch(source: Input, macros: Macros) -> Iterator[Definition]:
    name = _name(source)
    yield name, Macro(r"\iffalse", is_alias=True)
    for value in ("true", "false"):
        yield f"\\{name[3:]}{value}", Macro(rf"\let{name}\if{value}")


DEFINERS = {
    f"\\{name}": read
    for read, names in {
        _command: "newcommand renewcommand providecommand DeclareRobustCommand newrobustcmd",
        _document_command: "NewDocumentCommand RenewDocumentCommand ProvideDocumentCommand "
        "DeclareDocumentCommand",
        _environment: "newenvironment renewenvironment",
        _operator: "DeclareMathOperator",
        _paired_delimiter: "DeclarePairedDelimiter",
        _def: "def gdef",
        _expanded_def: "edef xdef",
        _let: "let LetLtxMacro NewCommandCopy",
        _switch: "newif",
    }.items()
    for name in names.split()
}
