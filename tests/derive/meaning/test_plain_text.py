"""Plain text, and programs, which mean what their library would compute."""

import re

import numpy as np
import pytest
from numpy import cos, exp, log, sin, sqrt
from numpy.linalg import norm
from scipy.special import softmax


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        ("L = -sum(y*log(softmax(z)))", "z:4 y:4", lambda z, y: -y @ log(softmax(z))),
        ("y = 3x^2 + 2x - 5", "x", lambda x: 3 * x**2 + 2 * x - 5),
        ("f(x) = e^(-x^2/2) * sin(3x)", "x", lambda x: exp(-(x**2) / 2) * sin(3 * x)),
        ("f = kx^2/2 + cos(wt)", "x k w t", lambda x, k, w, t: k * x**2 / 2 + cos(w * t)),
        ("f = sin 2x + sin^2(x)", "x", lambda x: sin(2 * x) + sin(x) ** 2),
        ("f = (x - mu)^2/(2*sigma^2)", "mu x sigma", lambda mu, x, sigma: (x - mu) ** 2 / (2 * sigma**2)),
        (
            "y_hat = w1*x1 + bias; loss = (y_hat - y)^2",
            "w1 x1 bias y",
            lambda w1, x1, bias, y: (w1 * x1 + bias - y) ** 2,
        ),
        ("f = sum_i x_i * y_i + c", "x:3 y:3 c", lambda x, y, c: x @ y + c),
        (
            "L = ‖Ax − b‖² + λ‖x‖₁",
            "x:3 A:4,3 b:4 lambda_",
            lambda x, A, b, lambda_: norm(A @ x - b) ** 2 + lambda_ * abs(x).sum(),
        ),
        (
            "import numpy as np\nz = X @ w  # scores\nloss = np.mean(\n  z**2\n)",
            "w:3 X:4,3",
            lambda w, X: np.mean((X @ w) ** 2),
        ),
    ],
)
def test_plain_text(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (
            "y = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + eps)",
            "x:4 eps+",
            lambda x, eps: x / sqrt(np.mean(x**2) + eps),
        ),
        ("y = F.relu(x @ W.T + b)", "x:3 W:4,3 b:4", lambda x, W, b: np.maximum(W @ x + b, 0)),
        ("P = torch.softmax(Q @ K.T, dim=0)", "Q:2,3 K:4,3", lambda Q, K: softmax(Q @ K.T, 0)),
        ("v = torch.var(x)", "x:4", lambda x: x.var(ddof=1)),
        ("s = x.clamp(min=0).sum()", "x:8", lambda x: x.clip(0).sum()),
    ],
)
def test_pytorch(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("code", "inputs"),
    [
        ("np.mean((X @ w - y)**2)", "w:3 X:4,3 y:4"),
        ("x.T @ A @ x", "x:3 A:3,3"),
        ("np.linalg.norm(A.dot(x) - b)**2 + lam * np.abs(x).sum()", "x:3 A:4,3 b:4 lam"),
        ("A**2 @ x", "A:3,3 x:3"),
        ("np.sum(A * B)", "A:2,3 B:2,3"),
        ("Z - Z.max(axis=1, keepdims=True)", "Z:2,3"),
        ("np.var(x, ddof=1) + x.std() + x.sum() / len(x)", "x:4"),
        ("np.sum(100.0 * (x[1:] - x[:-1]**2)**2)", "x:5"),
        ("x[0] * x[-1] + x[1]", "x:4"),
        ("np.outer(x, y) - x[:, None]", "x:2 y:3"),
        ("np.sum(np.where(x > 0, x, 0.1 * x) + np.clip(x, -0.2, 0.5))", "x:8"),
        ("np.cumsum(x) * np.cumprod(x)", "x:4"),
        ("y @ np.linalg.solve(K, y) + np.log(np.linalg.det(K))", "K:3,3! y:3"),
        ("np.trace(np.linalg.inv(A + np.eye(3)))", "A:3,3!"),
        ("np.log1p(x) * np.expm1(x) + np.arctan2(x, y) + np.pi", "x+ y"),
        ("-x**2 / 2 * y + 2**-x - 1.5e-3", "x y"),
        ("x if x > 1 else x**2", "x"),
    ],
)
def test_numpy_means_what_it_computes(code, inputs, check_reading):
    names = ", ".join(re.findall(r"[A-Za-z]\w*", inputs))
    check_reading(code, inputs, eval(f"lambda {names}: {code}", {"np": np}))


def test_a_program_is_never_run(tmp_path, monkeypatch, refusal_of):
    monkeypatch.chdir(tmp_path)
    refusal_of("f = x * open('written', 'w').close()")
    assert list(tmp_path.iterdir()) == []
