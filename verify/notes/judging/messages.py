"""The words of a finding: conditions, counterexamples and repairs."""

import numpy as np

from verify.notes.judging.repairs import Repair, strangers
from verify.notes.meaning.printing import show, show_entry, show_name
from verify.notes.meaning.terms import bare
from verify.notes.numeric.arrays import Value, data_of
from verify.notes.numeric.readings import Choice, Reading, option
from verify.notes.numeric.trial import Trial
from verify.notes.numeric.world import Place, Sample

_LONGEST_EDIT = 70
_MOST_INPUTS = 24


def phrase(choice: Choice) -> str:
    return option(choice).says.format(*(show_name(str(item)) for item in choice[1:]))


def remarks(reading: Reading) -> str:
    said = [
        phrase(choice)
        for choice in sorted(reading, key=str)
        if option(choice).says and not option(choice).is_condition
    ]
    return f" ({'; '.join(said)})" if said else ""


def method(success: Trial) -> str:
    if success.is_rounded:
        return "agrees to the digits printed"
    if not success.left.sources | success.right.sources:
        return "computed"
    return "tested at several sizes" if success.at_unequal_sizes else "tested at random numbers"


def why_undecided(trial: Trial) -> str:
    if trial.outcome != "differ":
        return f"it could not be evaluated: {trial.reason}"
    if trial.world.doubts:
        return f"it could not be decided: {next(iter(trial.world.doubts))}"
    if unknown := strangers(trial) or trial.left.unknowns or trial.left.sources - trial.right.sources:
        return f"it depends on {', '.join(sorted(map(show_name, unknown)))}, which nothing here defines"
    return "the sides differ as read here, but no one edit repairs them; it may be an equation to solve"


def describe_repair(repair: Repair) -> str:
    edit = repair.edit
    old, new = show(edit.old), show(edit.new)
    if edit.kind == "index" and edit.old.kind == "power" and edit.new.kind == "name":
        return f"`{old}` is probably a typo for `{new}`"
    where = "" if repair.side else " on the left"
    if edit.kind == "sign" and len(old) > _LONGEST_EDIT:
        return f"flipping the sign of `{old[:_LONGEST_EDIT]}…`{where} repairs it"
    return f"changing `{old}`{where} to `{new}` repairs it"


def counterexample(failure: Trial) -> str:
    if failure.outcome == "misfit":
        return f"the shapes do not fit: {failure.reason}"
    trial = _smaller(failure) or failure
    world = trial.world
    facts = [f"{letter} = {len(world.axes['size', letter])}" for letter in sorted(world.sizes_as_numbers)]
    letters = {*trial.claim.letters, *(letter for d in world.used for letter in d.letters)}
    facts += [
        f"{show_name(letter)} = {world.free_position(letter).value}"
        for letter in list(world.free)
        if letter in letters
    ]
    read = trial.left.inputs | trial.right.inputs
    inputs = _inputs({place: value for place, value in read.items() if _matters(trial, place.label)})
    facts += inputs[:_MOST_INPUTS] + ["…"] * (len(inputs) > _MOST_INPUTS)
    functions = sorted(trial.left.unknowns | trial.right.unknowns)
    facts += [f"an arbitrary smooth {show_name(label)}" for label in functions]
    digits = 4
    while digits < 10 and _shown(trial.left.value, digits) == _shown(trial.right.value, digits):
        digits += 2
    left, right = _shown(trial.left.value, digits), _shown(trial.right.value, digits)
    sides = f"the left side is {left} and the right side {right}"
    return f"with {', '.join(facts)}, {sides}" if facts else sides


def _matters(trial: Trial, label: str) -> bool:
    """The value of an undefined loss does not, if the step uses only its derivatives."""
    parts = trial.claim.parts
    differentiated = sum(part.kind == "derivative" and bare(part.parts[0]).label == label for part in parts)
    return not differentiated or differentiated < sum(part[:2] == ("name", label) for part in parts)


def _smaller(failure: Trial) -> Trial | None:
    """The same failure at the smallest size that shows it, and with inputs of one decimal."""
    for reading in (failure.reading, failure.reading | {("size", 3)}):
        for sample in (Sample(seed, is_signed=seed > 1, is_round=True) for seed in range(4)):
            trial = Trial(failure.claim, reading, failure.terms)
            if trial.run(sample).outcome == "differ":
                return trial
    return None


def _inputs(inputs: dict[Place, float]) -> list[str]:
    """Entries that make up a whole vector are shown as one."""
    rows: dict[Place, dict[float, float]] = {}
    for place, value in sorted(inputs.items()):
        rows.setdefault(place._replace(subs=place.subs[:-1]), {})[place.subs[-1] if place.subs else -1] = (
            value
        )
    facts = []
    for (label, upper, subs), entries in rows.items():
        above, below = list(map(str, upper)), list(map(str, subs))
        if len(entries) > 1 and list(entries) == list(range(1, len(entries) + 1)):
            values = ", ".join(f"{value:.3g}" for value in entries.values())
            facts.append(f"{show_entry(label, above, below)} = ({values})")
        else:
            facts += [
                f"{show_entry(label, above, below + [str(at)] * (at >= 0))} = {value:.3g}"
                for at, value in entries.items()
            ]
    return facts


def _shown(value: Value, digits: int) -> str:
    def written(data: np.ndarray) -> str:
        return (
            f"({', '.join(map(written, data))})" if data.ndim else f"{round(float(data), 7) + 0:.{digits}g}"
        )

    return written(np.asarray(data_of(value)))
