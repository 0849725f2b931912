"""Items side by side: products, calls, indicators, derivative operators, and the scripts on each."""

from collections.abc import Callable
from typing import NamedTuple

from derive.syntax import tree
from verify.notes.meaning.indices import LAYER_LETTERS, as_index, bracketed_index, spelled, subscripts
from verify.notes.meaning.notation import Notation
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
from verify.notes.meaning.terms import (
    DOTS,
    Term,
    Unreadable,
    bare,
    either,
    name,
    names_in,
    node,
    product,
)

PARTIAL = tree.Symbol("partial", "operator")
_USUAL_FUNCTIONS = {"f", "g", "h", "sigma", "phi", "psi", "varsigma", "P", "p", "q", "ell"}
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
_MOST_ITEMS = 200

Items = tuple[tree.Node, ...]


class _Read(NamedTuple):
    term: Term
    rest: Items


class Factors:
    def __init__(
        self,
        notation: Notation,
        lower: Callable[[tree.Node], Term],
        condition: Callable[[tree.Node], Term],
        variable: Term | None,
    ) -> None:
        self.notation, self.lower, self.condition = notation, lower, condition
        self.variable = variable  # of the latest derivative

    def read(self, items: Items) -> Term:
        if len(items) > _MOST_ITEMS:
            raise Unreadable(f"a product has more than {_MOST_ITEMS} factors")
        return product(series("prod", self.all(join_words(items, self.notation.words))))

    def all(self, items: Items) -> list[Term]:
        factors = []
        while items:
            factor, items = self.first(items)
            factors.append(factor)
        return factors

    def first(self, items: Items) -> _Read:
        item, rest = unwrap(items[0]), items[1:]
        core, label = item.core, stem(item.core)
        if isinstance(core, tree.Fraction) and self.is_derivative(core):
            return self.derivative(core, item, rest)
        if label == "nabla":
            return self.gradient(item, rest)
        if (
            core in (tree.Symbol("D", "bold"), tree.Symbol("D", "text"))
            and rest
            and self.variable
            and not item.subs
            and not item.sups
        ):
            operand, rest = self.first(rest)  # Euler's operator, or a matrix
            return _Read(
                either("D", product([name("D"), operand]), _differentiated(operand, [self.variable])), rest
            )
        if indicator := self.indicator(item, rest):
            return indicator
        if not label:
            return _Read(self.scripted(self.lower(core), item), rest)
        if label == "dots":
            return _Read(DOTS, rest)
        if (
            label in ("partial", "infty", "top", "*", "+", "-", "cdot", ".")
            or getattr(core, "font", "") == "blackboard"
            and label not in "1I"
        ):
            raise Unreadable(f"`{label}` has no value here")
        if label == "'":
            raise Unreadable("a prime stands alone")
        if (
            label == "e"
            and item.sups
            and not item.subs
            and item.sups[0] not in (tree.Symbol("T"), tree.Symbol("top"))
        ):
            return _Read(
                self.scripted(
                    name("exp", arguments=[self.lower(item.sups[0])]), item._replace(sups=item.sups[1:])
                ),
                rest,
            )
        if (
            label == "d"
            and rest[1:]
            and stem_of(rest[0]) in self.notation.functions | {"sigma"}
            and is_brackets(rest[1], "(")
            and not item.subs
        ):
            return self.first((tree.Prime(rest[0]), *rest[1:]))
        if rest and (getattr(core, "font", "") == "operator" or label in _STANDARD_WORDS):
            return self.operator(label, item, rest)
        if rest and is_brackets(rest[0], "(" if label not in self.notation.functions else "(["):
            return self.call_or_product(label, item, rest)
        term = self.named(label, item, [])
        if item.primes == 1 and self.variable:
            term = either(
                "prime",
                term,
                _differentiated(self.named(label, item._replace(primes=0), []), [self.variable]),
            )
        return _Read(term, rest)

    def call_or_product(self, label: str, item: Scripted, rest: Items) -> _Read:
        group = unwrap(rest[0])
        assert isinstance(group.core, tree.Group)
        body, notation = group.core.body, self.notation
        is_variable = label in notation.variables
        is_function = (
            label in notation.functions
            or (label in _USUAL_FUNCTIONS or len(label) > 2 and label.isalpha() and label in notation.words)
            and not is_variable
        )
        is_simple = len(items_of(body)) == 1 and bool(stem_of(body))
        if not (
            is_function
            or is_simple
            or label in _USUAL_FUNCTIONS
            and not isinstance(body, tree.Add)
            or label == "sigma"
        ):
            return _Read(self.named(label, item, []), rest)
        call = self.call(label, item, group)
        if isinstance(body, tree.Sequence | tree.Relation) or (is_function and not is_variable):
            return _Read(call, rest[1:])
        times = product([self.named(label, item, []), self.scripted(self.lower(group.core), group)])
        is_call = (
            is_function
            or label in _USUAL_FUNCTIONS
            and (label not in "pq" or is_simple and label not in notation.indexed)
            or not is_variable
        ) and not self.is_complement(label, body)
        return _Read(either(f"call {label}", *((call, times) if is_call else (times, call))), rest[1:])

    def is_complement(self, label: str, body: tree.Node) -> bool:
        """Whether the bracket is like that of σ(1 - σ), which holds the name itself, or of p(a - b)."""
        if not isinstance(body, tree.Add):
            return False
        return label not in ("f", "g", "sigma", "phi") or any(
            stem_of(part) == label for part in tree.walk(body)
        )

    def call(self, label: str, item: Scripted, group: Scripted) -> Term:
        assert isinstance(group.core, tree.Group)
        arguments: list[Term] = []
        for part in listed(group.core.body):
            if isinstance(part, tree.Relation) and label in ("P", "p", "Pr") and not arguments:
                label = f"P({stem_of(part.members[0])}{part.operators[0].replace('mid', '')})"
            for side in part.members if isinstance(part, tree.Relation) else [part]:
                try:
                    arguments.append(self.lower(side))
                except Unreadable:
                    if not arguments:
                        raise
        called = self.named(label, item._replace(subs=item.subs + group.subs), arguments)
        return self.scripted(called, group._replace(subs=[]))

    def operator(self, label: str, item: Scripted, rest: Items) -> _Read:
        label = "log" if label == "ln" else label
        if label == "log" and item.subs:
            inner = self.operator(label, item._replace(subs=[]), rest)
            base = name("log", arguments=[self.lower(item.subs[0])])
            return (
                inner
                if item.subs == [tree.Symbol("e")]
                else inner._replace(term=node("divide", inner.term, base))
            )
        if is_brackets(rest[0]):
            group = unwrap(rest[0])
            outside = self.call(label, item, group)
            if not group.sups or group.subs:
                return _Read(outside, rest[1:])
            inside = self.named(label, item, [self.lower(rest[0])])
            return _Read(either("power of a call", outside, inside), rest[1:])
        argument, rest = self.first(rest)
        further = []
        while (
            rest
            and isinstance(unwrap(rest[0]).core, tree.Symbol | tree.Accent | tree.Number)
            and getattr(unwrap(rest[0]).core, "font", "") != "operator"
        ):
            factor, rest = self.first(rest)
            further.append(factor)
        narrow = product([self.named(label, item, [argument]), *further])
        wide = self.named(label, item, [product([argument, *further])])
        return _Read(
            either("argument", *((wide, narrow) if argument.kind == "number" else (narrow, wide))), rest
        )

    def indicator(self, item: Scripted, rest: Items) -> _Read | None:
        if item.core == tree.Number("1") or stem(item.core) in ("1", "I", "cal:I", "delta", "chi"):
            for part, after in [
                *((sub, rest) for sub in item.subs),
                *((part, rest[1:]) for part in rest[:1]),
            ]:
                if isinstance(part.body if isinstance(part, tree.Group) else part, tree.Relation):
                    return _Read(self.condition(part), after)
        return None

    def named(self, label: str, item: Scripted, arguments: list[Term]) -> Term:
        below = subscripts(label, [] if label == "1" else item.subs, self.notation)
        if (
            label in self.notation.functions
            and not arguments
            and [sub.kind for sub in below.indices] == ["name"]
        ):
            arguments, below.indices = below.indices, []  # S_{x_i}
        label += "_N" if label == "1" and item.subs else below.tag
        upper: list[Term] = []
        marks = [mark for sup in item.sups for mark in self.marks(sup)]
        while marks:
            if found := bracketed_index(marks[0], self.notation):
                upper.append(found)
            elif marks[0] in (tree.Symbol("*"), tree.Symbol("+")) or self.is_tag(marks[0]):
                label += "^" + spelled(marks[0])
            elif marks[0] == tree.Number("2") and stem(item.core) in self.notation.squared and not arguments:
                label += "²"
            else:
                break
            del marks[0]
        label += "'" * item.primes
        plain = self.raised(name(label, upper, below.indices, arguments), marks)
        layer = as_index(marks[0], self.notation) if marks and not self.is_transpose(marks[0]) else None
        if layer is None or layer.kind == "name":
            return plain
        letter = layer.parts[0].label if layer.kind == "shift" else layer.label
        is_likely = letter in (*LAYER_LETTERS, "i", "j") or (
            layer.kind == "number" and stem(item.core) in self.notation.numbered
        )
        if (
            not is_likely
            and letter not in self.notation.indices
            and not (self.notation.numbered and layer.kind == "number")
        ):
            return plain
        indexed = self.raised(name(label, [*upper, layer], below.indices, arguments), marks[1:])
        return either(f"superscript {letter}", *((indexed, plain) if is_likely else (plain, indexed)))

    def is_tag(self, mark: tree.Node) -> bool:
        inner = mark.body if isinstance(mark, tree.Group) else mark
        word = (
            spelled(inner)
            if isinstance(inner, tree.Juxtaposition) or getattr(inner, "font", "") == "text"
            else ""
        )
        return (
            len(word) > 2
            and word.isalpha()
            and (isinstance(inner, tree.Symbol) or all(len(stem(part)) == 1 for part in items_of(inner)))
        )

    def marks(self, sup: tree.Node) -> Items:
        """The separate things in one superscript, as in `W^{[l]T}`."""
        items = items_of(sup)
        if len(items) == 2 and self.is_transpose(items[1]) and (items[1] != tree.Symbol("t")):
            return items
        is_marks = all(bracketed_index(item, self.notation) or self.is_transpose(item) for item in items[:-1])
        is_last = (
            bracketed_index(items[-1], self.notation)
            or self.is_transpose(items[-1])
            or isinstance(items[-1], tree.Number)
        )
        if (
            len(items) == 1
            and isinstance(sup, tree.Script)
            and sup.sup
            and not sup.sub
            and bracketed_index(sup.base, self.notation)
        ):
            return sup.base, sup.sup
        return items if is_marks and is_last else (sup,)

    def is_transpose(self, mark: tree.Node) -> bool:
        return stem(mark) in ("T", "top") or (stem(mark) == "t" and "t" not in self.notation.indices)

    def scripted(self, term: Term, item: Scripted) -> Term:
        """Apply the scripts on something that is no name."""
        for sub in item.subs:
            if term.kind == "norm" or term.kind == "inner":
                if stem(sub) != "F" and sub not in (tree.Number("1"), tree.Number("2")):
                    raise Unreadable("this norm is not supported")
                term = term._replace(label="1" if sub == tree.Number("1") else "2")
            else:
                indices = [as_index(part, self.notation) for parts in listed(sub) for part in items_of(parts)]
                if not all(indices):
                    raise Unreadable("a subscript is not understood")
                term = node("entry", term, *filter(None, indices))
        if item.primes:
            variables = {part for part in names_in(term) if part.is_variable}
            is_other = len(variables) == 1 and (
                self.variable is None or self.variable.label not in {part.label for part in variables}
            )
            variable = (
                variables.pop()
                if is_other and not self.notation.indexed & {part.label for part in variables}
                else self.variable
            )
            if variable is None:
                raise Unreadable("a prime on a bracket does not say by what to differentiate")
            term = _differentiated(term, [variable] * item.primes)
        return self.raised(term, [mark for sup in item.sups for mark in self.marks(sup)])

    def raised(self, term: Term, marks: list[tree.Node]) -> Term:
        for mark in marks:
            if self.is_transpose(mark):
                term = node("transpose", term)
            else:
                term = node("power", term, self.lower(mark))
        return term

    def is_derivative(self, fraction: tree.Fraction) -> bool:
        above, below = items_of(fraction.numerator), items_of(fraction.denominator)
        signs = stem_of(above[0]), stem_of(below[0])
        return (
            len(below) > 1
            and not unwrap(below[0]).subs
            and set(signs) <= {"partial", "d"}
            or len(below) > 1
            and signs == ("delta", "delta")
            and not unwrap(above[0]).subs
            and not unwrap(below[0]).subs
        )

    def derivative(self, fraction: tree.Fraction, item: Scripted, rest: Items) -> _Read:
        above, below = items_of(fraction.numerator), items_of(fraction.denominator)
        starts = [0, *(at for at in range(2, len(below) - 1) if below[at] == below[0])]
        variables = [
            self.read(below[start + 1 : end]) for start, end in zip(starts, [*starts[1:], None], strict=True)
        ]
        if (
            unwrap(above[0]).sups == [tree.Number("2")]
            and len(variables) == 1
            and bare(variables[0]).kind == "power"
        ):
            variables = [bare(variables[0]).parts[0]] * 2
        if len(variables) != (2 if unwrap(above[0]).sups else 1):
            raise Unreadable("the order of a derivative is not understood")
        if len(above) == 1:
            return self.applied(variables, rest)
        return _Read(self.scripted(_differentiated(self.read(above[1:]), variables), item), rest)

    def gradient(self, item: Scripted, rest: Items) -> _Read:
        if item.subs:
            variable = self.lower(item.subs[0])
        elif rest and (operand := bare(self.first(rest).term)).kind == "name" and len(operand.arguments) == 1:
            variable = operand.arguments[0]
        elif (
            rest
            and len(labels := {term.label for term in names_in(self.read(rest)) if term.is_variable}) == 1
        ):
            variable = name(*labels)
        else:
            raise Unreadable("the gradient does not say by what")
        return self.applied([variable] * (2 if item.sups == [tree.Number("2")] else 1), rest)

    def applied(self, variables: list[Term], rest: Items) -> _Read:
        """A derivative operator covers the next factor, or all up to the next derivative."""
        if not rest:
            raise Unreadable("a derivative operator has nothing to act on")
        factors = self.all(rest)
        end = next(
            (at for at in range(1, len(factors)) if bare(factors[at]).kind == "derivative"), len(factors)
        )
        narrow, wide = (
            product([_differentiated(product(factors[:at]), variables), *factors[at:]]) for at in (1, end)
        )
        is_narrow = factors[0].kind == "group" and not all(factor.kind == "group" for factor in factors[:end])
        return _Read(either("operator", *((narrow, wide) if is_narrow else (wide, narrow))), ())


def _differentiated(of: Term, variables: list[Term]) -> Term:
    for variable in reversed(variables):
        variable = bare(variable)
        of = node("derivative", of, variable.parts[0] if variable.kind == "transpose" else variable)
    return of
