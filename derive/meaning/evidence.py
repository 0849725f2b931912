"""What the text as a whole shows about its names: which have indices, labels, layers or steps."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress

from derive.core.names import python_name
from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.census import Census
from derive.meaning.spelling import Written, joined, label, letter, letters_in, unbracketed, written
from derive.syntax import parse, tree
from derive.syntax.tree import Node


def spelled(stem: str, below: Sequence[Node], above: Sequence[Node]) -> str:
    """The LaTeX of a name with these labels."""
    if not (below or above):
        return stem
    tag = f"_{{{label(below[0]) if len(below) == 1 else joined(list(below))}}}" if below else ""
    return stem + tag + (f"^{{{''.join(map(_mark, above))}}}" if above else "")


def _mark(script: Node) -> str:
    if isinstance(script, tree.Group):
        return f"{script.bracket}{label(script.body)}{')' if script.bracket == '(' else ']'}"
    return str(label(script))


class Evidence:
    """What the text as a whole shows about its names."""

    def __init__(self, census: Census, wanted: Sequence[str]) -> None:
        self.census = census
        self.sizes: set[str] = set()
        self.heads: list[Written] = []  # the left sides
        self.labelled: set[str] = set()  # names that are defined or declared with their labels
        self.counts: dict[str, set[int]] = defaultdict(set)  # how many indices were seen below each name
        self.ranks: dict[str, int] = {}  # as declared
        self.layered: set[str] = set()  # stems that have an index above
        self.from_zero: set[str] = set()  # stems whose entries some sum counts from 0
        self.stepped: set[str] = set()  # defined stems that are used a step away
        self.parameters: set[str] = set()
        self.entry_functions: set[str] = set()  # S(x_i), which is entry i of S(x)
        self.fixed_letters: set[str] = set()  # the t of a wanted h_{t-1}, which makes it one step's name
        self._zero_letters, self._wanted = census.starts_at_zero(), set(wanted)
        for text in wanted:
            with suppress(FormulaError):
                self._want(written(parse(text)))

    def _want(self, name: Written | None) -> None:
        """Asking for `h_{t-1}` makes it a name, and its t no index."""
        scripts = [*name.below, *map(unbracketed, name.above)] if name else []
        if name and all(map(label, scripts)):
            self._wanted.add(python_name(self.whole(name)))
            self.fixed_letters.update(
                *(letters_in(script) for script in scripts if isinstance(script, tree.Add))
            )

    def is_wanted(self, name: str) -> bool:
        return bool(self._wanted) and not self._wanted.isdisjoint(
            (python_name(name), python_name(name).rstrip("_"))
        )

    @staticmethod
    def whole(name: Written) -> str:
        return spelled(name.stem, name.below, name.above)

    def note_indices(self, name: Written, bound: Collection[str]) -> None:
        """`z_{ni}` shows that z has two indices, if n and i are bound."""
        moving = [not letters_in(piece).isdisjoint(bound) for piece in name.below]
        scripts = [piece for piece, moves in zip(name.below, moving, strict=True) if moves]
        if scripts and not spells_a_word(name.below, bound):
            first = moving.index(True)
            self.counts[spelled(name.stem, name.below[:first], ())].add(len(moving) - first)
            are_numbers = first and all(isinstance(piece, tree.Number) for piece in name.below[:first])
            if are_numbers and (name.stem, len(moving)) in self._letter_counts(name.stem):
                self.counts[name.stem].add(len(moving))
            if self._zero_letters and any(letters_in(piece) & self._zero_letters for piece in name.below):
                self.from_zero.add(name.stem)
        for mark in name.above:
            if isinstance(mark, tree.Group) and not letters_in(mark).isdisjoint(bound):
                self.layered.add(name.stem)
                scripts.append(mark.body)
        for script in scripts:
            if isinstance(script, tree.Add) and any(head.stem == name.stem for head in self.heads):
                self.stepped.add(name.stem)

    def _letter_counts(self, stem: str) -> set[tuple[str, int]]:
        names = [*(use.name for use in self.census.by_stem.get(stem, ())), *self.heads]
        return {(name.stem, len(name.below)) for name in names if all(map(letter, name.below))}

    def note_defined(self, head: Written, letters: Collection[str]) -> None:
        """`W_1 = ...` shows that W_1 is a name, unless it is one step of a W_t."""
        below = [piece for piece in head.below if letters_in(piece).isdisjoint(letters)]
        above = [mark for mark in head.above if letters_in(mark).isdisjoint(letters)]
        is_one_entry = len(head.below) in self.counts.get(head.stem, ()) and (
            head.stem in self.stepped
            or any(h.stem == head.stem and all(map(letter, h.below)) for h in self.heads)
        )
        is_one_layer = head.stem in self.layered and head.stem in self.stepped
        if not (below and is_one_entry and not all(map(letter, below))) and not (above and is_one_layer):
            self.labelled.add(spelled(head.stem, below, above))


def spells_a_word(pieces: Sequence[Node], bound: Collection[str]) -> bool:
    """`_{in}` or `_{true}`, of which some letter happens to be an index here."""
    names = [letter(piece) for piece in pieces]
    if len(names) < 2 or not all(names) or all(name in bound for name in names):
        return False
    return "".join(map(str, names)) in habits.LABEL_WORDS or (
        len(names) > 2 and sum(n in bound for n in names) < len(names) - 1
    )
