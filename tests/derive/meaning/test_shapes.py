"""Shapes follow from use, and a declaration overrides them."""

import numpy as np
import pytest
from numpy import sin, sqrt
from numpy.linalg import norm
from scipy.special import softmax


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (
            r"J = \frac12 (X\theta - y)^T (X\theta - y)",
            "theta:3 X:4,3 y:4",
            lambda theta, X, y: norm(X @ theta - y) ** 2 / 2,
        ),
        (
            r"J = \|Xw - y\|^2 + \lambda \|w\|^2",
            "w:3 X:4,3 y:4 lambda_",
            lambda w, X, y, lambda_: norm(X @ w - y) ** 2 + lambda_ * w @ w,
        ),
        ("f = x^T A x + b^T x + c", "x:3 A:3,3 b:3 c", lambda x, A, b, c: x @ A @ x + b @ x + c),
        (r"f = \operatorname{tr}(AB)", "A:2,3 B:3,2", lambda A, B: np.trace(A @ B)),
        ("z = W x + b", "W:3,4 x:4 b:3", lambda W, x, b: W @ x + b),
        (
            r"f = \|x - \mu\|^2 + \|x - \alpha y\|",
            "x:3 mu:3 alpha y:3",
            lambda x, mu, alpha, y: norm(x - mu) ** 2 + norm(x - alpha * y),
        ),
        (r"f = g^\top \tanh(Wx)", "W:4,3 x:3 g:4", lambda W, x, g: g @ np.tanh(W @ x)),
        (
            r"S = \frac{w^T \mu - r_f}{\sqrt{w^T \Sigma w}}",
            "w:3 mu:3 r_f Sigma:3,3!",
            lambda w, mu, r_f, Sigma: (w @ mu - r_f) / sqrt(w @ Sigma @ w),
        ),
        (
            r"h = W x + \frac{\alpha}{r} B A x",
            "A:2,3 W:4,3 x:3 alpha r B:4,2",
            lambda A, W, x, alpha, r, B: W @ x + alpha / r * B @ A @ x,
        ),
        (
            r"O = \operatorname{softmax}(Q K^\top) V",
            "Q:2,3 K:4,3 V:4,2",
            lambda Q, K, V: softmax(Q @ K.T, 1) @ V,
        ),
        (
            r"f = \|\mathbf{W} \mathbf{x} + \mathbf{b}\|^2",
            "W:3,4 x:4 b:3",
            lambda W, x, b: norm(W @ x + b) ** 2,
        ),
        ("e = y - Xw; f = e^T e", "w:3 X:4,3 y:4", lambda w, X, y: norm(y - X @ w) ** 2),
        (r"f = e^\top e", "e:3", lambda e: e @ e),
    ],
)
def test_shapes_are_inferred(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        ("f = A x^2 + B x + C", "x A B C", lambda x, A, B, C: A * x**2 + B * x + C),
        ("f = I^2 R", "R I", lambda R, I: I**2 * R),  # noqa: E741
        (r"f = A \sin x", "x A", lambda x, A: A * sin(x)),
        (
            r"f = A K^\alpha L^{1 - \alpha}",
            "K+ A L+ alpha",
            lambda K, A, L, alpha: A * K**alpha * L ** (1 - alpha),
        ),
        ("z = X w + b", "w:3 X:4,3 b", lambda w, X, b: X @ w + b),
        (r"y = x / \sqrt{x^T x + \epsilon}", "x:3 epsilon+", lambda x, epsilon: x / sqrt(x @ x + epsilon)),
        (r"f = N^{-1} \sum_{i=1}^N x_i", "x:4", lambda x: x.mean()),
    ],
)
def test_scalars_stay_scalars(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \sum_i (w^T x_i - y_i)^2", "w:3 x:4,3 y:4", lambda w, x, y: norm(x @ w - y) ** 2),
        (r"f = \sum_i \theta^T x^{(i)} y^{(i)}", "theta:3 x:4,3 y:4", lambda theta, x, y: y @ x @ theta),
        (r"S_{ij} = \mathbf{x}_i \cdot \mathbf{y}_j", "x:2,3 y:4,3", lambda x, y: x @ y.T),
        (r"D_{nk} = \|x_n - \mu_k\|", "mu:2,3 x:4,3", lambda mu, x: norm(x[:, None] - mu, axis=2)),
    ],
)
def test_an_index_picks_a_row_where_a_vector_must_stand(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"W \in \mathbb{R}; z = W x", "x W", lambda x, W: W * x),
        (r"b \in \mathbb{R}^n; z = X w + b", "w:3 X:4,3 b:4", lambda w, X, b: X @ w + b),
        (r"x \in \mathbb{R}^{n \times 1}; f = x^T x", "x:3", lambda x: x @ x),
        (
            r"Z \in \mathbb{R}^{C \times m}; b \in \mathbb{R}^C; Y = Z + b",
            "Z:2,3 b:2",
            lambda Z, b: Z + b[:, None],
        ),
        (
            r"Z \in \mathbb{R}^{n \times n}; Y = Z + b \mathbf{1}^\top",
            "Z:3,3 b:3",
            lambda Z, b: Z + b[:, None],
        ),
        (
            r"W \in \mathbb{R}^{C \times D}; f = \sum_i (x^T W^{(i)})^2",
            "W:3,4 x:4",
            lambda W, x: norm(W @ x) ** 2,
        ),
        (r"T \in \mathbb{R}; f = \sum_{i,j} W_{i,j}^T", "W:2,3+ T", lambda W, T: (W**T).sum()),
    ],
)
def test_declarations(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)
