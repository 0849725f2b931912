"""A program's statements: assignments, `def` and `lambda`. Nothing is ever evaluated."""

import re
from collections.abc import Container

from derive.syntax import tree
from derive.syntax.plain import ENDS, PlainExpressions
from derive.syntax.plain_names import name_node
from derive.syntax.tokens import Token, check_length
from derive.syntax.tree import Node


def parse_plain(source: str, functions: Container[str]) -> tuple[Node, ...]:
    """The statements, which `;` or new lines separate. `functions` holds lower-case names."""
    check_length(source)
    return tuple(_PlainStatements(source, functions).statements())


class _PlainStatements(PlainExpressions):
    def statements(self) -> list[Node]:
        found = []
        while self.next.kind != "end":
            if self.next.text in ("import", "from"):
                while self.next.text not in ENDS:
                    self.take()
            elif self.accept("def"):
                found += self.function()
            elif not self.accept(";", "\n", ",", "return"):
                found.append(self.statement())
                if self.next.text in ("+=", "-=", "*=", "/="):
                    raise self.error("a name is defined once: give the new value a name of its own")
                if self.next.text not in (*ENDS, ","):
                    raise self.error(f"`{self.next.text}` is not supported here")
        return found

    def statement(self) -> Node:
        ahead = " ".join(token.text for token in self.pending[:-24:-1])
        if not re.match(r"(\w+ = )?lambda \w+( , \w+)* :", ahead):
            return self.relation()
        name = self.take() if self.next.text != "lambda" else None
        self.accept("="), self.take()
        parameters = self.parameters(":")
        return self.defining(name, parameters, self.sum()) if name else self.sum()

    def function(self) -> list[Node]:
        """What follows `def`. Only a function of one line can be called: others have names of their own."""
        name, found = self.take(), []
        self.expect("(")
        parameters = self.parameters(")")
        self.expect(":")
        while not self.accept("return"):
            if not self.accept(";", "\n"):
                found.append(self.relation())
        value = self.sum()
        if not found:
            return [self.defining(name, parameters, value)]
        if any(token.text not in ENDS for token in self.pending):
            raise self.error("a function of several lines must be the last thing in the text", name)
        return [*found, self.placed(tree.Relation((*name_node(name, True), value), ("=",)), name.start)]

    def parameters(self, closer: str) -> list[Node]:
        found = []
        while self.next.kind == "word":
            found += name_node(self.take(), True)
            self.accept(",")
        self.expect(closer)
        return found

    def defining(self, name: Token, parameters: list[Node], body: Node) -> Node:
        left = tree.NamedCall(name.text, tuple(parameters), start=name.start, end=name.end)
        return self.placed(tree.Relation((left, body), ("=",)), name.start)
