"""The values at which free indices are tested, and the indices that may be summed implicitly."""

import random
from functools import cache, lru_cache
from itertools import combinations

from verify.notes.meaning.terms import (
    Term,
    free_letters,
)


@cache
def patterns(count: int) -> list[tuple[int, ...]]:
    """Values for `count` indices: all apart, all equal, each pair equal, and some at random."""
    apart = tuple(place % 3 + 1 for place in range(count))
    found = [apart, (2,) * count, tuple(4 - value for value in apart), (1,) * count, (3,) * count]
    if count > 1:
        found.append(tuple(value % 3 + 1 for value in apart))
    if count > 2:
        found += [
            tuple(1 if place in pair else 2 + place % 2 for place in range(count))
            for pair in combinations(range(min(count, 5)), 2)
        ]
        generator = random.Random(count)
        found += [tuple(generator.choices((1, 2), k=count)) for _ in range(count)]
    return list(dict.fromkeys(found))


@lru_cache(16)
def summable(side: Term, other: Term) -> list[str]:
    return [
        letter
        for letter in free_letters(side)
        if letter not in free_letters(other) and _is_repeated(letter, side)
    ]


def _is_repeated(letter: str, term: Term) -> bool:
    if letter not in free_letters(term):
        return False
    if term.kind == "product" and sum(letter in free_letters(factor) for factor in term.parts) > 1:
        return True
    return any(_is_repeated(letter, part) for part in term.parts)
