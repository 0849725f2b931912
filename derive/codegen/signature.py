"""The source of a whole function: its keywords, the checks on its arguments, and its kernel."""

import json
import textwrap
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from sympy import Expr

from derive.codegen.kernel import Backend, Kernel
from derive.codegen.python_text import block, call, definition, docstring, listed, tupled
from derive.codegen.variables import Variables
from derive.core.elementary import Absolute
from derive.core.formula import Assumption, Definition, Formula
from derive.core.latex import Printer
from derive.core.names import python_name, unused
from derive.core.nodes import (
    Entry,
    Label,
    Size,
    Total,
    free_indices,
    in_order,
    map_parts,
    names,
    sort_key,
)


class FunctionWriter:
    def __init__(
        self,
        formula: Formula,
        outputs: Sequence[Definition],
        name: str,
        backend: Backend | None,
        kernel: Kernel | None = None,
    ) -> None:
        self.formula, self.outputs, self.backend = formula, outputs, backend
        self.kernel, self.variables = kernel or Kernel(formula, outputs, backend), Variables(name)
        # An assumption on inputs that the kernel reads anyway is measured in the same pass over them.
        errors = {assumption: _relative_error(formula, assumption) for assumption in formula.assumptions}
        can_join = backend and not kernel
        self.inside = [a for a in errors if can_join and names(errors[a].body) <= set(self.kernel.inputs)]
        if self.inside:
            self.kernel = Kernel(formula, [*outputs, *map(errors.__getitem__, self.inside)], backend)
        self.apart = {a: Kernel(formula, [errors[a]], backend) for a in errors if a not in self.inside}
        self.keywords = {python_name(name): self.variables.input(name) for name in formula.inputs}
        self.counts = [size for size in formula.sizes if size.named and not _is_fixed(size)]
        self.keywords |= {python_name(size.name): self.variables.size(size) for size in self.counts}
        self.sizes = list(self.kernel.sizes)
        self.helpers: list[str] = []

    def definitions(self, doc: str) -> list[str]:
        """Those at the top level, of which the last is the function itself."""
        name, body = self.variables.function, self._body()
        required = set(map(python_name, self.kernel.inputs))
        keywords = [word if word in required else f"{word}=None" for word in self.keywords]
        parameters, docstring = ["*", *keywords] if keywords else [], self._docstring(doc)
        can_warn = self.kernel.can_warn or bool(self.formula.assumptions)
        if all(word == variable for word, variable in self.keywords.items()):
            return [*self.helpers, definition(name, parameters, [docstring, *body], can_warn=can_warn)]
        # A keyword such as np would hide a name that the body needs.
        inner = self.variables.name(self, f"_{name}")
        outer = definition(name, parameters, [docstring, f"return {inner}({', '.join(self.keywords)})"])
        return [*self.helpers, definition(inner, self.keywords.values(), body), outer]

    def _body(self) -> list[str]:
        # An assumption is checked on the argument as given, whose own dtype says how exact it can be.
        constrained = dict.fromkeys(assumption.on for assumption in self.formula.assumptions)
        lines = [f"{self._given(name)} = {self.variables.input(name)}" for name in constrained]
        checks = [
            line for assumption, kernel in self.apart.items() for line in self._check(assumption, kernel)
        ]
        lines += self._preamble(self.kernel, self.formula.inputs, self.counts, self.sizes)
        for size, least in self.kernel.least_lengths(self.formula).items():
            length = self.variables.size(size)
            message = f"the formula reads position {least} of an axis whose length, {length}, is less"
            lines += [f"if {length} < {least}:", f'    raise ValueError("{message}")']
        stages, statements, results = self.kernel.source(self.variables)
        self.helpers += stages
        outputs, errors = results[: len(self.outputs)], results[len(self.outputs) :]
        statements += map(self._verdict, self.inside, errors)
        return [*lines, *checks, "", *statements, f"return {', '.join(outputs)}"]

    def _verdict(self, assumption: Assumption, error: str) -> str:
        text = json.dumps(Printer(self.formula).statement(assumption))
        return (
            f'check_assumption({error}, "{python_name(assumption.on)}", {self._given(assumption.on)}, {text})'
        )

    def _given(self, name: str) -> str:
        return self.variables.name(("given", name), f"given_{python_name(name)}")

    def _preamble(
        self, kernel: Kernel, inputs: Collection[str], counts: Iterable[Size], sizes: Sequence[Size]
    ) -> list[str]:
        """Convert the inputs that the kernel uses, and read the sizes from all that are given."""
        labels, reals = (
            [n for n in kernel.inputs if (n in self.formula.labels) == is_label] for is_label in (True, False)
        )
        arrays = [f"{python_name(name)}={self.variables.input(name)}" for name in reals]
        shaped = [n for n in inputs if self.formula.inputs[n].shape and n not in self.formula.labels]
        if set(shaped).isdisjoint(reals):
            arrays = [*map(self.variables.input, shaped), *arrays]
        lines = [f"{listed(['dtype', *map(self.variables.input, reals)])} = {call('as_floats', arrays)}"]
        facts = []
        for name in inputs:
            variable = self.variables.input(name)
            axes = map(self.variables.size, self.formula.inputs[name].shape)
            shape = f"{variable}.shape" if name in reals else f'shape_of("{python_name(name)}", {variable})'
            facts.append(f'("{python_name(name)}", "{" ".join(axes)}", {shape})')
        for size in counts:
            word, variable = python_name(size.name), self.variables.size(size)
            facts.append(f'("{word}", "{variable}", count_of("{word}", {variable}))')
        picked = [(name, size) for name, size in self._picks if name in inputs]
        sizes = [*sizes, *(size for name, size in picked if name in labels and not _is_fixed(size))]
        wanted = [self.variables.size(size) for size in dict.fromkeys(sizes)]
        reading = call("read_sizes", [f'"{" ".join(wanted)}"', *facts, *self._rules()])
        lines.append(f"{listed(wanted)} = {reading}" if wanted else reading)
        if self.backend and reals and {*shaped, *labels} >= {*inputs} == {*kernel.inputs}:
            lines = self._unless_seen(lines, inputs, counts, ["dtype", *wanted])
        for name, size in picked:
            variable = self.variables.input(name)
            count = self.variables.size(size) if _is_fixed(size) or size in sizes else "None"
            line = f'{variable} = as_labels("{python_name(name)}", {variable}, {count})'
            lines += [line] if name in labels else [f"if {variable} is not None:", f"    {line}"]
        return lines

    def _unless_seen(
        self, checks: list[str], inputs: Collection[str], counts: Iterable[Size], results: list[str]
    ) -> list[str]:
        """The checks take as long as a small kernel, so plain arrays of a form that has passed skip them."""
        seen, form = (self.variables.name((word, *inputs), word) for word in ("_seen", "form"))
        self.helpers.append(f"{seen} = {{}}")
        arrays = {name: self.variables.input(name) for name in inputs}
        parts = [
            f"{x}.shape" + f", {x}.dtype" * (name not in self.formula.labels) for name, x in arrays.items()
        ]
        tests = [" is ".join([*map("type({})".format, arrays.values()), "np.ndarray"])]
        tests += [f"{self.variables.size(size)} is None" for size in counts]
        checks = [*"\n".join(checks).splitlines(), f"remember({seen}, {form}, {', '.join(results)})"]
        return [
            f"{form} = {' and '.join(tests)} and ({', '.join(parts)})",
            *block(
                f"if {(known := self.variables.name('#known', 'known'))} := {seen}.get({form}):",
                [f"{listed(results)} = {known}"],
            ),
            *block("else:", checks),
        ]

    @cached_property
    def _picks(self) -> list[tuple[str, Expr]]:
        """Each input of whole numbers, with each axis that it picks from."""
        bodies = [definition.body for definition in (*self.formula.definitions, *self.outputs)]
        labels = sorted({label for body in bodies for label in body.atoms(Label)}, key=sort_key)
        return list(dict.fromkeys((label.entry.name, label.size) for label in labels))

    def _rules(self) -> list[str]:
        """How some lengths follow from others, as an argument for `read_sizes`."""
        rules = []
        for size in self.formula.sizes:
            if size.length is None:
                continue
            word, text = self.variables.size(size), self.variables.size(size.length)
            parts = [
                self.variables.size(s)
                for s in sorted(size.length.atoms(Size), key=sort_key)
                if not _is_fixed(s)
            ]
            function = self.variables.name(("length", size), f"_length_{word}")
            if (helper := f"def {function}({', '.join(parts)}):\n    return {text}") not in self.helpers:
                self.helpers.append(helper)
            rules.append(f'("{word}", "{" ".join(parts)}", "{text}", {function})')
        return [f"rules={tupled(rules)}"] if rules else []

    def _check(self, assumption: Assumption, kernel: Kernel) -> list[str]:
        """Check an assumption by a function of its own, if the inputs for it were passed."""
        known = {size for name in kernel.inputs for size in self.formula.inputs[name].shape}
        counts = [size for size in kernel.sizes if size not in known]
        self.sizes += counts
        function = self.variables.name(assumption, f"_error_in_{python_name(assumption.on)}")
        parameters = [*map(self.variables.input, kernel.inputs), *map(self.variables.size, counts)]
        stages, statements, (error,) = kernel.source(self.variables)
        preamble = self._preamble(kernel, kernel.inputs, counts, kernel.sizes)
        self.helpers += [
            *stages,
            definition(function, parameters, [*preamble, *statements, f"return {error}"]),
        ]
        line = self._verdict(assumption, call(function, parameters))
        optional = [name for name in kernel.inputs if name not in self.kernel.inputs]
        condition = " and ".join(f"{self.variables.input(name)} is not None" for name in optional)
        return [f"if {condition}:", textwrap.indent(line, "    ")] if optional else [line]

    def _docstring(self, doc: str) -> str:
        def shape(entry: Entry) -> str:
            return f"({', '.join(map(self.variables.size, entry.shape))})" if entry.shape else "scalar"

        lines = [*doc.splitlines(), ""]
        for name, entry in self.formula.inputs.items():
            notes = [
                f"whole numbers from 0 to {self.variables.size(size - 1)}"
                for label, size in self._picks
                if label == name
            ]
            notes += [] if name in self.kernel.inputs else ["optional"]
            lines.append(f"{python_name(name)}: {', '.join([shape(entry), *notes])}")
        lines.append(f"Returns: {' and '.join(shape(output.entry) for output in self.outputs)}")
        derived = [size for size in self.formula.sizes if size.length is not None]
        lines += [f"{self.variables.size(size)} = {self.variables.size(size.length)}" for size in derived]
        return docstring([*lines, ""])


def _is_fixed(size: Expr) -> bool:
    return bool(size.is_Integer or size.name.isdigit())


def _relative_error(formula: Formula, assumption: Assumption) -> Definition:
    gap = assumption.left - assumption.right
    entry = Entry(unused([r"\text{error}"], formula.entries, "e"), *in_order(free_indices(gap)))
    return Definition(entry, Absolute(gap) / _magnitude(gap))


def _magnitude(expr: Expr) -> Expr:
    """The expression with no term cancelling another: what its rounding error is proportional to."""
    if expr.is_Add or expr.is_Mul or isinstance(expr, Total):
        return map_parts(expr, _magnitude)
    return abs(expr) if expr.is_number else Absolute(expr)
