"""Terms: one uniform node, so that searching, comparing and editing each stand once.

kind         label                  parts
number       its digits
name         the name               three lists: upper indices, subscripts, arguments
index        the letter
shift        the offset             an index
list                                its items
group        the bracket            the body
add                                 the terms
negate, transpose                   the operand
product      "", "cdot" or "odot"   the factors
divide, power, inner                two operands
norm         "1", "2" or "|"        the operand
entry                               an array, then indices
sum, prod,   the bound letter       the body, then lower bound, upper bound and condition (or NONE);
max, min                            a sum with no letter adds up the entries of an array
stack        the bound letter       the entry of a vector written with an ellipsis
matrix                              a list for each row
derivative   the names held fixed   of what, by what
compare      the relation           two operands; 1 if true, else 0
cases                               a list (value, condition or NONE) for each case
either       what is ambiguous      the readings, the likeliest first
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_TERMS = 20_000  # in one side of a step, over all its readings
BINDERS = ("sum", "prod", "max", "min", "stack")


class Unreadable(Exception):
    """This notation has no meaning that the checker knows, at least under the current reading."""


class Term(NamedTuple):
    kind: str
    label: str = ""
    parts: tuple["Term", ...] = ()

    @property
    def upper(self) -> tuple["Term", ...]:
        return self.parts[0].parts if self.kind == "name" else ()

    @property
    def subs(self) -> tuple["Term", ...]:
        return self.parts[1].parts if self.kind == "name" else ()

    @property
    def arguments(self) -> tuple["Term", ...]:
        return self.parts[2].parts if self.kind == "name" else ()

    @property
    def is_variable(self) -> bool:
        return self.kind == "name" and not self.arguments

    def with_part(self, place: int, part: "Term") -> "Term":
        return Term(self.kind, self.label, (*self.parts[:place], part, *self.parts[place + 1 :]))


NONE = Term("list")
DOTS = Term("dots")


def node(kind: str, *parts: Term, label: str = "") -> Term:
    return Term(kind, label, parts)


def name(
    label: str, upper: Iterable[Term] = (), subs: Iterable[Term] = (), arguments: Iterable[Term] = ()
) -> Term:
    return Term("name", label, (node("list", *upper), node("list", *subs), node("list", *arguments)))


def number(value: int | str) -> Term:
    return Term("number", str(value))


def index(letter: str) -> Term:
    return Term("index", letter)


def product(factors: Iterable[Term], operator: str = "") -> Term:
    parts = tuple(factors)
    return parts[0] if len(parts) == 1 else Term("product", operator, parts)


def add(terms: Iterable[Term]) -> Term:
    parts = tuple(terms)
    return parts[0] if len(parts) == 1 else Term("add", "", parts)


def total(letter: str, body: Term, kind: str = "sum") -> Term:
    return node(kind, body, NONE, NONE, NONE, label=letter)


def either(topic: str, *readings: Term) -> Term:
    pending, count = list(readings), 0
    while pending:  # readings share their parts, so their number can double with each level
        pending += pending.pop().parts
        if (count := count + 1) > MAX_TERMS:
            raise Unreadable("it is too long or too ambiguous")
    distinct = tuple(dict.fromkeys(readings))
    return distinct[0] if len(distinct) == 1 else Term("either", topic, distinct)


def bare(term: Term) -> Term:
    """Without outer brackets, in its likeliest reading."""
    while term.kind in ("group", "either"):
        term = term.parts[0]
    return term


def walk(term: Term) -> Iterator[Term]:
    """Every subterm of the likeliest reading."""
    pending = [term]
    while pending:
        term = pending.pop()
        yield term
        pending += term.parts[:1] if term.kind == "either" else term.parts[::-1]


def rewrite(term: Term, change: Callable[[Term], Term | None]) -> Term:
    """Replace each outermost subterm for which `change` returns something."""
    changed = change(term)
    if changed is not None:
        return changed
    return (
        Term(term.kind, term.label, tuple(rewrite(part, change) for part in term.parts))
        if term.parts
        else term
    )


def substitute(term: Term, old: Term, new: Term) -> Term:
    return rewrite(term, lambda part: new if part == old else None)


def names_in(term: Term) -> list[Term]:
    return [part for part in walk(term) if part.kind == "name"]


@lru_cache(4096)
def free_letters(term: Term) -> tuple[str, ...]:
    """The index letters that no binder in `term` binds, in order of appearance."""
    if term.kind == "index":
        return (term.label,)
    parts = term.parts[:1] if term.kind == "either" else term.parts
    if term.kind in BINDERS:
        parts = parts[:2] + parts[3:]  # an upper bound is a size
    letters = dict.fromkeys(letter for part in parts for letter in free_letters(part))
    return tuple(letter for letter in letters if term.kind not in BINDERS or letter != term.label)


def is_constant(term: Term) -> bool:
    """Made of numbers and standard functions alone."""
    return all(
        part.kind != "index"
        and (part.kind != "name" or bool(part.arguments) and part.label in ("exp", "log"))
        for part in walk(term)
    )


def is_literal(term: Term) -> bool:
    """A number, or an array of numbers, as a result is printed."""
    return all(
        part.kind in ("number", "negate", "matrix", "list", "group", "transpose") for part in walk(term)
    )
