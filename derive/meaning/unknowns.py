"""What is differentiated but never defined, such as the loss of a backward pass, is an arbitrary function."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Final

from derive.meaning import habits
from derive.meaning.bound_terms import Bound, BoundTerm, Letter, apply
from derive.meaning.choices import Choices, refuse
from derive.meaning.partials import HELD
from derive.meaning.spelling import bare

ENTRYWISE: Final = ("entrywise", None)  # the key of the choice whether y_i depends on x_i alone
DIRECTION = r"\text{direction}"  # what a differential is a derivative by
_ALONG = {"t", DIRECTION}
_PARAMETERS = {"theta", "alpha", "lambda", "phi", "x", "s"}


def define_unknowns(
    definitions: dict[str, Bound], equations: Sequence[BoundTerm], choices: Choices
) -> dict[str, list[str]]:
    """Add their definitions, and return for each what it depends on directly.

    That is each name that it is differentiated by, except those that reach it through another of them.
    Where ∂ holds the other names constant, there is no exception.
    """
    terms = [term for root in (*(d.body for d in definitions.values()), *equations) for term in root.walk()]
    counts: dict[str, int] = {}
    for term in (term for term in terms if term.op == "name"):
        counts[term.detail] = max(len(term.places), counts.get(term.detail, 0))
    variables: dict[str, dict[str, BoundTerm]] = {}
    for of, wrt in (term.operands for term in terms if term.op == "partial"):
        while of.op == "partial":
            of = of.operands[0]
        inside = {term.detail: term for term in of.walk() if term.op == "name"}
        if len(inside) == 1 and all(term.op != "arbitrary" for term in of.walk()):  # the p of ∂ log p / ∂z
            (of,) = inside.values()
        if of.op == "name" and of.detail not in definitions and of.detail != wrt.detail:
            variables.setdefault(of.detail, {})[wrt.detail] = wrt
    is_said_to_vanish = any(side.op == "constant" for equation in equations for side in equation.operands)
    for name, by in list(variables.items()):
        may_be_constant = name in habits.CONSTANTS and not counts[name] and is_said_to_vanish
        if (
            may_be_constant
            and choices.pick(("constant", name), [*by.values()][0].node, "no", ["yes"]) == "yes"
        ):
            del variables[name]
    has_both_signs = {"d", "partial"} <= {term.detail.sign for term in terms if term.op == "partial"}
    found: dict[str, list[str]] = {}
    while waiting := [name for name in variables if name not in found]:
        name = next((name for name in waiting if variables[name].keys().isdisjoint(waiting)), waiting[0])
        sources = {variable: upstream(variable, definitions) for variable in variables[name]}
        node = next(iter(variables[name].values())).node
        if any(name in names for names in sources.values()):
            raise refuse("the derivative of an inverse function is not supported", node)
        passed_on = set().union(*sources.values()) & sources.keys()
        if passed_on and has_both_signs and choices.pick(HELD, node, "nothing", ["others"]) == "others":
            passed_on = set()
        found[name] = [variable for variable in sources if variable not in passed_on]
        letters = tuple(Letter(letter, node) for letter in "ijkl"[: counts[name]])
        own = [BoundTerm("letter", (), node, letter) for letter in letters]
        places = {variable: _shared_places(name, variable, terms, own) for variable in found[name]}
        if not any(places.values()) or choices.pick(ENTRYWISE, node, "no", ["yes"]) == "no":
            places = {}
        operands = [*(BoundTerm("name", (), node, v, places.get(v, ())) for v in found[name]), *own]
        definitions[name] = Bound(name, letters, apply("arbitrary", node, *operands, detail=(name, 0)), node)
    return found


def curves_among(unknown: Mapping[str, Sequence[str]]) -> set[str]:
    """Those that have the shape that their uses show: functions of a time, and the K of ∂K/∂θ."""

    def is_a_curve(name: str, by: Sequence[str]) -> bool:
        is_by_a_parameter = len(by) == 1 and bare(by[0]) in _PARAMETERS and bare(name)[0].isupper()
        return bare(name) not in habits.LOSSES and (set(by) <= _ALONG or is_by_a_parameter)

    return {name for name, by in unknown.items() if is_a_curve(name, by)}


def _shared_places(
    name: str, variable: str, terms: list[BoundTerm], own: list[BoundTerm]
) -> tuple[BoundTerm, ...]:
    """For ∂y_i/∂w_{ij}, the i: y_i may depend on row i alone."""
    of, wrt = next(
        (
            t.operands
            for t in terms
            if t.op == "partial" and [o.detail for o in t.operands] == [name, variable]
        ),
        (None, None),
    )
    if of is None or wrt is None:
        return ()
    letters = {
        place.detail: letter for place, letter in zip(of.places, own, strict=False) if place.op == "letter"
    }
    return tuple(
        letters[place.detail] for place in takewhile(lambda place: place.detail in letters, wrt.places)
    )


def upstream(name: str, definitions: Mapping[str, Bound]) -> set[str]:
    """The other names that this one depends on."""
    found: set[str] = set()
    pending = [name]
    while pending:
        body = definitions[used].body if (used := pending.pop()) in definitions else None
        new = {term.detail for term in body.walk() if term.op == "name"} - found if body else set()
        found |= new
        pending += new
    return found - {name}
