"""Each way to read a step is needed: some true step holds with it, and not without."""

from typing import get_args

import pytest

from derive.meaning.choices import Choices, Topic
from verify.notes.judging import examining
from verify.notes.scoping import alternatives, assembling, densities
from verify.notes.scoping.definitions import Definitions

LAYER = [r"W \in \mathbb{R}^{m \times n}", "z = W x"]
SQUARE = [r"A \in \mathbb{R}^{n \times n}", r"B \in \mathbb{R}^{n \times n}"]
CHOICES = {
    "argument": [r"\frac{d}{dt} \sin \theta t = \sin \theta"],
    "base of log": [r"\log 8 = 3"],
    "binomial": [r"\sum_{k=1}^3 \begin{pmatrix} 1 \\ k \end{pmatrix} = \begin{pmatrix} 3 \\ 6 \end{pmatrix}"],
    "bound letter": [r"\sum_{i \neq j} x_j = \sum_k x_k - x_i"],
    "braces": ["{a b}^2 = a b b"],
    "broadcast": [*SQUARE[:1], r"c \in \mathbb{R}^n", r"A + c = A + \mathbf{1} c^T"],
    "call": [r"\frac{d}{dx} w(x + 1) = w'(x + 1)"],
    "constant": [r"\frac{d}{dx} c = 0"],
    "denominator": [r"1/2 a = \frac{a}{2}"],
    "entrywise": [r"\frac{dE}{dw_{ij}} = \frac{dE}{dx_i} \frac{dx_i}{dw_{ij}}"],
    "extent": [r"\sum_i x_i + y_i = y_i + \sum_k x_k"],
    "follower": ["m = 2 x + a", "g(x) = x - m", "g(3 y) + m = 3 y"],
    "gradient": [r"f_\theta(x) = \theta x^2", r"\nabla f_\theta(x) = 2 \theta x"],
    "held": [
        "u = x^2",
        "f = x u",
        r"\frac{df}{dx} = \frac{\partial f}{\partial x} + \frac{\partial f}{\partial u} \frac{du}{dx}",
    ],
    "identity": [r"\frac{\partial}{\partial I_{nk}} \sum_i \sum_j I_{ij} a_j = a_k"],
    "Jacobian": [*LAYER, r"\nabla_x z = W^T"],
    "layout": [r"X \in \mathbb{R}^{m \times n}", r"\frac{\partial a^T X b}{\partial X} = b a^T"],
    "matrix power": [*SQUARE[:1], r"A^2 = A \odot A"],
    "operand": [r"\frac{d}{dx} x^3 = \frac{d}{dx} (x^2) x + x^2"],
    "operator": ["f = x^3", r"\frac{\partial^2 f}{\partial x^2} = \frac{\partial f}{\partial x} [3 x^2]"],
    "pi": [r"\sum_k \pi_k^2 = \|\pi\|^2"],
    "point": ["f(x) = x^2", r"\frac{df}{dx} (x + 1) = 2 x + 2"],
    "power": [r"\log(x)^2 = \log x \cdot \log x"],
    "prime": ["y = x^2", r"\frac{\partial}{\partial x} (y - y') = 2 x"],
    "product": [*SQUARE, r"A \cdot B = B \odot A"],
    "quotient": [r"\log a/b = \frac{\log a}{b}"],
    "range": [r"\sum_{i < V} y_i \delta_{ij} = y_j"],
    "reach": [r"\sum_{i=1}^n x_i + y_i + 1 = n + \sum_{i=1}^n (x_i + y_i)"],
    "shapes": ["y = W x + b", "z = U y", r"\frac{\partial z}{\partial x} = W U"],
    "softmax axis": [r"Z \in \mathbb{R}^{a \times b}", r"\mathbf{1}^T \text{softmax}(Z) = \mathbf{1}^T"],
    "subscript": [r"\frac{\partial}{\partial x_1} (x^T x) = 2 x_1"],
    "superscript": [r"\frac{d}{dy} (y - y^d)^2 = 2 (y - y^d)"],
    "transposed": [r"\sum_j u_{ij}^T v_j = \sum_j v_j^T u_{ij}"],
    "word": [r"2 TP^2 = 2 TP \cdot TP"],
}


def nothing(*arguments, **keywords):
    return ()


def unchanged(first, *rest):
    return first


# What to switch off, what to put in its place, and a step that needs it.
SETTINGS = {
    "entries of a capital": (alternatives, "as_entries", nothing, [r"\|X w\|^2 = \sum_i (x_i^T w)^2"]),
    "components": (alternatives, "as_components", nothing, ["x^T w = w_0 x_0 + w_1 x_1"]),
    "a set as an axis": (
        alternatives, "over_an_axis", nothing,
        [r"J = \sum_{w \in V} y_w^2", r"\frac{\partial J}{\partial y_w} = 2 y_w"],
    ),
    "letters as labels": (
        alternatives, "as_labels", nothing,
        [r"L = (r_w - r_l)^2", r"\frac{\partial L}{\partial r_w} = 2 (r_w - r_l)"],
    ),
    "near a limit": (alternatives, "near_limits", nothing, [r"\lim_{h \to 0} \frac{\sin h}{h} = 1"]),
    "one example": (
        alternatives, "as_one_example", nothing,
        ["z = w^T x", r"\frac{\partial z}{\partial w_j} = x_j^{(i)}"],
    ),
    "through a variable": (
        assembling, "through_variables", unchanged,
        [r"L = \log(w^T x)", "z = w^T x", r"\frac{\partial L}{\partial z} = \frac1z"],
    ),
    "data held": (
        alternatives, "lean", unchanged,
        ["# Model", "y = w x + c", "# Fit", "r = y - w x", "L = r^2", r"\frac{dL}{dw} = -2 r x"],
    ),
    "a labelled loss": (
        Definitions, "labelled", nothing,
        [r"J_{\text{ridge}} = w^2 + (w - 1)^2", r"\frac{\partial J}{\partial w} = 4 w - 2"],
    ),
    "the last form": (
        Definitions, "last_forms", nothing,
        ["a = u + x = x^2", "b = v + x = x^3", r"\frac{d}{dx} (a + b) = 2 x + 3 x^2"],
    ),
    "an earlier meaning": (
        Definitions, "rivals", nothing,
        ["f = x^2", r"f = \sin y", r"\frac{df}{dx} = 2 x"],
    ),
    "a density": (
        densities.Densities, "written_out", lambda self, node: node,
        [r"p(y | a) = a e^{-a y}", r"\log \prod_{i=1}^n p(y_i | a) = n \log a - a \sum_{i=1}^n y_i"],
    ),
    "a stated fact": (examining, "with_facts", nothing, ["a + b = 1", "(a + b)^2 + a = 2 - b"]),
    "an earlier result": (
        examining, "as_stated", nothing,
        ["f = x^3", r"\frac{df}{dx} = 3 x", r"2 \frac{df}{dx} + 1 = 6 x + 1"],
    ),
    "rounded numbers": (examining, "with_rounding", nothing, [r"\frac{2}{3} = 0.667"]),
}  # fmt: skip


def is_confirmed(findings):
    return findings[-1].verdict in ("holds", "conditional")


def test_every_topic_has_a_step():
    assert set(CHOICES) == set(get_args(Topic))


@pytest.mark.parametrize("topic", CHOICES)
def test_a_choice_is_needed(equations, monkeypatch, topic):
    assert is_confirmed(equations(*CHOICES[topic]))
    pick = Choices.pick

    def first_option(self, key, node, fair, loose=()):
        if key[0] != topic:
            return pick(self, key, node, fair, loose)
        return fair if isinstance(fair, str) else next(iter(fair))

    monkeypatch.setattr(Choices, "pick", first_option)
    assert not is_confirmed(equations(*CHOICES[topic]))


@pytest.mark.parametrize(("owner", "name", "stand_in", "lines"), SETTINGS.values(), ids=SETTINGS)
def test_a_setting_is_needed(equations, monkeypatch, owner, name, stand_in, lines):
    assert equations(*lines)[-1].verdict == "holds"
    monkeypatch.setattr(owner, name, stand_in)
    assert equations(*lines)[-1].verdict != "holds"
