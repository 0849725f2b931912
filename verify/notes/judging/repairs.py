"""Find one edit that makes a false step true."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from verify.notes.judging.edits import KINDS, Edit, Material, edits
from verify.notes.meaning.layers import with_layer_marks
from verify.notes.meaning.terms import BINDERS, Term, bare, index, is_constant, name, node, rewrite, walk
from verify.notes.numeric.readings import Reading, cost, strain
from verify.notes.numeric.trial import Trial

MAX_WORK = 14_000
_MOST_READINGS = 14
_MOST_FACTORS = 16


@dataclass(frozen=True)
class Repair:
    edit: Edit
    side: int  # 0 left, 1 right
    failure: Trial  # the reading in which the step is false before the edit and true after it


def find_repair(
    failures: list[Trial],
    sides: tuple[int, ...],
    accepts: Callable[[Edit], bool],
    habit: Reading,
    most_strain: float,
) -> Repair | None:
    fair = [
        trial
        for trial in failures
        if strain(trial.reading - habit) <= most_strain
        and not {name.partition("@")[0] for name in strangers(trial)}
        - {name.partition("@")[0] for name in trial.left.sources}
    ]
    likeliest = sorted(fair, key=lambda trial: _implausibility(trial, habit))
    if not likeliest:
        return None
    claim = likeliest[0].claim
    limit, is_layered = claim.work + MAX_WORK, any("@" in label for label in claim.labels)
    rounds = [
        (rank + 1.5 * (kind == "factor") + 1.2 * order, trial, side, kind)
        for rank, trial in enumerate(likeliest[:_MOST_READINGS])
        for order, side in enumerate(sides)
        for kind in KINDS
    ]
    materials: dict[tuple[Trial, int], tuple[Term, Material]] = {}
    for _, trial, side, kind in sorted(rounds, key=lambda item: item[0]):
        if not _applies(kind, trial, habit):
            continue
        if (trial, side) not in materials:
            materials[trial, side] = settled(trial.terms[side], trial.reading), _material(trial, side)
        for edit in edits(*materials[trial, side], kind):
            if claim.work > limit:
                return None
            if is_layered:
                edit = replace(edit, whole=with_layer_marks(edit.whole))
            if accepts(edit) and trial.agrees_once_with(side, edit.whole) and _is_repaired(trial, side, edit):
                return Repair(edit, side, trial)
    return None


def _applies(kind: str, failure: Trial, habit: Reading) -> bool:
    """Some factor can be found to repair almost anything, so that counts only where little else is in
    doubt."""
    if kind == "transpose":
        return failure.claim.ranks.has_arrays
    if kind not in ("constant", "factor"):
        return True
    claim = failure.claim
    is_derived = claim.step.place > 1 or claim.differentiated or bare(claim.left).kind == "name"
    if kind == "factor" and not is_derived:
        return False  # `a x = x` may be an equation to solve
    choices = failure.reading - (habit if kind == "constant" else frozenset())
    is_guessed = any(
        choice[0] in ("definition", "no definitions", "this section", "undefined", "rank")
        for choice in choices
    )
    return not is_guessed and (failure.outcome == "differ" or not strain(failure.reading - habit))


def _implausibility(trial: Trial, habit: Reading) -> float:
    lost = trial.left.sources - trial.right.sources if trial.right.is_done else set()
    return 0.6 * cost(trial.reading - habit) + 0.3 * len(lost) + 0.5 * (trial.outcome == "misfit")


def strangers(trial: Trial) -> set[str]:
    """Undefined names that only the right side uses.

    They may stand for anything, so a failure may mean nothing.
    """
    return trial.right.sources - trial.left.sources if trial.left.is_done else set()


def settled(term: Term, reading: Reading) -> Term:
    """Without the ambiguities that the reading has decided."""

    def chosen(part: Term) -> Term | None:
        if part.kind != "either":
            return None
        place = next((at for at in range(1, len(part.parts)) if ("either", part.label, at) in reading), 0)
        return settled(part.parts[place], reading)

    return rewrite(term, chosen)


def _is_repaired(failure: Trial, side: int, edit: Edit) -> bool:
    left, right = failure.terms
    if is_constant(failure.terms[side]) and not is_constant(edit.whole):
        return False  # that would turn an equation to solve into an identity
    terms = (left, edit.whole) if side else (edit.whole, right)
    trial = Trial(failure.claim, failure.reading, terms).run()
    apart = {choice for choice in trial.world.offered if choice[0] == "apart"} - failure.reading
    if trial.outcome == "differ" and apart:  # the slip showed before this choice could make a difference
        trial = Trial(failure.claim, failure.reading | apart, terms).run()
    if trial.outcome != "agree" or trial.world.doubts or (trial.is_zero and failure.claim.differentiated):
        return False
    before, after = ((t.right if side else t.left).sources for t in (failure, trial))
    return before <= after | (trial.left if side else trial.right).sources


def _material(trial: Trial, side: int) -> Material:
    claim = trial.claim
    parts = [part for term in (trial.terms[1 - side], trial.terms[side]) for part in walk(term)]
    letters = [
        part.label
        for part in parts
        if part.kind == "index" and part.label in claim.letters or part.kind in BINDERS and part.label
    ]
    factors = [part for part in parts if part.kind == "name" and part.label not in ("exp", "log")]
    factors += [
        factor for part in parts if part.kind == "product" for factor in part.parts if factor.kind == "group"
    ]
    factors += [part for part in claim.parts if part.is_variable]
    arrays = [part for part in claim.parts if part.is_variable and claim.ranks.guess(part) == 1]
    factors += [
        part.with_part(1, node("list", *part.subs, index(letter)))
        for part in arrays
        for letter in claim.letters
    ]
    sizes = {
        part.label for part in claim.parts if part.kind in ("name", "index")
    } & claim.outline.notation.sizes - set(letters)
    return Material(
        letters=list(dict.fromkeys(letters + list(trial.world.free))),
        factors=[factor for factor in dict.fromkeys(factors) if bare(factor).label not in sizes][
            :_MOST_FACTORS
        ],
        sizes=[name(size) for size in sorted(sizes)],
        labels=list(dict.fromkeys(part.label for part in parts if part.is_variable))[:6],
    )
