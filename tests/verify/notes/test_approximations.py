"""What authors write with `=` though it is not exact: neither wrong, nor vouched for."""

import pytest

SQUARES = r"L = \sum_i (w x_i - y_i)^2"
HALVED = r"\frac{\partial L}{\partial w} = \sum_i (w x_i - y_i) x_i"
SUM = r"- n \log\sigma - \frac{n}{2\sigma^2} (x - \mu)^2"


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([r"0.4 \times 312 = 125"], "roughly"),
        ([r"\frac{1000}{7} = 140"], "roughly"),
        ([r"365 \times 24 \times 3600 = 3 \times 10^7"], "roughly"),
        ([r"\frac{0.092}{0.007} = 12.5"], "roughly"),
        ([r"\sqrt{2} = 1.5"], "roughly"),
        ([r"1153 \cdot 64 = 73.792"], "thousands"),
        (["!Angles are taken modulo 360.", "359 + 2 = 1"], "another arithmetic"),
        ([r"y = (1 + \epsilon)^3 = 1 + 3\epsilon"], "small ϵ"),
        ([r"y = e^x = 1 + x + \frac{x^2}{2}"], "small x"),
        ([rf"\ell = -\frac{{n}}{{2}} \log 2\pi {SUM} = {SUM}"], "added constant"),
        ([SQUARES, HALVED, "!where the factor of 2 is absorbed into the step size."], "may not mean"),
    ],
)
def test_a_loose_step_is_unchecked(equations, lines, reason):
    last = equations(*lines)[-1]
    assert last.verdict == "unchecked"
    assert reason in last.message


@pytest.mark.parametrize(
    "lines",
    [
        [r"7 \times 8 = 57"],
        [r"4 \times 3 = 10"],
        [r"123 \times 45 = 5536"],
        [r"0.001 \times 0.523 = 0.0009"],
        [r"y = (x + 1)^2 = 2x + 1"],
        [r"y = e^x = 1 + x + x^2"],
        [SQUARES, HALVED, "!Next we ignore the bias."],
    ],
)
def test_a_slip_is_not_taken_for_one(equations, lines):
    assert equations(*lines)[-1].verdict == "wrong"


@pytest.mark.parametrize(
    ("printed", "holds"), [("0.67", True), ("0.66", True), ("0.68", False), ("0.65", False)]
)
def test_a_number_is_rounded_or_cut_off(equations, printed, holds):
    assert (equations(rf"\frac{{2}}{{3}} = {printed}")[-1].verdict == "holds") == holds
