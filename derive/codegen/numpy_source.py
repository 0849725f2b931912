"""NumPy statements for the steps of a schedule."""

from collections import Counter
from collections.abc import Mapping, Sequence

from derive.codegen import operations as ops
from derive.codegen.numpy_text import Snippet, broadcast, expression, function_of, number
from derive.codegen.python_text import block, indented, listed
from derive.codegen.stages import CutArray, Scheduled, Stage
from derive.codegen.terms import ArrayNode, Loop, Operand, ancestry
from derive.codegen.variables import Variables

_QUICKER = {"scipy.special.ndtr": "normal_cdf"}  # than what code that is to be read calls
_PAIRS = {ops.SIGMOID: "sigmoids", ops.SOFTPLUS: "softpluses"}  # of x and −x, which share their slow part
_LONGEST_INLINE = 44  # characters


def statements(
    steps: Sequence[Scheduled], results: Sequence[ArrayNode], variables: Variables, tuned: bool
) -> list[str]:
    """If `tuned`, a result overwrites an array that is no longer needed. If not, the code is for reading."""
    return StatementWriter(steps, results, variables, least_reused=1 if tuned else None).lines


def parameter(source: CutArray, stage: Stage, variables: Variables) -> str:
    """An array that a stage cuts in two ways is passed twice."""
    name = variables.node(source[0])
    first = next(other for other in stage.inputs if other[0] is source[0])
    return name if source == first else variables.name(source, name)


def _usual_reads(step: Scheduled) -> list[ArrayNode]:
    """What a step reads when no shortcut fails."""
    return [node for node, _ in step.inputs] if isinstance(step, Stage) else step.usual_reads


def _opposites(steps: Sequence[Scheduled]) -> dict[ArrayNode, ArrayNode]:
    """Each logistic function or softplus that has one of the negative array among the later steps."""
    nodes = [step for step in steps if isinstance(step, ArrayNode) and step.op in _PAIRS and step.rank]
    found, pairs = {(node.op, node.operands[0].node): node for node in nodes}, {}
    for (op, array), node in found.items():
        plain = array.operands[0].node if array.op == ops.NEGATE else None
        if plain and plain.op != ops.NEGATE and (op, plain) in found:
            first, second = sorted([node, found[op, plain]], key=nodes.index)
            pairs[first] = second
    return pairs


def _assign(lines: list[str], name: str, value: Snippet, last_use: bool) -> None:
    """Add `name = value`, or rename the line that has just computed the value."""
    if last_use and lines and lines[-1].startswith(f"{value.code} = "):
        lines[-1] = name + lines[-1].removeprefix(value.code)
    else:
        lines.append(f"{name} = {value.code}")


class StatementWriter:
    def __init__(
        self,
        steps: Sequence[Scheduled],
        results: Sequence[ArrayNode],
        variables: Variables,
        least_reused: int | None,  # the lowest rank of an array that is worth overwriting
        stage: Stage | None = None,
        places: Mapping[ArrayNode, str] | None = None,  # the variable that each of these is written into
    ) -> None:
        self._places = places or {}
        self.overwritten: dict[ArrayNode, ArrayNode | None] = {}  # by each array that is worth reusing
        self.variables, self.least_reused, self.stage = variables, least_reused, stage
        self.lines: list[str] = []
        self._results, usual = set(results), set(results)
        for step in reversed(steps):
            if isinstance(step, Stage) or step in usual:
                usual.update(_usual_reads(step))
        # Those that only a failed shortcut needs are written in its branch.
        self._rare = {step for step in steps if isinstance(step, ArrayNode) and step not in usual}
        steps = [step for step in steps if step not in self._rare]
        self._opposites = _opposites(steps) if least_reused is not None else {}
        steps = [step for step in steps if step not in self._opposites.values()]
        self._readers = Counter([*results, *(node for step in steps for node in self._reads(step))])
        self._inlined: dict[ArrayNode, Snippet] = {}
        self._owned: set[ArrayNode] = set()  # arrays made here, which no other name refers to
        for step in steps:
            self._readers.subtract(self._reads(step))
            if isinstance(step, Stage):
                self._call(step)
            elif step in self._opposites:
                self._pair(step, self._opposites[step])
            elif step.op == ops.SHORTCUT:
                self._shortcut(step)
            elif step.op == ops.LOOP:
                self._loop(step.detail)
            elif step.op == ops.STORE:
                array, clock, value = (text.code for text in self._operands(step))
                self.lines.append(f"{array}[{clock}] = {value}")
            elif step.op == ops.STATE:
                self._owned.discard(step.operands[0].node)
            elif step.op == ops.NEGATE and not self._readers[step]:
                continue  # a pair has done without it
            elif step.op not in (ops.INPUT, ops.LABELS, ops.CONSTANT, ops.COUNT):
                self._write(step)

    def _branch(self, shortcut: ArrayNode) -> list[ArrayNode]:
        return ancestry([shortcut.operands[1].node], among=self._rare)

    def _reads(self, step: Scheduled) -> list[ArrayNode]:
        if isinstance(step, ArrayNode) and step.op == ops.LOOP:
            return 2 * _usual_reads(step)  # so that none is inlined
        if isinstance(step, Stage) or step.op != ops.SHORTCUT:
            return _usual_reads(step)
        reads = [read.node for node in (step, *self._branch(step)) for read in node.operands]
        # Each counts twice, so that none is inlined: the branch refers to them by name.
        return [*reads, *reads[1:]]

    def _reusable(self, node: ArrayNode) -> bool:
        return self.least_reused is not None and node.rank >= self.least_reused and not node.whole

    def _text(self, node: ArrayNode) -> Snippet:
        if node.op == ops.CONSTANT:
            return number(node.detail)
        if node.op == ops.COUNT:
            code = self.variables.size(node.detail)
            return Snippet(code if code.isalnum() else f"({code})")
        return self._inlined.get(node) or Snippet(self.variables.node(node))

    def _operands(self, node: ArrayNode) -> list[Snippet]:
        def text(operand: Operand) -> Snippet:
            if self.stage and (source := self.stage.source(node, operand)) in self.stage.inputs:
                return Snippet(parameter(source, self.stage, self.variables))
            return self._text(operand.node)

        texts = list(map(text, node.operands))
        if (
            self.stage
            and node.op == ops.TAKE
            and (axis := self.stage.source(node, node.operands[0])[1]) is not None
        ):
            # A block has only its own rows, so their positions count from its first.
            texts[1 + axis : 2 + axis] = [
                Snippet(f"np.arange(len({place.code}))") for place in texts[1 + axis : 2 + axis]
            ]
        return texts

    def _call(self, stage: Stage) -> None:
        (rows, lengths), size = stage.extent, self.variables.size
        if stage.is_compiled:
            arguments = [
                *(self._text(node).code for node in dict(stage.inputs)),
                "dtype",
                *map(size, stage.sizes),
            ]
        else:
            arguments = [
                size(rows),
                self.variables.product(lengths),
                *(self._text(node).code for node, _ in stage.inputs),
            ]
            arguments += [*["dtype"] * stage.needs_dtype, *map(size, stage.spelled_sizes)]
        results = listed([self.variables.node(node) for node in stage.outputs])
        self.lines.append(f"{results} = {self.variables.stage(stage)}({', '.join(arguments)})")
        self._owned.update(filter(self._reusable, stage.outputs))
        for view in (node for node in stage.outputs if node.is_view and not stage.is_compiled):
            self._owned.difference_update(view.shown)

    def _pair(self, *pair: ArrayNode) -> None:
        names = ", ".join(map(self.variables.node, pair))
        self.lines.append(f"{names} = {_PAIRS[pair[0].op]}({self._operands(pair[0])[0].code})")
        self._owned.update(filter(self._reusable, pair))

    def _loop(self, loop: Loop) -> None:
        stores = [node for node in loop.body if node.op == ops.STORE]
        steps = f"range(1, {self.variables.size(loop.clock.size + 1)})"
        head = (
            f"for {self.variables.size(loop.clock)} in {f'reversed({steps})' if loop.backwards else steps}:"
        )
        self.lines += block(head, StatementWriter(loop.body, stores, self.variables, self.least_reused).lines)

    def _cut(self, node: ArrayNode) -> dict[int, str]:
        """The node's loop that is shorter in a block, with its length there."""
        if not self.stage:
            return {}
        first = self.stage.inputs[0]
        return {
            self.stage.row_loops[node]: f"{parameter(first, self.stage, self.variables)}.shape[{first[1]}]"
        }

    def _write(self, node: ArrayNode) -> None:
        operands, arrays = self._operands(node), [node, *_usual_reads(node)]
        text = expression(node, operands, self.variables.size, self.least_reused is not None, self._cut(node))
        if (
            self.stage
            and node.is_dense_product
            and node not in self._results
            and text.code.startswith("dot(")
        ):
            text = Snippet(f"block_{text.code}")
        single = self._readers[node] == 1 and node not in self._results and not node.name
        # An expression that waits to be inlined must not find its arrays overwritten.
        if single and not any(map(self._reusable, arrays)) and len(text.code) <= _LONGEST_INLINE:
            self._inlined[node] = text
            return
        spares = [
            array
            for array, loops in node.operands
            if array in self._owned and not self._readers[array] and loops == tuple(range(node.rank))
        ]
        spare = spares[0] if spares and node.op.takes_out else None
        if out := self._places.get(node) or spare and self.variables.node(spare):
            arguments = ", ".join(operand.code for operand in broadcast(node, operands))
            text = Snippet(f"{function_of(node.op)}({arguments}, out={out})")
        if self.least_reused is not None and node.op.call and node.op.call.numpy in _QUICKER:
            text = Snippet(text.code.replace(node.op.call.numpy, _QUICKER[node.op.call.numpy], 1))
        self.lines.append(f"{self.variables.node(node)} = {text.code}")
        if node.is_view:
            self._owned.discard(node.operands[0].node)
        elif self._reusable(node):
            self._owned.add(node)
            self.overwritten[node] = spare

    def _shortcut(self, node: ArrayNode) -> None:
        quick, careful, *tested = broadcast(node, self._operands(node))
        name, branch = self.variables.node(node), self._branch(node)
        read_again = self._reads(node).count(node.operands[0].node) > 1
        tests = [f"{node.detail.value}({text.code})" for text in tested or [Snippet(name)]]
        _assign(self.lines, name, quick, last_use=not self._readers[node.operands[0].node] and not read_again)
        self.lines.append(f"if {' or '.join(tests)}:")
        lines = StatementWriter(branch, branch[-1:], self.variables, None, self.stage).lines
        _assign(lines, name, careful, last_use=True)
        self.lines += indented(lines)
        sources = [read.node for read in node.operands[:2] if read.node not in self._rare]
        if all(source in self._owned and not self._readers[source] for source in sources):
            self._owned.add(node)
            self.overwritten[node] = node.operands[0].node
        self._owned.difference_update(sources)
