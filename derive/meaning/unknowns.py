"""What is differentiated but never defined, such as the loss of a backward pass, is an arbitrary function."""

from collections.abc import Iterable, Mapping

from derive.meaning.bound_terms import Bound, BoundTerm, Letter, apply
from derive.meaning.choices import refuse


def define_unknowns(definitions: dict[str, Bound], equations: Iterable[BoundTerm]) -> dict[str, list[str]]:
    """Add their definitions, and return for each what it depends on directly.

    That is each name that it is differentiated by, except those that reach it through another of them.
    """
    terms = [term for root in (*(d.body for d in definitions.values()), *equations) for term in root.walk()]
    counts: dict[str, int] = {}
    for term in (term for term in terms if term.op == "name"):
        counts[term.detail] = max(len(term.places), counts.get(term.detail, 0))
    variables: dict[str, dict[str, BoundTerm]] = {}
    for of, wrt in (term.operands for term in terms if term.op == "partial"):
        while of.op == "partial":
            of = of.operands[0]
        if of.op == "name" and of.detail not in definitions and of.detail != wrt.detail:
            variables.setdefault(of.detail, {})[wrt.detail] = wrt
    found: dict[str, list[str]] = {}
    while waiting := [name for name in variables if name not in found]:
        name = next((name for name in waiting if variables[name].keys().isdisjoint(waiting)), waiting[0])
        sources = {variable: upstream(variable, definitions) for variable in variables[name]}
        node = next(iter(variables[name].values())).node
        if any(name in names for names in sources.values()):
            raise refuse("the derivative of an inverse function is not supported", node)
        found[name] = [
            variable for variable in sources if not any(variable in names for names in sources.values())
        ]
        letters = tuple(Letter(letter, node) for letter in "ijkl"[: counts[name]])
        operands = [BoundTerm("name", (), node, variable) for variable in found[name]]
        operands += [BoundTerm("letter", (), node, letter) for letter in letters]
        definitions[name] = Bound(name, letters, apply("arbitrary", node, *operands, detail=(name, 0)), node)
    return found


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
