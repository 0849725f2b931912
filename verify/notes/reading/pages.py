"""A file as pages of text: the file itself, each cell of a notebook, each part around an `\\input`."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from derive.errors import FormulaError
from derive.syntax import read_text
from verify.notes.reading.traced import Traced

SUFFIXES = (".md", ".markdown", ".mdx", ".qmd", ".rmd", ".txt", ".tex", ".ipynb")
MAX_CHARACTERS = 2_000_000

_MARKDOWN_CODE = re.compile(
    r"""
      \A(?P<front>---|\+\+\+)\n(?=\w+\s*[:=]) .*? (?:\n(?P=front)|\Z)
    | ^[ \t>]*(?P<fence>`{3,}|~{3,}) (?P<language>[^\n`]*) $ .*? (?:^[ \t>]*(?P=fence)|\Z)
    | \$`[^`]+`\$
    | (?P<ticks>`{1,3}) [^`\n]+ (?P=ticks)
    | <!-- .*? (?:-->|\Z)
    | <(?P<tag>pre|code|script|style)\b .*? (?:</(?P=tag)>|\Z)
    | \{%-?\s*highlight\b .*? (?:endhighlight|\Z)
    | (?<=\n\n) (?:(?:[ ]{4}|\t) (?![ \t]*(?:[-*+>$\\]|\d+\.)) [^\n\\]*[=(;][^\n\\$]*\n)+ (?=\n|\Z)
    | ^[ ]{0,3}>+(?=[ \n$])
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_TEX_CODE = re.compile(
    r"""
      \\begin\{(?P<name>[vV]erbatim\*?|lstlisting|minted|comment|python|alltt|tikzpicture)\}
        .*? (?:\\end\{(?P=name)\}|\Z)
    | \\(?:verb\*?|lstinline)(?P<mark>[^a-zA-Z{\s]) [^\n]*? (?P=mark)
    | \\iffalse\b .*? (?:\\fi\b|\Z)
    | (?P<escape>\\[\\%])
    | %[^\n]*
    """,
    re.VERBOSE | re.DOTALL,
)
_CALLOUT = re.compile(
    r"\{(?:admonition|note|tip|hint|warning|important|dropdown|margin|prf:\w+)\}|ad-\w+"
)  # holds prose
_INPUT = re.compile(r"\\(?:input|include|subfile|usepackage)\{([^{}\0]{1,200})\}")


@dataclass(frozen=True, eq=False)
class Source:
    """A file or a notebook cell, as the author sees it."""

    path: Path
    cell: int | None
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def locate(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


@dataclass(frozen=True)
class Page:
    source: Source
    content: Traced  # with code and comments blanked
    is_tex: bool


def read_pages(path: Path) -> list[Page]:
    pages, size = [], 0
    for page in _pages(path):
        pages.append(page)
        size += len(page.content.text)
        if size > MAX_CHARACTERS:
            raise FormulaError(f"{path} has more than {MAX_CHARACTERS:,} characters of text; split it")
    return pages


def _pages(path: Path) -> Iterator[Page]:
    suffix = path.suffix.lower()
    if suffix == ".tex":
        yield from _tex_pages(path, path.resolve().parent, set())
    elif suffix == ".ipynb":
        yield from (_markdown_page(Source(path, *cell)) for cell in _markdown_cells(path))
    else:
        yield _markdown_page(Source(path, None, read_text(path)))


def _markdown_cells(path: Path) -> list[tuple[int, str]]:
    try:
        cells = json.loads(read_text(path))["cells"]
        return [
            (number, "".join(cell["source"]).replace("\r\n", "\n"))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "markdown"
        ]
    except (json.JSONDecodeError, KeyError, TypeError, RecursionError) as error:
        raise FormulaError(f"{path} is not a Jupyter notebook of format 4: {error}") from error


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _markdown_page(source: Source) -> Page:
    def hide(match: re.Match[str]) -> str:
        if match[0].startswith("$`"):
            return f"$ {match[0][2:-2]} $"
        language, opening = match["language"] or "", match.end("language") - match.start()
        if _CALLOUT.match(language):
            return _blank(match[0][:opening]) + _MARKDOWN_CODE.sub(
                hide, match[0][opening:].rstrip("`~")
            ).ljust(len(match[0]) - opening)
        if language.strip(" {}") != "math":
            return _blank(match[0])
        return "$$".ljust(opening) + match[0][opening:-3].replace("`", " ") + "$$ "

    text = _MARKDOWN_CODE.sub(hide, source.text)
    return Page(source, Traced(text, range(len(text))), is_tex=False)


def _tex_pages(path: Path, folder: Path, seen: set[Path]) -> Iterator[Page]:
    seen.add(path.resolve())
    source = Source(path, None, read_text(path))
    text = _TEX_CODE.sub(lambda match: match["escape"] or _blank(match[0]), source.text)
    content, start = Traced(text, range(len(text))), 0
    for match in _INPUT.finditer(text):
        included = path.parent / match[1].strip()
        if not included.suffix:
            included = Path(f"{included}{'.sty' if 'usepackage' in match[0] else '.tex'}")
        target = included.resolve()
        if target.is_relative_to(folder) and target.is_file() and target not in seen:
            yield Page(source, content[start : match.start()], is_tex=True)
            yield from _tex_pages(included, folder, seen)
            start = match.end()
    yield Page(source, content[start:], is_tex=True)
