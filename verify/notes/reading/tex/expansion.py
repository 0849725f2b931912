"""Expand a page's macros, within bounds, as TeX or MathJax would."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from derive.syntax.vocabulary import DISPLAY_ENVIRONMENTS
from verify.notes.reading import marks
from verify.notes.reading.tex.defining import DEFINERS, definitions
from verify.notes.reading.tex.input import COMMAND, Frame, Input
from verify.notes.reading.tex.macros import ENDS_IN_A_COMMAND, Macro, Macros, Parameter
from verify.notes.reading.traced import Traced

MAX_DEPTH = 20
MAX_EXPANSION = 10_000  # characters that one use of a macro may produce
MAX_GROWTH = 8  # and how many times larger all uses together may make a page

_ENVIRONMENT = r"\\(?:begin|end)\s*\{(?P<environment>[^{}\\]{1,60})\}"
_IN_MATHJAX = re.compile(rf"{_ENVIRONMENT}|{COMMAND}|{marks.INCLUDE}")
_IN_TEX = re.compile(rf"{_IN_MATHJAX.pattern}|[{{}}]")
_INPUTS = {r"\input", r"\include", r"\subfile", r"\subfileinclude", r"\InputIfFileExists"}
_IMPORTS = {r"\import", r"\subimport", r"\inputfrom", r"\subinputfrom", r"\includefrom", r"\subincludefrom"}
_LOADERS = {
    r"\usepackage": ".sty",
    r"\RequirePackage": ".sty",
    r"\documentclass": ".cls",
    r"\LoadClass": ".cls",
}
_TESTS = {r"\iffalse", r"\iftrue", r"\if", r"\ifdefined", r"\ifx"}
_FRACTIONS = {r"\frac", r"\dfrac", r"\tfrac"}
_BARE_ARGUMENT = rf"(?:\{{[^{{}}]*\}}|\w)?\s*({COMMAND})"


class Inclusion(NamedTuple):
    name: str
    origin: int
    suffix: str = ""  # the one that TeX would add
    folder: str = ""  # of `\import`
    in_math: bool = False
    is_optional: bool = False


class _Runaway(Exception):
    pass


def expand(page: Traced, macros: Macros, is_tex: bool) -> Iterator[Traced | Inclusion]:
    """The page without its definitions and with each use expanded. A use past the limits stays as it is.

    It pauses at each file that it includes, so that the caller can read the definitions in that first.
    In MathJax, unlike TeX, a definition outlasts its group.
    """
    return _Expansion(page, macros, is_tex).run()


class _Expansion:
    def __init__(self, page: Traced, macros: Macros, is_tex: bool) -> None:
        self.source, self.macros, self.is_tex = Input(page), macros, is_tex
        self.output: list[Traced] = []
        self.inclusions: list[Inclusion] = []
        self.room, self.room_on_page = 0, MAX_EXPANSION + MAX_GROWTH * len(page.text)
        self.is_global = False

    def run(self) -> Iterator[Traced | Inclusion]:
        frames, pattern = self.source.frames, _IN_TEX if self.is_tex else _IN_MATHJAX
        page, use, before_use = frames[0], Traced("", []), (0, 0)
        while frames:
            frame = frames[-1]
            match = self.next_active(frame, pattern)
            if match is None:
                frames.pop()
                continue
            if frame is page:
                use, before_use = page.content[match.start() : match.end()], (len(self.output), match.end())
                self.room = min(MAX_EXPANSION, self.room_on_page)
            try:
                self.obey(match, frame)
            except _Runaway:
                del frames[1:], self.output[before_use[0] :]
                self.output.append(use)
                page.position = before_use[1]
            if self.inclusions:
                yield Traced.join(self.output)
                yield from self.inclusions
                self.output, self.inclusions, before_use = [], [], (0, page.position)
        yield Traced.join(self.output)

    def next_active(self, frame: Frame, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Put out the text up to the next command that has a meaning here, and follow its groups."""
        macros, start = self.macros, frame.position
        for match in pattern.finditer(frame.content.text, start):
            name = _name(match)
            if name in ("{", r"\begingroup"):
                macros.open("{")
            elif name in ("}", r"\endgroup"):
                macros.close(is_brace=True)
            elif name in macros.defined or name in _ACTIVE or match.start() in frame.skips:
                self.output.append(before := frame.content[start : match.start()])
                if ENDS_IN_A_COMMAND.search(
                    before.text[-40:]
                ):  # or it would run into the macro's first letter
                    self.output.append(Traced.at(" ", frame.content.origins[match.start()]))
                frame.position = match.end()
                return match
            elif match["environment"] and self.is_tex and match["environment"] != "document":
                macros.open(match["environment"]) if name.startswith(r"\begin") else macros.close(
                    is_brace=False
                )
        self.output.append(frame.content[start:])
        return None

    def obey(self, match: re.Match[str], frame: Frame) -> None:
        name, origin = _name(match), frame.content.origins[match.start()]
        written = frame.content[match.start() : match.end()]
        macro = self.macros.defined.get(name)
        if macro and macro.is_alias:
            name, macro = str(macro.body), None
            written = Traced.at(f"{name} ", origin)
        if match.start() in frame.skips:
            frame.position = frame.skips[match.start()]
        elif macro:
            self.use(macro, match, frame)
        elif name in DEFINERS:
            for defined, meaning in definitions(name, self.source, self.macros):
                self.macros.define(defined, meaning, self.is_global or name in (r"\gdef", r"\xdef"))
            self.is_global = False
        elif name == r"\global":
            self.is_global = bool(self.source.peek(r"\\(?:long|e?def|let)\b"))
        elif name in _FRACTIONS and self.has_a_macro_for_an_argument():
            self.use(Macro(name + "{#1}{#2}", (Parameter("plain"),) * 2), match, frame)
        elif name in (r"\endinput", r"\end{document}") and self.is_tex and frame.depth == 0:
            line = frame.content.text[max(match.start() - 200, 0) : match.start()].rpartition("\n")[2]
            if r"\if" not in line:
                frame.position = len(frame.content.text)
        elif name == r"\@ifundefined" and (tested := self.source.argument()):
            branch = "#2" if self.macros.is_defined(f"\\{tested.text}") else "#1"
            self.use(Macro(branch, (Parameter("plain"),) * 2), match, frame)
        elif not (self.branch(name, match, frame) if name in _TESTS else self.include(name, origin)):
            self.output.append(written)

    def has_a_macro_for_an_argument(self) -> bool:
        r"""`\frac\top\bottom` takes each macro whole."""
        bare = self.source.peek(_BARE_ARGUMENT)
        macro = bare and self.macros.defined.get(bare[1])
        return bool(macro and not macro.parameters and not macro.is_default)

    def use(self, macro: Macro, match: re.Match[str], frame: Frame) -> None:
        expansion = macro.applied(self.source, frame.content.origins[match.start()])
        if expansion is None:
            raise _Runaway
        size = max(len(expansion.text), len(macro.body) if isinstance(macro.body, str) else 0) + 1
        self.room -= size
        self.room_on_page -= size if self.room_on_page > 0 else 0
        if frame.depth >= MAX_DEPTH or self.room < 0:
            raise _Runaway
        self.source.frames.append(Frame(expansion, frame.depth + 1))

    def branch(self, name: str, match: re.Match[str], frame: Frame) -> bool:
        """Take one branch of a conditional. Where its test is not understood, both are read."""
        ends = frame.conditionals.get(match.start())
        if ends is None or (holds := self.test(name)) is None:
            return False
        first, last = ends[0], ends[-1]
        left_out = (
            frame.content.text[first[1] : last[0]] if holds else frame.content.text[match.end() : first[0]]
        )
        is_switch = name != match[0] and frame.depth == 0
        if is_switch and marks.SIGN_OF_MATH.search(left_out) and not re.search(r"\\def|command", left_out):
            return False  # another setting shows it, as with the solutions of an exam
        frame.skips[last[0]] = last[1]
        if holds:
            frame.skips[first[0]] = last[1]
        else:
            frame.position = first[1]
        return True

    def test(self, name: str) -> bool | None:
        if name == r"\if":
            return False if self.source.take(r"0(?=\s)") else None
        if name == r"\ifdefined":
            tested = self.source.take(COMMAND)
            return self.macros.is_defined(tested[0]) if tested else None
        if name == r"\ifx":
            tested = self.source.take(rf"({COMMAND})\s*\\@?undefined\b")
            return not self.macros.is_defined(tested[1]) if tested else None
        return name == r"\iftrue"

    def include(self, command: str, origin: int) -> bool:
        source, count = self.source, len(self.inclusions)
        if command == marks.INCLUDE and (name := source.until(marks.END)):
            self.inclusions.append(Inclusion(name.text, origin))
        elif command == r"\require" or command in _LOADERS:
            source.bracketed()
            names = source.peek(r"\{") and source.argument()
            for package in names.text.split(",") if names else ():
                self.inclusions.append(
                    Inclusion(package.strip(), origin, _LOADERS.get(command, ".sty"), is_optional=True)
                )
        elif self.is_tex and command in _INPUTS | _IMPORTS:
            source.take(r"\*")
            folder = self.file_name() if command in _IMPORTS else ""
            groups = self.macros.groups
            in_math = bool(groups) and groups[-1][0].rstrip("*") in DISPLAY_ENVIRONMENTS
            if file := self.file_name():
                self.inclusions.append(
                    Inclusion(file, origin, ".tex", folder, in_math, "IfFileExists" in command)
                )
        return len(self.inclusions) > count

    def file_name(self) -> str:
        bare = self.source.take(r"[\w./-]+")
        braced = None if bare or not self.source.peek(r"\{") else self.source.argument()
        name = bare[0] if bare else braced.text if braced else ""
        for _ in range(MAX_DEPTH if "\\" in name else 0):
            name = re.sub(rf"({COMMAND})\s*", self.plain_meaning, name[:1000])
        return re.sub(r'["{}]', "", name).strip()

    def plain_meaning(self, command: re.Match[str]) -> str:
        macro = self.macros.defined.get(command[1])
        return macro.body if macro and isinstance(macro.body, str) and not macro.parameters else command[0]


def _name(match: re.Match[str]) -> str:
    return "".join(match[0].split()) if match["environment"] else match[0]


_ACTIVE = {*DEFINERS, *_INPUTS, *_IMPORTS, *_LOADERS, *_TESTS, *_FRACTIONS, marks.INCLUDE} | {
    r"\require",
    r"\global",
    r"\endinput",
    r"\end{document}",
    r"\@ifundefined",
}
