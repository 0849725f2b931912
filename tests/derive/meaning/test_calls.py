"""What is a function of what, and what is a product."""

import numpy as np
import pytest
from numpy import cos, exp, log, pi, sin
from scipy.special import expit

from derive.core.nodes import Arbitrary
from derive.meaning import read_formula


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \sin 2x", "x", lambda x: sin(2 * x)),
        (r"f = \log 2\pi\sigma^2", "sigma", lambda sigma: log(2 * pi * sigma**2)),
        (
            r"f = x \cos m\theta - \sin m\theta",
            "x m theta",
            lambda x, m, theta: x * cos(m * theta) - sin(m * theta),
        ),
        (r"f = \sin x \cos x + x \log x", "x+", lambda x: sin(x) * cos(x) + x * log(x)),
        (r"f = \ln x \cdot y", "x+ y", lambda x, y: log(x) * y),
        (r"f = \log \log (x + 2)", "x+", lambda x: log(log(x + 2))),
        (r"f = \log \sum_i e^{x_i} + c", "x:3 c", lambda x, c: log(exp(x).sum()) + c),
        (r"f = \sum_i \sum_j \log 2 W_{ij}^2 + c", "W:2,3 c", lambda W, c: log(2 * W**2).sum() + c),
        (r"f = \operatorname{tr} A^T B", "A:2,3 B:2,3", lambda A, B: (A * B).sum()),
    ],
)
def test_an_argument_with_no_brackets(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \log(2) x", "x", lambda x: log(2) * x),
        (r"f = \log(1 + x)(1 - x)", "x+", lambda x: log(1 + x) * (1 - x)),
        (r"f = \sin(x + 1)^2", "x", lambda x: sin(x + 1) ** 2),
        (r"f = \exp\{-x\} \tanh[x]", "x", lambda x: exp(-x) * np.tanh(x)),
    ],
)
def test_brackets_end_an_argument(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f = \lambda(1 - u^T u)", "u:3 lambda_", lambda u, lambda_: lambda_ * (1 - u @ u)),
        (r"f = \sum_i p_i(1 - p_i)", "p:3", lambda p: p @ (1 - p)),
        ("f = y(wx + b)", "w y x b", lambda w, y, x, b: y * (w * x + b)),
        ("f = a(b + c)^2", "b a c", lambda b, a, c: a * (b + c) ** 2),
        (r"f = g \cdot (x + 1)", "x g", lambda x, g: g * (x + 1)),
        ("f = P(1 + r/n)^{nt}", "r+ P n+ t", lambda r, P, n, t: P * (1 + r / n) ** (n * t)),
    ],
)
def test_a_factor_before_a_bracket(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs", "reference"),
    [
        (r"f(u, v) = u v^2; L = \sum_i \sum_j f(x_j, W_{ij})", "W:3,4 x:4", lambda W, x: (x * W**2).sum()),
        ("f(x, y) = x - y; L = f(y, x)", "x y", lambda x, y: y - x),
        ("f(x) = a x; g(a) = f(a); h = g(y)", "y a", lambda y, a: a * y),
        (r"f(x) = \sum_i w_i x; g = \sum_i f(y_i)", "w:3 y:4", lambda w, y: w.sum() * y.sum()),
        ("y(x) = x^2; L = (y - 1)^2", "x", lambda x: (x**2 - 1) ** 2),
        (
            r"J = \sum_i h_\theta(x^{(i)}); h_\theta(x) = \sigma(\theta^T x)",
            "theta:3 x:4,3",
            lambda theta, x: expit(x @ theta).sum(),
        ),
    ],
)
def test_the_users_own_functions(source, inputs, reference, check_reading):
    check_reading(source, inputs, reference)


@pytest.mark.parametrize(
    ("source", "inputs"),
    [
        ("h = g(wx + b)", {"w", "x", "b"}),
        (r"L = -\log D(x) - \log(1 - D(G(z)))", {"x", "z"}),
        (r"L = -\log p(x)", {"x"}),
        ("y = 2*g(x)", {"x"}),
    ],
)
def test_a_function_that_nobody_defined_is_arbitrary(source, inputs):
    formula, name = read_formula(source)
    assert formula.defined[name].body.has(Arbitrary)
    assert set(formula.inputs) == inputs


@pytest.mark.parametrize(
    "source",
    [
        r"u = x^2; f(x) = \sin u; L = f(2x)",
        r"u_1 = x^2; v = u_1 + a; f(x) = \sin v; L = f(2x)",
        r"u = x_1^2; f(x_1) = \sin u; L = f(2 x_1)",
        r"u_i = x_i^2; f(x) = \sum_i u_i; L = f(2x)",
    ],
)
def test_a_name_defined_by_the_parameter_may_follow_the_argument(source, refusal_of):
    assert "changes with the argument" in refusal_of(source).reason


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        (r"u = x^2; f(t) = t \sin u; L = f(2x)", lambda x: 2 * x * sin(x**2)),
        (r"u = x^2; f(x) = \sin u; L = f(x)", lambda x: sin(x**2)),
        (r"u = x^2; f(x) = \sin x; L = f(u)", lambda x: sin(x**2)),
    ],
)
def test_a_name_that_cannot_follow_the_argument(source, reference, check_reading):
    check_reading(source, "x", reference)


@pytest.mark.parametrize(
    ("source", "reference"),
    [
        ("f(u_1, u_2) = u_1^3 + u_1 u_2; L = f(x, 2)", lambda x: x**3 + 2 * x),
        (r"f(\theta_0) = \theta_0^2; L = f(\sin x)", lambda x: sin(x) ** 2),
        (r"f(u_{\text{in}}) = u_{\text{in}}^2; L = f(3x)", lambda x: 9 * x**2),
        (r"f(\sigma^2) = \log \sigma + \sigma^4; L = f(e^x)", lambda x: x / 2 + exp(2 * x)),
    ],
)
def test_a_parameter_with_scripts_takes_the_argument_in_every_spelling(source, reference, check_reading):
    check_reading(source, "x", reference)


def test_entries_that_are_passed_one_by_one_take_no_index(refusal_of):
    assert "one by one" in refusal_of(r"f(u_1, u_2) = \sum_i u_i^2; L = f(x, y)").reason
