"""Pieces of matrix notation, which know where they need brackets."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from derive.core.typesetting import bracket, juxtaposed

ATOM, PRODUCT, ENTRYWISE, SUM = range(4)  # from the tightest binding to the loosest


@dataclass(frozen=True)
class Piece:
    text: str
    binding: int = ATOM
    factors: tuple["Piece", ...] = ()  # of a matrix product
    spread: tuple["Piece", ...] = ()  # of (A B)ᵀ, the factors Bᵀ and Aᵀ
    mirror: str = ""  # its transpose, where that is more than a sign
    beside: tuple["Piece", ...] = ()  # the factors of a product with scalars in it
    is_hadamard: bool = False  # a ⊙ b, which needs no brackets in a longer such product

    def within(self, binding: int) -> str:
        return self.text if self.binding <= binding else bracket(self.text)

    def raised(self, script: str) -> "Piece":
        needs_brackets = self.binding > ATOM or "^" in self.text or self.text.startswith(r"\frac")
        return Piece(f"{bracket(self.text) if needs_brackets else self.text}^{script}")

    @property
    def flat(self) -> list["Piece"]:
        """The factors of a matrix product, with no brackets around any of them."""
        return [leaf for factor in self.factors or self.spread for leaf in factor.flat] or [self]

    @property
    def transposed(self) -> "Piece":
        if self.spread:
            return matrix_product([factor.transposed for factor in reversed(self.spread)])
        if self.mirror:
            return Piece(self.mirror, mirror=self.text)
        whole = replace(self.raised(r"\top"), mirror=self.within(ATOM))
        if not self.factors:
            return whole
        turned = matrix_product([factor.transposed for factor in reversed(self.factors)])
        return min(turned, replace(whole, spread=turned.factors), key=lambda piece: piece.symbols)

    @property
    def inverted(self) -> "Piece":
        return replace(self.raised("{-1}"), mirror=self.raised(r"{-\top}").text)

    @property
    def symbols(self) -> int:
        return symbol_count(self.text)


def symbol_count(latex: str) -> int:
    return len(re.findall(r"\\[A-Za-z]+|[A-Za-z]+|\d", re.sub(r"\\(left|right)\b", "", latex)))


ONES, IDENTITY = Piece(r"\mathbf{1}"), Piece(r"\mathbf{I}")


def side_by_side(pieces: list[Piece]) -> Piece:
    """Scalars, and then an array or one more scalar. The last needs no brackets: c (a ⊙ b) is c a ⊙ b."""
    if len(pieces) == 1:
        return pieces[0]
    *scalars, last = (factor for piece in pieces for factor in piece.beside or [piece])
    text = juxtaposed([*(scalar.within(PRODUCT) for scalar in scalars), last.within(ENTRYWISE)])
    return Piece(text, ENTRYWISE if last.binding == ENTRYWISE else PRODUCT, beside=(*scalars, last))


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


def trace(matrix: Piece) -> Piece:
    """Of the product or of its transpose, whichever is shorter, from its first factor in the alphabet."""
    ways = matrix.flat, [factor.transposed for factor in reversed(matrix.flat)]
    rotations = (matrix_product([*way[k:], *way[:k]]) for way in ways for k in range(len(way)))
    best = min(rotations, key=lambda piece: (piece.symbols, not piece.text[0].isalpha(), piece.text))
    return Piece(r"\operatorname{tr}" + bracket((best if best.symbols <= matrix.symbols else matrix).text))


def entry_by_entry(pieces: list[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    texts = (piece.text if piece.is_hadamard else piece.within(ATOM) for piece in pieces)
    return Piece(r" \odot ".join(texts), ENTRYWISE, is_hadamard=True)


def divided(above: Piece, below: Piece) -> Piece:
    return Piece(rf"{above.within(ATOM)} \oslash {below.within(ATOM)}", ENTRYWISE)


def diagonal(vector: Piece) -> list[Piece]:
    """The diagonal matrix as a factor of a product: none, if it is the identity."""
    text = rf"\operatorname{{diag}}{bracket(vector.text)}"
    return [] if vector == ONES else [Piece(text, mirror=text)]
