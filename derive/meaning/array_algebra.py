"""Matrix notation as index notation: a value with open axes, and the operations on such values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sympy import Expr, S

from derive.core.nodes import Along, Delta, Determinant, Entry, Index, Inverse, Label, Total, fresh, rename
from derive.meaning import habits
from derive.meaning.axes import Axes
from derive.meaning.bound_terms import Bound, BoundTerm
from derive.meaning.choices import Choices, Topic, refuse
from derive.meaning.extents import Extent
from derive.meaning.kinds import Kind, first_factor, has_habit, last_factor


@dataclass(frozen=True)
class Array:
    """A scalar, a vector or a matrix: `entry` is its entry at the indices `axes`."""

    entry: Expr
    axes: tuple[Index, ...] = ()
    is_row: bool = False  # for a vector
    repeats: frozenset[int] = frozenset()  # axes of length 1, as `keepdims` leaves them

    def at(self, *indices: Expr) -> Expr:
        return rename(self.entry, dict(zip(self.axes, indices, strict=False)))

    def renamed(self) -> "Array":
        axes = tuple(fresh(axis.size) for axis in self.axes)
        return replace(self, entry=self.at(*axes), axes=axes)

    def map(self, function: Callable[[Expr], Expr]) -> "Array":
        return replace(self, entry=function(self.entry))

    def total(self) -> "Array":
        return Array(Total.over(self.entry, *self.axes))


@dataclass(frozen=True)
class Site:
    """Where an operation is applied, and the kind that its result was found to have."""

    term: BoundTerm
    kind: Kind
    axes: Axes
    choices: Choices
    defined: Mapping[str, Bound]
    is_program: bool  # whose arrays broadcast by NumPy's rules
    is_a_window: Callable[[Index], bool]  # whether an index runs over only a part of what it reads

    def label(self, entry: Expr, size: Expr) -> Expr:
        if not isinstance(entry, Entry) or entry.name in self.defined:
            raise refuse(
                "an index is a letter, a number, a sum of those, or an input of whole numbers", self.term.node
            )
        return Label(entry, size)

    def pick(self, topic: Topic, fair: dict[str, str] | str, loose: Sequence[str] = ()) -> str:
        return self.choices.pick((topic, self.term.node), self.term.node, fair, loose)

    def join(self, first: Index, second: Index) -> None:
        self.axes.equate(first.size, second.size, self.term.node)

    def new_axis(self, length: Expr | None = None) -> Index:
        return fresh(self.axes.unknown() if length is None else self.axes.of_length(length))


def entrywise(site: Site, function: Callable[..., Expr], values: Sequence[Array]) -> Array:
    """Combine entry by entry. A scalar goes with every entry, and a vector with every row or column."""
    rank = max(len(value.axes) for value in values)
    if not rank:
        return Array(function(*(value.entry for value in values)))
    whole = [value for value in values if len(value.axes) == rank]
    axes = tuple(min(whole, key=lambda value: k in value.repeats).axes[k] for k in range(rank))
    repeats = set(frozenset.intersection(*(value.repeats for value in whole)))
    entries = []
    for value in values:
        places = (
            range(rank) if value in whole else [_place_of(site, value, whole[0], values)] * len(value.axes)
        )
        for k, (place, own) in enumerate(zip(places, value.axes, strict=True)):
            if k not in value.repeats:
                site.join(axes[place], own)
                repeats.discard(place)
        entries.append(value.at(*(axes[place] for place in places)))
    return Array(function(*entries), axes, site.kind.is_row, frozenset(repeats))


def _place_of(site: Site, vector: Array, matrix: Array, values: Sequence[Array]) -> int:
    """The axis of the matrix that a vector goes along."""
    if not vector.axes or vector.is_row or site.is_program:
        return 1
    fitting = [k for k, axis in enumerate(matrix.axes) if site.axes.same(axis.size, vector.axes[0].size)]
    possible = [
        k for k, axis in enumerate(matrix.axes) if not site.axes.differ(axis.size, vector.axes[0].size)
    ]
    if len(fitting or possible) == 1:
        return (fitting or possible)[0]
    source = site.term.operands[values.index(matrix)] if len(site.term.operands) == len(values) else site.term
    is_first, is_last = (
        has_habit(end(source), habits.WEIGHT_MATRICES) for end in (first_factor, last_factor)
    )
    is_last |= source.op == "product" and has_habit(first_factor(source.operands[1]), habits.WEIGHT_MATRICES)
    if is_first != is_last and len(fitting) < 2:
        return int(is_last)  # a bias belongs to the weights' axis
    ways = {"0": r"`b \mathbf{1}^\top` for a vector that goes with each column", "1": r"`\mathbf{1} b^\top`"}
    return int(site.pick("broadcast", ways))


def multiply(site: Site, left: Array, right: Array) -> Array:
    """The matrix product, or a multiple if one side is a scalar."""
    if not left.axes or not right.axes:
        return replace(left if left.axes else right, entry=left.entry * right.entry)
    right = right.renamed() if set(left.axes) & set(right.axes) else right
    if len(left.axes) == len(right.axes) == 1 and site.kind.rank == 2:
        return Array(left.entry * right.entry, left.axes + right.axes)
    inner = left.axes[-1]
    site.join(inner, right.axes[0])
    entry = Total.over(left.entry * right.at(inner), inner)
    return Array(entry, left.axes[:-1] + right.axes[1:], site.kind.is_row)


def transpose(value: Array) -> Array:
    repeats = frozenset(len(value.axes) - 1 - k for k in value.repeats)
    return Array(value.entry, value.axes[::-1], len(value.axes) == 1 and not value.is_row, repeats)


def identity(axis: Index) -> Array:
    column = fresh(axis.size)
    return Array(Delta(axis, column), (axis, column))


def diagonal(site: Site, value: Array) -> Array:
    """The diagonal matrix of a vector, or the diagonal of a matrix."""
    if len(value.axes) == 1:
        return identity(value.axes[0]).map(lambda delta: delta * value.entry)
    site.join(*value.axes)
    return Array(value.at(value.axes[0], value.axes[0]), value.axes[:1])


def _whole(site: Site, square: Array) -> Expr:
    site.join(*square.axes)
    return Along.over(square.entry, *square.axes)


def determinant(site: Site, value: Array) -> Array:
    return Array(Determinant(_whole(site, value))) if value.axes else value


def inverse(site: Site, value: Array) -> Array:
    if not value.axes:
        return value.map(lambda entry: 1 / entry)
    axes = value.renamed().axes
    return Array(Inverse(_whole(site, value), *axes), axes)


def matrix_power(site: Site, value: Array, exponent: int) -> Array:
    """`A^3` or `A^{-2}`."""
    site.join(*value.axes)
    factor = inverse(site, value) if exponent < 0 else value
    result = factor if exponent else identity(value.axes[0])
    for _ in range(abs(exponent) - 1):
        result = multiply(site, result, factor.renamed())
    return result


def kronecker(site: Site, left: Array, right: Array) -> Array:
    r"""`A \otimes B`, each of whose axes is as long as the product of two."""
    right, axes, entry = right.renamed(), [], S.One
    for outer, inner in zip(left.axes, right.axes, strict=True):

        def extent(sizes: tuple[Expr, Expr] = (outer.size, inner.size)) -> Extent:
            return Extent(S.One, site.axes.extent(sizes[0]).length * site.axes.extent(sizes[1]).length)

        axes.append(fresh(site.axes.following(extent, site.term.node)))
        entry *= Delta(axes[-1], (outer - 1) * inner.size + inner)
    return Array(
        Total.over(entry * left.entry * right.entry, *left.axes, *right.axes), tuple(axes), left.is_row
    )
