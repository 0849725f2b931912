"""Every row of the table of functions, against itself and on every back end."""

import numpy as np
import pytest
from sympy import Integer

from derive.codegen import build_function, module_source
from derive.core.elementary import ELEMENTARY, Arcosh, BoxCox, Gamma, LogGamma, Polygamma, precise
from derive.core.evaluator import Point, Undefined
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.nodes import Entry, Index, Partial, Size
from derive.meaning import read_formula

INDEX = Index("i", Size("n"))
A, B = Entry("a", INDEX), Entry("b", INDEX)
FORMULA = Formula({"a": A, "b": B}, ())
VALUES = {"a": 0.3, "b": 0.8}
POINT = Point(FORMULA, {INDEX.size: 1}, {name: {(1,): precise.mpf(x)} for name, x in VALUES.items()})


def called(function):
    special = {Arcosh: [1 + A], Polygamma: [Integer(3), A], BoxCox: [Integer(2), A, B]}
    return function(*special.get(function, [A, B][: ELEMENTARY[function].arity]))


def value(expr):
    return POINT.value(expr, {INDEX: 1})


@pytest.mark.parametrize("function", ELEMENTARY, ids=str)
def test_a_row_agrees_with_itself(function):
    row, call = ELEMENTARY[function], called(function)
    for argument, slope in zip(call.args, row.slopes(*call.args), strict=True):
        for entry in argument.atoms(Entry):
            assert abs(value(Partial(call, entry)) - value(slope)) < 1e-30
    numbers = [argument if argument.is_Integer else float(value(argument)) for argument in call.args]
    assert float(row.standard(*numbers)) == pytest.approx(float(value(call)))
    if row.rewritten:
        assert abs(value(row.rewritten(*call.args)) - value(call)) < 1e-50


# A formula's ψ is a function that nobody defined, so the polygamma family is typed by its names.
READABLE = [f for f, row in ELEMENTARY.items() if row.spellings and not row.latex.startswith(r"\psi")]


@pytest.mark.parametrize("function", READABLE, ids=str)
def test_a_row_reads_back_as_it_is_printed(function):
    formula, _ = read_formula(f"y_i = {Printer(FORMULA)(called(function))}")
    inputs = {name: POINT.known[name] for name in formula.inputs}
    (read,) = Point(formula, dict.fromkeys(formula.sizes, 1), inputs).table("y").values()
    assert abs(read - value(called(function))) < 1e-50


@pytest.mark.parametrize("backend", ["numpy", "numba", "code"])
def test_every_row_has_code(backend):
    outputs = [Definition(Entry(f"y{k}", INDEX), 2 * called(f)) for k, f in enumerate(ELEMENTARY)]
    if backend == "code":
        exec(module_source(FORMULA, outputs, "function", ""), namespace := {})
    function = namespace["function"] if backend == "code" else build_function(FORMULA, outputs, backend)
    for dtype in [np.float32] if backend == "numba" else [np.float32, np.float64]:
        results = function(**{name: np.array([x], dtype) for name, x in VALUES.items()})
        for output, got in zip(outputs, results, strict=True):
            want = np.array([float(value(output.body))], dtype)
            np.testing.assert_allclose(got, want, 16 * np.finfo(dtype).eps, strict=True, err_msg=str(output))


@pytest.mark.parametrize("expr", [Gamma(0 * A), LogGamma(Integer(-2)), Polygamma(A, B), Arcosh(A)], ids=str)
def test_poles_and_domains(expr):
    with pytest.raises(Undefined):
        value(expr)


def test_only_code_that_needs_scipy_imports_it():
    for body, needs in (A**2, False), (LogGamma(A), True):
        source = module_source(FORMULA, [Definition(Entry("y", INDEX), body)], "function", "")
        assert ("scipy" in source) == needs
