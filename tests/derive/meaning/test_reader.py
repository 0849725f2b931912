import numpy as np
import pytest
import sympy as sp

from derive import FormulaError, differentiate
from derive.meaning import read_formula

RANDOM = np.random.default_rng(0)
W, X = RANDOM.normal(size=(3, 4)), RANDOM.normal(size=(4, 5))
x, b = RANDOM.normal(size=4), RANDOM.normal(size=3)
SHAPE = r"W \in \mathbb{R}^{C \times D};"


@pytest.mark.parametrize(
    ("source", "inputs", "expected"),
    [
        (SHAPE + r"z = Wx + b; L = \|z\|^2", {"x": x, "b": b}, np.sum((W @ x + b) ** 2)),
        (SHAPE + r"L = b^T W x", {"x": x, "b": b}, b @ W @ x),
        (SHAPE + r"L = \|W^\top b \odot x\|_1", {"x": x, "b": b}, np.abs(W.T @ b * x).sum()),
        (SHAPE + r"L = \operatorname{tr}(W W^T) + \|W\|_F", {}, np.sum(W * W) + np.linalg.norm(W)),
        (SHAPE + r"L = \langle Wx, b \rangle + b \cdot (Wx)", {"x": x, "b": b}, 2 * b @ W @ x),
        (
            SHAPE + r"X \in \mathbb{R}^{D \times m}; b \in \mathbb{R}^C; L = \|WX + b\|^2",
            {"X": X, "b": b},
            np.sum((W @ X + b[:, None]) ** 2),
        ),
        (r"L = \sum_i \sum_j \log 2 W_{ij}^2 + c", {"c": 1.0}, np.log(2 * W**2).sum() + 1),
        (r"\sigma^2 = \sum_{i,j} W_{ij}^2; L = \sqrt{\sigma^2 + 1}", {}, np.sqrt(np.sum(W**2) + 1)),
        (r"e_i = \sum_j W_{ij}; L = \sum_i e_i^2 e^{e_i}", {}, W.sum(1) ** 2 @ np.exp(W.sum(1))),
        (r"L = \|\mathbf{W} \mathbf{x} + \mathbf{b}\|^2", {"x": x, "b": b}, np.sum((W @ x + b) ** 2)),
        (r"T \in \mathbb{R}; L = \sum_{i,j} W_{i,j}^T", {"T": 2.0}, np.sum(W**2)),
        (r"L = \sum_{i=0}^{C-1} \sum_j \frac{W_{ij}}{C}", {}, W.sum() / 3),
        (r"L = \sum_j W_{2j} + \sum_{i,j} W_{ij}", {}, W[1].sum() + W.sum()),
        (r"L = \sum_i \max_j W_{ij} - \sum_j \min_i W_{ij}", {}, W.max(1).sum() - W.min(0).sum()),
        (r"f(u, v) = u v^2; L = \sum_i \sum_j f(x_j, W_{ij})", {"x": x}, np.sum(x * W**2)),
        (SHAPE + r"L = \sum_i (x^T W^{(i)})^2", {"x": x}, np.sum((W @ x) ** 2)),
        (r"L(W) = \sum_i s_i; \quad s_i = \sum_j W_{ij}, \quad i = 1, \dots, C", {}, W.sum()),
        (
            "$$\\begin{aligned} s_i &= \\sum_j W_{ij} \\\\\n L &= \\sum_i s_i^2. \\end{aligned}$$",
            {},
            (W.sum(1) ** 2).sum(),
        ),
        (
            r"L = E N S I \lambda \text{np} \sum_i \sum_j W_{ij}",
            {"E": 1, "N": 2, "S": 3, "I": 4, "lambda_": 5, "np": 6},
            720 * W.sum(),
        ),
    ],
)
def test_notation_has_its_usual_value(source, inputs, expected):
    value, _ = differentiate(source, "W", of="L").lambdify(with_value=True)(W=W, **inputs)
    assert value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("source", "message", "place"),
    [
        (r"L = \sum_i x_i^", "lacks its argument", "^"),
        (r"p_i = \sum_k x_k", "index i is on the left side only", "i = "),
        (r"a = b + x; b = a", "cycle of definitions: a → b → a", "a"),
        (r"f(u) = f(u); L = f(x)", "cycle of definitions", "f(u); L"),
        (r"L = \sum_{i=1}^C x_i + \sum_{k=1}^D x_k", "sizes clash", "k"),
        (SHAPE + r"x \in \mathbb{R}^C; z = W x", "sizes clash", "x"),
        (r"L = \sum_i x_i + \sum_i \sum_j x_{ij}", "x lacks an index", "x_i +"),
        (r"L = x; L = 2x", "defined twice", "L = 2x"),
        (r"L = \text{foo}(x)", "foo is not supported", r"\text"),
        (r"L = \mathbb{E}[x]", "not supported", r"\mathbb"),
        (r"L = g x + p^{(g-1)}", "no round brackets", "(g-1)"),
        (r"L = 1/2x", "how far this denominator goes", "2x"),
        (r"L = \sum_i c x", "how far this index runs", r"\sum"),
        (r"L = x / 0", "divides by zero", "0"),
        (r"L = x^{10^{10^{10}}}", "too large", "10^{10}}"),
        (r"L = \hat{y} x + \text{y_hat}", "both be `y_hat`", r"\text"),
        (r"L = \text{__import__('os')} x", "a name in", r"\text"),
        (r"f(u) = u \sin u; g(u) = f(f(f(f(u)))); L = g(g(g(g(x))))", "limit of 2000 parts", ""),
        (r"L = \sum_{i,j,k,l,r,s,t,u,v} x_{ijklrstuv}", "limit of 8 indices", "L"),
    ],
)
def test_bad_input_is_refused_with_a_caret(source, message, place):
    with pytest.raises(FormulaError, match=message) as caught:
        differentiate(source, "x")
    assert source[caught.value.position :].startswith(place)
    assert str(caught.value).endswith("^")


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


def test_a_softmax_over_what_seem_to_be_examples_is_not_guessed():
    with pytest.raises(FormulaError, match="examples seem to be columns"):
        read_formula(r"Z \in \mathbb{R}^{C \times m}; J = \frac{1}{m} \|\operatorname{softmax}(Z)\|^2")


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
