"""Which scripts of a name are labels, which are indices, and which are powers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from derive.meaning import habits
from derive.meaning.choices import Choices, Key, refuse
from derive.meaning.evidence import Evidence, spelled, spells_a_word
from derive.meaning.spelling import Written, bare, is_transpose, label, letter, letters_in, unbracketed
from derive.syntax import tree
from derive.syntax.tree import Node

SQUARED = "^{2}"  # ends a name such as σ², which stands as a whole
_ZERO, _ONE, _TWO = map(tree.Number, "012")


@dataclass(frozen=True)
class Mention:
    """A name as it stands in one place."""

    name: str
    indices: tuple[Node, ...] = ()
    powers: tuple[Node, ...] = ()  # and transposes
    is_bold: bool = False
    brackets: tuple[str, ...] = ()  # around each of the first indices, which were written above


class Sorter:
    def __init__(self, evidence: Evidence, choices: Choices) -> None:
        self.evidence, self.census, self.choices = evidence, evidence.census, choices

    def sort(self, name: Written, node: Node, bound: Collection[str]) -> Mention:
        """`W^{[1]}_{ij}` is the name W^{[1]} with the indices i and j."""
        roles: dict[str, list[Node]] = {"index": [], "label": [], "power": []}
        for mark in name.above:
            roles[self._role_above(name, mark, bound)].append(mark)
        upper, marks, powers = roles.values()
        if not (name.below or upper or marks or self._is_square(name.stem)):
            return Mention(name.stem, (), tuple(powers), name.is_bold)
        below = self._with_stride(name, node, bound) or self._digits_apart(name)
        count = self._label_count(name, below, marks, bound, node)
        if not all(map(label, below[:count])):
            raise refuse("this subscript is neither an index nor a label", below[0])
        whole = spelled(name.stem, below[:count], marks)
        if not marks and self._is_square(whole):
            whole, powers = whole + SQUARED, _of_square(powers)
        indices = (*map(unbracketed, upper), *below[count:])
        if indices and whole in self.evidence.sizes and self.choices.lenient:
            whole = f"{{{whole}}}"  # the counts N_k, beside the size N
        brackets = tuple([mark.bracket if isinstance(mark, tree.Group) else "(" for mark in upper])
        return Mention(whole, indices, tuple(powers), name.is_bold, brackets)

    def _is_square(self, name: str) -> bool:
        r"""Whether `\sigma^2` is defined or asked for as a whole."""
        return name + SQUARED in self.evidence.labelled or (
            self.evidence.is_wanted(name + SQUARED) and not self.evidence.is_wanted(name)
        )

    def _with_stride(self, name: Written, node: Node, bound: Collection[str]) -> tuple[Node, ...]:
        """`x_{2i}` is every second entry of x, but beside `x_{1i}` it is an entry of x_2."""
        match name.below, node:
            case (tree.Number("2") as two, index), tree.Script(_, tree.Juxtaposition()) if (
                letter(index) in bound
            ):
                others = [other.name.below for other in self.census.by_stem.get(name.stem, ())]
                others += [head.below for head in self.evidence.heads if head.stem == name.stem]
            case _:
                return ()
        has_rows = any(len(below) == 2 and below[0] != two for below in others)
        if has_rows or not bare(name.stem).islower() or self.evidence.ranks.get(name.stem, 1) != 1:
            return ()
        ways = {
            "label": f"`{name.stem}_{{2,i}}` for entry i of {name.stem}_2",
            "stride": f"`{name.stem}_{{2i+0}}`",
        }
        is_vector = 1 in self.evidence.counts.get(name.stem, ()) or self.evidence.is_wanted(name.stem)
        if is_vector or self.choices.pick(("subscript", (name.stem, two)), node, ways) == "stride":
            return (tree.Juxtaposition((two, index), start=two.start),)
        return ()

    def _digits_apart(self, name: Written) -> tuple[Node, ...]:
        """`W_{12}` beside `W_{ij}` has two indices."""
        match name.below:
            case (tree.Number(text) as digits,) if re.fullmatch(r"\d\d", text):
                if 2 in self.evidence.counts.get(name.stem, ()) or self.evidence.ranks.get(name.stem) == 2:
                    return tuple(tree.Number(digit, start=digits.start) for digit in text)
        return name.below

    def _role_above(self, name: Written, mark: Node, bound: Collection[str]) -> str:
        """The Q of `W^Q` is a "label", the (i) of `x^{(i)}` an "index", and the n of `x^n` a "power"."""
        evidence = self.evidence
        key: Key = "superscript", (name.stem, mark)
        if isinstance(mark, tree.Group) and mark.bracket in ("(", "["):
            return self._role_of_bracket(name, mark, bound)
        if isinstance(mark, tree.Number) and mark.text.isdigit():
            return self._role_of_number(name, mark)
        is_compound = isinstance(mark, tree.Number | tree.Juxtaposition | tree.Script)
        if is_transpose(mark) or is_compound or not label(mark):
            return "power"
        if isinstance(mark, tree.Symbol) and not letter(mark):
            return "power" if mark.font == "text" and self.census.is_value(str(label(mark))) else "label"
        if not letters_in(mark).isdisjoint(bound):
            return self._role_of_index(name, mark)
        as_label = {spelled(name.stem, below, [mark]) for below in (name.below, ())}
        if not as_label.isdisjoint(evidence.labelled) or any(map(evidence.is_wanted, as_label)):
            return "label"
        own = letter(mark)
        if name.stem == "e" or own in evidence.sizes or (own and evidence.is_wanted(own)):
            return "power"
        uses = self.census.by_stem.get(name.stem, ())
        siblings = {m for use in uses for m in use.name.above if letter(m) and not is_transpose(m)}
        if any(evidence.is_wanted(spelled(name.stem, (), [other])) for other in siblings):
            return "label"
        are_capitals = own and own.isupper() and name.stem.isupper() and not self.census.stands_alone(own)
        if are_capitals or (own and name.stem in habits.WEIGHT_MATRICES):
            return "label"
        ways = {
            "power": f"`({name.stem})^{{{label(mark)}}}` for a power",
            "label": r"`^{\text{...}}` for a label",
        }
        is_always_marked = all(use.name.above for use in uses) and not evidence.is_wanted(name.stem)
        if own and len(siblings) > 1 and is_always_marked and not self.census.is_value(own):
            return self.choices.pick(key, mark, dict(reversed(ways.items())))
        is_exponent = own in habits.EXPONENTS and not is_always_marked
        return self.choices.pick(("superscript", label(mark)), mark, "power", ["label"] * (not is_exponent))

    def _role_of_number(self, name: Written, mark: Node) -> str:
        """Nobody writes the power 0 or 1, so beside `w^1`, `w^2` is a label too."""

        def is_numbered(other: Written) -> bool:
            return other.stem == name.stem and (_ZERO in other.above or _ONE in other.above)

        if any(map(is_numbered, self.evidence.heads)):
            return "label"
        uses = self.census.by_stem.get(name.stem, ()) if self.choices.lenient and name.stem != "e" else ()
        if any(is_numbered(use.name) for use in uses):
            return self.choices.pick(("superscript", (name.stem, "number")), mark, {"label": "", "power": ""})
        return "power"

    def _role_of_bracket(self, name: Written, mark: tree.Group, bound: Collection[str]) -> str:
        """The `[l]` of `a^{[l]}` is an index if l is bound, and otherwise a label."""
        evidence, inside = self.evidence, letters_in(mark)
        if not inside.isdisjoint(bound):
            return "index"
        is_start = mark.body == _ZERO and name.stem in evidence.stepped
        is_labelled = spelled(name.stem, (), [mark]) in evidence.labelled
        if name.stem in evidence.layered and not (is_start or is_labelled):
            return "index"
        if not label(mark.body):
            return "power"
        if mark.bracket == "(" and any(
            self.census.stands_alone(n) and n not in evidence.sizes for n in inside
        ):
            ways = {"power": "a power with no round brackets", "label": "a label with a letter of its own"}
            return self.choices.pick(("superscript", (name.stem, mark)), mark, ways)
        return "label"

    def _role_of_index(self, name: Written, mark: Node) -> str:
        """`γ^t` is a power, but some write `x^i` for example i."""
        key: Key = "superscript", (name.stem, "index")
        own = letters_in(mark)
        if name.stem == r"\delta" and len(name.below) == 1:
            return "index"
        is_also_bare = self.census.stands_alone(name.stem) and any(
            not use.name.above for use in self.census.by_stem[name.stem]
        )
        if name.stem == "e" or is_also_bare or any(map(self.census.stands_alone, own)):
            return self.choices.pick(key, mark, "power", ["index"] * (name.stem != "e"))
        is_below = any(own & letters_in(piece) for use in self.census.uses for piece in use.name.below)
        others = {
            use.name.stem for use in self.census.uses if any(own & letters_in(m) for m in use.name.above)
        }
        if not name.below and (is_below or len(others) == 1):
            return self.choices.pick(key, mark, "power", ["index"])
        ways = {
            "index": f"`^{{({label(mark)})}}` for an index",
            "power": f"`({name.stem})^{{{label(mark)}}}` for a power",
        }
        return self.choices.pick(
            ("superscript", label(mark)), mark, ways if isinstance(mark, tree.Symbol) else "power"
        )

    def _label_count(
        self, name: Written, below: Sequence[Node], marks: list[Node], bound: Collection[str], node: Node
    ) -> int:
        """How many pieces of the subscript belong to the name: one of `x_{1i}`, none of `x_{ij}`."""
        evidence = self.evidence
        moving = [not letters_in(piece).isdisjoint(bound) for piece in below]
        if name.labels_below or not below:
            return name.labels_below
        if spells_a_word(below, bound) and len(below) not in evidence.counts.get(name.stem, ()):
            return len(below)
        if name.stem in evidence.sizes and not any(moving):
            return len(below)
        for count in range(len(below), 0, -1):
            whole = spelled(name.stem, below[:count], marks)
            is_named = (
                whole in evidence.labelled or whole + SQUARED in evidence.labelled or whole in evidence.sizes
            )
            if is_named and not any(moving[:count]):
                return count
        is_start = name.stem not in evidence.from_zero or name.stem in evidence.stepped
        if below[0] == _ZERO and is_start:
            return 1
        rank = evidence.ranks.get(spelled(name.stem, (), marks), 0)
        is_word = any(not letter(p) and isinstance(p, tree.Symbol | tree.Text) for p in below[:1])
        if (len(below) in evidence.counts.get(name.stem, ()) or len(below) <= rank) and not is_word:
            return self._of_indexed_name(name, below, moving, rank, node)
        if any(moving):
            first = moving.index(True)
            return 0 if any(self._is_place(piece) for piece in below[:first]) else first
        return 0 if self._are_places(name, below, marks, node) else len(below)

    def _of_indexed_name(
        self, name: Written, below: Sequence[Node], moving: list[bool], rank: int, node: Node
    ) -> int:
        """The name has entries, so this picks one, unless the piece can only be a label."""
        first = below[0]
        own = letter(first)
        if moving[0] or own in self.evidence.sizes:
            return 0
        is_vector_like_it = name.is_bold and rank == 1 and not self.evidence.counts.get(name.stem)
        is_greek_or_capital = (
            own and (not own.islower() or own.startswith("\\")) and name.stem not in self.evidence.stepped
        )
        if is_vector_like_it or is_greek_or_capital:
            return 1
        is_one_fixed_letter = own and len(below) == 1 and not any(moving)
        if is_one_fixed_letter and self.evidence.is_wanted(spelled(name.stem, below, ())):
            return int(not self.evidence.counts.get(name.stem))
        fair: dict[str, str] | str = "index"
        if own and len(below) == 1 and not self._may_be_a_class(own):
            fair = {
                "index": rf"`{own} \in \mathbb{{N}}` if {own} picks an entry",
                "label": rf"`{name.stem}_{{\text{{...}}}}` for another name",
            }
        is_entry = self.choices.pick(
            ("subscript", (name.stem, first)), node, fair, ["label"] * (not any(moving))
        )
        return 0 if is_entry == "index" else len(below)

    def _may_be_a_class(self, name: str) -> bool:
        """The c of `z_c - log Σ e^{z_k}` picks an entry, but that of `Σ (x_i - x_c)²` may name a centre."""
        is_usual = name in habits.CLASS_NUMBERS or name in habits.INDICES or name in self.evidence.labelled
        is_softmax = self.census.has_logarithm or self.census.has_exponential
        return is_usual or is_softmax or self.choices.lenient or not self.census.all_summed

    def _is_place(self, piece: Node) -> bool:
        """`y_n` in `p_{y_n}`, or a letter that is an index nearby."""
        own = letter(piece)
        is_usual = own in habits.ALWAYS_INDICES and bool(self.census.all_summed)
        return (
            is_usual and not any(head.stem == own for head in self.evidence.heads)
        ) or own in habits.CLASS_NUMBERS

    def _are_places(self, name: Written, below: Sequence[Node], marks: list[Node], node: Node) -> bool:
        """Whether a subscript with no bound letter picks an entry of a name that shows no other index."""
        evidence = self.evidence
        if evidence.is_wanted(spelled(name.stem, below, marks)):
            return False
        is_whole = self.census.stands_alone(name.stem) or any(
            head.stem == name.stem and not head.below for head in evidence.heads
        )
        is_only_whole = (evidence.is_wanted(name.stem) or name.stem in evidence.parameters) and not is_whole
        if all(isinstance(piece, tree.Number) for piece in below):
            if is_whole and not name.is_bold:
                return self.choices.pick(("subscript", name.stem), node, "label", ["index"]) == "index"
            return is_only_whole
        if not all(letter(piece) or isinstance(piece, tree.Script) for piece in below) or spells_a_word(
            below, ()
        ):
            return False
        if name.stem in habits.TAKE_LABELS and not is_only_whole:
            return False
        if len(below) == 1 and letter(below[0]) in habits.CLASS_NUMBERS:
            return is_only_whole or is_whole or name.stem == "p"
        return is_only_whole or (len(below) == 1 and self._is_place(below[0]))


def _of_square(powers: list[Node]) -> list[Node]:
    """Where σ² is a name, σ⁴ is its square and σ its root."""
    first = powers[0] if powers else tree.Number("1")
    if (first.exponent if isinstance(first, tree.Entrywise) else first) == _TWO:
        return powers[1:]
    exponent = first.exponent if isinstance(first, tree.Entrywise) else first
    return [tree.Entrywise(tree.Fraction(exponent, _TWO, start=first.start), start=first.start), *powers[1:]]
