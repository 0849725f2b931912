"""Random values for the names that nothing defines, shaped by the conditions that the reading takes."""

import math
import re
from collections.abc import Hashable
from functools import lru_cache
from hashlib import blake2b

from verify.notes.meaning.ranks import is_capital
from verify.notes.numeric.axes import Axis, Restart
from verify.notes.numeric.world import Place, Position, World

_LABEL_LETTERS = {*"ytqpYTQPI", "label", "labels", "target", "true"}
_POSITIVE = {"epsilon", "sigma", "sigma²", "var", "tau", "T"}
_CLASS_CONDITIONS = ("true class", "other class")


@lru_cache(1 << 16)
def uniform(*key: Hashable) -> float:
    """A number in [0, 1) that depends on the key alone, so that arrays need no size and every run agrees."""
    return int.from_bytes(blake2b(repr(key).encode(), digest_size=6).digest()) / 2**48


def random_entry(world: World, place: Place) -> float:
    sample = world.sample
    value = 0.15 + 0.7 * uniform(sample.seed, place)
    if sample.is_signed and place.label not in _POSITIVE:
        value = math.copysign(2 * value, uniform(sample.seed, place, "sign") - 0.5)
    if sample.is_round:
        return round(value, 1)
    return value / 30 if place.label == "epsilon" and not place.subs else value


@lru_cache(1024)
def may_be_labels(label: str) -> bool:
    return re.split("[_^@']", label)[0] in _LABEL_LETTERS


def class_number(world: World, place: Place) -> Position:
    """The value of a name that is used as an index, such as the y_i of `p_{y_i}`."""
    axis, key = (
        world.axes["classes", place.label],
        ("classes", place.label, len(place.upper) + len(place.subs)),
    )
    if key not in world.memo:
        world.memo[key] = True
        raise Restart
    for letter in world.free:
        for option, offset in (("label", 0), ("other label", 1)):
            if world.takes(option, place.label, letter):
                return Position(_shifted(world, letter, axis, offset), axis)
    return Position(_true_class(world, place, len(axis)), axis)


def input_entry(world: World, place: Place) -> float:
    is_below_diagonal = len(place.subs) == 2 and place.subs[0] > place.subs[1]
    if is_below_diagonal and place.label in world.claim.sandwiched and world.takes("symmetric", place.label):
        world.axes[place.label, 0].join(world.axes[place.label, 1])
        place = place._replace(subs=place.subs[::-1])
    if place not in world.inputs:
        if ("classes", place.label, len(place.upper) + len(place.subs)) in world.memo:
            world.inputs[place] = class_number(world, place).value
        else:
            world.inputs[place] = (
                _label_entry(world, place)
                if may_be_labels(place.label) and not world.claim.is_indexed_by_definition(place.label)
                else random_entry(world, place)
            )
    return world.inputs[place]


def _label_entry(world: World, place: Place) -> float:
    label, _, subs = place
    if world.takes("binary", label):
        world.traits.add("discrete")
        return float(uniform(world.sample.seed, place) < 0.5)
    if not subs:
        return random_entry(world, place)
    last = len(subs) - 1
    for option, along in (("sums to one", last), ("columns sum to one", 0))[
        : 1 + (last > 0 or is_capital(label))
    ]:
        if world.takes(option, label):
            length = len(world.axes[label, along])
            others = [
                place._replace(subs=(*subs[:along], at, *subs[along + 1 :])) for at in range(1, length + 1)
            ]
            weights = [
                round(10 * abs(random_entry(world, other)), None if world.sample.is_round else 12)
                for other in others
            ]
            return weights[(int(subs[along]) - 1) % length] / sum(weights)
    axis = world.axes[label, last]
    if world.takes("one-hot", label):
        world.traits.add("discrete")
        return float(subs[-1] == _true_class(world, place._replace(subs=subs[:-1]), len(axis)))
    for letter in [*world.free, *map(str, range(1, world.claim.highest_literal + 1))]:
        for offset, option in enumerate(_CLASS_CONDITIONS):
            if world.takes(option, label, letter):
                world.traits.add("leak")
                return float(subs[-1] == _shifted(world, letter, axis, offset))
    return random_entry(world, place)


def _shifted(world: World, letter: str, axis: Axis, offset: int) -> int:
    world.traits.add("leak")
    position = Position(int(letter), axis) if letter.isdecimal() else world.free_position(letter)
    axis.join(position.axis or axis)
    return (position.value - 1 + offset) % len(axis) + 1


def _true_class(world: World, example: Place, classes: int) -> int:
    return int(sum(example.upper) + sum(example.subs) + world.sample.seed) % classes + 1
