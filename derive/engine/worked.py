"""Finished derivatives: worked out and checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from sympy import Expr

from derive.core.conditions import with_simplest_guards
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.nodes import Entry, Partial
from derive.engine.backward import backward
from derive.engine.caveats import caveats, conventions
from derive.engine.checking import check_steps
from derive.engine.helpers import gradient_name, new_name, used_helpers
from derive.engine.matrix_form import matrix_equation
from derive.engine.steps import Chain, Step
from derive.engine.symmetry import Symmetries
from derive.errors import FormulaError


@dataclass(frozen=True, repr=False, eq=False)
class Worked:
    given: Formula  # as the user wrote it
    formula: Formula  # with the helpers that the steps name
    chains: tuple[Chain, ...]
    value: Definition
    derivatives: dict[Partial, Definition]  # by what was derived, such as ∂L/∂z_j
    caveats: tuple[str, ...]  # where the result does not hold, with math between dollar signs

    @cached_property
    def printer(self) -> Printer:
        return Printer(self.formula)

    @property
    def conventions(self) -> list[str]:
        """What the result takes an entry outside its array to be, with math between dollar signs."""
        return conventions(self.formula, [right for _, right in self.sides])

    @property
    def symbol(self) -> Partial:
        """What was derived last."""
        return next(reversed(self.derivatives))

    @property
    def derivative(self) -> Definition:
        return self.derivatives[self.symbol]

    @property
    def steps(self) -> list[Step]:
        """Each has a `rule`, a `reason`, `before`, `after` and finer `substeps`."""
        return [step for chain in self.chains for step in chain.steps]

    @property
    def sides(self) -> list[tuple[Expr, Expr]]:
        """Of the result's equations: those of the helpers that it uses, then the derivatives."""
        results = {symbol: derivative.body for symbol, derivative in self.derivatives.items()}
        helpers = used_helpers(self.formula, *results.values())
        return [*((helper.entry, helper.body) for helper in helpers), *results.items()]

    def equations(self) -> list[str]:
        """The result in index form, after the helpers that it uses."""
        return [self.printer.equation(left, right) for left, right in self.sides]

    @cached_property
    def symmetries(self) -> Symmetries:
        return Symmetries(self.formula)

    @cached_property
    def matrix_forms(self) -> list[str | None]:
        """For each of the result's equations, if it has one."""
        return [matrix_equation(left, right, self.printer, self.symmetries) for left, right in self.sides]

    def matrix_equations(self) -> list[str]:
        """In matrix form, or nothing. A helper, or one of several gradients, may keep its indices."""
        if not any(self.matrix_forms[-len(self.derivatives) :]):
            return []
        return [form or indexed for form, indexed in zip(self.matrix_forms, self.equations(), strict=True)]

    def latex(self) -> str:
        r"""The result in index form: equations joined by `\\`, new helper names first."""
        return r" \\ ".join(self.equations())

    def matrix_latex(self) -> str | None:
        """The result in matrix form, if it has one."""
        return r" \\ ".join(self.matrix_equations()) or None

    @classmethod
    def work_out(cls, given: Formula, of: str, wrt: Sequence[str]) -> Self:
        """Differentiate the definition `of` by each name in turn."""
        given = _prepared(given, wrt)
        formula, output, symbol = given, of, given.entries[of]
        chains: list[Chain] = []
        for order, name in enumerate(wrt, 1):
            done = backward(formula, output, [name], frozenset(wrt[order:]))
            formula, (last,) = done.formula, done.results
            chains += done.chains
            symbol = Partial(symbol, last.start.wrt)
            indices = (*last.start.of.indices, *last.start.wrt.indices)
            if order < len(wrt):
                output = new_name(formula, "gG")
                last.named = Definition(Entry(output, *indices), last.end)
                formula = formula.with_helper(last.named)
        derivatives = {symbol: Definition(Entry(new_name(formula, [r"\text{gradient}"]), *indices), last.end)}
        limits = caveats(given, of, wrt)
        return cls(given, formula, tuple(chains), formula.defined[of], derivatives, limits)._checked()

    @classmethod
    def work_out_together(
        cls, given: Formula, of: str, inputs: Sequence[str], unfolded: frozenset[str], **fields: Any
    ) -> Self:
        """The gradients of the scalar `of` by these inputs, in one pass.

        No part of them is folded back into one of the `unfolded` names.
        """
        given = _prepared(given, inputs)
        done, derivatives = backward(given, of, inputs, unfolded), dict[Partial, Definition]()
        for result in done.results:
            target = result.start.wrt
            name = gradient_name(done.formula, target.name, [d.name for d in derivatives.values()])
            derivatives[Partial(given.entries[of], target)] = Definition(
                Entry(name, *target.indices), result.end
            )
        limits = tuple(dict.fromkeys(caveat for name in inputs for caveat in caveats(given, of, [name])))
        formula, chains = done.formula, tuple(done.chains)
        return cls(given, formula, chains, formula.defined[of], derivatives, limits, **fields)._checked()

    def _checked(self) -> Self:
        whole = [Step("result", "", symbol, d.body) for symbol, d in self.derivatives.items()]
        check_steps(self.formula, [*self.steps, *whole], self.given)
        return self


def _prepared(given: Formula, wrt: Sequence[str]) -> Formula:
    for name in (name for name in wrt if name in given.labels):
        raise FormulaError(f"{name} is used as an index, so it is a whole number and has no derivative")
    return given.map(with_simplest_guards)
