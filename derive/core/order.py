"""The order in which a textbook writes terms and factors."""

from collections.abc import Iterable

from sympy import Add, Expr, S, log

from derive.core.formula import Formula
from derive.core.nodes import (
    Cases,
    Delta,
    Determinant,
    Entry,
    Group,
    Guard,
    Inverse,
    Partial,
    Reduction,
    free_indices,
    height,
    in_order,
    names,
    sort_key,
    walk,
)
from derive.core.ranges import is_whole


def signed(term: Expr) -> tuple[bool, Expr]:
    """Whether the term is written with a minus, and the rest of it."""
    coefficient, rest = term.as_coeff_Mul()
    return (True, -coefficient * rest) if coefficient < 0 else (False, term)


def _lead(factor: Expr) -> tuple[Expr, ...]:
    """The indices of the largest entry in a factor."""
    if isinstance(factor, Inverse):
        return factor.args[1:]
    entries = [part for part in walk(factor) if isinstance(part, Entry)]
    return max((e.indices for e in entries if free_indices(e) <= free_indices(factor)), key=len, default=())


def is_open_ended(factor: Reduction | Partial) -> bool:
    """Whether the factor would seem to cover what is written after it."""
    return isinstance(factor, Reduction) or not isinstance(factor.of, Entry | Partial)


def _with_complements_paired(factors: list[Expr]) -> list[Expr]:
    """σ (1 − σ) stays together, where the later of the two stood."""
    for bracket in [factor for factor in factors if factor.is_Add and S.One in factor.args]:
        if (own := 1 - bracket) in factors:
            later = max(map(factors.index, (own, bracket)))
            before = [factor for factor in factors[:later] if factor not in (own, bracket)]
            factors = [*before, own, bracket, *factors[later + 1 :]]
    return factors


def _position_order(term: Expr) -> tuple:
    """2t + k − 1 and N − K + 1, but 1 − t."""
    is_plain = all(getattr(index.size, "length", None) is None for index in free_indices(term))
    is_bound = any(index.name.startswith("#") for index in free_indices(term))
    return (
        term.is_Number,
        signed(term)[0],
        not free_indices(term),
        is_plain,
        term.is_Atom,
        is_bound,
        sort_key(term),
    )


class Order:
    """Follows the order of a formula's names, and tells its data from what it computes."""

    def __init__(self, formula: Formula) -> None:
        self._defined, self._listed = formula.defined, formula.listed_sizes
        self._rank = {name: rank for rank, name in enumerate(formula.entries)}

    def terms(self, expr: Expr) -> list[Expr]:
        """The terms of a sum in reading order, which starts with a positive one if there is one."""
        if expr.is_Add and is_whole(expr):
            terms = sorted(expr.args, key=_position_order)
            first = next((term for term in terms if not signed(term)[0]), terms[0])
            return [first, *(term for term in terms if term is not first)]
        terms = sorted(Add.make_args(expr), key=self._term_order)
        first = next((term for term in terms if not signed(term)[0]), terms[0])
        is_one_plus = first == 1 and not all(
            isinstance(term, Entry) and not term.indices for term in terms[1:]
        )
        if first.is_Number and not any(signed(term)[0] for term in terms) and not is_one_plus:
            return [*terms[1:], first]  # γ + 1, but 1 − x and 1 + e^x
        return [first, *(term for term in terms if term is not first)]

    def _term_order(self, term: Expr) -> tuple:
        inside = list(walk(term))
        used = names(term)
        arrays = {part.name for part in inside if isinstance(part, Entry) and part.indices}
        is_constant = not term.is_Number and not arrays and used.isdisjoint(self._defined)
        is_offset = isinstance(signed(term)[1], Entry) and used.isdisjoint(self._defined)
        steps = [part for part in inside if isinstance(part, Group | Partial)]
        return (
            min(map(self._place_in_chain, steps))
            if steps and not term.has(Delta) or term.has(Group)
            else (0,),
            not term.is_Number,
            not (term.has(Delta) and not height(term)),
            is_constant,  # v + ε
            is_offset and not signed(term)[0],  # Wx + b
            signed(term)[0],
            height(term) if signed(term)[0] else -height(term),
            len(inside),
            sorted(self._rank.get(name, 0) for name in used),
            sort_key(term),
        )

    def _place_in_chain(self, factor: Group | Partial) -> tuple[int, ...]:
        """Along the chain rule, from the output backwards."""
        if isinstance(factor, Group):
            return (int(factor.args[1]),)
        if not isinstance(factor.of, Entry) or factor.of.name == factor.wrt.name:
            return (0,)
        top = self._rank.get(factor.of.name, 0)
        return -top, -(top if factor.held else self._rank.get(factor.wrt.name, 0))

    def factors(self, factors: Iterable[Expr]) -> list[Expr]:
        """Numbers, scalars, entries, brackets, logarithms, sums. Under a sum, as in a matrix product."""
        ordered = sorted(factors, key=self._factor_order)
        arrays = [factor for factor in ordered if 3 < self._factor_order(factor)[0] < 7 and _lead(factor)]
        product = iter(sorted(arrays, key=lambda factor: self._place_in_product(factor, arrays)))
        return _with_complements_paired([next(product) if f in arrays else f for f in ordered])

    def _place_in_product(self, factor: Expr, arrays: list[Expr]) -> tuple[int, str]:
        """W_{ij} x_j, but r_n X_{nd}: the summed index stands between the factors, and the data come last."""
        bound = [index for array in arrays for index in free_indices(array) if index.name.startswith("#")]
        bound = [index for index in bound if index.size not in self._listed]
        indices = [at for at in _lead(factor) if not self._counts_steps(at)]
        if any(array.has(Delta) for array in arrays) or not indices:
            return 1, ""
        if any(len(free_indices(at)) > 1 for at in indices):  # w_k x_{t+k}
            return 4, ""
        if not bound:
            return 1, str(indices[0])  # (p_i − y_i) x_j
        if (summed := in_order(bound)[0]) not in indices:
            return 1, ""
        if len(indices) == 1 or all(_lead(array) == _lead(factor) for array in arrays):
            return 1, ""
        is_data = names(factor).isdisjoint(self._defined)
        return (is_data - 1, str(indices[0])) if indices[-1] == summed else (2 + is_data, "")

    def _counts_steps(self, position: Expr) -> bool:
        return any(index.size in self._listed for index in free_indices(position))

    def _factor_order(self, factor: Expr) -> tuple:
        base = factor.base if factor.is_Pow else factor
        ranks = sorted(self._rank.get(name, 0) for name in names(base))
        if isinstance(base, Inverse):
            return 4, True, ranks, sort_key(factor)
        if isinstance(base, Entry):
            is_input = base.name not in self._defined
            kind = 2 if not base.indices else 4
            # A weight stands before what it multiplies: y_i p_i, W_{ij} h_j.
            return kind, not is_input, ranks, sort_key(factor)
        if isinstance(base, Partial | Group):
            return 7, isinstance(base, Partial) and is_open_ended(base), self._place_in_chain(base), ""
        kinds = [
            (not names(base) and not base.has(Delta) and base.is_Atom, 0 if base.is_Number else 1),
            (isinstance(base, Delta) or (isinstance(base, Guard) and is_whole(base.args[0])), 3),
            (base.is_number, 1),
            (isinstance(base, Determinant), 2),
            (isinstance(base, Cases), 10),
            (isinstance(base, Reduction), 9),
            (base.func is log, 8),
            (base.is_Add, 6 if free_indices(base) else 2),
        ]
        return (
            next((kind for applies, kind in kinds if applies), 5),
            bool(height(base)),
            ranks,
            sort_key(factor),
        )
