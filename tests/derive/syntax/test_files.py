import pytest

from derive.errors import FormulaError
from derive.syntax import read_text

TEXT = "소프트맥스의 미분\n$$ p_i = \\frac{e^{z_i}}{\\sum_k e^{z_k}} $$\n여기서 i ≠ j 이다.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    path = tmp_path / "notes.md"
    path.write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert read_text(path) == TEXT


@pytest.mark.parametrize("text", ["", "ŷ = σ(z)", r"L=-\sum_{i}{y_{i}}^{2}", "é"])
def test_short_utf8(tmp_path, text):
    path = tmp_path / "formula.tex"
    path.write_text(text, encoding="utf-8")
    assert read_text(path) == text


def test_binary_files_are_refused(tmp_path):
    path = tmp_path / "picture.md"
    path.write_bytes(bytes(range(128)))
    with pytest.raises(FormulaError, match="not a text file"):
        read_text(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Let’s expand the product, as before: $$(x+1)·x = x^2 + x$$\n", "cp1252"),
        ("この関数は微分可能$a = b$であり、勾配は次のようになる。\n", "shift_jis"),
        ("因此函数的导数可以写成下面的形式 $$a = b$$\n", "gbk"),
        ("x = y\n" * 50_000 + "ŷ = σ(z)\n", "utf-8"),
    ],
    ids=lambda value: value[:9],
)
def test_other_encodings(tmp_path, text, encoding):
    (tmp_path / "notes.md").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "notes.md") == text
