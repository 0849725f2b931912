"""Indices that are a step away."""

from itertools import accumulate

import numpy as np
import pytest
from numpy import sin
from numpy.linalg import norm


def states(step, state, sequence):
    return np.array(list(accumulate(sequence, step, initial=state))[1:])


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        ("y_t = x_t - x_{t-1}", "x:5", lambda x: np.diff(x)),
        (r"f = \sum_{i=1}^{n-1} x_i x_{i+1} + \sum_{i=1}^n x_i", "x:5", lambda x: x[1:] @ x[:-1] + x.sum()),
        (
            r"S = \sum_{t=2}^T (y_t - \phi y_{t-1})^2",
            "y:5 phi",
            lambda y, phi: norm(y[1:] - phi * y[:-1]) ** 2,
        ),
        (r"f = \sum_{i=1}^n x_i y_{n-i+1}", "x:4 y:4", lambda x, y: x @ y[::-1]),
        (r"y_t = \sum_k w_k x_{t+k}", "x:7 w:3", lambda x, w: np.correlate(x, w)),
        (r"y_t = \sum_k w_k x_{t-k}", "x:7 w:3", lambda x, w: np.convolve(x, w, "valid")),
        (r"y_i = \sum_{k=0}^{2} w_k x_{2i+k}", "x:7 w:3", lambda x, w: np.correlate(x, w)[::2]),
        (
            r"y_{ij} = \sum_{u,v} W_{uv} x_{i+u,j+v}",
            "x:3,4 W:2,2",
            lambda x, W: np.einsum("uv,ijuv", W, np.lib.stride_tricks.sliding_window_view(x, (2, 2))),
        ),
    ],
)
def test_shifts(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        ("h_t = a h_{t-1} + x_t", "a x:4 h_0", lambda a, x, h_0: states(lambda h, x: a * h + x, h_0, x)),
        ("h_t = a h_{t-1} + x_t; h_0 = 0; L = h_T", "a x:4", lambda a, x: np.polyval(x, a)),
        (
            r"h_t = \tanh(W h_{t-1} + U x_t)",
            "W:3,3 U:3,2 x:4,2 h_0:3",
            lambda W, U, x, h_0: states(lambda h, x: np.tanh(W @ h + U @ x), h_0, x),
        ),
        (
            r"z_t = h_{t-1} + x_t; h_t = \sin z_t; L = \sum_t h_t",
            "x:4 h_0",
            lambda x, h_0: states(lambda h, x: sin(h + x), h_0, x).sum(),
        ),
        (r"h_1 = x_1; h_t = h_{t-1} x_t; L = \sum_t h_t", "x:4", lambda x: x.cumprod().sum()),
        (
            r"a^{[l]} = \tanh(W^{[l]} a^{[l-1]}); J = \|a^{[L]}\|",
            "W:3,2,2 a0:2",
            lambda W, a0: norm(states(lambda a, W: np.tanh(W @ a), a0, W)[-1]),
        ),
    ],
)
def test_recurrences(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)
