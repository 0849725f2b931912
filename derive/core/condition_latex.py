"""Conditions in LaTeX: in an indicator, beside cases, and under a sum."""

from collections.abc import Callable, Iterable
from typing import Protocol

from sympy import Expr, Mul

from derive.core.conditions import is_exclusion, opposite
from derive.core.formula import Formula
from derive.core.limits import limits_of
from derive.core.nodes import (
    Cases,
    Delta,
    Guard,
    Index,
    Largest,
    Product,
    Reduction,
    Size,
    Total,
    first_of,
    free_indices,
    last_of,
    names,
)
from derive.core.order import Order
from derive.core.typesetting import (
    RELATIONS,
    Letters,
    bracket,
    cases,
)

_OPERATORS = {Total: r"\sum", Product: r"\prod", Largest: r"\max"}
_MIRRORED = {"<": ">", "leq": "geq", ">": "<", "geq": "leq"}


class PrintsParts(Protocol):
    """What the writers of conditions and matrices ask of the printer that calls them."""

    formula: Formula
    order: Order

    def text(self, expr: Expr, letters: Letters) -> str: ...

    def position(self, position: Expr, letters: Letters) -> str: ...

    def letter(self, size: Expr, taken: Iterable[str]) -> str: ...


def sides_of(printer: PrintsParts, delta: Delta, letters: Letters) -> list[Expr]:
    return sorted(delta.args, key=lambda side: (not isinstance(side, Index), printer.text(side, letters)))


def condition_text(printer: PrintsParts, expr: Expr, letters: Letters, subject: Index | None = None) -> str:
    """A product of guards and deltas in words and signs, with the `subject` on the left."""
    if expr.is_Mul:
        texts = {
            part: condition_text(printer, part, letters, subject) for part in printer.order.factors(expr.args)
        }
        return r" \text{ and } ".join(bracket(t) if r"\text{ or }" in t else t for t in texts.values())
    if is_exclusion(expr) and not isinstance(1 - expr, Delta):
        others = (condition_text(printer, opposite(part), letters) for part in Mul.make_args(1 - expr))
        return r" \text{ or } ".join(others)
    if isinstance(expr, Guard):
        (left, right), relation = expr.args[:2], expr.relation
    elif isinstance(delta := 1 - expr if expr.is_Add else expr, Delta):
        (left, right), relation = sides_of(printer, delta, letters), "neq" if expr.is_Add else "="
    else:
        return rf"{printer.text(expr, letters)} \neq 0"
    is_backwards = subject in free_indices(right) - free_indices(left)
    if is_backwards or not (free_indices(left) or names(left)):
        left, right, relation = right, left, _MIRRORED.get(relation, relation)
    return f"{printer.text(left, letters)} {RELATIONS[relation]} {printer.text(right, letters)}"


def cases_text(printer: PrintsParts, expr: Expr, letters: Letters, write: Callable[[Expr], str]) -> str:
    rows = []
    while isinstance(expr, Cases):
        rows.append((write(expr.args[1]), condition_text(printer, expr.args[0], letters)))
        expr = expr.args[2]
    return cases(rows, write(expr))


def operator_text(printer: PrintsParts, expr: Reduction, letters: Letters) -> tuple[str, Expr, Letters]:
    """The sign with its limits, what follows it, and the letters in force there."""
    index, size, limits = expr.index, expr.index.size, limits_of(expr)
    letter = printer.letter(size, letters.values())
    inner = {**letters, index: letter}
    conditions = [condition_text(printer, condition, inner, index) for condition in limits.conditions]
    below, above = letter, ""
    is_window = isinstance(size, Size) and size.length is not None and size.length.is_Integer
    has_ends = getattr(size, "named", True) and not isinstance(expr, Largest) and not conditions
    last = last_of(size).xreplace({size: size.length} if is_window else {})
    if limits.upper is not None or has_ends or is_window:
        lower = first_of(size) if limits.lower is None else limits.lower
        below = f"{letter}={printer.position(lower, inner)}"
        above = f"^{{{printer.position(last if limits.upper is None else limits.upper, inner)}}}"
    elif limits.lower is not None:
        is_strict = limits.lower.as_coeff_Add()[0] == 1
        below += (
            f" {RELATIONS['>' if is_strict else 'geq']} {printer.text(limits.lower - int(is_strict), inner)}"
        )
    if len(conditions) == 1 and below == letter and conditions[0].startswith(f"{letter} "):
        below = conditions[0]
    elif conditions:
        below += (": " if below == letter else r",\, ") + r",\, ".join(conditions)
    script = f"_{below}" if len(below) == 1 else f"_{{{below}}}"
    return _OPERATORS[type(expr)] + script + above, limits.body, inner
