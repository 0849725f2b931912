"""A document as lines of equations, with the notation that it uses throughout made plain."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from derive.errors import FormulaError
from derive.meaning.choices import Choices
from derive.meaning.shorthands import is_function
from derive.meaning.spelling import (
    base_of,
    call_brackets,
    factors_of,
    letters_in,
    name_of,
    side_by_side,
    written,
)
from derive.meaning.words import Words, runs, whole_word
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.reading.document import Member, MemberChain, Notes
from verify.notes.scoping import losses
from verify.notes.scoping.calculus import formulas_with_slopes, functions_among, with_calls, with_slopes
from verify.notes.scoping.components import with_components
from verify.notes.scoping.differentials import chains_with_differentials
from verify.notes.scoping.forms import differentiated, has_derivative, is_a_derivative
from verify.notes.scoping.notation import Notation
from verify.notes.scoping.renaming import Change, renamings, with_dots_as_slopes

# At the start of a line, this parts what follows from what came before, as a heading does.
_NEW_PROBLEM = re.compile(
    r"^[\W_]*(Example|Problem|Exercise|Question|Task|Q|Aufgabe|Beispiel|Ejemplo|Ejercicio|Exemple|Exercice|Пример"
    r"|Задача|例题?|习题|문제|예제)\.? ?\d",
    re.MULTILINE,
)
_PRIMED_TRANSPOSE = re.compile(r"[A-Z]\}?(?:'|\^\{?\\prime\}?) ?(?:\\\w+\{)?[A-Za-z](?![a-z(])")


@dataclass(eq=False)
class Line:
    """A chain of members. A node is None where its member cannot be read."""

    chain: MemberChain
    nodes: list[Node | None]
    problems: list[str]
    number: int
    section: int

    @property
    def row(self) -> int:
        return self.chain.members[0].row


@dataclass
class Outline:
    document: Notes
    lines: list[Line]
    has_primed_transposes: bool


def outline(document: Notes) -> Outline:
    chains = [replace(chain, members=list(map(_spelled, chain.members))) for chain in document.chains]
    chains = list(chains_with_differentials(chains))
    nodes = [member.node for chain in chains for member in chain.members if member.node]
    named = {word for chain in chains if (word := _defined_word(chain))}
    named |= {
        head.name
        for chain in chains
        if isinstance(head := _left_head(chain), tree.Symbol) and len(chain.members) > 1
    }
    named |= (
        losses.NAMES
        | _spelled_words(nodes)
        | _variable_words(nodes)
        | _differentiated_words([own for chain in chains if (own := chain.members[0].node)], nodes)
    )
    named |= {f"d{word}" for word in named if len(word) > 1}
    notation = Notation(nodes)
    rows = sorted(
        [*document.headings, *(chain.members[0].row for chain in chains if _NEW_PROBLEM.search(chain.before))]
    )
    lines = [
        _line(chain, named, notation, number, bisect_right(rows, chain.members[0].row))
        for number, chain in enumerate(chains)
    ]
    transposes = any(_PRIMED_TRANSPOSE.search(member.latex) for chain in chains for member in chain.members)
    starts = (
        line.nodes[:2]
        for line in lines
        if line.chain.members[1:] and line.chain.members[1].relation in ("=", ":=")
    )
    equations = [(left, right) for left, right in starts if left and right]
    lefts = [line.nodes[0] for line in lines if line.nodes[0] and line.nodes[1:]]
    changes: list[Change] = [
        *renamings(equations),
        with_components,
        partial(losses.with_losses, names=losses.undefined_among(lefts)),
    ]
    if functions := formulas_with_slopes(equations, nodes) | functions_among(lefts):
        changes.append(partial(with_slopes, functions=functions))
    for line in lines:
        for change in changes:
            line.nodes = [node and change(node) for node in line.nodes]
        line.nodes = with_calls(with_dots_as_slopes(line.nodes), transposes)
    return Outline(document, lines, transposes)


def _spelled(member: Member) -> Member:
    """Without its tree, if that has a name which cannot be spelled."""
    try:
        letters_in(member.node)
    except FormulaError as error:
        return replace(member, node=None, problem=error.reason)
    return member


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


def _variable_words(nodes: list[Node]) -> set[str]:
    r"""The `xmu` of `\frac{\partial L}{\partial xmu}`: nobody differentiates by such a product."""
    fractions = (part for root in nodes for part in tree.walk(root) if isinstance(part, tree.Fraction))
    below = (factors_of(fraction.denominator) for fraction in fractions)
    words = (whole_word(side_by_side(rest)) for sign, *rest in below if _is_sign(sign) and rest)
    return {word for word in words if word and word.isalpha() and word.islower() and word[0] != "d"}


def _differentiated_words(lefts: list[Node], nodes: list[Node]) -> set[str]:
    r"""The `FL` of `\frac{\partial FL}{\partial p}`, after `FL = ...`."""
    fractions = (part for root in nodes for part in tree.walk(root) if isinstance(part, tree.Fraction))
    above = (factors_of(fraction.numerator) for fraction in fractions)
    words = {
        whole_word(side_by_side(rest)) for sign, *rest in above if name_of(sign) in ("partial", "d") and rest
    }
    return {word for word in words & set(map(whole_word, lefts)) if word and word.isupper()}


def _left_head(chain: MemberChain) -> Node | None:
    node = chain.members[0].node
    return base_of(node) if node else None


def _defined_word(chain: MemberChain) -> str | None:
    """`MSE = ...` and `dW = ...` name something, but `Ax = b` and `XV = US` do not."""
    left, *others = (member.node for member in chain.members)
    word = whole_word(left) if left and others else None
    if not word or left is None or (is_function(word.lower()) and len(factors_of(left)) > len(word)):
        return None
    right = set().union(*map(letters_in, others))
    if word.startswith("delta "):
        return word if has_derivative(others[0] or left) or "\\delta" not in right else None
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


def _line(chain: MemberChain, named: set[str], notation: Notation, number: int, section: int) -> Line:
    typed = [member.node for member in chain.members]
    words = Words(filter(None, typed), named, is_function, Choices(lenient=True))
    line = Line(chain, [], [], number, section)
    for member in chain.members:
        node, problem = None, member.problem
        try:
            if member.node:
                node = words.joined(notation.plain(member.node))
                for part in tree.walk(node):
                    written(part)  # refuses names that cannot be spelled
        except FormulaError as error:
            node, problem = None, error.reason
        line.nodes.append(node)
        line.problems.append(problem)
    line.nodes[1:] = (_with_the_bar_of(line.nodes[0], node) for node in line.nodes[1:])
    return line


def _with_the_bar_of(first: Node | None, node: Node | None) -> Node | None:
    """What the first derivative of a chain holds fixed, the later ones do too."""
    if not (
        isinstance(first, tree.Restricted) and node and is_a_derivative(first.base) and is_a_derivative(node)
    ):
        return node
    is_same_variable = differentiated(first.base)[1] == differentiated(node)[1] is not None
    sign, *rest = factors_of(node)
    return side_by_side([replace(first, base=sign), *rest]) if is_same_variable and rest else node


def derivatives_in(node: Node) -> Iterator[tuple[Node | None, Node]]:
    """What is differentiated, if it stands in the fraction, and by what."""
    return iter(_listed_derivatives(node))


@tree.remembered
def _listed_derivatives(node: Node) -> list[tuple[Node | None, Node]]:
    return list(_derivatives(node))


def _derivatives(node: Node) -> Iterator[tuple[Node | None, Node]]:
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
