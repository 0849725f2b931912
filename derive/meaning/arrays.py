"""Matrix notation as index notation: a value with open axes, and the operations on such values."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sympy import Expr

from derive.core.nodes import Index, Total, fresh, height, rename
from derive.meaning.sizes import Sizes
from derive.meaning.spelling import refuse
from derive.syntax.tree import Node


@dataclass(frozen=True)
class Undeclared:
    """A use of a name whose shape nobody gave. It is a scalar until the notation shows otherwise."""

    name: str
    indices: int
    node: Node


@dataclass(frozen=True)
class Array:
    """A scalar, a vector or a matrix: `entry` is its entry at the indices `axes`."""

    entry: Expr
    axes: tuple[Index, ...] = ()
    is_row: bool = False  # for a vector
    undeclared: tuple[Undeclared, ...] = ()  # the names that would give a scalar its axes

    def at(self, *indices: Expr) -> Expr:
        return rename(self.entry, dict(zip(self.axes, indices, strict=False)))

    def renamed(self) -> "Array":
        axes = tuple(fresh(axis.size) for axis in self.axes)
        return replace(self, entry=self.at(*axes), axes=axes)

    def map(self, function: Callable[[Expr], Expr]) -> "Array":
        return replace(self, entry=function(self.entry))

    def total(self) -> "Array":
        return Array(Total.over(self.entry, *self.axes))

    @property
    def kind(self) -> str:
        vector = "a row vector" if self.is_row else "a column vector"
        return ["a scalar", vector, "a matrix", "an array of more than two axes"][min(len(self.axes), 3)]


class HasAxes(Exception):
    """The notation shows that an undeclared name is an array, so its statement has to be read again."""

    def __init__(self, name: str, rank: int) -> None:
        self.name, self.rank = name, rank


def declare(use: Undeclared) -> Exception:
    examples = rf"`{use.name} \in \mathbb{{R}}^{{C \times D}}`, `{use.name} \in \mathbb{{R}}^D`"
    return refuse(
        rf"declare the shape of {use.name}, as in {examples} or `{use.name} \in \mathbb{{R}}`", use.node
    )


def expect_axes(value: Array) -> None:
    """Where only an array can stand, an undeclared name in lower case is a vector."""
    for use in () if value.axes else value.undeclared:
        raise HasAxes(use.name, use.indices + 1) if _initial(use.name).islower() else declare(use)


def _initial(name: str) -> str:
    """The letter of a name, without its accents; Greek and longer names give their first."""
    return name.partition("_")[0].partition("^")[0].rpartition("{")[2].lstrip("\\")[0]


def _is_latin(name: str) -> bool:
    return not name.partition("_")[0].partition("^")[0].rpartition("{")[2].startswith("\\")


def require_axes(value: Array, node: Node) -> None:
    """For a norm or a transpose, which nobody writes on a plain scalar."""
    expect_axes(value)
    if not value.axes and not height(value.entry):
        raise refuse(r"this needs an array: declare shapes, as in `W \in \mathbb{R}^{C \times D}`", node)


def transpose(value: Array, node: Node) -> Array:
    require_axes(value, node)
    if len(value.axes) > 2:
        raise refuse(f"cannot transpose {value.kind}", node)
    return Array(value.entry, value.axes[::-1], len(value.axes) == 1 and not value.is_row)


def align_undeclared(first: Array, second: Array) -> None:
    """What is added to an array is an array like it, unless it is Greek, as the ε of v + ε is."""
    for array, other in (first, second), (second, first):
        for use in other.undeclared if array.axes else ():
            if _is_latin(use.name) and not use.indices:
                is_alike = _initial(use.name).isupper() == (len(array.axes) > 1)
                raise HasAxes(use.name, len(array.axes)) if is_alike else declare(use)


def elementwise(
    function: Callable[[Expr, Expr], Expr], first: Array, second: Array, sizes: Sizes, node: Node
) -> Array:
    """Combine entry by entry. A scalar goes with every entry, and a vector with every row or column."""
    larger, smaller = (first, second) if len(first.axes) >= len(second.axes) else (second, first)
    if len(larger.axes) == 2 and len(smaller.axes) == 1:
        axes: tuple[Index, ...] = (_broadcast_axis(larger, smaller, sizes, node),)
    elif smaller.axes and (len(first.axes) != len(second.axes) or first.is_row != second.is_row):
        raise refuse(f"shapes clash: {first.kind} meets {second.kind}", node)
    else:
        axes = larger.axes[: len(smaller.axes)]
    for own, other in zip(axes, smaller.axes, strict=True):
        sizes.equate(own.size, other.size, node)
    entries = [smaller.at(*axes) if value is smaller else value.entry for value in (first, second)]
    undeclared = () if larger.axes else first.undeclared + second.undeclared
    return Array(function(*entries), larger.axes, larger.is_row, undeclared)


def _broadcast_axis(matrix: Array, vector: Array, sizes: Sizes, node: Node) -> Index:
    fitting = [axis for axis in matrix.axes if sizes.same(axis.size, vector.axes[0].size)]
    if vector.is_row:
        return matrix.axes[1]
    if len(fitting) == 1:
        return fitting[0]
    reason = (
        "it is unclear whether this vector goes with each row or each column" if fitting else "sizes clash"
    )
    raise refuse(rf"{reason}: write `b \mathbf{{1}}^\top` or `\mathbf{{1}} b^\top`, or use indices", node)


def multiply(left: Array, right: Array, sizes: Sizes, node: Node) -> Array:
    """The matrix product, or a multiple if one side is a scalar."""
    if len(left.axes) == 2 or left.is_row:
        expect_axes(right)
    if right.axes and not left.axes:
        for use in left.undeclared:
            if _is_latin(use.name) and _initial(use.name).isupper() and not use.indices:
                raise declare(use)
    if not left.axes or not right.axes:
        value = left if left.axes else right
        undeclared = (
            (left.undeclared + right.undeclared) if left.entry.is_number or right.entry.is_number else ()
        )
        return Array(left.entry * right.entry, value.axes, value.is_row, () if value.axes else undeclared)
    if len(left.axes) == 1 and not left.is_row and right.is_row:
        return Array(left.entry * right.entry, left.axes + right.axes)
    if max(len(left.axes), len(right.axes)) > 2 or right.is_row or (len(left.axes) == 1 and not left.is_row):
        hint = r"transpose one, or write `\odot` to multiply entry by entry"
        raise refuse(f"cannot multiply {left.kind} by {right.kind}: {hint}", node)
    inner = left.axes[-1]
    sizes.equate(inner.size, right.axes[0].size, node)
    axes = left.axes[:-1] + right.axes[1:]
    return Array(Total.over(left.entry * right.at(inner), inner), axes, left.is_row and bool(axes))


def dot(left: Array, right: Array, sizes: Sizes, node: Node) -> Array:
    expect_axes(left)
    expect_axes(right)
    if len(left.axes) != len(right.axes):
        raise refuse(f"shapes clash: {left.kind} meets {right.kind}", node)
    return elementwise(lambda a, b: a * b, left, right, sizes, node).total()
