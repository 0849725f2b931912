"""Products, and functions of numbers or of whole matrices."""

from operator import mul

from sympy import exp, pi, sqrt

from derive.core.elementary import Absolute, Polygamma
from derive.core.nodes import (
    Product,
)
from derive.meaning import array_algebra, kind_rules
from derive.meaning.array_algebra import Array, Site
from derive.meaning.choices import refuse
from derive.meaning.kind_rules import exactly
from derive.meaning.kinds import COLUMN, MATRIX, SCALAR
from derive.meaning.operations.table import Operators, each
from derive.meaning.shorthands import normal_density, scalar_function

TABLE = Operators()


@TABLE.define("product", kind_rules.side_by_side)
def _side_by_side(site: Site, left: Array, right: Array) -> Array:
    """`W x`"""
    is_loose = len(left.axes) == len(right.axes) == site.kind.rank == 1
    return each(mul)(site, left, right) if is_loose else array_algebra.multiply(site, left, right)


@TABLE.define("dot", kind_rules.dot)
def _dot(site: Site, left: Array, right: Array) -> Array:
    r"""`a \cdot b`"""
    if (
        len(left.axes) == len(right.axes) == 2
        and site.pick("product", "matrix", ["entrywise"]) == "entrywise"
    ):
        return each(mul)(site, left, right)
    return _side_by_side(site, left, right)


@TABLE.define("times", kind_rules.times)
def _times(site: Site, left: Array, right: Array) -> Array:
    """`A * B`, which may be either product."""
    ranks = len(left.axes), len(right.axes)
    ways = {"matrix": "`A B` for the matrix product", "entrywise": r"`A \odot B`"}
    is_entrywise = (
        site.pick("product", ways) == "entrywise" if ranks == (2, 2) else site.kind.rank == max(ranks)
    )
    return each(mul)(site, left, right) if is_entrywise else array_algebra.multiply(site, left, right)


@TABLE.define(
    "function",
    lambda term, given: (kind_rules.alike if term.detail[:3] in ("max", "min") else kind_rules.entrywise)(
        term, given
    ),
)
def _function(site: Site, *values: Array) -> Array:
    r"""`\tanh(x)`"""
    function = scalar_function(site.term.detail)
    if function is Polygamma and not (values[0].entry.is_Integer and values[0].entry >= 0):
        raise refuse("the order of polygamma must be a whole number", site.term.node)
    return array_algebra.entrywise(site, function, values)


@TABLE.define("bars", kind_rules.bars)
def _bars(site: Site, value: Array) -> Array:
    """`|x|`"""
    if len(value.axes) == 2 and not site.kind.rank:
        return array_algebra.determinant(site, value)
    return (
        value.map(Absolute)
        if site.kind.rank == len(value.axes)
        else value.map(lambda x: x**2).total().map(sqrt)
    )


@TABLE.define(
    "normal density",
    exactly((SCALAR,) * 4, (COLUMN, COLUMN, MATRIX, SCALAR), (COLUMN, COLUMN, SCALAR, SCALAR)),
)
def _normal_density(site: Site, x: Array, mean: Array, variance: Array) -> Array:
    r"""`\mathcal{N}(x \mid \mu, \Sigma)`"""
    if not x.axes:
        return Array(normal_density(x.entry, mean.entry, variance.entry))
    if not variance.axes:  # the same in every direction
        densities = each(normal_density)(site, x, mean, variance)
        return Array(Product.over(densities.entry, *densities.axes))
    gap, precision = each(lambda a, b: a - b)(site, x, mean), array_algebra.inverse(site, variance)
    site.join(gap.axes[0], precision.axes[0])
    square = precision.map(
        lambda entry: gap.at(precision.axes[0]) * entry * gap.at(precision.axes[1])
    ).total()
    scale = (2 * pi) ** (gap.axes[0].size / 2) * sqrt(array_algebra.determinant(site, variance).entry)
    return Array(exp(-square.entry / 2) / scale)
