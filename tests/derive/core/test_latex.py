import pytest

from derive.core.latex import Printer
from derive.meaning import read_formula


@pytest.mark.parametrize(
    "text",
    [
        r"p_i = \frac{e^{z_i/T}}{\sum_{k=1}^{C} e^{z_k/T}}",
        r"L = -\sum_i y_i \log \hat{y}_i",
        r"z_i = \sum_j W^{[1]}_{ij} x_j + b_i",
        r"h_i = \sum_j (W_{1})_{ij} x_j",
        r"s = \sqrt{\frac{1}{D} \sum_{k=1}^{D} (x_k - \mu)^{2} + 10^{-5}}",
        r"L = \left(\sum_i a_i\right) \sum_i b_i",
        r"L = \log(a) \log b",
        r"u_i = \sum_{k \neq i} x_k",
        r"u_i = \prod_{k \neq i} x_k",
        r"y = 0.044715 x^{3} + \frac{x}{\sqrt{2}}",
        r"y = \max(0, 1 - x) \tanh^{2}(x)",
        r"\text{total\_loss} = \left|x\right| \mathbf{1}\left[x > 0\right]",
    ],
)
def test_textbook_text_is_printed_as_it_was_typed(text):
    formula, _ = read_formula(text)
    assert Printer(formula).statement(formula.definitions[0]) == text


def test_the_logistic_function_gives_way_to_a_variable_called_sigma():
    formula, _ = read_formula(r"y = \sigma \operatorname{sigmoid}(x)")
    assert Printer(formula).statement(formula.definitions[0]) == r"y = \sigma \operatorname{sigmoid}(x)"
