"""Index notation as matrix notation, where an expression has such a form."""

import re
from dataclasses import replace

from sympy import Expr, Mul, S

from derive.core.condition_latex import cases_text
from derive.core.elementary import ELEMENTARY
from derive.core.matrix_sums import NoMatrixForm, OpenAxes, SumWriter
from derive.core.matrix_text import (
    ATOM,
    ENTRYWISE,
    IDENTITY,
    ONES,
    PRODUCT,
    SUM,
    Piece,
    diagonal,
    divided,
    entry_by_entry,
    matrix_product,
    side_by_side,
)
from derive.core.nodes import (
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
    Partial,
    Stopped,
    Total,
    free_indices,
    height,
)
from derive.core.order import signed
from derive.core.ranges import is_whole
from derive.core.softmax import is_softmax, softmax_in
from derive.core.typesetting import RELATIONS, bracket, called, fraction_parts, indicator, join_terms


class MatrixWriter(SumWriter):
    def write(self, expr: Expr, axes: OpenAxes) -> Piece:
        """`expr` as a scalar, a column vector or a matrix with these axes."""
        used = self._axes_of(expr)
        if not used <= set(axes):
            raise NoMatrixForm
        if not axes and not height(expr):
            is_atom = expr.is_Atom or isinstance(expr, Entry | Arbitrary) or expr.is_Function
            binding = SUM if expr.is_Add or signed(expr)[0] else ATOM if is_atom else PRODUCT
            return Piece(self.printer.text(expr, self.letters), binding)
        if expr.is_Add and used == set(axes):
            return self._terms(expr, axes)
        negative, rest = signed(expr)
        if negative:
            return Piece(f"-{self.write(rest, axes).within(ENTRYWISE)}", SUM)
        if not axes:
            return self._scalar(expr)
        if softmax := self._softmax(expr, axes):
            return softmax
        scalar = Mul(*(factor for factor in Mul.make_args(expr) if not self._axes_of(factor)))
        piece = self._arrays([factor for factor in Mul.make_args(expr) if self._axes_of(factor)], axes)
        return piece if scalar == 1 else side_by_side([self.write(scalar, ()), piece])

    def _softmax(self, expr: Expr, axes: OpenAxes) -> Piece | None:
        """It acts on each row."""
        found = softmax_in(expr)
        if not (found and is_softmax(expr) and self._axes_of(expr) == set(axes) and found.axis in axes):
            return None
        by_rows = axes if found.axis == axes[-1] else axes[::-1]
        piece = Piece(rf"\operatorname{{softmax}}{bracket(self.write(found.score, by_rows).text)}")
        return piece if by_rows == axes else piece.transposed

    def _terms(self, expr: Expr, axes: OpenAxes) -> Piece:
        """A number goes with every entry, as in 1 − h. Any other scalar gets its ones: x − μ 1."""
        shares = {abs(term.as_coeff_Mul()[0]) for term in expr.args}
        if len(shares) == 1 and (share := shares.pop()).q > 1 and any(t.is_Number for t in expr.args):
            return side_by_side([self.write(share, ()), self._terms(expr / share, axes)])
        if not (self.may_spread or any(self._axes_of(term) == set(axes) for term in expr.args)):
            raise NoMatrixForm
        terms = map(signed, self.printer.order.terms(expr))
        pieces = ((negative, self.write(term, () if term.is_Number else axes)) for negative, term in terms)
        return Piece(join_terms((negative, piece.within(ENTRYWISE)) for negative, piece in pieces), SUM)

    def _or_scalar(self, expr: Expr, axes: OpenAxes) -> Piece:
        """A scalar among a function's arguments goes with every entry: max(0, z)."""
        return self.write(expr, axes if self._axes_of(expr) else ())

    def matrix(self, matrix: Along) -> Piece:
        """In matrix notation, or else as the matrix of its entries."""
        row, column, body = matrix.open_matrix()
        try:
            return self.write(body, (row, column))
        except NoMatrixForm:
            letters = dict(self.letters)
            for index in row, column:
                letters[index] = self.printer.letter(index.size, letters.values())
            entries = self.printer.text(body, letters)
            return Piece(rf"\left[{entries}\right]_{{{letters[row]},{letters[column]}}}", PRODUCT)

    def determinant(self, expr: Determinant) -> Piece:
        return Piece(r"\det" + bracket(self.matrix(expr.args[0]).text))

    def _scalar(self, expr: Expr) -> Piece:
        above, below = fraction_parts(expr)
        if below:
            after = [] if height(Mul(*below)) else [factor for factor in above if height(factor)]
            top, bottom = (self.write(Mul(*part), ()).text for part in (set(above) - set(after), below))
            bar = Piece(rf"\frac{{{top}}}{{{bottom}}}", PRODUCT)
            return side_by_side([bar, *(self._factor(factor, ()) for factor in after)])
        return side_by_side([self._factor(factor, ()) for factor in self.printer.order.factors(above)])

    def _arrays(self, factors: list[Expr], axes: OpenAxes) -> Piece:
        if len(axes) == 1:
            return self._entrywise(factors, axes)
        deltas = [factor for factor in factors if isinstance(factor, Delta) and set(factor.args) == set(axes)]
        rows, columns, both = (
            [factor for factor in factors if self._axes_of(factor) == wanted and factor not in deltas]
            for wanted in ({axes[0]}, {axes[1]}, set(axes))
        )
        left, right = self._entrywise(rows, axes[:1]), self._entrywise(columns, axes[1:])
        is_plain = len(factors) == 1 and isinstance(factors[0], Entry)
        if not (self.may_spread or both or deltas or (rows and columns) or is_plain):
            raise NoMatrixForm
        if both and (rows or columns) and not self.may_scale:
            raise NoMatrixForm
        if not both and not deltas:
            return matrix_product([left, right.transposed])
        middle = [self._entrywise([*deltas, *both], axes)] if both or not (rows or columns) else []
        return matrix_product([*diagonal(left), *middle, *diagonal(right)])

    def _entrywise(self, factors: list[Expr], axes: OpenAxes) -> Piece:
        """(A − B)ᵀ, where Aᵀ − Bᵀ would be longer."""
        direct = self._softmax(Mul(*factors), axes) or self._oriented(factors, axes)
        if len(axes) < 2 or direct.text.count(r"\top") < 2 or height(Mul(*factors)) > 1:
            return direct
        return min(direct, self._oriented(factors, axes[::-1]).transposed, key=lambda piece: piece.symbols)

    def _oriented(self, factors: list[Expr], axes: OpenAxes) -> Piece:
        above, below = fraction_parts(Mul(*factors))
        pieces = [self._factor(factor, axes) for factor in self.printer.order.factors(above)]
        top = entry_by_entry(pieces) if pieces else ONES if not below else Piece("1")
        if not below:
            return top
        bottom = self._entrywise(below, axes)
        *short, last = pieces or [top]
        if short and last.binding == SUM:  # (γ ⊘ σ) ⊙ (...)
            return entry_by_entry([divided(entry_by_entry(short), bottom), last])
        return divided(top, bottom)

    def _factor(self, factor: Expr, axes: OpenAxes) -> Piece:
        if factor.is_Add or (not axes and not height(factor)):
            return self.write(factor, axes)
        if isinstance(factor, Delta):
            return self._delta(factor, axes)
        if isinstance(factor, Entry):
            return self._entry(factor, axes)
        if isinstance(factor, Partial):
            return self._derivative(factor, axes)
        if isinstance(factor, Inverse):
            return self._inverse(factor, axes)
        if isinstance(factor, Determinant) and not axes:
            return self.determinant(factor)
        if isinstance(factor, Total):
            is_listed = factor.index.size in self.listed
            return self._listed_sum(factor, axes) if is_listed else self._contraction(factor, axes)
        if isinstance(factor, Cases) and not self._axes_of(factor.args[0]):
            return Piece(
                cases_text(self.printer, factor, self.letters, lambda f: self._or_scalar(f, axes).text)
            )
        if factor.is_Pow and not self._axes_of(factor.exp):
            return self._power(self.write(factor.base, axes), factor.exp, axes)
        return self._call(factor, axes)

    def _call(self, factor: Expr, axes: OpenAxes) -> Piece:
        if isinstance(factor, Arbitrary):
            return Piece(called(factor, [self._or_scalar(a, axes).text for a in factor.arguments]))
        if isinstance(factor, Guard) and not is_whole(factor.args[0] - factor.args[1]):
            if all(self._axes_of(side) < set(axes) for side in factor.args[:2]):
                raise NoMatrixForm  # t_j ≥ t_i
            left, right = (self._or_scalar(side, axes).text for side in factor.args[:2])
            return Piece(indicator(f"{left} {RELATIONS[factor.relation]} {right}"))
        if factor.func not in ELEMENTARY and not isinstance(factor, Stopped):
            raise NoMatrixForm
        template = ELEMENTARY[factor.func].latex if factor.func in ELEMENTARY else r"\operatorname{sg}"
        arguments = tuple(self._or_scalar(argument, axes).text for argument in factor.args)
        if len(axes) == 2 and "|" in template:  # bars around a matrix would be its determinant
            template = r"\operatorname{abs}"
        return Piece(template % arguments if "%s" in template else template + bracket(", ".join(arguments)))

    def _delta(self, delta: Delta, axes: OpenAxes) -> Piece:
        if set(delta.args) == set(axes) and axes[0].size == axes[1].size:
            return IDENTITY
        for index, label in delta.args, delta.args[::-1]:
            if isinstance(label, Label) and index in axes and index not in free_indices(label):
                others = tuple(axis for axis in axes if axis != index)
                piece = Piece(rf"\operatorname{{onehot}}({self.write(label.entry, others).text})")
                return piece if index == axes[-1] else piece.transposed
        raise NoMatrixForm

    def _entry(self, entry: Entry, axes: OpenAxes) -> Piece:
        whole, running = self._array_of(entry)
        piece = Piece(self.printer.text(whole, self.letters))
        return self._turned(piece, running, axes, entry.at() in self.symmetric)

    def _derivative(self, partial: Partial, axes: OpenAxes) -> Piece:
        """It has the axes of what is differentiated, then those of the variable."""
        wrt, running = self._array_of(partial.wrt)
        if isinstance(partial.of, Entry):
            of, outer = self._array_of(partial.of)
            piece = Piece(self.printer.text(partial.func(of, wrt, *partial.held), self.letters))
            return self._turned(piece, outer + running, axes, False)
        outer = tuple(axis for axis in axes if axis not in running)
        sign = rf"\frac{{\partial}}{{\partial {self.printer.text(wrt, self.letters)}}}"
        body = self.write(partial.of, outer)
        piece = Piece(f"{sign} {body.within(ATOM)}", ENTRYWISE)  # in brackets before other factors
        return self._turned(piece, outer + running, axes, False)

    def _array_of(self, entry: Entry) -> tuple[Entry, tuple[Expr, ...]]:
        """The array, or the row or step of it that the positions in front pick, and its running indices."""
        fixed = {axis: at for axis, at in enumerate(entry.indices) if not self._axes_of(at)}
        running = tuple(at for axis, at in enumerate(entry.indices) if axis not in fixed)
        shape = self.printer.formula.entries.get(entry.name, entry).shape
        sizes = [size for axis, size in enumerate(shape) if axis not in fixed]
        if sizes != [at.size if isinstance(at, Index) else None for at in running]:
            raise NoMatrixForm
        if any(axis >= len(fixed) and shape[axis] not in self.listed for axis in fixed):
            raise NoMatrixForm
        return entry.at(*fixed.values()), running

    def _inverse(self, inverse: Inverse, axes: OpenAxes) -> Piece:
        matrix = inverse.args[0]
        if not axes:
            return Piece(self.printer.text(inverse, self.letters))
        if self._axes_of(matrix):
            raise NoMatrixForm
        return self._turned(self.matrix(matrix).inverted, inverse.args[1:], axes, matrix in self.symmetric)

    @staticmethod
    def _turned(piece: Piece, indices: tuple[Expr, ...], axes: OpenAxes, is_symmetric: bool) -> Piece:
        if indices in (axes, axes[::-1]):
            piece = replace(piece, mirror=piece.text) if is_symmetric and len(axes) == 2 else piece
            return piece if indices == axes else piece.transposed
        if indices == axes * 2 and len(axes) == 1:
            return Piece(diagonal(piece)[0].text)
        raise NoMatrixForm

    def _power(self, base: Piece, exponent: Expr, axes: OpenAxes) -> Piece:
        if (2 * exponent).is_Integer and re.fullmatch(r"\\\|[^|]*\\\|(_F)?\^2", base.text):
            return Piece(base.text.removesuffix("^2") + (f"^{{{2 * exponent}}}" * (exponent != S.Half)))
        if exponent == S.Half:
            return Piece(rf"\sqrt{{{base.text}}}")
        if exponent == 2 and axes and base.binding == ATOM and "(" not in base.text:
            return entry_by_entry([base, base])
        written = self.write(exponent, ())
        is_matrix = len(axes) == 2  # whose plain power would be a matrix product
        return base.raised(rf"{{\odot {written.within(PRODUCT)}}}" if is_matrix else f"{{{written.text}}}")
