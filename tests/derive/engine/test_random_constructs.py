"""Seeded random formulas with one kind of construct in each, at every entry and at other sizes than the
engine's own check takes."""

from inspect import signature
from itertools import islice
from random import Random

import numpy as np
import pytest
from sympy import S, exp, floor, log, sqrt

from derive.core.elementary import Absolute, Maximum, Sigmoid, Sin, Tanh
from derive.core.formula import Definition, Formula, Recurrence
from derive.core.nodes import (
    Along,
    Arbitrary,
    Cases,
    Delta,
    Determinant,
    Entry,
    Guard,
    Index,
    Inverse,
    Label,
    Largest,
    OpaqueFactor,
    Product,
    Size,
    Stopped,
    Total,
    names,
)
from derive.core.sampling import sample_points
from derive.derivation import Derivation

N, C, K = Size("N", ("i", "j")), Size("C", ("c", "d")), Size("K", ("k",), first=S.Zero)
i, j, c, d, k = Index("i", N), Index("j", N), Index("c", C), Index("d", C), Index("k", K)
x, u, W, A = Entry("x", i), Entry("u", i), Entry("W", i, c), Entry("A", c, d)
L = Entry("L")


class Maker:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice

    def smooth(self, *leaves, depth=1):
        """An expression in which every leaf occurs."""
        value, *others = self.random.sample(leaves, len(leaves))
        for other in others:
            value = self.pick([value + other, value * other, value - 2 * other, value * Tanh(other)])
        for _ in range(depth):
            value = self.pick([value, value, Tanh(value), Sin(value), Sigmoid(value), value**2])
        return value

    def relation(self):
        return self.pick(["<", "leq", ">", "geq"])

    def labels(self):
        y, p = Label(Entry("y", i), C), Entry("p", i, c)
        shown = self.pick([exp(W) / Total.over(exp(W), c), self.smooth(W, x), W * x * A.at(y, c)])
        picked = self.pick([
            self.smooth(p.at(i, y), x),
            Total.over((1 - Delta(c, y)) * self.smooth(p, p.at(i, y)), c),
            Total.over(self.smooth(A.at(y, c), p), c),
            Total.over(Delta(y, Label(Entry("y", j), C)) * self.smooth(p.at(j, y), x), j),
        ])  # fmt: skip
        return [(p, shown), (L, Total.over(u * picked, i))], [Entry("y", i)], ()

    def parts_of_axes(self):
        guard = self.pick(
            [*(Guard(j, i + n, self.relation()) for n in (-1, 0, 0, 1)), Guard(u.at(j), u, "geq")]
        )
        inclusive, a = Guard(j, i, self.pick(["leq", "geq"])), Entry("a", i)
        part = self.pick([
            Total.over(guard * self.smooth(x.at(j), self.pick([x, u, j / 3, u.at(j)])), j),
            Total.over(guard * Guard(j, i + 1, "leq") * x.at(j) / 2 ** (i - j), j),
            Product.over(Cases(guard, self.smooth(x.at(j)), S.One), j),
            Product.over(Cases(Guard(j, i, self.relation()), 1 - x.at(j) * u.at(j), S.One), j),
            log(Product.over(Cases(guard, 1 + x.at(j) ** 2, S.One), j)),
            log(Total.over(inclusive * exp(x.at(j)), j)),
            Largest.over(Cases(inclusive, x.at(j) * u.at(j), S.NegativeInfinity), j),
        ])  # fmt: skip
        if self.pick([True, False]):
            return [(L, Total.over(self.smooth(part, x), i))], [], ()
        return [(a, part), (L, Total.over(self.smooth(a, u), i))], [], ()

    def shifts(self):
        stride = self.pick([1, 1, 2])
        t, position = self.pick([
            (t := Index("t", Size("T", length=floor((N - K) / stride) + 1)), stride * (t - 1) + 1 + k),
            (t := Index("t", Size("T", first=K, length=N - K + 1)), t - k),
        ])  # fmt: skip
        w, a, near = Entry("w", k), Entry("a", t), self.pick([1, 2])
        if self.pick([True, True, False]):
            window = Total.over(self.pick([w * x.at(position), self.smooth(w, x.at(position))]), k)
            return [(a, window), (L, Total.over(self.smooth(a, Entry("g", t)), t))], [w, Entry("g", t)], ()
        b, guard = Entry("b", i), Guard(i, N - near, "leq")
        return [(b, self.smooth(x, u)), (L, Total.over(guard * self.smooth(b.at(i + near), b, x), i))], [], ()

    def cases(self):
        a, guard = (
            Entry("a", i),
            Guard(self.pick([x, Absolute(x), x * u]), self.pick([S.Half, u]), self.relation()),
        )
        positive = Guard(x, 0, ">")
        piecewise = self.pick([
            Cases(guard, self.smooth(x), self.smooth(x, u)),
            Cases(positive, sqrt(x) * u, Cases(guard, log(1 - x), x * u)),
            Cases(positive * guard, log(x), self.smooth(x, u)),
            positive * Guard(u, 0, ">") * log(x) + positive * Guard(u, -1, "<") * u * log(x) + x,
            guard * self.smooth(x) + Maximum(x, u * x),
            Total.over(Guard(x.at(j), x, ">") * sqrt(x.at(j) - x) * u.at(j), j),
        ])  # fmt: skip
        return (
            [(a, piecewise), (L, Total.over(self.smooth(a, self.pick([u, x, Total.over(a, i)])), i))],
            [],
            (),
        )

    def inverses(self):
        gram, e = Total.over(W * W.at(i, d), i), Index("e", C)
        body = self.pick(
            [A, A.at(d, c), A + gram, gram + Delta(c, d), Total.over(A.at(c, e) * A.at(e, d), e)]
        )
        matrix, B = Along.over(body, c, d), Entry("B", c, d)
        inverse = Inverse(matrix, c, d)
        scalar = self.pick([S.One, Determinant(matrix), log(Absolute(Determinant(matrix)))])
        value = self.pick([B * A, B * A.at(d, c), B * B.at(d, c), Delta(c, d) * B, Tanh(B)])
        return [(B, inverse), (L, Total.over(value, c, d) + scalar)], [], ()

    def recurrences(self):
        h, z = Entry("h", i, c), Entry("z", i, c)
        mixed = Total.over(A * h.at(i - 1, d), d)
        before = self.pick([mixed, mixed, h.at(i - 1, c), h.at(i - 1, c) * h.at(i - 2, c) + h.at(i - 1, c)])
        step = self.smooth(before, W)
        if is_started := self.pick([True, True, False]):
            inputs, starts = [Entry("s", c)], {"h": "s"}
        else:
            inputs, starts, step = [], {}, Cases(Delta(i, S.One), W * x, step)
        members = self.pick([[(h, step)], [(z, step), (h, Tanh(z) + self.pick([x, z.at(i - 1, c)]))]])
        read = self.pick(
            [h.at(N, c), Total.over(self.smooth(h, u), i), Total.over(h * h.at(i - int(is_started), c), i)]
        )
        recurrence = Recurrence({entry.name: 0 for entry, _ in members}, starts)
        return [*members, *self.pick([[(L, Total.over(read, c))]] * 4 + [[]])], inputs, (recurrence,)

    def stopped(self):
        a = Entry("a", i)
        value = self.pick(
            [x + Stopped(Tanh(x) - x), x / Stopped(Total.over(x**2, i)), self.smooth(x, Stopped(x))]
        )
        return [(a, value), (L, Total.over(self.smooth(a, Stopped(a), u), i))], [], ()

    def arbitrary(self):
        a = Entry("a", i)
        value = Arbitrary("f", [0], self.smooth(x, self.pick([u, Total.over(x, i)])))
        return [(a, value), (L, Total.over(Arbitrary("g", [0, 0], a, self.smooth(x, a)), i))], [], ()


KINDS = ["labels", "parts_of_axes", "shifts", "cases", "inverses", "recurrences", "stopped", "arbitrary"]


def random_case(kind, seed):
    """A formula, the name of its output, and what to differentiate it by."""
    maker = Maker(f"{kind} {seed}")
    lines, more, recurrences = getattr(maker, kind)()
    definitions = tuple(Definition(*line) for line in lines)
    used = set().union(*(names(line.body) for line in definitions), *(r.starts.values() for r in recurrences))
    inputs = {entry.name: entry for entry in [x, u, W, A, *more] if entry.name in used}
    formula = Formula(inputs, definitions, recurrences=recurrences)
    variables = sorted(set(inputs) - {"u", "y"})
    order = 2 if seed % 6 == 5 and kind != "inverses" and not definitions[-1].entry.indices else 1
    return formula, definitions[-1].name, [maker.pick(variables) for _ in range(order)]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_the_slope_at_every_entry(kind, seed):
    d = Derivation.work_out(*random_case(kind, seed))
    for lengths in (4, 2), (1,):
        for given in islice(sample_points(d.given, seed=seed + 1, lengths=lengths), 1):
            # The helpers and the result must have a value wherever the formula has one.
            point = type(given)(d.formula, given.sizes, {name: given.table(name) for name in d.given.inputs})
            for place in point.places(d.derivative.entry.indices):
                expected = float(given.value(d.symbol, place))
                assert float(point.value(d.derivative.body, place)) == pytest.approx(expected, 1e-10, 1e-15)
    assert r"\partial" in d.latex() and "#" not in d.latex() + str(d.matrix_latex()) and "~" not in d.latex()
    assert "\\" not in str(d)
    assert not d.result.has(OpaqueFactor)


@pytest.mark.parametrize(("backend", "seed"), [("numpy", 0), ("numpy", 1), ("numpy", 5), ("numba", 2)])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "arbitrary"])
def test_the_code_computes_the_slope(kind, seed, backend):
    if backend == "numba":
        pytest.importorskip("numba")
    d = Derivation.work_out(*random_case(kind, seed))
    point = next(sample_points(d.given, seed=seed + 1, lengths=(4, 3)))

    def as_array(expr, indices):
        values = [float(point.value(expr, place)) for place in point.places(indices)]
        return np.reshape(values, [point.length(index.size) for index in indices])

    inputs = {name: as_array(entry, entry.indices) for name, entry in d.given.inputs.items()}
    inputs |= {name: inputs[name].astype(int) for name in d.given.labels}
    inputs |= {size.name: length for size, length in point.sizes.items()}
    function = d.lambdify(backend)
    got = function(
        **{name: value for name, value in inputs.items() if name in signature(function).parameters}
    )
    assert got == pytest.approx(as_array(d.symbol, d.derivative.entry.indices), rel=1e-7, abs=1e-9)
