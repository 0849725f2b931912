"""The LaTeX printer: expressions as a textbook would set them."""

from collections.abc import Iterable, Sequence

from sympy import Expr, Mul, Pow, S, exp, floor, log

from derive.core.condition_latex import cases_text, condition_text, operator_text, sides_of
from derive.core.elementary import ELEMENTARY
from derive.core.formula import Assumption, Definition, Formula
from derive.core.matrix_latex import MatrixWriter
from derive.core.names import unused_letter
from derive.core.nodes import (
    Arbitrary,
    Cases,
    Delta,
    Determinant,
    Entry,
    Group,
    Guard,
    Index,
    Inverse,
    Label,
    OneStep,
    Partial,
    Reduction,
    Size,
    Stopped,
    free_indices,
    height,
    in_order,
    names,
    walk,
)
from derive.core.order import Order, is_open_ended, signed
from derive.core.typesetting import (
    TALL,
    Letters,
    bracket,
    called,
    fraction_parts,
    indicator,
    join_terms,
    juxtaposed,
    number,
    subscripted,
    superscripted,
)

_CLOSING = {"[": "]", "(": ")", r"\langle": r"\rangle", "<": ">"}


def _is_short_sum(expr: Expr) -> bool:
    terms = [signed(term) for term in expr.args]
    is_plain = all(term.is_Number or isinstance(term.as_coeff_Mul()[1], Entry | Size) for _, term in terms)
    return is_plain and not all(negative for negative, _ in terms)


def _size_of(position: Expr) -> Expr | None:
    """The axis that a position such as l − 1 or L seems to be on."""
    return next((index.size for index in free_indices(position)), next(iter(position.atoms(Size)), None))


class Printer:
    """Prints expressions over the names of one formula."""

    def __init__(self, formula: Formula) -> None:
        self.formula, self.order = formula, Order(formula)
        self._reserved = {*formula.entries, *(size.name for size in formula.sizes)}
        self._letters = {letter for size in formula.sizes for letter in size.letters}

    def __call__(self, expr: Expr, beside: Iterable[Index] = ()) -> str:
        """LaTeX for `expr`. No sum in it reuses the letter of an index `beside` it."""
        return self.text(expr, self.lettered({*free_indices(expr), *beside}))

    def lettered(self, free: Iterable[Index]) -> dict[Index, str]:
        indices = in_order(free)
        letters = {index: index.name for index in indices if not index.is_fresh}
        for index in (index for index in indices if index.is_fresh):
            letters[index] = self.letter(index.size, letters.values())
        return letters

    def equation(self, left: Expr, right: Expr) -> str:
        indices = free_indices(left) | free_indices(right)
        return f"{self(left, indices)} = {self(right, indices)}"

    def statement(self, fact: Definition | Assumption) -> str:
        if isinstance(fact, Definition):
            return self.equation(fact.entry, fact.body)
        return self.equation(fact.left, fact.right)

    def letter(self, size: Expr, taken: Iterable[str]) -> str:
        """A letter for one more index over `size`: the user's own, if one is free."""
        own = size.letters if isinstance(size, Size) else ()
        if not own and not self._letters:
            own = tuple("ikl")
        return unused_letter(
            [*own, *("su" if "t" in own else "")], {*taken, *((self._reserved | self._letters) - set(own))}
        )

    def text(self, expr: Expr, letters: Letters) -> str:
        shares = {abs(term.as_coeff_Mul()[0]) for term in expr.args} if expr.is_Add else {S.One}
        if len(shares) == 1 and (share := shares.pop()).p == 1 < share.q and _is_short_sum(expr):
            return rf"\frac{{{self.text(expr / share, letters)}}}{{{share.q}}}"  # (ν + 1)/2, as it was typed
        terms = map(signed, self.order.terms(expr))
        return join_terms((negative, self._product(term, letters)) for negative, term in terms)

    def _product(self, expr: Expr, letters: Letters) -> str:
        above, below = fraction_parts(expr)
        if not below:
            return self._factors(above, letters)
        # Only what is short goes over the bar, unless the denominator is itself long.
        is_long = any(height(factor) for factor in below)
        after = [
            f
            for f in above
            if self._has_bar(f) or f.has(Cases) or (not is_long and (height(f) or f.has(Partial, Group)))
        ]
        is_crowded = len(above) - len(after) > 1 or (after and any(factor.is_Add for factor in above))
        if is_crowded and not any(map(names, below)):
            after = [factor for factor in above if free_indices(factor) or factor in after]
        top = [factor for factor in above if factor not in after]
        bar = rf"\frac{{{self._alone(top, letters)}}}{{{self._alone(below, letters)}}}"
        return f"{bar} {self._factors(after, letters)}" if after else bar

    @staticmethod
    def _has_bar(factor: Expr) -> bool:
        return factor.func is not exp and any(part.is_Pow and part.exp.is_negative for part in walk(factor))

    def _alone(self, factors: list[Expr], letters: Letters) -> str:
        return self.text(factors[0], letters) if len(factors) == 1 else self._factors(factors, letters)

    def _factors(self, factors: list[Expr], letters: Letters) -> str:
        roots = [factor for factor in factors if factor.is_Pow and factor.exp == S.Half]
        others = [root for root in roots if not root.is_number]
        if others[1:] or any(root.base.is_Add or height(root) for root in others):
            roots = [root for root in roots if root.is_number]
        if len(roots) > 1:  # SymPy has made √2 √π √(σ²) of √(2πσ²)
            root = Pow(Mul(*(factor.base for factor in roots)), S.Half, evaluate=False)
            factors = [root, *(factor for factor in factors if factor not in roots)]
        ordered = self.order.factors(factors)
        texts: list[str] = []
        for factor in ordered:
            text, is_last = self._power(factor, letters), factor is ordered[-1]
            if isinstance(factor, Reduction | Partial) and is_open_ended(factor) and not is_last:
                text = bracket(text)
            elif factor.func is log and not is_last and not text.endswith(")"):
                text = rf"\log{bracket(self.text(factor.args[0], letters))}"
            texts.append(text)
        return juxtaposed(texts) or "1"

    def _power(self, expr: Expr, letters: Letters) -> str:
        if not expr.is_Pow:
            return self._atom(expr, letters)
        base, exponent = expr.args
        if exponent == S.Half:
            return rf"\sqrt{{{self.text(base, letters)}}}"
        power = f"^{{{self._exponent(exponent, letters)}}}"
        row = ELEMENTARY.get(base.func)
        if row and row.latex in (r"\sin", r"\cos", r"\tan", r"\tanh") and exponent.is_Integer:
            return row.latex + power + bracket(self.text(base.args[0], letters))
        text = self._atom(base, letters)
        is_simple = isinstance(base, Entry | Size | Index) and "^" not in text and "'" not in text
        is_closed = (
            base.is_Add
            or isinstance(base, Group | Arbitrary | Determinant | Stopped)
            or (row and base.func not in (exp, log))
        )
        is_number = base is S.Pi or (base.is_Integer and base > 0)
        return (text if is_simple or is_closed or is_number else bracket(self.text(base, letters))) + power

    def _exponent(self, expr: Expr, letters: Letters) -> str:
        """In a superscript, a short quotient takes a slash."""
        negative, term = signed(expr)
        above, below = fraction_parts(term)
        if len(below) != 1 or height(term) or term.is_Add:
            return self.text(expr, letters)
        return join_terms([(negative, f"{self._factors(above, letters)}/{self._power(below[0], letters)}")])

    def _atom(self, expr: Expr, letters: Letters) -> str:
        if isinstance(expr, Entry):
            return self._entry(expr.name, expr.indices, letters)
        if isinstance(expr, Index):
            return letters.get(expr) or expr.name
        if isinstance(expr, Label):
            return self._atom(expr.entry, letters)
        if isinstance(expr, Delta) and r"\delta" not in self._reserved:
            return subscripted(
                r"\delta", [self.position(side, letters) for side in sides_of(self, expr, letters)]
            )
        if isinstance(expr, Delta | Guard):
            return indicator(condition_text(self, expr, letters))
        if isinstance(expr, Cases):
            return cases_text(self, expr, letters, lambda value: self.text(value, letters))
        if isinstance(expr, Inverse | Determinant):
            return self._of_matrix(expr, letters)
        if isinstance(expr, Arbitrary):
            return called(expr, [self.text(argument, letters) for argument in expr.arguments])
        if isinstance(expr, Stopped):
            return r"\operatorname{sg}" + bracket(self.text(expr.args[0], letters))
        if isinstance(expr, floor):
            return rf"\left\lfloor {self.text(expr.args[0].together(), letters)} \right\rfloor"
        if isinstance(expr, Reduction):
            return self._reduction(expr, letters)
        if isinstance(expr, Partial):
            return self._partial(expr, letters)
        if isinstance(expr, Group):
            text = self.text(expr.args[0], letters)
            if isinstance(expr.args[0], Entry) or text.isdigit():
                return text
            return rf"\left[{text}\right]" if "(" in text else bracket(text)
        if expr.func in ELEMENTARY:
            return self._function(expr, letters)
        if isinstance(expr, Size):  # the reader does not know a name that we made up
            return expr.name if expr.named or expr.length is None else self._atom(expr.length, letters)
        if expr in (S.Pi, S.Exp1):
            return r"\pi" if expr is S.Pi else "e"
        if expr.is_Rational and expr >= 0 and (digits := number(expr)):
            return digits
        return bracket(self.text(expr, letters))

    def _entry(self, name: str, positions: Sequence[Expr], letters: Letters) -> str:
        """A name with the positions on some of its axes."""
        shape, below = self.formula.entries.get(name, Entry(name)).shape, []
        for axis, position in enumerate(positions):
            size = shape[axis] if len(shape) == len(positions) else _size_of(position)
            text, opening = self.position(position, letters), getattr(size, "above", "")
            if opening:
                name = superscripted(
                    name, f"{opening}{' ' * (len(opening) > 1)}{text}{_CLOSING.get(opening, '')}"
                )
            else:
                below.append(text)
        return subscripted(name, below)

    def position(self, position: Expr, letters: Letters) -> str:
        return self.text(position, letters).replace(" + ", "+").replace(" - ", "-")

    def _of_matrix(self, expr: Inverse | Determinant, letters: Letters) -> str:
        writer = MatrixWriter(self, letters)
        if isinstance(expr, Determinant):
            return writer.determinant(expr).text
        inverse = writer.matrix(expr.args[0]).inverted.text
        return bracket(inverse) + subscripted("", [self.position(index, letters) for index in expr.args[1:]])

    def _function(self, expr: Expr, letters: Letters) -> str:
        template, argument = ELEMENTARY[expr.func].latex, expr.args[0]
        if template in self._reserved:  # σ is the user's own name for something else
            template = rf"\operatorname{{{expr.func.__name__.lower()}}}"
        logs = [f for f in Mul.make_args(argument) if f.func is log and f.args[0].is_Rational]
        if expr.func is exp and logs:  # 2^z
            return f"{self._atom(logs[0].args[0], letters)}^{{{self._exponent(argument / logs[0], letters)}}}"
        if expr.func is exp and not height(argument):
            exponent = self._exponent(argument, letters)
            if not TALL.search(exponent):
                return f"e^{{{exponent}}}"
        arguments = tuple(self.text(argument, letters) for argument in expr.args)
        if "%s" in template:
            return template % arguments
        if (
            expr.func is log
            and isinstance(argument, Entry | Determinant)
            and not arguments[0].startswith("(")
        ):
            return rf"\log {arguments[0]}"
        return template + bracket(", ".join(arguments))

    def _reduction(self, expr: Reduction, letters: Letters) -> str:
        operator, summand, inner = operator_text(self, expr, letters)
        body = self.text(summand, inner)
        return f"{operator} {bracket(body) if summand.is_Add or signed(summand)[0] else body}"

    def _partial(self, expr: Partial, letters: Letters) -> str:
        of, below = expr.of, rf"\partial {self._atom(expr.wrt, letters)}"
        if isinstance(of, Partial) and isinstance(of.of, Entry):
            first = rf"\partial {self._atom(of.wrt, letters)}"
            return rf"\frac{{\partial^2 {self._atom(of.of, letters)}}}{{{first} \, {below}}}"
        if not isinstance(of, Entry):
            text = self.text(of, letters)
            is_closed = of.func in ELEMENTARY or isinstance(of, Reduction) or (of.is_Pow and of.exp == S.Half)
            return rf"\frac{{\partial}}{{{below}}} {text if is_closed else bracket(text)}"
        if isinstance(expr, OneStep):
            return rf"\frac{{\partial^{{+}} {self._atom(of, letters)}}}{{{below}}}"
        text = rf"\frac{{\partial {self._atom(of, letters)}}}{{{below}}}"
        return rf"\left.{text}\right|_{{{', '.join(expr.held)}}}" if expr.held else text
