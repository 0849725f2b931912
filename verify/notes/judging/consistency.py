"""Whether a reading takes one name in two ways. It may then confirm a step, but not fault one."""

from derive.core.contents import atoms
from derive.core.nodes import Arbitrary, moving_names
from derive.meaning.binding import Binding
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.spelling import bare
from verify.notes.testing.trial import Trial


def is_inconsistent(trial: Trial) -> bool:
    """As a class and a number, as two kinds of function, or with its indices in two orders."""
    calls = {(call.name, len(call.orders)) for body in trial.bodies for call in atoms(body, Arbitrary)}
    numbers = frozenset().union(*map(moving_names, trial.bodies))
    binding = trial.reading.binding
    uses = [use for use in _uses(binding) if use.detail not in binding.found.above]
    return (
        len(calls) > len(trial.arbitrary)
        or any(_gains_an_index(use, binding) for use in uses)
        or _has_columns(uses)
        or any(bare(name) != "y" for name in numbers & trial.formula.labels.keys())
    )


def _uses(binding: Binding) -> list[BoundTerm]:
    roots = [*(term for _, term in binding.equations), *(own.body for own in binding.definitions.values())]
    return [term for root in roots for term in root.walk() if term.op == "name"]


def _gains_an_index(use: BoundTerm, binding: Binding) -> bool:
    """The y_{nk} after `y_k = ...`: the new index may stand first or last."""
    definition = binding.definitions.get(use.detail)
    return definition is not None and 0 < len(definition.letters) < len(use.places)


def _has_columns(uses: list[BoundTerm]) -> bool:
    """The vector w_j beside the entry w_{ij}: it was read as a row, but may be a column."""
    spelled = {
        (use.detail, *(place.detail.name if place.op == "letter" else "" for place in use.places))
        for use in uses
    }
    pairs = [own for own in spelled if len(own) == 3]
    return any((name, second) in spelled and (name, first) not in spelled for name, first, second in pairs)
