"""The statements of an exported pass. A short expression that is used once gets no line of its own."""

from collections import Counter
from collections.abc import Iterable, Sequence

from derive.codegen import operations as ops
from derive.codegen.exported.frameworks import Framework
from derive.codegen.exported.node_text import Expressions
from derive.codegen.numpy_text import Snippet, number, transposed
from derive.codegen.python_text import indented, listed, tupled
from derive.codegen.terms import ArrayNode, Loop, Operand
from derive.codegen.variables import Variables

_LONGEST_INLINE = 48  # characters


class PassWriter:
    def __init__(
        self,
        framework: Framework,
        variables: Variables,
        nodes: Sequence[ArrayNode],
        results: Iterable[ArrayNode],
    ) -> None:
        self.framework, self.variables = framework, variables
        self._expressions, self._inlined = Expressions(framework, variables.size), dict[ArrayNode, Snippet]()
        bodies = [inner for node in nodes if node.op == ops.LOOP for inner in node.detail.body]
        self._readers = Counter(read.node for node in (*nodes, *bodies) for read in node.operands)
        self._named = {*results, *(read.node for node in nodes if node.op.compares for read in node.operands)}

    def lines(self, nodes: Iterable[ArrayNode]) -> list[str]:
        return [self.framework.spelled(line) for node in nodes for line in self._of(node)]

    def array(self, result: Operand) -> str:
        return self.framework.spelled(transposed(self._text(result.node), result.loops).code)

    def _text(self, node: ArrayNode) -> Snippet:
        if node.op == ops.CONSTANT:
            return number(node.detail)
        if node.op in (ops.COUNT, ops.LENGTH):
            code = self.variables.size(node.detail)
            return Snippet(code if code.isidentifier() or code.isdigit() else f"({code})")
        return self._inlined.get(node) or Snippet(self.variables.node(node))

    def _of(self, node: ArrayNode) -> list[str]:
        if node.op in (ops.INPUT, ops.LABELS, ops.CONSTANT, ops.COUNT, ops.LENGTH, ops.STATE):
            return []
        if node.op == ops.LOOP:
            return self._loop(node.detail)
        operands = [self._text(read.node) for read in node.operands]
        if node.op == ops.STORE:
            array, step, value = (text.code for text in operands)
            is_jax = self.framework.name == "jax"
            return [f"{array} = {array}.at[{step}].set({value})" if is_jax else f"{array}[{step}] = {value}"]
        text = self._expressions.of(node, operands)
        is_single = self._readers[node] == 1 and node not in self._named and not node.name
        if is_single and len(text.code) <= _LONGEST_INLINE:
            self._inlined[node] = text
            return []
        return [f"{self.variables.node(node)} = {text.code}"]

    def _loop(self, loop: Loop) -> list[str]:
        step, end = self.variables.size(loop.clock), self.variables.size(loop.clock.size + 1)
        body = [line for node in loop.body for line in self._of(node)]
        if self.framework.name != "jax":
            steps = f"reversed(range(1, {end}))" if loop.backwards else f"range(1, {end})"
            return [f"for {step} in {steps}:", *indented(body)]
        # A Python loop would be compiled once for each step.
        stores = (node for node in loop.body if node.op == ops.STORE)
        filled = [self.variables.node(store.operands[0].node) for store in stores]
        arrays = listed(filled)
        function, carried = self.variables.name(loop, "one_step"), self.variables.name("#carried", "carried")
        body = [
            f"{arrays} = {carried}",
            *[f"{step} = {end} - {step}"] * loop.backwards,
            *body,
            f"return {arrays}",
        ]
        run = f"{arrays} = jax.lax.fori_loop(1, {end}, {function}, {tupled(filled)})"
        return ["", f"def {function}({step}, {carried}):", *indented(body), "", run]
