"""Names that the document does not define: well-known ones such as δ and I, sizes, and plain inputs."""

import math
from itertools import product

import numpy as np

from verify.notes.meaning.ranks import is_capital
from verify.notes.meaning.terms import Unreadable, index, name, node, number, total
from verify.notes.numeric.arrays import Array, Value
from verify.notes.numeric.axes import Axis
from verify.notes.numeric.choosing import definitions_for
from verify.notes.numeric.inputs import input_entry
from verify.notes.numeric.positions import canonical, is_sampled
from verify.notes.numeric.world import TOP, Place, World

_ALWAYS_SCALAR = ("epsilon", "eta", "alpha", "lambda")
_SMALL_SIZES = {str(size) for size in range(1, 13)}


def implied_value(world: World, label: str, place: Place) -> Value | None:
    """What a name means by convention, if anything."""
    if (value := _standard_array(world, label, place)) is not None:
        return value
    claim = world.claim
    if place.subs:
        return None
    if label.startswith("bar:") and label[4:] in claim.indexed and not world.takes("undefined", label):
        entry = name(label[4:], subs=[index("i")])  # x̄ is the mean of the x_i
        return world.evaluate(node("divide", total("i", entry), total("i", number(1))), TOP)
    if not (place.upper or label in claim.differentiated or claim.ranks.likely[label]):
        if label in ("pi", "e") and not world.takes("undefined", label):
            return getattr(math, label)
        if label in claim.outline.notation.sizes:
            world.sizes_as_numbers.add(label)
            return float(len(size_axis(world, label)))
        if label in world.free:
            world.traits.add("leak")
            return float(world.free_position(label).value)
    if label in claim.outline.notation.functions and ("unrelated", label) not in world.reading:
        calls = [use for use in claim.outline.uses_around(label, claim.step.number, 6) if use.arguments]
        if (
            calls
            and not claim.is_defined(label)
            and (label not in claim.variables or calls[0] in claim.parts)
        ):
            return world.evaluate(calls[0], TOP)  # the c of ∂c/∂x, next to c(x)
    return None


def _standard_array(world: World, label: str, place: Place) -> Value | None:
    claim, subs = world.claim, place.subs
    if label == "delta" and subs and len(place.upper + subs) == 2:
        is_layered = any(("delta", 0, letter) in world.outline.written_with for letter in ("l", "L", "ell"))
        if not (place.upper and is_layered) and not world.takes("plain delta"):
            world.axes[("delta", "upper", 0) if place.upper else ("delta", 1)].join(world.axes["delta", 0])
            return float((place.upper + subs)[0] == subs[-1])
    if label in ("1", "1_N"):
        is_matrix = label == "1" and claim.has_ones_matrix != world.takes("ones matrix")
        axes = tuple(world.axes[label, level] for level in range(1 + is_matrix))
        return Array(np.ones(list(map(len, axes))), axes, world.takes("rows"))
    if label.partition("_")[0] == "I":
        axis = world.axes["I", 0]
        if not subs and not world.takes("undefined", label):
            return Array(np.eye(len(axis)), (axis, axis))
        if len(subs) == 2 and world.takes("identity"):
            return float(subs[0] == subs[1])
    if label == "e" and len(subs) == 1 and claim.ranks.has_arrays and not world.takes("undefined", label):
        axis = world.axes["e", 0]
        return Array(np.eye(len(axis))[(int(subs[0]) - 1) % len(axis)], (axis,))
    return None


def size_axis(world: World, letter: str) -> Axis:
    """The axis that a letter such as C counts. In a worked example, `C = 4` fixes its length."""
    axis = world.axes["size", letter]
    for definition in definitions_for(world, letter, (0, 0, False))[:1]:
        if definition.body.kind == "number" and definition.body.label in _SMALL_SIZES:
            axis.join(Axis(int(definition.body.label), is_fixed=True))
    return axis


def random_value(world: World, label: str, place: Place) -> Value:
    kept, given = place.label, len(place.subs)
    if ("rank", kept) not in world.memo:
        world.memo["rank", kept] = _rank(world, label, given)
    rank = max(world.memo["rank", kept], given)
    if rank - given > 2:
        raise Unreadable("arrays with more than two axes are not supported")
    axes = tuple(world.axes[kept, level] for level in range(given, rank))
    is_row = bool(axes) and world.takes("rows")
    if label in world.claim.ranks.shapes and ("one column",) not in world.reading:
        first, declared = world.claim.ranks.shapes[label]
        is_row = is_row or declared[:1] == ("1",)
        sizes = [size for size in declared if size != "1"][
            :: -1 if ("transposed", kept) in world.reading else 1
        ]
        for level, size in enumerate(sizes, first):
            if size and first + len(sizes) == rank:
                world.axes[kept, level].join(world.axes["size", size])
    if not axes:
        return input_entry(world, place)
    data = np.array([input_entry(world, entry) for entry in entries(place, axes)])
    return Array(data.reshape([len(axis) for axis in axes]), axes, is_row)


def entries(place: Place, axes: tuple[Axis, ...]) -> list[Place]:
    every = product(*[range(1, len(axis) + 1) for axis in axes])
    return [Place(place.label, place.upper, place.subs + rest) for rest in every]


def _rank(world: World, label: str, given: int) -> int:
    """How many subscripts an entry of this input has, under the reading."""
    claim, ranks, kept = world.claim, world.claim.ranks, canonical(world, label)
    twins = {label, kept} | {other for other in sorted(claim.labels) if canonical(world, other) == kept}
    lift = ("stacked",) in world.reading and is_sampled(world, kept)
    likely, least = (
        max(max(table[twin], table[twin + "^"] + lift) for twin in twins)
        for table in (ranks.likely, ranks.least)
    )
    if not likely and label in _ALWAYS_SCALAR:
        return 0
    declared = max(ranks.declared[twin] for twin in twins)
    has_columns = any(sizes[1:] == ("1",) for _, sizes in ranks.shapes.values())
    if declared and not has_columns and world.takes("one column"):
        likely = max(likely - 1, min(least, max(given, 1)))
    else:
        least = max(least, declared)
    is_vector = likely > ranks.most_subscripts[kept] and not is_capital(label)
    others = [likely + 1] if not is_vector and (ranks.has_arrays or name(label) in claim.parts) else []
    allowed = range(max(least, given), max(given, ranks.most_subscripts[kept]) + 3)
    return next(
        (rank for rank in [*others, likely - 1] if rank in allowed and world.takes("rank", kept, rank)),
        likely,
    )
