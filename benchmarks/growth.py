"""Labels, running sums, convolutions and recurrences, at a realistic size and with ten times the work."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.timing import header, peak_bytes, row
from derive import differentiate

_RANDOM = np.random.default_rng(0)


def _normal(*shape: int) -> Any:
    return _RANDOM.standard_normal(shape, np.float32)


def _shares(n: int) -> Any:
    return _RANDOM.random(n, np.float32)


# The formula, the variable, and the arguments for a scale.
CASES: dict[str, tuple[str, str, Callable[[int], dict[str, Any]]]] = {
    "class numbers, 1,024 × 1,000": (
        r"p_{nc} = \frac{e^{z_{nc}}}{\sum_k e^{z_{nk}}}; L = -\frac{1}{N} \sum_{n=1}^N \log p_{n,y_n}",
        "z",
        lambda k: {"z": _normal(1024 * k, 1000), "y": _RANDOM.integers(1000, size=1024 * k)},
    ),
    "embedding, 4,096 of 10,000 × 256": (
        r"h_{nd} = E_{t_n,d}; L = \sum_{n,d} G_{nd} h_{nd}",
        "E",
        lambda k: {
            "E": _normal(10_000 * k, 256),
            "G": _normal(4096 * k, 256),
            "t": _RANDOM.integers(10_000 * k, size=4096 * k),
        },
    ),
    "Cox likelihood, 100,000": (
        r"L = -\sum_i d_i \left(\eta_i - \log \sum_{j: t_j \ge t_i} e^{\eta_j}\right)",
        "eta",
        lambda k: {name: _shares(100_000 * k) for name in ("d", "eta", "t")},
    ),
    "compositing, 100,000": (
        r"C = \sum_{i=1}^N c_i \alpha_i \prod_{j=1}^{i-1} (1 - \alpha_j)",
        "alpha",
        lambda k: {"c": _shares(100_000 * k), "alpha": _shares(100_000 * k) / 1e5},
    ),
    "discounted returns, 100,000": (
        r"G_t = \sum_{k \ge t} \gamma^{k-t} r_k; L = \sum_t (G_t - v_t)^2",
        "gamma",
        lambda k: {"r": _normal(100_000 * k), "v": _normal(100_000 * k), "gamma": 0.99},
    ),
    "convolution, 100,000 × 64": (
        r"y_t = \sum_{k=0}^{K-1} w_k x_{t+k}; L = \sum_t y_t^2",
        "x",
        lambda k: {"x": _normal(100_000 * k), "w": _normal(64)},
    ),
    "convolution, 32 × 32 × 3 × 3 on 64 × 64": (
        r"y_{oij} = \sum_{c,u,v} W_{ocuv} x_{c,i+u,j+v}; L = \sum_{o,i,j} y_{oij}^2",
        "x",
        lambda k: {"x": _normal(32, 64 * k, 64), "W": _normal(32, 32, 3, 3)},
    ),
    "the same with stride 2": (
        r"y_{oij} = \sum_{c,u,v} W_{ocuv} x_{c,2i+u,2j+v}; L = \sum_{o,i,j} y_{oij}^2",
        "x",
        lambda k: {"x": _normal(32, 64 * k, 64), "W": _normal(32, 32, 3, 3)},
    ),
    "recurrent network, 500 steps × 128": (
        r"h_t = \tanh(W h_{t-1} + U x_t); L = \sum_{t=1}^T g_t^\top h_t",
        "W",
        lambda k: {
            "W": _normal(128, 128) / 16,
            "U": _normal(128, 64) / 8,
            "x": _normal(500 * k, 64),
            "g": _normal(500 * k, 128),
            "h_0": _normal(128),
        },
    ),
}


def _measured(call: Callable[[], Any]) -> str:
    times = []
    for _ in range(4):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return f"{1000 * min(times):.1f} ms, {peak_bytes(call) / 1e6:.0f} MB"


def run() -> None:
    header("Structures", "gradient, float32", "NumPy", "ten times", "Numba", "ten times")
    for name, (source, wrt, arguments) in CASES.items():
        derivation, inputs = differentiate(source, wrt=wrt), [arguments(1), arguments(10)]
        functions = map(derivation.lambdify, ("numpy", "numba"))
        cells = [_measured(partial(function, **given)) for function in functions for given in inputs]
        row(name, *cells)
