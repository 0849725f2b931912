"""Split nested definitions before differentiating, so that the chain rule takes one layer at a time."""

from dataclasses import replace
from itertools import groupby

from sympy import Expr, Mul, S, exp, log

from derive.core.conditions import always_has_value
from derive.core.elementary import ELEMENTARY
from derive.core.formula import Definition, Formula, Recurrence
from derive.core.nodes import (
    Along,
    Arbitrary,
    Cases,
    Delta,
    Determinant,
    Entry,
    Guard,
    Inverse,
    Product,
    Reduction,
    Total,
    first_of,
    free_indices,
    height,
    in_order,
    last_of,
    map_parts,
    moving_names,
    names,
    parts,
    rename,
)
from derive.core.ranges import gap_of
from derive.core.softmax import softmax_in
from derive.engine.helpers import define, folding
from derive.engine.inverses import square_factors
from derive.engine.length import length
from derive.engine.piecewise import protects

_DEEPEST = 4  # functions inside each other
_LONG = 14  # symbols in a matrix that is inverted, or in a term of a mixture


def name_inner_parts(formula: Formula, of: str, *wrt: str) -> Formula:
    """Name each softmax inside a larger expression, each argument with a sum in it that is itself summed
    over, each deep nest and each long matrix. For a scalar output, running products become recurrences."""
    splitter = _Splitter(formula, wrt, not formula.entries[of].indices)
    wanted = {definition.name for definition in formula.needed([of])}
    for recurrence, definitions in groupby(formula.definitions, lambda d: formula.recurrence_of.get(d.name)):
        splitter.axes = dict(recurrence.axes) if recurrence else {}
        for definition in definitions:
            splitter.done.append(
                splitter.split_definition(definition) if definition.name in wanted else definition
            )
        if recurrence:
            splitter.recurrences.append(replace(recurrence, axes=splitter.axes))
    return replace(splitter.named, definitions=tuple(splitter.done), recurrences=tuple(splitter.recurrences))


class _Splitter:
    def __init__(self, formula: Formula, wrt: tuple[str, ...], scans_products: bool) -> None:
        self.named = formula  # knows every name given so far
        self.done: list[Definition] = []
        self.recurrences: list[Recurrence] = []
        self.axes: dict[str, int] = {}  # of the recurrence that is being split
        self._varying, self._scans_products = set().union(*map(formula.downstream, wrt)), scans_products

    def split_definition(self, definition: Definition) -> Definition:
        self._entry, count = definition.entry, len(self.done)
        if scan := self._as_recurrence(definition):
            return scan
        body = self._split(definition.body, False, False, True)
        for helper in self.done[count:]:  # the same part may also stand outside the sum
            body = folding(helper).apply(body)
        return Definition(definition.entry, body)

    def _is_constant(self, expr: Expr) -> bool:
        return self._varying.isdisjoint(moving_names(expr))

    def _split(self, expr: Expr, is_summed: bool, is_protected: bool, is_whole: bool = False) -> Expr:
        if self._is_constant(expr):
            return expr
        if isinstance(expr, Determinant | Inverse):
            return expr.func(self._matrix(expr, is_protected), *expr.args[1:])
        if found := softmax_in(expr):
            softmax, index, score, guard = found
            score = exp(self._argument(self._split(score, True, is_protected), "sSz", is_protected))
            inner = score / Total.over(guard * score, index)
            if is_whole and softmax == expr:
                return inner
            is_protected = is_protected or protects(expr)
            return self._split(expr / softmax, is_summed, is_protected) * self._name(
                inner, "pqP", is_protected
            )
        if isinstance(expr, Product) and not is_protected and (scanned := self._named_product(expr)):
            return scanned
        if expr.func is log and isinstance(expr.args[0], Total | Product):  # its rule is simpler than a name
            return log(map_parts(expr.args[0], lambda part: self._component(part, is_protected)))
        below = is_summed or isinstance(expr, Reduction), is_protected or protects(expr)
        expr = map_parts(expr, lambda part: self._split(part, *below))
        if not is_whole and _is_call(expr) and _depth(expr) >= _DEEPEST:
            return self._name(expr, "uvw", is_protected)
        if is_summed and _is_call(expr):
            return map_parts(
                expr, lambda part: self._argument(part, "rd" if expr.is_Pow else "azs", is_protected)
            )
        return expr

    def _component(self, term: Expr, is_protected: bool) -> Expr:
        """One term under the log of a sum. That of a mixture gets a name, from which its share follows."""
        term = self._split(term, True, is_protected)
        is_weighted = term.is_Mul and term.has(exp) and not protects(term)
        return self._name(term, "fpq", is_protected) if is_weighted and length(term) > _LONG else term

    def _argument(self, expr: Expr, preferred: str, is_protected: bool) -> Expr:
        is_single_sum = isinstance(expr, Reduction | Inverse) and len(names(expr)) == 1
        if self._is_constant(expr) or not (height(expr) and free_indices(expr)) or is_single_sum:
            return expr
        number = Mul(*(factor for factor in Mul.make_args(expr) if factor.is_number))
        return number * self._name(expr / number, preferred, is_protected)

    def _matrix(self, user: Determinant | Inverse, is_protected: bool) -> Expr:
        matrix = user.args[0]
        row, column, body = matrix.open_matrix()
        has_own_rule = isinstance(user, Determinant) and len(square_factors(body, row, column)) > 1
        if length(body) <= _LONG or has_own_rule:
            return matrix
        return Along.over(
            self._name(self._split(body, False, is_protected), "MKS", is_protected), row, column
        )

    def _name(self, body: Expr, preferred: str, is_protected: bool) -> Expr:
        if is_protected and not always_has_value(body):
            return body
        for helper in (d for d in self.done if d.name in self.named.helpers and names(d.body) == names(body)):
            if isinstance(known := folding(helper).apply(body), Entry):
                return known
        helper = define(self.named, body, preferred, self._entry)
        entry = folding(helper).apply(body)
        if not isinstance(entry, Entry):
            return body
        if self.axes:  # inside a recurrence, a helper is one more member
            clock = self._entry.indices[self.axes[self._entry.name]]
            if clock not in entry.indices:
                return body
            self.axes[helper.name] = entry.indices.index(clock)
        self._add(helper)
        return entry

    def _add(self, helper: Definition) -> None:
        self.named = self.named.with_helper(helper)
        self._varying.add(helper.name)
        self.done.append(helper)

    def _named_product(self, product: Product) -> Expr | None:
        helper = define(self.named, product, "PTQ", self._entry)
        if scan := self._as_recurrence(helper):
            self._add(scan)
            return folding(helper).apply(product)
        return None

    def _as_recurrence(self, definition: Definition) -> Definition | None:
        """P_i = Π_{k≤i} f_k as P_i = P_{i−1} f_i, whose derivative takes one pass and divides by nothing."""
        entry, product = definition.entry, definition.body
        if (
            not isinstance(product, Product)
            or self.axes
            or not self._scans_products
            or self._is_constant(product)
        ):
            return None
        k, body = product.open()
        if not isinstance(body, Cases) or body.args[2] != 1 or not isinstance(body.args[0], Guard):
            return None
        gap, factor = gap_of(body.args[0]), body.args[1]
        for i in (i for i in in_order(free_indices(product) - free_indices(factor)) if i.size == k.size):
            for step, start in (1, first_of(i.size)), (-1, last_of(i.size)):
                if gap is not None and (lag := step * (i - k) - gap) in (0, 1):
                    before = rename(entry, {i: i - step}) * rename(factor, {k: i - step * lag})
                    self.recurrences.append(Recurrence({entry.name: entry.indices.index(i)}, {}, step < 0))
                    first = S.One if lag else rename(factor, {k: i})
                    return Definition(entry, Cases(Delta(i, start), first, before))
        return None


def _is_call(expr: Expr) -> bool:
    return expr.func in ELEMENTARY or expr.is_Pow or isinstance(expr, Arbitrary)


def _depth(expr: Expr) -> int:
    return _is_call(expr) + max(map(_depth, parts(expr)), default=0)
