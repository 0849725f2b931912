import pickle

import numpy as np
import pytest

from derive import FormulaError, backward_pass, differentiate
from derive.codegen.passes import Passes
from derive.core.nodes import Partial
from verify import assert_backward


def test_the_gradients_are_those_of_the_output(each):
    function, moved = each.layer.lambdify(), list(each.gradients)

    def call(arrays):
        return function(**{**each.inputs, **dict(zip(moved, arrays, strict=True))})

    assert_backward(
        lambda *arrays: call(arrays)[0],
        *(np.asarray(each.inputs[word]) for word in moved),
        backward=lambda upstream, *arrays: tuple(call(arrays)[1](upstream).values()),
    )


def test_the_numpy_module(each, exported, assert_same):
    module = exported(each.layer, "numpy")
    output, saved = module.forward(**each.inputs)
    assert_same(each, output, module.backward(saved, each.upstream))
    for word, expected in each.gradients.items():
        assert module.backward(saved, each.upstream, [word]) == {word: pytest.approx(expected)}
    assert "derive" not in each.layer.code()


def test_every_layer_has_a_page(each):
    assert "What is saved" in str(each.layer)


@pytest.mark.parametrize("name", ["norm", "loss"])
def test_numba(name, example, assert_same):
    pytest.importorskip("numba")
    output, pull = (case := example(name)).layer.lambdify("numba")(**case.inputs)
    assert_same(case, output, pull(case.upstream))


def test_the_output_is_the_layers(example):
    case = example("norm")
    x, gamma, beta, epsilon = case.inputs.values()
    normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + epsilon)
    assert case.output == pytest.approx(gamma * normal + beta)


def test_each_adjoint_is_worked_out_once(example):
    layer = example("attention").layer
    by = [c.start.wrt.name for c in layer.chains if c.start.of == layer.value.entry]
    assert sorted(by) == sorted({*by}) and {*"QKVSP"} <= {*by}
    assert all(isinstance(symbol, Partial) for symbol in layer.derivatives)


def test_attention_does_not_save_its_scores(example):
    passes = Passes(example("attention").layer._to_compute)
    scores = next(node for node in passes.forward if node.is_dense_product)
    assert passes.saved and all(node.shape != scores.shape for node in passes.saved)


def test_only_small_arrays_are_saved_for_a_norm_and_a_loss(example, exported):
    for case in map(example, ["norm", "loss"]):
        saved = exported(case.layer, "numpy").forward(**case.inputs)[1][len(case.inputs) :]
        assert saved and all(array.shape == (4,) for array in saved)
    assert "keeps μ and s (N numbers each)" in " ".join(str(example("norm").layer).split())


def test_a_large_bias_costs_the_gradients_no_digits(example):
    case = example("norm")
    _, pull = case.layer.lambdify()(**{**case.inputs, "beta": np.full(3, 1e12)})
    assert pull(case.upstream)["x"] == pytest.approx(case.gradients["x"], rel=1e-12)


@pytest.mark.parametrize("name", ["softmax", "attention", "recurrent", "linear scan"])
def test_pull_survives_a_second_call_and_a_change_to_the_output(name, example, assert_same):
    output, pull = (case := example(name)).layer.lambdify()(**case.inputs)
    output += 1
    for gradient in pull(case.upstream).values():
        gradient *= 0
    assert_same(case, case.output, pull(case.upstream))


def test_gradients_share_no_memory():
    upstream = np.ones(2)
    gradients = backward_pass("y_i = a_i + b_i").lambdify()(a=[1, 2], b=[3, 4])[1](upstream)
    gradients["a"] += 1
    assert [*upstream, *gradients["b"]] == [1, 1, 1, 1]


def test_the_upstream_gradient(example):
    loss, gate = example("loss"), example("gate")
    assert loss.layer.lambdify()(**loss.inputs)[1]()["z"] * loss.upstream == pytest.approx(
        loss.gradients["z"]
    )
    _, pull = gate.layer.lambdify()(**{word: x.astype(np.float32) for word, x in gate.inputs.items()})
    assert pull(gate.upstream)["a"].dtype == np.float32
    for wrong in None, np.ones(3):
        with pytest.raises(ValueError, match=r"\(4, 3\)"):
            pull(wrong)


def test_wrt_and_of():
    layer = backward_pass(r"z = W x + b; L = \|z\|^2", wrt=["b", "W"], of="z")
    assert list(layer.lambdify()(W=np.eye(2), x=[1, 2], b=[0, 0])[1]([1, 0])) == ["b", "W"]
    assert r"\bar{z}" in layer.matrix_latex() and "W_{" not in layer.matrix_latex()
    with pytest.raises(FormulaError, match="real inputs"):
        backward_pass("z = W x + b; L = z^T z", wrt="z")


def test_an_undefined_function_has_steps_but_no_code():
    layer = backward_pass("y_i = a g(x_i)")
    assert "g'" in layer.latex() and "Result" in str(layer)
    with pytest.raises(FormulaError, match="never defined"):
        layer.code()


def test_a_mixed_second_derivative_points_here():
    assert "backward_pass" in str(differentiate("L = a^2 b", ["a", "b"]))
    assert "backward_pass" not in str(differentiate("L = a^2 b", ["a", "a"]))


def test_the_function_can_be_pickled(example):
    case = example("gate")
    assert pickle.loads(pickle.dumps(case.layer.lambdify()))(**case.inputs)[0] == pytest.approx(case.output)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("norm", {"gamma": np.ones(1)}, "gamma has shape"),
        ("loss", {"y": np.array([0, 1, 2, -1])}, "whole numbers"),
        ("convolution", {"x": np.ones(1)}, "do not fit"),
    ],
)
def test_bad_arguments(name, change, message, example, exported):
    case = example(name)
    for function in case.layer.lambdify(), exported(case.layer, "numpy").forward:
        with pytest.raises(ValueError, match=message):
            function(**{**case.inputs, **change})


@pytest.mark.parametrize("output", ["L = h_3", "y_i = c_i h_3"])
def test_a_recurrence_must_reach_the_step_that_is_read(output, exported):
    layer = backward_pass(f"h_t = a h_{{t-1}} + x_t; {output}")
    inputs = {"a": 0.5, "h_0": 0.0} | ({"c": np.ones(1)} if "c" in output else {})
    for function in layer.lambdify(), exported(layer, "numpy").forward:
        assert function(x=np.ones(3), **inputs)[0] == 1.75
        with pytest.raises(ValueError, match="3"):
            function(x=np.ones(2), **inputs)
