"""Sums and their kin.

SymPy's `Sum` captures indices under `subs`, `diff` and `cse`. So the binder is ours: a reduction is built
with `over`, which gives the bound index a canonical name, and is looked into with `open`, which gives it a
fresh one. Two sums that differ only in their index letter are then equal, and no substitution can capture.
"""

from collections.abc import Mapping
from functools import cmp_to_key
from typing import Any, Self

from sympy import Basic, Expr, S, Tuple

from derive.core.memory import memoized
from derive.core.nodes.indices import Index, Unique, fresh, once_each

_SYMPY_ORDER = cmp_to_key(Basic.compare)
shared = once_each(Expr.__new__)


class OpaqueFactor(Unique, Expr):
    """A scalar that SymPy's algebra does not look into."""

    is_commutative = True
    is_number = False
    # SymPy asks these of every factor, and would search all its rules to find that it does not know.
    is_zero = is_finite = is_infinite = is_real = is_extended_real = is_imaginary = is_integer = None
    is_positive = is_negative = is_extended_positive = is_extended_negative = is_rational = None

    def __new__(cls, *args: Basic) -> Self:
        return shared(cls, *args)

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args

    def _sympystr(self, printer: Any) -> str:
        """SymPy would take some of these for its own classes of the same name."""
        return f"{type(self).__name__}({', '.join(map(printer.doprint, self.args))})"


def parts(expr: Expr) -> tuple[Expr, ...]:
    """The direct subexpressions. Indices and names are not among them."""
    return expr.parts if isinstance(expr, OpaqueFactor) else expr.args


class Reduction(OpaqueFactor):
    """`body` combined over every value of `index`. Build with `over`, take apart with `open`."""

    @classmethod
    def over(cls, body: Expr, *indices: Index) -> Expr:
        """Bind the indices, the first one outermost."""
        for index in reversed(indices):
            if body is S.Zero and cls is not Along:
                break
            bound = Index(f"#{height(body) + 1}", index.size)
            body = cls(rename(body, {index: bound}), bound)
        return body

    def open(self, index: Index | None = None) -> tuple[Index, Expr]:
        """The body in terms of `index`, by default a fresh one."""
        index = fresh(self.index.size) if index is None else index
        return index, rename(self.body, {self.index: index})

    @property
    def body(self) -> Expr:
        """The body with its canonical index: fit for reading, not for building other expressions."""
        return self.args[0]

    @property
    def index(self) -> Index:
        return self.args[1]

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.args[:1]

    @property
    def free_symbols(self) -> set[Expr]:
        return self.body.free_symbols - {self.index}


class Total(Reduction):
    """The sum over an index."""


class Product(Reduction):
    """The product over an index."""


class Largest(Reduction):
    """The maximum over an index."""


class Along(Reduction):
    """Not a number, but the whole vector of the body's values. Two nested are a matrix, by rows."""

    def open_matrix(self) -> tuple[Index, Index, Expr]:
        """Fresh indices for its rows and its columns, and its entry there."""
        row, columns = self.open()
        column, entry = columns.open()
        return row, column, entry


def rename(expr: Expr, indices: Mapping[Index, Expr]) -> Expr:
    """Replace free indices, all at once."""
    if isinstance(expr, Index):
        return indices.get(expr, expr)
    changes = frozenset((index, indices[index]) for index in free_indices(expr) if index in indices)
    return _renamed(expr, changes) if changes else expr


@memoized
def _renamed(expr: Expr, changes: frozenset[tuple[Index, Expr]]) -> Expr:
    indices = dict(changes)
    args = [rename(arg, indices) for arg in expr.args]
    after = {indices.get(index, index) for index in free_indices(expr)}
    is_relettered = len(after) == len(free_indices(expr)) and all(isinstance(at, Index) for at in after)
    if (
        isinstance(expr, OpaqueFactor | Tuple)
        or not is_relettered
        or (expr.is_Mul and expr.as_coeff_Mul()[1].is_Add)
    ):
        return expr.func(*args)
    # New letters give SymPy nothing to simplify, and it is slow to find that out. Only its order changes.
    if expr.is_Add or expr.is_Mul:
        count = int(args[0].is_Number)
        args[count:] = sorted(args[count:], key=_SYMPY_ORDER)
    return expr.func(*args, evaluate=False)


@memoized
def free_indices(expr: Expr) -> frozenset[Index]:
    if isinstance(expr, Index):
        return frozenset([expr])
    if isinstance(expr, Reduction):
        return free_indices(expr.body) - {expr.index}
    return frozenset().union(*map(free_indices, expr.args))


@memoized
def height(expr: Expr) -> int:
    """The highest number among the canonical indices bound in `expr`: how deep its reductions nest."""
    if isinstance(expr, Reduction):
        return int(expr.index.name[1:])
    return max(map(height, parts(expr)), default=0)
