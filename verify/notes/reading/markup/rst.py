"""reStructuredText. docutils finds the blocks; no directive is run, so Sphinx's need not be installed."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser, states
from docutils.statemachine import StringList

from verify.notes.reading import marks
from verify.notes.reading.markup.directives import holds_prose, special_block
from verify.notes.reading.traced import Splice, Traced

_BATCH = 200  # lines parsed at once: docutils copies the rest of its input at every list
_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|]+\| +)?([\w:.+-]+?) ?::(?= |$)")
_FOOTNOTE = re.compile(r"\.\. +\[")
_SPAN = re.compile(
    r"``.+?``|:math:`(?P<role>[^`]+)`|(?<![\w`])`(?P<suffix>[^`\n]+)`:math:|(?P<stray>\.\. math::)"
)


def read(content: Traced) -> Traced:
    walk = _Walk(content)
    for first, last in _batches(walk.lines):
        walk.parse(first, last)
    content = content.edited(sorted(walk.edits, key=lambda edit: edit[:2]))
    return content.edited(_span(content, match) for match in _SPAN.finditer(content.text))


def _span(content: Traced, match: re.Match[str]) -> Splice:
    if match["stray"]:
        reason = "this math directive stands in a table or a paragraph; set it apart with a blank line"
        return Splice(*match.span(), marks.unread(reason))
    if not match.lastgroup:
        return Splice(*match.span(), " ")
    return Splice(
        *match.span(), content[slice(*match.span(match.lastgroup))].between(marks.INLINE, marks.END)
    )


def _batches(lines: list[str]) -> Iterator[tuple[int, int]]:
    first = 0
    for number, line in enumerate(lines):
        if number - first > _BATCH and line[:1].strip() and not lines[number - 1]:
            yield first, number
            first = number
    yield first, len(lines)


class _Walk:
    """The edits for one text."""

    def __init__(self, content: Traced) -> None:
        self.content = content
        written = content.text.split("\n")
        self.lines = [line.expandtabs().rstrip() for line in written]
        self.starts = [0, *accumulate(len(line) + 1 for line in written)]
        self.edits: list[Splice] = []
        self.title_styles: list[object] = []

    def parse(self, first: int, last: int) -> None:
        settings = _SETTINGS.copy()
        settings.walk = self
        machine = states.RSTStateMachine(_STATES, "Body")
        machine.run(StringList(self.lines[first:last], ""), utils.new_document("", settings), first)
        machine.unlink()

    def hide(self, first: int, last: int) -> None:
        self.edits.append(Splice(self.starts[first], self.starts[last] - 1, marks.BREAK))

    def title(self, line: int, style: object) -> None:
        self.title_styles += [style] * (style not in self.title_styles)
        start, end = self.starts[line], self.starts[line + 1] - 1
        self.edits.append(Splice(start, start, marks.heading(self.title_styles.index(style) + 1)))
        self.edits.append(Splice(end, self.starts[line + 2] - 1, marks.END_OF_HEADING + marks.BREAK))

    def explicit(self, line: str, first: int, last: int) -> bool:
        """Deal with a block that starts with `..`, and say whether its content is still to be parsed."""
        if _FOOTNOTE.match(line):
            return True
        named = _DIRECTIVE.match(line)
        if named is None:
            self.hide(first, last)
            return False
        second_line, end = self.starts[first + 1], self.starts[last] - 1
        start = max(self.content.text.find(named[0], self.starts[first], second_line), self.starts[first])
        if holds_prose(named[1]):
            self.edits.append(Splice(start, start + named.end()))
            return True
        argument = self.content[start + named.end() : second_line - 1]
        shown = special_block(named[1], argument, self.content[second_line:end])
        self.edits.append(Splice(start, end, shown.between("\n", "\n") if shown else marks.BREAK))
        return False


class _Noting:
    """Makes a state of docutils' parser note where blocks are, in place of building them."""

    nested_sm_cache: list[Any] = []  # apart from docutils' own, whose machines have its states
    state_machine: Any
    document: Any

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.nested_sm_kwargs = {"state_classes": _STATES, "initial_state": "Body"}

    @property
    def walk(self) -> _Walk:
        return self.document.settings.walk

    def inline_text(self, text: str, lineno: int) -> tuple[list[Any], list[Any]]:
        return [], []

    def section(self, title: str, source: str, style: object, lineno: int, messages: object) -> None:
        self.walk.title(self.state_machine.abs_line_offset() - 1, style)

    def table(self, isolate_function: Any, parser_class: object) -> tuple[list[Any], bool]:
        return [], isolate_function()[2]  # its cells stay as they are, as prose

    def literal_block(self) -> list[Any]:
        block, _, first, _ = self.state_machine.get_indented()
        if block and not any(_DIRECTIVE.match(line) for line in block):  # `Thus::` before `.. math::`
            self.walk.hide(first, first + len(block))
        elif block:
            self.nested_parse(block, first, nodes.container())  # type: ignore[attr-defined]
        return []

    def explicit_construct(self, match: re.Match[str]) -> tuple[list[Any], bool]:
        first = self.state_machine.abs_line_offset()
        block, _, _, blank_finish = self.state_machine.get_first_known_indented(match.end(), strip_top=False)
        if self.walk.explicit(match.string, first, first + len(block)):
            self.nested_parse(block[1:], first + 1, nodes.container())  # type: ignore[attr-defined]
        return [], blank_finish


class _Body(_Noting, states.Body):  # type: ignore[misc]
    def doctest(self, match: object, context: object, next_state: str) -> tuple[list[Any], str, list[Any]]:
        first = self.state_machine.abs_line_offset()
        self.walk.hide(first, first + len(self.state_machine.get_text_block()))
        return [], next_state, []


_STATES = [
    type(state.__name__, (_Body,) if state is states.Body else (_Noting, state), {})
    for state in states.state_classes
]
_SETTINGS = frontend.get_default_settings(Parser)
_SETTINGS.report_level = _SETTINGS.halt_level = 5  # faults in the markup are not ours to report
