"""Results that are kept, because the same expressions come up again and again within one job."""

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

_P = ParamSpec("_P")
_T = TypeVar("_T")
_MOST_RESULTS = 1 << 15  # of one function
_clearers: list[Callable[[], None]] = []


def memoized(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """For a pure function of hashable arguments."""
    kept = lru_cache(_MOST_RESULTS)(function)
    _clearers.append(kept.cache_clear)
    return cast(Callable[_P, _T], kept)


def forget() -> None:
    """Drop all that is kept. It would be of little use to another job, and slows every garbage collection."""
    for clear in _clearers:
        clear()
