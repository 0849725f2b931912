"""Seeded random formulas: the derivative, its code and both printed forms against the reference evaluator."""

from random import Random

import numpy as np
import pytest

from derive import differentiate
from derive.core.evaluator import Point
from derive.core.names import python_name
from derive.core.nodes import free_indices
from derive.core.sampling import sample_points
from derive.engine.helpers import used_helpers
from derive.meaning import read_formula

SIZES = {"i": "C", "n": "m"}
UNARY = [
    r"\tanh(%s)",
    r"\sigma(%s)",
    r"\sin(%s)",
    r"\operatorname{softplus}(%s)",
    r"\operatorname{erf}(%s)",
    r"\left|%s\right|",
    r"\max(0, %s)",
    r"\log(1 + e^{%s})",
    r"\sqrt{1 + (%s)^2}",
    r"(%s)^2",
    r"\frac{1}{1 + e^{%s}}",
]
BINARY = ["(%s + %s)", "(%s - 2 (%s))", "(%s)(%s)", r"\frac{%s}{1 + (%s)^2}"]


def expression(random, arrays, scope, depth):
    """`arrays` gives the kind of each axis of each name, and `scope` the kind of each index letter."""

    def letter(kind):
        return random.choice([name for name in scope if scope[name] == kind])

    def part():
        return expression(random, arrays, scope, depth - 1)

    choice = random.randrange(9) if depth else 0
    if choice == 0:
        name = random.choice([name for name, axes in arrays.items() if set(axes) <= set(scope.values())])
        return name + (f"_{{{''.join(map(letter, arrays[name]))}}}" if arrays[name] else "")
    if choice < 4:
        return random.choice(BINARY) % (part(), part())
    if choice < 6:
        return random.choice(UNARY) % part()
    if choice == 6 and "i" in scope.values():
        return rf"\operatorname{{softmax}}(x)_{letter('i')}"
    kind, bound = random.choice("iin"), next(name for name in "klrs" if name not in scope)
    body = expression(random, arrays, {**scope, bound: kind}, depth - 1)
    return rf"\left(\sum_{{{bound}=1}}^{{{SIZES[kind]}}} {body}\right)"


def random_source(seed):
    random, arrays = Random(seed), {"x": "i", "y": "i", "W": "in", "c": ""}
    lines = [r"x, y \in \mathbb{R}^C; W \in \mathbb{R}^{C \times m}; c \in \mathbb{R}"]
    for name in "ab"[: random.randrange(3)]:
        axes = random.choice(["", "i", "in"])
        start = {"": "c", "i": "x_i", "in": "W_{in} x_i"}[axes]
        rest = expression(random, arrays, {axis: axis for axis in axes}, 2)
        lines.append(f"{name}{f'_{{{axes}}}' if axes else ''} = {start} {random.choice('+ ')} ({rest})")
        arrays[name] = axes
    last = expression(random, arrays, {"i": "i"}, 3)
    return "; ".join([*lines, rf"L = \sum_i \sum_n W_{{in}}^2 c (x_i^3 + 3 y_i ({last}))"])


def as_array(point, expr, indices):
    values = [float(point.value(expr, place)) for place in point.places(indices)]
    return np.reshape(values, [point.length(index.size) for index in indices])


def value_of(source, inputs):
    """The value of the last definition, by the evaluator alone."""
    formula, last = read_formula(source)
    lengths = {
        size: length
        for name, entry in formula.inputs.items()
        for size, length in zip(entry.shape, inputs[name].shape, strict=True)
    }
    tables = {
        name: {tuple(k + 1 for k in at): float(x) for at, x in np.ndenumerate(inputs[name])}
        for name in formula.inputs
    }
    entry = formula.entries[last]
    return as_array(Point(formula, lengths, tables), entry, entry.indices)


@pytest.mark.parametrize("seed", range(40))
def test_random_formula(seed):
    source = random_source(seed)
    d = differentiate(source, ["x", "x"] if seed % 10 == 0 else "W" if seed % 4 == 1 else "x")
    point = next(sample_points(d.given, seed=seed + 1, lengths=(4, 3)))
    inputs = {name: as_array(point, entry, entry.indices) for name, entry in d.given.inputs.items()}
    expected = pytest.approx(as_array(point, d.symbol, d.derivative.entry.indices), rel=1e-8, abs=1e-10)

    keywords, module = {python_name(name): value for name, value in inputs.items()}, {}
    exec(d.code(), module)
    assert d.lambdify()(**keywords) == expected
    assert module["gradient"](**keywords) == expected

    written = [d.derivative, *used_helpers(d.formula, d.derivative.body)]
    is_readable = all(set(line.entry.indices) == free_indices(line.body) for line in written)
    letters = "".join(index.name for index in d.derivative.entry.indices)
    for equations, left in (d.equations(), f"Z_{{{letters}}}"), (d.matrix_equations(), "Z"):
        # The reader refuses an index on the left side only, and knows no entrywise power of a matrix.
        if equations and is_readable and r"^{\odot" not in "".join(equations):
            *helpers, result = equations
            derivative, right = result.split(" = ", 1)
            row = f"_{letters[0]}" * (left == "Z" and "_" in derivative)
            printed = [source, *helpers, f"{left}{row} = {right}"]
            assert value_of(printed, inputs) == expected


def matrix(random, depth):
    if not depth:
        return random.choice(["X", "X", "A", "S", r"X^\top"])
    first, second = matrix(random, depth - 1), matrix(random, random.randrange(depth))
    return random.choice(
        [f"{first} {second}", f"({first} + {second})", f"({first})^{{-1}}", rf"({first})^\top"]
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_matrix_form_of_random_matrix_algebra_reads_back(seed):
    random = Random(seed)
    outer = [r"\operatorname{tr}(%s)", r"\log|\det(%s)|", r"\det(%s)", r"a^\top %s b", r"\|%s a\|^2"]
    value = random.choice(outer) % f"{matrix(random, 2)} {random.choice(['X', 'X^{-1}'])}"
    source = rf"X, A, S \in \mathbb{{R}}^{{n \times n}}; a, b \in \mathbb{{R}}^n; f = {value}"
    d = differentiate(source, "X", assume=r"S = S^\top" if "S" in value else ())
    point = next(sample_points(d.given, seed=seed + 1, lengths=(3,)))
    inputs = {name: as_array(point, entry, entry.indices) for name, entry in d.given.inputs.items()}
    *helpers, result = d.matrix_equations()
    printed = [source, *helpers, f"Z = {result.split(' = ', 1)[1]} + 0 X"]
    expected = as_array(point, d.symbol, d.derivative.entry.indices)
    assert value_of(printed, inputs) == pytest.approx(expected, rel=1e-8, abs=1e-10)
