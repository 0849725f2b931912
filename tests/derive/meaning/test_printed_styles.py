"""A random formula, however it is printed, reads back as the same thing or is refused."""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from derive import FormulaError

STYLES = ("careful LaTeX", "terse LaTeX", "plain text", "NumPy")
FORMULAS = 200
SUM, PRODUCT, POWER, ATOM = range(4)


class Printed(NamedTuple):
    """In a template, `{0:2}` is in brackets unless it binds at least as tightly as a power."""

    text: str
    binding: int

    def __format__(self, least):
        return self.text if self.binding >= int(least or SUM) else f"({self.text})"


class Rule(NamedTuple):
    kinds: str  # of the result, then of each operand: scalar, vector or matrix
    value: Callable
    binding: int
    templates: str  # one for each style


RULES = [
    *(Rule(kind * 3, np.add, SUM, "{0} + {1} ; {0}+{1} ; {0} + {1} ; {0} + {1}") for kind in "svm"),
    *(Rule(kind * 3, np.subtract, SUM, "{0} - {1:1} ; {0}-{1:1} ; {0} - {1:1} ; {0}-{1:1}") for kind in "sv"),
    Rule("ss", np.negative, SUM, "-{0:1} ; -{0:1} ; -{0:1} ; -{0:1}"),
    Rule("sss", np.multiply, PRODUCT, r"{0:1} \cdot {1:2} ; {0:1} {1:2} ; {0:1}*{1:2} ; {0:1} * {1:2}"),
    Rule(
        "sss",
        lambda a, b: a / (1 + b**2),
        PRODUCT,
        r"\frac{{{0}}}{{1 + {1:3}^{{2}}}} ; \frac{{{0}}}{{1+{1:3}^2}} ; "
        "{0:1}/(1 + {1:3}^2) ; {0:1} / (1 + {1:3}**2)",
    ),
    Rule("ss", lambda a: a / 2, PRODUCT, r"\frac{{1}}{{2}} {0:2} ; \frac12 {0:2} ; {0:1}/2 ; 0.5 * {0:2}"),
    Rule("ss", np.square, POWER, r"{0:3}^{{2}} ; {0:3}^2 ; {0:3}^2 ; {0:3}**2"),
    Rule(
        "ss",
        lambda a: np.sin(2 * a),
        SUM,
        r"\sin\left(2 \cdot {0:2}\right) ; \sin 2{0:2} ; sin(2*{0:2}) ; np.sin(2 * {0:2})",
    ),
    Rule(
        "ss",
        lambda a: np.exp(-(a**2)),
        POWER,
        r"\exp\left(-{0:3}^{{2}}\right) ; e^{{-{0:3}^2}} ; e^(-{0:3}^2) ; np.exp(-{0:3}**2)",
    ),
    Rule(
        "ss",
        lambda a: np.log(1 + a**2),
        PRODUCT,
        r"\log\left(1 + {0:3}^{{2}}\right) ; \ln(1+{0:3}^2) ; ln(1 + {0:3}^2) ; np.log1p({0:3}**2)",
    ),
    Rule("ss", abs, ATOM, r"\left| {0} \right| ; \left|{0}\right| ; abs({0}) ; np.abs({0})"),
    Rule("svv", np.dot, PRODUCT, r"{0:3}^{{\top}} {1:2} ; {0:3}^T{1:2} ; dot({0}, {1}) ; np.dot({0}, {1})"),
    Rule("sv", np.linalg.norm, ATOM, r"\left\| {0} \right\| ; \|{0}\| ; norm({0}) ; np.linalg.norm({0})"),
    Rule(
        "sv", np.sum, SUM, r"\operatorname{{sum}}\left({0}\right) ; \mathbf 1^T{0:2} ; sum({0}) ; {0:3}.sum()"
    ),
    Rule(
        "sm",
        np.trace,
        POWER,
        r"\operatorname{{tr}}\left({0}\right) ; \text{{tr}}({0}) ; trace({0}) ; np.trace({0})",
    ),
    Rule("vmv", np.matmul, PRODUCT, "{0:1} {1:2} ; {0:1}{1:2} ; {0:1}*{1:2} ; {0:1} @ {1:2}"),
    Rule("vv", lambda v: 3 * v, PRODUCT, "3 {0:2} ; 3{0:2} ; 3*{0:2} ; 3 * {0:2}"),
    Rule("vvv", np.multiply, SUM, r"{0:2} \odot {1:2} ; {0:2}\circ {1:2} ; {0:2} .* {1:2} ; {0:2} * {1:2}"),
    Rule("vv", np.tanh, POWER, r"\tanh\left({0}\right) ; \tanh({0}) ; tanh({0}) ; np.tanh({0})"),
    Rule("mm", np.transpose, POWER, r"{0:3}^{{\top}} ; {0:3}^T ; transpose({0}) ; {0:3}.T"),
    Rule("mmm", np.matmul, PRODUCT, "{0:1} {1:2} ; {0:1}{1:2} ; matmul({0}, {1}) ; {0:1} @ {1:2}"),
]
NAMES = {"s": ("alpha", "rho", "c"), "v": ("x", "y", "z"), "m": ("A", "W")}
SHAPES = {"s": (), "v": (3,), "m": (3, 3)}


def spelled(name, kind, style):
    if style.endswith("LaTeX") and len(name) > 1:
        return f"\\{name} "
    return rf"\mathbf{{{name}}}" if style == "careful LaTeX" and kind != "s" else name


def grown(kind, depth, style, choices, inputs):
    """A random expression and its value. Its names are added to `inputs`."""
    if not depth:
        name = choices.choice(NAMES[kind])
        drawn = np.random.default_rng(choices.randrange(1000)).normal(size=SHAPES[kind])
        return Printed(spelled(name, kind, style), ATOM), inputs.setdefault(name, np.asarray(drawn))
    rule = choices.choice([rule for rule in RULES if rule.kinds[0] == kind])
    operands = [grown(own, choices.randrange(depth), style, choices, inputs) for own in rule.kinds[1:]]
    texts, values = zip(*operands, strict=True)
    template = rule.templates.split(" ; ")[STYLES.index(style)]
    return Printed(template.format(*texts), rule.binding), rule.value(*values)


@pytest.mark.parametrize("style", STYLES)
def test_a_printed_formula_reads_back(style, value_of):
    refused, misread = [], []
    for seed in range(FORMULAS):
        inputs = {}
        printed, expected = grown("s", 5, style, random.Random(seed), inputs)
        try:
            if value_of(f"L = {printed}", inputs) != pytest.approx(expected):
                misread.append(printed.text)
        except AssertionError as error:
            misread.append(str(error))
        except FormulaError:
            refused.append(printed.text)
    assert not misread
    assert len(refused) < FORMULAS / 5, refused
