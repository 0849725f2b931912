"""Which of a name's definitions a reading means."""

from verify.notes.meaning.outline import Definition, plain_name
from verify.notes.meaning.ranks import is_capital
from verify.notes.meaning.terms import Term, bare
from verify.notes.numeric.positions import canonical, scripts
from verify.notes.numeric.world import World

_ALTERNATIVES = 3
_VALUES_REACH = 40  # steps

Arity = tuple[int, int, bool]  # how many upper indices and subscripts, and whether there are arguments


def definitions_for(world: World, label: str, arity: Arity) -> list[Definition]:
    """In the order to try."""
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
        for other in sorted(claim.outline.related.get(stem, ()))
        if other != label and stem in (other, label) and claim.is_defined(other)
    ]
    related.sort(key=lambda other: -claim.definitions(other)[0][0].step.number)
    if related and claim.definitions(related[0])[0][0].step.number > own and world.takes("related", label):
        return [related[0]]
    return [label, *twins]


def _chosen(world: World, label: str, arity: Arity) -> list[Definition]:
    claim = world.claim
    before, after = claim.definitions(label)
    if not before and not after:
        return []
    values = _values(world, label, before, after)
    before, after = ([d for d in found if _is_formula_for(d, arity)] for found in (before, after))
    if claim.step.place == 1 and bare(claim.left).label == label:
        after = []  # a definition is not confirmed by a later copy of itself
    if before and _is_ignored(world, label, before[0]):
        return values
    before = _in_force(world, label, before, arity)
    ordered = sorted(before, key=lambda definition: _precedence(world, definition, arity))
    near = [d for d in after if claim.is_near(d)]
    if near and not before and world.takes("later definitions"):
        ordered = sorted(near, key=lambda definition: not _fits(world, definition, arity))
    recent_first = sorted(before, key=lambda d: -d.step.number)
    rivals = [d for d in recent_first if d is not ordered[0] and competes(d.head, ordered[0].head)]
    for definition in rivals[:_ALTERNATIVES] + [d for d in after if d not in ordered][: 1 + bool(near)]:
        option = "definition" if definition in before else "far definition"
        if world.takes(option, label, definition.step.line, definition.step.number, definition.role):
            ordered.insert(0, definition)
    latest = ordered[0].step.number if ordered else -1
    return [d for d in values if d.step.number >= latest] + ordered


def _is_formula_for(definition: Definition, arity: Arity) -> bool:
    is_other_kind = arity[1] and not arity[2] and definition.head.arguments and not definition.head.subs
    return not definition.is_value and not is_other_kind  # y_j is not the function y(x)


def _is_ignored(world: World, label: str, latest: Definition) -> bool:
    """The name may be in use for something else by now."""
    if ("unrelated", label) in world.reading:
        return True
    if world.claim.differentiated and world.claim.is_near(latest):
        return False  # that would hold it constant, which is a condition and must be said
    return world.takes("undefined", label) or world.takes("no definitions")


def _in_force(world: World, label: str, before: list[Definition], arity: Arity) -> list[Definition]:
    start = world.claim.section_start
    is_old = bool(before) and before[0].step.row < start and not world.claim.is_near(before[0], 3)
    if is_old and not arity[2] and world.takes("this section"):
        before = [d for d in before if d.step.row >= start]
    then = [int(str(choice[2])) for choice in world.subjects("definition") if choice[0] != label]
    older = [d for d in before if then and d.step.number <= min(then)]
    return older if older and older != before and world.takes("back then") else before


def _fits(world: World, definition: Definition, arity: Arity) -> bool:
    upper, subs = scripts(world, definition.head)
    return (len(upper), len(subs), bool(definition.head.arguments)) == arity


def _precedence(world: World, definition: Definition, arity: Arity) -> int:
    """δ_L comes before δ_l, and a definition in the very form of the use before the others."""
    if definition.role != "main":
        return 2
    if generality(definition.head) == 1 and world.claim.is_near(definition, 20):
        return 0
    return 1 if _fits(world, definition, arity) and world.claim.is_near(definition, 150) else 2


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
