"""A condition on the inputs or the indices of a step, and whether it makes the step true."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from sympy import Expr

from verify.notes.testing.points import Draw, Shaper
from verify.notes.testing.rows import Row
from verify.notes.testing.trial import Trial

Case = tuple[frozenset[str], bool]  # two index letters, and whether they are equal
PAST_KINKS = [(1.5, 3.0), (-2.0, 2.0)] * 2  # small positive numbers all lie on one branch of a hinge


@dataclass(frozen=True)
class Condition:
    text: str
    fits: bool  # whether it is an ordinary thing to take for granted, of names like these
    shapers: Mapping[str, Shaper] = field(default_factory=dict)
    counts: Mapping[str, Expr] = field(default_factory=dict)
    selects: Callable[[Row], bool] = lambda row: True
    stated_by: re.Pattern[str] | None = None
    needs_words: bool = False  # nobody takes it for granted
    case: Case | None = None
    is_square: bool = False  # all axes are equally long

    def rows(self, trial: Trial, points: int) -> Iterator[Row]:
        is_shaped = self.shapers or self.counts
        found = (
            trial.positive_rows(self.shapers, self.counts, points, self.is_square)
            if is_shaped
            else (trial.first_rows, trial.other_rows)
        )
        return (row for rows in found for row in rows if self.selects(row))

    def rescues(self, trial: Trial) -> bool:
        says_something = False
        for row in chain(self.rows(trial, 3), self._rows_past_kinks(trial)):
            if not row.agrees:
                return False
            says_something |= bool(trial.right.is_Number or abs(row.left) > row.slack)
        return says_something

    def _rows_past_kinks(self, trial: Trial) -> Iterator[Row]:
        if not (self.shapers and trial.has_branches) or trial.gaps:
            return
        lengths = (3,) if self.is_square else (3, 2, 4)
        for seed, (low, high) in enumerate(PAST_KINKS):
            draw = Draw(low, high, lengths, shapers=self.shapers, counts=self.counts)
            yield from filter(self.selects, trial.rows_at(draw, seed))
