"""An equation without its indices, in the shortest of its matrix forms."""

from collections.abc import Collection, Container, Iterator

from sympy import Expr

from derive.core.conditions import always_has_value, is_exclusion
from derive.core.latex import Printer
from derive.core.matrix_latex import Axes, MatrixWriter, NoMatrixForm
from derive.core.matrix_text import Piece
from derive.core.nodes import Cases, Delta, Entry, Partial, free_indices, height, walk
from derive.engine.factoring import multiplied_out
from derive.engine.normal import constants_outside
from derive.engine.piecewise import with_indicators


def matrix_equation(
    left: Entry | Partial, right: Expr, printer: Printer, symmetric: Container[Expr] = ()
) -> str | None:
    """`left` = `right` without indices, or None. A derivative has the output's axes, then the variable's."""
    listed = printer.formula.listed_sizes
    name, axes = without_indices(left, listed)
    if len(axes) > 2:
        return None
    writer = MatrixWriter(printer, printer.lettered(free_indices(name)), listed, symmetric)
    pieces: list[Piece] = []
    for form in _forms(right):
        if pieces and right.has(Cases) and not form.has(Cases):
            continue
        try:
            pieces.append(writer.write(form, axes))
        except NoMatrixForm:
            continue
    if not pieces:
        return None
    return f"{printer(name)} = {min(pieces, key=lambda piece: piece.symbols).text}"


def _forms(expr: Expr) -> Iterator[Expr]:
    yield constants_outside(expr)
    if expr.has(Delta) and not any(map(is_exclusion, walk(expr))):
        yield multiplied_out(expr)
    if expr.has(Cases) and height(expr) and always_has_value(expr):
        yield constants_outside(with_indicators(expr))


def without_indices(left: Expr, listed: Collection[Expr] = ()) -> tuple[Expr, Axes]:
    """∂L/∂W_ij as ∂L/∂W, and its axes. Indices on the `listed` sizes stay."""
    if isinstance(left, Entry):
        axes = tuple(index for index in left.indices if index.size not in listed)
        return left.at(*(index for index in left.indices if index not in axes)), axes
    (of, axes), (wrt, more) = without_indices(left.of, listed), without_indices(left.wrt, listed)
    return Partial(of, wrt), axes + more
