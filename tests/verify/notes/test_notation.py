"""Notation that only notes have: a true step in it holds, and a false one does not."""

import re

import pytest

from derive import differentiate
from derive.errors import FormulaError

# «true¦false» marks the place where the last line is made false.
MARK = re.compile("«(.*?)¦(.*?)»")

STEPS = {
    "thousands": [r"3 \times 125,000 = «375¦365»,000"],
    "thousands in braces": [r"11 \times 512^2 = 2{,}«883¦838»{,}584"],
    "thin spaces": [r"4 \cdot 1\,250 = «5¦6»\,000"],
    "zeros that are no digits": [r"11 \times 512^2 \approx «2{,}900¦3{,}100»{,}000"],
    "decimal comma": [r"3 \cdot 0{,}15 = 0{,}«45¦54»"],
    "a comma like the others": [r"a = 0{,}5", r"\sqrt{3} \approx 1{,}«732¦723»"],
    "a comma set as in a list": [r"\frac38 = 0,«375¦357»"],
    "percent": [r"\frac{3}{8} = «37.5¦0.375»\%"],
    "percent as a unit": [r"\frac{3}{8} \times 100 = «37.5¦35.7»\%"],
    "percent of a hundred": [r"100 \times 7\% = «7¦700»"],
    "degrees": [r"\cos 60^\circ = \frac{1}{«2¦3»}"],
    "a sign in both rows": [r"(x - 3)^2 = x^2 «- \\ -¦+ \\ +» 6 x + 9"],
    "a dot in both rows": [r"(2 x)^2 = 4 x \cdot \\ \cdot «x¦2»"],
    "= in both formulas": ["(x + 3)^2 = (x + 3)(x + 3) =", "= x^2 + «6¦3» x + 9"],
    "a side in the next formula": ["(x + 3)^2 =", "x^2 + «6¦3» x + 9"],
    "a sum in text": [r"\frac{\text{TN}}{\text{TN + FP}} = 1 «-¦+» \frac{\text{FP}}{\text{TN + FP}}"],
    "accents in text": [r"\text{pérdida} = x^3", r"\frac{d \text{pérdida}}{dx} = «3¦2» x^2"],
    "other spellings": [r"y \coloneq \sfrac{x^2}{2}", r"\bigtriangledown_x y = «¦2» x"],
    "a shape under a name": [r"\nabla_w \underset{1 \times p}{a^T} w = «¦2» a"],
    "semidefinite": [r"\frac{d^2}{dx^2} x^4 = «12¦4» x^2 \succeq 0"],
    "supremum": [r"\sup_x (f(x) + f(x)) = \sup_x «2¦3» f(x)"],
    "data as an argument": [
        r"L(b; \{x_n\}_{n=1}^N) = \sum_{n=1}^N (x_n - b)^2",
        r"\frac{\partial L}{\partial b} = «-¦»2 \sum_{n=1}^N (x_n - b)",
    ],
    "a prime on a likelihood": [
        r"\ell(\theta; x) = x \log \theta",
        r"\ell'(\theta; x) = «x / \theta¦\log \theta»",
    ],
    "by a logarithm": ["k = s^3", r"\frac{\partial k}{\partial \log s} = 3 s^«3¦2»"],
    "by a primed transpose": ["Q = b'X'Xb", r"\frac{\partial^2 Q}{\partial b \partial b'} = «2¦» X'X"],
    "third derivative": [r"f(x) = \sin 2x", r"f'''(x) = «-¦»8 \cos 2x"],
    "fourth derivative": ["f(x) = x^6", "f''(x) = 30 x^4", "f^{(4)}(x) = «360¦120» x^2"],
    "mixed third derivative": [r"\frac{\partial^3}{\partial x^2 \partial y} x^3 y^2 = «12¦6» x y"],
    "limit at infinity": [r"\lim_{x \to \infty} \frac{3 x + 1}{x + 2} = «3¦\frac12»"],
    "limit from one side": [r"\lim_{x \to 0^-} \frac{|x|}{x} = «-¦»1"],
}

NOT_TRUE = [
    r"\int_{-\infty}^\infty \frac{x}{1 + x^2} dx = 0",
    r"\int_{-1}^2 \frac{1}{x^2} dx = -\frac32",
    r"\int_0^1 x y \, dx = \frac{y}{2}",
    r"\int f(x) g(x) dx = f(x) \int g(x) dx",
    r"\int_0^\infty f(x) dx = \int_{-\infty}^0 f(x) dx",
    r"\sum_{k=0}^\infty 2^k = -1",
    r"\lim_{x \to \infty} \sin x = 0",
    "y |_{x = 0} = y |_{x = 1}",
]

UNDECIDED = [
    [r"\sqrt{3} \approx 1{,}732"],
    ["2 + 3 = 5,1"],
    [r"54,772 \times 54,772 = 3,000,000,000"],
    [r"7 \% 4 = 3"],
    ["2 + 3 =", "4 + 5 ="],
    [r"\lfloor x \rfloor + x = x"],
]


@pytest.mark.parametrize("name", STEPS)
def test_a_true_step_holds(equations, name):
    assert equations(*(MARK.sub(r"\1", line) for line in STEPS[name]))[-1].verdict == "holds"


@pytest.mark.parametrize("name", STEPS)
def test_a_false_step_does_not(equations, name):
    assert equations(*(MARK.sub(r"\2", line) for line in STEPS[name]))[-1].verdict != "holds"


@pytest.mark.parametrize("step", NOT_TRUE)
def test_what_is_not_true_in_general_does_not_hold(equations, step):
    assert equations(step)[-1].verdict in ("definition", "unchecked")


@pytest.mark.parametrize("lines", UNDECIDED)
def test_what_could_be_either_is_not_decided(equations, lines):
    assert {finding.verdict for finding in equations(*lines)} <= {"definition", "unchecked"}


def test_a_list_is_no_number(read):
    (chain,) = read("$$n = 100,200,300$$").chains
    assert len(chain.members[1].node.items) == 3


@pytest.mark.parametrize(
    "body",
    [
        r"\int_0^x t \, dt",
        r"\sum_{k=0}^\infty x^k",
        r"\lfloor x \rfloor",
        r"x^2 \Big|_{x = 1}",
        r"5\% x",
        r"\sup_t x t",
    ],
)
def test_deriving_refuses_it(body):
    with pytest.raises(FormulaError):
        differentiate(f"L = {body}", wrt="x")
