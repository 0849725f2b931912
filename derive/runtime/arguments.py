"""Checks on the arguments of generated functions."""

from functools import lru_cache
from typing import Any

import numpy as np


def as_floats(*unused: Any, **arguments: Any) -> list[Any]:
    """A common dtype, then the arguments in it. It is float32 if no floating-point array is wider; scalars
    count only when there is no such array. `unused` arrays have a say in it too."""
    common = None
    for array in (*arguments.values(), *unused):
        if (
            type(array) is not np.ndarray
            or not array.ndim
            or (common is not None and array.dtype is not common)
        ):
            return _converted(unused, arguments)
        common = array.dtype
    if common is not None and common.char in "fd" and common.isnative:
        return [common.type, *arguments.values()]
    return _converted(unused, arguments)


@np.errstate(all="ignore")
def _converted(unused: tuple[Any, ...], arguments: dict[str, Any]) -> list[Any]:
    arrays, widest, widest_scalar = [], 0, 0
    for name, array in arguments.items():
        if type(array) is float:
            widest_scalar = 8
        else:
            if type(array) is not np.ndarray or array.dtype.kind != "f":
                array = _as_array(name, array)
            kind, width = array.dtype.kind, array.itemsize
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


def remember(seen: dict[Any, Any], form: Any, dtype: Any, *sizes: int) -> None:
    """Keep what the checks found for these shapes and dtypes, if they converted no array."""
    if form and all(part == dtype for part in form if isinstance(part, np.dtype)):
        if len(seen) > 256:
            seen.clear()
        seen[form] = dtype, *sizes


def _as_array(name: str, argument: Any) -> Any:
    if _is_masked(argument):
        raise ValueError(f"{name} has masked entries. Fill them, as in {name}.filled(0), or leave them out")
    try:
        array = np.asarray(argument)
    except ValueError:
        raise ValueError(f"{name} must be an array of numbers, with rows of equal length") from None
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {repr(argument)[:60]}")
    return array


def _is_masked(argument: Any) -> bool:
    if isinstance(argument, list | tuple):
        return not {*map(type, argument)} <= {float, int} and any(map(_is_masked, argument))
    is_subclass = isinstance(argument, np.ndarray) and type(argument) is not np.ndarray
    return is_subclass and np.ma.is_masked(argument)


def as_labels(name: str, argument: Any, count: int | None) -> Any:
    """Whole numbers from 0 up to `count`, as integers."""
    labels = argument if type(argument) is np.ndarray else _as_array(name, argument)
    if labels.dtype == np.intp and labels.size and count is not None:
        unsigned = labels.view(np.uintp)  # in which a negative number is huge
        if unsigned.item(unsigned.argmax()) < count:
            return labels if labels.ndim else labels[()]
    labels = _as_array(name, labels)
    wrong = ~((labels >= 0) & (labels < (np.inf if count is None else np.int64(count))))
    if labels.dtype.kind == "f":
        wrong |= np.floor(labels) != labels
    if np.count_nonzero(wrong):
        place = f" at {np.argwhere(wrong)[0].tolist()}" if labels.ndim else ""
        allowed = "from 0" if count is None else f"from 0 to {count - 1}"
        raise ValueError(f"{name} holds {labels[wrong][0]}{place}, but it must hold whole numbers {allowed}")
    return labels.astype(np.intp, copy=False)[()]


def shape_of(name: str, argument: Any) -> tuple[int, ...] | None:
    if argument is None:
        return None
    return (
        argument.shape
        if hasattr(argument, "shape") and not _is_masked(argument)
        else _as_array(name, argument).shape
    )


def count_of(name: str, argument: Any) -> int | None:
    if argument is None:
        return None
    count = np.asarray(argument)
    if count.ndim or count.dtype.kind not in "fiu" or not (count >= 0 and count % 1 == 0):
        raise ValueError(f"{name} is a size, so it must be a whole number, not {argument!r}")
    return int(count)


@lru_cache(256)
def read_sizes(
    wanted: str,
    *arguments: tuple[str, str, tuple[int, ...] | int | None],
    rules: tuple[tuple[str, str, str, Any], ...] = (),
) -> tuple[int, ...]:
    """The lengths of the `wanted` sizes. Each argument is its name, the sizes of its axes, and its shape:
    None if it was left out, or a number if the argument is itself a size. A rule is a size, those that it
    follows from, and how it does: as text and as a function."""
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
    for tie in rules * len(rules):  # one may give what an earlier one needs
        _follow(found, *tie)
    for size in wanted.split():
        if size not in found:
            ties = [[own, *others.split()] for own, others, *_ in rules if size in (own, *others.split())]
            lacking = {size, *(other for names in ties for other in names if other not in found)}
            sources = " or ".join(name for name, axes, _ in arguments if lacking.intersection(axes.split()))
            raise ValueError(f"the result depends on the size {size}: pass {sources}")
    return tuple(found[size][0] for size in wanted.split())


def _follow(found: dict[str, tuple[int, str]], size: str, others: str, text: str, length_from: Any) -> None:
    """Check that a size follows from the others, or else work out the one of them that is not known."""
    unknown = [other for other in others.split() if other not in found]

    def length(guess: int = 0) -> int:
        return length_from(*(found[other][0] if other in found else guess for other in others.split()))

    facts = ", ".join(
        f"{found[k][1]} gives {k} = {found[k][0]}" for k in (size, *others.split()) if k in found
    )
    if len(unknown) == 1 and size in found and "//" not in text and (slope := length(1) - length(0)):
        found[unknown.pop()] = max(0, (found[size][0] - length(0)) // slope), found[size][1]
    if not unknown and (length() < 0 or found.setdefault(size, (length(), text))[0] != length()):
        raise ValueError(f"the lengths do not fit: {size} must be {text}, and at least 0, but {facts}")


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
