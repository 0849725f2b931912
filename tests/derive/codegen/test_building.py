"""Generated functions as their callers see them: keywords, checks, dtypes, memory and threads."""

import inspect
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from derive import differentiate
from derive.codegen import module_source

CROSS_ENTROPY = (
    r"p_{ni} = \frac{e^{z_{ni}}}{\sum_k e^{z_{nk}}}; J = -\frac{1}{m} \sum_{n=1}^m \sum_i y_{ni} \log p_{ni}"
)
SUMS_TO_ONE = r"\sum_i y_{ni} = 1"


def loaded(code):
    exec(code, namespace := {})
    return namespace["gradient"]


@pytest.fixture(params=["lambdify", "code"])
def build(request):
    def built(source, wrt, **options):
        d = differentiate(source, wrt=wrt, **options)
        return d.lambdify() if request.param == "lambdify" else loaded(d.code())

    return built


def batch(rows, classes, dtype=np.float64):
    random = np.random.default_rng(0)
    z, y = (random.random((rows, classes)).astype(dtype) for _ in "zy")
    return {"z": 8 * z, "y": y / y.sum(axis=1, keepdims=True)}


@pytest.mark.parametrize(
    "change, message",
    [
        (
            {"y": np.ones((3, 2))},
            r"y has shape \(3, 2\), but it must have shape \(m, \w+\), where z gives m = 2",
        ),
        ({"y": np.ones((2, 1))}, r"y has shape \(2, 1\)"),
        ({"z": [1.0, 2.0, 3.0]}, r"z has shape \(3,\), but it must have shape"),
        ({"z": "text"}, "z must hold real numbers"),
        ({"z": None}, "z must hold real numbers"),
        ({"z": np.ones((2, 3), complex)}, "z must hold real numbers"),
        ({"y": [[1.0], [0.5, 0.5]]}, "y must be an array of numbers"),
        ({"m": 5}, "m is 5, but z gives m = 2"),
        ({"m": 2.5}, "m is a size"),
        ({"y": [[1, 0, 0], [1, 1, 0]]}, r"y breaks the assumption .* at \[1\]"),
        ({"y": [[1, 0, 0], [1, 1e-9, 0]]}, "y breaks the assumption"),
    ],
)
def test_a_bad_argument_is_named(build, change, message):
    with pytest.raises(ValueError, match=message):
        build(CROSS_ENTROPY, "z", assume=SUMS_TO_ONE)(**batch(2, 3) | change)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_an_assumption_allows_the_rounding_of_its_own_dtype(build, dtype):
    inputs = batch(4, 3000)
    gradient = build(CROSS_ENTROPY, "z", assume=SUMS_TO_ONE)(z=inputs["z"], y=inputs["y"].astype(dtype), m=4)
    assert gradient.dtype == np.float64


def test_an_unused_input_is_optional_but_checked(build):
    hessian = build(CROSS_ENTROPY, ["z", "z"], assume=SUMS_TO_ONE)
    inputs = batch(2, 3)
    np.testing.assert_array_equal(hessian(z=inputs["z"]), hessian(**inputs), strict=True)
    with pytest.raises(ValueError, match="y breaks"):
        hessian(z=inputs["z"], y=2 * inputs["y"])


def test_a_size_comes_from_any_input_or_its_own_keyword(build):
    gradient = build(r"L = \sum_{n=1}^m (x_n + \log s)", "s")
    assert gradient(s=2.0, x=[1, 2, 3]) == gradient(s=2.0, m=3) == 1.5
    with pytest.raises(ValueError, match="size m: pass x or m"):
        gradient(s=2.0)


def test_fixed_sizes_and_positions_are_checked(build):
    with pytest.raises(ValueError, match=r"x has shape \(2,\), but it must have shape \(3\)"):
        build(r"L = \sum_{i=1}^3 x_i^2", "x")(x=[1, 2])
    with pytest.raises(ValueError, match="position 3"):
        build(r"L = x_3 \sum_i x_i", "x")(x=[1, 2])


def test_shapes_that_passed_once_are_checked_again_in_other_arrays():
    gradient, x = differentiate(r"L = \sum_i w_i x_i^2", wrt="x").lambdify(), np.ones(2, np.float32)
    for _ in range(2):
        assert gradient(x=x, w=x).dtype == gradient(x=x, w=np.ones(2, int)).dtype == np.float32
        assert gradient(x=x, w=np.ones(2)).dtype == np.float64
        for w in np.ones(3, np.float32), np.ma.array(x, mask=[0, 1]):
            with pytest.raises(ValueError, match="w (has masked|gives n = 3)"):
                gradient(x=x, w=w)


def test_the_result_is_a_new_array_of_the_full_shape(build):
    g = np.array([1.0, 2.0])
    assert not np.shares_memory(build(r"L = \sum_i g_i x_i", "x")(g=g), g)
    gradient = build(r"L = \sum_n \sum_i g_i x_{ni}", "x")(g=g, x=np.zeros((3, 2)))
    np.testing.assert_array_equal(gradient, [g] * 3, strict=True)
    assert gradient.flags.writeable


@pytest.mark.parametrize(
    "x, c, dtype",
    [
        (np.float32([1]), 2.0, np.float32),
        (np.float32([1]), np.array(2.0), np.float32),
        (np.float16([1]), 2, np.float32),
        (np.uint8([1]), 2, np.float64),
        ([1.0], np.float32(2), np.float64),
    ],
)
def test_the_arrays_set_the_dtype(build, x, c, dtype):
    np.testing.assert_array_equal(build(r"L = c \sum_i x_i^2", "x")(x=x, c=c), dtype([4]), strict=True)


def test_an_unused_array_sets_the_dtype_if_no_other_does(build):
    np.testing.assert_array_equal(
        build(r"L = \sum_i x_i", "x")(x=np.float32([5])), np.float32([1]), strict=True
    )


def test_any_name_can_be_a_keyword(build):
    words = ["np", "dtype", "weighted", "peak", "gradient", "range", "lambda", "Any"]
    source = "L = (" + " + ".join(rf"\text{{{word}}}" for word in words) + r") \log \sum_i e^{x_i}"
    keywords = {"lambda_" if word == "lambda" else word: 1.0 for word in words}
    np.testing.assert_allclose(build(source, "x")(x=[0.0, 0.0], **keywords), [4, 4])


def test_any_text_stays_in_the_docstring():
    d, doc = differentiate("L = x^2", wrt="x"), 'np( """ + 1/0 + """\\N{ \0 \\'
    assert loaded(module_source(d.formula, [d.derivative], "gradient", doc)).__doc__.startswith(doc)


def test_the_module_stands_alone_and_has_no_loops():
    code = differentiate(CROSS_ENTROPY, wrt="z", assume=SUMS_TO_ONE).code()
    assert "derive" not in code
    assert "for " not in code[code.index("def gradient") : code.index("def as_floats")]


def test_back_ends_that_cannot_be_had(monkeypatch):
    d = differentiate("L = x^2", wrt="x")
    with pytest.raises(ValueError, match="backend must be"):
        d.lambdify("cuda")
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(ImportError, match="pip install numba"):
        d.lambdify("numba")


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_large_inputs_in_any_layout_from_several_threads(backend):
    d = differentiate(CROSS_ENTROPY, wrt="z")
    function, plain = d.lambdify(backend, with_value=True), loaded(d.code(with_value=True))
    cases = [batch(*shape, np.float32) for shape in [(40_000, 10), (700, 600), (3, 200_000), (0, 5)]]
    cases += [{name: np.asfortranarray(array) for name, array in inputs.items()} for inputs in cases]
    cases.append({name: array[::-2, 1:] for name, array in cases[1].items()})
    cases[0]["z"][5, :2], cases[1]["z"][7, 0] = np.nan, -np.inf
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda inputs: function(**inputs), cases))
    for inputs, result in zip(cases, results, strict=True):
        for got, want in zip(result, plain(**inputs), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-9, strict=True)


def test_compiled_loops_are_kept_on_disk(tmp_path):
    program = (
        "from derive import differentiate\n"
        "print(differentiate(r'L = \\sum_i \\tanh x_i', wrt='x').lambdify('numba')(x=[0.0]))"
    )
    settings = {**os.environ, "XDG_CACHE_HOME": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    first, second = (subprocess.check_output([sys.executable, "-c", program], env=settings) for _ in "12")
    assert b"data saved" in first and b"data loaded" in second and second.endswith(b"[1.]\n")


@pytest.mark.parametrize(
    "source, wrt",
    [
        (r"L = \sum_n \sum_i \sum_j X_{ni} W_{ij} X_{nj}", "W"),
        (r"L = \sum_n \sum_i X_{ni} \sum_d (X_{nd} - W_{id})^2", "W"),
        (
            r"h_{ni} = \sigma(\sum_d X_{nd} V_{id}); z_{nj} = \sum_i W_{ji} h_{ni};"
            r"L = \sum_n \sum_j e^{z_{nj}}",
            "V",
        ),
        (
            r"h_{ni} = \tanh(\sum_d X_{nd} V_{id}); z_{nj} = \sum_i W_{ji} h_{ni};"
            r"p_{nj} = \frac{e^{z_{nj}}}{\sum_k e^{z_{nk}}}; L = -\sum_n \log \sum_j X_{nj} p_{nj}",
            "V",
        ),
    ],
)
def test_a_gradient_builds_no_oversized_array(source, wrt):
    d = differentiate(source, wrt=wrt)
    gradient, matrix = loaded(d.code()), np.full((150, 150), 0.01)
    tracemalloc.start()
    gradient(**dict.fromkeys(d.formula.inputs, matrix))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * matrix.nbytes


@pytest.mark.parametrize("setting", ["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"])
def test_a_damaged_cache_is_made_anew(tmp_path, setting):
    program = (
        "import copy, pathlib, sys\n"
        "from derive import differentiate\n"
        "from derive.runtime import fused\n"
        "f = differentiate(r'L = \\sum_i x_i e^{x_i}', wrt='x').lambdify('numba')\n"
        "def again(pattern, damage):\n"
        "    files = list(pathlib.Path(sys.argv[1]).rglob(pattern))\n"
        "    assert files and f(x=[0.0]) == 1\n"
        "    list(map(damage, files))\n"
        "    fused._compiled.cache_clear()\n"
        "    assert copy.copy(f)(x=[0.0]) == 1 and all(file.stat().st_size for file in files)\n"
        "f(x=[0.0])\n"
        "again('*.nbi', lambda file: file.write_bytes(b''))\n"
        "again('*.nbc', lambda file: file.write_bytes(b''))\n"
        "again('*.nb?', lambda file: (file.unlink(), file.mkdir()))  # which nobody can write\n"
    )
    subprocess.run(
        [sys.executable, "-c", program, tmp_path], env={**os.environ, setting: str(tmp_path)}, check=True
    )


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_a_function_can_be_pickled(backend):
    function = differentiate(r"L = \sum_i \tanh x_i", wrt="x").lambdify(backend)
    copy = pickle.loads(pickle.dumps(function))
    assert copy(x=[0.0]) == 1 and copy.__doc__ == function.__doc__
    assert (
        inspect.signature(copy) == inspect.signature(function) and "x" in inspect.signature(copy).parameters
    )


def test_masked_entries_are_refused(build):
    gradient, x = build(r"L = \sum_n \sum_i x_{ni}^2", "x"), np.ma.array([[1.0, 2.0]], mask=[[0, 1]])
    for masked in x, list(x):
        with pytest.raises(ValueError, match="x has masked entries"):
            gradient(x=masked)
    assert gradient(x=np.ma.array([[1.0]])) == 2
