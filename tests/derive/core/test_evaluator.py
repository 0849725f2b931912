import math
from itertools import islice

import pytest

from derive.core.elementary import precise
from derive.core.evaluator import Point, Undefined
from derive.core.nodes import Entry, Partial, Total
from derive.core.sampling import sample_points
from derive.errors import FormulaError
from derive.meaning import read_formula


def point_of(source, **vectors):
    formula, _ = read_formula(source)
    tables = {name: {(k,): precise.mpf(x) for k, x in enumerate(v, 1)} for name, v in vectors.items()}
    return Point(formula, dict.fromkeys(formula.sizes, 2), tables)


def test_values_follow_the_definitions():
    point = point_of(r"t_i = e^{z_i}; L = \log \sum_i t_i + \prod_i z_i + \max_i z_i", z=[1, 3])
    assert point.value(Entry("L")) == pytest.approx(math.log(math.e + math.e**3) + 3 + 3)


def test_a_held_name_does_not_follow():
    point = point_of(r"s = \sum_i z_i; L = s \sum_i z_i", z=[1, 3])
    assert point.value(Partial(Entry("L"), Entry("z", 1))) == pytest.approx(8)
    assert point.value(Partial(Entry("L"), Entry("z", 1), "s")) == pytest.approx(4)


@pytest.mark.parametrize("source", [r"L = \sum_i \log z_i", r"L = \sum_i \frac{1}{z_i + 1}"])
def test_outside_the_domain(source):
    with pytest.raises(Undefined):
        point_of(source, z=[-1, 3]).value(Entry("L"))


def test_points_meet_the_assumptions_and_the_domain_at_several_sizes():
    formula, _ = read_formula(r"L = \sum_i y_i \log y_i", r"\sum_i y_i = 1")
    y, points = formula.inputs["y"], list(islice(sample_points(formula), 4))
    assert all(abs(point.value(Total.over(y, *y.indices)) - 1) < 1e-50 for point in points)
    assert {len(point.table("y")) for point in points} == {2, 3}


def test_contradictory_assumptions():
    formula, _ = read_formula(r"L = \sum_i y_i^2", [r"\sum_i y_i = 1", r"\sum_i y_i = 2"])
    with pytest.raises(FormulaError, match="cannot all hold"):
        next(sample_points(formula))
