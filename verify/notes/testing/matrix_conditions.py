"""What authors take for granted of matrices, and the words that state it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from random import Random

import numpy as np
from sympy import Mul

from derive.core.contents import atoms
from derive.core.nodes import Entry, Total, walk
from derive.document import unicode_math
from derive.meaning.spelling import bare
from verify.notes.testing.condition import Condition
from verify.notes.testing.rows import all_agree
from verify.notes.testing.trial import Trial

_SYMMETRIC_NAMES = ("Sigma", "S", "Lambda")
SYMMETRIC = re.compile(
    r"symmetr|symétri|sim[eé]tri|covarian|diagonal matri|is diagonal|hermitian|self.adjoint"
    r"|(?-i:\b[SP][PS]D\b)|Hessian|positive.(semi.?)?definite|对称|對稱|対称|대칭|симметр",
    re.I,
)
ORTHOGONAL = re.compile(r"orthogonal|orthonormal|rotation|unitary|正交|直交|직교|ортогонал", re.I)
_PROJECTION = re.compile(r"idempotent|project(or|ion)|hat matrix", re.I)
_SKEW = re.compile(r"(skew|anti).?symmetr", re.I)
OF_NAMED_MATRICES = SYMMETRIC, ORTHOGONAL, _PROJECTION, _SKEW  # a sentence says which ones it means


def of_matrices(trial: Trial, inputs: Mapping[str, Entry]) -> Iterator[Condition]:
    matrices = [name for name, entry in inputs.items() if len(entry.shape) == 2]
    squares = [
        name for name, entry in inputs.items() if len(entry.shape) > 1 and entry.shape[-1] == entry.shape[-2]
    ]
    for group in [*([name] for name in squares[:4]), *[squares] * (len(squares) > 1)]:
        fits = all(bare(name) in _SYMMETRIC_NAMES or _is_in_a_form(trial, name) for name in group)
        text = f"{' and '.join(map(unicode_math, group))} {'is' if len(group) == 1 else 'are'} symmetric"
        yield Condition(text, fits, dict.fromkeys(group, _symmetric), stated_by=SYMMETRIC)
    usual = [name for name in matrices if bare(name) in "UVQRP"]
    for group in [*([name] for name in matrices[:3]), *[usual] * (len(usual) > 1)]:
        fits = all(bare(name) in "UVQ" and _meets_itself(trial, name) for name in group)
        text = f"{' and '.join(map(unicode_math, group))} {'is' if len(group) == 1 else 'are'} orthogonal"
        yield Condition(text, fits, dict.fromkeys(group, _orthogonal), stated_by=ORTHOGONAL, is_square=True)
    for name in squares[:4]:
        yield Condition(
            f"{unicode_math(name)} is a projection",
            False,
            {name: _projection},
            stated_by=_PROJECTION,
            needs_words=not _meets_itself(trial, name),
        )
    for name in squares[:2]:
        skew = {name: lambda x, _: x - np.swapaxes(x, -1, -2)}
        yield Condition(
            f"{unicode_math(name)} is skew-symmetric", False, skew, stated_by=_SKEW, needs_words=True
        )
    for name in (name for name in matrices if bare(name) in ("D", "S", "Sigma", "Lambda", "W")):
        shapers = {name: lambda x, _: x * np.eye(*x.shape)} | dict.fromkeys(usual, _orthogonal)
        yield Condition(f"{unicode_math(name)} is diagonal", False, shapers, is_square=True)


def holds_if_tall(orthogonal: Condition, trial: Trial) -> bool:
    """Whether the step is also true of orthonormal columns that are fewer than the rows."""
    shapes = [trial.formula.inputs[name].shape for name in orthogonal.shapers if bare(name).isupper()]
    rows = replace(orthogonal, is_square=False).rows(trial, 5)
    return not shapes or all_agree(
        row for row in rows if all(row.point.length(m) >= row.point.length(n) for m, n in shapes)
    )


def _symmetric(values: np.ndarray, _: Random) -> np.ndarray:
    return (values + np.swapaxes(values, -1, -2)) / 2


def _orthogonal(values: np.ndarray, _: Random) -> np.ndarray:
    is_tall = values.shape[0] >= values.shape[1]
    return np.linalg.qr(values)[0] if is_tall else np.linalg.qr(values.T)[0].T


def _projection(values: np.ndarray, _: Random) -> np.ndarray:
    column = values[..., :1] / np.linalg.norm(values[..., :1], axis=-2, keepdims=True)
    return np.eye(values.shape[-1]) - column @ np.swapaxes(column, -1, -2)


def _meets_itself(trial: Trial, name: str) -> bool:
    """Whether it stands twice in one product, as in UᵀU."""
    products = (product for body in trial.bodies for product in atoms(body, Mul))
    return any(sum(entry.name == name for entry in atoms(product, Entry)) > 1 for product in products)


def _is_in_a_form(trial: Trial, name: str) -> bool:
    """Whether it stands between a vector and the same vector, as in xᵀAx."""
    for total in (part for body in trial.bodies for part in walk(body) if isinstance(part, Total)):
        entries = total.atoms(Entry)
        for matrix in (entry for entry in entries if entry.name == name):
            ends = [
                {
                    e.name
                    for e in entries
                    if e.indices[-1:] == (index,) and e.name != name and len(e.indices) == 1
                }
                for index in matrix.indices[-2:]
            ]
            if ends[0] & ends[1]:
                return True
    return False
