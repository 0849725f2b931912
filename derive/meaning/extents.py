"""The stretch of an axis, and the name and the letters that each gets in the end."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count, cycle
from typing import NamedTuple

from sympy import Expr, Integer

from derive.core.names import python_name
from derive.core.nodes import Size

_HAVE_CAPITALS = frozenset("bcdklmnt")  # t runs to T


class Extent(NamedTuple):
    first: Expr
    length: Expr

    @property
    def last(self) -> Expr:
        return self.first + self.length - 1


def _has_a_name(length: Expr) -> bool:
    return length.is_Integer or (isinstance(length, Size) and length.named)


def name_sizes(
    letters: Mapping[Extent, Collection[str]],
    above: Mapping[Extent, str],
    aliases: Mapping[Expr, Expr],
    named: Sequence[Size],
    taken_names: Iterable[str],
) -> tuple[dict[Expr, Expr], dict[Extent, Expr]]:
    """The final size for each length and for each extent. `letters` are the indices seen on each extent."""
    used = {letter for own in letters.values() for letter in own}
    taken = {python_name(name) for name in (*taken_names, *used, *(size.name for size in named))}
    spare = cycle([letter for letter in "ijklrst" if letter not in taken] or ["i"])
    final: dict[Expr, Expr] = {}
    by_extent: dict[Extent, Expr] = {}

    def in_final_sizes(expr: Expr) -> Expr:
        for size in expr.atoms(Size) - final.keys():
            final[size] = Size(size.name) if size.named else Size(new_name(), named=False)
        return expr.xreplace(final)

    def capitals(own: Collection[str]) -> list[str]:
        return [letter.upper() for letter in own if letter in _HAVE_CAPITALS and letter.upper() not in taken]

    # Most capitals mean something in the field, so a size that no index names gets a neutral name.
    nameless = [e for e, own in letters.items() if not (capitals(own) or _has_a_name(e.length))]
    neutral = [letter for letter in "nd" if letter not in taken]
    if len(nameless) > len(neutral):
        stem = next((letter for letter in "ndm" if letter not in taken), "N")
        neutral = [f"{stem}_{{{number}}}" for number in range(1, len(letters) + len(taken) + 1)]

    def new_name(own: Collection[str] = ()) -> str:
        spares = (f"N_{{{number}}}" for number in count(1))
        name = next(n for n in chain(capitals(own), neutral, spares) if python_name(n) not in taken)
        taken.add(python_name(name))
        return name

    for extent in sorted(letters, key=lambda e: (not isinstance(e.length, Size), not e.first.is_number)):
        first, length = extent
        if length.is_Integer and first == 1:
            by_extent[extent] = Integer(length)
            continue
        alias = next((name for name, value in aliases.items() if (value - length).expand() == 0), None)
        is_free = isinstance(length, Size) and length not in final and not first.has(length)
        owner = length if is_free else alias
        is_named = owner is not None and owner.named
        by_extent[extent] = size = Size(
            owner.name if owner is not None and is_named else new_name(letters[extent]),
            tuple(letters[extent] or [next(spare)]),
            is_named,
            in_final_sizes(first),
            None if is_free else in_final_sizes(length),
            above.get(extent, ""),
        )
        if owner is not None:
            final[owner] = size
    final |= {name: in_final_sizes(value) for name, value in aliases.items() if name not in final}
    return final, by_extent
