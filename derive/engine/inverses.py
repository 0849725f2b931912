"""Algebra on inverses and determinants."""

from sympy import Expr, S

from derive.core.nodes import Along, Delta, Entry, Index, Inverse, Total, free_indices, inside, rename
from derive.engine.polynomial import Powers, split_term, term


def entry_of(matrix: Along, row: Expr, column: Expr) -> Expr:
    own_row, own_column, body = matrix.open_matrix()
    return rename(body, {own_row: row, own_column: column})


def inverse_entry(body: Expr, row: Index, column: Index) -> Expr:
    """Entry (column, row) of the inverse of the matrix whose entry (row, column) is `body`."""
    is_inverse = isinstance(body, Inverse) and set(body.args[1:]) == {row, column}
    if is_inverse and not free_indices(body.args[0]) & {row, column}:
        return entry_of(body.args[0], *body.args[:0:-1])
    if isinstance(body, Entry) and body.indices[-2:] == (column, row):  # (Xᵀ)⁻¹ = (X⁻¹)ᵀ
        return Inverse(Along.over(body, column, row), row, column)
    return Inverse(Along.over(body, row, column), column, row)


def plainest(inverse: Inverse) -> Expr:
    """(M⁻¹)⁻¹ = M, and (Xᵀ)⁻¹ = (X⁻¹)ᵀ."""
    matrix, first, second = inverse.args
    row, columns = inside(matrix)
    column, body = inside(columns)
    return rename(inverse_entry(body, row, column), {column: first, row: second})


def square_factors(body: Expr, row: Index, column: Index) -> list[tuple[Expr, Index, Index]]:
    """A matrix as a product of square matrices, each with its row and column. Perhaps just itself."""
    whole = [(body, row, column)]
    if not isinstance(body, Total) or body.index.size != row.size or row.size != column.size:
        return whole
    inner, summand = body.open()
    coefficient, powers = split_term(summand)
    left = {base: e for base, e in powers.items() if row in free_indices(base**e)}
    right = term(S.One, (item for item in powers.items() if item[0] not in left))
    first = term(coefficient, left.items())
    if column in free_indices(first) or not left or column not in free_indices(right):
        return whole
    return [*square_factors(first, row, inner), *square_factors(right, inner, column)]


def cancelled(index: Index, factors: Powers) -> Expr | None:
    """Σ_k (M⁻¹)_ik M_kj = δ_ij, if the two factors that depend on the summed index are those."""
    if len(factors) != 2 or set(factors.values()) != {S.One}:
        return None
    for inverse, other in tuple(factors), tuple(factors)[::-1]:
        if not isinstance(inverse, Inverse) or index in free_indices(inverse.args[0]):
            continue
        matrix, row, column = inverse.args
        for far in (far for far in free_indices(other) - {index} if far.size == index.size):
            if column == index != row and other == entry_of(matrix, index, far):
                return Delta(row, far)
            if row == index != column and other == entry_of(matrix, far, index):
                return Delta(far, column)
    return None
