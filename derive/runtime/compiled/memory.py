"""Arrays of the code that is being written, and reductions into them."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from derive.runtime.compiled.control import Cell, counted, either, entries, when
from derive.runtime.compiled.numbers import (
    DOUBLE,
    WHOLE,
    Numeric,
    Ramp,
    anywhere,
    bits_of,
    call,
    fma,
    larger,
    real,
    register_width,
    select,
    shaped,
    smaller,
    suffix,
    trace,
    whole,
)

_ANY_ALIGNMENT = ir.IntType(32)(1)


def strides_of(shape: Sequence[Any]) -> list[Any]:
    return [reduce(operator.mul, shape[axis + 1 :], 1) for axis in range(len(shape))]


@dataclass(eq=False)
class Strided:
    memory: Any
    kind: Any
    shape: Sequence[Any]
    strides: Sequence[Any]
    is_padded: bool = False  # a whole vector may be written at the end of its last axis

    def _offset(self, index: Any) -> Numeric:
        pairs = zip(index if isinstance(index, tuple) else (index,), self.strides, strict=True)
        return whole(sum(at * stride for at, stride in pairs))

    def address(self, offset: Any, width: int = 1) -> Any:
        builder = trace.builder
        first = builder.gep(builder.bitcast(self.memory, self.kind.as_pointer()), [whole(offset).code])
        return builder.bitcast(first, shaped(self.kind, width).as_pointer())

    def part(self, *index: Any) -> "Strided":
        """With the axes fixed whose index is not None."""
        shape, strides = ([x for x, at in zip(xs, index, strict=True) if at is None] for xs in self._layout)
        corner = self._offset(tuple(0 if at is None else at for at in index))
        return replace(self, memory=self.address(corner), shape=shape, strides=strides)

    def matrix(self, corner: tuple[Any, ...], *axes: int) -> "Strided":
        shape, strides = ([xs[axis] for axis in axes] for xs in self._layout)
        return Strided(self.address(self._offset(corner)), self.kind, shape, strides)

    @property
    def _layout(self) -> tuple[Sequence[Any], Sequence[Any]]:
        return self.shape, self.strides

    def __getitem__(self, index: Any) -> Numeric:
        return self.where(None, index)

    def where(self, inside: Numeric | None, index: Any) -> Numeric:
        """No memory is read where `inside` is false."""
        value = self._read(self._offset(index), inside)
        return real(value) if value.is_real else value

    def _read(self, offset: Numeric, inside: Numeric | None = None) -> Numeric:
        width, load = offset.width, trace.builder.load
        if width == 1:
            address = self.address(offset)
            if inside is not None:
                zero = Cell(Numeric(self.kind(0)))
                address = trace.builder.select(anywhere(inside).code, address, zero.place)
            return Numeric(load(address, align=1))
        if inside is not None and inside.width == 1:
            result = Cell(Numeric(shaped(self.kind, width)(None)))
            with when(inside, likely=True):
                result.value = self._read(offset)
            return result.value
        if isinstance(offset, Ramp) and isinstance(offset.step, int) and abs(offset.step) == 1:
            if trace.left is not None:
                inside = counted(width) if inside is None else inside & counted(width)
            if offset.step == 1:
                return self._vector(offset.start, width, inside)
            back = range(width)[::-1]
            return self._vector(
                offset.start + 1 - width, width, None if inside is None else inside.picked(back)
            ).picked(back)
        vector = shaped(self.kind, width)(None)
        if inside is not None and trace.left is not None:
            inside = inside & counted(width)
        for lane, place in enumerate(_places(offset)):
            entry = self._read(place, None if inside is None else inside.lane(lane))
            vector = trace.builder.insert_element(vector, entry.code, WHOLE(lane))
        return Numeric(vector)

    def _vector(self, first: Numeric, width: int, inside: Numeric | None) -> Numeric:
        address, zeros = self.address(first, width), shaped(self.kind, width)(None)
        if inside is None:
            return Numeric(trace.builder.load(address, align=1))
        name = f"llvm.masked.load.{suffix(self.kind, width)}.p0"
        return Numeric(call(name, zeros.type, address, _ANY_ALIGNMENT, inside.code, zeros))

    def __setitem__(self, index: Any, value: Any) -> None:
        self.write(index, value)

    def write(self, index: Any, value: Any, before: Any = None) -> None:
        """The entries up to the index `before` are yet to be written, so a vector may spill onto them."""
        offset, store = self._offset(index), trace.builder.store
        width = offset.width
        value = (value if isinstance(value, Numeric) else real(value)).to(self.kind).repeated(width)
        if width == 1:
            store(value.code, self.address(offset), align=1)
        elif not isinstance(offset, Ramp) or not offset.is_contiguous:
            for lane, place in reversed(list(enumerate(_places(offset)))):
                store(value.lane(lane).code, self.address(place), align=1)
        elif trace.left is None or self.is_padded:
            store(value.code, self.address(offset.start, width), align=1)
        else:  # some processors are very slow to store under a mask
            room = trace.left if before is None else self._offset(before) - offset.start
            address, name = (
                self.address(offset.start, width),
                f"llvm.masked.store.{suffix(self.kind, width)}.p0",
            )
            for fits in either(room >= width):
                if fits:
                    store(value.code, address, align=1)
                else:
                    call(name, ir.VoidType(), value.code, address, _ANY_ALIGNMENT, counted(width).code)

    def held(self, index: Any) -> Numeric:
        """An entry in the array's own type, which may be wider than the others."""
        return self._read(self._offset(index))

    def prefetch(self, index: Any) -> None:
        if trace.left is not None:
            return
        first = offset.start if isinstance(offset := self._offset(index), Ramp) else offset
        address = trace.builder.bitcast(self.address(first), ir.IntType(8).as_pointer())
        call("llvm.prefetch.p0", ir.VoidType(), address, *map(ir.IntType(32), (0, 3, 1)))

    def fill(self, number: Any) -> None:
        for index in entries(self.shape):
            self[index] = number

    def take_in(self, join: "Join", index: Any, *factors: Numeric) -> None:
        self[index] = join.step(self.held(index), *factors)


def _places(offset: Numeric) -> list[Numeric]:
    """One for each lane. Lanes that do not count repeat a place that does."""
    if isinstance(offset, Ramp):
        last = offset.width if trace.left is None else trace.left - 1
        return [offset.start + smaller(lane, last) * offset.step for lane in range(offset.width)]
    if trace.left is not None:
        offset = select(counted(offset.width), offset, offset.lane(0))
    return [offset.lane(lane) for lane in range(offset.width)]


def within(index: Any, length: Any) -> Numeric:
    return (whole(index) >= 0) & (whole(index) < length)


def maximum(a: Numeric, b: Numeric) -> Numeric:
    """It is NaN if either is: a number with all its bits set is one."""
    result = larger(b, a).recast()
    return (result | (b != b).to(result.kind)).recast()


class Join(NamedTuple):
    """A kind of reduction."""

    neutral: Callable[[], float]
    step: Callable[..., Numeric]  # takes one more term into a result. That of a sum may be two factors


SUM = Join(lambda: 0, lambda total, a, b=None: total + a if b is None else fma(a, b, total))
PROD = Join(lambda: 1, operator.mul)
MAX = Join(lambda: -np.inf, maximum)
PEAK = Join(lambda: real(0).info.min, maximum)


class Across:
    """A reduction over a loop of lanes. Each lane has a result of its own until the loop ends."""

    def __init__(self, join: Join, is_long: bool) -> None:
        self._join = join
        self._neutral = real(join.neutral()).to(DOUBLE if is_long and join is SUM else trace.real)
        self._cells = {n: Cell(self._neutral.repeated(n)) for n in (register_width(), 2 * register_width())}

    def take_in(self, lanes: Ramp, *factors: Numeric) -> None:
        cell = self._cells[lanes.width]
        new = self._join.step(cell.value, *factors)
        cell.value = new if trace.left is None else select(counted(lanes.width), new, cell.value)

    def result(self) -> Numeric:
        narrow, wide = (cell.value for cell in self._cells.values())
        result = self._join.step(self._halved(wide), narrow)
        while result.width > 2:
            result = self._halved(result)
        return self._join.step(result.lane(0), result.lane(1))

    def _halved(self, vector: Numeric) -> Numeric:
        half = vector.width // 2
        return self._join.step(vector.picked(range(half)), vector.picked(range(half, 2 * half)))


def bytes_of(kind: Any) -> int:
    return bits_of(kind) // 8
