"""A document as lines of equations, with the notation that it uses throughout made plain."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.choices import Choices
from derive.meaning.functions import is_function
from derive.meaning.spelling import base_of, call_brackets, factors_of, letter, letters_in, terms_of, written
from derive.meaning.words import Words, runs, whole_word
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.reading.document import Chain, Document

_PRIMED_TRANSPOSE = re.compile(r"[A-Z]\}?(?:'|\^\{?\\prime\}?) ?(?:\\\w+\{)?[A-Za-z](?![a-z(])")
_LAYERS = ("l", "L", r"\ell")

Marks = dict[tuple[str, str], str]  # a name and the letter above it: the bracket that it goes without


@dataclass(eq=False)
class Line:
    """A chain of members. A node is None where its member cannot be read."""

    chain: Chain
    nodes: list[Node | None]
    problems: list[str]
    number: int
    section: int

    @property
    def row(self) -> int:
        return self.chain.members[0].row


@dataclass
class Outline:
    document: Document
    lines: list[Line]
    has_primed_transposes: bool


def outline(document: Document) -> Outline:
    chains = document.chains
    nodes = [member.node for chain in chains for member in chain.members if member.node]
    named = {word for chain in chains if (word := _defined_word(chain))}
    named |= {
        head.name
        for chain in chains
        if isinstance(head := _left_head(chain), tree.Symbol) and len(chain.members) > 1
    }
    named |= _spelled_words(nodes)
    named |= {f"d{word}" for word in named if len(word) > 1}
    marks = _counting_marks(nodes)
    rows = document.headings
    lines = [
        _line(chain, named, marks, number, bisect_right(rows, chain.members[0].row))
        for number, chain in enumerate(chains)
    ]
    primes = sum(bool(_PRIMED_TRANSPOSE.search(member.latex)) for chain in chains for member in chain.members)
    return Outline(document, lines, primes > 0)


def _spelled_words(nodes: list[Node]) -> set[str]:
    """Runs of letters such as `CrossEntropy`, which no product would spell."""
    groups = (
        run
        for root in nodes
        for part in tree.walk(root)
        for run in runs(factors_of(part))
        if len(run) > 4
        and not re.search("log|exp|sin|cos|tan", "".join(getattr(base_of(item), "name", "") for item in run))
    )
    return {
        word
        for run in groups
        if re.search("[a-z]{3}", word := whole_word(tree.Juxtaposition(tuple(run))) or "")
    }


def _left_head(chain: Chain) -> Node | None:
    node = chain.members[0].node
    return base_of(node) if node else None


def _defined_word(chain: Chain) -> str | None:
    """`MSE = ...` and `dW = ...` name something, but `Ax = b` and `XV = US` do not."""
    left, *others = (member.node for member in chain.members)
    word = whole_word(left) if left and others else None
    if not word or left is None or (is_function(word.lower()) and len(factors_of(left)) > len(word)):
        return None
    right = set().union(*map(letters_in, others))
    if word.startswith("Delta") or (word[0] == "d" and "d" not in right - {"d"} and len(word) > 1):
        return word
    has_power = any(
        isinstance(item, tree.Script) and item.sup and not call_brackets(item.sup)
        for item in factors_of(left)
    )
    is_spelled = (
        len(word) > 2
        and (word.isupper() or word[1:].islower())
        or call_brackets(factors_of(left)[-1])
        and word.isupper()
    )
    return word if is_spelled and not has_power and len(set(word) & right) < 2 else None


def _counting_marks(nodes: list[Node]) -> Marks:
    """The names and letters for which `a^l` or `w^{k-1}` counts layers or steps, and is no power."""
    scripts = [part for root in nodes for part in tree.walk(root) if isinstance(part, tree.Script)]
    square = {letter(s.sup.body) for s in scripts if isinstance(s.sup, tree.Group) and s.sup.bracket == "["}
    found = {}
    for node in (script for script in scripts if script.sup):
        first, *rest = terms_of(node.sup or node)
        try:
            name, mark = written(node), letter(first)
        except FormulaError:
            continue
        if not (name and mark and name.stem != "e") or not all(
            isinstance(p, tree.Number | tree.Negate) for p in rest
        ):
            continue
        is_vector = name.is_bold and not name.stem.isupper()
        if mark in _LAYERS or (
            mark in habits.INDICES - {"t", "n", "m"} and (is_vector or (name.is_bold and rest))
        ):
            found[name.stem, mark] = "[" if mark in square else "("
    return found


def _with_marks(node: Node, marks: Marks) -> Node:
    node = tree.with_children(node, lambda child: _with_marks(child, marks))
    if not (isinstance(node, tree.Script) and node.sup and (name := written(node))):
        return node
    bracket = marks.get((name.stem, letter(terms_of(node.sup)[0]) or ""))
    return replace(node, sup=tree.Group(bracket, node.sup, start=node.sup.start)) if bracket else node


def _line(chain: Chain, named: set[str], marks: Marks, number: int, section: int) -> Line:
    typed = [member.node for member in chain.members]
    words = Words(filter(None, typed), named, is_function, Choices(lenient=True))
    line = Line(chain, [], [], number, section)
    for member in chain.members:
        node, problem = None, member.problem
        try:
            if member.node:
                node = words.joined(_with_marks(member.node, marks) if marks else member.node)
                for part in tree.walk(node):
                    written(part)  # refuses names that cannot be spelled
        except FormulaError as error:
            node, problem = None, error.reason
        line.nodes.append(node)
        line.problems.append(problem)
    return line


def derivatives_in(node: Node) -> Iterator[tuple[Node | None, Node]]:
    """What is differentiated, if it stands in the fraction, and by what."""
    for part in tree.walk(node):
        if isinstance(part, tree.Fraction) and _is_sign(factors_of(part.numerator)[0]):
            above, below = (
                factors_of(part.numerator)[1:],
                [p for p in factors_of(part.denominator) if not _is_sign(p)],
            )
            yield from ((above[0] if above else None, variable) for variable in below)
        elif isinstance(part, tree.Juxtaposition):
            for item, after in zip(part.items, part.items[1:], strict=False):
                if _is_sign(item) and isinstance(item, tree.Script) and item.sub:
                    yield after, item.sub


def _is_sign(node: Node) -> bool:
    base = base_of(node)
    return (
        isinstance(base, tree.Symbol) and base.font == "operator" and base.name in ("partial", "d", "nabla")
    )
