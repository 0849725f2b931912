"""Expressions in plain text and NumPy, to the same tree as LaTeX. Nothing is ever evaluated."""

import re
from collections.abc import Callable, Container
from dataclasses import replace
from typing import TypeVar

from derive.errors import FormulaError
from derive.syntax import tree
from derive.syntax.cursor import MAX_DEPTH
from derive.syntax.plain_names import LIBRARIES, NOTHING, library_call, library_item, name_node
from derive.syntax.plain_tokens import TIMES, plain_tokens, refuse_runs_of_names
from derive.syntax.tokens import Token
from derive.syntax.tree import Node
from derive.syntax.vocabulary import GREEK

_N = TypeVar("_N", bound=Node)
_RELATIONS = {
    "in": "in",
    "=": "=",
    "==": "=",
    ":=": ":=",
    "!=": "neq",
    "<": "<",
    ">": ">",
    "<=": "leq",
    ">=": "geq",
}
ENDS = ("", ";", "\n")
_NEVER_NAMES = "sinh?|cosh?|tanh?|exp|log|ln|sqrt"
_CONSTANTS: dict[str, Node] = {
    "pi": tree.NamedCall(tree.PI, ()),
    "e": tree.NamedCall("exp", (tree.Number("1"),)),
    "inf": tree.Symbol("infty"),
    "newaxis": NOTHING,
}


class PlainExpressions:
    def __init__(self, source: str, functions: Container[str]) -> None:
        self.source, self.functions = source, functions
        tokens = plain_tokens(source)
        self.pending, self.end, self.depth, self.in_bars = tokens[::-1], 0, 0, False
        # A text that writes its products out has words for names. In any other, `wx` may be w times x.
        self.is_program = any(token.text in ("*", "@", "**", ".", ".*") for token in tokens)
        self.is_numpy = any(
            token.text in ("@", "**", ".") for token in tokens
        )  # elsewhere `A*x` is A times x
        self.is_torch = any(token.text in ("torch", "dim", "keepdim", "unbiased") for token in tokens)
        if self.is_program:
            refuse_runs_of_names(tokens, source)

    @property
    def next(self) -> Token:
        return self.pending[-1]

    def take(self) -> Token:
        if self.next.kind == "end":
            raise self.error("the formula ends where an expression is expected")
        self.end = self.next.end
        return self.pending.pop()

    def accept(self, *texts: str) -> Token | None:
        return self.take() if self.next.text in texts else None

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.error(f"expected `{text}` here")

    def placed(self, node: _N, start: int) -> _N:
        return replace(node, start=start, end=self.end)

    def error(self, reason: str, token: Token | None = None) -> FormulaError:
        return FormulaError(reason, (token or self.next).start, self.source)

    def condition(self) -> Node:
        start, options = self.next.start, [[self.relation()]]
        while word := self.accept("and", "or"):
            options += [[]] * (word.text == "or")
            options[-1].append(self.relation())
        nodes = [both[0] if len(both) == 1 else tree.Sequence(tuple(both)) for both in options]
        return self.placed(nodes[0] if len(nodes) == 1 else tree.Either(tuple(nodes)), start)

    def relation(self) -> Node:
        start, members, operators = self.next.start, [self.sum()], []
        while mark := self.accept(*_RELATIONS):
            operators.append(_RELATIONS[mark.text])
            members.append(self.sum())
        return (
            self.placed(tree.Relation(tuple(members), tuple(operators)), start) if operators else members[0]
        )

    def sum(self) -> Node:
        start, terms = self.next.start, [self.term()]
        while sign := self.accept("+", "-"):
            term = self.term()
            terms.append(self.placed(tree.Negate(term), sign.start) if sign.text == "-" else term)
        value = terms[0] if len(terms) == 1 else self.placed(tree.Add(tuple(terms)), start)
        if not self.accept("if"):
            return value
        condition = self.deeper(self.condition)
        self.expect("else")
        return self.placed(tree.Cases(((value, condition), (self.deeper(self.sum), None))), start)

    def deeper(self, read: Callable[[], _N]) -> _N:
        if self.depth >= MAX_DEPTH:
            raise self.error(f"the formula is nested more than {MAX_DEPTH} levels deep")
        self.depth += 1
        node = read()
        self.depth -= 1
        return node

    def term(self) -> Node:
        start, operands, operators = self.next.start, [self.signed()], []
        while mark := self.accept(*TIMES):
            operators.append(".*" if mark.text == "*" and self.is_numpy else TIMES[mark.text])
            operands.append(self.signed())
        return (
            self.placed(tree.Multiply(tuple(operands), tuple(operators)), start) if operators else operands[0]
        )

    def signed(self) -> Node:
        if sign := self.accept("+", "-"):
            operand = self.deeper(self.signed)
            return self.placed(tree.Negate(operand), sign.start) if sign.text == "-" else operand
        start, items = self.next.start, self.factors()
        while self.starts_a_factor():
            items += self.factors()
        return items[0] if len(items) == 1 else self.placed(tree.Juxtaposition(tuple(items)), start)

    def starts_a_factor(self) -> bool:
        if self.next.text in ("if", "else", "for", "in", "and", "or"):
            return False
        return self.next.kind in ("word", "number") or self.next.text in ("(", *"|" * (not self.in_bars))

    def factors(self) -> list[Node]:
        """One factor, or the letters of a run such as `wx^2`, of which only the last takes the power."""
        token = self.next
        binder = re.fullmatch(r"(sum|prod|max|min)_([a-z])", token.text)
        if binder and self.pending[-2].text not in (*ENDS, *TIMES, *_RELATIONS, "+", "-", ")"):
            self.take()
            index = self.placed(tree.Symbol(binder[2]), token.end - 1)
            return [
                self.placed(tree.BigOperator(binder[1], index, None, self.deeper(self.term)), token.start)
            ]
        *letters, node = self.atoms()
        start = node.start
        for _ in range(MAX_DEPTH):
            if self.next.text not in (".", "[", "!", "'"):
                break
            node = self.placed(self.trailer(node), start)
        if mark := self.accept("**", "^", ".^"):
            exponent = self.deeper(self.exponent)
            if self.next.kind == "word" and self.next.start == self.end:
                raise self.error("it is unclear how far this exponent goes: write `e^(2*x)` or `e^2 * x`")
            is_matrix_power = mark.text == "^"
            power = exponent if is_matrix_power else self.placed(tree.Entrywise(exponent), exponent.start)
            node = self.placed(tree.Script(node, None, power), start)
        return [*letters, node]

    def exponent(self) -> Node:
        if sign := self.accept("-", "+"):
            operand = self.deeper(self.exponent)
            return self.placed(tree.Negate(operand), sign.start) if sign.text == "-" else operand
        token = self.next
        if re.fullmatch("T[A-Za-z]+", token.text) and not self.is_program:  # `x^TAx`
            self.pending[-1] = token._replace(text=token.text[1:], start=token.start + 1)
            return self.placed(tree.Symbol("T"), token.start)
        first, *more = self.factors()
        if more:
            raise self.error("it is unclear how far this exponent goes: write `e^(a*x)` or `e^a * x`", token)
        # In LaTeX `x^{(n)}` is a label. Here the brackets only group.
        return (
            replace(first, bracket="{") if isinstance(first, tree.Group) and first.bracket == "(" else first
        )

    def atoms(self) -> list[Node]:
        token = self.take()
        if token.kind == "number":
            is_literal = self.next.start == token.end and re.fullmatch(
                r"\d+j|0[xob]\w+", token.text + self.next.text
            )
            if is_literal and self.is_numpy:
                raise self.error("only real numbers in decimal digits are supported", token)
            return [self.placed(tree.Number(token.text), token.start)]
        if token.text in ("(", "|"):
            outer, self.in_bars = self.in_bars, token.text == "|"
            items = [self.deeper(self.relation)]
            while self.accept(","):
                items.append(self.deeper(self.relation))
            self.in_bars = outer
            self.expect(")" if token.text == "(" else "|")
            body = items[0] if len(items) == 1 else self.placed(tree.Sequence(tuple(items)), token.start)
            return [self.placed(tree.Group(token.text, body), token.start)]
        if token.kind != "word":
            raise self.error(f"expected an expression, but found `{token.text}`", token)
        library, name = "", token.text
        while name in LIBRARIES and self.next.text == "." and self.pending[-2].text != "T":
            self.take()
            library, name = library or name, self.take().text
        is_function = name.lower() in self.functions and (self.is_program or name not in GREEK.split())
        if name == "einsum":
            raise self.error(r"einsum is not supported; write the sum, as in `\sum_j A_{ij} x_j`", token)
        if self.next.text == "(" and (library or is_function or self.is_program):
            return [self.placed(self.call(library, name), token.start)]
        if library and name not in _CONSTANTS:
            raise self.error(f"{library}.{name} is not supported", token)
        if library:
            return [self.placed(_CONSTANTS[name], token.start)]
        if re.fullmatch(_NEVER_NAMES, name) or (is_function and len(name) > 2 and self.starts_a_factor()):
            return [self.placed(tree.Symbol(name, "operator"), token.start)]  # `sin 2x`
        if not self.is_program and re.fullmatch(f"({_NEVER_NAMES})[xyz]", name):  # `lnx`
            self.pending.append(token._replace(text=name[-1], start=token.end - 1))
            return [tree.Symbol(name[:-1], "operator", start=token.start, end=token.end - 1)]
        return name_node(token, self.is_program)

    def call(self, library: str, name: str, *receiver: Node) -> Node:
        self.expect("(")
        outer, self.in_bars = self.in_bars, False
        arguments, keywords = list(receiver), []
        while not self.accept(")"):
            if self.next.kind == "word" and self.pending[-2].text == "=":
                keyword = self.take().text
                self.take()
                keywords.append((keyword, self.deeper(self.sum)))
            else:
                arguments.append(self.deeper(self.relation))
            if self.next.text != ")":
                self.expect(",")
        self.in_bars = outer
        return library_call(
            "torch" if library == "method" and self.is_torch else library, name, arguments, keywords
        )

    def trailer(self, node: Node) -> Node:
        mark = self.take()
        if mark.text == "!":
            return tree.NamedCall("factorial", (node,))
        if mark.text == "'":
            return tree.Prime(node)
        if mark.text == "[":
            if isinstance(node, tree.Symbol) and node.name in ("E", "Var"):
                raise self.error(f"{node.name}[...] is not supported: write `mean(x)` or `var(x)`", mark)
            places = [self.place()]
            while self.accept(","):
                places.append(self.place())
            self.expect("]")
            return library_item(node, places)
        name = self.take()
        if name.text in ("T", "mT"):
            return tree.NamedCall("transpose" if name.text == "T" else "matrix_transpose", (node,))
        if name.text == "shape" and self.accept("["):
            axis = self.deeper(self.sum)
            self.expect("]")
            return tree.NamedCall("len", (node,), (("axis", axis),))
        if self.next.text != "(":
            raise self.error(f"`.{name.text}` is not supported", name)
        return self.call("method", name.text, node)

    def place(self) -> Node:
        """What stands in square brackets: a position, or a slice with `None` for a bound that is left out."""
        start, nothing = self.next.start, NOTHING
        low = nothing if self.next.text == ":" else self.deeper(self.sum)
        if not self.accept(":"):
            return low
        high = nothing if self.next.text in (",", "]") else self.deeper(self.sum)
        return self.placed(tree.NamedCall(tree.SLICE, (low, high)), start)
