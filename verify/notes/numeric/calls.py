"""The value of a name as it is written: a parameter, an index, an array, or a call."""

import math
from operator import truediv

import numpy as np

from verify.notes.meaning.notation import STATISTICS
from verify.notes.meaning.outline import Definition, plain_name
from verify.notes.meaning.printing import show_name
from verify.notes.meaning.terms import Term, bare, name, names_in
from verify.notes.numeric import functions
from verify.notes.numeric.arguments import Call, parameter
from verify.notes.numeric.arrays import Array, Value, axes_of, data_of, entrywise, stack, transpose
from verify.notes.numeric.choosing import definitions_for
from verify.notes.numeric.names import defined, nudged, stored, viewed
from verify.notes.numeric.positions import Positions, entry_of, place_of, position, positions
from verify.notes.numeric.world import STEP, Argument, Place, Position, Scope, World


def evaluate_name(world: World, term: Term, scope: Scope) -> Value:
    label, (above, below, arguments) = term.label, term.parts
    if label in scope.arguments and not arguments.parts:
        return parameter(world, term, scope)
    if label in scope.indices and not (above.parts or below.parts or arguments.parts):
        return float(scope.indices[label].value)
    upper, subs = positions(world, term, scope)
    if not arguments.parts:
        value = stored(world, label, upper, subs)
        return value if subs else viewed(world, label, value)
    value = _call(world, term, upper, subs, scope)
    if label in world.layer.labels:
        return nudged(world, call_place(world, term, scope), value)
    return value


def call_place(world: World, term: Term, scope: Scope) -> Place:
    """A call is told apart from others of the same function by the value of its first argument."""
    place = place_of(term.label, *positions(world, term, scope))
    mark = round(float(np.sum(data_of(world.evaluate(term.arguments[0], scope)))), 9)
    return place._replace(subs=(*place.subs, mark))


def _call(world: World, term: Term, upper: Positions, subs: Positions, scope: Scope) -> Value:
    label, arguments = term.label, term.arguments
    if label in ("exp", "log"):
        natural = functions.standard(world, label, [world.evaluate(part, scope) for part in arguments])
        return entry_of(_in_base(world, natural) if label == "log" else natural, subs)
    if label.endswith("'") and not _is_given(world, label):
        return _slope(world, term, scope)
    own = definitions_for(world, label, (len(upper), len(subs), True))
    if own and not own[0].head.arguments and all(bare(part).is_variable for part in arguments):
        if own[0].head.subs and _is_entry(term):  # S(x_k), after S_i = ...
            subs = positions(world, bare(arguments[0]), scope)[1]
        elif (value := _at_other_point(world, own[0], bare(arguments[0]), scope)) is not None:
            return value
        return stored(world, label, upper, subs)  # L(w), after L = ...
    if own and not subs and not _is_entry(term) and (value := _for_each_entry(world, own[0], term, scope)):
        return value
    if (found := defined(world, label, upper, subs, Call(arguments, scope))) is not None:
        return found
    if ("unrelated", label) in world.reading:
        return stored(world, label, upper, subs)
    return _without_definition(world, term if own else _guessed(world, term), upper, subs, scope)


def _in_base(world: World, logarithm: Value) -> Value:
    """Worked examples count in bits, or come from a calculator's log key."""
    if world.claim.is_numeric and not world.claim.differentiated:
        for base in (2, 10):
            if world.takes("log base", base):
                return entrywise(truediv, logarithm, math.log(base), world.takes)
    return logarithm


def _is_entry(call: Term) -> bool:
    """Whether this is like `S(x_i)`."""
    return (
        len(call.arguments) == 1
        and not call.subs
        and bare(call.arguments[0]).is_variable
        and bool(bare(call.arguments[0]).subs)
    )


def _at_other_point(world: World, definition: Definition, actual: Term, scope: Scope) -> Value | None:
    """`p(x_i)`, after `p = σ(w x)`."""
    formal = name(actual.label)
    if actual == formal or formal not in names_in(definition.body):
        return None
    with world.following((definition, actual), definition):
        return world.evaluate(definition.body, Scope({}, {actual.label: Argument(actual, scope, formal)}))


def _for_each_entry(world: World, definition: Definition, call: Term, scope: Scope) -> Array | None:
    """`S(z)` for a whole vector, after `S(x_i) = ...`."""
    if not _is_entry(definition.head):
        return None
    formal, actual = bare(definition.head.arguments[0]), bare(call.arguments[0])
    axes = axes_of(world.evaluate(actual, scope))
    if len(formal.subs) != 1 or len(axes) != 1:
        return None
    given = {formal.label: Argument(actual, scope, name(formal.label))}
    every = [Scope({formal.subs[0].label: Position(at + 1, axes[0])}, given) for at in range(len(axes[0]))]
    with world.following((definition, call), definition):
        return stack([world.evaluate(definition.body, inner) for inner in every], axes[0])


def _guessed(world: World, call: Term) -> Term:
    """A function that is defined in words only may be one of the usual two."""
    label = call.label
    if label == "sigma":
        return call._replace(label="softmax") if world.takes("sigma is softmax") else call
    if len(call.arguments) == 1 and not (
        functions.is_standard(label) or label in functions.LOSS_NAMES or plain_name(label) in STATISTICS
    ):
        for known in ("logistic", "softmax"):
            if world.takes("standard function", label, known):
                return call._replace(label=known)
    return call


def _without_definition(world: World, call: Term, upper: Positions, subs: Positions, scope: Scope) -> Value:
    label, values = call.label, [world.evaluate(part, scope) for part in call.arguments]
    if (
        label == "softmax" and _is_entry(call) and not axes_of(values[0])
    ):  # softmax(x_i) is an entry of softmax(x)
        first = bare(call.arguments[0])
        subs = (position(world, first.subs[-1], scope),)
        values = [world.evaluate(name(first.label, first.upper, first.subs[:-1]), scope)]
    if functions.is_standard(label):
        value = functions.standard(world, label, values)
        picks_entry = label == "softmax" or (label != "sigma" and len(axes_of(value)) >= len(subs))
        return entry_of(value, subs) if picks_entry else value
    if label.startswith("P(") or world.claim.definitions(label)[0]:
        world.doubts[f"{show_name(label.partition('(')[0])} is not defined for these arguments"] = None
    if plain_name(label) in STATISTICS and label not in world.claim.differentiated:
        world.doubts["expectations are not checked"] = None
    return functions.unspecified(world, place_of(label, upper, subs), values)


def _is_given(world: World, label: str) -> bool:
    """Whether the derivative `f'` is to be taken from the document, and not from f."""
    stated = world.claim.definitions(label)[0]
    return bool(stated) and (stated[0].role == "main" or world.takes("as stated", label, stated[0].step.line))


def _slope(world: World, call: Term, scope: Scope) -> Value:
    """`f'(x)`: entry by entry if f acts so, else the Jacobian."""
    point = world.evaluate(call.arguments[0], scope)

    def at(step: float | np.ndarray) -> Value:
        moved = point.like(point.data + step) if isinstance(point, Array) else point + float(step)
        arguments = world.constant(moved), *call.arguments[1:]
        return world.evaluate(name(call.label[:-1], call.upper, call.subs, arguments), scope)

    def difference(step: float | np.ndarray) -> Value:
        above = at(step)
        data = (data_of(above) - data_of(at(-step))) / (2 * STEP)
        return above.like(data) if isinstance(above, Array) else data

    if not isinstance(point, Array) or len(point.axes) != 1:
        return difference(STEP)
    slopes = stack([difference(STEP * unit) for unit in np.eye(len(point.data))], point.axes[0])
    if slopes.data.ndim == 1:
        return slopes
    diagonal = np.diag(slopes.data)
    return point.like(diagonal) if np.allclose(slopes.data, np.diag(diagonal)) else transpose(slopes)
