"""Moves that a text makes on purpose and the simplifier never would: special cases, and expansions."""

from collections.abc import Mapping

from sympy import Add, Expr, Integer, Mul, S, exp, log

from derive.core.elementary import Maximum
from derive.core.nodes import (
    Delta,
    Entry,
    Index,
    Largest,
    Product,
    Reduction,
    Total,
    map_parts,
    rename,
    resize,
    rewrite,
)


def at_sizes(expr: Expr, sizes: Mapping[Expr, int]) -> Expr:
    """Give the sizes numbers, and write out every sum over them term by term."""

    def written_out(part: Expr) -> Expr | None:
        if not (isinstance(part, Reduction) and part.index.size.is_Integer):
            return None
        index, body = part.open()
        first, *rest = (
            rewrite(rename(body, {index: Integer(k + 1)}), written_out) for k in range(index.size)
        )
        for term in rest if isinstance(part, Largest) else ():
            first = Maximum(first, term)
        return first if isinstance(part, Largest) else (Add if isinstance(part, Total) else Mul)(first, *rest)

    return rewrite(resize(expr, {size: Integer(length) for size, length in sizes.items()}), written_out)


def where_different(expr: Expr, first: Index, second: Index) -> Expr:
    return expr.xreplace({Delta(first, second): S.Zero})


def one_hot(expr: Expr, name: str, hot: Expr) -> Expr:
    """The vector `name` is 1 at `hot`, and 0 elsewhere."""
    return rewrite(
        expr, lambda p: Delta(p.indices[0], hot) if isinstance(p, Entry) and p.name == name else None
    )


def split_off(expr: Expr, chosen: Index) -> Expr:
    """Σ_i f_i = f_j + Σ_{i≠j} f_i"""

    def split(part: Expr) -> Expr | None:
        if not (isinstance(part, Total) and part.index.size == chosen.size):
            return None
        index, body = part.open()
        coefficient, others = where_different(body, index, chosen).as_coeff_Mul()
        return rename(body, {index: chosen}) + coefficient * Total.over(
            (1 - Delta(index, chosen)) * others, index
        )

    return rewrite(expr, split)


def split_exponentials(expr: Expr) -> Expr:
    """e^{a+b} = e^a e^b"""
    expr = map_parts(expr, split_exponentials)
    return Mul(*map(exp, Add.make_args(expr.args[0]))) if expr.func is exp else expr


def split_logarithms(expr: Expr) -> Expr:
    """log(a b^c) = log a + c log b, for positive factors, and for any if each log is read as log |x|."""
    expr = map_parts(expr, split_logarithms)
    return _logarithm(expr.args[0]) if expr.func is log else expr


def _logarithm(argument: Expr) -> Expr:
    if argument.is_Mul:
        return Add(*map(_logarithm, argument.args))
    if argument.is_Pow:
        return argument.exp * _logarithm(argument.base)
    if argument.func is exp:
        return argument.args[0]
    if isinstance(argument, Product):
        index, body = argument.open()
        return Total.over(_logarithm(body), index)
    return log(abs(argument)) if argument.is_Rational and argument is not S.Zero else log(argument)


def over_one(quotient: Expr) -> Expr:
    """a/(a + b) = 1/(1 + b/a)"""
    above, below = quotient.as_numer_denom()
    return 1 / Add(*((term / above).powsimp() for term in Add.make_args(below)))
