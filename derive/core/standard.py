"""Our expressions in SymPy's own terms, for users who go on working with them there."""

import sympy
from sympy import Expr

from derive.core.elementary import ELEMENTARY
from derive.core.latex import Printer
from derive.core.names import python_name
from derive.core.nodes import Delta, Entry, Index, Largest, Reduction, Size, Total, free_indices


def standard(expr: Expr, printer: Printer) -> Expr:
    """With `Indexed`, `Sum` and `KroneckerDelta`, Python names, and indices that count from 0."""

    def convert(part: Expr, letters: list[str]) -> Expr:
        if isinstance(part, Size):
            return int(part.name) if part.name.isdigit() else _symbol(part.name)
        if isinstance(part, Entry | Delta):
            positions = part.indices if isinstance(part, Entry) else part.args
            indices = [index - 1 if index.is_Integer else _symbol(index.name) for index in positions]
            if isinstance(part, Delta):
                return sympy.KroneckerDelta(*indices)
            name = python_name(part.name)
            return sympy.IndexedBase(name)[tuple(indices)] if indices else sympy.Symbol(name)
        if isinstance(part, Reduction):
            index, body = part.open(Index(printer.letter(part.index.size, letters), part.index.size))
            limits = _symbol(index.name), 0, convert(index.size, letters) - 1
            inner = convert(body, [*letters, index.name])
            if isinstance(part, Largest):  # SymPy has no maximum over a range
                return sympy.Function("max_over")(sympy.Lambda(limits[0], inner), *limits[1:])
            return (sympy.Sum if isinstance(part, Total) else sympy.Product)(inner, limits)
        function = ELEMENTARY[part.func].standard if part.func in ELEMENTARY else part.func
        return function(*(convert(argument, letters) for argument in part.args)) if part.args else part

    return sympy.S(convert(expr, [index.name for index in free_indices(expr)]))


def _symbol(name: str) -> sympy.Symbol:
    return sympy.Symbol(python_name(name), integer=True)
