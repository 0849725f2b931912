"""A classifier whose backward pass is made of derived gradients alone, and gradient descent."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from derive import functions
from derive.derivation import differentiate

Parameters = list[np.ndarray]  # W and b of each layer in turn
Objective = Callable[[Parameters], tuple[float, Parameters]]

MOMENTUM = 0.9

# G is the gradient that arrives from the layers above.
_ACTIVATION = r"L = \sum_{n=1}^{m} \sum_{j=1}^{H} G_{nj} \tanh(Z_{nj})"


@cache
def activation_gradient() -> Callable[..., np.ndarray]:
    return differentiate(_ACTIVATION, "Z").lambdify()


def initial_parameters(widths: Sequence[int], rng: np.random.Generator) -> Parameters:
    """`widths` runs from the inputs to the classes. With only those two, this is softmax regression."""
    return [
        array
        for inputs, units in pairwise(widths)
        for array in (rng.normal(scale=inputs**-0.5, size=(units, inputs)), np.zeros(units))
    ]


def _forward(parameters: Parameters, points: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """What goes into each layer, and its scores."""
    layers: list[tuple[np.ndarray, np.ndarray]] = []
    for W, b in zip(parameters[::2], parameters[1::2], strict=True):
        a = np.tanh(layers[-1][1]) if layers else points
        layers.append((a, a @ W.T + b))
    return layers


def logits(parameters: Parameters, points: np.ndarray) -> np.ndarray:
    return _forward(parameters, points)[-1][1]


def cost_and_gradients(
    parameters: Parameters, points: np.ndarray, labels: np.ndarray
) -> tuple[float, Parameters]:
    layers = _forward(parameters, points)
    cost, dz = functions.cost_and_grad(layers[-1][1], labels)
    gradients: Parameters = []
    for depth in reversed(range(len(layers))):
        dW, db, da = functions.linear_grads(dz, layers[depth][0], parameters[2 * depth])
        gradients = [dW, db, *gradients]
        if depth:
            dz = activation_gradient()(G=da, Z=layers[depth - 1][1])
    return cost, gradients


def descend(
    objective: Objective, start: Parameters, rate: float, steps: int
) -> tuple[Parameters, list[float]]:
    """Full-batch descent with momentum. Returns where it ends, and the cost before each step."""
    parameters, velocities, costs = start, [np.zeros_like(array) for array in start], []
    for _ in range(steps):
        cost, gradients = objective(parameters)
        costs.append(float(cost))
        velocities = [MOMENTUM * v - rate * g for v, g in zip(velocities, gradients, strict=True)]
        parameters = [p + v for p, v in zip(parameters, velocities, strict=True)]
    return parameters, costs
