"""Notation that looks like something else gets its writer's meaning, or a refusal that names the doubt."""

import numpy as np
import pytest
from numpy import exp, log, sin
from numpy.linalg import det, inv, norm
from scipy.stats import norm as normal

ELSE = r"\\ 0 & \text{else} \end{cases}"


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \sum_{1 \le i \le n} x_i", "x:4", lambda x: x.sum()),
        (r"f = \sum_{i \le n} x_i + \sum_{1 < j \le n} x_j", "x:4", lambda x: x.sum() + x[1:].sum()),
        (r"f = \sum_{0 \le i < n} i x_i", "x:4", lambda x: np.arange(4) @ x),
        (
            r"\sum_i x_i + \sum_{1 \le i < j \le n} x_i x_j",
            "x:4",
            lambda x: x.sum() + (x.sum() ** 2 - x @ x) / 2,
        ),
        (r"f = N^{-1} \sum_i x_i", "x:4", lambda x: x.mean()),
        (r"f = \frac{1}{M} \sum_i m_i x_i", "x:3 m:3 M", lambda x, m, M: m @ x / M),
        (r"\frac{e^{z_i}}{\sum_j e^{z_j}}", "z:3", lambda z: exp(z) / exp(z).sum()),
        ("h_{t+1} = a h_t + x_t; L = h_T", "a x:4 h_0", lambda a, x, h_0: np.polyval([h_0, *x], a)),
        (r"G_t = r_t + c G_{t+1}; L = \sum_t G_t", "r:3 c", lambda r, c: r @ np.cumsum(c ** np.arange(3))),
        (r"\sum_n p_{u_n} q_{i_n}", "p:3 q:4 u:5<3 i:5<4", lambda p, q, u, i: p[u] @ q[i]),
        (
            r"\mu_d = \frac1N \sum_{n=1}^N x_{nd}; y_{nd} = x_{nd} - \mu_d",
            "x:3,2",
            lambda x: x - x.mean(0),
        ),
        (r"f = [2 x_1, \dots, 2 x_n] y", "x:3 y:3", lambda x, y: 2 * x @ y),
    ],
)
def test_ranges(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \mathrm{e}^x", "x", lambda x: exp(x)),
        ("f = e^T x", "x:3 e:3", lambda e, x: e @ x),
        ("f = 1^T x", "x:3", lambda x: x.sum()),
        (r"f = \frac{F}{(1 + r)^T} + 2^T", "r+ F T", lambda r, F, T: F / (1 + r) ** T + 2**T),
        (r"f = (1 - y)^T \log(1 - p)", "p:3+ y:3", lambda p, y: (1 - y) @ log(1 - p)),
        (r"T \in \mathbb{R}; f = x^T", "x+ T", lambda x, T: x**T),
        ("f = a^T X^{-T} b", "X:3,3! a:3 b:3", lambda X, a, b: a @ inv(X).T @ b),
        ("f = x'Ax", "x:3 A:3,3", lambda x, A: x @ A @ x),
        ("f = (y - X w)'(y - X w)", "w:2 X:3,2 y:3", lambda w, X, y: norm(y - X @ w) ** 2),
        (
            "f = W^{hh} h + W^{xh} x",
            "h:3 W_hh:3,3 W_xh:3,2 x:2",
            lambda h, W_hh, W_xh, x: W_hh @ h + W_xh @ x,
        ),
        ("a^1 = 2 x; a^2 = 3 a^1", "x", lambda x: 6 * x),
        (r"\sum_{i,j} W^{[1]}_{ij} (W_1)_{ij}", "W_1:2,3 W1:2,3", lambda W_1, W1: (W_1 * W1).sum()),
        (r"f = \sum_i (y_i - y_{pred,i})^2", "y:3 y_pred:3", lambda y, y_pred: norm(y - y_pred) ** 2),
        (r"f = \sum_i (\mathbf{z})_i + (x)_+", "z:3 x", lambda z, x: z.sum() + max(x, 0)),
        (
            r"f = |\|z\| - 1| + |z|_2^2 + \|z\|_{\ell_1}",
            "z:3",
            lambda z: abs(norm(z) - 1) + z @ z + norm(z, 1),
        ),
    ],
)
def test_scripts(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = w \cdot x + b", "w:3 x:3 b", lambda w, x, b: w @ x + b),
        (r"f = \det(I_n + A) + \log|I + A|", "A:3,3!", lambda A: (d := det(np.eye(3) + A)) + log(d)),
        (
            r"\|y - \beta_0 - X \beta\|",
            "y:3 beta_0 X:3,2 beta:2",
            lambda y, beta_0, X, beta: norm(y - beta_0 - X @ beta),
        ),
        (r"b \in \mathbb{R}; z = W x + b", "W:2,3 x:3 b", lambda W, x, b: W @ x + b),
        (r"\rm{tr}\; A (B + C)", "A:2,2 B:2,2 C:2,2", lambda A, B, C: np.trace(A @ (B + C))),
        (r"t c^T x", "x:3 c:3 t", lambda x, c, t: t * c @ x),
        (r"\det(I + \frac{P}{s} H H^T)", "H:2,3 P s", lambda H, P, s: det(np.eye(2) + P / s * H @ H.T)),
        (
            r"\langle A, B \rangle_F + \log_e \|A B\|_F",
            "A:2,2 B:2,2",
            lambda A, B: np.vdot(A, B) + log(norm(A @ B)),
        ),
        (r"p^T \operatorname{onehot}(y)", "p:3 y<3", lambda p, y: p[y]),
        (r"\mathcal{N}(x | m, s^2 I)", "x:3 m:3 s+", lambda x, m, s: normal.pdf(x, m, s).prod()),
        (r"\mathcal{N}(\mathbf{x} | m, s^2)", "x:3 m:3 s+", lambda x, m, s: normal.pdf(x, m, s).prod()),
    ],
)
def test_shapes(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"\begin{cases} x_i & x_i > 0 \text{ and } x_i < 1" + ELSE, "x:8", lambda x: x * (x > 0) * (x < 1)),
        (r"\begin{cases} x_i & x_i < 0 \text{ or } x_i > 1" + ELSE, "x:8", lambda x: x * ((x < 0) | (x > 1))),
        (r"\mathbb{1}[x > 0, y > 0] + [x > 0 \land y > 1]", "x+ y+", lambda: 1),
        (r"f = x^2 \quad (1)", "x", lambda x: x**2),
        (r"f = x^2, \quad x > 0", "x", lambda x: x**2),
        (r"f = x^2 \text{ where } x = 2y", "y", lambda y: 4 * y**2),
    ],
)
def test_words_and_asides(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        ("f = sin x * y + 2*lny", "x y lny", lambda x, y, lny: sin(x) * y + 2 * lny),
        ("f = lnx", "x+", lambda x: log(x)),
        ("f = x**2\n - y**2 + \\\n 1_000", "x y", lambda x, y: x**2 - y**2 + 1000),
        ("def f(x):\n    y = x**2\n    return y + 1", "x", lambda x: x**2 + 1),
        ("g = lambda u, v: u*v; g(x, 2)", "x", lambda x: 2 * x),
        ("np.var(x, ddof=2) + np.linalg.norm(x, np.inf)", "x:4", lambda x: x.var(ddof=2) + abs(x).max()),
        ("x.std(dim=-1) + x.var(unbiased=False).item()", "x:4", lambda x: x.std(ddof=1) + x.var()),
        ("torch.sum(logvar - mu.pow(2))", "logvar:3 mu:3", lambda logvar, mu: (logvar - mu**2).sum()),
        ("np.sum(x[:, None] * y, axis=(0, 1))", "x:3 y:2", lambda x, y: x.sum() * y.sum()),
        ("np.mean(w*x + b)", "w x:3 b", lambda w, x, b: np.mean(w * x + b)),
        ("np.sum(X @ W + b)", "W:3,2 X:4,3 b:2", lambda W, X, b: np.sum(X @ W + b)),
        ("x in R; W in R^(m,n); np.sum(W*x)", "W:3,2 x", lambda W, x: W.sum() * x),
        ("q @ k.transpose(-2, -1) @ v", "q:2,3 k:4,3 v:4,2", lambda q, k, v: q @ k.T @ v),
        ("np.linalg.slogdet(K)[1] + math.log(x, 2)", "K:2,2 x+", lambda K, x: log(abs(det(K))) + np.log2(x)),
        (
            "F.mse_loss(a, b) + np.diff(a).max()",
            "a:3 b:3",
            lambda a, b: np.mean((a - b) ** 2) + max(np.diff(a)),
        ),
        (
            "F.cross_entropy(z, y)",
            "z:3,4 y:3<4",
            lambda z, y: np.mean(log(exp(z).sum(1)) - z[np.arange(3), y]),
        ),
        ("(x @ W.T).sum(1)", "x:4,2 W:3,2", lambda x, W: (x @ W.T).sum(1)),
        ("p[np.arange(n), y].sum()", "p:3,4 y:3<4", lambda p, y: p[np.arange(3), y].sum()),
    ],
)
def test_programs(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x[0] = y", "cannot be assigned"),
        ("f = np.item()", "not supported"),
        ("f = " + r"\sin " * 2000 + "x", "too long"),
        ("f = " + "gelu(" * 30 + "x" + ")" * 30, "2000 parts"),
        (r"f = \|x\|_0", "this norm"),
        (r"f = \|x\|_\Sigma^2", "this norm"),
        (r"f = \|W\|_2^2 + \|W x\|", "Frobenius"),
        (r"f = \operatorname{tr}(e^A)", "whole matrix"),
        (r"f = \det(1 + A)", "`I` for the identity"),
        (r"\sum_{ij} (I_{ij} - J_{ij})^2", "identity or an image"),
        (r"f = \mathbf{a} \times \mathbf{b}", "cross product"),
        (r"f = (g \circ h)(x)", "composition"),
        ("z = W [h, x] + b", "concatenation"),
        (r"f = x \text{ for all } y", "`for all` is not"),
        ("f = 0,5 * x", "stands apart"),
        (r"f = x \quad y", "stands apart"),
        (r"f = \begin{cases} x & x > 1 \\ 2x & y < 0 \end{cases}", "elsewhere"),
        (r"f = \begin{cases} x & x > 0 \\ 2x & x < -1 \end{cases}", "elsewhere"),
        ("f(x) = x^2; g = f'(x)", "a derivative"),
        (r"f = x_5 + \dots + x_1", "downwards"),
        (r"f = \sum_{j \ne i} x_j", "neither summed"),
        (r"f = \sum_i x_{2i}", "`x_{2,i}`"),
        (r"f = \sum_i (T_i - T_a)^2", "picks an entry"),
        (r"f = \max(x_i)", "no sum binds"),
        (r"f = \cos\theta\, x", "how far the argument goes"),
        ("f = sin 2*x", "how far this argument goes"),
        (r"f = \mu + \sigma(x - m)", "sigmoid"),
        (r"f = \mathcal{N}(x; \mu, \sigma)", "the variance"),
        ("f = np.cumsum(A @ B)", "flattens"),
        ("f = np.exp(1j*x)", "real numbers"),
        ("f = x[mask]", "a mask"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(source, message, refusal_of):
    assert message in str(refusal_of(source))
