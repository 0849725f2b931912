import math
import re

import pytest

SOFTMAX = r"p_i = \frac{e^{z_i}}{\sum_{k=1}^{C} e^{z_k}}"
LOSS = r"L = -\sum_i y_i \log p_i"
JACOBIAN = r"\frac{\partial p_i}{\partial z_j}"
GRADIENT = r"\frac{\partial L}{\partial z_j}"


def verdicts(findings):
    return [finding.verdict for finding in findings]


def test_a_true_step_is_proved(equations):
    definition, step = equations(SOFTMAX, JACOBIAN + r" = p_i (\delta_{ij} - p_j)")
    assert (definition.verdict, step.verdict, step.proved, step.line) == ("definition", "holds", True, 2)


def test_a_matrix_step_is_proved(equations):
    step = equations(r"J = \|X w - y\|^2", r"\nabla_w J = 2 X^T (X w - y)")[-1]
    assert (step.verdict, step.proved) == ("holds", True)


@pytest.mark.parametrize(
    ("lines", "condition"),
    [
        ([GRADIENT + " = p_j - y_j"], "Σy = 1"),
        ([GRADIENT + " = p_j - 1"], "j is the true class"),
        (["# The case i = j", JACOBIAN + " = p_i (1 - p_j)"], "i = j"),
        ([JACOBIAN + r" = -p_i p_j \quad (i \neq j)"], "i ≠ j"),
        (
            [r"S = \sum_k e^{z_k}", r"q_i = e^{z_i} / S", r"\frac{\partial q_i}{\partial z_i} = q_i"],
            "held constant",
        ),
        (["# i = k, j = l", r"\frac{\partial x_{kl}^2}{\partial x_{ij}} = 2 x_{ij}"], " and "),
        ([r"\frac{\partial x^T A x}{\partial x} = 2 A x"], "A is symmetric"),
    ],
)
def test_conditions(equations, lines, condition):
    step = equations(SOFTMAX, LOSS, *lines)[-1]
    assert step.verdict == "conditional"
    assert condition in step.message


@pytest.mark.parametrize(
    ("lines", "repair"),
    [
        ([JACOBIAN + r" = p_i (\delta_{ij} + p_j)"], "`pⱼ` to `−pⱼ`"),
        (["# The case i = j", JACOBIAN + r" = p_i (\delta_{ij} - p_i)"], "`pᵢ` to `pⱼ`"),
        ([r"\frac{\partial}{\partial z_j} \sum_k e^{z_k} = e^{z_i}"], "`zᵢ` to `zⱼ`"),
        ([r"J = \|X w - t\|^2", r"\nabla_w J = 2 X (X w - t)"], "transpose `X`"),
        ([r"J = \frac1m \sum_{n=1}^m x_n^2", r"\frac{\partial J}{\partial x_i} = 2 x_i"], "/m`"),
        ([r"\frac{d}{dx} \frac{1}{1 + x} = -\frac{1}{1 + x}"], "²`"),
    ],
)
def test_a_slip_comes_with_its_repair(equations, lines, repair):
    step = equations(SOFTMAX, *lines)[-1]
    assert step.verdict == "wrong"
    assert repair in step.message


def test_the_counterexample_can_be_redone_by_hand(equations):
    message = equations(r"\frac{d}{dx} \log(1 + x) = \frac{1}{1 - x}")[0].message
    x, left, right = map(float, re.search(r"with x = (.+?), .* is (.+?) and .* side (.+)$", message).groups())
    assert x == round(x, 1)
    assert math.isclose(left, 1 / (1 + x), rel_tol=1e-3)
    assert math.isclose(right, 1 / (1 - x), rel_tol=1e-3)


def test_sizes_are_unequal_in_tests(equations):
    findings = equations(
        r"J = \frac{1}{N} \sum_{n=1}^{N} \sum_{d=1}^{D} X_{nd}",
        r"\frac{\partial J}{\partial X_{ij}} = \frac{1}{D}",
    )
    assert findings[-1].verdict == "wrong"
    assert "`D` to `N`" in findings[-1].message


@pytest.mark.parametrize("last", ["2 a + 2 b", "2 a - 2 b"], ids=["repaired quietly", "carried on"])
def test_one_slip_gives_one_finding(equations, last):
    findings = equations(rf"2 (a + b) = a + b + a + b = 2 (a - b) = {last}")
    assert verdicts(findings) == ["holds", "wrong", "holds"]


def test_a_restated_left_side_inherits_a_slip(equations):
    slope = r"\frac{\partial f}{\partial x}"
    findings = equations("f = x^2 + x", slope + " = 2 x - 1", slope + " = x + x - 1")
    assert verdicts(findings).count("wrong") == 1


def test_a_premise_stands_in_for_a_lost_definition(equations):
    findings = equations(
        SOFTMAX,
        r"\frac{\partial L}{\partial p_i} = -\frac{y_i}{p_i}",
        GRADIENT + r" = \sum_i \frac{\partial L}{\partial p_i} " + JACOBIAN,
        GRADIENT + r" = p_j \sum_i y_i - y_j",
        GRADIENT + r" = p_j \sum_i y_i + y_j",
    )
    assert verdicts(findings) == ["definition", "definition", "holds", "holds", "wrong"]


def test_later_definitions_and_redefinitions(equations):
    slope = r"\frac{\partial f}{\partial x}"
    findings = equations(slope + " = 2 x", "f = x^2", r"f = \log x", slope + " = 1 / x")
    assert verdicts(findings) == ["holds", "definition", "definition", "holds"]


@pytest.mark.parametrize(
    "lines",
    [
        [r"w = w - \eta \nabla_w J"],
        [r"J = (w - 1)^2", r"\frac{\partial J}{\partial w} = 0"],
        ["a x + b = c x"],
        ["x^2 = 4"],
        ["a x = x"],
        ["x y = 1"],
        [r"\sum_i y_i = 1"],
        [r"J = \sum_i x_i^2", r"J = \frac{1}{2} \sum_i x_i^2"],
        [r"\theta_0 + \theta_1 x_1 + \dots + \theta_n x_n = \theta^T x"],
        [r"P(a, b) = P(a | b) P(b) = P(b | a) P(a)"],
    ],
)
def test_what_is_no_identity_is_neither_wrong_nor_true(equations, lines):
    assert equations(*lines)[-1].verdict in ("definition", "unchecked")


def test_sides_that_vanish_for_lack_of_a_link_are_not_vouched_for(equations):
    findings = equations("L = u^2", r"\frac{\partial L^2}{\partial w} = 3 L \frac{\partial L^2}{\partial w}")
    assert findings[-1].verdict != "holds"


@pytest.mark.parametrize(("printed", "verdict"), [("0.090", "holds"), ("0.09", "holds"), ("0.009", "wrong")])
def test_worked_numbers(equations, printed, verdict):
    findings = equations(
        "z = [1, 3, 2]",
        r"t = e^z = [2.72, 20.09, 7.39]",
        r"\sum_j t_j = 30.19",
        rf"\frac{{t}}{{30.19}} = [{printed}, 0.665, 0.245]",
    )
    assert verdicts(findings) == ["definition", "definition", "holds", "holds", verdict]


def test_a_superscript_for_a_subscript(equations):
    findings = equations(
        "y = [0, 1, 0]", "q = [0.5, 0.3, 0.2]", r"L = -\sum_j y_j \log q_j", r"L = -y^2 \log q_2"
    )
    assert findings[-1].verdict == "wrong"
    assert "`y^2` is probably a typo for `y_2`" in findings[-1].message


@pytest.mark.parametrize(("exponent", "expected"), [("-z", ["holds"]), ("z", ["wrong"])])
def test_a_solution_is_put_into_its_equation(equations, exponent, expected):
    findings = equations(r"\log \frac{p}{1 - p} = z + b", rf"p = \frac{{1}}{{1 + e^{{{exponent} - b}}}}")
    assert [verdict for verdict in verdicts(findings) if verdict != "definition"] == expected


def test_comments_silence_and_assume(equations):
    findings = equations(
        SOFTMAX,
        LOSS,
        r"<!-- gradsteps: assume \sum_i y_i = 1 -->",
        GRADIENT + " = p_j - y_j",
        "<!-- gradsteps: ignore -->",
        "(a + b)^2 = a^2 - 2 a b + b^2",
        r"\log(a b) = \log a - \log b",
    )
    assert verdicts(findings) == ["definition", "definition", "holds", "unchecked", "wrong"]
    assert [finding.silenced for finding in findings] == [False, False, False, True, False]


@pytest.mark.parametrize(
    "claim",
    [
        r"\frac{d}{dx} x \log x = \log x",
        r"\sum_k w_k x_{i+k} = \sum_k w_k x_{i-k}",
        r"\sqrt{x^2} = x",
        r"\max(x, -5) = x",
        r"10^{-20} x = 2 \cdot 10^{-20} x",
    ],
)
def test_what_is_false_somewhere_does_not_hold(equations, claim):
    assert equations(claim)[-1].verdict != "holds"


def test_a_wrong_derivative_needs_no_repair_and_comes_with_the_right_one(equations):
    step = equations(r"f(x) = \sin(x^3)", r"f'(x) = \cos(x^3)")[-1]
    assert step.verdict == "wrong"
    assert "3x² cos(x³)" in step.message


def test_a_condition_is_not_lost_in_the_next_step(equations):
    findings = equations(SOFTMAX, LOSS, GRADIENT + " = y_j p_j - y_j", GRADIENT + " = y_j (p_j - 1)")
    assert verdicts(findings)[2:] == ["conditional", "conditional"]


def test_a_layer_is_the_same_with_and_without_its_brackets(equations):
    findings = equations("t = e^{z^{[L]}}", "z^{L} = [0, 1]", r"\sum_j t_j = 3.72")
    assert findings[-1].verdict == "holds"


@pytest.mark.parametrize(
    "claim",
    [
        r"\max(0, f(x)) = f(x)",
        r"\max(0, 1 - f(x)) = 1 - f(x)",
        r"\min(5, f(x)) = f(x)",
        r"\min(e^x, 100) = e^x",
        r"\max(|x|, 10^{-8}) = |x|",
        r"\min(1, \frac{c}{\|g\|}) g = \frac{c}{\|g\|} g",
        r"\min(1, \frac{c}{\|g\|}) g = g",
    ],
)
def test_a_far_branch_is_reached(equations, claim):
    assert equations(f"y = {claim}")[-1].verdict == "unchecked"


@pytest.mark.parametrize("claim", [r"\arcsin(\sin x) = x", r"\sqrt{1 - \sin^2 x} = \cos x"])
def test_an_angle_is_recovered_on_part_of_the_circle(equations, claim):
    assert equations(f"y = {claim}")[-1].message == "true only if its angles are acute"


@pytest.mark.parametrize(
    "claim", ["f(x + y) = f(x) + f(y)", r"1.5 \times 2.5 = 3.85", r"2000 \cdot 1.05^{10} = 3300"]
)
def test_a_generous_reading_confirms_nothing(equations, claim):
    assert equations(claim)[-1].verdict != "holds"


def test_positive_numbers_are_not_always_enough(equations):
    assert equations(r"\frac{d}{dx} |x - 5| = -1")[-1].verdict != "conditional"


def test_another_base_is_named(equations):
    assert "base 10" in equations(r"\log 1000 = 3")[-1].message


@pytest.mark.parametrize("left", [r"\frac{\partial a^T x}{\partial x}", r"\nabla_x a^T x"])
def test_the_vector_of_an_inner_product_is_no_single_number(equations, left):
    assert verdicts(equations(f"{left} = a")) == ["holds"]
    assert verdicts(equations(f"{left} = a^T")) == ["conditional"]


def test_a_repair_keeps_a_matrix_a_matrix(equations):
    (finding,) = equations("(A x)^T = A^T x^T")
    assert finding.message.startswith("swap `Aᵀ` and `xᵀ`")
