"""Products of values, in which no overflow meets an underflow and no zero meets an infinity."""

from dataclasses import replace

from sympy import Expr, S

from derive.codegen import algebra
from derive.codegen import operations as ops
from derive.codegen.algebra import Factors, Linear, is_constant, merged, oversized, times
from derive.codegen.exponents import Shifts
from derive.codegen.terms import ArrayNode, Term
from derive.codegen.value import Growth, Value, ValuePowers

_Factor = tuple[Term, Expr, bool]  # a factor, its power, and whether it is singular


class Products:
    def __init__(self, shifts: Shifts) -> None:
        self.graph, self.shifts = shifts.graph, shifts

    def product(self, powers: ValuePowers) -> tuple[Value, Factors]:
        """The product, and the factors of its plain form."""
        powers = [(v.best if power < 0 or self._meets(v, power, powers) else v, power) for v, power in powers]
        factors, exponent = self._scaled(powers)
        factors = merged(factors.items(), self._masks(powers, exponent))
        growth = max(value.growth_at(power) for value, power in powers)
        if growth and self.shifts.bounded(exponent, factors):
            growth = Growth.BOUNDED
        parts = self._parts(powers)
        monomial = self._guarded(parts)
        plain, singular = algebra.multiply(self.graph, monomial), any(singular for _, _, singular in parts)
        result = Value(plain, self._linear(powers, monomial), factors, exponent, growth, singular)
        if any(value.costly for value, _ in powers):
            result = replace(result, costly=self.product([(value.best, n) for value, n in powers])[0])
        return result, monomial

    def _meets(self, value: Value, power: Expr, powers: ValuePowers) -> bool:
        """Whether another factor has the same exponentials in it, and one of the two may overflow."""
        return any(
            other is not value
            and (value.best.growth_at(power) or other.best.growth_at(number))
            and self.shifts.related(value.best.exponent, other.best.exponent)
            for other, number in powers
        )

    def _scaled(self, powers: ValuePowers) -> tuple[Factors, Linear]:
        factors = merged(*(self._raised(value.factors, power) for value, power in powers))
        return factors, merged(*(times(value.exponent, power) for value, power in powers))

    def _masks(self, powers: ValuePowers, exponent: Linear) -> list[tuple[Term, Expr]]:
        """A masked share wins over a division by a mixture of such, though their exponents do not cancel."""
        divides = any(value.growth_at(power) == Growth.RECIPROCAL for value, power in powers)
        if not divides or not any(term.node.op == ops.LOGADDEXP for term in exponent):
            return []
        shares = [
            value
            for value, n in powers
            if n > 0 and not value.growth and self.shifts.has_peak(value.exponent)
        ]
        never = self.graph.constant(-S.Infinity)
        return [
            (self.graph.apply(ops.LESS, never, self.shifts.add(value.exponent)), S.One) for value in shares
        ]

    def _raised(self, factors: Factors, power: Expr) -> list[tuple[Term, Expr]]:
        if power.is_Integer:
            return times(factors, power)
        # The root of a product is the product of the roots only for positive factors.
        positive, others = self.shifts.by_sign(factors)
        return times(positive, power) + ([(algebra.multiply(self.graph, others), power)] if others else [])

    def _parts(self, powers: ValuePowers) -> list[_Factor]:
        """Where one factor may overflow while another underflows, their exponents are joined first."""
        growing = [value.plain for value, power in powers if value.growth_at(power)]
        joined: list[tuple[Value, Expr]] = []
        apart: list[tuple[Value, Expr]] = []
        for value, power in powers:
            near = growing and not oversized([*growing, value.plain])
            needed = near or value.growth or power < 1 or self._meets(value, power, powers)
            (joined if value.exponent and needed else apart).append((value, power))
        if [power for _, power in joined] in ([], [1]):
            joined, apart = [], list(powers)
        has_axes = any(value.axes for value, _ in powers)
        parts = [(value.plain, power, self._is_singular(value, power, has_axes)) for value, power in apart]
        return parts + self._joined(joined, parts) if joined else parts

    def _is_singular(self, value: Value, power: Expr, beside_arrays: bool) -> bool:
        node = value.plain.node
        if beside_arrays and node.op == ops.INPUT and not node.rank:  # a setting, such as a temperature
            return False
        if power < 0 and self.shifts.may_vanish(node):
            return True
        is_root = (
            not power.is_Integer
            and self.shifts.may_vanish(node)
            and not self.shifts.never_negative(value.plain)
        )
        return is_root or bool(value.singular and power > 0)

    def _joined(self, powers: ValuePowers, beside: list[_Factor]) -> list[_Factor]:
        factors, exponent = self._scaled(powers)
        factors = merged(factors.items(), self._masks(powers, exponent))
        weights = merged(factors.items(), [(term, power) for term, power, _ in beside])
        overflows = not self.shifts.bounded(exponent, weights)
        singular = any(value.singular and not value.growth for value, _ in powers)
        parts = [
            (
                term,
                n,
                not self.shifts.nonzero(term) and (singular if n > 0 else self.shifts.may_vanish(term.node)),
            )
            for term, n in factors.items()
        ]
        parts += [(term, n, overflows) for term, n in self.shifts.exp(exponent, weights).items()]
        if not overflows:
            return parts
        # While no factor is huge, the plain product is as good, and needs no exponential of its own.
        careful = algebra.multiply(self.graph, self._guarded(parts))
        plain = [(value.plain, power, value.singular and not value.growth) for value, power in powers]
        quick = algebra.multiply(self.graph, self._guarded(plain))
        large = [algebra.multiply(self.graph, {value.plain: n}) for value, n in powers if value.growth_at(n)]
        large += [
            algebra.multiply(self.graph, {v.plain: -n}) for v, n in powers if 0 < n < 1
        ]  # may underflow
        return [(self.graph.shortcut(quick, careful, ops.Trouble.HUGE, *large), S.One, True)]

    def _guarded(self, parts: list[_Factor]) -> Factors:
        """Multiply so that a factor of zero wins over a singular one, as in 0 log 0."""
        monomial = merged((term, power) for term, power, singular in parts if not singular)
        risky = merged((term, power) for term, power, singular in parts if singular)
        done: set[Term] = set()
        for term, power in sorted(risky.items(), key=lambda part: bool(part[1] < 0)):
            weights: dict[Term, Expr] = {}
            for other, number in monomial.items():
                is_weight = (
                    number > 0
                    and not self.shifts.nonzero(other)
                    and not (power < 0 and _follows(other.node, term.node))
                )
                if is_weight and not oversized([term, other, *weights]):
                    weights[other] = number
            if weights and power < 0:
                small = {
                    t: n
                    for t, n in monomial.items()
                    if t.axes <= term.axes and not _follows(t.node, term.node)
                }
                large = {other: number for other, number in weights.items() if other not in small}
                weights = small | large if large else weights
                term, power = self._divided(small if large else weights, large, term, -power), S.One
            elif weights:
                sides = (algebra.multiply(self.graph, side) for side in (weights, {term: power}))
                op = ops.MUTUAL if any(weight in done for weight in weights) else ops.WEIGHTED
                term, power = self.graph.apply(op, *sides), S.One
            done.add(term)
            monomial = merged(monomial.items(), times(weights, -1), [(term, power)])
        return monomial

    def _divided(self, small: Factors, large: Factors, divisor: Term, power: Expr) -> Term:
        """The large arrays are multiplied by one small quotient."""
        above, below = (algebra.multiply(self.graph, side) for side in (small or large, {divisor: power}))
        quotient = self.graph.apply(ops.DIVIDE if is_constant(above) else ops.QUOTIENT, above, below)
        return (
            self.graph.apply(ops.WEIGHTED, algebra.multiply(self.graph, large), quotient)
            if small and large
            else quotient
        )

    def _linear(self, powers: ValuePowers, monomial: Factors) -> Linear:
        """The product as a number times the rest."""
        variable = [(value, power) for value, power in powers if not is_constant(value.plain)]
        if [power for _, power in variable] == [1]:
            rest = self.shifts.whole(variable[0][0].linear, variable[0][0].plain)
            constants = merged((value.plain, power) for value, power in powers if is_constant(value.plain))
        else:
            constants = {term: power for term, power in monomial.items() if is_constant(term)}
            rest = {algebra.multiply(self.graph, merged(monomial.items(), times(constants, -1))): S.One}
        return merged(times(rest, algebra.multiply(self.graph, constants).node.detail))


def _follows(node: ArrayNode, source: ArrayNode) -> bool:
    """Whether it is a smooth function of the source alone. Then 0/0 has some limit, as sin(r)/r does."""
    if node is source:
        return True
    parts = [operand.node for operand in node.operands if operand.node.op != ops.CONSTANT]
    is_smooth = node.op.is_entrywise and not node.selects and node.op != ops.LARGER
    return (
        is_smooth
        and node.serial > source.serial
        and bool(parts)
        and all(_follows(part, source) for part in parts)
    )
