"""Functions that need no definition: the standard ones, and a stand-in for any that is left unspecified."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from derive.core.elementary import BY_SPELLING, ELEMENTARY
from verify.notes.meaning.terms import Unreadable
from verify.notes.numeric.arrays import Array, Value, data_of, entrywise, from_data, plain
from verify.notes.numeric.inputs import uniform
from verify.notes.numeric.world import Place, World

LOSS_NAMES = {*"LJECc", "cal:L", "cal:J", "ell", "loss", "cost", "Cost", "CE"}


def _logistic(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


# The shared table works with 60 digits. These are too common to wait for it, or are not in it.
_QUICK: dict[str, Callable[[Any], Any]] = {
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "sigma": _logistic,
    "sigmoid": _logistic,
    "logistic": _logistic,
    "relu": partial(np.maximum, 0),
    "sec": lambda x: 1 / np.cos(x),
    "sech": lambda x: 1 / np.cosh(x),
}
_CROSS_ENTROPY = ("CE", "CrossEntropy")
_OF_A_MATRIX: dict[str, Callable[[Any], Any]] = {"tr": np.trace, "trace": np.trace, "det": np.linalg.det}
_OF_ALL_ENTRIES: dict[str, Callable[[Any], Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
    "logsumexp": lambda x: np.log(np.sum(np.exp(x))),
}
_ROWS = {spelling: ELEMENTARY[function] for spelling, function in BY_SPELLING.items()}
_ENTRYWISE: dict[str, Callable[[Any], Any]] = {
    spelling: np.vectorize(row.value, otypes=[float]) for spelling, row in _ROWS.items() if row.arity == 1
} | _QUICK
_WITH_KINKS = {"relu"} | {spelling for spelling, row in _ROWS.items() if row.kink}
_STANDARD = {"softmax", "diag", *_CROSS_ENTROPY, *_ENTRYWISE, *_OF_A_MATRIX, *_OF_ALL_ENTRIES}


def is_standard(label: str) -> bool:
    return label in _STANDARD


def standard(world: World, label: str, arguments: list[Value]) -> Value:
    first, *others = (plain(argument, world.takes) for argument in arguments)
    if label in _WITH_KINKS:
        world.traits.add("kink")
    if label in _CROSS_ENTROPY and len(others) == 1:
        return -float(np.sum(data_of(entrywise(lambda y, p: y * np.log(p), first, others[0], world.takes))))
    if others:
        if label not in ("max", "min"):
            raise Unreadable(f"{label} is given {len(arguments)} arguments")
        pick = np.maximum if label == "max" else np.minimum
        return reduce(lambda one, other: entrywise(pick, one, other, world.takes), others, first)
    if label in _ENTRYWISE:
        result = _ENTRYWISE[label](data_of(first))
        return first.like(result) if isinstance(first, Array) else float(result)
    if not isinstance(first, Array):
        if label == "tr":
            return first
        raise Unreadable(f"{label} needs an array")
    if label in _CROSS_ENTROPY:
        raise Unreadable(f"{label} needs two arguments")
    if label in _OF_ALL_ENTRIES:
        return float(_OF_ALL_ENTRIES[label](first.data))
    return _of_an_array(world, label, first)


def _of_an_array(world: World, label: str, array: Array) -> Value:
    is_matrix = len(array.axes) == 2
    if label == "softmax":
        along = 0 if is_matrix and world.takes("softmax of columns") else -1
        powers = np.exp(array.data - array.data.max(along, keepdims=True))
        return array.like(powers / powers.sum(along, keepdims=True))
    if is_matrix:
        array.axes[0].join(array.axes[1])
    if label == "diag":
        return from_data(np.diag(array.data), array.axes[:1] if is_matrix else array.axes * 2)
    if not is_matrix:
        raise Unreadable(f"{label} needs a matrix")
    return float(_OF_A_MATRIX[label](array.data))


def unspecified(world: World, key: Place, arguments: list[Value]) -> Value:
    """A smooth function with no special property, and values between 0 and 1."""
    world.unknowns.add(key.label)
    phase, first = math.tau * uniform(world.sample.seed, key), plain(arguments[0], world.takes)
    is_loss = key.label.partition("_")[0] in LOSS_NAMES
    if (
        len(arguments) == 1
        and isinstance(first, Array)
        and is_loss == world.takes("scalar function", key.label)
    ):
        return first.like(0.5 + 0.4 * np.sin(phase + (0.5 + uniform(key.label, 0, 0)) * first.data))
    for slot, argument in enumerate(arguments):
        phase += sum(
            (0.5 + uniform(key.label, slot, at)) * x for at, x in enumerate(np.ravel(data_of(argument)))
        )
    return 0.5 + 0.4 * math.sin(phase)
