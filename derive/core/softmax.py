"""Recognise a softmax in a product."""

from typing import NamedTuple

from sympy import Expr, Mul, S, exp

from derive.core.nodes import Index, Total, free_indices, in_order, selects, without


class Softmax(NamedTuple):
    """The factors e^{a_i} / Σ_k g_k e^{a_k} of a product."""

    factors: Expr
    axis: Index  # i
    score: Expr  # a_i
    guard: Expr  # g_i, which is 1 unless the sum is over part of the axis


def softmax_in(expr: Expr) -> Softmax | None:
    factors = Mul.make_args(expr)
    for total in (f.base for f in factors if f.is_Pow and f.exp == -1 and isinstance(f.base, Total)):
        for index in (
            i for i in in_order(free_indices(expr) - free_indices(total)) if i.size == total.index.size
        ):
            summand = total.open(index)[1]
            guards = list(filter(selects, Mul.make_args(summand)))
            above = without(summand, guards)
            if above.func is exp and above in factors:
                return Softmax(above / total, index, above.args[0], Mul(*guards))
    return None


def is_softmax(expr: Expr) -> bool:
    """Whether it is one, over a whole axis, and nothing else."""
    found = softmax_in(expr)
    return found is not None and found.factors == expr and found.guard is S.One
