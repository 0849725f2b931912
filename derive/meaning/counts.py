r"""Notation that stands for a sum with bounds: `\frac{1}{N} \sum_i`, and `\sum_{1 \le i \le n}`."""

from dataclasses import replace

from derive.meaning import habits
from derive.meaning.census import bound_letters
from derive.meaning.ellipses import DOTS, numeral, without_ellipses
from derive.meaning.spelling import letter, letters_in, name_of, side_by_side, terms_of
from derive.meaning.statements import Statements
from derive.syntax import tree
from derive.syntax.tree import Node


def with_bounds_written(statements: Statements) -> Statements:
    """The same statements, with each sum's bounds where `\\sum_{i=1}^n` has them."""
    binders = [binder for root in statements.roots() for binder in tree.binders_in(root)]
    written = statements
    if any(DOTS in tree.parts_of(root) for root in statements.roots()):
        statements = without_ellipses(statements)
    if any(_is_chain(binder.lower) for binder in binders):
        nodes = (node for root in written.roots() for node in tree.walk(root))
        below = (node.sub for node in nodes if isinstance(node, tree.Script))
        indices = habits.ALWAYS_INDICES.union(*map(letters_in, below))
        statements = statements.map(lambda node: _with_chains_as_bounds(node, indices))
        written = statements
        binders = [binder for root in statements.roots() for binder in tree.binders_in(root)]
    if all(binder.upper for binder in binders):
        return statements
    taken = {name for node in binders for name in (*bound_letters(node), *letters_in(node.upper))}
    taken |= {name for d in statements.declarations for name in letters_in(d.name) | letters_in(d.space)}
    taken |= {*statements.wanted, *(name for d in statements.definitions for name in letters_in(d.head))}
    free = habits.COUNTS.difference(taken, *map(_no_counts, written.roots()))
    return statements.map(lambda node: _with_count(node, free))


@tree.remembered
def _no_counts(root: Node) -> set[str]:
    """A letter with a subscript, the M beside m_i, and the m that is a factor of m g count nothing."""
    found: set[str] = set()
    for node in tree.walk(root):
        match node:
            case tree.Script(base, sub) if sub:
                found |= letters_in(base)
                found.update(["M"] * (name_of(base) == "m"))
            case tree.Juxtaposition((tree.Symbol("m" | "M" as name), tree.Symbol(other, ""), *_)):
                found.update([name] * (other in ("g", "v", "c", "a", "omega")))
    return found


def _is_chain(lower: Node | None) -> bool:
    return isinstance(lower, tree.Relation) and set(lower.operators) <= {"<", "leq"}


def _with_chains_as_bounds(node: Node, indices: frozenset[str]) -> Node:
    r"""`\sum_{1 \le i < j \le n}` runs over i and j from 1 to n, where i < j."""
    node = tree.with_children(node, lambda child: _with_chains_as_bounds(child, indices))
    if not isinstance(node, tree.BigOperator) or node.upper or not _is_chain(node.lower):
        return node
    assert isinstance(node.lower, tree.Relation)
    members, operators = list(node.lower.members), list(node.lower.operators)
    low = high = None
    is_long, used = len(members) > 2, letters_in(node.body) & indices
    if isinstance(members[0], tree.Number) or (is_long and letter(members[0]) not in used):
        low = _moved_by(members.pop(0), int(operators.pop(0) == "<"))
    top = letter(members[-1])
    if operators and (top not in used if is_long else top and top not in indices):
        high = _moved_by(members.pop(), -int(operators.pop() == "<"))
    if not (low or high) or not all(map(letter, members)):
        return node
    parts = [tree.Relation((member, low), ("=",)) if low else member for member in members]
    parts += [replace(node.lower, members=tuple(members), operators=tuple(operators))] * bool(operators)
    return replace(node, lower=parts[0] if len(parts) == 1 else tree.Sequence(tuple(parts)), upper=high)


def _moved_by(bound: Node, step: int) -> Node:
    """`n - 1` for the n of `i < n`."""
    if not step:
        return bound
    if isinstance(bound, tree.Number) and bound.text.isdigit():
        return replace(bound, text=str(int(bound.text) + step))
    one = numeral(1)
    return tree.Add((*terms_of(bound), one if step > 0 else tree.Negate(one)), start=bound.start)


def _with_count(node: Node, free: frozenset[str]) -> Node:
    r"""The N of `\frac{1}{N} \sum_i` becomes the bound of the sum."""
    if not tree.binders_in(node) or letters_in(node).isdisjoint(free):
        return node
    node = tree.with_children(node, lambda child: _with_count(child, free))
    if isinstance(node, tree.Fraction):
        total, below = node.numerator, [node.denominator]
    elif isinstance(node, tree.Juxtaposition | tree.Multiply):
        *before, total = tree.children(node)
        below = [part.denominator for part in before if isinstance(part, tree.Fraction)]
        below += [
            count
            for count in map(tree.Symbol, "Nnm")
            if tree.Script(count, None, tree.Negate(numeral(1))) in before
        ]
    else:
        return node
    counts = {name for part in below for name in letters_in(part)} & free
    if len(counts) != 1 or not isinstance(total, tree.BigOperator) or total.kind != "sum" or total.upper:
        return node
    if not isinstance(total.lower, tree.Symbol) and (
        total.lower or habits.INDICES.isdisjoint(letters_in(total.body))
    ):
        return node
    if isinstance(total.body, tree.BigOperator) and len(letters_in(side_by_side(below)) & habits.COUNTS) > 1:
        return node
    bounded = replace(total, upper=tree.Symbol(min(counts), start=total.start))
    return tree.with_children(node, lambda child: bounded if child is total else child)
