"""Names defined anew: which of a name's definitions a step may mean."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.binding import bind
from derive.meaning.census import Use
from derive.meaning.choices import Choices
from derive.meaning.ordering import in_working_order
from derive.meaning.spelling import (
    Written,
    bare,
    base_of,
    factors_of,
    letter,
    letters_in,
    side_by_side,
    stem,
    terms_of,
    written,
)
from derive.meaning.statements import Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import (
    Key,
    calls_in,
    defined_name,
    differentiated,
    has_derivative,
    is_a_derivative,
    is_number,
    is_probability,
    key_of,
    keys_in,
    stems_in,
    uses_in,
)
from verify.notes.scoping.outline import Line

_NAMING = re.compile(r"(\b(let|define|denote|call|write|put)|[令记])\W*$", re.IGNORECASE)
_NOISE = ("epsilon", "varepsilon", "e")
MOST_DEFINITIONS = 60  # that one step may rest on
_E_SQUARED = tree.Script(tree.Symbol("e"), None, tree.Number("2"))  # likelier an error's than Euler's


@dataclass(eq=False)
class Version:
    """One definition of a name."""

    key: Key
    left: Node
    body: Node
    line: Line
    is_solution: bool = False  # it holds at an optimum only
    restates: bool = False  # it is the earlier version in another form, or a slip in that

    def is_attached_to(self, line: Line) -> bool:
        """Whether it follows that line to explain it: "where σ(z) = ..."."""
        is_explained = line.chain.after.lower().lstrip(" ,.\n").startswith(("where", "with", "其中"))
        return is_explained and 0 <= self.line.chain.formula - line.chain.formula <= 1

    @cached_property
    def parameters(self) -> frozenset[Key]:
        """Those of `f(x, y) = ...`. What x means elsewhere is nothing to a call of f."""
        given = Defining(self.left, self.body).parameters or ()
        return frozenset(key for part in given if stem(part) for key in keys_in(part))

    @cached_property
    def is_value(self) -> bool:
        """Whether it is one case, such as `x = 2` or, in running text, `x = b`."""
        is_a_case = stem(base_of(self.body)) and not (
            self.line.chain.displayed or self.line.chain.given or self.line.chain.assumed
        )
        has_an_error = _E_SQUARED in tree.parts_of(self.body)
        return (is_number(self.body) and not has_an_error) or bool(
            is_a_case and not getattr(self.body, "sup", None) and not self.parameters
        )

    @cached_property
    def is_model(self) -> bool:
        """Whether it explains data by noise, as `y_i = a + b x_i + ε_i` does. The data do not move with a."""
        *others, last = terms_of(self.body)
        name = written(last)
        is_noise = (
            name is not None
            and bare(name.stem) in _NOISE
            and all(isinstance(mark, tree.Group) for mark in name.above)
        )
        return bool(others) and bare(self.key.stem).lower() in ("y", "t") and is_noise

    @property
    def is_general(self) -> bool:
        return not (self.is_value or self.is_solution) and self.is_readable

    @cached_property
    def is_readable(self) -> bool:
        try:
            in_working_order(bind(Statements([Defining(self.left, self.body)]), Choices(lenient=True)))
        except FormulaError:
            return False
        return True

    @cached_property
    def stepped_letter(self) -> str | None:
        """The t of `h_t = f(h_{t-1})`, or the l of `z^{[l]}`: one definition for every step or layer."""
        name = defined_name(self.left)
        marks = [mark.body for mark in name.above if isinstance(mark, tree.Group)] if name else []
        layers = {letter(terms_of(mark)[0]) for mark in marks} - {"i", "j", "n", "L", None}
        shifted = {
            letter(terms_of(p)[0]) for use in uses_in(self.body) for p in use.below if isinstance(p, tree.Add)
        }
        own = {letter(terms_of(piece)[0]) for piece in name.below} if name else set()
        return min(map(str, layers | (own & shifted - {None})), default=None)


def versions_in(line: Line) -> Iterator[Version]:
    """A name on the left is defined by the next member, and maybe by later ones. So is one at the end."""
    relations = [member.relation for member in line.chain.members]
    count = next(
        (k for k, relation in enumerate(relations[1:], 1) if relation not in ("=", ":=")), len(relations)
    )
    nodes = line.nodes[:count]
    if count == 1 and relations[1:2] == ["approx"] and line.nodes[1] and is_number(line.nodes[1]):
        nodes = line.nodes[:2]
    is_named = bool(_NAMING.search(line.chain.before[-20:]))
    names = [defined_name(node) if node and not is_probability(node) else None for node in nodes]
    for place, (left, name) in enumerate(zip(nodes, names, strict=True)):
        leads = all(names[:place]) or (place == 1 and nodes[0] is not None and is_probability(nodes[0]))
        if (
            not (left and name)
            or not (leads or place == len(nodes) - 1)
            or (place and leads and place == len(nodes) - 1)
        ):
            continue
        bodies = nodes[place + 1 :] if leads else nodes[place - 1 : place]
        on_the_right = {
            n for body in bodies if body for use in uses_in(body) for p in use.below for n in letters_in(p)
        }
        key = key_of(
            name,
            habits.INDICES
            | {
                n
                for n in on_the_right
                if n.islower() and len(n) == 1 and (len(name.below) > 1 or len(bare(name.stem)) == 1)
            },
        )
        usable = [
            b
            for b in bodies
            if b and b != tree.Symbol("dots") and not _is_update(name, key, left, b) and not is_probability(b)
        ]
        has_test = any(isinstance(part, tree.Cases | tree.Relation) for b in usable for part in tree.walk(b))
        if name.stem == r"\delta" and len(name.below) == 2 and has_test:
            continue  # the reader knows Kronecker's delta
        if not leads and (
            usable
            and is_number(usable[0])
            or (
                len(nodes) == 2
                and relations[1] == "="
                and not (is_a_derivative(nodes[0] or left) or is_named)
            )
        ):
            continue
        if not leads and len(factors_of(left)) > 1 and name.stem == r"\sigma":
            continue  # f′(x) = σ(x) tells of f
        for number, body in enumerate(dict.fromkeys([*usable[:2], *usable[-1:]])):
            yield Version(key, left, body, line, restates=number > 0)


def _implied(line: Line) -> Iterator[Version]:
    """`∂f/∂x = ∂/∂x (...)` shows what f is."""
    first, second, *_ = [*line.nodes, None]
    if not (first and second and line.chain.members[1].relation == "="):
        return
    (of, by), (body, other) = differentiated(first), differentiated(second)
    name = defined_name(of) if of else None
    if not (of and name and body and by == other) or defined_name(body) or has_derivative(body):
        return
    if name.stem not in stems_in(body) and not is_probability(of):
        _, *variable = factors_of(by or of)
        is_a_function = written(of) and name.stem.lstrip("\\") in habits.ACTIVATIONS - {"a", "h"}
        if is_a_function and len(variable) == 1 and stems_in(body) == {stem(variable[0])}:
            of = side_by_side([of, tree.Group("(", variable[0])])
        yield Version(key_of(name), of, body, line)


def _is_update(name: Written, key: Key, left: Node, body: Node) -> bool:
    """`w = w - ...` gives no meaning to w that could be used."""
    for use in uses_in(body):
        is_shifted = any(
            isinstance(getattr(p, "body", p), tree.Add)
            for own in (use, name)
            for p in (*own.below, *own.above)
        )
        if (
            key_of(use).name == key.name
            or (use.stem == key.stem and key.name == (key.stem,) and not use.above and _lists_entries(body))
        ) and not is_shifted:
            return True
    return False


def _lists_entries(body: Node) -> bool:
    return any(isinstance(part, tree.Matrix | tree.Sequence) for part in tree.walk(body))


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
                v for v in _implied(line) if not any(o.is_general for o in self._by_stem[v.key.stem])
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
        chosen: dict[tuple[str, ...], Version] = {}

        def visit(key: Key, user: Node, open_names: tuple[tuple[str, ...], ...]) -> None:
            usable = chain(
                (v for v in instead if v.key.covers(key)), filter(allows, self.candidates(key, line))
            )
            for version in usable:
                name = version.key.name
                if name in chosen or name in open_names or len(open_names) + len(chosen) > MOST_DEFINITIONS:
                    return
                uses = keys_in(version.body)
                if all(use.brackets for use in calls_in(user) if use.name.stem == key.stem):
                    uses -= version.parameters
                if version.stepped_letter or not any(k.name in open_names for k in uses):
                    for used in sorted(uses):
                        visit(used, version.body, (*open_names, name))
                    chosen[name] = version
                    return

        for key, user in sorted(((key, node) for node in nodes for key in keys_in(node)), key=itemgetter(0)):
            visit(key, user, ())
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
        lasts = ([v for v in self.by_line[own.line] if v.left is own.left][-1] for own in versions)
        return [version for version in lasts if version.restates and version.is_general]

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


def for_layers(versions: list[Version], sides: Iterable[Node]) -> tuple[list[Defining], frozenset[str]]:
    """The definitions, with each that covers every layer written out for the layers that the step mentions.

    Also the letters that then only tell names apart. A sum over the layers needs the definition as it is.
    """
    sides = list(sides)
    letters = {letter for version in versions if (letter := version.stepped_letter)}
    roots = [*sides, *(version.body for version in versions)]
    binders = [part for root in roots for part in tree.walk(root) if isinstance(part, tree.BigOperator)]
    letters -= {name for binder in binders for name in letters_in(binder.lower)}
    definitions = {v.key.name: Defining(v.left, v.body) for v in versions if v.stepped_letter not in letters}
    templates = [version for version in versions if version.stepped_letter in letters]
    named = [*sides, *(definition.body for definition in definitions.values())]
    layers = {_layer(use, version) for root in named for use in uses_in(root) for version in templates} - {
        None
    }
    instances: dict[Node, Defining] = {}
    for version in templates:
        name = defined_name(version.left)
        own = _layer(name, version) if name else None
        for layer in sorted(filter(None, layers), key=str) if own else ():
            assert own is not None
            moved = {str(version.stepped_letter): (layer[0], layer[1] - own[1])}
            left = _shifted(version.left, moved)
            if (spelling := defined_name(left)) and (key_of(spelling).name not in definitions):
                instances[factors_of(left)[0]] = Defining(left, _shifted(version.body, moved))
    return [*definitions.values(), *instances.values()], frozenset(
        letters | {layer[0] for layer in layers if layer}
    )


def _layer(name: Written, template: Version) -> tuple[str, int] | None:
    """The l and the 1 of `W^{[l+1]}`, or of `h_{l+1}` if the template counts below."""
    own = defined_name(template.left)
    is_above = own is not None and any(template.stepped_letter in letters_in(mark) for mark in own.above)
    scripts = (
        [mark.body for mark in name.above if isinstance(mark, tree.Group)] if is_above else name.below[:1]
    )
    counted = [found for script in scripts if (found := _counted(script))]
    is_like = not counted or counted[0][0] in (template.stepped_letter, "", "L", "T")
    return (
        counted[0]
        if counted and is_like and (is_above or own is not None and name.stem == own.stem)
        else None
    )


def _counted(node: Node) -> tuple[str, int] | None:
    name, offset = "", 0
    for term in terms_of(node):
        digits = term.operand if isinstance(term, tree.Negate) else term
        if isinstance(digits, tree.Number) and digits.text.isdigit():
            offset += int(digits.text) * (1 if digits is term else -1)
        elif letter(term) and not name:
            name = str(letter(term))
        else:
            return None
    return name, offset


def _shifted(node: Node, moved: Mapping[str, tuple[str, int]], in_script: bool = False) -> Node:
    counted = _counted(node) if in_script else None
    if counted and counted[0] in moved:
        name, offset = moved[counted[0]][0], moved[counted[0]][1] + counted[1]
        number = tree.Number(str(abs(offset)))
        if not name:
            return number
        symbol = tree.Symbol(name.lstrip("\\"))
        return tree.Add((symbol, number if offset > 0 else tree.Negate(number))) if offset else symbol
    if isinstance(node, tree.Script):
        base = _shifted(node.base, moved, in_script)
        return replace(
            node,
            base=base,
            sub=node.sub and _shifted(node.sub, moved, True),
            sup=node.sup and _shifted(node.sup, moved, isinstance(node.sup, tree.Group)),
        )
    return tree.with_children(node, lambda child: _shifted(child, moved, in_script))
