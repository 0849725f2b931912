"""Lower the members of each chain, with what the chains before it have made clear."""

from dataclasses import dataclass, replace

from verify.notes.meaning.layers import first_layered, with_layer_marks
from verify.notes.meaning.lowering import Lowering
from verify.notes.meaning.notation import Notation
from verify.notes.meaning.terms import (
    NONE,
    Term,
    Unreadable,
    bare,
    free_letters,
    rewrite,
)
from verify.notes.reading.document import Chain, Document, Member


@dataclass(frozen=True)
class Side:
    member: Member
    term: Term | None
    problem: str  # why there is no term


def lowered(document: Document, notation: Notation) -> list[list[Side]]:
    chains: list[list[Side]] = []
    variable = None
    for chain in document.chains:
        chains.append(_sides(chain, notation, variable))
        variable = _variable(chains[-1][0].term) or variable
    start = first_layered([(sides[0].term or NONE, sides[:2][-1].term or NONE) for sides in chains])
    if start is not None:
        chains[start:] = [
            [replace(side, term=side.term and with_layer_marks(side.term)) for side in sides]
            for sides in chains[start:]
        ]
    return chains


def _holding(term: Term, held: str) -> Term:
    return rewrite(term, lambda part: part._replace(label=held) if part[:2] == ("derivative", "") else None)


def _variable(term: Term | None) -> Term | None:
    """By what a left side differentiates. That is what a prime on a bracket means after it."""
    head = bare(term or NONE)
    if head.kind == "derivative":
        return head.parts[1]
    return bare(head.arguments[0]) if head.arguments and head.label.endswith("'") else None


def _sides(chain: Chain, notation: Notation, variable: Term | None) -> list[Side]:
    sides: list[Side] = []
    outer: set[str] = set()
    for place, member in enumerate(chain.members):
        try:
            if member.node is None:
                raise Unreadable(member.problem)
            term = Lowering(notation, outer, f"sum {place}", variable).member(member.node)
            head = bare(sides[0].term or NONE) if sides else NONE
            if head.kind == "derivative" and head.label:  # names held constant stay so along the chain
                term = _holding(term, head.label)
            sides.append(Side(member, term, ""))
            variable = _variable(sides[0].term) or variable
            outer = outer or set(free_letters(term))
        except Unreadable as error:
            sides.append(Side(member, None, str(error)))
    return sides
