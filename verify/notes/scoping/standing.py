"""How each definition has fared in the steps since, which tells whether the text still means it."""

from collections import defaultdict
from collections.abc import Iterable

from derive.meaning.spelling import factors_of
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import differentiated, stems_in
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version


class Standing:
    def __init__(self) -> None:
        self._confirmed: dict[Version, Line] = {}  # by the last step that held, and needed it
        self._answered: dict[Version, set[object]] = defaultdict(set)  # what those steps asked for
        self._doubted: set[Version] = set()  # a step has failed by it since, and was let pass

    def confirm(self, versions: Iterable[Version], left: Node, line: Line) -> None:
        for version in versions:
            self._confirmed[version] = line
            self._answered[version].add(_question(left))
            self._doubted.discard(version)

    def doubt(self, versions: Iterable[Version]) -> None:
        self._doubted.update(versions)

    def last_seen(self, version: Version) -> Line:
        """The last line which shows that the text still means it."""
        return self._confirmed.get(version, version.line)

    def is_doubted(self, version: Version) -> bool:
        return version in self._doubted

    def has_answered(self, version: Version, left: Node | None = None) -> bool:
        """Whether it has given this left side its formula or value, or any."""
        return version in self._confirmed and (left is None or _question(left) in self._answered[version])

    def is_passed_over(self, version: Version, rivals: Iterable[Version]) -> bool:
        """Whether a step has since held by another definition of the name."""
        seen = self.last_seen(version).number
        others = (own for own in rivals if own.line is not version.line and not own.is_equivalent)
        return any(own in self._confirmed and self._confirmed[own].number > seen for own in others)


def _question(left: Node) -> object:
    """The same for dy/dx, ∂y(x)/∂x, y′ and y′(x)."""
    head, *rest = factors_of(left)
    if isinstance(head, tree.Prime) and all(stems_in(own) == {"x"} for own in rest):
        return head.base, tree.Symbol("x")
    of, by = differentiated(left)
    return (factors_of(of)[0], *factors_of(by)[1:]) if of and by else left
