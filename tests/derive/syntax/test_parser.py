import random

import pytest

from derive.errors import FormulaError
from derive.syntax import MAX_DEPTH, MAX_LENGTH, parse, parse_statements
from derive.syntax import tree as t

x, y, z, i, j, k = map(t.Symbol, "xyzijk")
zero, one, two = map(t.Number, "012")


def side_by_side(*items):
    return t.Juxtaposition(items)


def operator(name):
    return t.Symbol(name, "operator")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x - y + z", t.Add((x, t.Negate(y), z))),
        (r"x y \cdot z / 2", t.Multiply((side_by_side(x, y), z, two), ("cdot", "/"))),
        ("x^{[1]}_{ij}", t.Script(x, side_by_side(i, j), t.Group("[", one))),
        ("x^21", t.Script(x, None, t.Number("21"))),
        (r"\log^2 x", side_by_side(t.Script(operator("log"), None, two), x)),
        (r"\max(0, x)", side_by_side(operator("max"), t.Group("(", t.Sequence((zero, x))))),
        (r"\max_k z", t.BigOperator("max", k, None, z)),
        (r"\sum_k x \cdot y + z", t.Add((t.BigOperator("sum", k, None, t.Multiply((x, y), ("cdot",))), z))),
        ("|x||y|", side_by_side(t.Group("|", x), t.Group("|", y))),
        ("(y|x)", t.Group("(", t.Relation((y, x), ("mid",)))),
        (r"\mathbb{1}", t.Symbol("1", "blackboard")),
        (r"\text{loss}", t.Symbol("loss", "text")),
        (r"\text{by parts}", t.Text("by parts")),
        ("x^*", t.Script(x, None, t.Symbol("*"))),
        (r"\begin{bmatrix} x & y \\ 0 & 1 \\ \end{bmatrix}", t.Matrix(((x, y), (zero, one)))),
        (
            r"\begin{cases} x, & \text{if } i = j \\ 0 & \text{otherwise} \end{cases}",
            t.Cases(((x, t.Relation((i, j), ("=",))), (zero, None))),
        ),
    ],
)
def test_tree(source, expected):
    assert parse(source) == expected


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        ("ŷᵢ − δ² · ℝ", r"\hat{y}_i - \delta^2 \cdot \mathbb{R}"),
        ("Wᵀ λ x\u0304", r"W^T \lambda \bar{x}"),
        (r"\hat{y_i}", r"\hat y_i"),
        (r"\dfrac12", r"\frac{1}{2}"),
        (r"{1 \over 2}", r"\frac{1}{2}"),
        (r"\left\| x \right\| \bigl| y \bigr|", "||x|| |y|"),
        (r"y exp(x) softmax(z)", r"y \exp(x) \operatorname{softmax}(z)"),
        (r"f^{\prime}_i", "f_i'"),
        (r"{\bf x} {\rm loss}", r"\mathbf{x} \mathrm{loss}"),
        (r"\underbrace{x}_{\text{any} ?} + \color{red}{y} \label{a_b} % note", "x + y"),
        (r"x \overset{\text{def}}{=} y", "x := y"),
        (r"\sum_{\substack{k=1 \\ k \ne i}} x", r"\sum_{k=1, k \neq i} x"),
        (r"\arg\max_k z", r"\operatorname*{argmax}_k z"),
        (r"\left\{\begin{array}{ll} 1 & i=j \end{array}\right.", r"\begin{cases} 1 & i=j \end{cases}"),
    ],
)
def test_spellings_agree(spelling, plain):
    assert parse(spelling) == parse(plain)


@pytest.mark.parametrize(
    "source",
    [
        "x = y + 1; z = 2",
        "x = y\n + 1\n\nz =\n 2.",
        "$$x = y + 1$$ $$z = 2$$",
        r"x = y + 1, z = 2",
        r"x = y + 1 \qquad z = 2",
        "\\begin{align*}\n x &= y \\\\ &\\quad + 1, \\\\[2pt]\n z &= 2\n\\end{align*}",
    ],
)
def test_statements(source):
    assert parse_statements(source) == (parse("x = y + 1"), parse("z = 2"))


def test_nodes_know_their_place():
    source = r"a = \frac{\hat{y}_i}{2} + (b)"
    pieces = {source[node.start : node.end] for node in t.walk(parse(source))}
    assert {source, r"\frac{\hat{y}_i}{2}", r"\hat{y}_i", r"\hat{y}", "(b)"} <= pieces


@pytest.mark.parametrize(
    ("source", "position", "reason"),
    [
        ("a + (b", 4, "never closed"),
        ("a + b)", 5, "never opened"),
        ("(a]", 2, "expected `)`"),
        (r"\frac{a}", 0, "lacks its argument"),
        (r"a \foo", 2, r"`\foo` is not supported"),
        ("a +", 3, "ends"),
        ("x^2^3", 3, "two `^`"),
        ("e^-x", 2, "needs braces"),
    ],
)
def test_errors_point_at_the_place(source, position, reason):
    with pytest.raises(FormulaError) as caught:
        parse(source)
    assert caught.value.position == position
    assert reason in caught.value.reason


@pytest.mark.parametrize("opener", ["(", "{", "-", r"\sum ", r"\hat ", "x^{", r"\sqrt[", r"\begin{cases}"])
def test_nesting_is_limited(opener):
    with pytest.raises(FormulaError, match="nested"):
        parse(opener * 2000 + "x")


def test_limits_leave_room():
    assert isinstance(parse("(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH), t.Group)
    assert len(parse("+".join("x" * 5000)).terms) == 5000
    with pytest.raises(FormulaError, match="limit"):
        parse("x" * (MAX_LENGTH + 1))


def test_any_text_gives_a_tree_or_a_formula_error():
    pieces = (
        r"x 12 .5 + - ^ _ { } ( ) | \| ' , . = & \\ \frac \sqrt \sum \hat \text \begin{cases} \end{cases} ² ŷ"
    )
    pieces = [*pieces.split(), r"\left", r"\over", r"\underbrace", r"\bf", r"\max", r"\arg", "\\", "\u0302"]
    generator = random.Random(0)
    read = 0
    for _ in range(5000):
        source = " ".join(generator.choices(pieces, k=generator.randint(1, 7)))
        try:
            read += len(parse_statements(source))
        except FormulaError as error:
            assert 0 <= error.position <= len(source)
    assert read > 100


def test_a_bar_with_a_subscript_restricts():
    restricted = t.Restricted(x, t.Sequence((y, z)))
    assert parse(r"\left. x \right|_{y, z} + \left. x \right|_{y, z}") == t.Add((restricted, restricted))
