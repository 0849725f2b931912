"""The determinant and the inverse of a matrix, in whatever kind of number its entries are."""

from math import prod

from derive.core.number_systems import Number, Undefined

Rows = list[list[Number]]

_SINGULAR = 1e-40  # a determinant this much smaller than the product of its rows' lengths is only rounding


def determinant(matrix: Rows) -> Number:
    return _eliminate(list(matrix))


def inverted(matrix: Rows) -> Rows:
    count = len(matrix)
    rows = [[*row, *(int(k == place) for k in range(count))] for place, row in enumerate(matrix)]
    if not _eliminate(rows):
        raise Undefined("a singular matrix")
    return [row[count:] for row in rows]


def _eliminate(rows: Rows) -> Number:
    """Turn the first columns into the identity, by Gauss and Jordan, and return their determinant."""
    count, value = len(rows), 1
    bound = prod(sum(entry * entry for entry in row[:count]) for row in rows)
    for k in range(count):
        sizes = [abs(row[k]) for row in rows[k:]]
        place = k + sizes.index(max(sizes))
        rows[k], rows[place] = rows[place], rows[k]
        if not (pivot := rows[k][k]):
            return pivot
        value *= pivot if place == k else -pivot
        rows[k] = scaled = [entry / pivot for entry in rows[k]]
        for other, row in enumerate(rows):
            if other != k and (factor := row[k]):
                rows[other] = [entry - factor * own for entry, own in zip(row, scaled, strict=True)]
    return value if value * value > _SINGULAR**2 * bound else 0 * value
