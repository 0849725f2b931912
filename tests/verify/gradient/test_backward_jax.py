"""check_backward on JAX's functions."""

import numpy as np
import pytest

from verify import check_backward

jax = pytest.importorskip("jax")
jnp = jax.numpy

X, A = (jnp.asarray(np.random.default_rng(0).standard_normal(shape)) for shape in ((4, 3), (3,)))


def scaled_sine(factor=1.0, shift=0.0, axis=0):
    @jax.custom_vjp
    def f(params, x):
        return params["a"] * jnp.sin(x)

    def backward(saved, g):
        a, x = saved
        return {"a": factor * (g * jnp.sin(x)).sum(axis)}, g * a * jnp.cos(x)

    f.defvjp(lambda params, x: (params["a"] * jnp.sin(x) + shift, (params["a"], x)), backward)
    return f


def test_custom_vjp():
    assert check_backward(scaled_sine(), {"a": A}, X)
    result = check_backward(jax.jit(scaled_sine(factor=1.001)), {"a": A}, X)
    assert (result.verdict, result.parameter) == ("wrong", "params['a']")
    assert jnp.zeros(1).dtype == jnp.float32


def test_a_forward_rule_that_differs_from_the_function():
    assert "forward rule" in check_backward(scaled_sine(shift=1.0), {"a": A}, X).cause


def test_wrong_shape():
    assert check_backward(scaled_sine(axis=1), {"a": A}, X).cause == "a wrong shape"


@pytest.mark.parametrize(
    "arguments",
    [
        (lambda x, key: x * jax.random.bernoulli(key, 0.5, x.shape), X, jax.random.key(0)),
        (lambda a, xs: jax.lax.scan(lambda h, x: (jnp.tanh(a * h + x), h), a, xs), A, X),
        (lambda x: x * x if x[0] > 0 else -x, A),
        (lambda z: (z * z, jnp.argmax(z.real)), A + 1j * X[1]),
        (jnp.tanh, np.asarray(A, float)),
    ],
    ids=["random key", "scan", "python branch", "complex", "numpy input"],
)
def test_what_jax_does_itself_is_right(arguments):
    result = check_backward(*arguments)
    assert result, result


def test_randomness_is_not_compiled_away():
    rng = np.random.default_rng(0)
    assert "random" in check_backward(lambda x: x * rng.random(3), A).reason
