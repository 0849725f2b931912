"""Things side by side: which of them are functions, and what those give."""

from collections import deque
from typing import TYPE_CHECKING, Any

from sympy import log

from derive.core.elementary import BY_SPELLING, ELEMENTARY
from derive.core.nodes import Index
from derive.meaning import arrays, operations
from derive.meaning.arrays import Array
from derive.meaning.scope import Scope
from derive.meaning.spelling import items, refuse, stem
from derive.meaning.survey import arguments, call_brackets
from derive.syntax import tree
from derive.syntax.tree import Node

if TYPE_CHECKING:
    from derive.meaning.expressions import Reader

NO_DERIVATIVES = "a derivative inside a formula is not supported"
_USUALLY_FUNCTIONS = ("Gamma", "Phi", "phi", "varphi", "psi", "zeta", "f")  # so `f(x)` is not taken for f x


class Calls:
    def __init__(self, reader: "Reader") -> None:
        self.reader, self.names, self.survey, self.sizes = reader, reader.names, reader.survey, reader.sizes
        self.calling: list[str] = []

    def factors(self, pieces: tuple[Node, ...], scope: Scope) -> list[tuple[Array, Node]]:
        rest, factors = deque(pieces), []
        while rest:
            node = rest[0]
            factors.append((self._factor(rest, scope), node))
        return factors

    def _factor(self, rest: deque[Node], scope: Scope) -> Array:
        """Take one factor: a function takes its argument with it."""
        head = rest.popleft()
        base, sub, sup = (
            (head.base, head.sub, head.sup) if isinstance(head, tree.Script) else (head, None, None)
        )
        brackets = call_brackets(rest[0]) if rest else None
        if brackets and (name := self.survey.callee(head)) in self.survey.functions:
            value = self.reader.scripts(
                self._users_function(str(name), brackets, scope), rest.popleft(), scope
            )
            mention = self.survey.speller.mention(head, ())
            return self.reader.superscript(value, mention.power if mention else None, scope)
        is_one = (
            isinstance(base, tree.Symbol) and base.name in ("1", "I") and base.font in ("bold", "blackboard")
        )
        if is_one and (sub or (brackets and isinstance(brackets.body, tree.Relation))):
            return self.reader.indicator(sub or rest.popleft(), scope)
        if spelling := self._function_spelling(base, head, brackets, scope):
            if not rest:
                raise refuse("this function lacks its argument", head)
            if sup and isinstance(sup, tree.Negate):
                raise refuse("an inverse function is not supported", sup)
            following = rest.popleft() if brackets else Node()
            values = (
                [self.reader.read(a, scope) for a in arguments(brackets)]
                if brackets
                else [self._factor(rest, scope)]
            )
            value = self._function(spelling, values, sub, head, scope)
            return self.reader.superscript(self.reader.scripts(value, following, scope), sup, scope)
        if rest and sup == tree.Symbol("T") and sub is None and "T" not in self.survey.plain:
            arrays.expect_axes(self.reader.read(base, scope))  # in `w^T x`, nobody means a power
        return self.reader.read(head, scope)

    def _function_spelling(
        self, base: Node, head: Node, brackets: tree.Group | None, scope: Scope
    ) -> str | None:
        if (
            isinstance(base, tree.Prime)
            and brackets
            and self._function_spelling(base.base, base.base, brackets, scope)
        ):
            raise refuse(NO_DERIVATIVES, base)
        if not isinstance(base, tree.Symbol | tree.Text) or self.names.is_users(
            self.survey.callee(base) or "", scope
        ):
            return None
        name, font = (base.name, base.font) if isinstance(base, tree.Symbol) else (base.words, "text")
        if name == "sigma" and font != "operator":
            return name if brackets and (head is base or name not in self.survey.plain) else None
        spelling = "".join(filter(str.isalpha, name.lower()))
        tables = BY_SPELLING, operations.SHORTHANDS, operations.ALONG_AN_AXIS, operations.ON_ARRAYS
        if any(spelling in table for table in tables) and (
            font == "operator" or (font == "text" and brackets)
        ):
            return spelling
        if name in ("partial", "nabla"):
            raise refuse(NO_DERIVATIVES, base)
        looks_like_one = (font == "text" and len(name) > 1) or name in _USUALLY_FUNCTIONS
        is_call = brackets and looks_like_one and not isinstance(brackets.body, tree.Add)
        if font == "operator" or is_call:
            raise refuse(
                rf"the function {name} is not supported; define it, or write `\cdot` for a product", base
            )
        return None

    def _function(self, name: str, values: list[Array], sub: Node | None, node: Node, scope: Scope) -> Array:
        function: Any = BY_SPELLING.get(name)
        arity = ELEMENTARY[function].arity if function else 1
        if len(values) < arity or (len(values) > 1 and arity == 1):
            raise refuse(f"{name} takes {'one argument' if arity == 1 else 'two or more arguments'}", node)
        value = values[0]
        if name in operations.ALONG_AN_AXIS:
            return self._along_an_axis(name, value, sub, node, scope)
        if function is log and sub:
            return self.reader.divide(value.map(log), self.reader.read(sub, scope).map(log), sub)
        if sub:
            raise refuse(f"{name} takes no subscript", sub)
        if name in operations.ON_ARRAYS:
            return operations.ON_ARRAYS[name](value, self.names, node)
        if function is None or arity == 1:
            return value.map(function or operations.SHORTHANDS[name])
        for other in values[1:]:  # a number goes first: max(0, x)
            ordered = (other, value) if other.entry.is_number else (value, other)
            value = arrays.elementwise(function, *ordered, self.sizes, node)
        return value

    def _along_an_axis(self, name: str, value: Array, sub: Node | None, node: Node, scope: Scope) -> Array:
        """`softmax_j(S_{ij})` names the axis, and `softmax_j(z)` an entry."""
        axis = self.names.index(sub, scope) if sub else None
        if isinstance(axis, Index) and value.entry.has(axis):
            return operations.along_an_axis(name, value, axis, self.names, node)
        return self.names.indexed(
            operations.along_an_axis(name, value, None, self.names, node), items(sub), scope
        )

    def _users_function(self, name: str, brackets: tree.Group, scope: Scope) -> Array:
        function, values = (
            self.survey.functions[name],
            [self.reader.read(a, scope) for a in arguments(brackets)],
        )
        parameters = [str(stem(parameter)) for parameter in function.parameters or () if stem(parameter)]
        if len(parameters) != len(function.parameters or ()) or function.mention.indices:
            raise refuse(
                "a function is defined on plain names, without indices, as in `f(x) = ...`", function.left
            )
        if len(values) != len(parameters):
            raise refuse(f"{name} takes {len(parameters)} arguments, not {len(values)}", brackets)
        if name in self.calling:
            raise refuse(f"a cycle of definitions: {' → '.join([*self.calling, name])}", brackets)
        self.calling.append(name)
        value = self.reader.read(function.body, Scope(parameters=dict(zip(parameters, values, strict=True))))
        self.calling.pop()
        return value
