"""Items side by side: which multiply, and which apply to what follows."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from derive.syntax import tree
from verify.notes.meaning import differentials
from verify.notes.meaning.marks import Marks
from verify.notes.meaning.notation import STATISTICS
from verify.notes.meaning.scripts import (
    Scripted,
    is_brackets,
    items_of,
    join_words,
    listed,
    stem,
    stem_of,
    unwrap,
)
from verify.notes.meaning.series import series
from verify.notes.meaning.terms import DOTS, Term, Unreadable, either, name, node, number, product

MAX_FACTORS = 200
_ALMOST_ALWAYS_FUNCTIONS = {"f", "g", "sigma", "phi"}
_OFTEN_FUNCTIONS = _ALMOST_ALWAYS_FUNCTIONS | {"h", "psi", "varsigma", "P", "p", "q", "ell"}
_STANDARD_WORDS = {
    "exp",
    "log",
    "ln",
    "tanh",
    "softmax",
    "sigmoid",
    "relu",
    "tr",
    "diag",
    "max",
    "sum",
    "sign",
}
_NO_VALUE = {"partial", "infty", "top", "*", "+", "-", "cdot", ".", "'"}
_EULER = (tree.Symbol("D", "bold"), tree.Symbol("D", "text"))

Items = tuple[tree.Node, ...]


class _Read(NamedTuple):
    term: Term
    rest: Items


class Factors:
    def __init__(self, marks: Marks, condition: Callable[[tree.Node], Term]) -> None:
        self.marks, self.notation, self.lower, self.condition = marks, marks.notation, marks.lower, condition

    def read(self, items: Items) -> Term:
        if len(items) > MAX_FACTORS:
            raise Unreadable(f"a product has more than {MAX_FACTORS} factors")
        if any(isinstance(a, tree.Number) and isinstance(b, tree.Number) for a, b in pairwise(items)):
            raise Unreadable("two numbers stand side by side")  # 10 000 is no product
        return product(series("prod", self.all(join_words(items, self.notation.words))))

    def all(self, items: Items) -> list[Term]:
        factors = []
        while items:
            factor, items = self.first(items)
            factors.append(factor)
        return factors

    def first(self, items: Items) -> _Read:
        item, rest = unwrap(items[0]), items[1:]
        if found := self.derivative(item, rest) or self.indicator(item, rest):
            return found
        label = stem(item.core)
        if not label:
            return _Read(self.marks.on_other(self.lower(item.core), item), rest)
        if label == "dots":
            return _Read(DOTS, rest)
        if label in _NO_VALUE or (_font(item.core) == "blackboard" and label not in ("1", "I")):
            raise Unreadable(f"`{label}` has no value here")
        if label == "e" and item.sups and not item.subs and stem(item.sups[0]) not in ("T", "top"):
            power = name("exp", arguments=[self.lower(item.sups[0])])
            if item.sups[0] == tree.Number("2") and self.notation.defines_e:
                power = node("power", name("e"), number(2))
            return _Read(self.marks.on_other(power, item._replace(sups=item.sups[1:])), rest)
        if rest and (_font(item.core) == "operator" or label in _STANDARD_WORDS):
            return self.operator("log" if label == "ln" else label, item, rest)
        if rest and label in STATISTICS and is_brackets(rest[0], "["):
            return _Read(self.call(label, item, unwrap(rest[0])), rest[1:])
        if rest and is_brackets(rest[0], "([" if label in self.notation.functions else "("):
            return self.call_or_product(label, item, rest)
        term = self.marks.on_name(label, item, [])
        if item.primes == 1 and self.marks.variable:  # y' is another name, or the derivative of y
            unprimed = self.marks.on_name(label, item._replace(primes=0), [])
            term = either("prime", term, node("derivative", unprimed, self.marks.variable))
        return _Read(term, rest)

    def derivative(self, item: Scripted, rest: Items) -> _Read | None:
        core, is_plain = item.core, not item.subs and not item.sups
        if isinstance(core, tree.Fraction) and differentials.is_derivative(core):
            variables, of = differentials.fraction_variables(core, self.read), items_of(core.numerator)[1:]
            if not of:
                return _Read(differentials.applied(variables, self.all(rest)), ())
            return _Read(
                self.marks.on_other(differentials.differentiated(self.read(of), variables), item), rest
            )
        if stem(core) == "nabla" or (core == differentials.PARTIAL and item.subs):
            operand = self.all(rest)
            return _Read(
                differentials.applied(differentials.gradient_variables(item, operand, self.read), operand), ()
            )
        if core in _EULER and is_plain and rest and self.marks.variable:  # Euler's operator, or a matrix
            factor, rest = self.first(rest)
            slope = node("derivative", factor, self.marks.variable)
            return _Read(either("D", product([name("D"), factor]), slope), rest)
        is_on_call = (
            len(rest) > 1
            and stem_of(rest[0]) in self.notation.functions | {"sigma"}
            and is_brackets(rest[1], "(")
        )
        if stem(core) == "d" and is_plain and is_on_call:  # dσ(x) is σ'(x)
            return self.first((tree.Prime(rest[0]), *rest[1:]))
        return None

    def indicator(self, item: Scripted, rest: Items) -> _Read | None:
        if item.core == tree.Number("1") or stem(item.core) in ("1", "I", "cal:I", "delta", "chi"):
            for part, after in [
                *((sub, rest) for sub in item.subs),
                *((part, rest[1:]) for part in rest[:1]),
            ]:
                if isinstance(part.body if isinstance(part, tree.Group) else part, tree.Relation):
                    return _Read(self.condition(part), after)
        return None

    def call_or_product(self, label: str, item: Scripted, rest: Items) -> _Read:
        group, notation = unwrap(rest[0]), self.notation
        body, is_variable = _inside(group), label in notation.variables
        is_wordy = len(label) > 2 and (label in notation.words or _font(item.core) == "text")
        is_function = label in notation.functions or (
            not is_variable and (is_wordy or label in _OFTEN_FUNCTIONS)
        )
        is_simple = len(items_of(body)) == 1 and bool(stem_of(body))
        is_usual = label == "sigma" or (label in _OFTEN_FUNCTIONS and not isinstance(body, tree.Add))
        if not (is_function or is_simple or is_usual):
            return _Read(self.marks.on_name(label, item, []), rest)
        call = self.call(label, item, group)
        if isinstance(body, tree.Sequence | tree.Relation) or (is_function and not is_variable):
            return _Read(call, rest[1:])
        times = product(
            [self.marks.on_name(label, item, []), self.marks.on_other(self.lower(group.core), group)]
        )
        if label in ("p", "q") or not is_usual:
            is_usual = (
                is_simple and label not in notation.indexed and (label in "pq" or bool(unwrap(body).subs))
            )
        is_call = (is_function or is_usual or not is_variable) and not _is_complement(label, body)
        return _Read(either(f"call {label}", *((call, times) if is_call else (times, call))), rest[1:])

    def call(self, label: str, item: Scripted, group: Scripted) -> Term:
        arguments: list[Term] = []
        for part in listed(_inside(group)):
            if isinstance(part, tree.Relation) and label in ("P", "p", "Pr") and not arguments:
                label = f"P({stem_of(part.members[0])}{part.operators[0].replace('mid', '')})"
            for side in part.members if isinstance(part, tree.Relation) else [part]:
                try:
                    arguments.append(self.lower(side))
                except Unreadable:
                    if not arguments:  # later ones are often only a list of what it depends on
                        raise
        called = self.marks.on_name(label, item._replace(subs=item.subs + group.subs), arguments)
        return self.marks.on_other(called, group._replace(subs=[]))

    def operator(self, label: str, item: Scripted, rest: Items) -> _Read:
        """A function such as `\\log`, which needs no brackets."""
        if label == "log" and item.subs:
            natural = self.operator(label, item._replace(subs=[]), rest)
            base = name("log", arguments=[self.lower(item.subs[0])])
            return (
                natural
                if stem(item.subs[0]) == "e"
                else _Read(node("divide", natural.term, base), natural.rest)
            )
        if is_brackets(rest[0]):
            group = unwrap(rest[0])
            term = self.call(label, item, group)
            if group.sups and not group.subs:
                term = either("power of a call", term, self.marks.on_name(label, item, [self.lower(rest[0])]))
            return _Read(term, rest[1:])
        argument, rest = self.first(rest)
        further = []
        while rest and _is_plain_factor(unwrap(rest[0]).core):
            factor, rest = self.first(rest)
            further.append(factor)
        narrow = product([self.marks.on_name(label, item, [argument]), *further])
        wide = self.marks.on_name(label, item, [product([argument, *further])])
        return _Read(
            either("argument", *((wide, narrow) if argument.kind == "number" else (narrow, wide))), rest
        )


def _font(core: tree.Node) -> str:
    return core.font if isinstance(core, tree.Symbol) else ""


def _inside(group: Scripted) -> tree.Node:
    return group.core.body if isinstance(group.core, tree.Group) else group.core


def _is_plain_factor(core: tree.Node) -> bool:
    return isinstance(core, tree.Symbol | tree.Accent | tree.Number) and _font(core) != "operator"


def _is_complement(label: str, body: tree.Node) -> bool:
    """Whether the bracket is like that of σ(1 - σ), which holds the name itself, or of p(a - b)."""
    if not isinstance(body, tree.Add):
        return False
    return label not in _ALMOST_ALWAYS_FUNCTIONS or any(stem_of(part) == label for part in tree.walk(body))
