"""Each piece of notation has its usual value."""

import numpy as np
import pytest
from numpy import exp, log, pi, sin, sqrt
from numpy.linalg import det, inv, norm
from scipy.special import expit, gamma, ndtr, softmax


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        ("f = x^10 + x", "x", lambda x: x**10 + x),
        ("f = x^.5", "x+", lambda x: sqrt(x)),
        (r"f = \frac12 x - \frac{x}{y} + x/y^2", "x y", lambda x, y: x / 2 - x / y + x / y**2),
        ("f = -x^2 + 2^{-x}", "x", lambda x: -(x**2) + 2**-x),
        (r"f = \sqrt[3]{x} + \sqrt 2x", "x+", lambda x: x ** (1 / 3) + sqrt(2) * x),
        (r"f = 1.5 \times 10^{3} x + 1e-5", "x", lambda x: 1500 * x + 1e-5),
        (r"f = |x - y| + \pi e^x", "x y", lambda x, y: abs(x - y) + pi * exp(x)),
        (r"\frac{1}{1 + e^{-z}}", "z", lambda z: expit(z)),
    ],
)
def test_arithmetic(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \log_2 x + \log_{10} x + \ln x", "x+", lambda x: np.log2(x) + np.log10(x) + log(x)),
        (
            r"f = \tan^{-1} x + \sin^2 x + \arccos x",
            "x+",
            lambda x: np.arctan(x) + sin(x) ** 2 + np.arccos(x),
        ),
        (r"f = \sigma(x) + \operatorname{softplus}(x)", "x", lambda x: expit(x) + np.logaddexp(0, x)),
        (r"f = \operatorname{gelu}(x) - \operatorname{Swish}(x)", "x", lambda x: x * ndtr(x) - x * expit(x)),
        (
            r"f = \log\Gamma(a) + B(a, b) + a!",
            "a+ b+",
            lambda a, b: log(gamma(a)) + gamma(a) * gamma(b) / gamma(a + b) + gamma(a + 1),
        ),
        (r"f = \binom{5}{2} p^2 + \Phi(p)", "p", lambda p: 10 * p**2 + ndtr(p)),
        (
            r"f = \mathcal{N}(x \mid \mu, \sigma^2)",
            "x mu sigma+",
            lambda x, mu, sigma: exp(-(((x - mu) / sigma) ** 2) / 2) / (sigma * sqrt(2 * pi)),
        ),
        (r"f = D_{\mathrm{KL}}(p \| q)", "p:4+ q:4+", lambda p, q: p @ log(p / q)),
        (
            r"f = \operatorname{std}(x) + \operatorname{Var}[x] + \operatorname{mean}(x)",
            "x:4",
            lambda x: x.std() + x.var() + x.mean(),
        ),
        (r"y_i = \operatorname{logsoftmax}(z)_i + \operatorname{logsumexp}(z)", "z:4", lambda z: z),
        (r"P_{ij} = \operatorname{softmax}_i(S_{ij})", "S:2,3", lambda S: softmax(S, 0)),
        (r"P = \operatorname{softmax}(\mathbf{S})", "S:2,3", lambda S: softmax(S, 1)),
    ],
)
def test_functions(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (
            r"y_i = \begin{cases} x_i & \text{if } x_i > 0 \\ e^{x_i} - 1 & \text{otherwise} \end{cases}",
            "x:8",
            lambda x: np.where(x > 0, x, exp(x) - 1),
        ),
        (
            r"y_i = \begin{cases} 1 & x_i > 0.5 \\ x_i & x_i > 0 \\ 0 & \text{else} \end{cases}",
            "x:8",
            lambda x: np.select([x > 0.5, x > 0], [1, x]),
        ),
        (
            r"y_i = \begin{cases} x_i & 0 < x_i < 1 \\ 0 & \text{otherwise} \end{cases}",
            "x:8",
            lambda x: x * (x > 0) * (x < 1),
        ),
        (r"y_i = \operatorname{clip}(x_i, -0.2, 0.5)", "x:8", lambda x: x.clip(-0.2, 0.5)),
        (r"y_i = [x_i]_+ + (x_i - 1)^+ + \min(x_i, 0)", "x:8", lambda x: x + np.maximum(x - 1, 0)),
        (
            r"P_{ij} = \mathbf{1}[i = j] x_i + \mathbf{1}[x_j > 0] + \delta_{ij}",
            "x:4",
            lambda x: np.diag(x + 1) + (x > 0),
        ),
    ],
)
def test_cases(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \|W^\top b \odot x\|_1", "W:3,4 b:3 x:4", lambda W, b, x: abs(W.T @ b * x).sum()),
        (r"f = \operatorname{tr}(W W^T) + \|W\|_F", "W:3,4", lambda W: (W * W).sum() + norm(W)),
        (r"f = \langle Wx, b \rangle + b \cdot (Wx)", "W:3,4 x:4 b:3", lambda W, x, b: 2 * b @ W @ x),
        (
            r"f = \|x\|_\infty + \|x\|_3 + \mathbf{1}^T x",
            "x:4",
            lambda x: abs(x).max() + norm(x, 3) + x.sum(),
        ),
        (r"f = \|W^\top W - I\|_F^2", "W:4,3", lambda W: norm(W.T @ W - np.eye(3)) ** 2),
        (r"f = \operatorname{diag}(x) y \oslash x", "x:3 y:3", lambda y: y),
        (r"f = \log|K| + y^T K^{-1} y", "K:3,3! y:3", lambda K, y: log(det(K)) + y @ inv(K) @ y),
        (r"f = a^\top X^{-\top} b + \det X", "X:3,3! a:3 b:3", lambda X, a, b: a @ inv(X).T @ b + det(X)),
        (r"A \in \mathbb{R}^{n \times n}; B = A^2 - A^{\odot 2}", "A:3,3", lambda A: A @ A - A * A),
        (r"A \in \mathbb{R}^{n \times m}; B = A^2", "A:2,3", lambda A: A * A),
        (r"C = \mathbf{A} \otimes \mathbf{B}", "A:2,3 B:2,2", lambda A, B: np.kron(A, B)),
        (
            r"f = \det \begin{pmatrix} a & b \\ c & d \end{pmatrix}",
            "a b c d",
            lambda a, b, c, d: a * d - b * c,
        ),
    ],
)
def test_matrices(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)
