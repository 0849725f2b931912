"""The LaTeX printer: expressions as a textbook would set them."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from sympy import Expr, Mul, Rational, S, exp, log

from derive.core.elementary import ELEMENTARY
from derive.core.formula import Assumption, Definition, Formula
from derive.core.names import unused_letter
from derive.core.nodes import (
    Delta,
    Entry,
    Group,
    Index,
    Largest,
    Partial,
    Product,
    Reduction,
    Size,
    Total,
    free_indices,
    height,
    in_order,
    names,
    walk,
)
from derive.core.order import Order, is_open_ended, signed

_OPERATORS = {Total: r"\sum", Product: r"\prod", Largest: r"\max"}
_TALL = re.compile(r"\\(frac|sum|prod|left)")
Letters = Mapping[Index, str]


def bracket(text: str) -> str:
    return rf"\left({text}\right)" if _TALL.search(text) else f"({text})"


def subscripted(name: str, letters: list[str]) -> str:
    r"""`W^{[1]}` at i, j is `W^{[1]}_{ij}`; `W_{1}` is `(W_{1})_{ij}`."""
    if not letters:
        return name
    script = (
        ("," if any(letter[0].isdigit() for letter in letters) else "")
        .join(f"{letter} " if letter[0] == "\\" else letter for letter in letters)
        .strip()
    )
    stem = f"({name})" if "_" in re.sub(r"\\text\{.*?\}", "", name) else name
    return f"{stem}_{script}" if len(script) == 1 else f"{stem}_{{{script}}}"


def number(value: Rational) -> str | None:
    """A positive number as it was most likely typed, or None where that is a fraction."""
    if value.q == 1:
        return str(value.p)
    if value.q <= 8 or 10**40 % value.q:
        return None
    digits = f"{(Decimal(value.p * (10**40 // value.q)).scaleb(-40)).normalize():f}"
    if value * 10**40 != int(Decimal(digits).scaleb(40)):
        return None
    return f"10^{{-{len(digits) - 2}}}" if re.fullmatch(r"0\.0{3,}1", digits) else digits


def fraction_parts(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """The factors above and below the bar. A decimal stays whole."""
    above: list[Expr] = []
    below, factors = [], list(Mul.make_args(expr))
    for root in [f for f in factors if f.is_Pow and f.base.is_Integer and f.exp == S.Half]:
        if factors[0].is_Rational and factors[0].q % root.base == 0:  # SymPy has made √2/2 of 1/√2
            factors = [factors[0] * root.base, *(f for f in factors[1:] if f != root)]
            below.append(root)
    for factor in factors:
        if factor.is_Rational and number(factor) is None:
            above, below = [*above, S(factor.p)], [*below, S(factor.q)]
        elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
            below.append(factor.base**-factor.exp)
        else:
            above.append(factor)
    return [f for f in above if f != 1], [f for f in below if f != 1]


def _without_one_index(expr: Reduction) -> tuple[Expr, Expr | None]:
    """Σ_k (1 − δ_jk) f is a sum over k ≠ j, as Π_k (δ_jk + (1 − δ_jk) f) is a product: f, and j."""
    for delta in (part for part in walk(expr.body) if isinstance(part, Delta) and expr.index in part.args):
        factors = Mul.make_args(expr.body - delta if isinstance(expr, Product) else expr.body)
        if 1 - delta in factors and not isinstance(expr, Largest):
            return Mul(*(f for f in factors if f != 1 - delta)), next(
                i for i in delta.args if i != expr.index
            )
    return expr.body, None


def join_terms(terms: Iterable[tuple[bool, str]]) -> str:
    text = "".join(f" {'-' if negative else '+'} {term}" for negative, term in terms)
    return text[3:] if text[1] == "+" else f"-{text[3:]}"


class Printer:
    """Prints expressions over the names of one formula."""

    def __init__(self, formula: Formula) -> None:
        self.order = Order(formula)
        self._reserved = {*formula.entries, *(size.name for size in formula.sizes)}
        self._letters = {letter for size in formula.sizes for letter in size.letters}

    def __call__(self, expr: Expr, beside: Iterable[Index] = ()) -> str:
        """LaTeX for `expr`. No sum in it reuses the letter of an index `beside` it."""
        indices = in_order({*free_indices(expr), *beside})
        letters = {index: index.name for index in indices if not index.is_fresh}
        for index in (index for index in indices if index.is_fresh):
            letters[index] = self.letter(index.size, letters.values())
        return self._sum(expr, letters)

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
        return unused_letter(own, {*taken, *((self._reserved | self._letters) - set(own))})

    def _sum(self, expr: Expr, letters: Letters) -> str:
        terms = map(signed, self.order.terms(expr))
        return join_terms((negative, self._product(term, letters)) for negative, term in terms)

    def _product(self, expr: Expr, letters: Letters) -> str:
        above, below = fraction_parts(expr)
        if not below:
            return self._factors(above, letters)
        # Only what is short goes over the bar, unless the denominator is itself long.
        is_long = any(height(factor) for factor in below)
        after = [
            f for f in above if self._has_bar(f) or (not is_long and (height(f) or f.has(Partial, Group)))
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
        return self._sum(factors[0], letters) if len(factors) == 1 else self._factors(factors, letters)

    def _factors(self, factors: list[Expr], letters: Letters) -> str:
        ordered = self.order.factors(factors)
        texts: list[str] = []
        for factor in ordered:
            text, is_last = self._power(factor, letters), factor is ordered[-1]
            if isinstance(factor, Reduction | Partial) and is_open_ended(factor) and not is_last:
                text = bracket(text)
            elif factor.func is log and not is_last and not text.endswith(")"):
                text = rf"\log{bracket(self._sum(factor.args[0], letters))}"
            texts.append(rf"\cdot {text}" if texts and text[0].isdigit() else text)
        return " ".join(texts) or "1"

    def _power(self, expr: Expr, letters: Letters) -> str:
        if not expr.is_Pow:
            return self._atom(expr, letters)
        base, exponent = expr.args
        if exponent == S.Half:
            return rf"\sqrt{{{self._sum(base, letters)}}}"
        power = f"^{{{self._exponent(exponent, letters)}}}"
        row = ELEMENTARY.get(base.func)
        if row and row.latex in (r"\sin", r"\cos", r"\tan", r"\tanh") and exponent.is_Integer:
            return row.latex + power + bracket(self._sum(base.args[0], letters))
        text = self._atom(base, letters)
        is_simple = isinstance(base, Entry | Size) and "^" not in text and "'" not in text
        is_closed = base.is_Add or isinstance(base, Group) or (row and base.func not in (exp, log))
        is_number = base is S.Pi or (base.is_Integer and base > 0)
        return (text if is_simple or is_closed or is_number else bracket(self._sum(base, letters))) + power

    def _exponent(self, expr: Expr, letters: Letters) -> str:
        """In a superscript, a short quotient takes a slash."""
        negative, term = signed(expr)
        above, below = fraction_parts(term)
        if len(below) != 1 or height(term) or term.is_Add:
            return self._sum(expr, letters)
        return join_terms([(negative, f"{self._factors(above, letters)}/{self._power(below[0], letters)}")])

    def _atom(self, expr: Expr, letters: Letters) -> str:
        if isinstance(expr, Entry | Delta):
            name, indices = (expr.name, expr.indices) if isinstance(expr, Entry) else (r"\delta", expr.args)
            written = [letters.get(index) or str(index) for index in indices]
            if isinstance(expr, Delta):
                written.sort(key=lambda letter: (letter.isdigit(), letter))
            return subscripted(name, written)
        if isinstance(expr, Reduction):
            return self._reduction(expr, letters)
        if isinstance(expr, Partial):
            return self._partial(expr, letters)
        if isinstance(expr, Group):
            text = self._sum(expr.args[0], letters)
            if isinstance(expr.args[0], Entry) or text.isdigit():
                return text
            return rf"\left[{text}\right]" if "(" in text else bracket(text)
        if expr.func in ELEMENTARY:
            return self._function(expr, letters)
        if isinstance(expr, Size):
            return expr.name
        if expr in (S.Pi, S.Exp1):
            return r"\pi" if expr is S.Pi else "e"
        if expr.is_Rational and expr >= 0 and (digits := number(expr)):
            return digits
        return bracket(self._sum(expr, letters))

    def _function(self, expr: Expr, letters: Letters) -> str:
        template, argument = ELEMENTARY[expr.func].latex, expr.args[0]
        if template in self._reserved:  # σ is the user's own name for something else
            template = rf"\operatorname{{{ELEMENTARY[expr.func].spellings[1]}}}"
        logs = [f for f in Mul.make_args(argument) if f.func is log and f.args[0].is_Rational]
        if expr.func is exp and logs:  # 2^z
            return f"{self._atom(logs[0].args[0], letters)}^{{{self._exponent(argument / logs[0], letters)}}}"
        if expr.func is exp and not height(argument):
            exponent = self._exponent(argument, letters)
            if not _TALL.search(exponent):
                return f"e^{{{exponent}}}"
        arguments = tuple(self._sum(argument, letters) for argument in expr.args)
        if "%s" in template:
            return template % arguments
        if expr.func is log and isinstance(argument, Entry) and not arguments[0].startswith("("):
            return rf"\log {arguments[0]}"
        return template + bracket(", ".join(arguments))

    def _reduction(self, expr: Reduction, letters: Letters) -> str:
        size = expr.index.size
        letter = self.letter(size, letters.values())
        inner = {**letters, expr.index: letter}
        summand, left_out = _without_one_index(expr)
        if left_out is not None:
            limits = rf"_{{{letter} \neq {inner.get(left_out, left_out)}}}"
        elif isinstance(expr, Largest) or not getattr(size, "named", True):
            limits = f"_{letter}" if len(letter) == 1 else f"_{{{letter}}}"
        else:
            limits = f"_{{{letter}=1}}^{{{size}}}"
        body = self._sum(summand, inner)
        needs_brackets = summand.is_Add or signed(summand)[0]
        return f"{_OPERATORS[type(expr)]}{limits} {bracket(body) if needs_brackets else body}"

    def _partial(self, expr: Partial, letters: Letters) -> str:
        of, below = expr.of, rf"\partial {self._atom(expr.wrt, letters)}"
        if isinstance(of, Partial) and isinstance(of.of, Entry):
            first = rf"\partial {self._atom(of.wrt, letters)}"
            return rf"\frac{{\partial^2 {self._atom(of.of, letters)}}}{{{first} \, {below}}}"
        if not isinstance(of, Entry):
            text = self._sum(of, letters)
            is_closed = of.func in ELEMENTARY or isinstance(of, Reduction)
            return rf"\frac{{\partial}}{{{below}}} {text if is_closed else bracket(text)}"
        text = rf"\frac{{\partial {self._atom(of, letters)}}}{{{below}}}"
        return rf"\left.{text}\right|_{{{', '.join(expr.held)}}}" if expr.held else text
