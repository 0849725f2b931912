"""The value of each kind of term."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from verify.notes.meaning.terms import NONE, Term, Unreadable, bare
from verify.notes.numeric import arrays
from verify.notes.numeric.arrays import Array, Value, axes_of, data_of, entrywise, multiply, plain
from verify.notes.numeric.axes import Axis
from verify.notes.numeric.calls import evaluate_name
from verify.notes.numeric.derivatives import evaluate_derivative
from verify.notes.numeric.positions import entry_of, position
from verify.notes.numeric.undefined import size_axis
from verify.notes.numeric.world import Position, Scope, Skip, World

_LONGEST_SUM = 30
_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "sum": operator.add,
    "prod": operator.mul,
    "max": np.maximum,
    "min": np.minimum,
}
_RELATIONS = {
    "=": operator.eq,
    "neq": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "leq": operator.le,
    "geq": operator.ge,
}


def half_unit(decimal: str) -> float:
    """Half a unit in the last printed digit."""
    digits, _, exponent = decimal.partition("e")
    return 0.5 * 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))


def _number(world: World, term: Term, scope: Scope) -> Value:
    if "." in term.label:
        world.decimals.add(term.label)
    return float(term.label) + (half_unit(term.label) if term.label == world.rounded_up else 0)


def _either(world: World, term: Term, scope: Scope) -> Value:
    taken = [place for place in range(1, len(term.parts)) if world.takes("either", term.label, place)]
    return world.evaluate(term.parts[taken[0] if taken else 0], scope)


def _add(world: World, term: Term, scope: Scope) -> Value:
    result = world.evaluate(term.parts[0], scope)
    for part in term.parts[1:]:
        result = entrywise(operator.add, result, world.evaluate(part, scope), world.takes)
    return result


def _negate(world: World, term: Term, scope: Scope) -> Value:
    return entrywise(operator.mul, -1.0, world.evaluate(term.parts[0], scope), world.takes)


def _product(world: World, term: Term, scope: Scope) -> Value:
    scale = 1.0
    others: list[Value] = []
    for part in term.parts:
        value = world.evaluate(part, scope)
        if isinstance(value, Array):
            others.append(value)
        else:
            scale *= value
    if not others:
        return scale
    sign = term.label or "chain" * any(bare(part).kind == "derivative" for part in term.parts)
    if len(others) > 2 and world.takes("right to left"):
        result = reduce(
            lambda right, left: multiply(left, right, sign, world.takes), others[-2::-1], others[-1]
        )
    else:
        result = reduce(lambda left, right: multiply(left, right, sign, world.takes), others[1:], others[0])
    return entrywise(operator.mul, scale, result, world.takes)


def _divide(world: World, term: Term, scope: Scope) -> Value:
    return entrywise(
        operator.truediv,
        world.evaluate(term.parts[0], scope),
        world.evaluate(term.parts[1], scope),
        world.takes,
    )


def _power(world: World, term: Term, scope: Scope) -> Value:
    base, exponent = (plain(world.evaluate(part, scope), world.takes) for part in term.parts)
    if not isinstance(base, Array) and not isinstance(exponent, Array):
        return math.pow(base, exponent)
    if isinstance(base, Array) and not isinstance(exponent, Array):
        if len(base.axes) == 2 and exponent == -1 and not world.takes("elementwise", "inverse"):
            base.axes[0].join(base.axes[1])
            return base.like(np.linalg.inv(base.data))
        if exponent == 2 and term.parts[0].kind == "group" and world.takes("dot", "square"):
            return float(np.sum(base.data**2))
    return entrywise(np.power, base, exponent, world.takes)


def _transpose(world: World, term: Term, scope: Scope) -> Value:
    return arrays.transpose(plain(world.evaluate(term.parts[0], scope), world.takes))


def _norm(world: World, term: Term, scope: Scope) -> Value:
    value = world.evaluate(term.parts[0], scope)
    if term.label != "2" or not isinstance(value, Array):
        world.traits.add("kink")
    if term.label == "|" and isinstance(value, Array):
        if world.takes("elementwise", "bars"):
            return value.like(np.abs(value.data))
        if len(value.axes) == 2:
            value.axes[0].join(value.axes[1])
            return float(np.linalg.det(value.data))
    return float(np.linalg.norm(np.ravel(data_of(value)), 1 if term.label == "1" else 2))


def _inner(world: World, term: Term, scope: Scope) -> Value:
    left, right = (plain(world.evaluate(part, scope), world.takes) for part in term.parts)
    if len(axes_of(left)) != len(axes_of(right)):
        raise arrays.Misfit("an inner product of different shapes")
    return float(np.sum(data_of(entrywise(operator.mul, left, right, world.takes))))


def _entry(world: World, term: Term, scope: Scope) -> Value:
    value = plain(world.evaluate(term.parts[0], scope), world.takes)
    return entry_of(value, tuple(position(world, part, scope) for part in term.parts[1:]))


def _reduction(world: World, term: Term, scope: Scope) -> Value:
    body, _, _, condition = term.parts
    combine = _COMBINE[term.kind]
    if not term.label:
        whole = world.evaluate(body, scope)
        if not isinstance(whole, Array):
            raise Unreadable("a sum does not say over what")
        return float(reduce(combine, whole.data.flat))
    indices, result = dict(scope.indices), None
    inner = scope._replace(indices=indices)
    for at in _range(world, term, scope):
        indices[term.label] = at
        if condition == NONE or world.evaluate(condition, inner):
            value = world.evaluate(body, inner)
            result = value if result is None else entrywise(combine, result, value, world.takes)
    if result is None and term.kind in ("max", "min"):
        raise Skip
    return float(term.kind == "prod") if result is None else result


def _range(world: World, term: Term, scope: Scope) -> Iterator[Position]:
    """A sum from 0 or 1 up to a size, or with no bounds, runs over the whole axis."""
    letter, (_, lower, upper, _) = term.label, term.parts
    axis = world.axes["index", letter]
    size = upper.parts[0] if upper.kind == "shift" else upper
    first = 1 if lower == NONE else position(world, lower, scope).value
    if upper.kind == "number":
        count = int(upper.label) - min(first, 1) + 1
        if not 0 < count <= _LONGEST_SUM:
            raise Unreadable(f"a sum of more than {_LONGEST_SUM} terms is not tested")
        axis = Axis(count, is_fixed=True)
        if first == 0:
            world.doubts["a sum counts from 0"] = None
    elif size.kind == "index" and size.label not in scope.indices and size.label not in set("ijt") - {letter}:
        axis.join(size_axis(world, size.label))
        if size.label in "mNnMB" and world.takes("one example", letter):
            axis.join(Axis(1, is_fixed=True))
        if upper.kind == "shift" and first == 1:
            world.doubts["a sum stops short of, or past, the end of its axis"] = None
            return (Position(at, axis, letter) for at in range(1, len(axis) + int(upper.label) + 1))
    elif upper != NONE:
        last = position(world, upper, scope)
        axis.join(last.axis or axis)
        return (Position(at, axis, letter) for at in range(max(first, 1), last.value + 1))
    return (Position(at, axis, letter) for at in range(max(first, 1), len(axis) + 1))


def _stack(world: World, term: Term, scope: Scope) -> Value:
    axis = world.axes["listed", term]
    items = [
        world.evaluate(term.parts[0], scope.binding(term.label, Position(at + 1, axis)))
        for at in range(len(axis))
    ]
    return arrays.stack(items, axis)


def _matrix(world: World, term: Term, scope: Scope) -> Value:
    rows = [[plain(world.evaluate(cell, scope), world.takes) for cell in row.parts] for row in term.parts]
    if len(set(map(len, rows))) > 1:
        raise Unreadable("the rows of a matrix differ in length")
    joined = [
        row[0] if len(row) == 1 else arrays.transpose(arrays.stack(row, Axis(len(row), is_fixed=True)))
        for row in rows
    ]
    return joined[0] if len(joined) == 1 else arrays.stack(joined, Axis(len(joined), is_fixed=True))


def _compare(world: World, term: Term, scope: Scope) -> Value:
    relation = _RELATIONS[term.label]
    if any(part.kind in ("index", "shift") for part in term.parts):
        left, right = (position(world, part, scope) for part in term.parts)
        if left.axis and right.axis:
            left.axis.join(right.axis)
        return float(relation(left.value, right.value))
    one, other = (world.evaluate(part, scope) for part in term.parts)
    if term.label not in ("=", "neq"):
        world.traits.add("kink")
    elif any(bare(part).kind == "number" for part in term.parts) and "discrete" not in world.traits:
        raise Unreadable("a case depends on the exact value of a name")
    return entrywise(lambda a, b: 1.0 * relation(a, b), one, other, world.takes)


def _cases(world: World, term: Term, scope: Scope) -> Value:
    is_open = any(case.parts[1].kind == "unknown" for case in term.parts)
    if is_open and not world.expanding:
        raise Unreadable("the condition of a case is not understood")
    if is_open:  # in a definition, the last case is taken for the general one
        return world.evaluate(term.parts[0 if world.takes("other branch", term) else -1].parts[0], scope)
    for value, condition in (case.parts for case in term.parts):
        holds = True if condition == NONE else world.evaluate(condition, scope)
        if isinstance(holds, Array):
            raise Unreadable("the condition of a case is an array")
        if holds:
            return world.evaluate(value, scope)
    raise Skip


HANDLERS: dict[str, Callable[[World, Term, Scope], Value]] = {
    "number": _number,
    "constant": lambda world, term, scope: world.constants[int(term.label)],
    "name": evaluate_name,
    "index": lambda world, term, scope: float(position(world, term, scope).value),
    "group": lambda world, term, scope: world.evaluate(term.parts[0], scope),
    "either": _either,
    "add": _add,
    "negate": _negate,
    "product": _product,
    "divide": _divide,
    "power": _power,
    "transpose": _transpose,
    "norm": _norm,
    "inner": _inner,
    "entry": _entry,
    "stack": _stack,
    "matrix": _matrix,
    "derivative": evaluate_derivative,
    "compare": _compare,
    "cases": _cases,
    **dict.fromkeys(_COMBINE, _reduction),
}
