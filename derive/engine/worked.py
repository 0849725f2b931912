"""A finished derivative: worked out and checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from sympy import Expr

from derive.core.conditions import with_simplest_guards
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.nodes import Entry, Partial
from derive.engine.backward import backward
from derive.engine.caveats import caveats, conventions
from derive.engine.checking import check_steps
from derive.engine.helpers import new_name, used_helpers
from derive.engine.matrix_form import matrix_equation
from derive.engine.steps import Chain, Step
from derive.engine.symmetry import Symmetries
from derive.errors import FormulaError


@dataclass(frozen=True, repr=False, eq=False)
class Worked:
    given: Formula  # as the user wrote it
    formula: Formula  # with the helpers that the steps name
    symbol: Partial  # what was derived, such as ∂L/∂z_j
    chains: tuple[Chain, ...]
    value: Definition
    derivative: Definition
    caveats: tuple[str, ...]  # where the result does not hold, with math between dollar signs

    @cached_property
    def printer(self) -> Printer:
        return Printer(self.formula)

    @property
    def conventions(self) -> list[str]:
        """What the result takes an entry outside its array to be, with math between dollar signs."""
        return conventions(self.formula, [right for _, right in self._sides])

    @property
    def _sides(self) -> list[tuple[Expr, Expr]]:
        helpers = used_helpers(self.formula, self.derivative.body)
        return [*((helper.entry, helper.body) for helper in helpers), (self.symbol, self.derivative.body)]

    def equations(self) -> list[str]:
        """The result in index form, after the helpers that it uses."""
        return [self.printer.equation(left, right) for left, right in self._sides]

    def matrix_equations(self) -> list[str]:
        """The same in matrix form; empty if one of them has none."""
        symmetric = Symmetries(self.formula)
        equations = [
            matrix_equation(left, right, self.printer, symmetric) or "" for left, right in self._sides
        ]
        return equations if all(equations) else []

    @classmethod
    def work_out(cls, given: Formula, of: str, wrt: Sequence[str]) -> Self:
        """Differentiate the definition `of` by each name in turn."""
        for name in (name for name in wrt if name in given.labels):
            raise FormulaError(f"{name} is used as an index, so it is a whole number and has no derivative")
        given = given.map(with_simplest_guards)
        formula, output, symbol = given, of, given.entries[of]
        chains: list[Chain] = []
        for order, name in enumerate(wrt, 1):
            done = backward(formula, output, name, frozenset(wrt[order:]))
            formula, last = done.formula, done.chains[-1]
            chains += done.chains
            symbol = Partial(symbol, last.start.wrt)
            indices = (*last.start.of.indices, *last.start.wrt.indices)
            if order < len(wrt):
                output = new_name(formula, "gG")
                last.named = Definition(Entry(output, *indices), last.end)
                formula = formula.with_helper(last.named)
        whole = Step("result", "", symbol, last.end)
        check_steps(formula, [*(step for chain in chains for step in chain.steps), whole], given)
        derivative = Definition(Entry(new_name(formula, [r"\text{gradient}"]), *indices), last.end)
        limits = caveats(given, of, wrt)
        return cls(given, formula, symbol, tuple(chains), formula.defined[of], derivative, limits)
