"""Names defined anew: which of a name's definitions a step may mean."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from operator import itemgetter

from derive.meaning.census import Use
from derive.meaning.spelling import (
    factors_of,
    side_by_side,
)
from derive.syntax.tree import Node
from verify.notes.scoping.forms import (
    Key,
    Name,
    calls_in,
    has_derivative,
    key_of,
    keys_in,
    stems_in,
)
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version, implied_versions, versions_in

MOST_DEFINITIONS = 60  # that one step may rest on


class Definitions:
    def __init__(self, lines: Iterable[Line]) -> None:
        self.by_line: dict[Line, list[Version]] = {}
        used = {"I"}
        for line in lines:
            *others, last = line.nodes
            used.update(*(stems_in(node) for node in others if node))
            # A name that ends a chain is its result, unless it is new.
            is_result = line.chain.members[-1].relation == "=" and last is not None and stems_in(last) <= used
            self.by_line[line] = [v for v in versions_in(line) if not (is_result and v.left is last)]
            used.update(stems_in(last) if last and others else ())
        self._by_stem: dict[str, list[Version]] = defaultdict(list)
        for line, versions in self.by_line.items():
            versions += [
                v for v in implied_versions(line) if not any(o.is_general for o in self._by_stem[v.key.stem])
            ]
            self._prefer_the_formula(versions)
            for version in versions:
                self._by_stem[version.key.stem].append(version)
        self._candidates: dict[tuple[Key, Line], list[Version]] = {}

    def _prefer_the_formula(self, versions: list[Version]) -> None:
        """In `J = -log P = ...` the last member tells what J is, if nothing tells of P."""
        if len(versions) < 2 or versions[0].left is not versions[-1].left:
            return
        first, last = stems_in(versions[0].body), stems_in(versions[-1].body)
        is_unknown = first and not any(self._by_stem[name] for name in first)
        if is_unknown and last and first.isdisjoint(last) and not has_derivative(versions[0].body):
            del versions[0]
            versions[-1].restates = False

    def candidates(self, key: Key, line: Line) -> list[Version]:
        """The likeliest first: the last one so far, then earlier ones, then those that follow in the section.

        A definition in the same formula, or in the sentence that goes on after it, comes before them all.
        """
        if (key, line) not in self._candidates:
            self._candidates[key, line] = self._ranked(key, line)
        return self._candidates[key, line]

    def _ranked(self, key: Key, line: Line) -> list[Version]:
        found = [v for v in self._by_stem.get(key.stem, ()) if v.key.covers(key) and v.line is not line]

        def order(version: Version) -> tuple[bool | int, ...]:
            other, is_later = version.line, version.line.number > line.number
            is_attached = is_later and version.is_attached_to(line)
            is_exact = version.key.name == key.name
            return (
                version.is_value or version.is_solution,
                not is_exact,
                not is_attached,
                is_later,
                version.restates,
                abs(other.number - line.number),
            )

        return sorted(
            (v for v in found if v.line.number < line.number or v.line.section == line.section), key=order
        )

    def needed(
        self,
        nodes: Iterable[Node],
        line: Line,
        allows: Callable[[Version], bool],
        instead: Collection[Version] = (),
    ) -> list[Version]:
        """The definitions that the expressions rest on, with no name twice and no cycle."""

        def usable(key: Key) -> Iterator[Version]:
            return chain(
                (v for v in instead if v.key.covers(key)), filter(allows, self.candidates(key, line))
            )

        chosen: dict[Name, Version] = {}
        for key, user in sorted(((key, node) for node in nodes for key in keys_in(node)), key=itemgetter(0)):
            _choose(key, user, (), usable, chosen)
        return list(chosen.values())

    def has_lapsed(self, version: Version, line: Line) -> bool:
        """Whether it is from another section, and its name has been given a value since."""
        if version.line.section == line.section or version.parameters:
            return False
        since = (
            v for v in self.candidates(version.key, line) if version.line.number < v.line.number < line.number
        )
        return any(v.is_value and v.key == version.key and v.line.section == line.section for v in since)

    def has_rivals(self, version: Version, line: Line) -> bool:
        """Whether the name has had another meaning so far."""
        others = (other for other in self.candidates(version.key, line) if other.line.number < line.number)
        return any(o.line is not version.line and not o.restates and o.body != version.body for o in others)

    def is_replaced(self, version: Version, line: Line) -> bool:
        """Whether the name has been given another meaning since."""
        others = (other for other in self.candidates(version.key, line) if not other.restates)
        return any(version.line.number < other.line.number < line.number for other in others)

    def labelled(self, use: Use, line: Line) -> Version | None:
        """`J_{CE} = ...` as a definition of plain J, if it is the last of that letter."""
        if use.name.below or use.name.above:
            return None
        earlier = [v for v in self._by_stem.get(use.name.stem, ()) if v.line.number < line.number]
        last = next((v for v in reversed(earlier) if not v.restates), None)
        if last is None or not last.is_general or not last.key.below or not all(last.key.below):
            return None
        plain = side_by_side([use.node, *factors_of(last.left)[1:]])
        return Version(key_of(use.name), plain, last.body, last.line)

    def last_forms(self, versions: Iterable[Version]) -> list[Version]:
        """For each that a chain goes on from, the formula that it ends with."""
        lasts = ([v for v in self.by_line[own.line] if v.left is own.left][-1:] for own in versions)
        return [version for version in chain(*lasts) if version.restates and version.is_general]

    def rivals(self, versions: Iterable[Version], line: Line) -> Iterator[Version]:
        """For each of these, the other definitions of its name that could be meant."""
        for version in versions:
            # One for a row, γ_n, may restate one for its entries, γ_nk.
            key = version.key._replace(below=("", "")) if version.key.below == ("",) else version.key
            others = [
                v for v in self.candidates(key, line) if v.key.name == version.key.name and v is not version
            ]
            bodies = {
                v.body: v
                for v in reversed(others)
                if v.body != version.body and not v.is_value and v.is_readable
            }
            yield from list(bodies.values())[::-1][:2]


def _choose(
    key: Key,
    user: Node,
    open_names: tuple[Name, ...],
    usable: Callable[[Key], Iterable[Version]],
    chosen: dict[Name, Version],
) -> None:
    """Add the first definition that closes no cycle, after those that it rests on."""
    for version in usable(key):
        name = version.key.name
        if name in chosen or name in open_names or len(open_names) + len(chosen) > MOST_DEFINITIONS:
            return
        uses = keys_in(version.body)
        if all(use.brackets for use in calls_in(user) if use.name.stem == key.stem):
            uses -= version.parameters
        if version.stepped_letter or not any(k.name in open_names for k in uses):
            for used in sorted(uses):
                _choose(used, version.body, (*open_names, name), usable, chosen)
            chosen[name] = version
            return
