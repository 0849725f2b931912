"""Loops, branches and variables of the code that is being written."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir

from derive.runtime.compiled.numbers import Numeric, Ramp, anywhere, register_width, trace, tracing, whole


def on_the_stack(kind: Any, count: int | None = None) -> Any:
    builder, block = trace.builder, trace.builder.block
    builder.position_at_start(builder.function.entry_basic_block)
    memory = builder.alloca(kind, count)
    builder.position_at_end(block)
    return memory


class Cell:
    """A variable that loops and branches can change."""

    def __init__(self, first: Numeric) -> None:
        self.place = on_the_stack(first.code.type)
        self.value = first

    @property
    def value(self) -> Numeric:
        return Numeric(trace.builder.load(self.place))

    @value.setter
    def value(self, new: Numeric) -> None:
        trace.builder.store(new.code, self.place)


def when(condition: Numeric, likely: bool | None = None) -> Any:
    return trace.builder.if_then(condition.code, likely)


def either(condition: Numeric) -> Iterator[bool]:
    """Runs the caller's body once for each outcome."""
    with trace.builder.if_else(condition.code) as branches:
        for holds, branch in zip((True, False), branches, strict=True):
            with branch:
                yield holds


def rarely(condition: Numeric, instead: Callable[[], Numeric], usual: Numeric) -> Numeric:
    """`instead` is worked out only if the condition holds in some lane, and then stands for all of them."""
    result = Cell(usual)
    with when(anywhere(condition), likely=False):
        result.value = instead()
    return result.value


def repeat(condition: Callable[[], Numeric], unrolled: int = 1) -> Iterator[None]:
    builder, module = trace.builder, trace.builder.module
    test, body, end = (builder.append_basic_block(name) for name in ("test", "body", "end"))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(condition().code, body, end)
    builder.position_at_end(body)
    yield
    # Left to itself, LLVM unrolls and vectorises further, which slows both short rows and compiling.
    hints = [("llvm.loop.isvectorized", 1), ("llvm.loop.unroll.count", unrolled)]
    nodes = [module.add_metadata([hint, ir.IntType(32)(number)]) for hint, number in hints]
    loop = ir.MDValue(module, nodes, str(len(module.metadata)))
    loop.operands = (loop, *loop.operands)
    builder.branch(test).set_metadata("llvm.loop", loop)
    builder.position_at_end(end)


def steps(start: Any, stop: Any, step: Any = 1, unrolled: int = 1) -> Iterator[Numeric]:
    place = Cell(whole(start))
    for _ in repeat(lambda: place.value < stop, unrolled):
        yield (here := place.value)
        place.value = here + step


def steps_back(start: Any, stop: Any) -> Iterator[Numeric]:
    for place in steps(start, stop):
        yield start + stop - 1 - place


def lanes(start: Any, stop: Any, registers: int = 2) -> Iterator[Ramp]:
    """The same, a vector at a time. Two registers keep the processor busy while one waits for a result."""
    width = register_width()
    end = start + (whole(stop - start) & -(registers * width)) if registers else start
    for place in steps(start, end, registers * width) if registers else ():
        yield Ramp(place, 1, registers * width)
    for place in steps(end, stop, width):
        with tracing(left=stop - place):
            yield Ramp(place, 1, width)


def counted(width: int) -> Numeric:
    """Which lanes of a last turn count."""
    return Ramp(0, 1, width) < trace.left


def entries(shape: Sequence[Any]) -> Iterator[tuple[Numeric, ...]]:
    if not shape:
        yield ()
    elif len(shape) == 1:
        yield from ((place,) for place in lanes(0, shape[0]))
    else:
        yield from ((place, *rest) for place in steps(0, shape[0]) for rest in entries(shape[1:]))
