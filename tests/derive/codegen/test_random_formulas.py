"""Seeded random formulas: generated code against the reference evaluator."""

from random import Random

import numpy as np
import pytest
from sympy import Integer, Rational, S, exp, floor, log, pi, sqrt

from derive.codegen import build_function, module_source
from derive.core.elementary import BY_SPELLING, ELEMENTARY, Absolute, Sigmoid, Tanh
from derive.core.evaluator import Undefined
from derive.core.formula import Definition, Formula, Recurrence
from derive.core.nodes import (
    Along,
    Cases,
    Delta,
    Determinant,
    Entry,
    Guard,
    Index,
    Inverse,
    Label,
    Largest,
    Product,
    Size,
    Stopped,
    Total,
    first_of,
    fresh,
    last_of,
)
from derive.runtime import blocks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

M, C, THREE = Size("m"), Size("C"), Integer(3)
K = Size("K", first=S.Zero)
VALID, STRIDED = Size("V", length=M - K + 1), Size("R", length=floor((M - K) / 2) + 1)
BLOCKS = Size("P", length=M * C)
LENGTHS = {M: 5, C: 4, THREE: 3, K: 2, VALID: 4, STRIDED: 2, BLOCKS: 20}
LABELS = {"y": (M,), "o": ()}
INPUTS = {"s": (), "u": (M,), "v": (C,), "X": (M, C), "Y": (C, M), "Q": (C, C), "T": (M, THREE, C)}
EVERYWHERE = "exp expm1 sigmoid softplus sin cos arctan sinh cosh tanh sech arsinh erf erfc ndtr"
SMOOTH = [BY_SPELLING[spelling] for spelling in EVERYWHERE.split()]
KINKED = [function for function, row in ELEMENTARY.items() if row.kink]


def entry(name, shape):
    return Entry(name, *(Index("ijk"[axis], size) for axis, size in enumerate(shape)))


class RandomFormula:
    inputs, sizes = INPUTS, [M, M, C, C, THREE]

    def __init__(self, seed):
        self.random, self.shapes = Random(seed), dict(self.inputs)
        definitions = [self.definition(name) for name in "abcd"]
        inputs = {name: entry(name, shape) for name, shape in self.inputs.items()}
        self.formula, self.outputs = Formula(inputs, tuple(definitions[:-1])), definitions[-2:]

    def definition(self, name):
        defined = entry(name, self.random.choices(self.sizes, k=self.random.choice([0, 1, 1, 2, 2, 3])))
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


class SelectingFormula(RandomFormula):
    """With guards, labels, shifted indices, parts of axes, inverses and a recurrence."""

    inputs, sizes = (
        INPUTS | {"w": (K,), "g": (VALID,), "G": (STRIDED, C), "B": (BLOCKS,)},
        [M, M, C, C, K, VALID, STRIDED],
    )

    def __init__(self, seed):
        self.random, self.shapes = Random(seed), dict(self.inputs)
        first, recurrences = self.definition("a"), ()
        if seed % 3:
            definitions = [first, *(self.definition(name) for name in "bc")]
        else:
            members, recurrences = self.recurrence()
            definitions = [first, *members, self.definition("c")]
        inputs = {name: entry(name, shape) for name, shape in (self.inputs | LABELS).items()}
        self.formula = Formula(inputs, tuple(definitions), recurrences=recurrences)
        self.outputs = [definitions[-2], self.definition("d")]

    def recurrence(self):
        choose, t, i, k = self.random.choice, Index("t", M), Index("i", C), fresh(C)
        way, axis, s = choose([1, 1, -1]), choose([0, 1]), fresh(M)

        def state(name, step, index):
            return Entry(name, *((index, step) if axis else (step, index)))

        def part():
            return self.expression([t, i], choose([0, 1]))

        last = state("h", t - way, i)
        inner = choose(
            [part(), Total.over(Entry("Q", i, k) * state("h", t - way, k), k) + part(), last * part()]
        )
        body = choose(
            [
                lambda: Tanh(state("z", t, i)),
                lambda: part() * last + part(),
                lambda: Cases(Delta(t, S.One if way > 0 else M), part(), last * part() + state("z", t, i)),
                lambda: Cases(Delta(t, S.One if way > 0 else M), S.One, last * part()),
                lambda: (
                    log(Total.over(exp(state("h", t - way, k) + Entry("Q", k, i)), k))
                    + state("h", t - 2 * way, i)
                ),
                lambda: Total.over(
                    Guard(way * s, way * t, "leq") * Tanh(state("z", s, i)) * Entry("u", s), s
                ),
            ]
        )()
        members = [Definition(state("z", t, i), inner), Definition(state("h", t, i), body)]
        self.shapes |= {member.name: member.entry.shape for member in members}
        return members, (Recurrence({"z": axis, "h": axis}, choose([{}, {"h": "v"}]), way < 0),)

    def label(self, size, scope):
        rows = [index for index in scope if index.size == M]
        return Label(Entry("y", self.random.choice(rows)) if rows and size == C else Entry("o"), size)

    def index(self, size, scope):
        choose, luck = self.random.choice, self.random.random()
        alike = [index for index in scope if index.size == size]
        if alike and luck < 0.7:
            return choose(alike)
        if not scope or luck > 0.9:
            return choose([self.label(size, scope), last_of(size), first_of(size) + 1])
        i, j = choose(scope), choose(scope)
        return choose(
            [
                i,
                i + 1,
                i - 1,
                i + j,
                i - j,
                2 * i + j - 2,
                i - 2 * j,
                (i - 1) * C + j,
                (i - j) / 2,
                self.label(size, scope),
            ]
        )

    def guard(self, scope):
        choose = self.random.choice
        i, j = (choose([*scope, *scope, S(2), M]) for _ in "ij")
        relation = choose(["<", "leq", ">", "geq", "=", "neq"])
        if self.random.random() < 0.5:
            return Guard(i, j + choose([0, 0, 1, -2]), relation)
        return choose([Guard(self.leaf(scope), Rational(1, 7), choose("<>")), Delta(i, self.label(C, scope))])

    def expression(self, scope, depth):
        choose = self.random.choice
        if depth <= 0 or self.random.random() < 0.3:
            return super().expression(scope, depth)
        i = choose(scope) if scope else S(2)
        k, other = fresh(choose([i.size if scope else M, *self.sizes[::2]])), fresh(choose(self.sizes))
        row, column = fresh(C), fresh(C)

        def part():
            return self.expression(scope, depth - choose([1, 2]))

        def inner(*more):
            return self.expression(
                [*choose([scope, [j for j in scope if j != i]]), k, *more], depth - choose([1, 2, 3])
            )

        def moving():
            by_value = Guard(Entry("u", k), Entry("u", i), choose(["geq", "<"]))
            by_place = Guard(k, i + choose([0, 0, 1, -1, 3]), choose(["<", "leq", ">", "geq", "neq"]))
            return choose([by_value, by_place, by_place, by_place * self.guard([k])])

        def matrix():
            spread = Tanh(self.expression([*scope[:1], row, column], choose([0, 1])))
            return Along.over(spread + 5 * Delta(row, column), row, column)

        def guarded_log():
            return Guard(value := self.leaf(scope), 0, ">") * log(value + Guard(value, 9, ">")) * part()

        def discounted():
            way, n = choose([1, -1]), fresh(k.size)
            gap, between = (
                way * (i - k),
                Guard(way * k, way * n, choose(["<", "leq"])) * Guard(way * n, way * i, choose(["<", "leq"])),
            )
            weight = choose(
                [
                    Entry("s") ** gap,
                    gap * Entry("s") ** (gap - 1),
                    gap**2 * exp(-gap / 2),
                    Product.over(Cases(between, Entry("u", n), S.One), n),
                ]
            )
            return Total.over(Guard(way * k, way * i, choose(["<", "leq"])) * weight * inner(), k)

        return choose(
            [
                lambda: self.guard(scope) * part() + choose([1, part()]),
                lambda: (1 - self.guard(scope) * self.guard(scope)) * part(),
                lambda: Cases(self.guard(scope), part(), choose([S.Zero, part()])),
                lambda: log(Cases(self.guard(scope), exp(part()), Sigmoid(part()))),
                guarded_log,
                discounted,
                lambda: Stopped(part()) * (i + choose([0, self.label(C, scope)])),
                lambda: Total.over(moving() * inner() * choose([1, exp(inner())]), k),
                lambda: log(1 + Total.over(moving() * exp(inner()), k)),
                lambda: Product.over(Cases(moving(), inner(), S.One), k),
                lambda: (
                    Largest.over(Cases(Guard(k, choose([i + 1, C]), "leq"), inner(), -S.Infinity), k)
                    if first_of(k.size) == 1
                    else part()
                ),
                lambda: Total.over(Guard(i - 1, k, "leq") * Guard(k, i + 1, "leq") * inner(), k),
                lambda: Total.over(
                    Delta(i, choose([2 * k + other, k + other, (k - 1) * C + other])) * inner(other), k, other
                ),
                lambda: Total.over(Delta(i, self.label(i.size if scope else C, [k])) * inner(), k),
                lambda: log(1 + Total.over(Delta(i, self.label(C, [k])) * exp(inner()), k)),
                lambda: Total.over(Entry("w", i - choose([1, 2]) * k) * inner(), k),
                lambda: Total.over(
                    Entry("w", k) * choose([Entry("u", i + k), Entry("g", i - k), Entry("g", (i - k) / 2)]), k
                ),
                lambda: log(Absolute(Determinant(matrix()))) + Determinant(matrix()) / 625,
                lambda: Total.over(
                    Inverse(matrix(), *self.random.sample([self.label(C, []), n := fresh(C)], 2))
                    * self.leaf([*scope, n]),
                    n,
                ),
                lambda: Total.over(
                    Entry("v", m := fresh(C)) * Inverse(matrix(), m, n := fresh(C)) * self.leaf([*scope, n]),
                    m,
                    n,
                ),
            ]
        )()


def check(seed, backend, reference, kind=RandomFormula):
    made, random = kind(seed), np.random.default_rng(seed)
    inputs = {
        name: random.uniform(-1, 1, [LENGTHS[size] for size in shape]) for name, shape in kind.inputs.items()
    }
    if kind is SelectingFormula:
        inputs |= {"y": random.integers(4, size=5), "o": np.array(random.integers(2), float)}
    try:
        expected = reference(made.formula, made.outputs, inputs)
    except Undefined:
        return
    if not all(np.isfinite(want).all() for want in expected):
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
    monkeypatch.setattr("derive.codegen.kernel._LONGEST_COLUMN", 1000 * (seed % 2))
    check(seed, "numpy", reference)


@pytest.mark.parametrize("seed", range(120, 160))
def test_stand_alone_module(seed, reference):
    check(seed, "code", reference)


@pytest.mark.parametrize("seed", range(160, 168))
def test_numba(seed, reference, monkeypatch):
    monkeypatch.setattr("derive.runtime.fused.LEAST_SHARE", 1)
    monkeypatch.setattr("derive.runtime.fused.SHORT_ROW", 1000 * (seed % 2))
    check(seed, "numba", reference)


@pytest.mark.parametrize("seed", range(90))
def test_selecting(seed, reference, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
        monkeypatch.setattr(blocks, "LEAST_COLUMNS", 2)
    check(seed, "numpy" if seed % 5 else "code", reference, SelectingFormula)


@pytest.mark.parametrize("seed", range(90, 99))
def test_selecting_with_numba(seed, reference, monkeypatch):
    monkeypatch.setattr("derive.runtime.fused.SHORT_ROW", 1000 * (seed % 2))
    check(seed, "numba", reference, SelectingFormula)
