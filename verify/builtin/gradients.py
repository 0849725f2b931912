"""The gradients in `derive.functions`, against finite differences of its values."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from derive import functions
from verify.builtin.checks import Check, Outcome, finite_differences, worst

CLASS_COUNTS = (2, 3, 30, 1000)
LARGE = 1000.0  # exp overflows float64 from 710
EXAMPLES, FEATURES = 6, 4

Labels = Callable[[np.random.Generator, int], np.ndarray]
LayerInputs = dict[str, np.ndarray]

LABELS: dict[str, Labels] = {
    "integer": lambda rng, classes: rng.integers(classes, size=EXAMPLES),
    "one-hot": lambda rng, classes: np.eye(classes)[rng.integers(classes, size=EXAMPLES)],
    "soft": lambda rng, classes: rng.dirichlet(np.ones(classes), EXAMPLES),
    "unnormalised": lambda rng, classes: rng.random((EXAMPLES, classes)),
}


def checks() -> Iterator[Check]:
    yield Check("softmax_jacobian", _jacobian)
    measures = {
        "cross_entropy_grad": _loss_gradient,
        "cost_and_grad": _cost_gradient,
        "linear_grads (dW, db, da)": _layer_gradients,
    }
    for name, measure in measures.items():
        for kind, labels in LABELS.items():
            yield Check(f"{name}, {kind} labels", partial(_over_batches, measure, labels))


def logit_batches() -> Iterator[tuple[str, np.ndarray]]:
    """For each number of classes: ordinary logits, ones that underflow, and ones far apart that overflow."""
    rng = np.random.default_rng(0)
    for classes in CLASS_COUNTS:
        z = rng.normal(size=(EXAMPLES, classes))
        yield f"C = {classes}", z
        yield f"C = {classes}, logits near {-LARGE:g}", z - LARGE
        # Two classes stay level at the top: a saturated softmax has no slope to measure.
        levels = np.where(np.arange(classes) < 2, LARGE, rng.uniform(-LARGE, LARGE, classes))
        yield f"C = {classes}, logits from {-LARGE:g} to {LARGE:g}", z + levels


def _jacobian() -> Outcome:
    return worst(
        (case, finite_differences(functions.softmax, functions.softmax_jacobian, z[0]))
        for case, z in logit_batches()
    )


def _over_batches(measure: Callable[[np.ndarray, np.ndarray], Outcome], labels: Labels) -> Outcome:
    rng = np.random.default_rng(1)
    return worst((case, measure(z, labels(rng, z.shape[1]))) for case, z in logit_batches())


def _loss_gradient(z: np.ndarray, y: np.ndarray) -> Outcome:
    return finite_differences(
        lambda z: functions.cross_entropy(z, y).sum(), lambda z: functions.cross_entropy_grad(z, y), z
    )


def _cost_gradient(z: np.ndarray, y: np.ndarray) -> Outcome:
    # The mean is taken here, so that a 1/m missing from both the cost and its gradient shows.
    return finite_differences(
        lambda z: functions.cross_entropy(z, y).mean(), lambda z: functions.cost_and_grad(z, y)[1], z
    )


def _layer_gradients(z: np.ndarray, y: np.ndarray) -> Outcome:
    """The gradients are taken at logits as large as `z`, and the loss with their peak taken off.

    That leaves the loss as it is, and keeps a small step in W from being rounded away beside a large bias.
    """
    rng, peak = np.random.default_rng(2), z[0].max()
    W, a = rng.normal(scale=0.5, size=(z.shape[1], FEATURES)), rng.normal(size=(EXAMPLES, FEATURES))

    def logits(x: LayerInputs) -> np.ndarray:
        return x["a"] @ x["W"].T + x["b"]

    def gradients(x: LayerInputs) -> LayerInputs:
        _, dz = functions.cost_and_grad(logits(x) + peak, y)
        dW, db, da = functions.linear_grads(dz, x["a"], x["W"])
        return {"W": dW, "b": db, "a": da}

    return finite_differences(
        lambda x: functions.cross_entropy(logits(x), y).mean(), gradients, {"W": W, "b": z[0] - peak, "a": a}
    )
