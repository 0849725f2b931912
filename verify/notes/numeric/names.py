"""The value of an array or one of its entries: from its definition or the inputs, plus any nudge."""

import numpy as np

from verify.notes.meaning.outline import Definition
from verify.notes.meaning.terms import Term, Unreadable
from verify.notes.numeric import undefined
from verify.notes.numeric.arguments import Call, bind
from verify.notes.numeric.arrays import Array, Value, axes_of, stack, transpose
from verify.notes.numeric.choosing import definitions_for
from verify.notes.numeric.folding import with_nudged_names
from verify.notes.numeric.positions import (
    Positions,
    canonical,
    entry_of,
    is_sampled,
    match,
    place_of,
    scripts,
)
from verify.notes.numeric.unspecified import response
from verify.notes.numeric.world import Place, Position, Scope, World


def stored(world: World, label: str, upper: Positions, subs: Positions) -> Value:
    layer, key = world.layer, (label, upper, subs)
    if (known := layer.unmoved.get(key)) is not None:
        return known
    if (known := layer.cache.get(key)) is not None:
        world.hits += 1
        return known
    hits = world.hits
    value = _looked_up(world, label, upper, subs)
    (layer.unmoved if world.hits == hits else layer.cache)[key] = value
    return value


def _looked_up(world: World, label: str, upper: Positions, subs: Positions) -> Value:
    kept, layer = canonical(world, label), world.layer
    for level, item in enumerate(upper):
        if item.axis is not None:
            item.axis.join(world.axes[kept, "upper", level])
    for level, item in enumerate(subs):
        if item.axis is not None:
            item.axis.join(world.axes[kept, level])
    if kept in layer.held and layer.below:
        with world.on(layer.below):
            return stored(world, label, upper, subs)
    place = place_of(kept, upper, subs)
    key = "input", label, place
    if key not in layer.unmoved:
        if (value := defined(world, label, upper, subs)) is not None:
            return value
        if (value := undefined.implied_value(world, label, place)) is not None:
            return value
        layer.unmoved[key] = undefined.random_value(world, label, place)
    value = layer.unmoved[key]
    if layer.nudges and label in world.claim.variables:
        changes = [response(world, label, entry) for entry in undefined.entries(place, axes_of(value))]
        is_array = isinstance(value, Array)
        value = (
            value.like(value.data + np.reshape(changes, value.data.shape)) if is_array else value + changes[0]
        )
    return nudged(world, place, value)


def nudged(world: World, place: Place, value: Value) -> Value:
    """The value with the current nudges that fall on it.

    A nudge of size zero only asks whether it is read.
    """
    for target, step in world.layer.nudges:
        if target.label != place.label:
            continue
        if target.upper != place.upper or target.subs[: len(place.subs)] != place.subs[: len(target.subs)]:
            world.hits += step != 0
            continue
        world.hits += 1
        rest = tuple(int(at) - 1 for at in target.subs[len(place.subs) :])
        if len(target.subs) - len(place.subs) != len(axes_of(value)):
            if step:
                raise Unreadable("a variable is used with different numbers of subscripts")
        elif not isinstance(value, Array):
            value += step
        elif all(0 <= at < length for at, length in zip(rest, value.data.shape, strict=True)):
            value = value.like(value.data.copy())
            value.data[rest] += step
    return value


def viewed(world: World, label: str, value: Value) -> Value:
    """Values are kept with the first subscript along rows.

    A whole matrix may be meant the other way round.
    """
    return transpose(value) if is_flipped(world, label, value) else value


def is_flipped(world: World, label: str, value: Value) -> bool:
    if len(axes_of(value)) != 2:
        return False
    kept = canonical(world, label)
    if kept == label and world.claim.ranks.most_subscripts[label] == 2:
        return False  # W_{ij} leaves no doubt about W
    is_stacked = ("stacked",) in world.reading and is_sampled(world, kept)
    return (is_stacked or kept in world.claim.indexed) and world.takes("transposed", kept)


def defined(
    world: World, label: str, upper: Positions, subs: Positions, call: Call | None = None
) -> Value | None:
    """The value by the first definition that fits these indices and arguments, if there is one."""
    definitions = definitions_for(world, label, (len(upper), len(subs), call is not None))
    for definition in _fitting_first(world, definitions, call) if call else definitions:
        if (len(upper), len(subs)) in definition.other_forms:
            continue
        formal_upper, formal_subs = scripts(world, definition.head)
        is_whole = _is_whole(world, definition, formal_subs[len(subs) :])
        if is_whole:
            formal_subs = formal_subs[: len(subs)]
        dropped = max(len(formal_subs) - len(subs), 0)  # leading subscripts, as in p_i after p_{ni} = ...
        if any(formal.kind == "number" for formal in (*formal_upper[len(upper) :], *formal_subs[:dropped])):
            continue
        bound: dict[str, Position] = {}
        added = int(_starts_with_example(world, label, formal_subs, subs))
        if not match(world, formal_upper, upper, bound) or not match(
            world, formal_subs[dropped:], subs[added:], bound
        ):
            continue
        if is_whole:
            return _stacked(world, label, upper, subs, call)
        implied = [(0, extra) for extra in upper[len(formal_upper) :]] + [(1, sub) for sub in subs[:added]]
        inner: Scope | None = Scope(bound, {}, tuple(implied))
        if call and inner:
            inner = bind(world, definition, inner, call)
        place = place_of(canonical(world, label), upper, subs)
        extra = subs[len(formal_subs) - dropped + added :]
        if inner and (value := _expanded(world, definition, inner, place, extra, call)) is not None:
            return value
    return None


def _fitting_first(world: World, definitions: list[Definition], call: Call) -> list[Definition]:
    """H(p) and H(p, q), defined side by side, are two functions."""
    fitting = [d for d in definitions if len(d.head.arguments) == len(call.arguments)]
    if fitting and fitting[0] is not definitions[0] and world.takes("same arguments"):
        return fitting
    return definitions


def _starts_with_example(world: World, label: str, formals: tuple[Term, ...], subs: Positions) -> bool:
    """After `y_k = ...`, y_{nk} may be y_k for example n."""
    is_longer = len(formals) == 1 and len(subs) == 2
    return is_longer and subs[0].letter not in ("", formals[0].label) and world.takes("example first", label)


def _is_whole(world: World, definition: Definition, missing: tuple[Term, ...]) -> bool:
    """Whether a name that lacks some subscripts of its definition is the array of all those entries."""
    if not missing:
        return False
    if missing[0].kind == "number":
        return definition.is_value
    return not world.takes("same letters", definition.head.label)


def _stacked(world: World, label: str, upper: Positions, subs: Positions, call: Call | None) -> Value | None:
    axis = world.axes[canonical(world, label), len(subs)]
    every = [(*subs, Position(at, axis)) for at in range(1, len(axis) + 1)]
    values = [
        defined(world, label, upper, item, call) if call else stored(world, label, upper, item)
        for item in every
    ]
    found = [value for value in values if value is not None]
    return stack(found, axis, world.takes("rows")) if len(found) == len(values) else None


def _expanded(
    world: World, definition: Definition, inner: Scope, place: Place, extra: Positions, call: Call | None
) -> Value | None:
    """The body's value, indexed by the `extra` subscripts that the head does not have. None on a cycle."""
    own = len(place.subs) - len(extra)
    key = definition, place.upper, place.subs[:own], call and call.arguments, len(world.layer.nudges)
    if key in world.expanding:
        _note_cycle(world)
        return None
    with world.following(key, definition):
        value = world.evaluate(with_nudged_names(world, definition), inner)
        if not definition.head.subs:
            value = viewed(world, definition.head.label, value)
        if (
            len(extra) > len(axes_of(value)) and not definition.is_value
        ):  # defined for one example, used for many
            inner = inner._replace(implied=(*inner.implied, (1, extra[0])))
            value, extra, own = world.evaluate(definition.body, inner), extra[1:], own + 1
    if call:
        return entry_of(value, extra)
    for level, axis in enumerate(axes_of(value), own):
        axis.join(world.axes[place.label, level])
    return nudged(world, place, entry_of(value, extra))


def _note_cycle(world: World) -> None:
    world.doubts["its definitions are circular"] = None
    for subject, *_ in world.expanding:
        if isinstance(subject, Definition):
            world.takes("unrelated", subject.head.label)
