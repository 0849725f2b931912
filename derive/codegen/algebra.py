"""Sums, products and contractions of terms, ordered so that few operations touch the large arrays."""

from collections.abc import Iterable, Mapping
from itertools import combinations

from sympy import Expr, S

from derive.codegen import operations as ops
from derive.codegen.graph import Graph
from derive.codegen.terms import Term, axes_of
from derive.core.nodes import Index, in_order

Linear = Mapping[Term, Expr]  # a sum: each term with its numeric coefficient
Factors = Mapping[Term, Expr]  # a product: each term with its numeric power

_EXACT = {S(2) ** k for k in (-3, -2, -1, 1, 2, 3)}  # factors that round nothing, wherever they are applied


def merged(*parts: Iterable[tuple[Term, Expr]]) -> dict[Term, Expr]:
    """Add up the numbers that belong to each term. This adds `Linear`s and multiplies `Factors`."""
    found: dict[Term, Expr] = {}
    for part in parts:
        for term, number in part:
            found[term] = found.get(term, S.Zero) + number
    return {term: number for term, number in found.items() if number != 0}


def times(terms: Mapping[Term, Expr], factor: Expr | int) -> list[tuple[Term, Expr]]:
    return [(term, number * factor) for term, number in terms.items()]


def renamed(terms: Mapping[Term, Expr], indices: Mapping[Index, Expr]) -> dict[Term, Expr]:
    return merged((term.renamed(indices), number) for term, number in terms.items())


def split(terms: Linear, over: Iterable[Index]) -> tuple[Linear, Linear]:
    """The terms that depend on these indices, and the others."""
    inside = {term: number for term, number in terms.items() if not term.axes.isdisjoint(over)}
    return inside, {term: number for term, number in terms.items() if term not in inside}


def is_constant(term: Term) -> bool:
    return term.node.op == ops.CONSTANT


def oversized(terms: Iterable[Term]) -> bool:
    """Whether the terms, broadcast together, have more axes than any one of them."""
    terms = list(terms)
    return len(axes_of(terms)) > max((len(term.axes) for term in terms), default=0)


def _smallest_first(terms: Mapping[Term, Expr]) -> list[tuple[Term, Expr]]:
    """Among terms of one size the peaks are first, which may be huge and cancel."""
    parts = [(term, number) for term, number in terms.items() if not is_constant(term)]
    return sorted(
        parts,
        key=lambda part: (
            len(part[0].axes),
            part[0].node.op != ops.PEAK,
            part[1].is_negative,
            part[0].node.serial,
        ),
    )


def add(graph: Graph, linear: Linear) -> Term:
    offset = sum((term.node.detail * number for term, number in linear.items() if is_constant(term)), S.Zero)
    parts = _smallest_first(linear)
    if not parts:
        return graph.constant(offset)
    if len(parts) == 1 and offset == 0:
        return multiply(graph, {parts[0][0]: S.One, graph.constant(parts[0][1]): S.One})
    sizes = {abs(number) for _, number in parts}
    if len(parts) > 1 and len(sizes) == 1 and (size := sizes.pop()) != 1 and size.is_finite:
        # x/3 − c/3 would round each before they cancel.
        whole = add(graph, merged(times(dict(parts), 1 / size)))
        return add(graph, {whole: size, graph.constant(1): offset})
    signed = [(graph.constant(abs(offset)), offset.is_negative)] if offset != 0 else []
    for term, number in parts:
        signed.append(
            (multiply(graph, {term: S.One, graph.constant(abs(number)): S.One}), number.is_negative)
        )
    total, negative = _combine(graph, signed, ops.ADD, ops.SUBTRACT)
    return graph.apply(ops.NEGATE, total) if negative else total


def multiply(graph: Graph, monomial: Factors) -> Term:
    number = S.One
    for term, power in monomial.items():
        number *= term.node.detail**power if is_constant(term) else 1
    parts = [
        (_power(graph, term, abs(power)), power.is_negative) for term, power in _smallest_first(monomial)
    ]
    for k, (term, inverse) in enumerate(parts if abs(number) in _EXACT else ()):
        if not inverse and (scaled := _rescaled(graph, term, number)):
            parts[k], number = (scaled, False), S.One
            break
    if number == -1 and not all(inverse for _, inverse in parts[:1]):
        parts[0] = graph.apply(ops.NEGATE, parts[0][0]), False
    elif number != 1 or all(inverse for _, inverse in parts):
        parts.insert(0, (graph.constant(number), False))
    return _combine(graph, _without_outer_product(graph, parts), ops.MULTIPLY, ops.DIVIDE)[0]


def _rescaled(graph: Graph, term: Term, number: Expr) -> Term | None:
    """The term times a number, if that can join the numbers which the term is multiplied by already."""
    if term.node.name or graph.viewed(term) != term:
        return None
    if term.node.op == ops.MULTIPLY and is_constant(term.operands[0]):
        own, rest = term.operands
        if (both := own.node.detail * number) == 1:
            return rest
        return graph.apply(ops.MULTIPLY, graph.constant(both), rest) if 1e-3 < abs(both) < 1e3 else None
    if term.node.op in (ops.ADD, ops.SUBTRACT) and all(o.node.op == ops.MULTIPLY for o in term.operands):
        first, second = (_rescaled(graph, operand, number) for operand in term.operands)
        return first and second and graph.apply(term.node.op, first, second)
    return None


def _without_outer_product(graph: Graph, parts: list[tuple[Term, bool]]) -> list[tuple[Term, bool]]:
    """(a_d / s_n) x_nd makes a large array from two small ones, in a layout of its own. (x_nd / s_n) a_d
    takes as many passes, and can work in one array."""
    every = axes_of(term for term, _ in parts)
    small = [part for part in parts if part[0].axes != every]
    large = [part for part in parts if part[0].axes == every]
    sides = list(dict.fromkeys(term.axes for term, _ in small if term.axes))
    if not large or large[0][1] or len(sides) != 2 or sides[0] | sides[1] != every:
        return parts
    groups = [[part for part in small if (part[0].axes == sides[1]) == last] for last in (False, True)]
    joined = [_combine(graph, group, ops.MULTIPLY, ops.DIVIDE) for group in groups]
    return [large[0], *sorted(joined, key=lambda part: not part[1]), *large[1:]]


def _combine(
    graph: Graph, parts: list[tuple[Term, bool]], op: ops.Operation, inverse_op: ops.Operation
) -> tuple[Term, bool]:
    """Join terms, of which the flagged ones enter inversely. The result is flagged if they all are."""
    result, inverted = parts[0]
    for term, inverse in parts[1:]:
        if inverse == inverted:
            result = graph.apply(op, result, term)
        else:
            result, inverted = (
                graph.apply(inverse_op, *((term, result) if inverted else (result, term))),
                False,
            )
    return result, inverted


def _power(graph: Graph, term: Term, power: Expr) -> Term:
    if power == 1:
        return term
    if power == S.Half:
        return graph.apply(ops.ROOT, term)
    if not (2 * power).is_Integer or power > 8:
        return graph.apply(ops.POWER, term, graph.constant(power))
    if power.is_even:
        return graph.apply(ops.SQUARE, _power(graph, term, power / 2))
    return graph.apply(ops.MULTIPLY, term, _power(graph, term, power - 1))


def length(graph: Graph, size: Expr) -> Term:
    return graph.constant(size) if size.is_Integer else graph.leaf(ops.LENGTH, size)


def contract(graph: Graph, monomial: Factors, over: Iterable[Index]) -> Factors:
    """The sum of a product over some indices. Each turn removes the index that leaves the fewest axes."""
    pending = in_order(over)[::-1]
    while pending:
        index = min(pending, key=lambda index: len(axes_of(term for term in monomial if index in term.axes)))
        (inside, outside), summed = split(monomial, [index]), {index}
        if total := _solved(graph, inside, index):
            pass
        elif inside:
            sides = [graph.viewed(side) for side in _two_sides(graph, inside)]
            # A matrix product takes every index that it can at once.
            if oversized(sides) or (sides[1:] and any(side.node.overlaps for side in sides)):
                summed |= (sides[0].axes & sides[1].axes).intersection(pending) - axes_of(outside)
            total = _sum(graph, sides, summed)
        else:
            total = length(graph, index.size)
        monomial = merged(outside.items(), [(total, S.One)])
        pending = [index for index in pending if index not in summed]
    return monomial


def _solved(graph: Graph, monomial: Factors, index: Index) -> Term | None:
    """The sum, if it is an inverse times vectors. Solving is quicker than inverting, and more accurate."""
    for term, power in monomial.items():
        if term.node.op != ops.INVERSE or power != 1 or graph.viewed(term) != term or len(monomial) == 1:
            continue
        *batch, row, column = term.indices
        free, rest = row if column == index else column, merged(monomial.items(), [(term, -power)])
        if (
            index not in batch
            and free not in axes_of(rest)
            and len(set(term.node.operands[0].node.shape[-2:])) == 1
        ):
            matrix = graph.arranged(Term(term.node.operands[0].node, term.indices), [*batch, free, index])
            others = in_order(axes_of(rest) - {*batch, index})
            vectors = graph.arranged(multiply(graph, rest), [*batch, index, *others])
            return graph.call(ops.SOLVE, [matrix, vectors], [*batch, free, *others], **dict(term.node.detail))
    return None


def _sum(graph: Graph, sides: list[Term], over: set[Index]) -> Term:
    total = graph.reduce(ops.SUM, sides, over)
    if sides[1:] and not total.node.is_matrix_product and any(side.node.selects for side in sides):
        sides = [graph.apply(ops.MULTIPLY, *sides)]
        total = graph.reduce(ops.SUM, sides, over)
    guarded = [side.node.op for side in sides] in ([ops.WEIGHTED], [ops.MUTUAL])
    if guarded and total.axes and all(over <= side.axes for side in sides[0].operands):
        # A zero that meets an infinity shows as NaN in the sum, where it is cheaper to look for.
        return graph.shortcut(graph.reduce(ops.SUM, sides[0].operands, over), total, ops.Trouble.NOT_FINITE)
    return total


def _two_sides(graph: Graph, monomial: Factors) -> list[Term]:
    """The product as at most two factors, each with as few axes as can be."""
    if list(monomial.values()) == [2]:
        return [*monomial, *monomial]
    groups = [{term: power} for term, power in _smallest_first(monomial)]
    while len(groups) > 2 or (len(groups) == 2 and _is_quotient(groups)):
        first, second = min(combinations(groups, 2), key=lambda pair: len(axes_of(pair[0] | pair[1])))
        groups = [first | second, *(group for group in groups if group is not first and group is not second)]
    return [multiply(graph, group) for group in groups]


def _is_quotient(groups: list[dict[Term, Expr]]) -> bool:
    """Whether one group only divides the other, and is as large."""
    every = axes_of(groups[0] | groups[1])
    return any(axes_of(group) == every and max(group.values()) < 0 for group in groups)
