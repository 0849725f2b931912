"""The runtime takes other ways through large arrays, which must give what the plain ones do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from derive.runtime import places, scans, special

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def awkward(shape, dtype, seed=0, share=0.3):
    random = np.random.default_rng(seed)
    edges = random.choice([0, -0.0, np.inf, -np.inf, np.nan], shape)
    return np.where(random.random(shape) < share, edges, random.normal(size=shape)).astype(dtype)


def test_the_case_that_is_not_taken_has_no_say(dtype):
    condition, a, b = (awkward((100, 70), dtype, seed) for seed in range(3))
    for first, second in (a, b), (a.T.copy().T, -np.inf), (1, 0), (a[0], b[:, :1]), (np.stack([a, b]), b):
        want = np.where(np.isnan(condition), np.nan, np.where(condition != 0, first, second)).astype(dtype)
        assert_array_equal(special.where(condition, first, second), want, strict=True)


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_zero_wins(dtype, share):
    a, b = awkward(5000, dtype), abs(awkward(5000, dtype, 1, share))
    for function, plain in (special.weighted, a * b), (special.quotient, a / b):
        want, first, second = np.where(a == 0, 0, plain), a.copy(), b.copy()
        for got in function(a, b), function(first, b, out=first), function(a, second, out=second):
            assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("shape", [(20_003,), (3, 100, 64), (40, 1001), (2000, 9), (2000, 0)])
def test_running_sums_and_maxima(dtype, shape):
    x = awkward(shape, dtype, share=1e-4)
    for function, ufunc, start in (scans.running_sum, np.add, 0), (scans.running_max, np.maximum, -np.inf):
        want = ufunc.accumulate(np.insert(x.astype(np.float64), 0, start, -1), -1).astype(dtype)
        assert_allclose(function(x), want, rtol=2 * np.finfo(dtype).eps, atol=1e-11, strict=True)


@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("backwards", [False, True])
def test_a_wide_scan_is_its_narrow_parts(dtype, share, backwards):
    gains, terms = (awkward((6, 1200), dtype, seed, share) for seed in range(2))
    parts = [scans.linear_scan(gains[:, k : k + 600], terms[:, k : k + 600], backwards) for k in (0, 600)]
    assert_array_equal(scans.linear_scan(gains, terms, backwards), np.hstack(parts), strict=True)


def test_a_shifted_window_of_any_length(dtype):
    x = np.arange(1, 5, dtype=dtype)
    for start in range(-8, 8):
        for length in range(1, 8):
            want = [x[k] if 0 <= k < len(x) else 0 for k in range(start, start + length)]
            assert_array_equal(places.window(x, (length,), (start,), ((1,),)), dtype(want), strict=True)
