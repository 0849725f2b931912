import numpy as np
import pytest

from verify.notes.testing.roots import find_root


@pytest.mark.parametrize("seed", range(20))
def test_a_bilinear_equation_is_met_from_any_start(seed):
    start = np.random.default_rng(seed).uniform(0.2, 0.9, 3)

    def residuals(values):
        w, x, b = start + values
        return np.array([w * x + b + 1])

    root = find_root(residuals, residuals(np.zeros(3)), 3)
    assert abs(residuals(root)[0]) < 1e-12


def test_an_equation_with_no_root_is_given_up():
    assert find_root(lambda values: (values + 1) ** 2 + 1, np.array([2.0]), 1) is None
