"""Numbers of the code that is being written: one, or a vector of them."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import binding, ir

WHOLE, DOUBLE = ir.IntType(64), ir.DoubleType()
# Where instructions go and the type of real numbers. In the last turn of a loop over lanes, `left` says how
# many of them count. Numba compiles one function at a time, so one such state is enough.
trace = SimpleNamespace(builder=None, real=None, left=None)


@contextmanager
def tracing(**changes: Any) -> Iterator[None]:
    before = dict(vars(trace))
    vars(trace).update(changes)
    try:
        yield
    finally:
        vars(trace).update(before)


@cache
def _register_bytes() -> int:
    features = binding.get_host_cpu_features()
    return 64 if features.get("avx512f") else 32 if features.get("avx") else 16


def bits_of(kind: Any) -> int:
    return kind.width if isinstance(kind, ir.IntType) else 64 if kind == DOUBLE else 32


def register_width() -> int:
    """How many real numbers fill a register."""
    return 8 * _register_bytes() // bits_of(trace.real)


def shaped(kind: Any, width: int) -> Any:
    return ir.VectorType(kind, width) if width > 1 else kind


def _arithmetic(whole: str, real: str = "") -> tuple[Any, Any]:
    def apply(a: Any, b: Any) -> "Numeric":
        x, y = alike(a, b)
        return Numeric(getattr(trace.builder, real if x.is_real else whole)(x.code, y.code))

    return apply, lambda a, b: apply(b, a)


def _comparison(relation: str) -> Any:
    def apply(a: "Numeric", b: Any) -> "Numeric":
        if isinstance(a, Ramp) != isinstance(b, Ramp):
            a, b = _narrowed(a, b) if isinstance(a, Ramp) else _narrowed(b, a)[::-1]
        x, y, builder = *alike(a, b), trace.builder
        of_reals = builder.fcmp_unordered if relation == "!=" else builder.fcmp_ordered
        return Numeric((of_reals if x.is_real else builder.icmp_signed)(relation, x.code, y.code))

    return apply


class Numeric:
    """A Python number beside it takes its type, and a single number is repeated to the width of a vector."""

    width: int

    def __init__(self, code: Any) -> None:
        self.code, is_vector = code, isinstance(code.type, ir.VectorType)
        self.kind, self.width = (code.type.element, code.type.count) if is_vector else (code.type, 1)
        self.is_real = not isinstance(self.kind, ir.IntType)

    __add__, __radd__ = _arithmetic("add", "fadd")
    __sub__, __rsub__ = _arithmetic("sub", "fsub")
    __mul__, __rmul__ = _arithmetic("mul", "fmul")
    __truediv__, __rtruediv__ = _arithmetic("sdiv", "fdiv")
    __and__, __rand__ = _arithmetic("and_")
    __or__, __xor__, __lshift__, __rshift__ = (_arithmetic(name)[0] for name in ("or_", "xor", "shl", "ashr"))
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, ("<", "<=", ">", ">=", "==", "!="))

    def __bool__(self) -> bool:
        raise TypeError("a traced number is not known yet: use `select` or `when`")

    def __neg__(self) -> "Numeric":
        return Numeric(trace.builder.fneg(self.code)) if self.is_real else 0 - self

    def __invert__(self) -> "Numeric":
        return self ^ 1

    def __abs__(self) -> "Numeric":
        return intrinsic("fabs", self)

    def __pow__(self, power: int) -> "Numeric":
        return self if power == 1 else self * self ** (power - 1)

    def __floordiv__(self, divisor: Any) -> "Numeric":
        rounded = self / divisor
        return select((rounded * divisor != self) & ((self ^ divisor) < 0), rounded - 1, rounded)

    def __rfloordiv__(self, dividend: int) -> "Numeric":
        return whole(dividend) // self

    @property
    def info(self) -> Any:
        return np.finfo(f"float{bits_of(self.kind)}")

    def to(self, kind: Any) -> "Numeric":
        if kind == self.kind:
            return self
        grows = bits_of(kind) > bits_of(self.kind)
        if isinstance(kind, ir.IntType):
            name = "fptosi" if self.is_real else "sext" if grows else "trunc"
        else:
            name = "sitofp" if not self.is_real else "fpext" if grows else "fptrunc"
        return Numeric(getattr(trace.builder, name)(self.code, shaped(kind, self.width)))

    def recast(self) -> "Numeric":
        """The bits of a real number as a whole one, or the reverse."""
        bits = bits_of(self.kind)
        kind = ir.IntType(bits) if self.is_real else DOUBLE if bits == 64 else ir.FloatType()
        return Numeric(trace.builder.bitcast(self.code, shaped(kind, self.width)))

    def lane(self, place: int) -> "Numeric":
        return Numeric(trace.builder.extract_element(self.code, WHOLE(place)))

    def picked(self, places: Any, other: "Numeric | None" = None) -> "Numeric":
        """These lanes. Those of `other` follow its own."""
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), list(places))
        return Numeric(trace.builder.shuffle_vector(self.code, (self if other is None else other).code, mask))

    def repeated(self, width: int) -> "Numeric":
        if self.width == width:
            return self
        if isinstance(self.code, ir.Constant):
            return Numeric(_constant(self.kind, repr(self.code.constant), self.code.constant, width))
        first = trace.builder.insert_element(shaped(self.kind, width)(ir.Undefined), self.code, WHOLE(0))
        return Numeric(first).picked([0] * width)


class Ramp(Numeric):
    """Whole numbers that go up in equal steps, which tells an array how to read them."""

    def __init__(self, start: Any, step: Any, width: int) -> None:
        self.start, self.step, self.width, self.kind, self.is_real = whole(start), step, width, WHOLE, False

    @property
    def code(self) -> Any:  # type: ignore[override]
        return (self.start + _counting(WHOLE, self.width) * self.step).code

    def __add__(self, other: Any) -> Numeric:
        if _is_single(other):
            return Ramp(self.start + other, self.step, self.width)
        return Numeric(self.code) + other

    def __mul__(self, other: Any) -> Numeric:
        if _is_single(other):
            return Ramp(self.start * other, self.step * other, self.width)
        return Numeric(self.code) * other

    def __sub__(self, other: Any) -> Numeric:
        return self + -other

    def __rsub__(self, other: Any) -> Numeric:
        return -self + other

    def __neg__(self) -> Numeric:
        return self * -1

    __radd__, __rmul__ = __add__, __mul__

    def to(self, kind: Any) -> Numeric:
        if isinstance(kind, ir.IntType) or not isinstance(self.step, int):
            return super().to(kind)
        return self.start.to(kind) + _counting(kind, self.width) * self.step  # few processors convert vectors

    @property
    def is_contiguous(self) -> bool:
        return isinstance(self.step, int) and self.step == 1


def _is_single(x: Any) -> bool:
    return not isinstance(x, Numeric) or x.width == 1


def _counting(kind: Any, width: int) -> Numeric:
    return Numeric(ir.Constant(shaped(kind, width), list(range(width))))


def _narrowed(ramp: Any, other: Any) -> tuple[Any, Any]:
    """Numbers that compare as these do, but are no wider than the reals."""
    if not isinstance(ramp.step, int) or abs(ramp.step) > 1 << 16 or not _is_single(other):
        return Numeric(ramp.code), other
    kind, reach = ir.IntType(bits_of(trace.real)), abs(ramp.step) * ramp.width + 1
    return _counting(kind, ramp.width) * ramp.step, smaller(larger(other - ramp.start, -reach), reach).to(
        kind
    )


@cache
def _constant(kind: Any, _: str, number: Any, width: int) -> Any:  # the text tells 0.0 from -0.0
    return ir.Constant(shaped(kind, width), [number] * width if width > 1 else number)


def _of_kind(x: Any, kind: Any) -> Numeric:
    if isinstance(x, Numeric):
        return x.to(kind)
    if isinstance(kind, ir.IntType):
        return Numeric(kind(int(x)))
    with np.errstate(over="ignore"):
        return Numeric(kind(float(x if kind == DOUBLE else np.float32(x))))


def real(x: Any) -> Numeric:
    return _of_kind(x, trace.real)


def whole(x: Any) -> Numeric:
    return _of_kind(x, WHOLE)


def alike(*numbers: Any) -> list[Numeric]:
    """With the widest type among them, and as many lanes as any has."""
    known = [x for x in numbers if isinstance(x, Numeric)]
    kind = max((x.kind for x in known), key=bits_of, default=trace.real)
    return [_of_kind(x, kind).repeated(max((x.width for x in known), default=1)) for x in numbers]


def call(name: str, result: Any, *arguments: Any) -> Any:
    module = trace.builder.module
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return trace.builder.call(module.globals.get(name) or ir.Function(module, kind, name), arguments)


def suffix(kind: Any, width: int) -> str:
    """How LLVM's own functions name a type."""
    return f"{f'v{width}' * (width > 1)}{kind.intrinsic_name}"


def intrinsic(name: str, *numbers: Any) -> Numeric:
    first, *_ = same = alike(*numbers)
    codes = [x.code for x in same]
    return Numeric(call(f"llvm.{name}.{suffix(first.kind, first.width)}", codes[0].type, *codes))


def fma(a: Any, b: Any, c: Any) -> Numeric:
    """a b + c, with one rounding if the processor can. Nothing else is fused: x y − max(x y) must be 0."""
    return intrinsic("fmuladd", a, b, c)


def select(condition: Numeric, then: Any, otherwise: Any) -> Numeric:
    a, b = alike(then, otherwise)
    width = max(condition.width, a.width)
    return Numeric(trace.builder.select(condition.code, a.repeated(width).code, b.repeated(width).code))


def larger(a: Any, b: Any) -> Any:
    """It is b if either is NaN."""
    return _chosen(operator.gt, a, b)


def smaller(a: Any, b: Any) -> Any:
    return _chosen(operator.lt, a, b)


def _chosen(wins: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    first = wins(a, b)
    return select(first, a, b) if isinstance(first, Numeric) else a if first else b


def anywhere(condition: Numeric) -> Numeric:
    return Numeric(trace.builder.bitcast(condition.code, ir.IntType(condition.width))) != 0
