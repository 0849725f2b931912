"""Measuring and tabulating."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

SHAPES = [(1, 4), (128, 10), (60_000, 10), (256, 256), (4096, 1000), (256, 50_000)]
DTYPES = ["float32", "float64"]
_SECONDS = 0.1  # for each contestant in each round
_ROUNDS = 2


def best_times(calls: Sequence[Callable[[], Any]]) -> list[float]:
    """The shortest time of each call, in seconds. They take turns, so that a busy spell hits them alike."""
    rounds = [[_best_time(call) for call in calls] for _ in range(_ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _best_time(call: Callable[[], Any]) -> float:
    time.sleep(0.12)  # until the idle threads of the library before have stopped spinning
    times, end = [], time.perf_counter() + _SECONDS
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(call: Callable[[], Any]) -> int:
    """The most that Python and NumPy hold at once during the call, beyond what they held before."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def python(*arguments: str, folder: str | None = None) -> bytes:
    """The output of a new interpreter."""
    return subprocess.check_output([sys.executable, *arguments], cwd=folder)


def check_agreement(label: str, ours: Sequence[Any], theirs: Sequence[Any], dtype: str) -> None:
    for mine, other in zip(ours, theirs, strict=True):
        mine, other = np.asarray(mine), np.asarray(other)
        slack = (2e-3 if dtype == "float32" else 1e-9) * np.abs(other).max()
        if mine.shape != other.shape or mine.dtype != dtype or not np.abs(mine - other).max() <= slack:
            raise AssertionError(f"{label}: the results differ")


def micros(seconds: float) -> str:
    return f"{seconds * 1e6:,.1f}" if seconds < 1e-4 else f"{seconds * 1e6:,.0f}"


def header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def summary(label: str, speedups: Iterable[float]) -> None:
    ratios = np.array(list(speedups))
    mean, slower = np.exp(np.log(ratios).mean()), np.count_nonzero(ratios < 1)
    print(f"{label}: {mean:.2f}× in the mean, {ratios.min():.2f}× at worst, {slower} of {len(ratios)} slower")
