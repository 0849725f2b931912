"""Points where the derivative is an ordinary number, but code that follows a formula's letters loses it."""

import numpy as np
import pytest
from numpy import float32 as single
from numpy.testing import assert_allclose

from derive import differentiate
from derive.functions import linear_grads

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SOFTMAX = r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; "
FAR = single(1e4 + np.random.default_rng(0).normal(size=(20_000, 2)))
NEAR = FAR.astype(float) - 1e4
SHARE = 1 / (1 + np.exp(-1))
CASES = {
    "a branch that is not taken": (
        r"L = \sum_i (\mathbf{1}[z_i > 0] z_i + \mathbf{1}[z_i \le 0] (e^{z_i} - 1))",
        {"z": single([17, 100, 0])},
        [1, 1, 1],
    ),
    "a guarded root": (r"L = \sum_i \mathbf{1}[z_i > 0] \sqrt{z_i}", {"z": [-2, 4]}, [0, 0.25]),
    "zero over zero": (
        r"L = -\sum_i (y_i \log p_i + (1 - y_i) \log(1 - p_i))",
        {"p": [1, 0], "y": [1, 0]},
        [-1, 1],
    ),
    "a distance of zero": (
        r"L = \sum_i \sum_{j \ne i} \sqrt{\sum_d (x_{id} - x_{jd})^2}",
        {"x": [[0, 0], [0, 0], [3, 4]]},
        [[-1.2, -1.6], [-1.2, -1.6], [2.4, 3.2]],
    ),
    "a root in a common denominator": (r"L = \sqrt{z^2} + 3 z", {"z": 0}, 3),
    "a masked logit": (
        r"p_i = \frac{e^{z_i/t}}{\sum_k e^{z_k/t}}; L = -\sum_i y_i \log p_i",
        {"t": 1.0, "z": [1, -np.inf, 0], "y": [1, 0, 0]},
        1 - SHARE,
    ),
    "a sum of differences": (
        r"L = \sum_n \sum_d (X_{nd} - c_d)^2",
        {"c": single([1e4] * 2), "X": FAR},
        -2 * NEAR.sum(0),
    ),
    "weighted differences": (
        r"L = \sum_n \sum_k r_{nk} \sum_d (X_{nd} - c_{kd})^2",
        {"c": single([[1e4] * 2]), "X": FAR, "r": np.ones((len(FAR), 1), single)},
        -2 * NEAR.sum(0, keepdims=True),
    ),
    "kinks that cancel": (
        r"L = \sum_i (\max(z_i, 0) - z_i y_i + \log(1 + e^{-|z_i|}))",
        {"z": [0, 0], "y": [0, 1]},
        [0.5, -0.5],
    ),
    "a jump that is hidden": (r"L = \operatorname{sign}(z) \log(1 + |z|)", {"z": 0}, 1),
    "noisy-or": (
        r"L = \log(1 - \prod_i (1 - \sigma(z_i)))",
        {"z": single([-1000, -1001])},
        [SHARE, 1 - SHARE],
    ),
    "noisy-or of probabilities": (
        r"L = \log(1 - \prod_i (1 - p_i))",
        {"p": single([1e-9, 3e-9])},
        [2.5e8] * 2,
    ),
    "the normal tail": (r"L = \log(1 - \Phi(z))", {"z": single(1000)}, -1000.001),
    "weights of 0 and 1": (
        r"p = \sigma(z); q = y p + (1 - y)(1 - p); L = (1 - q)^2",
        {"z": 37.0, "y": 1},
        -2 * np.exp(-74),
    ),
    "a saturated softmax": (
        SOFTMAX + r"L = \sum_i g_i p_i",
        {"z": single([30, 0]), "g": [2, 1]},
        [np.exp(-30), -np.exp(-30)],
    ),
    "a mean of probabilities": (
        r"L = \log(1 - \frac{1}{N} \sum_{i=1}^N \sigma(z_i))",
        {"z": single([30, 31])},
        [-SHARE, SHARE - 1],
    ),
    "the temperature of a saturated softmax": (
        r"p_i = \frac{e^{z_i/t}}{\sum_k e^{z_k/t}}; L = \sum_i p_i^2",
        {"t": 2.0, "z": [100, 6]},
        -47 * np.exp(-47),
    ),
    "logits less their maximum": (
        r"r_i = z_i - \max_k z_k; L = \sum_i e^{2 r_i}",
        {"z": single([20, 0])},
        [-2 * np.exp(-40), 2 * np.exp(-40)],
    ),
    "slopes less their mean": (
        r"r_i = z_i - \frac{1}{N} \sum_{k=1}^N z_k; L = \sum_i e^{r_i}",
        {"z": single([1e-9, -1e-9])},
        [1e-9, -1e-9],
    ),
    "Box-Cox by its exponent": (
        r"L = \frac{1}{c} \sum_i (x_i^c - 1)",
        {"c": single(1e-6), "x": single([2, 1])},
        np.log(2) ** 2 / 2,
    ),
    "a soft cap": (r"z_i = 30 \tanh(x_i / 30); L = \sum_i z_i^2", {"x": single([600])}, [240 * np.exp(-40)]),
    "a saturated tanh": (r"L = \sum_i \tanh z_i", {"z": single([20, 0])}, [4 * np.exp(-40), 1]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_hard_point(name, generated):
    source, inputs, expected = CASES[name]
    assert_allclose(generated(source, next(iter(inputs)))(**inputs), expected, rtol=1e-4)


def test_a_root_less_one(generated):
    value, _ = generated(r"L = \sum_i (\sqrt{1 + z_i^2} - 1)", "z", with_value=True)(z=single([1e-6, 0]))
    assert value == pytest.approx(5e-13, rel=1e-6, abs=0)


def test_the_hessian_of_a_complement(generated):
    hessian = generated(SOFTMAX + r"L = \sum_i y_i \log(1 - p_i)", ["z", "z"])
    curvature = SHARE * (1 - SHARE) * np.array([[0, 0, 0], [0, 1, -1], [0, -1, 1]])
    assert_allclose(hessian(z=single([25, 0, -1]), y=single([1, 0, 0])), curvature, atol=1e-5)


def test_the_hessian_of_a_complement_at_a_label():
    hessian = differentiate(SOFTMAX + r"L = \log(1 - p_o)", wrt=["z", "z"]).lambdify()
    assert hessian(z=single([25, 0, -1]), o=0)[1] == pytest.approx(
        SHARE * (1 - SHARE) * np.array([0, 1, -1]), abs=1e-5
    )


def test_the_hessian_where_kinks_cancel():
    hessian = differentiate(r"L = \max(z, 0) + \log(1 + e^{-|z|})", wrt=["z", "z"]).lambdify()
    assert hessian(z=0) == 0.25


def test_a_limit_of_zero_over_zero_is_not_taken_for_zero():
    hessian = differentiate(r"L = \cos \sqrt{\sum_i x_i^2}", wrt=["x", "x"]).lambdify()
    assert np.isnan(hessian(x=[0.0])).all()


@pytest.mark.parametrize(
    "source, shape",
    [
        (r"L = \sum_n \sum_d g_{nd} b_d", (2_000_000, 2)),
        (r"L = \sum_n \sum_d \tanh(g_{dn}) b_d", (2, 2_000_000)),
        (r"L = \sum_n \sum_d g_{nd} \tanh(g_{nd}) b_d", (2_000_000, 2)),
        (r"L = \sum_n \sum_d \sum_k g_{nd} g_{nk} b_d", (2_000_000, 2)),
    ],
)
def test_long_sums_in_float32(source, shape, generated):
    gradient = generated(source, "b")
    one = gradient(g=np.full([1 if n > 2 else 2 for n in shape], 0.1, single))
    for order in "CF":
        assert_allclose(gradient(g=np.full(shape, 0.1, single, order)), 2e6 * one, rtol=1e-4)


def test_the_sums_of_a_layer_are_accurate():
    dz = np.full((2_000_000, 2), 0.1, single)
    dW, db, _ = linear_grads(dz, np.ones((len(dz), 1), single), np.ones((2, 1), single))
    assert_allclose([*dW.ravel(), *db], 2e5, rtol=1e-4)
