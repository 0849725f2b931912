"""What a step may rest on, and what must not confirm it."""

import pytest

from verify import check_text
from verify.notes.judging import judge


def wrong_lines(findings):
    return [finding.line for finding in findings if finding.verdict == "wrong"]


def test_a_slip_does_not_vanish_at_the_optimum(equations):
    findings = equations(
        r"S = \sum_{i=1}^n (y_i - a)^2",
        r"\frac{\partial S}{\partial a} = 2 \sum_{i=1}^n (y_i - a)",
        r"a = \frac1n \sum_{i=1}^n y_i",
    )
    assert wrong_lines(findings) == [2]


def test_an_equation_is_not_confirmed_by_its_own_solution(equations):
    findings = equations(r"L = \frac12 w^2 - a w", r"\frac{dL}{dw} = w - a = 0", "w = a")
    assert [finding.verdict for finding in findings] == ["definition", "holds", "definition", "holds"]


@pytest.mark.parametrize(
    "lines",
    [
        [r"\pi r^2 h = 1000", r"h = \frac{1000}{\pi r^2}"],
        [r"\frac{G M m}{r^2} = \frac{m v^2}{r}", r"v = \sqrt{\frac{G M}{r}}"],
    ],
)
def test_a_law_is_stated_and_its_solution_follows(equations, lines):
    assert [finding.verdict for finding in equations(*lines)] == ["definition", "holds"]


def test_symmetry_is_a_plainer_condition_than_the_layout(equations):
    findings = equations(
        r"\ell = -\log |\Sigma| - \mathrm{tr}(\Sigma^{-1} S)",
        r"\frac{\partial \ell}{\partial \Sigma} = -\Sigma^{-1} + \Sigma^{-1} S \Sigma^{-1}",
    )
    assert findings[-1].message == "true only if S and Σ are symmetric"


def test_a_shift_the_wrong_way_does_not_hold_where_it_is_zero(equations):
    findings = equations(
        r"y_i = \sum_m w_m x_{i+m}",
        r"\frac{\partial L}{\partial w_m} = \sum_i \frac{\partial L}{\partial y_i} x_{i-m}",
    )
    assert findings[-1].verdict == "unchecked"


@pytest.mark.parametrize(("sign", "verdict"), [("-", "holds"), ("+", "definition")])
def test_an_update_is_compared_with_the_rule_before_it(equations, sign, verdict):
    findings = equations("J = w^2", r"w := w - \eta \frac{dJ}{dw}", rf"w := w {sign} 2 \eta w")
    assert findings[-1].verdict == verdict


@pytest.mark.parametrize("limit", [r"\lim_{h \to 0} \frac{|h|}{h} = 1", r"\lim_{h \to 0} \frac{h}{h^2} = 1"])
def test_a_limit_that_does_not_exist_does_not_hold(equations, limit):
    assert equations(limit)[-1].verdict == "unchecked"


def test_a_fault_in_one_step_leaves_the_others_checked(monkeypatch):
    monkeypatch.setattr(judge, "raised_index", lambda link: 1 / 0)
    first, second = check_text("1 + 1 = 3\n1 + 2 = 3")
    assert (first.verdict, second.verdict) == ("unchecked", "holds")
    assert "a fault in gradsteps" in first.message


def test_a_no_break_space_is_a_space(check):
    text = r"""$$L_i = ln a_i$$ If i = j: $$\frac{\partial L_i}{\partial a_j} = \frac{1}{a_j}$$"""
    plain, copied = ([f.message for f in check(text.replace(" ", space))] for space in " \N{NO-BREAK SPACE}")
    assert plain == copied
    assert plain[-1] == "true only if i = j"


def test_a_label_of_zero_in_one_case_confirms_nothing(check):
    findings = check(r"""
$$p_i = \frac{e^{z_i}}{\sum_k e^{z_k}} \qquad L = -\sum_i t_i \log p_i$$
At the true class $t_i = 1$, and elsewhere $t_i = 0$.
$$\frac{\partial L}{\partial z_j} = -t_j (1 - p_j)$$
$$\frac{\partial L}{\partial z_j} = -(1 - p_j)$$
""")
    assert [finding.message for finding in findings[-2:]] == ["true only if j is the true class"] * 2


def test_a_raised_index_is_found_among_worked_numbers(equations):
    values = [
        r"q = g(z)",
        r"t = \begin{bmatrix} 0 \\ 0 \\ 1 \end{bmatrix}",
        "p = q",
        r"L = -\sum_{k=1}^3 t_k \log p_k",
    ]
    assert equations(*values, r"L = -t^3 \log p_3")[-1].message == "`t^3` is probably a typo for `t_3`"


def test_a_formula_lapses_once_it_is_solved_for_one_of_its_names(equations):
    can = [r"V = \pi r^2 h", r"h = \frac{V}{\pi r^2}", r"A = 2 \pi r^2 + \frac{2 V}{r}"]
    verdicts = [
        equations(*can, rf"\frac{{dA}}{{dr}} = 4 \pi r {sign} \frac{{2 V}}{{r^2}}")[-1].verdict
        for sign in "-+"
    ]
    assert verdicts == ["holds", "wrong"]


def test_an_earlier_solution_does_not_confirm_a_later_one(equations):
    plain = ["X^T X w = X^T y", "w = (X^T X)^{-1} X^T y"]
    ridge = [r"J(w) = \|X w - y\|^2 + \lambda \|w\|^2", r"\nabla J = 2 X^T (X w - y) + 2 \lambda w = 0"]
    tried = [equations(*plain, *ridge, rf"w = (X^T X {sign} \lambda I)^{{-1}} X^T y") for sign in "+-"]
    assert list(map(wrong_lines, tried)) == [[], [5]]


def test_a_prime_goes_with_the_latest_formula(equations):
    findings = equations(
        r"y = x^2 \sin x", r"y' = 2 x \sin x + x^2 \cos x", "y = x^3", "y' = 3 x^2", "y = x^4", "y' = x^3"
    )
    assert [finding.verdict for finding in findings[1::2]] == ["holds", "holds", "wrong"]


def test_what_the_text_says_in_words_is_no_condition(check):
    findings = check(r"""The matrix $\Sigma$ is symmetric.
$$\ell = -\log |\Sigma| - x^T \Sigma^{-1} x$$
$$\frac{\partial \ell}{\partial \Sigma} = -\Sigma^{-1} + \Sigma^{-1} x x^T \Sigma^{-1}$$""")
    assert findings[-1].message.endswith("given that Σ is symmetric")


def test_an_integral_that_is_worked_out_is_unchecked(equations):
    assert equations(r"\int_0^1 3 x^2 dx = 1")[-1].verdict == "unchecked"


def test_a_step_is_shown_beside_the_member_that_it_equals(equations):
    *_, last = equations(r"(x + 1)^2 = \mystery = x^2 + 2 x + 1")
    assert (last.verdict, last.latex) == ("holds", "(x + 1)^2 = x^2 + 2 x + 1")
    assert last.message == "compared with an earlier member of the chain; proved"


def test_a_member_between_equals_is_no_way_past_a_slip(equations):
    findings = equations(r"\frac{d}{dx} (a - x)^2 = -2 (a - X) = 2 x - 2 a")
    assert wrong_lines(findings) == [1]


def test_a_wrong_number_does_not_hold_because_its_name_has_that_value(equations):
    findings = equations("x = 3", "y = x^2", r"y = \sqrt{80} \approx 9.00")
    assert findings[-1].verdict == "wrong"


@pytest.mark.parametrize(("slope", "verdict"), [("3x^2", "holds"), ("u", "conditional"), ("2u", "wrong")])
def test_the_slope_of_a_function_goes_through_the_names_in_it(equations, slope, verdict):
    assert equations("u = x^2", "f(x) = x u", f"f'(x) = {slope}")[-1].verdict == verdict


def test_a_later_gradient_is_not_tested_at_the_optimum(equations):
    start = ["L = (w - a)^2 + w^2", r"\frac{dL}{dw} = 4w - 2a = 0", "w = a/2", "!Descent uses"]
    assert equations(*start, r"\frac{dL}{dw} = 12w - 6a")[-1].verdict == "wrong"


def test_a_case_named_in_passing_confirms_nothing_later(equations):
    findings = equations(
        "!It is least where $q = p$.", "# A bound", r"J = a \log\frac{q}{p} - c = 7 a \log\frac{q}{p} - c"
    )
    assert findings[-1].verdict != "holds"


@pytest.mark.parametrize(("factor", "verdict"), [("-2", "holds"), ("-14", "wrong")])
def test_the_data_do_not_lie_on_the_fitted_line(equations, factor, verdict):
    findings = equations(
        "y = a x + b",
        r"E(a, b) = \sum_i (y_i - (a x_i + b))^2",
        rf"\frac{{\partial E}}{{\partial b}}(a, b) = {factor} \sum_i (y_i - (a x_i + b))",
    )
    assert findings[-1].verdict == verdict


def test_a_test_of_a_hinge_is_no_test_of_whole_numbers(equations):
    findings = equations(
        r"J = \max(0, 1 - y w)",
        r"\frac{dJ}{dw} = \begin{cases} 0 & \max(0, 1 - y w) = 0 \\ -y & \text{otherwise} \end{cases}",
    )
    assert findings[-1].verdict == "holds"


def test_a_slip_does_not_vanish_where_the_gradient_later_does(equations):
    slip = r"\frac{\partial f}{\partial x} = 2 x - 2 x (y - x^2)"
    findings = equations("f(x, y) = x^2 + (y - x^2)^2", slip, "!The second term is least if $y = x^2$.")
    assert findings[1].verdict == "wrong"


def test_the_entries_of_a_given_vector_confirm_a_step(equations):
    vectors = [
        r"t = \begin{bmatrix} 0 \\ 0 \\ 1 \end{bmatrix}",
        r"q = \begin{bmatrix} 0.5 \\ 0.25 \\ 0.25 \end{bmatrix}",
    ]
    findings = equations(*vectors, r"\sum_{k=1}^3 t_k \log q_k = t_3 \log q_3")
    assert findings[-1].verdict == "holds"


def test_a_slip_is_mended_by_the_formula_in_the_new_variable(equations):
    lines = [r"D = \frac12 (v - \log v)", r"s = \log v", r"D = \frac12 (e^s - s)"]
    last = equations(*lines, r"\frac{\partial D}{\partial s} = e^s - 1")[-1]
    assert last.message.startswith("multiply the right side by `1/2`")
