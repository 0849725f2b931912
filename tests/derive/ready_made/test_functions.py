import math
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from derive import functions
from derive.ready_made.generator import functions_source

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_the_file_is_current():
    assert Path(functions.__file__).read_text("utf-8") == functions_source(), (
        "run python -m derive.ready_made"
    )


def test_importing_it_does_not_import_sympy():
    subprocess.run(
        [sys.executable, "-c", "import sys, derive.functions; assert 'sympy' not in sys.modules"], check=True
    )


LAYOUTS = [
    ((5,), 0),
    ((3, 4), -1),
    ((4, 3), 0),
    ((2, 3, 4), 1),
    ((9000, 10), 1),
    ((300, 700), 1),
    ((20, 9000), 0),
]


@pytest.mark.parametrize("dtype, tolerance", [(np.float32, 1e-4), (np.float64, 1e-12)])
@pytest.mark.parametrize("shape, axis", LAYOUTS)
def test_against_the_definitions(shape, axis, dtype, tolerance):
    random = np.random.default_rng(1)
    z = (3 * random.normal(size=shape)).astype(dtype)
    exps = np.exp(z.astype(np.longdouble))
    p = exps / exps.sum(axis, keepdims=True)
    numbers = random.integers(shape[axis], size=p.sum(axis).shape)
    one_hot = np.moveaxis(np.eye(shape[axis])[numbers], -1, axis)
    weights = random.random(shape).astype(dtype)
    z.flags.writeable = weights.flags.writeable = False

    def check(got, want):
        assert got.dtype == dtype and got.shape == np.shape(want)
        np.testing.assert_allclose(got, np.float64(want), atol=tolerance * float(np.abs(want).max()), rtol=0)

    check(functions.softmax(z, axis), p)
    check(functions.log_softmax(z, axis), np.log(p))
    check(functions.hardmax(z, axis), np.float64(z == z.max(axis, keepdims=True)))
    for y, dense in (numbers, one_hot), (weights, weights):
        loss, gradient = -(dense * np.log(p)).sum(axis), p * dense.sum(axis, keepdims=True) - dense
        check(functions.cross_entropy(z, y, axis), loss)
        check(functions.cross_entropy_grad(z, y, axis), gradient)
        cost, cost_gradient = functions.cost_and_grad(z, y, axis)
        check(cost, loss.mean())
        check(cost_gradient, gradient / loss.size)


@pytest.mark.parametrize("shape", [(3,), (2, 5, 3), (4000, 6)])
def test_jacobians(shape):
    p = functions.softmax(z := np.random.default_rng(2).normal(size=shape))
    expected = p[..., None] * (np.eye(shape[-1]) - p[..., None, :])
    np.testing.assert_allclose(functions.softmax_jacobian(z), expected, strict=True)


@pytest.mark.parametrize("batch, axis", [((), 0), ((5,), -1), ((5,), 0), ((2, 5), 1)])
def test_linear_grads(batch, axis):
    random = np.random.default_rng(3)
    dz, a, W = (random.normal(size=shape) for shape in [(*batch, 3), (*batch, 4), (3, 4)])
    dW, db, da = functions.linear_grads(np.moveaxis(dz, -1, axis), np.moveaxis(a, -1, axis), W, axis)
    np.testing.assert_allclose(dW, dz.reshape(-1, 3).T @ a.reshape(-1, 4), strict=True)
    np.testing.assert_allclose(db, dz.reshape(-1, 3).sum(axis=0), strict=True)
    np.testing.assert_allclose(da, np.moveaxis(dz @ W, -1, axis), strict=True)


def test_extreme_logits():
    z = [[900, -900, 0], [7, -math.inf, 7], [3e17, 3e17, 3e17], [0, -60, -60], [math.nan, 1, 2]]
    losses = [1800, math.log(2), math.log(3), 2 * math.exp(-60), math.nan]
    np.testing.assert_allclose(functions.cross_entropy(z, [1, 0, 2, 0, 1]), losses, rtol=1e-14)
    np.testing.assert_allclose(
        functions.cross_entropy_grad(z, [1, 0, 2, 0, 1])[:2], [[1, -1, 0], [-0.5, 0, 0.5]]
    )
    assert functions.cross_entropy(z[1], 1) == math.inf
    np.testing.assert_array_equal(functions.hardmax(z)[[1, 4]], [[1, 0, 0], [math.nan] * 3])


def test_no_examples():
    assert functions.cross_entropy_grad(np.empty((0, 3)), []).shape == (0, 3)


@pytest.mark.parametrize(
    "name, arguments, message",
    [
        ("softmax", [np.ones((4, 1))], "pass axis=0"),
        ("softmax", [np.ones((2, 0))], "z .* no classes"),
        ("softmax", [1.0], "z must be an array"),
        ("softmax", [[1, 2], 1], "axis is 1"),
        ("softmax", [[1, 2], None], "axis is None"),
        ("hardmax", [["a", "b"]], "z must hold real numbers"),
        ("cross_entropy", [np.ones((2, 3)), np.ones((2, 1))], r"y has shape \(2, 1\)"),
        ("cross_entropy", [np.ones((2, 3)), [0.0, 1.0]], "y .* integer class numbers"),
        ("cross_entropy", [np.ones((2, 3)), [0, 3]], "y holds the class number 3"),
        ("cost_and_grad", [np.ones((2, 3)), np.int8([0, -1])], "y holds the class number -1"),
        ("linear_grads", [np.ones((5, 3)), np.ones((6, 4)), np.ones((3, 4))], "a has shape"),
        ("linear_grads", [np.ones((5, 3)), np.ones((5, 4)), np.ones((4, 3))], "W has shape"),
    ],
)
def test_a_bad_argument_is_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(functions, name)(*arguments)


def test_a_large_gradient_needs_little_more_than_its_own_memory(monkeypatch):
    monkeypatch.setattr("derive.runtime.threads.thread_count", lambda: 2)
    z, y = np.zeros((4096, 2000), np.float32), np.zeros(4096, int)
    tracemalloc.start()
    functions.cost_and_grad(z, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * z.nbytes
