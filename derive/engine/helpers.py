"""Names for parts of an expression, where a teacher would introduce one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from sympy import Expr, Mul, S, exp

from derive.core.conditions import is_condition
from derive.core.elementary import ELEMENTARY
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.names import python_name, unused
from derive.core.nodes import (
    Along,
    Entry,
    Index,
    Inverse,
    Reduction,
    Total,
    free_indices,
    height,
    in_order,
    names,
    rename,
    walk,
)
from derive.core.softmax import is_softmax
from derive.engine.identities import Identity
from derive.engine.length import length
from derive.engine.piecewise import parts_with_values
from derive.engine.steps import Chain
from derive.engine.sums import factors_inside

_PLAIN_SHARE = 3  # x_i / Σ x needs no name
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


def barred(name: str) -> list[str]:
    """The usual name for the gradient by this one, if it is a single letter."""
    simple = re.fullmatch(r"(\\[a-zA-Z]+|[a-zA-Z])((?:[_^]\{.*\})?)", name)
    return [rf"\bar{{{simple[1]}}}{simple[2]}"] if simple else []


def gradient_name(formula: Formula, name: str, others: Iterable[str] = ()) -> str:
    """A new name for the gradient by this one, however it is written."""
    return new_name(formula, [*barred(name), rf"\bar{{{name}}}", rf"\text{{d{python_name(name)}}}"], others)


def define(formula: Formula, body: Expr, preferred: Iterable[str], like: Entry | None = None) -> Definition:
    """A new name for `body`, with its axes in the order of `like`, or of an array in it."""
    entries = [part for part in (like, *walk(body)) if isinstance(part, Entry)]
    whole = [entry.indices for entry in entries if Counter(entry.indices) == Counter(free_indices(body))]
    indices = whole[0] if whole else in_order(free_indices(body))
    printer = Printer(formula)
    letters: dict[Index, Index] = {}
    for index in indices:
        letters[index] = Index(printer.letter(index.size, [i.name for i in letters.values()]), index.size)
    is_matrix = sum(index.size not in formula.listed_sizes for index in indices) == 2
    if is_matrix and formula.notation.in_matrices:
        preferred = [*(name.upper() for name in preferred if len(name) == 1), *"EAZ"]
    return Definition(Entry(new_name(formula, preferred), *letters.values()), rename(body, letters))


def folding(helper: Definition) -> Identity:
    return Identity(helper.body, helper.entry, "fold", f"by the definition of ${helper.name}$")


def write_out_single_uses(work: Chain, formula: Formula, candidates: Iterable[str]) -> None:
    """Drop those of the candidate helpers that the result uses just once, and that are not worth a line."""
    for helper in (
        d for d in reversed(formula.definitions) if d.name in candidates and not formula.clock(d.name)
    ):
        others = [d.body for d in used_helpers(formula, work.end) if d is not helper]
        uses = [part for part in walk(work.end) if isinstance(part, Entry) and part.name == helper.name]
        is_shared = any(helper.name in names(body) for body in others)
        if len(uses) == 1 and not is_shared and height(helper.body) == 1 and not is_softmax(helper.body):
            work.go("definition", f"definition of ${helper.name}$", helper.unfold(work.end))


def used_helpers(formula: Formula, *results: Expr) -> list[Definition]:
    """The helpers that a reader needs to understand the results, in order."""
    helpers = tuple(definition for definition in formula.definitions if definition.name in formula.helpers)
    return replace(formula, definitions=helpers).needed(chain(*map(names, results)))


def repeated_part(formula: Formula, expr: Expr) -> tuple[Definition, Expr] | None:
    """A helper for the part of `expr` whose naming saves the most symbols, and `expr` in its terms."""
    best, shortest = None, length(expr)
    pieces = [
        _with_root(part) for part in parts_with_values(expr) if part.func in ELEMENTARY or _is_closed(part)
    ]
    kinds = [(part.func, names(part), length(part)) for part in pieces]
    inner = [names(part) for part in walk(expr) if isinstance(part, Reduction) or part.is_Add]
    for part, kind in zip(pieces, kinds, strict=True):
        if (
            length(part) > 5
            and not _is_window(part)
            and (kinds.count(kind) > 1 or inner.count(names(part)) > 1)
        ):
            is_matrix = len(free_indices(part)) == 2 and part.has(Inverse)
            helper = define(formula, part, "MS" if is_matrix else "as" if free_indices(part) else "rs")
            folded = folding(helper).apply(expr)
            if (total := length(folded) + length(part) + NAME_COST) < shortest:
                best, shortest = (helper, folded), total
    return best


def share_in(formula: Formula, expr: Expr) -> tuple[Definition, Expr] | None:
    """A helper for f_k / Σ_l f_l, such as a softmax or a responsibility, and `expr` in its terms."""
    whole = factors_inside(expr)
    for product in (part for part in parts_with_values(whole) if part.is_Mul):
        for below in (factor.base for factor in product.args if factor.is_Pow and factor.exp == -1):
            for index, summand in _summands(formula, below, free_indices(product) - free_indices(below)):
                others = sorted(
                    in_order(free_indices(below)), key=lambda i: i.size not in formula.listed_sizes
                )
                like = Entry("", *others, index)
                helper = define(
                    formula, summand / below, "pqP" if summand.func is exp else [r"\gamma", "r"], like
                )
                folded = folding(helper).apply(whole)
                if not isinstance(folded, Entry) and not any(
                    _look_alike(part, below) for part in walk(folded)
                ):
                    return helper, folded
    return None


def _summands(formula: Formula, below: Expr, indices: Iterable[Index]) -> Iterator[tuple[Index, Expr]]:
    """If `below` is a sum or the name of one, its term at each of the indices that fit."""
    is_named = isinstance(below, Entry) and below.name in formula.defined and not formula.clock(below.name)
    total = formula.defined[below.name].unfold(below) if is_named else below
    for index in in_order(indices) if isinstance(total, Total) else ():
        summand = total.open(index)[1] if index.size == total.index.size else S.One
        is_plain = length(summand) < _PLAIN_SHARE or (is_named and not summand.is_Mul)
        if not is_plain and not any(map(is_condition, Mul.make_args(summand))):
            yield index, summand


def _look_alike(first: Expr, second: Expr) -> bool:
    """Whether they seem to differ in their indices at most."""
    return first.func is second.func and names(first) == names(second) and length(first) == length(second)


def _is_closed(part: Expr) -> bool:
    is_root = part.is_Pow and not part.exp.is_Integer
    return not isinstance(part, Along) and (isinstance(part, Reduction) or part.is_Add or is_root)


def _is_window(part: Expr) -> bool:
    """Whether it reads x_{j−k}, so that a name for it would be a matrix where a vector does."""
    positions = (position for entry in walk(part) if isinstance(entry, Entry) for position in entry.indices)
    return any(len(free_indices(position) & free_indices(part)) > 1 for position in positions)


def _with_root(part: Expr) -> Expr:
    return part.base**S.Half if part.is_Pow and (2 * part.exp).is_Integer else part
