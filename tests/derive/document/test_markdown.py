import html
import re

import pytest

from derive.document import Code, Document, Math, Paragraph, Table, to_markdown


@pytest.fixture
def to_html():
    markdown_it = pytest.importorskip("markdown_it")
    parser = markdown_it.MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return lambda *blocks: parser.render(to_markdown(Document("", blocks)))


@pytest.mark.parametrize(
    "start", ["", "1. ", "12) ", "- ", "+ ", "# ", "> ", "---", "    ", "!", "&amp; ", "~~a~~"]
)
def test_words_come_back_as_typed(to_html, awkward, start):
    page = re.sub("</?span>", "", to_html(Paragraph(start + awkward)))
    assert re.findall("<[^>]*>", page) == ["<p>", "</p>"]
    assert html.unescape(page.strip()[3:-4]) == (start + awkward).strip()


def test_inline_math_is_untouched_by_markdown(to_html):
    latex = r"\hat{y}_i * \{a\} \, x_{j} * b"
    assert f"$<code>{latex}</code>$" in to_html(Paragraph(["so ", Math(latex)]))


def test_bars_do_not_end_a_cell(to_html):
    page = to_html(Table(["a", "b"], [[Math(r"|x| \|y\|"), "p | q"]]))
    assert re.findall("<td>(.*)</td>", page) == [r"$<code>\vert x\vert  \Vert y\Vert </code>$", "p | q"]


def test_code_cannot_close_its_fence(to_html):
    assert (
        to_html(Code("```\n# x\n```")) == '<pre><code class="language-python">```\n# x\n```\n</code></pre>\n'
    )


def test_the_math_suits_github(document):
    source = to_markdown(document, stem="report")
    assert r"\operatorname" not in source and r"\mathrm{diag}" in source
    assert r"\mathrm{my\_loss}" in source
    assert source.count("<details>") == source.count("</details>") == 2
    assert "](report-regions.png)" in source
