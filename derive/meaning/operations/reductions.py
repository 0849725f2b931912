"""Operations along the axes of an array: sums, norms and the softmax."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sympy import Expr

from derive.core.elementary import Absolute
from derive.core.nodes import (
    Entry,
    Index,
    Largest,
    Total,
    free_indices,
    walk,
)
from derive.meaning import habits, kind_rules
from derive.meaning.array_algebra import Array, Site
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.choices import refuse
from derive.meaning.kinds import SCALAR, Kind, Options, first_factor, has_habit
from derive.meaning.operations.powers import checked_power
from derive.meaning.operations.table import Operators
from derive.meaning.shorthands import ALONG_AN_AXIS, OVER_AXES, variance_of

TABLE = Operators()


def _over(site: Site, value: Array, combine: Callable[[Expr, tuple[Index, ...]], Expr]) -> Array:
    """Combine the entries along the axis that the term names, or along all."""
    _, axis, keeps = site.term.detail
    places = range(len(value.axes)) if axis is None else [axis % len(value.axes)]
    entry = combine(value.entry, tuple(value.axes[k] for k in places if k not in value.repeats))
    if keeps:
        axes = tuple(site.new_axis() if k in places else own for k, own in enumerate(value.axes))
        return Array(entry, axes, repeats=value.repeats.union(places))
    return Array(entry, tuple(own for k, own in enumerate(value.axes) if k not in places))


@TABLE.define("over axes", kind_rules.over_axes)
def _over_axes(site: Site, value: Array) -> Array:
    """`np.sum(X, axis=0)`"""
    return _over(site, value, OVER_AXES[site.term.detail[0]])


@TABLE.define("variance", kind_rules.over_axes)
def _variance(site: Site, value: Array, lost: Array) -> Array:
    """`np.var(x, ddof=1)`"""
    return _over(site, value, lambda x, axes: variance_of(x, axes, lost.entry))


@TABLE.define("flat", kind_rules.same)
def _flat(site: Site, value: Array) -> Array:
    """`x.ravel()`"""
    if len(value.axes) > 1:
        raise refuse("this flattens a matrix, which is not supported; give an `axis`", site.term.node)
    return value


@TABLE.define(
    "length",
    lambda term, given: (
        [(SCALAR, 0)] * (given[0].rank > abs(term.detail[1] or 0) - ((term.detail[1] or 0) < 0))
    ),
)
def _length(site: Site, value: Array) -> Array:
    """`len(x)` or `X.shape[1]`."""
    return Array(value.axes[site.term.detail[1] or 0].size)


@TABLE.define("norm", kind_rules.norm)
def _norm(site: Site, value: Array, order: Array) -> Array:
    r"""`\|x\|_p`"""
    (name, axis, _), p = site.term.detail, order.entry
    if not value.axes:
        return value.map(Absolute)
    if len(value.axes) > 1 and axis is None and name not in ("", "F"):
        site.choices.doubt(
            r"the only matrix norm supported is Frobenius, `\|W\|_F`; write others as sums", site.term.node
        )
    if name == "I":
        return _over(site, value.map(Absolute), lambda x, axes: Largest.over(x, *axes))
    powers = value.map(lambda x: x**2 if p == 2 else checked_power(site, Absolute(x), p))
    return _over(site, powers, lambda x, axes: checked_power(site, Total.over(x, *axes), 1 / p))


def _along_kinds(term: BoundTerm, given: Sequence[Kind]) -> Options:
    """`softmax(z_i)` is entry i of the softmax of z."""
    (name, axis, keeps), (kind,) = term.detail, given
    remains = ALONG_AN_AXIS[name][1]
    if not kind.rank:
        return [(SCALAR, 0)] * bool(remains and term.free_letters())
    found = kind_rules.over_axes(
        replace(term, detail=(name, -1 if axis is None else axis, keeps or remains)), given
    )
    return [(kind if remains else result, cost) for result, cost in found]


@TABLE.define("along an axis", _along_kinds)
def _along_an_axis(site: Site, value: Array) -> Array:
    """`softmax(z)`, `logsumexp(Z, axis=1)` or `cumsum(x)`."""
    (name, axis, keeps), node = site.term.detail, site.term.node
    function, remains = ALONG_AN_AXIS[name]
    if not value.axes:
        free = free_indices(value.entry)
        entries = [part for part in walk(value.entry) if isinstance(part, Entry) and part.indices]
        last = (
            free if len(free) == 1 else {entry.indices[-1] for entry in entries if set(entry.indices) == free}
        )
        if len(last) != 1:
            raise refuse(rf"say which index to normalise over, as in `\operatorname{{{name}}}_j(...)`", node)
        return value.map(lambda entry: function(entry, next(iter(last))))
    if axis is None and len(value.axes) == 2 and not site.is_program:
        rows, columns = (str(site.axes.known_length(own.size)) for own in value.axes)
        source = site.term.operands[0]
        is_after_weights = has_habit(
            first_factor(source.operands[0] if source.op == "add" else source), habits.WEIGHT_MATRICES
        )
        ways = {
            "1": rf"`\operatorname{{{name}}}_j(Z_{{nj}})` for each row",
            "0": rf"`\operatorname{{{name}}}_i(Z_{{in}})`, as the examples seem to be columns",
        }
        seem_columns = is_after_weights or (rows in ("C", "K") and columns in ("m", "N", "B"))
        axis = int(site.pick("softmax axis", ways if seem_columns else "1", ["0"] * (not seem_columns)))
    axis = -1 if axis is None else axis
    if remains:
        return value.map(lambda entry: function(entry, value.axes[axis]))
    last_axis = replace(site, term=replace(site.term, detail=(name, axis, keeps)))
    return _over(last_axis, value, lambda x, axes: function(x, axes[0]))
