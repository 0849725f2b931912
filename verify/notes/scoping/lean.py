"""The fewest definitions that link the two sides of a step. Each further one may be a stale meaning."""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

from derive.meaning.spelling import call_brackets, factors_of, stem
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import Key, Name, keys_in, stems_in
from verify.notes.scoping.outline import derivatives_in
from verify.notes.scoping.versions import Version

_DATA = ("x", "y", "t")


def variables_of(sides: Sequence[Node]) -> set[Name]:
    """What the derivatives in them are by: the x of `∂/∂x` and of `f′(x)`."""
    runs = [factors_of(part) for side in sides for part in tree.walk(side)]
    pairs = (pair for run in runs for pair in pairwise(run))
    primed = (
        brackets.body
        for head, after in pairs
        if isinstance(head, tree.Prime) and (brackets := call_brackets(after))
    )
    below = (by for side in sides for _, by in derivatives_in(side))
    free = (by for by in primed if all(stem(by) in stems_in(side) for side in sides))  # no point, as in f′(a)
    return {key.name for by in (*below, *free) for key in keys_in(by)}


def lean(
    versions: Sequence[Version],
    sides: Sequence[Node],
    variables: Collection[Name],
    is_near: Callable[[Version], bool],
) -> list[Version]:
    """Those on the way to a variable of a derivative, and those of the names that only one side has.

    A definition of x, y or t from far away is not on that way: these are mostly data by now.
    """

    def reach(node: Node, among: Collection[Version]) -> set[Key]:
        found, pending = set(keys_in(node)), list(among)
        while new := [v for v in pending if any(map(v.key.covers, found))]:
            pending = [v for v in pending if v not in new]
            found.update(*(keys_in(v.body) for v in new))
        return found

    may_move = [v for v in versions if is_near(v) or v.key.stem.lower() not in _DATA]
    kept = {
        v for v in may_move if v.stepped_letter or any(k.name in variables for k in reach(v.body, may_move))
    }
    while True:
        left, right = (_stems(reach(side, kept)) for side in sides)
        functions = (v for v in versions if v.parameters or f"{v.key.stem}'" in left | right)
        more = {v for v in versions if v.key.stem in left ^ right}
        more.update(v for v in functions if v.key.stem in left | right)
        if more <= kept:
            return [v for v in versions if v in kept and v.key.stem in left | right]
        kept |= more


def essential(versions: Sequence[Version], sides: Sequence[Node]) -> list[Version]:
    """Those that the step is about. Any other name may mean what it likes."""
    return lean(versions, sides, variables_of(sides), lambda _: True)


def _stems(keys: Collection[Key]) -> set[str]:
    return {key.stem for key in keys}
