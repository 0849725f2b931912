import pytest

from derive.document import unicode_math


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac{\partial L}{\partial z_j} = \hat{y}_j - y_j", "∂L/∂zⱼ = ŷⱼ − yⱼ"),
        (r"-\sum_i y_i \log \hat{y}_i", "−Σᵢ yᵢ log ŷᵢ"),
        (r"\hat{y}_i (\delta_{ij} - \hat{y}_j)", "ŷᵢ(δᵢⱼ − ŷⱼ)"),
        (r"\frac{a + b}{c d}", "(a + b)/(cd)"),
        (r"\frac{a}{b} c", "(a/b) c"),
        (r"\frac{\frac{a}{b}}{\frac{c}{d}}", "(a/b)/(c/d)"),
        (r"\frac{(a + b) (c + d)}{(a - b)^2}", "(a + b)(c + d)/(a − b)²"),
        (r"\frac{1}{(a + b) (c + d)}", "1/((a + b)(c + d))"),
        (r"\frac{\log x}{2}", "(log x)/2"),
        (r"\frac{e^z}{2} + e^{z/2}", "(e^z)/2 + e^(z/2)"),
        (r"\frac{\partial^2 L}{\partial z_i \, \partial z_j}", "∂²L/(∂zᵢ ∂zⱼ)"),
        (r"\sqrt{v + \epsilon} + \sqrt{x} y", "√(v + ϵ) + √x y"),
        (r"W^{[L-1]} x_{bc} y_c", "W^[L−1] x_(bc) y_c"),
        (r"x^{(a) + (b)}", "x^((a)+(b))"),
        (r"\operatorname{diag}(p) - p p^\top", "diag(p) − ppᵀ"),
        (r"|x| - |-y| + \|w\|^2", "|x| − |−y| + ‖w‖²"),
        (r"\frac{1}{|x|}", "1/|x|"),
        (r"\begin{bmatrix} 1 & -2 \\ 3 & 4 \end{bmatrix}", "[1, −2; 3, 4]"),
        (
            r"\begin{cases} 1 & \text{if } i = j \\ 0 & \text{otherwise} \end{cases}",
            "{1 if i = j; 0 otherwise}",
        ),
        (r"\left.\frac{\partial L}{\partial x}\right|_{\mu} - 1", "(∂L/∂x)|_μ − 1"),
        (r"\text{my\_loss} \cdot 0.5", "my_loss ⋅ 0.5"),
        (r"a = 1 \qquad b = 2", "a = 1   b = 2"),
        (r"\unknown{x}", r"\unknown{x}"),
    ],
)
def test_examples(latex, expected):
    assert unicode_math(latex) == expected


def test_no_latex_is_left_and_brackets_balance(long_formulas):
    for latex in long_formulas:
        line = unicode_math(latex)
        assert "\\" not in line and "{" not in line
        assert line.count("(") == line.count(")")
