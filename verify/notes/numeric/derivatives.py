"""Derivatives by central differences: nudge one entry, and let all that depends on it follow."""

import numpy as np

from verify.notes.meaning.outline import is_head, key_of
from verify.notes.meaning.terms import Term, Unreadable, bare, name, node, rewrite, walk
from verify.notes.numeric.arrays import Array, Value, axes_of, data_of, from_data, transpose
from verify.notes.numeric.choosing import definitions_for, line_of
from verify.notes.numeric.names import STEP, call_place, is_flipped
from verify.notes.numeric.positions import canonical, positions
from verify.notes.numeric.unspecified import stated
from verify.notes.numeric.world import Layer, Place, Scope, World

_STAND_IN = name("□")


def evaluate_derivative(world: World, term: Term, scope: Scope) -> Value:
    of, by = term.parts
    if is_head(term) and (value := _as_stated(world, term, scope)) is not None:
        return value
    while by.is_variable and by.label in scope.arguments:
        actual = scope.arguments[by.label].term
        if actual != name(by.label):
            raise Unreadable("a derivative by a function's own parameter")
        break
    if by.kind != "name":
        return _by_expression(world, of, by, scope)
    point = world.evaluate(by, scope)
    if by.arguments:
        place = call_place(world, by, scope)
    else:
        upper, subs = (tuple(item.value for item in items) for items in positions(world, by, scope))
        place = Place(canonical(world, by.label), upper, subs)
    order = -1 if not place.subs and is_flipped(world, by.label, point) else 1
    held, hits = _held(world, of, by), world.hits
    slopes, above = [], 0.0
    for rest in np.ndindex(*map(len, axes_of(point))):
        entry = place._replace(subs=place.subs + tuple(at + 1 for at in rest[::order]))
        above, below = (_nudging(world, of, scope, entry, step, held) for step in (STEP, -STEP))
        slopes.append((data_of(above) - data_of(below)) / (2 * STEP))
    if world.hits == hits:
        _note_unrelated(world, of, by)
    return _assembled(world, slopes, above, point)


def _nudging(world: World, of: Term, scope: Scope, entry: Place, step: float, held: frozenset[str]) -> Value:
    below, key = world.layer, (entry, step, held)
    if key not in below.cache:
        unmoved = below.cache.setdefault(("unmoved", entry.label, held), {})
        below.cache[key] = Layer(below, (*below.nudges, (entry, step)), held, unmoved=unmoved)
    with world.on(below.cache[key]):
        return world.evaluate(of, scope)


def _assembled(world: World, slopes: list[np.ndarray], output: Value, point: Value) -> Value:
    inner, outer = axes_of(point), axes_of(output)
    data = np.moveaxis(np.array(slopes), 0, -1).reshape([*map(len, outer + inner)])
    if inner and outer:
        return Array(data, outer + inner, outputs=len(outer))
    shaped = point if inner else output
    result = from_data(data, outer + inner, isinstance(shaped, Array) and shaped.is_row)
    return transpose(result) if inner and world.takes("numerator layout", len(inner)) else result


def _by_expression(world: World, of: Term, by: Term, scope: Scope) -> Value:
    """`∂f(u)/∂u` for an expression u that stands in f as it is written."""
    moved = rewrite(of, lambda part: node("add", by, node("change", _STAND_IN)) if bare(part) == by else None)
    if moved == of or axes_of(world.evaluate(by, scope)):
        raise Unreadable("a derivative by a whole expression")
    above, below = (
        world.evaluate(rewrite(moved, lambda part, step=step: Term("known", step) if part.kind == "change" else None), scope)  # type: ignore[misc]
        for step in (STEP, -STEP)
    )
    return _assembled(world, [(data_of(above) - data_of(below)) / (2 * STEP)], above, 0.0)


def _as_stated(world: World, term: Term, scope: Scope) -> Value | None:
    """A later step may build on a derivative as the document stated it, right or wrong."""
    doubted = [d for d in world.claim.definitions(key_of(term))[0] if d.role == "doubted" and world.claim.is_near(d, 30)]
    for definition in doubted[:3]:
        if world.takes("as stated", key_of(term), line_of(definition)):
            of, by = (positions(world, bare(part), scope) for part in term.parts)
            return stated(world, definition, of, by)
    return None


def _held(world: World, of: Term, by: Term) -> frozenset[str]:
    """A partial derivative may hold some of the defined names constant."""
    key = "held", of, by.label
    if key not in world.memo:
        lone = bare(of)
        definitions = definitions_for(world, lone.label, (len(lone.upper), len(lone.subs), bool(lone.arguments))) if lone.kind == "name" else []
        body = definitions[0].body if definitions else of
        direct = {part.label for part in walk(body) if part.is_variable}
        others = {label for label in direct - {by.label, lone.label} if world.claim.is_defined(label)}
        held = {label for label in sorted(world.claim.labels - {by.label, lone.label}) if world.claim.is_defined(label) and label not in world.outline.notation.functions and world.takes("held", label)}
        if by.label in direct and others and world.takes("direct"):
            held |= others
        world.memo[key] = frozenset(canonical(world, label) for label in held)
    return frozenset(world.memo[key])


def _note_unrelated(world: World, of: Term, by: Term) -> None:
    """Nothing links the two. That may be so, or the link may be in words only."""
    world.traits.add("unrelated")
    world.doubts[f"nothing says how {bare(of).label or 'the expression'} depends on {by.label}"] = None
    if bare(of).kind == "name":
        world.takes("unrelated", bare(of).label)
