"""Limits, which are tested at numbers near their point."""

import pytest


@pytest.mark.parametrize(
    ("limit", "true", "false", "value"),
    [
        (r"\lim_{x \to 0} \frac{\sin 3x}{\sin 5x}", r"\frac35", r"\frac53", "0.6"),
        (r"\lim_{x \to 2} \frac{x^2 - 4}{x - 2}", "4", "0", "4"),
        (r"\lim_{n \to \infty} \frac{3 n + 1}{n + 2}", "3", r"\frac12", "3"),
    ],
)
def test_a_false_value_comes_with_the_right_one(equations, limit, true, false, value):
    assert equations(f"{limit} = {true}")[-1].verdict == "holds"
    (finding,) = equations(f"{limit} = {false}")
    assert finding.verdict == "wrong"
    assert finding.message.startswith(f"the limit is {value},")


@pytest.mark.parametrize("body", [r"\frac{e^{x^4} - 1}{x^4}", r"\frac{\sin x - x + x^3 / 6}{x^5}"])
def test_a_value_that_is_only_rounding_does_not_hold(equations, body):
    assert equations(rf"\lim_{{x \to 0}} {body} = 0")[-1].verdict == "unchecked"


@pytest.mark.parametrize(
    "true",
    [
        r"\lim_{x \to 0} \frac{e^{x^4} - 1}{x^4} = 1",
        r"\lim_{x \to 0^+} x^{0.01} = 0",
        r"\lim_{x \to \infty} \frac{\ln \ln x}{\ln x} = 0",
        r"\lim_{x \to \infty} \frac{x}{x + 10^{40}} = 1",
        r"\lim_{x \to 1} \frac{\log x}{x - 1} = \frac{1}{\ln 10}",
        r"\lim_{x \to 0} \frac{2^x - 1}{x} = 0.69",
    ],
)
def test_slow_or_rounded_limits_raise_no_alarm(equations, true):
    assert equations(true)[-1].verdict != "wrong"
