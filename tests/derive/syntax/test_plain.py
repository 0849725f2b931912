"""Plain text and NumPy give the same tree as LaTeX."""

import random
from contextlib import suppress

import pytest

from derive.errors import FormulaError
from derive.syntax import MAX_DEPTH, MAX_LENGTH, is_plain, parse, parse_plain
from derive.syntax import tree as t

FUNCTIONS = {"sin", "log", "sum", "max"}
x, y = map(t.Symbol, "xy")
zero, one, two = map(t.Number, "012")


def statements(source):
    return parse_plain(source, FUNCTIONS)


@pytest.mark.parametrize(
    "source", ["x*y", "A @ x", "x.T", "sin(x)", "x1 + x2", "y_hat", "mu", "x[0]", "x*y  # in {0, 1}"]
)
def test_plain_text_is_recognised(source):
    assert is_plain(source)


@pytest.mark.parametrize("source", ["x^T A x", "wx + b", r"\alpha * x", "x_{old} * y", "$x*y$"])
def test_latex_is_not_taken_for_plain_text(source):
    assert not is_plain(source)


@pytest.mark.parametrize(
    ("plain", "latex"),
    [
        ("f = x - y + 2", "f = x - y + 2"),
        ("-x^2", "-x^2"),
        ("2^-x", "2^{-x}"),
        ("x^y^2", "x^{y^2}"),
        ("3 wx^2", "3 w x^2"),
        ("w_1x_1", "w_1 x_1"),
        ("y_hat + alpha", r"\hat{y} + \alpha"),
        ("λ + lambda_", r"\lambda + \lambda"),
        ("W_ij", "W_{ij}"),
        ("|x| <= 1", r"|x| \le 1"),
        ("sum_i x_i", r"\sum_i x_i"),
    ],
)
def test_the_tree_is_that_of_latex(plain, latex):
    assert statements(plain) == (parse(latex),)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("np.sum(x, 0)", t.NamedCall("sum", (x,), (("axis", zero),))),
        ("x.sum(dim=0)", t.NamedCall("sum", (x,), (("axis", zero),))),
        ("max(x, 0)", t.NamedCall("max", (x, zero))),
        ("x.T", t.NamedCall("transpose", (x,))),
        ("x[0, y]", t.NamedCall("[]", (x, zero, y))),
        ("x**2", t.Script(x, None, t.Entrywise(two))),
        ("x @ y * 2", t.Multiply((x, y, two), ("@", ".*"))),
        ("1e-5", t.Number("1e-5")),
    ],
)
def test_programs(source, expected):
    assert statements(source) == (expected,)


def test_imports_comments_and_lines_in_brackets():
    assert statements("import numpy as np\n\ny = (x\n + 1)  # one more\nf = y") == statements(
        "y = (x + 1); f = y"
    )


def test_nodes_know_their_place():
    source = "f = np.log(x) + rate"
    terms = statements(source)[0].members[1].terms
    assert [source[term.start : term.end] for term in terms] == ["np.log(x)", "rate"]


@pytest.mark.parametrize(
    ("source", "message", "rest"),
    [
        ("f = (x + 1", r"expected `\)`", ""),
        ("f = x *", "ends where an expression is expected", ""),
        ("f = x * ] y", "expected an expression", "] y"),
        ("f = x.flags * 2", "not supported", "flags * 2"),
        ("f = x*y + xy", r"write `x\*y`", "xy"),
    ],
)
def test_errors_point_at_the_place(source, message, rest):
    with pytest.raises(FormulaError, match=message) as caught:
        statements(source)
    assert source[caught.value.position :] == rest


@pytest.mark.parametrize("opening", ["(", "np.sin(", "-", "x**", "x[", "x if y else "])
def test_deep_nesting_is_refused(opening):
    with pytest.raises(FormulaError, match=f"more than {MAX_DEPTH} levels"):
        statements(opening * 2_000 + "x")


def test_long_text_is_refused():
    with pytest.raises(FormulaError, match="the limit is"):
        statements("x*" * MAX_LENGTH)


def test_any_text_gives_a_tree_or_a_formula_error():
    words = "x y_i sum_i np sin T shape 2 .5 ( ) [ ] | . , : ; = + - * ** ^ @ ' ! # if else import"
    pieces, choices, read = [*words.split(), " ", "\n"], random.Random(0), 0
    for _ in range(3_000):
        with suppress(FormulaError):
            read += bool(statements("".join(choices.choices(pieces, k=choices.randrange(1, 8)))))
    assert read > 100
