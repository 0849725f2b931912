"""The verdict on a step, as one pure function of the evidence."""

from dataclasses import dataclass
from typing import Literal

from verify.notes.findings import Verdict

# What the form of a step says that its author is doing.
Role = Literal[
    "link",  # going on with a chain
    "derivative",  # stating one
    "arithmetic",  # working with numbers alone
    "solution",  # solving for the point at which a derivative is zero
    "lone",  # stating an identity, a fact, a condition or an equation to solve
    "naming",  # giving a name a meaning, for the first time or anew
]


@dataclass(frozen=True)
class Grounds:
    role: Role
    outcome: Literal["agrees", "agrees if", "differs", "unread"]
    is_understood: bool = False  # no unknown function, no stale definition, no name that only one side has
    is_near_miss: bool = False  # a small edit makes it true, or the members on both sides of it agree
    is_excused: bool = False  # a fact that is often left to words would make it true, or the text hedges
    has_moved_on: bool = False  # the text may be about another function by now, which it names only in words
    is_particular: bool = False  # it is too like the true step to be about another function


def verdict(evidence: Grounds) -> Verdict:
    role, outcome = evidence.role, evidence.outcome
    if outcome == "agrees":
        return "holds"
    if outcome == "agrees if":
        return "conditional"
    if outcome == "unread":
        return "definition" if role == "naming" else "unchecked"
    # Only a claim can be wrong. A name or a lone equation claims something only if it is nearly true.
    is_claim = role not in ("naming", "lone")
    is_false = evidence.is_near_miss or (is_claim and evidence.is_understood)
    if is_false and not evidence.is_excused and (evidence.is_particular or not evidence.has_moved_on):
        return "wrong"
    return "unchecked" if is_claim else "definition"
