"""How a formula is handed over: its layout, SymPy, and the names that the caller asks for."""

import numpy as np
import pytest
import sympy as sp

from derive import FormulaError, differentiate
from derive.meaning import read_formula


@pytest.mark.parametrize(
    "source",
    [
        r"L = \sum_i s_i^2; s_i = \sum_j W_{ij}",
        [r"s_i = \sum_j W_{ij}", r"L = \sum_i s_i^2"],
        r"L(W) = \sum_i s_i^2; \quad s_i = \sum_j W_{ij}, \quad i = 1, \dots, C",
        "$$\\begin{aligned} s_i &= \\sum_j W_{ij} \\\\\n L &= \\sum_i s_i^2. \\end{aligned}$$",
        "s_i = \\sum_j W_{ij}\nL = 2 \\sum_i s_i^2\n - \\sum_i s_i^2",
        r"s_i = \sum_j W_{ij}; \sum_i s_i^2",
    ],
)
def test_layouts(source, check_reading):
    check_reading(source, "W:3,4", lambda W: (W.sum(1) ** 2).sum())


@pytest.mark.parametrize(
    ("source", "output"), [("L = a; a = x", "L"), ("a = x; L = a", "L"), ("L = a; R = x; a = x", "R")]
)
def test_the_output_is_the_last_definition_that_no_other_uses(source, output):
    assert read_formula(source)[1] == output


def test_a_stopped_value_is_held_constant():
    gradient = differentiate(r"L = x \operatorname{sg}(x) + \mathrm{sg}[x]", "x").lambdify()
    assert gradient(x=3.0) == pytest.approx(3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wrt": "q"}, "L depends on: x, y"),
        ({"wrt": "c"}, "L depends on"),
        ({"wrt": []}, "one name, or two"),
        ({"wrt": "x", "of": "y"}, "`of` must be a defined name"),
        ({"wrt": "x", "assume": r"\sum_i y_i^2 = 1"}, "linear"),
        ({"wrt": "x", "assume": r"\sum_i q_i = 1"}, "one input"),
        ({"wrt": "x", "assume": r"y_i > 0"}, "one equation"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(FormulaError, match=message):
        differentiate(r"a = 2c; L = \sum_i x_i y_i", **options)


@pytest.mark.parametrize("wrt", [r"\hat{y}", r"\hat y", "y_hat", r"\hat{y}_j", "ŷ"])
def test_spellings_of_wrt(wrt):
    assert differentiate(r"L = \sum_i \hat{y}_i^2", wrt).latex().endswith(r"= 2 \hat{y}_j")


def test_a_number_as_a_size_is_enforced():
    gradient = differentiate(r"x \in \mathbb{R}^{768}; L = \frac{1}{768} \|x\|^2", "x").lambdify()
    assert gradient(x=np.ones(768)) == pytest.approx(2 / 768)
    with pytest.raises(ValueError, match="x"):
        gradient(x=np.ones(10))


def test_sympy_equations():
    (i, k), C, L = sp.symbols("i k", integer=True), sp.Symbol("C"), sp.Symbol("L")
    z, y, p = map(sp.IndexedBase, "zyp")
    equations = [
        sp.Eq(p[i], sp.exp(z[i]) / sp.Sum(sp.exp(z[k]), (k, 0, C - 1))),
        sp.Eq(L, -sp.Sum(y[i] * sp.log(p[i]), (i, 0, C - 1))),
    ]
    d = differentiate(equations, wrt=z, assume=[sp.Eq(sp.Sum(y[i], (i, 0, C - 1)), 1)])
    j = sp.Symbol("j", integer=True)
    assert d.result == p[j] - y[j]


def test_a_sympy_symbol_called_e_is_a_variable():
    e, t, L = sp.symbols("e t L")
    assert differentiate([sp.Eq(L, e**t + sp.exp(t))], "t").lambdify()(e=1.0, t=0.0) == pytest.approx(1)
