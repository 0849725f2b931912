"""An equation without its indices, in the shortest of its matrix forms."""

from collections.abc import Collection, Container, Iterator

from sympy import Expr, Mul

from derive.core.conditions import always_has_value, is_exclusion
from derive.core.latex import Printer
from derive.core.matrix_latex import Axes, MatrixWriter, NoMatrixForm
from derive.core.matrix_text import Piece
from derive.core.nodes import Cases, Delta, Entry, Inverse, Partial, free_indices, walk
from derive.engine.factoring import multiplied_out
from derive.engine.piecewise import with_indicators
from derive.engine.sums import constants_outside


def matrix_equation(
    left: Entry | Partial, right: Expr, printer: Printer, symmetric: Container[Expr] = ()
) -> str | None:
    """`left` = `right` without indices, or None. A derivative has the output's axes, then the variable's."""
    listed = printer.formula.listed_sizes
    name, axes = without_indices(left, listed)
    if len(axes) > 2:
        return None
    writer = MatrixWriter(printer, printer.lettered(free_indices(name)), listed, symmetric)
    for forms in _forms(right):
        if pieces := [piece for form in forms if (piece := _written(writer, form, axes))]:
            return f"{printer(name)} = {min(pieces, key=lambda piece: piece.symbols).text}"
    return None


def _written(writer: MatrixWriter, expr: Expr, axes: Axes) -> Piece | None:
    try:
        return writer.write(expr, axes if expr != 0 else ())
    except NoMatrixForm:
        return None


def _forms(expr: Expr) -> Iterator[list[Expr]]:
    """Groups of equal forms. A later group is tried only if no form of an earlier one can be written."""
    can_expand = not expr.has(Cases) and not any(map(is_exclusion, walk(expr)))
    yield [constants_outside(expr), *([multiplied_out(expr)] if can_expand and expr.has(Delta) else [])]
    if can_expand and expr.has(Inverse):
        yield [multiplied_out(expr)]
    arrays = [f for f in Mul.make_args(expr) if free_indices(f) and not isinstance(f, Cases | Delta)]
    if expr.has(Cases) and arrays and always_has_value(expr):  # cases on their own read better as they are
        yield [constants_outside(with_indicators(expr))]


def without_indices(left: Expr, listed: Collection[Expr] = ()) -> tuple[Expr, Axes]:
    """∂L/∂W_ij as ∂L/∂W, and its axes. Indices on the `listed` sizes stay."""
    if isinstance(left, Entry):
        axes = tuple(index for index in left.indices if index.size not in listed)
        return left.at(*(index for index in left.indices if index not in axes)), axes
    (of, axes), (wrt, more) = without_indices(left.of, listed), without_indices(left.wrt, listed)
    return Partial(of, wrt), axes + more
