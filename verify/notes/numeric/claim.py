"""A claim: two sides at a place in the document, with the definitions that are in force there."""

from functools import cached_property

from verify.notes.meaning.outline import Definition, Outline, Step, key_of
from verify.notes.meaning.ranks import Ranks
from verify.notes.meaning.terms import (
    Term,
    bare,
    free_letters,
    index,
    is_constant,
    name,
    names_in,
    number,
    walk,
)
from verify.notes.numeric.readings import Reading

NEAR = 8  # steps
_SAME_TOPIC = 30
_MOST_DEFINITIONS = 40


class Claim:
    def __init__(self, outline: Outline, step: Step, left: Term, right: Term) -> None:
        self.outline, self.step, self.left, self.right = outline, step, left, right
        self.work = 0  # terms evaluated so far, over all readings
        self.tried: set[Reading] = set()
        self.folded: dict[tuple[Definition, Definition], Term] = {}
        self._known: dict[str, tuple[list[Definition], list[Definition]]] = {}

    def definitions(self, key: str) -> tuple[list[Definition], list[Definition]]:
        """The usable definitions before and after the step, each likeliest first."""
        if key not in self._known:
            before, after = self.outline.around(key, self.step.number)
            before = sorted(
                (d for d in before if d.role != "dropped"),
                key=lambda d: d.role == "restated" and not d.is_value,
            )
            self._known[key] = before, [d for d in after if d.step.sides is not self.step.sides]
        return self._known[key]

    def is_near(self, definition: Definition, reach: int = NEAR) -> bool:
        return abs(definition.step.number - self.step.number) <= reach

    def is_defined(self, label: str) -> bool:
        return any(not definition.is_value for definition in self.definitions(label)[0])

    def is_indexed_by_definition(self, label: str) -> bool:
        return any(
            d.head.subs
            and self.is_near(d, _SAME_TOPIC)
            and any(term.label == "exp" for term in names_in(d.body))
            for d in self.definitions(label)[0][:1]
        )

    @cached_property
    def needed(self) -> list[Definition]:
        """The definitions that the likeliest reading probably uses."""
        found: list[Definition] = []
        pending, seen = [*names_in(self.left), *names_in(self.right)], set()
        while pending and len(found) < _MOST_DEFINITIONS:
            term = pending.pop(0)
            literals = tuple(part for part in (*term.upper, *term.subs) if part.kind == "number")
            if (term.label, literals) in seen:
                continue
            seen.add((term.label, literals))
            before, after = self.definitions(term.label)
            usable = [
                d
                for d in before or [d for d in after if self.is_near(d)]
                if not d.is_value and _may_match(d.head, literals)
            ]
            for definition in usable[:1]:
                found.append(definition)
                pending += names_in(definition.body)
        return found

    @cached_property
    def ranks(self) -> Ranks:
        equations = [(d.head, d.body) for d in reversed(self.needed)] + [(self.left, self.right)]
        return Ranks(self.outline, self.step.number, equations)

    @cached_property
    def parts(self) -> list[Term]:
        return [
            part for term in (self.left, self.right, *(d.body for d in self.needed)) for part in walk(term)
        ]

    @cached_property
    def labels(self) -> set[str]:
        return {part.label for part in self.parts if part.kind == "name"}

    @cached_property
    def section_start(self) -> int:
        """The row of the last heading that has some steps between it and this one."""
        first = self.step.number - self.step.place + 1
        return self.outline.document.heading_before(self.outline.steps[max(first - 1, 0)].row)

    @cached_property
    def has_ones_matrix(self) -> bool:
        """A bold 1 that is added to the identity is a matrix."""
        sums = [part for part in self.parts if part.kind == "add" and name("I") in part.parts]
        return any(name("1") in names_in(part) for part in sums)

    @cached_property
    def has_intercept(self) -> bool:
        """A term such as θ_0, which the other side may have absorbed by setting x_0 = 1."""
        counts = [
            sum(
                part.kind == "add"
                and any(item.is_variable and item.subs == (number(0),) for item in part.parts)
                for part in walk(side)
            )
            for side in (self.left, self.right)
        ]
        return min(counts) == 0 < max(counts)

    @cached_property
    def dropped_indices(self) -> list[tuple[str, int]]:
        """Letters that a name has in a definition and lacks in the step, with 0 for above and 1 for below."""
        written = [term for term in names_in(self.left) + names_in(self.right) if term.is_variable]
        return [
            (letter, level)
            for level in (0, 1)
            for letter in "in"
            if {term.label for term in written if not term.parts[level].parts}
            & {
                part.label
                for part in self.parts
                if part.kind == "name" and index(letter) in part.parts[level].parts
            }
        ]

    @cached_property
    def sandwiched(self) -> set[str]:
        """The A of a quadratic form `x^T A x`, which may be meant to be symmetric."""
        products = [[bare(factor) for factor in part.parts] for part in self.parts if part.kind == "product"]
        triples = [factors[at : at + 3] for factors in products for at in range(len(factors) - 2)]
        forms = [
            middle
            for first, middle, last in triples
            if first.kind == "transpose" and bare(first.parts[0]) == last
        ]
        return {term.label for form in forms for term in names_in(form)}

    @cached_property
    def indexed(self) -> set[str]:
        return {part.label for part in self.parts if part.kind == "name" and part.subs}

    @cached_property
    def differentiated(self) -> set[str]:
        """The names above or below in a derivative. Such an L or C is no size."""
        return {bare(side).label for part in self.parts if part.kind == "derivative" for side in part.parts}

    @cached_property
    def has_zero_index(self) -> bool:
        return any(part.kind == "name" and number(0) in part.subs for part in self.parts)

    @cached_property
    def letters(self) -> list[str]:
        letters = dict.fromkeys(free_letters(self.left) + free_letters(self.right))
        return [letter for letter in letters if letter.islower()]

    @cached_property
    def is_numeric(self) -> bool:
        """A worked example: one side is all numbers, and more than a plain 0 or 1."""
        chain = [side.term for side in self.step.sides[self.step.place :] if side.term]
        sides = [side for side in (self.left, self.right, *chain) if is_constant(side)]
        if is_constant(self.left) and is_constant(self.right):
            return True
        return any(
            part.kind == "matrix" or part.kind == "number" and part.label not in "01"
            for side in sides
            for part in walk(side)
        )

    @cached_property
    def highest_literal(self) -> int:
        subs = [sub for part in self.parts if part.kind == "name" for sub in part.subs]
        return max(
            (int(sub.label) for sub in subs if sub.kind == "number" and int(sub.label) <= 6), default=0
        )

    @cached_property
    def variables(self) -> dict[str, list[Term]]:
        """For each name that is differentiated, by what.

        If it has no definition, it is some function of those.
        """
        found: dict[str, dict[Term, None]] = {}
        for part in self.parts:
            if (
                part.kind == "derivative"
                and (of := bare(part.parts[0])).kind == "name"
                and of.label != part.parts[1].label
            ):
                found.setdefault(of.label, {})[part.parts[1]] = None
        for label, variables in found.items():
            for use in self.derivatives_nearby(label):
                is_new = all(variable.label != use.parts[1].label for variable in variables)
                if is_new and any(d.role == "premise" for d in self.definitions(key_of(use))[0]):
                    variables[use.parts[1]] = None
        return {label: [v for v in variables if v.kind == "name"] for label, variables in found.items()}

    def derivatives_nearby(self, label: str) -> list[Term]:
        uses = self.outline.uses_around(label, self.step.number, _SAME_TOPIC)
        return list(
            {
                use.parts[1].label: use
                for use in reversed(uses)
                if use.kind == "derivative" and use.parts[1].is_variable
            }.values()
        )[-10:]


def _may_match(head: Term, literals: tuple[Term, ...]) -> bool:
    own = tuple(part for part in (*head.upper, *head.subs) if part.kind == "number")
    return not own or not literals or own == literals[: len(own)]
