"""False steps that would agree under a reading which nobody means, or under a condition that nobody gave."""

import pytest

SQUARE = r"!Let $A \in \mathbb{R}^{n \times n}$."
EACH_ENTRY = "the power of a matrix is taken entry by entry"
DIFFERENCE = "(A + B)(A - B) = A^2 - B^2"

CONDITIONAL = {
    "a square": ([SQUARE, r"\operatorname{tr}(A^2) = \sum_i A_{ii}^2"], EACH_ENTRY),
    "an inverse": ([SQUARE, "(A^{-1})_{ij} = 1 / A_{ij}"], EACH_ENTRY),
    "a mass that changes": (
        [r"\frac{dm}{dt} = -k", r"\frac{d}{dt}(m v) = m \frac{dv}{dt}"],
        "m is held constant",
    ),
    "a function of x": (["y = y(x)", r"\frac{d}{dx}(x^2 y) = 2 x y"], "y is held constant"),
    "a dotted name": ([r"\dot x = v", r"\frac{d}{dt}(t x) = x"], "x is held constant"),
    "half a differential": (["f(x, y) = x^2 y", r"df = 2 x y \, dx"], "y is held constant"),
    "a Jacobian": (
        [r"p = \operatorname{softmax}(z)", r"\frac{\partial p}{\partial z} = p \odot (1 - p)"],
        "its diagonal is meant",
    ),
}

FALSE = {
    "a matrix that is not symmetric": ["!$A$ need not be symmetric.", r"\nabla_x x^T A x = 2 A x"],
    "a skew-symmetric matrix": ["!Let $A$ be skew-symmetric.", r"\nabla_x x^T A x = 2 A x"],
    "a parameter below a density": [r"\frac{\partial}{\partial \theta} \log p_\theta(x) = 0"],
    "a parameter below a function": [r"\nabla_\theta (\|\theta\|^2 + f_\theta(x)) = 2 \theta"],
    "matrices with entries": [
        r"A = \begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}",
        r"B = \begin{bmatrix} 0 & 1 \\ 1 & 0 \end{bmatrix}",
        "A B = B A",
    ],
    "complex matrices": [
        r"!Let $A \in \mathbb{C}^{n \times n}$ and $B \in \mathbb{C}^{n \times n}$.",
        "A B = B A",
    ],
    "matrices in one formula": ["!For matrices $A, B$ we have", DIFFERENCE],
    "matrices in plain letters": ["!Let A and B be matrices.", DIFFERENCE],
    "matrices with no names": [r"!For $n \times n$ matrices,", DIFFERENCE],
    "weights as one number": [
        "z = W x",
        r"L = -y^T \log \operatorname{softmax}(z)",
        r"\frac{\partial L}{\partial x} = W \frac{\partial L}{\partial z}",
    ],
    "a cross product": [r"!Let $u \in \mathbb{R}^3$ and $v \in \mathbb{R}^3$.", r"u \times v = v \times u"],
    "an inner product": [r"\nabla_x \langle A x, b \rangle = A b"],
    "a series that ends": [r"\sum_{t=0}^\infty \gamma^t r = r \sum_{t=0}^T \gamma^t"],
    "a sum that is lost in solving": [
        r"\frac{n}{\lambda} - \sum_{i=1}^n x_i = 0",
        r"\lambda = \frac{1}{x_i}",
    ],
    "a kink away from zero": [r"\sqrt{(x - 3)^2} = 3 - x"],
    "a negative tangent": [r"\arctan x + \arctan \frac1x = \frac\pi2"],
    "tenths": [r"1.2 \times 3.5 = 4.4"],
}


@pytest.mark.parametrize(("lines", "condition"), CONDITIONAL.values(), ids=CONDITIONAL)
def test_what_is_taken_for_granted_is_named(equations, lines, condition):
    last = equations(*lines)[-1]
    assert (last.verdict, last.message) == ("conditional", f"true only if {condition}")


@pytest.mark.parametrize("lines", FALSE.values(), ids=FALSE)
def test_it_does_not_hold(equations, lines):
    assert equations(*lines)[-1].verdict != "holds"


def test_a_diagonal_jacobian_may_be_written_as_a_vector(equations):
    lines = [
        r"\mathbf{a} = \tanh(\mathbf{z})",
        r"\frac{\partial \mathbf{a}}{\partial \mathbf{z}} = 1 - \mathbf{a} \odot \mathbf{a}",
    ]
    assert equations(*lines)[-1].verdict == "holds"


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (r"\nabla_X \log \det X = X^{-1}", "transpose `X⁻¹`"),
        (r"d \log \det X = \operatorname{tr}(X^{-T} dX)", "transpose `X⁻ᵀ`"),
        (r"d(a^T X b) = \operatorname{tr}(a b^T dX)", "transpose `dX`"),
    ],
)
def test_a_repair_is_in_the_notation_of_the_step(equations, step, advice):
    assert advice in equations(step)[-1].message.partition(";")[0]
