"""Axes, and the indices that run along them."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import count
from threading import RLock
from typing import Any, Self
from weakref import WeakValueDictionary

from sympy import Expr, Integer, S, Symbol

from derive.core.memory import memoized


class Unique:
    """Equal ones are one object, which a dictionary finds without SymPy's slow `hash` and `==`."""

    __slots__ = ()
    __hash__, __eq__, __ne__ = object.__hash__, object.__eq__, object.__ne__


def once_each(build: Callable[..., Any]) -> Callable[..., Any]:
    """Build a `Unique` only if none from these arguments is alive."""
    alive: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
    lock = RLock()

    @memoized
    def find(*arguments: Any) -> Any:
        with lock:
            return alive.setdefault(arguments, build(*arguments))

    return find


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
        build: Any = _shared_size if cls is Size else _size  # a subclass goes on to change it
        return build(cls, name, letters, named, first, length, above)

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.letters, self.named, self.first, self.length, self.above), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        length = S.Zero if self.length is None else self.length
        return self.name, self.letters, self.named, self.first, length, self.above


def _size(kind: Any, name: str, *traits: Any) -> Any:
    size = Symbol.__xnew__(kind, name, positive=True, integer=True)
    size.letters, size.named, size.first, size.length, size.above = traits
    return size


_shared_size = lru_cache(4096)(_size)  # never forgotten: a twin of a size is slow to compare with it


def first_of(size: Expr) -> Expr:
    """The number of an axis's first entry."""
    return size.first if isinstance(size, Size) else S.One


def last_of(size: Expr) -> Expr:
    return first_of(size) + size - 1


class Index(Unique, Symbol):
    """An index that runs along `size`, a `Size` or an integer. It may also stand as a number."""

    __slots__ = ("__weakref__", "size")
    size: Expr

    def __new__(cls, name: str, size: Expr | int) -> "Index":
        return _index(name, Integer(size) if isinstance(size, int) else size)

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.size), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.size

    @property
    def is_fresh(self) -> bool:
        """Whether it has no letter yet."""
        return self.name.startswith("~")


@once_each
def _index(name: str, size: Expr) -> Index:
    index = Symbol.__xnew__(Index, name)
    index.size = size
    return index


_serial = count()


def fresh(size: Expr) -> Index:
    """An index that occurs nowhere else. Later ones sort after earlier ones."""
    return Index(f"~{next(_serial):012}", size)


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
