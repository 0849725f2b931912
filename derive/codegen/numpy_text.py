"""The NumPy expression for one node, given those of its operands."""

import math
from collections.abc import Callable, Iterable, Sequence
from string import ascii_letters
from typing import NamedTuple

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.graph import Node, Position

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)  # how tightly an expression binds
OPERATORS = {  # the template, how tightly it binds, and how tightly each operand must
    ops.ADD: ("{} + {}", _SUM, (_SUM, _PRODUCT)),
    ops.SUBTRACT: ("{} - {}", _SUM, (_SUM, _PRODUCT)),
    ops.MULTIPLY: ("{} * {}", _PRODUCT, (_PRODUCT, _SIGN)),
    ops.DIVIDE: ("{} / {}", _PRODUCT, (_PRODUCT, _SIGN)),
    ops.NEGATE: ("-{}", _SIGN, (_POWER,)),
    ops.SQUARE: ("{} ** 2", _POWER, (_ATOM,)),
}
_LETTERS = ascii_letters[8:] + ascii_letters[:8]


class Text(NamedTuple):
    code: str
    binding: int = _ATOM

    def within(self, binding: int = _ATOM) -> str:
        return self.code if self.binding >= binding else f"({self.code})"


def number(value: Expr) -> Text:
    if value.is_Integer and abs(value) < 1 << 24:
        code = str(value)
    else:
        rounded = float(value) if value.is_extended_real else math.nan
        code = repr(rounded).replace("inf", "np.inf").replace("nan", "np.nan")
    return Text(code, _SIGN if code.startswith("-") else _ATOM)


def listed(names: Sequence[str]) -> str:
    """A tuple, to return or to assign to."""
    return f"({names[0]},)" if len(names) == 1 else ", ".join(names)


def transposed(array: Text, loops: Sequence[int]) -> Text:
    """The array with its axes in the order of their loops."""
    order = sorted(range(len(loops)), key=loops.__getitem__)
    if order == sorted(order):
        return array
    return Text(f"{array.within()}.T" if len(order) == 2 else f"{array.within()}.transpose{tuple(order)}")


def aligned(array: Text, loops: Sequence[int], rank: int) -> Text:
    """The array, ready to broadcast against one that has the first `rank` loops."""
    array, spanned = transposed(array, loops), range(min(loops, default=rank), rank)
    if len(spanned) == len(loops):
        return array
    return Text(f"{array.within()}[{', '.join(':' if loop in loops else 'None' for loop in spanned)}]")


def expression(node: Node, operands: Sequence[Text], size: Callable[[Expr], str], tuned: bool) -> Text:
    """If `tuned`, sums along rows call the runtime, which picks the fastest way for the shape at hand."""
    if node.op == ops.LENGTH:
        return Text(f"dtype({size(node.detail)})")
    if node.op == ops.POSITIONS:
        return Text(f"np.arange({size(node.lengths[0])}, dtype=dtype)")
    if node.op == ops.VIEW:
        return _view(node, *operands)
    if node.reduces:
        along_rows = node.rank and all(loops[-1] == node.rank for _, loops in node.operands)
        if tuned and node.op == ops.SUM and along_rows and not node.is_matrix_product:
            rows = [
                aligned(text, read.loops, node.rank + 1)
                for text, read in zip(operands, node.operands, strict=True)
            ]
            if len(node.lengths) == node.rank + 1:
                return Text(
                    f"{'row_dots' if rows[1:] else 'row_sums'}({', '.join(row.code for row in rows)})"
                )
        return _reduction(node, *operands) if len(operands) == 1 else _contraction(node, operands)
    operands = broadcast(node, operands)
    if node.op == ops.COPY:
        shape, value = ", ".join(map(size, node.shape)), operands[0].code
        return Text(f"np.full([{shape}], {value}, dtype)" if shape else f"dtype({value})")
    if all(operand.node.op == ops.CONSTANT for operand in node.operands):
        operands[0] = Text(f"dtype({operands[0].code})")  # or NumPy would make it float64
    if node.op not in OPERATORS:
        return Text(f"{function_of(node.op)}({', '.join(text.code for text in operands)})")
    template, binding, needs = OPERATORS[node.op]
    return Text(template.format(*map(Text.within, operands, needs)), binding)


def function_of(op: ops.Operation) -> str:
    assert op.call, f"{op} does not work entry by entry"
    return op.call.numpy


def is_ufunc(op: ops.Operation) -> bool:
    """Whether it can write into an array that is passed as `out`."""
    return bool(op.call) and "." in function_of(op)


def troubled(trouble: ops.Trouble, array: Text) -> str:
    if trouble.beyond == math.inf:
        return f"~np.isfinite({array.code})"
    if trouble.beyond:
        return f"~(np.abs({array.code}) < {trouble.beyond:g})"
    return f"{array.code} < {trouble.below}"


def broadcast(node: Node, operands: Sequence[Text]) -> list[Text]:
    return [aligned(text, read.loops, node.rank) for text, read in zip(operands, node.operands, strict=True)]


def _view(node: Node, array: Text) -> Text:
    code = array.within()
    loops = [pick for pick in node.detail if not isinstance(pick, Position)]
    if len(loops) < len(node.detail):
        code += (
            f"[{', '.join(str(pick.offset) if isinstance(pick, Position) else ':' for pick in node.detail)}]"
        )
    if len(loops) > node.rank:
        code = f'np.einsum("{_letters(loops)}->{_letters(range(node.rank))}", {code})'
    return Text(code)


def _reduction(node: Node, array: Text) -> Text:
    axes = tuple(axis for axis, loop in enumerate(node.operands[0].loops) if loop >= node.rank)
    options = [f"axis={axes[0] if len(axes) == 1 else axes}"] if node.rank else []
    if node.op in (ops.MAXIMUM, ops.PEAK):
        lowest = f"np.finfo({array.within()}.dtype).min" if node.op == ops.PEAK else "-np.inf"
        options.append(f"initial={lowest}")
    return Text(f"{array.within()}.{'max' if node.op == ops.PEAK else node.op.name}({', '.join(options)})")


def _contraction(node: Node, operands: Sequence[Text]) -> Text:
    # The side that has the first axis of the result goes on the left.
    sides = zip(operands, (operand.loops for operand in node.operands), strict=True)
    (first, left), (second, right) = sorted(sides, key=lambda side: 0 not in side[1])
    if set(left) & set(right) == {node.rank} == {len(node.lengths) - 1} and max(len(left), len(right)) <= 2:
        first, second = transposed(first, left), transposed(second, [-loop for loop in right])
        return Text(f"{first.within()} @ {second.within()}", _PRODUCT)
    pattern = f"{_letters(left)},{_letters(right)}->{_letters(range(node.rank))}"
    through_blas = ", optimize=True" if node.is_matrix_product else ""
    return Text(f'np.einsum("{pattern}", {first.code}, {second.code}{through_blas})')


def _letters(loops: Iterable[int]) -> str:
    return "".join(_LETTERS[loop] for loop in loops)
