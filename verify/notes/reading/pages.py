"""A document as pages of text with macros expanded: a file, a notebook's cell, a part around an `\\input`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from derive.errors import FormulaError
from derive.syntax import read_text
from verify.notes.reading import marks, settings
from verify.notes.reading.bare import with_bare_equations_marked
from verify.notes.reading.file_types import KINDS, NOT_READ, Kind, Passage, kind_of, kind_of_text, pieces
from verify.notes.reading.markup import latex
from verify.notes.reading.math_spans import TEX_COMMAND
from verify.notes.reading.project import Project, real_path
from verify.notes.reading.source import Source, check_length
from verify.notes.reading.tex.expansion import Inclusion, expand
from verify.notes.reading.tex.macros import Macros
from verify.notes.reading.tex.packages import DEFAULTS, PACKAGES
from verify.notes.reading.traced import Traced

MAX_INCLUDE_DEPTH = 30

_PART_OF_TEX = frozenset({"glyphtounicode", "xy", "xypic", "epsf", "amssym", "amssym.def", "insbox"})
_SETTINGS_READERS = {
    ".yml": settings.in_yaml,
    ".yaml": settings.in_yaml,
    ".py": settings.in_python,
    ".js": settings.in_script,
    ".json": settings.in_script,
}


@dataclass(frozen=True)
class TypedText:
    """A document that is no file. Findings give `name` as its path."""

    text: str
    name: str = "<text>"


@dataclass(frozen=True)
class Page:
    source: Source
    content: Traced  # in marks
    is_tex: bool
    span: tuple[int, int]  # the part of the source that it covers


class _Reached(Exception):
    """The main file came to the chapter that is being checked."""


class PageReader:
    """Reads documents one after another. Each has the macros of those before it."""

    def __init__(self) -> None:
        self.macros = Macros(DEFAULTS)
        self.project: Project | None = None
        self.folders: list[Path] = []  # where LaTeX looks for a file: the main file's folder, then imports
        self.open: list[Path] = []
        self.seen: set[Path] = set()
        self.chapter: Path | None = None
        self.near_chapter = False  # whether a file beside the chapter was asked for

    def read(self, document: Path | TypedText) -> list[Page]:
        if isinstance(document, TypedText):
            path, text, kind = Path(document.name), document.text, kind_of_text(document.text)
            self.project, self.folders = None, []
        else:
            path, kind, text = document, kind_of(document), read_text(document)
            self.enter_project(path, text, kind)
        self.seen = set()
        pages, size = [], 0
        for page in self.file(path, text, kind):
            pages.append(page)
            size += page.span[1] - page.span[0] if page.is_tex else len(page.content.text)
            check_length(size, path)
        if len(pages) == 1 and kind in ("markdown", "latex"):
            return [_with_bare_equations(pages[0], is_file=isinstance(document, Path))]
        return pages

    def read_macros(self, path: Path) -> None:
        """Take the definitions from a file of any kind, and nothing else."""
        self.project, self.folders = Project(path), [path.parent]
        self.definitions_in(path)

    def definitions_in(self, path: Path) -> None:
        if real_path(path) in self.seen:
            return
        self.seen.add(real_path(path))
        text, suffix = read_text(path), path.suffix.lower()
        if suffix in _SETTINGS_READERS:
            self.define(_SETTINGS_READERS[suffix](text), path)
        else:
            _exhaust(self.file(path, text, KINDS.get(suffix, "latex")))

    def define(self, definitions: Iterator[str], path: Path) -> None:
        for text in definitions:
            for part in expand(latex.read(Traced.of(text)), self.macros, is_tex=False):
                if isinstance(part, Inclusion):
                    self.load_package(part)
                    with suppress(OSError, FormulaError):  # its macros are then named as unknown
                        self.definitions_in(self.find(part, path))

    def enter_project(self, path: Path, text: str, kind: Kind) -> None:
        self.project, self.folders = Project(path), [path.parent]
        if kind == "latex":
            self.enter_main_file(self.project, path, text)
            return
        for file in self.project.settings():
            with suppress(OSError, FormulaError):
                self.definitions_in(file)

    def enter_main_file(self, project: Project, chapter: Path, text: str) -> None:
        """Take the macros that are in force where a main file includes the chapter.

        If none does, as when it is commented out, take those of one that includes its neighbours.
        """
        fallback = None
        for main in project.main_files(text):
            trial = PageReader()
            trial.macros, trial.project = Macros(self.macros.defined), Project(chapter)
            trial.project.widen(main)
            trial.folders, trial.chapter = [_as_typed(main.parent, chapter)], real_path(chapter)
            try:
                _exhaust(trial.file(main, read_text(main), "latex"))
            except _Reached:
                fallback = trial
                break
            except (OSError, FormulaError):
                continue
            is_named = main == project.named_main(text)
            if fallback is None and (trial.near_chapter or is_named or main.parent == project.folder):
                fallback = trial
        if fallback:
            self.macros, self.project = Macros(fallback.macros.defined), fallback.project
            self.folders = fallback.folders

    def file(self, path: Path, text: str, kind: Kind) -> Iterator[Page]:
        self.seen.add(real_path(path))
        self.open.append(real_path(path))
        try:
            for piece in pieces(path, text, kind):
                if not piece.is_tex:
                    self.define(settings.in_document(piece.source.text), path)
                yield from self.pages(piece)
        finally:
            self.open.pop()

    def pages(self, piece: Passage) -> Iterator[Page]:
        source, start = piece.source, 0
        parts: list[Traced] = []
        for part in expand(piece.content, self.macros, piece.is_tex):
            if isinstance(part, Traced):
                parts.append(part)
                continue
            try:
                included = self.included(part, source.path)
            except (OSError, FormulaError) as error:
                if not part.is_optional and part.name.removesuffix(".tex") not in _PART_OF_TEX:
                    why = error.strerror if isinstance(error, OSError) else error
                    reason = marks.ANY.sub("", f"`{part.name}` is included here, but was not read: {why}")
                    parts.append(Traced.at(marks.unread(reason), part.origin))
                continue
            if part.in_math:
                parts += [Traced.at(page.content.text, part.origin) for page in included]
            elif included:
                yield Page(source, Traced.join(parts), piece.is_tex, (start, part.origin))
                yield from included
                parts, start = [], part.origin
        yield Page(source, Traced.join(parts), piece.is_tex, (start, len(source.text)))

    def included(self, inclusion: Inclusion, parent: Path) -> list[Page]:
        self.load_package(inclusion)
        suffix = Path(inclusion.name).suffix.lower()
        if not inclusion.suffix and suffix and suffix not in KINDS.keys() | NOT_READ.keys() | {".inc"}:
            return []  # program code or data
        path = self.find(inclusion, parent)
        if real_path(path) == self.chapter:
            raise _Reached
        if real_path(path) in (self.open if inclusion.in_math else self.seen):
            return []
        if len(self.open) > MAX_INCLUDE_DEPTH:
            raise FormulaError(f"files include one another more than {MAX_INCLUDE_DEPTH} deep")
        kind = "latex" if inclusion.suffix else kind_of(parent if suffix == ".inc" else path)
        self.folders += [path.parent] * bool(inclusion.folder)
        pages = list(self.file(path, read_text(path), kind))
        del self.folders[len(self.folders) - bool(inclusion.folder) :]
        return [] if inclusion.suffix in (".sty", ".cls") else pages

    def load_package(self, inclusion: Inclusion) -> None:
        if inclusion.suffix == ".sty":
            for name, macro in PACKAGES.get(inclusion.name, {}).items():
                if name not in self.macros.defined or self.macros.defined[name].is_default:
                    self.macros.define(name, macro, is_global=True)

    def find(self, inclusion: Inclusion, parent: Path) -> Path:
        """TeX looks in the main file's folder, and tries the name with its suffix first."""
        if self.project is None:
            raise FormulaError("text that is no file has no folder to look in")
        name = os.path.join(inclusion.folder, inclusion.name).replace("\0", "")
        if inclusion.suffix:
            folders = [*reversed(self.folders), parent.parent]
        else:  # Sphinx and Quarto start `/name` at the top of the site
            folders, name = [parent.parent, *self.folders, *self.project.folders], name.lstrip("/")
        paths = [
            Path(os.path.normpath(folder / (name + end)))
            for folder in folders
            for end in (inclusion.suffix, "")
        ]
        self.near_chapter |= self.chapter is not None and real_path(paths[0]).parent == self.chapter.parent
        inside = [path for path in paths if self.project.holds(path)]
        if found := next((path for path in inside if os.path.isfile(path)), None):
            return found
        if paths[0] not in inside:
            raise FormulaError(
                f"it lies outside the project, {self.project.root}; for its macros, use --macros"
            )
        raise FormulaError("there is no such file")


def _with_bare_equations(page: Page, is_file: bool) -> Page:
    """A file may also be a list of settings, so it must be all equations and show some TeX."""
    text = page.content.text
    if is_file and not (page.is_tex or TEX_COMMAND.search(text) or "^" in text):
        return page
    return Page(page.source, with_bare_equations_marked(page.content, is_file), page.is_tex, page.span)


def _as_typed(folder: Path, document: Path) -> Path:
    """Relative if the document's path is, so that findings name files as the user would."""
    return folder if document.is_absolute() else Path(os.path.relpath(folder))


def _exhaust(pages: Iterator[Page]) -> None:
    for _ in pages:
        pass
