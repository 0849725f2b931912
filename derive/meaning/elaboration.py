"""Terms whose kinds are known, to the core's nodes. The sizes of axes are learnt on the way."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from math import prod

from sympy import Expr, S

from derive.core.formula import Definition
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Guard,
    Index,
    Largest,
    Partial,
    Product,
    Size,
    Total,
    free_indices,
    fresh,
    in_order,
    names,
)
from derive.meaning import arrays
from derive.meaning.arrays import Array, Site
from derive.meaning.axes import Axes, Extent, Span, Window
from derive.meaning.binding import Binding
from derive.meaning.choices import refuse
from derive.meaning.derivatives import HELD
from derive.meaning.functions import ALONG_AN_AXIS
from derive.meaning.inference import Kinds
from derive.meaning.kinds import MATRIX, SCALAR
from derive.meaning.operations import OPERATIONS
from derive.meaning.recurrences import Ordered
from derive.meaning.terms import STACKS, Bound, Letter, Term
from derive.meaning.unknowns import upstream

LARGEST_LITERAL = 6  # a larger number as a size is derived and checked as a symbol, which keeps checks small
LARGEST_IN_NOTES = 40  # whose worked numbers need the real size
LAST_POSITION = 12  # the largest number that may stand as an index

Indices = Mapping[Letter, Index]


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
        self.binders: list[tuple[Index, Term]] = []
        self.has_tied_shifts = False
        self._letters: dict[Index, Letter] = {}
        self._bounds: dict[Index, tuple[Expr | None, Expr | None]] = {}
        self._shifted: set[tuple[Letter, str]] = set()
        self._declared = {n: [self._length(term) for term in terms] for n, terms in binding.lengths.items()}

    def definition(self, bound: Bound) -> Definition:
        indices = self._enter(bound.letters, bound.body)
        value = self.value(bound.body, indices)
        shape = self._shape(bound.name)
        axes = [*indices.values(), *value.axes]
        axes += map(fresh, shape[len(axes) :])
        for axis, size in zip(axes, shape, strict=True):
            self.axes.equate(size, axis.size, bound.node)
        for letter, index in indices.items():
            if (
                index not in free_indices(value.entry)
                and bound.body.op != "constant"
                and not self.choices.lenient
            ):
                raise refuse(f"the index {letter.name} is on the left side only", letter.node)
        self.letters_seen[bound.name] = tuple(letter.name for letter in bound.letters)
        return Definition(Entry(bound.name, *axes), value.entry)

    def equation(self, letters: tuple[Letter, ...], term: Term) -> tuple[Indices, list[Array]]:
        """The sides, on the same axes."""
        indices = self._enter(letters, term)
        sides = [self.value(side, indices) for side in term.operands]
        widest = max(sides, key=lambda side: len(side.axes))
        for side in sides:
            for own, other in zip(side.axes, widest.axes, strict=False):
                self.axes.equate(other.size, own.size, term.node)
        return indices, [
            replace(side, entry=side.at(*widest.axes), axes=widest.axes if side.axes else ())
            for side in sides
        ]

    def _enter(self, letters: tuple[Letter, ...], body: Term) -> dict[Letter, Index]:
        uses = [(term.detail, place) for term in body.walk() if term.op == "name" for place in term.places]
        self._shifted |= {
            (letter, name)
            for name, place in uses
            if place.op in ("add", "product")
            for letter in place.free_letters()
        }
        return {letter: self._new_index(letter) for letter in letters}

    def _new_index(self, letter: Letter) -> Index:
        index = self.axes.index(self.axes.unknown(letter.name))
        self._letters[index] = letter
        return index

    def value(self, term: Term, indices: Indices) -> Array:
        value = self._value(term, indices)
        if term.op in ("divide", "power", "root", "function") and value.entry.has(
            S.ComplexInfinity, S.NaN, S.ImaginaryUnit
        ):
            raise refuse("this divides by zero, or has no real value", term.node)
        return value

    def _site(self, term: Term) -> Site:
        kind = self.kinds.of_terms.get(term, SCALAR)
        return Site(term, kind, self.axes, self.choices, self.binding.definitions, self.binding.is_program)

    def _value(self, term: Term, indices: Indices) -> Array:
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
            case "partial":
                return self._partial(term, indices)
            case "compare":
                return self._compare(term, indices)
            case "transpose or power" if self.kinds.of_terms[term].rank:
                return arrays.transpose(self.value(term.operands[0], indices))
        operands = [self.value(operand, indices) for operand in term.operands]
        if term.op == "along an index":
            name, letter = term.detail
            return operands[0].map(lambda entry: ALONG_AN_AXIS[name][0](entry, indices[letter]))
        if (
            term.op == "divide"
            and Size(str(operands[1].entry)) in self.named_sizes
            and operands[1].entry.is_Integer
        ):
            operands[1] = Array(Size(str(operands[1].entry)))  # the 768 of 1/768 is the size
        function = OPERATIONS[term.op].value
        assert function is not None
        return function(self._site(term), *operands)

    def _partial(self, term: Term, indices: Indices) -> Array:
        (of, wrt), site = (self.value(operand, indices) for operand in term.operands), self._site(term)
        if not isinstance(wrt.entry, Entry):
            raise refuse("a derivative is taken by a name", term.node)
        if of.axes and wrt.axes and site.kind.rank == len(of.axes):
            return arrays.entrywise(site, lambda a, b: Partial(a, b, *self._held(term, a, b)), (of, wrt))
        axes = (*of.axes, *wrt.axes)
        if (
            of.axes
            and wrt.axes
            and self.choices.pick(("Jacobian", None), term.node, "rows", ["columns"]) == "columns"
            or len(wrt.axes) == 2
            and term.detail.is_transposed
        ):
            axes = axes[::-1]
        return Array(
            Partial(of.entry, wrt.entry, *self._held(term, of.entry, wrt.entry)), axes, site.kind.is_row
        )

    def _held(self, term: Term, of: Expr, wrt: Entry) -> list[str]:
        """A ∂ may count only the direct way from its variable, and hold the other defined names fixed."""
        definitions = self.binding.definitions
        if term.detail.held or term.detail.sign != "partial":
            return list(term.detail.held)
        direct = set(names(of))
        if isinstance(of, Entry) and of.name in definitions:
            direct = {part.detail for part in definitions[of.name].body.walk() if part.op == "name"}
        others = sorted(name for name in direct if wrt.name in upstream(name, definitions))
        if wrt.name not in direct or not others:
            return []
        return others if self.choices.pick(HELD, term.node, "nothing", ["others"]) == "others" else []

    def _named_size(self, name: str) -> Size:
        self.named_sizes[size := Size(name)] = None
        return size

    def _length(self, term: Term, offset: int = 0, is_bound: bool = False) -> Expr:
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
        if name not in self.shapes:
            declared = [self.axes.of_length(length) for length in self._declared.get(name, ())]
            count = self.kinds.of_names[name].rank - len(declared)
            above = self.binding.found.above.get(name) == "["
            self.shapes[name] = (
                *(self.axes.unknown(above="[" * (above and not k)) for k in range(count)),
                *declared,
            )
        return self.shapes[name]

    def _name(self, term: Term, indices: Indices) -> Array:
        name = term.detail
        if self.kinds.of_names[name] == MATRIX and self.binding.is_identity(name):
            return self._picked(arrays.identity(fresh(self.axes.unknown())), term, indices)
        shape = self._shape(name)
        if len(term.places) == len(shape) and all(place.op == "letter" for place in term.places):
            self.letters_seen.setdefault(name, tuple(place.detail.name for place in term.places))
        places = [
            self._position(place, size, term, indices)
            for place, size in zip(term.places, shape, strict=False)
        ]
        axes = tuple(map(self.axes.index, shape[len(places) :]))
        return Array(Entry(name, *places, *axes), axes, self.kinds.of_terms[term].is_row)

    def _picked(self, value: Array, term: Term, indices: Indices) -> Array:
        places = [
            self._position(place, axis.size, term, indices)
            for place, axis in zip(term.places, value.axes, strict=False)
        ]
        return Array(value.at(*places), value.axes[len(places) :], self.kinds.of_terms[term].is_row)

    def _position(self, place: Term, size: Expr, owner: Term, indices: Indices) -> Expr:
        position, node = self.value(place, indices).entry, place.node
        if names(position):
            return self._site(place).label(position, size)
        if isinstance(position, Index) and not (
            (self._letters[position], owner.detail) in self._shifted and self._slides(position)
        ):
            self.axes.equate(size, position.size, node)
            return position
        position, moving = position.expand(), in_order(free_indices(position))
        if (
            not all(position.coeff(index).is_Integer for index in moving)
            or not position.xreplace(dict.fromkeys(moving, S.One)).is_integer
        ):
            raise refuse("an index is a sum of whole multiples of letters; a stride must be a number", node)
        if not moving:
            if position.is_Integer and not 0 <= position <= LAST_POSITION:
                raise refuse(f"a number as an index goes up to {LAST_POSITION}", node)
            self.axes.claim(size, Span(position if position.is_number else None, position, node))
        elif any(self._letters[index].is_tied for index in moving):
            self._tie(position, moving, size, owner, place)
        elif len(moving) == 1 and position.coeff(moving[0]) == 1 and not self._slides(moving[0]):
            low, high = (
                None if end is None else position.xreplace({moving[0]: end})
                for end in self._bounds[moving[0]]
            )
            self.axes.claim(size, Span(low, high, node))
            self.has_tied_shifts = True
        elif position.coeff(moving[0]) < 0 and len(moving) == 1:  # x_{n-i+1}
            self._tie(position, moving, size, owner, place)
        else:
            self.axes.slide(Window(size, position, moving[0], node))
        return position

    def _slides(self, index: Index) -> bool:
        """Whether it takes every value for which the entries exist."""
        return not self._letters[index].is_tied and self._bounds.get(index, (None, None))[1] is None

    def _tie(self, position: Expr, moving: list[Index], size: Expr, owner: Term, place: Term) -> None:
        self.has_tied_shifts = True
        first = moving[0]
        is_member = any(owner.detail in recurrence.axes for recurrence in self.ordered.recurrences)
        if self._letters[first] in self.ordered.clocks and not is_member and len(moving) == 1:
            self.axes.fall_back(
                size, lambda: Extent(self.axes.reach(position)[0], self.axes.extent(first.size).length)
            )
        else:
            self.axes.equate(size, first.size, place.node)

    def _reduce(self, term: Term, outer: Indices) -> Array:
        own = self._enter(term.detail.letters, term)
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

    def _within_bounds(self, letter: Letter, index: Index, outer: Indices, term: Term) -> list[Expr]:
        guards: list[Expr] = []
        ends: list[Expr | None] = []
        for end, bound, relation in ("low", letter.low, "geq"), ("high", letter.high, "leq"):
            moves = bound is not None and bool(bound.free_letters())
            if bound is None:
                value = (
                    None
                    if end == "low" and (letter.high is None or term.operands[1:]) or end == "high"
                    else S.One
                )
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
        self._bounds[index] = ends[0], ends[1]
        if ends != [None, None]:
            self.axes.claim(index.size, Span(ends[0], ends[1], term.node, letter))
        return guards

    def _follow(self, index: Index, bound: Expr, ends: list[Expr | None], term: Term) -> None:
        """An index with another as its bound runs along the same axis."""
        other = bound.as_coeff_Add()[1]
        if isinstance(other, Index) and not self.axes.differ(index.size, other.size):
            self.axes.equate(other.size, index.size, term.node)
        elif ends and (low := ends[0]) is not None:
            self.axes.fall_back(index.size, lambda: Extent(low, self.axes.reach(bound)[1] - low + 1))

    def _compare(self, term: Term, indices: Indices) -> Array:
        sides, relation = [self.value(operand, indices) for operand in term.operands], term.detail
        are_indices = [
            bool(free_indices(side.entry)) and not names(side.entry) and not side.axes for side in sides
        ]
        if not any(are_indices) or any(side.axes for side in sides):
            return arrays.entrywise(self._site(term), lambda a, b: Guard(a, b, relation), sides)
        left, right = (side.entry for side in sides)
        index, other = (left, right) if are_indices[0] else (right, left)
        if isinstance(index, Index) and isinstance(other, Index):
            if relation in ("=", "neq") or not self.axes.differ(index.size, other.size):
                self.axes.equate(index.size, other.size, term.node)
        elif isinstance(index, Index) and names(other) and relation in ("=", "neq"):
            other = self._site(term).label(other, index.size)
        elif isinstance(index, Index) and other.atoms(Size) and not free_indices(other) and not names(other):
            self.axes.claim(index.size, Span(None, other, term.node))
        elif (
            isinstance(index, Index) and other == 0 and relation in ("=", "leq" if index is right else "geq")
        ):
            self.axes.claim(index.size, Span(other, None, term.node))
        if relation not in ("=", "neq"):
            return Array(Guard(left, right, relation))
        return Array(Delta(index, other) if relation == "=" else 1 - Delta(index, other))
