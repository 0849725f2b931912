"""Recognise a softmax in a product."""

from sympy import Expr, Mul, exp

from derive.core.nodes import Index, Total, free_indices, in_order


def is_softmax(expr: Expr) -> bool:
    found = softmax_in(expr)
    return found is not None and found[0] == expr


def softmax_in(expr: Expr) -> tuple[Expr, Index, Expr] | None:
    """The factors e^{a_i} / Σ_k e^{a_k} of a product, if it has them, with i and a_i."""
    factors = Mul.make_args(expr)
    for total in (f.base for f in factors if f.is_Pow and f.exp == -1 and isinstance(f.base, Total)):
        for index in (i for i in in_order(free_indices(expr)) if i.size == total.index.size):
            above = total.open(index)[1]
            if above.func is exp and above in factors and index not in free_indices(total):
                return above / total, index, above.args[0]
    return None
