"""Tokens to a syntax tree, by recursive descent."""

from collections.abc import Callable, Container
from dataclasses import replace
from typing import cast

from derive.errors import FormulaError
from derive.syntax import tree
from derive.syntax.cursor import LatexCursor
from derive.syntax.statement_ends import split_statements, with_clauses_apart, without_layout
from derive.syntax.tokens import Token, tokenize, with_functions
from derive.syntax.tree import Font, Node
from derive.syntax.vocabulary import BINDERS_WITH_SUBSCRIPT

_ENDS_OF_A_FACTOR = ("end", "close", "sign", "times", "relation", "punctuation", "break", "connective")
_NO_ATOMS = (*_ENDS_OF_A_FACTOR, "unknown", "script", "binder", "restriction", "factorial")
_INFIX = (("command", "over"), ("command", "choose"))


def parse(source: str) -> Node:
    """Read one expression or relation."""
    return parse_tokens(tokenize(source), source)


def parse_statements(source: str, functions: Container[str] = ()) -> tuple[Node, ...]:
    r"""Read a list of statements. `a = 1, b = 2` is two; `x, y \in S` stays one Sequence."""
    statements: list[Node] = []
    for tokens in split_statements(with_clauses_apart(with_functions(tokenize(source), functions))):
        node = parse_tokens(tokens, source)
        if isinstance(node, tree.Sequence) and all(isinstance(item, tree.Relation) for item in node.items):
            statements.extend(node.items)
        else:
            statements.append(node)
    return tuple(statements)


def parse_tokens(tokens: list[Token], source: str) -> Node:
    """Read a run of the tokens of `source` as one expression or relation."""
    parser = _Parser(list(without_layout(tokens)), source)
    node = parser.sequence()
    if parser.next.kind != "end":
        raise parser.unexpected()
    return node


class _Parser(LatexCursor):
    def sequence(self) -> Node:
        start, items = self.next.start, [self.either()]
        while mark := self.accept("punctuation"):
            if self.next.kind in ("end", "close", "break"):
                break
            if mark.text == ".":
                raise self.error(r"a full stop inside a formula; write `\cdot` for a product", mark)
            items.append(self.either())
        node = items[0] if len(items) == 1 else self.placed(tree.Sequence(tuple(items)), start)
        if self.accept("command", "over"):
            return self.placed(tree.Fraction(node, self.relation()), start)
        if self.accept("command", "choose"):
            return self.placed(tree.NamedCall("binomial", (node, self.relation())), start)
        return node

    def either(self) -> Node:
        start, options = self.next.start, [self.both()]
        while self.accept("connective", "or"):
            options.append(self.both())
        return options[0] if len(options) == 1 else self.placed(tree.Either(tuple(options)), start)

    def both(self) -> Node:
        start, items = self.next.start, [self.relation()]
        while self.accept("connective", "and"):
            items.append(self.relation())
        return items[0] if len(items) == 1 else self.placed(tree.Sequence(tuple(items)), start)

    def relation(self) -> Node:
        start = self.next.start
        members, operators = self.separated(self.sum, "relation")
        return self.placed(tree.Relation(members, operators), start) if operators else members[0]

    def sum(self) -> Node:
        start, terms = self.next.start, [self.signed(self.term)]
        while self.next.kind == "sign":
            terms.append(self.signed(self.term))
        return terms[0] if len(terms) == 1 else self.placed(tree.Add(tuple(terms)), start)

    def signed(self, operand: Callable[[], Node]) -> Node:
        sign = self.accept("sign")
        if sign is None:
            return operand()
        if self.next.kind == "sign":
            with self.nested():
                node = self.signed(operand)
        else:
            node = operand()
        return self.placed(tree.Negate(node), sign.start) if sign.text == "-" else node

    def term(self) -> Node:
        start = self.next.start
        operands, operators = self.separated(lambda: self.signed(self.juxtaposition), "times")
        return self.placed(tree.Multiply(operands, operators), start) if operators else operands[0]

    def juxtaposition(self) -> Node:
        start, items = self.next.start, [self.factor()]
        while self.next.kind not in _ENDS_OF_A_FACTOR and self.next[:2] not in _INFIX:
            if not self.empty_group():
                items.append(self.factor())
        return items[0] if len(items) == 1 else self.placed(tree.Juxtaposition(tuple(items)), start)

    def factor(self) -> Node:
        token = self.next
        if token[:2] == ("function", "arg") and self.pending[-2][:2] in (
            ("function", "max"),
            ("function", "min"),
        ):
            self.take()
            token = self.pending[-1] = self.next._replace(text="arg" + self.next.text, start=token.start)
        binds = token.kind == "function" and token.text in BINDERS_WITH_SUBSCRIPT
        if token.kind == "binder" or (binds and self.pending[-2][:2] == ("script", "_")):
            self.take()
            with self.nested():
                lower, upper = self.scripts()
                body = self.signed(self.term)
            return self.placed(tree.BigOperator(token.text, lower, upper, body), token.start)
        node = self.atom()
        for _ in range(4):  # as many as `W^{[1]}_{ij}'^2` needs; more would nest without bound
            if self.accept("prime"):
                node = self.placed(tree.Prime(node), token.start)
            elif self.next.kind == "script":
                if isinstance(node, tree.Script) and node.end == self.end and self.repeats(node):
                    raise self.error(f"two `{self.next.text}` in a row; add braces to show which is meant")
                node = self.scripted(node, token.start)
        if self.accept("factorial"):
            node = self.placed(tree.NamedCall("factorial", (node,)), token.start)
        if bar := self.accept("restriction"):
            self.take()
            return self.placed(tree.Restricted(node, self.argument(bar)), token.start)
        return node

    def repeats(self, node: tree.Script) -> bool:
        """Whether the next script would be a second one of its kind. One may follow a label: `W^{[1]}^T`."""
        earlier = node.sub if self.next.text == "_" else node.sup
        return earlier is not None and not isinstance(earlier, tree.Group)

    def scripted(self, base: Node, start: int) -> Node:
        sub, sup = self.scripts()
        marks = sup.items if isinstance(sup, tree.Juxtaposition) else (sup,)
        if isinstance(sup, tree.Prime) and isinstance(sup.base, tree.Group):  # g^{[l]'}
            return self.placed(tree.Prime(self.placed(tree.Script(base, sub, sup.base), start)), start)
        if len(marks) > 3 or any(mark != tree.Symbol("'") for mark in marks):
            return self.placed(tree.Script(base, sub, sup), start)
        node = base if sub is None else self.placed(tree.Script(base, sub, None), start)
        for _ in marks:
            node = self.placed(tree.Prime(node), start)
        return node

    def scripts(self) -> tuple[Node | None, Node | None]:
        found: dict[str, Node | None] = {}
        while self.next.kind == "script" and self.next.text not in found:
            mark = self.take()
            outer, self.font = self.font, self.font if mark.text == "^" else ""
            found[mark.text] = None if self.empty_group() else self.argument(mark)
            self.font = outer
        return found.get("_"), found.get("^")

    def argument(self, owner: Token) -> Node:
        r"""A braced group or one token. `\frac12` takes a digit each, but nobody means x¹·0 by `x^10`."""
        token = self.next
        if token.kind in ("end", "close", "relation", "punctuation", "break", "script"):
            raise self.error(f"{self.shown(owner)} lacks its argument", owner)
        if token.kind == "number" and token.text[0] != "." and len(token.text) > 1 and owner.kind != "script":
            self.pending.pop()
            rest = tokenize(token.text[1:])
            offset = token.start + 1
            self.pending += [t._replace(start=t.start + offset, end=t.end + offset) for t in reversed(rest)]
            self.pending.append(token._replace(text=token.text[0], end=offset))
        if token.kind in ("sign", "times"):
            if token.kind == "sign" and self.pending[-2].kind in ("number", "letter"):
                raise self.error("a signed exponent needs braces, as in `e^{-x}`")
            return self.placed(tree.Symbol(self.take().text), token.start)
        if token[:2] == ("open", "group"):
            return self.atom()
        with self.nested():
            return self.atom()

    def atom(self) -> Node:
        while (switch := self.accept("switch")) or self.empty_group():
            self.font = cast(Font, switch.text) if switch else self.font
        token = self.next
        if token.kind in _NO_ATOMS or token[:2] in _INFIX:
            raise self.unexpected()
        self.take()
        match token.kind, token.text:
            case "number", "1" if self.font in ("bold", "blackboard"):
                node: Node = tree.Symbol("1", self.font)
            case "number", text:
                node = tree.Number(text)
            case "letter" | "prime", name:
                node = tree.Symbol(name, self.font)
            case "word", name:
                node = tree.Symbol(name, "text")
            case "function", name:
                node = tree.Symbol(name, "operator")
            case "text", words:
                node = tree.Text(words)
            case "open", "group":
                return self.bracketed(token)
            case "open", "matrix" | "cases":
                node = self.grid(token)
            case "open", bracket:
                node = tree.Group(bracket, self.bracketed(token))
            case "font", font:
                outer, self.font = self.font, cast(Font, font)
                node, self.font = self.argument(token), outer
            case "accent", kind:
                node = self.accented(kind, self.argument(token), token.start)
            case _, "frac":
                node = tree.Fraction(self.argument(token), self.argument(token))
            case _, "binom":
                node = tree.NamedCall("binomial", (self.argument(token), self.argument(token)))
            case _, "sqrt":
                opening = self.accept("open", "[")
                degree = self.bracketed(opening) if opening else None
                node = tree.Root(self.argument(token), degree)
            case _:  # \underbrace or \overbrace, whose label need not be readable
                node = self.argument(token)
                if self.accept("script"):
                    self.skip_argument()
        return self.placed(node, token.start)

    def accented(self, kind: str, base: Node, start: int) -> Node:
        if isinstance(base, tree.Script) and (base.sup is None or isinstance(base.sup, tree.Group)):
            return replace(base, base=self.placed(tree.Accent(kind, base.base), start))
        return tree.Accent(kind, base)

    def bracketed(self, opening: Token) -> Node:
        with self.nested():
            if self.next.kind in ("sign", "times", "punctuation") and self.pending[-2].kind == "close":
                mark = self.take()
                body: Node = self.placed(tree.Symbol(mark.text), mark.start)  # `x^{*}`, `f(\cdot)`
            elif circle := self.accept("times", "odot", "circ"):
                body = self.placed(tree.Entrywise(self.sequence()), circle.start)
            else:
                body = self.sequence()
            self.close(opening)
        return body

    def grid(self, opening: Token) -> Node:
        rows: list[list[Node]] = [[]]
        with self.nested():
            while self.next.kind not in ("close", "end"):
                if separator := self.accept("break"):
                    rows += [[]] if separator.text == "row" else []
                elif not self.accept("punctuation"):
                    rows[-1].append(self.case_cell(rows[-1]) if opening.text == "cases" else self.sequence())
            self.close(opening)
        filled = [tuple(row) for row in rows if row]
        if not filled:
            raise self.error(f"{self.shown(opening)} is empty", opening)
        if opening.text == "matrix":
            return tree.Matrix(tuple(filled))
        return tree.Cases(tuple(self.case(row) for row in filled))

    def case_cell(self, row: list[Node]) -> Node:
        """A value or a condition. Words before a condition ("if", in any language) are dropped."""
        while row and self.next.kind in ("word", "text") and self.pending[-2].kind not in _ENDS_OF_A_FACTOR:
            self.take()
        return self.sequence()

    def case(self, row: tuple[Node, ...]) -> tuple[Node, Node | None]:
        match row[-1]:
            case _ if len(row) == 1:
                raise FormulaError("a case needs `&` and then its condition", row[0].start, self.source)
            case tree.Symbol(words, "text") | tree.Text(words) if words.strip("(). ").lower() in (
                "otherwise",
                "else",
            ):
                return row[0], None
        return row[0], row[-1]
