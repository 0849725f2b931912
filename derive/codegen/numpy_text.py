"""The NumPy expression for one node, given those of its operands."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from string import ascii_letters
from typing import Any, NamedTuple

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.positions import without_new_axes
from derive.codegen.python_text import tupled
from derive.codegen.terms import ArrayNode

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)  # how tightly an expression binds
OPERATORS = {  # the template, how tightly it binds, and how tightly each operand must
    ops.ADD: ("{} + {}", _SUM, (_SUM, _PRODUCT)),
    ops.SUBTRACT: ("{} - {}", _SUM, (_SUM, _PRODUCT)),
    ops.MULTIPLY: ("{} * {}", _PRODUCT, (_PRODUCT, _SIGN)),
    ops.DIVIDE: ("{} / {}", _PRODUCT, (_PRODUCT, _SIGN)),
    ops.FLOOR_DIVIDE: ("{} // {}", _PRODUCT, (_PRODUCT, _SIGN)),
    ops.NEGATE: ("-{}", _SIGN, (_POWER,)),
    ops.SQUARE: ("{} ** 2", _POWER, (_ATOM,)),
}
_LETTERS = ascii_letters[8:] + ascii_letters[:8]


class Snippet(NamedTuple):
    code: str
    binding: int = _ATOM

    def within(self, binding: int = _ATOM) -> str:
        return self.code if self.binding >= binding else f"({self.code})"


def number(value: Expr) -> Snippet:
    if value.is_Integer and abs(value) < 1 << 24:
        code = str(value)
    else:
        rounded = float(value) if value.is_extended_real else math.nan
        code = repr(rounded).replace("inf", "np.inf").replace("nan", "np.nan")
    return Snippet(code, _SIGN if code.startswith("-") else _ATOM)


def transposed(array: Snippet, loops: Sequence[int]) -> Snippet:
    """The array with its axes in the order of their loops."""
    order = sorted(range(len(loops)), key=loops.__getitem__)
    if order == sorted(order):
        return array
    return Snippet(f"{array.within()}.T" if len(order) == 2 else f"{array.within()}.transpose{tuple(order)}")


def aligned(array: Snippet, loops: Sequence[int], rank: int) -> Snippet:
    """The array, ready to broadcast against one that has the first `rank` loops."""
    array, spanned = transposed(array, loops), range(min(loops, default=rank), rank)
    if len(spanned) == len(loops):
        return array
    return Snippet(f"{array.within()}[{', '.join(':' if loop in loops else 'None' for loop in spanned)}]")


def expression(
    node: ArrayNode,
    operands: Sequence[Snippet],
    size: Callable[[Expr], str],
    tuned: bool,
    cut: Mapping[int, str] | None = None,  # the lengths of loops that are shorter in a block
) -> Snippet:
    """If `tuned`, sums along rows call the runtime, which picks the fastest way for the shape at hand."""
    if node.op == ops.LENGTH:
        return Snippet(f"dtype({size(node.detail)})")
    if node.op == ops.POSITIONS:
        return Snippet(f"np.arange({size(node.lengths[0])})")
    if node.op == ops.VIEW:
        return _view(node, operands[0], size)
    if node.op == ops.WINDOW:
        return tuned and _mirrored(node, operands[0]) or _window(node, operands[0], size, cut)
    if node.op == ops.TAKE:
        pairs = zip(operands[1:], node.operands[1:], strict=True)
        places = [aligned(text, read.loops, node.detail).code for text, read in pairs]
        return Snippet(f"{operands[0].within()}[{', '.join(places)}]")
    if node.reduces:
        return _reduced(node, operands, tuned)
    if node.op == ops.COPY:
        shape, value = ", ".join(_shape(node, size, cut)), broadcast(node, operands)[0].code
        kind = "np.intp" if node.whole else "dtype"
        return Snippet(f"np.full([{shape}], {value}, {kind})" if shape else f"{kind}({value})")
    if node.op.is_entrywise:
        return _entrywise(node, broadcast(node, operands))
    options = [f"{keyword}={_literal(value, size)}" for keyword, value in node.detail]
    return Snippet(f"{function_of(node.op)}({', '.join([*(text.code for text in operands), *options])})")


def _entrywise(node: ArrayNode, operands: list[Snippet]) -> Snippet:
    if node.op.compares and node.operands[0].node.whole:
        return Snippet(f"dtype({operands[0].code} {node.op.compares} {operands[1].code})")
    if node.needs_dtype and node.op != ops.CAST:
        operands[0] = Snippet(f"dtype({operands[0].code})")  # or NumPy would make it float64
    if node.op not in OPERATORS:
        return Snippet(f"{function_of(node.op)}({', '.join(text.code for text in operands)})")
    template, binding, needs = OPERATORS[node.op]
    return Snippet(template.format(*map(Snippet.within, operands, needs)), binding)


def _reduced(node: ArrayNode, operands: Sequence[Snippet], tuned: bool) -> Snippet:
    along_rows = len(node.lengths) == node.rank + 1 > 1 and all(
        o.loops[-1] == node.rank for o in node.operands
    )
    if tuned and node.op == ops.SUM and along_rows and not node.is_matrix_product:
        pairs = zip(operands, node.operands, strict=True)
        rows = [aligned(text, read.loops, node.rank + 1).code for text, read in pairs]
        return Snippet(f"{'row_dots' if rows[1:] else 'row_sums'}({', '.join(rows)})")
    if (
        tuned
        and node.op == ops.SUM
        and node.rank == 1
        and all(read.loops == (1, 0) for read in node.operands)
    ):
        return Snippet(f"column_sums({', '.join(text.code for text in operands)})")
    return _reduction(node, *operands) if len(operands) == 1 else _contraction(node, operands)


def _literal(value: Any, size: Callable[[Expr], str]) -> str:
    if isinstance(value, tuple):
        return tupled([_literal(part, size) for part in value])
    if isinstance(value, Expr):
        return size(value)
    return json.dumps(value) if isinstance(value, str) else repr(value)


def function_of(op: ops.Operation) -> str:
    assert op.call, f"{op} does not work entry by entry"
    return op.call.numpy


def broadcast(node: ArrayNode, operands: Sequence[Snippet]) -> list[Snippet]:
    return [aligned(text, read.loops, node.rank) for text, read in zip(operands, node.operands, strict=True)]


def _view(node: ArrayNode, array: Snippet, size: Callable[[Expr], str]) -> Snippet:
    slices, loops = [], [pick.steps[0][0] for pick in node.detail if pick.steps]
    for (start, steps), length in zip(node.detail, node.operands[0].node.shape, strict=True):
        if steps and (start, node.shape[steps[0][0]]) == (0, length):
            slices.append(":")
        else:
            slices.append(f"{size(start)}:{size(start + node.shape[steps[0][0]])}" if steps else size(start))
    while slices[-1:] == [":"]:
        slices.pop()
    text = Snippet(f"{array.within()}[{', '.join(slices)}]") if slices else array
    if len(loops) > node.rank:
        return Snippet(f'np.einsum("{_letters(loops)}->{_letters(range(node.rank))}", {text.code})')
    return transposed(text, loops)


def _shape(node: ArrayNode, size: Callable[[Expr], str], cut: Mapping[int, str] | None) -> list[str]:
    return [(cut or {}).get(loop) or size(length) for loop, length in enumerate(node.shape)]


def _mirrored(node: ArrayNode, array: Snippet) -> Snippet | None:
    """A window as slices, if it only reads some axes backwards from their ends."""
    slices, whole = [], node.operands[0].node.shape
    if node.rank != len(whole):
        return None
    for loop, (start, steps) in enumerate(node.detail):
        spare, past = (without_new_axes(whole[loop] - n).expand() for n in (node.shape[loop], start))
        if (start, steps, spare) == (0, ((loop, 1),), 0):
            slices.append(":")
        elif steps == ((loop, -1),) and past == 1 and spare in (0, 1):
            slices.append("::-1" if spare == 0 else ":0:-1")
        else:
            return None
    return Snippet(f"{array.within()}[{', '.join(slices)}]")


def _window(
    node: ArrayNode, array: Snippet, size: Callable[[Expr], str], cut: Mapping[int, str] | None
) -> Snippet:
    starts = tuple(pick.start for pick in node.detail)
    steps = tuple(tuple(dict(pick.steps).get(loop, 0) for loop in range(node.rank)) for pick in node.detail)
    starts_text, steps_text = (_literal(part, size) for part in (starts, steps))
    shape = tupled(_shape(node, size, cut))
    return Snippet(f"window({array.code}, {shape}, starts={starts_text}, steps={steps_text})")


def _reduction(node: ArrayNode, array: Snippet) -> Snippet:
    axes = tuple(axis for axis, loop in enumerate(node.operands[0].loops) if loop >= node.rank)
    if node.op == ops.SUM and node.operands[0].node.rank > 1 and _may_be_long(node):
        return Snippet(f"summed({array.code}, {axes})")
    options = [f"axis={axes[0] if len(axes) == 1 else axes}"] if node.rank else []
    if node.op in (ops.MAXIMUM, ops.PEAK):
        lowest = f"np.finfo({array.within()}.dtype).min" if node.op == ops.PEAK else "-np.inf"
        options.append(f"initial={lowest}")
    return Snippet(f"{array.within()}.{'max' if node.op == ops.PEAK else node.op.name}({', '.join(options)})")


def _contraction(node: ArrayNode, operands: Sequence[Snippet]) -> Snippet:
    # The side whose own axis comes first in the result goes on the left.
    sides = zip(operands, (operand.loops for operand in node.operands), strict=True)
    (first, left), (second, right) = sorted(
        sides, key=lambda side: min({*side[1]} - {*node.batch_loops}, default=0)
    )
    pattern = f"{_letters(left)},{_letters(right)}->{_letters(range(node.rank))}"
    nodes = [operand.node for operand in node.operands]
    if node.is_matrix_product and any(operand.selects or operand.overlaps for operand in nodes):
        function = "window_product" if any(operand.overlaps for operand in nodes) else "selecting_product"
        return Snippet(f'{function}("{pattern}", {first.code}, {second.code})')
    if set(left) & set(right) == {node.rank} == {len(node.lengths) - 1} and max(len(left), len(right)) <= 2:
        first, second = transposed(first, left), transposed(second, [-loop for loop in right])
        if _may_be_long(node):
            return Snippet(f"dot({first.code}, {second.code})")
        return Snippet(f"{first.within()} @ {second.within()}", _PRODUCT)
    if node.is_dense_product and len(left) == len(right) == node.rank == len(node.lengths) - 1:
        (down,), (across,), batch = set(left) - set(right), set(right) - set(left), node.batch_loops
        orders = [*batch, down, node.rank], [*batch, node.rank, across]
        sides = zip((first, second), (left, right), strict=True)
        a, b = (
            transposed(x, [*map(order.index, own)]) for (x, own), order in zip(sides, orders, strict=True)
        )
        return transposed(Snippet(f"dot({a.code}, {b.code})"), [*batch, down, across])
    through_blas = ", optimize=True" if node.is_matrix_product else ""
    function = "contracted" if _may_be_long(node) else "np.einsum"
    return Snippet(f'{function}("{pattern}", {first.code}, {second.code}{through_blas})')


def _may_be_long(node: ArrayNode) -> bool:
    """NumPy and BLAS mostly add one term after another, which in float32 is too inexact for a long sum."""
    return not all(length.is_Integer and length < 100 for length in node.lengths[node.rank :])


def _letters(loops: Iterable[int]) -> str:
    return "".join(_LETTERS[loop] for loop in loops)
