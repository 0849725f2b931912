"""What a named block holds: a directive of MyST or reStructuredText, or a chunk of Quarto or R Markdown."""

import re

from verify.notes.reading import marks
from verify.notes.reading.markup import html
from verify.notes.reading.traced import Traced

# Any other name holds prose: projects invent their own, and a wrong guess must not hide math.
_CODE_DIRECTIVES = """
    code code-block code-cell sourcecode literalinclude parsed-literal highlight doctest testcode testoutput
    testsetup testcleanup ipython ipython3 jupyter-execute plot mermaid graphviz digraph uml tikz toctree
    bibliography raw-cell
"""
_CHUNK_ENGINES = """
    r python python3 pyodide webr webr-r julia ojs js javascript node bash sh zsh shell sql stan rcpp c cc cpp
    fortran go haskell octave matlab perl ruby sas scala stata css scss dot d3 verbatim embed cat comment
"""
_CODE = frozenset((_CODE_DIRECTIVES + _CHUNK_ENGINES).split())
_OPTIONS = re.compile(r"\s*---\n(?:.*\n)*?[ \t]*---\n|(?:\s*:[\w-]+:(?!`).*(?:\n|\Z))+")
_SHOWN_AS_CODE = re.compile(r":(?:literal|code):")
_PARAGRAPH = re.compile(r"(?:^[ \t]*+\S.*\n?)+", re.MULTILINE)


def holds_prose(name: str) -> bool:
    return name.lower() not in _CODE | {"include", "math", "raw", "=html", "=latex", "=tex"}


def without_options(body: Traced) -> Traced:
    options = _OPTIONS.match(body.text)
    return body[options.end() :] if options else body


def special_block(name: str, argument: Traced, body: Traced) -> Traced | None:
    """A block that holds no prose, in marks. None if it is code."""
    name = name.lower()
    if name == "include":
        is_text = not _SHOWN_AS_CODE.search(body.text) and not argument.text.strip().startswith("<")
        return argument.standing_at(0, marks.include(argument.text)) if is_text else None
    if name == "math":
        body = without_options(body)
        return _equations(Traced.join([argument, body.standing_at(0, "\n"), body]))
    if name == "=html" or (name, argument.text.strip()) == ("raw", "html"):
        return html.read(body)
    return None if name in _CODE else body


def _equations(content: Traced) -> Traced:
    """As in Sphinx, a blank line starts another equation, unless it stands in an environment."""
    spans: list[tuple[int, int]] = []
    open_environments = 0
    for paragraph in _PARAGRAPH.finditer(content.text):
        spans.append((spans.pop()[0] if open_environments > 0 else paragraph.start(), paragraph.end()))
        open_environments += paragraph[0].count(r"\begin{") - paragraph[0].count(r"\end{")
    return Traced.join(content[start:end].between(marks.DISPLAY, marks.END + "\n") for start, end in spans)
