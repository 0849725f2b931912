"""Indices: their values, what a name's scripts come to, and how a definition's indices match them."""

from verify.notes.meaning.ranks import is_capital, is_sample, small_twin
from verify.notes.meaning.terms import Term, Unreadable
from verify.notes.numeric.arrays import Array, Value, from_data
from verify.notes.numeric.inputs import class_number
from verify.notes.numeric.world import Place, Position, Scope, Skip, World

Positions = tuple[Position, ...]
SAMPLE_LETTERS = "injkm"


def position(world: World, term: Term, scope: Scope) -> Position:
    kind, label, parts = term
    if kind == "index":
        return scope.indices.get(label) or world.free_position(label)
    if kind == "number" and label.isdecimal():
        return Position(int(label))
    if kind == "shift":
        value, axis, _ = position(world, parts[0], scope)
        if axis and value + int(label) > len(axis) and parts[0].label not in scope.indices:
            raise Skip
        return Position(value + int(label), axis)
    if term.is_variable and not term.upper and not term.subs:
        return position(world, Term("index", label), scope)
    if term.is_variable:
        upper, subs = (tuple(position(world, item, scope).value for item in part.parts) for part in parts[:2])
        return class_number(world, Place(label, upper, subs))
    raise Unreadable("an index is not understood")


def place_of(label: str, upper: Positions, subs: Positions) -> Place:
    return Place(label, tuple([item.value for item in upper]), tuple([item.value for item in subs]))


def canonical(world: World, label: str) -> str:
    """The name under which values are kept: `X` is the matrix of the `x_{ij}` if the reading says so."""
    key = "canonical", label
    if key not in world.memo:
        small = small_twin(label)
        is_twin = is_capital(label) and small in world.claim.labels
        world.memo[key] = small if is_twin and world.takes("capitals") else label
    return str(world.memo[key])


def scripts(world: World, term: Term) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
    """The upper indices and the subscripts. A reading may take `x^{(i)}` for the i-th row of x."""
    upper, subs = term.parts[0].parts, term.parts[1].parts
    if (
        upper
        and (is_sample(upper) or upper[-1].kind == "number" and is_sampled(world, term.label))
        and world.takes("stacked")
    ):
        return upper[:-1], (upper[-1], *subs)
    return upper, subs


def is_sampled(world: World, label: str) -> bool:
    return any((label, 0, letter) in world.outline.written_with for letter in SAMPLE_LETTERS)


def positions(world: World, term: Term, scope: Scope) -> tuple[Positions, Positions]:
    """The values of a name's scripts, with those that its context implies."""
    written = scripts(world, term)
    upper = tuple([position(world, item, scope) for item in written[0]]) if written[0] else ()
    subs = tuple([position(world, item, scope) for item in written[1]]) if written[1] else ()
    if world.claim.has_zero_index and subs and world.takes("from zero"):
        subs = tuple(sub if sub.axis else Position(sub.value + 1) for sub in subs)
    for level, extra in scope.implied:
        is_usual = (term.label, level, extra.letter) in world.outline.written_with or (
            level == 0 and not extra.letter and is_sampled(world, term.label)
        )
        if (is_usual or world.claim.is_defined(term.label)) and all(
            p.letter != extra.letter for p in upper + subs
        ):
            if level == 0 and not (upper and is_sample(term.upper)) and ("stacked",) not in world.reading:
                upper += (extra,)
            elif level == 1:
                subs = (extra, *subs)
    return upper, subs


def match(world: World, formals: tuple[Term, ...], actuals: Positions, bound: dict[str, Position]) -> bool:
    """Bind the letters among `formals`, and say whether the fixed ones agree."""
    for formal, actual in zip(formals, actuals, strict=False):
        if formal.kind == "shift":
            formal, actual = formal.parts[0], Position(actual.value - int(formal.label), actual.axis)
        if formal.kind == "number":
            if actual.value != int(formal.label) + (("from zero",) in world.reading):
                return False
        elif formal.kind != "index":
            return False
        elif not formal.label.islower():
            if not actual.axis or actual.value != world.free_position(formal.label).value:
                return False
            actual.axis.join(world.axes["size", formal.label])
        elif actual.axis and not 1 <= actual.value <= len(actual.axis) or actual.value < 1:
            return False  # a recursion over layers ends here
        elif (
            bound.setdefault(formal.label, Position(actual.value, actual.axis, formal.label)).value
            != actual.value
        ):
            return False
    return True


def entry_of(value: Value, subs: Positions) -> Value:
    if not subs:
        return value
    if not isinstance(value, Array) or len(subs) > len(value.axes):
        raise Unreadable("something has more subscripts than axes")
    for sub, axis in zip(subs, value.axes, strict=False):
        axis.join(sub.axis or axis)
        if not 1 <= sub.value <= len(axis):
            raise Skip
    return from_data(value.data[tuple(sub.value - 1 for sub in subs)], value.axes[len(subs) :])
