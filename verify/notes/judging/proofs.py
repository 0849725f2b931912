"""Prove a step that has passed its tests, for all sizes.

Index notation is handed to the derivation engine.
"""

from sympy import Add, Expr, Integer, Mul, Rational, exp, pi

from derive.core.elementary import BY_SPELLING, ELEMENTARY
from derive.core.formula import Definition as Equation
from derive.core.formula import Formula
from derive.core.nodes import Delta, Entry, Index, Partial, Product, Size, Total, fresh
from derive.engine.proof import proves
from verify.notes.judging.repairs import settled
from verify.notes.meaning.outline import Definition
from verify.notes.meaning.terms import NONE, Term, Unreadable, bare, name, walk
from verify.notes.numeric.choosing import competes
from verify.notes.numeric.claim import Claim
from verify.notes.numeric.trial import Trial

MAX_TERMS = 150  # in the step and the definitions that it uses
_KEEPS_MEANING = {"either", "later definitions", "definition", "undefined", "no definitions", "this section"}

Scope = dict[str, Expr]  # indices, and the scalar parameters of a function


def is_proved(success: Trial) -> bool:
    world = success.world
    terms = [*success.terms, *(definition.body for definition in world.used)]
    if (
        any(choice[0] not in _KEEPS_MEANING for choice in success.choices)
        or success.is_rounded
        or world.doubts
    ):
        return False
    if (
        sum(1 for term in terms for _ in walk(term)) > MAX_TERMS
        or not success.at_unequal_sizes
        and world.axes
    ):
        return False
    try:
        return _Translation(success).proves()
    except Unreadable:
        return False


class _Translation:
    """Follows the reading that the test took: its definitions, and its groups of equal lengths."""

    def __init__(self, success: Trial) -> None:
        self.trial, self.world = success, success.world
        self.sizes: dict[int, Size] = {}
        self.inputs: dict[str, Entry] = {}
        self.equations: dict[str, Equation] = {}
        self.open: set[Definition] = set()
        self.forms: dict[str, tuple[int, int]] = {}  # how many scripts each name has

    def proves(self) -> bool:
        scope: Scope = {letter: Index(letter, self.size("index", letter)) for letter in self.world.free}
        left, right = (self.expr(settled(term, self.trial.reading), scope) for term in self.trial.terms)
        return proves(left, right, Formula(self.inputs, tuple(self.equations.values())))

    def size(self, *key: object) -> Size:
        root = self.world.axes[key].root()
        _require(not root.is_fixed)
        return self.sizes.setdefault(id(root), Size(f"n_{{{len(self.sizes)}}}"))

    def expr(self, term: Term, scope: Scope) -> Expr:
        match term.kind:
            case "number":
                _require(len(term.label) < 20 and "e" not in term.label)
                return Rational(term.label)
            case "name":
                return self.call(term, scope) if term.arguments else self.variable(term, scope)
            case "sum" | "prod":
                return self.reduction(term, scope)
            case "compare" if term.label in ("=", "neq"):
                delta = Delta(*self.indices(term.parts, scope, alike=True))
                return delta if term.label == "=" else 1 - delta
            case "cases":
                return self.cases(term, scope)
        parts = [self.expr(part, scope) for part in term.parts]
        match term.kind:
            case "group" | "add":
                return Add(*parts)
            case "product":
                return Mul(*parts)
            case "negate":
                return -parts[0]
            case "divide":
                return parts[0] / parts[1]
            case "power" if not parts[1].is_Number or abs(parts[1]) < 50:
                return parts[0] ** parts[1]
            case "derivative" if isinstance(parts[1], Entry):
                return Partial(*parts, *term.label.split())
        raise Unreadable

    def indices(self, terms: tuple[Term, ...], scope: Scope, alike: bool = False) -> list[Expr]:
        found = [scope.get(term.label) if term.kind == "index" else None for term in terms]
        _require(all(isinstance(item, Index) for item in found))
        _require(not alike or len({item.size for item in found if item is not None}) == 1)
        return [item for item in found if item is not None]

    def reduction(self, term: Term, scope: Scope) -> Expr:
        body, lower, upper, condition = term.parts
        is_whole = lower in (NONE, Term("number", "1")) and (
            upper == NONE or upper.kind == "index" and upper.label not in scope
        )
        _require(bool(term.label) and is_whole and (condition == NONE or term.kind == "sum"))
        index = fresh(self.size("index", term.label))
        inner = {**scope, term.label: index}
        value = self.expr(body, inner) * (1 if condition == NONE else self.expr(condition, inner))
        return (Total if term.kind == "sum" else Product).over(value, index)

    def cases(self, term: Term, scope: Scope) -> Expr:
        result, rest = Integer(0), Integer(1)
        for value, condition in (case.parts for case in term.parts):
            weight = Integer(1) if condition == NONE else self.expr(condition, scope)
            result, rest = result + rest * weight * self.expr(value, scope), rest * (1 - weight)
        return result

    def definition(self, term: Term) -> Definition | None:
        found = [d for d in self.world.used if d.head.label == term.label and competes(d.head, term)]
        _require(len(found) <= 1 and self.open.isdisjoint(found))
        return found[0] if found else None

    def body(self, definition: Definition, scope: Scope) -> Expr:
        self.open.add(definition)
        try:
            return self.expr(settled(definition.body, self.trial.reading), scope)
        finally:
            self.open.remove(definition)

    def variable(self, term: Term, scope: Scope) -> Expr:
        label, definition = term.label, self.definition(term)
        if label in scope:
            _require(term == name(label) and not isinstance(scope[label], Index))
            return scope[label]
        read = [
            place
            for side in (self.trial.left, self.trial.right)
            for place in side.inputs
            if place.label == label
        ]
        if definition is None and not read:
            return self.standard(term, scope)
        form = len(term.upper), len(term.subs)
        _require(self.forms.setdefault(label, form) == form)
        layers = [item.label for item in term.upper if item.kind == "number"]
        entry = Entry(" ".join([label, *layers]), *self.indices(_running(term), scope))
        if entry.name not in self.inputs and entry.name not in self.equations:
            general = entry.at(*(fresh(size) for size in entry.shape))
            if definition is None:
                _require(
                    label not in self.world.claim.variables
                    and all((len(p.upper), len(p.subs)) == form for p in read)
                )
            if definition is None or not self.add_equation(general, definition):
                self.inputs[entry.name] = general
        _require(entry.shape == (self.inputs.get(entry.name) or self.equations[entry.name].entry).shape)
        return entry

    def add_equation(self, entry: Entry, definition: Definition) -> bool:
        """False if the definition is beyond index notation, and the name can stand for any array instead."""
        formals = _running(definition.head)
        scope: Scope = dict(
            zip((item.label for item in formals if item.kind == "index"), entry.indices, strict=False)
        )
        try:
            _require(len(scope) == len(formals) == len(entry.indices) and not definition.head.arguments)
            self.equations[entry.name] = Equation(entry, self.body(definition, scope))
        except Unreadable:
            claim = self.world.claim
            below = Claim(claim.outline, claim.step, definition.body, definition.body).labels
            _require(
                below.isdisjoint(part.parts[1].label for part in claim.parts if part.kind == "derivative")
            )
            _require(bool(entry.indices))  # a name without indices may be a whole array
        return entry.name in self.equations

    def standard(self, term: Term, scope: Scope) -> Expr:
        if term.label == "delta" and len(term.upper + term.subs) == 2:
            return Delta(*self.indices(term.upper + term.subs, scope, alike=True))
        _require(term == name(term.label))
        if term.label in self.world.sizes_as_numbers:
            return self.size("size", term.label)
        _require(term.label in ("pi", "e"))
        return pi if term.label == "pi" else exp(1)

    def call(self, term: Term, scope: Scope) -> Expr:
        _require(not term.upper and not term.subs)
        arguments, definition = [self.expr(part, scope) for part in term.arguments], self.definition(term)
        if definition is None:
            function = BY_SPELLING.get(term.label)
            _require(function is not None and ELEMENTARY[function].arity == len(arguments))
            return BY_SPELLING[term.label](*arguments)
        formals = [bare(part) for part in definition.head.arguments]
        _require(len(formals) == len(arguments) and all(formal == name(formal.label) for formal in formals))
        return self.body(
            definition, {formal.label: value for formal, value in zip(formals, arguments, strict=True)}
        )


def _running(term: Term) -> tuple[Term, ...]:
    """The indices of a name. A layer's number is none."""
    return *(item for item in term.upper if item.kind != "number"), *term.subs


def _require(condition: bool) -> None:
    if not condition:
        raise Unreadable
