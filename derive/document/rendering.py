"""The formats by name, and the files that a document makes in each."""

from pathlib import Path

from derive.document.figures import file_name, png
from derive.document.html_writer import to_html
from derive.document.markdown_writer import to_markdown
from derive.document.model import Document
from derive.document.pdf import to_pdf
from derive.document.seal import sealed
from derive.document.terminal import to_text
from derive.document.tex import to_tex
from derive.errors import OutputError

SUFFIXES = {".txt": "text", ".tex": "tex", ".pdf": "pdf", ".md": "md", ".html": "html", ".htm": "html"}


def render(
    document: Document,
    format: str,
    *,
    finer: bool = False,
    fragment: bool = False,
    stem: str = "figure",
    width: float | None = None,
) -> str:
    """The document in any format but PDF. Markdown and HTML always hold the finer steps, folded."""
    match format:
        case "text":
            return to_text(document, finer=finer)
        case "tex":
            return to_tex(document, finer, fragment, stem, width)
        case "md":
            return to_markdown(document, stem)
        case "html":
            return to_html(document, fragment)
    raise ValueError(f"cannot render {format!r} as a string: choose text, tex, md or html")


def document_files(
    document: Document,
    path: str | Path,
    format: str | None = None,
    *,
    finer: bool = False,
    fragment: bool = False,
    width: float | None = None,
) -> dict[Path, bytes]:
    """The sealed content of `path` and of the figures beside it. By default the suffix names the format."""
    path = Path(path)
    format = format or SUFFIXES.get(path.suffix.lower())
    if format is None:
        raise OutputError(f"cannot tell the format of {path}: end its name in one of {', '.join(SUFFIXES)}")
    if format == "pdf":
        return {path: sealed(to_pdf(document, finer), format)}
    text = render(document, format, finer=finer, fragment=fragment, stem=path.stem, width=width)
    files = {path: sealed(text, format)}
    for figure in document.figures() if format in ("tex", "md") else ():
        files[path.parent / file_name(figure, path.stem)] = sealed(png(figure), "png")
    return files
