"""Our expressions in SymPy's own terms, for users who go on working with them there."""

from dataclasses import dataclass

import sympy
from sympy import Expr, Mul, Piecewise, S
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.elementary import ELEMENTARY
from derive.core.latex import Printer
from derive.core.names import python_name
from derive.core.nodes import (
    COMPARISONS,
    Along,
    Arbitrary,
    Cases,
    Delta,
    Determinant,
    Entry,
    Guard,
    Index,
    Inverse,
    Label,
    Largest,
    Reduction,
    Size,
    Stopped,
    Total,
    first_of,
    free_indices,
    without,
)
from derive.core.ranges import ends, is_never_negative

_RELATIONS = {**COMPARISONS, "=": sympy.Eq, "neq": sympy.Ne}


def standard(expr: Expr, printer: Printer) -> Expr:
    """With `Indexed`, `Sum`, `KroneckerDelta` and `Piecewise`, Python names, and indices from 0."""
    return S(_Converter(printer, tuple(index.name for index in free_indices(expr)))(expr))


@dataclass(frozen=True)
class _Converter:
    printer: Printer
    letters: tuple[str, ...]  # of the indices in force

    def __call__(self, part: Expr) -> Expr:
        if isinstance(part, Size):
            if part.length is not None:
                return self(part.length)
            return S(int(part.name)) if part.name.isdigit() else _symbol(part.name)
        if isinstance(part, Index | Label):
            return (_symbol(part.name) if isinstance(part, Index) else self(part.entry)) + self(
                first_of(part.size)
            )
        if isinstance(part, Entry):
            return self._entry(part)
        if isinstance(part, Delta):
            size = next((side.size for side in part.args if isinstance(side, Index | Label)), S.One)
            return sympy.KroneckerDelta(*(self._position(side, size) for side in part.args))
        if isinstance(part, Cases):
            return Piecewise((self(part.args[1]), self._condition(part.args[0])), (self(part.args[2]), True))
        if guards := [factor for factor in Mul.make_args(part) if isinstance(factor, Guard)]:
            return Piecewise((self(without(part, guards)), self._condition(Mul(*guards))), (0, True))
        if isinstance(part, Reduction):
            return self._reduction(part)
        if isinstance(part, Determinant):
            return sympy.Determinant(self._matrix(part.args[0]))
        if isinstance(part, Inverse):
            matrix, row, column = part.args
            at = self._position(row, matrix.body.index.size), self._position(column, matrix.index.size)
            return MatrixElement(sympy.Inverse(self._matrix(matrix)), *at)
        if isinstance(part, Arbitrary):
            return _derivative(part, [self(argument) for argument in part.arguments])
        if isinstance(part, Stopped):
            return self(part.args[0])
        function = ELEMENTARY[part.func].standard if part.func in ELEMENTARY else part.func
        return function(*map(self, part.args)) if part.args else part

    def _position(self, position: Expr, size: Expr) -> Expr:
        return (self(position) - self(first_of(size))).expand()

    def _condition(self, condition: Expr) -> Expr:
        if condition.is_Mul:
            return sympy.And(*map(self._condition, condition.args))
        if isinstance(condition, Guard | Delta):
            return _RELATIONS[getattr(condition, "relation", "=")](*map(self, condition.args[:2]))
        return sympy.Ne(self(condition), 0)

    def _entry(self, entry: Entry) -> Expr:
        """Outside its array it is 0, or the start of its recurrence."""
        formula, name = self.printer.formula, python_name(entry.name)
        if not entry.indices:
            return sympy.Symbol(name)
        pairs = list(zip(entry.indices, formula.entries[entry.name].shape, strict=True))
        inside = Mul(*(end for at, size in pairs if not at.is_Integer for end in ends(at, size)))
        pieces = [
            (sympy.IndexedBase(name)[tuple(self._position(*pair) for pair in pairs)], self._condition(inside))
        ]
        if start := formula.start_of.get(entry.name):
            step, size = pairs.pop(formula.recurrence_of[entry.name].axes[entry.name])
            if not is_never_negative(step - first_of(size)):
                is_start = self._condition(Delta(step, first_of(size) - 1))
                pieces.insert(0, (self(Entry(start, *(at for at, _ in pairs))), is_start))
        return Piecewise(*pieces, (0, True))

    def _open(self, reduction: Reduction) -> tuple["_Converter", sympy.Symbol, Expr]:
        size = reduction.index.size
        index, body = reduction.open(Index(self.printer.letter(size, self.letters), size))
        return _Converter(self.printer, (*self.letters, index.name)), _symbol(index.name), body

    def _reduction(self, reduction: Reduction) -> Expr:
        inner, index, body = self._open(reduction)
        last = self(reduction.index.size) - 1
        if isinstance(reduction, Largest):  # SymPy has no maximum over a range
            return sympy.Function("max_over")(sympy.Lambda(index, inner(body)), 0, last)
        return (sympy.Sum if isinstance(reduction, Total) else sympy.Product)(inner(body), (index, 0, last))

    def _matrix(self, matrix: Along) -> sympy.MatrixExpr:
        rows, row, columns = self._open(matrix)
        inner, column, body = rows._open(columns)
        length = self(matrix.index.size)
        return sympy.FunctionMatrix(length, length, sympy.Lambda((row, column), inner(body)))


def _derivative(function: Arbitrary, arguments: list[Expr]) -> Expr:
    places = [sympy.Dummy("x") for _ in arguments]
    value = sympy.Function(python_name(function.name))(*places)
    for place, order in zip(places, function.orders, strict=True):
        value = value.diff(place, order)
    return value.subs(dict(zip(places, arguments, strict=True)))


def _symbol(name: str) -> sympy.Symbol:
    return sympy.Symbol(python_name(name), integer=True)
