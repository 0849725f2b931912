"""Labels and words in a formula are never factors, and factors are never dropped."""

import pytest


@pytest.mark.parametrize(
    "template",
    [
        r"@ \qquad{(3.14)}",
        r"@ \quad \left(2.1.3a\right).",
        r"@ \;\;(12)",
        r"@, (ii)",
        r"@ (*)",
        r"@ \quad (\star\star)",
        r"@ \cdots\cdots (4)",
        r"@ ---- (4)",
        r"@ \eqno(2)",
        r"@ \quad \textcircled{1}",
        r"&\left(2\right)\ @",
        r"(2) \quad @",
        r"@ \text{(by the chain rule)}",
        r"@ (\text{by the chain rule})",
        r"@ \quad [\text{chain rule}]",
        r"@ \text{ using } \eqref{a}",
        r"@ \quad \textcolor{red}{\text{by the rule for } x}",
        r"\text{using } @",
        r"@ 이므로",
    ],
)
def test_what_is_no_factor(read, equations_in, template):
    assert equations_in(read(f"$${template.replace('@', 'y = a + b')}$$")) == ["y = a + b"]


@pytest.mark.parametrize(
    "equation",
    [
        r"y = \cos(2 x) (2)",
        r"y = f(1)",
        r"(2)(3) = 6",
        r"y = a - (2)",
        r"y = P(\text{it rains})",
        r"y = a (\text{net gain} + b) c",
        r"y = a [r_{\text{reg.}}]",
        r"y = 3 \text{ big cats} + 2",
        r"\text{recall} = a",
        "y = P（球=红）",
        r"{\text{the cost}} = a",
        r"\text{损失} = a",
    ],
)
def test_what_is_kept(read, equations_in, equation):
    assert equations_in(read(f"$$x = 1$$\n\n$${equation}$$"))[1:] == [equation]


@pytest.mark.parametrize(
    "equation",
    [
        r"y = a \ (2)",
        "(2) y = a",
        "(1) = a + b",
        r"y = a \text{body mass}",
        "y = a þ",
        "(x+1)뷰 = x + 1",
        r"2 \text{ big cats} = 4",
        r"y = a \text{\%}",
    ],
)
def test_what_could_be_either_is_not_read(read, equation):
    (chain,) = read(f"$${equation}$$").chains
    assert any(member.problem for member in chain.members)


@pytest.mark.parametrize(
    "words", [r"\text{using }", r"\text{defining }", r"\because", r"\text{since we have }"]
)
def test_a_chain_goes_on_past_its_reasons(read, equations_in, words):
    text = rf"\begin{{align}} y &= a && {words} u + v = w + 1 \\ &= b \end{{align}}"
    assert equations_in(read(text)) == ["y = a = b", "u + v = w + 1"]


def test_words_on_the_left_start_a_chain(read, equations_in):
    text = r"$$x = 1$$ \begin{align} \color{red}{\text{the cost}} &= a \end{align}"
    assert equations_in(read(text)) == ["x = 1", r"{\text{the cost}} = a"]


def test_a_system_behind_a_round_bracket(read, equations_in):
    text = r"$$\left( \begin{array}{ccc} x &=& a \\ y &=& b \end{array} \right.$$"
    assert equations_in(read(text)) == ["x = a", "y = b"]
