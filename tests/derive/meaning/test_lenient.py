"""Notes are read leniently: with derivatives, and with doubts in place of some refusals."""

import pytest

from derive import FormulaError
from derive.core.sampling import sample_points
from derive.meaning.choices import Choices
from derive.meaning.reading import read
from derive.meaning.statements import Defining, Statements
from derive.syntax import parse


def _read(text):
    """The last statement is an equation, and those before it are definitions."""
    *definitions, equation = (parse(part).members for part in text.split(";;"))
    choices = Choices(lenient=True)
    return read(
        Statements([Defining(*sides) for sides in definitions], equations=[equation]), choices
    ), choices


def _holds(text):
    reading, _ = _read(text)
    (equality,) = reading.equations
    left, right = equality.sides
    point = next(sample_points(reading.formula))
    places = list(point.places([*equality.letters.values(), *left.axes]))
    return all(abs(point.value(left.entry - right.entry, place)) < 1e-9 for place in places)


@pytest.mark.parametrize(
    ("left", "right", "other"),
    [
        (r"\mathbf{x}", r"[x_1, x_2, \ldots, x_n]^\top", r"[2 x_1, \ldots, 2 x_n]^\top"),
        (r"J = \theta^T \theta ;; \nabla J", r"2 \theta", r"\theta"),
        (
            r"f = x^T x ;; \begin{bmatrix} \partial f / \partial x_1 \\ \vdots \\ \partial f / \partial x_n"
            r"\end{bmatrix}",
            "2 x",
            "x",
        ),
        (
            r"\begin{bmatrix} A_{11} & \cdots & A_{1n} \\ \vdots & \ddots & \vdots \\ A_{n1} & \cdots &"
            r"A_{nn} \end{bmatrix}",
            "A",
            "A^T",
        ),
        (r"\nabla \log p_\theta(x)", r"\frac{\nabla p_\theta(x)}{p_\theta(x)}", r"\nabla p_\theta(x)"),
        (r"\frac{\partial g(x, y)}{\partial y}", r"\partial_2 g(x, y)", r"\partial_1 g(x, y)"),
        (r"G(u_1, \dots, u_n) = \sum_i u_i^2 ;; \partial G(u_1, \dots, u_n) / \partial u_j", "2 u_j", "u_j"),
    ],
)
def test_a_step_holds_only_as_it_is_meant(left, right, other):
    assert _holds(f"{left} = {right}")
    assert not _holds(f"{left} = {other}")


def test_numbers_above_are_labels_beside_a_one():
    assert set(_read("z = w^2 x + w^1")[0].formula.inputs) == {"z", "x", "w^{1}", "w^{2}"}


@pytest.mark.parametrize("lower", [r"{i=i}^n", r"{x_i \in D}", r"{(i, y) \in D}"])
def test_a_loose_range_is_read_with_a_doubt(lower):
    assert _read(rf"s = \sum_{lower} x_i")[1].doubts


def test_a_name_defined_by_its_own_prime_is_refused():
    with pytest.raises(FormulaError, match="its own derivative"):
        _read(r"\theta = \theta' + x ;; \theta' = 1")


@pytest.mark.parametrize(
    ("text", "name", "rank"),
    [
        (r"p_i = e^{z_i} / \Sigma_C", r"\Sigma_{C}", 0),
        (r"y_{bt,i} = \sum_j W_{ij} x_{bt,j}", r"x_{\text{bt}}", 1),
        (r"s = (\frac1N R^T R + \epsilon)^{-1/2}", "R", 1),
        (r"softmax(x_i) = e^{x_i} / \sum_j e^{x_j} ;; S = softmax(X)", "X", 2),
        (r"p = P(y^{(i)} = k | x^{(i)}; \theta)", r"\theta", 0),
    ],
)
def test_shapes_in_notes(text, name, rank):
    assert len(_read(text)[0].formula.inputs[name].shape) == rank
