"""`backward_pass`, and the layer that it returns."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sympy import Basic

from derive.core.formula import Definition, Formula
from derive.core.names import in_words, python_name
from derive.core.nodes import Entry, Total, height, names
from derive.derivation import Displayed, Names, as_names, read_output
from derive.document import Document, unicode_math
from derive.engine.helpers import gradient_name, new_name
from derive.engine.worked import Worked
from derive.errors import FormulaError
from derive.meaning import Source, resolve_name
from derive.page import layer_page

if TYPE_CHECKING:  # imported where it is used: deriving alone should not wait for it
    from derive.codegen.passes import LayerEquations

_PARTS = {  # of a sum of exponentials, by their names in code
    "peak": "the largest exponent",
    "exps": "the shifted exponentials",
    "total": "the sum of the exponentials",
}


@dataclass(frozen=True, repr=False, eq=False)
class Layer(Displayed):
    """The gradients by several inputs, and the checked steps that lead to them."""

    output: Entry
    upstream: Entry  # the gradient by the output. The steps take that of a scalar to be 1

    def lambdify(self, backend: str = "numpy") -> Callable[..., Any]:
        """A function of the inputs, by keyword. It returns the output and `pull`, which takes the gradient by
        the output to a dict of those by the inputs."""
        from derive.codegen.pulling import build_layer

        return build_layer(self._to_compute, backend)

    def code(self, framework: str = "numpy") -> str:
        """A stand-alone module for "numpy", "torch" or "jax"."""
        from derive.codegen.exported.module import exported_module

        definitions = map(self.printer.statement, self.given.needed([self.output.name]))
        lines = [
            *definitions,
            *(rf"\text{{Assumed: }} {self.printer.statement(a)}" for a in self.given.assumptions),
        ]
        return exported_module(self._to_compute, framework, [*map(unicode_math, lines)])

    def document(self, with_code: bool = False) -> Document:
        """The whole derivation, for the renderers of `derive.document`."""
        try:
            saved, code = self._what_is_saved(), self.code() if with_code else ""
        except FormulaError:  # a function that was never defined has steps, but no code
            saved = code = ""
        return layer_page(self, self.output, self.upstream, saved, code)

    def _what_is_saved(self) -> str:
        from derive.codegen.passes import Passes
        from derive.codegen.positions import without_new_axes

        words = _PARTS | {python_name(name): f"${name}$" for name in self.formula.defined}
        by_shape: dict[str, list[str]] = {}
        for node in Passes(self._to_compute).saved:
            lengths = (without_new_axes(size) for size in node.shape)
            shape = r" \times ".join(f"({self.printer(n)})" if n.is_Add else self.printer(n) for n in lengths)
            by_shape.setdefault(shape, []).append(words.get(node.name, ""))
        items = []
        for shape, found in by_shape.items():
            unnamed = {0: [], 1: ["one partial result"]}.get(
                count := found.count(""), [f"{count} partial results"]
            )
            size = f"${shape}$ numbers" if shape else "one number"
            items.append(f"{in_words([*filter(None, found), *unnamed])} ({size}{' each' * (len(found) > 1)})")
        kept = f"Besides the inputs, the forward pass keeps {'; '.join(items)}." if items else ""
        return (
            f"{kept or 'The forward pass keeps only the inputs.'} The backward pass works out the rest again."
        )

    @cached_property
    def _to_compute(self) -> "LayerEquations":
        """The same output and gradients, in a form that keeps its digits."""
        from derive.codegen import balanced, restated
        from derive.codegen.passes import LayerEquations

        given, loss, inputs = self.given, self.value.name, [symbol.wrt.name for symbol in self.derivatives]
        for name, gradient in zip(inputs, self.derivatives.values(), strict=True):
            given = restated(given, [name], self.formula, gradient.body) or given
        worked: Worked = self
        if given is not self.given:
            with suppress(FormulaError):  # past a limit of the engine; the printed form is right too
                worked = Worked.work_out_together(given, loss, inputs, _unfolded(given, self.output))
        formula, upstream = worked.formula, self.upstream
        gradients = dict(zip(inputs, worked.derivatives.values(), strict=True))
        if not self.output.indices:
            upstream = Entry(gradient_name(formula, loss, [d.name for d in gradients.values()]))
            formula = replace(formula, inputs={**formula.inputs, upstream.name: upstream})
            gradients = {name: Definition(d.entry, upstream * d.body) for name, d in gradients.items()}
        gradients = {name: balanced(formula, loss, name, d) for name, d in gradients.items()}
        return LayerEquations(formula, formula.defined[self.output.name], upstream, gradients)


def backward_pass(
    source: Source, wrt: Names | None = None, of: str | Basic | None = None, assume: Source = ()
) -> Layer:
    """The gradients by the inputs in `wrt`, or by every real input, given the gradient by the output.

    The other arguments are those of `differentiate`.
    """
    written = [] if wrt is None else as_names(wrt)
    formula, name = read_output(source, written, of, assume)
    inputs = _inputs(formula, name, written) if wrt is not None else _real_inputs(formula, name)
    if not inputs:
        raise FormulaError(f"there is no real input to differentiate {name} by")
    output = formula.entries[name]
    upstream = Entry(gradient_name(formula, name), *output.indices)
    if output.indices:
        # Any loss has the same gradients as this one, if it has the same gradient by the output.
        name = new_name(formula, ["L", "J", r"\ell"], [upstream.name])
        loss = Definition(Entry(name), Total.over(upstream * output, *output.indices))
        formula = replace(
            formula,
            inputs={**formula.inputs, upstream.name: upstream},
            definitions=(*formula.definitions, loss),
        )
    return Layer.work_out_together(
        formula, name, inputs, _unfolded(formula, output), output=output, upstream=upstream
    )


def _unfolded(formula: Formula, output: Entry) -> frozenset[str]:
    """The output, if gradients in its terms would undo a sum: y − b loses digits of y = a x + b."""
    body = formula.defined[output.name].body
    is_plain = body.is_Add or (body.is_Mul and not height(body) and names(body) <= formula.inputs.keys())
    return frozenset([output.name] if is_plain and output.indices and not formula.clock(output.name) else [])


def _real_inputs(formula: Formula, output: str) -> list[str]:
    return [
        name for name in formula.upstream(output) if name in formula.inputs and name not in formula.labels
    ]


def _inputs(formula: Formula, output: str, written: Sequence[str | Basic]) -> list[str]:
    demand = f"`wrt` must name real inputs that {output} depends on"
    among = _real_inputs(formula, output)
    return list(dict.fromkeys(resolve_name(formula, name, demand, among) for name in written))
