"""Choose the upstream gradients for which a backward pass is checked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from verify.gradient.arrays import Floats, epsilon, from_reals
from verify.gradient.layer_under_test import LayerUnderTest, Upstream, reals_of
from verify.gradient.objective import random_weights
from verify.gradient.problem import DOMAIN_ERRORS
from verify.gradient.ruling_out import FLOAT32_EPSILON
from verify.gradient.survey import DIRECTIONS, bands
from verify.gradient.trees import Route, leaves, name_of

MOST_OUTPUTS_ALONE = 8
LARGE = 4.0
RARE = 1e-3  # Among many entries, this share can be small by chance.
NUDGE = 1 / 32  # a relative move that even bfloat16 can make


def for_all_outputs(
    outputs: dict[Route, Any], rng: np.random.Generator
) -> Iterator[tuple[str | None, Upstream]]:
    """Upstream gradients, each with the name of the output that it is confined to, if any."""
    first = {route: _held_by(y, _draw(y, rng)) for route, y in outputs.items()}
    yield None, first
    # Of one sign, so that a wrong mean adds up. Larger and opposite, to show a clip or an absolute value.
    has_range = max(map(epsilon, outputs.values())) <= FLOAT32_EPSILON
    factor = np.copysign(LARGE if has_range else 1.0, -next(iter(first.values()))[0])
    yield None, {route: _held_by(y, factor * np.abs(_draw(y, rng))) for route, y in outputs.items()}
    for route, y in list(outputs.items())[:MOST_OUTPUTS_ALONE] if len(outputs) > 1 else ():
        yield name_of(route, "output"), {route: _held_by(y, _draw(y, rng))}


def for_faint_outputs(
    layer: LayerUnderTest, outputs: dict[Route, Any], rng: np.random.Generator
) -> Iterator[Upstream]:
    """Large entries of an output drown small ones, so each smaller range of sizes gets a turn of its own."""
    sizes = _sizes(layer, outputs, rng)
    floor = FLOAT32_EPSILON * min(1.0, sizes.max())
    ends = np.cumsum([reals_of(y).size for y in outputs.values()])[:-1]
    for band in bands(np.maximum(sizes, floor))[1:]:
        if sizes[band].any() and band.size >= RARE * sizes.size:
            chosen = np.split(np.isin(np.arange(sizes.size), band), ends)
            yield {
                route: _held_by(y, _draw(y, rng) * mask)
                for (route, y), mask in zip(outputs.items(), chosen, strict=True)
            }


def _sizes(layer: LayerUnderTest, outputs: dict[Route, Any], rng: np.random.Generator) -> Floats:
    """For each entry of the outputs, its size or its response to the inputs: it may be small by chance."""
    at_x = np.concatenate([reals_of(y) for y in outputs.values()])
    sizes = np.abs(at_x)
    for _ in range(DIRECTIONS):
        nudged = {}
        for name, array in layer.arrays.items():
            values = reals_of(array)
            ordinary = np.abs(values[np.isfinite(values)])
            reach = np.abs(values) + (np.median(ordinary) if ordinary.size else 0.0)
            move = np.nan_to_num(NUDGE * reach * random_weights(rng, values.size), posinf=0.0, neginf=0.0)
            nudged[name] = from_reals(array, values + move)
        try:
            parts = dict(leaves(layer.forward(nudged, wide=False)))
            sizes = np.fmax(
                sizes, np.abs(np.concatenate([reals_of(parts[r]) for r in outputs]) - at_x) / NUDGE
            )
        except DOMAIN_ERRORS:  # also an output of another shape
            continue
    return np.where(np.isfinite(sizes), sizes, 0.0)


def _draw(output: Any, rng: np.random.Generator) -> Floats:
    """An entry that is masked with -inf gets no weight."""
    values = reals_of(output)
    return random_weights(rng, values.size) * np.isfinite(values)


def _held_by(output: Any, weights: Floats) -> Floats:
    """`weights`, rounded to the dtype of `output`."""
    return reals_of(from_reals(output, weights))
