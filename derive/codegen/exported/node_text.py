"""The expression for one node in an exported module, where it is not the one that `numpy_text` writes.

Sizes and constants stay Python numbers, which take the dtype of the arrays that they meet.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.exported.frameworks import Framework
from derive.codegen.numpy_text import (
    OPERATORS,
    Snippet,
    aligned,
    broadcast,
    expression,
    function_of,
    transposed,
)
from derive.codegen.positions import Clock
from derive.codegen.terms import ArrayNode
from derive.errors import FormulaError

_LOOSE, _PRODUCT, _POWER = -1, OPERATORS[ops.MULTIPLY][1], OPERATORS[ops.SQUARE][1]  # how tightly they bind
# These have a value wherever their operands have one.
_TOTAL = {
    *(ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.NEGATE, ops.SQUARE, ops.WEIGHTED, ops.MUTUAL, ops.CAST),
    *(ops.ABSOLUTE, ops.SIGN, ops.LARGER, ops.SIGMOID, ops.SOFTPLUS, ops.TANH, ops.SECH_SQUARED),
}


def is_number(node: ArrayNode) -> bool:
    """Whether its expression is a Python number, and no array."""
    if node.op == ops.ROOT:
        return node.operands[0].node.op == ops.LENGTH
    if node.op in OPERATORS or node.op == ops.CAST:
        return all(is_number(operand.node) for operand in node.operands)
    return node.op in (ops.CONSTANT, ops.COUNT, ops.LENGTH)


def _may_lack_a_value(node: ArrayNode) -> bool:
    """Whether finite inputs may give it entries that are not finite, which a guard has to leave out."""
    if is_number(node) or node.op.compares or node.selects or not (node.op.is_entrywise or node.is_view):
        return False
    operands = [read.node for read in node.operands]
    is_total = node.op in _TOTAL or node.is_view or (node.op == ops.DIVIDE and is_number(operands[1]))
    return not is_total or any(map(_may_lack_a_value, operands))


class Expressions:
    """They are written with `np` and `device`, for `Framework.spelled` to finish."""

    def __init__(self, framework: Framework, size: Callable[[Expr], str]) -> None:
        self.framework, self.size = framework, size
        self.is_torch, self.is_numpy = framework.name == "torch", framework.name == "numpy"

    def of(self, node: ArrayNode, operands: Sequence[Snippet]) -> Snippet:
        if node.op.is_entrywise:
            return self._entrywise(node, broadcast(node, operands))
        if node.op == ops.POSITIONS:
            return Snippet(f"np.arange({self.size(node.lengths[0])}, device=device)")
        if node.op not in (ops.TAKE, ops.COPY):
            operands = self._arrays(node, operands)
        if node.op == ops.COPY:
            return self._copy(node, broadcast(node, operands)[0])
        if node.reduces:
            return self._sum(node, operands) if node.op == ops.SUM else self._reduction(node, operands[0])
        if (
            node.op == ops.VIEW
            and self.framework.name == "jax"
            and any(p.steps and p.start.has(Clock) for p in node.detail)
        ):
            node = replace(node, op=ops.WINDOW)  # a slice cannot start at a traced step
        text = expression(node, operands, self.size, tuned=False)
        if not node.op.call:
            return text
        return Snippet(
            self.framework.function(function_of(node.op)) + text.code.removeprefix(function_of(node.op))
        )

    def _array(self, number: Snippet, whole: bool = False) -> Snippet:
        return Snippet(
            f"{self.framework.as_array}({number.code}{'' if whole else ', dtype=dtype'}, device=device)"
        )

    def _arrays(self, node: ArrayNode, operands: Sequence[Snippet]) -> list[Snippet]:
        pairs = zip(operands, node.operands, strict=True)
        return [self._array(text, read.node.whole) if is_number(read.node) else text for text, read in pairs]

    def _copy(self, node: ArrayNode, value: Snippet) -> Snippet:
        shape = f"[{', '.join(map(self.size, node.shape))}]"
        if is_number(node.operands[0].node):
            return Snippet(
                f"np.full({shape}, {value.code}{'' if node.whole else ', dtype=dtype'}, device=device)"
            )
        copied = {"numpy": ".copy()", "torch": ".clone()", "jax": ""}[self.framework.name]
        return Snippet(f"np.broadcast_to({value.code}, {shape}){copied}")

    def _entrywise(self, node: ArrayNode, operands: list[Snippet]) -> Snippet:
        op, numbers = node.op, [is_number(read.node) for read in node.operands]
        if op in OPERATORS:
            template, binding, needs = OPERATORS[op]
            return Snippet(template.format(*map(Snippet.within, operands, needs)), binding)
        if op == ops.CAST:
            return operands[0] if numbers[0] else Snippet(f"{operands[0].within()}.astype(dtype)")
        if is_number(node):
            return Snippet(f"{operands[0].within()} ** 0.5", _POWER)
        if op.compares:
            return self._comparison(node, operands, numbers)
        arrays = self._arrays(node, operands)
        # Beside an array, the functions below take a number as it is.
        a, b, *rest = [text.code for text in (*(arrays if all(numbers) else operands), Snippet(""))]
        if op in (ops.CHOOSE, ops.PUT):
            test, picked = (f"{a} >= {b}", (3, 2)) if op == ops.CHOOSE else (f"{b} == {rest[0]}", (3, 0))
            is_plain = all(numbers[:2] if op == ops.CHOOSE else numbers[1:3])
            values = arrays if all(numbers[k] for k in picked) else operands
            test = self._array(Snippet(test), whole=True).code if is_plain else test
            return Snippet(f"np.where({test}, {', '.join(values[k].code for k in picked)})")
        if op == ops.WHERE:
            return Snippet(f"select({arrays[0].code}, {b}, {rest[0]})")
        if op == ops.SECH_SQUARED:
            return Snippet(f"np.cosh({arrays[0].code}) ** -2", _POWER)
        if op == ops.CLIP:
            return Snippet(f"np.clip({arrays[0].code}, {operands[1].code}, {operands[2].code})")
        return self._call(node, operands, arrays, numbers)

    def _call(
        self, node: ArrayNode, operands: list[Snippet], arrays: list[Snippet], numbers: list[bool]
    ) -> Snippet:
        name = function_of(node.op)
        if name == "polygamma" and not self.is_numpy:
            if not (node.operands[0].node.op == ops.CONSTANT and node.operands[0].node.detail.is_Integer):
                raise FormulaError(
                    f"in {self.framework.name}, the order of polygamma must be a fixed whole number"
                )
            arrays[0] = operands[0]
        elif name in ("np.maximum", "np.minimum") and sum(numbers) == 1:
            if self.is_torch:
                array, bound = operands[::-1] if numbers[0] else operands
                return Snippet(
                    f"{array.within()}.clamp({'min' if node.op == ops.LARGER else 'max'}={bound.code})"
                )
            arrays = operands
        elif not all(numbers) and node.op in (ops.POWER, ops.WEIGHTED, ops.MUTUAL, ops.QUOTIENT):
            arrays[1] = operands[1]
        return Snippet(f"{self.framework.function(name)}({', '.join(text.code for text in arrays)})")

    def _comparison(self, node: ArrayNode, operands: list[Snippet], numbers: list[bool]) -> Snippet:
        test = Snippet(f"{operands[0].code} {node.op.compares} {operands[1].code}", _LOOSE)
        if all(numbers):
            return self._array(test)
        if node.operands[0].node.whole:
            return Snippet(f"{test.within()}.astype(dtype)")
        compared = (text.code for text, number in zip(operands, numbers, strict=True) if not number)
        return Snippet(f"indicator({test.code}, {', '.join(compared)})")

    def _reduction(self, node: ArrayNode, array: Snippet) -> Snippet:
        if not self.is_torch:
            return expression(node, [array], self.size, tuned=False)
        axes = _reduced_axes(node, node.operands[0].loops)
        if node.op == ops.PRODUCT:
            return Snippet(array.within() + "".join(f".prod({axis})" for axis in reversed(axes)))
        least = ".clamp(min=torch.finfo(dtype).min)" if node.op == ops.PEAK else ""
        return Snippet(f"{array.within()}.amax({_literal(axes)}){least}")

    def _sum(self, node: ArrayNode, operands: Sequence[Snippet]) -> Snippet:
        if node.is_matrix_product:
            return self._matrix_product(node, operands)
        loops = max((read.loops for read in node.operands), key=len)
        factors = [
            aligned(text, [loops.index(loop) for loop in read.loops], len(loops))
            for text, read in zip(operands, node.operands, strict=True)
        ]
        terms = (
            factors[0]
            if len(factors) == 1
            else Snippet(" * ".join(f.within(_POWER) for f in factors), _PRODUCT)
        )
        axes = _literal(_reduced_axes(node, loops))
        total = (
            f"summed({terms.code}, {axes})"
            if self.is_numpy
            else f"{terms.within()}.sum({axes if node.rank else ''})"
        )
        return transposed(Snippet(total), [loop for loop in loops if loop < node.rank])

    def _matrix_product(self, node: ArrayNode, operands: Sequence[Snippet]) -> Snippet:
        first, second = (read.node for read in node.operands)
        guarded = (first.selects and _may_lack_a_value(second)) or (
            second.selects and _may_lack_a_value(first)
        )
        if self.is_numpy and (guarded or first.overlaps or second.overlaps):
            return expression(node, operands, self.size, tuned=False)
        sides = zip(operands, (read.loops for read in node.operands), strict=True)
        (a, left), (b, right) = sorted(sides, key=lambda side: 0 not in side[1])
        is_matmul = (
            set(left) & set(right) == {node.rank} == {len(node.lengths) - 1}
            and max(len(left), len(right)) <= 2
        )
        if is_matmul and not guarded:
            a, b = transposed(a, left), transposed(b, [-loop for loop in right])
            return (
                Snippet(f"dot({a.code}, {b.code})")
                if self.is_numpy
                else Snippet(f"{a.within()} @ {b.within()}", _PRODUCT)
            )
        pattern = "{},{}->{}".format(
            *("".join(chr(ord("a") + k) for k in loops) for loops in (left, right, range(node.rank)))
        )
        if self.is_numpy:
            return Snippet(f'contracted("{pattern}", {a.code}, {b.code}, optimize=True)')
        return Snippet(f'{"selecting_product" if guarded else "np.einsum"}("{pattern}", {a.code}, {b.code})')


def _reduced_axes(node: ArrayNode, loops: Sequence[int]) -> list[int]:
    return [axis for axis, loop in enumerate(loops) if loop >= node.rank]


def _literal(axes: Sequence[int]) -> str:
    return str(tuple(axes) if axes[1:] else axes[0])
