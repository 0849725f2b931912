"""A layer as a function that returns its output and `pull`, for NumPy and Numba."""

from collections.abc import Callable
from typing import Any

from sympy import S

from derive.codegen import operations as ops
from derive.codegen.callables import backend_named, generated
from derive.codegen.fleeting import spanning
from derive.codegen.kernel import Kernel, written
from derive.codegen.numpy_text import Snippet, transposed
from derive.codegen.passes import LayerEquations, Passes, detached
from derive.codegen.python_text import definition
from derive.codegen.signature import FunctionWriter
from derive.codegen.terms import ArrayNode, Operand, ancestry
from derive.codegen.variables import Variables
from derive.core.formula import Definition


def build_layer(equations: LayerEquations, backend: str) -> Callable[..., Any]:
    output = equations.output
    kernel: Kernel = (passes := _LayerKernel(equations, backend_named(backend)))
    if not output.entry.indices and any(
        node.is_dense_product for node in spanning(passes.backward, passes.spans)
    ):
        kernel = _LossKernel(equations, passes)
    writer = FunctionWriter(equations.forward, [output], "layer", kernel.backend, kernel)
    parts = writer.definitions("Returns the output, and a function from its gradient to those by the inputs.")
    return generated(["from derive.runtime.pull import Pull, scaled", *parts], "layer", backend)


class _LossKernel(Kernel):
    """A loss whose backward pass would repeat a matrix product. The forward pass works out the gradients too,
    while it has each block of that product, and `pull` only scales them."""

    def __init__(self, equations: LayerEquations, passes: Passes) -> None:
        formula, output, upstream, gradients = equations
        units = [Definition(d.entry, d.body.xreplace({upstream: S.One})) for d in gradients.values()]
        super().__init__(formula, [output, *units], passes.backend)
        self._names = tuple(passes.gradients)

    def source(self, variables: Variables) -> tuple[list[str], list[str], list[str]]:
        stages, body, (output, *units) = super().source(variables)
        return stages, body, [f"{output}, Pull(scaled, (), dtype, {self._names}, {', '.join(units)})"]


class _LayerKernel(Passes):
    """Its statements are the forward pass, and its one result holds the backward pass too."""

    def source(self, variables: Variables) -> tuple[list[str], list[str], list[str]]:
        output = self.output
        stages, body, self.can_warn = written(
            self.forward, [output.node, *self.saved], self.spans, self.backend, variables
        )
        saved = {node: variables.node(node) for node in self.saved}
        kept = [
            "dtype",
            *map(variables.size, self.sizes),
            *map(variables.input, self.inputs),
            *saved.values(),
        ]
        function, result = variables.name("#backward", "_backward"), variables.name("#output", "output")
        # The caller may write into the output before it calls `pull`.
        shared = any(_memory(node) is _memory(output.node) for node in saved) and output.node.rank
        body.append(f"{result} = {_array(output, variables)}{'.copy()' if shared else ''}")
        pull = f"Pull({function}, {result}.shape, {', '.join(kept)})"
        return [*stages, *self._backward(function, kept, saved, variables)], body, [f"{result}, {pull}"]

    def _backward(
        self, name: str, kept: list[str], saved: dict[ArrayNode, str], variables: Variables
    ) -> list[str]:
        copies = detached(self.backward, {node: f"#saved {word}" for node, word in saved.items()})
        gradients = {word: Operand(copies[node], loops) for word, (node, loops) in self.gradients.items()}
        arrays = [gradient.node for gradient in gradients.values()]
        parameters = [*kept[: len(kept) - len(saved)], *(variables.node(copies[node]) for node in saved)]
        stages, body, can_warn = written(ancestry(arrays), arrays, self.spans, self.backend, variables)
        items = [
            f'"{word}": {_array(gradient, variables)}{".copy()" * (not _memory(gradient.node).operands)}'
            for word, gradient in gradients.items()
        ]
        body.append(f"return {{{', '.join(items)}}}")
        return [
            *stages,
            definition(name, [variables.input(self.upstream), *parameters], body, can_warn=can_warn),
        ]


def _array(result: Operand, variables: Variables) -> str:
    return transposed(Snippet(variables.node(result.node)), result.loops).code


def _memory(node: ArrayNode) -> ArrayNode:
    """The node whose array this one may show."""
    return _memory(node.operands[0].node) if node.is_view and node.op != ops.WINDOW else node
