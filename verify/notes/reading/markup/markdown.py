"""Markdown, with its MyST, Quarto and R Markdown forms. markdown-it finds the blocks."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token

from verify.notes.reading import marks
from verify.notes.reading.delimiters import displays_over_lines
from verify.notes.reading.markup.directives import holds_prose, special_block, without_options
from verify.notes.reading.markup.spans import span_edits
from verify.notes.reading.settings import FRONT_MATTER
from verify.notes.reading.traced import Splice, Traced

MAX_NESTING = 8  # of directives; below it their content is taken as prose

_RAW_HTML = re.compile(r"<!--|<(?:pre|script|style)[\s>]", re.IGNORECASE)
_FENCE = re.compile(r"```|~~~")
_QUOTE_MARK = re.compile(r"(?:[ \t]|[-*+][ \t]|\d+[.)][ \t])*+(>)")
_DIRECTIVE = re.compile(r"\{\s*(=?[\w:-]+)([^}]*)\}\s*(.*)|ad-(\w+)")
_CHILD = re.compile(r"""\bchild\s*=\s*(?:c\()?["']([^"']+)""")
_INTERRUPTS = {"alt": ["paragraph", "reference"]}


def read(content: Traced) -> Traced:
    front = FRONT_MATTER.match(content.text)
    return read_cell(content[front.end() :] if front else content)


def read_cell(content: Traced, depth: int = 0) -> Traced:
    """Markdown that has no front matter."""
    starts = [0, *accumulate(len(line) + 1 for line in content.text.split("\n"))]
    starts[-1] -= 1
    tokens = _parser().parse(content.text, {"starts": starts, "text": content.text})
    blocks = [(token, token.map[0], token.map[1]) for token in tokens if token.map]
    content = _without_quote_marks(content, [b[1:] for b in blocks if b[0].type == "blockquote_open"])
    edits: list[Splice] = []
    for token, first, last in blocks:
        start, end = starts[first], starts[last]
        if token.type == "fence":
            edits.append(Splice(start, end, _fence(token, content[start:end], depth).between("\n", "\n")))
        elif token.type == "code_block":
            edits.append(Splice(start, end, marks.BREAK))
        elif token.type == "heading_open":
            edits += _heading(token, content.text, start, starts[last - 1], end)
    ends = sorted({starts[last] for token, _, last in blocks if token.nesting == 0})
    hidden = [edit for edit in edits if edit.end > edit.start]
    edits += span_edits(content, hidden, ends)
    return content.edited(sorted(edits, key=lambda edit: edit[:2]))


@cache
def _parser() -> MarkdownIt:
    # Without its own rule for indented code, markdown-it finds fences and lists at any depth, as MDX does.
    parser = MarkdownIt("commonmark").disable(["code", "html_block", "reference", "inline", "text_join"])
    rules = parser.block.ruler
    rules.before("fence", "indented_code", _indented_code)
    rules.before("heading", "raw_html", _raw_html, _INTERRUPTS)  # type: ignore[arg-type]
    rules.before("lheading", "display", _display, _INTERRUPTS)  # type: ignore[arg-type]
    return parser


def _indented_code(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """Indented lines are code unless they hold math: Jupyter and MkDocs show that as math."""
    last = first
    while last < limit and not state.isEmpty(last) and state.sCount[last] - state.blkIndent >= 4:
        if _FENCE.match(state.src, state.bMarks[last] + state.tShift[last]):
            break
        last += 1
    if last == first or marks.SIGN_OF_MATH.search(state.src, state.bMarks[first], state.eMarks[last - 1]):
        return False
    return _block(state, "code_block", first, last)


def _raw_html(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """Only comments and code hide Markdown. A `<div>` may hold any."""
    is_raw = _RAW_HTML.match(state.src, state.bMarks[first] + state.tShift[first])
    return bool(is_raw) and html_block(state, first, limit, silent)


def _display(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """The lines of one formula are no fence, list or heading, whatever they start with."""
    if "displays" not in state.env:
        state.env["displays"] = displays_over_lines(state.env["text"], state.env["starts"])
    if first not in state.env["displays"]:
        return False
    return silent or _block(state, "display", first, min(state.env["displays"][first] + 1, limit))


def _block(state: StateBlock, kind: str, first: int, last: int) -> bool:
    state.push(kind, "", 0).map = [first, last]
    state.line = last
    return True


def _without_quote_marks(content: Traced, quotes: list[tuple[int, int]]) -> Traced:
    if not quotes:
        return content
    lines = content.text.split("\n")
    for first, last in quotes:
        for number in range(first, last):
            if mark := _QUOTE_MARK.match(lines[number]):
                lines[number] = f"{mark[0][:-1]} {lines[number][mark.end() :]}"
    return Traced("\n".join(lines), content.origins)


def _heading(token: Token, text: str, start: int, last_line: int, end: int) -> Iterator[Splice]:
    opening = marks.heading(int(token.tag[1]))
    if token.markup.startswith("#"):
        yield Splice(start, text.index(token.markup, start) + len(token.markup), opening)
        end -= text[end - 1] == "\n"
        yield Splice(end, end, marks.END_OF_HEADING + "\n")
    elif not marks.SIGN_OF_MATH.search(text, start, end):  # else a rule under a formula, or its own `=`
        yield Splice(start, start, opening)
        yield Splice(last_line, end, marks.END_OF_HEADING + marks.BREAK)


def _fence(token: Token, block: Traced, depth: int) -> Traced:
    lines = block.text.removesuffix("\n").split("\n")
    is_closed = len(lines) > 1 + len(token.content.removesuffix("\n").split("\n")) * bool(token.content)
    body = block[len(lines[0]) + 1 : block.text.rindex(lines[-1]) if is_closed else None]
    info = token.info.strip()
    named = _DIRECTIVE.match(info)
    if info.lower() in ("math", "katex", "{.math}"):
        return body.between(marks.DISPLAY, marks.END)
    if child := _CHILD.search(info):
        return block.standing_at(0, marks.include(child[1]))
    if info == "{eval-rst}":
        from verify.notes.reading.markup import rst  # docutils takes time to load

        return rst.read(body)
    if named:
        argument = block[len(lines[0].rstrip()) - len(named[3] or "") : len(lines[0])]
        if holds_prose(name := named[1] or named[4]):
            title = _nested(argument, depth) if argument.text else argument
            return Traced.join([title, block.standing_at(0, "\n"), _nested(without_options(body), depth)])
        if shown := special_block(name, argument, body):
            return shown
    if not is_closed and "=" in body.text and marks.SIGN_OF_MATH.search(body.text):
        return block.standing_at(
            0, marks.unread("this code fence is never closed, and hides the math after it")
        )
    return block.standing_at(0, marks.BREAK)


def _nested(content: Traced, depth: int) -> Traced:
    return read_cell(content, depth + 1) if depth < MAX_NESTING else content
