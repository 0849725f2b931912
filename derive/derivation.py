"""`differentiate`, and the derivation that it returns."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from sympy import Basic, Expr

from derive.core.formula import Definition, Formula
from derive.core.nodes import Partial, walk
from derive.core.standard import standard
from derive.document import Document, render, to_html, unicode_math
from derive.engine.steps import Step
from derive.engine.worked import Worked
from derive.errors import FormulaError
from derive.meaning import Source, read_formula, resolve_name
from derive.page import derivation_page

HIGHEST_ORDER = 2  # the evaluator has the digits for two nested differences


class Derivation(Worked):
    """A derivative, and the checked steps that lead to it."""

    @property
    def steps(self) -> list[Step]:
        """Each has a `rule`, a `reason`, `before`, `after` and finer `substeps`."""
        return [step for chain in self.chains for step in chain.steps]

    @cached_property
    def result(self) -> Expr:
        """The result as a plain SymPy expression, in Python names, with indices that count from 0."""
        return standard(self.derivative.body, self.printer)

    def latex(self) -> str:
        r"""The result in index form: equations joined by `\\`, new helper names first."""
        return r" \\ ".join(self.equations())

    def matrix_latex(self) -> str | None:
        """The result in matrix form, if it has one."""
        return r" \\ ".join(self.matrix_equations()) or None

    def lambdify(self, backend: str = "numpy", with_value: bool = False) -> Callable[..., Any]:
        """A function of the inputs, by keyword. It returns the derivative, or (value, derivative)."""
        from derive.codegen import build_function  # deriving alone should not wait for it

        return build_function(*self._for_code(with_value), backend)

    def code(self, with_value: bool = False) -> str:
        """A stand-alone NumPy module that defines `gradient`."""
        from derive.codegen import module_source

        doc = "\n".join(map(unicode_math, self.equations()))
        return module_source(*self._for_code(with_value), "gradient", doc)

    def _for_code(self, with_value: bool) -> tuple[Formula, list[Definition]]:
        formula, value, derivative = self._to_compute
        return formula, [value, derivative] if with_value else [derivative]

    @cached_property
    def _to_compute(self) -> tuple[Formula, Definition, Definition]:
        """The same value and derivative, in a form that keeps its digits."""
        from derive.codegen import balanced, restated

        of, wrt = self.value.name, [part.wrt.name for part in walk(self.symbol) if isinstance(part, Partial)]
        given = restated(self.given, wrt, self.formula, self.derivative.body)
        worked = Worked.work_out(given, of, wrt[::-1]) if given else self
        formula, derivative = worked.formula, worked.derivative
        return formula, worked.value, derivative if wrt[1:] else balanced(formula, of, wrt[0], derivative)

    def document(self) -> Document:
        """The whole derivation, for the renderers of `derive.document`."""
        return derivation_page([self])

    def __str__(self) -> str:
        return render(self.document(), "text")

    def __repr__(self) -> str:
        return f"<Derivation {'; '.join(map(unicode_math, self.equations()))}>"

    def _repr_html_(self) -> str:
        return to_html(self.document(), fragment=True)


def differentiate(
    source: Source,
    wrt: str | Basic | Sequence[str | Basic],
    of: str | Basic | None = None,
    assume: Source = (),
) -> Derivation:
    """Differentiate the last definition that no other uses, or the one called `of`, by each name in `wrt`.

    `source` is LaTeX, plain text, NumPy or a list of SymPy `Eq`, and `assume` holds linear constraints on
    inputs. Input that cannot be read, or has no single meaning, raises `FormulaError`.
    """
    written = list(wrt) if isinstance(wrt, list | tuple) else [wrt]
    formula, last = read_formula(source, assume, wanted=written if of is None else [*written, of])
    output = (
        last
        if of is None
        else resolve_name(formula, of, "`of` must be a defined name", list(formula.defined))
    )
    sources = formula.upstream(output)
    if not sources:
        raise FormulaError(f"{output} is a constant: there is nothing to differentiate by")
    if not 1 <= len(written) <= HIGHEST_ORDER:
        raise FormulaError(
            f"`wrt` takes one name, or two for a Hessian; {output} depends on {', '.join(sources)}"
        )
    demand = f"`wrt` must be a name that {output} depends on"
    variables = [resolve_name(formula, name, demand, sources) for name in written]
    return Derivation.work_out(formula, output, variables)
