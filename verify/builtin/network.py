"""A classifier whose backward pass is made of derived gradients alone, and gradient descent."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from derive.layer import backward_pass

Weights = list[np.ndarray]  # W and b of each layer in turn
CostAndGradients = Callable[[Weights], tuple[float, Weights]]

MOMENTUM = 0.9

_LAYERS = {
    "hidden": r"z_{nj} = \sum_d W_{jd} a_{nd} + b_j; h_{nj} = \tanh(z_{nj})",
    "scores": r"z_{nj} = \sum_d W_{jd} a_{nd} + b_j",
    "cost": r"p_{nc} = \frac{e^{z_{nc}}}{\sum_k e^{z_{nk}}}; J = -\frac{1}{m} \sum_{n=1}^{m} \log p_{n,y_n}",
}


@cache
def layer(name: str) -> Callable[..., Any]:
    return backward_pass(_LAYERS[name]).lambdify()


def initial_parameters(widths: Sequence[int], rng: np.random.Generator) -> Weights:
    """`widths` runs from the inputs to the classes. With only those two, this is softmax regression."""
    return [
        array
        for inputs, units in pairwise(widths)
        for array in (rng.normal(scale=inputs**-0.5, size=(units, inputs)), np.zeros(units))
    ]


def _forward(parameters: Weights, points: np.ndarray) -> tuple[np.ndarray, list[Callable[..., Any]]]:
    """The scores, and the backward pass of each layer."""
    a, pulls = points, []
    for W, b in zip(parameters[::2], parameters[1::2], strict=True):
        a, pull = layer("scores" if W is parameters[-2] else "hidden")(W=W, a=a, b=b)
        pulls.append(pull)
    return a, pulls


def logits(parameters: Weights, points: np.ndarray) -> np.ndarray:
    return _forward(parameters, points)[0]


def cost_and_gradients(parameters: Weights, points: np.ndarray, labels: np.ndarray) -> tuple[float, Weights]:
    scores, pulls = _forward(parameters, points)
    cost, pull = layer("cost")(z=scores, y=labels)
    upstream, gradients = pull()["z"], list[np.ndarray]()
    for pull in reversed(pulls):
        found = pull(upstream)
        upstream, gradients = found["a"], [found["W"], found["b"], *gradients]
    return cost, gradients


def descend(
    objective: CostAndGradients, start: Weights, rate: float, steps: int
) -> tuple[Weights, list[float]]:
    """Full-batch descent with momentum. Returns where it ends, and the cost before each step."""
    parameters, velocities, costs = start, [np.zeros_like(array) for array in start], []
    for _ in range(steps):
        cost, gradients = objective(parameters)
        costs.append(float(cost))
        velocities = [MOMENTUM * v - rate * g for v, g in zip(velocities, gradients, strict=True)]
        parameters = [p + v for p, v in zip(parameters, velocities, strict=True)]
    return parameters, costs
