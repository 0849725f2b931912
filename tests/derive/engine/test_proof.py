import pytest

from derive.core.nodes import Delta, Index, Partial
from derive.engine.proof import proves
from derive.meaning import read_formula

SOFTMAX = r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}};"


def is_proved(source, assume=()):
    formula, _ = read_formula(source, assume)
    return proves(formula.entries["A"], formula.entries["B"], formula)


@pytest.mark.parametrize(
    "source",
    [
        SOFTMAX + r"A = \sum_i p_i; B = 1",
        SOFTMAX + r"A = \sum_i y_i \log p_i; B = \sum_i y_i z_i - \sum_i y_i \log \sum_k e^{z_k}",
        r"A = \sigma(x) (1 - \sigma(x)); B = \frac{e^{-x}}{(1 + e^{-x})^2}",
        r"A = \tanh x; B = 2 \sigma(2 x) - 1",
        r"\mu = \frac{1}{n} \sum_{i=1}^n x_i; A = \sum_i (x_i - \mu)^2; B = \sum_i x_i^2 - n \mu^2",
        r"A = \sum_i \sum_j x_i W_{ij} y_j; B = \sum_j y_j \sum_i W_{ij} x_i",
    ],
)
def test_identities(source):
    assert is_proved(source)


@pytest.mark.parametrize(
    "source",
    [
        r"A = \sum_i x_i y_i; B = (\sum_i x_i)(\sum_i y_i)",
        r"A = \log(x + y); B = \log x + \log y",
        r"A = \sqrt{x^2}; B = x",
        r"A = \sum_i \sum_j x_i W_{ij} y_j; B = \sum_i \sum_j x_i W_{ji} y_j",
    ],
)
def test_falsehoods(source):
    assert not is_proved(source)


def test_an_assumption_counts_only_if_it_is_made():
    source = r"A = \sum_i c y_i; B = c"
    assert is_proved(source, r"\sum_i y_i = 1") and not is_proved(source)


def test_derivatives():
    formula, _ = read_formula(SOFTMAX)
    p = formula.entries["p"]
    i, j = p.indices[0], Index("j", p.shape[0])
    slope = Partial(p, formula.inputs["z"].at(j))
    assert proves(slope, p * (Delta(i, j) - p.at(j)), formula)
    assert not proves(slope, p * (1 - p.at(j)), formula)
