"""Correct notes in which a step is false as it stands, and close relatives that have a slip."""

import pytest

CORRECT = {
    "a function that is only called": [
        r"p = \Lambda(x \beta)",
        r"\frac{\partial p}{\partial x} = p (1 - p) \beta",
    ],
    "a conserved quantity": [
        r"\ell = m r^2 \omega",
        r"V(r) = \frac{\ell^2}{2 m r^2}",
        r"V'(r) = -\frac{\ell^2}{m r^3}",
    ],
    "j as the imaginary unit": [r"H = 1 - e^{-2 j \omega} = 2 j e^{-j \omega} \sin \omega"],
    "an abbreviation in words": [
        r"D = \frac{2 p g}{p^2 + g^2}",
        "!With $S$ for the denominator,",
        r"\frac{\partial D}{\partial p} = \frac{2 g S - 4 p^2 g}{S^2} = \frac{2}{S} (g - D p)",
    ],
    "a value put in": [r"\hat p_k = \frac{n_k}{\lambda} = \frac{n_k}{n}"],
    "a solution in running text": [
        r"N_k = \sum_n r_{nk}",
        r"\frac{\partial Q}{\partial \pi_k} = \frac{N_k}{\pi_k} - \lambda = 0",
        r"!Summing shows $\lambda = N$.",
    ],
    "the other case": ["!For $w > 0$ this is $w - z + c = 0$, and for $w < 0$ it is $w - z - c = 0$."],
    "a constant that changes": [r"F = (\mu - m)^2 + \mu^2 m + c = (1 + m) \mu^2 - 2 m \mu + c"],
    "moments": [
        r"E[\theta | x] = 0.6",
        r"Var(\theta | x) = 0.1",
        r"R = E[\theta^2 | x] - 2 a E[\theta | x] + a^2 = Var(\theta | x) + (E[\theta | x] - a)^2",
    ],
    "back to an earlier formula": [
        "f = a x^2 + b x",
        "f = b x^3 + a",
        r"\frac{\partial f}{\partial a} = x^2",
        r"\frac{\partial f}{\partial b} = x",
    ],
}
LAYER = [r"W \in \mathbb{R}^{K \times h}", "z = W a + b", r"\delta = \frac{\partial L}{\partial z}"]
SLIPPED = {
    "a declared shape": ([*LAYER, r"\frac{\partial L}{\partial a} = W \delta"], "transpose `W`"),
    "a layer in indices": (
        [
            r"z^l_j = \sum_k W^l_{jk} a^{l-1}_k + b^l_j",
            r"a^l = \sigma(z^l)",
            r"\delta^l_j = \frac{\partial C}{\partial z^l_j}",
            r"\delta^l = (W^{l+1} \delta^{l+1}) \odot \sigma'(z^l)",
        ],
        "transpose",
    ),
    "a norm that lacks its square": (
        [r"s = \frac{a^\top b}{\|a\| \|b\|}", r"\nabla_a s = \frac{b}{\|a\| \|b\|} - s \frac{a}{\|a\|}"],
        "change",
    ),
    "after steps that held by the same formula": (
        [
            "L = x + y + z",
            "# The next",
            "L = x y + 2 x z + c x y z",
            r"\frac{\partial L}{\partial x} = y + 2 z + c y z",
            r"\frac{\partial L}{\partial y} = x + c x z",
            r"\frac{\partial L}{\partial z} = 2 x + c x^2 + y",
        ],
        "the derivative is",
    ),
    "an entry that cannot exist": (
        [
            r"!Let $X \in \mathbb{R}^{n \times m}$ and $A \in \mathbb{R}^{m \times p}$.",
            r"\frac{\partial (X A)_{ij}}{\partial X_{mn}} = \delta_{im} A_{jn}",
        ],
        "change `Aⱼₙ` to `Aₙⱼ`",
    ),
}


@pytest.mark.parametrize("lines", CORRECT.values(), ids=CORRECT)
def test_no_alarm(equations, lines):
    verdicts = [finding.verdict for finding in equations(*lines)]
    assert verdicts
    assert "wrong" not in verdicts


@pytest.mark.parametrize(("lines", "advice"), SLIPPED.values(), ids=SLIPPED)
def test_a_slip_is_still_found(equations, lines, advice):
    *others, last = equations(*lines)
    assert "wrong" not in [finding.verdict for finding in others]
    assert last.verdict == "wrong"
    assert advice in last.message


def test_no_derivative_is_given_from_part_of_the_definitions(equations):
    lines = [*LAYER[:2], r"L = \|z - y\|^2 / 2", r"\frac{\partial L}{\partial a} = W (z - y)"]
    assert equations(*lines)[-1].message == "transpose `W`; the shapes of the two sides differ"
