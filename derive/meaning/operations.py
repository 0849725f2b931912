"""Functions and brackets that act on whole arrays, or are short for something longer."""

from collections.abc import Callable
from math import prod

from sympy import Expr, Rational, S, exp, log, sqrt

from derive.core.elementary import Absolute, Erf, Maximum, Sigmoid
from derive.core.nodes import Delta, Entry, Index, Largest, Total, free_indices, fresh, walk
from derive.meaning.arrays import Array, expect_axes, require_axes
from derive.meaning.scope import Names
from derive.meaning.spelling import refuse
from derive.syntax import tree
from derive.syntax.tree import Node

_LARGEST_EXPONENT = 1000
_MOST_BITS = 4000

SHORTHANDS: dict[str, Callable[[Expr], Expr]] = {
    "relu": lambda x: Maximum(0, x),
    "gelu": lambda x: x * (1 + Erf(x / sqrt(2))) / 2,
    "silu": lambda x: x * Sigmoid(x),
    "logsigmoid": lambda x: log(Sigmoid(x)),
    "sqrt": sqrt,
}

# Each takes the entry and the index to normalise over, and says whether that index remains.
ALONG_AN_AXIS: dict[str, tuple[Callable[[Expr, Index], Expr], bool]] = {
    "softmax": (lambda x, i: exp(x) / Total.over(exp(x), i), True),
    "logsoftmax": (lambda x, i: log(exp(x) / Total.over(exp(x), i)), True),
    "logsumexp": (lambda x, i: log(Total.over(exp(x), i)), False),
    "lse": (lambda x, i: log(Total.over(exp(x), i)), False),
}


def along_an_axis(name: str, value: Array, axis: Index | None, names: Names, node: Node) -> Array:
    """Over the given index, or else over the last axis; `softmax(z_i)` is entry i of the softmax of z."""
    function, remains = ALONG_AN_AXIS[name]
    if axis is None and not value.axes and free_indices(value.entry) and remains:
        entries = [p for p in walk(value.entry) if isinstance(p, Entry) and p.indices]
        last = {e.indices[-1] for e in entries if set(e.indices) == free_indices(value.entry)}
        if len(free_indices(value.entry)) > 1 and len(last) != 1:
            raise refuse(rf"say which index to normalise over, as in `\operatorname{{{name}}}_j(...)`", node)
        axis = next(iter(last or free_indices(value.entry)))
    if axis is not None:
        return value.map(lambda entry: function(entry, axis))
    expect_axes(value)
    if not value.axes:
        raise refuse(f"{name} needs a vector or a matrix, but this is a scalar", node)
    sizes = [str(names.sizes.find(axis.size)) for axis in value.axes]
    is_batch = [size in names.survey.averaged for size in sizes]
    if is_batch == [False, True] or sizes in (["C", "m"], ["C", "N"], ["K", "m"], ["K", "N"]):
        hint = rf"P_{{in}} = \operatorname{{{name}}}_i(Z_{{in}})"
        raise refuse(
            f"{name} works on each row, but here the examples seem to be columns: write `{hint}`", node
        )
    axes = value.axes if remains else value.axes[:-1]
    return Array(function(value.entry, value.axes[-1]), axes, value.is_row and remains)


def trace(value: Array, names: Names, node: Node) -> Array:
    return diagonal(_matrix(value, node), names, node).total()


def diagonal(value: Array, names: Names, node: Node) -> Array:
    """The diagonal matrix of a vector, or the diagonal of a matrix."""
    expect_axes(value)
    if len(value.axes) == 1:
        column = fresh(value.axes[0].size)
        return Array(Delta(value.axes[0], column) * value.entry, (value.axes[0], column))
    row, column = _matrix(value, node).axes
    names.sizes.equate(row.size, column.size, node)
    return Array(value.at(row, row), (row,))


def _matrix(value: Array, node: Node) -> Array:
    expect_axes(value)
    if len(value.axes) != 2:
        raise refuse(f"expected a matrix, but this is {value.kind}", node)
    return value


def _sum(value: Array, names: Names, node: Node) -> Array:
    expect_axes(value)
    if not value.axes:
        raise refuse(r"this has no axes to sum over; write `\sum_i`", node)
    return value.total()


def _mean(value: Array, names: Names, node: Node) -> Array:
    return Array(_sum(value, names, node).entry / prod(axis.size for axis in value.axes))


ON_ARRAYS = {"tr": trace, "trace": trace, "diag": diagonal, "sum": _sum, "mean": _mean}


def norm(value: Array, order: Node | None, read: Callable[[Node], Array], node: Node) -> Array:
    require_axes(value, node)
    is_frobenius = isinstance(order, tree.Symbol) and order.name == "F"
    if order is None or is_frobenius or (order == tree.Number("2") and len(value.axes) < 2):
        return value.map(lambda entry: entry**2).total().map(sqrt)
    if len(value.axes) > 1:
        raise refuse(r"the only matrix norm supported is Frobenius, `\|W\|_F`; write others as sums", node)
    if order == tree.Symbol("infty"):
        return Array(Largest.over(Absolute(value.entry), *value.axes))
    p = read(order).entry
    total = value.map(lambda entry: raised(Absolute(entry), p, order)).total()
    return total.map(lambda entry: raised(entry, 1 / p, order))


def raised(base: Expr, exponent: Expr, node: Node) -> Expr:
    """The power, refused where working out its numbers would never end."""
    if exponent.is_Rational:
        bits = max((max(abs(n.p), n.q).bit_length() for n in base.atoms(Rational)), default=0)
        if abs(exponent) > _LARGEST_EXPONENT or bits * abs(exponent) > _MOST_BITS:
            raise refuse(f"this power is too large; the limit for an exponent is {_LARGEST_EXPONENT}", node)
    if base.is_Rational and base > 0 and not exponent.is_number:
        return exp(exponent * log(base))  # so that what is known about exponentials applies to 2^z
    return exp(exponent) if base is S.Exp1 else base**exponent
