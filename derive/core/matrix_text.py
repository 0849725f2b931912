"""Pieces of matrix notation, which know where they need brackets."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from derive.core.typesetting import bracket

ATOM, PRODUCT, ENTRYWISE, SUM = range(4)  # from the tightest binding to the loosest


@dataclass(frozen=True)
class Piece:
    text: str
    binding: int = ATOM
    factors: tuple["Piece", ...] = ()  # of a matrix product
    mirror: str = ""  # its transpose, where that is more than a sign

    def within(self, binding: int) -> str:
        return self.text if self.binding <= binding else bracket(self.text)

    def raised(self, script: str) -> "Piece":
        needs_brackets = self.binding > ATOM or "^" in self.text
        return Piece(f"{bracket(self.text) if needs_brackets else self.text}^{script}")

    @property
    def transposed(self) -> "Piece":
        if self.mirror:
            return Piece(self.mirror, mirror=self.text)
        whole = replace(self.raised(r"\top"), mirror=self.within(ATOM))
        if not self.factors:
            return whole
        turned = matrix_product([factor.transposed for factor in reversed(self.factors)])
        return min(turned, whole, key=lambda piece: piece.symbols)

    @property
    def inverted(self) -> "Piece":
        return replace(self.raised("{-1}"), mirror=self.raised(r"{-\top}").text)

    @property
    def symbols(self) -> int:
        return len(re.findall(r"\\?[A-Za-z]+|\d", re.sub(r"\\(left|right)\b", "", self.text)))


ONES, IDENTITY = Piece(r"\mathbf{1}"), Piece(r"\mathbf{I}")


def side_by_side(pieces: list[Piece]) -> Piece:
    """A product with scalars in it."""
    return pieces[0] if len(pieces) == 1 else Piece(" ".join(p.within(PRODUCT) for p in pieces), PRODUCT)


def matrix_product(pieces: list[Piece]) -> Piece:
    """A matrix that repeats becomes a power."""
    flat = [factor for piece in pieces for factor in piece.factors or [piece]]
    if len(flat) == 1:
        return flat[0]
    runs = [(piece, len(list(run))) for piece, run in groupby(flat)]
    texts = [
        piece.raised(f"{{{times}}}").text if times > 1 else piece.within(PRODUCT) for piece, times in runs
    ]
    return Piece(" ".join(texts), PRODUCT, tuple(flat))


def entry_by_entry(pieces: list[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    return Piece(r" \odot ".join(piece.within(ATOM) for piece in pieces), ENTRYWISE)


def diagonal(vector: Piece) -> list[Piece]:
    """The diagonal matrix as a factor of a product: none, if it is the identity."""
    text = rf"\operatorname{{diag}}{bracket(vector.text)}"
    return [] if vector == ONES else [Piece(text, mirror=text)]
