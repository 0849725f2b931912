"""Compile a stage's loops with Numba, keep them on disk, and run them on several threads."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from derive.runtime.compiled import (
    angles,
    control,
    exponentials,
    higher,
    memory,
    numbers,
    picking,
    scanning,
    tile_product,
)
from derive.runtime.compiled.work import Argument, Status, Work
from derive.runtime.threads import helped, thread_count

SHORT_ROW = 16  # a shorter row leaves too many lanes empty, so they go across the rows
LEAST_SHARE = 1 << 17  # the work that is worth waking a thread for
_LONGEST_RUN = 4096  # of additions in float32
_LONGEST_PART = 1 << 18  # rows, so that the run of tiles that a matrix product adds up is no longer
_PARTS_OF_A_THREAD = 8  # so that one which starts late or is held up leaves its share to the others
contiguous = np.ascontiguousarray
VOCABULARY = {
    name: member
    for module in (numbers, control, memory, tile_product, scanning, picking, exponentials, angles, higher)
    for name, member in vars(module).items()
    if not name.startswith("_")
}


def fused(long_rows: str, short_rows: str, effort: float, has_scans: bool = False) -> Callable[..., Any]:
    """A stage as loops, in the language of `compiled`: one source for long rows and one for short ones.

    `effort` is the work for each entry, roughly in exponentials. The result takes a dtype and an extent to
    the function that runs the loops on their arguments, which returns a status for `fail` unless all is well.
    """
    least = 8 if has_scans else 1  # times `SHORT_ROW`: a scan along the lanes takes several rounds

    @lru_cache(64)
    def planned(
        dtype: Any, batches: int, rows: int, width: int, last: int, totals: int
    ) -> Callable[..., int]:
        """A row has `width` entries, `last` along its last axis. `totals` are reduced over the rows."""
        is_short = last < least * SHORT_ROW
        is_long = width > (_LONGEST_RUN if is_short else 4 * _LONGEST_RUN)
        loops = _compiled(short_rows if is_short else long_rows, dtype, is_long)
        threads = max(1, min(int(batches * rows * width * effort) // LEAST_SHARE, thread_count()))
        parts = _parts(threads, batches, rows, width, totals)
        if threads == parts == 1:
            return partial(loops, 1, 0, np.zeros(0, np.int64), np.zeros(0, dtype))

        def run(*arguments: Any) -> int:
            shared = np.zeros(2, np.int64), np.empty((parts - 1) * totals, dtype), *arguments
            helpers, unfinished = min(threads, batches * parts) - 1, int(Status.OTHERS_AT_WORK)
            status = helped(lambda waits: loops(parts, waits, *shared), helpers, unfinished)
            return 0 if status == unfinished else status

        return run

    return planned


def fail(status: int) -> None:
    if status == Status.NO_MEMORY:
        raise MemoryError("there is no room for the buffers of a compiled loop")
    raise ValueError("an array has changed its size since it was checked")


def _parts(threads: int, batches: int, rows: int, width: int, totals: int) -> int:
    """Into how many the rows of a batch are cut. Each has totals of its own, which cost time and memory."""
    if threads == 1:
        return max(1, -(-rows // _LONGEST_PART))
    entries = batches * rows * width
    cheap = min(-(-threads * _PARTS_OF_A_THREAD // batches), entries // (64 * totals + 1), rows // 16)
    needed = min(-(-threads // batches), 1 + max(entries // 8, 1 << 22) // (totals + 1))
    parts = max(cheap - cheap % needed, needed)
    return max(min(parts, rows), -(-rows // _LONGEST_PART))


@cache
def _language() -> str:
    return "".join(path.read_text("utf-8") for path in sorted(Path(numbers.__file__).parent.glob("*.py")))


def _entry(loops: Callable[..., None], real: Any, is_long: bool) -> Any:
    """A function for Numba, whose instructions are those that `loops` writes."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given: list[Any] = []
        for k, kind in enumerate(signature.args[0]):
            value = builder.extract_value(values[0], k)
            if isinstance(kind, numba.types.Array):
                array = context.make_array(kind)(context, builder, value)
                given.append(
                    Argument(array.data, context.get_data_type(kind.dtype), numbers.Numeric(array.nitems))
                )
            else:
                given.append(numbers.Numeric(value))
        with numbers.tracing(builder=builder, real=context.get_data_type(real), left=None):
            work = Work(given[0], given[1], given[2], given[3], is_long)
            loops(work, *given[4:])
            return work.status.value.code

    typed: Any = intrinsic
    return typed(lambda typing, arguments: (numba.int64(arguments), write))


@cache
def _compiled(source: str, dtype: Any, is_long: bool) -> Callable[..., int]:
    """The source defines `loops`, and for each of its `ARGUMENTS` the rank and whether it is whole."""
    # Numba notices changes to a function's own file only, so the name covers all else in the code.
    ingredients = source, dtype, is_long, _language(), Path(__file__).read_text("utf-8")
    module = ModuleType(f"gradsteps_{hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32]}")
    vars(module).update(VOCABULARY, np=np)
    exec(compile(source, "<gradsteps>", "exec"), vars(module))
    real = numba.from_dtype(np.dtype(dtype))
    signature = tuple(
        (numba.int64 if is_whole else real)
        if rank is None
        else numba.types.Array(numba.int64 if is_whole else real, rank, "C")
        for rank, is_whole in [(None, True), (None, True), (1, True), (1, False), *module.ARGUMENTS]
    )
    names = ", ".join(f"argument{k}" for k in range(len(signature)))
    stub = f"def run({names}):\n    return entry(({names}))\n"
    path = _saved(f"{module.__name__}.py", f"{source}\n\n{stub}")
    vars(module).update(entry=_entry(module.loops, real, is_long))
    exec(compile(stub, str(path or "<gradsteps>"), "exec"), vars(module))
    sys.modules[module.__name__] = module  # Numba imports it by name when it loads the cached code
    # The loops keep no array, so Numba need not count references to them.
    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
    for _ in range(2 if path else 0):
        try:
            compiled = numba.njit(signature, cache=True, **options)(module.run)
            break
        except Exception:  # a damaged cache can raise anything. Any other error comes again below
            _forget(module.__name__)
    else:
        compiled = numba.njit(signature, **options)(module.run)
    vars(module).update(compiled=compiled)  # which owns the machine code
    # The caller has converted the arguments, so Numba need not look up their types on every call.
    return compiled.get_overload(signature)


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
