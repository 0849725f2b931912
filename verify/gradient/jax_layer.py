"""The backward pass of a JAX function, through any `custom_vjp` or `custom_jvp` in it."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from verify.gradient.arrays import as_reals, epsilon, is_inexact, norm, to_numpy
from verify.gradient.layer_under_test import Arrays, LayerUnderTest, Upstream, cotangent
from verify.gradient.parameters import ShapeMismatch
from verify.gradient.trees import Route, leaves


class JaxLayer(LayerUnderTest):
    def __init__(self, fn: Callable[..., Any], inputs: tuple[Any, ...]) -> None:
        super().__init__(fn, inputs)
        self._jax = sys.modules["jax"]
        self.arrays = {name: self._jax.numpy.asarray(value) for name, value in self.arrays.items()}
        self._compiled = cache(lambda method, *options: _CompiledIfSame(partial(method, *options)))

    def forward(self, arrays: Arrays, wide: bool) -> Any:
        self.evaluations += 1
        return self._compiled(self._call, wide)(list(arrays.values()))

    def backward(self, arrays: Arrays, upstream: Upstream, wide: bool) -> Arrays:
        outputs = dict(leaves(self.forward(arrays, wide)))
        seeds = [cotangent(self._jax.numpy.asarray(outputs[route]), upstream[route]) for route in upstream]
        try:
            gradients = self._compiled(self._pull, wide, tuple(upstream))(list(arrays.values()), seeds)
        except (TypeError, ValueError) as error:
            if str(error).startswith("Custom VJP"):  # JAX's own check of what the rule returned
                raise ShapeMismatch(str(error)) from error
            raise
        return dict(zip(arrays, gradients, strict=True))

    def differs_when_differentiated(self, outputs: dict[Route, Any]) -> bool:
        again, _ = self._vjp(False, tuple(outputs), list(self.point().values()))
        return not _same(list(outputs.values()), again)

    def _call(self, wide: bool, values: list[Any]) -> Any:
        return self.fn(*self.arguments(dict(zip(self.arrays, values, strict=True)), wide))

    def _vjp(self, wide: bool, routes: tuple[Route, ...], values: list[Any]) -> tuple[list[Any], Any]:
        def chosen_outputs(values: list[Any]) -> list[Any]:
            parts = dict(leaves(self._call(wide, values)))
            return [self._jax.numpy.asarray(parts[route]) for route in routes]

        return self._jax.vjp(chosen_outputs, values)

    def _pull(self, wide: bool, routes: tuple[Route, ...], values: list[Any], seeds: list[Any]) -> list[Any]:
        _, pull = self._vjp(wide, routes, values)
        return pull(seeds)[0]


class _CompiledIfSame:
    """Uses `jax.jit` if that works and gives the same. Without it, every call compiles a `scan` anew."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._settled = function, False

    def __call__(self, *arguments: Any) -> Any:
        if not self._settled:
            plain, compiled = self._function(*arguments), sys.modules["jax"].jit(self._function)
            with suppress(Exception):  # such as a Python `if` on a value
                if _same(plain, compiled(*arguments)):
                    self._function = compiled
            self._settled = True
        return self._function(*arguments)


def _same(first: Any, second: Any) -> bool:
    """Whether two nests hold the same arrays, to half of their digits."""
    others = dict(leaves(second))
    for route, value in leaves(first):
        if is_inexact(value):
            one, other = (as_reals(to_numpy(array, "output")) for array in (value, others[route]))
            finite = np.isfinite(one)
            if not norm(np.where(one == other, 0.0, one - other)) <= epsilon(value) ** 0.5 * norm(
                one[finite]
            ):
                return False
    return True
