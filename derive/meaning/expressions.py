"""The value of each kind of syntax node."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from operator import add, mul, truediv

from sympy import Expr, Rational, S, exp

from derive.core.elementary import Absolute, Positive
from derive.core.nodes import CACHE_SIZE, free_indices, fresh, parts
from derive.meaning import arrays, operations
from derive.meaning.arrays import Array
from derive.meaning.calls import NO_DERIVATIVES, Calls
from derive.meaning.reductions import reduction
from derive.meaning.scope import Names, Scope
from derive.meaning.spelling import items, refuse
from derive.meaning.survey import arguments
from derive.syntax import tree
from derive.syntax.tree import Node

MOST_NODES = 2_000  # in one definition, with the user's own functions written out

_UNSUPPORTED = {
    tree.Cases: r"cases are not supported; use `\max`, `\min` or an indicator `\mathbf{1}[x > 0]`",
    tree.Matrix: "a matrix of entries is not supported; give it a name and declare its shape",
    tree.Relation: "expected an expression, but this is a relation",
    tree.Sequence: "expected one expression, but this is a list; only a function takes several arguments",
    tree.Prime: NO_DERIVATIVES,
}


class Reader:
    def __init__(self, names: Names) -> None:
        self.names, self.survey, self.sizes = names, names.survey, names.sizes
        self.calls = Calls(self)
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
                return self._product(self.calls.factors(pieces, scope))
            case tree.Multiply():
                return self._operators(node, scope)
            case tree.Fraction(above, below):
                is_size = isinstance(below, tree.Number) and below.text in self.survey.size_names
                divisor = Array(self.names.size(below)) if is_size else None
                return self.divide(self.read(above, scope), divisor or self.read(below, scope), below)
            case tree.Root(body, degree):
                exponent = 1 / self.read(degree, scope).entry if degree else S.Half
                return self.read(body, scope).map(lambda entry: operations.raised(entry, exponent, node))
            case tree.Group():
                return self._group(node, None, scope)
            case tree.BigOperator():
                return reduction(node, scope, self.names, self.read)
            case tree.Symbol("1"):
                return Array(S.One, (fresh(self.sizes.unknown()),))
            case tree.Symbol(_, "operator") | tree.Script(tree.Symbol(_, "operator")):
                return self._product(self.calls.factors((node,), scope))
            case tree.Script(tree.Symbol("e", ""), None, sup) if sup and not self._is_users_e(sup, scope):
                return self.read(sup, scope).map(exp)
        if mention := self.survey.speller.mention(node, scope.indices):
            return self.superscript(self.names.value(mention, node, scope), mention.power, scope)
        if isinstance(node, tree.Script):
            if isinstance(node.base, tree.Group) and node.base.bracket == "||":
                return self.superscript(self._group(node.base, node.sub, scope), node.sup, scope)
            return self.scripts(self.read(node.base, scope), node, scope)
        raise refuse(_UNSUPPORTED.get(type(node), "this is not supported in a formula"), node)

    def _is_users_e(self, exponent: Node, scope: Scope) -> bool:
        """Beside an error vector e_i, `e^T` and `e^2` are its own, but `e^{z}` is the exponential."""
        is_own = exponent in (tree.Symbol("T"), tree.Symbol("top"), tree.Number("2"))
        return self.names.is_users("e", scope) and (is_own or ("e", 1) not in self.survey.index_counts)

    def _alike(
        self, function: Callable[[Expr, Expr], Expr], first: Array, second: Array, node: Node
    ) -> Array:
        arrays.align_undeclared(first, second)
        return arrays.elementwise(function, first, second, self.sizes, node)

    def divide(self, above: Array, below: Array, node: Node) -> Array:
        return arrays.elementwise(truediv, above, replace(below, undeclared=()), self.sizes, node)

    def _product(self, factors: list[tuple[Array, Node]]) -> Array:
        product = factors[0][0]
        for factor, node in factors[1:]:
            product = arrays.multiply(product, factor, self.sizes, node)
        return product

    def _operators(self, node: tree.Multiply, scope: Scope) -> Array:
        left = self.read(node.operands[0], scope)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            factors = self.calls.factors(
                operand.items if isinstance(operand, tree.Juxtaposition) else (operand,), scope
            )
            right = self._product(factors)
            if operator in ("/", "oslash"):
                if len(factors) > 1:
                    raise refuse(
                        r"it is unclear how far this denominator goes: use brackets or `\frac`", operand
                    )
                left = self.divide(left, right, operand)
            elif operator in ("odot", "circ"):
                arrays.align_undeclared(left, right)
                for side in (side for side in (left, right) if not free_indices(side.entry)):
                    arrays.expect_axes(side)
                left = arrays.elementwise(mul, left, right, self.sizes, operand)
            elif operator == "otimes" or (operator != "cdot" and left.axes and right.axes):
                raise refuse(r"this product of arrays is ambiguous: write `A B` or `A \odot B`", operand)
            elif len(left.axes) == len(right.axes) == 1 and not (left.is_row or right.is_row):
                left = arrays.dot(left, right, self.sizes, operand)
            else:
                left = arrays.multiply(left, right, self.sizes, operand)
        return left

    def scripts(self, value: Array, node: Node, scope: Scope) -> Array:
        """Apply the indices and the power written on a bracket."""
        if not isinstance(node, tree.Script):
            return value
        if node.sub:
            arrays.expect_axes(value)
            value = self.names.indexed(value, items(node.sub), scope)
        return self.superscript(value, node.sup, scope)

    def superscript(self, value: Array, node: Node | None, scope: Scope) -> Array:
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
            return arrays.dot(sides[0], sides[1], self.sizes, node)
        if node.bracket == "[" and isinstance(node.body, tree.Relation):
            return self.indicator(node.body, scope)
        value = self.read(node.body, scope)
        if node.bracket == "||":
            return operations.norm(value, order, lambda part: self.read(part, scope), node)
        if node.bracket == "|" and len(value.axes) == 2:
            raise refuse(r"a determinant is not supported; for entries write `\operatorname{abs}(A)`", node)
        return value.map(Absolute) if node.bracket == "|" else value

    def indicator(self, condition: Node, scope: Scope) -> Array:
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


@lru_cache(CACHE_SIZE)
def _node_count(expr: Expr) -> int:
    return 1 + sum(map(_node_count, parts(expr)))
