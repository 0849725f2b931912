"""Seeded random formulas: generated code against the reference evaluator."""

from random import Random

import numpy as np
import pytest
from sympy import Integer, Rational, exp, log, pi, sqrt

from derive.codegen import build_function, module_source
from derive.core.elementary import BY_SPELLING, ELEMENTARY, Sigmoid
from derive.core.evaluator import Undefined
from derive.core.formula import Definition, Formula
from derive.core.nodes import Delta, Entry, Index, Largest, Product, Size, Total, fresh
from derive.runtime import blocks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

M, C, THREE = Size("m"), Size("C"), Integer(3)
LENGTHS = {M: 5, C: 4, THREE: 3}
INPUTS = {"s": (), "u": (M,), "v": (C,), "X": (M, C), "Y": (C, M), "Q": (C, C), "T": (M, THREE, C)}
EVERYWHERE = "exp expm1 sigmoid softplus sin cos arctan sinh cosh tanh sech arsinh erf erfc ndtr"
SMOOTH = [BY_SPELLING[spelling] for spelling in EVERYWHERE.split()]
KINKED = [function for function, row in ELEMENTARY.items() if row.kink]


def entry(name, shape):
    return Entry(name, *(Index("ijk"[axis], size) for axis, size in enumerate(shape)))


class RandomFormula:
    def __init__(self, seed):
        self.random, self.shapes = Random(seed), dict(INPUTS)
        definitions = [self.definition(name) for name in "abcd"]
        inputs = {name: entry(name, shape) for name, shape in INPUTS.items()}
        self.formula, self.outputs = Formula(inputs, tuple(definitions[:-1])), definitions[-2:]

    def definition(self, name):
        defined = entry(
            name, self.random.choices([M, M, C, C, THREE], k=self.random.choice([0, 1, 1, 2, 2, 3]))
        )
        body = self.expression(list(defined.indices), 3)
        self.shapes[name] = defined.shape
        return Definition(defined, body)

    def index(self, size, scope):
        choices = [index for index in scope if index.size == size]
        return self.random.choice(choices) if choices and self.random.random() < 0.95 else Integer(2)

    def leaf(self, scope):
        sizes = {index.size for index in scope}
        fitting = [name for name, shape in self.shapes.items() if set(shape) <= sizes for _ in (0, *shape)]
        name = self.random.choice(fitting + fitting[-4:] + list(self.shapes)[:4])
        return Entry(name, *(self.index(size, scope) for size in self.shapes[name]))

    def expression(self, scope, depth):
        if depth <= 0:
            return self.leaf(scope)
        choose, k = self.random.choice, fresh(self.random.choice([M, C, C, THREE]))

        def part():
            return self.expression(scope, depth - choose([1, 1, 2]))

        def inner():
            return self.expression([*scope, k, k], depth - choose([1, 2]))

        def kinked(function):  # an input as the argument keeps clear of the kink
            return function(
                *(Entry("s") + self.leaf(scope) / n for n in (3, 7)[: ELEMENTARY[function].arity])
            )

        def share():
            logit = inner()
            return Total.over(exp(logit) * Delta(k, self.index(k.size, scope)), k) / Total.over(exp(logit), k)

        return choose(
            [
                lambda: part() + part(),
                lambda: part() - choose([1, 2, Rational(1, 3), pi, M]) * part(),
                lambda: part() * part(),
                lambda: part() / (1 + part() ** 2),
                lambda: part() ** choose([2, 3]),
                lambda: choose(SMOOTH)(part()),
                lambda: kinked(choose(KINKED)) * part(),
                lambda: Sigmoid(part()) ** choose([Entry("s"), Rational(-3, 2), -1]),
                lambda: (2 + part() ** 2) ** choose([Entry("s"), Rational(1, 3), Rational(-1, 2)]),
                lambda: log(exp(part()) + choose([1, exp(part()), part() ** 2])),
                lambda: log(1 - choose([share, lambda: Sigmoid(part())])()),
                lambda: share() * part(),
                lambda: Total.over(inner() * inner(), k) / sqrt(C),
                lambda: Total.over(inner() * (Delta(k, self.index(k.size, scope)) - choose([1, inner()])), k),
                lambda: Total.over(inner() * (1 - Delta(k, self.index(k.size, scope))), k),
                lambda: log(Total.over((1 + inner() ** 2) * exp(inner()), k)),
                lambda: choose([Total, Product, Largest]).over(inner(), k),
            ]
        )()


def check(seed, backend, reference):
    made, random = RandomFormula(seed), np.random.default_rng(seed)
    inputs = {
        name: random.uniform(-1, 1, [LENGTHS[size] for size in shape]) for name, shape in INPUTS.items()
    }
    try:
        expected = reference(made.formula, made.outputs, inputs)
    except Undefined:
        return
    if backend == "code":
        exec(module_source(made.formula, made.outputs, "function", ""), namespace := {})
        function = namespace["function"]
    else:
        function = build_function(made.formula, made.outputs, backend)
    for array in inputs.values():
        array.flags.writeable = False
    results = function(**inputs)
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-8, atol=1e-10 * max(1, np.abs(want).max()), strict=True)
        assert not any(np.shares_memory(got, array) for array in inputs.values())
    assert not np.shares_memory(*results)
    if backend != "numba":  # each dtype is compiled afresh
        single = function(**{name: array.astype(np.float32) for name, array in inputs.items()})
        assert [result.dtype for result in single] == [np.float32] * 2


@pytest.mark.parametrize("seed", range(60))
def test_numpy(seed, reference):
    check(seed, "numpy", reference)


@pytest.mark.parametrize("seed", range(60, 120))
def test_numpy_in_tiny_blocks(seed, reference, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
    monkeypatch.setattr(blocks, "LEAST_COLUMNS", 2)
    check(seed, "numpy", reference)


@pytest.mark.parametrize("seed", range(120, 160))
def test_stand_alone_module(seed, reference):
    check(seed, "code", reference)


@pytest.mark.parametrize("seed", range(160, 168))
def test_numba(seed, reference, monkeypatch):
    monkeypatch.setattr("derive.runtime.fused.LEAST_SHARE", 1)
    monkeypatch.setattr("derive.runtime.fused.SHORT_ROW", 1000 * (seed % 2))
    check(seed, "numba", reference)
