"""One pool of threads, shared by all generated functions."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def processor_count() -> int:
    """Of those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def thread_count() -> int:
    """One for each processor, or the lowest of the usual settings if that is fewer."""
    settings = [os.environ.get(name, "").partition(",")[0].strip() for name in _SETTINGS]
    return min([processor_count(), *(int(text) for text in settings if text.isdecimal() and int(text))])


@cache
def _pool() -> Any:
    from concurrent.futures import ThreadPoolExecutor  # slow to import, and small inputs never need it

    return ThreadPoolExecutor(thread_count() - 1, "gradsteps")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child process inherits no threads


def _submitted(task: Callable[..., Any], share: tuple[int, ...]) -> Any:
    try:
        return _pool().submit(task, *share)
    except RuntimeError:  # once the main thread has ended, a pool can be neither made nor used
        return None


def spread(task: Callable[[int, int], T], rows: int, most: int) -> list[T]:
    """Call task(start, stop) on equal shares of the rows, on at most `most` threads. Results are in order."""
    count = max(1, min(most, rows, thread_count()))
    first, *others = [(rows * k // count, rows * (k + 1) // count) for k in range(count)]
    futures = [_submitted(task, share) for share in others]
    results = [task(*first)]
    for future, share in zip(futures, others, strict=True):
        # If other callers keep the pool busy, do the share here rather than wait.
        results.append(future.result() if future and not future.cancel() else task(*share))
    return results


def helped(task: Callable[[bool], T], helpers: int, unfinished: T) -> T:
    """Call task(True) here and task(False) on so many other threads, for a task that shares out its own work.
    They are waited for only if the result here says that some of that is `unfinished`."""
    futures = [_submitted(task, (False,)) for _ in range(helpers)]
    result = task(True)
    for future in futures:
        if future and not future.cancel() and result == unfinished:
            future.result()
    return result
