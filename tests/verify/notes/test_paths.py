"""Derivatives that leave a path out, and properties that the text gives in words."""

import pytest

OTHER_WAYS = "true only if the other ways in which the loss depends on this name are left out"
HEADS = ["Q = X A", "K = X B", "V = X C"]


def slope(of, by):
    return rf"\frac{{\partial {of}}}{{\partial {by}}}"


@pytest.mark.parametrize(
    ("lines", "one_path", "rest", "message"),
    [
        (
            ["u = x^2", r"v = \sin x", "L = u v"],
            rf"\frac{{dL}}{{dx}} = {slope('L', 'u')} \frac{{du}}{{dx}}",
            rf" + {slope('L', 'v')} \frac{{dv}}{{dx}}",
            "true only if v is held constant",
        ),
        (
            ["u = x^2", "L = u x"],
            rf"\frac{{dL}}{{dx}} = {slope('L', 'u')} \frac{{du}}{{dx}}",
            " + u",
            OTHER_WAYS,
        ),
        (
            [*HEADS, f"{slope('L', 'C')} = X^T {slope('L', 'V')}"],
            f"{slope('L', 'X')} = {slope('L', 'Q')} A^T + {slope('L', 'K')} B^T",
            f" + {slope('L', 'V')} C^T",
            OTHER_WAYS,
        ),
        ([*HEADS, "dC = X^T dV"], "dX = dQ A^T + dK B^T", " + dV C^T", OTHER_WAYS),
    ],
)
def test_a_chain_rule_holds_only_with_every_path(equations, lines, one_path, rest, message):
    assert equations(*lines, one_path + rest)[-1].verdict == "holds"
    assert equations(*lines, one_path)[-1].message == message


def test_the_next_layer_of_a_list_is_no_second_path(equations):
    findings = equations(
        "a = 2 x",
        f"{slope('L', 'x')} = 2 {slope('L', 'a')}",
        "b = x^3",
        f"{slope('L', 'x')} = 3 x^2 {slope('L', 'b')}",
    )
    assert [finding.verdict for finding in findings] == ["definition", "holds"] * 2


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("The fence has a fixed length.", "conditional"),
        ("Here $P$ is a constant.", "conditional"),
        ("Here $c$ is a constant.", "wrong"),
        ("That is the fence.", "wrong"),
    ],
)
def test_a_name_may_be_fixed_in_words(equations, words, verdict):
    lines = ["P = 2 x + 2 y", f"!{words}", "A = x (P / 2 - x)"]
    step = equations(*lines, r"\frac{dA}{dx} = \frac{P}{2} - 2 x")[-1]
    assert step.verdict == verdict
    assert verdict == "wrong" or step.message == "true only if P is held constant"
    assert equations(*lines, r"\frac{dA}{dx} = \frac{P}{2} + 2 x")[-1].verdict == "wrong"


def test_a_gradient_may_be_stopped_in_words(equations):
    lines = ["t = r + g w s", r"L = \frac12 (w s - t)^2", "!No gradient flows into the target."]
    step = equations(*lines, f"{slope('L', 'w')} = (w s - t) s")[-1]
    assert step.message == "true only if t is held constant"


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("Let $A$ and $B$ be symmetric.", "holds"),
        (r"Let $\mathbf{A}$ be symmetric. So that it is simple, $B$ is symmetric too.", "holds"),
        ("All matrices are symmetric.", "holds"),
        ("Let $A$ be symmetric.", "conditional"),
    ],
)
def test_only_the_matrices_that_are_named_are_symmetric(equations, words, verdict):
    step = equations(f"!{words}", "f = x^T A x + x^T B x", r"\nabla_x f = 2 A x + 2 B x")[-1]
    assert step.verdict == verdict


def test_an_excuse_is_tested_on_both_branches_of_a_hinge(equations):
    step = equations(r"L = \max(0, 1 - y w^T x)", r"\nabla_w L = -y x")[-1]
    assert step.verdict != "holds"
    assert "true if" not in step.message
    assert "one term" not in step.message


@pytest.mark.parametrize("relation", ["<", r"\le"])
@pytest.mark.parametrize(
    ("loss", "slope_there"),
    [
        (r"\max(0, 1 - y w^T x)", r"\nabla_w L = -y x"),
        (r"\max(0, 1 - y w^T x)", slope("L", "w_j") + " = -y x_j"),
        (r"\max(0, 1 - y w^T x)^2", r"\nabla_w L = -2 y x (1 - y w^T x)"),
    ],
)
def test_an_inequality_picks_a_branch(equations, loss, slope_there, relation):
    branch = f"y w^T x {relation} 1"
    for lines in [rf"{slope_there} \quad \text{{if }} {branch}"], [f"!When ${branch}$:", slope_there]:
        assert {finding.verdict for finding in equations(f"L = {loss}", *lines)} == {
            "definition",
            "unchecked",
        }


def test_a_forward_pass_that_starts_again_has_no_second_path(equations):
    findings = equations("x = (a + b) c", "s = a + b", "x = s c", "ds = c * dx", "da = 1 * ds")
    assert findings[-1].verdict == "holds"


def test_a_covariance_does_not_make_the_data_symmetric(equations):
    lines = [r"X \in \mathbb{R}^{n \times n}", "C = X^T X", "C v = X X v"]
    assert equations("!The covariance is symmetric.", *lines)[-1].verdict != "holds"
    assert equations("!Let $X$ be symmetric.", *lines)[-1].verdict == "holds"


@pytest.mark.parametrize(("sign", "verdict"), [("-", "conditional"), ("+", "wrong")])
def test_one_time_step_of_shared_weights(equations, sign, verdict):
    step = rf"{slope('L', 'w')} = {slope('L', 'h_t')} (1 {sign} h_t^2) h_{{t-1}}"
    last = equations(r"h_t = \tanh(w h_{t-1} + u x_t)", step)[-1]
    assert last.verdict == verdict
    assert (last.message == "true only if hₜ₋₁ is held constant") == (sign == "-")


@pytest.mark.parametrize(("step", "verdict"), [("Q^T Q b = b", "holds"), ("Q Q^T b = b", "conditional")])
def test_orthonormal_columns_need_not_make_a_square(equations, step, verdict):
    assert equations("!Let $Q$ have orthonormal columns.", step)[-1].verdict == verdict


def test_a_diagonal_matrix_is_symmetric(equations):
    lines = ["!Let $W$ be a diagonal matrix.", "f = x^T W x", r"\nabla_x f = 2 W x"]
    assert equations(*lines)[-1].verdict == "holds"


def test_a_condition_is_tried_with_each_of_its_values(equations):
    lines = [r"L = \sum_i y_i \log(t_i e^{b x_i}) - \sum_i t_i e^{b x_i}"]
    step = rf"{slope('L', 'b')} = \sum_i (y_i x_i - e^{{b x_i}} x_i)"
    assert equations(*lines, step)[-1].verdict == "wrong"


@pytest.mark.parametrize(
    ("layout", "step", "verdict"),
    [
        ("denominator", slope("A x", "x") + " = A^T", "holds"),
        ("numerator", slope("A x", "x") + " = A^T", "conditional"),
        ("numerator", slope("a^T x", "x") + " = a^T", "holds"),
        ("denominator", slope("a^T x", "x") + " = a^T", "conditional"),
    ],
)
def test_a_layout_may_be_named_in_words(equations, layout, step, verdict):
    assert equations(f"!We use the {layout} layout.", "c = 1", "# Rules", step)[-1].verdict == verdict


@pytest.mark.parametrize(
    ("words", "step"),
    [
        ("$M$ is a dropout mask", r"\nabla_X \frac12 \|M \odot X\|_F^2 = M \odot X"),
        ("$P$ is an orthogonal projection", r"\nabla_x \|P x\|^2 = 2 P x"),
        ("$A$ is skew-symmetric", r"\nabla_x y^T A x = -A y"),
    ],
)
def test_a_property_in_words_is_used(equations, words, step):
    assert equations(f"!Here {words}.", step)[-1].verdict == "holds"
    assert equations(step)[-1].verdict != "holds"
