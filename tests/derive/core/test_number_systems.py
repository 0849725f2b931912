"""The quick numbers give what mpmath's do, or say that they cannot."""

import gmpy2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Integer, Matrix

from derive import differentiate
from derive.core.elementary import ELEMENTARY, precise
from derive.core.elimination import determinant, inverted
from derive.core.evaluator import Point, Undefined
from derive.core.formula import Formula
from derive.core.nodes import Arbitrary, Entry, Partial
from derive.core.number_systems import QUICK, WIDE

A, B = Entry("a"), Entry("b")
EXPRESSIONS = [
    *(function(*[Integer(2), B, A][-row.arity :]) for function, row in ELEMENTARY.items()),
    A**B,
    B / A + A / 3,
    Partial(Partial(Arbitrary("f", [0, 1], A * B, A), A), B),
]


def value(expr, numbers, a, b=0.5):
    point = Point(Formula({"a": A, "b": B}, ()), {}, {"a": {(): a}, "b": {(): b}}, numbers)
    try:
        result = point.value(expr)
    except Undefined:
        return None
    return precise.mpf(result if numbers is WIDE else str(result))


@pytest.mark.parametrize("expr", EXPRESSIONS, ids=str)
def test_the_same_values_and_domains(expr):
    for a in -2.0, -0.3, 0.0, 0.7, 1.0, 30.0, precise.mpf(-1) / 3:
        quick, wide = value(expr, QUICK, a), value(expr, WIDE, a)  # in this order, as they share a cache
        tolerance = 1e-22 if isinstance(expr, Partial) else 1e-55
        assert quick is None if wide is None else abs(quick - wide) <= tolerance * (1 + abs(wide)), a


def test_the_callers_precision_is_neither_used_nor_changed():
    with gmpy2.context(precision=10):
        assert abs(value(A / 3, QUICK, 1.0) - precise.one / 3) < 1e-59
        assert gmpy2.get_context().precision == 10


@pytest.mark.parametrize("a", [1e10, -1e10])
def test_a_number_out_of_range_is_never_taken_for_zero_or_infinity(a):
    with pytest.raises(OverflowError):
        value(Integer(2) ** A, QUICK, a)
    assert value(Integer(2) ** A, WIDE, a) == precise.mpf(2) ** a


def test_a_derivation_with_such_numbers_is_still_checked():
    derivation = differentiate(r"L = \log(e^{10^{12} x} + e^{-10^{12} x})", "x")
    assert derivation.lambdify()(x=1.0) == pytest.approx(1e12)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.tuples(*[st.integers(-2, 2)] * n), min_size=n, max_size=n)
    )
)
def test_elimination_agrees_with_sympy(rows):
    matrix, exact = [[precise.mpf(x) for x in row] for row in rows], Matrix(rows)
    if exact.det():
        assert abs(determinant(matrix) - int(exact.det())) < 1e-55
        assert (
            precise.norm(precise.matrix(inverted(matrix)) * precise.matrix(rows) - precise.eye(len(rows)))
            < 1e-55
        )
    else:
        assert determinant(matrix) == 0
        with pytest.raises(Undefined):
            inverted(matrix)
