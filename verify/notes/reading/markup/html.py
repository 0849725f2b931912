"""Web pages: the text that MathJax would search, and the places where other tools keep a formula's TeX."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html import unescape
from html.parser import HTMLParser
from itertools import accumulate
from urllib.parse import unquote, unquote_plus

from verify.notes.reading import marks
from verify.notes.reading.traced import Traced

_SKIPPED = frozenset({"script", "noscript", "style", "textarea", "pre", "code", "title", "svg", "template"})
_SKIPPED_CLASSES = frozenset({"katex-html", "MathJax_Preview", "eqno", "headerlink"})
_BLOCK = re.compile("p|div|li|tr|td|th|dd|dt|blockquote|section|article|figcaption|hr")
_HEADING = re.compile("h[1-6]")
_VOID = re.compile("br|hr|input|link|meta")
_ENTITY = re.compile(r"&#?\w+;")
_CDATA = re.compile(r"%?[ \t]*(?:<!\[CDATA\[|\]\]>)")
_DELIMITED = re.compile(rf"\$|(?<!\\)\\[(\[]|[{marks.ALL}]")
_NO_TAG = re.compile(r"""<(?:"[^"]*"|'[^']*'|[^"'$\\])*+[$\\]""")  # as in `$a<b$ ... <p>`
_RENDERER = re.compile(
    r"(?:codecogs\.com/[\w.]+\?|render/math\?math=|/equation\?tex=|latex\.php\?latex=)((?:[^&]|&(?!\w+=))*)"
)
_PICTURE_OPTIONS = re.compile(r"\\(?:inline|bg_[a-z]+|fn_[a-z]+|(?:dpi|bg)\{\w+\})")
_MOST_OPEN = 200  # elements that are followed at once


def read(content: Traced) -> Traced:
    parser = _Reader(content)
    parser.feed(content.text)
    # `close` would search the rest anew at each `<` that is never closed. That rest is text.
    done = -1
    while done < parser.place:
        done = parser.place
        parser.feed("")
    parser.handle_data(content.text[done:])
    while len(parser.open) > 1:
        element = parser.open[-1]
        parser.finish()
        if not element.holds_tex and marks.SIGN_OF_MATH.search(Traced.join(element.parts).text):
            reason = f"this <{element.tag}> is never closed, and hides the math after it"
            parser.open[-1].parts.append(element.start.standing_at(0, marks.unread(reason)))
    return Traced.join(parser.open[0].parts)


def math_in_address(address: str) -> str:
    """The TeX that a web service turns into the picture at this address, if it is one."""
    match = _RENDERER.search(address)
    if match is None:
        return ""
    latex = (unquote if "codecogs" in address or "render/math" in address else unquote_plus)(match[1])
    latex = latex.replace("&space;", " ").replace("&plus;", "+").replace("&hash;", "#")
    return _unmarked(_PICTURE_OPTIONS.sub("", latex))


def _unmarked(text: str) -> str:
    return marks.ANY.sub("\ufffd", text)


@dataclass
class _Element:
    """One whose content is not simply prose."""

    tag: str
    attributes: dict[str, str]
    start: Traced  # one character, for its position
    parts: list[Traced] = field(default_factory=list)
    inner: Counter[str] = field(default_factory=Counter)  # the tags that are open in it

    @property
    def classes(self) -> set[str]:
        return set(self.attributes.get("class", "").split())

    @property
    def holds_tex(self) -> bool:
        kind = self.attributes.get("type") or self.attributes.get("encoding", "")
        return (
            self.tag == "d-math"
            or kind.startswith(("math/tex", "application/x-tex"))
            or "math" in self.classes
        )

    @property
    def is_special(self) -> bool:
        return self.holds_tex or self.tag in _SKIPPED | {"math"} or bool(self.classes & _SKIPPED_CLASSES)

    def shown(self) -> Traced:
        inside = Traced.join(self.parts)
        is_block = self.tag == "div" or re.search(
            "block|display(?!'|style)", str(list(self.attributes.values()))
        )
        opening = marks.DISPLAY if is_block or "block" in self.attributes else marks.INLINE
        if self.tag == "math":
            return self.mathml(inside, opening)
        if not self.holds_tex:
            return self.start.standing_at(0, marks.BREAK if self.tag == "pre" else " ")
        inside = inside.replace(_CDATA, lambda match: "")
        return inside if _DELIMITED.match(inside.text.lstrip()) else inside.between(opening, marks.END)

    def mathml(self, inside: Traced, opening: str) -> Traced:
        if (start := inside.text.find(marks.INLINE)) >= 0:  # its annotation
            return inside[start + 1 : inside.text.index(marks.END, start)].between(opening, marks.END)
        if "alttext" in self.attributes:
            return self.start.standing_at(0, opening + self.attributes["alttext"] + marks.END)
        reason = "this MathML does not carry its TeX; check the page's source instead"
        return self.start.standing_at(0, marks.unread(reason) if "=" in inside.text else " ")


class _Reader(HTMLParser):
    """Text is cut from the source, so that a finding points into the file."""

    def __init__(self, content: Traced) -> None:
        super().__init__(convert_charrefs=False)
        self.content = content
        self.line_starts = [0, *accumulate(len(line) + 1 for line in content.text.split("\n"))]
        self.open = [_Element("", {}, content[:1])]

    @property
    def place(self) -> int:
        line, column = self.getpos()
        return self.line_starts[line - 1] + column

    def add(self, text: str) -> None:
        self.open[-1].parts.append(self.content.standing_at(self.place, text))

    def finish(self) -> None:
        element = self.open.pop()
        self.open[-1].parts.append(element.shown())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: _unmarked(value or "") for name, value in attrs}
        element = _Element(tag, attributes, self.content.standing_at(self.place, " "))
        if _NO_TAG.match(written := self.get_starttag_text() or ""):
            self.handle_data(written)
        elif tag == "img":
            is_math = element.classes & {"math", "latex", "tex"} or self.open[-1].holds_tex
            latex = math_in_address(attributes.get("src", "")) or (is_math and attributes.get("alt"))
            self.add(f"{marks.INLINE}{latex}{marks.END}" if latex else " ")
        elif element.is_special and not _VOID.fullmatch(tag) and len(self.open) < _MOST_OPEN:
            self.open.append(element)
        else:
            self.open[-1].inner[tag] += 1
            self.add(marks.heading(int(tag[1])) if _HEADING.fullmatch(tag) else self.gap(tag))

    def handle_endtag(self, tag: str) -> None:
        element = self.open[-1]
        if tag == element.tag and element.inner[tag] <= 0:
            self.finish()
        else:
            element.inner[tag] -= 1
            self.add(marks.END_OF_HEADING + marks.BREAK if _HEADING.fullmatch(tag) else self.gap(tag))

    def gap(self, tag: str) -> str:
        return marks.BREAK if _BLOCK.fullmatch(tag) else " " * (tag == "br")

    def handle_data(self, data: str) -> None:
        self.open[-1].parts.append(self.content[self.place : self.place + len(data)])

    def handle_entityref(self, name: str) -> None:
        if entity := _ENTITY.match(self.content.text, self.place):
            self.add(_unmarked(unescape(entity[0])))
        else:
            self.handle_data(f"&{name}")  # the `&` of an alignment, left unescaped

    def handle_charref(self, name: str) -> None:
        self.handle_entityref(f"#{name}")
