"""Correct notes in which a step is false as it stands, and close relatives that have a slip."""

import pytest

CORRECT = {
    "a gradient at an iterate": [r"f = \frac12 x^T H x + c^T x", r"\nabla f_k = H x_k + c"],
    "a profit": [r"\pi = 30 \cdot 4 - 20 = 100"],
    "another loss in words": [
        "L = (y - t)^2",
        r"!For the absolute error, $\frac{\partial L}{\partial y} = \operatorname{sign}(y - t)$.",
    ],
    "a question": [r"!Is $\frac{d}{dx} x^x = x \cdot x^{x-1}$? No."],
    "two mistakes in one sentence": [
        r"!It is a mistake to write $\frac{d}{dx} 2^x = 2^x$ or $(a + b)^2 = a^2 + b^2$."
    ],
    "a metric": [r"s = x_\mu x^\mu", r"\frac{\partial s}{\partial x^\mu} = 2 x_\mu"],
    "millions": [r"!It has $30000 \times 512 = 15.4$ million parameters."],
    "kibibytes": [r"!That is $4 \times 2048 \times 2 = 16$ KB."],
    "another sigma": [r"!Let $\sigma$ be tanh.", r"\sigma'(x) = 1 - \sigma(x)^2"],
    "a variation": ["y = x^2", r"\delta y = 2 x \, \delta x"],
    "a positive example": [
        r"L = -y \log p - (1 - y) \log(1 - p)",
        r"!For a positive example, $\frac{\partial L}{\partial p} = -\frac1p$.",
    ],
    "another penalty by name": [
        r"!We take $R = \lambda \|w\|^2$ for ridge. For lasso, $\nabla R = \lambda \operatorname{sign}(w)$."
    ],
    "Einstein's sums": [r"f = \frac12 A_{ij} x_i x_j", r"\frac{\partial f}{\partial x_i} = A_{ij} x_j"],
    "examples in columns": ["Z = W A + b", r"db = \frac1m \sum_{i=1}^m dZ^{(i)}"],
    "a derivative by a symmetric matrix": [
        "!For symmetric $X$,",
        r"\frac{\partial \ln |X|}{\partial X} = 2 X^{-1} - \operatorname{diag}(X^{-1})",
    ],
    "both layouts": [
        r"!$\frac{\partial}{\partial X} \operatorname{tr}(A X) = A^T$ in denominator layout, and",
        r"!$\frac{\partial}{\partial X} \operatorname{tr}(A X) = A$ in numerator layout.",
    ],
    "Itô's square": [r"d \ln S = \frac{dS}{S} - \frac{(dS)^2}{2 S^2}"],
    "Itô's drift": [r"S = e^{a t + b W}", r"dS = (a + b^2 / 2) S dt + b S dW"],
    "a function named d": ["d(t + h) = 2 d(t)"],
    "bits, rounded": [r"H(p) = -p \log p - (1 - p) \log(1 - p)", "H(0.25) = 0.81"],
    "kilobits": [r"2000 \log(1 + 500) = 17.9"],
    "decibels": [r"!The ratio is $\ln 3 = 0.41$ dB."],
    "the coordinates of the last problem": [
        r"x = \cos t",
        r"y = \sin t",
        "# Another",
        r"k = \frac{x^2 + y^2}{y} = \frac{9}{y}",
    ],
    "a slope of a name that has a value": ["p = 50 - 5 q", "q = 4", r"\frac{dq}{dp} \frac{p}{q} = -1.5"],
    "a function that is defined further on": [
        r"\frac{\partial}{\partial x} \Lambda(a + b x) = b \Lambda (1 - \Lambda)",
        "!Recall that",
        r"\Lambda(z) = 1 / (1 + e^{-z})",
    ],
    "an entropy": [r"H(p) = -p \log p - (1 - p) \log(1 - p)", "C = H(X) - e H(X) = 1 - e"],
    "another kernel in words": [
        r"C = \sum_j p_j \log(1 + (y - c_j)^2)",
        "!With a Gaussian kernel instead, one finds",
        r"\frac{\partial C}{\partial y} = 2 \sum_j p_j (y - c_j)",
    ],
    "a binary mask": ["!The mask is binary, so", r"m \odot m = m"],
    "an implicit derivative, and a tangent later on": [
        r"2 x + 2 y \frac{dy}{dx} = y + x \frac{dy}{dx}",
        "!At the point in question the tangent is $y = 2 - x$.",
    ],
    "a multiplier that is found by summing": [
        r"F = \sum_k c_k \log q_k + \mu (1 - \sum_k q_k)",
        r"\frac{\partial F}{\partial q_j} = \frac{c_j}{q_j} - \mu = 0",
        "!Adding these up,",
        r"\mu = \sum_j c_j",
    ],
    "a label that is its own inverse": [r"y_s (u + b) = 1", "!Multiplying by the label,", "b = y_s - u"],
    "a label below a fraction bar": [r"b = \frac{1}{y_s} - u v = y_s - u v"],
    "a gradient again, in a special case": [
        r"R(x) = \frac{x^T A x}{x^T x}",
        r"\nabla R(x) = \frac{2}{x^T x} (A x - R(x) x)",
        "!On the sphere that becomes",
        r"\nabla R(x) = 2 (A x - (x^T A x) x)",
    ],
    "an inner product of the author's own": [
        r"\langle p, q \rangle = \int_0^3 p(t) q(t) dt",
        r"\langle 1, 1 \rangle = 3",
    ],
    "a false rule that is put right": ["!One might write $(A B)^T = A^T B^T$. No: $(A B)^T = B^T A^T$."],
    "a power at the end of a chain": [
        r"y = (K / L)^\beta = k^\beta",
        r"c = s y = k^\beta - m k",
        r"\frac{dc}{dk} = \beta k^{\beta - 1} - m",
    ],
    "a slope at the start": [r"N = 5 + 30 e^{-r t}", r"!To begin with, $\frac{dN}{dt} = -30 r$."],
    "a derivative at a fixed volume": [
        "!A box of fixed volume $V = a^2 h$ has area $S = 2 a^2 + 4 a h$.",
        r"\frac{dS}{da} = 4 a - \frac{4 V}{a^2}",
    ],
    "data that the reader is told to centre": [
        "!Center the data.",
        r"s = \sum_n (u^T x_n - u^T \bar x)^2 = \sum_n (u^T x_n)^2",
    ],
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
    "data that are centred in words": [
        "!The inputs have zero mean.",
        r"s = \sum_i (x_i - \bar x)^2 = \sum_i x_i^2",
    ],
    "shapes as tuples": [r"(5, 2) \times (2, m) = (5, m)"],
    "a notation that is defined": [r"!For matrices $A$ and $B$ we write $A / B \equiv B^{-1} A$."],
    "a value from the last example": [
        "!The toy set had $n = 4$ points. For the whole set, which has fifty of them, the factor is",
        r"\frac1n = 0.02",
    ],
    "a condition after a small space": ["f(x) = x^2", r"f'(x) = 2 x \ x > 0"],
    "two formulas in one row": [r"(a + 1)^2 = a^2 + 2 a + 1 \;\; b = 3"],
    "a ratio": [r"\frac{1280}{720} = 16:9"],
    "gradients at points named in words": [
        "f(x, y) = x^2 + y^2",
        r"!At the start, $\nabla f = (2, 4)$. After one step, $\nabla f = (1.6, 3.2)$.",
    ],
    "a mask": ["!Its entries are 0 or 1, so we may apply it twice:", r"m \odot m \odot h = m \odot h"],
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
    "a new function in words": [
        "f(x) = x^2",
        "f'(x) = 2x",
        "!Now for the cube:",
        "f'(x) = 3x^2",
        "f''(x) = 6x",
    ],
    "a value of the next example": ["f(x) = x^2", "f'(3) = 6", "!Take the cube next.", "f(2) = 8"],
    "a differential equation": ["y = e^{2x}", "y' = 2y", "!Solve", r"\frac{dy}{dx} = -2y"],
    "a formula yet to come": [
        "V(t) = c (1 - e^{-t/ab})",
        r"\frac{dV}{dt} = \frac{c}{ab} e^{-t/ab}",
        "!Discharging:",
        "V(t) = c e^{-t/ab}",
    ],
    "shares that add up to 1": [r"m = a \mu + b \mu = (a + b) \mu = \mu"],
    "a fact about the data": [r"d = \|u - v\|^2 = u^T u + v^T v - 2 u^T v = 2 - 2 u^T v"],
    "labels of both signs": [r"!The labels are $\pm 1$.", r"b = \frac{1}{y_s} - w x = y_s - w x"],
    "along a constraint": ["A = x y", "2x + y = 30", r"\frac{dA}{dx} = 30 - 4x"],
    "the log under the old name": ["L = p^k (1 - p)^m", r"\frac{dL}{dp} = \frac{k}{p} - \frac{m}{1 - p}"],
    "a limit written once": [r"\lim_{x \to 0} \frac{1 - \cos x}{x^2} = \frac{\sin x}{2x} = \frac{\cos x}{2}"],
    "a sequence": ["F(n) = F(n-1) + F(n-2) = 2 F(n-2) + F(n-3)"],
    "a sibling equation": ["r^2 - k^2 = 0", "r^2 = k^2", "!and likewise", "r^2 + k^2 = 0"],
    "a gradient that is gathered": [
        "c = a b",
        r"\frac{\partial L}{\partial a} = \frac{\partial L}{\partial a} + b \frac{\partial L}{\partial c}",
        r"\bar a = \bar a + \bar c b",
    ],
    "one side of a kink": ["f(x) = |x| + x^2", "!To the left of zero", "f'(x) = 2x - 1"],
    "the true class": [
        r"L = -\log \frac{e^{z_y}}{\sum_k e^{z_k}}",
        "!For the correct class",
        r"\frac{\partial L}{\partial z_j} = \frac{e^{z_j}}{\sum_k e^{z_k}} - 1",
    ],
    "estimates": [r"\sqrt{10} \approx 3 + \frac16", r"\sin(0.6) \approx 0.600"],
    "shapes": [r"(5 \times 3)(3 \times 2) = 5 \times 2"],
    "a running total": ["2 + 4 + 9 = 15 / 3 = 5"],
    "a vector that is normalised": [
        r"\begin{bmatrix} 3 \\ 4 \end{bmatrix} = \begin{bmatrix} 0.6 \\ 0.8 \end{bmatrix}"
    ],
    "dots for thousands": ["3.400 + 250 = 3.650"],
    "degrees": [r"\frac{\pi}{3} = 60"],
    "a label": ["E = u^2", r"\frac{dE}{du} = 2u (4.2)"],
    "another base": [r"\frac{d}{dx} \log x = \frac{1}{x \ln 2}"],
    "another algebra": ["# Boolean algebra", "y = A A + A B = A + A B"],
    "the size of the identity": [r"k = \operatorname{tr}((X^T X)^{-1} X^T X) = \operatorname{tr}(I)"],
    "a quoted slip": ["!It is tempting to write", r"\frac{d}{dx} x^x = x \cdot x^{x-1}"],
}
LAYER = [r"W \in \mathbb{R}^{K \times h}", "z = W a + b", r"\delta = \frac{\partial L}{\partial z}"]
SLIPPED = {
    "after words that only name the variable": (
        ["L = (w x + b - t)^2", "!For the bias,", r"\frac{\partial L}{\partial b} = x t + b"],
        "the derivative is",
    ),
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
    "the next partial derivative": (
        [
            "E = (y - m x - c)^2",
            r"\frac{\partial E}{\partial m} = -2 x (y - m x - c)",
            "!And for the intercept:",
            r"\frac{\partial E}{\partial c} = 2 (y - m x - c)",
        ],
        "flip the sign",
    ),
    "a restatement that is nearly the same": (
        [
            r"f = \frac{x}{1 + a x^2}",
            r"\frac{df}{dx} = \frac{1 - a x^2}{(1 + a x^2)^2}",
            "!To sum up,",
            r"\frac{df}{dx} = \frac{1 - a x}{(1 + a x^2)^2}",
        ],
        "change",
    ),
    "a factorisation with one right root": (["x^2 - 7x + 10 = 0", "(x - 2)(x + 5) = 0"], "change"),
    "a slope that is right at the named point": (["x = 1", "f(x) = x^4", "f'(x) = 4x"], "the derivative is"),
    "a lost call": (
        [
            r"l = \log(h(x)^y (1 - h(x))^{1-y}) = y \log(x) + (1 - y) \log(1 - h(x))",
        ],
        "to `h(x)`",
    ),
    "a slip where a chain starts": (["m = (a - 1)^2 p + (a + 1) p = 2 a^2 p + 2 p"], "change"),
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


@pytest.mark.parametrize(("last", "verdict"), [("a", "holds"), ("b", "wrong")])
def test_an_operator_that_heads_a_row_of_a_table_joins_nothing(equations, last, verdict):
    rows = [
        r"\text{operation} & \text{derivative}",
        r"+ & \frac{\partial (a + b)}{\partial b} = 1",
        r"- & \frac{\partial (a - b)}{\partial b} = -1",
        r"\times & \frac{\partial (a b)}{\partial b} = " + last,
    ]
    findings = equations(r"\begin{array}{ll}" + r" \\ ".join(rows) + r"\end{array}")
    assert [finding.verdict for finding in findings] == ["holds", "holds", verdict]


def test_an_operator_below_an_equation_carries_it_on(equations):
    findings = equations(r"\begin{aligned} 6 = & 2 \\ \times & 3 = 12 / 2 \end{aligned}")
    assert [finding.verdict for finding in findings] == ["holds", "holds"]
