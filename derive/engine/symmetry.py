"""Find the symmetric matrices of a formula, and write their entries one way, so that twin terms collect."""

from collections.abc import Collection
from functools import cache
from itertools import product

from sympy import Expr, Symbol

from derive.core.elementary import ELEMENTARY, Elementary
from derive.core.formula import Assumption, Formula
from derive.core.nodes import (
    Along,
    Entry,
    Guard,
    Index,
    Inverse,
    Partial,
    Total,
    free_indices,
    map_parts,
    opened,
    rename,
    sort_key,
)
from derive.core.order import signed
from derive.engine.inverses import entry_of
from derive.engine.normal import normal
from derive.engine.polynomial import as_expr, merge, split_term, term
from derive.engine.sums import flatten, nest

_MOST_TURNED = 4  # factors of one product for which every orientation is tried


def is_symmetry(assumption: Assumption, formula: Formula) -> bool:
    """Whether it says that A_ij = A_ji."""
    left, right = assumption.left, assumption.right
    if not isinstance(left, Entry) or not _is_square(left) or right != _turned(left):
        return False
    return (
        all(isinstance(at, Index) for at in left.indices) and left.shape == formula.entries[left.name].shape
    )


class Symmetries:
    def __init__(self, formula: Formula, varying: Collection[str] = ()) -> None:
        """`varying` names are yet to be differentiated by, entry by entry."""
        self.formula, self._varying = formula, varying
        assumed = (assumption.on for assumption in formula.assumptions if is_symmetry(assumption, formula))
        self._known: dict[Expr, bool] = {Entry(name): name not in varying for name in assumed}

    def __contains__(self, matrix: object) -> bool:
        """Of a bare name or an `Along`."""
        assert isinstance(matrix, Entry | Along)
        if matrix not in self._known:
            self._known[matrix] = self._find(matrix)
        return self._known[matrix]

    def _find(self, matrix: Entry | Along) -> bool:
        if isinstance(matrix, Along):
            row, column = Index("?1", matrix.index.size), Index("?2", matrix.index.size)
            body = entry_of(matrix, row, column)
        else:
            definition = self.formula.defined.get(matrix.name)
            if not definition or not _is_square(definition.entry) or matrix.name in self._varying:
                return False
            self._known[matrix] = False  # while a recurrence looks at itself
            (row, column), body = definition.entry.indices[-2:], definition.body
        gap = self.oriented(body) - self.oriented(rename(body, {row: column, column: row}))
        return not normal(self.oriented(as_expr(normal(gap))))

    def _can_turn(self, factor: Expr) -> bool:
        if isinstance(factor, Guard):
            return factor.relation in ("=", "neq") and all(map(free_indices, factor.args[:2]))
        if isinstance(factor, Inverse):
            return factor.args[0] in self
        return isinstance(factor, Entry) and len(factor.indices) > 1 and factor.at() in self

    def matter_to(self, expr: Expr) -> bool:
        return any(self._can_turn(p) or (_parity(p) and len(free_indices(p)) > 1) for p in opened(expr))

    def oriented(self, expr: Expr) -> Expr:
        if self._can_turn(expr):
            return _turned(expr) if _is_descending(expr) else expr
        if isinstance(expr, Along | Partial):
            return expr
        if isinstance(expr, Total):
            return self._oriented_sum(expr)
        expr = map_parts(expr, self.oriented)
        if _parity(expr) and signed(min(expr.args[0].args, key=lambda t: _rank(signed(t)[1])))[0]:
            return _parity(expr) * expr.func(-expr.args[0], *expr.args[1:])
        return expr

    def _oriented_sum(self, total: Total) -> Expr:
        index, body = total.open()
        coefficient, powers = split_term(body)
        bound, powers = flatten([index], powers)
        inner = (base for base in powers if self._can_turn(base) and set(_pair(base)) <= set(bound))
        either = sorted(inner, key=sort_key)[:_MOST_TURNED]
        rest = term(coefficient, (item for item in powers.items() if item[0] not in either))
        coefficient, others = split_term(self.oriented(rest))
        forms = (
            nest(bound, merge([*others.items(), *zip(choice, map(powers.get, either), strict=True)]))
            for choice in product(*((base, _turned(base)) for base in either))
        )
        return max((term(coefficient, form.items()) for form in forms), key=sort_key)


def _is_square(entry: Entry) -> bool:
    """Whether it is a square matrix, or a stack of them, at two different indices."""
    last = [at for at in entry.indices[-2:] if isinstance(at, Index)]
    return len(set(last)) == 2 and last[0].size == last[1].size


def _pair(factor: Expr) -> tuple[Expr, ...]:
    return factor.args[:2] if isinstance(factor, Guard) else factor.args[-2:]


def _turned(factor: Expr) -> Expr:
    first, second = _pair(factor)
    if isinstance(factor, Guard):
        return Guard(second, first, factor.relation)
    return factor.func(*factor.args[:-2], second, first)


def _rank(expr: Expr) -> tuple[list[str], str]:
    """Indices with letters come before summed ones."""
    return sorted(index.name for index in free_indices(expr)), sort_key(expr)


def _is_descending(factor: Expr) -> bool:
    return _rank(_pair(factor)[0]) > _rank(_pair(factor)[1])


def _parity(expr: Expr) -> int:
    """For a function of a difference: 1 if it is even, −1 if it is odd, and otherwise 0."""
    if not expr.args or not expr.args[0].is_Add or any(part.is_Number for part in expr.args[0].args):
        return 0
    if expr.is_Pow:
        return (1 if expr.exp.is_even else -1) if expr.exp.is_Integer else 0
    row = ELEMENTARY.get(expr.func)
    return _function_parity(row) if row and row.arity == 1 else 0


@cache
def _function_parity(row: Elementary) -> int:
    x = Symbol("x", real=True)
    return next((sign for sign in (1, -1) if row.standard(-x) == sign * row.standard(x)), 0)
