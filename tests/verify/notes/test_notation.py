"""Notation that only notes have: a true step in it holds, and a false one does not."""

import re

import pytest

from derive import differentiate
from derive.errors import FormulaError

# «true¦false» marks the place where the last line is made false.
MARK = re.compile("«(.*?)¦(.*?)»")

STEPS = {
    "the gradient of an unknown function": ["g(t) = f(x + t d)", r"g'(t) = «¦t» \nabla f(x + t d)^T d"],
    "a count at the end": [r"\frac{\partial}{\partial b} \sum_{i=«1¦0»}^N (x_i + b) = N"],
    "a matrix that moves": [r"\frac{d}{dt} \log \det X = \operatorname{tr}(X^{-«1¦T»} \frac{dX}{dt})"],
    "differentials that do not commute": [r"d(X^T Y) = «dX^T Y¦Y dX^T» + X^T dY"],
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
    "the identity": [r"H v = \lambda v", r"(I - \eta H) v = (1 «-¦+» \eta \lambda) v"],
    "a macro after a command": [r"\newcommand{\x}{x} \frac{d}{dx} \sin\x = «¦-»\cos\x"],
    "third derivative": [r"f(x) = \sin 2x", r"f'''(x) = «-¦»8 \cos 2x"],
    "fourth derivative": ["f(x) = x^6", "f''(x) = 30 x^4", "f^{(4)}(x) = «360¦120» x^2"],
    "mixed third derivative": [r"\frac{\partial^3}{\partial x^2 \partial y} x^3 y^2 = «12¦6» x y"],
    "the square of a slope": ["f(x, y) = x^3 - 3 x y + y^3", "D = f_{xx} f_{yy} - f_{xy}^2 = 36 x y «-¦+» 9"],
    "limit at infinity": [r"\lim_{x \to \infty} \frac{3 x + 1}{x + 2} = «3¦\frac12»"],
    "limit from one side": [r"\lim_{x \to 0^-} \frac{|x|}{x} = «-¦»1"],
}

# In these the slip must be found, too.
FIRM = {
    "a transposed gradient": [
        r"f(x) = \frac12 x^T A x",
        "g(t) = f(x + t d)",
        r"g'(t) = «¦-»\nabla f(x + t d)^T d",
    ],
    "a gradient by the only point": [r"f = \|A x - b\|^2", r"\nabla f = «2¦» A^T (A x - b)"],
    "dots beside d/dt": [r"\frac{d}{dt}(r^2 \dot\theta) = «2¦» r \dot r \dot\theta + r^2 \ddot\theta"],
    "an output gate": [
        r"h_t = o_t \tanh c_t",
        r"\frac{\partial h_t}{\partial c_t} = o_t (1 «-¦+» \tanh^2 c_t)",
    ],
    "a differential": ["y = x^3", "dy = «3¦2» x^2 dx"],
    "the differential of a quotient": [r"d(u / v) = \frac{v \, du «-¦+» u \, dv}{v^2}"],
    "the differential of an inverse": [r"\mathrm{d}(X^{-1}) = «-¦» X^{-1} (\mathrm{d}X) X^{-1}"],
    "a differential in a trace": [
        "E = A X - C",
        r"g = \operatorname{tr}(E^T E)",
        r"dg = «2¦4» \operatorname{tr}(E^T A \, dX)",
    ],
    "entries that are defined one by one": [
        "y_1 = a x_1 + b x_2",
        "y_2 = a x_2 + b x_3",
        r"L = \frac12 \sum_{i=1}^2 y_i^2",
        r"\frac{\partial L}{\partial b} = y_1 x_2 + y_«2¦1» x_3",
    ],
    "the reduced Planck constant": [r"E = \hbar \omega^2", r"\frac{dE}{d\omega} = «2¦» \hbar \omega"],
    "counts beside their total": [
        r"N_k = \sum_{n=1}^N r_{nk}",
        r"\sum_{n=1}^N r_{nk} (x_n - m_k) = \sum_{n=1}^N r_{nk} x_n «-¦+» N_k m_k",
    ],
    "a gradient named with a delta": [
        r"h = o \tanh c",
        r"\delta h = \frac{\partial E}{\partial h}",
        r"\frac{\partial E}{\partial c} = \delta h \, o (1 «-¦+» \tanh^2 c)",
    ],
    "numbered arguments": ["f(x_1, x_2) = x_1^3 x_2", r"\nabla f = («3¦2» x_1^2 x_2, x_1^3)"],
    "Hessian": ["f(x, y) = x^3 y", r"\nabla^2 f = \begin{pmatrix} 6xy & 3x^2 \\ 3x^2 & «0¦x» \end{pmatrix}"],
    "Laplacian": ["f(x, y) = x^3 + y^2", r"\nabla^2 f = 6 x «+¦-» 2"],
    "a prime with no argument": [r"g(t) = e^{-t^2}", "g' = -«2¦» t g"],
    "dots on a function of time": [r"u(t) = \sin 3t", r"\ddot u = -«9¦3» u"],
    "cases that name every branch": [
        r"h(r) = \begin{cases} r^2 & |r| \le 1 \\ 2|r| - 1 & |r| > 1 \end{cases}",
        r"h'(r) = \begin{cases} 2 r & |r| \le 1 \\ 2 «r / |r|¦» & |r| > 1 \end{cases}",
    ],
    "convolution": [
        r"y_i = \sum_k h_k x_{i+k}",
        r"\frac{\partial L}{\partial x_j} = \sum_k h_k \frac{\partial L}{\partial y_{j«-¦+»k}}",
    ],
    "a Jacobian's indices": [r"u_i = \sum_j M_{ij} v_j", r"\frac{\partial u_i}{\partial v_k} = M_{«ik¦ki»}"],
    "a constant under a sum": [r"\sum_{i=1}^n (x_i - c) = \sum_{i=1}^n x_i - «n¦» c"],
    "a power in letters": [r"(1 - b) \sum_{i=1}^t b^{t-i} = 1 - b^{t «¦+ 1»}"],
    "a factor of one term": [r"g \frac{x - m}{s} + b = \frac{g}{s} x + b - \frac{«g¦» m}{s}"],
    "after a proportion": [r"q \propto t^{2k} t^{a - 1} (1 - t)^b = t^{2k + a - 1} (1 - t)^«b¦a»"],
    "a tiny term": ["L(w) = (w - 1)^2 + 10^{-8} w^2", r"L'(w) = 2 (w - 1) «+¦-» 2 \cdot 10^{-8} w"],
    "a temperature": [
        r"q_i = \frac{e^{z_i / T}}{\sum_j e^{z_j / T}}",
        r"\frac{\partial q_i}{\partial z_i} = q_i (1 - q_i) «/ T¦»",
    ],
    "values just given": ["!Take $w = 2$ and $g = -4$. Then", "w - g / 8 = «2.5¦1.5»"],
    "matrices in words": ["!For matrices $A$ and $B$,", "(A + B)^2 = A^2 + «AB + BA¦2 A B» + B^2"],
    "capitals among matrices": [
        "!With the matrix of weights,",
        "O = P V",
        r"\frac{\partial L}{\partial V} = P«^T¦» \frac{\partial L}{\partial O}",
    ],
    "a transposed adjoint": ["Z^{[1]} = W^{[1]} X", "dW^{[1]} = «dZ^{[1]} X^T¦X dZ^{[1]T}»"],
    "an adjoint given twice": ["Y = X W", "dX = dY W^T", "dX = «(W dY^T)^T¦dY W»"],
    "an adjoint among words": ["!We write $dz$ for the slope of the loss.", "z = w x + b", "db = «¦x» dz"],
    "a side that was copied": [
        "y = W x + U h",
        r"L = \|y - t\|^2",
        r"\frac{\partial L}{\partial W} = \frac{\partial L}{\partial y} x^T",
        r"\frac{\partial L}{\partial U} = \frac{\partial L}{\partial y} «h¦x»^T",
    ],
    "a stride": [
        r"y_i = \sum_{k=0}^{K-1} h_k x_{2i+k}",
        r"\frac{\partial L}{\partial h_k} = \sum_i \frac{\partial L}{\partial y_i} x_{«2¦»i+k}",
    ],
    "one tap of a kernel": [
        r"y_t = \sum_{k=0}^2 w_k x_{t+k}",
        r"\frac{\partial y_t}{\partial w_j} = x_{t«+¦-»j}",
    ],
    "two subscripts for a slope": ["u = x^3 t", "u_{xx} = «6¦3» x t"],
    "a prime and a subscript": ["z = x^2 y^3", "z'_y = «3¦2» x^2 y^2"],
    "a squared operator": ["f(x, y) = x y^4", r"\partial_y^2 f = «12¦4» x y^2"],
    "grad": ["f(x, y) = x y^2", r"\operatorname{grad} f = (y^2, «2¦» x y)"],
    "unit vectors": ["f(x, y) = x - y^2", r"\vec\nabla f = \hat\imath «-¦+» 2 y \hat\jmath"],
    "at a point": ["w = s^2 t", r"\left. \frac{\partial w}{\partial s} \right|_{s = 2, t = 3} = «12¦6»"],
    "at a pair": ["w = s^2 t", r"\frac{\partial w}{\partial t} \Big|_{(s, t) = (3, 1)} = «9¦6»"],
    "an operator's font": [r"\operatorname{NLL} = s^3", r"\frac{d \operatorname{NLL}}{ds} = «3¦2» s^2"],
    "a gate called o": [r"h = o \tanh c", r"\frac{\partial h}{\partial c} = o (1 «-¦+» \tanh^2 c)"],
    "a count called d": [r"y = \frac{1}{d \, r}", r"\frac{\partial y}{\partial r} = «-¦»\frac{1}{d \, r^2}"],
    "a factor inside a bracket": [r"w - \eta (g + \lambda w) = (1 - «\eta¦» \lambda) w - \eta g"],
    "an upstream slope": [
        r"a = \tanh z",
        r"\frac{\partial L}{\partial z} = \frac{\partial L}{\partial a} «(1 - a^2)¦z (1 - z)»",
    ],
}
STEPS |= FIRM

NOT_TRUE = [
    "(A x)^T = x A^T",
    "a^T b = b a^T",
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


@pytest.mark.parametrize("name", FIRM)
def test_a_slip_is_wrong(equations, name):
    assert equations(*(MARK.sub(r"\2", line) for line in FIRM[name]))[-1].verdict == "wrong"


@pytest.mark.parametrize(
    ("step", "condition"),
    [
        (r"\bar w = \bar y x", "the other ways in which the loss depends on this name are left out"),
        (r"\frac{\partial L}{\partial w} = \frac{\partial L}{\partial y} x", "R is held constant"),
    ],
)
def test_a_path_that_is_left_out_is_named(equations, step, condition):
    assert (
        equations("y = w x", "R = w^2", "L = (y - t)^2 + R", step)[-1].message == f"true only if {condition}"
    )


def test_a_derivative_of_a_replaced_formula_names_its_line(equations):
    assert (
        equations("f(x) = x^2", "f(x) = x^3", "f'(x) = 2 x")[-1].message
        == "true only if f is still as on line 1"
    )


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


def test_a_differential_is_worded_as_it_was_typed(equations):
    constant, slip = equations("d(a x) = a dx", r"d(u v) = u \, dv - v \, du")
    assert constant.message == "for constant a; proved"
    assert slip.message.startswith("change `−(du) v` to `(du) v`")
