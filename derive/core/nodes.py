"""SymPy nodes for index notation.

SymPy does the scalar algebra, but its `Sum` captures indices under `subs`, `diff` and `cse`. So the binder
is ours: a reduction is built with `over`, which gives the bound index a canonical name, and is looked into
with `open`, which gives it a fresh one. Two sums that differ only in their index letter are then equal, and
no substitution can capture.
"""

import operator
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cmp_to_key, lru_cache
from itertools import count
from typing import Any, Self

from sympy import Basic, Expr, Integer, Mul, S, Symbol, Tuple, sympify
from sympy.core.symbol import Str

CACHE_SIZE = 1 << 15
_SYMPY_ORDER = cmp_to_key(Basic.compare)


class Size(Symbol):
    """An axis, and as a number its length."""

    __slots__ = ("above", "first", "length", "letters", "named")
    letters: tuple[str, ...]  # the indices used for it
    named: bool  # whether the user wrote its name
    first: Expr  # the number of its first entry: mostly 1 or 0, but K for the t of Σ_k w_k x_{t−k}
    length: Expr | None  # where it follows from other sizes, as N − K + 1 does
    above: str  # the bracket around an index that is written as a superscript, as in W^{[l]}

    def __new__(
        cls,
        name: str,
        letters: tuple[str, ...] = (),
        named: bool = True,
        first: Expr = S.One,
        length: Expr | None = None,
        above: str = "",
    ) -> Self:
        size = Symbol.__xnew__(cls, name, positive=True, integer=True)
        size.letters, size.named, size.first, size.length, size.above = letters, named, first, length, above
        return size

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.letters, self.named, self.first, self.length, self.above), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        length = S.Zero if self.length is None else self.length
        return self.name, self.letters, self.named, self.first, length, self.above


def first_of(size: Expr) -> Expr:
    """The number of an axis's first entry."""
    return size.first if isinstance(size, Size) else S.One


def last_of(size: Expr) -> Expr:
    return first_of(size) + size - 1


class Index(Symbol):
    """An index that runs along `size`, a `Size` or an integer. It may also stand as a number."""

    __slots__ = ("size",)
    size: Expr

    def __new__(cls, name: str, size: Expr | int) -> "Index":
        return _index(name, sympify(size, strict=True))

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.size), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.size

    @property
    def is_fresh(self) -> bool:
        """Whether it has no letter yet."""
        return self.name.startswith("~")


@lru_cache(CACHE_SIZE)
def _index(name: str, size: Expr) -> Index:
    """The same object each time, which a dictionary finds without SymPy's slow ==."""
    index = Symbol.__xnew__(Index, name)
    index.size = size
    return index


_serial = count()


def fresh(size: Expr) -> Index:
    """An index that occurs nowhere else. Later ones sort after earlier ones."""
    return Index(f"~{next(_serial):012}", size)


_label = lru_cache(CACHE_SIZE)(Str)


# Equal nodes are one object, as equal indices are, for quick comparisons.
_shared: Callable[..., Any] = lru_cache(CACHE_SIZE, typed=True)(Expr.__new__)


class Node(Expr):
    """A scalar that SymPy's algebra treats as one opaque factor."""

    is_commutative = True
    is_number = False

    def __new__(cls, *args: Basic) -> Self:
        return _shared(cls, *args)

    def _sympystr(self, printer: Any) -> str:
        """SymPy would take some of these for its own classes of the same name."""
        return f"{type(self).__name__}({', '.join(map(printer.doprint, self.args))})"


class Entry(Node):
    """One entry of a named array, or a named scalar. The name is LaTeX.

    Each index is a whole number as its axis counts: an `Index`, a `Label`, or an affine expression of those
    and of sizes. Outside its array an entry is 0, or the start of its recurrence.
    """

    def __new__(cls, name: str | Str, *indices: Expr | int) -> Self:
        label = _label(name) if isinstance(name, str) else name
        return _shared(cls, label, *(Integer(i) if isinstance(i, int) else i for i in indices))

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def indices(self) -> tuple[Expr, ...]:
        return self.args[1:]

    @property
    def shape(self) -> tuple[Expr, ...]:
        return tuple(index.size for index in self.indices)

    def at(self, *indices: Expr | int) -> "Entry":
        return Entry(self.name, *indices)

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}[{', '.join(map(str, self.indices))}]" if self.indices else self.name


class Label(Node):
    """The place on the axis `size` that an input of whole numbers picks. The input counts from 0."""

    @property
    def entry(self) -> Entry:
        return self.args[0]

    @property
    def size(self) -> Expr:
        return self.args[1]


class Delta(Node):
    """The Kronecker delta of two indices. Like a `Guard`, it selects."""

    def __new__(cls, first: Expr, second: Expr) -> Expr:
        if first == second:
            return S.One
        if not (first.is_Symbol and second.is_Symbol) and (first - second).is_Integer:
            return S.Zero
        return _shared(cls, *sorted((first, second), key=lambda index: (index.is_Integer, sort_key(index))))


COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "leq": operator.le,
    ">": operator.gt,
    "geq": operator.ge,
    "=": operator.eq,
    "neq": operator.ne,
}
_OPPOSITES = {"<": "geq", "geq": "<", ">": "leq", "leq": ">", "=": "neq", "neq": "="}


class Guard(Node):
    """1 where two numbers or indices compare so, else 0. It selects: a product in which it is 0 is 0, and the
    other factors need not have a value there."""

    def __new__(cls, left: Expr, right: Expr, relation: str | Str) -> Expr:
        name = relation if isinstance(relation, str) else relation.name
        if (gap := S(left) - right).is_Rational:
            return S.One if COMPARISONS[name](gap, 0) else S.Zero
        return _shared(cls, S(left), S(right), _label(name))

    @property
    def relation(self) -> str:
        return self.args[2].name


def complement(condition: Expr) -> Expr:
    """1 where the condition, a product of guards and deltas, is 0."""
    if isinstance(condition, Guard):
        return Guard(condition.args[0], condition.args[1], _OPPOSITES[condition.relation])
    return 1 - condition


def selects(factor: Expr) -> bool:
    """Whether the factor is made of guards and deltas alone, as 1 − δ is."""
    if factor.is_Add or factor.is_Mul:
        return all(part.is_Number or selects(part) for part in factor.args)
    return isinstance(factor, Delta | Guard)


class Cases(Node):
    """`Cases(condition, then, otherwise)`. The branch that is not taken need not have a value."""

    def __new__(cls, condition: Expr, then: Expr, otherwise: Expr) -> Expr:
        if condition.is_Number or then == otherwise:
            return otherwise if condition is S.Zero else then
        return _shared(cls, condition, then, otherwise)


class Reduction(Node):
    """`body` combined over every value of `index`. Build with `over`, take apart with `open`."""

    @classmethod
    def over(cls, body: Expr, *indices: Index) -> Expr:
        """Bind the indices, the first one outermost."""
        for index in reversed(indices):
            if body is S.Zero:
                break
            bound = Index(f"#{height(body) + 1}", index.size)
            body = cls(rename(body, {index: bound}), bound)
        return body

    def open(self, index: Index | None = None) -> tuple[Index, Expr]:
        """The body in terms of `index`, by default a fresh one."""
        index = fresh(self.index.size) if index is None else index
        return index, rename(self.body, {self.index: index})

    @property
    def body(self) -> Expr:
        """The body with its canonical index: fit for reading, not for building other expressions."""
        return self.args[0]

    @property
    def index(self) -> Index:
        return self.args[1]

    @property
    def free_symbols(self) -> set[Expr]:
        return self.body.free_symbols - {self.index}


class Total(Reduction):
    """The sum over an index."""


class Product(Reduction):
    """The product over an index."""


class Largest(Reduction):
    """The maximum over an index."""


class Along(Reduction):
    """Not a number, but the whole vector of the body's values. Two nested are a matrix, by rows."""

    @classmethod
    def over(cls, body: Expr, *indices: Index) -> Expr:
        for index in reversed(indices):
            bound = Index(f"#{height(body) + 1}", index.size)
            body = cls(rename(body, {index: bound}), bound)
        return body


class Determinant(Node):
    """`Determinant(matrix)`, of two nested `Along`."""


class Inverse(Node):
    """`Inverse(matrix, row, column)`: one entry of the inverse of two nested `Along`."""


class Arbitrary(Node):
    """A smooth function of numbers that nobody defined, differentiated `orders` times by each of them."""

    def __new__(cls, name: str | Str, orders: Iterable[int], *arguments: Expr) -> Self:
        return _shared(cls, _label(name) if isinstance(name, str) else name, Tuple(*orders), *arguments)

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def orders(self) -> tuple[int, ...]:
        return tuple(map(int, self.args[1]))

    @property
    def arguments(self) -> tuple[Expr, ...]:
        return self.args[2:]


class Stopped(Node):
    """`Stopped(x)` is x, held constant under every derivative."""


class Partial(Node):
    """How `of` changes with the entry `wrt`, as every name that depends on it follows, except those held.

    If the name of `wrt` is held, the later steps of its recurrence do not follow.
    """

    def __new__(cls, of: Expr, wrt: Entry, *held: str | Str) -> Self:
        return _shared(cls, of, wrt, *(Str(name) if isinstance(name, str) else name for name in held))

    @property
    def of(self) -> Expr:
        return self.args[0]

    @property
    def wrt(self) -> Entry:
        return self.args[1]

    @property
    def held(self) -> tuple[str, ...]:
        return tuple(name.name for name in self.args[2:])


class OneStep(Partial):
    """How one step of a recurrence changes with `wrt`, while all else that the step reads is held."""


class Group(Node):
    """Brackets that keep SymPy from simplifying across them, so that a step can be shown before it is done.

    `Group(expr, place)` prints before groups with a higher `place`.
    """


def without(product: Expr, factors: Container[Expr]) -> Expr:
    """The other factors of a product. SymPy's own division would multiply out the 2 (a + b) that is left."""
    return Mul(*(factor for factor in Mul.make_args(product) if factor not in factors), evaluate=False)


def parts(expr: Expr) -> tuple[Expr, ...]:
    """The direct subexpressions. Indices and names are not among them."""
    if isinstance(expr, Entry | Delta):
        return ()
    if isinstance(expr, Partial | Guard):
        return expr.args[:2]
    if isinstance(expr, Arbitrary):
        return expr.arguments
    return expr.args[:1] if isinstance(expr, Reduction | Group | Inverse | Label) else expr.args


def walk(expr: Expr) -> Iterator[Expr]:
    """Every subexpression, outermost first. Those inside a reduction hold its canonical index."""
    yield expr
    for part in parts(expr):
        yield from walk(part)


@lru_cache(CACHE_SIZE)
def inside(reduction: Reduction) -> tuple[Index, Expr]:
    """Like `open`, with the same index each time, so that other caches know the body again. Two sums that
    are opened side by side need `open`."""
    return reduction.open()


def open_parts(expr: Expr) -> tuple[Expr, ...]:
    return (inside(expr)[1],) if isinstance(expr, Reduction) else parts(expr)


def opened(expr: Expr) -> Iterator[Expr]:
    """Like `walk`, with each reduction opened, so that the subexpressions are fit to build on."""
    yield expr
    for part in open_parts(expr):
        yield from opened(part)


def map_parts(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Rebuild `expr` from its changed parts. A reduction is opened first."""
    if isinstance(expr, Reduction):
        index, body = inside(expr)
        changed = change(body)
        return expr if changed == body else expr.over(changed, index)
    old = parts(expr)
    new = tuple(map(change, old))
    if new == old:
        return expr
    if isinstance(expr, Arbitrary):
        return Arbitrary(expr.name, expr.orders, *new)
    return expr.func(*new, *expr.args[len(new) :])


def rewrite(expr: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """Replace each outermost subexpression for which `change` returns something."""
    changed = change(expr)
    return map_parts(expr, lambda part: rewrite(part, change)) if changed is None else changed


def rename(expr: Expr, indices: Mapping[Index, Expr]) -> Expr:
    """Replace free indices, all at once."""
    if isinstance(expr, Index):
        return indices.get(expr, expr)
    changes = frozenset((index, indices[index]) for index in free_indices(expr) if index in indices)
    return _renamed(expr, changes) if changes else expr


@lru_cache(CACHE_SIZE)
def _renamed(expr: Expr, changes: frozenset[tuple[Index, Expr]]) -> Expr:
    indices = dict(changes)
    args = [rename(arg, indices) for arg in expr.args]
    after = {indices.get(index, index) for index in free_indices(expr)}
    is_relettered = len(after) == len(free_indices(expr)) and all(isinstance(at, Index) for at in after)
    if isinstance(expr, Node | Tuple) or not is_relettered or (expr.is_Mul and expr.as_coeff_Mul()[1].is_Add):
        return expr.func(*args)
    # New letters give SymPy nothing to simplify, and it is slow to find that out. Only its order changes.
    if expr.is_Add or expr.is_Mul:
        count = int(args[0].is_Number)
        args[count:] = sorted(args[count:], key=_SYMPY_ORDER)
    return expr.func(*args, evaluate=False)


def resize(expr: Expr, sizes: Mapping[Expr, Expr]) -> Expr:
    """Replace sizes, both as numbers and in the indices that run over them."""

    def resized(size: Expr) -> Expr:
        if size in sizes or not isinstance(size, Size):
            return sizes.get(size, size)
        length = None if size.length is None else resize(size.length, sizes)
        return Size(size.name, size.letters, size.named, resize(size.first, sizes), length, size.above)

    indices = {index: Index(index.name, resized(index.size)) for index in expr.atoms(Index)}
    changes = {**{size: resized(size) for size in expr.atoms(Size)}, **sizes, **indices}
    return expr.xreplace({old: new for old, new in changes.items() if old != new})


@lru_cache(CACHE_SIZE)
def free_indices(expr: Expr) -> frozenset[Index]:
    if isinstance(expr, Index):
        return frozenset([expr])
    if isinstance(expr, Reduction):
        return free_indices(expr.body) - {expr.index}
    return frozenset().union(*map(free_indices, expr.args))


def in_order(indices: Iterable[Index]) -> list[Index]:
    return sorted(indices, key=lambda index: (index.name, sort_key(index.size)))


@lru_cache(CACHE_SIZE)
def sort_key(expr: Expr) -> str:
    """An arbitrary but repeatable order, much quicker than printing."""
    if not expr.args:
        return expr.name if isinstance(expr, Symbol | Str) else str(expr)
    kind = "" if isinstance(expr, Entry) else f"|{type(expr).__name__}"
    return f"{kind}({','.join(map(sort_key, expr.args))})"


@lru_cache(CACHE_SIZE)
def names(expr: Expr) -> frozenset[str]:
    """The names of the entries in `expr`, those that stand as labels included."""
    if isinstance(expr, Entry):
        return frozenset([expr.name]).union(*map(names, expr.indices))
    return frozenset().union(*map(names, expr.args))


@lru_cache(CACHE_SIZE)
def moving_names(expr: Expr) -> frozenset[str]:
    """The names that `expr` can have a slope by: not those that only select, or are held constant."""
    if isinstance(expr, Entry):
        return frozenset([expr.name])
    if isinstance(expr, Guard | Label | Stopped):
        return frozenset()
    return frozenset().union(*map(moving_names, parts(expr)))


@lru_cache(CACHE_SIZE)
def height(expr: Expr) -> int:
    """The highest number among the canonical indices bound in `expr`: how deep its reductions nest."""
    if isinstance(expr, Reduction):
        return int(expr.index.name[1:])
    return max(map(height, parts(expr)), default=0)
