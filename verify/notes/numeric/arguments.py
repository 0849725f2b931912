"""Function arguments.

They are passed by name, so that a body can index them and a derivative can pass through.
"""

from typing import NamedTuple

from verify.notes.meaning.outline import Definition
from verify.notes.meaning.terms import Term, Unreadable, bare, index, name, names_in
from verify.notes.numeric.arrays import Value
from verify.notes.numeric.positions import entry_of, match, position, positions
from verify.notes.numeric.world import Argument, Scope, World


class Call(NamedTuple):
    arguments: tuple[Term, ...]
    scope: Scope


def bind(world: World, definition: Definition, inner: Scope, call: Call) -> Scope | None:
    """`inner` with the parameters bound, or None if the arguments do not fit them."""
    indices, bound = dict(inner.indices), {}
    formals, actuals = definition.head.arguments, list(map(bare, call.arguments))
    if not formals and not all(actual.is_variable for actual in actuals):
        return None
    for formal, actual in zip(map(bare, formals), actuals, strict=False):
        if not formal.is_variable:  # the 1 of P(y = 1 | x)
            if formal != actual:
                return None
        elif formal == name(formal.label) and formal.label in definition.letters:  # the k of P(y = k | x)
            indices[formal.label] = position(world, actual, call.scope)
        else:
            above, below = len(actual.upper) - len(formal.upper), len(actual.subs) - len(formal.subs)
            if actual.is_variable and min(above, below) >= 0:  # S(z_{nk}) for S(x_i): x is z_n, and i is k
                given = [
                    position(world, item, call.scope) for item in actual.upper[above:] + actual.subs[below:]
                ]
                if not match(world, formal.upper + formal.subs, tuple(given), indices):
                    return None
                actual, formal = (
                    name(actual.label, actual.upper[:above], actual.subs[:below]),
                    name(formal.label),
                )
            uses = {used for used in names_in(definition.body) if used.label == formal.label}
            if (not uses and not actual.is_variable) or (formal.subs and uses - {formal}):
                return None
            bound[formal.label] = Argument(actual, call.scope, formal)
    return Scope(indices, bound, inner.implied)


def parameter(world: World, term: Term, scope: Scope) -> Value:
    """A parameter in a function's body, perhaps with more indices than in the head."""
    actual, outer, formal = scope.arguments[term.label]
    if term == formal:
        return world.evaluate(actual, outer)
    if formal.subs or term.upper[: len(formal.upper)] != formal.upper:
        raise Unreadable("a function's argument does not fit its definition")
    further = name(term.label, term.upper[len(formal.upper) :], term.subs)
    upper, subs = positions(world, further, scope._replace(implied=()))
    if not actual.is_variable:
        return entry_of(world.evaluate(actual, outer), upper + subs)
    letters = {f"{at}'": item for at, item in enumerate(upper + subs)}
    added = tuple(map(index, letters))
    longer = name(actual.label, actual.upper + added[: len(upper)], actual.subs + added[len(upper) :])
    return world.evaluate(longer, outer._replace(indices={**outer.indices, **letters}))
