"""Sums, products and maxima: which letters they bind, and over what part of an axis."""

from dataclasses import replace

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm, Letter, Range, Scope, apply
from derive.meaning.census import bound_letters, member_letters
from derive.meaning.choices import refuse
from derive.meaning.comparisons import COMPARISONS, condition
from derive.meaning.opaque import with_binder
from derive.meaning.spelling import items, letter, letters_in
from derive.syntax import tree
from derive.syntax.tree import Node


def reduction(node: tree.BigOperator, scope: Scope) -> BoundTerm:
    r"""`\sum_{i=1}^n x_i`, `\prod_{j<i} x_j` or `\max_k z_k`."""
    if node.kind not in ("sum", "prod", "max", "min"):
        return with_binder(node, scope)
    if node.lower is None:
        return _without_a_range(node, scope)
    if node.kind in ("max", "min") and not any(_is_an_index(name, node.body) for name in bound_letters(node)):
        return with_binder(node, scope)
    if isinstance(node.body, tree.Group) and isinstance(node.body.body, tree.Sequence):
        raise refuse(f"`\\{node.kind}` takes an index or a list of values, not both", node)
    names, low, conditions = _range(node.lower, node.body, scope)
    if low and letter(low) and node.upper is None and scope.choices.lenient:
        scope.choices.doubt("this sum starts at a letter and has no end, so it may be one term", node)
    letters = {name: Letter(name, node) for name in names}
    inner = scope.with_letters(letters)
    for own in letters.values():
        own.low, own.high = (scope.term(bound) if bound else None for bound in (low, _upper(node, scope)))
        own.is_tied = bool(conditions) or any(bound.free_letters() for bound in (own.low, own.high) if bound)
    if low and _runs_downwards(low, node.upper):
        scope.choices.doubt("this runs downwards; write it from its smallest index up", node)
    parts = inner.term(node.body), *(condition(part, inner) for part in conditions)
    total = BoundTerm("reduce", parts, node, Range(node.kind, tuple(letters.values())))
    for limit in (*total.numbers, *parts[1:]):
        for outer in limit.free_letters():
            outer.is_tied = True
    return total


def stack(node: tree.BigOperator, scope: Scope) -> BoundTerm:
    r"""A row or a column that is given by its general entry, as `[x_1, \dots, x_n]` is."""
    assert isinstance(node.lower, tree.Relation) and node.upper
    index, low = node.lower.members
    own = Letter(str(letter(index)), node, scope.term(low), scope.term(node.upper))
    return BoundTerm(
        "reduce", (scope.with_letters({own.name: own}).term(node.body),), node, Range(node.kind, (own,))
    )


def _runs_downwards(low: Node, high: Node | None) -> bool:
    """From 5 to 1, or from n to 1."""
    if not isinstance(high, tree.Number):
        return False
    return (
        float(low.text) > float(high.text)
        if isinstance(low, tree.Number)
        else bool(letter(low)) and float(high.text) < 2
    )


def _upper(node: tree.BigOperator, scope: Scope) -> Node | None:
    """The upper bound, unless it is ∞. Notes that count from 0 leave out nothing with `i < V`."""
    match node.upper:
        case tree.Add((tree.Symbol(name) as size, tree.Negate(tree.Number("1")))) if letter(
            node.lower or node
        ):
            if (
                scope.choices.lenient
                and scope.choices.pick(("range", name), node, {"part": "", "all": ""}) == "all"
            ):
                return size
    if node.upper != tree.Symbol("infty"):
        return node.upper
    scope.choices.doubt("a sum without end is not supported", node)
    return None


def _is_an_index(name: str, body: Node) -> bool:
    r"""The k of `\max_k z_k` is an index, but the w of `\min_w f(w)` is not."""
    scripts = (
        part for node in tree.walk(body) if isinstance(node, tree.Script) for part in (node.sub, node.sup)
    )
    return any(name in letters_in(script) for script in scripts)


def _without_a_range(node: tree.BigOperator, scope: Scope) -> BoundTerm:
    r"""`\sum x_i` runs over the one letter that nothing else binds, and `\sum x` over every entry."""
    below = [
        item for part in tree.walk(node.body) if isinstance(part, tree.Script) for item in items(part.sub)
    ]
    below += [
        part.body for part in tree.walk(node.body) if isinstance(part, tree.Group) and letter(part.body)
    ]
    inner = {
        name
        for part in tree.walk(node.body)
        if isinstance(part, tree.BigOperator)
        for name in bound_letters(part)
    }
    usual = {str(letter(item)) for item in below} & habits.INDICES - inner - scope.symbols.sizes
    free = usual - scope.letters.keys() or (usual if scope.choices.lenient else set())
    if len(free) == 1 and len(scope.letters) > 1 and free <= scope.letters.keys():
        scope.choices.doubt("this sum names no index, and several could be meant", node)
    if len(free) == 1:
        return reduction(replace(node, lower=tree.Symbol(free.pop(), start=node.start)), scope)
    if usual or node.upper:
        raise refuse(f"say which index this runs over, as in `\\{node.kind}_i`", node)
    return apply("over axes", node, scope.term(node.body), detail=(node.kind, None, False))


def _range(lower: Node, body: Node, scope: Scope) -> tuple[list[str], Node | None, list[Node]]:
    r"""From `i, j = 1`, `k \neq i` or `j: t_j > 0`: the letters bound, their start, and the conditions."""
    names: list[str | None] = []
    conditions: list[Node] = []
    low = None
    for part in lower.items if isinstance(lower, tree.Sequence) else [lower]:
        if isinstance(part, tree.Relation) and part.operators[0] in (":", "mid"):
            names += map(letter, items(part.members[0])) if part.operators[1:] else [None]
            part = tree.Relation(part.members[1:], part.operators[1:], start=part.start)
            conditions.append(part)
        elif not isinstance(part, tree.Relation):
            names += map(letter, items(part))
        elif (
            part.operators == ("=",)
            and letter(part.members[0]) not in names
            and all(map(letter, items(part.members[0])))
        ):
            names, low = [*names, *map(letter, items(part.members[0]))], part.members[1]
            if letter(low) == names[-1]:
                scope.choices.doubt("this sum starts at its own index", part)
                low = tree.Number("1")
        elif set(part.operators) <= set(COMPARISONS):
            known = (*scope.letters, *names, *scope.symbols.sizes, *habits.CLASS_NUMBERS)
            new = [
                letter(member) for member in part.members if letter(member) and letter(member) not in known
            ]
            for name in new[0 if names else 1 :]:
                if name not in letters_in(body) and (name in habits.INDICES or part.operators != ("neq",)):
                    scope.choices.doubt(f"{name} is neither summed over nor an index of the left side", part)
                    new.remove(name)
            if new and not names and new[0] not in habits.INDICES | letters_in(body):
                new = [None]  # the θ of `θ < y_i` is no index
            is_class = len(new) == 2 and part.operators == ("neq",) and new[1] not in habits.INDICES
            names += new[:1] if is_class else new if new or names else [_bound_anew(part, scope)]
            conditions.append(part)
        elif part.operators == ("in",):
            scope.choices.doubt(
                r"a sum over a set is not supported; use a mask, as in `\sum_i m_i x_i`", part
            )
            names += member_letters(part.members[0]) or [None]
            conditions.append(part)
        else:
            names.append(None)
    if None in names:
        raise refuse(
            r"this range is not supported; write `_k`, `_{k=1}^{n}`, `_{k \le i}` or `_{k \neq i}`", lower
        )
    return list(dict.fromkeys(map(str, names))), low, conditions


def _bound_anew(relation: tree.Relation, scope: Scope) -> str | None:
    r"""Both letters of `k \neq i` are in use. The first is bound, unless the writer has them swapped."""
    first, second = (letter(member) for member in (relation.members[0], relation.members[-1]))
    loose = ["second"] * bool(second and relation.operators == ("neq",))
    return (
        first
        if scope.choices.pick(("bound letter", relation), relation, "first", loose) == "first"
        else second
    )
