"""Value and gradient from both back ends, beside PyTorch and JAX."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import jax
import numpy as np
import torch

from benchmarks.losses import LOSSES, OTHER_LOSSES, OTHER_SHAPES, Loss, sample
from benchmarks.timing import DTYPES, SHAPES, best_times, check_agreement, header, micros, row, summary
from derive import differentiate


def _run(title: str, losses: dict[str, Loss], shapes: list[tuple[int, int]]) -> None:
    header(f"{title}, in µs", "loss", "shape", "dtype", "NumPy", "Numba", "PyTorch", "JAX jit")
    times = []
    for name, loss in losses.items():
        derivation = differentiate(loss.source, wrt=next(iter(loss.inputs)))
        ours = [derivation.lambdify(backend, with_value=True) for backend in ("numpy", "numba")]
        for (rows, width), dtype in product(shapes, DTYPES):
            random = np.random.default_rng(0)
            inputs = {
                key: _typed(sample(kind, rows, width, random), kind, dtype) if isinstance(kind, str) else kind
                for key, kind in loss.inputs.items()
            }
            calls = [
                *(partial(function, **inputs) for function in ours),
                _torch(loss, inputs),
                _jax(loss, inputs),
            ]
            for call in calls[:-1]:
                check_agreement(f"{name}, {rows} × {width}, {dtype}", call(), calls[-1](), dtype)
            times.append(best_times(calls))
            row(name, f"{rows} × {width}", dtype, *map(micros, times[-1]))
    print()
    summary("Numba against the faster of PyTorch and JAX", (min(peers) / ours for _, ours, *peers in times))
    summary("NumPy against PyTorch", (peer / ours for ours, _, peer, _ in times))


tuned = partial(_run, "Value and gradient", LOSSES, SHAPES)
untuned = partial(
    _run, "Value and gradient, of losses and shapes that were not tuned to", OTHER_LOSSES, OTHER_SHAPES
)


def _typed(array: Any, kind: str, dtype: str) -> Any:
    return array if kind == "classes" else array.astype(dtype)


def _converted(inputs: dict[str, Any], convert: Callable[[Any], Any]) -> list[Any]:
    """The peers get their own arrays beforehand, so no conversion is timed."""
    return [convert(value) if isinstance(value, np.ndarray) else value for value in inputs.values()]


def _torch(loss: Loss, inputs: dict[str, Any]) -> Callable[[], Any]:
    first, *others = _converted(inputs, torch.tensor)
    first.requires_grad_()

    def call() -> Any:
        value = loss.torch(first, *others)
        return value.detach(), *torch.autograd.grad(value, first)

    return call


def _jax(loss: Loss, inputs: dict[str, Any]) -> Callable[[], Any]:
    arguments, function = list(map(jax.device_put, inputs.values())), jax.jit(jax.value_and_grad(loss.jax))

    def call() -> Any:
        value, gradient = function(*arguments)
        return value, gradient.block_until_ready()

    return call
