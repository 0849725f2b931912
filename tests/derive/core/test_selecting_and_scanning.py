import numpy as np
import pytest
from sympy import S, log

from derive.core.evaluator import Point, Undefined
from derive.core.formula import Definition, Formula, Recurrence
from derive.core.nodes import (
    Along,
    Arbitrary,
    Cases,
    Determinant,
    Entry,
    Guard,
    Index,
    Inverse,
    Label,
    Partial,
    Size,
    Stopped,
    Total,
)
from derive.core.sampling import sample_points

N, K = Size("N"), Size("K", first=S.Zero)
i, j, k = Index("i", N), Index("j", N), Index("k", K)
x = Entry("x", i)


def point_of(inputs, *definitions, **more):
    formula = Formula(
        {entry.name: entry for entry in inputs}, tuple(Definition(*d) for d in definitions), **more
    )
    return next(sample_points(formula, lengths=(3,)))


def values(point: Point, name):
    return np.array([float(value) for value in point.table(name).values()])


def test_a_convolution_reads_shifted_entries():
    t = Index("t", Size("T", length=N - K + 1))
    point = point_of([x, Entry("w", k)], (Entry("y", t), Total.over(Entry("w", k) * x.at(t + k), k)))
    assert values(point, "y") == pytest.approx(np.correlate(values(point, "x"), values(point, "w")))
    assert len(values(point, "y")) == 2


def test_a_guard_and_cases_leave_the_other_branch_alone():
    guarded, cases = Guard(x, 0, ">") * log(x), Cases(Guard(x, 0, ">"), log(x), S.Zero)
    point = point_of([x], (Entry("a", i), guarded), (Entry("b", i), cases))
    assert min(values(point, "x")) < 0
    expected = [np.log(v) if v > 0 else 0 for v in values(point, "x")]
    assert values(point, "a") == pytest.approx(expected)
    assert values(point, "b") == pytest.approx(expected)


def test_a_label_counts_from_zero():
    point = point_of([x, Entry("y")], (Entry("L"), x.at(Label(Entry("y"), N))))
    assert values(point, "L") == values(point, "x")[int(values(point, "y")[0])]


def test_inverse_and_determinant():
    matrix = Along.over(Entry("A", i, j), i, j)
    point = point_of([Entry("A", i, j)], (Entry("B", i, j), Inverse(matrix, i, j) * Determinant(matrix)))
    A = values(point, "A").reshape(3, 3)
    assert values(point, "B") == pytest.approx((np.linalg.inv(A) * np.linalg.det(A)).ravel())


def test_a_recurrence_and_the_derivative_by_one_of_its_steps():
    h = Entry("h", i)
    recurrence = Recurrence({"h": 0}, {"h": "s"})
    point = point_of([x, Entry("s")], (h, x * h.at(i - 1)), recurrences=(recurrence,))
    assert values(point, "h") == pytest.approx(values(point, "s") * np.cumprod(values(point, "x")))
    assert float(point.value(Partial(h.at(3), h.at(1)))) == pytest.approx(values(point, "x")[1:].prod())


def test_an_arbitrary_function_has_its_derivative_and_a_stopped_value_has_none():
    u = Entry("u")
    point = point_of([u], (Entry("a"), Arbitrary("g", [0], u) + Stopped(u)))
    assert float(point.value(Partial(Entry("a"), u))) == pytest.approx(
        float(point.value(Arbitrary("g", [1], u)))
    )


def test_a_matrix_with_a_column_of_zeros_is_singular():
    point, matrix = point_of([x], (Entry("L"), Total.over(x, i))), Along.over(x * (j - 1), i, j)
    assert point.value(Determinant(matrix)) == 0
    with pytest.raises(Undefined):
        point.value(Inverse(matrix, i, j), {i: 1, j: 1})
