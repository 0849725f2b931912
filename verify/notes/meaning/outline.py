"""The document's steps and definitions, as terms, in order."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from derive.syntax import tree
from verify.notes.meaning.notation import Notation, survey
from verify.notes.meaning.scripts import items_of, stem, stem_of
from verify.notes.meaning.sides import Side, lowered
from verify.notes.meaning.terms import (
    Term,
    bare,
    free_letters,
    index,
    is_constant,
    name,
    names_in,
    node,
    number,
    substitute,
    walk,
)
from verify.notes.reading.document import Chain, Document, Member

_MOST_CANDIDATES = 60  # how many of a name's definitions, on each side of a step, are considered


@dataclass(eq=False)
class Step:
    """One `=`: `sides[place]` is its right side, and the sides before it are the chain so far."""

    number: int
    sides: list[Side]
    place: int
    chain: Chain

    @property
    def left(self) -> Side:
        return self.sides[self.place - 1]

    @property
    def right(self) -> Side:
        return self.sides[self.place]

    @property
    def row(self) -> int:
        return self.right.member.row

    @property
    def line(self) -> int:
        return self.right.member.source.locate(self.right.member.offset)[0]


# main: introduces the name.  restated: says it again, perhaps wrongly.  premise: a derivative that is given.
# doubted: a derivative whose stated value is not known to be right.  dropped: none, as in an update rule.
Role = Literal["main", "restated", "premise", "doubted", "dropped"]


@dataclass(eq=False)
class Definition:
    head: Term  # a name, or the derivative of one name by another
    body: Term
    step: Step
    role: Role = "main"
    is_value: bool = False
    letters: tuple[str, ...] = ()  # free in the body, and not indices of the head
    is_tainted: bool = False  # a later link of its chain is wrong, so this may be the faulty one

    @cached_property
    def other_forms(self) -> set[tuple[int, int]]:
        """In `L = Σ L_i`, the L with one subscript is another thing, which this does not define."""
        forms = {
            (len(term.upper), len(term.subs)) for term in names_in(self.body) if term.label == self.head.label
        }
        return forms - {(len(self.head.upper), len(self.head.subs))} if forms else forms


def key_of(head: Term) -> str:
    return head.label if head.kind == "name" else "∂{}/∂{}".format(*(bare(part).label for part in head.parts))


def plain_name(label: str) -> str:
    """h for h_θ, J for J_{CE}, L for a script L."""
    return label.removeprefix("cal:").partition("_")[0]


def is_probability(term: Term) -> bool:
    """`p = P(y = 1 | x)` says what p means, and not how to compute it."""
    return term.kind == "name" and term.label.startswith("P(")


def is_listing(term: Term) -> bool:
    return any(part.kind in ("stack", "matrix") for part in walk(term))


def is_head(term: Term) -> bool:
    """Whether an equation with this left side can define it."""
    if term.kind == "derivative":
        return not term.label and all(bare(part).kind == "name" for part in term.parts)
    simple = term.kind == "name" and all(bare(part).kind in ("name", "number") for part in term.arguments)
    return simple and term.label not in ("exp", "log", "max", "min", "tr", "diag", "det", "1")


@dataclass
class Outline:
    document: Document
    notation: Notation
    steps: list[Step] = field(default_factory=list)
    definitions: dict[str, list[Definition]] = field(default_factory=lambda: defaultdict(list))
    stated_by: dict[Step, list[Definition]] = field(default_factory=lambda: defaultdict(list))
    shapes: dict[str, list[tuple[int, int, tuple[str, ...]]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    uses: dict[str, list[tuple[int, Term]]] = field(
        default_factory=lambda: defaultdict(list)
    )  # by step number
    written_with: set[tuple[str, int, str]] = field(default_factory=set)  # name, 0 above or 1 below, letter
    related: dict[str, set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )  # defined names, by plain_name
    results: set[str] = field(default_factory=set)  # decimals that were worked out, and so are rounded

    def define(self, head: Term, body: Term, step: Step, role: Role) -> None:
        for known in self._with_variants(head, body):
            bound = set(free_letters(known[0]))
            letters = tuple(letter for letter in free_letters(known[1]) if letter not in bound)
            is_value = head.is_variable and is_constant(body)
            definition = Definition(*known, step, role, is_value, letters)
            entries = self.definitions[key_of(known[0])]
            entries.insert(bisect_left(entries, step.number + 1, key=lambda d: d.step.number), definition)
            self.stated_by[step].append(definition)
            self.related[plain_name(head.label)].add(head.label)

    def _with_variants(self, head: Term, body: Term) -> list[tuple[Term, Term]]:
        for label in (
            part
            for part in walk(node("list", *head.parts[:2]))
            if head.kind == "name" and part.kind == "name"
        ):
            head, body = (substitute(term, label, index("c'")) for term in (head, body))  # p_{y_i} = ...
        variants = [(head, body)]
        if head.kind == "name" and len(head.arguments) == 1 and not head.subs:
            argument = bare(head.arguments[0])
            if argument.kind == "name" and free_letters(argument.parts[1]):  # S(x_i) is also written S_i
                variants.insert(0, (name(head.label, head.upper, argument.subs), body))
        if head.kind == "name" and "²" in head.label:
            root = node("power", head, node("divide", number(1), number(2)))
            variants.append((head._replace(label=head.label.replace("²", "")), root))
        return variants

    def set_role(self, step: Step, role: Role) -> None:
        for definition in self.stated_by.get(step, ()):
            definition.role = role

    def around(self, key: str, number: int) -> tuple[list[Definition], list[Definition]]:
        """The definitions of `key` before and after a step, each nearest first."""
        entries = self.definitions.get(key, [])
        start, end = (bisect_left(entries, at, key=lambda d: d.step.number) for at in (number, number + 1))
        return entries[max(start - _MOST_CANDIDATES, 0) : start][::-1], entries[end : end + _MOST_CANDIDATES]

    def uses_around(self, label: str, number: int, reach: int) -> list[Term]:
        """The uses of a name, and derivatives of it, within `reach` steps, nearest first."""
        uses = self.uses.get(label, [])
        start, end = (
            bisect_left(uses, at, key=lambda use: use[0]) for at in (number - reach, number + reach + 1)
        )
        return [term for _, term in sorted(uses[start:end], key=lambda use: abs(use[0] - number))]


def outline(document: Document) -> Outline:
    result = Outline(document, survey(document))
    for chain, sides in zip(document.chains, lowered(document, result.notation), strict=True):
        _note_uses(result, sides)
        for place, side in enumerate(sides[1:], 1):
            relation = side.member.relation
            if relation == "in" or _is_shape(side, result.notation):
                _declare(result, sides[0 if relation == "in" else place - 1], side.member)
            if relation in ("=", ":=", "approx") and not _is_index_relation(sides, result.notation):
                step = Step(len(result.steps), sides, place, chain)
                result.steps.append(step)
                _propose(result, step)
    return result


def _note_uses(result: Outline, sides: list[Side]) -> None:
    for term in dict.fromkeys(part for side in sides if side.term for part in walk(side.term)):
        if term.kind == "name":
            result.uses[term.label].append((len(result.steps), term))
            result.written_with |= {
                (term.label, at, letter) for at in (0, 1) for letter in free_letters(term.parts[at])
            }
        elif term.kind in ("derivative", "transpose") and bare(term.parts[0]).kind == "name":
            result.uses[bare(term.parts[0]).label].append((len(result.steps), term))


def _is_index_relation(sides: list[Side], notation: Notation) -> bool:
    """`i = j` and `k = 1, …, K` are conditions, not steps."""
    first, second = sides[0].member.node, sides[1].member.node
    if first is None or second is None or stem(first) not in notation.indices:
        is_class = second is not None and stem(second) in notation.indices - notation.sizes
        return is_class and first is not None and bool(stem_of(first)) and len(sides) == 2
    is_size = stem(first) in notation.sizes and isinstance(second, tree.Number)
    term = sides[1].term
    return not is_size and (
        term is None or bare(term).kind in ("name", "number") and not any(n.arguments for n in names_in(term))
    )


def _is_shape(side: Side, notation: Notation) -> bool:
    """`X = (N, D)`"""
    syntax = side.member.node
    return (
        isinstance(syntax, tree.Group)
        and isinstance(syntax.body, tree.Sequence)
        and all(stem(item) in notation.sizes for item in syntax.body.items)
    )


def _declare(result: Outline, subject: Side, member: Member) -> None:
    match member.node:
        case tree.Symbol("R"):
            sizes: tuple[tree.Node, ...] = ()
        case tree.Script(tree.Symbol("R"), _, sup) if sup:
            sizes = sup.operands if isinstance(sup, tree.Multiply) else (sup,)
            if any(stem(item) in "xX" for item in items_of(sup)[1:2]):  # R^{NxD}
                sizes = items_of(sup)[::2]
        case tree.Group("(", tree.Sequence(sizes)) if member.relation != "in":
            pass
        case _:
            return
    if subject.term and (head := bare(subject.term)).is_variable:
        letters = tuple("1" if size == tree.Number("1") else stem(size) for size in sizes)
        result.shapes[head.label].append((len(result.steps), len(head.subs), letters))


def _propose(result: Outline, step: Step) -> None:
    """Note `name = ...` as a definition, so that earlier steps can use it.

    Judging the step settles its role.
    """
    head = step.left.term and bare(step.left.term)
    if (
        step.place > 1
        or not head
        or head.kind != "name"
        or not is_head(head)
        or _is_shape(step.right, result.notation)
    ):
        return
    bodies = [
        side.term for side in step.sides[1:] if side.term and side.member.relation in ("=", ":=", "approx")
    ]
    body = next((body for body in bodies if not is_probability(bare(body))), None)
    if body and not any(
        term == head or is_listing(body) and term.label == head.label for term in names_in(body)
    ):
        result.define(head, body, step, "main")
