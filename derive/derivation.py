"""`differentiate`, and the derivation that it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sympy import Basic, Expr

from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.nodes import Entry, Partial
from derive.core.standard import standard
from derive.engine.backward import backward
from derive.engine.caveats import caveats
from derive.engine.checking import check_steps
from derive.engine.helpers import new_name, used_helpers
from derive.engine.steps import Chain, Step
from derive.errors import FormulaError
from derive.meaning import Source, read_formula, resolve_name

HIGHEST_ORDER = 3


@dataclass(frozen=True, repr=False)
class Derivation:
    """A derivative and the checked steps that lead to it."""

    given: Formula  # as the user wrote it
    formula: Formula  # with the helpers that the steps name
    symbol: Partial  # what was derived, such as ∂L/∂z_j
    chains: tuple[Chain, ...]
    value: Definition
    derivative: Definition
    caveats: tuple[str, ...]

    @property
    def steps(self) -> list[Step]:
        return [step for chain in self.chains for step in chain.steps]

    @cached_property
    def printer(self) -> Printer:
        return Printer(self.formula)

    @cached_property
    def result(self) -> Expr:
        """The result as a plain SymPy expression, in Python names, with indices from 0."""
        return standard(self.derivative.body, self.printer)

    def equations(self) -> list[str]:
        helpers = used_helpers(self.formula, self.derivative.body)
        return [*map(self.printer.statement, helpers), self.printer.equation(self.symbol, self.derivative.body)]

    def latex(self) -> str:
        r"""The result in index form: equations joined by `\\`, helpers first."""
        return r" \\ ".join(self.equations())

    def lambdify(self, backend: str = "numpy", with_value: bool = False) -> Callable[..., Any]:
        from derive.codegen import build_function

        return build_function(self.formula, [self.value, self.derivative] if with_value else [self.derivative], backend)


def differentiate(
    source: Source, wrt: str | Basic | Sequence[str | Basic], of: str | Basic | None = None, assume: Source = ()
) -> Derivation:
    """Differentiate the last definition, or the one called `of`, by each name in `wrt` in turn."""
    formula, last = read_formula(source, assume)
    output = last if of is None else resolve_name(formula, of, "`of`", list(formula.defined))
    sources = [name for name in formula.entries if name != output and output in formula.downstream(name)]
    written = [wrt] if isinstance(wrt, str | Basic) else list(wrt)
    variables = [resolve_name(formula, name, "`wrt`", sources) for name in written]
    return derive(formula, output, variables)


def derive(given: Formula, of: str, wrt: Sequence[str]) -> Derivation:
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
    return Derivation(given, formula, symbol, tuple(chains), formula.defined[of], derivative, caveats(given, of, set(wrt)))
