"""The stretch of an axis, and the name and the letters that each gets in the end."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from sympy import Expr, Integer

from derive.core.names import python_name, unused
from derive.core.nodes import Size


class Extent(NamedTuple):
    first: Expr
    length: Expr

    @property
    def last(self) -> Expr:
        return self.first + self.length - 1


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

    def new_name() -> str:
        taken.add(name := unused([*"nNMKDHB", f"n_{len(taken)}"], taken, "n"))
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
            owner.name if owner is not None and is_named else new_name(),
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
