"""The table of operations: for each, the kinds that it takes and gives, and its value in the core's nodes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from operator import mul, truediv
from typing import NamedTuple

from sympy import Add, Expr, Integer, Rational, S, exp, log, pi, sqrt

from derive.core.elementary import Absolute, Polygamma
from derive.core.nodes import (
    Arbitrary,
    Cases,
    Delta,
    Entry,
    Index,
    Largest,
    Product,
    Stopped,
    Total,
    complement,
    free_indices,
    fresh,
    walk,
)
from derive.meaning import arrays, habits, kinds
from derive.meaning.arrays import Array, Site
from derive.meaning.axes import Extent, Span
from derive.meaning.choices import refuse
from derive.meaning.functions import ALONG_AN_AXIS, OVER_AXES, normal_density, scalar_function, variance_of
from derive.meaning.kinds import COLUMN, MATRIX, ROW, SCALAR, UNLIKELY, Kind, Options, Rule, exactly
from derive.meaning.spelling import bare
from derive.meaning.terms import Term

OPAQUE = "?"  # starts the name of an arbitrary function that stands for an operation
_LARGEST_EXPONENT = 1000
_LARGEST_MATRIX_POWER = 6
_MOST_BITS = 4000


class Operation(NamedTuple):
    kinds: Rule
    value: Callable[..., Array] | None  # of the site and the operands. None where indices in scope are needed


OPERATIONS: dict[str, Operation] = {}


def operation(name: str, rule: Rule) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
    def register(function: Callable[..., Array]) -> Callable[..., Array]:
        OPERATIONS[name] = Operation(rule, function)
        return function

    return register


def _each(function: Callable[..., Expr]) -> Callable[..., Array]:
    return lambda site, *values: arrays.entrywise(site, function, values)


def _square(result: Kind) -> Rule:
    return lambda term, given: (
        [(result, 0)] if given[0] == MATRIX else [(SCALAR, 2 * kinds.ABSURD)] * (given[0] == SCALAR)
    )


OPERATIONS |= {
    "add": Operation(kinds.alike, _each(Add)),
    "negate": Operation(kinds.same, lambda site, value: value.map(lambda entry: -entry)),
    "divide": Operation(kinds.quotient, _each(truediv)),
    "entrywise": Operation(kinds.of_arrays, _each(mul)),
    "star": Operation(kinds.star, _each(mul)),
    "scaled": Operation(kinds.scaled, _each(mul)),
    "any": Operation(kinds.entrywise, _each(lambda *tests: 1 - prod(map(complement, tests)))),
    "at": Operation(kinds.at, arrays.multiply),
    "all": Operation(kinds.entrywise, _each(lambda *tests: prod(tests))),
    "cases": Operation(kinds.alike, _each(Cases)),
    "transpose": Operation(kinds.transposed, lambda site, value: arrays.transpose(value)),
    "swap axes": Operation(exactly((MATRIX, MATRIX)), lambda site, value: arrays.transpose(value)),
    "outer": Operation(exactly((COLUMN, COLUMN, MATRIX)), arrays.multiply),
    "kronecker": Operation(exactly((MATRIX,) * 3, (COLUMN,) * 3, (ROW,) * 3), arrays.kronecker),
    "diagonal": Operation(exactly((COLUMN, MATRIX), (ROW, MATRIX), (MATRIX, COLUMN)), arrays.diagonal),
    "trace": Operation(_square(SCALAR), lambda site, a: arrays.diagonal(site, a).total() if a.axes else a),
    "inverse": Operation(_square(MATRIX), arrays.inverse),
    "determinant": Operation(_square(SCALAR), arrays.determinant),
    "log-determinant": Operation(_square(SCALAR), lambda site, a: arrays.determinant(site, a).map(log)),
    "solve": Operation(
        exactly((MATRIX, COLUMN, COLUMN), (MATRIX,) * 3),
        lambda site, a, b: arrays.multiply(site, arrays.inverse(site, a), b),
    ),
    "inner": Operation(kinds.inner, lambda site, a, b: arrays.entrywise(site, mul, (a, b)).total()),
    "pairing": Operation(
        lambda term, given: [(SCALAR, 0)] * (given[0].rank == given[1].rank),
        lambda site, a, b: arrays.entrywise(site, mul, (a, b)).total(),
    ),
    "divergence": Operation(
        exactly((COLUMN, COLUMN, SCALAR)),
        lambda site, *pq: _each(lambda p, q: p * log(p / q))(site, *pq).total(),
    ),
    "ones": Operation(
        exactly((COLUMN,), (SCALAR, COLUMN)),
        lambda site, *n: Array(S.One, (site.new_axis(*(a.entry for a in n)),)),
    ),
    "identity": Operation(
        exactly((MATRIX,), (SCALAR, MATRIX)),
        lambda site, *n: arrays.identity(site.new_axis(*(a.entry for a in n))),
    ),
    "equation": Operation(kinds.equal, None),
    "partial": Operation(kinds.derivative, None),
    "compare": Operation(kinds.entrywise, None),
    "along an index": Operation(kinds.same, None),
}


@operation("product", kinds.side_by_side)
def _side_by_side(site: Site, left: Array, right: Array) -> Array:
    is_loose = len(left.axes) == len(right.axes) == site.kind.rank == 1
    return _each(mul)(site, left, right) if is_loose else arrays.multiply(site, left, right)


@operation("dot", kinds.dot)
def _dot(site: Site, left: Array, right: Array) -> Array:
    if (
        len(left.axes) == len(right.axes) == 2
        and site.pick("product", "matrix", ["entrywise"]) == "entrywise"
    ):
        return _each(mul)(site, left, right)
    return _side_by_side(site, left, right)


@operation("times", kinds.times)
def _times(site: Site, left: Array, right: Array) -> Array:
    ranks = len(left.axes), len(right.axes)
    ways = {"matrix": "`A B` for the matrix product", "entrywise": r"`A \odot B`"}
    is_entrywise = (
        site.pick("product", ways) == "entrywise" if ranks == (2, 2) else site.kind.rank == max(ranks)
    )
    return _each(mul)(site, left, right) if is_entrywise else arrays.multiply(site, left, right)


@operation(
    "function",
    lambda term, given: (kinds.alike if term.detail[:3] in ("max", "min") else kinds.entrywise)(term, given),
)
def _function(site: Site, *values: Array) -> Array:
    function = scalar_function(site.term.detail)
    if function is Polygamma and not (values[0].entry.is_Integer and values[0].entry >= 0):
        raise refuse("the order of polygamma must be a whole number", site.term.node)
    return arrays.entrywise(site, function, values)


def raised(site: Site, base: Expr, exponent: Expr) -> Expr:
    """The power, refused where working out its numbers would never end."""
    if exponent.is_Rational:
        bits = max((max(abs(n.p), n.q).bit_length() for n in base.atoms(Rational)), default=0)
        if abs(exponent) > _LARGEST_EXPONENT or bits * abs(exponent) > _MOST_BITS:
            raise refuse(
                f"this power is too large; the limit for an exponent is {_LARGEST_EXPONENT}", site.term.node
            )
    if base.is_Rational and base > 0 and not exponent.is_number:
        return exp(exponent * log(base))  # so that what is known about exponentials applies to 2^z
    return exp(exponent) if base is S.Exp1 else base**exponent


def _power_kinds(term: Term, given: Sequence[Kind]) -> Options:
    """A capital to the power −1 is a matrix."""
    is_inverse = (
        term.operands[1].op == "negate" and term.operands[1].operands[0].detail == 1 and not term.detail
    )
    is_capital = any(
        kinds.is_capital(name) and not name.places for name in kinds.loose_names(term.operands[0])
    )
    cost = UNLIKELY * (is_inverse and (given[0].rank == 1 or (is_capital and not given[0].rank)))
    return [(kind, more + cost + kinds.SLIGHT * given[1].rank) for kind, more in kinds.widest(given)]


@operation("entrywise power", kinds.entrywise)
def _entrywise_power(site: Site, base: Array, exponent: Array) -> Array:
    return arrays.entrywise(site, lambda a, b: raised(site, a, b), (base, exponent))


def _root_kinds(term: Term, given: Sequence[Kind]) -> Options:
    """In notes, the R of `(R^T R + ε)^{-1/2}` is rather a vector than a matrix."""
    return [(kind, cost + kinds.STRANGE * (given[0] == MATRIX)) for kind, cost in _power_kinds(term, given)]


@operation("root", _root_kinds)
@operation("power", _power_kinds)
def _power(site: Site, base: Array, exponent: Array) -> Array:
    sizes, number = [axis.size for axis in base.axes], exponent.entry
    if len(sizes) != 2 or site.term.detail or exponent.axes or (site.axes.differ(*sizes) and number != -1):
        return _entrywise_power(site, base, exponent)
    ways = {"matrix": "`A A` for a matrix power", "entrywise": r"`A^{\odot 2}`"}
    is_whole = number.is_Integer and abs(number) <= _LARGEST_MATRIX_POWER
    is_of_entries = any(part.op in ("function", "entrywise") for part in site.term.operands[0].walk())
    is_plain = number == -1 or (
        not is_of_entries and (site.axes.same(*sizes) or site.term.operands[0].op == "name")
    )
    if (
        is_whole
        and site.pick("matrix power", "matrix" if is_plain else ways, ["entrywise"] * is_plain) == "matrix"
    ):
        return arrays.matrix_power(site, base, int(number))
    if not is_whole:
        reason = f"the power of a matrix must be a whole number up to {_LARGEST_MATRIX_POWER}"
        raise refuse(rf"{reason}; for its entries write `A^{{\odot p}}`", site.term.node)
    return _entrywise_power(site, base, exponent)


@operation("transpose or power", kinds.transposed_or_power)
def _transpose_or_power(site: Site, base: Array, exponent: Array) -> Array:
    return arrays.transpose(base) if base.axes else _entrywise_power(site, base, exponent)


@operation("one-hot", exactly((SCALAR, COLUMN), (COLUMN, MATRIX)))
def _one_hot(site: Site, labels: Array) -> Array:
    """`onehot(y)` has a row for each class number in y."""
    classes = site.new_axis()
    return Array(Delta(classes, site.label(labels.entry, classes.size)), (*labels.axes, classes))


@operation("bars", kinds.bars)
def _bars(site: Site, value: Array) -> Array:
    if len(value.axes) == 2 and not site.kind.rank:
        return arrays.determinant(site, value)
    return (
        value.map(Absolute)
        if site.kind.rank == len(value.axes)
        else value.map(lambda x: x**2).total().map(sqrt)
    )


def _over(site: Site, value: Array, combine: Callable[[Expr, tuple[Index, ...]], Expr]) -> Array:
    _, axis, keeps = site.term.detail
    places = range(len(value.axes)) if axis is None else [axis % len(value.axes)]
    entry = combine(value.entry, tuple(value.axes[k] for k in places if k not in value.repeats))
    if keeps:
        axes = tuple(site.new_axis() if k in places else own for k, own in enumerate(value.axes))
        return Array(entry, axes, repeats=value.repeats.union(places))
    return Array(entry, tuple(own for k, own in enumerate(value.axes) if k not in places))


@operation("over axes", kinds.over_axes)
def _over_axes(site: Site, value: Array) -> Array:
    return _over(site, value, OVER_AXES[site.term.detail[0]])


@operation("variance", kinds.over_axes)
def _variance(site: Site, value: Array, lost: Array) -> Array:
    return _over(site, value, lambda x, axes: variance_of(x, axes, lost.entry))


@operation("flat", kinds.same)
def _flat(site: Site, value: Array) -> Array:
    if len(value.axes) > 1:
        raise refuse("this flattens a matrix, which is not supported; give an `axis`", site.term.node)
    return value


@operation("each row", exactly((MATRIX, COLUMN, COLUMN)))
def _from_each_row(site: Site, table: Array, labels: Array) -> Array:
    """`p[np.arange(n), y]`"""
    site.join(table.axes[0], labels.axes[0])
    return Array(table.at(labels.axes[0], site.label(labels.entry, table.axes[1].size)), labels.axes)


@operation(
    "length",
    lambda term, given: (
        [(SCALAR, 0)] * (given[0].rank > abs(term.detail[1] or 0) - ((term.detail[1] or 0) < 0))
    ),
)
def _length(site: Site, value: Array) -> Array:
    return Array(value.axes[site.term.detail[1] or 0].size)


@operation("norm", kinds.norm)
def _norm(site: Site, value: Array, order: Array) -> Array:
    (name, axis, _), p = site.term.detail, order.entry
    if not value.axes:
        return value.map(Absolute)
    if len(value.axes) > 1 and axis is None and name not in ("", "F"):
        site.choices.doubt(
            r"the only matrix norm supported is Frobenius, `\|W\|_F`; write others as sums", site.term.node
        )
    if name == "I":
        return _over(site, value.map(Absolute), lambda x, axes: Largest.over(x, *axes))
    powers = value.map(lambda x: x**2 if p == 2 else raised(site, Absolute(x), p))
    return _over(site, powers, lambda x, axes: raised(site, Total.over(x, *axes), 1 / p))


def _along_kinds(term: Term, given: Sequence[Kind]) -> Options:
    """`softmax(z_i)` is entry i of the softmax of z."""
    (name, axis, keeps), (kind,) = term.detail, given
    remains = ALONG_AN_AXIS[name][1]
    if not kind.rank:
        return [(SCALAR, 0)] * bool(remains and term.free_letters())
    found = kinds.over_axes(
        replace(term, detail=(name, -1 if axis is None else axis, keeps or remains)), given
    )
    return [(kind if remains else result, cost) for result, cost in found]


@operation("along an axis", _along_kinds)
def _along_an_axis(site: Site, value: Array) -> Array:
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
        is_after_weights = kinds.has_habit(
            kinds.first_factor(source.operands[0] if source.op == "add" else source), habits.WEIGHT_MATRICES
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


@operation(
    "normal density",
    exactly((SCALAR,) * 4, (COLUMN, COLUMN, MATRIX, SCALAR), (COLUMN, COLUMN, SCALAR, SCALAR)),
)
def _normal_density(site: Site, x: Array, mean: Array, variance: Array) -> Array:
    if not x.axes:
        return Array(normal_density(x.entry, mean.entry, variance.entry))
    if not variance.axes:  # the same in every direction
        each = _each(normal_density)(site, x, mean, variance)
        return Array(Product.over(each.entry, *each.axes))
    gap, precision = _each(lambda a, b: a - b)(site, x, mean), arrays.inverse(site, variance)
    site.join(gap.axes[0], precision.axes[0])
    square = precision.map(
        lambda entry: gap.at(precision.axes[0]) * entry * gap.at(precision.axes[1])
    ).total()
    scale = (2 * pi) ** (gap.axes[0].size / 2) * sqrt(arrays.determinant(site, variance).entry)
    return Array(exp(-square.entry / 2) / scale)


@operation("arbitrary", kinds.arbitrary)
def _arbitrary(site: Site, *values: Array) -> Array:
    (name, _), node = site.term.detail, site.term.node
    if site.kind.rank and not site.choices.lenient:
        is_input = site.term.operands[0].op == "name" and site.term.operands[0].detail not in site.defined
        if bare(name) not in habits.ACTIVATIONS or (is_input and bare(name) in ("phi", "varphi", "psi", "h")):
            raise refuse(
                f"{name} may be any map of a whole array; define it, or write `{name}(x_i)`",
                node,
            )
    if site.kind.rank or not any(value.axes for value in values):
        return arrays.entrywise(site, lambda *x: Arbitrary(name, [0] * len(x), *x), values)
    if not site.choices.lenient:
        raise refuse(f"{name} is a function of a whole array that nobody defined; define it", node)
    # Two sums in which every entry counts in its own way stand for the whole array.
    digests = [
        Total.over(
            v.entry**k / sum((3 * p + k) * axis**k for p, axis in enumerate([*v.axes, S.One])), *v.axes
        )
        if v.axes
        else v.entry
        for v in values
        for k in range(1, 2 + bool(v.axes))
    ]
    return Array(Arbitrary(name, [0] * len(digests), *digests))


@operation("opaque", lambda term, given: [(max(given), 0), (SCALAR, kinds.SLIGHT)])
def _opaque(site: Site, *values: Array) -> Array:
    return _arbitrary(replace(site, term=replace(site.term, detail=(OPAQUE + site.term.detail, 0))), *values)


@operation("moved", lambda term, given: [(given[0], 0)] * (given[1].rank == given[0].rank * term.detail))
def _moved(site: Site, value: Array, probe: Array) -> Array:
    return arrays.entrywise(site, lambda x, step: x + step - Stopped(step), (value, probe))


def _grid_kinds(term: Term, given: Sequence[Kind]) -> Options:
    rows, columns = term.detail or (1, len(given))
    if any(kind.rank for kind in given):
        return []
    if term.op == "list":
        return [(ROW, 0), (COLUMN, kinds.SLIGHT)]
    return [(Kind((rows > 1) + (columns > 1), rows == 1 and columns > 1), 0)]


@operation("list", _grid_kinds)
@operation("matrix", _grid_kinds)
def _grid(site: Site, *cells: Array) -> Array:
    lengths = [length for length in site.term.detail or [len(cells)] if length > 1]
    axes = tuple(site.new_axis(Integer(length)) for length in lengths)
    places = [divmod(k, lengths[-1])[2 - len(axes) :] if axes else () for k in range(len(cells))]
    terms = (
        cell.entry * prod(Delta(a, Integer(k + 1)) for a, k in zip(axes, place, strict=True))
        for cell, place in zip(cells, places, strict=True)
    )
    for axis in axes:
        site.axes.claim(axis.size, Span(S.One, None, site.term.node))
    return Array(Add(*terms), axes, site.kind.is_row)


def _item_kinds(term: Term, given: Sequence[Kind]) -> Options:
    steps = [step[0] for step in term.detail]
    rest = given[0].rank - sum(step != "new" for step in steps)
    rank = rest + steps.count("new") + steps.count("slice") + sum(kind.rank for kind in given[1:])
    return [(Kind(rank), 0)] if rest >= 0 and len(given) < 3 else []


@operation("item", _item_kinds)
def _item(site: Site, value: Array, label: Array | None = None) -> Array:
    """NumPy counts from 0, and from the end with a minus."""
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
            site.axes.claim(own.size, Span(S.One, Integer(abs(low) + (low >= 0)), node))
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
