"""Equations with no delimiters at all, as on a command line or in a file of answers."""

import re

from verify.notes.reading import marks
from verify.notes.reading.delimiters import is_prose, math_spans
from verify.notes.reading.math_spans import TEX_COMMAND
from verify.notes.reading.traced import Splice, Traced

_CONTINUES = re.compile(r"\s*(?:[=+&]|-[^=]*$|\\(?:approx|cdot|times|end)\b)")
_IS_UNFINISHED = re.compile(r"(?:[-=+*/&]|\\\\|\\cdot|\\times)\s*$")


def with_bare_equations_marked(content: Traced, is_all_math: bool) -> Traced:
    """Text that has no delimiters, with its equations as displays. They end at a line that is complete.

    With `is_all_math`, text that holds anything else is left as it is.
    """
    if "$" in content.text or next(math_spans(_without_environments(content.text), False), None):
        return content
    edits = []
    for start, end in _statements(content.text):
        text = content.text[start:end]
        if "=" in _outside_brackets(text) and not (is_prose(text) and not TEX_COMMAND.search(text)):
            edits.append(Splice(start, end, content[start:end].between(marks.DISPLAY, marks.END)))
        elif is_all_math and not marks.ANY.search(text):
            return content
    return content.edited(edits)


def _without_environments(text: str) -> str:
    return re.sub(r"\\begin\{(?:aligned|split|gathered|array)\}|\\\\", "", text)


def _outside_brackets(text: str) -> str:
    text = re.sub(r"\\boxed\{", "", text)
    for _ in range(5):
        text = re.sub(r"\{[^{}]*\}|\[[^\[\]]*\]", "", text)
    return text


def _statements(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    depth, is_unfinished = 0, False
    for line in re.finditer(r"(?m)^[ \t]*+\S.*", text):
        is_adjacent = bool(spans) and line.start() == spans[-1][1] + 1
        if is_adjacent and (depth > 0 or is_unfinished or _CONTINUES.match(line[0])):
            spans[-1] = spans[-1][0], line.end()
        else:
            spans.append(line.span())
            depth = 0
        depth += sum(map(line[0].count, ("{", r"\begin"))) - sum(map(line[0].count, ("}", r"\end")))
        is_unfinished = bool(_IS_UNFINISHED.search(line[0].rstrip()[-8:]))
    return spans
