"""Labels, parts of axes, shifted indices, inverses and recurrences, as callers see them."""

import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import differentiate
from derive.errors import FormulaError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CLASSES = r"p_{nc} = \frac{e^{z_{nc}}}{\sum_k e^{z_{nk}}}; L = -\sum_n \log p_{n,y_n}"
CONVOLUTION = r"y_t = \sum_{k=0}^{K-1} w_k x_{t+k}; L = \sum_t g_t y_t"
COMPOSITING = r"C = \sum_{i=1}^N c_i \alpha_i \prod_{j=1}^{i-1} (1 - \alpha_j)"
RUNNING_SOFTMAX = (
    r"p_{ts} = \frac{e^{a_s}}{\sum_{k \le t} e^{a_k}}; o_t = \sum_{s \le t} p_{ts} x_s; L = \sum_t g_t o_t"
)
SIGMOID_MEAN = r"o_t = \frac{\sum_{s \le t} \sigma(a_s) x_s}{\sum_{s \le t} \sigma(a_s)}; L = \sum_t g_t o_t"
COX = r"L = -\sum_i d_i (\eta_i - \log \sum_{j: t_j \ge t_i} e^{\eta_j})"


@pytest.mark.parametrize("y", [[1, 0], np.uint8([1, 0]), [1.0, 0.0], [True, False]])
def test_labels_are_any_whole_numbers_and_leave_the_dtype_alone(generated, y):
    gradient = generated(CLASSES, "z")(z=np.zeros((2, 2), np.float32), y=y)
    assert_allclose(gradient, np.float32([[0.5, -0.5], [-0.5, 0.5]]), strict=True)


@pytest.mark.parametrize("label", [-1, 3, 0.5, np.nan, np.inf])
def test_a_label_out_of_range_is_named(label):
    with pytest.raises(
        ValueError, match=rf"y holds {label} at \[1\], but it must hold whole numbers from 0 to 2"
    ):
        differentiate(CLASSES, wrt="z").lambdify()(z=np.zeros((2, 3)), y=[0, label])


def test_the_docstring_states_the_shapes():
    assert "whole numbers from 0 to" in differentiate(CLASSES, wrt="z").lambdify().__doc__
    assert "w: (K)" in differentiate(CONVOLUTION, wrt="x").lambdify().__doc__


def test_lengths_follow_from_each_other():
    gradient = differentiate(CONVOLUTION, wrt="x").lambdify()
    assert_allclose(gradient(w=[1, 2], g=[1, 10]), [1, 12, 20])
    for arguments in {"x": np.ones(5), "g": np.ones(3)}, {"x": np.ones(0), "g": np.ones(0)}:
        with pytest.raises(ValueError, match="the lengths do not fit.*x gives"):
            gradient(w=[1, 2], **arguments)


@pytest.mark.parametrize(
    "source, wrt, names",
    [
        (COMPOSITING, "alpha", "c alpha"),
        (COX, "eta", "d eta t"),
        (r"L = \sum_{i<j} x_i x_j", "x", "x"),
        (r"L = \sum_i \sum_{j \ne i} x_i x_j", "x", "x"),
        (r"L = \prod_i x_i", "x", "x"),
        (r"L = \sum_i g_i \log \sum_{j \le i} e^{x_j}", "x", "g x"),
        (r"L = \sum_t g_t \frac{\sum_{s \le t} e^{a_s} x_s}{\sum_{s \le t} e^{a_s}}", "a", "a g x"),
        (RUNNING_SOFTMAX, "a", "a g x"),
        (SIGMOID_MEAN, "a", "a g x"),
        (r"L = \sum_i g_i \max_{j \le i} x_j", "g", "x"),
        (r"L = \sum_i g_i \max_{j \le i} x_j", "x", "g x"),
        (r"m_i = \max_{j \ge i} x_j^2; L = \sum_i g_i m_i", "x", "g x"),
        (r"y_i = \sum_{j=i-2}^{i} x_j; L = \sum_i y_i^2", "x", "x"),
        (r"G_t = \sum_{k \ge t} \gamma^{k-t} r_k; L = \sum_t G_t^2", "gamma", "r"),
        (r"y_t = \sum_{s \le t} b_s \prod_{k=s+1}^t a_k; L = \sum_t g_t y_t", "a", "a b g"),
        (r"h_t = a_t h_{t-1} + x_t; L = \sum_{t=1}^T h_t^2", "a", "a x"),
        (r"L = \sum_n g_n E_{y_n}^2", "E", "g E y"),
        (r"y_t = \sum_{k=0}^{2} w_k x_{2t+k}; L = \sum_t y_t^2", "x", "x"),
    ],
)
def test_memory_is_linear(source, wrt, names):
    d, n = differentiate(source, wrt=wrt), 3000
    exec(d.code(), module := {})
    arrays = {name: np.arange(n) if name == "y" else np.linspace(0.1, 0.9, n) for name in names.split()}
    settings = {"gamma": 0.9, "h_0": 0.0, "w": np.ones(3)}
    inputs = arrays | {name: x for name, x in settings.items() if f"{name}:" in d.lambdify().__doc__}
    tracemalloc.start()
    gradient = module["gradient"](**inputs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 8 * n and np.isfinite(gradient).all()


@pytest.mark.parametrize("source", [RUNNING_SOFTMAX, SIGMOID_MEAN])
def test_the_weights_of_a_running_mean_may_all_underflow(source):
    function = differentiate(source, wrt="a").lambdify(with_value=True)
    value, gradient = function(a=np.float32([-200, -200]), x=np.float32([1, 3]), g=np.float32([1, 1]))
    assert_allclose([value, *gradient], [3, -0.5, 0.5], rtol=1e-5)


def test_a_running_product_may_hold_zeros(generated):
    assert_allclose(generated(COMPOSITING, "alpha")(c=[1, 2, 4], alpha=[0.5, 1, 0.5]), [-1, 0, 0])


@pytest.mark.parametrize("relation, way", [(r"\le", 1), (r"\ge", -1)])
def test_records_that_tie_share_the_slope_of_a_running_maximum(relation, way):
    gradient = differentiate(rf"L = \sum_i g_i \max_{{j {relation} i}} x_j", wrt="x").lambdify()
    got = gradient(x=[-1, -2, -1, 3, 0][::way], g=[1, 2, 4, 8, 16][::way])
    assert_allclose(got[::way], [5, 0, 2, 24, 0])


def test_a_long_scan_carries_over_from_piece_to_piece():
    gradient = differentiate(r"h_t = a_t h_{t-1} + x_t; L = \sum_{t=1}^T h_t", wrt="x").lambdify()
    assert_allclose(gradient(a=np.ones(200_000, np.float32)), np.arange(200_000, 0, -1))


def test_risk_sets_with_ties_and_huge_scores(generated):
    gradient = generated(COX, "eta")(d=[1, 1, 1], t=[2, 1, 2], eta=[-1000, 1000, -1000])
    assert_allclose(gradient, [0, 0, 0], atol=1e-12)


def test_a_causal_softmax_ignores_the_future(generated):
    source = r"P_{ij} = \frac{e^{S_{ij}}}{\sum_{k \le i} e^{S_{ik}}}; L = \sum_i \sum_{j \le i} P_{ij} v_j"
    gradient = generated(source, "S")(S=[[-1000, np.nan], [1000, 1000]], v=[1, 3])
    assert_allclose(gradient, [[0, 0], [-0.5, 0.5]], atol=1e-12)


def test_a_choice_that_rests_on_nan_is_nan(generated):
    assert_allclose(generated(r"L = \sum_i \max(0, x_i)", "x")(x=[np.nan, 1, -1]), [np.nan, 1, 0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("source", [r"L = x^T A^{-1} x", r"L = \log |\det A| + x^T A x"])
def test_a_singular_matrix_is_named(source, dtype):
    gradient, random = differentiate(source, wrt="A").lambdify(), np.random.default_rng(0)
    thin = [random.normal(size=(n, n - 1)) for n in (2, 3, 10, 50) for _ in range(5)]
    for A in np.zeros((2, 2)), np.arange(1, 10).reshape(3, 3), *(X @ X.T for X in thin):
        with pytest.raises(ValueError, match="A is singular"):
            gradient(A=A.astype(dtype), x=np.ones(len(A), dtype))
    units = np.diag([1e-12, 1e12])
    assert np.isfinite(gradient(A=(units @ [[2, 1], [1, 2]]).astype(dtype), x=np.ones(2, dtype))).all()


def test_code_solves_and_takes_the_log_of_a_determinant_whole():
    d = differentiate(r"L = x^T A^{-1} x + \log \det A", wrt="x")
    assert "inverse(" not in d.code()
    value, _ = d.lambdify(with_value=True)(A=1e-3 * np.eye(200), x=np.zeros(200))
    assert value == pytest.approx(200 * math.log(1e-3))


def test_ratios_of_gamma_functions_do_not_overflow(generated):
    function = generated(r"L = k \log \binom{n}{k} + \frac{\Gamma(n + 1)}{\Gamma(n)}", "n", with_value=True)
    value, slope = function(n=1000.0, k=400.0)
    assert value == pytest.approx(400 * math.log(math.comb(1000, 400)) + 1000)
    assert slope == pytest.approx(400 * sum(1 / m for m in range(601, 1001)) + 1)


def test_an_undefined_function_has_no_code():
    d = differentiate(r"L = x^2 + g(y)", wrt="x")
    for ask in d.code, d.lambdify:
        with pytest.raises(FormulaError, match="never defined: define g"):
            ask()


@pytest.mark.parametrize(
    "source, wrt, inputs",
    [
        (CLASSES, "z", {"z": np.ones((0, 3)), "y": []}),
        (COX, "eta", {"d": [], "eta": [], "t": []}),
        (COMPOSITING, "alpha", {"c": [], "alpha": []}),
        (r"L = \sum_n g_n E_{y_n}^2", "E", {"g": [], "y": [], "E": np.ones(2)}),
        (r"L = \sum_{i=1}^{n-1} (x_{i+1} - x_i)^2", "x", {"x": [3.0]}),
        (r"h_t = \tanh(h_{t-1} + x_t); L = \sum_{t=1}^T h_t", "x", {"x": [], "h_0": 1.0}),
    ],
)
def test_a_sum_of_nothing(source, wrt, inputs):
    value, gradient = differentiate(source, wrt=wrt).lambdify(with_value=True)(**inputs)
    assert value == 0
    assert_allclose(gradient, np.zeros_like(inputs[wrt], float), strict=True)
