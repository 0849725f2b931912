"""The value of a name: from an argument, a definition, a standard meaning, or the random inputs."""

import math
from itertools import product

import numpy as np

from verify.notes.meaning.outline import Definition
from verify.notes.meaning.terms import Term, Unreadable, bare, name, names_in
from verify.notes.numeric import functions
from verify.notes.numeric.arrays import Array, Value, axes_of, data_of, from_data, stack, transpose
from verify.notes.numeric.axes import Axis
from verify.notes.numeric.choosing import definitions_for, line_of
from verify.notes.numeric.folding import with_nudged_names
from verify.notes.numeric.inputs import input_entry
from verify.notes.numeric.positions import Positions, canonical, entry_of, is_sampled, match, position, positions, scripts
from verify.notes.numeric.unspecified import response
from verify.notes.numeric.world import TOP, Argument, Place, Position, Scope, World

STEP = 1e-4  # of central differences; errors are near 1e-8 for first and second derivatives alike
_MOST_NESTED = 60


def evaluate_name(world: World, term: Term, scope: Scope) -> Value:
    label, (upper_list, sub_list, arguments) = term.label, term.parts
    if label in scope.arguments and not arguments.parts:
        return _parameter(world, term, scope)
    if label in scope.indices and not (upper_list.parts or sub_list.parts or arguments.parts):
        return float(scope.indices[label].value)
    upper, subs = positions(world, term, scope)
    if arguments.parts:
        return _call(world, term, upper, subs, scope)
    return _viewed(world, label, subs, stored(world, label, upper, subs))


def _viewed(world: World, label: str, subs: Positions, value: Value) -> Value:
    """Values are kept with the first subscript along rows. A whole matrix may be meant the other way round."""
    return transpose(value) if not subs and is_flipped(world, label, value) else value


def is_flipped(world: World, label: str, value: Value) -> bool:
    if len(axes_of(value)) != 2:
        return False
    kept = canonical(world, label)
    is_indexed = kept in world.claim.indexed or ("stacked",) in world.reading and is_sampled(world, kept)
    return is_indexed and world.takes("transposed", kept)


def _parameter(world: World, term: Term, scope: Scope) -> Value:
    actual, outer, formal = scope.arguments[term.label]
    if term == formal:
        return world.evaluate(actual, outer)
    if formal.subs or term.upper[: len(formal.upper)] != formal.upper:
        raise Unreadable("a function's argument does not fit its definition")
    term = name(term.label, term.upper[len(formal.upper) :], term.subs)
    upper, subs = positions(world, term, scope._replace(implied=()))
    if actual.is_variable:
        letters = {f"{at}'": item for at, item in enumerate(upper + subs)}
        added = [Term("index", letter) for letter in letters]
        longer = name(actual.label, (*actual.upper, *added[: len(upper)]), (*actual.subs, *added[len(upper) :]))
        return world.evaluate(longer, outer._replace(indices={**outer.indices, **letters}))
    return entry_of(world.evaluate(actual, outer), upper + subs)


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
    kept, layer, axes = canonical(world, label), world.layer, world.axes
    for level, item in enumerate(upper):
        if item.axis is not None:
            item.axis.join(axes[kept, "upper", level])
    for level, item in enumerate(subs):
        if item.axis is not None:
            item.axis.join(axes[kept, level])
    place = Place(kept, tuple([item.value for item in upper]), tuple([item.value for item in subs]))
    if kept in layer.held and layer.below:
        with world.on(layer.below):
            return stored(world, label, upper, subs)
    key = "input", label, place
    if key not in layer.unmoved:
        if (value := _defined(world, label, upper, subs, place, (), TOP)) is not None:
            return value
        if (value := _standard_value(world, label, place)) is not None:
            return value
        if (call := _usual_call(world, label, place)) is not None:
            return world.evaluate(call, TOP)
        layer.unmoved[key] = _input(world, label, place)
    value = layer.unmoved[key]
    if layer.nudges and label in world.claim.variables:
        changes = [response(world, label, entry) for entry in _entries(place, axes_of(value))]
        value = value.like(value.data + np.reshape(changes, value.data.shape)) if isinstance(value, Array) else value + changes[0]
    return _nudged(world, place, value)


def _nudged(world: World, place: Place, value: Value) -> Value:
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
        elif isinstance(value, Array):
            value = value.like(value.data.copy())
            if all(0 <= at < length for at, length in zip(rest, value.data.shape, strict=True)):
                value.data[rest] += step
        else:
            value += step
    return value


def _defined(world: World, label: str, upper: Positions, subs: Positions, place: Place, arguments: tuple[Term, ...], scope: Scope) -> Value | None:
    for definition in definitions_for(world, label, (len(upper), len(subs), bool(arguments))):
        if (len(upper), len(subs)) in definition.other_forms:
            continue
        formal_upper, formal_subs = scripts(world, definition.head)
        bound: dict[str, Position] = {}
        missing = len(formal_subs) - len(subs)
        if missing > 0 and formal_subs[len(subs)].kind == "index" and not world.takes("same letters", label):
            formal_subs, is_stacked = formal_subs[: len(subs)], True
        else:
            is_stacked = False
        skipped = max(len(formal_subs) - len(subs), 0)
        if any(formal.kind == "number" for formal in (*formal_upper[len(upper) :], *formal_subs[:skipped])):
            if not (definition.is_value and not subs and len(formal_subs) == 1):
                continue
            is_stacked, formal_subs = True, ()
        if not match(world, formal_upper, upper, bound) or not match(world, formal_subs[skipped:], subs, bound):
            continue
        if is_stacked:
            axis = world.axes[place.label, len(subs)]
            every = [(*subs, Position(at, axis)) for at in range(1, len(axis) + 1)]
            if arguments:
                return stack([_call(world, name(label, arguments=arguments), upper, item, scope) for item in every], axis, world.takes("rows"))
            return stack([stored(world, label, upper, item) for item in every], axis, world.takes("rows"))
        implied = tuple((0, extra) for extra in upper[len(formal_upper) :])
        value = _expanded(world, definition, Scope(bound, {}, implied), place, subs[len(formal_subs) - skipped :], arguments, scope)
        if value is not None:
            return value
    return None


def _expanded(world: World, definition: Definition, inner: Scope, place: Place, extra: Positions, arguments: tuple[Term, ...], scope: Scope) -> Value | None:
    """The body's value, indexed by the subscripts that the definition does not have. None if it does not apply."""
    key = definition, place.upper, place.subs[: len(place.subs) - len(extra)], arguments, len(world.layer.nudges)
    if key in world.expanding:
        world.doubts["its definitions are circular"] = None
        return None
    if len(world.expanding) > _MOST_NESTED:
        raise Unreadable(f"its definitions nest more than {_MOST_NESTED} deep")
    if arguments and (bound := _bind(world, definition, inner, arguments, scope)) is None:
        return None
    inner = bound if arguments and bound else inner
    if definition.letters:
        world.traits.add("leak")
    world.used[definition] = None
    world.expanding.add(key)
    try:
        value = world.evaluate(with_nudged_names(world, definition), inner)
        if not definition.head.subs:
            value = _viewed(world, definition.head.label, (), value)
        if len(extra) > len(axes_of(value)) and not definition.is_value:  # defined for one example, used for many
            inner = inner._replace(implied=(*inner.implied, (1, extra[0])))
            value, extra = world.evaluate(definition.body, inner), extra[1:]
    finally:
        world.expanding.discard(key)
    if arguments:
        return entry_of(value, extra)
    for level, axis in enumerate(axes_of(value), len(place.subs) - len(extra)):
        axis.join(world.axes[place.label, level])
    return _nudged(world, place, entry_of(value, extra))


def _bind(world: World, definition: Definition, inner: Scope, arguments: tuple[Term, ...], scope: Scope) -> Scope | None:
    indices, bound = dict(inner.indices), {}
    formals = definition.head.arguments
    if not formals and not all(bare(actual).is_variable for actual in arguments):
        return None
    for formal, actual in zip(map(bare, formals), map(bare, arguments), strict=False):
        if formal.kind != "name" or formal.arguments:
            if formal != actual:
                return None
        elif formal.label in world.outline.notation.indices and not formal.upper and not formal.subs:
            indices[formal.label] = position(world, actual, scope)
        else:
            if actual.is_variable and len(actual.upper) >= len(formal.upper) and len(actual.subs) >= len(formal.subs):
                kept = len(actual.upper) - len(formal.upper), len(actual.subs) - len(formal.subs)
                given = tuple(position(world, item, scope) for item in (*actual.upper[kept[0] :], *actual.subs[kept[1] :]))
                if not match(world, (*formal.upper, *formal.subs), given, indices):
                    return None
                actual, formal = name(actual.label, actual.upper[: kept[0]], actual.subs[: kept[1]]), name(formal.label)
            uses = {used for used in names_in(definition.body) if used.label == formal.label}
            if (not uses and not actual.is_variable) or (formal.subs and uses - {formal}):
                return None
            bound[formal.label] = Argument(actual, scope, formal)
    return Scope(indices, bound, inner.implied)


def _call(world: World, term: Term, upper: Positions, subs: Positions, scope: Scope) -> Value:
    label, arguments = term.label, term.arguments
    place = Place(label, tuple([item.value for item in upper]), tuple([item.value for item in subs]))
    value = _called(world, term, upper, subs, place, scope)
    if any(target.label == label for target, _ in world.layer.nudges):
        return _nudged(world, call_place(world, term, scope), value)
    return value


def call_place(world: World, term: Term, scope: Scope) -> Place:
    """A call is told apart from others of the same function by the value of its first argument."""
    upper, subs = (tuple(item.value for item in items) for items in positions(world, term, scope))
    mark = round(float(np.sum(data_of(world.evaluate(term.arguments[0], scope)))), 9)
    return Place(term.label, upper, (*subs, mark))


def _called(world: World, term: Term, upper: Positions, subs: Positions, place: Place, scope: Scope) -> Value:
    label, arguments, claim = term.label, term.arguments, world.claim
    first = bare(arguments[0])
    if label.endswith("'") and not _is_given(world, label):
        return _slope(world, term, scope)
    if label in ("exp", "log"):
        return entry_of(functions.standard(world, label, [world.evaluate(part, scope) for part in arguments]), subs)
    is_entry = first.is_variable and bool(first.subs) and not subs and len(arguments) == 1
    own = definitions_for(world, label, (len(upper), len(subs), True))
    if own and not own[0].head.arguments and all(bare(part).is_variable for part in arguments):  # L(w) after L = ...
        given = positions(world, first, scope)[1] if is_entry and own[0].head.subs else subs
        return stored(world, label, upper, given)
    if own and own[0].head.arguments and not subs and (formal := bare(own[0].head.arguments[0])).is_variable and len(formal.subs) == 1 and not is_entry:
        whole = world.evaluate(first, scope)  # S(z), after S(x_i) = ...
        if len(axes_of(whole)) == 1 and isinstance(whole, Array):
            given = {formal.label: Argument(first, scope, name(formal.label))}
            every = [Scope({formal.subs[0].label: Position(at + 1, whole.axes[0])}, given) for at in range(len(whole.data))]
            return stack([world.evaluate(own[0].body, inner) for inner in every], whole.axes[0])
    value = _defined(world, label, upper, subs, place, arguments, scope)
    if value is not None:
        return value
    if ("unrelated", label) in world.reading:
        return stored(world, label, upper, subs)
    label = _standard_meaning(world, label, len(arguments)) if not own else label
    if label == "softmax" and is_entry and not isinstance(world.evaluate(first, scope), Array):
        subs = (position(world, first.subs[-1], scope),)
        arguments = (name(first.label, first.upper, first.subs[:-1]),)
    values = [world.evaluate(part, scope) for part in arguments]
    if functions.is_standard(label):
        if label == "softmax" or len(axes_of(values[0])) >= len(subs) > 0 and label != "sigma":
            return entry_of(functions.standard(world, label, values), subs)
        return functions.standard(world, label, values)
    if label.startswith("P(") or claim.definitions(label)[0]:
        world.doubts[f"{label.partition('(')[0]} is not defined for these arguments"] = None
    return functions.unspecified(world, (label, place.upper, place.subs), values)


def _standard_meaning(world: World, label: str, count: int) -> str:
    if label == "sigma":
        return "softmax" if world.takes("sigma is softmax") else label
    if count == 1 and not functions.is_standard(label) and label not in functions.LOSS_NAMES:
        return next((known for known in ("logistic", "softmax") if world.takes("standard function", label, known)), label)
    return label


def _is_given(world: World, label: str) -> bool:
    """Whether the derivative `f'` is to be taken from the document, and not from f."""
    stated = world.claim.definitions(label)[0]
    if not stated:
        return False
    return stated[0].role == "main" or world.takes("as stated", label, line_of(stated[0]))


def _slope(world: World, term: Term, scope: Scope) -> Value:
    """`f'(x)`: entry by entry if f acts so, else the Jacobian."""
    point = world.evaluate(term.arguments[0], scope)
    inner = Term("name", term.label[:-1], term.parts)

    def at(step: float | np.ndarray) -> Value:
        moved = from_data(data_of(point) + step, axes_of(point), isinstance(point, Array) and point.is_row)
        return world.evaluate(inner.with_part(2, term.parts[2].with_part(0, Term("known", moved))), scope)  # type: ignore[arg-type]

    def difference(step: float | np.ndarray) -> Value:
        above = at(step)
        data = (data_of(above) - data_of(at(-step))) / (2 * STEP)
        return above.like(data) if isinstance(above, Array) else data

    if len(axes_of(point)) != 1:
        return difference(STEP)
    axis = axes_of(point)[0]
    slopes = stack([difference(STEP * unit) for unit in np.eye(len(axis))], axis)
    if slopes.data.ndim == 2 and np.allclose(slopes.data, np.diag(np.diag(slopes.data))):
        return Array(np.diag(slopes.data), (axis,), isinstance(point, Array) and point.is_row)
    return transpose(slopes) if slopes.data.ndim == 2 else slopes


def _usual_call(world: World, label: str, place: Place) -> Term | None:
    claim = world.claim
    if not place.subs and label in claim.outline.notation.functions and ("unrelated", label) not in world.reading:
        calls = [use for use in claim.outline.uses_around(label, claim.step.number, 6) if use.kind == "name" and use.arguments]
        if calls and not claim.is_defined(label) and (label not in claim.variables or calls[0] in claim.parts):  # the c of ∂c/∂x, after c(x)
            return calls[0]
    return None


def _entries(place: Place, axes: tuple[Axis, ...]) -> list[Place]:
    every = product(*[range(1, len(axis) + 1) for axis in axes])
    return [Place(place.label, place.upper, place.subs + rest) for rest in every]


def _input(world: World, label: str, place: Place) -> Value:
    claim, kept = world.claim, place.label
    count = _rank(world, label, place) - len(place.subs)
    axes = tuple(world.axes[kept, len(place.subs) + level] for level in range(count))
    is_row = bool(axes) and world.takes("rows")
    if (shape := claim.ranks.shapes.get(label)) and ("one column",) not in world.reading:
        sizes = [size for size in shape[1] if size != "1"]
        is_row = is_row or shape[1][:1] == ("1",)
        for level, size in enumerate(sizes if ("transposed", kept) not in world.reading else sizes[::-1], shape[0]):
            if size and len(sizes) + shape[0] == len(place.subs) + count:
                world.axes[kept, level].join(world.axes["size", size])
    data = [input_entry(world, entry) for entry in _entries(place, axes)]
    return Array(np.reshape(data, list(map(len, axes))), axes, is_row) if axes else data[0]


def _rank(world: World, label: str, place: Place) -> int:
    ranks, kept, given = world.claim.ranks, place.label, len(place.subs)
    if ("rank", kept) not in world.memo:
        twins = {label, kept} | {other for other in world.claim.labels if canonical(world, other) == kept}
        lifted = ("stacked",) in world.reading and is_sampled(world, kept)
        likely, least = (
            max(max(table[twin], table[twin + "^"] + lifted) for twin in twins) for table in (ranks.likely, ranks.least)
        )
        declared = max(ranks.declared[twin] for twin in twins)
        is_column = any(sizes[1:] == ("1",) for _, sizes in ranks.shapes.values())
        if declared and not is_column and world.takes("one column"):
            likely = max(likely - 1, least)
        else:
            least = max(least, declared)
        may_be_more = ranks.has_arrays or name(label) in world.claim.parts
        others = [rank for rank in (likely + may_be_more, likely - 1) if rank != likely and max(least, given) <= rank <= max(given, ranks.most_subscripts[kept]) + 2]
        if ranks.is_scalar(label) and not likely and label in ("epsilon", "eta", "alpha", "lambda"):
            others = []
        world.memo["rank", kept] = next((rank for rank in others if world.takes("rank", kept, rank)), likely)
    rank = max(int(world.memo["rank", kept]), given)
    if rank - given > 2:
        raise Unreadable("arrays with more than two axes are not supported")
    return rank


def _standard_value(world: World, label: str, place: Place) -> Value | None:
    claim, subs = world.claim, place.subs
    if label == "delta" and len(subs) + len(place.upper) == 2 and subs and not (place.upper and is_layered(world)) and not world.takes("plain delta"):
        first, second = (*place.upper, *subs)
        world.axes[("delta", "upper", 0) if place.upper else ("delta", 1)].join(world.axes["delta", 0])
        return float(first == second)
    if label in ("1", "1_N"):
        is_matrix = label == "1" and claim.has_ones_matrix != world.takes("ones matrix")
        axes = tuple(world.axes[label, level] for level in range(1 + is_matrix))
        return Array(np.ones(list(map(len, axes))), axes, world.takes("rows"))
    if label.partition("_")[0] == "I" and (not subs) != (len(subs) in (0, 2) and world.takes("identity")):
        axis = world.axes["I", 0]
        return float(subs[0] == subs[1]) if subs else Array(np.eye(len(axis)), (axis, axis))
    if label == "e" and len(subs) == 1 and claim.ranks.has_arrays and not world.takes("undefined", label):
        axis = world.axes["e", 0]
        return Array(np.eye(len(axis))[(int(subs[0]) - 1) % len(axis)], (axis,))
    if subs or place.upper or label in claim.differentiated or claim.ranks.likely[label]:
        return None
    if label in ("pi", "e") and not world.takes("undefined", label):
        return getattr(math, label)
    if label in claim.outline.notation.sizes:
        world.sizes_as_numbers.add(label)
        return float(len(size_axis(world, label)))
    if label in world.free:
        world.traits.add("leak")
        return float(world.free_position(label).value)
    return None


def is_layered(world: World) -> bool:
    return any(("delta", 0, letter) in world.outline.written_with for letter in ("l", "L", "ell"))


def size_axis(world: World, letter: str) -> Axis:
    axis = world.axes["size", letter]
    for definition in definitions_for(world, letter, (0, 0, False))[:1]:
        if definition.body.kind == "number" and definition.body.label in list(map(str, range(1, 13))):
            axis.join(Axis(int(definition.body.label), is_fixed=True))
    return axis
