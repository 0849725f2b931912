"""Whether a reading takes one name in two ways. It may then confirm a step, but not fault one."""

from derive.core.contents import atoms
from derive.core.nodes import Arbitrary, moving_names
from derive.meaning.binding import Binding
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.spelling import bare, letters_in
from derive.syntax import tree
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
        or _has_examples_in_columns(trial)
        or any(_is_a_sequence(name, binding) for name in trial.formula.inputs)
        or any(bare(name) != "y" for name in numbers & trial.formula.labels.keys())
    )


def _uses(binding: Binding) -> list[BoundTerm]:
    roots = [*(term for _, term in binding.equations), *(own.body for own in binding.definitions.values())]
    return [term for root in roots for term in root.walk() if term.op == "name"]


def _gains_an_index(use: BoundTerm, binding: Binding) -> bool:
    """The y_{nk} after `y_k = ...`: the new index may stand first or last."""
    definition = binding.definitions.get(use.detail)
    return definition is not None and 0 < len(definition.letters) < len(use.places)


def _is_a_sequence(name: str, binding: Binding) -> bool:
    """The F of `F(n - 1) + F(n - 2)`, if it was read as a factor."""
    insides = {use.brackets and use.brackets.body for use in binding.symbols.census.by_stem.get(name, ())}
    are_steps = all(inside and len(tree.walk(inside)) < 5 for inside in insides)
    return are_steps and len(insides) > 1 and len(frozenset().union(*map(letters_in, insides))) == 1


def _has_columns(uses: list[BoundTerm]) -> bool:
    """The vector w_j beside the entry w_{ij}: it was read as a row, but may be a column."""
    spelled = {
        (use.detail, *(place.detail.name if place.op == "letter" else "" for place in use.places))
        for use in uses
    }
    pairs = [own for own in spelled if len(own) == 3]
    return any((name, second) in spelled and (name, first) not in spelled for name, first, second in pairs)


def _has_examples_in_columns(trial: Trial) -> bool:
    """The Z^{(i)} beside a matrix Z: it was read as a row, but is a column as often."""
    binding, kinds = trial.reading.binding, trial.reading.kinds
    uses = [use for use in _uses(binding) if use.detail in binding.found.above]
    whole = {use.detail for use in uses if not use.places} | {
        name for name, own in binding.definitions.items() if not own.letters
    }
    return any(use.places and use.detail in whole and kinds.of_terms[use].rank for use in uses)
