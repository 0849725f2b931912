"""How a compiled stage goes through its rows.

The rows of each batch are cut into parts, which threads claim one after another. What is reduced over the
rows has one copy for each part. Those are joined in order, so a result does not depend on who did what.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from llvmlite import ir

from derive.runtime.compiled.control import Cell, entries, on_the_stack, repeat, steps, when
from derive.runtime.compiled.memory import SUM, Join, Strided, bytes_of, strides_of
from derive.runtime.compiled.numbers import (
    DOUBLE,
    WHOLE,
    Numeric,
    call,
    larger,
    register_width,
    select,
    smaller,
    trace,
    whole,
)

_LINE = 64  # bytes in a line of the cache
# The entries of a buffer that keep a tile in the first-level cache, and the fewest and the most rows. A
# matrix product needs many rows, to pay for going through its other factor.
_TILE, _PRODUCT_TILE = (2048, 1, 2048), (1 << 16, 96, 384)
_LEAST_ACROSS = 64
_RUN = 64  # rows whose sum is taken in float32, before it joins one in float64
_PATIENCE = 1 << 19  # looks at whether the other threads have ended: about as long as it takes to wake one
_BYTES = ir.IntType(8).as_pointer()


class Status(IntEnum):
    FINISHED = 0
    OTHERS_AT_WORK = 1
    NO_MEMORY = 2
    WRONG_SIZE = 3


@dataclass(eq=False)
class Argument:
    memory: Any
    kind: Any
    size: Numeric


@dataclass(eq=False)
class RowTotal:
    """An output that is reduced over the rows. The loops take each tile into `running`."""

    whole: Strided
    join: Join
    batch_axes: Sequence[int]
    spare: Numeric  # where the second part's copy starts among the spares
    running: Strided
    wide: Strided | None  # without one, `running` is the part's copy itself


class Work:
    """`board` counts the parts that are claimed and those that are done. A thread that works alone gets an
    empty one. `spares` has room for the copies of the totals that all parts but the first need."""

    def __init__(
        self, parts: Numeric, waits: Numeric, board: Argument, spares: Argument, is_long: bool
    ) -> None:
        self.is_long, self._parts, self._waits, self._spares = is_long, parts, waits, spares
        own = Strided(on_the_stack(WHOLE, 2), WHOLE, [2], [1])
        own[0] = own[1] = whole(0)
        self._board = replace(
            own, memory=trace.builder.select((board.size > 0).code, board.memory, own.memory)
        )
        self._buffers: list[tuple[Strided, Numeric]] = []
        self._bytes, self._spared, self._fits = whole(0), whole(0), parts > 0
        self._totals: list[RowTotal] = []
        self.status = Cell(whole(Status.WRONG_SIZE))

    def array(self, argument: Argument, *shape: Any, order: Sequence[int] = ()) -> Strided:
        """Its axes lie in memory in this order, or else in their own."""
        self._fits &= argument.size == math.prod(shape)
        order = order or range(len(shape))
        strides = strides_of([shape[axis] for axis in order])
        return Strided(
            argument.memory, argument.kind, shape, [strides[order.index(k)] for k in range(len(shape))]
        )

    def tile(self, rows: Any, width: Any, has_products: bool = False, across: bool = False) -> Numeric:
        """How many rows to take at a time. If the lanes go `across` them, it is a number of vectors."""
        entries, least, most = _PRODUCT_TILE if has_products else _TILE
        wanted = entries / larger(whole(width), 1)
        if across:  # a buffer stays small beside the whole array, even if that has few rows
            least, step = smaller(whole(rows) / 16, _LEAST_ACROSS), 2 * register_width()
            wanted = larger(larger(wanted, least) & -step, register_width())
        elif has_products:
            # Where even the fewest rows are far beyond the cache, more of them cost nothing.
            wanted = select(wanted < least // 4, whole(2 * least), larger(wanted / least * least, least))
        return larger(smaller(smaller(wanted, most), rows), 1)

    def buffer(self, *shape: Any, wide: bool = False) -> Strided:
        """Its rows take an odd number of lines, so that a column does not crowd into one set of the cache."""
        kind = DOUBLE if wide else trace.real
        line = max(_LINE // bytes_of(kind), register_width())
        room = [*shape[:-1], (whole(shape[-1] if shape else 1) + line - 1) & -line | line]
        self._buffers.append((Strided(None, kind, shape, strides_of(room)[: len(shape)], True), self._bytes))
        self._bytes += math.prod(room) * bytes_of(kind)
        return self._buffers[-1][0]

    def total(
        self, array: Strided, join: Join, batch_axes: Sequence[int], in_place: bool = False
    ) -> RowTotal:
        shape = [length for axis, length in enumerate(array.shape) if axis not in batch_axes]
        running, wide = (array, None) if in_place else (self.buffer(*shape), self.buffer(*shape, wide=True))
        self._totals.append(RowTotal(array, join, batch_axes, self._spared, running, wide))
        self._spared += math.prod(array.shape)
        return self._totals[-1]

    def tiles(self, rows: Any, tile: Any, *batches: Any) -> Iterator[tuple[Numeric, ...]]:
        """The first row of each, the row after its last, and its place on the batch axes."""
        with when(self._fits & (self._spares.size == self._spared * (self._parts - 1))):
            self.status.value = whole(Status.NO_MEMORY)
            memory = call("PyMem_RawMalloc", _BYTES, (self._bytes + _LINE).code)
            with when((address := Numeric(trace.builder.ptrtoint(memory, WHOLE))) != 0):
                for buffer, offset in self._buffers:
                    buffer.memory = trace.builder.gep(memory, [((-address & _LINE - 1) + offset).code])
                count = self._parts * math.prod(batches)
                claimed = Cell(self._counted(0))
                for _ in repeat(lambda: claimed.value < count):
                    yield from self._tiles_of(claimed.value, rows, tile, batches)
                    with when(self._counted(1) == count - 1):
                        self._join_the_parts()
                        self._counted(1)
                    claimed.value = self._counted(0)
                call("PyMem_RawFree", ir.VoidType(), memory)
                self._wait(count)

    def _counted(self, place: int) -> Numeric:
        return Numeric(trace.builder.atomic_rmw("add", self._board.address(place), WHOLE(1), "acq_rel"))

    def _wait(self, count: Numeric) -> None:
        def is_open() -> Numeric:
            done = Numeric(trace.builder.load_atomic(self._board.address(1), "acquire", 8))
            return (done <= count) & (count > 0)

        looks = Cell(self._waits * _PATIENCE)
        for _ in repeat(lambda: is_open() & (looks.value > 0)):
            looks.value -= 1
        self.status.value = select(is_open(), whole(Status.OTHERS_AT_WORK), Status.FINISHED)

    def _tiles_of(self, claimed: Numeric, rows: Any, tile: Any, batches: Sequence[Any]) -> Iterator[Any]:
        places = []
        for length in self._parts, *reversed(batches):
            places.append(claimed - claimed / length * length)
            claimed = claimed / length
        part, batch = places[0], places[:0:-1]
        # Parts end with a vector where they can, so that two threads seldom write to one line of the cache.
        grain = select(whole(rows) >= 8 * self._parts, whole(8), 1)
        first, last = (
            smaller((rows + grain - 1) / grain * k / self._parts * grain, rows) for k in (part, part + 1)
        )
        copies = [self._copy(total, part, batch) for total in self._totals]
        for total, copy in zip(self._totals, copies, strict=True):
            total.running = total.running if total.wide else copy
            (total.wide or copy).fill(total.join.neutral())
        staged = [(total, total.wide) for total in self._totals if total.wide]
        run = larger(_RUN / whole(tile), 1) * tile
        for begin in steps(first, last, run):
            for total, _ in staged:
                total.running.fill(total.join.neutral())
            for start in steps(begin, end := smaller(begin + run, last), tile):
                yield start, smaller(start + tile, end), *batch
            for total, wide in staged:
                for index in entries(wide.shape):
                    wide.take_in(total.join, index, total.running[index])
        for total, copy in zip(self._totals, copies, strict=True):
            for index in entries(copy.shape) if total.wide else ():
                copy[index] = (total.wide or copy)[index]

    def _copy(self, total: RowTotal, part: Numeric, batch: Sequence[Numeric]) -> Strided:
        array, places = total.whole, dict(zip(total.batch_axes, batch, strict=True))
        memory = trace.builder.select((part == 0).code, array.address(0), self._spare(total, part).memory)
        return replace(array, memory=memory).part(*map(places.get, range(len(array.shape))))

    def _spare(self, total: RowTotal, part: Numeric) -> Strided:
        spares = Strided(self._spares.memory, trace.real, [self._spares.size], [1])
        return replace(spares, memory=spares.address((part - 1) * self._spared + total.spare))

    def _join_the_parts(self) -> None:
        for total in self._totals:
            flat = replace(total.whole, shape=[math.prod(total.whole.shape)], strides=[1])
            with when(self._parts > 1):
                for index in entries(flat.shape):
                    result = Cell(flat[index].to(DOUBLE if total.join is SUM else trace.real))
                    for part in steps(1, self._parts):
                        result.value = total.join.step(result.value, self._spare(total, part)[index])
                    flat[index] = result.value
