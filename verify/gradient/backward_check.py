"""check_backward and assert_backward: a backward pass is checked for a few random upstream gradients."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from verify.gradient.arrays import (
    InputError,
    as_reals,
    epsilon,
    is_jax,
    is_torch,
    norm,
    to_numpy,
)
from verify.gradient.check import CONSTANT, demand_right, own_stream, wrong_shape
from verify.gradient.jax_layer import JaxLayer
from verify.gradient.layer_under_test import ExplicitLayer, LayerUnderTest, Upstream
from verify.gradient.parameters import ShapeMismatch
from verify.gradient.precision import check_upstream
from verify.gradient.result import GradientResult
from verify.gradient.torch_layer import TorchLayer, leaving_no_trace, module_of, unwrap
from verify.gradient.trees import leaves, name_of
from verify.gradient.upstreams import for_all_outputs, for_faint_outputs

TERMS = "f is the sum of the outputs times a random upstream gradient, and grad is the backward pass"
OTHER_FORWARD = GradientResult(
    "wrong",
    "fn gives another output when it is differentiated, so whatever follows it gets a wrong gradient",
    cause="the forward rule does not return what the function itself does",
)
IGNORES_INPUTS = GradientResult(
    "inconclusive",
    "fn gives the same output wherever its inputs are moved, so nothing was checked. "
    "Either it ignores them, or rounding hides its whole slope",
)


def check_backward(
    fn: Callable[..., Any], *inputs: Any, backward: Callable[..., Any] | None = None, seed: int = 0
) -> GradientResult:
    """Compare the backward pass of `fn(*inputs)` with finite differences, without building a Jacobian.

    `fn` is a PyTorch function, `autograd.Function` or Module, whose parameters are checked too, or a
    JAX function. For anything else, `backward(upstream, *inputs)` returns one gradient, or None, for each
    input. Inputs that are not floating-point arrays are passed on as they are. Nothing given is changed.
    """
    __tracebackhide__ = True
    with np.errstate(all="ignore"):
        layer = _layer_for(fn, inputs, backward)
        try:
            with layer.session():
                result = _check_layer(layer, own_stream(seed))
        except ShapeMismatch as mismatch:
            result = wrong_shape(mismatch)
    return replace(result, evaluations=layer.evaluations, notes=(*result.notes, *layer.notes))


def assert_backward(
    fn: Callable[..., Any], *inputs: Any, backward: Callable[..., Any] | None = None, seed: int = 0
) -> GradientResult:
    """Like `check_backward`, but raise AssertionError unless the verdict is "right"."""
    __tracebackhide__ = True
    return demand_right(check_backward(fn, *inputs, backward=backward, seed=seed))


def _layer_for(fn: Any, inputs: tuple[Any, ...], backward: Any) -> LayerUnderTest:
    if not callable(fn):
        raise InputError(f"fn must be a function or a Module, not {type(fn).__name__}")
    if backward is not None:
        if not callable(backward):
            raise InputError(f"backward must be a function, not {type(backward).__name__}")
        call, named_like = unwrap(fn)
        return ExplicitLayer(leaving_no_trace(call, module_of(fn)), inputs, backward, named_like)
    if module_of(fn) is not None or _holds(is_torch, inputs):
        return TorchLayer(fn, inputs)
    if _holds(is_jax, inputs) or _holds(is_jax, LayerUnderTest(fn, inputs).outputs()):
        return JaxLayer(fn, inputs)
    raise InputError(
        "the inputs are neither PyTorch's nor JAX's, so there is no backward pass to find. "
        "Give yours as backward=, a function of (upstream, *inputs)"
    )


def _holds(is_kind: Callable[[Any], bool], nest: Any) -> bool:
    return any(is_kind(value) for _, value in leaves(nest))


def _check_layer(layer: LayerUnderTest, rng: np.random.Generator) -> GradientResult:
    outputs = layer.outputs()
    for route, output in outputs.items():
        if np.isnan(values := to_numpy(output, "output")).any() or (values == np.inf).any():
            return GradientResult("inconclusive", f"{name_of(route, 'the output')} holds NaN or infinity")
    results: list[GradientResult] = []
    for alone, upstream in for_all_outputs(outputs, rng):
        result = check_upstream(layer, upstream, rng)
        if result.verdict == "wrong":
            return _explained(layer, upstream, result, alone)
        if result.reason != CONSTANT.reason:
            results.append(result if result else _explained(layer, upstream, result, alone))
        elif not results:  # later on, it is one constant output among others
            return IGNORES_INPUTS
    # A kernel may well lose the far tail of an activation, so only an error above rounding near 1 counts.
    least = 16 * max(map(epsilon, [*outputs.values(), *layer.arrays.values()]))
    for upstream in for_faint_outputs(layer, outputs, rng):
        result = check_upstream(layer, upstream, rng)
        if result.verdict == "wrong" and abs((result.claimed or 0.0) - (result.measured or 0.0)) > least:
            return _explained(layer, upstream, result, "the small outputs")
    if all(results) and layer.differs_when_differentiated(outputs):
        return OTHER_FORWARD
    return next((result for result in results if not result), results[0])


def _explained(
    layer: LayerUnderTest, upstream: Upstream, result: GradientResult, alone: str | None
) -> GradientResult:
    cause = _plain_cause(layer, upstream, result) if result.verdict == "wrong" else None
    only = [f"only {alone} had an upstream gradient"] if alone else []
    return replace(result, cause=cause or result.cause, notes=(*result.notes, *only, TERMS))


def _plain_cause(layer: LayerUnderTest, upstream: Upstream, result: GradientResult) -> str | None:
    """The slips that only a backward pass can make: no gradient, or one not linear in the upstream."""
    if result.parameter is None:
        return None

    def gradient(factor: float) -> Any:
        layer.forward(layer.point(), wide=False)
        scaled = {route: factor * weights for route, weights in upstream.items()}
        found = layer.backward(layer.point(), scaled, wide=False)[str(result.parameter)]
        return None if found is None else as_reals(to_numpy(found, "gradient")).copy()

    once, twice = gradient(1.0), gradient(-2.0)
    if once is None or twice is None:
        return (
            f"the backward pass gives no gradient for {result.parameter}. "
            "If that is a constant, bind it to fn with a lambda, and leave it out of the inputs"
        )
    if once.any() and np.array_equal(once, twice):
        return "the backward pass ignores the upstream gradient"
    if norm(twice + 2 * once) > 0.05 * norm(once):
        return "the backward pass is not linear in the upstream gradient"
    return None
