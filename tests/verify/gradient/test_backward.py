"""check_backward with a backward pass that is given as a function."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verify import assert_backward, check_backward
from verify.gradient import InputError

RNG = np.random.default_rng(0)
X, W, B = RNG.standard_normal((6, 4)), RNG.standard_normal((4, 3)), RNG.standard_normal(3)


def dense(x, w, b):
    return np.tanh(x @ w + b)


def dense_backward(upstream, x, w, b):
    dz = upstream * (1 - dense(x, w, b) ** 2)
    return [dz @ w.T, x.T @ dz, dz.sum(axis=0)]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 1000), st.integers(0, 2), st.sampled_from([np.float32, np.float64]))
def test_one_wrong_entry_is_found_in_any_input(seed, which, dtype):
    rng = np.random.default_rng(seed)
    inputs = [(rng.standard_normal(array.shape) / 2).astype(dtype) for array in (X, W, B)]
    index = tuple(int(rng.integers(size)) for size in inputs[which].shape)

    def wrong(*arguments):
        gradients = dense_backward(*arguments)
        gradients[which][index] *= 1.05
        return gradients

    assert check_backward(dense, *inputs, backward=dense_backward, seed=seed)
    result = check_backward(dense, *inputs, backward=wrong, seed=seed)
    assert (result.verdict, result.parameter, result.index) == ("wrong", "xwb"[which], index)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("backward", "cause"),
    [
        (lambda upstream, x: 2 * x, "ignores the upstream"),
        (lambda upstream, x: 2 * x * abs(upstream), "not linear"),
        (lambda upstream, x: 2 * x * np.clip(upstream, -1, 1), "not linear"),
        (lambda upstream, x: None, "no gradient for x"),
        (lambda upstream, x: -2 * x * upstream, "sign"),
        (lambda upstream, x: 2 * x.T * upstream, "shape"),
    ],
)
def test_cause_for_a_loss(backward, cause, seed):
    result = check_backward(lambda x: np.sum(x * x), X, backward=backward, seed=seed)
    assert result.verdict == "wrong"
    assert cause in result.cause


def test_other_inputs_are_passed_on_as_they_are():
    shape, ids = [2, 2], np.array([0, 3, 3, 1])

    def fn(params, ids, shape_, scale, mode):
        assert shape_ is shape and type(scale) is float and mode == "plain" and ids.dtype.kind == "i"
        output = scale * params["v"][ids].reshape(shape_)
        ids[:] = 0
        return output

    def backward(upstream, params, ids, shape, scale, mode):
        return {"v": scale * np.bincount(ids, upstream.ravel())}, None, None, 1.0, None

    result = check_backward(fn, {"v": X[0]}, ids, shape, 2.0, "plain", backward=backward)
    assert result
    assert "scale was not checked" in result.notes[0]
    assert ids.tolist() == [0, 3, 3, 1]


@pytest.mark.parametrize(("share", "verdict"), [(1, "right"), (0, "wrong")])
def test_a_large_output_does_not_drown_a_small_one(share, verdict):
    def fn(x):
        return {"large": 1e9 * np.sin(x), "small": 1e-3 * x.sum(), "place": x.argmax(), "fixed": np.ones(2)}

    def backward(upstream, x):
        assert upstream["place"] is None
        return 1e9 * upstream["large"] * np.cos(x) + share * 1e-3 * upstream["small"]

    assert check_backward(fn, X, backward=backward).verdict == verdict


def test_large_entries_of_an_output_do_not_drown_small_ones():
    x = np.linspace(-40, 60, 21)
    assert check_backward(np.exp, x, backward=lambda g, x: g * np.exp(x))
    assert check_backward(np.exp, x, backward=lambda g, x: g * np.exp(np.maximum(x, -5))).verdict == "wrong"


def test_masked_outputs():
    mask = np.where(X > 1, -np.inf, 0)
    assert check_backward(lambda x: x * x + mask, X, backward=lambda g, x: 2 * g * x)


def test_a_cache_and_an_upstream_gradient_may_be_used_up():
    saved = []

    def fn(x):
        saved.append(np.exp(x))
        return np.exp(x)

    assert check_backward(fn, X.astype(np.float32), backward=lambda g, x: np.multiply(g, saved.pop(), out=g))


def test_a_slip_in_the_float32_path_alone_is_found():
    def backward(upstream, x):
        return upstream * np.cos(x) * (1.01 if x.dtype == np.float32 else 1)

    assert check_backward(np.sin, X.astype(np.float32), backward=backward).verdict == "wrong"


@pytest.mark.parametrize(
    ("fn", "reason"),
    [
        (lambda x: X, "ignores them"),
        (lambda x: x * RNG.random(x.shape), "random"),
        (lambda x: np.log(x), "NaN"),
    ],
)
def test_inconclusive(fn, reason):
    result = check_backward(fn, X, backward=lambda g, x: 0 * g)
    assert result.verdict == "inconclusive"
    assert reason in result.reason


def test_assert_backward_and_the_count_of_calls():
    calls = []
    result = assert_backward(lambda x: calls.append(x) or np.sin(x), X, backward=lambda g, x: g * np.cos(x))
    assert result.evaluations == len(calls)
    with pytest.raises(AssertionError, match=r"each of the 3 inputs \(x, w, b\), but it returned 2"):
        assert_backward(dense, X, W, B, backward=lambda *arguments: dense_backward(*arguments)[:2])


@pytest.mark.parametrize(
    ("fn", "x", "backward", "message"),
    [
        (X, X, None, "fn must be a function"),
        (np.sin, X, X, "backward must be a function"),
        (np.sin, X, None, "backward="),
        (np.sin, 1.5, np.multiply, "nothing to check"),
        (np.argmax, X, np.multiply, "no floating-point numbers"),
    ],
)
def test_unusable_input(fn, x, backward, message):
    with pytest.raises(InputError, match=message):
        check_backward(fn, x, backward=backward)
