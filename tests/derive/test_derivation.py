import numpy as np
import pytest

from derive import differentiate
from derive.engine.steps import every_step
from verify import assert_gradient

SOFTMAX = r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}};"
CROSS_ENTROPY = SOFTMAX + r"L = -\sum_i y_i \log p_i"
SUMS_TO_ONE = r"\sum_i y_i = 1"

# Losses that are in no catalogue, each with the form that one would write by hand.
LOSSES = {
    "Poisson": (r"r_i = e^{z_i}; L = \sum_i (r_i - y_i \log r_i)", r"r_i - y_i"),
    "log-cosh": (r"L = \sum_i \log \cosh(z_i - y_i)", r"\tanh(z_j - y_j)"),
    "expected reward": (SOFTMAX + r"L = \sum_i p_i y_i", r"p_j (y_j - L)"),
    "reverse KL": (
        SOFTMAX + r"L = \sum_i p_i \log \frac{p_i}{y_i}",
        r"p_j \left(\log\left(\frac{p_j}{y_j}\right) - L\right)",
    ),
    "Gini impurity": (SOFTMAX + r"L = 1 - \sum_i p_i^2", r"2 p_j (1 - p_j - L)"),
    "pairwise logistic": (r"L = \sum_i \log(1 + e^{y_i - z_i})", r"-\sigma(y_j - z_j)"),
    "pseudo-Huber": (r"s_i = \sqrt{1 + (z_i - y_i)^2}; L = \sum_i s_i", r"\frac{z_i - y_i}{s_i}"),
    "Cauchy": (r"r_i = z_i - y_i; L = \sum_i \log(1 + r_i^2)", r"\frac{2 r_i}{1 + r_i^{2}}"),
    "variance": (
        r"\mu = \frac{1}{n} \sum_{i=1}^n z_i; L = \frac{1}{n} \sum_i (z_i - \mu)^2",
        r"\frac{2}{n} (z_j - \mu)",
    ),
    "Dice": (
        r"s = \sum_i z_i + \sum_i y_i; L = \frac{2 \sum_i z_i y_i}{s}",
        r"\frac{2 y_j - L}{s}",
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_losses_come_out_as_by_hand_and_agree_with_finite_differences(name):
    source, expected = LOSSES[name]
    d = differentiate(source, "z")
    assert d.latex().split(" = ", 1)[1] == expected
    function, (z, y) = d.lambdify(with_value=True), np.random.default_rng(1).uniform(0.2, 2, (2, 7))
    others = {"y": y} if "y" in d.formula.inputs else {}
    assert_gradient(lambda z: function(z=z, **others)[0], lambda z: function(z=z, **others)[1], z)


def test_cross_entropy_takes_a_teachers_steps():
    d = differentiate(CROSS_ENTROPY, "z", assume=SUMS_TO_ONE)
    assert d.latex() == r"\frac{\partial L}{\partial z_j} = p_j - y_j"
    assert d.matrix_latex() == r"\frac{\partial L}{\partial z} = p - y"
    assert [step.rule for step in d.chains[-1].steps] == [
        "chain rule",
        "substitute",
        "multiply",
        "collapse a delta",
        "assumption",
    ]
    assert "quotient rule" in [step.rule for step in d.steps]
    assert "derivative of an entry" in [step.rule for step in every_step(d.steps)]
    assert len(d.steps) < 16 and not d.caveats


def test_labels_are_not_assumed_to_sum_to_one():
    assert differentiate(CROSS_ENTROPY, "z").latex().endswith(r"= p_j \sum_i y_i - y_j")


@pytest.mark.parametrize(
    "softmax",
    [
        r"t_i = \exp(z_i); S = \sum_k t_k; p_i = t_i / S",
        r"M = \max_k z_k; p_i = \frac{e^{z_i - M}}{\sum_k e^{z_k - M}}",
        r"p = \operatorname{softmax}(z)",
        r"p_i = \text{softmax}(z)_i",
        r"p_i = \mathrm{softmax}(z_i)",
    ],
)
def test_every_spelling_of_softmax_gives_the_same_stable_result(softmax):
    d = differentiate(softmax + r"; L = -\sum_i y_i \ln p_i", "z", assume=SUMS_TO_ONE)
    assert d.matrix_latex().endswith("= p - y")
    assert d.lambdify()(z=np.array([1000.0, -1000.0]), y=np.array([0.0, 1.0])) == pytest.approx([1, -1])


def test_jacobian_and_hessian():
    jacobian = differentiate(CROSS_ENTROPY, "z", of="p")
    hessian = differentiate(CROSS_ENTROPY, ["z", "z"], assume=SUMS_TO_ONE)
    assert jacobian.latex().endswith(r"= p_i (\delta_{ij} - p_j)")
    assert hessian.matrix_latex().endswith(r"= \operatorname{diag}(p) - p p^\top")


def test_an_assumption_is_not_used_before_differentiating_by_its_input():
    d = differentiate(CROSS_ENTROPY, ["z", "y"], assume=SUMS_TO_ONE)
    assert d.lambdify()(z=np.zeros(2)) == pytest.approx(0.5 - np.eye(2))


def test_symmetry_can_be_assumed():
    source = r"A \in \mathbb{R}^{n \times n}; f = x^T A x"
    assert differentiate(source, "x").matrix_latex().endswith(r"= (A + A^\top) x")
    assert differentiate(source, "x", assume="A = A^T").matrix_latex().endswith(r"= 2 A x")


def test_a_deep_network_gets_one_helper_for_each_layer():
    layers = [rf"h^{{[{k}]}}_i = \tanh(\sum_j W^{{[{k}]}}_{{ij}} h^{{[{k - 1}]}}_j)" for k in range(1, 9)]
    d = differentiate([*layers, r"L = \sum_i g_i h^{[8]}_i"], "W1")
    assert 4 <= len(d.equations()) <= 9
    assert max(map(len, d.equations())) < 200


def test_a_last_line_that_stands_for_the_network_stays_out_of_the_result():
    d = differentiate(r"r = \sqrt{\sum_k x_k^2}; u_i = x_i / r; L = \sum_i g_i u_i", "x")
    assert "L" not in d.latex().split(" = ")[1]


@pytest.mark.parametrize(
    ("source", "place"),
    [
        (r"L = \sum_i \max(0, 1 - x_i)", "$1 - x_i = 0$"),
        (r"L = \sum_i |x_i|", "$x_i = 0$"),
        (r"L = \sqrt{\sum_i x_i^2}", r"$\sum_i x_i^{2} = 0$"),
        (r"L = \sqrt[3]{x}", "$x = 0$"),
        (r"L = \max_i x_i", "tie"),
    ],
)
def test_caveats(source, place):
    (caveat,) = differentiate(source, "x").caveats
    assert place in caveat


def test_a_kink_in_the_data_is_no_caveat():
    assert not differentiate(r"L = \sum_i |y_i| x_i", "x").caveats


def test_a_product_with_a_zero_factor():
    assert differentiate(r"P = \prod_i x_i", "x").lambdify()(x=np.array([2.0, 0.0, 3.0])) == pytest.approx(
        [0, 6, 0]
    )


def test_displays():
    d = differentiate(CROSS_ENTROPY, "z", assume=SUMS_TO_ONE)
    assert "∂L/∂zⱼ = pⱼ − yⱼ" in repr(d) and "quotient rule" in str(d)
    assert "<math" in d._repr_html_()


def test_a_sum_that_leaves_out_a_term_never_computes_it():
    d = differentiate(r"L = \sum_i \sum_{k \neq i} \frac{y_k}{(x_i - x_k)^2}", "y")
    assert d.lambdify()(x=np.array([0.0, 1.0, 2.0])) == pytest.approx([1.25, 2, 1.25])
    d = differentiate(r"L = \sum_i y_i \log \sum_{k \neq i} e^{z_k}", "z")
    assert d.lambdify()(z=np.array([100.0, 0.0, 0.0]), y=np.array([1.0, 0, 0])) == pytest.approx(
        [0, 0.5, 0.5]
    )


def test_a_softmax_in_base_two():
    d = differentiate(
        r"p_i = \frac{2^{z_i}}{\sum_k 2^{z_k}}; L = -\sum_i y_i \log_2 p_i", "z", assume=SUMS_TO_ONE
    )
    assert d.latex().endswith("= p_j - y_j") and "2^{z_i}" in d.printer.statement(d.formula.defined["p"])


def test_a_deep_nest_is_taken_a_few_layers_at_a_time():
    d = differentiate("L = " + r"\frac{1}{1 + " * 30 + "x" + "}" * 30, "x")
    assert max(len(d.printer(step.after)) for step in d.steps) < 1000
