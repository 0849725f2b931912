"""Sums in matrix notation: as matrix products, norms and traces, or still as sums."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass, replace

from sympy import Expr, Mul

from derive.core.condition_latex import PrintsParts, operator_text
from derive.core.matrix_text import (
    ENTRYWISE,
    Piece,
    diagonal,
    matrix_product,
    trace,
)
from derive.core.nodes import (
    Entry,
    Index,
    Inverse,
    Total,
    free_indices,
    fresh,
    height,
    rename,
)
from derive.core.softmax import softmax_in
from derive.core.typesetting import Letters

OpenAxes = tuple[Index, ...]


class NoMatrixForm(Exception):
    pass


def _root_of(expr: Expr) -> Expr | None:
    """a b, if this is a² b²."""
    factors = Mul.make_args(expr)
    return Mul(*(f.base for f in factors)) if all(f.is_Pow and f.exp == 2 for f in factors) else None


@dataclass(frozen=True)
class SumWriter(ABC):
    printer: PrintsParts
    letters: Letters  # the indices that stay written, as the t of h_t does
    listed: Collection[Expr] = ()  # the sizes whose sums stay written
    symmetric: Container[Expr] = ()  # the names and inverted matrices that need no transpose
    may_scale: bool = True  # rows and columns, as diag(a) M does
    may_spread: bool = True  # a computed vector over a matrix, as (M a) 1ᵀ does

    def _axes_of(self, expr: Expr) -> set[Index]:
        return set(free_indices(expr) - self.letters.keys())

    @abstractmethod
    def write(self, expr: Expr, axes: OpenAxes) -> Piece: ...

    @abstractmethod
    def _entrywise(self, factors: list[Expr], axes: OpenAxes) -> Piece: ...

    def _listed_sum(self, total: Total, axes: OpenAxes) -> Piece:
        operator, summand, letters = operator_text(self.printer, total, self.letters)
        index = fresh(total.index.size)
        inner = replace(self, letters={**self.letters, index: letters[total.index]})
        body = inner.write(rename(summand, {total.index: index}), axes)
        return Piece(f"{operator} {body.within(ENTRYWISE)}", ENTRYWISE)  # in brackets before other factors

    def _contraction(self, total: Total, axes: OpenAxes) -> Piece:
        inner, body = total.open()
        factors = self.printer.order.factors(Mul.make_args(body))
        found = softmax_in(body)  # its denominator stays with it
        whole = dict.fromkeys(Mul.make_args(found.factors), found.factors) if found else {}
        spans = {factor: self._axes_of(whole.get(factor, factor)) for factor in factors}
        groups = [[f for f in factors if spans[f] == {axis, inner}] for axis in axes]
        weights = [factor for factor in factors if spans[factor] == {inner}]
        if len(weights) + sum(map(len, groups)) < len(factors):
            raise NoMatrixForm
        is_function = len(factors) == 1 and not (
            height(body) or _root_of(body) or isinstance(body, Entry | Inverse)
        )
        if (len(axes) == 1 and not weights) or (not axes and is_function):
            with suppress(NoMatrixForm):  # a plain sum reads better than Mᵀ1 or 1ᵀf(x)
                return self._listed_sum(total, axes)
        if not axes:
            return self._inner_product(body, weights, inner)
        left, vector = self._entrywise(groups[0], (axes[0], inner)), self._entrywise(weights, (inner,))
        if len(axes) == 1:
            return matrix_product([left, vector])
        return matrix_product([left, *diagonal(vector), self._entrywise(groups[1], (inner, axes[1]))])

    def _inner_product(self, body: Expr, factors: list[Expr], inner: Index) -> Piece:
        if root := _root_of(body):
            return Piece(rf"\|{self.write(root, (inner,)).text}\|^2")
        if isinstance(body, Total) and _root_of(body.body):
            column, square = body.open()
            norms = (self.write(_root_of(square), axes) for axes in [(inner, column), (column, inner)])
            return Piece(rf"\|{min(norms, key=lambda piece: piece.symbols).text}\|_F^2")
        if found := self._trace(body, inner):
            return found
        first, rest = (factors[:1], factors[1:]) if len(factors) > 1 else ([], factors)
        left, right = self._entrywise(first, (inner,)), self._entrywise(rest, (inner,))
        ways = [matrix_product([left.transposed, right]), matrix_product([right.transposed, left])]
        best = min(ways, key=lambda way: way.text.count(r"\top"))
        return Piece(best.text, ENTRYWISE)  # in brackets before other factors

    def _trace(self, body: Expr, inner: Index) -> Piece | None:
        """Σ_i M_ii, where the summand is a matrix once one of its two uses of i is called j."""
        column = fresh(inner.size)
        if isinstance(body, Entry | Inverse) and body.args[-2:] == (inner, inner):
            square = body.func(*body.args[:-1], column)
        elif isinstance(body, Total):
            index, summand = body.open()
            *others, last = self.printer.order.factors(Mul.make_args(summand))
            square = Total.over(Mul(*others) * rename(last, {inner: column}), index)
        else:
            return None
        if self._axes_of(square) != {inner, column}:
            return None
        return trace(self.write(square, (inner, column)))
