"""Each check can fail: a fault is planted, and the rows that depend on it must say so."""

import numpy as np
import pytest

from derive import functions
from derive.catalogue import Item, items
from derive.core.latex import Printer
from derive.derivation import Derivation
from derive.report.workings import Workings
from verify.builtin import catalogue_code, gradients, network, readback, training, worked_numbers
from verify.builtin.checks import Check, agreement, finite_differences, run_all, within, worst

FACTORS = pytest.mark.parametrize("factor", [-1, 1.001], ids=["wrong sign", "0.1% error"])


def failures(checks, containing=""):
    results = run_all(check for check in checks if containing in check.name)
    assert results
    assert not any("raised" in result.outcome.note for result in results)
    return [result.name for result in results if result.outcome.status == "FAIL"]


def altered(function, change, position=None):
    def faulty(*arguments, **keywords):
        result = function(*arguments, **keywords)
        if position is None:
            return change(result)
        return tuple(change(part) if k == position else part for k, part in enumerate(result))

    return faulty


def plant(monkeypatch, name, change, position=None):
    monkeypatch.setattr(functions, name, altered(getattr(functions, name), change, position))


@pytest.fixture(autouse=True)
def few_classes(monkeypatch):
    monkeypatch.setattr(gradients, "CLASS_COUNTS", (3,))


def test_nothing_fails_without_a_fault():
    assert failures([*worked_numbers.checks(), *gradients.checks()]) == []


@FACTORS
@pytest.mark.parametrize(
    ("name", "position"),
    [("softmax_jacobian", None), ("cross_entropy_grad", None), ("cost_and_grad", 1)]
    + [("linear_grads", position) for position in range(3)],
)
def test_a_wrong_gradient_fails_every_row_of_its_function(monkeypatch, name, position, factor):
    plant(monkeypatch, name, lambda x: factor * x, position)
    assert failures(gradients.checks(), name) == [c.name for c in gradients.checks() if name in c.name]


@FACTORS
@pytest.mark.parametrize(
    ("name", "position"),
    [(name, None) for name in ("softmax", "log_softmax", "hardmax", "cross_entropy")]
    + [("cost_and_grad", 0)],
)
def test_a_wrong_value_fails(monkeypatch, name, position, factor):
    plant(monkeypatch, name, lambda x: factor * x, position)
    assert failures(worked_numbers.checks())


def test_a_mean_missing_from_both_cost_and_gradient_fails(monkeypatch):
    for position in (0, 1):
        plant(monkeypatch, "cost_and_grad", lambda x: x * gradients.EXAMPLES, position)
    assert len(failures(gradients.checks(), "cost_and_grad")) == len(gradients.LABELS)
    assert failures(worked_numbers.checks()) == ["the cost is the mean loss"]


def test_a_softmax_that_overflows_fails_at_large_logits(monkeypatch):
    monkeypatch.setattr(functions, "softmax", lambda z: np.exp(z) / np.exp(z).sum())
    outcome = next(gradients.checks()).run().outcome
    assert outcome.status == "FAIL" and "logits near -1000" in outcome.note


def plant_in_layer(monkeypatch, name, factor):
    layer = network.layer

    def faulty(**inputs):
        output, pull = layer(name)(**inputs)
        return output, lambda upstream=1.0: pull(factor * upstream)

    monkeypatch.setattr(network, "layer", lambda wanted: faulty if wanted == name else layer(wanted))


@FACTORS
def test_a_wrong_activation_gradient_fails_the_network_alone(monkeypatch, factor):
    plant_in_layer(monkeypatch, "hidden", factor)
    checks = [check for experiment in training.experiments() for check in experiment.checks()]
    assert failures(checks, "backward pass") == ["two-layer network: backward pass"]


def test_training_uphill_fails(monkeypatch):
    plant_in_layer(monkeypatch, "cost", -1)
    assert len(failures(training.experiments()[0].checks())) == 3


@FACTORS
@pytest.mark.parametrize(("position", "row"), [(0, "softmax: value"), (1, "softmax: by z")])
def test_wrong_catalogue_code_fails(monkeypatch, position, row, factor):
    lambdify = Derivation.lambdify
    monkeypatch.setattr(
        Derivation, "lambdify", lambda *a, **k: altered(lambdify(*a, **k), lambda x: factor * x, position)
    )
    assert row in failures(catalogue_code.checks(items()["softmax"]))


def test_a_catalogue_entry_that_cannot_be_read_is_a_failed_row():
    results = catalogue_code.results(Item("broken", "", "", r"L = \frac{x", [["x"]]))
    assert [result.outcome.status for result in results] == ["FAIL", "FAIL"]
    assert "raised FormulaError" in results[0].outcome.note


def test_a_wrong_equation_fails_the_read_back(monkeypatch):
    pytest.importorskip("latex2sympy2")
    equations = altered(Workings.main_equations, lambda pair: (pair[0], -pair[1]), 2)
    monkeypatch.setattr(Workings, "main_equations", equations)
    assert failures(readback.checks()) == ["the loss by the logits"]


def test_a_printer_that_drops_brackets_fails_the_read_back(monkeypatch):
    pytest.importorskip("latex2sympy2")
    careless = altered(Printer.__call__, lambda text: text.replace("(", " ").replace(")", " "))
    monkeypatch.setattr(Printer, "__call__", careless)
    assert failures(readback.checks()) == ["the outputs by the logits"]


def test_a_check_that_raises_is_a_failed_row():
    outcome = Check("division", lambda: 1 / 0).run().outcome
    assert outcome.status == "FAIL" and "ZeroDivisionError" in outcome.note


def test_nan_and_a_shape_that_would_broadcast_fail():
    assert agreement([1.0, np.nan], [1.0, 1.0]).status == "FAIL"
    assert agreement(1.0, [1.0, 1.0]).status == "FAIL"


def test_a_flat_function_proves_nothing():
    assert finite_differences(lambda x: 0 * x.sum(), np.zeros_like, np.ones(3)).status == "FAIL"


def test_the_worst_case_is_the_closest_to_its_tolerance_or_the_one_that_fails():
    cases = [("a", within(5, 100)), ("b", within(1, 2))]
    assert worst(cases).error == 1
    assert worst([*cases, ("c", within(np.nan, 1))]).note == "c"
