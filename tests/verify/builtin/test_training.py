import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from derive import differentiate
from verify.builtin import network, training


@threadpool_limits.wrap(limits=1)  # on a busy machine, BLAS threads wait for each other
def test_regularised_training_on_digits_reaches_the_cost_of_scikit_learn():
    pixels, labels = load_digits(return_X_y=True)
    points, strength = (pixels - pixels.mean(axis=0)) / 16, 1e-3
    source = r"R = \frac{s}{2} \sum_{i=1}^{C} \sum_{d=1}^{D} W_{id}^2"
    penalty = differentiate(source, "W").lambdify(with_value=True)

    def objective(parameters):
        cost, (dW, db) = network.cost_and_gradients(parameters, points, labels)
        extra, extra_gradient = penalty(W=parameters[0], s=strength)
        return cost + extra, [dW + extra_gradient, db]

    start = network.initial_parameters((64, 10), np.random.default_rng(0))
    _, costs = network.descend(objective, start, rate=2.0, steps=400)

    model = LogisticRegression(C=1 / (strength * len(labels)), tol=1e-8, max_iter=2000).fit(points, labels)
    theirs = log_loss(labels, model.predict_proba(points)) + strength / 2 * np.sum(model.coef_**2)
    assert costs[-1] == pytest.approx(theirs, rel=1e-4)


def test_lines_do_not_separate_the_spirals():
    assert training.Experiment("linear", training.spirals).train().accuracy < 0.5


def test_a_run_is_the_same_each_time():
    first, second = (training.experiments()[1].train().costs for _ in range(2))
    assert first == second
