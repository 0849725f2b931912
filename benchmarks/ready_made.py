"""`derive.functions` beside the same jobs written with scipy.special; its memory; its import."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import special

from benchmarks import timing
from benchmarks.timing import DTYPES, SHAPES, best_times, header, micros, row, summary
from derive import functions


def _loss(log_p: Any, y: Any) -> Any:
    return -(y * log_p).sum(axis=-1) if y.ndim == 2 else -log_p[np.arange(len(y)), y]


def _gradient(p: Any, y: Any) -> Any:
    if y.ndim == 2:
        return p * y.sum(axis=-1, keepdims=True) - y
    p[np.arange(len(y)), y] -= 1
    return p


def _cost_and_grad(z: Any, y: Any) -> Any:
    log_p = special.log_softmax(z, axis=-1)
    return _loss(log_p, y).mean(), _gradient(np.exp(log_p), y) / len(z)


_WITH_SCIPY = {
    "softmax": lambda z: special.softmax(z, axis=-1),
    "log_softmax": lambda z: special.log_softmax(z, axis=-1),
    "cross_entropy": lambda z, y: _loss(special.log_softmax(z, axis=-1), y),
    "cross_entropy_grad": lambda z, y: _gradient(special.softmax(z, axis=-1), y),
    "cost_and_grad": _cost_and_grad,
}
_JOBS = [
    ("softmax", "none"),
    ("log_softmax", "none"),
    ("cost_and_grad", "dense, confident logits"),
    *product(["cross_entropy", "cross_entropy_grad", "cost_and_grad"], ["dense", "class numbers"]),
]


def _arguments(shape: tuple[int, int], dtype: str, labels: str) -> list[Any]:
    random = np.random.default_rng(0)
    z, numbers = random.normal(size=shape).astype(dtype), random.integers(shape[1], size=shape[0])
    dense = (numbers[:, None] == np.arange(shape[1])).astype(dtype)
    if labels == "dense, confident logits":  # with a probability near 1, its log takes extra passes
        return [z + 20 * np.roll(dense, 1, axis=1), dense]
    return {"none": [z], "dense": [z, dense], "class numbers": [z, numbers]}[labels]


def speed() -> None:
    header("Ours / SciPy, in µs", "function", "labels", "dtype", *(f"{m} × {c}" for m, c in SHAPES))
    speedups = []
    for (name, labels), dtype in product(_JOBS, DTYPES):
        cells = []
        for shape in SHAPES:
            arguments = _arguments(shape, dtype, labels)
            calls = [
                partial(function, *arguments) for function in (getattr(functions, name), _WITH_SCIPY[name])
            ]
            results = [result if isinstance(result := call(), tuple) else (result,) for call in calls]
            timing.check_agreement(f"{name}, {shape}, {dtype}", results[0], results[1], dtype)
            ours, theirs = best_times(calls)
            speedups.append(theirs / ours)
            cells.append(f"{micros(ours)} / {micros(theirs)}")
        row(f"`{name}`", labels, dtype, *cells)
    print()
    summary("derive.functions against SciPy", speedups)


def memory() -> None:
    shapes = SHAPES[-2:]
    header(
        "Peak memory over the size of the gradient", "function", "labels", *(f"{m} × {c}" for m, c in shapes)
    )
    for name, labels in _JOBS[-4:]:
        cases = [_arguments(shape, "float32", labels) for shape in shapes]
        peaks = [
            timing.peak_bytes(partial(getattr(functions, name), *case)) / case[0].nbytes for case in cases
        ]
        row(f"`{name}`", labels, *(f"{peak:.2f}" for peak in peaks))
        cases = [[np.ascontiguousarray(array.T) for array in case] for case in cases]
        peaks = [
            timing.peak_bytes(partial(getattr(functions, name), *case, axis=0)) / case[0].nbytes
            for case in cases
        ]
        row(f"`{name}`", f"{labels}, with the classes on the first axis", *(f"{peak:.2f}" for peak in peaks))


def importing() -> None:
    program = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
    modules = "derive.functions", "numpy"
    rounds = [[float(timing.python("-c", program.format(module))) for module in modules] for _ in range(15)]
    ours, numpy = np.min(rounds, axis=0)
    print(f"\nimport derive.functions: {ours * 1e3:.1f} ms, {ours / numpy:.2f}× import numpy")
