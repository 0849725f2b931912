"""Small pieces of LaTeX that the index form and the matrix form share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from sympy import Expr, Mul, Rational, S

from derive.core.nodes import Arbitrary, Index

TALL = re.compile(r"\\(frac|sum|prod|left|begin)")
RELATIONS = {"<": "<", "leq": r"\leq", ">": ">", "geq": r"\geq", "=": "=", "neq": r"\neq"}
Letters = Mapping[Index, str]


def bracket(text: str) -> str:
    return rf"\left({text}\right)" if TALL.search(text) else f"({text})"


def subscripted(name: str, letters: list[str]) -> str:
    r"""`W^{[1]}` at i, j is `W^{[1]}_{ij}`; `W_{1}` is `(W_{1})_{ij}`."""
    if not letters:
        return name
    are_letters = all(re.fullmatch(r"(\\[A-Za-z]+|[A-Za-z])'*", letter) for letter in letters)
    spaced = (f"{letter} " if letter[0] == "\\" else letter for letter in letters)
    script = "".join(spaced).strip() if are_letters else ",".join(letters)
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


def join_terms(terms: Iterable[tuple[bool, str]]) -> str:
    text = "".join(f" {'-' if negative else '+'} {term}" for negative, term in terms)
    return text[3:] if text[1] == "+" else f"-{text[3:]}"


def juxtaposed(factors: Iterable[str]) -> str:
    """A product. It gets a dot before a digit, and after a d that would look like a differential."""
    texts: list[str] = []
    for text in factors:
        texts += [r"\cdot", text] if texts and (text[0].isdigit() or texts[-1] == "d") else [text]
    return " ".join(texts)


def superscripted(name: str, script: str) -> str:
    return f"({name})^{{{script}}}" if "^" in name or "'" in name else f"{name}^{{{script}}}"


def indicator(condition: str) -> str:
    return rf"\mathbf{{1}}\left[{condition}\right]"


def cases(branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    """Each branch is a value and its condition."""
    rows = [rf"{value} & \text{{if }} {condition}" for value, condition in branches]
    return r"\begin{cases} " + r" \\ ".join([*rows, rf"{otherwise} & \text{{otherwise}}"]) + r" \end{cases}"


def called(function: Arbitrary, arguments: Sequence[str]) -> str:
    """g′(z), and with several arguments ∂₂g(x, y): the derivative by the second."""
    name, orders = function.name, function.orders
    if len(orders) > 1:
        marks = (
            rf"\partial_{{{place}}}" + (f"^{{{order}}} " if order > 1 else " ")
            for place, order in enumerate(orders, 1)
            if order
        )
        name = "".join(marks) + name
    elif any(orders):
        name = (f"{{{name}}}" if "^" in name else name) + "'" * orders[0]
    return name + bracket(", ".join(arguments))
