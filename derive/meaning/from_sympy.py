"""SymPy equations as syntax trees, so that one reader gives both kinds of input their meaning."""

import sympy
from sympy import Basic, Equality, Expr

from derive.core.elementary import ELEMENTARY
from derive.errors import FormulaError
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import GREEK

_FUNCTIONS = {row.standard: row.spellings[0] for row in ELEMENTARY.values() if row.spellings}


def as_tree(equation: Equality) -> Node:
    return tree.Relation((_node(equation.lhs), _node(equation.rhs)), ("=",))


def _name(symbol: Basic) -> Node:
    name = str(symbol)
    # As upright text, `e` is the user's variable and not Euler's number.
    return tree.Symbol(
        name, "text" if name in ("e", "pi") or len(name) > 1 and name not in GREEK.split() else ""
    )


def _closed(expr: Expr) -> Node:
    return tree.Group("{", _node(expr))


def _node(expr: Expr) -> Node:
    match expr:
        case sympy.Symbol() | sympy.Idx():
            return _name(expr)
        case sympy.Indexed() if all(isinstance(index, sympy.Symbol | sympy.Idx) for index in expr.indices):
            return tree.Script(_name(expr.base), tree.Sequence(tuple(map(_name, expr.indices))), None)
        case sympy.KroneckerDelta() if not any(index.is_number for index in expr.args):
            return tree.Group("[", tree.Relation(tuple(map(_node, expr.args[:2])), ("=",)))
        case sympy.Number() if expr.is_finite and expr < 0:
            return tree.Negate(_node(-expr))
        case sympy.Integer() | sympy.Float():
            return tree.Number(str(expr) if expr.is_Integer else repr(float(expr)))
        case sympy.Rational():
            return tree.Fraction(tree.Number(str(expr.p)), tree.Number(str(expr.q)))
        case sympy.NumberSymbol() if expr in (sympy.pi, sympy.E):
            return tree.NamedCall("pi", ()) if expr == sympy.pi else _call("exp", sympy.S.One)
        case sympy.Add():
            return tree.Add(tuple(map(_node, expr.args)))
        case sympy.Mul():
            return tree.Multiply(tuple(map(_closed, expr.args)), ("cdot",) * (len(expr.args) - 1))
        case sympy.Pow():
            return tree.Script(_closed(expr.base), None, _closed(expr.exp))
        case sympy.Sum() | sympy.Product():
            body = _closed(expr.function)
            for index, low, high in expr.limits:
                size = _node(high - low + 1) if low in (0, 1) else None
                start = tree.Relation((_name(index), tree.Number("1") if size else _node(low)), ("=",))
                body = tree.BigOperator("sum" if isinstance(expr, sympy.Sum) else "prod", start, size, body)
            return body
    if expr.func in _FUNCTIONS:
        return _call(_FUNCTIONS[expr.func], *expr.args)
    raise FormulaError(f"{expr} is not supported in a formula")


def _call(name: str, *arguments: Expr) -> Node:
    return tree.NamedCall(name, tuple(map(_node, arguments)))
