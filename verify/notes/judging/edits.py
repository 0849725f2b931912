"""The small edits that undo common slips: a sign, an index, an exponent, a transpose, a factor."""

from collections.abc import Iterator
from dataclasses import dataclass

from verify.notes.meaning.terms import (
    BINDERS,
    Term,
    add,
    free_letters,
    index,
    is_literal,
    node,
    number,
    product,
    substitute,
)

_ONE, _TWO = number(1), number(2)
_VALUE_PARTS = {"name": [2], "compare": [], "entry": [0]} | {
    kind: [0] for kind in BINDERS
}  # the rest are indices

Path = tuple[int, ...]


@dataclass(frozen=True)
class Edit:
    kind: str
    old: Term
    new: Term
    whole: Term  # the side after the edit
    is_outermost: bool

    @property
    def core(self) -> tuple[Term, Term]:
        """The smallest change that the edit makes, by which a slip is recognised where it is copied."""
        old, new = self.old, self.new
        while old[:2] == new[:2] and len(old.parts) == len(new.parts) and not old.is_variable:
            old, new = next(pair for pair in zip(old.parts, new.parts, strict=True) if pair[0] != pair[1])
        return old, new


@dataclass(frozen=True)
class Material:
    """What an edit may bring in: things that the step already mentions."""

    letters: list[str]
    factors: list[Term]
    sizes: list[Term]
    labels: list[str]


NOTHING = Material([], [], [], [])


def edits(side: Term, material: Material, kind: str) -> Iterator[Edit]:
    for part, parent, path, is_outermost in _places(side, None, (), True):
        for new in dict.fromkeys(KINDS[kind](part, parent, material)):
            if new != part:
                yield Edit(kind, part, new, _replaced(side, path, new), is_outermost)


def _replaced(term: Term, path: Path, new: Term) -> Term:
    return term.with_part(path[0], _replaced(term.parts[path[0]], path[1:], new)) if path else new


def _places(
    term: Term, parent: Term | None, path: Path, is_outermost: bool
) -> Iterator[tuple[Term, Term | None, Path, bool]]:
    """Each subterm that has a value. It is outermost if scaling it scales the whole side."""
    if term.kind != "list":
        yield term, parent, path, is_outermost
    places = _VALUE_PARTS.get(term.kind, range(len(term.parts)))
    is_scale = term.kind == "divide" and term.parts[0].kind == "number"
    passes_scale = is_scale or term.kind in ("negate", "product", "group", "sum")
    for place in places:
        yield from _places(term.parts[place], term, (*path, place), is_outermost and passes_scale)


def _is_term(parent: Term | None) -> bool:
    """Whether this is a whole side, one term of a sum, an argument or an exponent."""
    return parent is None or parent.kind in ("add", "list", "power")


def _grouped(term: Term) -> Term:
    return node("group", term, label="(") if term.kind in ("add", "negate") else term


def _signs(term: Term, parent: Term | None, material: Material) -> Iterator[Term]:
    if _is_term(parent):
        yield term.parts[0] if term.kind == "negate" else node("negate", _grouped(term))
    if term.kind == "compare":
        yield term._replace(
            label={"<": ">", ">": "<", "leq": "geq", "geq": "leq", "=": "neq", "neq": "="}[term.label]
        )


def _indices(term: Term, parent: Term | None, material: Material) -> Iterator[Term]:
    if term.kind == "name":
        for level in (0, 1):
            items = term.parts[level]
            for place, item in enumerate(items.parts):
                for other in _other_indices(item, material):
                    yield term.with_part(level, items.with_part(place, other))
        if len(term.subs) == 2:
            yield term.with_part(1, node("list", *term.subs[::-1]))
    elif (
        term.kind == "power"
        and term.parts[0].is_variable
        and not term.parts[0].subs
        and term.parts[1].kind == "number"
    ):
        yield term.parts[0].with_part(1, node("list", term.parts[1]))  # y^2 for y_2
    if term.kind == "sum":  # a stray one
        yield _grouped(term.parts[0])
    if term.kind not in ("name", "group") and (parent is None or parent.kind in (*BINDERS, "add", "product")):
        for letter in free_letters(term):
            yield from (substitute(term, index(letter), index(other)) for other in material.letters)


def _other_indices(item: Term, material: Material) -> Iterator[Term]:
    if item.kind == "number":
        yield from (number(int(item.label) + step) for step in (-1, 1) if int(item.label) + step >= 0)
    elif item.kind == "shift":
        yield from (item.parts[0], item._replace(label=str(-int(item.label))))
    else:
        yield from map(index, material.letters)
        if item.label in ("l", "L", "ell", "t"):
            yield from (node("shift", item, label=step) for step in ("-1", "1"))


def _exponents(term: Term, parent: Term | None, material: Material) -> Iterator[Term]:
    if term.kind == "power":
        base, exponent = term.parts
        yield base
        yield from (node("power", base, add([exponent, step])) for step in (_ONE, node("negate", _ONE)))
    elif term.kind in ("name", "group", "norm") and (
        parent is None or parent.kind not in ("power", "derivative")
    ):
        yield node("power", term, _TWO)
    elif term.kind == "sum" or (term.kind == "add" and parent is not None and parent.kind == "divide"):
        yield node("power", node("group", term, label="("), _TWO)


def _transposes(term: Term, parent: Term | None, material: Material) -> Iterator[Term]:
    if term.kind == "transpose":
        yield term.parts[0]
    elif (term.is_variable or term.kind == "group") and (parent is None or parent.kind == "product"):
        yield node("transpose", term)
    elif term.kind == "product":
        for place in range(len(term.parts) - 1):
            first, second = term.parts[place : place + 2]
            yield term.with_part(place, second).with_part(place + 1, first)
            yield term.with_part(place, second).with_part(place + 1, node("transpose", first))
            if "transpose" in (first.kind, second.kind):
                moved = [
                    part.parts[0] if part.kind == "transpose" else node("transpose", part)
                    for part in (first, second)
                ]
                yield term.with_part(place, moved[0]).with_part(place + 1, moved[1])


def _constants(term: Term, parent: Term | None, material: Material) -> Iterator[Term]:
    if term in material.sizes:
        yield from material.sizes
    if term.kind == "product":
        yield from (
            product(term.parts[:at] + term.parts[at + 1 :], term.label) for at in range(len(term.parts))
        )
    elif term.kind == "add":
        yield from (
            add(term.parts[:at] + term.parts[at + 1 :])
            for at, part in enumerate(term.parts)
            if is_literal(part)
        )
    elif term.kind == "divide":
        yield from (term.parts[0], node("divide", *term.parts[::-1]))
    elif term.kind == "number" and term.label in ("1", "2", "3", "4"):
        yield from map(number, (1, 2, 3))
    if parent is None or parent.kind == "add":
        for factor in (_TWO, *material.sizes):
            yield from _scaled(term, factor)


def _factors(term: Term, parent: Term | None, material: Material) -> Iterator[Term]:
    if parent is None or parent.kind in ("add", "sum"):
        for factor in material.factors:
            yield from _scaled(term, factor)
    if term.is_variable and parent is not None and parent.kind != "derivative":
        yield from (term._replace(label=label) for label in material.labels)
        yield from (call for call in material.factors if call.kind == "name" and term in call.arguments)
        yield node("group", add([_ONE, node("negate", term)]), label="(")
    if term.kind == "name" and len(term.arguments) == 1 and term.label.endswith("'"):
        yield term._replace(label=term.label[:-1])


def _scaled(term: Term, factor: Term) -> Iterator[Term]:
    if term.kind == "negate":
        yield from (node("negate", scaled) for scaled in _scaled(term.parts[0], factor))
    else:
        yield from (product([_grouped(term), factor]), node("divide", term, factor))


KINDS = {
    "sign": _signs,
    "index": _indices,
    "exponent": _exponents,
    "constant": _constants,
    "transpose": _transposes,
    "factor": _factors,
}
