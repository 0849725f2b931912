"""Which letters and scripts make a name, and which are indices or powers."""

import numpy as np
import pytest
from numpy import exp, log, sqrt
from numpy.linalg import norm
from scipy.special import softmax


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"L = \sum_{i,e} dO_{ie} O_{ie}", "O:2,3 dO:2,3", lambda O, dO: (dO * O).sum()),  # noqa: E741
        (r"L = \sum_i d \cdot O_i", "O:3 d", lambda O, d: d * O.sum()),  # noqa: E741
        (
            r"f = \lambda \hat{y} + \text{loss} + \mathrm{cost}",
            "y_hat lambda_ loss cost",
            lambda y_hat, lambda_, loss, cost: lambda_ * y_hat + loss + cost,
        ),
        (
            r"f = W^{[1]} + 2 W_1 + 3 W_Q + x_{\text{old}}",
            "W1 W_1 W_Q x_old",
            lambda W1, W_1, W_Q, x_old: W1 + 2 * W_1 + 3 * W_Q + x_old,
        ),
        ("f = r^w - r^l", "r_w r_l", lambda r_w, r_l: r_w - r_l),
        ("f = W^Q x", "x:3 W_Q:2,3", lambda x, W_Q: W_Q @ x),
        ("f = x1^2 + x2", "x1 x2", lambda x1, x2: x1**2 + x2),
        (r"f = \frac{nRT}{V}", "V n R T", lambda V, n, R, T: n * R * T / V),
        (
            r"f = E N S I \lambda \text{np}",
            "E N S I lambda_ np",
            lambda E, N, S, I, lambda_, np: E * N * S * I * lambda_ * np,  # noqa: E741
        ),
        (r"L = \mathbf{u}_1^T \mathbf{S} \mathbf{u}_1", "u_1:3 S:3,3", lambda u_1, S: u_1 @ S @ u_1),
        (
            r"f = \log \sigma^2 + \sigma^4 + \sigma",
            "sigma2+",
            lambda sigma2: log(sigma2) + sigma2**2 + sqrt(sigma2),
        ),
        (r"\sigma^2 = \sum_i x_i^2; f = \sqrt{\sigma^2 + 1}", "x:3", lambda x: sqrt(x @ x + 1)),
    ],
)
def test_names(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"e_i = 2 x_i; f = \sum_i e_i^2 e^{e_i}", "x:3", lambda x: (2 * x) ** 2 @ exp(2 * x)),
        (r"e \in \mathbb{R}; f = e^x", "x e+", lambda x, e: e**x),
        (r"\pi \in \mathbb{R}; f = \pi x", "x pi", lambda x, pi: pi * x),
        (r"\sigma \in \mathbb{R}; f = \sigma(x + 1)", "x sigma", lambda x, sigma: sigma * (x + 1)),
        (
            r"\delta \in \mathbb{R}^{n \times m}; f = \sum_{ij} \delta_{ij} x_i",
            "x:2 delta:2,3",
            lambda x, delta: (x @ delta).sum(),
        ),
        (r"f = \sum_i (x_i - \bar{x})^2", "x:4", lambda x: 4 * x.var()),
        (
            r"\bar{x} \in \mathbb{R}; f = \sum_i (x_i - \bar{x})^2",
            "x:4 x_bar",
            lambda x, x_bar: norm(x - x_bar) ** 2,
        ),
        (r"Y_{ij} = x_{ij} - \bar{x}_j", "x:4,3", lambda x: x - x.mean(0)),
    ],
)
def test_constants_give_way_to_the_users_names(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \sum_j W_{2j} + \sum_{i,j} W_{ij}", "W:3,4", lambda W: W[1].sum() + W.sum()),
        (r"f = z_1 + \sum_i z_i", "z:3", lambda z: z[0] + z.sum()),
        (r"f = w_0 + \sum_i w_i", "w:3 w_0", lambda w, w_0: w_0 + w.sum()),
        (r"f = x_1 + \sum_{i=0}^{n-1} x_i", "x:3", lambda x: x[1] + x.sum()),
        (r"f = \sum_{i,j} (W_1)_{ij} W^{[1]}_{i,j}", "W_1:2,3 W1:2,3", lambda W_1, W1: (W_1 * W1).sum()),
        (r"Y_{ij} = W_{ij}^\top", "W:2,3", lambda W: W.T),
        (r"f = \sum_i A_{ii}", "A:3,3", lambda A: np.trace(A)),
    ],
)
def test_entries(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"L = -\log p_y", "p:4+ y<4", lambda p, y: -log(p[y])),
        (r"L = -\sum_n \log p_{n,y_n}", "p:5,3+ y:5<3", lambda p, y: -log(p[range(5), y]).sum()),
        (r"L = -z_c + \log \sum_j e^{z_j}", "z:4 c<4", lambda z, c: -log(softmax(z)[c])),
        ("h_{nd} = E_{t_n, d}", "E:3,2 t:5<3", lambda E, t: E[t]),
        (r"L = \sum_{j \neq y} (s_j - s_y + 1)", "s:4 y<4", lambda s, y: (s - s[y] + 1).sum() - 1),
    ],
)
def test_whole_numbers_as_indices(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)
