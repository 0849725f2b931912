import math
import re

import pytest

from derive.document.breaking import break_lines, sides
from derive.document.mathml import math_tree
from derive.document.widths import math_width
from derive.syntax import parse, tree


def value(node):
    """The value of a formula, with a fixed number for each name."""
    match node:
        case tree.Number(text):
            return float(text)
        case tree.Add(terms):
            return sum(map(value, terms))
        case tree.Negate(operand):
            return -value(operand)
        case tree.Group(_, body):
            return value(body)
        case tree.Fraction(above, below):
            return value(above) / value(below)
        case tree.Root(body, _):
            return complex(value(body)) ** 0.5
        case tree.BigOperator(body=body):
            return 3 * value(body)
        case tree.Script(tree.Group(_, body), None, power):
            return complex(value(body)) ** value(power)
        case tree.Multiply((above, below), ("/",)):
            return value(above) / value(below)
        case tree.Multiply(factors, _) | tree.Juxtaposition(factors):
            return math.prod(map(value, factors))
    return 1 + sum(map(ord, repr(node))) % 97 / 97


def test_a_short_formula_is_left_alone():
    assert break_lines(r"a + \left(b - c\right)", 30) == [r"a + \left(b - c\right)"]


def test_lines_start_at_binary_signs_only():
    lines = break_lines(r"-a^{b-c} \cdot -d + e_{i+1} f g - h = -k l m n", 6.5)
    assert [line[0] for line in lines] == ["-", "+", "="]


def test_a_break_between_terms_is_preferred_to_one_in_a_bracket():
    lines = break_lines(r"a b c d e f g h i j k l m n o + \left(p + q + r + s\right)", 12)
    assert lines[1] == r"+ \left(p + q + r + s\right)"


def test_a_wide_bracket_is_parted():
    lines = break_lines(rf"x \left({' + '.join('abcdefghij')}\right)^2", 12)
    assert lines[0].startswith(r"x \biggl( a") and lines[-1].endswith(r"j \biggr)^2")


def test_a_product_breaks_with_a_times_sign_and_not_after_a_function():
    first, *rest = break_lines(" ".join([r"\log x_i"] * 12), 8)
    assert rest and all(line.startswith(r"\times \log x_i") for line in rest)


def test_brackets_in_words_do_not_count():
    for line in break_lines(" + ".join([r"\text{a) b + (c}"] * 6), 8):
        assert math_tree(line) is not None


def test_sides():
    assert sides(r"\sum_{k=1} x = y = z") == (r"\sum_{k=1} x", "= y = z")
    assert sides("x + y") == ("", "x + y")


@pytest.mark.parametrize("width", [22, 35])
def test_lines_fit_stand_alone_and_keep_the_value(long_formulas, width):
    for latex in long_formulas:
        lines = break_lines(latex, width)
        assert all(math_tree(line) is not None and math_width(line) <= width + 1 for line in lines)
        assert not any(re.search(r"[-+]\s*$", line) for line in lines)
        assert abs(value(parse(" ".join(lines)))) == pytest.approx(abs(value(parse(latex))))
