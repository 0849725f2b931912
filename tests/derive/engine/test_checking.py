"""The checks must be able to fail."""

import math
from dataclasses import replace

import pytest
from sympy import Rational

from derive import differentiate
from derive.core.evaluator import Point
from derive.core.nodes import Entry, Partial
from derive.core.sampling import sample_points
from derive.engine import rules
from derive.engine.checking import CheckFailed, check_steps
from derive.engine.segments import SegmentedPoint
from derive.meaning import read_formula

SOURCE = r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}; L = -\sum_i y_i p_i^2 \log p_i"


@pytest.mark.parametrize("name", ["linearity", "quotient", "product", "power", "chain", "entry"])
def test_a_rule_that_is_slightly_off_never_reaches_the_user(name, monkeypatch):
    sound = getattr(rules, name)

    def slightly_off(f, d):
        result = sound.apply(f, d)
        return None if result is None else result * Rational(1_000_001, 1_000_000)

    broken = replace(sound, apply=slightly_off)
    monkeypatch.setattr(rules, "RULES", [broken if rule is sound else rule for rule in rules.RULES])
    with pytest.raises(CheckFailed):
        differentiate(SOURCE, "z")


def test_a_step_that_needs_an_assumption_fails_without_it():
    d = differentiate(
        r"p = \operatorname{softmax}(z); L = -\sum_i y_i \log p_i", "z", assume=r"\sum_i y_i = 1"
    )
    with pytest.raises(CheckFailed, match="assumption"):
        check_steps(replace(d.formula, assumptions=()), d.steps)


def test_segments_measure_the_same_derivative_as_one_long_difference():
    layers = [rf"h^{{[{k}]}}_i = \tanh(h^{{[{k - 1}]}}_i \sum_j h^{{[{k // 2}]}}_j)" for k in range(2, 15)]
    formula, _ = read_formula([r"h^{[1]}_i = x_i", *layers, r"L = \sum_i h^{[14]}_i h^{[3]}_i"])
    plain, segmented = (next(sample_points(formula, kind=kind)) for kind in (Point, SegmentedPoint))
    for k in range(1, 15):
        slope = Partial(Entry("L"), Entry(f"h^{{[{k}]}}", 2))
        assert abs(segmented.value(slope) - plain.value(slope)) < 1e-25


def test_a_kink_that_every_point_lies_on():
    d = differentiate(r"r_i = z_i - \max_k z_k; L = \sum_i (\max(0, r_i) + \min(0, e^{r_i} - 1))", "z")
    assert d.lambdify()(z=[0.0, -1.0]) == pytest.approx([-math.exp(-1), math.exp(-1)])


def test_a_denominator_stays_inside_its_case():
    piece = r"\begin{cases} \log r_i & r_i > 1 \\ r_i - 1 & \text{otherwise} \end{cases}"
    d = differentiate(rf"r_i = z_i - \max_k z_k; L = \sum_i {piece}", "z")
    assert d.lambdify()(z=[0.0, -1.0]) == pytest.approx([-1, 1])


def test_kinks_that_cancel_where_every_point_lies_on_them():
    d = differentiate(r"r_i = z_i - \max_k z_k; L = \sum_i (\max(r_i, 0) + \log(1 + e^{-|r_i|}))", "z")
    slope = 1 / (1 + math.e)
    assert d.lambdify()(z=[0.0, -1.0]) == pytest.approx([-slope, slope])
