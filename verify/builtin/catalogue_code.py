"""The catalogue's generated code: values against the reference evaluator, derivatives against values."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from derive.catalogue import Item
from derive.core.evaluator import Point
from derive.core.names import python_name
from derive.core.sampling import sample_points
from verify.builtin.checks import (
    Check,
    Outcome,
    Result,
    finite_differences,
    relative_agreement,
    run_all,
    worst,
)

# Different lengths show a mix-up of axes. At length 2, a normalised vector is nearly constant.
LENGTHS = (3, 4, 5, 6)

Wrt = tuple[str, ...]


def results(item: Item) -> list[Result]:
    return run_all(checks(item))


def effort(item: Item) -> int:
    """A rough guide to which entries take longest."""
    return len(item.source) * sum(map(len, item.derivatives))


def checks(item: Item) -> Iterator[Check]:
    """A higher derivative is compared with the one below it, so that one is checked too."""
    every = dict.fromkeys(tuple(wrt[:order]) for wrt in item.derivatives for order in range(1, len(wrt) + 1))
    generated = cache(lambda wrt: _CodeUnderTest(item, wrt))

    def derivative(wrt: Wrt) -> Check:
        def measure() -> Outcome:
            code = generated(wrt)
            lower = generated(wrt[:-1] or wrt)
            if any(fact.on == code.derivation.symbol.wrt.name for fact in code.derivation.given.assumptions):
                # Moving one entry breaks the assumption, as it does a symmetry.
                lower = _CodeUnderTest(replace(item, assume=""), wrt[:-1] or wrt)
                lower.arguments = code.arguments
            return code.check_derivative(lower.derivative if wrt[:-1] else lower.value)

        return Check(f"{item.name}: by {', '.join(wrt)}", measure)

    yield Check(
        f"{item.name}: value",
        lambda: worst(
            (f"beside the derivative by {', '.join(wrt)}", generated(wrt).check_value()) for wrt in every
        ),
    )
    yield from map(derivative, every)


class _CodeUnderTest:
    """The code for one derivative, and a point at which the formula's assumptions hold."""

    def __init__(self, item: Item, wrt: Wrt) -> None:
        (self.derivation,) = item.derive(wrt)
        self.function = self.derivation.lambdify(with_value=True)
        formula = self.derivation.given
        self.point = next(sample_points(formula, lengths=LENGTHS))
        self.arguments: dict[str, Any] = {
            python_name(name): _array(self.point, name) for name in formula.inputs
        }
        self.arguments |= {python_name(size.name): n for size, n in self.point.sizes.items() if size.named}

    def value(self, **moved: np.ndarray) -> np.ndarray:
        return self.function(**self.arguments | moved)[0]

    def derivative(self, **moved: np.ndarray) -> np.ndarray:
        return self.function(**self.arguments | moved)[1]

    def check_value(self) -> Outcome:
        return relative_agreement(self.value(), _array(self.point, self.derivation.value.name))

    def check_derivative(self, of: Callable[..., np.ndarray]) -> Outcome:
        name = python_name(self.derivation.symbol.wrt.name)
        return finite_differences(
            lambda x: of(**{name: x}), lambda x: self.derivative(**{name: x}), self.arguments[name]
        )


def _array(point: Point, name: str) -> np.ndarray:
    table, shape = point.table(name), [point.length(size) for size in point.formula.entries[name].shape]
    return np.array([float(table[position]) for position in sorted(table)]).reshape(shape)
