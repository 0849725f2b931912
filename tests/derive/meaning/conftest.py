"""A reading is judged by its value, which the reference evaluator gives with no code generated."""

import inspect
import re
from itertools import product

import numpy as np
import pytest

from derive import FormulaError
from derive.core.elementary import precise
from derive.core.evaluator import Point
from derive.core.names import python_name
from derive.meaning import read_formula


def _draw(random, spec):
    name, lengths, kind = re.fullmatch(r"(\w+):?([\d,]*)(.*)", spec).groups()
    shape = tuple(int(length) for length in lengths.split(",") if length)
    if kind.startswith("<"):
        return name, np.asarray(random.integers(int(kind[1:]), size=shape))
    values = np.asarray(random.uniform(0.2, 0.9, shape) if kind else random.normal(size=shape))
    return name, values + len(values) * np.eye(len(values)) if kind == "!" else values


def _point(formula, arrays):
    """The formula at these arrays, with the first sizes under which they all fit."""
    inputs = {name: (entry, arrays[python_name(name)]) for name, entry in formula.inputs.items()}
    free = [size for size in formula.sizes if size.length is None]
    seen = {
        size: n for entry, array in inputs.values() for size, n in zip(entry.shape, array.shape, strict=True)
    }
    for lengths in product(*([seen[size]] if size in seen else range(1, 9) for size in free)):
        sizes = dict(zip(free, lengths, strict=True))
        empty = Point(formula, sizes, {})
        if all(tuple(map(empty.length, entry.shape)) == array.shape for entry, array in inputs.values()):
            tables = {
                name: {
                    tuple(place.values()): precise.mpf(float(value))
                    for place, value in zip(empty.places(entry.indices), array.flat, strict=True)
                }
                for name, (entry, array) in inputs.items()
            }
            return Point(formula, sizes, tables)
    raise AssertionError(f"the arrays do not fit {formula.inputs}")


def _value_of(source, arrays, wanted=()):
    formula, name = read_formula(source, wanted=wanted)
    ranks = {python_name(name): len(entry.shape) for name, entry in formula.inputs.items()}
    assert ranks == {name: np.ndim(array) for name, array in arrays.items()}, source
    point, entry = _point(formula, arrays), formula.entries[name]
    values = [float(point.value(entry, place)) for place in point.places(entry.indices)]
    return np.reshape(values, [point.length(size) for size in entry.shape])


@pytest.fixture
def value_of():
    """The value of a source, whose inputs must be just the given arrays, by name and number of axes."""
    return _value_of


@pytest.fixture
def check_reading():
    """Compare a source with NumPy at random inputs, of which the first is the one to differentiate by.

    `inputs` is like "W:3,4 x:4 b". A final `+` draws from (0, 1), `!` a matrix with a positive determinant,
    and `<5` whole numbers below 5.
    """

    def check(source, inputs, reference):
        random = np.random.default_rng(0)
        arrays = dict(_draw(random, spec) for spec in inputs.split())
        expected = reference(*(arrays[name] for name in inspect.signature(reference).parameters))
        value = _value_of(source, arrays, wanted=list(arrays)[:1])
        assert value.shape == np.shape(expected)
        np.testing.assert_allclose(value, expected, rtol=1e-9, atol=1e-12)

    return check


@pytest.fixture
def refusal_of():
    def refusal(source):
        with pytest.raises(FormulaError) as caught:
            read_formula(source)
        return caught.value

    return refusal
