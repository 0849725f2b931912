"""A wrong gradient comes back with its place, both values and its likely cause."""

import numpy as np
import pytest

from verify import assert_gradient, check_gradient

WEIGHTS, X = np.random.default_rng(0).standard_normal((2, 4, 4))


def f(x):
    return np.sum(WEIGHTS * np.sin(x))


def grad(x):
    return WEIGHTS * np.cos(x)


def times(place, factor):
    factors = np.ones((4, 4))
    factors[place] = factor
    return lambda x: factors * grad(x)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda x: -grad(x), "sign is flipped"),
        (lambda x: 32 * grad(x), "32 times too large"),
        (lambda x: grad(x) / 32, "32 times too small"),
        (lambda x: grad(x) * 99 / 100, "99/100"),
        (lambda x: grad(x).T, "transposed"),
        (lambda x: grad(x) - 1e-4 * x, "lacks a term 0.0001 * x"),
        (lambda x: grad(x) + 0.01 * np.sign(x), "extra term 0.01 * sign(x)"),
        (times((2, 1), 1.001), "one entry"),
        (times(2, 0), "row 2"),
        (times((..., 3), 2), "column 3"),
        (times((0, 0), np.nan), "NaN"),
        (times((0, 0), np.inf), "infinity"),
        (lambda x: grad(x).ravel(), "shape"),
        (np.zeros_like, "only zeros"),
    ],
)
def test_cause(wrong, cause):
    result = check_gradient(f, wrong, X)
    assert result.verdict == "wrong"
    assert cause in result.cause


def test_no_cause_is_invented():
    assert check_gradient(f, lambda x: WEIGHTS * np.sin(x), X).cause is None


def test_place_and_values():
    result = check_gradient(
        lambda p: f(p["W"]) + p["b"], lambda p: {"W": times((2, 1), 3)(p["W"]), "b": 1}, {"b": 0.5, "W": X}
    )
    assert (result.parameter, result.index) == ("x['W']", (2, 1))
    assert result.claimed == pytest.approx(3 * grad(X)[2, 1])
    assert result.measured == pytest.approx(grad(X)[2, 1])
    assert "x['W'][2, 1]" in str(result)


def test_buffer_that_is_never_cleared():
    total = np.zeros_like(X)
    assert "not cleared" in check_gradient(f, lambda x: np.add(total, grad(x), out=total), X).cause


def test_assert_gradient():
    assert assert_gradient(f, grad, X).verdict == "right"
    with pytest.raises(AssertionError, match="(?s)wrong: .*sign is flipped"):
        assert_gradient(f, lambda x: -grad(x), X)
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_gradient(lambda x: np.nan, grad, X)


def test_html_keeps_names_as_text():
    page = check_gradient(lambda p: f(p["<b>"]), lambda p: {"<b>": -grad(p["<b>"])}, {"<b>": X})._repr_html_()
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert "sign is flipped" in page


def test_a_mean_is_suggested_only_where_a_size_fits():
    assert "a sum in place of a mean" in check_gradient(f, lambda x: 16 * grad(x), X).cause
    for factor in (3, 10, 16.02):
        cause = check_gradient(f, lambda x, factor=factor: factor * grad(x), X).cause
        assert "constant factor" in cause and "mean" not in cause


@pytest.mark.parametrize("x", [np.ones(6), np.array([0.3, 0.7]), np.array([0.0, 0, 2, 0])])
def test_weight_decay_is_not_offered_where_other_terms_fit_as_well(x):
    result = check_gradient(
        lambda x: np.sum(np.sin(x + np.arange(x.size))), lambda x: np.cos(x + np.arange(x.size)) + x, x
    )
    assert result.verdict == "wrong"
    assert "decay" not in str(result)


def test_every_wrong_array_is_named():
    result = check_gradient(
        lambda p: sum(map(f, p)), lambda p: (-grad(p[0]), grad(p[1]), 2 * grad(p[2])), (X, X, X)
    )
    assert "x[0]" in str(result) and "x[2]" in str(result) and "x[1]" not in str(result)
