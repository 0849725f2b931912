"""Findings as HTML: the notes with each step marked, and a table for a notebook."""

import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape

from derive.document import Math, html_fragment, html_page, mathml, verbatim
from verify.notes.findings import Finding, summary
from verify.notes.reading import marks
from verify.notes.reading.math_spans import MathSpan
from verify.notes.reading.pages import Page
from verify.notes.wording import with_math

_CSS = """
.gradsteps .gs-notes { white-space: pre-line; }
.gradsteps .gs-formula { overflow: auto hidden; margin: 0.5em 0 0.2em; white-space: normal; }
.gradsteps .gs-finding { margin: 0.15em 0; padding: 0.1em 0.6em; border-left: 4px solid var(--mark);
  font-size: 0.85em; white-space: normal; overflow: auto hidden; }
.gradsteps .gs-verdict { color: var(--mark); font-weight: bold; font-size: 0.85em; white-space: nowrap; }
.gradsteps .gs-holds { --mark: #2a9147; }
.gradsteps .gs-conditional { --mark: #3480db; }
.gradsteps .gs-definition { --mark: #888; }
.gradsteps .gs-unchecked { --mark: #b97d00; }
.gradsteps .gs-wrong { --mark: #e03a3a; }
.gradsteps .gs-finding.gs-wrong { background: #e03a3a18; }
"""
_NUMBERING = re.compile(
    r"\\(?:label|tag\*?)\{[^{}]*\}|\\(?:nonumber|notag)\b|\\(?:begin|end)\{(?:equation|displaymath)\*?\}"
)
_ALIGNED = re.compile(
    r"(?<=\\begin\{)(?:align|split|eqnarray)\*?(?=\})|(?<=\\end\{)(?:align|split|eqnarray)\*?(?=\})"
)


def notes_page(pages: list[tuple[Page, list[MathSpan]]], findings: list[Finding]) -> str:
    by_source = defaultdict(list)
    for finding in findings:
        by_source[finding.path, finding.cell].append(finding)
    for found in by_source.values():
        found.sort(key=lambda finding: (finding.line, finding.column), reverse=True)
    body, path = [f"<h1>Checked notes</h1><p>{summary(findings)}</p>"], None
    if wrong := [finding for finding in findings if finding.verdict == "wrong"]:
        body.append(_table(wrong))
    for page, formulas in pages:
        if page.source.path != path:
            path = page.source.path
            body.append(f"<h2>{escape(str(path))}</h2>")
        pieces = _pieces(page, formulas, by_source[page.source.path, page.source.cell])
        body.append(f'<div class="gs-notes">{"".join(pieces)}</div>')
    return html_page("Checked notes", "\n".join(body), _CSS)


def table(findings: list[Finding]) -> str:
    urgent = [finding for finding in findings if finding.needs_attention]
    others = [finding for finding in findings if not finding.needs_attention]
    folded = f"<details><summary>the other steps</summary>{_table(others)}</details>" if others else ""
    return html_fragment(f"<p>{summary(findings)}</p>{_table(urgent) if urgent else ''}{folded}", _CSS)


def _table(findings: list[Finding]) -> str:
    rows = "".join(
        f"<tr><td>{verbatim(finding.place.removeprefix(str(finding.path.parent)).lstrip('/'))}</td>"
        f"<td>{_verdict(finding)}</td>"
        f'<td style="text-align:left"><div class="gs-formula">{_step(finding)}</div>'
        f"{_message(finding)}</td></tr>"
        for finding in findings
    )
    return f'<div class="gs-table"><table>{rows}</table></div>'


def _step(finding: Finding) -> str:
    return mathml(rf"\displaystyle {finding.latex}") if finding.latex else ""


def _message(finding: Finding) -> str:
    parts = with_math(finding.worded or finding.message)
    return "".join(mathml(part.latex) if isinstance(part, Math) else _words(part) for part in parts)


def _words(text: str) -> str:
    """What stands between backticks is something to type."""
    return re.sub("`([^`\n]+)`", r"<code>\1</code>", verbatim(text))


def _pieces(page: Page, formulas: list[MathSpan], pending: list[Finding]) -> Iterator[str]:
    """The page's prose and formulas. `pending` holds the findings not yet shown, the last first."""
    content = page.content
    done = max(content.text.find(r"\begin{document}"), 0)
    for formula in formulas:
        yield _prose(content.text[done : formula.start])
        done, end, own = (
            formula.end,
            page.source.locate(content.origins[max(formula.end - 1, formula.start)]),
            [],
        )
        while pending and (pending[-1].line, pending[-1].column) <= end:
            own.append(pending.pop())
        latex = _ALIGNED.sub("aligned", _NUMBERING.sub("", formula.content.text))
        if formula.displayed:
            yield f'<div class="gs-formula">{mathml(latex, display=True)}</div>' if latex.strip() else ""
            yield from map(_note, own)
        else:
            yield mathml(latex) + "".join(
                _note(finding) if finding.needs_attention else f" {_verdict(finding)}" for finding in own
            )
    yield _prose(content.text[done:])


def _prose(text: str) -> str:
    text = re.sub(r"\n\s*\n", "\n\n", text).strip("\n")
    html = re.sub(rf"{marks.HEADING}\d", "<b>", _words(text)).replace(marks.END_OF_HEADING, "</b>")
    return marks.ANY.sub("", html)


def _note(finding: Finding) -> str:
    step = f'<div class="gs-formula">{_step(finding)}</div>' if finding.needs_attention else ""
    words = f"{_verdict(finding)} line {finding.line}: {_message(finding)}"
    return f'<div class="gs-finding gs-{finding.verdict}">{words}{step}</div>'


def _verdict(finding: Finding) -> str:
    verdict = finding.verdict
    return f'<span class="gs-verdict gs-{verdict}" title="{escape(finding.message)}">{verdict}</span>'
