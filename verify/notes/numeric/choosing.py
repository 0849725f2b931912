"""Which of a name's definitions a reading means."""

from verify.notes.meaning.outline import Definition, plain_name
from verify.notes.meaning.ranks import is_capital
from verify.notes.meaning.terms import Term, bare
from verify.notes.numeric.positions import canonical, scripts
from verify.notes.numeric.world import World

_ALTERNATIVES = 3
_VALUES_REACH = 40  # steps


def definitions_for(world: World, label: str, arity: tuple[int, int, bool]) -> list[Definition]:
    """In the order to try. `arity` counts upper indices and subscripts, and says whether there are arguments."""
    key = "definitions", label, arity
    if key not in world.memo:
        found: list[Definition] = []
        for spelling in _spellings(world, label):
            found += _chosen(world, spelling, arity)
        world.memo[key] = found
    return world.memo[key]


def _spellings(world: World, label: str) -> list[str]:
    claim, kept = world.claim, canonical(world, label)
    twins = [
        other
        for other in sorted(claim.labels)
        if other != label and (is_capital(other) or other == kept) and canonical(world, other) == kept
    ]
    own = max((d.step.number for d in claim.definitions(label)[0]), default=-1)
    stem = plain_name(label)
    related = [
        other
        for other in claim.outline.related.get(stem, ())
        if other != label and stem in (other, label) and claim.is_defined(other)
    ]
    related.sort(key=lambda other: -claim.definitions(other)[0][0].step.number)
    if related and claim.definitions(related[0])[0][0].step.number > own and world.takes("related", label):
        return [related[0]]
    return [label, *twins]


def _chosen(world: World, label: str, arity: tuple[int, int, bool]) -> list[Definition]:
    claim = world.claim
    before, after = claim.definitions(label)
    if not before and not after:
        return []
    values = _values(world, label, before, after)
    before, after = ([d for d in found if not d.is_value] for found in (before, after))
    if claim.step.place == 1 and bare(claim.left).label == label:
        after = []  # a definition is not confirmed by a later copy of itself
    if arity[1] and not arity[2]:  # y_j is not the function y(x)
        before, after = (
            [d for d in found if not d.head.arguments or d.head.subs] for found in (before, after)
        )
    if before and (
        world.takes("undefined", label)
        or ("unrelated", label) in world.reading
        or world.takes("no definitions")
    ):
        return values
    if before and not arity[2] and before[0].step.row < claim.section_start and world.takes("this section"):
        before = [d for d in before if d.step.row >= claim.section_start]

    then = [int(str(choice[2])) for choice in world.subjects("definition") if choice[0] != label]
    if (
        then
        and (older := [d for d in before if d.step.number <= min(then)])
        and older != before
        and world.takes("back then")
    ):
        before = older

    def fits(definition: Definition) -> bool:
        upper, subs = scripts(world, definition.head)
        return (len(upper), len(subs), bool(definition.head.arguments)) == arity

    main = [d for d in before if d.role == "main"]
    ordered = sorted(
        before, key=lambda d: not (d.role == "main" and fits(d) and d.step.row >= main[0].step.row - 400)
    )
    ordered.sort(
        key=lambda d: not (d.role == "main" and claim.is_near(d, 20) and generality(d.head) == 1)
    )  # δ_L, then δ_l
    near = [d for d in after if claim.is_near(d)]
    if near and not before and world.takes("later definitions"):
        ordered = sorted(near, key=lambda d: not fits(d))
    rivals = [
        d
        for d in sorted(before, key=lambda d: -d.step.number)
        if d is not ordered[0] and competes(d.head, ordered[0].head)
    ]
    for definition in rivals[:_ALTERNATIVES] + [d for d in after if d not in ordered][: 1 + bool(near)]:
        option = "definition" if definition in before else "far definition"
        if world.takes(option, label, definition.step.line, definition.step.number, definition.role):
            ordered.insert(0, definition)
    latest = ordered[0].step.number if ordered else -1
    return [d for d in values if d.step.number >= latest] + ordered


def competes(one: Term, other: Term) -> bool:
    """Whether both can define the same entry, unlike those of W_1 and W_2."""
    pairs = zip((*one.upper, *one.subs), (*other.upper, *other.subs), strict=False)
    return not any(a.kind == b.kind == "number" and a != b for a, b in pairs)


def generality(head: Term) -> int:
    """0 for `W_1`, 1 for `W_L` and 2 for `W_l`."""
    items = (*head.upper, *head.subs)
    return min(
        (0 if item.kind == "number" else 1 if item.label.isupper() else 2 for item in items), default=2
    )


def _values(world: World, label: str, before: list[Definition], after: list[Definition]) -> list[Definition]:
    """Numbers given to the name. They count in a worked example, and are otherwise a condition."""
    claim = world.claim
    values = [d for d in before if d.is_value and claim.is_near(d, _VALUES_REACH)]
    values += [d for d in after if d.is_value and claim.is_near(d, 2) and not before]
    is_worked_out = any(d.role == "restated" for d in values)  # such a number hides what it depends on
    if is_worked_out and (claim.differentiated or world.takes("recomputed")):
        values = [d for d in values if d.role != "restated"]
    if not values:
        return []
    if claim.is_numeric:
        if world.takes("no values"):
            return []
        older = [d for d in values[1:] if competes(d.head, values[0].head)]
        return (
            older
            if older and world.takes("definition", label, older[0].step.line, older[0].step.number)
            else values
        )
    return values if world.takes("value", label, values[0].step.line) or world.takes("example") else []
