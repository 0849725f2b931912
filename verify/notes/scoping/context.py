"""What the document has stated so far."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice, takewhile

from derive.errors import FormulaError
from derive.meaning.choices import Key as ChoiceKey
from derive.meaning.inference import SHAPES
from derive.meaning.kinds import MATRIX, Kind
from derive.meaning.spelling import base_of, factors_of, is_transpose, written
from derive.meaning.statements import Declaring
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.definitions import Definitions
from verify.notes.scoping.densities import Densities
from verify.notes.scoping.forms import (
    has_derivative,
    has_matrix_marks,
    is_a_derivative,
    is_number,
    is_zero,
    key_of,
    keys_in,
    replaced,
    stems_in,
)
from verify.notes.scoping.outline import Line, Outline
from verify.notes.scoping.standing import Standing
from verify.notes.scoping.stated_shapes import matrices_in
from verify.notes.scoping.versions import Version

# Only the shape of a complex array is used.
_AS_REAL: dict[Node, Node] = {tree.Symbol("C", "blackboard"): tree.Symbol("R", "blackboard")}
_A_SENTENCE = 3  # words
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d]+")  # Chinese and Japanese have no spaces
_DENIAL = re.compile(
    r"((\b(not|nicht|pas)|n.t) (\w+ ){0,3}|\b(non|skew|anti|schief)[- ]?|\b(a|un|не)|[非不反])$",
    re.IGNORECASE,
)
INLINE_MATH = re.compile(r"\$([^$]*)\$")


@dataclass(frozen=True)
class Fact:
    """An equation that the document states, or has reached."""

    left: Node
    right: Node
    line: Line
    is_stationary: bool = False  # a derivative was set to zero, here or in an equation that this follows from
    is_derived: bool = False  # a test has shown that it follows from an earlier one

    @property
    def stems(self) -> frozenset[str]:
        return stems_in(self.left) | stems_in(self.right)


@dataclass
class Context:
    outline: Outline
    definitions: Definitions
    declarations: dict[tuple[str, ...], tuple[Declaring, Line]] = field(default_factory=dict)
    facts: list[Fact] = field(default_factory=list)
    # of a name that has no formula: by what
    premises: dict[Node, dict[Node, Node]] = field(default_factory=dict)
    # what each left side that is no name was said to be
    results: dict[Node, Node] = field(default_factory=dict)
    # the left sides whose result was true under a condition only
    qualified: dict[Node, Line] = field(default_factory=dict)
    # the right side of the last update of each name that was stated with a derivative
    updates: dict[Node, Node] = field(default_factory=dict)
    densities: Densities = field(default_factory=Densities)
    stated: dict[tuple[Node, Node], Line] = field(default_factory=dict)  # each equation, both ways round
    confirmed: list[tuple[Node, Node, Line]] = field(default_factory=list)  # the steps that held
    # the left side, and the kind of edit
    slips: list[tuple[Line, Node, object]] = field(default_factory=list)
    standing: Standing = field(default_factory=Standing)
    settled: dict[ChoiceKey, str] = field(default_factory=dict)
    kinds: dict[tuple[int, str], Kind] = field(default_factory=dict)  # of the arrays of each section

    def choices_at(self, line: Line) -> dict[ChoiceKey, str]:
        """Those that the document has settled. Among transposes and norms, W x is no product of numbers."""
        return self.settled | ({SHAPES: "usual"} if line.section in self._sections_with_matrices else {})

    @cached_property
    def _sections_with_matrices(self) -> set[int]:
        def is_a_sign(node: Node) -> bool:
            is_of_a_matrix = isinstance(node, tree.Symbol) and node.name in ("tr", "Tr", "trace", "det")
            return (
                is_of_a_matrix
                or is_transpose(factors_of(getattr(node, "sup", None) or tree.Number("1"))[-1])
                or (isinstance(node, tree.Group) and node.bracket == "||")
                or (
                    isinstance(node, tree.Group)
                    and node.bracket == "<"
                    and isinstance(node.body, tree.Sequence)
                )
            )

        roots = ((line.section, node) for line in self.outline.lines for node in line.nodes if node)
        return {section for section, root in roots if any(map(is_a_sign, tree.walk(root)))}

    def are_close(self, first: Line, line: Line, most: int) -> bool:
        """Whether they are in one section, and at most so many lines between share a name with the first."""
        own, between = _stems(first), self.outline.lines[first.number + 1 : line.number]
        related = (other for other in between if not own.isdisjoint(_stems(other)))
        return first.section == line.section and next(islice(related, most, None), None) is None

    def is_passed_over(self, version: Version, line: Line) -> bool:
        return self.standing.is_passed_over(version, self.definitions.candidates(version.key, line))

    def section_until(self, line: Line) -> Iterator[Line]:
        """From this line back to the start of its section."""
        lines = (self.outline.lines[number] for number in range(line.number, -1, -1))
        return takewhile(lambda other: other.section == line.section, lines)

    def has_a_sentence(self, lines: Iterable[Line]) -> bool:
        """Whether there are enough words before these lines to state a fact or to name a function."""
        words = (word for own in lines for word in _WORD.findall(INLINE_MATH.sub("", own.chain.before)))
        return len(list(islice(words, _A_SENTENCE))) == _A_SENTENCE

    def kinds_at(self, line: Line) -> dict[str, Kind]:
        found = {name: kind for (section, name), kind in self.kinds.items() if section == line.section}
        first, *others = line.nodes
        if (
            first
            and is_a_derivative(first)
            and not any(has_derivative(own) or has_matrix_marks(own) for own in others if own)
        ):
            return found  # ∂Z/∂W = A is said of matrices as if they were numbers
        return dict.fromkeys(self._stated_matrices.get(line.section, ()), MATRIX) | found

    @cached_property
    def _stated_matrices(self) -> dict[int, set[str]]:
        sections = groupby(self.outline.lines, key=lambda line: line.section)
        return {
            section: matrices_in(list(lines), section in self._sections_with_matrices)
            for section, lines in sections
        }

    def declare(self, name: Node, space: Node, line: Line) -> None:
        declaration, spelling = Declaring(name, replaced(space, _AS_REAL)), written(name)
        try:
            is_shape = isinstance(base_of(space), tree.Symbol) and declaration.lengths is not None
        except FormulaError:
            return
        if spelling and is_shape and not (spelling.above and not isinstance(spelling.above[0], tree.Group)):
            self.declarations[key_of(spelling).name] = declaration, line

    def repeated(self, left: Node, right: Node, line: Line) -> Line | None:
        """The line that has stated just this, if no name in it has been defined anew since."""
        source = self.stated.get((left, right))
        if source is None or (written(left) and (written(right) or is_number(right))):
            return None
        versions = self.definitions.needed((left, right), line, lambda v: v.line.number < line.number)
        return source if all(v.line.number <= source.number or v.restates for v in versions) else None

    def inputs(self, node: Node, line: Line) -> frozenset[str]:
        """The stems that an expression could rest on, under any definitions so far."""
        versions = self.definitions.needed(
            [node], line, lambda version: version.line.number <= line.number + 2
        )
        versions += list(self.definitions.rivals(versions, line))
        return stems_in(node).union(*(stems_in(version.body) for version in versions))

    def subjects(self, fact: Fact) -> frozenset[str]:
        """Its stems. `∇L = 0` is also about the names in the formula for L."""
        if not (is_zero(fact.right) and is_a_derivative(fact.left)):
            return fact.stems
        versions = self.definitions.needed(
            [fact.left], self._after(fact.line), lambda v: v.is_general and v.line.number <= fact.line.number
        )
        return fact.stems.union(*(stems_in(version.body) for version in versions))

    def _after(self, line: Line) -> Line:
        """No line sees its own definitions."""
        return self.outline.lines[min(line.number + 1, len(self.outline.lines) - 1)]

    def needed_before(self, nodes: Sequence[Node], line: Line) -> list[Version]:
        """The definitions so far that hold everywhere, and not at one point only."""
        return self.definitions.needed(
            nodes,
            line,
            lambda v: v.is_general and v.line.number < line.number and not self.has_lapsed(v, line),
        )

    def needed_to_solve(self, unknown: Node, nodes: Sequence[Node], line: Line) -> list[Version]:
        """As `needed_before`, but what is solved for has no formula yet, whatever it was before."""
        stems = stems_in(unknown) if written(unknown) else frozenset()
        versions = self.needed_before(nodes, line)
        return self.definitions.needed(nodes, line, lambda v: v in versions and v.key.stem not in stems)

    def has_lapsed(self, version: Version, line: Line) -> bool:
        """Whether it has since been solved for one of its names, or was the answer of another section."""
        if version.key.stem.endswith("'"):  # y′ goes with its y
            primed = self.definitions.candidates(
                version.key._replace(stem=version.key.stem.rstrip("'")), line
            )
            return any(version.line.number < v.line.number < line.number for v in primed)
        if version.parameters or version.stepped_letter:
            return False
        is_an_old_answer = version.line.section != line.section and self.is_an_answer(version)
        return is_an_old_answer or self.is_solved(version, line) or self.definitions.has_lapsed(version, line)

    def is_solved(self, version: Version, line: Line) -> bool:
        """`h = V / (π r²)` turns `V = π r² h` round, and V is a constant from then on."""
        since = (v for key in keys_in(version.body) for v in self.definitions.candidates(key, line))
        return not (version.parameters or version.stepped_letter) and any(
            version.line.number < v.line.number < line.number
            and not v.stepped_letter
            and any(map(version.key.covers, keys_in(v.body)))
            for v in since
        )

    def successor(self, version: Version, line: Line) -> Version | None:
        """The formula that this section has given the name, once the text was done with this version.

        It was, if a heading or a derivative of the name came first. Variants may stand side by side.
        """
        latest = next(iter(self.definitions.candidates(version.key, line)), version)
        is_here = (
            latest.line.section == line.section and version.line.number < latest.line.number < line.number
        )
        if not (is_here and latest.is_general and latest.key == version.key) or latest.restates:
            return None
        firsts = (
            other.nodes[0] for other in self.outline.lines[version.line.number + 1 : latest.line.number]
        )
        is_done = any(own and is_a_derivative(own) and version.key.stem in stems_in(own) for own in firsts)
        return latest if is_done or version.line.section != line.section else None

    def is_an_answer(self, version: Version) -> bool:
        """Whether it is a value, or follows an equation for its name."""
        before = (fact for fact in self.facts if fact.line.number + 1 == version.line.number)
        is_solved = any(version.key.stem in fact.stems for fact in before)
        return (version.is_value or is_solved) and not version.line.chain.given

    def is_solved_since(self, fact: Fact, line: Line, unknowns: frozenset[str] = frozenset()) -> bool:
        """Whether a line in between has given its solution. What follows that may be another case."""
        between = self.outline.lines[fact.line.number + 1 : line.number]
        given = {version.key.stem for other in between for version in self.definitions.by_line[other]}
        return not given.isdisjoint(unknowns or fact.stems)

    def says(self, pattern: re.Pattern[str], line: Line) -> bool:
        return any(map(pattern.search, self.texts_until(line)))

    def affirms(self, pattern: re.Pattern[str], line: Line) -> bool:
        return any(is_affirmed(pattern, text) for text in self.texts_until(line))

    def texts_until(self, line: Line) -> list[str]:
        """The words of the section, up to the end of this line's sentence."""
        return [*(other.chain.before for other in self.section_until(line)), line.chain.after[:200]]


def is_affirmed(quality: re.Pattern[str], text: str) -> bool:
    """Unlike the "symmetric" of "need not be symmetric" and "skew-symmetric"."""
    starts = (found.start() for found in quality.finditer(text))
    return any(not _DENIAL.search(text[max(start - 40, 0) : start]) for start in starts)


def _stems(line: Line) -> frozenset[str]:
    return frozenset().union(*(stems_in(node) for node in line.nodes if node))
