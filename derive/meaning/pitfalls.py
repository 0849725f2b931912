"""Notation that has a reading entry by entry, but that most writers of matrices mean otherwise."""

from collections.abc import Mapping

from sympy import S

from derive.meaning import habits
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.choices import Choices
from derive.meaning.kinds import MATRIX, Kind, loose_names, unsigned
from derive.syntax import tree

_MATRIX_FUNCTION = r"a function of a whole matrix is not supported; for its entries, write them: `e^{A_{ij}}`"
_ONE_AS_IDENTITY = r"write `I` for the identity, or `\mathbf{1} \mathbf{1}^\top` to add 1 to every entry"
_CROSS_PRODUCT = r"the cross product is not supported; write `a \odot b`, or `a^\top b`"
_IMAGE = r"I may be the identity or an image: write `\mathbf{I}`, or declare `I \in \mathbb{R}^{m \times n}`"
_BARS_IN_A_PROGRAM = "write `det(A)` or `abs(A)`"
_LOOSE_INDEX = r"no sum binds this index: write `\sum_i x_i` or `\max_i x_i`, or leave the index out"


def doubt_pitfalls(kinds: Mapping[BoundTerm, Kind], choices: Choices, is_program: bool) -> None:
    for term in kinds:
        if reason := _pitfall(term, kinds, is_program, choices.lenient):
            choices.doubt(reason, term.node)


def _pitfall(
    term: BoundTerm, kinds: Mapping[BoundTerm, Kind], is_program: bool, is_lenient: bool
) -> str | None:
    if term.op == "add" and _are_images(term, kinds):
        return _IMAGE
    if not term.operands or not kinds[first := term.operands[0]].rank:
        return None
    is_matrix = kinds[first] == MATRIX
    match term.op:
        case "bars" if is_program and is_matrix and not kinds[term].rank:
            return _BARS_IN_A_PROGRAM
        case "trace" | "determinant" if not is_program and _is_matrix_function(first):
            return _MATRIX_FUNCTION
        case "product" if is_matrix and kinds[term.operands[1]].rank and _is_power_of_e(first):
            return _MATRIX_FUNCTION
        case "determinant" | "log-determinant" | "inverse" | "power" if is_matrix and not is_program:
            return (
                _ONE_AS_IDENTITY if _adds_one(first) and (term.op != "power" or _is_inverse(term)) else None
            )
        case "times" if term.detail == "times" and not is_lenient:  # notes multiply entries so
            return (
                _CROSS_PRODUCT
                if kinds[first].rank == kinds[term].rank == kinds[term.operands[1]].rank == 1
                else None
            )
        case "over axes" if not is_lenient and any(map(_has_loose_index, loose_names(first))):
            return _LOOSE_INDEX
    return None


def _is_matrix_function(term: BoundTerm) -> bool:
    is_root = term.op == "power" and term.operands[1].detail == S.Half
    return is_root or (term.op == "function" and term.detail in ("exp", "log", "ln", "sqrt", "sin", "cos"))


def _is_power_of_e(term: BoundTerm) -> bool:
    """`e^{tA}`, but not attention's `e^{Q K^T}`."""
    is_power = term.op == "function" and term.detail == "exp" and isinstance(term.node, tree.Script)
    return is_power and all(part.op != "transpose" for part in term.walk())


def _adds_one(term: BoundTerm) -> bool:
    is_of_entries = any(part.op in ("function", "entrywise") for part in term.walk())  # (1 + e^{-Z})^{-1}
    return (
        term.op == "add"
        and any(own.op == "constant" and own.detail == 1 for own in term.operands)
        and not is_of_entries
    )


def _is_inverse(power: BoundTerm) -> bool:
    return power.operands[1].op == "negate" and not power.detail


def _are_images(difference: BoundTerm, kinds: Mapping[BoundTerm, Kind]) -> bool:
    names = [
        part for part in map(unsigned, difference.operands) if part.op == "name" and not part.is_declared
    ]
    return {name.detail for name in names if kinds[name].rank + len(name.places) == 2} == {"I", "J"}


def _has_loose_index(name: BoundTerm) -> bool:
    return any(name.detail.endswith(f"_{{{index}}}") for index in habits.ALWAYS_INDICES)
