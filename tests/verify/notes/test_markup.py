"""Each format gives up all of its math, at the right line, and none of its code."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.errors import FormulaError
from verify.notes.reading.building import read_document
from verify.notes.reading.pages import TypedText

EQUATION = "(a + b)^2 = a^2 - 2 a b + b^2"

SHOWN = {
    "a.md": [
        "It costs $5 per run. Then $@$.",
        "It costs 5$ per run, or $6, ($@$).",
        "价格$5，那么$@$。",
        "Set $HOME and then $ @ $ holds.",
        "$$ c\n\ntext\n\n$$ @ $$\n\n$$ e $$",
        "$$\nc\n\n$$\n@\n$$",
        "$$\n\n@\n\n$$",
        "- ```python\n  x = '$'\n  ```\n- $@$",
        "1. Step\n\n    Thus $@$ (expand)",
        "A `code\nspan $` and $@$, `x`.",
        "$$\nt\n~~~~ + 1\n$$\n\n$$ @ $$",
        "$$ f`(x) + \\alpha $$ and $@$ and $g`(x)$",
        "---\nA rule, and $@$\n\n---\n",
        "---\ntitle: $5\n---\n$@$",
        "````{exercise} Title\n:label: one\n```{math}\n:label: two\n@\n```\n````",
        ":::{math}\n:label: a\n@\n:::",
        "::: {.callout-note}\n$$ @ $$ {#eq-a}\n:::",
        "```{theorem, name='Squares'}\n$@$\n```",
        "```{=latex}\n\\[ @ \\]\n```",
        "```{eval-rst}\n.. math::\n\n   @\n```",
        "!!! note\n    Text:\n    ```math\n    @\n    ```",
        "So {math}`@`.",
        '<script type="math/tex; mode=display">% <![CDATA[\n@ %]]></script>',
        "<code-block>x</code-block> <code> $@$",
        "{% math %}@{% endmath %}",
        "> - > $$\n>   > @\n>   > $$",
        "<div>\n$$@$$\n</div>",
    ],
    "a.tex": [
        "\\iffalse $x = y$ \\ifx\\a\\b \\else \\fi \\else\n\\[ @ \\]\n\\fi",
        "\\url{a%20b} \\href{c%20d}{e} \\[ @ \\]",
        "$\n% a comment\n@$",
        "\\newif\\ifanswers \\ifanswers $@$ \\fi",
        "\\newenvironment{eq}{\\begin{equation}}{\\end{equation}}\n\\begin{eq} @ \\end{eq}",
        "\\begin{IEEEeqnarray*}{rCl} @ \\end{IEEEeqnarray*}",
        "a \\\\[2pt] b \\\\$@$",
    ],
    "a.rst": [
        ".. math::\n   :label: one\n\n   @",
        ".. math:: @",
        "So :math:`@`.",
        "- item\n\n  .. box:: A\n     :class: x\n\n     .. math::\n\n        x\n\n        @\n\ntext",
        "====  " + "=" * 40 + "\none   :math:`@`\n====  " + "=" * 40,
        ".. [1] As :math:`@`.",
        "text\n\n" * 300 + "\t.. math::\n\n\t\t@",
    ],
    "a.html": [
        "<p>\\[ @ \\]</p>",
        "<p>$a<b$ and <b>so</b> $@$</p>",
        '<span class="math display">@</span>',
        '<div class="math"><span class="eqno">(1)</span>\\[@\\]</div>',
        '<math><mo>=</mo><annotation encoding="application/x-tex">@</annotation></math>'
        '<span class="katex-html"><span>$x=y$</span></span>',
        "<p>&# &#x; a</p><pre>$x = y$</pre> $@$ <a ",
        '<img class="math" alt="@">',
    ],
    "a.org": [
        "* Title\n#+begin_src sh\necho $x\n#+end_src\n\\(@\\)",
        "\\begin{equation}\n@\n\\end{equation}",
    ],
    "a.py": [
        'def f():\n    r"""Expands.\n\n    .. math:: @\n    """',
        'é = 1; "So :math:`@`."',
        "# %% [markdown]\n# $$\n# @\n# $$\n# %%\nx = 1",
        'mo.md(r"""\n    $@$\n    """)',
    ],
}
HIDDEN = {
    "a.md": [
        "- ```\n  $@$\n  ```",
        "`a\n$@$`",
        "```{r a, echo=FALSE}\n$@$\n```",
        "```{code-cell} ipython3\n$@$\n```",
        ":::{code-block} tex\n$@$\n:::",
        "<!--\n```\n-->\n<!-- $@$ -->",
        "From $5 to $10, x = 3.",
        "    total=$a; other=$b",
    ],
    "a.tex": ["\\iftrue \\else $@$ \\fi", "\\end{document} $@$", "\\begin{comment}$@$\\end{comment}"],
    "a.rst": ["::\n\n   :math:`@`", ".. code:: rst\n\n   .. math:: @", ".. no\n   :math:`@`", ">>> '$@$'"],
    "a.html": ["<pre><b>$@$</b></pre>", "<script>'$@$'</script>", "<!-- $@$ -->"],
    "a.org": ["#+BEGIN_SRC tex\n$@$\n#+END_SRC", "# $@$", ": $@$", "Type ~$@$~."],
    "a.py": ["x = '$@$'  # $@$"],
}


def cases(table):
    return [(name, template) for name, templates in table.items() for template in templates]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "template"), cases(SHOWN))
def test_math_is_found_on_its_line(read, equations_in, name, template, line_end):
    document = read(template.replace("@", EQUATION).replace("\n", line_end), name)
    assert equations_in(document) == [EQUATION]
    assert not document.unread
    right = next(chain for chain in document.chains if chain.members[-1].latex.endswith("b^2")).members[1]
    assert right.source.locate(right.offset)[0] == template[: template.index("@")].count("\n") + 1


@pytest.mark.parametrize(("name", "template"), cases(HIDDEN))
def test_code_is_no_math(read, equations_in, name, template):
    document = read(template.replace("@", EQUATION), name)
    assert (equations_in(document), document.unread) == ([], [])


def test_math_in_the_address_of_a_picture(read, equations_in):
    text = "![](https://latex.codecogs.com/svg.latex?%5Cinline&space;f(x)=x&plus;1)"
    assert equations_in(read(text)) == ["f(x) = x+1"]


def test_a_docstring_that_is_not_raw(read, equations_in):
    assert equations_in(read(r'":math:`\\alpha = \frac{1}{2}`"', "a.py")) == [r"\alpha = \frac{1}{2}"]


def test_entities_and_bare_ampersands_in_html(read, equations_in):
    text = r"<p>\[\begin{aligned} a &amp;= b \\ &= c &x\end{aligned}\] \(d &#61; e\)</p>"
    assert equations_in(read(text, "a.html")) == ["a = b = c", "d = e"]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.md", "Then $y = x^2 + 1 holds.", "left open"),
        ("a.md", "We get\n[ y = \\frac{1}{x} ]\nas pasted from a chat.", "stands in no"),
        ("a.md", "```python\nx\n\n$$ a = b $$", "never closed"),
        ("a.md", "$$ {\\bf x =} y $$ and $$ \\hat{a = b} $$", "inside a bracket"),
        ("a.md", "{{< include _part.qmd >}}", "no such file"),
        (
            "a.tex",
            "Text.\n\n\\begin{myeq} y = \\frac{1}{x} \\end{myeq} and more text",
            "known environment",
        ),
        ("a.tex", "\\begin{verbatim} x\n\\[ a = b \\]", "never closed"),
        ("a.rst", "Text\n.. math:: a = b", "blank line"),
        ("a.html", "<math><mi>a</mi><mo>=</mo><mi>b</mi></math>", "MathML"),
        ("a.html", "<code>x<p>$$a = b$$</p>", "never closed"),
        ("a.py", "print 'x'\n':math:`a = b`'", "not valid Python"),
    ],
)
def test_math_that_cannot_be_read_is_reported(check, name, text, reason):
    assert any(finding.verdict == "unchecked" and reason in finding.message for finding in check(text, name))


def test_cells_of_every_kind(read, equations_in):
    cells = [
        {"cell_type": "heading", "level": 2, "source": "Title"},
        {"cell_type": "markdown", "source": "---\nNote: $a = 1$\n\n---"},
        {"cell_type": "code", "input": "%%latex\n\\[ b = 2 \\]"},
        {"cell_type": "raw", "metadata": {"raw_mimetype": "text/x-rst"}, "source": ":math:`c = 3`"},
    ]
    document = read(json.dumps({"worksheets": [{"cells": cells}]}), "a.ipynb")
    assert equations_in(document) == ["a = 1", "b = 2", "c = 3"]
    assert [heading.title for heading in document.sections] == ["Title"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "One\n===\nLet $A$ be **symmetric**.\n$$x = y$$\nBy [this](http://a.b).\n## Two\n$z = 1$"),
        (
            "a.tex",
            "\\section{One} Let $A$ be \\emph{symmetric}. \\[x = y\\]\nBy this.\\subsection*{Two} $z = 1$",
        ),
        (
            "a.rst",
            "One\n===\nLet :math:`A` be *symmetric*.\n\n.. math:: x = y\n\n"
            "By this.\n\nTwo\n---\n:math:`z = 1`",
        ),
        ("a.html", "<h1>One</h1>Let $A$ be <i>symmetric</i>. $$x = y$$\nBy this.<h2>Two</h2>$z = 1$"),
        ("a.org", "* One\nLet $A$ be *symmetric*.\n\\[x = y\\]\nBy this.\n** Two\n$z = 1$"),
    ],
)
def test_headings_and_prose(read, name, text):
    document = read(text, name)
    (first, second), (one, two) = document.chains, document.sections
    assert (one.title, two.title, two.level - one.level) == ("One", "Two", 1)
    assert document.heading_before(second.members[0].row) == two.row
    assert first.before == "One\nLet $A$ be symmetric."
    assert first.after == second.before == "By this.\nTwo"
    assert second.formula > first.formula


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("a.typ", "Typst.*pandoc"),
        ("a.DOCX", "Word.*pandoc"),
        ("a.pdf", "PDF.*made from"),
        ("a.csv", "must end in"),
    ],
)
def test_other_kinds_are_refused_by_name(check, name, advice):
    with pytest.raises(FormulaError, match=advice):
        check("$a = b$", name)


PIECES = r"""
$ $$ \[ \] \( \) { } [ ] ( ) (1) = + x 5 & \\ % # ` ``` ~~~ > - --- <!-- --> <pre> </p> <math> &amp; "
{math} ::: :math: .. :: math:: * #1 \def \a \let \newcommand \iffalse \else \fi
\begin{align} \end{align} \input \text \pdv
\section \quad \frac 가
""".split()  # noqa: SIM905


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.sampled_from([*PIECES, " ", "    ", "\n", "\n\n"]), max_size=30).map("".join))
def test_any_text_is_read_in_any_format(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("any")
    for name in SHOWN:
        (folder / name).write_text(f"r'''{text} '''" if name == "a.py" else text, encoding="utf-8")
    for source in [TypedText(text), *(folder / name for name in SHOWN)]:
        document = read_document(source)
        members = document.unread + [member for chain in document.chains for member in chain.members]
        assert all(0 <= member.offset < len(member.source.text) for member in members)
