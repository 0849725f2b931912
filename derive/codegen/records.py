"""The gradient of a running maximum m_i = max_{k≤i} f_k, in linear time.

Its sums run over the pairs k ≤ i in which f_k reaches m_i. Those are the pairs in which f_k is a record,
f_k ≥ m_k, that still stands: m has not changed from k to i. So each is a scan that a change in m cuts off.
"""

from itertools import permutations

from sympy import Expr, Mul, S

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.running import dependent, scan
from derive.codegen.scattering import Sum, SumIndices, all_but
from derive.codegen.selecting import comparison, conditions_and_rest
from derive.core.nodes import Index, Largest, free_indices, rename, without


def over_records(context: LoweringContext, body: Expr, over: SumIndices) -> Sum | None:
    for order, reach in permutations(filter(comparison, Mul.make_args(body)), 2):
        (low, high, relation), (top, entry, reaches) = (
            comparison(c) or (S.Zero, S.Zero, "") for c in (order, reach)
        )
        if not (relation == reaches == "leq" and isinstance(low, Index) and isinstance(high, Index)):
            continue
        for k, i, way in (low, high, 1), (high, low, -1):
            index, other = (k, i) if k in over else (i, k)
            rest, outer = dependent(without(body, [order, reach]), index)
            is_free = index in over and other not in free_indices(rest) and k.size == i.size
            if not is_free or not _is_running_maximum(context.unfolded(top), entry, k, (low, high, relation)):
                continue
            way, peak = way if index == k else -way, context.plain(rename(top, {i: index}))
            peak = context.graph.viewed(peak)
            stands = context.graph.apply(ops.SAME, peak, peak.renamed({index: index - way}))
            is_record = rename(reach, {i: k})
            sums = scan(context, stands, context.plain(rest * is_record if index == k else rest), index, way)
            found = rename(context.hold(sums), {index: other})
            return outer * found * (1 if index == k else is_record), all_but(over, index)
    return None


def _is_running_maximum(top: Expr, entry: Expr, k: Index, order: tuple[Expr, Expr, str]) -> bool:
    if not isinstance(top, Largest) or k in free_indices(top) or top.index.size != k.size:
        return False
    conditions, candidate = conditions_and_rest(top.open(k)[1], S.NegativeInfinity)
    is_own = free_indices(entry).isdisjoint({*order[:2]} - {k})
    return is_own and candidate == entry and [*map(comparison, conditions)] == [order]
