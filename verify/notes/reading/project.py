"""The project that holds a document: its bounds, its settings, and the main file of a LaTeX chapter."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from derive.errors import FormulaError
from derive.syntax import read_text

_REPOSITORIES = (".git", ".hg", ".svn", ".jj")
_SETTINGS = (
    "_config.yml", "_quarto.yml", "_quarto.yaml", "_metadata.yml", "myst.yml", "_output.yml", "conf.py",
    ".vscode/settings.json", "latexdefs.tex", "preamble.sty",
)  # fmt: skip
_OTHER_ROOTS = (
    "mkdocs.yml",
    "book.toml",
    "hugo.toml",
    "_bookdown.yml",
    "latexmkrc",
    ".latexmkrc",
    ".obsidian",
)
_THEMES = (
    "_includes", "_layouts", "_static", "_static/js", "_templates", "layouts/partials", "javascripts", "js",
    "assets/js", "theme", "overrides",
)  # fmt: skip
_LARGEST_THEME_FILE = 100_000  # bytes; a larger one is a library, such as MathJax itself
_LEVELS_WITHOUT_A_ROOT = 3

_MAIN = re.compile(r"^[^%\n]*?\\document(?:class|style)\b(?!.*\{subfiles\})", re.MULTILINE)
_NAMED_MAIN = re.compile(r"(?im)^% *! *TeX +root *= *(.*\S)|^ *\\documentclass\[(.+?)\]\{subfiles\}")


class Project:
    """`root` is the repository around the document or, failing that, the highest folder with settings."""

    def __init__(self, document: Path) -> None:
        self.folder = real_path(document.parent)
        above = [self.folder, *self.folder.parents]
        repository = next((folder for folder in above if _has_any(folder, _REPOSITORIES)), None)
        candidates = [folder for folder in above[:-1] if folder != Path.home()]
        sites = [folder for folder in candidates if _has_any(folder, _SETTINGS + _OTHER_ROOTS)]
        self.is_marked = bool(repository or sites)
        self.root = repository or (sites[-1] if sites else self.folder)
        self._above = above

    @property
    def folders(self) -> list[Path]:
        """From the document's own up to the root."""
        return self._above[: self._above.index(self.root) + 1]

    def holds(self, path: Path) -> bool:
        return real_path(path).is_relative_to(self.root)

    def widen(self, main: Path) -> None:
        """A main file shows how far a project reaches that nothing else marks."""
        if main.parent in self._above and not self.holds(main):
            self.root = main.parent

    def settings(self) -> Iterator[Path]:
        """The files that may define macros for a web page, the nearest last."""
        for folder in reversed(self.folders):
            found = [folder / name for name in _SETTINGS]
            if _has_any(folder, ("_bookdown.yml",)):
                found.append(folder / "index.Rmd")
            for theme in _THEMES:
                found += [file for file in _files_in(folder / theme, (".html", ".js")) if _sets_up_math(file)]
            yield from (file for file in found if os.path.isfile(file) and self.holds(file))

    @property
    def _searched(self) -> list[Path]:
        return self.folders if self.is_marked else self._above[: _LEVELS_WITHOUT_A_ROOT + 1]

    def named_main(self, text: str) -> Path | None:
        """The main file that a chapter names, for its editor or for the subfiles package."""
        named = _NAMED_MAIN.search(text)
        if named is None:
            return None
        main = real_path(self.folder / (named[1] or named[2]).replace("\0", ""))
        main = main if main.suffix else Path(f"{main}.tex")
        return main if os.path.isfile(main) and (main.parent in self._searched or self.holds(main)) else None

    def main_files(self, text: str) -> Iterator[Path]:
        """The LaTeX files that may include a chapter with this text, the likeliest first."""
        if _MAIN.search(text):
            return
        if named := self.named_main(text):
            yield named
        for folder in self._searched:
            yield from (
                file for file in _files_in(folder, (".tex",)) if is_main(file) and not file.is_symlink()
            )


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise at a loop of links."""
    return Path(os.path.realpath(path))


def is_main(path: Path) -> bool:
    """Whether this LaTeX file is a whole document."""
    with suppress(OSError, FormulaError):
        return bool(_MAIN.search(read_text(path)))
    return False


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)


def _files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    with suppress(OSError):
        names = sorted(name for name in os.listdir(folder) if name.endswith(suffixes) and name[0] != ".")
        return [folder / name for name in names if os.path.isfile(folder / name)]
    return []


def _sets_up_math(file: Path) -> bool:
    with suppress(OSError):
        if file.stat().st_size <= _LARGEST_THEME_FILE:
            return bool(re.search(rb"(?i)mathjax|katex|\\newcommand", file.read_bytes()))
    return False
