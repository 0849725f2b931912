"""Every function that code can call has the same values in NumPy, torch and jax."""

import contextlib

import numpy as np
import pytest

from derive.codegen.exported.frameworks import FRAMEWORKS
from derive.core.elementary import ELEMENTARY, precise

POINTS = np.array([-12.5, -2.5, -0.3, 0.4, 1.7, 9.0])
CALLED = {row.call.numpy: row for row in ELEMENTARY.values() if row.call}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_values(name):
    library, framework = pytest.importorskip(name), FRAMEWORKS[name]
    imports = {"numpy": "numpy as np, scipy.special", "torch": "torch", "jax": "jax, jax.numpy as jnp"}[name]
    with library.enable_x64() if name == "jax" else contextlib.nullcontext(), np.errstate(all="ignore"):
        for function, row in CALLED.items():
            first = {"polygamma": "1, "}.get(function, "x * 0 + 1, " * (row.arity - 1))
            call = framework.spelled(f"{framework.function(function)}({first}x)")
            lines = ["from typing import Any", f"import {imports}", *framework.helpers_of([call])]
            exec(
                "\n".join([*lines, f"x = {framework.as_array}(points)", f"y = {call}"]),
                run := {"points": POINTS},
            )
            for x, got in zip(POINTS, np.asarray(run["y"]), strict=True):
                expected = row.value(*[precise.mpf(1)] * (row.arity - 1), precise.mpf(x))
                if precise.im(expected) == 0:
                    assert got == pytest.approx(float(precise.re(expected)), rel=1e-7, abs=0), (function, x)


def test_a_function_that_torch_lacks_comes_from_scipy():
    torch, framework = pytest.importorskip("torch"), FRAMEWORKS["torch"]
    call = f"{framework.function('scipy.special.dawsn')}(x)"
    exec(
        "\n".join([*framework.helpers_of([call]), f"y = {call}"]), run := {"torch": torch, "x": torch.ones(2)}
    )
    assert run["y"].dtype == torch.float32 and run["y"].tolist() == pytest.approx([0.5380795] * 2)


def test_a_function_that_jax_lacks_comes_from_scipy():
    jax, framework = pytest.importorskip("jax"), FRAMEWORKS["jax"]
    call = f"{framework.function('scipy.special.erfi')}(x)"
    lines = [*framework.helpers_of([call]), f"f = lambda x: {call}"]
    exec("\n".join(lines), run := {"jax": jax, "jnp": jax.numpy})
    y = jax.jit(jax.vmap(run["f"]))(np.ones(2, np.float32))
    assert y.dtype == np.float32 and y.tolist() == pytest.approx([1.6504258] * 2)
