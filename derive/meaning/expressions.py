"""The value of each kind of syntax node."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from operator import add, mul, truediv

from sympy import Expr, Rational, S, exp, log

from derive.core.elementary import BY_SPELLING, ELEMENTARY, Absolute, Positive
from derive.core.nodes import CACHE_SIZE, Index, Largest, Product, Total, fresh, parts
from derive.meaning import arrays, operations
from derive.meaning.arrays import Array
from derive.meaning.scope import Names, Scope
from derive.meaning.spelling import items, letter, refuse, stem
from derive.meaning.survey import arguments, call_brackets
from derive.syntax import tree
from derive.syntax.tree import Node

MOST_NODES = 2_000  # in one definition, with the user's own functions written out

_REDUCTIONS = {"sum": Total, "prod": Product, "max": Largest, "min": Largest}
_UNSUPPORTED = {
    tree.Cases: r"cases are not supported; write them with `\max`, `\min` or an indicator `\mathbf{1}[x > 0]`",
    tree.Matrix: "a matrix of entries is not supported; give it a name and declare its shape",
    tree.Relation: "expected an expression, but this is a relation",
    tree.Sequence: "expected one expression, but this is a list; only a function takes several arguments",
    tree.Prime: "a derivative inside a formula is not supported",
}


class Reader:
    def __init__(self, names: Names) -> None:
        self.names, self.survey, self.sizes = names, names.survey, names.sizes
        self.calling: list[str] = []
        self.visited = 0

    def read(self, node: Node, scope: Scope) -> Array:
        self.visited += 1
        value = self._value(node, scope)
        if max(self.visited, _node_count(value.entry)) > MOST_NODES:
            raise refuse(f"this definition has more than the limit of {MOST_NODES} parts; split it up", node)
        if value.entry.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit):
            raise refuse("this divides by zero, or has no real value", node)
        return value

    def _value(self, node: Node, scope: Scope) -> Array:
        match node:
            case tree.Number(text):
                if len(text) > 40 or abs(Decimal(text).adjusted()) > 300:
                    raise refuse("this number is too long, or outside the range of a float", node)
                return Array(Rational(*Decimal(text).as_integer_ratio()))
            case tree.Negate(operand):
                return self.read(operand, scope).map(lambda entry: -entry)
            case tree.Add(terms):
                total = self.read(terms[0], scope)
                for term in terms[1:]:
                    total = self._alike(add, total, self.read(term, scope), term)
                return total
            case tree.Juxtaposition(pieces):
                return self._product(self._factors(pieces, scope))
            case tree.Multiply():
                return self._operators(node, scope)
            case tree.Fraction(above, below):
                is_size = isinstance(below, tree.Number) and below.text in self.survey.size_names
                divisor = Array(self.names.size(below)) if is_size else None
                return self._divide(self.read(above, scope), divisor or self.read(below, scope), below)
            case tree.Root(body, degree):
                exponent = 1 / self.read(degree, scope).entry if degree else S.Half
                return self.read(body, scope).map(lambda entry: operations.raised(entry, exponent, node))
            case tree.Group():
                return self._group(node, None, scope)
            case tree.BigOperator():
                return self._reduction(node, scope)
            case tree.Symbol("1"):
                return Array(S.One, (fresh(self.sizes.unknown()),))
            case tree.Symbol(_, "operator") | tree.Script(tree.Symbol(_, "operator")):
                return self._product(self._factors((node,), scope))
            case tree.Script(tree.Symbol("e", ""), None, sup) if sup and not self._is_users("e", scope):
                return self.read(sup, scope).map(exp)
        if mention := self.survey.speller.mention(node, scope.indices):
            return self._superscript(self.names.value(mention, node, scope), mention.power, scope)
        if isinstance(node, tree.Script):
            if isinstance(node.base, tree.Group) and node.base.bracket == "||":
                return self._superscript(self._group(node.base, node.sub, scope), node.sup, scope)
            return self._scripts(self.read(node.base, scope), node, scope)
        raise refuse(_UNSUPPORTED.get(type(node), "this is not supported in a formula"), node)

    def _is_users(self, name: str, scope: Scope) -> bool:
        known = self.survey.definitions, self.survey.declarations, self.survey.functions, scope.parameters
        return any(name in names for names in known)

    def _alike(
        self, function: Callable[[Expr, Expr], Expr], first: Array, second: Array, node: Node
    ) -> Array:
        arrays.align_undeclared(first, second)
        return arrays.elementwise(function, first, second, self.sizes, node)

    def _divide(self, above: Array, below: Array, node: Node) -> Array:
        return arrays.elementwise(truediv, above, replace(below, undeclared=()), self.sizes, node)

    def _product(self, factors: list[tuple[Array, Node]]) -> Array:
        product = factors[0][0]
        for factor, node in factors[1:]:
            product = arrays.multiply(product, factor, self.sizes, node)
        return product

    def _operators(self, node: tree.Multiply, scope: Scope) -> Array:
        left = self.read(node.operands[0], scope)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            factors = self._factors(
                operand.items if isinstance(operand, tree.Juxtaposition) else (operand,), scope
            )
            right = self._product(factors)
            if operator in ("/", "oslash"):
                if len(factors) > 1:
                    raise refuse(
                        r"it is unclear how far this denominator goes: use brackets or `\frac`", operand
                    )
                left = self._divide(left, right, operand)
            elif operator in ("odot", "circ"):
                for side in (left, right):
                    arrays.expect_axes(
                        replace(side, undeclared=[u for u in side.undeclared if not u.indices])
                    )
                left = arrays.elementwise(mul, left, right, self.sizes, operand)
            elif operator == "otimes" or (operator != "cdot" and left.axes and right.axes):
                raise refuse(r"this product of arrays is ambiguous: write `A B` or `A \odot B`", operand)
            elif len(left.axes) == len(right.axes) == 1 and not (left.is_row or right.is_row):
                left = arrays.dot(left, right, self.sizes, operand)
            else:
                left = arrays.multiply(left, right, self.sizes, operand)
        return left

    def _scripts(self, value: Array, node: Node, scope: Scope) -> Array:
        """Apply the indices and the power written on a bracket."""
        if not isinstance(node, tree.Script):
            return value
        if node.sub:
            arrays.expect_axes(value)
            value = self.names.indexed(value, items(node.sub), scope)
        return self._superscript(value, node.sup, scope)

    def _superscript(self, value: Array, node: Node | None, scope: Scope) -> Array:
        if node is None:
            return value
        if isinstance(node, tree.Symbol) and (node.name == "top" or (node.name == "T" and value.axes)):
            return arrays.transpose(value, node)
        exponent = replace(self.read(node, scope), undeclared=())
        if len(value.axes) == 2 and self.sizes.same(*(axis.size for axis in value.axes)):
            raise refuse(
                r"inverses and powers of a matrix are not supported; write `A A` or `A \odot A`", node
            )
        return arrays.elementwise(
            lambda a, b: operations.raised(a, b, node), value, exponent, self.sizes, node
        )

    def _group(self, node: tree.Group, order: Node | None, scope: Scope) -> Array:
        if node.bracket == "<":
            sides = [self.read(side, scope) for side in arguments(node)]
            if len(sides) != 2:
                raise refuse("an inner product takes two arguments", node)
            return arrays.dot(*sides, self.sizes, node)
        if node.bracket == "[" and isinstance(node.body, tree.Relation):
            return self._indicator(node.body, scope)
        value = self.read(node.body, scope)
        if node.bracket == "||":
            return operations.norm(value, order, lambda part: self.read(part, scope), node)
        if node.bracket == "|" and len(value.axes) == 2:
            raise refuse(r"a determinant is not supported; for entries write `\operatorname{abs}(A)`", node)
        return value.map(Absolute) if node.bracket == "|" else value

    def _indicator(self, condition: Node, scope: Scope) -> Array:
        condition = condition.body if isinstance(condition, tree.Group) else condition
        match condition:
            case tree.Relation((first, second), ("=" | "neq" as operator,)):
                delta = self.names.delta(first, second, scope)
                return Array(delta if operator == "=" else 1 - delta)
            case tree.Relation((first, second), (">" | "<" | "geq" | "leq" as operator,)):
                sign = 1 if operator in (">", "leq") else -1
                sides = self.read(first, scope), self.read(second, scope)
                strict = arrays.elementwise(
                    lambda a, b: Positive(sign * (a - b)), *sides, self.sizes, condition
                )
                return strict if operator in (">", "<") else strict.map(lambda entry: 1 - entry)
        raise refuse("an indicator takes one comparison, such as `x > 0` or `i = j`", condition)

    def _reduction(self, node: tree.BigOperator, scope: Scope) -> Array:
        if node.kind not in _REDUCTIONS:
            raise refuse(f"`\\{node.kind}` is not supported", node)
        if node.lower is None:
            raise refuse(f"say which index this runs over, as in `\\{node.kind}_i`", node)
        bound, start, excluded = _range(node.lower, scope)
        size = self._extent(start, node.upper)
        indices = {name: self.names.new_index(name, size) for name in bound}
        inner = replace(scope, indices={**scope.indices, **indices})
        value = self.read(node.body, inner)
        entry = value.entry
        for first, second in excluded:
            if node.kind not in ("sum", "prod"):
                raise refuse("only a sum or a product can leave out an index", first)
            delta = self.names.delta(first, second, inner)
            entry = (1 - delta) * entry + (delta if node.kind == "prod" else 0)
        sign = -1 if node.kind == "min" else 1
        total = sign * _REDUCTIONS[node.kind].over(sign * entry, *indices.values())
        self.names.binders += [(index, node) for index in indices.values()]
        return Array(total, value.axes, value.is_row)

    def _extent(self, start: Node | None, upper: Node | None) -> Expr | None:
        match start, upper:
            case None | tree.Number("1"), None:
                return None
            case None | tree.Number("1"), Node() as size if not isinstance(size, tree.Add):
                return self.names.size(size)
            case tree.Number("0"), tree.Add((size, tree.Negate(tree.Number("1")))):
                self.names.counts_from_zero = True
                return self.names.size(size)
        raise refuse(
            "a sum runs over a whole axis: from 1 to n, or from 0 to n - 1", start or upper or Node()
        )

    def _factors(self, pieces: tuple[Node, ...], scope: Scope) -> list[tuple[Array, Node]]:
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
            value = self._scripts(self._users_function(str(name), brackets, scope), rest.popleft(), scope)
            mention = self.survey.speller.mention(head, ())
            return self._superscript(value, mention.power if mention else None, scope)
        if isinstance(base, tree.Symbol) and base.name in ("1", "I") and base.font in ("bold", "blackboard"):
            if sub or (brackets and isinstance(brackets.body, tree.Relation)):
                return self._indicator(sub or rest.popleft(), scope)
        if spelling := self._function_spelling(base, head, brackets, scope):
            if not rest:
                raise refuse("this function lacks its argument", head)
            if sup and isinstance(sup, tree.Negate):
                raise refuse("an inverse function is not supported", sup)
            following = rest.popleft() if brackets else Node()
            values = (
                [self.read(a, scope) for a in arguments(brackets)]
                if brackets
                else [self._factor(rest, scope)]
            )
            value = self._function(spelling, values, sub, head, scope)
            return self._superscript(self._scripts(value, following, scope), sup, scope)
        if rest and sup == tree.Symbol("T") and sub is None and "T" not in self.survey.plain:
            arrays.expect_axes(self.read(base, scope))  # in `w^T x`, nobody means a power
        return self.read(head, scope)

    def _function_spelling(
        self, base: Node, head: Node, brackets: tree.Group | None, scope: Scope
    ) -> str | None:
        if (
            isinstance(base, tree.Prime)
            and brackets
            and self._function_spelling(base.base, base.base, brackets, scope)
        ):
            raise refuse(_UNSUPPORTED[tree.Prime], base)
        if not isinstance(base, tree.Symbol | tree.Text) or self._is_users(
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
            raise refuse(_UNSUPPORTED[tree.Prime], base)
        is_call = brackets and font == "text" and len(name) > 1 and not isinstance(brackets.body, tree.Add)
        if font == "operator" or is_call:
            raise refuse(
                rf"the function {name} is not supported; define it, as in `\text{{{name}}}(x) = ...`", base
            )
        return None

    def _function(self, name: str, values: list[Array], sub: Node | None, node: Node, scope: Scope) -> Array:
        function = BY_SPELLING.get(name)
        arity = ELEMENTARY[function].arity if function else 1
        if len(values) < arity or (len(values) > 1 and arity == 1):
            raise refuse(f"{name} takes {'one argument' if arity == 1 else 'two or more arguments'}", node)
        value = values[0]
        if name in operations.ALONG_AN_AXIS:
            return self._along_an_axis(name, value, sub, node, scope)
        if function is log and sub:
            return self._divide(value.map(log), self.read(sub, scope).map(log), sub)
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
        function, values = self.survey.functions[name], [self.read(a, scope) for a in arguments(brackets)]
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
        value = self.read(function.body, Scope(parameters=dict(zip(parameters, values, strict=True))))
        self.calling.pop()
        return value


def _range(lower: Node, scope: Scope) -> tuple[list[str], Node | None, list[tuple[Node, Node]]]:
    r"""From `i, j = 1` or `k \neq i`: the letters that are bound, where they start, and the pairs left out."""
    bound: list[str | None] = []
    start, excluded = None, []
    for part in items(lower):
        match part:
            case tree.Relation((first, begin), ("=",)):
                bound, start = [*bound, *map(letter, items(first))], begin
            case tree.Relation((first, second), ("neq",)):
                unbound = [letter(x) for x in (first, second) if letter(x) not in (*scope.indices, *bound)]
                bound += unbound if unbound or bound else [letter(first)]
                excluded.append((first, second))
            case _:
                bound.append(letter(part))
    if None in bound:
        raise refuse(r"this range is not supported; write `_k`, `_{k=1}^{n}` or `_{k \neq i}`", lower)
    return list(dict.fromkeys(map(str, bound))), start, excluded


@lru_cache(CACHE_SIZE)
def _node_count(expr: Expr) -> int:
    return 1 + sum(map(_node_count, parts(expr)))
