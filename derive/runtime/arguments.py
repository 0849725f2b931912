"""Checks on the arguments of generated functions.

A stand-alone module gets a copy of the source of those it calls, so each may use only `np` and `lru_cache`.
"""

from functools import lru_cache
from typing import Any

import numpy as np


def as_floats(*unused: Any, **arguments: Any) -> list[Any]:
    """A common dtype, then the arguments in it. It is float32 if no floating-point array is wider; scalars
    count only when there is no such array. `unused` arrays have a say in it too."""
    arrays, widest, widest_scalar = [], 0, 0
    for name, array in arguments.items():
        if type(array) is float:
            widest_scalar = 8
        else:
            try:
                array = np.asarray(array)
            except ValueError:
                raise ValueError(f"{name} must be an array of numbers, with rows of equal length") from None
            kind, width = array.dtype.kind, array.itemsize
            if kind not in "fiub":
                raise ValueError(f"{name} must hold real numbers, not {repr(arguments[name])[:60]}")
            if not array.ndim:
                array, widest_scalar = float(array), max(widest_scalar, width * (kind == "f"))
            elif kind == "f" and width > widest:
                widest = width
        arrays.append(array)
    for array in unused:
        widest = max(
            widest, array.itemsize if isinstance(array, np.ndarray) and array.dtype.kind == "f" else 0
        )
    dtype = np.float32 if (widest or widest_scalar or 8) <= 4 else np.float64
    converted: list[Any] = [dtype]
    for array in arrays:
        converted.append(dtype(array) if type(array) is float else np.asarray(array, dtype))
    return converted


def shape_of(argument: Any) -> tuple[int, ...] | None:
    return None if argument is None else np.shape(argument)


def count_of(name: str, argument: Any) -> int | None:
    if argument is None:
        return None
    count = np.asarray(argument)
    if count.ndim or count.dtype.kind not in "fiu" or not (count >= 0 and count % 1 == 0):
        raise ValueError(f"{name} is a size, so it must be a whole number, not {argument!r}")
    return int(count)


@lru_cache(256)
def read_sizes(wanted: str, *arguments: tuple[str, str, tuple[int, ...] | int | None]) -> tuple[int, ...]:
    """The lengths of the `wanted` sizes. Each argument is its name, the sizes of its axes, and its shape:
    None if it was left out, or a number if the argument is itself a size."""
    found: dict[str, tuple[int, str]] = {}
    for name, axes, given in arguments:
        if given is None:
            continue
        sizes, shape = axes.split(), given if isinstance(given, tuple) else (given,)
        fact = f"{name} has shape {shape}" if isinstance(given, tuple) else f"{name} is {given}"
        expected = f"have shape ({', '.join(sizes)})" if sizes else "be a scalar"
        if len(shape) != len(sizes) or any(
            size.isdigit() and int(size) != length for size, length in zip(sizes, shape, strict=True)
        ):
            raise ValueError(f"{fact}, but it must {expected}")
        for size, length in zip(sizes, shape, strict=True):
            known, source = found.setdefault(size, (length, name))
            if length != known:
                rule = f"it must {expected}, where " if isinstance(given, tuple) else ""
                raise ValueError(f"{fact}, but {rule}{source} gives {size} = {known}")
    for size in wanted.split():
        if size not in found:
            sources = " or ".join(name for name, axes, _ in arguments if size in axes.split())
            raise ValueError(f"the result depends on the size {size}: pass {sources}")
    return tuple(found[size][0] for size in wanted.split())


def check_assumption(error: Any, name: str, argument: Any, assumption: str) -> None:
    """`error` is the gap between the two sides, relative to the size of their terms."""
    given = np.asarray(argument)
    width = given.itemsize if given.dtype.kind == "f" else 8
    stored = 2.0**-10 if width == 2 else 0.0  # float16 is computed on as float32, but was rounded when stored
    summed = (
        2.0**-23 if min(width, error.itemsize) <= 4 else 2.0**-52
    )  # each addition rounds, here and before
    broken = error > 2 * stored + summed * (32 + 4 * max(given.shape or (1,)) ** 0.5)
    if np.count_nonzero(broken):
        place = f" at {np.argwhere(broken)[0].tolist()}" if np.ndim(broken) else ""
        raise ValueError(f"{name} breaks the assumption {assumption}{place}")
