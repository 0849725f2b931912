"""The names that the running text calls matrices."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from derive.meaning import habits
from derive.meaning.scripts import Evidence
from derive.meaning.spelling import Written, bare, factors_of, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import uses_in
from verify.notes.scoping.outline import Line

_MATRIX = r"(?:[Mm]atri(?:x|ces)|矩阵|行列|행렬|матриц[аы])"
_NUMBERS = habits.SCALAR_CAPITALS | habits.LOSSES | {"I"}
_MINUS_ONE = tree.Negate(tree.Number("1"))
_CAPITAL = r"\$(?:\\(?:mathbf|bm|boldsymbol|bf)\b)?\W*([A-Z])\W*\$"
_CAPITALS = rf"(?:{_CAPITAL}|\$[A-Z](?:, ?[A-Z])+\$|(?<![\w$])[A-Z](?![\w$']))"
_NAMES = rf"{_CAPITALS}(?:(?:,|,? and|和|、) ?{_CAPITALS})*"
_LETTER = re.compile(r"\b[A-Z]\b")
_SIZE = r"(?:\$[^$]*\\times[^$]*\$)"
_ADJECTIVE = r"(?:an?|the|two|any|both|real|square|invertible|symmetric|arbitrary|weight|design|data)"
_FOR_MATRICES = re.compile(rf"\b[Ff]or (?:(?:all|{_ADJECTIVE}|{_SIZE}) ){{0,3}}matrices\W*$")
_AS_MATRICES = re.compile(
    rf"{_MATRIX} ?{_NAMES}"
    rf"|(?<!of ){_NAMES},? (?:(?:is|are|be) |\()(?:(?:{_ADJECTIVE}|{_SIZE}) ){{0,4}}matri(?:x|ces)"
)


def matrices_in(section: Sequence[Line], has_signs: bool) -> set[str]:
    """A and B, from "for square matrices $A$ and $B$", or from `A B` in a section that has matrices.

    A name that is seen with an index is left out: F_i may be a row or a column.
    """
    text = "\n".join(line.chain.before for line in section)
    roots = [node for line in section for node in line.nodes if node]
    has_matrices = has_signs or re.search(_MATRIX, text)
    named = {
        name for match in _AS_MATRICES.finditer(text) for name in _LETTER.findall(re.sub(_SIZE, "", match[0]))
    }
    announced = (
        node for line in section if _FOR_MATRICES.search(line.chain.before) for node in line.nodes if node
    )
    named.update(
        use.stem for node in announced for use in uses_in(node) if _is_a_capital(use) and not use.above
    )
    named.update(filter(None, map(_given_by_its_entries, section)))
    named.update(name for root in roots for name in _beside_the_identity(root))
    named.update(name for root in roots if has_matrices for name in _multiplied(root))
    return named - {use.stem for root in roots for use in uses_in(root) if use.below}


def _given_by_its_entries(line: Line) -> str | None:
    match line.nodes:
        case [tree.Symbol(name), tree.Matrix(rows), *_] if (
            name.isupper() and len(rows) > 1 and len(rows[0]) > 1
        ):
            return name
    return None


def _beside_the_identity(root: Node) -> Iterator[str]:
    """The H of `(I − η H)`."""
    for part in tree.walk(root):
        match part:
            case tree.Group("(", tree.Add((tree.Symbol("I"), other) | (other, tree.Symbol("I")))):
                yield from [name.stem for name in uses_in(other) if _is_a_capital(name) and not name.above][
                    :1
                ]


def _multiplied(root: Node) -> Iterator[str]:
    """The capitals that are inverted or stand before another. Elsewhere a capital may be a vector."""
    for part in tree.walk(root):
        for first, after in pairwise([*map(written, factors_of(part)), None]):
            if not (first and _is_a_capital(first)):
                continue
            is_labelled = all(isinstance(mark, tree.Group) for mark in first.above)
            if first.above == (_MINUS_ONE,) or (is_labelled and after and _is_a_capital(after)):
                yield first.stem if first.above == (_MINUS_ONE,) else Evidence.whole(first)


def _is_a_capital(name: Written) -> bool:
    return bool(re.fullmatch("[A-Z]", bare(name.stem))) and bare(name.stem) not in _NUMBERS
