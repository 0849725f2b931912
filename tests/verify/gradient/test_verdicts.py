"""Right gradients pass and wrong ones fail, on functions that defeat a fixed step and tolerance."""

import numpy as np
import pytest

from verify import check_gradient

SEEDS = range(4)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def regression(rng, dtype=np.float64):
    data, labels = rng.standard_normal((30, 7)).astype(dtype), rng.integers(0, 2, 30).astype(dtype)

    def f(w):
        logits = data @ w.astype(dtype)
        return np.mean(np.logaddexp(0, logits) - labels * logits)

    return f, lambda w: data.T @ (sigmoid(data @ w.astype(dtype)) - labels) / 30, rng.standard_normal(7)


def network(rng, depth, relu, dtype):
    """Square layers stacked in one array, computed in `dtype` whatever the dtype of the weights."""
    data = rng.standard_normal((16, 12)).astype(dtype)

    def forward(weights):
        layers = [data]
        for matrix in weights.astype(dtype):
            inputs = layers[-1] @ matrix
            layers.append(np.maximum(inputs, 0) if relu else np.tanh(inputs))
        return layers

    def grad(weights):
        layers, gradient = forward(weights), np.empty(weights.shape, dtype)
        upstream = 2 * layers[-1] / layers[-1].size
        for i in reversed(range(depth)):
            upstream = upstream * (layers[i + 1] > 0 if relu else 1 - layers[i + 1] ** 2)
            gradient[i], upstream = layers[i].T @ upstream, upstream @ weights[i].T.astype(dtype)
        return gradient

    x = (0.4 * rng.standard_normal((depth, 12, 12))).astype(dtype)
    return lambda weights: np.mean(forward(weights)[-1] ** 2), grad, x


def rescaled(rng, x_scale=1.0, f_scale=1.0):
    f, grad, x = regression(rng)
    return lambda w: f_scale * f(w / x_scale), lambda w: f_scale / x_scale * grad(w / x_scale), x * x_scale


def blurred(rng, blur):
    f, grad, x = regression(rng)
    return lambda w: blur(f(w)), grad, x


def mixed_precision(rng):
    f, grad, x = regression(rng, np.float32)
    return lambda w: float(f(w)) + 0.01 * w @ w, lambda w: grad(w) + 0.02 * w, x


def separable(term, slope, x):
    return lambda x: np.sum(term(x)), slope, x


FAMILIES = {
    "plain": regression,
    "hidden float32": lambda rng: regression(rng, np.float32),
    "float32 beside float64": mixed_precision,
    "deep float32 tanh": lambda rng: network(rng, 10, False, np.float32),
    "float32 relu": lambda rng: network(rng, 4, True, np.float32),
    "deep relu": lambda rng: network(rng, 10, True, np.float64),
    "tiny x": lambda rng: rescaled(rng, x_scale=1e-15),
    "huge x": lambda rng: rescaled(rng, x_scale=1e15),
    "tiny f": lambda rng: rescaled(rng, f_scale=1e-200),
    "huge f": lambda rng: rescaled(rng, f_scale=1e200),
    "offset": lambda rng: blurred(rng, lambda value: value + 1e8),
    "cancelled offset": lambda rng: blurred(rng, lambda value: (value + 1e7) - 1e7),
    "all scales": lambda rng: separable(np.log, np.reciprocal, 10 ** rng.uniform(-12, 12, 9)),
    "oscillation": lambda rng: separable(
        lambda x: np.sin(3e6 * x), lambda x: 3e6 * np.cos(3e6 * x), rng.standard_normal(5)
    ),
    "near kinks": lambda rng: separable(
        lambda x: np.abs(x - 2), lambda x: np.sign(x - 2), 2 + 1e-8 * rng.standard_normal(5)
    ),
    "edge of domain": lambda rng: separable(
        lambda x: x**2.5 + x, lambda x: 2.5 * x**1.5 + 1, np.append(rng.random(3), [0, 0])
    ),
    "many float32 terms": lambda rng: separable(
        lambda x: np.tanh(x.astype(np.float32)).astype(float),
        lambda x: np.cosh(x) ** -2,
        rng.normal(size=2000),
    ),
    "cancellation in grad": lambda rng: separable(
        lambda x: np.logaddexp(0, -x), lambda x: sigmoid(x) - 1, 24 + rng.standard_normal(6)
    ),
}


@pytest.fixture(params=FAMILIES)
def cases(request):
    return [(seed, *FAMILIES[request.param](np.random.default_rng(seed))) for seed in SEEDS]


def test_right_gradient_passes_and_the_stated_sensitivity_is_true(cases):
    for seed, f, grad, x in cases:
        result = check_gradient(f, grad, x, seed)
        assert result.verdict == "right", result
        assert result.error <= result.tolerance
        error = np.random.default_rng(seed).standard_normal(x.shape)
        error *= 2 * result.absolute_sensitivity / np.linalg.norm(error)
        assert not check_gradient(f, lambda x, grad=grad, error=error: grad(x) + error, x, seed)


def test_two_percent_too_large_is_wrong(cases):
    for seed, f, grad, x in cases:
        result = check_gradient(f, lambda x, grad=grad: 1.02 * grad(x), x, seed)
        assert result.verdict == "wrong", result
        assert result.error > result.tolerance


def test_half_precision_is_decided_in_float64():
    x = np.linspace(-2, 2, 9, dtype=np.float16)
    result = check_gradient(lambda x: np.sum(np.sin(x)) + 500, np.cos, x)
    assert result.verdict == "right"
    assert "float64" in result.notes[0]
    assert check_gradient(lambda x: np.sum(np.sin(x)) + 500, lambda x: 2 * np.cos(x), x).verdict == "wrong"


def test_error_in_a_small_entry_is_not_drowned():
    weights = np.logspace(-6, 5, 8)
    result = check_gradient(
        lambda x: weights @ x**2, lambda x: 2 * x * weights * (weights > 1e-6), np.ones(8)
    )
    assert (result.verdict, result.index) == ("wrong", (0,))


def test_omitted_ripple_never_passes():
    assert not check_gradient(
        lambda x: np.sum(x**2 + 1e-7 * np.sin(1e7 * x)), lambda x: 2 * x, np.arange(1.0, 5)
    )


@pytest.mark.parametrize("factor", [0.0, 1.0, 1.1])
def test_heavy_noise_never_passes(factor):
    result = check_gradient(lambda x: np.sum(np.sin(x)) + 1e14, lambda x: factor * np.cos(x), np.arange(4.0))
    assert not result
    if factor == 1:
        assert result.verdict == "inconclusive"
        assert "10%" in result.reason


@pytest.mark.parametrize(("x", "offset"), [(np.ones(40), 0), (np.zeros(40), 0), (np.ones(40), 1e9)])
def test_dropout_is_inconclusive(x, offset):
    rng = np.random.default_rng(0)
    result = check_gradient(lambda x: offset + x @ (rng.random(40) < 0.5), np.ones_like, x)
    assert result.verdict == "inconclusive"
    assert "random" in result.reason


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.maximum(x - 1, 0).sum(),
        lambda x: np.sum(np.exp(x) / np.sum(np.exp(x))),
        lambda x: np.sum((x - 0.3) ** 2),
    ],
)
def test_zero_gradient_of_a_flat_function_or_at_a_minimum_is_right(f):
    assert check_gradient(f, np.zeros_like, np.full(5, 0.3))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("at_zero", "verdict"), [(0, "right"), (0.5, "right"), (1, "right"), (1.1, "wrong")])
def test_kinks_that_bend_both_ways(seed, at_zero, verdict):
    rng = np.random.default_rng(seed)
    weights, x = rng.standard_normal(300), rng.standard_normal(300) * (rng.random(300) < 0.5)
    result = check_gradient(
        lambda x: weights @ np.maximum(x, 0) + x @ x,
        lambda x: weights * np.heaviside(x, at_zero) + 2 * x,
        x,
        seed,
    )
    assert result.verdict == verdict
    assert "kink" in str(result)


@pytest.mark.parametrize("seed", SEEDS)
def test_ties(seed):
    x = np.array([2.0, 1, 2, 0, 2, 2, 1])
    assert check_gradient(np.max, lambda x: (x == x.max()) / np.sum(x == x.max()), x, seed)
    assert check_gradient(np.median, lambda x: np.eye(7)[np.argsort(x)[3]], x, seed)
    assert check_gradient(np.max, lambda x: 1.0 * (x == x.max()), x, seed).verdict == "wrong"


@pytest.mark.parametrize("seed", SEEDS)
def test_max_pooling_that_counts_ties_twice(seed):
    rng = np.random.default_rng(seed)
    upstream, x = rng.standard_normal((300, 1)), rng.integers(1, 4, (300, 4)).astype(float)

    def f(x):
        return np.sum(upstream * x.max(axis=1, keepdims=True))

    assert check_gradient(f, lambda x: upstream * np.eye(4)[x.argmax(axis=1)], x, seed)
    twice = check_gradient(f, lambda x: upstream * (x == x.max(axis=1, keepdims=True)), x, seed)
    assert twice.verdict == "wrong"


def test_a_kink_does_not_hide_errors_in_other_entries():
    x = np.array([1.0, 2, 2, 3, 4])
    result = check_gradient(
        lambda x: abs(x[1] - x[2]) + x @ x,
        lambda x: 2 * x + np.sign(x[1] - x[2]) * np.array([0, 1, -1, 0, 0]) + 1e-5 * (x > 3.5),
        x,
    )
    assert (result.verdict, result.index) == ("wrong", (4,))


def test_a_million_parameters_take_under_500_evaluations():
    x = np.random.default_rng(0).standard_normal(10**6)
    result = check_gradient(lambda x: np.sum(x * x), lambda x: 2 * x, x)
    assert result
    assert result.evaluations < 500


@pytest.mark.parametrize("seed", range(12))
def test_a_large_constant_inside_f_does_not_blunt_the_check(seed):
    rng = np.random.default_rng(seed)
    inputs, weights = rng.normal(size=(6, 4)), rng.normal(size=4)

    def logits(w):
        return (inputs @ w + 1000) - 1000

    def f(w):
        return np.logaddexp(0, logits(w)).mean()

    def grad(w):
        return inputs.T @ (1 / (1 + np.exp(-logits(w)))) / 6

    assert check_gradient(f, grad, weights).verdict == "right"
    assert check_gradient(f, lambda w: 1.001 * grad(w), weights).verdict == "wrong"


@pytest.mark.parametrize("grad", [np.zeros_like, np.ones_like])
def test_a_function_that_ignores_its_argument_is_not_checked(grad):
    result = check_gradient(lambda x: 3.0, grad, np.ones(5))
    assert result.verdict == "inconclusive"
    assert "ignores its argument" in result.reason


def test_an_unused_array_is_named():
    result = check_gradient(
        lambda p: 1e6 * p[0] @ p[0], lambda p: (2e6 * p[0], None), (np.ones(3), np.ones(2))
    )
    assert result
    assert "does not use x[1]" in result.notes[0]


@pytest.mark.parametrize("offset", [1e10, 1e14, 1e15, 1e16, 1e17, 1e30])
def test_a_slope_that_rounding_hides_does_not_make_zero_right(offset):
    x = np.random.default_rng(0).standard_normal(20)
    assert not check_gradient(lambda x: offset + np.sin(x).sum(), np.zeros_like, x)
    assert not check_gradient(lambda x: offset + np.sin(x).sum() - offset, np.zeros_like, x)
    assert not check_gradient(
        lambda p: offset * p[0] ** 2 + np.sin(p[1]).sum(), lambda p: (2 * offset * p[0], None), (1.0, x)
    )


def test_a_zero_in_float32_is_confirmed_in_float64():
    x = np.linspace(-1, 1, 9, dtype=np.float32)
    assert check_gradient(lambda x: 1 + 1e-7 * np.sin(x).sum(), np.zeros_like, x).verdict == "wrong"


@pytest.mark.parametrize("step", [np.floor, np.sign])
def test_zero_is_right_for_a_step_function(step):
    assert check_gradient(lambda x: step(x).sum(), np.zeros_like, np.array([0.4, -1.5, 2.6]))


@pytest.mark.parametrize("ties", [2, 12, 200])
@pytest.mark.parametrize("total", [0.0, 0.5])
def test_the_shares_of_a_tie_must_add_up(ties, total):
    x = np.append(np.ones(ties), 0)
    assert check_gradient(np.max, lambda _: total * x / ties, x).verdict == "wrong"
    signed = x * np.resize([1, -1], x.size)
    assert (
        check_gradient(lambda x: np.abs(x).max(), lambda _: total * signed / ties, signed).verdict == "wrong"
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_an_entry_that_ties_in_a_maximum_and_in_a_minimum(seed):
    def grad(x):
        gradient = np.zeros((6, 6))
        gradient[0] += 1 / 6
        gradient[0, 0] += 1.05
        return gradient

    result = check_gradient(lambda x: x[0].max() + 1.05 * x[:, 0].min(), grad, np.ones((6, 6)), seed)
    assert result.verdict != "wrong"
