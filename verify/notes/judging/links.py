"""The steps of a chain, and what the form of each says that its author is doing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from derive.meaning import habits
from derive.meaning.derivatives import starts_a_derivative
from derive.meaning.ellipses import DOTS
from derive.meaning.spelling import factors_of, terms_of, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.findings import Verdict
from verify.notes.judging.examining import Examination
from verify.notes.judging.verdict import Role
from verify.notes.scoping.context import Context, Fact
from verify.notes.scoping.forms import (
    defined_name,
    has_derivative,
    is_a_derivative,
    is_number,
    is_probability,
    is_zero,
    key_of,
    stems_in,
    unmarked,
)
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version
from verify.notes.testing.trial import Trial

_LONGEST_SOLVING = 8  # equations between one to solve and its solution


@dataclass(frozen=True)
class Link:
    """One `=` of a line: the member at `place`, and those that are equal to it so far and can be read."""

    line: Line
    start: int
    place: int
    context: Context
    is_direct: bool = False  # from the first member, past those in between

    @cached_property
    def earlier(self) -> list[Node]:
        nodes = [node for node in self.line.nodes[self.start : self.place] if node and node != DOTS]
        return nodes[:1] if self.is_direct else nodes

    @property
    def is_readable(self) -> bool:
        return bool(self.earlier) and self.line.nodes[self.place] is not None

    @property
    def left(self) -> Node:
        return self.earlier[-1]

    @property
    def right(self) -> Node:
        node = self.line.nodes[self.place]
        assert node is not None
        return node

    @property
    def is_first(self) -> bool:
        return len(self.earlier) == 1

    @property
    def has_fresh_left(self) -> bool:
        """Whether the left side is first written here, so that no test has vouched for it."""
        before = self.earlier[:-1]
        return all((defined_name(own) or is_probability(own)) and not self.is_defined(own) for own in before)

    @property
    def is_update(self) -> bool:
        """`w = w − ...`, and `∂L/∂w = ∂L/∂w + ...` for a gradient that is gathered."""
        first, *rest = terms_of(self.right)
        is_a_store = written(self.left) or is_a_derivative(self.left)
        return self.is_first and bool(rest and is_a_store) and first == self.left

    @cached_property
    def is_among_words(self) -> bool:
        return self.context.has_a_sentence(self.context.section_until(self.line))

    @property
    def is_solved_next(self) -> bool:
        """Whether it stands alone, and the next line gives one of its names a value or a formula."""
        following = self.context.outline.lines[self.line.number + 1 :][:1]
        given = {
            v.key.stem
            for line in following
            for v in self.context.definitions.by_line[line]
            if not v.parameters
        }
        return len(self.line.nodes) == 2 and not given.isdisjoint(stems_in(self.left))

    @property
    def is_set_to_zero(self) -> bool:
        return any(node and is_zero(node) for node in self.line.nodes)

    @property
    def following(self) -> Node | None:
        members, after = self.line.chain.members, self.place + 1
        return self.line.nodes[after] if after < len(members) and members[after].relation == "=" else None

    def examination(self, left: Node, right: Node) -> Examination:
        """Of these sides, in this step's place."""
        is_approximate = self.line.chain.members[self.place].relation == "approx"
        return Examination(left, right, self.line, self.context, is_approximate)

    @property
    def versions(self) -> list[Version]:
        """The definitions that this line gives."""
        return self.context.definitions.by_line[self.line]

    @cached_property
    def named(self) -> Node | None:
        """The name that the step would give a meaning."""
        if all(defined_name(node) or is_probability(node) for node in self.earlier):
            return self.left
        is_new = any(version.left is self.right for version in self.versions) and not self.is_defined(
            self.right
        )
        return self.right if is_new else None

    def is_defined(self, name: Node) -> bool:
        spelling = defined_name(name)
        if spelling is None or is_probability(name):
            return name in self.context.results
        key = next((version.key for version in self.versions if version.left is name), key_of(spelling))
        return any(
            v.line.number < self.line.number for v in self.context.definitions.candidates(key, self.line)
        )

    @cached_property
    def is_alias(self) -> bool:
        """Whether the left side is a name for a derivative: δ, once it is brought in as one, or y′."""
        if self.named is self.left and isinstance(self.left, tree.Prime):
            return self._is_a_slope(self.left.base)
        versions = self.context.needed_before([self.left], self.line) if self.named is self.left else []
        own = versions[-1] if versions and stems_in(versions[-1].left) == stems_in(self.left) else None
        return own is not None and is_a_derivative(own.body) and own.line.section == self.line.section

    def _is_a_slope(self, primed: Node) -> bool:
        """y′ just after `y = ...` in x, with no name that y lacks. Other primes only mark a second y."""
        while isinstance(primed, tree.Prime):
            primed = primed.base
        versions = self.context.needed_before([primed], self.line)
        own = next((v for v in versions if factors_of(v.left)[0] == primed), None)
        if own is None or is_number(self.right) or not self.context.are_close(own.line, self.line, 2):
            return False
        has_a_variable = len(own.parameters) == 1 if own.parameters else "x" in stems_in(own.body)
        return has_a_variable and stems_in(self.right) <= stems_in(own.body) | {own.key.stem}

    @cached_property
    def equation(self) -> Fact | None:
        """The equation just before, if the left side is one of its unknowns."""
        is_a_next_guess = any(isinstance(part, tree.Add) for part in tree.walk(self.left))  # x_{k+1}
        spelling = written(self.left) if self.named is self.left and not is_a_next_guess else None
        unknowns = {spelling.stem, re.sub(r"^\\hat\{(.*)\}$", r"\1", spelling.stem)} if spelling else set()
        for fact in self.context.facts[:-3:-1] if unknowns else ():
            is_marked = unmarked(self.left) != self.left
            about = self.context.subjects(fact) if is_marked else fact.stems
            if unknowns & about and self.context.are_close(fact.line, self.line, _LONGEST_SOLVING):
                return fact
        return None

    @property
    def is_anew(self) -> bool:
        """Whether it names something for the first time, or with inputs that the old formula lacks."""
        context, line = self.context, self.line
        if self.named is None or self.equation or self.is_alias:
            return False
        if not self.is_defined(self.named):
            return True
        if is_number(self.right):  # a value of its own, unless the old formula has values to put in
            old = context.definitions.needed([self.left], line, lambda v: v.line.number < line.number)
            return not old or old[-1].is_value or not any(version.is_value for version in old)
        defined = {version.key.stem for version in context.needed_before([self.right], line)}
        known = context.inputs(self.left, line) | stems_in(context.results.get(self.left, self.left))
        return not context.inputs(self.right, line) - defined <= known | habits.COUNTS

    @cached_property
    def role(self) -> Role:
        left, right = self.left, self.right
        if self.named is not None:
            return "derivative" if self.is_alias else "naming"
        if is_number(left) and is_number(right):
            return "arithmetic"
        is_chain_rule = all(map(starts_a_derivative, factors_of(left))) and not has_derivative(right)
        if (is_a_derivative(left) or (is_chain_rule and is_a_derivative(self.earlier[0]))) and not is_zero(
            right
        ):
            return "derivative"
        is_alone = self.is_first and not (self.start and stems_in(right) <= stems_in(left))
        return "lone" if is_alone or is_number(left) or is_number(right) else "link"


@dataclass
class Judged:
    link: Link
    verdict: Verdict
    message: str
    success: Trial | None = None
    against: Node | None = None  # what the right side was compared with
    failure: Trial | None = None  # of a step that was let pass

    @property
    def left_place(self) -> int:
        """That of the member before, unless the verdict is on an earlier one."""
        link = self.link
        places = (
            k for k in range(link.start, link.place) if self.against and link.line.nodes[k] is self.against
        )
        return next(places, link.place - 1)


def links(line: Line, context: Context) -> Iterator[Link]:
    """`≈` is judged only before a number. Any other relation starts the chain afresh."""
    start = 0
    for place, member in enumerate(line.chain.members[1:], 1):
        node = line.nodes[place]
        if member.relation not in ("=", ":=") and not (
            member.relation == "approx" and node and is_number(node)
        ):
            start = place
        elif node != DOTS:
            yield Link(line, start, place, context)
