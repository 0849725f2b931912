"""Forward and backward through whole layers in float32, beside PyTorch eager, torch.compile and JAX jit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import torch

from benchmarks.layer_cases import TUNED, UNTUNED, LayerCase
from benchmarks.timing import best_times, check_agreement, header, micros, peak_bytes, row, summary
from derive import backward_pass

_Arrays = dict[str, Any]


def drawn(case: LayerCase, sizes: dict[str, int]) -> _Arrays:
    random, inputs = np.random.default_rng(0), {}
    for name, axes in (part.split(":") for part in case.inputs.split()):
        shape = [sizes[axis] for axis in axes]
        reals = random.uniform(0.05, 0.95, shape) if name == "alpha" else random.normal(size=shape)
        inputs[name] = random.integers(sizes["C"], size=shape) if name == "y" else reals.astype(np.float32)
    return inputs


def _moved(inputs: _Arrays) -> list[str]:
    return [name for name in inputs if name != "y"]


def _ours(layer: Callable[..., Any], inputs: _Arrays, upstream: Any) -> Callable[[], Any]:
    moved = _moved(inputs)

    def call() -> Any:
        output, pull = layer(**inputs)
        return output, *map(pull(upstream).get, moved)

    return call


def _torch(layer: Callable[..., Any], inputs: _Arrays, upstream: Any) -> Callable[[], Any]:
    tensors, seed = {name: torch.from_numpy(x) for name, x in inputs.items()}, torch.from_numpy(upstream)
    moved = [tensors[name].requires_grad_() for name in _moved(inputs)]

    def call() -> Any:
        output = layer(**tensors)
        return output.detach(), *torch.autograd.grad(output, moved, seed)

    return call


def _jax(layer: Callable[..., Any], inputs: _Arrays, upstream: Any) -> Callable[[], Any]:
    moved = _moved(inputs)

    @jax.jit
    def both(arrays: _Arrays, seed: Any) -> Any:
        output, pull = jax.vjp(
            lambda *xs: layer(**arrays | dict(zip(moved, xs, strict=True))), *map(arrays.get, moved)
        )
        return output, *pull(seed)

    arguments = jax.device_put((inputs, upstream))
    return lambda: jax.block_until_ready(both(*arguments))


def _plain_pass(inputs: _Arrays, upstream: Any) -> Callable[[], Any]:
    """What any code must at least do: read each array once, and write one of its size, on all threads."""
    tensors = [torch.from_numpy(x) for x in (upstream, *map(inputs.__getitem__, _moved(inputs)))]
    return lambda: [tensor.clone() for tensor in tensors]


def _run(title: str, cases: dict[str, LayerCase]) -> None:
    header(
        f"{title}, in µs",
        "layer",
        "sizes",
        "Numba",
        "NumPy",
        "PyTorch",
        "torch.compile",
        "JAX jit",
        "plain pass",
    )
    times = []
    for name, case in cases.items():
        ours = [*map(backward_pass(case.source).lambdify, ("numba", "numpy"))]
        for sizes in case.sizes:
            inputs, label = drawn(case, sizes), " × ".join(map(str, sizes.values()))
            upstream = np.random.default_rng(1).standard_normal(ours[1](**inputs)[0].shape, np.float32)
            torch.compiler.reset()
            peers = case.torch, torch.compile(case.torch, dynamic=False)
            calls = [_ours(layer, inputs, upstream) for layer in ours]
            calls += [*(_torch(layer, inputs, upstream) for layer in peers), _jax(case.jax, inputs, upstream)]
            for call in calls:
                check_agreement(f"{name}, {label}", call(), calls[2](), "float32")
            times.append(best_times([*calls, _plain_pass(inputs, upstream)]))
            row(name, label, *map(micros, times[-1]))
    print()
    summary("Numba against the fastest peer", (min(peers) / ours for ours, _, *peers, _ in times))
    summary("NumPy against PyTorch eager", (eager / ours for _, ours, eager, *_ in times))


tuned = partial(_run, "Whole layers", TUNED)
untuned = partial(_run, "Whole layers that were not tuned to", UNTUNED)


def memory() -> None:
    header(
        "Peak memory of both passes, over the size of the logits or scores",
        "layer",
        "sizes",
        "Numba",
        "NumPy",
    )
    for name, sizes, entries in (
        ("output layer and loss", {"N": 8192, "C": 32_000, "D": 256}, 8192 * 32_000),
        ("attention", {"H": 1, "N": 8192, "D": 64}, 8192 * 8192),
    ):
        inputs, peaks = drawn(TUNED[name], sizes), []
        for layer in map(backward_pass(TUNED[name].source).lambdify, ("numba", "numpy")):
            upstream = np.ones_like(layer(**inputs)[0])
            (call := _ours(layer, inputs, upstream))()
            peaks.append(f"{peak_bytes(call) / (4 * entries):.2f}")
        row(name, " × ".join(map(str, sizes.values())), *peaks)
