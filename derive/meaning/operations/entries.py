"""Arrays that are built from entries, and entries that are picked or compared."""

from collections.abc import Sequence
from math import prod

from sympy import Add, Expr, Integer, S

from derive.core.nodes import (
    Delta,
    Guard,
    Index,
    Size,
    free_indices,
    fresh,
    names,
)
from derive.meaning import array_algebra, kind_rules
from derive.meaning.array_algebra import Array, Site
from derive.meaning.axes import Claim
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.choices import refuse
from derive.meaning.extents import Extent
from derive.meaning.kind_rules import exactly
from derive.meaning.kinds import COLUMN, MATRIX, ROW, SCALAR, SLIGHT, Kind, Options
from derive.meaning.operations.table import Operators

TABLE = Operators()


def _grid_kinds(term: BoundTerm, given: Sequence[Kind]) -> Options:
    rows, columns = term.detail or (1, len(given))
    if any(kind.rank for kind in given):
        return []
    if term.op == "list":
        return [(ROW, 0), (COLUMN, SLIGHT)]
    return [(Kind((rows > 1) + (columns > 1), rows == 1 and columns > 1), 0)]


@TABLE.define("list", _grid_kinds)
@TABLE.define("matrix", _grid_kinds)
def _grid(site: Site, *cells: Array) -> Array:
    """`[a, b]`, or a `pmatrix`."""
    lengths = [length for length in site.term.detail or [len(cells)] if length > 1]
    axes = tuple(site.new_axis(Integer(length)) for length in lengths)
    places = [divmod(k, lengths[-1])[2 - len(axes) :] if axes else () for k in range(len(cells))]
    terms = (
        cell.entry * prod(Delta(a, Integer(k + 1)) for a, k in zip(axes, place, strict=True))
        for cell, place in zip(cells, places, strict=True)
    )
    for axis in axes:
        site.axes.claim(axis.size, Claim(S.One, None, site.term.node))
    return Array(Add(*terms), axes, site.kind.is_row)


def _item_kinds(term: BoundTerm, given: Sequence[Kind]) -> Options:
    steps = [step[0] for step in term.detail]
    rest = given[0].rank - sum(step != "new" for step in steps)
    rank = rest + steps.count("new") + steps.count("slice") + sum(kind.rank for kind in given[1:])
    return [(Kind(rank), 0)] if rest >= 0 and len(given) < 3 else []


@TABLE.define("item", _item_kinds)
def _item(site: Site, value: Array, label: Array | None = None) -> Array:
    """`x[0]`, `x[y]` or `x[1:]`. NumPy counts from 0, and from the end with a minus."""
    node, remaining = site.term.node, list(value.axes)
    axes: list[Index] = []
    repeats, places = set(), []
    for step, low, high in site.term.detail:
        own = site.new_axis() if step == "new" else remaining.pop(0)
        if step == "new":
            repeats.add(len(axes))
            axes.append(own)
        elif step == "label":
            assert label is not None
            places.append(site.label(label.entry, own.size))
            axes += label.axes
        elif step == "at":
            site.axes.claim(own.size, Claim(S.One, Integer(abs(low) + (low >= 0)), node))
            places.append(Integer(low + 1) if low >= 0 else own.size + low + 1)
        elif (low or 0) < 0 or (high is not None and high >= 0):
            raise refuse("a slice may only leave out entries at either end, as `x[1:]` and `x[:-1]` do", node)
        else:
            lost = (low or 0) - (high or 0)

            def shorter(size: Expr = own.size, lost: int = lost) -> Extent:
                return Extent(site.axes.extent(size).first, site.axes.extent(size).length - lost)

            axes.append(fresh(site.axes.following(shorter, node)) if lost else own)
            places.append(axes[-1] + (low or 0))
    return Array(value.at(*places), (*axes, *remaining), repeats=frozenset(repeats))


@TABLE.define("each row", exactly((MATRIX, COLUMN, COLUMN)))
def _from_each_row(site: Site, table: Array, labels: Array) -> Array:
    """`p[np.arange(n), y]`"""
    site.join(table.axes[0], labels.axes[0])
    return Array(table.at(labels.axes[0], site.label(labels.entry, table.axes[1].size)), labels.axes)


@TABLE.define("one-hot", exactly((SCALAR, COLUMN), (COLUMN, MATRIX)))
def _one_hot(site: Site, labels: Array) -> Array:
    """`onehot(y)` has a row for each class number in y."""
    classes = site.new_axis()
    return Array(Delta(classes, site.label(labels.entry, classes.size)), (*labels.axes, classes))


@TABLE.define("compare", kind_rules.entrywise)
def _compare(site: Site, *sides: Array) -> Array:
    """`x > 0` is a guard, and `i = j` a delta. Comparing an index tells of its axis too."""
    relation = site.term.detail
    are_indices = [bool(free_indices(side.entry)) and not names(side.entry) for side in sides]
    if not any(are_indices) or any(side.axes for side in sides):
        return array_algebra.entrywise(site, lambda a, b: Guard(a, b, relation), sides)
    left, right = (side.entry for side in sides)
    index, other = (left, right) if are_indices[0] else (right, left)
    if isinstance(index, Index):
        other = _on_the_axis_of(index, other, "leq" if index is right else "geq", site)
    if relation not in ("=", "neq"):
        return Array(Guard(left, right, relation))
    return Array(Delta(index, other) if relation == "=" else 1 - Delta(index, other))


def _on_the_axis_of(index: Index, other: Expr, at_least: str, site: Site) -> Expr:
    """What an index is compared with is a position on its axis: another index, a class number or an end."""
    relation, node, axes = site.term.detail, site.term.node, site.axes
    is_equality = relation in ("=", "neq")
    if isinstance(other, Index):
        are_unlike = site.choices.lenient and site.is_a_window(index) != site.is_a_window(other)
        if not are_unlike and (is_equality or not axes.differ(index.size, other.size)):
            site.join(index, other)
    elif names(other):
        return site.label(other, index.size) if is_equality else other
    elif other.atoms(Size) and not free_indices(other):
        axes.claim(index.size, Claim(None, other, node))
    elif other == 0 and relation in ("=", at_least):
        axes.claim(index.size, Claim(other, None, node))
    return other
