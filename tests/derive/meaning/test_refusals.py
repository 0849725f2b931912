"""What has no single meaning is refused, with a caret and a way to write each meaning."""

import pytest
from numpy import log

from derive import FormulaError, differentiate


@pytest.mark.parametrize(
    ("source", "inputs", "meanings"),
    [
        (
            "f = a/b c",
            "a b c",
            [("a/(b c)", lambda a, b, c: a / (b * c)), ("(a/b) c", lambda a, b, c: a / b * c)],
        ),
        (
            r"f = \log a/b",
            "a+ b+",
            [(r"\log(a/b)", lambda a, b: log(a / b)), (r"(\log a)/b", lambda a, b: log(a) / b)],
        ),
        (
            r"f = \log(a)^b",
            "a+ b<3",
            [(r"\log((a)^b)", lambda a, b: log(a**b)), (r"(\log(a))^b", lambda a, b: log(a) ** b)],
        ),
        (
            r"f = \log a \sqrt{b}",
            "a+ b+",
            [(r"\log(a b)", lambda a, b: log(a * b)), (r"\log(a) b", lambda a, b: log(a) * b)],
        ),
        (r"C = \mathbf{A} * \mathbf{B}", "A:2,2 B:2,2", [(r"A \odot B", lambda A, B: A * B)]),
    ],
)
def test_the_ways_that_a_refusal_shows_can_be_typed(source, inputs, meanings, refusal_of, check_reading):
    shown = str(refusal_of(source))
    for way, reference in meanings:
        assert f"`{way}`" in shown
        check_reading(way.replace("A", r"\mathbf{A}").replace("B", r"\mathbf{B}"), inputs, reference)


@pytest.mark.parametrize(
    ("source", "ways"),
    [
        ("f = r^w - r^l", [r"^{\text{...}}", "(r)^{w}"]),
        (r"f = \sum_i (y^i - w x^i)^2", ["^{(i)}", "(y)^{i}"]),
        (r"f = \sigma(1 - \sigma)", [r"\operatorname{sigmoid}(...)", r"\cdot"]),
        (r"f = |\mathbf{x}|", [r"\|x\|", r"\operatorname{abs}(x)"]),
        ("f = abc", [r"\text{abc}", "a b c"]),
        ("f = x*y + xy", ["x*y", "xy"]),
        ("f = 3 * e^2x", ["e^(2*x)", "e^2 * x"]),
        (r"f = \sum_{ij} W_{ij}^T", [r"^\top", r"T \in \mathbb{R}"]),
        (
            r"A \in \mathbb{R}^{n \times n}; b \in \mathbb{R}^n; Z = A + b",
            [r"b \mathbf{1}^\top", r"\mathbf{1} b^\top"],
        ),
        (
            r"Z \in \mathbb{R}^{C \times m}; P = \operatorname{softmax}(Z)",
            [r"\operatorname{softmax}_j(Z_{nj})", r"\operatorname{softmax}_i(Z_{in})"],
        ),
    ],
)
def test_a_refusal_shows_each_meaning(source, ways, refusal_of):
    shown = str(refusal_of(source))
    assert [way for way in ways if f"`{way}`" not in shown] == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (r"f = \frac{d}{dx} x^2", "a derivative inside a formula"),
        (r"f = \min_w \|Xw - y\|^2", "an optimum is not"),
        (r"f = \sum_{i=1}^\infty x^i", "a sum without end"),
        (r"f = \sum_{i \in S} x_i", "a sum over a set"),
        (r"f = \operatorname{tr}(A^{1/2})", "power of a matrix"),
        (r"W \in \mathbb{R}^{n \times m}; f = \|W\|_2", "Frobenius"),
        (r"f = \lfloor x \rfloor", r"\lfloor"),
        ("h_t = h_{t-1} + h_{t-2} x_t", "the step before it only"),
        (r"f = \begin{cases} x & x > 0 \end{cases}", "elsewhere"),
        (r"f = x_1 + x_3 + \dots + x_n", "how these terms go on"),
        ("f = np.fft(x)", "fft is not supported"),
        ("f = np.sum(x, out=y)", "`out`"),
    ],
)
def test_what_is_unsupported_is_named(source, message, refusal_of):
    assert message in str(refusal_of(source))


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("f = " + "x + " * 13_000 + "x", "50,000"),
        ("f = " + "(" * 41 + "x" + ")" * 41, "40 levels"),
        (";".join(f"a_{{{k + 1}}} = a_{{{k}}}" for k in range(401)), "400 definitions"),
        ("f = " + "x + " * 2_001 + "x", "2000 parts"),
        ("f = x^{1001}", "1000"),
        ("f = x * 9**9**9", "too large"),
        (r"f = \sum_i x_i + x_{13}", "up to 12"),
        (r"f = \operatorname{tr}(A^7)", "up to 6"),
    ],
    ids=lambda text: text[:20],
)
def test_limits(source, limit, refusal_of):
    assert limit in str(refusal_of(source))


@pytest.mark.parametrize(
    ("source", "message", "place"),
    [
        (r"L = \sum_i x_i^", "lacks its argument", "^"),
        (r"p_i = \sum_k x_k", "index i is on the left side only", "i = "),
        (r"a = b + x; b = a", "cycle of definitions: a → b → a", "a"),
        (r"f(u) = f(u); L = f(x)", "cycle of definitions", "f(u); L"),
        (r"L = \sum_{i=1}^C x_i + \sum_{k=1}^D x_k", "sizes clash", "k"),
        (r"W \in \mathbb{R}^{C \times D}; x \in \mathbb{R}^C; z = W x", "sizes clash", "x"),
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
