"""The fewest definitions that link the two sides of a step. Each further one may be a stale meaning."""

from collections.abc import Callable, Collection, Sequence

from derive.syntax.tree import Node
from verify.notes.scoping.forms import Key, keys_in
from verify.notes.scoping.versions import Version

Name = tuple[str, ...]
_DATA = ("x", "y", "t")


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
        more = {
            v for v in versions if v.key.stem in left ^ right or (v.parameters and v.key.stem in left | right)
        }
        if more <= kept:
            return [v for v in versions if v in kept and v.key.stem in left | right]
        kept |= more


def _stems(keys: Collection[Key]) -> set[str]:
    return {key.stem for key in keys}
