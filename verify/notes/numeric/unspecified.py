"""A name that is differentiated but never defined, such as the loss in a backward pass.

It is taken as some function of the variables furthest downstream among those it is differentiated by. Its
slopes are those that the document gives as premises, and otherwise random.
"""

from itertools import product

import numpy as np

from verify.notes.meaning.indices import LAYER_LETTERS
from verify.notes.meaning.outline import Definition
from verify.notes.meaning.terms import Term, Unreadable, bare, free_letters
from verify.notes.numeric.arrays import Value, axes_of, data_of
from verify.notes.numeric.inputs import input_entry
from verify.notes.numeric.positions import canonical, entry_of, match, place_of, positions, scripts
from verify.notes.numeric.world import TOP, Layer, Place, Position, Scope, World


def response(world: World, label: str, entry: Place) -> float:
    """How far the current nudges move this entry."""
    layer = world.layer
    if ("moving", label) in world.expanding:
        return 0.0
    if len(layer.nudges) > 1:
        raise Unreadable("a second derivative of a name that is never defined")
    if ("moves", label) not in layer.cache:
        hits = world.hits
        with world.following(("moving", label)):
            moves = [move for variable in _last_variables(world, label) for move in _moves(world, variable)]
        layer.cache["moves", label] = moves, world.hits > hits
    moves, is_hit = layer.cache["moves", label]
    world.hits += is_hit
    with world.on(layer.below or layer):
        return sum(_slope(world, label, entry, variable, place) * change for variable, place, change in moves)


def _moves(world: World, variable: Term) -> list[tuple[Term, Place, float]]:
    """Each entry of the variable that the nudges change, and by how much."""
    nudged, step = world.layer.nudges[-1]
    if (
        step
        and variable.is_variable
        and not variable.upper
        and nudged.label == canonical(world, variable.label)
        and all(sub.kind == "index" for sub in variable.subs)
    ):
        world.hits += 1
        return [(variable, nudged, step)]
    letters = [
        letter for letter in free_letters(variable) if letter.islower() and not _is_layer(letter, variable)
    ]
    axes = [world.axes["index", letter] for letter in letters]
    moves = []
    for values in product(*(range(1, len(axis) + 1) for axis in axes)):
        scope = Scope(
            {
                letter: Position(at, axis, letter)
                for letter, at, axis in zip(letters, values, axes, strict=True)
            }
        )
        moved = world.evaluate(variable, scope)
        with world.on(world.layer.below or world.layer):
            change = np.asarray(data_of(moved) - data_of(world.evaluate(variable, scope)))
        if change.any():
            _, upper, subs = place_of("", *positions(world, variable, scope))
            if variable.arguments:
                subs += values
            kept = canonical(world, variable.label)
            is_flipped = not subs and change.ndim == 2 and ("transposed", kept) in world.reading
            for rest, amount in np.ndenumerate(change.T if is_flipped else change):
                moves += [(variable, Place(kept, upper, subs + tuple(at + 1 for at in rest)), amount)] * bool(
                    amount
                )
    return moves


def _is_layer(letter: str, variable: Term) -> bool:
    return letter in LAYER_LETTERS and letter in free_letters(variable.parts[0])


def _last_variables(world: World, label: str) -> list[Term]:
    root = world.layer.below or world.layer
    if ("last", label) not in root.cache:
        candidates = list(world.claim.variables[label])
        known = {variable.label for variable in candidates}
        more = [
            use.parts[1] for use in world.claim.derivatives_nearby(label) if use.parts[1].label not in known
        ]
        if more and world.takes("more variables", label):
            candidates += more
        distinct = {_probe(world, variable): variable for variable in reversed(candidates)}
        last = dict(distinct)
        for place, variable in reversed(distinct.items()):
            if any(other != variable and _depends(world, other, place, root) for other in last.values()):
                del last[place]
        root.cache["last", label] = list(last.values())
    return list(root.cache["last", label])


def _probe(world: World, variable: Term) -> Place:
    """The whole array that a variable is part of: a layer and a literal subscript count, a running
    index not."""
    upper, subs = scripts(world, variable)
    if any(_is_layer(letter, variable) for letter in free_letters(variable)):
        world.traits.add("leak")
    layer = tuple(item.value for item in positions(world, variable, TOP)[0]) if upper else ()
    literal = tuple(int(sub.label) for sub in subs[:1] if sub.kind == "number")
    return Place(canonical(world, variable.label), layer, literal)


def _depends(world: World, variable: Term, place: Place, root: Layer) -> bool:
    hits = world.hits
    with world.on(Layer(root, ((place, 0.0),))):
        world.evaluate(variable, TOP)
    depends, world.hits = world.hits > hits, hits
    return depends


def _slope(world: World, label: str, entry: Place, variable: Term, place: Place) -> float:
    for premise in world.claim.definitions(f"∂{label}/∂{variable.label}")[0]:
        if premise.role == "premise":
            value = stated(world, premise, _at(world, entry), _at(world, place))
            if value is not None and not axes_of(value):
                return float(data_of(value))
    if (
        len(entry.subs) == len(place.subs) > 0
        and world.takes("entrywise dependence", label)
        and entry.subs != place.subs
    ):
        return 0.0
    return input_entry(
        world, Place(f"∂{entry.label}/∂{place.label}", entry.upper + place.upper, entry.subs + place.subs)
    )


Scripts = tuple[tuple[Position, ...], tuple[Position, ...]]


def _at(world: World, place: Place) -> Scripts:
    upper = tuple(
        Position(at, world.axes[place.label, "upper", level]) for level, at in enumerate(place.upper)
    )
    return upper, tuple(
        Position(int(at), world.axes[place.label, level]) for level, at in enumerate(place.subs)
    )


def stated(world: World, definition: Definition, of: Scripts, by: Scripts) -> Value | None:
    """What the document says that a derivative is, at these indices.

    None if the statement does not cover them.
    """
    bound: dict[str, Position] = {}
    extra: tuple[Position, ...] = ()
    for formal, (upper, subs) in zip(map(bare, definition.head.parts), (of, by), strict=True):
        formal_upper, formal_subs = scripts(world, formal)
        if len(formal_upper) != len(upper) or len(formal_subs) > len(subs):
            return None
        if not match(world, formal_upper, upper, bound) or not match(world, formal_subs, subs, bound):
            return None
        extra += subs[len(formal_subs) :]
    key = definition, len(world.layer.nudges)
    if key in world.expanding:
        return None
    with world.following(key, definition):
        return entry_of(world.evaluate(definition.body, Scope(bound)), extra)
