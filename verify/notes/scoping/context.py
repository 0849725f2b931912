"""What the document has stated so far, and the sets of statements under which a step can be read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.choices import Key as ChoiceKey
from derive.meaning.inference import SHAPES
from derive.meaning.kinds import Kind
from derive.meaning.scripts import Evidence
from derive.meaning.spelling import base_of, factors_of, is_transpose, letters_in, stem, written
from derive.meaning.statements import Declaring, Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.definitions import Definitions, Version, for_layers
from verify.notes.scoping.densities import Densities
from verify.notes.scoping.forms import (
    Key,
    calls_in,
    has_derivative,
    is_number,
    key_of,
    keys_in,
    replaced,
    stems_in,
    uses_in,
)
from verify.notes.scoping.lean import lean
from verify.notes.scoping.outline import Line, Outline, derivatives_in
from verify.notes.scoping.ties import as_components, as_entries, as_one_example, through_variables

_MOST_RIVALS = 3
_MOST_FACTS = 3
_FACT_LIFE = 12  # equations


@dataclass(frozen=True)
class Fact:
    """An equation that the document states, or has reached."""

    left: Node
    right: Node
    line: Line
    is_stationary: bool = False  # a derivative was set to zero, here or in an equation that this follows from


@dataclass(frozen=True, eq=False)
class Setting:
    """The statements to read a step under. Its own equation is the first."""

    statements: Statements
    versions: tuple[Version, ...] = ()
    facts: tuple[Fact, ...] = ()
    omits: bool = False  # some name in it has a definition that is left out
    is_lean: bool = False  # it has only the definitions that link the sides
    is_likely: bool = True  # and not only possible: it may confirm a step, and fault one too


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
    densities: Densities = field(default_factory=Densities)
    stated: dict[tuple[Node, Node], Line] = field(default_factory=dict)  # each equation, both ways round
    # the left side, and the kind of edit
    slips: list[tuple[Line, Node, object]] = field(default_factory=list)
    settled: dict[ChoiceKey, str] = field(default_factory=dict)
    kinds: dict[tuple[int, str], Kind] = field(default_factory=dict)  # of the arrays of each section

    def choices_at(self, line: Line) -> dict[ChoiceKey, str]:
        """Those that the document has settled. Among transposes and norms, W x is no product of numbers."""
        near = self.outline.lines[max(0, line.number - 6) : line.number + 4]
        nodes = [
            part
            for other in near
            if other.section == line.section
            for node in other.nodes
            if node
            for part in tree.walk(node)
        ]
        has_matrices = any(
            is_transpose(getattr(node, "sup", None)) or getattr(node, "bracket", "") == "||" for node in nodes
        )
        return self.settled | ({SHAPES: "usual"} if has_matrices else {})

    def kinds_at(self, line: Line) -> dict[str, Kind]:
        return {name: kind for (section, name), kind in self.kinds.items() if section == line.section}

    def declare(self, name: Node, space: Node, line: Line) -> None:
        declaration, spelling = Declaring(name, space), written(name)
        try:
            is_shape = isinstance(base_of(space), tree.Symbol) and declaration.lengths is not None
        except FormulaError:
            return
        if spelling and is_shape and not (spelling.above and not isinstance(spelling.above[0], tree.Group)):
            self.declarations[key_of(spelling).name] = declaration, line

    def settings(self, left: Node, right: Node, line: Line) -> Iterator[Setting]:
        """Those with fewer statements first. A step that holds under any of them holds."""
        sides = self.densities.written_out(left), self.densities.written_out(right)
        is_calculus = any(map(has_derivative, sides))
        variables = {key.name for side in sides for _, by in derivatives_in(side) for key in keys_in(by)}

        def is_general(version: Version) -> bool:
            is_in_force = version.line.number < line.number or (
                version.is_attached_to(line) and version.key.name not in variables
            )
            return is_in_force and version.is_general and not self.definitions.has_lapsed(version, line)

        def is_usable(version: Version) -> bool:
            is_at_a_point = version.is_value or version.is_solution or version.line.number > line.number
            return version.is_readable and not (
                is_at_a_point and version.key.name in variables and not is_number(right)
            )

        usual = self.definitions.needed(sides, line, is_general)
        omits = any(
            not v.is_readable
            for v in self.definitions.needed(sides, line, lambda v: v.line.number < line.number)
        )
        if usual and not is_calculus and stems_in(left) == stems_in(right):
            yield self.setting(sides, line, [], omits=True)
        yield (whole := self.setting(sides, line, usual, omits=omits))
        outputs = {of for side in sides for of, _ in derivatives_in(side) if of}
        fewest = lean(usual, sides, variables, partial(_is_near, line=line))
        if len(fewest) < len(usual) and (fewest or is_calculus):
            yield replace(self.setting(sides, line, fewest, omits=omits), is_lean=True)
        if others := self._other_forms(sides, outputs, usual, line):
            versions = self.definitions.needed(sides, line, is_general, others)
            yield (whole := self.setting(sides, line, versions, omits=omits))
        if components := as_components(whole.statements):
            yield replace(whole, statements=components)
        for tied in filter(None, (tie(whole.statements) for tie in (as_entries, as_one_example))):
            yield replace(whole, statements=tied, is_likely=False)
        earlier = self.definitions.needed(sides, line, lambda v: is_usable(v) and v.line.number < line.number)
        if set(earlier) - set(usual):
            yield replace(
                self.setting(sides, line, earlier, omits=omits), is_likely=is_number(right) or is_number(left)
            )
        if set(readable := self.definitions.needed(sides, line, is_usable)) - {*usual, *earlier}:
            yield replace(self.setting(sides, line, readable, omits=omits), is_likely=False)
        for rival in list(self.definitions.rivals(usual, line))[:_MOST_RIVALS]:
            yield replace(
                self.setting(sides, line, self.definitions.needed(sides, line, is_general, [rival])),
                is_likely=False,
            )
        direct = [v for v in usual if any(v.key.covers(key) for side in sides for key in keys_in(side))]
        if direct not in (usual, fewest):
            yield self.setting(sides, line, direct, omits=True)
        if usual and fewest and (is_calculus or stems_in(left) != stems_in(right)):
            yield self.setting(sides, line, [], omits=True)

    def _other_forms(
        self, sides: Sequence[Node], outputs: set[Node], usual: list[Version], line: Line
    ) -> list[Version]:
        """The formulas that chains of definitions end with, and h_θ where the text calls plain h."""
        lasts = self.definitions.last_forms(usual)
        roots = [*sides, *(version.body for version in (*usual, *lasts))]
        called = (use for root in roots for use in calls_in(root) if use.brackets or use.node in outputs)
        return [*filter(None, (self.definitions.labelled(use, line) for use in called)), *lasts]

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

    def could_be_equal(self, left: Node, right: Node, line: Line) -> bool:
        """False if each side has a name that nothing links to the other. That needs no reading."""
        if has_derivative(left) or has_derivative(right) or self.as_stated(left, right, line):
            return True
        left, right = self.densities.written_out(left), self.densities.written_out(right)
        defined = {
            version.key.stem for version in self.definitions.needed((left, right), line, lambda version: True)
        }
        ours, theirs = (
            {name.lower() for name in self.inputs(side, line) - defined - habits.COUNTS}
            for side in (left, right)
        )
        return not (ours - theirs and theirs - ours) or bool(self._facts_about(left, right, line))

    def as_stated(self, left: Node, right: Node, line: Line) -> Setting | None:
        """With the earlier results put in, right or not: a slip is wrong once, where it enters."""
        sides = replaced(left, self.results), replaced(right, self.results)
        if sides == (left, right):
            return None
        versions = self.definitions.needed(
            sides, line, lambda v: v.is_readable and not (v.is_value or v.is_solution)
        )
        return self.setting(sides, line, versions)

    def needed_before(self, nodes: Sequence[Node], line: Line) -> list[Version]:
        """The definitions so far that hold everywhere, and not at one point only."""
        return self.definitions.needed(nodes, line, lambda v: v.is_general and v.line.number < line.number)

    def _facts_about(self, left: Node, right: Node, line: Line) -> list[Fact]:
        """The last few equations that have no name beside the step's, or have all of them."""
        own = stems_in(left) | stems_in(right)
        stems = own.union(*(stems_in(version.body) for version in self.needed_before((left, right), line)))
        found: dict[tuple[Node, Node], Fact] = {}
        for fact in reversed(self.facts):
            about = (stems_in(fact.left) | stems_in(fact.right)) - {"I"}
            is_near = fact.line.section == line.section and line.number - fact.line.number < _FACT_LIFE
            is_lasting = fact.line.chain.assumed or fact.line.chain.given or len(about) == 1
            if about and (
                (is_near and own - habits.COUNTS - {"I"} <= about)
                or ((is_near or is_lasting) and about <= stems)
            ):
                found.setdefault((fact.left, fact.right), fact)
        return list(found.values())[:_MOST_FACTS]

    def with_facts(self, left: Node, right: Node, line: Line) -> Iterator[Setting]:
        """With the last equation that bears on the step, then with the one before, then with all."""
        facts = self._facts_about(left, right, line)
        for group in [*([fact] for fact in facts[:2]), *[facts] * (len(facts) > 1)]:
            sides = [left, right, *(side for fact in group for side in (fact.left, fact.right))]
            yield self.setting((left, right), line, self.needed_before(sides, line), group)

    def setting(
        self,
        sides: Sequence[Node],
        line: Line,
        versions: list[Version],
        facts: Sequence[Fact] = (),
        omits: bool = False,
    ) -> Setting:
        equations = [sides, *((fact.left, fact.right) for fact in facts)]
        nodes = [side for equation in equations for side in equation]
        roots = [*nodes, *(version.body for version in versions)]
        uppers = (
            part.upper for root in roots for part in tree.walk(root) if isinstance(part, tree.BigOperator)
        )
        counts = {Key(name, (), ()) for upper in uppers for name in letters_in(upper)}
        omits |= any(version.key in counts and not version.is_value for version in versions)
        versions = [version for version in versions if version.key not in counts]
        definitions, labels = for_layers(versions, nodes)
        definitions = [Defining(own.left, self.densities.written_out(own.body)) for own in definitions]
        definitions = through_variables(definitions, [by for node in nodes for _, by in derivatives_in(node)])
        defined = {version.key.stem for version in versions}
        for name in dict.fromkeys(
            of for node in nodes for of, _ in derivatives_in(node) if of in self.premises
        ):
            if stems_in(name).isdisjoint(defined) and _is_only_differentiated(name, nodes):
                stand_in = _from_premises(name, self.premises[name])
                more = self.definitions.needed(
                    [stand_in.body], line, lambda v: v.is_readable and not v.is_value
                )
                definitions += [
                    stand_in,
                    *(Defining(v.left, v.body) for v in more if v.key.stem not in defined | stems_in(name)),
                ]
                defined |= {version.key.stem for version in more}
        nodes += [node for definition in definitions for node in (definition.left, definition.body)]
        names = {key.name for node in nodes for key in keys_in(node)}
        taken = defined | {use.stem for node in nodes for use in uses_in(node) if use.is_bold}
        declared = [
            replace(declaration, space=_apart_from(taken, declaration.space))
            for name, (declaration, _) in self.declarations.items()
            if name in names
        ]
        squares = [
            Evidence.whole(replace(own, above=())) + "^2"
            for node in nodes
            for _, by in derivatives_in(node)
            if (own := written(by)) and own.above == (tree.Number("2"),) and own.stem in (r"\sigma", "s")
        ]
        is_first_order = not any(
            "2" in getattr(base.sup, "text", "")
            for node in nodes
            for base in tree.walk(node)
            if isinstance(base, tree.Script) and getattr(base.base, "font", "") == "operator"
        )
        statements = Statements(
            definitions,
            declared,
            equations,
            squares * is_first_order,
            labels=labels,
            has_primed_transposes=self.outline.has_primed_transposes,
        )
        return Setting(statements, tuple(versions), tuple(facts), omits)

    def without_far_shapes(self, setting: Setting, line: Line) -> Setting | None:
        """A shape that was declared in another section may have been for another use of the name."""
        far = {
            own.name
            for own, at in self.declarations.values()
            if at.section != line.section and not at.chain.given
        }
        near = [own for own in setting.statements.declarations if own.name not in far]
        if len(near) == len(setting.statements.declarations):
            return None
        return replace(setting, statements=replace(setting.statements, declarations=near), omits=True)

    def says(self, pattern: re.Pattern[str], line: Line) -> bool:
        """Whether the text of the section says so, up to the end of this line's sentence."""
        lines = self.outline.lines[max(0, line.number - 30) : line.number + 1]
        texts = [other.chain.before for other in lines if other.section == line.section]
        return any(pattern.search(text) for text in (*texts, line.chain.after[:200]))


def _is_near(version: Version, line: Line) -> bool:
    """Whether it stands in the same section, was given, or defines a function."""
    chain = version.line.chain
    return version.line.section == line.section or chain.given or chain.assumed or bool(version.parameters)


def _apart_from(taken: set[str], space: Node) -> Node:
    r"""The length h of `\mathbb{R}^h` is not the vector h."""
    if isinstance(space, tree.Symbol) and stem(space) in taken:
        return tree.Symbol(f"length {space.name}", "text", start=space.start)
    return tree.with_children(space, partial(_apart_from, taken))


def _is_only_differentiated(name: Node, nodes: list[Node]) -> bool:
    slopes = sum(of == name for node in nodes for of, _ in derivatives_in(node))
    return slopes >= sum(tree.walk(node).count(name) for node in nodes)


def _from_premises(name: Node, slopes: dict[Node, Node]) -> Defining:
    """A definition that has the stated derivatives, and of which nothing else is asked."""
    terms: list[Node] = []
    for variable, slope in slopes.items():
        term: Node = tree.NamedCall("vdot", (tree.NamedCall("sg", (slope,)), variable))
        spelling = written(variable)
        for index in (
            sorted({n for piece in spelling.below for n in letters_in(piece) if n in "ijklmn"})
            if spelling
            else ()
        ):
            term = tree.BigOperator("sum", tree.Symbol(index), None, term)
        terms.append(tree.Group("(", term))
    return Defining(factors_of(name)[0], terms[0] if len(terms) == 1 else tree.Add(tuple(terms)))
