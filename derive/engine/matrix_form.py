"""An equation without its indices, in the plainest of its matrix forms."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, replace

from sympy import Add, Expr, Mul

from derive.core.conditions import always_has_value, is_exclusion
from derive.core.formula import Formula
from derive.core.latex import Printer
from derive.core.matrix_latex import MatrixWriter
from derive.core.matrix_sums import NoMatrixForm, OpenAxes
from derive.core.matrix_text import Piece, symbol_count
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Inverse,
    Partial,
    Total,
    free_indices,
    map_parts,
    opened,
    rewrite,
    walk,
)
from derive.core.softmax import softmax_in
from derive.engine.factoring import multiplied_out, tidy
from derive.engine.normal import without_content
from derive.engine.piecewise import with_indicators
from derive.engine.polynomial import split_term, term
from derive.engine.sums import constants_outside


@dataclass(frozen=True)
class Layout:
    """One way to write a quantity and all that equals it: whole, or a row or a step at a time."""

    left: str
    writer: MatrixWriter
    axes: OpenAxes

    def write(self, expr: Expr) -> str | None:
        for forms in _forms(expr):
            if pieces := [piece for form in forms if (piece := self._piece(form))]:
                text = min(pieces, key=lambda piece: piece.symbols).text
                return None if self._is_clumsy(text, expr) else text
        return None

    @property
    def literal(self) -> "Layout":
        """With the transpose of a symmetric matrix still written."""
        return replace(self, writer=replace(self.writer, symmetric=()))

    def _is_clumsy(self, text: str, expr: Expr) -> bool:
        """Whether a vector or a number that needs matrices of ones is shorter in indices."""
        if not self.writer.may_spread or len(self.axes) == 2:
            return False
        return symbol_count(text) > symbol_count(Printer(self.writer.printer.formula)(expr)) + len(self.axes)

    def _piece(self, expr: Expr) -> Piece | None:
        try:
            return self.writer.write(expr, self.axes if expr != 0 else ())
        except NoMatrixForm:
            return None


def layouts(left: Entry | Partial, printer: Printer, symmetric: Container[Expr] = ()) -> Iterator[Layout]:
    """The usual ones first. A derivative has the output's axes, then the variable's."""
    steps = printer.formula.listed_sizes
    is_jacobian = isinstance(left, Partial) and bool(without_indices(left.of, steps)[1])
    for listed in dict.fromkeys(map(frozenset, [steps | _row_sizes(printer.formula), steps])):
        name, axes = without_indices(left, listed)
        if len(axes) > 2:
            continue
        letters = printer.lettered(free_indices(name))
        writer = MatrixWriter(printer, letters, listed, symmetric, may_scale=len(axes) == 2, may_spread=False)
        yield Layout(printer(name), writer, axes)
        if len(axes) == 2 and not is_jacobian:
            row = _with_index(name, axes[0])
            yield Layout(
                printer(row),
                replace(writer, letters=printer.lettered(free_indices(row)), may_scale=False),
                axes[1:],
            )
        if listed == steps:
            yield Layout(printer(name), replace(writer, may_scale=True, may_spread=True), axes)


def matrix_equation(
    left: Entry | Partial, right: Expr, printer: Printer, symmetric: Container[Expr] = ()
) -> str | None:
    """`left` = `right` without indices, or None."""
    for layout in layouts(left, printer, symmetric):
        if text := layout.write(right):
            return f"{layout.left} = {text}"
    return None


def _row_sizes(formula: Formula) -> set[Expr]:
    """The axes whose index the user wrote beside whole vectors, as the n of wᵀxₙ."""
    rows = formula.notation.by_rows & formula.entries.keys()
    first = {formula.entries[name].shape[0] for name in rows}
    whole = (e for e in formula.inputs.values() if e.indices and (e.name in rows or e.shape[0] not in first))
    return first.difference(*(entry.shape[1:] for entry in whole))


def _with_index(name: Expr, index: Expr) -> Expr:
    if isinstance(name, Entry):
        return name.at(*name.indices, index)
    return Partial(name.of, _with_index(name.wrt, index))


def _forms(expr: Expr) -> Iterator[list[Expr]]:
    """Groups of equal forms. A later group is tried only if no form of an earlier one can be written."""
    expr = _numbers_outside(expr)
    can_expand = not expr.has(Cases) and not any(map(is_exclusion, walk(expr)))
    if any(isinstance(part, Total) and softmax_in(part.open()[1]) for part in opened(expr)):
        yield [expr]
    yield [constants_outside(expr), *([multiplied_out(expr)] if can_expand and expr.has(Delta) else [])]
    if can_expand and expr.has(Total):
        yield [rewrite(expr, _by_matrices)]
    if can_expand and expr.has(Inverse):
        yield [multiplied_out(expr)]
    arrays = [f for f in Mul.make_args(expr) if free_indices(f) and not isinstance(f, Cases | Delta)]
    if expr.has(Cases) and arrays and always_has_value(expr):  # cases on their own read better as they are
        yield [constants_outside(with_indicators(expr))]


def _numbers_outside(expr: Expr) -> Expr:
    """SymPy has made x/2 − μ/2 of the first factors of ½ (x − μ)ᵀ A (x − μ)."""
    expr = map_parts(expr, _numbers_outside)
    if not expr.is_Mul or not any(factor.is_Add for factor in expr.args):
        return expr
    coefficient, powers = without_content(*split_term(expr))
    return expr if coefficient == expr.as_coeff_Mul()[0] else term(coefficient, powers.items())


def _by_matrices(total: Expr) -> Expr | None:
    """Σ_i g_i (a_i U_ij + b_i V_ij) as one sum for U and one for V, which are matrix products."""
    if not isinstance(total, Total):
        return None
    index, body = total.open()
    weights = defaultdict(list)
    for part in Add.make_args(multiplied_out(body)):
        matrix = Mul(*(factor for factor in Mul.make_args(part) if free_indices(factor) - {index}))
        weights[matrix].append(part / matrix)
    return constants_outside(Add(*(Total.over(m * tidy(Add(*w)), index) for m, w in weights.items())))


def without_indices(left: Expr, listed: Collection[Expr] = ()) -> tuple[Expr, OpenAxes]:
    """∂L/∂W_ij as ∂L/∂W, and its axes. Indices on the `listed` sizes stay."""
    if isinstance(left, Entry):
        axes = tuple(index for index in left.indices if index.size not in listed)
        return left.at(*(index for index in left.indices if index not in axes)), axes
    (of, axes), (wrt, more) = without_indices(left.of, listed), without_indices(left.wrt, listed)
    return Partial(of, wrt), axes + more
