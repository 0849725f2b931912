"""A stage as fused loops for Numba.

The loops take a tile of rows at a time. Operations over the same axes share one nest of loops, and only a
value that a later nest needs is stored, in a buffer of the tile's size. With short rows, the loop over the
rows is innermost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.numpy_source import UFUNCS
from derive.codegen.numpy_text import OPERATORS, listed, number
from derive.codegen.schedule import Source, Stage
from derive.codegen.terms import Node
from derive.codegen.variables import Variables

_TILE = 2048  # entries in each buffer, so that a tile stays in the first-level cache
_LEAST_INNER_ROWS = 64
_REDUCTIONS = {  # the neutral value, and how to take in one more
    ops.SUM: ("0", "accumulate({}, {})"),
    ops.PRODUCT: ("1", "{} * {}"),
    ops.MAXIMUM: ("-np.inf", "maximum({}, {})"),
    ops.PEAK: ("np.finfo(real).min", "maximum({}, {})"),
}
_MOVE = ops.Operation("move")


def can_fuse(op: ops.Operation) -> bool:
    return not op.call or bool(op.call.numba)


def _is_slow(op: ops.Operation) -> bool:
    return bool(op.call and op.call.slow)


def _applied(op: ops.Operation, values: Sequence[str]) -> str:
    if op in OPERATORS:
        return OPERATORS[op][0].format(*values)
    return f"{op.call.numba}({', '.join(values)})" if op.call else values[0]


def stage_function(stage: Stage, variables: Variables) -> str:
    """A function with the same arguments and results as the stage has in NumPy."""
    name, sources = variables.stage(stage), stage.inputs
    fused = variables.name((stage, "loops"), f"{name}_loops")
    joins = ", ".join(UFUNCS[node.op] for node in stage.outputs if stage.joins_rows(node))
    # Rows that lie along the last axis are innermost in memory, whatever their width.
    widest, axis = sources[0]
    long_rows, short_rows = (_Loops(stage, inner).source() for inner in (axis == widest.rank - 1, True))
    given = [f"given{k}" for k in range(len(sources))]
    arguments = [
        f"np.ascontiguousarray(given{k})" if n.rank else f"given{k}" for k, (n, _) in enumerate(sources)
    ]
    body: list[str] = []
    results, joined = [], 0
    if stage.needs_dtype:
        given.append("dtype")
    else:
        body.append(f"dtype = given{next(k for k, (n, _) in enumerate(sources) if not n.whole)}.dtype.type")
    for k, node in enumerate(stage.outputs):
        if stage.joins_rows(node):
            results.append(f"dtype(joined[{joined}])")
            joined += 1
        else:
            body.append(
                f"out{k} = np.empty(({', '.join(_length(sources, size) for size in node.shape)},), dtype)"
            )
            arguments.append(f"out{k}")
            results.append(f"out{k}")
    body += [f"joined = {fused}(dtype, rows, width, {', '.join(arguments)})", f"return {listed(results)}"]
    effort = 1 + sum(_is_slow(node.op) for node in stage.row_loops if node.rank == widest.rank)
    head = f"{fused} = Fused({long_rows!r}, {short_rows!r}, [{joins}], {effort})"
    return "\n".join([head, *_block(f"def {name}(rows, width, {', '.join(given)}):", body)])


def _length(sources: Sequence[Source], size: Expr) -> str:
    return next(
        f"given{k}.shape[{n.shape.index(size)}]" for k, (n, _) in enumerate(sources) if size in n.shape
    )


@dataclass(eq=False)
class _Array:
    name: str
    order: Sequence[int] = ()  # the node's axes as they lie in memory
    offset: int | None = None  # the axis of the rows, if the array has all of them rather than a tile's
    stored: bool = True  # if not, it is a variable within one nest
    is_sum: bool = False  # then its numbers may be wider than the others

    def at(self, levels: Sequence[int]) -> str:
        """The entry for the loops at these levels, one for each of the node's axes."""
        indices = [f"{'start + ' * (axis == self.offset)}i{levels[axis]}" for axis in self.order]
        return f"{self.name}[{', '.join(indices)}]" if indices else self.name

    def read(self, levels: Sequence[int]) -> str:
        return f"real({self.at(levels)})" if self.is_sum else self.at(levels)


class _Access(NamedTuple):
    array: _Array
    levels: tuple[int, ...]


class _Statement(NamedTuple):
    target: _Access
    op: ops.Operation
    reads: Sequence[_Access]
    nest: int
    late: bool  # it is a slow function, or waits for one in its nest


@dataclass
class _Nest:
    lengths: Sequence[str]
    moves: bool  # it transposes, and would stop the arithmetic beside it from vectorising
    statements: list[_Statement] = field(default_factory=list)


class _Loops:
    def __init__(self, stage: Stage, rows_inner: bool) -> None:
        self.stage, self.rows_inner, self.sources = stage, rows_inner, stage.inputs
        self.nests: list[_Nest] = []
        self._makers: dict[_Array, _Statement] = {}
        self._shapes: dict[_Array, list[str]] = {}  # of the buffers
        self._lengths: dict[Expr, str] = {}
        self._arrays: dict[Node | Source, _Array] = {}
        self._parameters: dict[str, str] = {}  # with their types
        for k, (node, axis) in enumerate(self.sources):
            self._parameters[f"given{k}"] = f"given({node.rank}{', whole=True' * node.whole})"
            array = self._arrays[node, axis] = _Array(f"given{k}", range(node.rank), axis)
            if not node.whole and not self._in_order(node, axis):
                self._arrays[node, axis] = self._buffer(node, axis)
                self._move(self._arrays[node, axis], array, node, axis)
        for node in stage.row_loops:
            self._compute(node)
        for k, node in enumerate(stage.outputs):
            if not stage.joins_rows(node):
                self._parameters[f"out{k}"] = f"filled({node.rank})"
                axis = stage.row_loops[node]
                self._move(_Array(f"out{k}", range(node.rank), axis), self._arrays[node], node, axis)

    def _arranged(self, loops: Sequence[int], row: int | None) -> list[int]:
        others, rows = [loop for loop in loops if loop != row], [loop for loop in loops if loop == row]
        return others + rows if self.rows_inner else rows + others

    def _in_order(self, node: Node, axis: int | None) -> bool:
        return self._arranged(range(node.rank), axis) == list(range(node.rank))

    def _size(self, size: Expr) -> str:
        return self._lengths.setdefault(size, f"length{len(self._lengths)}")

    def _buffer(self, node: Node, row: int | None) -> _Array:
        array = _Array(
            f"buffer{len(self._shapes)}", self._arranged(range(node.rank), row), stored=node.reduces
        )
        self._shapes[array] = [
            "tile" if axis == row else self._size(node.lengths[axis]) for axis in array.order
        ]
        return array

    def _move(self, target: _Array, source: _Array, node: Node, row: int | None) -> None:
        axes = tuple(range(node.rank))
        self._place(target, _MOVE, [(source, axes)], node, self._arranged(axes, row), row)

    def _compute(self, node: Node) -> None:
        reads = []
        for operand in node.operands:
            if operand.node.op == ops.CONSTANT:
                array = _Array(f"real({number(operand.node.detail).code})")
            else:
                array = self._arrays.get(operand.node) or self._arrays[self.stage.source(node, operand)]
            reads.append((array, operand.loops))
        row = self.stage.row_loops[node]
        loops = max((loops for _, loops in reads), key=len) if node.reduces else range(node.rank)
        self._arrays[node] = self._buffer(node, row)
        self._arrays[node].is_sum = node.op == ops.SUM
        self._place(self._arrays[node], node.op, reads, node, self._arranged(loops, row), row)

    def _place(
        self,
        target: _Array,
        op: ops.Operation,
        reads: Sequence[tuple[_Array, Sequence[int]]],
        node: Node,
        loops: list[int],
        row: int | None,
    ) -> None:
        """Put a statement in the earliest nest that has its loops and in which its operands are known."""
        lengths = ["count" if loop == row else self._size(node.lengths[loop]) for loop in loops]
        moves = op == _MOVE and not self._in_order(node, row)
        accesses = [_Access(array, tuple(map(loops.index, axes))) for array, axes in reads]
        made = [(access, self._makers[access.array]) for access in accesses if access.array in self._makers]
        slow = _is_slow(op)
        # The processor overlaps the turns of a loop only if no slow function in it waits for another.
        earliest = max(
            (
                maker.nest + (maker.op in _REDUCTIONS or maker.target != read or slow and maker.late)
                for read, maker in made
            ),
            default=0,
        )
        fits = (k for k, nest in enumerate(self.nests) if (nest.lengths, nest.moves) == (lengths, moves))
        chosen = next((k for k in fits if k >= earliest), len(self.nests))
        if chosen == len(self.nests):
            self.nests.append(_Nest(lengths, moves))
        late = slow or any(maker.late and maker.nest == chosen for _, maker in made)
        written = _Access(target, tuple(map(loops.index, range(node.rank))))
        self._makers[target] = _Statement(written, op, accesses, chosen, late)
        self.nests[chosen].statements.append(self._makers[target])
        for access, maker in made:
            access.array.stored |= maker.nest != chosen

    def _share_buffers(self) -> None:
        """A buffer that no later nest reads is used again, which keeps the tile small."""
        last_read = {
            read.array: k for k, nest in enumerate(self.nests) for s in nest.statements for read in s.reads
        }
        tenants: list[_Array] = []  # the latest in each buffer
        for array in (statement.target.array for nest in self.nests for statement in nest.statements):
            maker = self._makers[array]
            if array in self._shapes and array.stored and maker.op not in _REDUCTIONS:
                free = (old for old in tenants if last_read[old] < maker.nest)
                if old := next((old for old in free if self._shapes[old] == self._shapes[array]), None):
                    array.name = old.name
                    tenants.remove(old)
                    del self._shapes[old]
                tenants.append(array)

    def source(self) -> str:
        self._share_buffers()
        width = " * ".join(map(self._size, self.stage.extent[1])) or "1"
        least = _LEAST_INNER_ROWS if self.rows_inner else 1
        head = [f"{name} = {_length(self.sources, size)}" for size, name in self._lengths.items()]
        head.append(f"tile = max(1, min(last - first, max({least}, {_TILE} // max(1, {width}))))")
        # With a start that cannot be negative, Numba drops its test for indices that count from the end.
        body = ["start = max(next_start, 0)", "count = min(tile, last - start)"]
        joined = [self._arrays[node] for node in self.stage.outputs if self.stage.joins_rows(node)]
        for array, shape in self._shapes.items():
            op, lengths = self._makers[array].op, f"({', '.join(shape)},)"
            if array in joined:  # these take in every tile, so float32 would lose digits
                neutral = f"np.float64({_REDUCTIONS[op][0]})"
                head.append(f"{array.name} = {f'np.full({lengths}, {neutral})' if shape else neutral}")
            elif array.stored:
                head.append(f"{array.name} = np.empty({lengths}, {'sums' if op == ops.SUM else 'real'})")
                body += [f"{array.name}.fill({_REDUCTIONS[op][0]})"] if op in _REDUCTIONS else []
        body += [line for nest in self.nests for line in _nest_lines(nest)]
        returned = f"return ({''.join(f'{array.name}, ' for array in joined)})"
        function = [*head, *_block("for next_start in range(first, last, tile):", body), returned]
        lines = _block(f"def loops(first, last, {', '.join(self._parameters)}):", function)
        return "\n".join([f"ARRAYS = [{', '.join(self._parameters.values())}]", *lines, ""])


def _block(head: str, body: Sequence[str]) -> list[str]:
    return [head, *(f"    {line}" for line in body)]


def _nest_lines(nest: _Nest) -> list[str]:
    innermost = len(nest.lengths) - 1
    before, inside, after = [], [], []
    local: dict[_Access, str] = {}
    for target, op, reads, *_ in nest.statements:
        values = [local.get(read) or read.array.read(read.levels) for read in reads]
        variable, entry = f"{target.array.name}_value", target.array.at(target.levels)
        if op not in _REDUCTIONS:
            inside.append(f"{variable} = real({_applied(op, values)})")
            inside += [f"{entry} = {variable}"] if target.array.stored else []
            local[target] = variable
            continue
        neutral, join = _REDUCTIONS[op]
        if innermost in target.levels:
            inside.append(f"{entry} = {join.format(entry, ' * '.join(values))}")
        else:
            before.append(f"{variable} = {'lanes' if op == ops.SUM else 'real'}({neutral})")
            inside.append(f"{variable} = {join.format(variable, ' * '.join(values))}")
            after.append(f"{entry} = {join.format(entry, variable)}")
    lines = [*before, *_block(f"for i{innermost} in range({nest.lengths[-1]}):", inside), *after]
    for level in reversed(range(innermost)):
        lines = _block(f"for i{level} in range({nest.lengths[level]}):", lines)
    return lines
