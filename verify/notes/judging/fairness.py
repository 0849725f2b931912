"""Which conditions a step may rely on.

A swapped index is always true at i = j, so the document must show a case.
"""

from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import combinations

from verify.notes.meaning.outline import key_of
from verify.notes.meaning.terms import NONE, Term, bare, free_letters, names_in, walk
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.readings import Choice, Reading, conditions
from verify.notes.reading.document import Case

_CASE_REACH = 40  # lines for which a stated case stays in force, unless another replaces it
_ABOUT_TRUE_CLASS = {"true class", "other class", "label", "other label"}
_ABOUT_LABELS = {"sums to one", "columns sum to one", "one-hot", "binary"} | _ABOUT_TRUE_CLASS
_ONE_ANSWER = {"rank", "definition", "standard function"}
_MOST_CONDITIONS = 3


class Fairness:
    def __init__(self, claim: Claim, is_lenient: bool = False) -> None:
        """`is_lenient` admits conditions that may be stated in words only.

        It is for steps that no edit repairs.
        """
        self.claim, self.is_lenient, self.document = claim, is_lenient, claim.outline.document

    def cases(self, letters: list[str]) -> list[Choice]:
        found: list[Choice] = []
        for pair in combinations(sorted(letters), 2):
            if set(pair) not in self._covered:
                shown = self._shown(pair)
                if set(pair) <= set(free_letters(self.claim.step.sides[0].term or NONE)):
                    implied = {True, False} if self.is_lenient else self._from_sisters
                    shown |= implied - {True} if shown and not self.is_lenient else implied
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
        heading = self.document.heading_before(first)
        before = [case for case in nearby if heading <= case.row < first]
        place = step.number + len(step.sides) - step.place
        following = [other for other in self.claim.outline.steps[place : place + 1] if other.chain.displayed]
        limit = max(following[0].sides[0].member.row - 1, end) if following else end + 4
        after = [case for case in nearby if last < case.row <= limit]
        return [case for case in before if case.row >= before[-1].row - 1] + after

    @cached_property
    def _from_sisters(self) -> set[bool]:
        """A nearby equation for the same derivative covers one case, which leaves the other to this one."""
        step, found = self.claim.step, set()
        own = step.sides[0].term or NONE
        for other in self.claim.outline.steps[max(step.number - 12, 0) : step.number + 13]:
            head, last = other.sides[0].term or NONE, other.sides[-1].term
            if other.sides is step.sides or not last or not _subject(own) or _subject(head) != _subject(own):
                continue
            if len(free_letters(head)) < len(free_letters(own)):
                found.add(False)
            elif not any(part.kind == "cases" or part.label == "delta" for part in walk(last)):
                is_diagonal = any(part.kind == "add" for part in walk(last))
                found.add(not is_diagonal)
        return found

    @cached_property
    def _covered(self) -> list[set[str]]:
        """The pairs of letters for which the step itself tells the two cases apart, with a δ or with
        cases."""
        parts = list(walk(self.claim.right))
        ranges = [part.parts[3] for part in parts if part.kind == "sum"]
        tests = [part for part in parts if part.kind == "compare" or part[:2] == ("name", "delta")]
        return [set(free_letters(test)) for test in tests if test not in ranges]

    def allows(self, reading: Reading, choice: Choice) -> bool:
        kind, subject = choice[0], choice[1:]
        if any(_exclude_each_other(choice, other) for other in reading):
            return False
        if len(conditions(reading | {choice})) > _MOST_CONDITIONS:
            return False
        if kind in _ABOUT_TRUE_CLASS:
            return self.is_lenient or self._shows_true_class(str(subject[0]), str(subject[1]))
        if kind == "unmarked dot":  # an author who writes transposes means them
            return all(part.kind != "transpose" for part in self.claim.parts)
        if kind == "stacked in a row":
            return ("stacked",) in reading
        if kind == "one example":
            sums = {part.label for part in walk(self.claim.right) if part.kind == "sum"}
            return (
                self.is_lenient
                and subject[0] not in sums
                and not any(part.kind == "sum" for part in walk(self.claim.left))
            )
        if self.is_lenient:
            return True
        if kind in ("binary", "one-hot"):
            return any(part.kind == "compare" and part.parts[1].kind == "number" for part in self.claim.parts)
        return kind != "example" or bool(self.claim.highest_literal)

    def _shows_true_class(self, label: str, letter: str) -> bool:
        claim, rows = self.claim, self.document.one_hot_entries
        is_stated = bisect_right(rows, claim.step.row + 2) > bisect_left(rows, claim.step.row - 8)
        is_gone = all(term.label != label for term in names_in(claim.right))
        return is_stated or is_gone or letter not in free_letters(claim.left)


def _exclude_each_other(one: Choice, other: Choice) -> bool:
    if {one[0], other[0]} == {"equal", "unequal"}:
        return one[1:] == other[1:]
    is_same_question = {one[0], other[0]} <= _ABOUT_LABELS or (one[0] == other[0] and one[0] in _ONE_ANSWER)
    return is_same_question and one[1:2] == other[1:2]


def _subject(head: Term) -> str:
    """What a derivative is about, whatever its indices."""
    return key_of(bare(head)) if bare(head).kind == "derivative" else ""
