"""The NumPy helpers and their Numba twins, against the C library, over the whole range of each dtype."""

import numba
import numpy as np
import pytest

from derive.runtime import special, vector_math

EXPECTED = {
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "expm1": np.expm1,
    "sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x))),
    "softplus": lambda x: np.logaddexp(0, x),
    "logaddexp": np.logaddexp,
    "power": np.power,
}
BINARY = "logaddexp", "power"


def arguments(name, dtype):
    info, random = np.finfo(dtype), np.random.default_rng(0)
    edges = [0, 1, 2, 3, 0.5, np.inf, np.nan]
    if name in BINARY:
        values = np.array([*edges, *random.uniform(0, 5, 20)], dtype)
        return [grid.ravel() for grid in np.meshgrid(*[np.r_[values, -values[1:]]] * 2)]
    sizes = np.geomspace(float(info.smallest_subnormal), float(info.max) / 2, 2000)
    values = np.array([*edges, *sizes, *random.uniform(0, 800, 4000), *random.uniform(0, 3, 4000)], dtype)
    return [np.r_[values, -values]]


def check(name, function, dtype):
    given, info = arguments(name, dtype), np.finfo(dtype)
    with np.errstate(all="ignore"):
        want = EXPECTED[name](*(array.astype(np.float64) for array in given)).astype(dtype)
        got = function(*given)
    slack = {"power": 32}.get(name, 4) * info.eps
    floor = info.eps if name == "logaddexp" else info.smallest_normal
    np.testing.assert_allclose(got, want, rtol=slack, atol=floor, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [name for name in EXPECTED if hasattr(special, name)])
def test_numpy(name, dtype):
    check(name, getattr(special, name), dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXPECTED)
def test_numba(name, dtype):
    scalar = vector_math.functions(dtype)[name]
    check(name, lambda *arrays: np.array(list(map(scalar, *arrays)), dtype), dtype)
    assert {signature.return_type for signature in scalar.nopython_signatures} == {numba.from_dtype(dtype)}
