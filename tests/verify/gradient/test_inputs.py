"""Every form that x, f and grad may take."""

import math
import subprocess
import sys
from collections import OrderedDict, namedtuple
from dataclasses import dataclass, field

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
    assert "check_backward" in check_gradient(f, lambda x: jacobian(x).sum(axis=0), X).reason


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


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_np_matrix():
    a = np.matrix(MATRIX)
    assert check_gradient(lambda x: np.trace(x * x), lambda x: 2 * x.T, a)
    assert check_gradient(lambda x: np.trace(x * x), lambda x: 2 * x, a).verdict == "wrong"
    assert check_gradient(lambda x: x.T * a * x, lambda x: (a + a.T) * x, np.matrix(X).T)
    assert check_gradient(lambda x: (a @ x).sum(), lambda x: a.sum(axis=0), X)
    assert check_gradient(lambda x: a * x, lambda x: a, np.matrix(X).T)


def test_backward_pass_that_uses_up_what_the_forward_pass_left():
    saved = []

    def forward(x):
        saved[:] = [np.exp(x)]
        return saved[0].sum() - x.sum()

    def in_place(x):
        saved[0] -= 1
        return saved[0]

    assert check_gradient(forward, in_place, X)
    assert check_gradient(forward, lambda x: saved.pop() - 1, X)
    assert check_gradient(forward, lambda x: 1.01 * in_place(x), X).verdict == "wrong"


def test_torch_classes_are_kept():
    torch = pytest.importorskip("torch")

    def f(p):
        assert type(p) is OrderedDict and type(p["w"]) is torch.nn.Parameter
        return p["w"].sin().sum()

    assert check_gradient(
        f, lambda p: {"w": p["w"].cos()}, OrderedDict(w=torch.nn.Parameter(torch.tensor(X)))
    )


def test_closure_over_a_model():
    torch = pytest.importorskip("torch")
    model = torch.nn.Linear(5, 1)

    def grad(_):
        model(torch.ones(5)).sum().backward()
        return [p.grad for p in model.parameters()]

    result = check_gradient(lambda _: model(torch.ones(5)).sum(), grad, list(model.parameters()))
    assert result.verdict == "inconclusive"
    assert "check_backward" in result.reason


def test_jax_dataclass_with_integers_and_a_random_key():
    jax = pytest.importorskip("jax")

    @jax.tree_util.register_dataclass
    @dataclass(frozen=True)
    class State:
        w: object
        ids: object
        key: object
        power: int = field(metadata={"static": True})

    def f(s):
        return (s.w[s.ids] ** s.power * jax.random.normal(s.key, (3,))).sum()

    state = State(jax.numpy.array(X), jax.numpy.array([0, 2, 2]), jax.random.key(0), 3)
    assert check_gradient(f, jax.grad(f, allow_int=True), state)
    assert check_gradient(lambda s: 2 * f(s), jax.grad(f, allow_int=True), state).parameter == "x.w"


def test_plain_dataclass_with_text_in_it():
    @dataclass
    class Model:
        w: object
        activation: str

    model = Model(X, "sin")
    assert check_gradient(
        lambda m: getattr(np, m.activation)(m.w).sum(), lambda m: Model(np.cos(m.w), None), model
    )
