"""Stability by construction: every value is also known as `factors` times e^`exponent`.

Exponents are added and cancelled symbolically, and only what is left of them is ever exponentiated. A sum of
exponentials moves its largest exponent, its *shift*, into its own exponent. Softmax, log-sum-exp, the
logistic function, softplus and their logs and ratios all follow from this, however they were spelled.

Both forms of each value are put in the graph. The form that no result needs is never written out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from sympy import Expr, S

from derive.codegen.algebra import Factors, Linear, renamed
from derive.codegen.terms import Term
from derive.core.nodes import Index


class Growth(IntEnum):
    BOUNDED = 0  # may underflow, which harms only a log or a division
    EXPONENTIAL = 1  # may overflow
    RECIPROCAL = 2  # may overflow, because it divides by something that may underflow


@dataclass(frozen=True)
class Value:
    plain: Term
    linear: Linear  # `plain` as a sum, in which the shifts of logs can still cancel
    factors: Factors
    exponent: Linear = field(default_factory=dict)
    growth: Growth = Growth.BOUNDED
    singular: bool = False  # may be infinite at a point where it is meant to be multiplied by zero
    costly: "Value | None" = None  # a better scaled form, too dear to use unless a log or a division needs it

    @classmethod
    def of(cls, term: Term, singular: bool = False) -> "Value":
        return cls(term, {term: S.One}, {term: S.One}, singular=singular)

    @property
    def axes(self) -> frozenset[Index]:
        return self.plain.axes

    @property
    def best(self) -> "Value":
        return self.costly or self

    def with_plain(self, plain: Term) -> "Value":
        return replace(
            self, plain=plain, linear={plain: S.One}, costly=self.costly and self.costly.with_plain(plain)
        )

    def renamed(self, indices: Mapping[Index, Expr]) -> "Value":
        return replace(
            self,
            plain=self.plain.renamed(indices),
            linear=renamed(self.linear, indices),
            factors=renamed(self.factors, indices),
            exponent=renamed(self.exponent, indices),
            costly=self.costly and self.costly.renamed(indices),
        )

    def growth_at(self, power: Expr) -> Growth:
        return Growth.RECIPROCAL if self.exponent and power < 0 else self.growth


ValuePowers = Sequence[tuple[Value, Expr]]  # a product: each value with its numeric power
