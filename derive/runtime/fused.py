"""Compile generated loops with Numba, keep them on disk, and run them on several threads."""

import hashlib
import inspect
import math
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np

from derive.runtime import vector_math
from derive.runtime.threads import spread

SHORT_ROW = 40  # a shorter row fills no vector registers, so the loop over the rows goes innermost
_LONGEST_RUN = 4096  # of additions in float32
LEAST_SHARE = 1 << 18  # the work that is worth waking a thread for


class Fused:
    """A stage as loops. Each source defines loops(first, last, *arrays), which fills those rows of the
    outputs among the arrays, and returns what it has reduced over them. `joins` combine that across threads.
    `effort` is the work for each entry, roughly in exponentials.
    """

    def __init__(self, long_rows: str, short_rows: str, joins: Sequence[np.ufunc], effort: int) -> None:
        self._sources, self._joins, self._effort = (long_rows, short_rows), joins, effort

    def __call__(self, dtype: Any, rows: int, width: int, *arrays: Any) -> Sequence[Any]:
        # Where rows are long, their sums need float64. A sum that vectorises has several totals, or lanes.
        sums = np.float64 if width > _LONGEST_RUN else dtype
        lanes = np.float64 if width > 16 * _LONGEST_RUN else dtype
        loops = _compiled(self._sources[width < SHORT_ROW], dtype, sums, lanes)
        threads = rows * width * self._effort // LEAST_SHARE
        if threads < 2:
            return loops(0, rows, *arrays)
        shares = spread(lambda first, last: loops(first, last, *arrays), rows, threads)
        return [
            reduce(join, parts) for join, parts in zip(self._joins, zip(*shares, strict=True), strict=True)
        ]


@cache
def _compiled(source: str, real: Any, sums: Any, lanes: Any) -> Callable[..., Any]:
    # Numba notices changes to a function's own file only, so the name covers all else in the code.
    ingredients = source, real, sums, lanes, inspect.getsource(vector_math), inspect.getsource(_compiled)
    module = ModuleType(f"gradsteps_{hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32]}")
    path = _saved(f"{module.__name__}.py", source)
    scalar = numba.from_dtype(np.dtype(real))

    def given(
        rank: int, whole: bool = False
    ) -> Any:  # one type that takes read-only and unaligned arrays too
        kind = numba.intp if whole else scalar
        return numba.types.Array(kind, rank, "C", readonly=True, aligned=False) if rank else kind

    def filled(rank: int) -> Any:
        return numba.types.Array(scalar, rank, "C")

    vars(module).update(
        vector_math.functions(real),
        np=np,
        math=math,
        real=real,
        sums=sums,
        lanes=lanes,
        given=given,
        filled=filled,
    )
    exec(compile(source, str(path or "<gradsteps>"), "exec"), vars(module))
    sys.modules[module.__name__] = module  # Numba imports it by name when it loads the cached code
    signature = (numba.intp, numba.intp, *module.ARRAYS)
    # "arcp" lets a division by the same number become a multiplication. The other fastmath flags are unsafe.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"arcp"}}
    for _ in range(2 if path else 0):
        try:
            return numba.njit(signature, cache=True, **options)(module.loops)
        except Exception:  # a damaged cache can raise anything. Any other error comes again below
            _forget(module.__name__)
    return numba.njit(signature, **options)(module.loops)


def _forget(name: str) -> None:
    """Delete the machine code, which Numba keeps beside the source or in a folder named after its own."""
    with suppress(OSError, RuntimeError):
        for file in [*_folder().parent.glob(f"gradsteps_*/{name}.*.nb?"), *_folder().glob(f"*/{name}.*.nb?")]:
            file.unlink()


def _folder() -> Path:
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "gradsteps")


def _saved(name: str, source: str) -> Path | None:
    """Numba caches only functions that have a file. The file is never read back, and None means no cache."""
    try:
        path = _folder() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
                draft.write(source)
            os.replace(draft.name, path)
    except (OSError, RuntimeError):
        return None
    return path
