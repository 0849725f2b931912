"""Syntax tree to term: operators, brackets, binders and derivatives."""

from derive.syntax import tree
from verify.notes.meaning.differentials import PARTIAL, is_derivative
from verify.notes.meaning.factors import Factors
from verify.notes.meaning.indices import as_index
from verify.notes.meaning.marks import Marks
from verify.notes.meaning.notation import Notation
from verify.notes.meaning.scripts import items_of, listed, stem, stem_of, unwrap
from verify.notes.meaning.series import RUNNING, folded, series, with_open_sums, without_ellipses
from verify.notes.meaning.terms import (
    DOTS,
    MAX_TERMS,
    NONE,
    Term,
    Unreadable,
    bare,
    either,
    free_letters,
    name,
    node,
    number,
    product,
    total,
    walk,
)

_COMPARISONS = ("=", "neq", "<", ">", "leq", "geq")


class Lowering:
    def __init__(self, notation: Notation, outer: set[str], topic: str, variable: Term | None) -> None:
        """`outer` holds the index letters known to be free; `topic` tells this member's ambiguities apart."""
        self.notation, self.outer, self.topic = notation, outer, topic
        self.calls = 0
        self.factors = Factors(Marks(notation, self.lower, variable), self.condition)

    def member(self, syntax: tree.Node) -> Term:
        try:
            term = self.lower(syntax)
        except RecursionError:
            raise Unreadable("it is nested too deeply") from None
        if DOTS in walk(term):
            raise Unreadable("an ellipsis is not understood here")
        return term

    def lower(self, syntax: tree.Node) -> Term:
        self.calls += 1
        if self.calls > MAX_TERMS:
            raise Unreadable("it is too long or too ambiguous")
        match syntax:
            case tree.Number(text):
                return number(text)
            case tree.Add(terms):
                return with_open_sums(series("sum", list(map(self.lower, terms))), self.outer, self.topic)
            case tree.Negate(
                tree.Add((first, *others)) as operand
            ):  # braces are invisible: -{a - b} shows -a - b
                return either(
                    "braces",
                    self.lower(tree.Add((tree.Negate(first), *others))),
                    node("negate", self.lower(operand)),
                )
            case tree.Accent("vec", tree.Number(text)):
                return number(text) if text == "0" else name(text)
            case tree.Text() if not stem(syntax):
                raise Unreadable("words stand where a value is expected")
            case tree.Accent() if not stem(syntax):
                raise Unreadable("an accent over a whole expression is not understood")
            case tree.Negate(operand):
                return node("negate", self.lower(operand))
            case tree.Multiply():
                return self.multiply(list(syntax.operands), list(syntax.operators))
            case tree.Fraction(above, below) if not is_derivative(syntax):
                return node("divide", self.lower(above), self.lower(below))
            case tree.Root(body, degree):
                exponent = node("divide", number(1), self.lower(degree) if degree else number(2))
                return node("power", self.lower(body), exponent)
            case tree.Group():
                return self.group(syntax)
            case tree.BigOperator():
                return self.binder(syntax)
            case tree.Matrix(rows):
                return self.matrix([list(map(self.lower, row)) for row in rows])
            case tree.Cases(rows):
                return node("cases", *(self.case(*row) for row in rows))
            case tree.Restricted(base, to):
                slope, held = bare(self.lower(base)), [bare(self.lower(item)) for item in listed(to)]
                if slope.kind != "derivative" or not all(term.is_variable for term in held):
                    raise Unreadable("a value at a point is not supported")
                return slope._replace(label=" ".join(term.label for term in held))
            case tree.Sequence() | tree.Relation():
                raise Unreadable("a list or a relation stands where a value is expected")
        return self.factors.read(items_of(syntax))

    def multiply(self, operands: list[tree.Node], operators: list[str]) -> Term:
        for place in reversed(range(len(operators))):  # ∂a/∂b
            above, below = items_of(operands[place]), items_of(operands[place + 1])
            start = next((at for at, item in enumerate(above) if unwrap(item).core == PARTIAL), 0)
            fraction = tree.Fraction(_side_by_side(above[start:]), _side_by_side(below[:2]))
            if operators[place] == "/" and is_derivative(fraction):
                operands[place : place + 2] = [_side_by_side((*above[:start], fraction, *below[2:]))]
                del operators[place]
        terms = list(map(self.lower, operands))
        if DOTS in terms:
            return product(series("prod", terms))
        result = terms[0]
        for operator, operand in zip(operators, terms[1:], strict=True):
            if operator == "/":
                result = self.quotient(result, operand)
            elif operator == "oslash":
                result = node("divide", result, operand)
            else:
                label = "odot" if operator in ("odot", "circ", "otimes") else "cdot"
                result = product(
                    [*result.parts, operand] if result[:2] == ("product", label) else [result, operand], label
                )
        return result

    def quotient(self, above: Term, below: Term) -> Term:
        whole = node("divide", above, below)
        if below.kind != "product":
            return whole
        first_only = product([node("divide", above, below.parts[0]), *below.parts[1:]])
        is_long = (
            len(below.parts) > 2
            or below.parts[1].kind != "name"
            or below.parts[1].label not in self.notation.sizes
        )
        return either(
            "slash", *((first_only, whole) if above.kind == "number" and is_long else (whole, first_only))
        )

    def group(self, syntax: tree.Group) -> Term:
        bracket, body = syntax.bracket, syntax.body
        if bracket in ("|", "||"):
            return node("norm", self.lower(body), label="|" if bracket == "|" else "2")
        if isinstance(body, tree.Relation):
            return self.condition(body)
        if not isinstance(body, tree.Sequence):
            return node("group", self.lower(body), label=bracket)
        items = list(map(self.lower, body.items))
        if bracket == "<" and len(items) == 2:
            return node("inner", *items)
        if bracket not in "([":
            raise Unreadable("a set has no value")
        return self.matrix([items])

    def matrix(self, rows: list[list[Term]]) -> Term:
        if not any(DOTS in row for row in rows):
            return node("matrix", *(node("list", *row) for row in rows))
        if len(rows) > 1 and max(map(len, rows)) > 1:
            return self.matrix(without_ellipses(rows, self.notation.sizes))
        apart, general = folded([item for row in rows for item in row])
        if apart:
            raise Unreadable("the terms around an ellipsis follow no pattern")
        column = node("stack", general, label=RUNNING)
        return column if len(rows) > 1 else node("transpose", column)

    def case(self, value: tree.Node, condition: tree.Node | None) -> Term:
        value = value.members[-1] if isinstance(value, tree.Relation) else value
        try:
            test = self.condition(condition) if condition else NONE
        except Unreadable:
            test = node("unknown")
        return node("list", self.lower(value), test)

    def condition(self, syntax: tree.Node) -> Term:
        """A term that is 1 where the relation holds, else 0."""
        if isinstance(syntax, tree.Sequence):
            return product(map(self.condition, syntax.items))
        if isinstance(syntax, tree.Group):
            return self.condition(syntax.body)
        if not isinstance(syntax, tree.Relation) or not set(syntax.operators).issubset(_COMPARISONS):
            raise Unreadable("a condition is not understood")
        letters = [stem(member) in self.notation.indices for member in syntax.members]
        is_about_indices = (
            all(letters)
            or any(letters)
            and (syntax.operators[0] in ("=", "neq") or stem(syntax.members[0]) in set("ijk"))
        )
        sides = [
            (is_about_indices and as_index(side, self.notation)) or self.lower(side)
            for side in syntax.members
        ]
        return product(
            node("compare", *sides[at : at + 2], label=sign) for at, sign in enumerate(syntax.operators)
        )

    def binder(self, syntax: tree.BigOperator) -> Term:
        if syntax.kind not in ("sum", "prod", "max", "min"):
            raise Unreadable(f"`{syntax.kind}` is not supported")
        body = self.lower(syntax.body)
        if syntax.lower is None:
            letters = sorted(free_letters(body), key=lambda letter: letter in self.outer)
            return either("bare sum", *(total(letter, body, syntax.kind) for letter in [*letters, ""]))
        upper = self.bound(syntax.upper) if syntax.upper else NONE
        ranges: list[Term] = []
        for part in listed(syntax.lower):
            self.add_range(ranges, part, body, upper)
        if isinstance(syntax.upper, tree.Add) and upper == NONE:  # from i to i + B: some run of examples
            ranges[-1] = ranges[-1].with_part(0, NONE)
        if syntax.kind in ("max", "min") and ranges[-1].label not in free_letters(body):
            raise Unreadable("an optimum over a variable is not checked")
        readings = [self.nest(syntax.kind, ranges, body)]
        starts_with_call = body.kind == "product" and body.parts[0].arguments
        if ranges[-1].label in self.outer and starts_with_call:  # Σ_j e^{z_j} e^{z_j}: the last j may be free
            readings.append(
                product([self.nest(syntax.kind, ranges, body.parts[0]), *body.parts[1:]], body.label)
            )
        test = ranges[-1].parts[2]
        if (
            test.kind == "compare"
            and test.label in ("=", "neq")
            and test.parts[1].kind == "index"
            and ranges[-1].parts[0] == NONE
        ):
            other = [*ranges[:-1], ranges[-1]._replace(label=test.parts[1].label)]
            is_other = ranges[-1].label in self.outer and test.parts[1].label not in self.outer
            readings.insert(0 if is_other else 1, self.nest(syntax.kind, other, body))
        return either(f"{self.topic} binder", *readings)

    def nest(self, kind: str, ranges: list[Term], body: Term) -> Term:
        for limits in reversed(ranges):
            body = node(kind, body, *limits.parts, label=limits.label)
        return body

    def add_range(self, ranges: list[Term], part: tree.Node, body: Term, upper: Term) -> None:
        """One item under a binder: `k`, `k=1`, `k ≠ i`, `k < V`, `1 ≤ k ≤ n` or `k ∈ S`."""
        if not isinstance(part, tree.Relation):
            if len(items_of(part)) > 2 or not all(map(_letter, items_of(part))):
                raise Unreadable("the range of a sum is not understood")
            ranges += [node("range", NONE, upper, NONE, label=_letter(item)) for item in items_of(part)]
            return
        members, operators = part.members, part.operators
        letter, lower, test = _letter(members[0]), NONE, NONE
        if len(members) == 3 and set(operators) <= {"<", "leq"}:
            letter, lower, upper = _letter(members[1]), self.bound(members[0]), self.bound(members[2])
        elif operators == ("=",) and upper == NONE and stem(members[1]) in self.notation.indices:
            test = self.condition(part)
        elif operators[0] == "=":
            lower = self.bound(members[1])
            if operators[1:]:
                test = self.condition(tree.Relation((members[0], *members[2:]), operators[1:]))
        elif operators[0] in ("<", "leq") and stem_of(members[1]) in self.notation.sizes:
            upper = self.bound(members[1])
        elif operators != ("in",):
            test = self.condition(part)
        if not letter:
            raise Unreadable("the range of a sum is not understood")
        if ranges and test != NONE and (ranges[-1].label in free_letters(test)):
            ranges[-1] = ranges[-1].with_part(2, test)
        else:
            ranges.append(node("range", lower, upper, test, label=letter))

    def bound(self, syntax: tree.Node) -> Term:
        limit = as_index(syntax, self.notation)
        if limit is not None and limit.kind != "name":
            return limit
        if isinstance(syntax, tree.Negate) or syntax == tree.Symbol("infty"):
            raise Unreadable("the range of a sum is not understood")
        return NONE  # a size such as |V| or n^{[l]}


def _letter(item: tree.Node) -> str:
    """The letter that a sum binds, such as k or j', or "" if this is none."""
    return stem(item.base) + "'" if isinstance(item, tree.Prime) and stem(item.base) else stem(item)


def _side_by_side(items: tuple[tree.Node, ...]) -> tree.Node:
    return items[0] if len(items) == 1 else tree.Juxtaposition(items)
