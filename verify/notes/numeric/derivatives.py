"""Derivatives by central differences: nudge one entry, and let all that depends on it follow."""

import numpy as np

from verify.notes.meaning.outline import is_head, key_of
from verify.notes.meaning.printing import show_name
from verify.notes.meaning.terms import Term, Unreadable, bare, name, node, rewrite, walk
from verify.notes.numeric.arrays import Array, Value, axes_of, data_of, from_data, transpose
from verify.notes.numeric.calls import call_place
from verify.notes.numeric.choosing import definitions_for
from verify.notes.numeric.names import is_flipped
from verify.notes.numeric.positions import canonical, place_of, positions
from verify.notes.numeric.unspecified import stated
from verify.notes.numeric.world import STEP, Layer, Place, Scope, World


def evaluate_derivative(world: World, term: Term, scope: Scope) -> Value:
    of, by = term.parts
    if is_head(term) and (value := _as_stated(world, term, scope)) is not None:
        return value
    if by.label in scope.arguments and scope.arguments[by.label].term != name(by.label):
        raise Unreadable("a derivative by a function's own parameter")
    if by.kind != "name":
        return _by_expression(world, of, by, scope)
    point = world.evaluate(by, scope)
    if by.arguments:
        place = call_place(world, by, scope)
    else:
        place = place_of(canonical(world, by.label), *positions(world, by, scope))
    order = -1 if not place.subs and is_flipped(world, by.label, point) else 1
    held = frozenset(term.label.split()) if term.label else _held(world, of, by)
    hits = world.hits
    slopes, above = [], point
    for rest in np.ndindex(*map(len, axes_of(point))):
        entry = place._replace(subs=place.subs + tuple(at + 1 for at in rest[::order]))
        above, below = (_nudging(world, of, scope, entry, step, held) for step in (STEP, -STEP))
        slopes.append((data_of(above) - data_of(below)) / (2 * STEP))
    if world.hits == hits and not held:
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
    if not any(bare(part) == by for part in walk(of)) or axes_of(world.evaluate(by, scope)):
        raise Unreadable("a derivative by a whole expression")

    def moved(step: float) -> Value:
        shifted = node("add", by, world.constant(step))
        return world.evaluate(rewrite(of, lambda part: shifted if bare(part) == by else None), scope)

    above, below = moved(STEP), moved(-STEP)
    return _assembled(world, [(data_of(above) - data_of(below)) / (2 * STEP)], above, 0.0)


def _as_stated(world: World, term: Term, scope: Scope) -> Value | None:
    """A later step may build on a derivative as the document stated it, right or wrong."""
    doubted = [
        d
        for d in world.claim.definitions(key_of(term))[0]
        if d.role == "doubted" and world.claim.is_near(d, 30)
    ]
    for definition in doubted[:3]:
        if world.takes("as stated", key_of(term), definition.step.line):
            of, by = (positions(world, bare(part), scope) for part in term.parts)
            return stated(world, definition, of, by)
    return None


def _held(world: World, of: Term, by: Term) -> frozenset[str]:
    """A partial derivative may hold some of the defined names constant."""
    claim, lone, key = world.claim, bare(of), ("held", of, by.label)
    if key not in world.memo:
        defined = {label for label in claim.labels - {by.label, lone.label} if claim.is_defined(label)}
        variables = sorted(defined - world.outline.notation.functions)
        held = {label for label in variables if world.takes("held", label)}
        arity = len(lone.upper), len(lone.subs), bool(lone.arguments)
        definitions = definitions_for(world, lone.label, arity) if lone.kind == "name" else []
        direct = {part.label for part in walk(definitions[0].body if definitions else of) if part.is_variable}
        if by.label in direct and direct & defined and world.takes("direct"):
            held |= direct & defined
        world.memo[key] = frozenset(canonical(world, label) for label in held)
    return world.memo[key]


def _note_unrelated(world: World, of: Term, by: Term) -> None:
    """Nothing links the two. That may be so, or the link may be in words only."""
    world.traits.add("unrelated")
    subject = show_name(bare(of).label) if bare(of).kind == "name" else "the expression"
    world.doubts[f"nothing says how {subject} depends on {show_name(by.label)}"] = None
    if bare(of).kind == "name":
        world.takes("unrelated", bare(of).label)
