"""NumPy statements for the nodes of a graph."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from string import ascii_letters
from typing import NamedTuple

from sympy import Expr

from derive.codegen import graph as ops
from derive.codegen.graph import Node, Operand, Position
from derive.codegen.schedule import Source, Stage, is_matrix_product
from derive.codegen.variables import Variables

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)  # how tightly an expression binds
OPERATORS = {  # the template, how tightly it binds, and how tightly each operand must
    ops.ADD: ("{} + {}", _SUM, (_SUM, _PRODUCT)),
    ops.SUBTRACT: ("{} - {}", _SUM, (_SUM, _PRODUCT)),
    ops.MULTIPLY: ("{} * {}", _PRODUCT, (_PRODUCT, _SIGN)),
    ops.DIVIDE: ("{} / {}", _PRODUCT, (_PRODUCT, _SIGN)),
    ops.NEGATE: ("-{}", _SIGN, (_POWER,)),
    ops.SQUARE: ("{} ** 2", _POWER, (_ATOM,)),
}
UFUNCS = {ops.SUM: "np.add", ops.PRODUCT: "np.multiply", ops.MAXIMUM: "np.maximum", ops.PEAK: "np.maximum"}
_UFUNC_CALL = re.compile(r"np\.\w+\(\{\}(, \{\})?\)")
_LETTERS = ascii_letters[8:] + ascii_letters[:8]
_LONGEST_INLINE = 44  # characters


class _Text(NamedTuple):
    code: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.code if self.binding >= binding else f"({self.code})"


def number(value: Expr) -> str:
    if value.is_Integer and abs(value) < 1 << 24:
        return str(value)
    rounded = float(value) if value.is_extended_real else math.nan
    return repr(rounded).replace("inf", "np.inf").replace("nan", "np.nan")


def listed(names: Sequence[str]) -> str:
    """A tuple, to return or to assign to."""
    return f"({names[0]},)" if len(names) == 1 else ", ".join(names)


def transposed(code: str, loops: Sequence[int]) -> str:
    """The array with its axes in the order of their loops."""
    order = sorted(range(len(loops)), key=loops.__getitem__)
    if order == sorted(order):
        return code
    return f"{code}.T" if len(order) == 2 else f"{code}.transpose{tuple(order)}"


def statements(
    steps: Sequence[Node | Stage],
    results: Sequence[Node],
    variables: Variables,
    in_place: bool,
    stage: Stage | None = None,
) -> list[str]:
    """Code for the steps. With `in_place`, results overwrite arrays that are no longer needed. Without it,
    the code is for reading: it nests short expressions."""
    return _Writer(steps, results, variables, in_place, stage).lines


def stage_function(stage: Stage, variables: Variables) -> str:
    """A stage as a plain kernel that the runtime runs in blocks."""
    joins = [UFUNCS[n.op] if stage.joins_rows(n) else str(stage.row_loops[n]) for n in stage.outputs]
    cuts = tuple(axis for _, axis in arrays_of(stage))
    parameters = ", ".join(f"{parameter(source, stage, variables)}: Any" for source in arrays_of(stage))
    body = statements(list(stage.row_loops), stage.outputs, variables, in_place=True, stage=stage)
    body.append(f"return {listed([variables.node(node) for node in stage.outputs])}")
    head = f"@in_blocks(inputs={list(cuts)}, outputs=[{', '.join(joins)}])"
    return "\n    ".join([f"{head}\ndef {stage_name(stage, variables)}({parameters}) -> Any:", *body])


def stage_name(stage: Stage, variables: Variables) -> str:
    return variables.name(stage, f"_{variables.function.lstrip('_')}_rows")


def arrays_of(stage: Stage) -> list[Source]:
    """The inputs that are passed to a stage: constants are written into it."""
    return [source for source in stage.inputs if source[0].op != ops.CONSTANT]


def parameter(source: Source, stage: Stage, variables: Variables) -> str:
    """An array that a stage cuts in two ways is passed twice."""
    name = variables.node(source[0])
    first = next(other for other in stage.inputs if other[0] is source[0])
    return name if source == first else variables.name(source, name)


def _reads(step: Node | Stage) -> list[Node]:
    return [node for node, _ in (step.inputs if isinstance(step, Stage) else step.operands)]


class _Writer:
    def __init__(
        self,
        steps: Sequence[Node | Stage],
        results: Sequence[Node],
        variables: Variables,
        in_place: bool,
        stage: Stage | None,
    ) -> None:
        self.variables, self.in_place, self.stage = variables, in_place, stage
        self.lines: list[str] = []
        self._inlined: dict[Node, _Text] = {}
        self._readers = Counter([*results, *(node for step in steps for node in _reads(step))])
        self._results = set(results)
        self._owned: set[Node] = set()  # arrays made here, of which there is no view
        for step in steps:
            if isinstance(step, Stage):
                self._call(step)
            elif step.op != ops.INPUT:
                self._write(step)

    def _call(self, stage: Stage) -> None:
        rows, lengths = stage.extent
        width = " * ".join(map(self.variables.size, lengths)) or "1"
        arrays = [self._text(node).code for node, _ in arrays_of(stage)]
        call = (
            f"{stage_name(stage, self.variables)}({', '.join([self.variables.size(rows), width, *arrays])})"
        )
        self.lines.append(f"{listed([self.variables.node(node) for node in stage.outputs])} = {call}")
        self._readers.subtract(_reads(stage))
        self._owned.update(node for node in stage.outputs if node.rank)

    def _write(self, node: Node) -> None:
        single = self._readers[node] == 1 and node not in self._results and not node.name
        self._readers.subtract(_reads(node))
        text = self._expression(node)
        # An expression that waits to be inlined could find its arrays overwritten.
        safe = not self.in_place or not any(array.rank for array in (node, *_reads(node)))
        if node.op == ops.CONSTANT or single and safe and len(text.code) <= _LONGEST_INLINE:
            self._inlined[node] = text
            return
        self.lines.append(f"{self.variables.node(node)} = {text.code}")
        if node.op == ops.VIEW:
            self._owned.discard(node.operands[0].node)
        elif node.rank:
            self._owned.add(node)

    def _text(self, node: Node) -> _Text:
        return self._inlined.get(node) or _Text(self.variables.node(node))

    def _read(self, reader: Node, operand: Operand) -> _Text:
        if self.stage and operand.node not in self.stage.row_loops:
            if operand.node.op == ops.CONSTANT:
                return self._expression(operand.node)
            return _Text(parameter(self.stage.source(reader, operand), self.stage, self.variables))
        return self._text(operand.node)

    def _aligned(self, reader: Node, operand: Operand) -> _Text:
        """The operand, ready to broadcast against the reader's axes."""
        text = self._read(reader, operand)
        code = transposed(text.within(_ATOM), operand.loops)
        spanned = range(min(operand.loops, default=reader.rank), reader.rank)
        if len(spanned) > len(operand.loops):
            code += f"[{', '.join(':' if loop in operand.loops else 'None' for loop in spanned)}]"
        return text if code == text.within(_ATOM) else _Text(code)

    def _expression(self, node: Node) -> _Text:
        if node.op == ops.CONSTANT:
            code = number(node.detail)
            return _Text(code, _SIGN if code.startswith("-") else _ATOM)
        if node.op == ops.LENGTH:
            return _Text(f"dtype({self.variables.size(node.detail)})")
        if node.op == ops.POSITIONS:
            return _Text(f"np.arange({self.variables.size(node.lengths[0])}, dtype=dtype)")
        if node.op == ops.VIEW:
            return _Text(self._view(node))
        if node.op == ops.COPY:
            value = self._aligned(node, node.operands[0]).code
            shape = ", ".join(map(self.variables.size, node.shape))
            return _Text(f"np.full([{shape}], {value}, dtype)" if shape else f"dtype({value})")
        if node.reduces:
            return self._reduction(node) if len(node.operands) == 1 else self._contraction(node)
        return self._entrywise(node)

    def _entrywise(self, node: Node) -> _Text:
        operands = [self._aligned(node, operand) for operand in node.operands]
        if all(read.op == ops.CONSTANT for read in _reads(node)):
            operands[0] = _Text(f"dtype({operands[0].code})")  # or NumPy would make it float64
        codes = [operand.code for operand in operands]
        if self.in_place and _UFUNC_CALL.fullmatch(node.op):
            for spare, loops in node.operands:
                if spare in self._owned and not self._readers[spare] and loops == tuple(range(node.rank)):
                    return _Text(f"{node.op.format(*codes)[:-1]}, out={self.variables.node(spare)})")
        if node.op not in OPERATORS:
            return _Text(node.op.format(*codes), _ATOM if node.op.endswith(")") else _SUM)
        template, binding, needs = OPERATORS[node.op]
        return _Text(template.format(*map(_Text.within, operands, needs)), binding)

    def _view(self, node: Node) -> str:
        code = self._text(node.operands[0].node).within(_ATOM)
        loops = [pick for pick in node.detail if not isinstance(pick, Position)]
        if len(loops) < len(node.detail):
            code += f"[{', '.join(str(p.offset) if isinstance(p, Position) else ':' for p in node.detail)}]"
        if len(loops) > node.rank:
            code = f'np.einsum("{_letters(loops)}->{_letters(range(node.rank))}", {code})'
        return code

    def _reduction(self, node: Node) -> _Text:
        (operand,) = node.operands
        text = self._read(node, operand)
        axes = tuple(axis for axis, loop in enumerate(operand.loops) if loop >= node.rank)
        options = [f"axis={axes[0] if len(axes) == 1 else axes}"] if node.rank else []
        if node.op in (ops.MAXIMUM, ops.PEAK):
            lowest = f"np.finfo({text.within(_ATOM)}.dtype).min" if node.op == ops.PEAK else "-np.inf"
            options.append(f"initial={lowest}")
        method = ops.MAXIMUM if node.op == ops.PEAK else node.op
        return _Text(f"{text.within(_ATOM)}.{method}({', '.join(options)})")

    def _contraction(self, node: Node) -> _Text:
        # The side that has the first axis of the result goes on the left.
        left, right = sorted(node.operands, key=lambda operand: 0 not in operand.loops)
        texts = [self._read(node, operand) for operand in (left, right)]
        shared = set(left.loops) & set(right.loops)
        if shared == {node.rank} == {len(node.lengths) - 1} and max(len(left.loops), len(right.loops)) <= 2:
            first = transposed(texts[0].within(_ATOM), left.loops)
            second = transposed(texts[1].within(_ATOM), [-loop for loop in right.loops])
            return _Text(f"{first} @ {second}", _PRODUCT)
        pattern = f"{_letters(left.loops)},{_letters(right.loops)}->{_letters(range(node.rank))}"
        through_blas = ", optimize=True" if is_matrix_product(node) else ""
        return _Text(f'np.einsum("{pattern}", {texts[0].code}, {texts[1].code}{through_blas})')


def _letters(loops: Sequence[int]) -> str:
    return "".join(_LETTERS[loop] for loop in loops)
