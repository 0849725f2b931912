from itertools import product

import numpy as np
import pytest

from derive import differentiate
from derive.core import number_systems
from derive.core.elementary import precise
from derive.core.evaluator import Point
from derive.core.names import python_name


@pytest.fixture(autouse=True, scope="package")
def _own_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NUMBA_CACHE_DIR", raising=False)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def reference(monkeypatch):
    """The outputs by the reference evaluator, for NumPy inputs by keyword, plus any nudges to them."""

    monkeypatch.setattr(number_systems, "_LARGEST_ARGUMENT", precise.inf)

    def evaluate(formula, outputs, inputs, digits=60, nudges=None):
        arrays = {name: np.asarray(inputs[python_name(name)], float) for name in formula.inputs}
        shapes = (zip(formula.inputs[name].shape, array.shape, strict=True) for name, array in arrays.items())
        sizes, tables = {size: length for shape in shapes for size, length in shape}, {}
        with precise.workdps(digits):
            for name, array in arrays.items():
                places = product(*map(Point(formula, sizes, {}).along, formula.inputs[name].shape))
                nudge = np.broadcast_to((nudges or {}).get(python_name(name), 0.0), array.shape)
                tables[name] = dict(zip(places, map(precise.fadd, array.flat, nudge.flat), strict=True))
            point = Point(formula, sizes, tables)
            return [
                np.reshape(
                    [float(point.value(output.body, place)) for place in point.places(output.entry.indices)],
                    [point.length(size) for size in output.entry.shape],
                )
                for output in outputs
            ]

    return evaluate


@pytest.fixture(params=["numpy", "code", "numba"])
def generated(request):
    """The derivative of a formula as a function, on each back end."""

    def build(source, wrt, with_value=False):
        d = differentiate(source, wrt=wrt)
        if request.param != "code":
            return d.lambdify(request.param, with_value)
        exec(d.code(with_value), module := {})
        return module["gradient"]

    return build
