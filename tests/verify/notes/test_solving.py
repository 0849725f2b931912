"""Steps that are said to follow from the equation before them."""

import pytest

NORMAL = r"M^T M c = M^T v"
STATIONARY = r"\frac{k}{p} - \frac{m}{1 - p} = 0"
PARABOLA = r"J(w) = g w + \frac12 (h + \lambda) w^2"

# The lines before it, a true last line, and a false one.
STEPS = {
    "solved after a word": ([NORMAL, "!Therefore"], "c = (M^T M)^{-1} M^T v", "c = (M M^T)^{-1} M^T v"),
    "solved after an arrow": (
        [STATIONARY],
        r"\Rightarrow p = \frac{k}{k + m}",
        r"\Rightarrow p = \frac{k m}{k + m^2}",
    ),
    "turned upside down": ([r"5 - 2 \mu u = 0"], r"u = \frac{5}{2 \mu}", r"u = \frac{2 \mu}{5}"),
    "one unknown": (["3 x + 1 = 7"], r"\Rightarrow x = 2", r"\Rightarrow x = 3"),
    "the end of a derivation": (
        [STATIONARY, "k (1 - p) = m p"],
        r"p = \frac{k}{k + m}",
        r"p = \frac{k m}{k + m^2}",
    ),
    "rearranged": (
        [r"M^T (M c - v) + \alpha c = 0", "!Collecting terms,"],
        r"(M^T M + \alpha I) c = M^T v",
        r"(M^T M - \alpha I) c = M^T v",
    ),
    "set to zero in words": (
        [PARABOLA, "!Setting the derivative to zero gives"],
        r"w^* = -\frac{g}{h + \lambda}",
        r"w^* = -\frac{g}{h} - \lambda",
    ),
    "a gradient with no variable": (
        [PARABOLA, r"\nabla J = 0"],
        r"\hat w = -\frac{g}{h + \lambda}",
        r"\hat w = \frac{g}{h + \lambda}",
    ),
    "an optimum in words": (
        [PARABOLA, "!It is smallest at"],
        r"w^* = -\frac{g}{h + \lambda}",
        r"w^* = \frac{g}{h + \lambda}",
    ),
    "a slope that vanishes": (
        [r"\ell(p) = k \log p + m \log (1 - p)", "!Its derivative vanishes where"],
        STATIONARY,
        STATIONARY.replace("- \\frac", "+ \\frac"),
    ),
    "a rounded coefficient": (
        [r"e^{-\lambda t} = \frac12", "!Therefore"],
        r"t = \frac{0.693}{\lambda}",
        r"t = \frac{1.386}{\lambda}",
    ),
    "a weight called pi": (
        [r"\frac{n_k}{\pi_k} - \lambda = 0", "!So"],
        r"\pi_k = \frac{n_k}{\lambda}",
        r"\pi_k = -\frac{n_k}{\lambda}",
    ),
}

NO_CLAIM = {
    "a system": ["x + y = 3 a", "x = 2 y + a"],
    "a rounded root": ["x^2 + x = 3", "!So", "x = 1.3"],
    "a factor left out": ["x (x - y) = 0", "!Hence", "x - y = 0"],
    "another fact is used": ["x y = a^2", "!So, using the constraint,", "x + y = 2 a"],
    "a constant renamed": [r"\ln y = k x + C", "!Hence", "y = C e^{k x}"],
    "the normal after the tangent": ["y - 4 = 5 (x - 1)", "!So", "y = 5 x - 1", r"y - 4 = -\frac15 (x - 1)"],
    "another case": ["v^2 = 2 g h", r"v = \sqrt{2 g h}", "!On the Moon,", r"v^2 = \frac{g h}{3}"],
    "a constrained optimum": [
        r"L(p) = \sum_k n_k \log p_k",
        "!Subject to the usual constraint, setting the gradient to zero gives",
        r"p_k = \frac{n_k}{\sum_j n_j}",
    ],
}


@pytest.mark.parametrize(("before", "true", "false"), STEPS.values(), ids=STEPS)
def test_a_consequence_is_judged(equations, before, true, false):
    assert equations(*before, true)[-1].verdict == "holds"
    assert equations(*before, false)[-1].verdict == "wrong"


@pytest.mark.parametrize("lines", NO_CLAIM.values(), ids=NO_CLAIM)
def test_what_need_not_follow_raises_no_alarm(equations, lines):
    assert "wrong" not in [finding.verdict for finding in equations(*lines)]


def test_the_right_solution_after_a_slip_raises_no_second_alarm(equations):
    slope = r"\frac{dV}{dk} = 2 (1 - k) a + 2 k b = 0"
    findings = equations("V = (1 - k)^2 a + k^2 b", slope, r"k = \frac{a}{a + b}")
    assert [finding.line for finding in findings if finding.verdict == "wrong"] == [2]


def test_a_value_in_running_text_is_judged(equations):
    before = "G(x) = 60 x - 2 x^2", "G'(x) = 60 - 4 x = 0"
    assert equations(*before, "!So $x = 20$.")[-1].verdict == "wrong"
    assert "wrong" not in [finding.verdict for finding in equations(*before, "!So $x = 15$.")]


def test_a_new_equation_sets_the_old_solution_aside(equations):
    block = r"m g h = \frac12 m v^2", r"v = \sqrt{2 g h}"
    assert equations(*block, r"m g h = \frac34 m v^2", r"v^2 = \frac43 g h")[-1].verdict == "holds"


def test_a_step_is_not_confirmed_by_its_own_solution(equations):
    findings = equations(r"m g h = \frac12 m v^2", "!So", "v^2 = 3 g h", r"v = \sqrt{3 g h}")
    assert [finding.verdict for finding in findings] == ["definition", "wrong", "holds"]


@pytest.mark.parametrize(
    "later",
    [
        ["h(x) = x^3", "h'(x) = 3 x"],
        ["# Problem 2", r"g = x \ln x", r"\frac{dg}{dx} = \ln x + x"],
        ["# Problem 2", "(x + 1)^2 = x^2 + 3"],
    ],
)
def test_an_old_root_confirms_no_formula(equations, later):
    assert equations("f(x) = x^2 - 2 x", "f'(x) = 2 x - 2 = 0", *later)[-1].verdict != "holds"


def test_sides_that_vanish_by_a_definition_confirm_nothing(equations):
    step = r"S = \sum_i 2 (y_i - m x_i - b) x_i = 7 \sum_i (y_i - m x_i - b)"
    assert equations("y_i = m x_i + b", step)[-1].verdict != "holds"


def test_a_dual_has_every_condition_put_in(equations):
    start = r"L = \frac12 w^2 - w \sum_i a_i x_i - b \sum_i a_i"
    conditions = [
        r"\frac{\partial L}{\partial w} = w - \sum_i a_i x_i = 0 \Rightarrow w = \sum_i a_i x_i",
        r"\frac{\partial L}{\partial b} = -\sum_i a_i = 0",
    ]
    verdicts = [
        equations(start, *conditions, f"{start} = {end}")[-1].verdict for end in ("-w^2 / 2", "w^2 / 2")
    ]
    assert verdicts[0] == "holds" != verdicts[1]


@pytest.mark.parametrize(
    "lines",
    [
        [r"\sin y = x", r"\Rightarrow \cos y = \sqrt{1 - x^2}"],
        [r"g(w) \approx 0"],
        ["r = a b", r"\frac{dr}{dt} = 0"],
        ["x = 2", "y = 1", "x^2 + y^2 = x^2 + (5 - 2 x)^2"],
        ["V = a r^2", r"\frac{dF}{dr} = 2 r - \frac{V}{r^2} = 0", "a = 2 r", "r = 9.99"],
        ["f = u^2", r"\frac{\partial f}{\partial b} = q(b) = 0"],
        ["f = u^2", r"g = \frac{\partial f}{\partial x}", "3 g = 0"],
    ],
)
def test_the_numbers_of_a_test_confirm_no_equation(equations, lines):
    assert equations(*lines)[-1].verdict != "holds"


def test_a_name_is_not_confirmed_by_its_repetition(equations):
    findings = equations("g = a + b", "!Once more,", "g = b + a")
    assert [finding.verdict for finding in findings] == ["definition", "holds"]
