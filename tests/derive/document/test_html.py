import json
import re
import shutil
import subprocess

import pytest

from derive.document import Document, Equations, Paragraph, html_page, mathml, to_html

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Lays the page out in frames of three widths, and reports what sticks out.
PROBE = """<body><script>
const found = {};
for (const width of [360, 700, 1200]) {
  const frame = Object.assign(document.createElement("iframe"), {width, height: 800});
  document.body.append(frame);
  const page = frame.contentDocument;
  page.write(%s);
  page.close();
  const height = () => page.querySelector("main").offsetHeight, folded = height();
  page.querySelectorAll("details").forEach(details => details.open = true);
  found[width] = {
    unfolds: height() > folded,
    scrolling: [page.documentElement, ...page.querySelectorAll(".gs-right, .gs-left, .gs-equation")]
      .filter(element => element.scrollWidth > element.clientWidth + 2).map(element => element.textContent),
  };
}
document.body.textContent = JSON.stringify(found);
</script>"""


def test_the_page_is_self_contained(document):
    page = to_html(document)
    assert "<script" not in page and "<link" not in page and "url(" not in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    assert page.count("<details>") == 2
    assert 'class="latex"' not in page


def test_a_fragment_reads_without_mathml_and_style_sheets():
    """As an untrusted notebook shows it."""
    page = Document("", [Paragraph(r"\(a\) $b$"), Equations([r"u_i = \frac{x_i}{r} < 1"])])
    shown = re.sub(r'<style>.*?</style>|style="display:none">.*?</math>', "", to_html(page, True), flags=re.S)
    assert r"\(\displaystyle u_i = \frac{x_i}{r} &lt; 1\)" in shown and "<mi>" not in shown
    assert shown.count(r"\(") == 1 and "$b" not in shown


def test_a_title_stays_text():
    assert "<title>&lt;/title&gt;{x}</title>" in html_page("</title>{x}", "")


def test_the_styles_of_a_fragment_do_not_leak(document):
    fragment = to_html(document, fragment=True)
    style = re.sub(r"/\*.*?\*/|@container[^{]*\{", "", re.search("<style>(.*)</style>", fragment, re.S)[1])
    selectors = [part for rule in re.findall(r"([^{}]+)\{", style) for part in rule.split(",")]
    assert selectors and all(selector.strip().startswith(".gradsteps") for selector in selectors)
    assert "<html" not in fragment


@pytest.mark.parametrize(
    "latex", [r"\text{<img src=x>}", r"\operatorname{<img>}", r"\nope <img>", "a <img> b"]
)
def test_markup_in_math_stays_text(latex):
    assert "<img" not in mathml(latex)


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{1}{" * 20_000 + "x" + "}" * 20_000,
        r"\sqrt" * 20_000 + " x",
        r"\def\a{" + r"\sqrt" * 100 + "}" + r"\a" * 500 + " x",
        "\udc80",
    ],
    ids=["braces", "commands", "macro", "surrogate"],
)
def test_what_would_crash_the_converter_is_shown_as_source(latex):
    assert mathml(latex).startswith('<code class="latex">')


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_page_fits_wide_and_narrow_screens(document, tmp_path):
    probe = tmp_path / "probe.html"
    probe.write_text(PROBE % json.dumps(to_html(document)).replace("<", r"\u003c"))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    command = [CHROMIUM, *options, f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    found = json.loads(re.search("<body>(.*)</body>", dom, re.S)[1])
    assert found == dict.fromkeys(["360", "700", "1200"], {"unfolds": True, "scrolling": []})
