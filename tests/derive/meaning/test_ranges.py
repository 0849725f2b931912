"""What a sum covers, and over which values it runs."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \sum_i x_i + c", "x:3 c", lambda x, c: x.sum() + c),
        (r"f = \sum_i x_i + y_i", "x:3 y:3", lambda x, y: (x + y).sum()),
        (r"f = \sum_i x_i / \sum_i y_i", "x:3 y:4", lambda x, y: x.sum() / y.sum()),
        (r"f = \prod_i x_i^2 \sum_j y_j", "x:3 y:4", lambda x, y: (x**2).prod() * y.sum()),
        (
            r"f = \sum_i \max_j W_{ij} - \sum_j \min_i W_{ij}",
            "W:3,4",
            lambda W: W.max(1).sum() - W.min(0).sum(),
        ),
        (r"f = \sum x_i y_i", "x:3 y:3", lambda x, y: x @ y),
        (r"f = x_1 + \dots + x_n", "x:4", lambda x: x.sum()),
    ],
)
def test_the_reach_of_a_sum(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = D \sum_{k=1}^{D} x_k", "x:3", lambda x: 3 * x.sum()),
        (r"f = \sum_{i=0}^{C-1} \sum_j \frac{W_{ij}}{C}", "W:3,4", lambda W: W.sum() / 3),
        (r"f = \frac{1}{N} \sum_i x_i", "x:4", lambda x: x.mean()),
        (r"N \in \mathbb{R}; f = \frac{1}{N} \sum_i x_i", "x:4 N", lambda x, N: x.sum() / N),
        (r"f = x_n + \sum_{i=1}^n x_i", "x:4", lambda x: x[-1] + x.sum()),
    ],
)
def test_sizes_are_numbers(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"y_i = \sum_{k \neq i} x_k", "x:4", lambda x: x.sum() - x),
        (r"y_i = \sum_{j \le i} x_j", "x:4", lambda x: x.cumsum()),
        (r"y_i = \prod_{j=1}^{i-1} x_j", "x:4", lambda x: x.cumprod() / x),
        (r"y_i = \sum_{j: t_j \ge t_i} x_j", "x:4 t:4", lambda x, t: (t >= t[:, None]) @ x),
        (r"f = \sum_{i<j} A_{ij}", "A:4,4", lambda A: np.triu(A, 1).sum()),
        (r"f = \sum_{i=1}^n \sum_{j=i}^n A_{ij}", "A:4,4", lambda A: np.triu(A).sum()),
        (r"f = \sum_{i=2}^n x_i", "x:4", lambda x: x[1:].sum()),
    ],
)
def test_part_of_an_axis(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"R = \sum_{t=0}^{T-1} \gamma^t r_t", "gamma r:4", lambda gamma, r: gamma ** np.arange(4) @ r),
        (r"R = \sum_t \gamma^t r_t", "gamma r:4", lambda gamma, r: gamma ** np.arange(1, 5) @ r),
        (
            r"P = \sum_{t=1}^T \frac{C_t}{(1 + y)^t} + \frac{F}{(1 + y)^T}",
            "y+ C:3 F",
            lambda y, C, F: C @ (1 + y) ** -np.arange(1.0, 4) + F / (1 + y) ** 3,
        ),
        (r"f = \sum_{i=1}^3 i x", "x", lambda x: 6 * x),
    ],
)
def test_an_index_as_a_number(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)
