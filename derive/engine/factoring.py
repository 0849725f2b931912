"""From the normal form back to what a person would write: the shortest grouping that a small search finds."""

from collections import Counter
from collections.abc import Iterator

from sympy import Add, Expr, Mul, Rational, S

from derive.core.memory import memoized
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Index,
    Inverse,
    Size,
    Total,
    free_indices,
    fresh,
    parts,
    rename,
    sort_key,
)
from derive.core.order import signed
from derive.engine.deltas import substitution
from derive.engine.length import length, reading_cost
from derive.engine.normal import MOST_TERMS, Reach, expand, normal, term_count
from derive.engine.piecewise import Branch, branches, safe_to_draw_out, without_idle_guards
from derive.engine.polynomial import (
    Monomial,
    Polynomial,
    Powers,
    add,
    as_expr,
    divide,
    merge,
    power,
    single,
    split_term,
    term,
)
from derive.engine.sums import depending_on, flatten, nest

_WIDE_SEARCH = 6  # up to this many terms, several groupings are tried; above it, only the most promising


@memoized
def tidy(expr: Expr, leading: Expr = S.One) -> Expr:
    """An equal expression, with deltas collapsed, like terms collected and common factors drawn out. Of
    equally short forms, one with the factor `leading` is preferred."""
    polynomial = normal(expr)
    forms = [polynomial, _other_side_of_deltas(polynomial), expand(expr, Reach.DELTAS)]
    if term_count(expr) <= MOST_TERMS:
        forms.insert(0, expand(expr, Reach.LARGE))
    return min(map(_factor, forms), key=lambda form: (reading_cost(form), leading not in Mul.make_args(form)))


def _other_side_of_deltas(polynomial: Polynomial) -> Polynomial:
    """δ_ij f_i as δ_ij f_j, which may share a factor with its neighbours."""
    terms = []
    for monomial, coefficient in polynomial.items():
        deltas = {base: e for base, e in monomial if isinstance(base, Delta) and e == 1}
        moves = {b: a for delta in deltas for a, b in substitution(delta).items() if isinstance(b, Index)}
        if len(deltas) == 1:
            rest = rename(term(S.One, divide(monomial, deltas).items()), moves)
            terms.append(single(split_term(rest)[1] | deltas, coefficient * split_term(rest)[0]))
        else:
            terms.append({monomial: coefficient})
    return add(terms)


def _factor(polynomial: Polynomial) -> Expr:
    return _best_grouping(frozenset(polynomial.items()))


@memoized
def _best_grouping(terms: frozenset[tuple[Monomial, Rational]]) -> Expr:
    polynomial = dict(terms)
    return min(_groupings(polynomial), key=reading_cost) if len(polynomial) > 1 else _ungrouped(polynomial)


def _groupings(polynomial: Polynomial) -> Iterator[Expr]:
    content, common = _common(polynomial)
    if sides := branches(polynomial):
        yield _as_cases(polynomial, sides, content, common)
        return
    if common or abs(content) != 1:
        rest = add(single(divide(monomial, common), c / content) for monomial, c in polynomial.items())
        for inner_content, inner in map(split_term, (_factor(rest), _ungrouped(rest))):
            yield _product(content * inner_content, merge([*common.items(), *inner.items()]))
    elif len(polynomial) <= MOST_TERMS:
        yield from _splits(polynomial)
    yield _ungrouped(polynomial)


def _as_cases(
    polynomial: Polynomial, sides: tuple[Branch, Branch], content: Rational, common: Powers
) -> Expr:
    """Terms under opposite guards are always written as cases, the shorter one first."""
    if common:
        rest = add(single(divide(monomial, common), c / content) for monomial, c in polynomial.items())
        inner_content, inner = split_term(_factor(rest))
        return _product(content * inner_content, merge([*common.items(), *inner.items()]))
    inside = sides[0].terms | sides[1].terms
    if len(inside) < len(polynomial):
        return _factor(inside) + _factor({m: c for m, c in polynomial.items() if m not in inside})
    values = {side.condition: _factor(side.value) for side in sides}
    first, second = sorted(
        values, key=lambda c: (not isinstance(c, Delta), c.is_Add, length(values[c]), values[c] != 1)
    )
    return Cases(first, values[first], values[second])


def _ungrouped(polynomial: Polynomial) -> Expr:
    return Add(*(_product(coefficient, dict(monomial)) for monomial, coefficient in polynomial.items()))


def _splits(polynomial: Polynomial) -> Iterator[Expr]:
    """Group the terms that share a factor, or a sum over the same size."""
    marks = {monomial: _marks(monomial) for monomial in polynomial}
    counts = Counter(mark for monomial in polynomial for mark in marks[monomial])
    shared = [mark for mark, count in counts.items() if count > 1]
    shared.sort(key=lambda mark: (-counts[mark], -length(mark[1]), mark[0], sort_key(mark[1])))
    for kind, what in shared[: 4 if len(polynomial) <= _WIDE_SEARCH else 1]:
        group = {monomial: c for monomial, c in polynomial.items() if (kind, what) in marks[monomial]}
        rest = {monomial: c for monomial, c in polynomial.items() if monomial not in group}
        grouped = _one_sum(group, what) if kind == "sum" else _factor(group) if rest else None
        if grouped is None:
            continue
        together = grouped + _factor(rest)
        yield _with_common_brackets(together)
        yield together


def _marks(monomial: Monomial) -> set[tuple[str, Expr]]:
    factors = {
        ("below" if exponent.is_negative else "above", power(base, exponent.as_coeff_Add()[1] or S.One))
        for base, exponent in monomial
    }
    factors |= {("sum", base) for base, exponent in monomial if isinstance(base, Size) and exponent == 1}
    return factors | {("sum", index.size) for total in _sums(monomial) for index in _opened(total)[0]}


def _sums(monomial: Monomial) -> list[Total]:
    sums = [base for base, exponent in monomial if isinstance(base, Total) and exponent == 1]
    return sorted(sums, key=lambda total: (-length(total), sort_key(total))) if len(sums) > 1 else sums


@memoized
def _opened(total: Total) -> tuple[list[Index], Powers]:
    index, body = total.open()
    coefficient, powers = split_term(body)
    return flatten([index], powers) if coefficient == 1 else ([], {total: S.One})


def _outermost_first(total: Total) -> list[Index]:
    """The summed indices, first those that share a factor with a free one: the ends of a matrix product."""
    indices, powers = _opened(total)
    ends = {i for base in powers if free_indices(base) & free_indices(total) for i in free_indices(base)}
    return sorted(indices, key=lambda index: index not in ends)


def _one_sum(polynomial: Polynomial, size: Expr) -> Expr | None:
    """Σ f + Σ g = Σ (f + g), where every term has a sum over `size`."""
    index, bodies = (
        _spare_index(size, frozenset().union(*(free_indices(term(S.One, m)) for m in polynomial))),
        [],
    )
    for monomial, coefficient in polynomial.items():
        sums = [(total, i) for total in _sums(monomial) for i in _outermost_first(total) if i.size == size]
        if not sums:  # N c = Σ c
            bodies.append(single(divide(monomial, {size: S.One}), coefficient))
            continue
        total, own = sums[0]
        indices, powers = _opened(total)
        body = rename(term(S.One, nest([i for i in indices if i != own], powers).items()), {own: index})
        outside = divide(monomial, {total: S.One})
        bodies.append(single(merge([*outside.items(), *split_term(body)[1].items()]), coefficient))
    coefficient, powers = split_term(_factor(without_idle_guards(add(bodies))))
    inside = depending_on(index, powers)
    given = {sign * base for body in bodies for monomial in body for base, _ in monomial for sign in (1, -1)}
    if not inside or any(base.is_Add and base not in given and _is_outer(base, index) for base in inside):
        return None
    sign, summand = split_term(_product(S.One if coefficient > 0 else S.NegativeOne, inside))
    total = Total.over(term(S.One, summand.items()), index)
    return _product(sign * abs(coefficient), merge([*divide(powers.items(), inside).items(), (total, S.One)]))


@memoized
def _spare_index(size: Expr, beside: frozenset[Index]) -> Index:
    """One that is not among those `beside` it, and the same each time, so that groupings are found again."""
    return fresh(size)


def _is_outer(bracket: Expr, summed: Index) -> bool:
    """Whether it has more axes than anything in it. Σ_i g_i (1 + u_i u_j) is short, but it builds a Jacobian
    where two plain sums would do. So does Σ_i (a_i U_ij + b_i V_ij). But x_i − μ_j keeps its digits."""

    def covers(part: Expr) -> bool:
        if isinstance(part, Entry | Delta | Total | Inverse):
            return free_indices(part) == free_indices(bracket)
        return any(map(covers, parts(part)))

    def is_scaled_matrix(part: Expr) -> bool:
        axes = {len(free_indices(factor)) for factor in Mul.make_args(part)}
        return {1, 2} <= axes and any(isinstance(f, Entry | Total | Inverse) and covers(f) for f in part.args)

    negatives, terms = zip(*map(signed, bracket.args), strict=True)
    is_difference = sorted(negatives) == [False, True] and all(isinstance(part, Entry) for part in terms)
    is_outermost = not any(index.is_fresh for index in free_indices(bracket) - {summed})
    if is_difference and is_outermost and not all(summed in free_indices(part) for part in terms):
        return False
    return not covers(bracket) or sum(map(is_scaled_matrix, terms)) > 1


def _with_common_brackets(expr: Expr) -> Expr:
    """a (1 − h) − b (1 − h) = (a − b)(1 − h): grouping may have made a factor that the terms share."""
    terms = [_oriented(*split_term(part)) for part in Add.make_args(expr)]
    polynomial = add(single(powers, coefficient) for coefficient, powers in terms)
    return _factor(polynomial) if len(polynomial) > 1 and _common(polynomial)[1] else expr


def _common(polynomial: Polynomial) -> tuple[Rational, Powers]:
    """The number and the powers that all terms share."""
    first, *others = map(dict, polynomial)
    common = {}
    for base in first:
        exponents = [first[base], *(powers.get(base, S.Zero) for powers in others)]
        if all(exponent.is_Rational for exponent in exponents):
            if min(exponents) > 0 or max(exponents) < 0:
                common[base] = min(exponents, key=abs)
        elif all((exponent - first[base]).is_Integer for exponent in exponents):
            common[base] = first[base] + min(exponent - first[base] for exponent in exponents)
    sizes = {abs(coefficient) for coefficient in polynomial.values()}
    smallest = min(sizes)
    content = smallest if all((size / smallest).is_Integer for size in sizes) else S.One
    if len(sizes) > 1 and not content.is_Integer:
        content = S.One
    return (-content if all(c < 0 for c in polynomial.values()) else content), safe_to_draw_out(
        common, polynomial
    )


@memoized
def _leading_term(bracket: Expr) -> Expr:
    return min(bracket.args, key=lambda t: (not t.is_Number, not t.has(Delta), length(signed(t)[1]), _key(t)))


def _key(term: Expr) -> str:
    return sort_key(signed(term)[1])


def _oriented(coefficient: Rational, powers: Powers) -> tuple[Rational, Powers]:
    """Turn each plain bracket so that it reads 1 − a or δ − p, whichever way it came."""
    turned = [b for b, e in powers.items() if b.is_Add and e == 1 and signed(_leading_term(b))[0]]
    pairs = [(-base if base in turned else base, exponent) for base, exponent in powers.items()]
    return coefficient * (-1) ** len(turned), merge(pairs)


def _product(coefficient: Rational, powers: Powers) -> Expr:
    return _signed_product(coefficient, frozenset(powers.items()))


@memoized
def _signed_product(coefficient: Rational, monomial: Monomial) -> Expr:
    """The product, with a minus sign taken into a bracket that is a difference anyway."""
    coefficient, powers = _oriented(coefficient, dict(monomial))
    differences = [b for b, e in powers.items() if b.is_Add and e == 1 and any(signed(t)[0] for t in b.args)]
    differences = [b for b in differences if not _leading_term(b).is_Number]  # 1 − a stays as it is
    factors = {base: power(base, exponent) for base, exponent in powers.items()}
    if coefficient < 0 and differences:
        bracket = min(differences, key=lambda b: (b.has(Delta), sort_key(b)))
        coefficient, factors[bracket] = -coefficient, -bracket
    product = Mul(*factors.values())
    if product.is_Add and abs(coefficient) != 1:
        return Mul(coefficient, product, evaluate=False)  # SymPy would multiply 2 (a + b) out again
    return coefficient * product


def multiplied_out(expr: Expr) -> Expr:
    return as_expr(normal(expr))
