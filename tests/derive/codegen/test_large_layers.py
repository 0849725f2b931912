"""Layers on inputs of many tiles and blocks, against their exported modules, which hold every array whole."""

import os
import tracemalloc
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import backward_pass, differentiate, functions
from derive.runtime import blocks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SCORES = r"S_{hij} = \frac{1}{8} \sum_d Q_{hid} K_{hjd}; "
SOFTMAX = r"p_{nc} = \frac{e^{z_{nc}}}{\sum_k e^{z_{nk}}}; "
HEAD = r"z_{nc} = \sum_d h_{nd} W_{cd} + b_c; " + SOFTMAX
# The source, and for each input its axes. All of a label's classes lie along C.
LAYERS = {
    "attention": (
        SCORES + r"P_{hij} = \operatorname{softmax}_j(S_{hij}); O_{hie} = \sum_j P_{hij} V_{hje}",
        "Q:HND K:HCD V:HCE",
    ),
    "causal attention": (
        SCORES + r"P_{hij} = \frac{e^{S_{hij}}}{\sum_{k \le i} e^{S_{hik}}};"
        r"O_{hie} = \sum_{j \le i} P_{hij} V_{hje}",
        "Q:HND K:HND V:HNE",
    ),
    "output layer and loss": (HEAD + r"L = -\sum_n \log p_{n,y_n}", "h:ND W:CD b:C y:N"),
    "output layer and losses": (HEAD + r"l_n = -\log p_{n,y_n}", "h:ND W:CD b:C y:N"),
    "two-way contrast": (
        r"S_{ij} = \sum_d a_{id} b_{jd};"
        r"L = \sum_i (\log \sum_j e^{S_{ij}} + \log \sum_j e^{S_{ji}} - 2 S_{ii})",
        "a:ND b:ND",
    ),
    "batch norm": (
        r"m_c = \frac{1}{N} \sum_{n=1}^N x_{nc}; u_{nc} = x_{nc} - m_c;"
        r"o_{nc} = \frac{a_c u_{nc}}{\sqrt{\sum_k u_{kc}^2}}",
        "x:LD a:D",
    ),
    "a running mean": (
        r"o_{nt} = \frac{\sum_{s \le t} a_{ns}^2 x_{ns}}{\sum_{s \le t} a_{ns}^2}",
        "a:HC x:HC",
    ),
    "a running softmax mean": (
        r"o_{nt} = \frac{\sum_{s \le t} e^{a_{ns}} x_{ns}}{\sum_{s \le t} e^{a_{ns}}}",
        "a:HC x:HC",
    ),
    "compositing": (r"o_n = \sum_i x_{ni} \prod_{j=1}^{i-1} \sigma(a_{nj})", "a:LD x:LD"),
    "a discounted sum": (r"o_{nt} = \sum_{s \le t} \sigma(a)^{t-s} x_{ns}", "a: x:HC"),
    "a gated scan": (r"h_{nt} = \sigma(a_{nt}) h_{n,t-1} + x_{nt}", "a:NC x:NC h_0:N"),
    "a depthwise convolution": (r"o_{ntd} = \sum_{k=0}^{K-1} w_{kd} x_{n,t+k,d}", "x:ECD w:HD"),
}
SIZES = {"H": 3, "N": 410, "C": 301, "D": 19, "E": 33, "L": 3000}
# Compiling takes a second for each pass, so only a long run compiles them all.
COMPILED = LAYERS if "GRADSTEPS_SEARCH" in os.environ else ["causal attention", "output layer and loss"]


@cache
def layer(name):
    return backward_pass(LAYERS[name][0])


def drawn(name, dtype=np.float64, **changes):
    random, sizes, inputs = np.random.default_rng(0), SIZES | changes, {}
    for word, axes in (part.split(":") for part in LAYERS[name][1].split()):
        shape = [sizes[axis] for axis in axes]
        inputs[word] = (
            random.integers(sizes["C"], size=shape)
            if word == "y"
            else random.normal(size=shape).astype(dtype)
        )
    return inputs


def check(name, backend, inputs):
    exec(layer(name).code(), module := {})
    want, saved = module["forward"](**inputs)
    upstream = np.random.default_rng(1).normal(size=want.shape)
    got, pull = layer(name).lambdify(backend)(**inputs)
    gradients = pull(upstream)
    assert_allclose(got, want, rtol=1e-9, atol=1e-10, strict=True)
    for word, gradient in module["backward"](saved, upstream).items():
        assert_allclose(gradients[word], gradient, rtol=1e-9, atol=1e-10, strict=True, err_msg=word)


@pytest.mark.parametrize("name", LAYERS)
def test_numpy(name, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 15)
    monkeypatch.setattr(blocks, "PRODUCT_BYTES", 1 << 17)
    check(name, "numpy", drawn(name))


@pytest.mark.parametrize("name", COMPILED)
def test_numba(name):
    for changes in {}, {"H": 1, "D": 32}, {"H": 40, "N": 9, "C": 41, "L": 8}:
        check(name, "numba", drawn(name, **changes))


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_what_a_causal_mask_hides_has_no_say(backend):
    inputs = drawn("causal attention", N=40)
    function = layer("causal attention").lambdify(backend)
    want = function(**inputs)[0]
    inputs["K"][:, -1], inputs["V"][:, -1] = np.nan, np.inf
    assert_allclose(function(**inputs)[0][:, :-1], want[:, :-1], atol=1e-12)


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", list(LAYERS)[:5])
def test_scores_and_logits_are_never_held_whole(name, monkeypatch):
    monkeypatch.setattr(blocks, "PRODUCT_BYTES", 1 << 16)
    function, inputs = layer(name).lambdify(), drawn(name, np.float32, H=1, N=2000, C=2000, D=4, E=4)

    def both():
        output, pull = function(**inputs)
        pull(np.ones_like(output))

    assert peak_bytes(both) < 2000 * 2000 * 4 / 4


@pytest.mark.parametrize("name", ["a running mean", "a running softmax mean", "a discounted sum"])
def test_scans_of_several_rows_are_linear(name):
    inputs = drawn(name, C=2000)
    pull = layer(name).lambdify()(**inputs)[1]
    assert peak_bytes(lambda: pull(inputs["x"])) < 40 * inputs["x"].nbytes


@pytest.mark.parametrize("spread", [1, 30, 1000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_running_softmax_mean_takes_logits_of_any_size(spread, dtype):
    inputs = drawn("a running softmax mean", dtype, C=30)
    inputs["a"] *= spread
    inputs["a"][:, 5] = -np.inf
    a, x = (inputs[word].astype(np.float64)[:, None] for word in "ax")
    logits = np.where(np.tri(30), a, -np.inf)
    weights = np.exp(logits - logits.max(2, keepdims=True))
    weights /= weights.sum(2, keepdims=True)
    want = (weights * (x - (weights * x).sum(2, keepdims=True))).sum(1)
    output, pull = layer("a running softmax mean").lambdify()(**inputs)
    assert_allclose(pull(np.ones_like(output))["a"], want, rtol=0, atol=300 * np.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(20_000, 200), (1000, 4000), (10, 400_000)])
def test_classes_on_the_first_axis_take_little_more_than_the_gradient(shape, monkeypatch):
    monkeypatch.setattr("derive.runtime.threads.thread_count", lambda: 1)
    z, y = np.zeros(shape, np.float32), np.full(shape, 1 / shape[0], np.float32)
    source = r"p_{cn} = \frac{e^{z_{cn}}}{\sum_k e^{z_{kn}}}; L = -\sum_n \sum_c y_{cn} \log p_{cn}"
    gradient = differentiate(source, wrt="z").lambdify()
    assert peak_bytes(lambda: gradient(z=z, y=y)) < 1.25 * z.nbytes
    assert peak_bytes(lambda: functions.cross_entropy_grad(z, y, axis=0)) < 1.25 * z.nbytes
