"""Index notation as matrix notation, where an expression has such a form."""

import re
from dataclasses import dataclass

from sympy import Expr, Mul, S

from derive.core.elementary import ELEMENTARY
from derive.core.latex import Printer, bracket, fraction_parts, join_terms
from derive.core.nodes import Delta, Entry, Index, Partial, Total, free_indices, height
from derive.core.order import signed
from derive.engine.factoring import multiplied_out
from derive.engine.helpers import softmax_in
from derive.engine.normal import constants_outside

Axes = tuple[Index, ...]
_ATOM, _PRODUCT, _ENTRYWISE, _SUM = range(4)  # from the tightest binding to the loosest


class _NoMatrixForm(Exception):
    pass


@dataclass(frozen=True)
class _Piece:
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding <= binding else bracket(self.text)

    @property
    def transposed(self) -> "_Piece":
        needs_brackets = self.binding > _ATOM or "^" in self.text
        return _Piece(rf"{bracket(self.text) if needs_brackets else self.text}^\top")


_ONES = _Piece(r"\mathbf{1}")


def matrix_equation(left: Entry | Partial, right: Expr, printer: Printer) -> str | None:
    """`left` = `right` without indices, or None. A derivative has the output's axes, then the variable's."""
    name, axes = without_indices(left)
    if len(axes) > 2:
        return None
    forms = []
    for form in (constants_outside(right), *([multiplied_out(right)] if right.has(Delta) else [])):
        try:
            forms.append(_Writer(printer).write(form, axes))
        except _NoMatrixForm:
            continue
    return f"{printer(name)} = {min(forms, key=_symbols).text}" if forms else None


def _symbols(piece: _Piece) -> int:
    return len(re.findall(r"\\?[A-Za-z]+|\d", piece.text))


def without_indices(left: Expr) -> tuple[Expr, Axes]:
    """∂L/∂W_ij as ∂L/∂W, and its axes."""
    if isinstance(left, Entry):
        return left.at(), left.indices
    of, axes = without_indices(left.of)
    return Partial(of, left.wrt.at()), axes + left.wrt.indices


def _joined(pieces: list[_Piece], binding: int) -> _Piece:
    if len(pieces) == 1:
        return pieces[0]
    if binding == _PRODUCT:
        return _Piece(" ".join(piece.within(_PRODUCT) for piece in pieces), _PRODUCT)
    return _Piece(r" \odot ".join(piece.within(_ATOM) for piece in pieces), _ENTRYWISE)


class _Writer:
    def __init__(self, printer: Printer) -> None:
        self.printer = printer

    def write(self, expr: Expr, axes: Axes) -> _Piece:
        """`expr` as a scalar, a column vector or a matrix with these axes."""
        used = free_indices(expr)
        if not used <= set(axes):
            raise _NoMatrixForm
        if not axes and not height(expr):
            is_atom = expr.is_Atom or isinstance(expr, Entry) or expr.is_Function
            binding = _SUM if expr.is_Add or signed(expr)[0] else _ATOM if is_atom else _PRODUCT
            return _Piece(self.printer(expr), binding)
        if expr.is_Add and used == set(axes):
            terms = [signed(term) for term in self.printer.order.terms(expr)]
            # A scalar beside arrays goes with every entry: 1 − h.
            pieces = [self.write(term, axes if free_indices(term) else ()) for _, term in terms]
            texts = [piece.within(_ENTRYWISE) for piece in pieces]
            return _Piece(join_terms(zip((negative for negative, _ in terms), texts, strict=True)), _SUM)
        negative, rest = signed(expr)
        if negative:
            return _Piece(f"-{self.write(rest, axes).within(_ENTRYWISE)}", _SUM)
        if (found := softmax_in(expr)) and found[0] == expr and found[1] == axes[-1] and used == set(axes):
            return _Piece(rf"\operatorname{{softmax}}{bracket(self.write(found[2], axes).text)}")
        scalars = [factor for factor in Mul.make_args(expr) if not free_indices(factor)]
        arrays = [factor for factor in Mul.make_args(expr) if free_indices(factor)]
        if not axes:
            return self._scalar(expr)
        piece = self._arrays(arrays, axes)
        return piece if Mul(*scalars) == 1 else _joined([self.write(Mul(*scalars), ()), piece], _PRODUCT)

    def _scalar(self, expr: Expr) -> _Piece:
        above, below = fraction_parts(expr)
        if below:
            after = [] if height(Mul(*below)) else [factor for factor in above if height(factor)]
            top, bottom = (self.write(Mul(*part), ()).text for part in (set(above) - set(after), below))
            bar = _Piece(rf"\frac{{{top}}}{{{bottom}}}", _PRODUCT)
            return _joined([bar, *(self._factor(factor, ()) for factor in after)], _PRODUCT)
        return _joined([self._factor(factor, ()) for factor in self.printer.order.factors(above)], _PRODUCT)

    def _arrays(self, factors: list[Expr], axes: Axes) -> _Piece:
        if len(axes) == 1:
            return self._entrywise(factors, axes)
        deltas = [
            factor for factor in factors if isinstance(factor, Delta) and free_indices(factor) == set(axes)
        ]
        rows, columns, both = (
            [factor for factor in factors if free_indices(factor) == wanted and factor not in deltas]
            for wanted in ({axes[0]}, {axes[1]}, set(axes))
        )
        left, right = self._entrywise(rows, axes[:1]), self._entrywise(columns, axes[1:])
        if not both and not deltas:
            return _joined([left, right.transposed], _PRODUCT)
        middle = [self._entrywise([*deltas, *both], axes)] if both or not (rows or columns) else []
        return _joined([*_diagonal(left), *middle, *_diagonal(right)], _PRODUCT)

    def _entrywise(self, factors: list[Expr], axes: Axes) -> _Piece:
        """(A − B)ᵀ, where Aᵀ − Bᵀ would be longer."""
        direct = self._oriented(factors, axes)
        if len(axes) < 2 or direct.text.count(r"\top") < 2 or height(Mul(*factors)) > 1:
            return direct
        return min(direct, self._oriented(factors, axes[::-1]).transposed, key=_symbols)

    def _oriented(self, factors: list[Expr], axes: Axes) -> _Piece:
        above, below = fraction_parts(Mul(*factors))
        pieces = [self._factor(factor, axes) for factor in self.printer.order.factors(above)]
        top = _joined(pieces, _ENTRYWISE) if pieces else _ONES if not below else _Piece("1")
        if not below:
            return top
        bottom = self._entrywise(below, axes)
        return _Piece(rf"{top.within(_ATOM)} \oslash {bottom.within(_ATOM)}", _ENTRYWISE)

    def _factor(self, factor: Expr, axes: Axes) -> _Piece:
        if factor.is_Add or (not axes and not height(factor)):
            return self.write(factor, axes)
        if isinstance(factor, Delta) and len(axes) == 2:
            return _Piece(r"\mathbf{I}")
        if isinstance(factor, Entry) and factor.indices in (axes, axes[::-1]):
            return _Piece(factor.name) if factor.indices == axes else _Piece(factor.name).transposed
        if isinstance(factor, Entry) and factor.indices == axes * 2 and len(axes) == 1:
            return _diagonal(_Piece(factor.name))[0]
        if isinstance(factor, Total):
            return self._contraction(factor, axes)
        if factor.is_Pow and not free_indices(factor.exp):
            return self._power(self.write(factor.base, axes), factor.exp, axes)
        if factor.func in ELEMENTARY:
            template = ELEMENTARY[factor.func].latex
            arguments = tuple(self.write(a, axes if free_indices(a) else ()).text for a in factor.args)
            if len(axes) == 2 and "|" in template:  # bars around a matrix would be its determinant
                template = r"\operatorname{abs}"
            return _Piece(
                template % arguments if "%s" in template else template + bracket(", ".join(arguments))
            )
        raise _NoMatrixForm

    def _power(self, base: _Piece, exponent: Expr, axes: Axes) -> _Piece:
        if exponent == S.Half:
            is_norm = re.fullmatch(r"\\\|[^|]*\\\|\^2", base.text)
            return _Piece(base.text.removesuffix("^2") if is_norm else rf"\sqrt{{{base.text}}}")
        if exponent == 2 and axes and base.binding == _ATOM:
            return _joined([base, base], _ENTRYWISE)
        text = bracket(base.text) if base.binding > _ATOM or "^" in base.text else base.text
        written = self.write(exponent, ())
        is_matrix = len(axes) == 2  # whose plain power would be a matrix product
        return _Piece(
            rf"{text}^{{\odot {written.within(_PRODUCT)}}}" if is_matrix else f"{text}^{{{written.text}}}"
        )

    def _contraction(self, total: Total, axes: Axes) -> _Piece:
        inner, body = total.open()
        factors = self.printer.order.factors(Mul.make_args(body))
        groups = [[f for f in factors if free_indices(f) == {axis, inner}] for axis in axes]
        weights = [factor for factor in factors if free_indices(factor) == {inner}]
        if len(weights) + sum(map(len, groups)) < len(factors):
            raise _NoMatrixForm
        if not axes:
            if body.is_Pow and body.exp == 2:
                return _Piece(rf"\|{self.write(body.base, (inner,)).text}\|^2")
            first, rest = (weights[:1], weights[1:]) if len(weights) > 1 else ([], weights)
            sides = [self._entrywise(first, (inner,)).transposed, self._entrywise(rest, (inner,))]
            return _Piece(_joined(sides, _PRODUCT).text, _ENTRYWISE)  # in brackets beside other factors
        left, vector = self._entrywise(groups[0], (axes[0], inner)), self._entrywise(weights, (inner,))
        if len(axes) == 1:
            return _joined([left, vector], _PRODUCT)
        return _joined([left, *_diagonal(vector), self._entrywise(groups[1], (inner, axes[1]))], _PRODUCT)


def _diagonal(vector: _Piece) -> list[_Piece]:
    """The diagonal matrix as a factor of a product: none, if it is the identity."""
    return [] if vector == _ONES else [_Piece(rf"\operatorname{{diag}}{bracket(vector.text)}")]
