"""`differentiate`, and the derivation that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from sympy import Basic, Expr

from derive.core.formula import Definition, Formula
from derive.core.nodes import Partial, walk
from derive.core.standard import standard
from derive.document import Document, render, to_html, unicode_math
from derive.engine.worked import Worked
from derive.errors import FormulaError
from derive.meaning import Source, read_formula, resolve_name
from derive.meaning.partials import HIGHEST_ORDER
from derive.page import derivation_page

Names: TypeAlias = str | Basic | Sequence[str | Basic]


class Displayed(Worked, ABC):
    """Prints as its page, in a terminal and in a notebook."""

    @abstractmethod
    def document(self, with_code: bool = False) -> Document: ...

    def __str__(self) -> str:
        return render(self.document(), "text")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {'; '.join(map(unicode_math, self.equations()))}>"

    def _repr_html_(self) -> str:
        return to_html(self.document(), fragment=True)


class Derivation(Displayed):
    """A derivative, and the checked steps that lead to it."""

    @cached_property
    def result(self) -> Expr:
        """The result as a plain SymPy expression, in Python names, with indices that count from 0."""
        return standard(self.derivative.body, self.printer)

    def lambdify(self, backend: str = "numpy", with_value: bool = False) -> Callable[..., Any]:
        """A function of the inputs, by keyword. It returns the derivative, or (value, derivative)."""
        from derive.codegen import build_function  # deriving alone should not wait for it

        return build_function(*self._for_code(with_value), backend)

    def code(self, with_value: bool = False) -> str:
        """A stand-alone NumPy module that defines `gradient`."""
        from derive.codegen import module_source

        doc = "\n".join(map(unicode_math, self.equations()))
        return module_source(*self._for_code(with_value), "gradient", doc)

    def document(self, with_code: bool = False) -> Document:
        """The whole derivation, for the renderers of `derive.document`."""
        try:
            code = self.code() if with_code else ""
        except FormulaError:  # a function that was never defined has steps, but no code
            code = ""
        return derivation_page(self, code=code)

    def _for_code(self, with_value: bool) -> tuple[Formula, list[Definition]]:
        formula, value, derivative = self._to_compute
        return formula, [value, derivative] if with_value else [derivative]

    @cached_property
    def _to_compute(self) -> tuple[Formula, Definition, Definition]:
        """The same value and derivative, in a form that keeps its digits."""
        from derive.codegen import balanced, restated

        of, wrt = self.value.name, [part.wrt.name for part in walk(self.symbol) if isinstance(part, Partial)]
        given = restated(self.given, wrt, self.formula, self.derivative.body)
        try:
            worked = Worked.work_out(given, of, wrt[::-1]) if given else self
        except FormulaError:  # past a limit of the engine; the printed form is right too
            worked = self
        return worked.formula, worked.value, balanced(worked.formula, of, wrt[0], worked.derivative)


def differentiate(
    source: Source,
    wrt: Names,
    of: str | Basic | None = None,
    assume: Source = (),
) -> Derivation:
    """Differentiate the last definition that no other uses, or the one called `of`, by each name in `wrt`.

    `source` is LaTeX, plain text, NumPy or a list of SymPy `Eq`, and `assume` holds linear constraints on
    inputs. Input that cannot be read, or has no single meaning, raises `FormulaError`.
    """
    written = as_names(wrt)
    formula, output = read_output(source, written, of, assume)
    sources = formula.upstream(output)
    if not 1 <= len(written) <= HIGHEST_ORDER:
        raise FormulaError(
            f"`wrt` takes one name, or two for a Hessian; {output} depends on {', '.join(sources)}. "
            "For the gradients by several inputs, use backward_pass"
        )
    demand = f"`wrt` must be a name that {output} depends on"
    variables = [resolve_name(formula, name, demand, sources) for name in written]
    return Derivation.work_out(formula, output, variables)


def as_names(wrt: Names) -> list[str | Basic]:
    return list(wrt) if isinstance(wrt, list | tuple) else [wrt]


def read_output(
    source: Source, wrt: Sequence[str | Basic], of: str | Basic | None, assume: Source
) -> tuple[Formula, str]:
    """The formula, and the name of the definition to differentiate."""
    formula, output = read_formula(source, assume, wanted=wrt if of is None else [*wrt, of])
    if of is not None:
        output = resolve_name(formula, of, "`of` must be a defined name", list(formula.defined))
    if not formula.upstream(output):
        raise FormulaError(f"{output} is a constant: there is nothing to differentiate by")
    return formula, output
