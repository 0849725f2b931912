"""Inverses and determinants. A product with an inverse becomes a solve: see `algebra.contract`."""

from sympy import S

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.terms import named
from derive.codegen.value import Growth, Value
from derive.core.names import python_name
from derive.core.nodes import Determinant, Entry, Inverse, fresh, in_order, names


def lowered(context: LoweringContext, expr: Inverse | Determinant) -> Value:
    graph = context.graph
    row, column, body = expr.args[0].open_matrix()
    term = context.plain(body)
    batch = in_order(term.axes - {row, column})
    matrix = graph.arranged(term, [*batch, row, column])
    if isinstance(expr, Inverse):
        words = ", ".join(
            sorted(python_name(name) for name in names(body) if name in context.formula.entries)
        )
        name = (
            words if isinstance(body, Entry) and words else f"a matrix made from {words or 'its definition'}"
        )
        inverse = named(
            graph.call(ops.INVERSE, [matrix], [*batch, row, fresh(row.size)], name=name), "inverted"
        )
        return Value.of(inverse._replace(indices=(*batch, *expr.args[1:])))
    both = graph.call(ops.DETERMINANT, [matrix], [which := fresh(S(2)), *batch])
    sign, size = (graph.viewed(both.renamed({which: S(k)})) for k in (1, 2))
    plain = graph.apply(ops.MULTIPLY, named(sign, "sign"), graph.apply(ops.EXP, named(size, "log_det")))
    return Value(plain, {plain: S.One}, {sign: S.One}, {size: S.One}, Growth.EXPONENTIAL)
