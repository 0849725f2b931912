"""The product of two matrices within a tile. BLAS would start threads of its own among ours."""

from typing import Any

from llvmlite import ir

from derive.runtime.compiled.control import Cell, either, lanes, on_the_stack, steps, when
from derive.runtime.compiled.memory import Strided, strides_of
from derive.runtime.compiled.numbers import (
    Numeric,
    Ramp,
    anywhere,
    call,
    fma,
    larger,
    real,
    register_width,
    select,
    smaller,
    trace,
    tracing,
    whole,
)
from derive.runtime.compiled.picking import mutual

_ROWS = 6  # times two registers of sums, with two of one factor and one of the other, fill the 16 of AVX2
_DEPTH = 256  # terms that are added in registers. So many rows of a strip fit the first-level cache
_BLOCK = 32 * _ROWS  # rows of the left factor that stay in the second-level cache


def multiply(target: Strided, left: Strided, right: Strided, lengths: Any, adds: Any, selects: bool) -> None:
    """Stores left @ right, or adds it. The rows of the target are contiguous. `lengths` are those of its axes
    and of the sum. If the product `selects`, a term with a factor of 0 is 0, whatever its other factor is."""
    arrays, module, name = (target, left, right), trace.builder.module, f"multiply_{selects}"
    numbers = [*lengths, adds, target.strides[0], *left.strides, *right.strides]
    arguments = [*(array.address(0) for array in arrays), *(whole(number).code for number in numbers)]
    if name not in module.globals:
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [x.type for x in arguments]), name)
        function.linkage = "internal"
        function.attributes.add("noinline")
        with tracing(builder=ir.IRBuilder(function.append_basic_block())):
            height, width, depth, adding, *strides = map(Numeric, function.args[3:])
            shapes = (height, width), (height, depth), (depth, width)
            apart: list[Any] = [[strides[0], 1], strides[1:3], strides[3:]]
            layouts = zip(function.args, shapes, apart, strict=False)
            c, a, b = (Strided(memory, trace.real, shape, steps_of) for memory, shape, steps_of in layouts)
            _in_blocks(c, a, b, adding != 0, selects)
            trace.builder.ret_void()
    call(name, ir.VoidType(), *arguments)


def _scratch(*shape: int) -> Strided:
    memory = on_the_stack(trace.real, shape[0] * shape[1])
    memory.align = 64
    return Strided(memory, trace.real, shape, strides_of(shape), is_padded=True)


def _in_blocks(target: Strided, left: Strided, right: Strided, adds: Numeric, selects: bool) -> None:
    (height, depth), width, wide = left.shape, right.shape[1], 2 * register_width()
    strip, edge = _scratch(_DEPTH, wide), _scratch(_ROWS, wide)
    for term in steps(0, larger(depth, 1), _DEPTH):
        terms, keeps = smaller(depth - term, _DEPTH), adds | (term > 0)
        for block in steps(0, height, _BLOCK):
            for column in steps(0, width, wide):
                columns = smaller(width - column, wide)
                _pack(strip, right.matrix((term, column), 0, 1), terms, columns)
                for row in steps(block, smaller(block + _BLOCK, height), _ROWS):
                    rows = smaller(height - row, _ROWS)
                    corner, factor = target.matrix((row, column), 0, 1), left.matrix((row, term), 0, 1)
                    with when(terms == _DEPTH):
                        _fetch(right.matrix((term, column + wide), 0, 1), (row - block) / _ROWS)
                    sums = _sums(corner, factor, strip, rows, terms)
                    is_spoilt = _has_nan(sum(sums[1:], sums[0])) if selects else whole(0) != 0
                    for is_plain in either((rows == _ROWS) & (columns == wide) & ~is_spoilt):
                        if is_plain:
                            _store(corner, sums, keeps)
                            continue
                        _store(edge, sums, whole(0) != 0)
                        with when(is_spoilt):
                            _carefully(edge, factor, strip, rows, terms)
                        for k in steps(0, rows):
                            for at in lanes(0, columns, registers=0):
                                corner[k, at] = edge[k, at] + corner.where(keeps, (k, at))


def _has_nan(vector: Numeric) -> Numeric:
    return anywhere(vector != vector)


def _fetch(right: Strided, turn: Numeric) -> None:
    """A sixteenth of the next strip, whose lines are too far apart for the processor to guess."""
    is_by_rows, part = right.strides[1] == 1, _DEPTH // 16
    with when(turn < 16):
        for k in range(16):
            right.prefetch(
                (select(is_by_rows, part * turn + k, part * k), select(is_by_rows, whole(15), turn))
            )


def _pack(strip: Strided, right: Strided, terms: Numeric, columns: Numeric) -> None:
    """Copies a few columns, so that they are contiguous. Those past the end are zeros or repeats."""
    width = register_width()
    every, done = Ramp(0, 1, 2 * width), Cell(whole(0))
    with when((columns == 2 * width) & (right.strides[1] == 1)):
        for k in steps(0, terms, unrolled=4):
            strip[k, every] = Strided(right.memory, right.kind, (), [right.strides[0], 1])[k, every]
        done.value = terms
    with when((columns == 2 * width) & (right.strides[1] != 1) & (right.strides[0] == 1)):
        done.value, across = terms & -width, Strided(right.memory, right.kind, (), [1, right.strides[1]])
        for half in steps(0, 2 * width, width):
            for k in steps(0, done.value, width):
                square = _transposed([across[Ramp(k, 1, width), half + j] for j in range(width)])
                for j, vector in enumerate(square):
                    strip[k + j, Ramp(half, 1, width)] = vector
    for k in steps(done.value, terms):
        strip[k, every] = 0
        for at in lanes(0, columns, registers=0):
            strip[k, at] = right[k, at]


def _transposed(rows: list[Numeric]) -> list[Numeric]:
    """Each round swaps the blocks beside the diagonal, which are half as wide as in the round before."""
    width = size = len(rows)
    while size := size // 2:
        low = [k - size + width if k & size else k for k in range(width)]
        rows = [
            rows[k & ~size].picked([place + (k & size) for place in low], rows[k | size])
            for k in range(width)
        ]
    return rows


def _sums(target: Strided, left: Strided, strip: Strided, rows: Numeric, terms: Numeric) -> list[Numeric]:
    every = Ramp(0, 1, strip.shape[1])
    sums = [Cell(real(0).repeated(every.width)) for _ in range(_ROWS)]
    places = [smaller(k, rows - 1) for k in range(_ROWS)]
    for place in places:
        target.prefetch((place, every.width - 1))
    for term in steps(0, terms, unrolled=4):
        vector = strip[term, every]
        for total, place in zip(sums, places, strict=True):
            total.value = fma(left[place, term], vector, total.value)
    return [total.value for total in sums]


def _store(target: Strided, sums: list[Numeric], adds: Numeric) -> None:
    every = Ramp(0, 1, sums[0].width)
    for is_added in either(adds):
        for k, total in enumerate(sums):
            target[k, every] = total + target[k, every] if is_added else total


def _carefully(sums: Strided, left: Strided, strip: Strided, rows: Numeric, terms: Numeric) -> None:
    every = Ramp(0, 1, strip.shape[1])
    for k in steps(0, rows):
        sums[k, every] = 0
        for term in steps(0, terms):
            sums[k, every] += mutual(left[k, term], strip[term, every])
