"""Terms whose kinds are known, to the core's nodes. The sizes of axes are learnt on the way."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from math import prod

from sympy import Expr, S

from derive.core.contents import has
from derive.core.formula import Definition
from derive.core.nodes import (
    Arbitrary,
    Cases,
    Delta,
    Entry,
    Guard,
    Index,
    Largest,
    Product,
    Size,
    Total,
    free_indices,
    fresh,
    names,
)
from derive.meaning import array_algebra
from derive.meaning.array_algebra import Array, Site
from derive.meaning.axes import Axes, Claim
from derive.meaning.binding import Binding
from derive.meaning.bound_terms import STACKS, Bound, BoundTerm, Letter
from derive.meaning.choices import refuse
from derive.meaning.extents import Extent
from derive.meaning.indexing import Indexing
from derive.meaning.inference import Kinds
from derive.meaning.kinds import MATRIX, SCALAR
from derive.meaning.operations import OPERATIONS
from derive.meaning.ordering import Ordered
from derive.meaning.shorthands import ALONG_AN_AXIS

LARGEST_LITERAL = 6  # a larger number as a size is derived and checked as a symbol, which keeps checks small
LARGEST_IN_NOTES = 40  # whose worked numbers need the real size

_NOT_REAL = tuple(map(type, (S.ComplexInfinity, S.NaN, S.ImaginaryUnit)))

IndexOf = Mapping[Letter, Index]


class Elaborator:
    def __init__(
        self, binding: Binding, ordered: Ordered, kinds: Kinds, partial: Collection[tuple[Hashable, str]]
    ) -> None:
        """`partial` has the letters that run over part of their axis only, each with the end cut off."""
        self.binding, self.ordered, self.kinds, self.partial = binding, ordered, kinds, partial
        self.symbols, self.choices, self.axes = binding.symbols, binding.symbols.choices, Axes()
        self.shapes: dict[str, tuple[Expr, ...]] = {}
        self.letters_seen: dict[str, tuple[str, ...]] = {}  # as first written on each name
        self.named_sizes: dict[Size, None] = {}
        self.binders: list[tuple[Index, BoundTerm]] = []
        self.indexing = Indexing(self.axes, ordered)
        self._declared = {n: [self._length(term) for term in terms] for n, terms in binding.lengths.items()}

    def definition(self, bound: Bound) -> Definition:
        """One definition in the core's nodes, with an index for each of its axes."""
        indices = self.indexing.enter(bound.letters, bound.body)
        value = self.value(bound.body, indices)
        shape = self._shape(bound.name)
        axes = [*indices.values(), *value.axes]
        axes += map(fresh, shape[len(axes) :])
        for axis, size in zip(axes, shape, strict=True):
            self.axes.equate(size, axis.size, bound.node)
        for letter, index in indices.items():
            is_unused = index not in free_indices(value.entry) and bound.body.op != "constant"
            if is_unused and not self.choices.lenient:
                raise refuse(f"the index {letter.name} is on the left side only", letter.node)
        self.letters_seen[bound.name] = tuple(letter.name for letter in bound.letters)
        own_axes = axes[len(indices) + len(value.axes) :]
        is_a_curve = (
            bound.name in self.binding.found.curves and own_axes and isinstance(value.entry, Arbitrary)
        )
        return Definition(
            Entry(bound.name, *axes), _curve(value.entry, own_axes) if is_a_curve else value.entry
        )

    def equation(self, letters: tuple[Letter, ...], term: BoundTerm) -> tuple[IndexOf, list[Array]]:
        """The sides, on the same axes."""
        indices = self.indexing.enter(letters, term)
        sides = [self.value(side, indices) for side in term.operands]
        widest = max(sides, key=lambda side: len(side.axes))
        for side in sides:
            for own, other in zip(side.axes, widest.axes, strict=False):
                self.axes.equate(other.size, own.size, term.node)
        return indices, [
            replace(side, entry=side.at(*widest.axes), axes=widest.axes if side.axes else ())
            for side in sides
        ]

    def value(self, term: BoundTerm, indices: IndexOf) -> Array:
        """The value of a term, with these indices for its letters."""
        value = self._value(term, indices)
        if term.op in ("divide", "power", "root", "function") and has(value.entry, *_NOT_REAL):
            raise refuse("this divides by zero, or has no real value", term.node)
        return value

    def _site(self, term: BoundTerm) -> Site:
        kind = self.kinds.of_terms.get(term, SCALAR)
        return Site(
            term,
            kind,
            self.axes,
            self.choices,
            self.binding.definitions,
            self.binding.is_program,
            self.indexing.is_a_window,
        )

    def _value(self, term: BoundTerm, indices: IndexOf) -> Array:
        match term.op:
            case "constant":
                return Array(term.detail)
            case "size":
                return Array(self._named_size(term.detail))
            case "letter":
                return Array(indices[term.detail])
            case "name":
                return self._name(term, indices)
            case "pick":
                return self._picked(self.value(term.operands[0], indices), term, indices)
            case "reduce":
                return self._reduce(term, indices)
            case "transpose or power" if self.kinds.of_terms[term].rank:
                return array_algebra.transpose(self.value(term.operands[0], indices))
        operands = [self.value(operand, indices) for operand in term.operands]
        if term.op == "along an index":
            name, letter = term.detail
            return operands[0].map(lambda entry: ALONG_AN_AXIS[name][0](entry, indices[letter]))
        is_over_a_number = term.op == "divide" and operands[1].entry.is_Integer
        if is_over_a_number and Size(str(operands[1].entry)) in self.named_sizes:
            operands[1] = Array(Size(str(operands[1].entry)))  # the 768 of 1/768 is the size
        function = OPERATIONS[term.op].value
        assert function is not None
        return function(self._site(term), *operands)

    def _named_size(self, name: str) -> Size:
        self.named_sizes[size := Size(name)] = None
        return size

    def _length(self, term: BoundTerm, offset: int = 0, is_bound: bool = False) -> Expr:
        """A declared length, or a bound that is `offset` short of one."""
        value = self.value(term, {}).entry.expand()
        if names(value) or (value.is_number and not (value.is_Integer and -offset < value < 10**11)):
            raise refuse(
                "a size must be a name, a positive whole number, or a sum or multiple of those", term.node
            )
        if not value.is_Integer or value + offset <= (
            LARGEST_IN_NOTES if self.choices.lenient else LARGEST_LITERAL
        ):
            return value
        near = [size for size in self.named_sizes if size.name.isdigit() and 0 <= int(size.name) - value <= 2]
        size = near[0] if near and is_bound else self._named_size(str(value + offset))
        return size + value - int(size.name)

    def _shape(self, name: str) -> tuple[Expr, ...]:
        """The size of each axis of a name."""
        if name not in self.shapes:
            declared = [self.axes.of_length(length) for length in self._declared.get(name, ())]
            count = self.kinds.of_names[name].rank - len(declared)
            above = self.binding.found.above.get(name, "")
            self.shapes[name] = (
                *(self.axes.unknown(above="" if k else above) for k in range(count)),
                *declared,
            )
        return self.shapes[name]

    def _name(self, term: BoundTerm, indices: IndexOf) -> Array:
        """`W_i` is row i of W, with one axis still open."""
        name = term.detail
        if self.kinds.of_names[name] == MATRIX and self.binding.is_identity(name):
            return self._picked(array_algebra.identity(fresh(self.axes.unknown())), term, indices)
        shape = self._shape(name)
        if len(term.places) == len(shape) and all(place.op == "letter" for place in term.places):
            self.letters_seen.setdefault(name, tuple(place.detail.name for place in term.places))
        places = [
            self._position(place, size, term, indices)
            for place, size in zip(term.places, shape, strict=False)
        ]
        axes = tuple(map(self.axes.index, shape[len(places) :]))
        return Array(Entry(name, *places, *axes), axes, self.kinds.of_terms[term].is_row)

    def _picked(self, value: Array, term: BoundTerm, indices: IndexOf) -> Array:
        """`(W x)_i`"""
        places = [
            self._position(place, axis.size, term, indices)
            for place, axis in zip(term.places, value.axes, strict=False)
        ]
        return Array(value.at(*places), value.axes[len(places) :], self.kinds.of_terms[term].is_row)

    def _position(self, place: BoundTerm, size: Expr, owner: BoundTerm, indices: IndexOf) -> Expr:
        position = self.value(place, indices).entry
        if names(position):  # a class number
            return self._site(place).label(position, size)
        return self.indexing.read_at(position, size, owner, place)

    def _reduce(self, term: BoundTerm, outer: IndexOf) -> Array:
        r"""`\sum_{j \le i} x_j` is a sum over the whole axis, with a guard."""
        own = self.indexing.enter(term.detail.letters, term)
        indices = {**outer, **own}
        guards = [
            guard
            for letter, index in own.items()
            for guard in self._within_bounds(letter, index, outer, term)
        ]
        value, *conditions = (self.value(operand, indices) for operand in term.operands)
        test = S(prod([*guards, *(condition.entry for condition in conditions)]))
        self.binders += [(index, term) for index in own.values()]
        kind, entry = term.detail.kind, value.entry
        if kind in STACKS:
            if guards:
                raise refuse("a list of only some of the entries is not supported", term.node)
            axes = (*value.axes, *own.values()) if kind == "row" else (*own.values(), *value.axes)
            return Array(entry, axes, self.kinds.of_terms[term].is_row)
        if kind in ("sum", "mean"):
            count = prod(index.size for index in own.values()) if kind == "mean" else 1
            return replace(value, entry=Total.over(test * entry, *own.values()) / count)
        if kind == "prod":
            entry = test * entry + (1 - test) if isinstance(1 - test, Delta) else Cases(test, entry, S.One)
            return replace(value, entry=Product.over(entry, *own.values()))
        sign = -1 if kind == "min" else 1
        return replace(
            value, entry=sign * Largest.over(Cases(test, sign * entry, S.NegativeInfinity), *own.values())
        )

    def _within_bounds(self, letter: Letter, index: Index, outer: IndexOf, term: BoundTerm) -> list[Expr]:
        """The guards for those bounds of a letter that leave part of its axis out."""
        guards: list[Expr] = []
        ends: list[Expr | None] = []
        for end, bound, relation in ("low", letter.low, "geq"), ("high", letter.high, "leq"):
            moves = bound is not None and bool(bound.free_letters())
            if bound is None:
                starts_at_one = end == "low" and letter.high is not None and not term.operands[1:]
                value = S.One if starts_at_one else None
            elif end == "high" and not moves:
                value = self._length(bound, int(ends[0] == 0), is_bound=True)
            else:
                value = self.value(bound, outer).entry.expand()
            if value is not None and (names(value) or not (moves or value.is_integer)):
                raise refuse("the bounds of a sum are whole numbers, sizes or indices", (bound or term).node)
            if moves and value is not None:
                self._follow(index, value, ends, term)
            if value is not None and (moves or (letter, end) in self.partial):
                guards.append(Guard(index, value, relation))
            ends.append(None if moves else value)
        self.indexing.bounds[index] = ends[0], ends[1]
        if ends != [None, None]:
            self.axes.claim(index.size, Claim(ends[0], ends[1], term.node, letter))
        return guards

    def _follow(self, index: Index, bound: Expr, ends: list[Expr | None], term: BoundTerm) -> None:
        """An index with another as its bound runs along the same axis."""
        other = bound.as_coeff_Add()[1]
        if isinstance(other, Index) and not self.axes.differ(index.size, other.size):
            self.axes.equate(other.size, index.size, term.node)
        elif ends and (low := ends[0]) is not None:
            self.axes.fall_back(index.size, lambda: Extent(low, self.axes.reach(bound)[1] - low + 1))


def _curve(call: Arbitrary, axes: list[Index]) -> Expr:
    """An array each of whose entries moves in its own way. A matrix stays far from singular."""
    arguments = *call.arguments, *axes
    entry = Arbitrary(call.name, [0] * len(arguments), *arguments)
    return entry + 4 * Delta(*axes) if len(axes) == 2 else entry
