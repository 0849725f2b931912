"""Values and derivatives where exponentials overflow and underflow, against arithmetic of 2,000 digits."""

import math

import numpy as np
import pytest

from derive import differentiate
from derive.codegen import build_function
from derive.core.names import python_name
from derive.meaning import read_formula

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SOFTMAX = r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; "
TEACHER = r"q_i = \frac{e^{x_i}}{\sum_k e^{x_k}}; "
LOGISTIC = r"L = -\sum_i (y_i \log a_i + (1 - y_i) \log(1 - a_i))"
# z and x are logits, y lies between 0 and 1, w has zeros, and a scalar is 0.3.
FORMULAS = {
    "softmax in three steps": r"t_i = e^{z_i}; S = \sum_k t_k; p_i = t_i / S; L = -\sum_i y_i \log p_i",
    "softmax from its log": r"A = \log \sum_k e^{z_k}; p_i = e^{z_i - A}; L = \sum_i y_i \log(1 - p_i)",
    "softmax of differences": r"p_i = \frac{1}{\sum_k e^{z_k - z_i}}; L = \sum_i y_i \log p_i",
    "softmax in base 2": r"p_i = \frac{2^{z_i}}{\sum_k 2^{z_k}}; L = \sum_i y_i \log p_i",
    "softmin": r"L = -c \log \sum_k e^{-z_k / c}",
    "softmax with a zero logit": r"p_i = \frac{e^{z_i}}{1 + \sum_k e^{z_k}}; L = \sum_i y_i \log p_i",
    "softmax of a matrix": r"L = \log \sum_i \sum_j e^{z_i + c x_j}",
    "masked softmax": r"p_i = \frac{w_i e^{z_i}}{\sum_k w_k e^{z_k}}; L = \sum_i y_i p_i",
    "weighted log-sum-exp": r"L = \log \sum_k w_k e^{z_k}",
    "log of one plus a sum": r"L = \log(1 + \sum_k e^{z_k})",
    "log of a product of sums": r"L = \log(1 + \sum_k e^{z_k} \sum_j e^{-x_j})",
    "one against many": r"L = -\sum_i \log \frac{e^{z_i}}{e^{z_i} + \sum_k e^{x_k}}",
    "all but one": r"L = \sum_i y_i \log \sum_{k \neq i} e^{z_k}",
    "margin": r"L = -\sum_i y_i \log \frac{e^{z_i - c}}{e^{z_i - c} + \sum_{k \neq i} e^{z_k}}",
    "two exponentials": r"L = \sum_i \log(e^{z_i} + e^{x_i})",
    "three exponentials": r"L = \sum_i \frac{e^{z_i}}{2 + e^{z_i} + e^{x_i}}",
    "mixture of two": r"L = \sum_i \log(w_i e^{z_i} + y_i e^{x_i})",
    "Boltzmann mean": r"L = \frac{\sum_k z_k e^{z_k}}{\sum_k e^{z_k}}",
    "ratio of sums": r"L = \log \frac{\sum_k w_k e^{z_k}}{\sum_k e^{z_k}}",
    "partial labels": SOFTMAX + r"s = \sum_k w_k p_k; L = -\log s",
    "entropy": SOFTMAX + r"L = -\sum_i p_i \log p_i",
    "Renyi entropy": SOFTMAX + r"L = \frac{1}{1 - c} \log \sum_i p_i^c",
    "reverse KL": SOFTMAX + TEACHER + r"L = \sum_i p_i \log \frac{p_i}{q_i}",
    "Jensen-Shannon": SOFTMAX
    + TEACHER
    + r"m_i = (p_i + q_i)/2; L = \sum_i (p_i \log \frac{p_i}{m_i} + q_i \log \frac{q_i}{m_i})",
    "importance ratio": SOFTMAX + TEACHER + r"r_i = p_i / q_i; L = \sum_i q_i r_i \log r_i",
    "Hellinger": SOFTMAX + TEACHER + r"L = \sum_i (\sqrt{p_i} - \sqrt{q_i})^2",
    "Bhattacharyya": SOFTMAX + TEACHER + r"L = -\log \sum_i \sqrt{p_i q_i}",
    "focal": SOFTMAX + r"L = -\sum_i y_i (1 - p_i)^c \log p_i",
    "focal with a root": SOFTMAX + r"L = -\sum_i y_i \sqrt{1 - p_i} \log p_i",
    "focal of the true class": SOFTMAX + r"t = \sum_i y_i p_i; L = -(1 - t)^c \log t",
    "unlikelihood": SOFTMAX + r"L = -\sum_i y_i \log(1 - p_i)",
    "generalised cross-entropy": SOFTMAX + r"L = \sum_i y_i \frac{1 - p_i^c}{c}",
    "likelihood": SOFTMAX + r"L = -\log \prod_i p_i^{y_i}",
    "floor": SOFTMAX + r"L = -\sum_i y_i \log(p_i + c)",
    "logistic": r"a_i = \frac{1}{1 + e^{-z_i}}; " + LOGISTIC,
    "logistic upside down": r"a_i = \frac{e^{z_i}}{1 + e^{z_i}}; " + LOGISTIC,
    "logistic by name": r"a_i = \sigma(z_i); " + LOGISTIC,
    "logistic of a pair": r"a_i = \frac{e^{z_i}}{e^{z_i} + e^{x_i}}; " + LOGISTIC,
    "logistic from tanh": r"a_i = \frac{1 + \tanh(z_i / 2)}{2}; " + LOGISTIC,
    "logistic as a complement": r"a_i = 1 - \frac{1}{1 + e^{z_i}}; " + LOGISTIC,
    "Bernoulli likelihood": r"a_i = \sigma(z_i); L = -\log \prod_i a_i^{y_i} (1 - a_i)^{1 - y_i}",
    "binary focal": r"a_i = \sigma(z_i);"
    r"L = -\sum_i (y_i (1 - a_i)^c \log a_i + (1 - y_i) a_i^c \log(1 - a_i))",
    "binary mixture": r"a_i = \sigma(z_i); t_i = y_i a_i + (1 - y_i)(1 - a_i);"
    r"L = -\sum_i (1 - t_i)^2 \log t_i",
    "log-odds": r"a_i = \sigma(z_i); L = \sum_i y_i \log \frac{a_i}{1 - a_i}",
    "logistic density": r"L = \sum_i \log \frac{e^{-z_i}}{(1 + e^{-z_i})^2}",
    "normalised gates": r"a_i = \sigma(z_i); L = \sum_i y_i \log \frac{a_i}{\sum_k a_k}",
    "softplus": r"L = \sum_i y_i \log(1 + e^{z_i})",
    "log of softplus": r"s_i = \log(1 + e^{z_i}); L = \sum_i (s_i - y_i \log s_i)",
    "swish": r"L = \sum_i \frac{y_i z_i}{1 + e^{-c z_i}}",
    "mish": r"L = \sum_i z_i \tanh(\log(1 + e^{z_i}))",
    "tanh from exponentials": r"L = \sum_i y_i \frac{e^{z_i} - e^{-z_i}}{e^{z_i} + e^{-z_i}}",
    "tanh from one exponential": r"L = \sum_i y_i \frac{e^{2 z_i} - 1}{e^{2 z_i} + 1}",
    "tanh as a quotient": r"L = \sum_i y_i \frac{\sinh z_i}{\cosh z_i}",
    "log cosh": r"L = \sum_i \log \cosh z_i",
    "squashed density": r"h_i = \tanh z_i; L = \sum_i \log(1 - h_i^2)",
    "Gaussian mixture": r"L = -\sum_j \log \sum_k y_k e^{-(x_j - z_k)^2 / 2}",
    "mixture with learnt weights": SOFTMAX + r"L = -\log \sum_k p_k e^{x_k}",
    "ordinal": r"L = -\sum_i \log(\sigma(z_i + c) - \sigma(z_i))",
    "ordinal with free cuts": r"L = -\sum_i y_i \log(\sigma(z_i + 2) - \sigma(z_i - c))",
    "GELU": r"L = \sum_i z_i (1 + \operatorname{erf}(z_i / \sqrt{2}))",
}
LOGITS = [
    ([1000.0, -1000.0, 300.0, -20.0], [-700.0, 900.0, 301.0, 0.5]),
    ([1000.5, 999.7, 1001.2, 998.0], [-1000.1, -999.0, -1002.0, -1000.0]),
    ([-1000.5, -999.7, -1001.2, -998.0], [999.0, 1000.5, 999.5, 1001.0]),
    ([-35.0, 38.0, 0.0, 2.0], [20.0, -30.0, 0.0, 1e-3]),
    ([0.3, -1.2, 0.3, 0.9], [1.0, -0.4, 0.2, 0.0]),
]


def functions(derivation, backend):
    if backend == "code":
        exec(derivation.code(with_value=True), namespace := {})
        return namespace["gradient"]
    return derivation.lambdify(backend, with_value=True)


def check_at_extremes(source, backends, reference):
    d = differentiate(source, wrt="z")
    built = [functions(d, backend) for backend in backends]
    for z, x in LOGITS:
        known = {"z": z, "x": x, "y": [0.1, 0.2, 0.3, 0.4], "w": [0.0, 1.0, 0.0, 2.0], "c": 0.3}
        inputs = {python_name(name): known[name] for name in d.formula.inputs}
        expected = reference(d.formula, [d.value, d.derivative], inputs, digits=2000)
        for function in built:
            for got, want in zip(function(**inputs), expected, strict=True):
                np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-10, err_msg=f"z = {z}")


@pytest.mark.parametrize("name", FORMULAS)
def test_numpy_stays_right_at_extreme_logits(name, reference):
    check_at_extremes(FORMULAS[name], ["numpy", "code"], reference)


@pytest.mark.parametrize(
    "name", ["focal", "masked softmax", "binary focal", "tanh from exponentials", "mish"]
)
def test_numba_stays_right_at_extreme_logits(name, reference):
    check_at_extremes(FORMULAS[name], ["numba"], reference)


@pytest.mark.parametrize("backend", ["numpy", "code", "numba"])
def test_a_masked_class_counts_for_nothing(backend):
    function = functions(differentiate(FORMULAS["reverse KL"], wrt="z"), backend)
    value, gradient = function(z=[0.5, -math.inf, 2.0], x=[1.0, -math.inf, 0.0])
    expected_value, expected_gradient = function(z=[0.5, 2.0], x=[1.0, 0.0])
    np.testing.assert_allclose([value, *gradient], [expected_value, *np.insert(expected_gradient, 1, 0)])


def test_zero_log_zero_is_zero():
    function = differentiate(r"L = \sum_i y_i \log \frac{y_i}{q_i}", wrt="q").lambdify(with_value=True)
    value, gradient = function(y=[0.0, 1.0], q=[0.5, 0.5])
    np.testing.assert_allclose([value, *gradient], [math.log(2), 0, -2])


def test_a_skipped_term_may_be_undefined():
    formula, name = read_formula(r"F_i = \sum_{k \neq i} \frac{x_i - x_k}{|x_i - x_k|^3}", ())
    np.testing.assert_allclose(build_function(formula, [formula.defined[name]])(x=[0.0, 2.0]), [-0.25, 0.25])


def test_tiny_results_keep_their_digits():
    logistic = differentiate(r"L = \sigma(z)", wrt="z").lambdify()
    assert logistic(z=50.0) == pytest.approx(math.exp(-50), rel=1e-13, abs=0)
    value, _ = differentiate(SOFTMAX + r"L = \log p_1", wrt="z").lambdify(with_value=True)(z=[50.0, 0.0])
    assert value == pytest.approx(-math.exp(-50), rel=1e-13, abs=0)


def test_the_log_of_a_long_product_does_not_underflow():
    value, gradient = differentiate(r"L = \log \prod_i x_i", wrt="x").lambdify(with_value=True)(x=[0.1] * 400)
    np.testing.assert_allclose([value, *gradient], [400 * math.log(0.1), *[10] * 400])
