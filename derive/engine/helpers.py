"""Names for parts of an expression, where a teacher would introduce one."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from sympy import Expr, Mul, S, exp

from derive.core.elementary import ELEMENTARY
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.names import python_name, unused
from derive.core.nodes import (
    Entry,
    Index,
    Reduction,
    Total,
    free_indices,
    height,
    in_order,
    map_parts,
    names,
    opened,
    parts,
    rename,
    walk,
)
from derive.core.order import signed
from derive.engine.identities import Identity
from derive.engine.length import length
from derive.engine.steps import Chain

_DEEPEST = 4  # functions inside each other
NAME_COST = 2  # what one more equation costs the reader, in symbols


class _Taken:
    """The names that a new one must differ from, on the page and in Python."""

    def __init__(self, formula: Formula, others: Iterable[str]) -> None:
        letters = (letter for size in formula.sizes for letter in (size.name, *size.letters))
        self._words = set(map(python_name, chain(formula.entries, letters, others)))

    def __contains__(self, name: object) -> bool:
        return python_name(str(name)) in self._words


def new_name(formula: Formula, preferred: Iterable[str], others: Iterable[str] = ()) -> str:
    return unused([*preferred, *"huvwgqABUVHRM"], _Taken(formula, others), "h")


def define(formula: Formula, body: Expr, preferred: Iterable[str], like: Entry | None = None) -> Definition:
    """A new name for `body`, with its axes in the order of `like`, or of an array in it."""
    entries = [part for part in (like, *walk(body)) if isinstance(part, Entry)]
    whole = [entry.indices for entry in entries if Counter(entry.indices) == Counter(free_indices(body))]
    indices = whole[0] if whole else in_order(free_indices(body))
    printer = Printer(formula)
    letters: dict[Index, Index] = {}
    for index in indices:
        letters[index] = Index(printer.letter(index.size, [i.name for i in letters.values()]), index.size)
    return Definition(Entry(new_name(formula, preferred), *letters.values()), rename(body, letters))


def folding(helper: Definition) -> Identity:
    return Identity(helper.body, helper.entry, "fold", f"fold back into ${helper.name}$")


def is_softmax(expr: Expr) -> bool:
    found = softmax_in(expr)
    return found is not None and found[0] == expr


def softmax_in(expr: Expr) -> tuple[Expr, Index, Expr] | None:
    """The factors e^{a_i} / Σ_k e^{a_k} of a product, if it has them, with i and a_i."""
    factors = Mul.make_args(expr)
    for total in (f.base for f in factors if f.is_Pow and f.exp == -1 and isinstance(f.base, Total)):
        for index in (i for i in in_order(free_indices(expr)) if i.size == total.index.size):
            above = total.open(index)[1]
            if above.func is exp and above in factors and index not in free_indices(total):
                return above / total, index, above.args[0]
    return None


def name_inner_parts(formula: Formula, wrt: str) -> Formula:
    """Split nested definitions, so that the chain rule takes one layer at a time: name each softmax inside a
    larger expression, each argument with a sum in it that is itself summed over, and each deep nest."""
    varying = formula.downstream(wrt)
    done: list[Definition] = []
    named = formula  # knows every name given so far

    def name(body: Expr, preferred: str) -> Expr:
        nonlocal named
        for helper in (d for d in done if d.name in named.helpers and names(d.body) == names(body)):
            if isinstance(known := folding(helper).apply(body), Entry):
                return known
        helper = define(named, body, preferred, definition.entry)
        named = named.with_helper(helper)
        varying.add(helper.name)
        done.append(helper)
        return folding(helper).apply(body)

    def split(expr: Expr, is_summed: bool, is_whole: bool = False) -> Expr:
        if varying.isdisjoint(names(expr)):
            return expr
        if found := softmax_in(expr):
            softmax, index, score = found
            score = exp(argument(split(score, True), "sSz"))
            inner = score / Total.over(score, index)
            return (
                inner
                if is_whole and softmax == expr
                else split(expr / softmax, is_summed) * name(inner, "pqP")
            )
        expr = map_parts(expr, lambda part: split(part, is_summed or isinstance(expr, Reduction)))
        if not is_whole and _is_call(expr) and _depth(expr) >= _DEEPEST:
            return name(expr, "uvw")
        if is_summed and _is_call(expr):
            return map_parts(expr, lambda part: argument(part, "rd" if expr.is_Pow else "azs"))
        return expr

    def argument(expr: Expr, preferred: str) -> Expr:
        is_single_sum = isinstance(expr, Reduction) and len(names(expr)) == 1
        if varying.isdisjoint(names(expr)) or not (height(expr) and free_indices(expr)) or is_single_sum:
            return expr
        negative, rest = signed(expr)
        return (-1) ** negative * name(rest, preferred)

    for definition in formula.definitions:
        count = len(done)
        body = split(definition.body, False, True)
        for helper in done[count:]:  # the same part may also stand outside the sum
            body = folding(helper).apply(body)
        done.append(Definition(definition.entry, body))
    return replace(named, definitions=tuple(done))


def _is_call(expr: Expr) -> bool:
    return expr.func in ELEMENTARY or expr.is_Pow


def _depth(expr: Expr) -> int:
    return _is_call(expr) + max(map(_depth, parts(expr)), default=0)


def write_out_single_uses(work: Chain, formula: Formula, candidates: Iterable[str]) -> None:
    """Drop those of the candidate helpers that the result uses just once, and that are not worth a line."""
    for helper in (d for d in reversed(formula.definitions) if d.name in candidates):
        others = [d.body for d in used_helpers(formula, work.end) if d is not helper]
        uses = [part for part in walk(work.end) if isinstance(part, Entry) and part.name == helper.name]
        is_shared = any(helper.name in names(body) for body in others)
        if len(uses) == 1 and not is_shared and height(helper.body) == 1 and not is_softmax(helper.body):
            work.go("definition", f"definition of ${helper.name}$", helper.unfold(work.end))


def used_helpers(formula: Formula, expr: Expr) -> list[Definition]:
    """The helpers that a reader needs to understand `expr`, in order."""
    helpers = tuple(definition for definition in formula.definitions if definition.name in formula.helpers)
    return replace(formula, definitions=helpers).needed(names(expr))


def repeated_part(formula: Formula, expr: Expr) -> Definition | None:
    """A helper for the part of `expr` whose naming saves the most symbols, if any does."""
    best, shortest = None, length(expr)
    pieces = [_with_root(part) for part in opened(expr) if part.func in ELEMENTARY or _is_closed(part)]
    kinds = [(part.func, names(part), length(part)) for part in pieces]
    inner = [names(part) for part in walk(expr) if isinstance(part, Reduction) or part.is_Add]
    for part, kind in zip(pieces, kinds, strict=True):
        if length(part) > 5 and (kinds.count(kind) > 1 or inner.count(names(part)) > 1):
            helper = define(formula, part, "rs" if not free_indices(part) else "as")
            total = length(folding(helper).apply(expr)) + length(part) + NAME_COST
            if total < shortest:
                best, shortest = helper, total
    return best


def _is_closed(part: Expr) -> bool:
    return isinstance(part, Reduction) or part.is_Add or (part.is_Pow and not part.exp.is_Integer)


def _with_root(part: Expr) -> Expr:
    return part.base**S.Half if part.is_Pow and (2 * part.exp).is_Integer else part
