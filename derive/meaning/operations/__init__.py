"""The table of operations: for each, the kinds that it takes and gives, and its value in the core's nodes."""

from math import prod
from operator import mul, truediv

from sympy import Add, S, log

from derive.core.nodes import Cases, complement
from derive.meaning import array_algebra, kind_rules
from derive.meaning.array_algebra import Array
from derive.meaning.kind_rules import exactly
from derive.meaning.kinds import ABSURD, COLUMN, MATRIX, ROW, SCALAR, Kind, KindRule
from derive.meaning.operations import entries, multiplying, powers, reductions, undefined
from derive.meaning.operations.table import Operator, each
from derive.meaning.operations.undefined import OPAQUE

__all__ = ["OPAQUE", "OPERATIONS"]


def _square(result: Kind) -> KindRule:
    """The rule for `det`, `tr` and `inv`, which take a matrix."""
    return lambda term, given: (
        [(result, 0)] if given[0] == MATRIX else [(SCALAR, 2 * ABSURD)] * (given[0] == SCALAR)
    )


OPERATIONS: dict[str, Operator] = {
    **entries.TABLE,
    **multiplying.TABLE,
    **powers.TABLE,
    **reductions.TABLE,
    **undefined.TABLE,
    "add": Operator(kind_rules.alike, each(Add)),
    "negate": Operator(kind_rules.same, lambda site, value: value.map(lambda entry: -entry)),
    "divide": Operator(kind_rules.quotient, each(truediv)),
    "entrywise": Operator(kind_rules.of_arrays, each(mul)),
    "star": Operator(kind_rules.star, each(mul)),
    "scaled": Operator(kind_rules.scaled, each(mul)),
    "any": Operator(kind_rules.entrywise, each(lambda *tests: 1 - prod(map(complement, tests)))),
    "at": Operator(kind_rules.at, array_algebra.multiply),
    "all": Operator(kind_rules.entrywise, each(lambda *tests: prod(tests))),
    "cases": Operator(kind_rules.alike, each(Cases)),
    "transpose": Operator(kind_rules.transposed, lambda site, value: array_algebra.transpose(value)),
    "swap axes": Operator(exactly((MATRIX, MATRIX)), lambda site, value: array_algebra.transpose(value)),
    "outer": Operator(exactly((COLUMN, COLUMN, MATRIX)), array_algebra.multiply),
    "kronecker": Operator(exactly((MATRIX,) * 3, (COLUMN,) * 3, (ROW,) * 3), array_algebra.kronecker),
    "diagonal": Operator(exactly((COLUMN, MATRIX), (ROW, MATRIX), (MATRIX, COLUMN)), array_algebra.diagonal),
    "trace": Operator(
        _square(SCALAR), lambda site, a: array_algebra.diagonal(site, a).total() if a.axes else a
    ),
    "inverse": Operator(_square(MATRIX), array_algebra.inverse),
    "determinant": Operator(_square(SCALAR), array_algebra.determinant),
    "log-determinant": Operator(_square(SCALAR), lambda site, a: array_algebra.determinant(site, a).map(log)),
    "solve": Operator(
        exactly((MATRIX, COLUMN, COLUMN), (MATRIX,) * 3),
        lambda site, a, b: array_algebra.multiply(site, array_algebra.inverse(site, a), b),
    ),
    "inner": Operator(
        kind_rules.inner, lambda site, a, b: array_algebra.entrywise(site, mul, (a, b)).total()
    ),
    "pairing": Operator(
        lambda term, given: [(SCALAR, 0)] * (given[0].rank == given[1].rank),
        lambda site, a, b: array_algebra.entrywise(site, mul, (a, b)).total(),
    ),
    "divergence": Operator(
        exactly((COLUMN, COLUMN, SCALAR)),
        lambda site, *pq: each(lambda p, q: p * log(p / q))(site, *pq).total(),
    ),
    "ones": Operator(
        exactly((COLUMN,), (SCALAR, COLUMN)),
        lambda site, *n: Array(S.One, (site.new_axis(*(a.entry for a in n)),)),
    ),
    "identity": Operator(
        exactly((MATRIX,), (SCALAR, MATRIX)),
        lambda site, *n: array_algebra.identity(site.new_axis(*(a.entry for a in n))),
    ),
    "equation": Operator(kind_rules.equal, None),
    "along an index": Operator(kind_rules.same, None),
}
