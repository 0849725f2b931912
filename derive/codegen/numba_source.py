"""A stage as loops for Numba, in the language of `derive.runtime.compiled`."""

from collections.abc import Sequence
from functools import partial

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.entry_text import Entries, Indices, tupled
from derive.codegen.nests import Nest, Nests, is_mapped
from derive.codegen.numpy_text import block, listed
from derive.codegen.stages import Stage
from derive.codegen.terms import Node
from derive.codegen.variables import Variables

_JOINS = {ops.SUM: "SUM", ops.PRODUCT: "PROD", ops.MAXIMUM: "MAX", ops.PEAK: "PEAK"}
_RUNNING = {
    ops.RUNNING_SUM: "SUM",
    ops.RUNNING_PRODUCT: "PROD",
    ops.RUNNING_MAXIMUM: "MAX",
    ops.RUNNING_PEAK: "PEAK",
}
_EFFORT_OF_A_PRODUCT = 4


def is_worth_compiling(stage: Stage, _: Sequence[Stage]) -> bool:
    first, *others = stage.row_loops
    return bool(others) or first.op.is_slow or first.op in ops.SCANS or first.is_matrix_product


def stage_function(stage: Stage, variables: Variables) -> str:
    """A function of the stage's inputs, the dtype and the sizes, which returns its outputs."""
    name = variables.stage(stage)
    fused, short = variables.name((stage, "loops"), f"{name}_loops"), _Loops(stage, rows_inner=True)
    # The steps of a scan follow each other, so its lanes have to be on another axis.
    has_no_other = any(len(short.plan.order(node)) == 2 for node in stage.row_loops if node.op in ops.SCANS)
    is_inner = has_no_other or stage.lies_across and not stage.has_products or not short.widths
    long = short if is_inner else _Loops(stage, rows_inner=False)
    size, product = short.names.size, short.names.product
    given, sizes = list(short.given.values()), [size(own) for own in stage.sizes]
    body = [
        f"{out} = np.empty({tupled([*map(size, node.shape)])}, dtype)" for node, out in short.outs.items()
    ]
    totals = " + ".join(product(node.shape) for node in stage.outputs if stage.joins_rows(node)) or "0"
    extent = [
        product(short.batch),
        short.rows,
        product(short.widths),
        "1" if is_inner else size(long.widths[-1]),
    ]
    arrays = [f"contiguous({word})" if node.rank else word for node, word in short.given.items()]
    body.append(f"{fused}({', '.join(['dtype', *extent, totals, *sizes, *arrays, *short.outs.values()])})")
    body.append(f"return {listed([out if node.rank else f'{out}[()]' for node, out in short.outs.items()])}")
    wide = [node for node in stage.row_loops if len(node.lengths) >= len(stage.widest.lengths)]
    effort = 1 + sum(
        node.op.is_slow + 2 * (node.op in ops.SCANS) + _EFFORT_OF_A_PRODUCT * node.is_dense_product
        for node in wide
    )
    head = f"{fused} = Fused({long.source()!r}, {short.source()!r}, {effort})"
    return "\n".join([head, *block(f"def {name}({', '.join([*given, 'dtype', *sizes])}):", body)])


class _Loops:
    def __init__(self, stage: Stage, rows_inner: bool) -> None:
        self.stage, self.plan, self.names = stage, Nests(stage, rows_inner), Variables("loops")
        for k, size in enumerate(stage.sizes):
            self.names.name(size, f"size{k}")
        self.given = {node: f"given{k}" for k, node in enumerate(dict(stage.inputs))}
        self.outs = {node: f"out{k}" for k, node in enumerate(stage.outputs)}
        widest, plan = stage.widest, self.plan
        self.batch = [next(node.lengths[loop] for node, loop in loops.items()) for loops in plan.batches]
        self.rows = self.names.product(widest.shape) if plan.is_flat else self.names.size(stage.extent[0])
        others = [loop for loop in plan.order(widest) if loop != stage.row_loops[widest] and not plan.is_flat]
        self.widths = [widest.lengths[loop] for loop in others]
        self._buffers: dict[Node, str] = {}
        self._head: list[str] = []

    def source(self) -> str:
        arrays, size = {**self.given, **self.outs}, self.names.size
        kinds: list[tuple[int | None, bool]] = [(None, True)] * len(self.stage.sizes)
        kinds += [(node.rank or (0 if node in self.outs else None), node.whole) for node in arrays]
        self._head, self._buffers = [], {}
        for node, word in arrays.items():
            shape = [self.rows] if self.plan.is_flat else map(size, node.shape)
            self._head += [f"{word} = work.array({', '.join([word, *shape])})"] * bool(
                node.rank or node in self.outs
            )
        options = ", has_products=True" * self.stage.has_products + ", across=True" * self.plan.rows_inner
        self._head.append(f"tile = work.tile({self.rows}, {self.names.product(self.widths)}{options})")
        self._allot()
        body = [line for nest in self.plan.nests for line in self._nest(nest)]
        places = ", ".join(["start", "stop", *(f"batch{k}" for k in range(len(self.batch)))])
        tiles = f"for {places} in work.tiles({', '.join([self.rows, 'tile', *map(size, self.batch)])}):"
        parameters = ", ".join(["work", *map(size, self.stage.sizes), *arrays.values()])
        lines = block(f"def loops({parameters}):", [*self._head, *block(tiles, body)])
        return "\n".join([f"ARGUMENTS = {kinds}", *lines, ""])

    def _shape(self, node: Node, loops: Sequence[int]) -> list[str]:
        row = 0 if self.plan.is_flat else self.plan.row_loops[node]
        return ["tile" if loop == row else self.names.size(node.lengths[loop]) for loop in loops]

    def _new_buffer(self, shape: Sequence[str], wide: str = "") -> str:
        name = f"buffer{len(self._head)}"
        self._head.append(f"{name} = work.buffer({', '.join([*shape, *[f'wide={wide}'] * bool(wide)])})")
        return name

    def _allot(self) -> None:
        """A buffer that no later nest reads is used again, which keeps the tile small."""
        plan, tenants = self.plan, dict[Node, list[str]]()  # the latest in each buffer, with its shape
        factors = {read.node for node in plan.row_loops if node.is_dense_product for read in node.operands}
        for node in sorted(plan.stored, key=plan.homes.__getitem__):
            shape = self._shape(node, plan.layout(node))
            if self.stage.joins_rows(node):
                name, axes = self.outs[node], [loops[node] for loops in plan.batches]
                self._head.append(
                    f"{name} = work.total({name}, {_JOINS[node.op]}, {axes}, {node.is_dense_product})"
                )
                self._buffers[node] = f"{name}.running"
            elif node.op == ops.SUM and not node.is_dense_product and node not in factors:
                self._buffers[node] = self._new_buffer(shape, wide="work.is_long")
            else:
                free = (
                    old for old in tenants if tenants[old] == shape and plan.stored[old] < plan.homes[node]
                )
                if old := next(free, None):
                    del tenants[old]
                self._buffers[node], tenants[node] = (
                    self._buffers[old] if old else self._new_buffer(shape),
                    shape,
                )

    def _index(self, node: Node, at: Indices) -> str:
        if node not in self._buffers or self.plan.is_flat:
            return self._whole(at) + " - start" * (node in self._buffers)
        row = self.plan.row_loops[node]
        return ", ".join(at[axis] + " - start" * (axis == row) for axis in self.plan.layout(node)) or "()"

    def _whole(self, at: Indices) -> str:
        return ", ".join(at[:1] if self.plan.is_flat else at)

    def _find(self, nest: Nest, node: Node, at: Indices) -> tuple[str, str] | None:
        if node in self._buffers and not (node in nest.members and is_mapped(node)):
            return self._buffers[node], self._index(node, at)
        return (self.given[node], self._whole(at)) if node in self.given else None

    def _place(self, node: Node) -> Indices:
        """The index for each of its loops."""
        words = {loop: f"i{level}" for level, loop in enumerate(self.plan.order(node))}
        words |= {loops[node]: f"batch{k}" for k, loops in enumerate(self.plan.batches) if node in loops}
        return tuple(words.get(loop, "i0") for loop in range(len(node.lengths)))

    def _range(self, length: Expr | None) -> str:
        return "start, stop" if length is None else f"0, {self.names.size(length)}"

    def _nest(self, nest: Nest) -> list[str]:
        if nest.members[0].is_dense_product:
            return self._product(nest.members[0])
        entries, last = Entries(partial(self._find, nest), self.names.size), len(nest.lengths) - 1
        first, before, after, loops = [], list[str](), [], [*["steps"] * last, "lanes"]
        for node in nest.members:
            at, order = self._place(node), self.plan.order(node)
            if node in self.plan.moves:
                entries.lines.append(self._move(node, at, entries.operands(node, at)[0]))
            if node not in self._buffers:
                continue
            array, index = self._buffers[node], self._index(node, at)
            if is_mapped(node):
                entries.lines.append(f"{array}[{index}] = {entries.value(node, at)}")
                continue
            if node.op in ops.SCANS:
                first.append(self._scan(node, at, entries))
                if dict(node.detail).get("backwards"):
                    loops[order.index(0)] = "steps_back"
                continue
            join, terms = _JOINS[node.op], ", ".join(entries.operands(node, at))
            is_joined, is_across = self.stage.joins_rows(node), order[-1] >= node.rank
            is_final = is_across and len(node.lengths) == node.rank + 1 and not is_joined
            first += [] if is_joined or is_final else [f"{array}.fill({join}.neutral())"]
            if not is_across:
                entries.lines.append(f"{array}.take_in({join}, ({index}), {terms})")
                continue
            before.append(f"{(own := f'across{len(before)}')} = Across({join}, work.is_long)")
            entries.lines.append(f"{own}.take_in(i{last}, {terms})")
            result = f"{own}.result()"
            after.append(
                f"{array}[{index}] = {result}"
                if is_final
                else f"{array}.take_in({join}, ({index}), {result})"
            )
        lines = entries.lines
        for level in reversed(range(last + 1)) if lines else ():
            lines = block(f"for i{level} in {loops[level]}({self._range(nest.lengths[level])}):", lines)
            lines = [*before, *lines, *after] if level == last else lines
        return [*first, *lines]

    def _move(self, move: Node, at: Indices, value: str) -> str:
        out, order = self.outs[self.plan.moves[move]], self.plan.order(move)
        outer = move.rank - len(order)
        if self.plan.is_flat or order != list(range(outer, move.rank)) or self.plan.row_loops[move] != outer:
            return f"{out}[{self._whole(at)}] = {value}"
        end = [*at[:outer], "stop", *["0"] * (len(order) - 1)]
        return f"{out}.write(({self._whole(at)}), {value}, before={tupled(end)})"

    def _scan(self, node: Node, at: Indices, entries: Entries) -> str:
        """Writes a step, and returns the statement that starts the scan. It carries on in float64."""
        others = [loop for loop in self.plan.order(node) if loop != node.scanned]
        carry = self._new_buffer(self._shape(node, others), wide="True")
        index = tupled([at[loop] + " - start" * (loop == self.plan.row_loops[node]) for loop in others])
        join = _RUNNING.get(node.op, "SUM")
        if node.op == ops.SCAN:
            gain, term = (entries.value(read.node, at) for read in node.operands)
            step = f"mutual({gain}, {carry}.held({index})) + {term}"
        else:
            places = [*at[:-1], f"({at[-1]} - 1)"]
            term = entries.bounded(node.operands[0].node, places, [node.rank - 1], "", f"{join}.neutral()")
            step = f"{join}.step({carry}.held({index}), {term})"
        entries.lines.append(f"{carry}[{index}] = {self._buffers[node]}[{self._index(node, at)}] = {step}")
        return f"{carry}.fill({join}.neutral())"

    def _product(self, node: Node) -> list[str]:
        row, order, across = self.plan.row_loops[node], self.plan.order(node), self.plan.layout(node)[-1]
        left, right = sorted(node.operands, key=lambda read: across in read.loops)
        down, summed = (
            max(loops, key=lambda loop: (loop == row, loop))
            for loops in ({*left.loops} - {*right.loops}, range(node.rank, len(node.lengths)))
        )
        inner, place = (down, across, summed), self._place(node)
        corner = ["start" if loop == row else "0" for loop in range(len(place))]
        at = [corner[loop] if loop in inner else index for loop, index in enumerate(place)]

        def matrix(array: Node, loops: Sequence[int], *wanted: int) -> str:
            layout = self.plan.layout(array) if array in self._buffers else range(array.rank)
            axes = ", ".join(str(layout.index(loops.index(loop))) for loop in wanted)
            index = self._index(array, tuple(at[loop] for loop in loops))
            return f"{self._buffers.get(array) or self.given[array]}.matrix(({index}), {axes})"

        lengths = ["stop - start" if loop == row else self.names.size(node.lengths[loop]) for loop in inner]
        is_joined, has_more_sums = self.stage.joins_rows(node), len(node.lengths) > node.rank + 1
        arrays = (
            matrix(node, range(node.rank), down, across),
            matrix(*left, down, summed),
            matrix(*right, summed, across),
        )
        selects = any(read.node.selects for read in node.operands)
        lines = [f"multiply({', '.join(arrays)}, {tupled(lengths)}, {is_joined or has_more_sums}, {selects})"]
        for loop in (loop for loop in reversed(order) if loop not in inner):
            lines = block(
                f"for {at[loop]} in steps({self._range(None if loop == row else node.lengths[loop])}):", lines
            )
        return [f"{self._buffers[node]}.fill(0)", *lines] if has_more_sums and not is_joined else lines
