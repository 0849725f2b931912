"""The loops of a compiled stage, in the language of `derive.runtime.compiled`."""

from collections.abc import Sequence
from functools import partial

from sympy import Expr

from derive.codegen import operations as ops
from derive.codegen.entry_text import Entries, Subscripts
from derive.codegen.nests import Nest, Nests, is_mapped
from derive.codegen.python_text import block, tupled
from derive.codegen.stages import Stage
from derive.codegen.terms import ArrayNode
from derive.codegen.variables import Variables

_JOINS = {ops.SUM: "SUM", ops.PRODUCT: "PROD", ops.MAXIMUM: "MAX", ops.PEAK: "PEAK"}
_RUNNING = {
    ops.RUNNING_SUM: "SUM",
    ops.RUNNING_PRODUCT: "PROD",
    ops.RUNNING_MAXIMUM: "MAX",
    ops.RUNNING_PEAK: "PEAK",
}


class LoopsWriter:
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
        self._cuts = dict(stage.inputs) | {node: stage.row_loops[node] for node in stage.outputs}
        self.orders = {node: plan.memory_order(node, axis) for node, axis in self._cuts.items()}
        self._buffers: dict[ArrayNode, str] = {}
        self._head: list[str] = []

    def source(self) -> str:
        arrays, size = {**self.given, **self.outs}, self.names.size
        kinds: list[tuple[int | None, bool]] = [(None, True)] * len(self.stage.sizes)
        kinds += [(node.rank or (0 if node in self.outs else None), node.whole) for node in arrays]
        self._head, self._buffers = [], {}
        for node, word in arrays.items():
            shape = [self.rows] if self.plan.is_flat else map(size, node.shape)
            order = [f"order={self.orders[node]}"] * (self.orders[node] != sorted(self.orders[node]))
            if node.rank or node in self.outs:
                self._head.append(f"{word} = work.array({', '.join([word, *shape, *order])})")
        options = ", has_products=True" * self.stage.has_products + ", across=True" * self.plan.rows_inner
        self._head.append(f"tile = work.tile({self.rows}, {self.names.product(self.widths)}{options})")
        self._allot()
        body = [line for nest in self.plan.nests for line in self._nest(nest)]
        places = ", ".join(["start", "stop", *(f"batch{k}" for k in range(len(self.batch)))])
        tiles = f"for {places} in work.tiles({', '.join([self.rows, 'tile', *map(size, self.batch)])}):"
        parameters = ", ".join(["work", *map(size, self.stage.sizes), *arrays.values()])
        lines = block(f"def loops({parameters}):", [*self._head, *block(tiles, body)])
        return "\n".join([f"ARGUMENTS = {kinds}", *lines, ""])

    def _shape(self, node: ArrayNode, loops: Sequence[int]) -> list[str]:
        row = 0 if self.plan.is_flat else self.plan.row_loops[node]
        return ["tile" if loop == row else self.names.size(node.lengths[loop]) for loop in loops]

    def _new_buffer(self, shape: Sequence[str], wide: str = "") -> str:
        name = f"buffer{len(self._head)}"
        self._head.append(f"{name} = work.buffer({', '.join([*shape, *[f'wide={wide}'] * bool(wide)])})")
        return name

    def _allot(self) -> None:
        """A buffer that no later nest reads is used again, which keeps the tile small."""
        plan, tenants = self.plan, dict[ArrayNode, list[str]]()  # the latest in each buffer, with its shape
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

    def _index(self, node: ArrayNode, at: Subscripts) -> str:
        if node not in self._buffers or self.plan.is_flat:
            return self._whole(at) + " - start" * (node in self._buffers)
        row = self.plan.row_loops[node]
        return ", ".join(at[axis] + " - start" * (axis == row) for axis in self.plan.layout(node)) or "()"

    def _whole(self, at: Subscripts) -> str:
        return ", ".join(at[:1] if self.plan.is_flat else at)

    def _find(self, nest: Nest, node: ArrayNode, at: Subscripts) -> tuple[str, str] | None:
        if node in self._buffers and not (node in nest.members and is_mapped(node)):
            return self._buffers[node], self._index(node, at)
        return (self.given[node], self._whole(at)) if node in self.given else None

    def _place(self, node: ArrayNode) -> Subscripts:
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
        first, before, after, loops = list[str](), list[str](), [], [*["steps"] * last, "lanes"]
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
                level = order.index(node.scanned or 0)
                (before if level == last else first).append(self._scan(node, at, entries, level == last))
                if dict(node.detail).get("backwards"):
                    loops[level] += "_back"
                elif level == last:
                    loops[level] = "single_lanes"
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
        lines = entries.lines and [*entries.lines, *self._prefetches(nest)]
        # One long loop can afford a long last turn, and slow functions gain from more work at a time.
        wider = ", registers=4" * self.plan.is_flat
        for level in reversed(range(last + 1)) if lines else ():
            lines = block(
                f"for i{level} in {loops[level]}({self._range(nest.lengths[level])}{wider}):", lines
            )
            lines = [*before, *lines, *after] if level == last else lines
        return [*first, *lines]

    def _prefetches(self, nest: Nest) -> list[str]:
        """A tile's first pass only reads memory and its last only writes, so each fetches for the other."""
        passes = [other for other in self.plan.nests if len(other.lengths) == 2 and other.is_shared]
        if (
            self.plan.rows_inner
            or self.stage.has_products
            or len(passes) < 2
            or nest not in (passes[0], passes[-1])
        ):
            return []
        arrays, row = (self.outs, "i0") if nest is passes[0] else (self.given, "i0 + tile")
        cut = (node for node in arrays if self._cuts[node] == 0 and node.shape[1:] == (nest.lengths[1],))
        return [f"{arrays[node]}.prefetch(({row}, i1))" for node in cut]

    def _move(self, move: ArrayNode, at: Subscripts, value: str) -> str:
        node = self.plan.moves[move]
        out, order, axes = self.outs[node], self.plan.order(move), self.orders[node]
        row = self.plan.row_loops[move]
        if self.plan.is_flat or order != axes[-len(order) :] or order[0] != row:
            return f"{out}[{self._whole(at)}] = {value}"
        end = ["stop" if axis == row else "0" if axis in order else index for axis, index in enumerate(at)]
        return f"{out}.write(({self._whole(at)}), {value}, before={tupled(end)})"

    def _scan(self, node: ArrayNode, at: Subscripts, entries: Entries, is_along_lanes: bool) -> str:
        """Writes a step, and returns the statement that starts the scan. It carries on in float64."""
        join, target = _RUNNING.get(node.op, "SUM"), f"{self._buffers[node]}[{self._index(node, at)}]"
        if node.op == ops.SCAN:
            gain, term = (entries.value(read.node, at) for read in node.operands)
        else:
            places = [*at[:-1], f"({at[-1]} - 1)"]
            gain, term = (
                "",
                entries.bounded(node.operands[0].node, places, [node.rank - 1], "", f"{join}.neutral()"),
            )
        if is_along_lanes:
            entries.lines.append(f"{target} = along.{f'linear({gain}, ' if gain else 'running('}{term})")
            return f"along = LaneScan({join}, {dict(node.detail).get('backwards', False)})"
        others = [loop for loop in self.plan.order(node) if loop != node.scanned]
        carry = self._new_buffer(self._shape(node, others), wide="True")
        index = tupled([at[loop] + " - start" * (loop == self.plan.row_loops[node]) for loop in others])
        held = f"{carry}.held({index})"
        step = f"mutual({gain}, {held}) + {term}" if gain else f"{join}.step({held}, {term})"
        entries.lines.append(f"{carry}[{index}] = {target} = {step}")
        return f"{carry}.fill({join}.neutral())"

    def _product(self, node: ArrayNode) -> list[str]:
        row, order, across = self.plan.row_loops[node], self.plan.order(node), self.plan.layout(node)[-1]
        left, right = sorted(node.operands, key=lambda read: across in read.loops)
        down, summed = (
            max(loops, key=lambda loop: (loop == row, loop))
            for loops in ({*left.loops} - {*right.loops}, range(node.rank, len(node.lengths)))
        )
        inner, place = (down, across, summed), self._place(node)
        corner = ["start" if loop == row else "0" for loop in range(len(place))]
        at = [corner[loop] if loop in inner else index for loop, index in enumerate(place)]

        def matrix(array: ArrayNode, loops: Sequence[int], *wanted: int) -> str:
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
