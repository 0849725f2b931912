"""Every form that x, f and grad may take."""

import math
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest

from verify import check_gradient
from verify.gradient import InputError

RNG = np.random.default_rng(0)
X, MATRIX = RNG.standard_normal(5), RNG.standard_normal((5, 5))
Pair = namedtuple("Pair", "left right")


def squares(x):
    return np.sum(np.abs(x) ** 2)


@pytest.mark.parametrize(
    "x",
    [1.5, 2, [1, 2, 3], np.array(0.5), X.astype(np.float32), MATRIX.T[::2], np.arange(3), X + 1j * X[::-1]],
)
def test_kinds_of_array(x):
    assert check_gradient(squares, lambda x: 2 * x, x)
    assert check_gradient(squares, lambda x: 3 * x, x).verdict == "wrong"


def test_nested_containers_keep_their_types():
    x = {"layers": [Pair(X, X + 1)], "scale": 2.0, "labels": np.array([0, 2]), "unused": None}

    def f(x):
        return x["scale"] * (x["layers"][0].left @ x["layers"][0].right) + X[x["labels"]].sum()

    def grad(x):
        (left, right), scale = x["layers"][0], x["scale"]
        return {"layers": [(scale * right, scale * left)], "scale": left @ right, "labels": None}

    assert check_gradient(f, grad, x)
    assert check_gradient(f, lambda x: grad(x) | {"scale": None}, x).parameter == "x['scale']"
    assert "nothing for x['scale']" in check_gradient(f, lambda x: {"layers": grad(x)["layers"]}, x).reason


def test_masked_entries():
    x = np.array([1.0, -np.inf, 2.0])
    assert check_gradient(lambda x: np.exp(x).sum(), np.exp, x)
    assert check_gradient(lambda x: np.exp(x).sum(), lambda x: np.exp(x) + np.isinf(x), x).index == (1,)


def test_jacobian():
    def f(x):
        return np.tanh(MATRIX @ x)

    def jacobian(x):
        return (1 - f(x) ** 2)[:, None] * MATRIX

    assert check_gradient(f, jacobian, X)
    assert "transposed" in check_gradient(f, lambda x: jacobian(x).T, X).cause
    assert "Jacobian" in check_gradient(f, lambda x: jacobian(x).sum(axis=0), X).reason


@pytest.mark.parametrize("row", range(5))
def test_one_wrong_entry_in_rows_of_any_size(row):
    matrix = MATRIX * np.logspace(-8, 8, 5)[:, None]
    wrong = matrix.copy()
    wrong[row, 1] *= 1.1
    result = check_gradient(lambda x: matrix @ x, lambda x: wrong, X)
    assert (result.verdict, result.output_index, result.index) == ("wrong", (row,), (1,))


def test_hessian():
    assert check_gradient(lambda x: x * (x @ x), lambda x: (x @ x) * np.eye(5) + 2 * np.outer(x, x), X)


def test_callers_arrays_survive_functions_that_overwrite_them():
    x = X.copy()
    assert check_gradient(lambda x: np.square(x, out=x).sum(), lambda x: np.multiply(x, 2, out=x), x)
    assert np.array_equal(x, X)


def test_backward_pass_that_reads_what_the_forward_pass_left():
    saved = {}

    def forward(x):
        saved["tanh"] = np.tanh(x)
        return saved["tanh"].sum()

    assert check_gradient(forward, lambda x: 1 - saved["tanh"] ** 2, X)


def test_seeded_and_counted():
    calls = []
    result = check_gradient(lambda x: calls.append(x) or squares(x), lambda x: 2 * x, X, seed=3)
    assert result.evaluations == len(calls)
    assert result == check_gradient(squares, lambda x: 2 * x, X, seed=3)


def test_exception_keeps_its_traceback():
    def broken(x):
        raise ValueError("mine")

    for functions in ((broken, np.ones_like), (np.sum, broken)):
        with pytest.raises(ValueError, match="mine") as caught:
            check_gradient(*functions, X)
        assert caught.traceback[-1].name == "broken"


def test_exception_outside_the_domain_is_its_edge():
    result = check_gradient(lambda x: math.log(1 - x), lambda x: 1 / (x - 1), 1 - 1e-8)
    assert result
    assert "domain" in result.notes[0]


def test_exception_everywhere_but_at_x_is_raised():
    def only_at_x(x):
        assert np.array_equal(x, X), "moved"
        return 0.0

    with pytest.raises(AssertionError, match="moved"):
        check_gradient(only_at_x, np.ones_like, X)


@pytest.mark.parametrize(
    ("f", "grad", "x", "message"),
    [
        (np.sum, X, X, "grad must be a function"),
        (np.sum, np.ones_like, "text", "x must be a number"),
        (np.sum, np.ones_like, np.zeros(0), "no numbers"),
        (lambda x: None, np.ones_like, X, "value of f"),
        (lambda x: (x.sum(), x), np.ones_like, X, "tuple"),
        (lambda x: 1j * x.sum(), np.ones_like, X, "complex"),
        (np.sum, lambda x: None, X, "returned None"),
    ],
)
def test_unusable_input(f, grad, x, message):
    with pytest.raises(InputError, match=message):
        check_gradient(f, grad, x)


def test_no_heavy_library_is_imported():
    code = (
        "import sys; from verify import check_gradient; print({'sympy', 'torch', 'jax'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
def test_torch(dtype):
    torch = pytest.importorskip("torch")
    x = torch.tensor(X, dtype=getattr(torch, dtype), requires_grad=True)

    def grad(x):
        x.logsumexp(0).backward()
        return x.grad

    assert check_gradient(lambda x: x.logsumexp(0), grad, x)
    assert check_gradient(lambda x: x.logsumexp(0), lambda x: -grad(x), x).verdict == "wrong"
    assert x.grad is None


def test_jax():
    jax = pytest.importorskip("jax")

    def f(p):
        return jax.numpy.tanh(p["W"] @ p["x"]).sum()

    x = {"W": jax.numpy.array(MATRIX / 3), "x": X}
    assert check_gradient(f, jax.grad(f), x)
    assert check_gradient(lambda p: 1.05 * f(p), jax.grad(f), x).verdict == "wrong"
