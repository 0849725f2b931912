"""The NumPy helpers and the compiled functions, against SciPy and the C library, over each dtype's range."""

from functools import cache, partial

import mpmath
import numpy as np
import pytest
import scipy.special

from derive.runtime import special
from derive.runtime.fused import fused

SAME_NAME = "exp log log1p expm1 tanh sinh cosh arcsinh arccosh arctanh sin cos tan arcsin arccos arctan sign"
EXPECTED = {
    **{name: getattr(np, name) for name in (*SAME_NAME.split(), "logaddexp", "power", "arctan2", "minimum")},
    **{name: getattr(scipy.special, name) for name in ("erf", "erfc", "erfcx", "ndtr", "gamma", "digamma")},
    "lgamma": np.vectorize(lambda x: float(mpmath.loggamma(x).real)),  # SciPy is inexact near the roots
    "sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    "softplus": lambda x: np.logaddexp(0, x),
    "trigamma": lambda x: special.polygamma(np.float64(1), x),
    "tetragamma": lambda x: special.polygamma(np.float64(2), x),
}
BINARY = "logaddexp", "power", "arctan2", "minimum"
CALLS = {"trigamma": "polygamma(real(1), x)", "tetragamma": "polygamma(real(2), x)"}
WITH_POLES = "gamma", "lgamma", "digamma", "trigamma", "tetragamma"


def arguments(name, dtype):
    info, random = np.finfo(dtype), np.random.default_rng(0)
    edges = [0, 1, 2, 3, 0.5, np.inf, np.nan]
    if name in BINARY:
        values = np.array([*edges, *random.uniform(0, 5, 20)], dtype)
        return [grid.ravel() for grid in np.meshgrid(*[np.r_[values, -values[1:]]] * 2)]
    sizes = np.geomspace(float(info.smallest_subnormal), float(info.max) / 2, 2000)
    values = [*edges, *sizes, *(x for end in (800, 30, 3) for x in random.uniform(0, end, 3000))]
    if name in WITH_POLES:  # libraries differ on the poles, and on whether a subnormal number is one
        values = [x for x in values if not x < info.smallest_normal and x != np.inf]
        return [np.array([*values, *random.integers(-20, 0, 2000) + random.uniform(0.1, 0.9, 2000)], dtype)]
    return [np.r_[np.array(values, dtype), -np.array(values, dtype)]]


def check(name, function, dtype):
    given, info = arguments(name, dtype), np.finfo(dtype)
    with np.errstate(all="ignore"):
        wide = [array.astype(np.float64) for array in given]
        want, got = EXPECTED[name](*wide).astype(dtype), function(*given)
        slack = np.full(want.shape, {"power": 32}.get(name, 8 if name in WITH_POLES else 5) * info.eps)
        floor = np.full(want.shape, info.eps if name == "logaddexp" else info.smallest_normal)
        if name in ("gamma", "ndtr") or (name in ("erfc", "erfcx") and dtype is np.float64):
            slack *= np.nan_to_num(1 + abs(np.log(abs(want))), posinf=1)  # as rounding the argument would
        if name in WITH_POLES:  # between the poles, their terms cancel
            slack, floor = (
                slack * (1 + 3 * (wide[0] < 0)),
                np.where(wide[0] < 0, 32 * info.eps * (name != "gamma"), floor),
            )
        is_right = (abs(got - want) <= slack * abs(want) + floor) & np.isfinite(want) | (got == want)
    wrong = ~(is_right | np.isnan(got) & np.isnan(want))
    assert got.dtype == dtype and not wrong.any(), [x[wrong][:5] for x in (*given, got, want)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [name for name in EXPECTED if hasattr(special, name)])
def test_numpy(name, dtype):
    check(name, getattr(special, name), dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_quicker_forms_in_numpy(dtype):
    check("sigmoid", lambda x: special.sigmoids(x)[0], dtype)
    check("sigmoid", lambda x: special.sigmoids(-x)[1], dtype)
    check("softplus", lambda x: special.softpluses(x)[0], dtype)
    check("softplus", lambda x: special.softpluses(-x)[1], dtype)
    x = np.r_[np.linspace(-12.9, 9, 100_000), -np.inf, np.inf, np.nan, 0.0, -0.0].astype(dtype)
    want = scipy.special.ndtr(x.astype(np.float64))
    slack = np.nan_to_num(4 + x * x / 3, posinf=0) * np.finfo(dtype).eps  # rounding x would do more
    assert np.all((abs(special.normal_cdf(x) - want) <= slack * want) | np.isnan(x))


@cache
def all_in_one_loop():
    calls = (CALLS.get(name, f"{name}({'x, y' if name in BINARY else 'x'})") for name in EXPECTED)
    source = f"""
ARGUMENTS = [(None, True), (2, False), (2, False)]
def loops(work, n, given, out):
    given, out = work.array(given, 2, n), work.array(out, {len(EXPECTED)}, n)
    for start, stop in work.tiles(n, 100):
        for i in lanes(start, stop, registers=0):
            x, y = given[0, i], given[1, i]
            for k, value in enumerate([{", ".join(calls)}]):
                out[k, i] = value
"""
    return fused(source, source, 1)


def compiled(name, *arrays):
    given, n = np.array([arrays[0], arrays[-1]]), len(arrays[0])
    out = np.empty((len(EXPECTED), n), given.dtype)
    assert not all_in_one_loop()(given.dtype.type, 1, n, 1, 1, 0)(n, given, out)
    return out[list(EXPECTED).index(name)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXPECTED)
def test_compiled(name, dtype):
    check(name, partial(compiled, name), dtype)
