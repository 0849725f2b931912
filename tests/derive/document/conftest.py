import random

import numpy as np
import pytest

from derive.document import (
    Bullets,
    Calculation,
    Code,
    Document,
    Equations,
    Figure,
    Heading,
    Math,
    MathRow,
    Paragraph,
    Table,
    draw_regions,
    prose,
)

LONG_SUM = " + ".join(rf"\frac{{\partial L}}{{\partial h_{{{n}}}}} W^{{[{n}]}}_{{ij}} x_j" for n in range(9))
AWKWARD = (
    r"""<script>alert(1)</script> \input{x} $a$ 5% #1 a_b & *c* [d](e) `f` | ~^" --force é ŷ δ ≤ x² 손실"""
)


def draw(figure):
    points = np.random.default_rng(0).normal(size=(40, 2))
    weights = np.array([[1.0, -1.0, 0.0], [0.5, 0.5, -1.0]])
    draw_regions(figure.subplots(), lambda x: x @ weights, points, (points @ weights).argmax(axis=1))


@pytest.fixture(scope="session")
def awkward():
    """Text that means something in every format."""
    return AWKWARD


@pytest.fixture(scope="session")
def document():
    """Every kind of block, with formulas that must break and text that must be escaped."""
    deepest = Calculation(
        r"\frac{\partial z_k}{\partial z_j}", [MathRow(r"\delta_{kj}", "derivative of an entry")]
    )
    finer = Calculation(
        r"\frac{\partial}{\partial z_j} \sum_{k=1}^{C} e^{z_k}",
        [
            MathRow(r"\sum_{k=1}^{C} e^{z_k} \delta_{kj}", "term by term", [deepest]),
            MathRow("e^{z_j}", "one survives"),
        ],
    )
    quotient = (
        r"\frac{\delta_{ij} e^{z_i} \sum_{k=1}^{C} e^{z_k} - e^{z_i} e^{z_j}}"
        r"{\left(\sum_{k=1}^{C} e^{z_k}\right)^{2}}"
    )
    steps = [
        MathRow(
            r"\frac{\partial}{\partial z_j} \frac{e^{z_i}}{\sum_{k=1}^{C} e^{z_k}}",
            prose(r"definition of $\hat{y}$"),
        ),
        MathRow(quotient, "quotient rule", [finer]),
        MathRow(r"\hat{y}_i (\delta_{ij} - \hat{y}_j)", prose(r"using $\sum_i y_i = 1$")),
    ]
    long_steps = [
        MathRow(LONG_SUM, "a reason that takes rather more than a few words to give"),
        MathRow(rf"\frac{{1}}{{m}} \sum_{{n=1}}^{{m}} \left({LONG_SUM}\right)^{{2}}", "inside brackets"),
        MathRow(rf"\frac{{{LONG_SUM}}}{{\sqrt{{v + \epsilon}}}}", "over a bar", relation=r"\approx"),
    ]
    return Document(
        prose(r"Softmax and $\hat{y}$"),
        [
            Heading(prose(r"The Jacobian $\partial \hat{y} / \partial z$")),
            Paragraph(
                prose(r"The layer computes $z^{[L]} = W^{[L]} a^{[L-1]} + b^{[L]}$, and then normalises.")
            ),
            Calculation(r"\frac{\partial \hat{y}_i}{\partial z_j}", steps),
            Equations([r"J = \operatorname{diag}(\hat{y}) - \hat{y} \hat{y}^\top"], boxed=True),
            Equations(
                [
                    r"z = \begin{bmatrix} 5 \\ -1 \end{bmatrix}, \quad dW = \frac{1}{m} (\hat{Y} - Y) X^\top",
                    r"f = \begin{cases} 1 - p_i & \text{if } i = j \\ -p_j & \text{otherwise} \end{cases}",
                    r"\left.\frac{\partial L}{\partial x_i}\right|_{\mu, v} = (g \odot \mathbf{1})_i \|x\|^2",
                ]
            ),
            Heading("Long formulas", 2),
            Calculation(r"\frac{\partial L}{\partial x_i}", long_steps),
            Equations([f"g_i = {LONG_SUM}"], boxed=True),
            Calculation(LONG_SUM, [MathRow("0", AWKWARD)]),
            Heading(AWKWARD, 3),
            Bullets([AWKWARD, ["With math: ", Math(r"|x| < \text{my\_loss}")]]),
            Table(["check", "error"], [[Math(r"\|x\| + |y|"), "1.2e-09"], [AWKWARD, "0.5"]], align="lr"),
            Code("def f(z):\n    # ŷ </code> ``` \\end{lstlisting}\n    return z['a'] ** 2 - 1\n"),
            Figure("regions", prose("Regions for $C = 3$."), draw, (3.0, 3.0)),
        ],
    )


def random_sum(rng, depth):
    terms = [
        " ".join(random_factor(rng, depth) for _ in range(rng.randint(1, 3)))
        for _ in range(rng.randint(2, 4))
    ]
    return terms[0] + "".join(f" {rng.choice('+-')} {term}" for term in terms[1:])


def random_factor(rng, depth):
    if depth == 0 or rng.random() < 0.65:
        return rng.choice(["x_i", r"\hat{y}_j", "W^{[1]}_{ij}", r"\alpha", "e^{-z_k}", r"\frac{a}{m}", "Q"])
    inner = random_sum(rng, depth - 1)
    return rng.choice(
        [
            rf"\left({inner}\right)",
            rf"\left({inner}\right)^{{2}}",
            rf"\tanh\left({inner}\right)",
            rf"\left(\sum_{{k=1}}^{{C}} \left({inner}\right)\right)",
            rf"\frac{{{inner}}}{{m}}",
            rf"\frac{{Q}}{{\sqrt{{{inner}}}}}",
        ]
    )


@pytest.fixture(scope="session")
def long_formulas():
    rng = random.Random(0)
    return [random_sum(rng, 2) for _ in range(40)]
