from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from derive import backward_pass

SOFTMAX = r"p_{nc} = \frac{e^{z_{nc}}}{\sum_k e^{z_{nk}}}"
# Each has its source, and for each input a shape, a number, or an array.
LAYERS = {
    "norm": (
        r"\mu_n = \frac{1}{D}\sum_{d=1}^D x_{nd}; s_n = \sqrt{\frac{1}{D}\sum_d (x_{nd}-\mu_n)^2 + \epsilon};"
        r"y_{nd} = \gamma_d \frac{x_{nd}-\mu_n}{s_n} + \beta_d",
        {"x": (4, 3), "gamma": (3,), "beta": (3,), "epsilon": 0.1},
    ),
    "gate": (r"y_{nd} = \operatorname{gelu}(a_{nd}) b_{nd}", {"a": (4, 3), "b": (4, 3)}),
    "loss": (
        SOFTMAX + r"; L = -\frac{1}{N}\sum_{n=1}^N \log p_{n,y_n}",
        {"z": (4, 3), "y": np.array([0, 2, 2, 1])},
    ),
    "softmax": (SOFTMAX, {"z": (4, 3)}),
    "attention": (
        r"S_{bij} = \frac{1}{\sqrt{D}} \sum_{d=1}^D Q_{bid} K_{bjd};"
        r"P_{bij} = \frac{[j \le i] e^{S_{bij}}}{\sum_{k \le i} e^{S_{bik}}};"
        r"O_{bie} = \sum_j P_{bij} V_{bje}",
        {"Q": (2, 4, 3), "K": (2, 4, 3), "V": (2, 4, 2)},
    ),
    "relu network": (
        r"h_{nj} = \max(0, \sum_d x_{nd} W_{jd} + b_j); y_{nc} = \sum_j h_{nj} U_{cj}",
        {"x": (4, 3), "W": (5, 3), "b": (5,), "U": (2, 5)},
    ),
    "embedding": (r"y_{nd} = E_{t_n, d}", {"E": (5, 3), "t": np.array([4, 0, 4, 1])}),
    "convolution": (r"y_t = \sum_k w_k x_{t+k}", {"w": (3,), "x": (7,)}),
    "recurrent": (
        r"h_{ti} = \tanh(\sum_j W_{ij} h_{t-1,j} + x_{ti})",
        {"W": (3, 3), "x": (4, 3), "h_0": (3,)},
    ),
    "linear scan": (r"h_t = a_t h_{t-1} + x_t", {"a": (5,), "x": (5,), "h_0": 0.5}),
    "running product": (r"C = \sum_i c_i a_i \prod_{j=1}^{i-1} (1 - a_j)", {"c": (5,), "a": (5,)}),
    "running log-sum-exp": (r"y_i = \log \sum_{j \le i} e^{x_j}", {"x": (5,)}),
    "maximum": (r"y_n = \max_d x_{nd}", {"x": (4, 3)}),
    "cases": (
        r"y_i = \begin{cases} x_i & x_i > 0 \\ a (e^{x_i} - 1) & \text{otherwise} \end{cases}",
        {"x": (6,), "a": 0.7},
    ),
    "inverse": (r"L = x^T A^{-1} x + \log \det A", {"x": (3,), "A": 3 * np.eye(3) + np.tri(3)}),
    "count": (r"y = \sum_{i=1}^n x^i", {"x": 0.6, "n": 4}),
    "clashing names": (
        "y = np.sum(np.tanh(saved * window) * torch + dtype)",
        {"saved": (4,), "window": (4,), "torch": (4,), "dtype": (4,)},
    ),
}


@cache
def example_of(name):
    source, given = LAYERS[name]
    rng, layer = np.random.default_rng(0), backward_pass(source)
    inputs = {word: rng.normal(size=v) if isinstance(v, tuple) else v for word, v in given.items()}
    output, pull = layer.lambdify()(**inputs)
    upstream = np.asarray(rng.normal(size=output.shape))
    return SimpleNamespace(
        layer=layer, inputs=inputs, output=output, upstream=upstream, gradients=pull(upstream)
    )


@pytest.fixture(params=LAYERS)
def each(request):
    """A layer with its inputs, and the results of `lambdify`, which test_backward_pass.py checks."""
    return example_of(request.param)


@pytest.fixture
def example():
    return example_of


@pytest.fixture
def exported():
    def load(layer, framework):
        module = {"__name__": "exported"}
        exec(layer.code(framework), module)
        return SimpleNamespace(**module)

    return load


@pytest.fixture
def assert_same():
    def check(case, output, gradients, tolerance=1e-9):
        assert gradients.keys() == case.gradients.keys()
        for got, expected in (output, case.output), *((gradients[w], g) for w, g in case.gradients.items()):
            np.testing.assert_allclose(np.asarray(got), expected, tolerance, tolerance, strict=True)

    return check
