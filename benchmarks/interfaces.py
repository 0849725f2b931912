"""Deriving, checking notes, checking gradients and the commands: a small job, and one ten times the size."""

import shlex
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import header, peak_bytes, python, row

Job = Callable[[int, Path], Callable[[], Any]]  # given a size and a folder, it prepares the call to measure

_SECTION = r"""
## Model {n}

The logits are scaled by {n}, and the labels satisfy $\sum_i y_i = 1$.

$$p_i = \frac{e^{{n} z_i}}{\sum_k e^{{n} z_k}}$$

$$L = -\sum_i y_i \log p_i$$

$$\frac{\partial p_i}{\partial z_j} = {n} p_i (\delta_{ij} - p_j) = {n} p_i \delta_{ij} - {n} p_i p_j$$

$$\frac{\partial L}{\partial z_j} = -\sum_i \frac{y_i}{p_i} \frac{\partial p_i}{\partial z_j}
= -{n} \sum_i y_i (\delta_{ij} - p_j) = {n} p_j \sum_i y_i - {n} y_j = {n} (p_j - y_j)$$
"""


def _network(layers: int) -> str:
    lines = [r"h^{[1]}_{ni} = \tanh(\sum_j W^{[1]}_{ij} X_{nj})"]
    for k in range(2, layers + 1):
        inner = rf"\sum_j W^{{[{k}]}}_{{ij}} h^{{[{k - 1}]}}_{{nj}} + b^{{[{k}]}}_i"
        lines.append(rf"h^{{[{k}]}}_{{ni}} = \tanh({inner})" if k < layers else f"z_{{ni}} = {inner}")
    lines += [r"p_{ni} = \frac{e^{z_{ni}}}{\sum_k e^{z_{nk}}}", r"J = -\sum_n \sum_i Y_{ni} \log p_{ni}"]
    return ";".join(lines)


def _deriving(layers: int, folder: Path) -> Callable[[], Any]:
    from derive import differentiate

    return lambda: differentiate(_network(layers), wrt="W^{[1]}").latex()


def _generating(layers: int, folder: Path) -> Callable[[], Any]:
    from derive import differentiate

    derivation = differentiate(_network(layers), wrt="W^{[1]}")
    differentiate("L = x^2", wrt="x").lambdify()  # imports the generator
    return derivation.lambdify


def _notes(sections: int, folder: Path) -> Callable[[], Any]:
    from verify import check_notes

    path = folder / "notes.md"
    path.write_text("".join(_SECTION.replace("{n}", str(n + 2)) for n in range(sections)), "utf-8")

    def call() -> None:
        verdicts = {finding.verdict for finding in check_notes(path)}
        assert "holds" in verdicts and not verdicts & {"wrong", "unchecked"}, verdicts

    return call


def _gradient(parameters: int, folder: Path) -> Callable[[], Any]:
    from verify import assert_gradient

    x = np.random.default_rng(0).normal(size=parameters)
    return lambda: assert_gradient(lambda x: np.log1p(x * x).sum(), lambda x: 2 * x / (1 + x * x), x)


def _measure(job: Job, size: int, memory: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        call = job(size, Path(folder))
        start = time.perf_counter()
        if memory:
            return peak_bytes(call)
        call()
        return time.perf_counter() - start


def _in_new_process(job: Job, size: int, memory: bool) -> float:
    """So that no cache is warm."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, job, size, memory).result()


def _growth(title: str, job: Job, small: int, unit: str) -> None:
    sizes = small, 10 * small
    seconds = [min(_in_new_process(job, size, False) for _ in range(3)) for size in sizes]
    megabytes = [_in_new_process(job, size, True) / 1e6 for size in sizes]
    row(
        title,
        f"{small:,} → {10 * small:,} {unit}",
        f"{seconds[0]:.3f} → {seconds[1]:.3f} s ({seconds[1] / seconds[0]:.1f}×)",
        f"{megabytes[0]:.1f} → {megabytes[1]:.1f} MB ({megabytes[1] / megabytes[0]:.1f}×)",
    )


def _growth_header(title: str) -> None:
    header(title, "job", "size", "time", "peak memory")


def deriving() -> None:
    _growth_header("Deriving")
    _growth("`differentiate`, a tanh network by its first weights", _deriving, 2, "layers")
    _growth("`lambdify` of that", _generating, 2, "layers")


def notes() -> None:
    _growth_header("Checking notes")
    _growth("`check_notes`, 9 equals signs in each section", _notes, 3, "sections")


def gradients() -> None:
    _growth_header("Checking gradients")
    _growth("`check_gradient`", _gradient, 100_000, "parameters")


def commands() -> None:
    header("Commands, from start to exit", "command", "seconds")
    for arguments in (
        ["derive", "--version"],
        ["verify", "--version"],
        ["derive", r"L = \log \sum_i e^{z_i}", "--wrt", "z"],
        ["derive"],
        ["verify"],
    ):
        seconds = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder:
                start = time.perf_counter()
                python("-m", *arguments, folder=folder)
                seconds.append(time.perf_counter() - start)
        row(f"`python -m {shlex.join(arguments)}`", f"{min(seconds):.2f}")
