"""`p(y | x) = ...` defines one density, which is known again by the names of its arguments."""

from derive.meaning.spelling import arguments, call_brackets, factors_of, name_of, side_by_side, stem, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import is_number, is_probability, replaced

_LOGARITHMS = tree.Symbol("log", "operator"), tree.Symbol("ln", "operator")


class Densities:
    def __init__(self) -> None:
        self._formulas: dict[tuple[object, ...], tuple[list[Node], Node]] = {}

    def note(self, left: Node, formula: Node) -> None:
        """If the equation gives a density, or its logarithm."""
        head, *rest = factors_of(left)
        if rest and head in _LOGARITHMS:
            left, formula = side_by_side(rest), tree.NamedCall("exp", (formula,), start=formula.start)
        if not is_probability(left) or is_number(formula):
            return
        key, given = _parts(left)
        if not any(_parts(call)[0] == key for call in _calls(formula)):
            self._formulas[key] = given, self.written_out(formula)

    def written_out(self, node: Node) -> Node:
        """With `p(y_i | x_i)` as the formula for `p(y | x)`, at y_i and x_i."""
        changes: dict[Node, Node] = {}
        for call in _calls(node) if self._formulas else ():
            key, given = _parts(call)
            own, formula = self._formulas.get(key, ([], Node()))
            moved = {old: new for old, new in zip(own, given, strict=False) if old != new}
            if own and all(stem(old) or _stands_whole(old, formula) for old in moved):
                changes[call] = tree.Group("(", replaced(formula, moved), start=call.start)
        return replaced(node, changes)


def _calls(node: Node) -> list[Node]:
    runs = (factors_of(part) for part in tree.walk(node))
    pairs = (side_by_side(run[k : k + 2]) for run in runs for k in range(len(run) - 1))
    return [pair for pair in pairs if isinstance(factors_of(pair)[1], tree.Group) and is_probability(pair)]


def _parts(call: Node) -> tuple[tuple[object, ...], list[Node]]:
    """What tells this density from others, and its arguments."""
    head, rest = factors_of(call)
    brackets = call_brackets(rest)
    pieces = arguments(brackets) if brackets else []
    given = [side for piece in pieces for side in getattr(piece, "members", [piece])]
    plain = (side for side in given if not isinstance(getattr(side, "sup", None), tree.Number))  # no x²
    stems = {side: tree.Symbol(name.stem) for side in plain if (name := written(side))}
    return (name_of(head).lower() or head, replaced(rest, stems)), given  # P and p are one


def _stands_whole(argument: Node, formula: Node) -> bool:
    """Whether the formula has the name of `y_i` with no other index."""
    name = written(argument)
    others = (part for part in tree.walk(formula) if isinstance(part, tree.Script) and part != argument)
    return name is not None and all(
        (own := written(part)) is None or own.stem != name.stem for part in others
    )
