import numpy as np
import pytest

from derive import backward_pass

jax = pytest.importorskip("jax")
jnp = jax.numpy


def pulled(function, case, moved):
    output, pull = jax.vjp(lambda moved: function(**case.inputs | moved), moved)
    return output, pull(jnp.asarray(case.upstream, output.dtype))[0]


def test_jit(each, exported, assert_same):
    function = exported(each.layer, "jax").function
    with jax.enable_x64():
        moved = {word: each.inputs[word] for word in each.gradients}
        assert_same(each, *jax.jit(lambda moved: pulled(function, each, moved))(moved))


def test_vmap_keeps_shapes_and_half_precision(each, exported):
    function = exported(each.layer, "jax").function
    moved = {word: jnp.zeros((2, *np.shape(each.inputs[word])), jnp.bfloat16) for word in each.gradients}
    output, gradients = jax.eval_shape(jax.vmap(lambda moved: pulled(function, each, moved)), moved)
    assert (output.shape, output.dtype) == ((2, *each.output.shape), jnp.bfloat16)
    assert all((gradients[w].shape, gradients[w].dtype) == (x.shape, x.dtype) for w, x in moved.items())


def test_vmap_gives_each_example_its_own_gradient(example, exported):
    function, z = exported(example("loss").layer, "jax").function, jnp.arange(6.0).reshape(2, 1, 3) ** 2 / 9
    y = jnp.array([[0], [2]])
    gradients = jax.jit(jax.vmap(jax.grad(lambda z, y: function(z=z, y=y))))(z, y)
    np.testing.assert_allclose(gradients, jax.nn.softmax(z) - jax.nn.one_hot(y, 3), atol=1e-6)


def test_a_label_out_of_range_gives_nan(example, exported):
    function = exported(example("loss").layer, "jax").function
    value, gradient = jax.jit(jax.value_and_grad(lambda z: function(z=z, y=jnp.array([-1]))))(
        jnp.ones((1, 3))
    )
    assert np.isnan(value) and np.isnan(gradient).all()


def test_what_was_not_derived_raises(exported):
    function = exported(backward_pass("y = a x^3", wrt="x"), "jax").function
    slope = jax.grad(lambda x: function(a=2.0, x=x))
    assert slope(1.0) == 6
    for derivative in jax.grad(slope), jax.jacfwd(slope), jax.grad(lambda a: function(a=a, x=1.0)):
        with pytest.raises(NotImplementedError, match="only first derivatives"):
            derivative(1.0)
