"""Names are bound before anything has a shape. After this pass, for every name as written:

- its spelling is settled, so that each label (`W_Q`, `r^w`, `a^{[1]}`) is part of it;
- what remains of its scripts are indices and powers;
- it is a size, defined once, or an input.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from derive.meaning import habits
from derive.meaning.census import Census, Use
from derive.meaning.choices import Choices, refuse
from derive.meaning.evidence import Evidence
from derive.meaning.scripts import Mention, Sorter
from derive.meaning.spelling import (
    Written,
    is_transpose,
    items,
    joined,
    letter,
    letters_in,
    terms_of,
    written,
)
from derive.meaning.statements import Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node


@dataclass
class Defined:
    mention: Mention
    statement: Defining
    letters: set[str]  # the indices on its left side
    exceptions: list["Defined"] = field(default_factory=list)  # single steps, as α_1 = ... beside α_t = ...


@dataclass(frozen=True)
class Declared:
    node: Node
    indices: int  # how many come before the declared axes, as in `x_n \in R^D`
    lengths: tuple[Node, ...]

    @property
    def is_row(self) -> bool:
        return len(self.lengths) == 2 and self.lengths[0] == _ONE != self.lengths[1]

    @property
    def axes(self) -> tuple[Node, ...]:
        """An n × 1 matrix is a vector."""
        return self.lengths if len(self.lengths) > 2 else tuple(n for n in self.lengths if n != _ONE)


_ONE = tree.Number("1")


class Symbols:
    def __init__(self, statements: Statements, choices: Choices) -> None:
        self.census, self.choices = Census(statements), choices
        self.evidence = Evidence(self.census, statements.wanted)
        self.evidence.fixed_letters |= statements.labels
        is_marked = (
            use.name.is_bold or use.name.stem.isupper() or any(map(is_transpose, use.name.above))
            for use in self.census.uses
        )
        self.has_matrix_notation = any(is_marked) or bool(statements.declarations)
        self.has_primed_transposes = statements.has_primed_transposes
        self.is_program = statements.is_program
        self.sorter = Sorter(self.evidence, choices)
        self.defined: dict[str, Defined] = {}
        self.declared: dict[str, Declared] = {}
        self.sizes = self.evidence.sizes
        self._note_sizes(statements)
        heads = [self._head(definition) for definition in statements.definitions]
        self.evidence.heads = heads
        self.letters = [self._left_letters(head, number) for number, head in enumerate(heads)]
        self._note_indexed(
            [*self.census.uses, *(Use(head, _ONE, None, k, False) for k, head in enumerate(heads))]
        )
        self._declare(statements)
        self.letters += [self._free_letters(len(heads) + k) for k in range(len(statements.equations))]
        self._note_indexed([use for use in self.census.uses if use.statement >= len(heads)])
        self._define(statements)

    def mention(self, node: Node, bound: Collection[str]) -> Mention | None:
        """The name, indices and powers of `node`, if it is a name."""
        name = written(node)
        return self.sorter.sort(name, node, bound) if name else None

    def is_users(self, name: str) -> bool:
        """Whether the text gives the name a meaning, which then overrides its usual one."""
        return name in self.defined or name in self.declared or self.evidence.is_wanted(name)

    def _note_sizes(self, statements: Statements) -> None:
        r"""The n of `\sum_{i=1}^n` and of `\mathbb{R}^n` is a size."""
        lengths = [length for declaration in statements.declarations for length in declaration.lengths]
        for number, binder in self.census.binders:
            indices = self.census.summed[number]
            if number < len(statements.definitions):
                head = written(statements.definitions[number].head)
                indices = indices.union(*map(letters_in, (*head.below, *head.above) if head else ()))
            else:
                below = (piece for use in self.census.in_statement(number) for piece in use.name.below)
                indices = indices | (habits.ALWAYS_INDICES & frozenset().union(*map(letters_in, below)))
            lengths += [
                part for part in terms_of(binder.upper or _ONE) if letters_in(part).isdisjoint(indices)
            ]
        while lengths:
            if (name := size_name(node := lengths.pop())) is not None:
                self.sizes.add(name)
            else:
                lengths += tree.children(node)

    def _subscript_letters(self, number: int) -> set[str]:
        return {use.name.stem for use in self.census.in_statement(number) if use.in_script}

    def _head(self, definition: Defining) -> Written:
        """The name that a definition gives, with its scripts: p_i for `p(z)_i = ...`."""
        head = written(definition.head)
        if head is None:
            hint = r"; a name of several letters is written `\text{loss}`" * isinstance(
                definition.left, tree.Juxtaposition
            )
            raise refuse(f"the left side must be one name, with its indices{hint}", definition.left)
        inside = [written(parameter) for parameter in definition.parameters or ()]
        self.evidence.parameters.update(name.stem for name in inside if name and not name.below)
        if len(inside) == 1 and (entry := inside[0]) and entry.below and not head.below:
            others = (use.name for use in self.census.by_stem.get(entry.stem, ()))
            if any(
                other.below and other.below != entry.below for other in others
            ):  # S(x_i) = e^{x_i} / Σ_k e^{x_k}
                self.evidence.entry_functions.add(head.stem)
                return Written(head.stem, entry.below, head.above)
        return head

    def _left_letters(self, head: Written, number: int) -> set[str]:
        """The letters of a left side that are indices: the i of `p_i`, but not the x of `μ_x`."""
        on_the_right = self._subscript_letters(number) | {
            name
            for use in self.census.in_statement(number)
            for mark in use.name.above
            for name in letters_in(mark)
        }
        on_the_right |= {use.name.stem for use in self.census.in_statement(number)} & habits.INDICES
        below = [name for piece in head.below for name in _moving_letters(piece)]
        above = [
            name for mark in head.above if isinstance(mark, tree.Group) for name in _moving_letters(mark.body)
        ]
        below, above = ([n for n in names if n not in self.sizes and n.islower()] for names in (below, above))
        variants = sum(other.stem == head.stem and other.below != head.below for other in self.evidence.heads)
        is_read_elsewhere = any(
            use.name.below != head.below for use in self.census.by_stem.get(head.stem, ())
        )
        is_output = not self.census.by_stem.get(head.stem)
        groups = ({letter(piece) for piece in use.name.below} for use in self.census.in_statement(number))
        paired = {name for group in groups if group & self.census.all_summed for name in group}  # x_{nd}
        found = set()
        for name in below:
            is_usual = name in self.census.all_summed or name in habits.INDICES
            is_unusual = not variants and (is_read_elsewhere or is_output or len(below) > 1 or name in paired)
            is_usual &= not (variants and name in "klm" and name not in self.census.all_summed)
            is_missing = name in habits.ALWAYS_INDICES and len(below) < 3 and is_usual
            if ((is_usual or is_unusual) and name in on_the_right) or is_missing:
                found.add(name)
        is_word = len(below) > 2 and below[-1] not in found
        if is_word or joined(list(head.below)) in habits.LABEL_WORDS - {"in"}:
            found.clear()
        found |= {name for name in above if name in self.census.all_summed or self._is_stepped(name)}
        return found - self.evidence.fixed_letters

    def _is_stepped(self, name: str) -> bool:
        """Whether a defined name is used a layer away, as in `a^{[l-1]}`."""
        for head in self.evidence.heads:
            own = [mark for mark in head.above if name in letters_in(mark)]
            for use in self.census.by_stem.get(head.stem, ()) if own else ():
                if any(name in letters_in(mark) and mark not in own for mark in use.name.above):
                    return True
        return False

    def _free_letters(self, number: int) -> set[str]:
        """The letters in the scripts of an equation that mean "for all"."""
        found = set()
        for use in self.census.in_statement(number):
            name = use.name
            if not (name.below or name.above):
                continue
            marks = [mark.body for mark in name.above if isinstance(mark, tree.Group)]
            is_indexed = (
                any(key.startswith(name.stem) for key in self.evidence.counts) or name.stem == r"\delta"
            )
            if self.evidence.whole(name) in self.evidence.labelled or len(name.below) > 4:
                continue
            below = [n for piece in name.below for n in _moving_letters(piece)]
            if len(below) > 2 and not (set(below) <= habits.INDICES or is_indexed):
                continue  # a word
            found |= {n for n in below if n in habits.INDICES or (is_indexed and n.islower())}
            layered = name.stem in self.evidence.layered
            found |= {n for mark in marks for n in _moving_letters(mark) if layered}
        found |= {name for name in self._subscript_letters(number) if name in habits.ALWAYS_INDICES}
        on_arrays = (
            use.name for use in self.census.in_statement(number) if use.name.stem in self.evidence.counts
        )
        certain = habits.ALWAYS_INDICES.union(
            *(letters_in(piece) & {"t"} for name in on_arrays for piece in name.below)
        )
        values = {name for name in found - certain if self.census.stands_alone(name)}
        values |= {
            own
            for use in self.census.uses
            if use.statement < len(self.evidence.heads) and (use.name.below or use.name.above)
            for piece in self._index_scripts(use.name)
            if (own := letter(piece))
            and own not in self.letters[use.statement] | self.census.summed[use.statement]
        }  # class numbers of the definitions
        bounds = (letters_in(binder.upper) for at, binder in self.census.binders if at == number)
        counts = self.sizes & set(filter(self.census.stands_alone, self.sizes)).union(*bounds)
        is_pair = any(len(use.name.below) == 2 for use in self.census.in_statement(number))
        return found - (counts if is_pair else self.sizes) - values - self.evidence.fixed_letters

    def _index_scripts(self, name: Written) -> Iterator[Node]:
        yield from name.below * (name.stem in self.evidence.counts)
        yield from (mark.body for mark in name.above if isinstance(mark, tree.Group))

    def _note_indexed(self, uses: list[Use]) -> None:
        bound = {number: self.census.summed[number] | own for number, own in enumerate(self.letters)}
        for use in uses:
            if use.name.below or use.name.above:
                letters = bound.get(use.statement) or self.census.summed[use.statement]
                self.evidence.note_indices(use.name, letters)
        for head, letters in zip(self.evidence.heads, self.letters, strict=False):
            self.evidence.note_defined(head, letters)

    def _declare(self, statements: Statements) -> None:
        r"""`x_n \in \mathbb{R}^D` gives x one index and one declared axis."""
        bound = self.census.all_summed.union(*self.letters)
        for declaration in statements.declarations:
            name = written(declaration.name)
            if name is None:
                raise refuse("expected a name to declare", declaration.name)
            if not any(letters_in(script) & bound for script in (*name.below, *name.above)):
                self.evidence.labelled.add(self.evidence.whole(name))
            mention = self.sorter.sort(name, declaration.name, bound)
            if mention.name in self.declared:
                raise refuse(f"the shape of {mention.name} is declared twice", declaration.name)
            self.declared[mention.name] = Declared(
                declaration.name, len(mention.indices), declaration.lengths
            )
            self.evidence.ranks[mention.name] = len(mention.indices) + len(self.declared[mention.name].axes)

    def _define(self, statements: Statements) -> None:
        """Sort the definitions by name. `α_1 = ...` beside `α_t = ...` is an exception to it."""
        versions = defaultdict(list)
        for definition, head, letters in zip(
            statements.definitions, self.evidence.heads, self.letters, strict=False
        ):
            mention = self.sorter.sort(head, definition.head, letters)
            if mention.powers:
                raise refuse("the left side must be one name, with its indices", definition.left)
            if mention.name in self.sizes:
                raise refuse(f"{mention.name} is a size, so it cannot be defined as well", definition.left)
            versions[mention.name].append(Defined(mention, definition, letters))
        for name, found in versions.items():
            general, *others = sorted(found, key=lambda defined: -len(defined.letters))
            for other in (other for other in others if len(other.letters) == len(general.letters)):
                raise refuse(f"{name} is defined twice; give the second its own name", other.statement.left)
            general.exceptions = others
            self.defined[name] = general


@tree.remembered
def _moving_letters(piece: Node) -> list[str]:
    """The t of `t` and of `t + 1`."""
    return [name for term in terms_of(piece) for item in items(term) if (name := letter(item))]


def size_name(node: Node) -> str | None:
    """The name of a size, of which every script is a part: `d_k`, `n^{[1]}`, and V for `|V|`."""
    name = written(node.body if isinstance(node, tree.Group) and node.bracket == "|" else node)
    if name is None or not all(isinstance(mark, tree.Group) for mark in name.above):
        return None
    return Evidence.whole(name)
