"""The values in `derive.functions`, against worked numbers, the logistic function and each other."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from derive import functions
from derive.report.workings import EXAMPLE_CLASS, EXAMPLE_OUTPUT, EXAMPLE_SCORES
from verify.builtin.checks import Check, Outcome, agreement, relative_agreement, worst
from verify.builtin.gradients import LABELS, logit_batches

# The worked example, as it is usually printed. Each tolerance is half a unit of the last digit.
EXPONENTIALS, TOTAL, ONE_DECIMAL = (148.4, 7.4, 0.4, 20.1), 176.3, 0.05
PROBABILITIES, THREE_DECIMALS = (0.842, 0.042, 0.002, 0.114), 0.0005
HARD_MAX = (1, 0, 0, 0)

Comparison = Callable[[np.ndarray, np.ndarray], Outcome]


def checks() -> Iterator[Check]:
    z = EXAMPLE_SCORES
    yield Check(
        f"t = {EXPONENTIALS}", lambda: agreement(functions.softmax(z) * _total(), EXPONENTIALS, ONE_DECIMAL)
    )
    yield Check(f"sum of t = {TOTAL}", lambda: agreement(_total(), TOTAL, ONE_DECIMAL))
    yield Check(
        f"softmax = {PROBABILITIES}", lambda: agreement(functions.softmax(z), PROBABILITIES, THREE_DECIMALS)
    )
    yield Check(f"hardmax = {HARD_MAX}", lambda: agreement(functions.hardmax(z), HARD_MAX))
    yield Check(f"loss = -log {EXAMPLE_OUTPUT[EXAMPLE_CLASS - 1]}", _worked_loss)
    yield Check("C = 2 is logistic regression", _two_classes)
    for name, identity in _IDENTITIES.items():
        yield Check(name, partial(_everywhere, identity))


def _total() -> float:
    """The denominator of the softmax, which is what log_softmax takes away."""
    return np.exp(EXAMPLE_SCORES[0] - functions.log_softmax(EXAMPLE_SCORES)[0])


def _worked_loss() -> Outcome:
    logs, true_class = np.log([float(p) for p in EXAMPLE_OUTPUT]), EXAMPLE_CLASS - 1
    return agreement(functions.cross_entropy(logs, true_class), -logs[true_class])


def _two_classes() -> Outcome:
    rng = np.random.default_rng(0)
    z, y = rng.normal(scale=5, size=(200, 2)), rng.integers(2, size=200)
    margin = z[:, 1] - z[:, 0]
    logistic = 1 / (1 + np.exp(-margin))
    pairs = {
        "the output": (functions.softmax(z)[:, 1], logistic),
        "its slope": (functions.softmax_jacobian(z)[:, 1, 1], logistic * (1 - logistic)),
        "the loss": (functions.cross_entropy(z, y), np.logaddexp(0, margin) - y * margin),
        "its gradient": (functions.cross_entropy_grad(z, y)[:, 1], logistic - y),
    }
    return worst((name, relative_agreement(*pair)) for name, pair in pairs.items())


_IDENTITIES: dict[str, Comparison] = {
    "softmax sums to 1": lambda z, y: agreement(functions.softmax(z).sum(axis=1), np.ones(len(z))),
    "log_softmax is its log": lambda z, y: agreement(np.exp(functions.log_softmax(z)), functions.softmax(z)),
    "the cost is the mean loss": lambda z, y: relative_agreement(
        functions.cost_and_grad(z, y)[0], functions.cross_entropy(z, y).mean()
    ),
}


def _everywhere(identity: Comparison) -> Outcome:
    rng = np.random.default_rng(1)
    return worst(
        (f"{case}, {kind} labels", identity(z, labels(rng, z.shape[1])))
        for case, z in logit_batches()
        for kind, labels in LABELS.items()
    )
