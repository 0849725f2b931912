"""The mathematics of papers comes out as a teacher would write it."""

import numpy as np
import pytest
import sympy

from derive import differentiate
from derive.document import unicode_math
from derive.errors import FormulaError

LAYERS = r"z^{[l]} = W^{[l]} a^{[l-1]} + b^{[l]}; a^{[l]} = g(z^{[l]}); J = \frac{1}{2} \|a^{[L]} - y\|^2"
DENSITY = r"N_{nk} = \exp(-(x_n - \mu_k)^2 / 2);"
CONVOLUTION = r"y_t = \sum_{k=0}^{K-1} w_k x_{t+k}; L = \sum_t g_t y_t"
SQUARE = r"X \in \mathbb{R}^{n \times n};"

CASES = {
    "squared hinge": (r"L = \max(0, 1 - x)^2", "x", (), "index", "∂L/∂x = −2 max(0, 1 − x)"),
    "clip": (r"y = \operatorname{clip}(x, a, b)", "x", (), "index", "∂y/∂x = 𝟏[x ≥ a] 𝟏[x ≤ b]"),
    "a function that nobody defined": (r"a = g(w x + b)", "w", (), "index", "∂a/∂w = xg′(wx + b)"),
    "class numbers": (
        r"p = \operatorname{softmax}(W x); L = -\log p_y",
        "W",
        (),
        "matrix",
        "∂L/∂W = (p − onehot(y)) xᵀ",
    ),
    "embedding": (
        r"h_{nd} = E_{t_n, d}; L = \sum_{n,d} G_{nd} h_{nd}",
        "E",
        (),
        "index",
        "∂L/∂E_(id) = Σₙ δ_(i,tₙ) G_(nd)",
    ),
    "running sum": (
        r"c_i = \sum_{j \le i} x_j; L = \sum_i c_i^2",
        "x",
        (),
        "index",
        "∂L/∂xⱼ = 2 Σ_(i ≥ j) cᵢ",
    ),
    "pairs": (
        r"L = \sum_{i<j} (x_i - x_j)^4",
        "x",
        (),
        "index",
        "∂L/∂xᵢ = 4 Σ_(j≠i) (xᵢ − xⱼ)³",
    ),
    "convolution": (CONVOLUTION, "x", (), "index", "∂L/∂xⱼ = Σₖ₌₀^(K−1) wₖ gⱼ₋ₖ"),
    "total variation": (
        r"L = \sum_{i=1}^{n-1} \operatorname{abs}(x_{i+1} - x_i)",
        "x",
        (),
        "index",
        "∂L/∂xⱼ = 𝟏[j > 1] sign(xⱼ − xⱼ₋₁) − 𝟏[j < n] sign(xⱼ₊₁ − xⱼ)",
    ),
    "three cases": (
        r"y = \begin{cases} 0 & x < 0 \\ x^2 & 0 \le x < 1 \\ 2 x & \text{otherwise} \end{cases}",
        "x",
        (),
        "index",
        "∂y/∂x = {0 if x < 0; 2x if x ≥ 0 and x < 1; 2 otherwise}",
    ),
    "kinks that cancel": (
        r"L = \max(z, 0) - z y + \log(1 + e^{-\operatorname{abs}(z)})",
        "z",
        (),
        "index",
        "∂L/∂z = σ(z) − y",
    ),
    "log of a size": (r"L = \log \operatorname{abs}(r)", "r", (), "index", "∂L/∂r = 1/r"),
    "inverse": (SQUARE + r"f = a^T X^{-1} b", "X", (), "matrix", "∂f/∂X = −X⁻ᵀ abᵀ X⁻ᵀ"),
    "Gram determinant": (
        r"X \in \mathbb{R}^{n \times m}; f = \log\det(X^T X)",
        "X",
        (),
        "matrix",
        "∂f/∂X = 2X(Xᵀ X)⁻¹",
    ),
    "power": (SQUARE + r"f = \operatorname{tr}(X^3)", "X", (), "matrix", "∂f/∂X = 3(Xᵀ)²"),
    "Kronecker product": (
        SQUARE + r"A \in \mathbb{R}^{m \times m}; f = \operatorname{tr}(A \otimes X)",
        "X",
        (),
        "matrix",
        "∂f/∂X = tr(A) 𝐈",
    ),
    "weighted least squares": (
        r"A \in \mathbb{R}^{n \times m}; f = (x - A s)^T W (x - A s)",
        "s",
        r"W = W^T",
        "matrix",
        "∂f/∂s = 2Aᵀ W(As − x)",
    ),
    "straight through": (r"q = x + \operatorname{sg}(\tanh(x) - x); L = q^2", "x", (), "index", "∂L/∂x = 2q"),
    "layers": (
        LAYERS,
        "W",
        (),
        "matrix",
        "z̄^[l] = {g′(z^[L]) ⊙ (a^[L] − y) if l = L; "
        "g′(z^[l]) ⊙ ((W^[l+1])ᵀ z̄^[l+1]) otherwise}; "
        "∂J/∂W^[l] = z̄^[l] (a^[l−1])ᵀ",
    ),
    "start of a recurrence": (
        r"h_t = a_t h_{t-1} + x_t; L = \sum_t g_t h_t",
        "h_0",
        (),
        "index",
        "h̄ₜ = aₜ₊₁ h̄ₜ₊₁ + gₜ; ∂L/∂h₀ = a₁ h̄₁",
    ),
    "mixture": (
        DENSITY + r"L = \sum_n \log \sum_k w_k N_{nk}",
        "mu",
        (),
        "index",
        "γₙₖ = wₖ Nₙₖ/(Σₗ Nₙₗ wₗ); ∂L/∂μₖ = Σₙ (xₙ − μₖ) γₙₖ",
    ),
    "own responsibilities": (
        DENSITY + r"p_n = \sum_k w_k N_{nk}; r_{nk} = w_k N_{nk} / p_n; L = \sum_n \log p_n",
        "mu",
        (),
        "index",
        "∂L/∂μₖ = Σₙ (xₙ − μₖ) rₙₖ",
    ),
    "t-SNE": (
        r"w_{ij} = \frac{1}{1 + \sum_d (y_{id} - y_{jd})^2}; Z = \sum_k \sum_{l \neq k} w_{kl};"
        r"q_{ij} = w_{ij} / Z; C = \sum_i \sum_{j \neq i} p_{ij} \log \frac{p_{ij}}{q_{ij}}",
        "y",
        r"p_{ij} = p_{ji}; \sum_i \sum_{j \neq i} p_{ij} = 1",
        "index",
        "∂C/∂y_(id) = 4 Σ_(j≠i) wᵢⱼ(pᵢⱼ − qᵢⱼ)(y_(id) − y_(jd))",
    ),
    "gates": (
        r"U, V \in \mathbb{R}^{n \times n}; f = \sigma(U h); u = \tanh(V h); L = g^\top (f \odot u)",
        "h",
        (),
        "matrix",
        "∂L/∂h = Uᵀ(g ⊙ u ⊙ f ⊙ (1 − f)) + Vᵀ(g ⊙ f ⊙ (1 − u ⊙ u))",
    ),
    "a number inside a named part": (
        r"W \in \mathbb{R}^{H \times D}; L = g^\top \sin(W x / 3)",
        "W",
        (),
        "matrix",
        "∂L/∂W = (1/3) (g ⊙ cos((1/3) Wx)) xᵀ",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_result_has_the_usual_form(name):
    source, wrt, assume, form, expected = CASES[name]
    d = differentiate(source, wrt, assume=assume)
    equations = d.matrix_equations() if form == "matrix" else d.equations()
    assert "; ".join(map(unicode_math, equations)) == expected


def test_the_page_says_what_an_entry_outside_its_array_is():
    assert "An entry of g whose index is out of range counts as 0" in str(differentiate(CONVOLUTION, "x"))
    assert not differentiate(CONVOLUTION, "w").conventions


def test_a_running_product_with_a_zero_factor():
    d = differentiate(r"C = \sum_i c_i a_i \prod_{j=1}^{i-1} (1 - a_j)", "a")
    got = d.lambdify()(c=np.array([1.0, 2.0, 4.0]), a=np.array([0.5, 1.0, 0.5]))
    assert got == pytest.approx([-1, 0, 0])


def test_the_sympy_result_counts_from_zero():
    result = differentiate(CONVOLUTION, "x").result
    sizes = {
        symbol: {"j": 1, "K": 2}.get(symbol.name, 3) for symbol in result.free_symbols if symbol.is_integer
    }
    g, w = sympy.IndexedBase("g"), sympy.IndexedBase("w")
    assert result.subs(sizes).doit() == w[0] * g[1] + w[1] * g[0]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (SQUARE + r"L = \log |\det X|", r"\det(X) \neq 0"),
        (r"L = X \operatorname{sg}(X)", "held constant"),
        (r"L = \begin{cases} X & X > 1 \\ X^2 & \text{otherwise} \end{cases}", "$X = 1$"),
    ],
)
def test_caveats(source, words):
    (caveat,) = differentiate(source, "X").caveats
    assert words in caveat


@pytest.mark.parametrize(
    "source",
    [
        r"L = \sum_i \max(0, 1 - x_i)^2",
        r"L = x |x|",
        r"L = \max(x, 0) - x y + \log(1 + e^{-|x|})",
        r"L = \log |x|",
    ],
)
def test_a_kink_that_is_smoothed_away_is_no_caveat(source):
    assert not differentiate(source, "x").caveats


def test_a_kink_in_the_slope_is_a_caveat_for_the_hessian():
    assert differentiate(r"L = \max(0, x)^2", ["x", "x"]).caveats


def test_a_test_for_a_tie_has_no_slope():
    d = differentiate(r"m = \max_k x_k; L = \sum_i \mathbf{1}[x_i \ge m] x_i^2", "x")
    assert d.lambdify()(x=np.array([1.0, 3.0])) == pytest.approx([0, 6])


def test_a_class_number_has_no_derivative():
    with pytest.raises(FormulaError, match="whole number"):
        differentiate(r"L = -\sum_n \log p_{n,y_n}", "y")
