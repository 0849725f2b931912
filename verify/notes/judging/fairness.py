"""Which conditions a step may rely on. A swapped index is always true at i = j, so the document must show a case."""

from bisect import bisect_left, bisect_right
from itertools import combinations

from verify.notes.meaning.outline import key_of
from verify.notes.meaning.terms import Term, bare, free_letters, names_in, walk
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Choice, Reading, conditions
from verify.notes.reading.document import Case

_CASE_REACH = 40  # lines for which a stated case stays in force, unless another replaces it
_ABOUT_LABELS = (
    "sums to one",
    "columns sum to one",
    "one-hot",
    "binary",
    "true class",
    "other class",
    "label",
    "other label",
)
_MOST_CONDITIONS = 3


class Fairness:
    def __init__(self, claim: Claim, is_lenient: bool = False) -> None:
        """`is_lenient` admits conditions that may be stated in words only. It is for steps that no edit repairs."""
        self.claim, self.is_lenient, self.document = claim, is_lenient, claim.outline.document

    def cases(self, letters: list[str]) -> list[Choice]:
        found: list[Choice] = []
        for pair in combinations(sorted(letters), 2):
            if not self._covers_both_cases(set(pair)):
                shown, implied = self._shown(pair), self._from_sisters()
                shown = {True, False} if self.is_lenient else shown | (implied - {True}) if shown else implied
                found += [("equal" if equal else "unequal", *pair) for equal in sorted(shown)]
        return found

    def cases_in_force(self) -> Reading:
        shown = {case[1:]: self._shown(case[1:]) for case in self.cases(self.claim.letters)}
        return frozenset(
            ("equal" if True in kinds else "unequal", *pair)
            for pair, kinds in shown.items()
            if len(kinds) == 1
        )

    def _shown(self, pair: Choice) -> set[bool]:
        return {case.equal for case in self._stated(frozenset(map(str, pair)))}

    def _stated(self, letters: frozenset[str]) -> list[Case]:
        """The relations on the step's own lines; failing those, the last before it and any just after it."""
        step, cases = self.claim.step, self.document.cases
        first, last = step.left.member.row if step.place == 1 else step.row, step.right.member.last_row
        end = step.sides[-1].member.last_row
        start, stop = (
            bisect_left(cases, row, key=lambda case: case.row) for row in (first - _CASE_REACH, end + 4)
        )
        nearby = [case for case in cases[start:stop] if case.letters == letters]
        if own := [case for case in nearby if first <= case.row <= last]:
            return own
        headings = self.document.headings
        heading = max(headings[: bisect_right(headings, first)][-1:], default=0)
        before = [case for case in nearby if heading <= case.row < first]
        steps = self.claim.outline.steps[step.number + len(step.sides) - step.place :][:1]
        next_row = min(
            (following.sides[0].member.row - 1 for following in steps if following.chain.displayed),
            default=end + 4,
        )
        after = [case for case in nearby if last < case.row <= max(next_row, end)]
        return [case for case in before if case.row >= before[-1].row - 1] + after

    def _from_sisters(self) -> set[bool]:
        """A nearby equation for the same derivative, with another right side, shows that there are two cases."""
        step, steps = self.claim.step, self.claim.outline.steps
        own = _subject(step.sides[0].term)
        found = set()
        for other in steps[max(step.number - 12, 0) : step.number + 13]:
            head, last = other.sides[0].term, other.sides[-1].term
            if (
                other.place == 1
                and other.sides is not step.sides
                and head
                and last
                and own
                and _subject(head) == own
            ):
                if len(free_letters(head)) < len(free_letters(step.sides[0].term or head)):
                    found.add(False)
                elif not any(part.kind == "cases" or part.label == "delta" for part in walk(last)):
                    is_diagonal = any(part.kind == "add" for part in walk(last))
                    found.add(not is_diagonal)
        return found

    def _covers_both_cases(self, pair: set[str]) -> bool:
        for part in walk(self.claim.right):
            if (part.kind == "compare" or part.kind == "name" and part.label == "delta") and set(
                free_letters(part)
            ) == pair:
                return not any(
                    binder.kind == "sum" and part in binder.parts for binder in walk(self.claim.right)
                )
        return False

    def allows(self, reading: Reading, choice: Choice) -> bool:
        kind, subject = choice[0], choice[1:]
        for other in reading:
            if subject[:1] == other[1:2] and (
                kind in _ABOUT_LABELS
                and other[0] in _ABOUT_LABELS
                or kind == other[0] in ("rank", "definition", "standard function")
            ):
                return False
            if {kind, other[0]} == {"equal", "unequal"} and subject == other[1:]:
                return False
        if len(conditions(reading | {choice})) > _MOST_CONDITIONS:
            return False
        if kind in ("true class", "other class", "label", "other label"):
            return self.is_lenient or self._shows_true_class(str(subject[0]), str(subject[1]))
        if kind == "one example":
            sums = {part.label for part in walk(self.claim.right) if part.kind == "sum"}
            return (
                self.is_lenient
                and subject[0] not in sums
                and not any(part.kind == "sum" for part in walk(self.claim.left))
            )
        if self.is_lenient:
            return True
        if kind == "binary":
            return any(part.kind == "compare" and part.parts[1].kind == "number" for part in self.claim.parts)
        return bool(self.claim.highest_literal) if kind == "example" else kind != "one-hot"

    def _shows_true_class(self, label: str, letter: str) -> bool:
        claim, rows = self.claim, self.document.one_hot_entries
        is_stated = bisect_right(rows, claim.step.row + 2) > bisect_left(rows, claim.step.row - 8)
        is_gone = all(term.label != label for term in names_in(claim.right))
        return is_stated or is_gone or letter not in free_letters(claim.left)


def _subject(head: Term | None) -> str:
    """What a derivative is about, whatever its indices."""
    if head is None or bare(head).kind != "derivative":
        return ""
    return key_of(bare(head))
