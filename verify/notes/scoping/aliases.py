"""Ties between names that authors leave unsaid: w_{ij} is an entry of W, and θ_0 one of θ."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from itertools import product

from derive.meaning import habits
from derive.meaning.spelling import (
    Written,
    bare,
    base_of,
    factors_of,
    letter,
    letters_in,
    side_by_side,
    stem,
    written,
)
from derive.meaning.statements import Declaring, Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import calls_in, replaced, stems_in, uses_in

_MOST_COMPONENTS = 6
_EXAMPLE = tree.Group("(", tree.Symbol("i"))


def as_entries(statements: Statements) -> Statements | None:
    """With `W_{ij}` for `w_{ij}`, and `X_i` for `x_i` or `x^{(i)}`, where only the capital stands whole."""
    uses = [use for root in statements.roots() for use in uses_in(root)]
    defined = {name.stem for own in statements.definitions if (name := written(own.head))}
    capitals = {bare(use.stem) for use in uses if not use.below and bare(use.stem)[0].isupper()}
    small = {use.stem for use in uses if _indices_of(use) and bare(use.stem).islower()} - defined
    small = {name for name in small if name.lstrip("\\").capitalize() in capitals}

    def capital(node: Node) -> Node:
        name = written(node)
        if not (name and name.stem in small and (indices := _indices_of(name))):
            return tree.with_children(node, capital)
        powers = [mark for mark in name.above if not isinstance(mark, tree.Group)]
        entry = tree.Script(
            tree.Symbol(bare(name.stem).capitalize(), start=node.start), side_by_side(indices), None
        )
        return reduce(lambda base, power: tree.Script(base, None, power, start=node.start), powers, entry)

    return statements.map(capital) if small else None


def _indices_of(name: Written) -> list[Node]:
    indices = [*(mark.body for mark in name.above if isinstance(mark, tree.Group)), *name.below]
    return indices if all(letter(index) in habits.INDICES for index in indices) else []


def as_one_example(statements: Statements) -> Statements | None:
    """With x for `x^{(i)}`, where the text writes both and nothing sums over i."""
    parts = [part for root in statements.roots() for part in tree.walk(root)]
    marked = {base_of(part) for part in parts if isinstance(part, tree.Script) and part.sup == _EXAMPLE}
    plain = {use.stem for root in statements.roots() for use in uses_in(root) if _EXAMPLE not in use.above}
    is_summed = any(
        isinstance(part, tree.BigOperator) and "i" in letters_in(part.lower or part) for part in parts
    )
    if is_summed or plain.isdisjoint(map(stem, marked)):
        return None

    def unmarked(node: Node) -> Node:
        if isinstance(node, tree.Script) and node.sup == _EXAMPLE:
            return replace(node, sup=None) if node.sub else node.base
        return tree.with_children(node, unmarked)

    return statements.map(unmarked)


def over_an_axis(statements: Statements) -> Statements | None:
    """With `i = 1` to n for `i ∈ B`, and n for `|B|`, where no sum runs over anything else."""
    binders = [binder for root in statements.roots() for binder in tree.binders_in(root)]
    sets = {_set_of(binder) for binder in binders}
    if len(sets) != 1 or (whole := sets.pop()) is None:
        return None
    count = tree.Symbol("N", start=whole.start)
    if any("N" in letters_in(root) for root in statements.roots()):
        count = tree.Symbol("count", "text", start=whole.start)

    def counted(node: Node) -> Node:
        if isinstance(node, tree.BigOperator) and isinstance(node.lower, tree.Relation):
            first = tree.Relation((node.lower.members[0], tree.Number("1")), ("=",))
            return replace(node, lower=first, upper=count, body=counted(node.body))
        return count if node == tree.Group("|", whole) else tree.with_children(node, counted)

    return statements.map(counted)


def _set_of(binder: tree.BigOperator) -> Node | None:
    """The B of a sum over `i ∈ B`, if i is an index there and B has none."""
    match binder.lower:
        case tree.Relation((index, whole), ("in",)) if letter(index):
            is_an_index = any(index in use.below for use in uses_in(binder.body))
            is_fixed = all(isinstance(part, tree.Symbol | tree.Juxtaposition) for part in tree.walk(whole))
            return whole if is_an_index and is_fixed else None
    return None


def as_labels(statements: Statements) -> Statements | None:
    """With the u of `L = e_u^2` as part of a name, where a definition leaves it free and nothing sums."""
    if any(map(tree.binders_in, statements.roots())):
        return None

    def below(node: Node) -> set[str]:
        return {name for use in uses_in(node) for piece in use.below if (name := letter(piece))}

    free = set().union(*(below(own.body) - below(own.left) for own in statements.definitions))
    return (
        replace(statements, labels=statements.labels | free)
        if free & habits.INDICES - statements.labels
        else None
    )


def through_variables(definitions: list[Defining], variables: list[Node]) -> list[Defining]:
    """After `J = log(w x)` and `z = w x`, ∂J/∂z takes J as log(z)."""
    wanted = {name.stem for variable in variables if (name := written(variable))}
    for own in definitions:
        name = written(own.left)
        if name is None or name.stem not in wanted or written(own.body) or not stems_in(own.body):
            continue
        indices = [piece for piece in name.below if letter(piece) in habits.INDICES]
        renamings = (
            [{indices[0]: tree.Symbol(other)} for other in habits.INDICES] if len(indices) == 1 else [{}]
        )
        names = {replaced(own.body, new): replaced(own.left, new) for new in renamings}
        definitions = [
            d if d.left == own.left else Defining(d.left, replaced(d.body, names)) for d in definitions
        ]
    return definitions


def as_components(statements: Statements) -> Statements | None:
    """With θ declared as the vector of θ_0, θ_1 and θ_2."""
    uses = [use for root in statements.roots() for use in calls_in(root) if not use.brackets]
    numbers: dict[str, set[int]] = defaultdict(set)
    for entry in (use.name for use in uses if use.name.below):
        text = getattr(entry.below[0], "text", "") if len(entry.below) == 1 and not entry.is_bold else ""
        numbers[entry.stem].add(int(text) if text.isdigit() else -1)
    whole = {use.name.stem: use for use in uses if not use.name.below}
    defined = {name.stem for own in statements.definitions if (name := written(own.head)) and name.below}
    vectors = {
        name: own
        for name, own in numbers.items()
        if name in whole.keys() - defined and 1 < len(own) <= _MOST_COMPONENTS
        if sorted(own) in (list(range(len(own))), list(range(1, len(own) + 1)))
    }
    if not vectors:
        return None

    def of_the_vector(definition: Defining) -> Defining:
        """f(θ) for f(θ_0, θ_1)."""
        stems = {own.stem if (own := written(part)) else "" for part in definition.parameters or ()}
        if len(stems) != 1 or not stems <= vectors.keys():
            return definition
        vector = tree.Group("(", _unscripted(whole[stems.pop()].node))
        return Defining(side_by_side([factors_of(definition.left)[0], vector]), definition.body)

    kept = [of_the_vector(d) for d in statements.definitions if stem(d.left) not in vectors]
    spaces = [
        Declaring(
            _unscripted(whole[name].node),
            tree.Script(tree.Symbol("R", "blackboard"), None, tree.Number(str(len(own)))),
        )
        for name, own in vectors.items()
    ]
    kept += [
        Defining(
            tree.Script(vector, tree.Number(str(number)), None),
            tree.NamedCall(tree.ITEM, (vector, tree.Number(str(number - min(own))))),
        )
        for name, own in vectors.items()
        for vector, number in product([_unscripted(whole[name].node)], sorted(own))
    ]
    others = [declaration for declaration in statements.declarations if stem(declaration.name) not in vectors]
    return replace(statements, definitions=kept, declarations=[*others, *spaces])


def _unscripted(node: Node) -> Node:
    return node.base if isinstance(node, tree.Script) else node
