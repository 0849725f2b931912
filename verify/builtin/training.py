"""Seeded training runs on four classes of points in the plane."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from verify.builtin import network
from verify.builtin.checks import Check, Outcome, finite_differences, within

CLASSES = 4
TRAINING_POINTS, UNSEEN_POINTS = 400, 1000
STEPS, RATE = 300, 0.3
LEAST_ACCURACY = 0.95
LARGEST_COST_RATIO = 0.2  # of the last cost to the first

Shape = Callable[[np.random.Generator, np.ndarray], np.ndarray]  # a point for each label


def blobs(rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
    return _polar(1.7, 2 * np.pi * (labels + 0.3) / CLASSES) + rng.normal(scale=0.45, size=(len(labels), 2))


def spirals(rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
    """Each arm winds around the others, so no line separates two of them."""
    radius = rng.uniform(0.4, 2.8, len(labels))
    return _polar(
        radius, 2 * np.pi * labels / CLASSES + 1.8 * radius + rng.normal(scale=0.18, size=len(labels))
    )


def _polar(radius: float | np.ndarray, angle: np.ndarray) -> np.ndarray:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


@dataclass(frozen=True)
class Trained:
    parameters: network.Weights
    costs: list[float]
    accuracy: float  # on the unseen points


class Experiment:
    """A model and its data. `trained` stays None until the training has run to its end."""

    def __init__(self, name: str, shape: Shape, hidden: tuple[int, ...] = ()) -> None:
        rng = np.random.default_rng(0)
        self.name = name
        self.labels, self.unseen_labels = (np.arange(n) % CLASSES for n in (TRAINING_POINTS, UNSEEN_POINTS))
        self.points, self.unseen_points = shape(rng, self.labels), shape(rng, self.unseen_labels)
        self.start = network.initial_parameters((2, *hidden, CLASSES), rng)
        self.objective = partial(network.cost_and_gradients, points=self.points, labels=self.labels)
        self.trained: Trained | None = None

    def train(self) -> Trained:
        if self.trained is None:
            parameters, costs = network.descend(self.objective, self.start, RATE, STEPS)
            predicted = network.logits(parameters, self.unseen_points).argmax(axis=1)
            self.trained = Trained(parameters, costs, float(np.mean(predicted == self.unseen_labels)))
        return self.trained

    def checks(self) -> Iterator[Check]:
        # Descent forgives a gradient that is a little off, so the backward pass has a check of its own.
        yield Check(f"{self.name}: backward pass", self._backward_pass)
        yield Check(f"{self.name}: last cost / first", self._cost_falls)
        yield Check(f"{self.name}: unseen points missed", self._generalises)

    def _backward_pass(self) -> Outcome:
        return finite_differences(lambda p: self.objective(p)[0], lambda p: self.objective(p)[1], self.start)

    def _cost_falls(self) -> Outcome:
        costs = self.train().costs
        return within(costs[-1] / costs[0], LARGEST_COST_RATIO)

    def _generalises(self) -> Outcome:
        return within(1 - self.train().accuracy, 1 - LEAST_ACCURACY)


def experiments() -> list[Experiment]:
    return [Experiment("softmax regression", blobs), Experiment("two-layer network", spirals, hidden=(24,))]
