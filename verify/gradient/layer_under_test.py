"""A function of several inputs and its backward pass, seen as one number and its gradient."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from verify.gradient.arrays import (
    Floats,
    InputError,
    as_reals,
    copied,
    dot,
    epsilon,
    from_reals,
    is_array,
    is_inexact,
    is_jax,
    norm,
    to_numpy,
)
from verify.gradient.parameters import ShapeMismatch, part_for
from verify.gradient.problem import Problem
from verify.gradient.result import listed
from verify.gradient.trees import PlainKey, Route, leaves, map_leaves, name_of, parts_of

Arrays = dict[str, Any]  # by the name that the result gives them
Upstream = dict[Route, Floats]  # for each output, as reals


class LayerUnderTest:
    """Calls `fn` with other values for its floating-point arrays. Subclasses supply the backward pass."""

    def __init__(self, fn: Callable[..., Any], inputs: tuple[Any, ...], named_like: Any = None) -> None:
        self.fn = fn
        self.inputs = dict(zip(argument_names(named_like or fn, len(inputs)), inputs, strict=True))
        self.arrays: Arrays = {
            PlainKey(name_of(route)): value
            for route, value in leaves(self.inputs)
            if is_array(value) and is_inexact(value)
        }
        self.notes: list[str] = []
        self.evaluations = 0

    def session(self) -> AbstractContextManager[Any]:
        """What must hold for as long as the check lasts."""
        return nullcontext()

    def forward(self, arrays: Arrays, wide: bool) -> Any:
        self.evaluations += 1
        return self.fn(*self.arguments(arrays, wide))

    def backward(self, arrays: Arrays, upstream: Upstream, wide: bool) -> Arrays:
        raise NotImplementedError

    def differs_when_differentiated(self, outputs: dict[Route, Any]) -> bool:
        """Whether autodiff runs a forward pass of its own, with another result."""
        return False

    def arguments(self, arrays: Arrays, wide: bool) -> list[Any]:
        """The inputs, holding `arrays`. Other arrays are copied, since `fn` may write to them."""

        def fill(route: Route, value: Any) -> Any:
            if (name := name_of(route)) in arrays:
                return arrays[name]
            return copied(value, wide) if is_array(value) else value

        return list(map_leaves(fill, self.inputs).values())

    def point(self, wide: bool = False) -> Arrays:
        return {name: copied(value, wide) for name, value in self.arrays.items()}

    def outputs(self) -> dict[Route, Any]:
        """The outputs that have a gradient, at the inputs given."""
        if not any(to_numpy(value, name).size for name, value in self.arrays.items()):
            raise InputError(
                "there is nothing to check: no input is a floating-point array that holds numbers. "
                "Integer arrays, lists and Python's numbers are passed on as they are"
            )
        output = self.forward(self.point(), wide=False)
        found = {
            route: value for route, value in leaves(output) if is_inexact(value) and reals_of(value).size
        }
        if not found:
            raise InputError(f"fn returned no floating-point numbers, but {type(output).__name__}")
        return found

    def problem(self, upstream: Upstream, wide: bool = False, input_epsilon: float = 0.0) -> Problem:
        """f is the sum of the outputs times `upstream`, so its gradient is one backward pass."""
        weights = np.concatenate(list(upstream.values()))
        used = weights != 0  # an output that is masked with -inf has no weight

        def terms(output: Any) -> Floats:
            parts = dict(leaves(output))
            reals = np.concatenate([reals_of(parts[route]) for route in upstream])
            # Where the shape depends on the values, as after x[x > 0], another shape is another domain.
            return reals[used] if reals.size == weights.size else np.full(used.sum(), np.nan)

        first = self.forward(self.point(wide), wide)
        at_x, factors = terms(first), weights[used]
        size = norm(factors * at_x)

        def f(arrays: Arrays) -> float:
            # Differences add up without loss. The constant gives f the size and rounding of its terms.
            return size + dot(factors, terms(self.forward(arrays, wide)) - at_x)

        rounding = max(epsilon(value) for route, value in leaves(first) if route in upstream)
        return Problem(
            f, lambda arrays: self.backward(arrays, upstream, wide), self.point(wide), rounding, input_epsilon
        )


class ExplicitLayer(LayerUnderTest):
    """The backward pass is a function `backward(upstream, *inputs)`."""

    def __init__(
        self, fn: Callable[..., Any], inputs: tuple[Any, ...], backward: Any, named_like: Any
    ) -> None:
        super().__init__(fn, inputs, named_like)
        self._backward = backward
        self._output: Any = None

    def forward(self, arrays: Arrays, wide: bool) -> Any:
        self._output = super().forward(arrays, wide)
        return self._output

    def backward(self, arrays: Arrays, upstream: Upstream, wide: bool) -> Arrays:
        def seed(route: Route, value: Any) -> Any:
            return cotangent(value, upstream.get(route)) if is_inexact(value) else None

        returned = self._backward(map_leaves(seed, self._output), *self.arguments(arrays, wide))
        gradients = dict(zip(self.inputs, self._one_for_each_input(returned), strict=True))
        found = {}
        unchecked = []
        for route, value in leaves(self.inputs):
            if (name := name_of(route)) in arrays:
                found[name] = part_for(gradients, route, self.inputs)
            elif len(route) == 1 and is_inexact(value) and gradients[route[0]] is not None:
                unchecked.append(name)
        if unchecked:
            self.notes = [f"the gradient for {listed(unchecked)} was not checked. To check it, pass an array"]
        return found

    def _one_for_each_input(self, returned: Any) -> Any:
        count, is_sequence = len(self.inputs), isinstance(returned, tuple | list)
        if count == 1:
            (only,) = self.inputs.values()
            # The gradient of a lone input may come bare, even if that input is a list of one array.
            holds_one = isinstance(only, tuple | list) and len(only) == 1
            wrapped = is_sequence and len(returned) == 1 and not (holds_one and parts_of(returned[0]) is None)
            return returned if wrapped else [returned]
        if not is_sequence or len(returned) != count:
            found = len(returned) if is_sequence else f"one {type(returned).__name__}"
            raise ShapeMismatch(
                f"backward must return one gradient, or None, for each of the {count} inputs "
                f"({', '.join(self.inputs)}), but it returned {found}"
            )
        return returned


def cotangent(output: Any, weights: Floats | None) -> Any:
    """The upstream gradient of one output, as an array like it. JAX takes the conjugate of PyTorch's."""
    array = from_reals(output, np.zeros_like(reals_of(output)) if weights is None else weights)
    return array.conj() if is_jax(array) else array


def reals_of(value: Any) -> Floats:
    return as_reals(to_numpy(value, "the output of fn"))


def argument_names(function: Any, count: int) -> list[PlainKey]:
    """What `function` calls its first arguments; `inputs[2]` where it does not say."""
    try:
        declared = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # written in C
        declared = []
    names = [p.name for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [PlainKey(names[i] if i < len(names) else f"inputs[{i}]") for i in range(count)]
